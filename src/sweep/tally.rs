//! The counts of a sweep. Those of any two parts add up to those of the whole.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tilecheck_interp::Plan;
use tilecheck_interp::model::Combine;

use crate::findings;
use crate::generate::{Family, feature};
use crate::judge::{Comparison, Judged, Judgement, Verdict};
use crate::probe::DeviceInfo;

pub type Counts<K> = BTreeMap<K, u64>;

fn count<K: Ord>(counts: &mut Counts<K>, key: K, more: u64) {
    let total = counts.entry(key).or_default();
    *total = total.saturating_add(more);
}

pub fn absorb<K: Ord>(counts: &mut Counts<K>, other: Counts<K>) {
    other.into_iter().for_each(|(key, more)| count(counts, key, more));
}

tilecheck_interp::keywords! {
    /// A number of a case whose values a sweep lists.
    Knob {
        /// A window's stride.
        Stride = "stride",
        /// A window's dilation.
        Dilation = "dilation",
        /// A map's divisor.
        Divisor = "divisor",
        /// A map's offset, negated.
        Padding = "padding",
        /// The parts of a split.
        Splits = "splits",
        /// The shares of a shared level.
        Shares = "shares",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub cases: u64,
    /// The terms of the cases that ran.
    pub terms: u64,
    /// Cases that were not drawn, because their batch's kernels kept crashing.
    pub skipped: u64,
    /// Workers that died in a batch of launches, none of which killed one alone.
    pub unexplained_deaths: u64,
    pub verdicts: Counts<Verdict>,
    pub comparisons: Counts<Comparison>,
    pub families: BTreeMap<Family, Counts<Verdict>>,
    /// Failures that each finding accounts for.
    pub known: Counts<String>,
    /// Cases that met each finding's condition, and those of them that failed in any way.
    pub matched: Counts<String>,
    pub matched_and_failed: Counts<String>,
    /// The reasons for refusals and for unsupported cases.
    pub reasons: Counts<String>,
    pub mispredictions: Counts<String>,
    pub values: BTreeMap<Knob, BTreeSet<i64>>,
    /// Cells that matched by bits on tensor cores: by instruction, types and kind of schedule.
    pub tensor_core_cells: Counts<String>,
    /// The cases that ran with each set of features, whose bits are in hexadecimal.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub feature_sets: Counts<String>,
    /// The hash of each compiled kernel.
    pub compiled: BTreeSet<String>,
    /// For the hash of each batch's first case, its cases that differ in more than their data.
    pub geometries: Counts<String>,
}

impl Tally {
    pub fn add(&mut self, family: Family, judged: &Judged, info: &DeviceInfo) {
        let plan = judged.prepared.as_ref().map(|prepared| &prepared.plan);
        self.verdict(family, &judged.judgement, plan, info);
        let (Some(plan), Some(comparison)) = (plan, judged.judgement.comparison) else { return };
        self.compiled.extend(judged.kernel.map(|hash| format!("{}-{hash:016x}", info.backend)));
        self.terms += plan.terms();
        count(&mut self.comparisons, comparison, 1);
        count(&mut self.feature_sets, format!("{:x}", feature::of(plan)), 1);
        self.knobs(plan);
        if plan.has_fragments()
            && comparison == Comparison::Modelled
            && judged.judgement.verdict == Verdict::Agree
        {
            let kernel = &plan.case().kernel;
            let gathers = tilecheck_interp::algebra::is_gathered(&plan.case().lhs);
            let route = if gathers && kernel.combine == Combine::Store {
                "convolution"
            } else {
                kernel.combine.name()
            };
            let key =
                format!("{} {}>{} {route}", kernel.accumulator, plan.inputs[0].ty, plan.sum_type);
            count(&mut self.tensor_core_cells, key, plan.extents.volume(&plan.kept));
        }
    }

    /// Counts a case, whether or not it ran.
    pub fn verdict(
        &mut self,
        family: Family,
        judgement: &Judgement,
        plan: Option<&Plan>,
        info: &DeviceInfo,
    ) {
        self.cases += 1;
        count(&mut self.verdicts, judgement.verdict, 1);
        count(self.families.entry(family).or_default(), judgement.verdict, 1);
        judgement.known.iter().for_each(|name| count(&mut self.known, name.clone(), 1));
        judgement
            .misprediction
            .iter()
            .for_each(|why| count(&mut self.mispredictions, why.clone(), 1));
        if judgement.verdict.is_unchecked() {
            judgement.reason.iter().for_each(|why| count(&mut self.reasons, why.clone(), 1));
        }
        for finding in plan.into_iter().flat_map(|plan| findings::matching(plan, info)) {
            count(&mut self.matched, finding.name.into(), 1);
            count(
                &mut self.matched_and_failed,
                finding.name.into(),
                judgement.verdict.is_failure().into(),
            );
        }
    }

    fn knobs(&mut self, plan: &Plan) {
        let mut note = |knob, value: i64| _ = self.values.entry(knob).or_default().insert(value);
        for map in plan
            .case()
            .lhs
            .dims
            .iter()
            .filter(|map| !map.disjoint && map.identity().is_none() && !map.terms.is_empty())
        {
            for term in &map.terms {
                note(
                    if plan.kept.contains(&term.axis) { Knob::Stride } else { Knob::Dilation },
                    term.scale.value.cast_signed(),
                );
            }
            note(Knob::Divisor, map.divides_by().cast_signed());
            note(Knob::Padding, -map.offset.value);
        }
        for (depth, parts) in plan.splits() {
            note(
                if plan.levels()[depth].shared_by.is_some() { Knob::Shares } else { Knob::Splits },
                parts.cast_signed(),
            );
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.cases = self.cases.saturating_add(other.cases);
        self.terms = self.terms.saturating_add(other.terms);
        self.skipped = self.skipped.saturating_add(other.skipped);
        self.unexplained_deaths = self.unexplained_deaths.saturating_add(other.unexplained_deaths);
        absorb(&mut self.verdicts, other.verdicts);
        absorb(&mut self.comparisons, other.comparisons);
        absorb(&mut self.known, other.known);
        absorb(&mut self.matched, other.matched);
        absorb(&mut self.matched_and_failed, other.matched_and_failed);
        absorb(&mut self.reasons, other.reasons);
        absorb(&mut self.mispredictions, other.mispredictions);
        absorb(&mut self.tensor_core_cells, other.tensor_core_cells);
        absorb(&mut self.feature_sets, other.feature_sets);
        other
            .families
            .into_iter()
            .for_each(|(family, counts)| absorb(self.families.entry(family).or_default(), counts));
        other
            .values
            .into_iter()
            .for_each(|(knob, values)| self.values.entry(knob).or_default().extend(values));
        self.compiled.extend(other.compiled);
        for (batch, distinct) in other.geometries {
            let known = self.geometries.entry(batch).or_default();
            *known = distinct.max(*known);
        }
    }

    /// The failures that no finding accounts for.
    pub fn new_failures(&self) -> u64 {
        let failures = self
            .verdicts
            .iter()
            .filter(|(verdict, _)| verdict.is_failure())
            .map(|(_, &count)| count);
        failures
            .fold(0, u64::saturating_add)
            .saturating_sub(self.known.values().copied().fold(0, u64::saturating_add))
    }

    /// How often each feature ran, and each pair of them, from the sets that it spends.
    pub fn take_features(&mut self) -> [Counts<String>; 2] {
        const ALL: usize = feature::FEATURES.len();
        let mut together = vec![[0; ALL]; ALL];
        for (set, cases) in std::mem::take(&mut self.feature_sets) {
            let set = u128::from_str_radix(&set, 16).unwrap_or(0);
            let bits: Vec<_> = (0..ALL).filter(|bit| set >> bit & 1 == 1).collect();
            bits.iter().for_each(|&a| bits.iter().for_each(|&b| together[a][b] += cases));
        }
        let name = |bit: usize| feature::FEATURES[bit].0;
        let pairs = (0..ALL)
            .flat_map(|a| (a + 1..ALL).map(move |b| (a, b)))
            .filter(|&(a, b)| together[a][b] > 0);
        [
            (0..ALL).map(|bit| (name(bit).into(), together[bit][bit])).collect(),
            pairs.map(|(a, b)| (format!("{} + {}", name(a), name(b)), together[a][b])).collect(),
        ]
    }
}
