//! A sweep's report as JUnit XML. It is green only if the sweep exits 0.

use std::time::Duration;

use itertools::Itertools;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::coverage::Coverage;
use super::gap::{Gap, Scope};
use super::keep::{Saved, fails_a_sweep};
use super::summary::Summary;
use super::text;
use crate::judge::Verdict;
use crate::{output, report};

/// How a test of the report ended.
#[derive(Clone, Copy)]
enum Status {
    Passed,
    /// It neither passes nor fails the sweep.
    Skipped,
    /// Something is wrong: the exit code is 1.
    Failed,
    /// Too little was checked: the exit code is 3.
    Gap,
}

fn test(class: &str, name: &str, status: Status, message: &str) -> TestCase {
    let mut status = match status {
        Status::Passed => TestCaseStatus::success(),
        Status::Skipped => TestCaseStatus::skipped(),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Gap => TestCaseStatus::non_success(NonSuccessKind::Error),
    };
    status.set_message(message);
    let mut test = TestCase::new(name, status);
    test.set_classname(format!("tilecheck.{class}")).set_system_out(message);
    test
}

impl Summary {
    /// A test for each family, each known finding, each cause of failures and each gap.
    pub fn junit(&self, scope: Scope) -> Report {
        let mut suite = TestSuite::new(self.devices.iter().join(", "));
        suite.add_test_cases(self.family_tests());
        suite.add_test_cases(self.finding_tests());
        suite.add_test_cases(self.failure_tests());
        for missing in self.missing.iter().filter(|missing| !missing.required) {
            let message = format!("no device: {}", missing.reason);
            suite.add_test_case(test("backend", missing.backend.name(), Status::Skipped, &message));
        }
        for gap in self.gaps(scope) {
            suite.add_test_case(test("sweep", &claim(&gap), Status::Gap, &gap.to_string()));
        }
        suite.set_time(Duration::try_from_secs_f64(self.seconds).unwrap_or_default());
        let mut report = Report::new("tilecheck");
        report.add_test_suite(suite);
        report
    }

    /// A family passes only if every backend that drew it has evidence for it.
    fn family_tests(&self) -> Vec<TestCase> {
        let mut tests = Vec::new();
        for (family, verdicts) in &self.tally.families {
            let mut passes = verdicts.contains_key(&Verdict::Agree);
            let mut message = report::counts(verdicts);
            for coverage in &self.backends {
                let Some(counts) = coverage.families.get(family) else { continue };
                passes &= counts.evidence > 0;
                message += &format!(
                    "; {} agreed outside every condition on {}",
                    counts.evidence,
                    coverage.name()
                );
            }
            let status = if passes { Status::Passed } else { Status::Skipped };
            tests.push(test("family", family.name(), status, &message));
        }
        tests.extend(self.backends.iter().flat_map(not_drawn_tests));
        tests
    }

    fn finding_tests(&self) -> Vec<TestCase> {
        let mut tests = Vec::new();
        for (name, cases) in &self.tally.known {
            let message = format!("{cases} cases fail by this recorded finding");
            tests.push(test("known", name, Status::Skipped, &message));
        }
        for (name, message) in text::findings_that_no_longer_fail(self) {
            tests.push(test("no-longer-fails", name, Status::Skipped, &message));
        }
        tests
    }

    fn failure_tests(&self) -> Vec<TestCase> {
        let mut tests = Vec::new();
        let mut has_failed = false;
        for (cause, group) in self.by_cause() {
            let fails = group.iter().any(|saved| fails_a_sweep(&saved.judgement));
            has_failed |= fails;
            let status = if fails { Status::Failed } else { Status::Skipped };
            tests.push(test("failure", cause, status, &files(group)));
        }
        if self.tally.unexplained_deaths > 0 {
            has_failed = true;
            let message = self.tally.death_reasons.keys().join("\n");
            tests.push(test("failure", "unexplained-death", Status::Failed, &message));
        }
        if !has_failed && self.new_failures() > 0 {
            let message = report::counts(&self.tally.verdicts);
            tests.push(test("failure", "unsaved", Status::Failed, &message));
        }
        if !self.slow.is_empty() {
            tests.push(test("sweep", "slow cases", Status::Skipped, &files(&self.slow)));
        }
        tests
    }
}

fn not_drawn_tests(coverage: &Coverage) -> impl Iterator<Item = TestCase> {
    coverage.not_drawn.iter().map(|(family, why)| {
        let name = format!("{family} on {}", coverage.name());
        test("not-drawn", &name, Status::Skipped, &format!("not drawn: {why}"))
    })
}

/// Each case's file, and its judgement in a line.
fn files<'a>(saved: impl IntoIterator<Item = &'a Saved>) -> String {
    let line = |saved: &Saved| {
        format!("{}: {}", output::printable(saved.smallest()), report::headline(&saved.judgement))
    };
    saved.into_iter().map(line).join("\n")
}

/// The name of the test that a gap fails.
fn claim(gap: &Gap) -> String {
    match gap {
        Gap::Partial => "the sweep is not partial".into(),
        Gap::NoDevice { backend, .. } => format!("{backend} has a device"),
        Gap::EmptyReport => "every report covers a device".into(),
        Gap::MissingShard { sweep, .. } => format!("{sweep} has all its shards"),
        Gap::NoCase { backend } | Gap::FewAgree { backend } => {
            format!("most cases agree on {backend}")
        }
        Gap::BlindFamily { backend, family, .. } => format!("{family} has evidence on {backend}"),
        Gap::UntestedFix { finding } => format!("the fix of {finding} is tested"),
    }
}
