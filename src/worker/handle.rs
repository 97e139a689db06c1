//! A device behind a worker process, which is replaced whenever it dies.

use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tilecheck_kernels::{DeviceChoice, OpenError, StandIn};

use super::process::{Process, Spawn, Tail};
use super::protocol::{Opened, Reply, Request};
use super::wait::{Death, NoAnswer, Stop, Stopped};
use crate::judge::Judgement;
use crate::probe::{DeviceInfo, Probe};

/// The least time that opening a device, or a step of a probe, is given.
const START: Duration = Duration::from_secs(60);

/// How to get a worker on one device.
#[derive(Clone)]
struct Starter {
    spawn: Spawn,
    device: DeviceChoice,
    printed: Tail,
}

impl Starter {
    /// Starts a worker and opens the device. What the worker prints until then is dropped.
    fn start(
        &self,
        known: Option<DeviceInfo>,
        stop: &Stop,
    ) -> Result<(Process, Opened), OpenError> {
        let earlier_prints = self.printed.take();
        let mut process = Process::start(&self.spawn, &self.printed)
            .map_err(|error| OpenError::Driver(format!("cannot start a worker: {error}")))?;
        process.send::<()>(&Request::Open(self.device.clone(), known.map(Box::new)));
        let limit = Instant::now() + START;
        let deadline = Some(stop.deadline.map_or(limit, |deadline| deadline.min(limit)));
        let reply = process.reply::<()>(START, &Stop { deadline, ..stop.clone() });
        self.printed.replace(earlier_prints);
        match reply {
            Ok(Reply::Opened(opened)) => Ok((process, *opened?)),
            Ok(other) => Err(OpenError::Driver(format!("the worker answered {other:?}"))),
            Err(NoAnswer::Died(death)) => Err(OpenError::Driver(death.to_string())),
            Err(NoAnswer::Stopped(_)) => Err(OpenError::Driver("it gave no answer in time".into())),
        }
    }
}

/// The parent's handle on a device.
pub struct Worker {
    pub info: DeviceInfo,
    /// What the simulator needs to stand in for the device.
    pub stand_in: StandIn,
    /// When every wait gives up.
    pub stop: Stop,
    /// The time for one step of a launch: a compilation, the host code, or a run.
    pub timeout: Duration,
    starter: Starter,
    probed: Vec<Probe>,
    process: Option<Process>,
    /// The simulator in this device's place, once a failure has been replayed.
    replayer: Option<Box<Worker>>,
}

impl Worker {
    /// Starts a worker, and opens a device in it.
    pub fn open(
        spawn: Spawn,
        device: impl Into<DeviceChoice>,
        timeout: Duration,
    ) -> Result<Self, OpenError> {
        let starter = Starter { spawn, device: device.into(), printed: Tail::of_prints() };
        let stop = Stop::default();
        let (process, Opened { info, stand_in }) = starter.start(None, &stop)?;
        let process = Some(process);
        Ok(Self {
            info,
            stand_in,
            stop,
            timeout,
            starter,
            probed: Vec::new(),
            process,
            replayer: None,
        })
    }

    /// Another worker on the same device, which knows what this one has probed.
    pub fn twin(&self) -> Self {
        Self {
            info: self.info.clone(),
            stand_in: self.stand_in.clone(),
            stop: self.stop.clone(),
            timeout: self.timeout,
            starter: Starter { printed: Tail::of_prints(), ..self.starter.clone() },
            probed: self.probed.clone(),
            process: None,
            replayer: None,
        }
    }

    /// A worker on the simulator, with this device's planes and limits.
    pub fn replayer(&mut self) -> Option<&mut Self> {
        if self.replayer.is_none() {
            let device = DeviceChoice::Simulated(self.stand_in.clone());
            let opened = Self::open(self.starter.spawn.clone(), device, self.timeout.max(START));
            self.replayer = opened.ok().map(Box::new);
        }
        let replayer = self.replayer.as_deref_mut()?;
        replayer.stop = self.stop.clone();
        Some(replayer)
    }

    /// Ends the worker's process. The next request starts another.
    pub fn retire(&mut self) {
        self.process = None;
    }

    /// The last lines that the worker has printed since the last call.
    pub fn take_printed(&self) -> Vec<String> {
        self.starter.printed.take()
    }

    /// Sends a request, to a new process if need be.
    pub fn send<T: Serialize>(&mut self, request: &Request<T>) -> Result<(), NoAnswer> {
        let process = match &mut self.process {
            Some(process) => process,
            None => match self.starter.start(Some(self.info.clone()), &self.stop) {
                Ok((process, _)) => self.process.insert(process),
                Err(_) if self.stop.is_due() => return Err(Stopped.into()),
                Err(error) => return Err(Death::Crash(error.to_string()).into()),
            },
        };
        process.send(request);
        Ok(())
    }

    fn wait<A: DeserializeOwned>(&mut self, timeout: Duration) -> Result<Reply<A>, NoAnswer> {
        let Some(process) = &mut self.process else {
            return Err(Death::Crash("the worker is gone".into()).into());
        };
        process.reply(timeout, &self.stop).inspect_err(|_| self.retire())
    }

    fn unexpected(&mut self) -> NoAnswer {
        self.retire();
        Death::Crash("the worker answered another request".into()).into()
    }

    /// The next answer to a task.
    pub fn answer<A: DeserializeOwned>(&mut self) -> Result<A, NoAnswer> {
        match self.wait(self.timeout)? {
            Reply::Answer(answer) => Ok(answer),
            _ => Err(self.unexpected()),
        }
    }

    /// Sends a request that is answered with a judgement for each of its cases.
    pub fn judgements<T: Serialize>(
        &mut self,
        request: &Request<T>,
    ) -> Result<Vec<Judgement>, NoAnswer> {
        self.send(request)?;
        let Reply::<()>::Judged(judgements) = self.wait(self.timeout)? else {
            return Err(self.unexpected());
        };
        // A launch that failed with no output may have left the device unusable.
        let is_broken = |each: &Judgement| {
            each.verdict.is_failure() && each.comparison.is_none() && each.effort.is_none()
        };
        if judgements.iter().any(is_broken) {
            self.retire();
        }
        Ok(judgements)
    }

    /// Makes the probes that are `wanted` and not yet made. One that fails leaves a note. Gives
    /// whether none of them crashed the worker.
    pub fn probe(&mut self, wanted: impl Fn(Probe) -> bool) -> bool {
        let mut survived = true;
        for probe in Probe::all(&self.info) {
            if !wanted(probe) || self.probed.contains(&probe) {
                continue;
            }
            let notes = self.info.notes.len();
            let sent = self.send::<()>(&Request::Probe(probe));
            match sent.and_then(|()| self.wait::<()>(self.timeout.max(START))) {
                Ok(Reply::Probed(info)) => self.info = *info,
                Ok(other) => probe.failed(&mut self.info, &format!("answered {other:?}")),
                Err(NoAnswer::Stopped(_)) => break,
                Err(NoAnswer::Died(death)) => {
                    survived = false;
                    probe.failed(&mut self.info, &format!("crashed ({death})"));
                }
            }
            self.probed.push(probe);
            // A failed launch can leave a device unusable.
            if self.info.notes.len() > notes {
                self.retire();
            }
        }
        survived
    }
}
