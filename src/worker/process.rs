//! A worker process, from its parent's side: its pipes, its clock and its death.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tilecheck_kernels::launch::{Activity, Progress};

use super::protocol::{MARK, Reply, Request, WORKER};
use super::wait::{Death, NoAnswer, Stop, Stopped};

/// The last lines of a worker's error output that a crash's reason quotes.
const QUOTED_LINES: usize = 3;
/// The last lines of a worker's prints that are kept.
const PRINTED_LINES: usize = 200;
/// How often a wait looks at its [`Stop`].
const LOOK: Duration = Duration::from_millis(50);
/// How long a worker may miss its heartbeat before it is taken to be frozen.
const SILENCE: Duration = Duration::from_secs(60);

/// How to start a worker: this same program, with these arguments.
#[derive(Clone, Debug, Default)]
pub struct Spawn {
    pub arguments: Vec<OsString>,
    /// A line that the worker reads before any request.
    pub preamble: Option<String>,
}

/// The last lines of some output.
#[derive(Clone, Debug)]
pub struct Tail {
    lines: Arc<Mutex<VecDeque<String>>>,
    most: usize,
}

impl Tail {
    fn new(most: usize) -> Self {
        Self { lines: Arc::default(), most }
    }

    /// A tail for what workers print.
    pub fn of_prints() -> Self {
        Self::new(PRINTED_LINES)
    }

    fn lines(&self) -> MutexGuard<'_, VecDeque<String>> {
        self.lines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, line: String) {
        let mut lines = self.lines();
        lines.push_back(line);
        if lines.len() > self.most {
            lines.pop_front();
        }
    }

    pub fn take(&self) -> Vec<String> {
        self.lines().drain(..).collect()
    }

    pub fn replace(&self, lines: Vec<String>) {
        *self.lines() = lines.into();
    }
}

/// A running worker. Dropping it kills it.
pub struct Process {
    child: Child,
    input: ChildStdin,
    /// The JSON of each answer.
    replies: Receiver<String>,
    errors: Tail,
    error_reader: JoinHandle<()>,
    /// What the worker last said that it was busy with.
    progress: Progress,
}

/// The lines of a pipe that are not blank.
fn lines(pipe: impl io::Read) -> impl Iterator<Item = String> {
    BufReader::new(pipe)
        .split(b'\n')
        .map_while(Result::ok)
        .map(|line| String::from_utf8_lossy(&line).into_owned())
        .filter(|line| !line.trim().is_empty())
}

/// Whether a line of error output is the panic handler's or Mesa's boilerplate.
fn is_boilerplate(line: &str) -> bool {
    line.starts_with("note:") || line.contains("XDG_RUNTIME_DIR")
}

impl Process {
    /// Starts a worker. Whatever it prints that is no answer goes to `printed`.
    pub fn start(spawn: &Spawn, printed: &Tail) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(&spawn.arguments).env(WORKER, "1").env("RUST_BACKTRACE", "0");
        // Ctrl-C must reach the parent alone, or it would pass for a crash.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let mut input = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let error_output = child.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?;

        let (sender, replies) = mpsc::channel();
        let prints = printed.clone();
        std::thread::spawn(move || {
            for line in lines(output) {
                match line.strip_prefix(MARK) {
                    Some(json) => drop(sender.send(json.to_string())),
                    None => prints.push(line),
                }
            }
        });
        let errors = Tail::new(QUOTED_LINES);
        let quoted = errors.clone();
        let prints = printed.clone();
        let error_reader = std::thread::spawn(move || {
            for line in lines(error_output).filter(|line| !is_boilerplate(line)) {
                quoted.push(line.chars().take(300).collect());
                prints.push(line);
            }
        });

        if let Some(line) = &spawn.preamble {
            writeln!(input, "{line}")?;
        }
        let progress = Progress { activity: Activity::Interpreting, steps: 0 };
        Ok(Self { child, input, replies, errors, error_reader, progress })
    }

    /// Sends a request. If the worker is dead, the next [`Self::reply`] says how it died.
    pub fn send<T: Serialize>(&mut self, request: &Request<T>) {
        self.errors.take();
        let line = serde_json::to_string(request).map(|json| json + "\n");
        if !line.is_ok_and(|line| self.input.write_all(line.as_bytes()).is_ok()) {
            drop(self.child.kill());
        }
    }

    /// The next answer. Each step of a launch is given `timeout`. The interpreter's time is not
    /// limited, since its own limits bound it.
    pub fn reply<A: DeserializeOwned>(
        &mut self,
        timeout: Duration,
        stop: &Stop,
    ) -> Result<Reply<A>, NoAnswer> {
        let mut step_began = Instant::now();
        let mut last_heard = Instant::now();
        while !stop.is_due() {
            match self.replies.recv_timeout(LOOK) {
                Ok(json) => match serde_json::from_str(&json) {
                    Ok(Reply::Progress(progress)) => {
                        last_heard = Instant::now();
                        if std::mem::replace(&mut self.progress, progress) != progress {
                            step_began = last_heard;
                        }
                    }
                    Ok(Reply::Lost(reason)) => return Err(Death::Crash(reason).into()),
                    Ok(reply) => return Ok(reply),
                    Err(error) => {
                        return Err(Death::Crash(format!(
                            "the worker's answer is garbled: {error}"
                        ))
                        .into());
                    }
                },
                Err(RecvTimeoutError::Disconnected) => return Err(self.autopsy().into()),
                Err(RecvTimeoutError::Timeout) => {
                    let activity = self.progress.activity;
                    let stalled = match activity {
                        Activity::Interpreting => last_heard.elapsed() > timeout.max(SILENCE),
                        _ => step_began.elapsed() > timeout,
                    };
                    if stalled {
                        return Err(Death::Stalled(activity, timeout).into());
                    }
                }
            }
        }
        Err(Stopped.into())
    }

    /// How the worker ended, with its last words.
    fn autopsy(&mut self) -> Death {
        let status = match self.child.wait() {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        // A process that the worker started may hold its error output open, so the wait is short.
        let began = Instant::now();
        while !self.error_reader.is_finished() && began.elapsed() < 10 * LOOK {
            std::thread::sleep(LOOK / 10);
        }
        let mut parts = vec![format!("the worker ended with {status}")];
        parts.extend(self.errors.take());
        Death::Crash(parts.join("; "))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
