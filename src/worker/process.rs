//! A worker process, from its parent's side.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::protocol::{MARK, Reply, Request, WORKER};
use crate::judge::{Judgement, Verdict};

/// The last lines of a worker's error output that a crash's reason quotes.
const QUOTED: usize = 3;

/// How to start a worker: this same program, with these arguments.
#[derive(Clone, Debug, Default)]
pub struct Spawn {
    pub arguments: Vec<OsString>,
    /// A line that the worker reads before any request.
    pub preamble: Option<String>,
}

/// Why a worker gave no answer.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Death {
    #[error("{0}")]
    Crash(String),
    #[error("the device gave no answer in {} s", .0.as_secs_f64())]
    Timeout(Duration),
}

impl From<Death> for Judgement {
    fn from(death: Death) -> Self {
        let verdict = if let Death::Timeout(_) = death { Verdict::Timeout } else { Verdict::Crash };
        Self::new(verdict, Some(death.to_string()))
    }
}

/// A running worker. Dropping it kills it.
pub struct Process {
    child: Child,
    input: ChildStdin,
    replies: Receiver<Reply>,
    errors: Arc<Mutex<VecDeque<String>>>,
}

fn lines(pipe: impl io::Read) -> impl Iterator<Item = String> {
    BufReader::new(pipe)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).into_owned())
}

impl Process {
    pub fn start(spawn: &Spawn) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(&spawn.arguments).env(WORKER, "1").env("RUST_BACKTRACE", "0");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut input, output), error) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let (send, replies) = mpsc::channel();
        std::thread::spawn(move || {
            let mut answers = lines(output)
                .filter_map(|line| serde_json::from_str(line.strip_prefix(MARK)?).ok());
            answers.try_for_each(|reply| send.send(reply).ok())
        });
        let errors = Arc::new(Mutex::new(VecDeque::new()));
        let tail = Arc::clone(&errors);
        std::thread::spawn(move || {
            for line in lines(error).filter(|line| {
                !line.trim().is_empty()
                    && !line.starts_with("note:")
                    && !line.contains("XDG_RUNTIME_DIR")
            }) {
                let mut tail = tail.lock().unwrap_or_else(PoisonError::into_inner);
                tail.push_back(line.chars().take(300).collect());
                if tail.len() > QUOTED {
                    tail.pop_front();
                }
            }
        });
        spawn.preamble.iter().try_for_each(|line| writeln!(input, "{line}"))?;
        Ok(Self { child, input, replies, errors })
    }

    /// Sends a request. If the worker is dead, the next [`Self::reply`] says how it died.
    pub fn send(&mut self, request: &Request) {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner).clear();
        if !serde_json::to_string(request)
            .is_ok_and(|json| self.input.write_all((json + "\n").as_bytes()).is_ok())
        {
            drop(self.child.kill());
        }
    }

    /// The next answer. The time that the worker spends interpreting is not limited, if it says
    /// when that is.
    pub fn reply(&mut self, timeout: Duration, mut timed: bool) -> Result<Reply, Death> {
        loop {
            let reply = if timed {
                self.replies.recv_timeout(timeout)
            } else {
                self.replies.recv().map_err(RecvTimeoutError::from)
            };
            match reply {
                Ok(Reply::Busy(busy)) => timed = busy,
                Ok(Reply::Lost(reason)) => return Err(Death::Crash(reason)),
                Ok(reply) => return Ok(reply),
                Err(RecvTimeoutError::Timeout) => return Err(Death::Timeout(timeout)),
                Err(RecvTimeoutError::Disconnected) => return Err(self.autopsy()),
            }
        }
    }

    fn autopsy(&mut self) -> Death {
        let status =
            self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        // The thread that reads the error output lets go of it at the end of that output.
        (0..100)
            .take_while(|_| Arc::strong_count(&self.errors) > 1)
            .for_each(|_| std::thread::sleep(Duration::from_millis(5)));
        let errors = self.errors.lock().unwrap_or_else(PoisonError::into_inner);
        Death::Crash(
            errors.iter().fold(format!("the worker ended with {status}"), |reason, line| {
                format!("{reason}; {line}")
            }),
        )
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
