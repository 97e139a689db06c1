//! The worker's side of a check against a reference: it runs the reference, launches the kernel on
//! what that declares, and judges the outputs.

use std::cell::RefCell;
use std::collections::BTreeMap;

use cubecl::prelude::Client;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tilecheck_kernels::launch::{
    Batch, BufferSpec, Cells, Change, Finished, Halt, Launchable, Launched, Purpose,
};
use tilecheck_kernels::{Backend, Buffer, Failure, General, Kernel, quietly};

use super::compare::Compared;
use super::declaration::{self, Declaration, Declared, Variation};
use super::declare::{Reference, declare};
use super::launch::{HandedBack, Launch, Poison};
use super::layout::Allowed;
use crate::judge::{Blame, Comparison, Judgement, Options, Oracle, Runner, Verdict, judge_halt};
use crate::library::encoding::decode;
use crate::library::launch::Declined;
use crate::worker::{Reply, Service, reply};

/// One problem, with what decides its data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subject {
    /// The user's problem, encoded.
    pub problem: Value,
    pub variation: Variation,
}

/// The first answer to a task: what the reference declared, or what is wrong with it.
pub type Prepared = Result<Summary, String>;

/// What the parent needs to know of a declaration, even if the kernel then kills the worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub work: u64,
    /// The greatest extent of any buffer.
    pub longest_extent: u64,
    /// Each buffer, in words.
    pub buffers: Vec<String>,
}

/// The second answer to a task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Judged {
    pub judgement: Judgement,
    /// The greatest share of its allowed error that a right cell used.
    pub tolerance_used: Option<f64>,
    /// What a failure could come from, on a device that does not promise it.
    pub relies_on: Option<Promise>,
}

impl From<Judgement> for Judged {
    fn from(judgement: Judgement) -> Self {
        Self { judgement, tolerance_used: None, relies_on: None }
    }
}

/// A part of IEEE 754 that not every device keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Promise {
    InfinitiesAndNan,
    SignedZeros,
}

pub(super) type Closure<'a, P> = dyn Fn(&P, &Launch) -> Result<(), Declined> + 'a;

/// The workers of a check against a reference.
pub struct ReferenceService<'a, P> {
    pub(super) reference: &'a dyn Fn(&P, &mut Reference),
    pub(super) layouts: &'a Allowed,
    pub(super) closure: &'a Closure<'a, P>,
}

impl<P: DeserializeOwned> ReferenceService<'_, P> {
    fn prepare(&self, subject: &Subject) -> Result<(P, Declaration), String> {
        let problem = decode(&subject.problem).map_err(|error| error.to_string())?;
        let function = |reference: &mut Reference| (self.reference)(&problem, reference);
        let declaration = declare(function, subject.variation, self.layouts);
        Ok((problem, declaration.map_err(|mistake| mistake.to_string())?))
    }
}

impl<P: DeserializeOwned> Service for ReferenceService<'_, P> {
    type Task = (Subject, Options);

    /// Such a check sends no cases.
    fn kernel<'a>(&'a self, _: &'a [crate::judge::Subject]) -> Box<dyn Kernel + 'a> {
        Box::new(General)
    }

    fn run(&self, (subject, options): Self::Task, runner: Runner) {
        let (problem, declaration) = match self.prepare(&subject) {
            Ok(prepared) => prepared,
            Err(mistake) => return reply(&Reply::<Prepared>::Answer(Err(mistake))),
        };
        let extents = declaration.buffers.iter().flat_map(|buffer| &buffer.shape);
        reply(&Reply::<Prepared>::Answer(Ok(Summary {
            work: declaration.work,
            longest_extent: extents.max().map_or(1, |&extent| extent as u64),
            buffers: declaration.buffers.iter().map(Declared::to_string).collect(),
        })));
        let kernel = |launch: &Launch| (self.closure)(&problem, launch);
        reply(&Reply::Answer(check(runner, &declaration, &kernel, options)));
    }
}

/// One launch of a problem.
struct Attempt<'a> {
    declaration: &'a Declaration,
    kernel: &'a dyn Fn(&Launch) -> Result<(), Declined>,
    poison: Poison,
    options: Options,
    handed_back: RefCell<BTreeMap<usize, HandedBack>>,
}

impl Launchable for Attempt<'_> {
    fn buffers(&self) -> Result<Vec<BufferSpec>, Failure> {
        let spec = |buffer: &Declared| BufferSpec {
            name: buffer.name.clone(),
            purpose: buffer.purpose,
            element: buffer.element,
            shape: buffer.shape.clone(),
            strides: buffer.strides.clone(),
            cells: buffer.before.clone().map_or(Cells::Poison, Cells::Each),
            poison: self.poison.bits(buffer.format, buffer.purpose),
        };
        Ok(self.declaration.buffers.iter().map(spec).collect())
    }

    fn launch(&self, client: &Client, buffers: &[Buffer]) -> Result<u64, Failure> {
        let Self { declaration, poison, ref handed_back, .. } = *self;
        let launch =
            Launch { client, declared: &declaration.buffers, buffers, poison, handed_back };
        (self.kernel)(&launch).map_err(|declined| Failure::Refused(declined.to_string()))?;
        Ok(0)
    }

    fn work(&self) -> u64 {
        self.declaration.work
    }

    fn most_steps(&self) -> Option<u64> {
        self.options.most_steps(self.work())
    }
}

/// The cells of an output that the kernel allocated.
fn read(client: &Client, output: &Declared, given: &HandedBack) -> Result<Vec<u64>, Halt> {
    let bytes = quietly(|| client.read_one(given.handle.clone())).map_err(Halt::Broken)?;
    let bytes = bytes.map_err(|error| Halt::from(&error))?;
    let bits = output.element.size_bits();
    let length = bytes.len() * 8 / bits;
    let reaches = output.shape.iter().zip(&given.strides);
    let last = reaches.map(|(extent, stride)| stride.saturating_mul(extent.saturating_sub(1)));
    if output.cells() > 0 && last.fold(0, usize::saturating_add) >= length {
        let name = &output.name;
        return Err(Halt::Broken(format!("`{name}` was handed back with only {length} elements")));
    }
    let offsets = declaration::offsets(&output.shape, &given.strides);
    Ok(offsets.into_iter().map(|at| tilecheck_kernels::launch::load(&bytes, at, bits)).collect())
}

/// What one launch that ran to its end left behind.
struct Left<'a> {
    outputs: Vec<Compared<'a>>,
    changes: Vec<Change>,
}

impl<'a> Attempt<'a> {
    fn compare(&self, client: &Client, finished: Finished) -> Result<Left<'a>, Halt> {
        let buffers = self.declaration.buffers.iter().enumerate();
        let results = buffers.filter_map(|(at, each)| Some((at, each, each.expected.as_ref()?)));
        let mut outputs = Vec::new();
        for ((position, output, expected), mut found) in results.zip(finished.outputs) {
            if let Some(given) = self.handed_back.borrow().get(&position) {
                found = read(client, output, given)?;
            }
            outputs.push(Compared::new(output, expected, self.poison, found));
        }
        Ok(Left { outputs, changes: finished.changes })
    }
}

fn check(
    runner: Runner,
    declaration: &Declaration,
    kernel: &dyn Fn(&Launch) -> Result<(), Declined>,
    options: Options,
) -> Judged {
    if let Some(judgement) = runner.too_much(declaration.work, options) {
        return judgement.into();
    }
    // The simulator sees a race or a read of poison in one launch, whatever the values.
    let poisons: &[Poison] = if runner.info.backend == Backend::Sim {
        &[Poison::Loud]
    } else {
        &[Poison::Loud, Poison::High, Poison::Loud, Poison::Low]
    };
    let attempt =
        |&poison| Attempt { declaration, kernel, poison, options, handed_back: RefCell::default() };
    let attempts: Vec<_> = poisons.iter().map(attempt).collect();
    let launchables: Vec<_> = attempts.iter().map(|each| each as &dyn Launchable).collect();
    let client = runner.device.client();
    let launched = match Batch::submit(client, &launchables).read() {
        Ok(launched) => launched,
        Err(halt) => vec![Launched::from(Err(halt))],
    };

    let hazards = launched[0].hazards.clone();
    let effort = launched[0].effort;
    let mut left = Vec::new();
    let mut halt = None;
    for (attempt, launched) in attempts.iter().zip(launched) {
        match launched.result.and_then(|finished| attempt.compare(client, finished)) {
            Ok(each) => left.push(each),
            Err(stopped) => halt = halt.or(Some(stopped)),
        }
    }
    let mut judged = judge(declaration, &left, halt.as_ref());
    let judgement = &mut judged.judgement;
    if !hazards.is_empty() {
        judgement.verdict = Verdict::Hazard;
        judgement.hazards = hazards;
    }
    judgement.effort = effort;
    if effort.is_some() && judgement.verdict.is_failure() {
        judgement.blame = Some(Blame::Kernel);
    }
    judged
}

fn damage(change: &Change) -> String {
    let Change { name, offset, .. } = change;
    if change.purpose == Purpose::Input {
        format!("the kernel changed its input `{name}`, at offset {offset}")
    } else {
        format!("the kernel wrote outside the cells of `{name}`, at offset {offset}")
    }
}

/// Judges what the launches of a problem left in memory.
fn judge(declaration: &Declaration, left: &[Left], halt: Option<&Halt>) -> Judged {
    let outputs = || left.iter().flat_map(|launch| &launch.outputs);
    let has_failed = |launch: &&Left| {
        !launch.changes.is_empty() || launch.outputs.iter().any(|output| !output.wrong.is_empty())
    };
    let Some(failed) = left.iter().find(has_failed) else {
        if let Some(halt) = halt {
            return judge_halt(Oracle::Definition, halt).into();
        }
        let mut judgement = Judgement::new(Verdict::Agree, None);
        // A problem is as strong as its weakest comparison, which is the last of them.
        judgement.comparison = outputs().map(|output| output.expected.comparison).max();
        let shares = outputs().filter_map(|output| output.worst).map(|(_, share)| share);
        return Judged { tolerance_used: shares.reduce(f64::max), ..judgement.into() };
    };

    let never_ran = failed.changes.is_empty() && failed.outputs.iter().all(Compared::wrote_nothing);
    let verdict = if never_ran { Verdict::NeverRan } else { Verdict::Mismatch };
    let mut judged = Judged::from(Judgement::new(verdict, failed.changes.first().map(damage)));
    judged.judgement.comparison = Some(Comparison::ExactData);
    if let Some(index) = failed.outputs.iter().position(|output| !output.wrong.is_empty()) {
        let output = &failed.outputs[index];
        let in_each_launch: Vec<_> = left.iter().map(|launch| &launch.outputs[index]).collect();
        judged.judgement.comparison = Some(output.expected.comparison);
        judged.judgement.mismatch = Some(output.mismatch(&in_each_launch));
    }
    let mut wrong = outputs().filter(|output| !output.wrong.is_empty());
    if left.iter().all(|launch| launch.changes.is_empty()) {
        if wrong.all(Compared::differs_only_in_signs_of_zero) {
            judged.relies_on = Some(Promise::SignedZeros);
        } else if declaration.buffers.iter().any(Declared::has_specials) {
            judged.relies_on = Some(Promise::InfinitiesAndNan);
        }
    }
    judged
}
