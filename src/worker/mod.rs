//! Devices are opened only in worker processes, because drivers crash and hang.

mod child;
mod process;
mod protocol;

use std::time::Duration;

pub(crate) use child::{KernelFor, serve};
pub(crate) use process::{Death, Spawn};
pub(crate) use protocol::{Reply, Request, Subject, WORKER};
use tilecheck_interp::{Plan, lint};
use tilecheck_kernels::{Backend, OpenError};

use crate::judge::{self, Judgement, Options};
use crate::probe::{DeviceInfo, Probe};
use process::Process;

/// The least time that opening a device, or a probe, is given.
const START: Duration = Duration::from_secs(60);

/// A device behind a worker, which is replaced whenever it dies.
pub(crate) struct Bench {
    pub info: DeviceInfo,
    spawn: Spawn,
    timeout: Duration,
    /// Whether the worker's kernel is tilecheck's own.
    own: bool,
    probed: Vec<Probe>,
    process: Option<Process>,
}

fn start(
    spawn: &Spawn,
    backend: Backend,
    known: Option<DeviceInfo>,
) -> Result<(Process, DeviceInfo), OpenError> {
    let mut process = Process::start(spawn)
        .map_err(|error| OpenError::Driver(format!("cannot start a worker: {error}")))?;
    process.send(&Request::Open(backend, known));
    match process.reply(START, true) {
        Ok(Reply::Device(info)) => Ok((process, info?)),
        Ok(other) => Err(OpenError::Driver(format!("the worker answered {other:?}"))),
        Err(death) => Err(OpenError::Driver(death.to_string())),
    }
}

impl Bench {
    pub fn open(
        spawn: Spawn,
        backend: Backend,
        timeout: Duration,
        own: bool,
    ) -> Result<Self, OpenError> {
        let (process, info) = start(&spawn, backend, None)?;
        Ok(Self { info, spawn, timeout, own, probed: Vec::new(), process: Some(process) })
    }

    /// Another bench on the same device, which knows what this one has probed.
    pub fn twin(&self) -> Self {
        Self {
            info: self.info.clone(),
            spawn: self.spawn.clone(),
            probed: self.probed.clone(),
            process: None,
            ..*self
        }
    }

    /// Ends the worker. The next request starts another.
    pub fn retire(&mut self) {
        self.process = None;
    }

    pub fn send(&mut self, request: &Request) -> Result<(), Death> {
        if self.process.is_none() {
            let started = start(&self.spawn, self.info.backend, Some(self.info.clone()));
            self.process = Some(started.map_err(|error| Death::Crash(error.to_string()))?.0);
        }
        self.process.iter_mut().for_each(|process| process.send(request));
        Ok(())
    }

    fn wait(&mut self, timeout: Duration, timed: bool) -> Result<Reply, Death> {
        let reply = self
            .process
            .as_mut()
            .map_or(Err(Death::Crash("the worker is gone".into())), |process| {
                process.reply(timeout, timed)
            });
        reply.inspect_err(|_| self.retire())
    }

    /// The next answer to a request that is timed throughout.
    pub fn reply(&mut self) -> Result<Reply, Death> {
        self.wait(self.timeout, true)
    }

    /// Makes the probes that are `wanted` and not yet made. One that crashes leaves a note.
    /// Gives whether the worker survived them all.
    pub fn probe(&mut self, wanted: impl Fn(Probe) -> bool) -> bool {
        let mut survived = true;
        for probe in Probe::all(&self.info) {
            if !wanted(probe) || self.probed.contains(&probe) {
                continue;
            }
            self.probed.push(probe);
            let notes = self.info.notes.len();
            match self
                .send(&Request::Probe(probe))
                .and_then(|()| self.wait(START.max(self.timeout), true))
            {
                Ok(Reply::Device(Ok(info))) => self.info = info,
                Ok(other) => probe.failed(&mut self.info, &format!("answered {other:?}")),
                Err(death) => {
                    survived = false;
                    probe.failed(&mut self.info, &format!("crashed ({death})"));
                }
            }
            // A failed launch can leave a device unusable.
            if self.info.notes.len() > notes {
                self.retire();
            }
        }
        survived
    }

    /// Checks cases, thoroughly. A death is laid to the case that causes it when tried alone.
    pub fn check(&mut self, subjects: &[Subject], options: Options) -> Vec<Judgement> {
        let request = Request::Check(subjects.to_vec(), options);
        match (self.send(&request).and_then(|()| self.wait(self.timeout, false)), subjects) {
            (Ok(Reply::Judged(judgements)), _) => {
                if judgements
                    .iter()
                    .any(|each| each.verdict.is_failure() && each.comparison.is_none())
                {
                    self.retire();
                }
                judgements
            }
            (Ok(other), [subject]) => {
                vec![self.died(subject, Death::Crash(format!("the worker answered {other:?}")))]
            }
            (Err(death), [subject]) => vec![self.died(subject, death)],
            _ => subjects.chunks(1).flat_map(|alone| self.check(alone, options)).collect(),
        }
    }

    /// Checks one case.
    pub fn check_one(&mut self, subject: &Subject, options: Options) -> Judgement {
        let judgement = self.check(std::slice::from_ref(subject), options).pop();
        judgement.unwrap_or_else(|| Death::Crash("the worker gave no verdict".into()).into())
    }

    /// The judgement of a case that killed its worker.
    pub fn died(&self, subject: &Subject, death: Death) -> Judgement {
        let (mut judgement, mut case) = (Judgement::from(death), subject.case.clone());
        case.arithmetic = Some(self.info.arithmetic.clone());
        if let Ok(plan) = Plan::new(&case).as_ref()
            && self.own
        {
            judgement.diagnoses = lint(plan).kinds();
            judge::conclude(plan, &self.info, true, &mut judgement);
        }
        judgement
    }
}
