//! Launches a batch of cases on an open device, and judges each.

use cubecl::prelude::Client;
use tilecheck_interp::model::{Case, Combine, Tensor, Type};
use tilecheck_interp::plan::Start;
use tilecheck_interp::{Kind, lint};
use tilecheck_kernels::launch::{
    Batch, BufferSpec, Halt, Launchable, Launched, Purpose, TOO_LARGE,
};
use tilecheck_kernels::{Backend, Buffer, Device, Failure, Job, Kernel};

use super::conclusion::{self, Evidence};
use super::judgement::Judgement;
use super::observed::Observed;
use super::oracle::Oracle;
use super::poison::Poison;
use super::prepared::{self, PreparedCase, Unprepared};
use super::subject::Options;
use super::verdict::Verdict;
use crate::probe::DeviceInfo;

/// One case to check.
pub struct Entry<'a> {
    pub case: &'a Case,
    pub oracle: Oracle,
    /// Whether to launch it again with other poison, and to repeat it if it could race.
    pub thorough: bool,
}

/// A case after its launch.
pub struct Judged {
    pub judgement: Judgement,
    /// Its data and expected output, if it got that far.
    pub prepared: Option<PreparedCase>,
    /// The hash of its compiled kernel, if it was launched.
    pub kernel: Option<u64>,
    /// Whether a compiler or the driver failed on it, which may leave the device unusable.
    pub broken: bool,
}

/// An open device, on which kernels are checked.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub device: &'a Device,
    pub info: &'a DeviceInfo,
}

/// One launch of a case.
struct CaseLaunch<'a> {
    /// The case's position in its batch.
    index: usize,
    case: &'a PreparedCase,
    kernel: &'a dyn Kernel,
    poison: Poison,
    before: Tensor,
    options: Options,
}

impl CaseLaunch<'_> {
    fn with_job<T>(&self, work: impl FnOnce(Job) -> T) -> T {
        let case = self.case.plan.case();
        let poison = |ty: Type| self.poison.word(case.op, ty);
        let inputs = &self.case.inputs.in_launch_order();
        work(Job { index: self.index, case, inputs, before: &self.before, poison: &poison })
    }
}

impl Launchable for CaseLaunch<'_> {
    fn buffers(&self) -> Result<Vec<BufferSpec>, Failure> {
        let is_poisoned = self.case.plan.start() == Start::Poison;
        let output = if is_poisoned { Purpose::Output } else { Purpose::Updated };
        self.with_job(|job| job.specs(self.kernel, output))
    }

    fn launch(&self, client: &Client, buffers: &[Buffer]) -> Result<u64, Failure> {
        self.with_job(|job| job.launch(self.kernel, client, buffers))
    }

    fn work(&self) -> u64 {
        prepared::work(&self.case.plan)
    }

    fn most_steps(&self) -> Option<u64> {
        self.options.most_steps(self.work())
    }
}

/// How far a case of a batch has got.
enum Stage {
    Unprepared(Unprepared),
    /// It is not launched, for the reason that the judgement gives.
    Obstructed(PreparedCase, Box<Judgement>),
    Ready(PreparedCase),
}

impl Stage {
    fn prepared(&self) -> Option<&PreparedCase> {
        match self {
            Self::Unprepared(_) => None,
            Self::Obstructed(case, _) | Self::Ready(case) => Some(case),
        }
    }

    fn diagnoses(&self) -> Vec<Kind> {
        match self.prepared() {
            Some(case) if case.oracle.follows_the_schedule() => lint(&case.plan).kinds(),
            _ => Vec::new(),
        }
    }
}

/// A finished launch of a case: its poison, what its output held, and what it left behind.
type Outcome = (Poison, Tensor, Launched);

impl Runner<'_> {
    /// Checks `kernel` on some cases, in one batch.
    ///
    /// # Errors
    /// If the batch failed as a whole and has several cases, so that none can be blamed.
    pub fn judge(
        &self,
        kernel: &dyn Kernel,
        entries: &[Entry],
        options: Options,
    ) -> Result<Vec<Judged>, Halt> {
        let stages: Vec<_> = entries.iter().map(|entry| self.prepare(entry, options)).collect();
        let mut launches = Vec::new();
        for (index, (stage, entry)) in stages.iter().zip(entries).enumerate() {
            let Stage::Ready(case) = stage else { continue };
            for &poison in self.poisons(case, entry.thorough) {
                launches.push(CaseLaunch {
                    index,
                    case,
                    kernel,
                    poison,
                    before: case.before(poison),
                    options,
                });
            }
        }
        // A write out of bounds could land in another case's buffers, so those cases go last.
        launches.sort_by_key(|launch| launch.case.expected.wild_write);

        let mut diagnoses = Vec::new();
        let lint_meanwhile = || diagnoses = stages.iter().map(Stage::diagnoses).collect();
        let launched = match self.launch(&launches, lint_meanwhile) {
            Ok(launched) => launched,
            Err(halt) if entries.len() == 1 => vec![Launched::from(Err(halt)); launches.len()],
            Err(halt) => return Err(halt),
        };

        let mut outcomes: Vec<Vec<Outcome>> = vec![Vec::new(); entries.len()];
        for (launch, launched) in launches.into_iter().zip(launched) {
            outcomes[launch.index].push((launch.poison, launch.before, launched));
        }
        let cases = itertools::izip!(stages, outcomes, diagnoses);
        Ok(cases
            .map(|(stage, outcomes, kinds)| self.conclude(stage, outcomes, kinds, options))
            .collect())
    }

    fn prepare(&self, entry: &Entry, options: Options) -> Stage {
        let case = match PreparedCase::new(entry.case, self.info, options.comparison, entry.oracle)
        {
            Ok(case) => case,
            Err(reason) => return Stage::Unprepared(reason),
        };
        let obstacle = conclusion::obstacle(entry.oracle, &case.plan, self.info, options.drawn);
        match obstacle.or_else(|| self.too_much(prepared::work(&case.plan), options)) {
            Some(judgement) => Stage::Obstructed(case, Box::new(judgement)),
            None => Stage::Ready(case),
        }
    }

    /// The judgement of a launch of this much work, if it is too large to simulate.
    pub fn too_much(&self, work: u64, options: Options) -> Option<Judgement> {
        let most = options.most_simulated_work?;
        let is_too_much = self.info.backend == Backend::Sim && work > most;
        is_too_much.then(|| Judgement::because(Verdict::Unsupported, TOO_LARGE))
    }

    /// The poison of each launch of a case.
    fn poisons(&self, case: &PreparedCase, thorough: bool) -> &'static [Poison] {
        use Poison::{Finite, Loud};
        let partitioning = &case.plan.partitioning;
        let could_race = !case.oracle.follows_the_schedule()
            || case.plan.case().kernel.combine != Combine::Store
            || partitioning.lanes * partitioning.planes > 1;
        // The simulator sees a race or a read of poison in one launch, whatever the values.
        if !thorough || self.info.backend == Backend::Sim {
            &[Loud]
        } else if could_race {
            &[Loud, Finite, Loud, Finite]
        } else {
            &[Loud, Finite]
        }
    }

    /// Makes the launches: together, but for those that could write anywhere. `meanwhile` is called
    /// while the device works.
    fn launch(
        &self,
        launches: &[CaseLaunch],
        meanwhile: impl FnOnce(),
    ) -> Result<Vec<Launched>, Halt> {
        let client = self.device.client();
        let (tame, wild) =
            launches.split_at(launches.partition_point(|launch| !launch.case.expected.wild_write));
        let tame: Vec<_> = tame.iter().map(|launch| launch as &dyn Launchable).collect();
        let batch = Batch::submit(client, &tame);
        meanwhile();
        let mut launched = batch.read()?;
        for launch in wild {
            launched.extend(Batch::submit(client, &[launch]).read()?);
        }
        Ok(launched)
    }

    fn conclude(
        &self,
        stage: Stage,
        outcomes: Vec<Outcome>,
        diagnoses: Vec<Kind>,
        options: Options,
    ) -> Judged {
        let (case, obstacle) = match stage {
            Stage::Unprepared(reason) => {
                let judgement = Judgement::because(Verdict::Unsupported, reason);
                return Judged { judgement, prepared: None, kernel: None, broken: false };
            }
            Stage::Obstructed(case, judgement) => (case, Some(*judgement)),
            Stage::Ready(case) => (case, None),
        };
        let mut observed = Observed::new(&case);
        for (poison, before, launched) in outcomes {
            observed.add(poison, before, launched);
        }
        let judgement = obstacle.unwrap_or_else(|| observed.judge(&diagnoses, options));
        let broken = judgement.verdict == Verdict::Crash;
        let evidence = Evidence {
            oracle: case.oracle,
            plan: &case.plan,
            device: self.info,
            drawn: options.drawn,
            symptoms: observed.symptoms(&diagnoses),
            diagnoses,
            panic: observed.panic(),
        };
        let judgement = conclusion::conclude(evidence, judgement);
        let kernel = observed.kernel;
        Judged { judgement, prepared: Some(case), kernel, broken }
    }
}
