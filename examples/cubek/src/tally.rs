//! The counts of a run, by strategy and by entry point.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};
use tilecheck::{Outcome, Verdict};

/// What opens the reason of a problem that was passed over for a recorded finding.
pub const KNOWN: &str = "it is known to fail: ";

#[derive(Default, Serialize, Deserialize)]
pub struct Counts {
    pub drawn: u64,
    pub agreed: u64,
    declined: u64,
    known: u64,
    /// Unsupported by the device, or too large to simulate.
    unsupported: u64,
    /// How many problems were not checked for each reason.
    reasons: BTreeMap<String, u64>,
    /// The report of each failure or error.
    pub failures: Vec<String>,
}

impl Counts {
    pub fn of<P>(outcome: &Outcome<P>) -> Self {
        let count = |verdict| outcome.verdicts.get(&verdict).copied().unwrap_or(0);
        let known = outcome.reasons.iter().filter(|(reason, _)| reason.contains(KNOWN));
        let known: u64 = known.map(|(_, count)| count).sum();
        let failure = outcome.failure.as_ref().map(ToString::to_string);
        Self {
            drawn: outcome.cases(),
            agreed: count(Verdict::Agree),
            declined: count(Verdict::Refused) - known,
            known,
            unsupported: count(Verdict::Unsupported) + count(Verdict::Slow),
            reasons: outcome.reasons.clone(),
            failures: failure.into_iter().chain(outcome.error.clone()).collect(),
        }
    }

    /// The counts of problems that could not be tried.
    pub fn of_error(error: impl Display) -> Self {
        Self { failures: vec![error.to_string()], ..Self::default() }
    }

    pub fn add(&mut self, other: &Self) {
        self.drawn += other.drawn;
        self.agreed += other.agreed;
        self.declined += other.declined;
        self.known += other.known;
        self.unsupported += other.unsupported;
        for (reason, count) in &other.reasons {
            *self.reasons.entry(reason.clone()).or_default() += count;
        }
        self.failures.extend_from_slice(&other.failures);
    }

    /// Prints the commonest reasons for which problems were not checked.
    pub fn print_reasons(&self) {
        let mut reasons: Vec<_> = self.reasons.iter().collect();
        reasons.sort_by_key(|&(_, count)| Reverse(count));
        for (reason, count) in reasons.into_iter().take(4) {
            println!("  {count} not checked: {reason}");
        }
    }
}

/// The counts of one entry point, or of all.
#[derive(Default)]
struct Row {
    strategies: u64,
    /// The strategies on which fewer problems agreed than each was to have.
    short: u64,
    counts: Counts,
}

impl Row {
    fn add(&mut self, counts: &Counts, wanted: u64) {
        self.strategies += 1;
        self.short += u64::from(counts.agreed < wanted);
        self.counts.add(counts);
    }

    fn write(&self, f: &mut Formatter<'_>, name: &str) -> fmt::Result {
        let Self { strategies, short, counts } = self;
        let Counts { drawn, agreed, declined, known, unsupported, .. } = counts;
        let failed = counts.failures.len();
        write!(f, "{name:<22}{strategies:>10}{short:>7}{drawn:>7}{agreed:>7}{declined:>10}")?;
        writeln!(f, "{known:>7}{unsupported:>13}{failed:>8}")
    }
}

#[derive(Default)]
pub struct Tally {
    entries: BTreeMap<&'static str, Row>,
    total: Row,
}

impl Tally {
    /// Adds the counts of one strategy, on which `wanted` problems were to agree.
    pub fn add(&mut self, entry: &'static str, counts: &Counts, wanted: u64) {
        self.entries.entry(entry).or_default().add(counts, wanted);
        self.total.add(counts, wanted);
    }

    /// Whether nothing failed, and something agreed.
    pub fn passed(&self) -> bool {
        self.total.counts.failures.is_empty() && self.total.counts.agreed > 0
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.entries.is_empty() {
            return writeln!(f, "no kernel's name holds any of the filters");
        }
        writeln!(
            f,
            "entry point           strategies  short  drawn  agree  declined  known  unsupported  failed"
        )?;
        for (entry, row) in &self.entries {
            row.write(f, entry)?;
        }
        self.total.write(f, "all")
    }
}
