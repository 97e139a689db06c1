//! The counts of a sweep. Those of any two parts add up to those of the whole.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tilecheck_interp::Plan;
use tilecheck_interp::model::Combine;

use super::keep::is_unpredicted_refusal;
use crate::findings::Finding;
use crate::generate::feature::FEATURES;
use crate::generate::{Family, FeatureSet};
use crate::judge::{Comparison, Judged, Judgement, Verdict};
use crate::probe::DeviceInfo;

/// A number of cases for each key.
pub type Counts<K> = BTreeMap<K, u64>;

fn count<K: Ord>(counts: &mut Counts<K>, key: K, more: u64) {
    let total = counts.entry(key).or_default();
    *total = total.saturating_add(more);
}

/// Adds `other` to `counts`.
pub fn absorb<K: Ord>(counts: &mut Counts<K>, other: Counts<K>) {
    for (key, more) in other {
        count(counts, key, more);
    }
}

/// The sum of some counts. A report may hold any numbers, so it saturates.
pub fn sum<'a>(counts: impl IntoIterator<Item = &'a u64>) -> u64 {
    counts.into_iter().copied().fold(0, u64::saturating_add)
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

/// What a sweep has counted. Its fields are keys of the JSON report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub cases: u64,
    /// The terms of the cases that ran.
    pub terms: u64,
    /// Cases that were not drawn, because their batch's kernels kept failing to run.
    pub skipped: u64,
    /// Workers that died among several launches, none of which killed one alone.
    pub unexplained_deaths: u64,
    /// How those workers died.
    pub death_reasons: Counts<String>,
    /// Cases that the DSL refused, and was predicted to take.
    pub unpredicted_refusals: u64,
    pub verdicts: Counts<Verdict>,
    pub comparisons: Counts<Comparison>,
    pub families: BTreeMap<Family, Counts<Verdict>>,
    /// The cases of each family that agreed, and met no finding's condition.
    pub evidence: Counts<Family>,
    /// The cases that met any finding's condition.
    pub met_a_condition: u64,
    /// Failures that each finding accounts for.
    pub known: Counts<String>,
    /// Cases that met each finding's condition.
    pub matched: Counts<String>,
    /// Those of them that failed in any way.
    pub matched_and_failed: Counts<String>,
    /// Those of them that agreed, or that the DSL refused.
    pub matched_and_passed: Counts<String>,
    /// Why cases were not checked.
    pub reasons: Counts<String>,
    /// How predictions of a refusal were wrong, either way.
    pub mispredictions: Counts<String>,
    pub values: BTreeMap<Knob, BTreeSet<i64>>,
    /// Cells that matched by bits on tensor cores: by instruction, types and kind of schedule.
    pub tensor_core_cells: Counts<String>,
    /// The cases that ran with each set of features. A report has their sums instead.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub feature_sets: Counts<FeatureSet>,
    /// The hash of each compiled kernel.
    pub compiled: BTreeSet<String>,
    /// For the hash of each batch's first case, its cases that differ in more than their data.
    pub geometries: Counts<String>,
}

/// The cases that ran with each feature, and with each pair of features that ran together.
pub struct FeatureCounts {
    pub features: Counts<String>,
    pub pairs: Counts<String>,
}

impl Tally {
    /// Counts a case, whether or not it ran. It `met` the conditions of these findings.
    pub fn count_case(&mut self, family: Family, judgement: &Judgement, met: &[&Finding]) {
        let verdict = judgement.verdict;
        self.cases += 1;
        count(&mut self.verdicts, verdict, 1);
        count(self.families.entry(family).or_default(), verdict, 1);
        if !met.is_empty() {
            self.met_a_condition += 1;
        } else if verdict == Verdict::Agree {
            count(&mut self.evidence, family, 1);
        }
        let passed = matches!(verdict, Verdict::Agree | Verdict::Refused);
        for finding in met {
            count(&mut self.matched, finding.name.into(), 1);
            count(&mut self.matched_and_failed, finding.name.into(), verdict.is_failure().into());
            count(&mut self.matched_and_passed, finding.name.into(), passed.into());
        }
        if let Some(name) = &judgement.known {
            count(&mut self.known, name.clone(), 1);
        }
        if let Some(how) = &judgement.misprediction {
            count(&mut self.mispredictions, how.clone(), 1);
        }
        if is_unpredicted_refusal(judgement) {
            self.unpredicted_refusals += 1;
        } else if verdict.is_unchecked()
            && let Some(reason) = &judgement.reason
        {
            count(&mut self.reasons, reason.clone(), 1);
        }
    }

    /// Counts what a case exercised, if it gave an output.
    pub fn count_launch(&mut self, judged: &Judged, device: &DeviceInfo) {
        let Some(comparison) = judged.judgement.comparison else { return };
        let Some(plan) = judged.prepared.as_ref().map(|prepared| &prepared.plan) else { return };
        self.compiled.extend(judged.kernel.map(|hash| format!("{}-{hash:016x}", device.backend)));
        self.terms += plan.terms();
        count(&mut self.comparisons, comparison, 1);
        count(&mut self.feature_sets, FeatureSet::of(plan), 1);
        self.note_knobs(plan);
        let agrees_by_model =
            comparison == Comparison::Modelled && judged.judgement.verdict == Verdict::Agree;
        if plan.has_fragments() && agrees_by_model {
            let cells = plan.extents.volume(&plan.kept);
            count(&mut self.tensor_core_cells, tensor_core_route(plan), cells);
        }
    }

    pub fn count_unexplained_death(&mut self, reason: String) {
        self.unexplained_deaths += 1;
        count(&mut self.death_reasons, reason, 1);
    }

    fn note_knobs(&mut self, plan: &Plan) {
        let mut note = |knob, value: i64| {
            self.values.entry(knob).or_default().insert(value);
        };
        for map in plan.case().lhs.dims.iter().filter(|map| map.is_windowed()) {
            for term in &map.terms {
                let is_kept = plan.kept.contains(&term.axis);
                note(
                    if is_kept { Knob::Stride } else { Knob::Dilation },
                    term.scale.value.cast_signed(),
                );
            }
            note(Knob::Divisor, map.divides_by().cast_signed());
            note(Knob::Padding, -map.offset.value);
        }
        for (depth, parts) in plan.splits() {
            let is_shared = plan.levels()[depth].shared_by.is_some();
            note(if is_shared { Knob::Shares } else { Knob::Splits }, parts.cast_signed());
        }
    }

    /// Adds the counts of another part.
    pub fn merge(&mut self, other: Self) {
        for (total, more) in [
            (&mut self.cases, other.cases),
            (&mut self.terms, other.terms),
            (&mut self.skipped, other.skipped),
            (&mut self.unexplained_deaths, other.unexplained_deaths),
            (&mut self.unpredicted_refusals, other.unpredicted_refusals),
            (&mut self.met_a_condition, other.met_a_condition),
        ] {
            *total = total.saturating_add(more);
        }
        absorb(&mut self.death_reasons, other.death_reasons);
        absorb(&mut self.verdicts, other.verdicts);
        absorb(&mut self.comparisons, other.comparisons);
        absorb(&mut self.evidence, other.evidence);
        absorb(&mut self.known, other.known);
        absorb(&mut self.matched, other.matched);
        absorb(&mut self.matched_and_failed, other.matched_and_failed);
        absorb(&mut self.matched_and_passed, other.matched_and_passed);
        absorb(&mut self.reasons, other.reasons);
        absorb(&mut self.mispredictions, other.mispredictions);
        absorb(&mut self.tensor_core_cells, other.tensor_core_cells);
        absorb(&mut self.feature_sets, other.feature_sets);
        for (family, verdicts) in other.families {
            absorb(self.families.entry(family).or_default(), verdicts);
        }
        for (knob, values) in other.values {
            self.values.entry(knob).or_default().extend(values);
        }
        self.compiled.extend(other.compiled);
        // A batch that is run on several backends has the same geometries on each.
        for (batch, distinct) in other.geometries {
            let most = self.geometries.entry(batch).or_default();
            *most = distinct.max(*most);
        }
    }

    /// The cases that agreed.
    pub fn agreed(&self) -> u64 {
        self.verdicts.get(&Verdict::Agree).copied().unwrap_or(0)
    }

    /// Everything that fails a sweep: failures that no finding accounts for, refusals that were not
    /// predicted, and unexplained deaths.
    pub fn new_failures(&self) -> u64 {
        let failed = self.verdicts.iter().filter(|(verdict, _)| verdict.is_failure());
        let unknown = sum(failed.map(|(_, cases)| cases)).saturating_sub(sum(self.known.values()));
        sum(&[unknown, self.unpredicted_refusals, self.unexplained_deaths])
    }

    /// Turns the sets of features into the counts that a report has.
    pub fn take_features(&mut self) -> FeatureCounts {
        let mut together = vec![vec![0; FEATURES.len()]; FEATURES.len()];
        for (set, cases) in std::mem::take(&mut self.feature_sets) {
            let members: Vec<_> = set.indices().collect();
            for (place, &first) in members.iter().enumerate() {
                for &second in &members[place..] {
                    together[first][second] += cases;
                }
            }
        }
        let mut counts = FeatureCounts { features: Counts::new(), pairs: Counts::new() };
        for (first, (name, _)) in FEATURES.iter().enumerate() {
            counts.features.insert(name.to_string(), together[first][first]);
            for (second, (other, _)) in FEATURES.iter().enumerate().skip(first + 1) {
                if together[first][second] > 0 {
                    counts.pairs.insert(format!("{name} + {other}"), together[first][second]);
                }
            }
        }
        counts
    }
}

/// A case's instruction, types and kind of schedule, such as `mma f16>f32 relay`.
fn tensor_core_route(plan: &Plan) -> String {
    let kernel = &plan.case().kernel;
    let gathers = tilecheck_interp::algebra::is_gathered(&plan.case().lhs);
    let is_convolution = gathers && kernel.combine == Combine::Store;
    let schedule = if is_convolution { "convolution" } else { kernel.combine.name() };
    format!("{} {}>{} {schedule}", kernel.accumulator, plan.inputs[0].ty, plan.sum_type)
}
