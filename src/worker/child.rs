//! The worker's side: it owns the device, so that a driver's crash ends nothing but itself.

use std::io::Write;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tilecheck_kernels::launch::Watch;
use tilecheck_kernels::{Device, Kernel};

use super::protocol::{MARK, Opened, Reply, Request};
use crate::judge::{Entry, Options, Runner, Subject};
use crate::probe::DeviceInfo;

/// How often the worker looks at its own progress, and the longest that it stays silent.
const LOOK: Duration = Duration::from_millis(50);
const HEARTBEAT: Duration = Duration::from_secs(1);

/// What a program does in its workers, beyond opening and probing a device.
pub trait Service {
    /// The program's own kind of request.
    type Task: DeserializeOwned + Send + 'static;

    /// The kernel that is checked on `subjects`.
    fn kernel<'a>(&'a self, subjects: &'a [Subject]) -> Box<dyn Kernel + 'a>;

    /// Carries out a task, and answers it with [`reply`].
    fn run(&self, task: Self::Task, runner: Runner);
}

/// Sends the parent an answer. A worker whose parent is gone ends here.
pub fn reply<A: Serialize>(reply: &Reply<A>) {
    let line = serde_json::to_string(reply).map(|json| format!("\n{MARK}{json}\n"));
    if !line.is_ok_and(|line| std::io::stdout().write_all(line.as_bytes()).is_ok()) {
        std::process::abort();
    }
}

/// The parent's requests, as they come.
fn requests<T: DeserializeOwned + Send + 'static>() -> Receiver<Request<T>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            let Ok(request) = serde_json::from_str(&line) else { break };
            drop(sender.send(request));
        }
        // The input closes when the parent ends, however it does. Aborting runs no driver's exit
        // handler, so it works while the device hangs.
        std::process::abort();
    });
    receiver
}

/// Keeps telling the parent what this process is busy with.
fn report_progress() {
    let watch = Watch::start();
    std::thread::spawn(move || {
        let mut told = watch.progress();
        let mut told_at = Instant::now();
        loop {
            std::thread::sleep(LOOK);
            let progress = watch.progress();
            if progress != told || told_at.elapsed() >= HEARTBEAT {
                reply::<()>(&Reply::Progress(progress));
                told = progress;
                told_at = Instant::now();
            }
        }
    });
}

fn check(service: &impl Service, runner: Runner, subjects: &[Subject], options: Options) -> Reply {
    let entries: Vec<_> = subjects
        .iter()
        .map(|subject| Entry { case: &subject.case, oracle: subject.oracle, thorough: true })
        .collect();
    match runner.judge(&*service.kernel(subjects), &entries, options) {
        Ok(judged) => Reply::Judged(judged.into_iter().map(|each| each.judgement).collect()),
        Err(halt) => Reply::Lost(halt.to_string()),
    }
}

/// Answers requests until the parent ends.
pub fn serve<S: Service>(service: &S) -> ! {
    report_progress();
    let mut open: Option<(Device, DeviceInfo)> = None;
    for request in requests::<S::Task>() {
        match (request, &mut open) {
            (Request::Open(choice, known), _) => match Device::open_for_checks(&choice) {
                Ok(device) => {
                    let info = known.map_or_else(|| DeviceInfo::unprobed(&device), |known| *known);
                    let opened = Opened { info: info.clone(), stand_in: device.stand_in() };
                    reply::<()>(&Reply::Opened(Ok(Box::new(opened))));
                    open = Some((device, info));
                }
                Err(error) => reply::<()>(&Reply::Opened(Err(error))),
            },
            (Request::Probe(probe), Some((device, info))) => {
                probe.run(device, info);
                reply::<()>(&Reply::Probed(Box::new(info.clone())));
            }
            (Request::Check(subjects, options), Some((device, info))) => {
                reply(&check(service, Runner { device, info }, &subjects, options));
            }
            (Request::Task(task), Some((device, info))) => {
                service.run(task, Runner { device, info })
            }
            (_, None) => reply::<()>(&Reply::Lost("no device is open".into())),
        }
    }
    std::process::abort()
}
