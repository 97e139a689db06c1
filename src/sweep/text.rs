//! A sweep's report as text.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Formatter};

use itertools::Itertools;
use tilecheck_kernels::Backend;

use super::coverage::NotDrawn;
use super::gap::Scope;
use super::keep::Saved;
use super::summary::Summary;
use super::tally::Counts;
use super::task::THOROUGH;
use crate::generate::Family;
use crate::output;
use crate::report::{self, counts, list, plural, table};

/// The most reasons of each kind, and saved cases of each cause, that are listed.
const LISTED: usize = 5;
/// The most characters of a reason that are shown.
const REASON_LENGTH: usize = 200;

/// Each finding that no longer fails on some backend, with a sentence that says so.
pub(super) fn findings_that_no_longer_fail(summary: &Summary) -> Vec<(&str, String)> {
    let mut found = Vec::new();
    for coverage in &summary.backends {
        for (name, counts) in coverage.findings.iter().filter(|(_, each)| each.no_longer_fails()) {
            let sentence = format!(
                "`{name}` no longer fails on {}: none of {} cases that met its condition failed by \
                 it, nor does its own; if it is fixed, pass `--fixed {name}`",
                coverage.name(),
                counts.met,
            );
            found.push((name.as_str(), sentence));
        }
    }
    found
}

impl Summary {
    /// The last lines of a report: whether it passes, and if not, why.
    pub fn conclusion(&self, scope: Scope) -> String {
        let gaps = self.gaps(scope);
        let mut lines: Vec<_> =
            gaps.iter().map(|gap| format!("too little was checked: {gap}")).collect();
        let failures = self.new_failures();
        if failures > 0 {
            let mut line = plural(failures, "new failure");
            if !self.failures.is_empty() {
                let flags = self.replay_flags();
                line += &format!("; `tilecheck check FILE{flags}` replays one");
            }
            lines.push(line);
        } else if gaps.is_empty() {
            lines.push("no new failure".into());
        }
        lines.iter().map(|line| output::escaped(line) + "\n").collect()
    }

    /// The flags that `check` needs to judge a saved case as the sweep did.
    fn replay_flags(&self) -> String {
        let profiles = self.parts.iter().filter_map(|part| part.profile);
        let unusual = profiles.filter(|&profile| profile != Default::default()).take(1);
        let profile = unusual.map(|profile| format!(" --profile {profile}"));
        profile.chain(self.fixed().iter().map(|name| format!(" --fixed {name}"))).collect()
    }

    fn write_heading(&self, f: &mut Formatter) -> fmt::Result {
        for device in &self.devices {
            f.write_str(&report::device::heading(device))?;
        }
        let tally = &self.tally;
        let seeds: BTreeSet<_> = self.parts.iter().map(|part| part.seed).collect();
        writeln!(
            f,
            "seed {}: {} cases, {} kernels, {} distinct geometries, {:.1} s",
            list(seeds),
            tally.cases,
            self.kernels,
            self.distinct_geometries,
            self.seconds
        )?;
        let rate = |count: u64| count as f64 / self.seconds.max(1e-3);
        write!(f, "{:.0} cases and {:.0} terms a second", rate(tally.cases), rate(tally.terms))?;
        // The simulator sees a read of poison in one launch.
        if self.devices.iter().any(|device| device.backend != Backend::Sim) {
            write!(f, "; 1 case in {THOROUGH} was launched again with other poison")?;
        }
        writeln!(f)
    }

    fn write_counts(&self, f: &mut Formatter) -> fmt::Result {
        let tally = &self.tally;
        let mut rows = vec![
            vec!["verdicts".into(), counts(&tally.verdicts)],
            vec!["comparisons".into(), counts(&tally.comparisons)],
        ];
        for (knob, values) in &tally.values {
            rows.push(vec![knob.to_string(), list(values)]);
        }
        let ran = self.features.values().filter(|&&cases| cases > 0).count();
        let features = format!(
            "{ran} of {} ran, in {} pairs; `--json` counts each",
            self.features.len(),
            self.pairs.len()
        );
        rows.push(vec!["features".into(), features]);
        for (route, cells) in &tally.tensor_core_cells {
            rows.push(vec!["tensor cores".into(), format!("{route}: {cells} cells match by bits")]);
        }
        f.write_str(&table(&rows))
    }

    fn write_families(&self, f: &mut Formatter) -> fmt::Result {
        let mut heading = vec!["families".to_string()];
        for coverage in &self.backends {
            let on_which = if self.backends.len() > 1 {
                format!(" on {}", coverage.name())
            } else {
                "".into()
            };
            heading.push(format!("agreed outside every condition{on_which}"));
        }
        heading.push("verdicts".into());
        let mut rows = vec![heading];
        for (family, verdicts) in &self.tally.families {
            let mut row = vec![format!("  {family}")];
            for coverage in &self.backends {
                let counts = coverage.families.get(family).copied().unwrap_or_default();
                row.push(format!("{} of {}", counts.evidence, counts.drawn));
            }
            row.push(counts(verdicts));
            rows.push(row);
        }
        if rows.len() > 1 {
            f.write_str(&table(&rows))?;
        }

        for coverage in &self.backends {
            let mut by_reason = BTreeMap::<NotDrawn, Vec<Family>>::new();
            for (&family, &why) in &coverage.not_drawn {
                by_reason.entry(why).or_default().push(family);
            }
            for (why, families) in by_reason {
                writeln!(f, "not drawn on {}, since {why}: {}", coverage.name(), list(families))?;
            }
        }
        Ok(())
    }

    fn write_findings(&self, f: &mut Formatter) -> fmt::Result {
        let tally = &self.tally;
        let fixed = self.fixed();
        let heading = ["known findings", "matched", "failed", "counted here"];
        let mut rows = vec![heading.map(String::from).to_vec()];
        for name in tally.matched.keys() {
            let mark = if fixed.contains(name) { " (held to be fixed)" } else { "" };
            let mut row = vec![format!("  {name}{mark}")];
            for counts in [&tally.matched, &tally.matched_and_failed, &tally.known] {
                row.push(counts.get(name).copied().unwrap_or(0).to_string());
            }
            rows.push(row);
        }
        if rows.len() > 1 {
            f.write_str(&table(&rows))?;
        }
        if tally.met_a_condition > 0 {
            writeln!(
                f,
                "{} of {} cases met a finding's condition, and are no evidence",
                tally.met_a_condition, tally.cases
            )?;
        }
        for (_, sentence) in findings_that_no_longer_fail(self) {
            writeln!(f, "note: {sentence}")?;
        }
        Ok(())
    }

    fn write_troubles(&self, f: &mut Formatter) -> fmt::Result {
        let tally = &self.tally;
        write_reasons(f, "not checked", &tally.reasons)?;
        write_reasons(f, "refusal mispredicted", &tally.mispredictions)?;
        if tally.skipped > 0 {
            writeln!(f, "{} skipped, after kernels failed to run", plural(tally.skipped, "case"))?;
        }
        if tally.unexplained_deaths > 0 {
            writeln!(f, "{} died of no one case", plural(tally.unexplained_deaths, "worker"))?;
            write_reasons(f, "  unexplained death", &tally.death_reasons)?;
        }
        if !self.slow.is_empty() {
            write_saved(f, "slow", &self.slow.iter().collect_vec())?;
        }
        for (cause, saved) in self.by_cause() {
            write_saved(f, cause, &saved)?;
        }
        Ok(())
    }
}

/// Everything but the [conclusion](Summary::conclusion).
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.write_heading(f)?;
        self.write_counts(f)?;
        self.write_families(f)?;
        self.write_findings(f)?;
        self.write_troubles(f)
    }
}

/// The commonest reasons, one to a line.
fn write_reasons(f: &mut Formatter, title: &str, reasons: &Counts<String>) -> fmt::Result {
    let commonest = reasons.iter().sorted_by_key(|&(_, &cases)| Reverse(cases));
    for (reason, &cases) in commonest.take(LISTED) {
        let reason: String = reason.chars().take(REASON_LENGTH).collect();
        writeln!(f, "{title}, {}: {}", plural(cases, "time"), output::escaped(&reason))?;
    }
    Ok(())
}

fn write_saved(f: &mut Formatter, cause: &str, saved: &[&Saved]) -> fmt::Result {
    writeln!(f, "{cause}: {} saved", saved.len())?;
    for (place, each) in saved.iter().take(LISTED).enumerate() {
        let mark = if each.unwritten.is_some() { " (could not be written)" } else { "" };
        writeln!(f, "  {}{mark}", output::printable(each.smallest()))?;
        writeln!(f, "    {}", report::headline(&each.judgement))?;
        // The first of a cause is given in full, and its file too if that is nowhere else.
        if place == 0 {
            for line in report::details(&each.judgement).lines() {
                writeln!(f, "    {line}")?;
            }
            for line in each.unwritten.iter().flat_map(|text| text.lines()) {
                writeln!(f, "      {line}")?;
            }
        }
    }
    Ok(())
}
