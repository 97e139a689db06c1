//! The counts of a run, by entry point.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use tilecheck::{Outcome, Verdict};

/// What opens the reason of a problem that was passed over for a recorded finding.
pub const KNOWN: &str = "it is known to fail: ";

#[derive(Default)]
struct Counts {
    strategies: u64,
    drawn: u64,
    agreed: u64,
    declined: u64,
    known: u64,
    /// Unsupported by the device, or too large to simulate.
    unsupported: u64,
    /// The strategies whose check ended in a failure or an error.
    failed: u64,
}

#[derive(Default)]
pub struct Tally(BTreeMap<&'static str, Counts>);

impl Tally {
    pub fn add<P>(&mut self, entry: &'static str, outcome: &Outcome<P>) {
        let count = |verdict| outcome.verdicts.get(&verdict).copied().unwrap_or(0);
        let known = outcome.reasons.iter().filter(|(reason, _)| reason.contains(KNOWN));
        let known: u64 = known.map(|(_, count)| count).sum();
        let counts = self.0.entry(entry).or_default();
        counts.strategies += 1;
        counts.drawn += outcome.cases();
        counts.agreed += count(Verdict::Agree);
        counts.declined += count(Verdict::Refused) - known;
        counts.known += known;
        counts.unsupported += count(Verdict::Unsupported) + count(Verdict::Slow);
        counts.failed += u64::from(outcome.failure.is_some() || outcome.error.is_some());
    }

    /// Whether nothing failed, and something agreed.
    pub fn passed(&self) -> bool {
        self.0.values().all(|counts| counts.failed == 0)
            && self.0.values().any(|counts| counts.agreed > 0)
    }
}

impl Display for Tally {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "no kernel's name holds any of the filters");
        }
        writeln!(
            f,
            "entry point           strategies  drawn  agree  declined  known  unsupported  failed"
        )?;
        for (entry, counts) in &self.0 {
            let Counts { strategies, drawn, agreed, declined, known, unsupported, failed } = counts;
            write!(f, "{entry:<22}{strategies:>10}{drawn:>7}{agreed:>7}{declined:>10}")?;
            writeln!(f, "{known:>7}{unsupported:>13}{failed:>8}")?;
        }
        Ok(())
    }
}
