//! The devices of one backend: a real one, or the simulator in the place of several.
//!
//! The simulator deals problems among its stand-ins, and offers one that is not checked on its own
//! stand-in to the others. Its effort is counted in steps and never in time, so a run repeats.

use std::slice;
use std::time::{Duration, Instant};

use itertools::Itertools;
use tilecheck_interp::data::mix;
use tilecheck_kernels::launch::TOO_LARGE;
use tilecheck_kernels::{Backend, DeviceChoice, OpenError, StandIn};

use super::error::CheckError;
use super::examiner::{Examined, Examiner};
use super::settings::Settings;
use crate::judge::{Options, StepLimit, Verdict, replay};
use crate::probe::DeviceInfo;
use crate::worker::{Spawn, Worker};

/// The problems for each read-back from a real device.
const BATCH: u64 = 8;
/// The first drawn problems, which every stand-in checks.
const CHECKED_BY_ALL: u64 = 8;
/// The simulator's steps that any drawn problem may take.
const LEAST_STEPS: u64 = 1 << 20;
/// The further steps that the drawn problems share, for each one of them.
const SHARED_STEPS: u64 = 1 << 16;
/// The steps for a problem that was saved or given, and the most for a drawn one.
const MOST_STEPS: u64 = 1 << 30;

/// Where some problems come from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// The user gave them, or an earlier run saved them.
    Given,
    /// The strategy drew them, after this many others.
    Drawn(u64),
}

/// A result, and which of the devices gave it.
pub(super) struct Located {
    pub examined: Examined,
    pub device: usize,
}

pub(super) struct Devices {
    pub backend: Backend,
    /// What the simulator stands in for. A real backend has none.
    stand_ins: Vec<StandIn>,
    /// The worker of each device, once it has been needed.
    workers: Vec<Option<Worker>>,
    spawn: Spawn,
    timeout: Duration,
    /// The steps that the user gives each problem.
    stated_steps: Option<u64>,
    /// What is left of the steps that the drawn problems share.
    shared_steps: u64,
}

impl Devices {
    /// A real device, whose worker is open.
    pub fn real(worker: Worker, spawn: &Spawn, settings: &Settings) -> Self {
        let backend = worker.info.backend;
        Self {
            backend,
            workers: vec![Some(worker)],
            ..Self::simulated(Vec::new(), spawn, settings)
        }
    }

    /// The simulator, in the place of each of some devices.
    pub fn simulated(stand_ins: Vec<StandIn>, spawn: &Spawn, settings: &Settings) -> Self {
        Self {
            backend: Backend::Sim,
            workers: stand_ins.iter().map(|_| None).collect(),
            stand_ins,
            spawn: spawn.clone(),
            timeout: settings.timeout,
            stated_steps: settings.simulated_steps,
            shared_steps: settings.cases.saturating_mul(SHARED_STEPS),
        }
    }

    fn is_simulated(&self) -> bool {
        !self.stand_ins.is_empty()
    }

    /// How many problems to check at once.
    pub fn batch(&self) -> u64 {
        if self.is_simulated() { 1 } else { BATCH }
    }

    /// The devices that have been used, in words.
    pub fn description(&self) -> String {
        let mut used = self.workers.iter().flatten().map(|worker| &worker.info);
        let first = used.next().map_or(self.backend.to_string(), DeviceInfo::to_string);
        std::iter::once(&first).chain(used.map(|info| &info.adapter)).join(", ")
    }

    /// A device's worker, which is started if need be.
    pub fn worker(&mut self, device: usize) -> Result<&mut Worker, CheckError> {
        let worker = match self.workers[device].take() {
            Some(worker) => worker,
            None => {
                let choice = DeviceChoice::Simulated(self.stand_ins[device].clone());
                let opened = Worker::open(self.spawn.clone(), choice, self.timeout);
                // The simulator has no driver that could fail.
                opened.map_err(|error| match error {
                    OpenError::Driver(reason) => CheckError::Worker(reason),
                    other => CheckError::Open(Backend::Sim, other),
                })?
            }
        };
        Ok(self.workers[device].insert(worker))
    }

    /// Makes every wait for one device give up at `deadline`.
    pub fn stop_at(&mut self, device: usize, deadline: Option<Instant>) -> Result<(), CheckError> {
        self.worker(device)?.stop.deadline = deadline;
        Ok(())
    }

    fn options(&self, origin: Origin) -> Options {
        if let Some(steps) = self.stated_steps {
            return Options { step_limit: StepLimit::Fixed(steps), ..Options::default() };
        }
        let steps = match origin {
            Origin::Given => MOST_STEPS,
            // One problem leaves most of the shared steps to later ones.
            Origin::Drawn(_) => (self.shared_steps / 3).clamp(LEAST_STEPS, MOST_STEPS),
        };
        Options {
            step_limit: StepLimit::Growing(steps),
            most_simulated_work: Some(replay::MOST_WORK),
            ..Options::default()
        }
    }

    /// Checks problems on one device, and passes on what the kernel's host code printed.
    fn examine_on<E: Examiner>(
        &mut self,
        device: usize,
        examiner: &E,
        subjects: &[E::Subject],
        options: Options,
    ) -> Result<Vec<Examined>, CheckError> {
        let worker = self.worker(device)?;
        let examined = examiner.examine(worker, subjects, options);
        for line in worker.take_printed() {
            println!("{line}");
        }
        examined
    }

    /// Checks a problem again on the device that failed it, or one like it.
    pub fn reexamine<E: Examiner>(
        &mut self,
        device: usize,
        examiner: &E,
        subject: &E::Subject,
        explains: bool,
    ) -> Result<Examined, CheckError> {
        let options = Options { explains, ..self.options(Origin::Given) };
        Ok(self.examine_on(device, examiner, slice::from_ref(subject), options)?.remove(0))
    }

    /// Checks problems, and gives one result for each.
    pub fn examine<E: Examiner>(
        &mut self,
        examiner: &E,
        subjects: &[E::Subject],
        origin: Origin,
    ) -> Result<Vec<Located>, CheckError> {
        if self.is_simulated() {
            return subjects.iter().map(|each| self.simulate(examiner, each, origin)).collect();
        }
        let results = self.examine_on(0, examiner, subjects, Options::default())?;
        Ok(results.into_iter().map(|examined| Located { examined, device: 0 }).collect())
    }

    /// The result of a problem on the simulator: a failure on any stand-in that it is tried on,
    /// or else an agreement on any, or else the first reason for which it was not checked.
    fn simulate<E: Examiner>(
        &mut self,
        examiner: &E,
        subject: &E::Subject,
        origin: Origin,
    ) -> Result<Located, CheckError> {
        let count = self.stand_ins.len();
        let dealt_to = match origin {
            Origin::Drawn(number) if number >= CHECKED_BY_ALL => Some(mix(number) as usize % count),
            Origin::Drawn(_) | Origin::Given => None,
        };
        let options = self.options(origin);
        let mut results = Vec::new();
        for device in (0..count).cycle().skip(dealt_to.unwrap_or(0)).take(count) {
            let examined =
                self.examine_on(device, examiner, slice::from_ref(subject), options)?.remove(0);
            let judgement = &examined.judgement;
            let steps = judgement.effort.map_or(0, |effort| effort.steps);
            self.shared_steps = self.shared_steps.saturating_sub(steps);

            let is_too_large = judgement.verdict == Verdict::Slow
                || judgement.reason.as_deref() == Some(TOO_LARGE);
            let is_enough = dealt_to.is_some() || steps > LEAST_STEPS;
            let is_settled = judgement.verdict == Verdict::Agree && is_enough;
            if judgement.is_new_failure() {
                return Ok(Located { examined, device });
            }
            results.push(Located { examined, device });
            if is_too_large || is_settled {
                break;
            }
        }
        let agrees = |result: &Located| result.examined.judgement.verdict == Verdict::Agree;
        Ok(results.swap_remove(results.iter().position(agrees).unwrap_or(0)))
    }
}
