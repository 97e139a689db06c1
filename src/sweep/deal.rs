//! Deals a sweep's cases into batches, each of which is launched on one kernel.
//!
//! The list of batches depends on the settings and the backend alone. So the cases are the same for
//! any number of jobs, and shards divide them with no overlap and no gap.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tilecheck_kernels::Backend;

use crate::judge::Comparison;

/// The most cases on one kernel. Their launches then take somewhat longer than its compilation.
const MOST_REUSE: u64 = 720;
/// The cases on each kernel of the first round. Each round doubles it, up to [`MOST_REUSE`].
const FIRST_REUSE: u64 = 10;
/// The cases on one kernel of the simulator, which compiles as quickly as it launches.
const SIMULATED_REUSE: u64 = 4;
/// The most cases on a kernel whose extents are compiled in, which differ only in their data.
const STATIC_REUSE: u64 = 6;
/// The turns of a round. It is enough to give every aim one.
const ROUND: u64 = 16;
/// The most cases in a hundred that are drawn to meet a finding's condition.
const VISITS_PERCENT: u64 = 2;
/// With `--fixed`, a batch looks for those findings' cases after this many turns.
const TURNS_BETWEEN_SEARCHES: u64 = 4;

/// Everything but the seed and the family that decides a sweep's cases and how they are judged.
/// The shards of one sweep must agree on it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The cases of the whole sweep, over all of its shards, unless it is timed.
    pub cases: Option<u64>,
    /// How long each shard draws for, if it is timed.
    pub time: Option<Duration>,
    /// The most cases on one kernel, if that is stated.
    pub reuse: Option<u64>,
    pub comparison: Option<Comparison>,
    /// The findings that are said to be fixed.
    pub fixed: BTreeSet<String>,
    /// Whether cases are drawn with no regard to the findings' conditions.
    pub freely: bool,
}

impl Settings {
    /// The flags whose values differ from those of `other`.
    pub fn differences(&self, other: &Self) -> Vec<&'static str> {
        let Self { cases, time, reuse, comparison, fixed, freely } = self;
        let flags = [
            ("--cases", *cases != other.cases),
            ("--seconds", *time != other.time),
            ("--reuse", *reuse != other.reuse),
            ("--comparison", *comparison != other.comparison),
            ("--fixed", *fixed != other.fixed),
            ("--freely", *freely != other.freely),
        ];
        flags.into_iter().filter(|&(_, differs)| differs).map(|(flag, _)| flag).collect()
    }
}

/// What a batch is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// Evidence for the aim whose turn it is, from a kernel that passes what it can at launch.
    Dynamic,
    /// The same, from a kernel with every extent compiled in.
    Static,
    /// To test the prediction that the DSL refuses a kernel.
    Refusal,
    /// To meet some finding's condition, so that a new fault cannot hide behind it.
    Visit,
    /// To meet the condition of a finding that is said to be fixed.
    Fixed,
}

/// One kernel of a sweep, and the number of cases that are launched on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Batch {
    /// Its place in the whole sweep, which seeds its draws and picks its shard.
    pub index: u64,
    /// The turns that were dealt before it. This picks its aim.
    pub turn: u64,
    pub purpose: Purpose,
    pub size: u64,
    /// The kernels of this batch that were abandoned before this one.
    pub attempt: u64,
}

/// The batches of a whole sweep, in order.
pub struct Dealer {
    settings: Settings,
    backend: Backend,
    batches: u64,
    turns: u64,
    cases: u64,
    /// The cases of all the visits so far.
    visited: u64,
    /// The batches that come before the next turn, the first of them last.
    extras: Vec<Purpose>,
}

impl Dealer {
    pub fn new(settings: &Settings, backend: Backend) -> Self {
        let settings = settings.clone();
        Self { settings, backend, batches: 0, turns: 0, cases: 0, visited: 0, extras: Vec::new() }
    }

    /// The most cases on a kernel of this round. Early batches are small, so that a short sweep has
    /// many kernels.
    fn reuse(&self) -> u64 {
        if let Some(reuse) = self.settings.reuse {
            return reuse;
        }
        if self.backend == Backend::Sim {
            return SIMULATED_REUSE;
        }
        if self.settings.time.is_some() {
            return MOST_REUSE;
        }
        let doublings = (self.turns / ROUND).min(16);
        (FIRST_REUSE << doublings).min(MOST_REUSE)
    }

    fn size(&self, purpose: Purpose) -> u64 {
        match purpose {
            Purpose::Dynamic | Purpose::Fixed => self.reuse(),
            Purpose::Static => self.reuse().min(STATIC_REUSE),
            Purpose::Refusal => 1,
            Purpose::Visit => {
                let allowed = self.cases.saturating_mul(VISITS_PERCENT) / 100;
                self.reuse().min(allowed - self.visited)
            }
        }
    }

    /// The purpose of the next turn. Each aim has given evidence before one is spent on a refusal.
    fn purpose_of_turn(&self) -> Purpose {
        // These periods are primes above the number of aims, so every aim meets every purpose.
        if self.turns % 61 == 2 * ROUND {
            Purpose::Refusal
        } else if matches!(self.turns % 17, 5 | 13) {
            Purpose::Static
        } else {
            Purpose::Dynamic
        }
    }

    fn end_turn(&mut self) {
        self.turns += 1;
        if self.turns.is_multiple_of(ROUND) && !self.settings.freely {
            self.extras.push(Purpose::Visit);
        }
        if self.turns.is_multiple_of(TURNS_BETWEEN_SEARCHES) && !self.settings.fixed.is_empty() {
            self.extras.push(Purpose::Fixed);
        }
    }
}

impl Iterator for Dealer {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        let left = self.settings.cases.unwrap_or(u64::MAX) - self.cases;
        if left == 0 {
            return None;
        }
        let extra = self.extras.pop();
        let purpose = extra.unwrap_or_else(|| self.purpose_of_turn());
        let size = self.size(purpose).min(left);
        if size == 0 {
            // Too few cases have been dealt to afford a visit.
            return self.next();
        }
        let batch = Batch { index: self.batches, turn: self.turns, purpose, size, attempt: 0 };
        self.batches += 1;
        self.cases += size;
        if purpose == Purpose::Visit {
            self.visited += size;
        }
        if extra.is_none() {
            self.end_turn();
        }
        Some(batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Target;

    fn deal(cases: u64, reuse: Option<u64>, backend: Backend) -> Vec<Batch> {
        let settings = Settings { cases: Some(cases), reuse, ..Settings::default() };
        Dealer::new(&settings, backend).collect()
    }

    #[test]
    fn three_hundred_cases_give_every_aim_a_turn_and_make_a_visit() {
        let aims = Target::everything().aims().len() as u64;
        assert!(aims <= ROUND);
        for &backend in Backend::ALL {
            let batches = deal(300, None, backend);
            let gives_evidence =
                |batch: &&Batch| matches!(batch.purpose, Purpose::Dynamic | Purpose::Static);
            let served: BTreeSet<_> =
                batches.iter().filter(gives_evidence).map(|batch| batch.turn % aims).collect();
            assert_eq!(served.len() as u64, aims);
            assert!(batches.iter().any(|batch| batch.purpose == Purpose::Visit));
        }
    }

    #[test]
    fn visits_are_seldom_but_not_never_whatever_the_reuse() {
        for reuse in [None, Some(1), Some(7), Some(720)] {
            for backend in [Backend::Cpu, Backend::Sim] {
                let batches = deal(100_000, reuse, backend);
                let visits = batches.iter().filter(|batch| batch.purpose == Purpose::Visit);
                let visited: u64 = visits.map(|batch| batch.size).sum();
                assert!((1000..=2000).contains(&visited), "{visited} with {reuse:?}");
                assert_eq!(batches.iter().map(|batch| batch.size).sum::<u64>(), 100_000);
            }
        }
    }
}
