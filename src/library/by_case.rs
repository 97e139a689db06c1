//! Checks a kernel on [`Problem`]s, whose answers the interpreter works out from their cases.
//!
//! A regression file is a case file whose second line holds the user's own problem.

use std::marker::PhantomData;
use std::path::Path;

use serde_json::Value;
use tilecheck_interp::model::{Case, DataStyle};
use tilecheck_interp::{CaseFile, Plan};

use super::encoding::{decode, encode, shown};
use super::error::CheckError;
use super::examiner::{Examined, Examiner};
use super::outcome::Counterexample;
use super::problem::Problem;
use crate::judge::{Options, Oracle, PreparedCase, Subject};
use crate::probe::{DeviceInfo, Probe};
use crate::saved::{self, PROBLEM, REPLAY};
use crate::worker::Worker;

/// The examiner of problems of type `P`.
pub(super) struct ByCase<P> {
    /// Gives the oracle for a case.
    oracle: fn(&Case) -> Oracle,
    problem: PhantomData<P>,
}

impl<P> ByCase<P> {
    pub fn new(oracle: fn(&Case) -> Oracle) -> Self {
        Self { oracle, problem: PhantomData }
    }
}

/// Only a stated schedule is held to a device's roundings, so only that needs most probes.
fn probe_for(worker: &mut Worker, subjects: &[Subject]) {
    let plans: Vec<_> = subjects.iter().filter_map(|each| Plan::new(&each.case).ok()).collect();
    let is_needed = |probe: Probe, plan: &Plan| {
        let applies = !plan.is_plain() || probe == Probe::LoopLimit;
        applies && probe.bears_on(plan)
    };
    worker.probe(|probe| plans.iter().any(|plan| is_needed(probe, plan)));
}

/// Says so if a case asks for infinities and NaN, and is given tamer data.
fn dropped_specials(subject: &Subject, device: &DeviceInfo) -> Option<String> {
    if subject.case.generate != DataStyle::Special {
        return None;
    }
    let prepared = PreparedCase::new(&subject.case, device, None, subject.oracle).ok()?;
    let style = prepared.plan.case().generate;
    (style != DataStyle::Special).then(|| {
        format!(
            "a case asked for `special` data and got `{style}`, which holds no infinity or NaN; \
             that needs a stated schedule, and a device that keeps them"
        )
    })
}

impl<P: Problem> Examiner for ByCase<P> {
    type Drawn = P;
    type Subject = Subject;
    type Case = Case;

    const EXTENSION: &'static str = "toml";

    fn subject(&self, problem: &P) -> Result<Subject, CheckError> {
        let case = problem.case();
        Plan::new(&case).map_err(|invalid| CheckError::Invalid(shown(problem), invalid))?;
        Ok(Subject { oracle: (self.oracle)(&case), case, problem: encode(problem)? })
    }

    fn example(&self, problem: &Value) -> Result<Subject, CheckError> {
        self.subject(&decode(problem)?)
    }

    fn examine(
        &self,
        worker: &mut Worker,
        subjects: &[Subject],
        options: Options,
    ) -> Result<Vec<Examined>, CheckError> {
        probe_for(worker, subjects);
        let judgements = worker.check(subjects, options)?;
        let examined = |(judgement, subject)| Examined {
            note: dropped_specials(subject, &worker.info),
            ..Examined::from(judgement)
        };
        Ok(judgements.into_iter().zip(subjects).map(examined).collect())
    }

    fn counterexample(
        &self,
        subject: &Subject,
        failure: &Examined,
    ) -> Result<Counterexample, CheckError> {
        let problem = shown(&decode::<P>(&subject.problem)?);
        let judgement = failure.judgement.clone();
        let mut counterexample = Counterexample::new(problem, subject.case.clone(), judgement);
        if !failure.judgement.diagnoses.is_empty() {
            let lint = crate::lint_report(&CaseFile::of(&subject.case));
            counterexample.lint = lint.unwrap_or_default();
        }
        Ok(counterexample)
    }

    fn key(&self, subject: &Subject) -> String {
        subject.problem.to_string()
    }

    fn file_text(
        &self,
        subject: &Subject,
        failure: &Examined,
        device: &DeviceInfo,
        command: &str,
    ) -> String {
        let text = saved::text(&subject.case, &failure.judgement, device, None, subject.oracle);
        let (headline, rest) = text.split_once('\n').unwrap_or((&text, ""));
        // JSON leaves one control character as it is, which a TOML comment may not hold.
        let problem = subject.problem.to_string().replace('\u{7f}', "\\u007f");
        let command = command.replace(char::is_control, " ");
        format!("{headline}\n{PROBLEM}{problem}\n{REPLAY}{command}\n{rest}")
    }

    fn restore(&self, path: &Path) -> Result<Subject, CheckError> {
        let file = CaseFile::open(path)?;
        file.plan()?;
        let problem_in = |line: &str| {
            let problem = serde_json::from_str(line.strip_prefix(PROBLEM)?).ok()?;
            decode::<P>(&problem).is_ok().then_some(problem)
        };
        let problem = file.text().lines().find_map(problem_in);
        let problem = problem.ok_or_else(|| CheckError::ForeignFile(path.into()))?;
        let case = file.case().clone();
        Ok(Subject { oracle: (self.oracle)(&case), case, problem })
    }
}
