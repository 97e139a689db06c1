//! Changes that mend a wrong schedule. One is offered only if the changed case lints clean.

use crate::lint::{Kind, Lint, lint};
use crate::model::{Accumulator, Axis, Bind, Boundary, Case, Combine, Method, Role, Verb};
use crate::plan::Plan;
use crate::plan::level::{Count, Cut};
use crate::refusal;

/// The most changed cases that are linted, for a small schedule and for a large one.
const TRIES: [usize; 2] = [60, 3];

/// A change that is proved to make a schedule right.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fix {
    /// The edits, in words.
    pub edits: Vec<String>,
    /// The case with them made.
    pub case: Case,
}

/// Looks for one or two edits that mend a schedule, preferring those that the DSL accepts.
pub fn fix(plan: &Plan, found: &Lint) -> Option<Fix> {
    let mut tries = TRIES[usize::from(plan.terms() > 1 << 26)];
    let mut refused = None;
    let mut frontier = vec![(plan.clone(), found.kinds(), Vec::new())];
    for _ in 0..3 {
        for (plan, kinds, edits) in std::mem::take(&mut frontier) {
            for (edit, case) in candidates(&plan, &kinds) {
                let Ok(changed) = Plan::new(&case) else { continue };
                let Some(left) = tries.checked_sub(1) else { return refused };
                tries = left;
                let (after, edits) = (lint(&changed), [&edits[..], &[edit]].concat());
                if after.is_clean()
                    && (refusal::predict(&changed).is_none()
                        || refusal::predict(&plan).is_some() && kinds != [Kind::Race])
                {
                    return Some(Fix { edits, case });
                } else if after.is_clean() {
                    refused.get_or_insert(Fix { edits, case });
                } else if after.undecided.is_none()
                    && (after.kinds() != kinds || kinds == [Kind::OutOfBounds])
                {
                    frontier.push((changed, after.kinds(), edits));
                }
            }
        }
    }
    refused
}

/// Edits that may mend these kinds of fault, the likeliest first.
fn candidates(plan: &Plan, kinds: &[Kind]) -> Vec<(String, Case)> {
    let mut edits = Edits { plan, found: Vec::new() };
    let has = |wanted: &[Kind]| wanted.iter().any(|kind| kinds.contains(kind));
    let kernel = &plan.case().kernel;
    if has(&[Kind::MissingTerm]) && plan.verb == Verb::Mm {
        edits.add("set `verb = \"mma\"`, so that each call continues the sum", |case| {
            case.kernel.verb = Some(Verb::Mma)
        });
    }
    edits.counts();
    if has(&[Kind::RangeOverrun, Kind::MissingTerm, Kind::ExtraTerm, Kind::NeverWritten]) {
        edits.add("remove `ranges`, so that the walk takes each step once", |case| {
            case.kernel.ranges = None
        });
    }
    if has(&[
        Kind::Race,
        Kind::PlaneMismatch,
        Kind::NeverWritten,
        Kind::ExtraTerm,
        Kind::MissingTerm,
    ]) {
        edits.add("remove `lanes`, so that a plane has the units that its levels need", |case| {
            case.kernel.lanes = None
        });
    }
    if has(&[Kind::Race, Kind::UninitialisedRead, Kind::WrongCombine, Kind::MissingTerm]) {
        for combine in [Combine::Atomic, Combine::LastArrival, Combine::Workspace] {
            let words =
                format!("set `combine = \"{combine}\"`, so that the parts of a sum are combined");
            edits.add(&words, |case| case.kernel.combine = combine);
        }
        for level in 0..plan.promoted_at.unwrap_or(0) {
            let words = format!(
                "set `accumulate_at = {level}`, so that one accumulator holds the whole sum"
            );
            edits.add(&words, |case| case.kernel.accumulate_at = Some(level));
        }
        if kernel.accumulator == Accumulator::Memory {
            edits.add("set `accumulator = \"registers\"`", |case| {
                case.kernel.accumulator = Accumulator::Registers
            });
        }
    }
    if has(&[Kind::OutOfBounds, Kind::MissingTerm, Kind::ExtraTerm]) {
        edits.boundaries();
    }
    if has(&[Kind::ExtraTerm, Kind::StrayWrite, Kind::OutOfBounds]) {
        edits.tiles();
    }
    if has(&[Kind::StageOverflow, Kind::ExtraTerm, Kind::FalseDisjoint, Kind::AliasedOutput]) {
        edits.operands();
    }
    edits.found
}

struct Edits<'a> {
    plan: &'a Plan,
    found: Vec<(String, Case)>,
}

impl Edits<'_> {
    fn add(&mut self, words: &str, edit: impl FnOnce(&mut Case)) {
        let mut case = self.plan.stated().clone();
        edit(&mut case);
        if case != *self.plan.stated() {
            self.found.push((words.into(), case));
        }
    }

    fn recount(&mut self, cut: &Cut, count: u64) {
        let (axis, call) = (cut.axis, cut.call);
        self.add(
            &format!("take {count} tiles of {}, not {}", self.plan.name(axis), cut.tiles),
            |case| match call.method.map(|method| &mut case.levels[call.chain].methods[method]) {
                Some(
                    Method::Walk(counts)
                    | Method::Units(counts)
                    | Method::Planes(counts)
                    | Method::PlaneGroups(_, counts),
                ) => {
                    counts
                        .iter_mut()
                        .filter(|(named, _)| *named == axis)
                        .for_each(|(_, stated)| *stated = count);
                }
                Some(Method::UnitsDistributed(_, stated)) => *stated = count,
                _ => {}
            },
        );
    }

    /// Stated counts that do not cover their box, or the space, once.
    fn counts(&mut self) {
        let plan = self.plan;
        for level in plan.levels() {
            for cut in level
                .cuts
                .iter()
                .filter(|cut| matches!(cut.count, Count::Stated(_) | Count::Distributed(_)))
            {
                self.recount(cut, level.handed[cut.axis].div_ceil(cut.tile));
                if level.handed[cut.axis] != plan.extents[cut.axis]
                    && plan.contracted.contains(&cut.axis)
                    && plan.slabs() > 1
                {
                    self.recount(cut, plan.extents[cut.axis].div_ceil(cut.tile));
                }
            }
            for cut in level
                .cuts
                .iter()
                .filter(|cut| matches!(cut.count, Count::Across(_)) && cut.busy() < cut.instances)
            {
                let words = format!(
                    "split {} {} ways, so that each part has a tile",
                    plan.name(cut.axis),
                    cut.busy()
                );
                self.add(&words, |case| {
                    for method in case.levels.iter_mut().flat_map(|chain| &mut chain.methods) {
                        if let Method::Across(axis, parts) | Method::PlanesAcross(axis, parts) =
                            method
                            && (*axis, *parts) == (cut.axis, cut.instances)
                        {
                            *parts = cut.busy();
                        }
                    }
                });
            }
        }
    }

    fn boundaries(&mut self) {
        let plan = self.plan;
        let hull = crate::point::Cuboid::new(Default::default(), &plan.hull());
        for (layout, (role, operand)) in plan.layouts().zip(plan.case().operands()) {
            let dropped = layout.coordinates.iter().any(|each| each.compiled != each.stated);
            if !dropped
                || layout.table.is_none()
                    && layout.wild_corner(&hull, Default::default()).is_none()
                    && layout.checks.is_empty()
            {
                continue;
            }
            let boundary = operand
                .boundary
                .filter(|&stated| stated != Boundary::Unchecked)
                .unwrap_or(Boundary::Zero);
            let bind = |case: &mut Case, bind| {
                if let Some(operand) = case.operand_mut(role) {
                    (operand.boundary, operand.bind) = (Some(boundary), bind);
                }
            };
            self.add(&format!("state `boundary = \"{boundary}\"` on [{role}]"), |case| {
                bind(case, operand.bind)
            });
            let words = format!(
                "give [{role}] `boundary = \"{boundary}\"` and `bind = \"spec\"`, which keeps it on every dimension"
            );
            self.add(&words, |case| bind(case, Bind::Spec));
        }
    }

    /// Leaves that divide an axis which now overhangs.
    fn tiles(&mut self) {
        let plan = self.plan;
        let ragged = |&axis: &Axis| plan.partitioning.overhangs(axis);
        for axis in plan.contracted.iter().chain(&plan.kept).copied().filter(ragged) {
            let Some(outer) = plan.levels().iter().find_map(|level| level.cut(axis)) else {
                continue;
            };
            let (now, extent) = (plan.partitioning.leaf[axis], plan.extents[axis]);
            let per_tile = (outer.tile / now).max(1);
            let sizes = (1..=now.saturating_mul(2).min(4096))
                .filter(|size| extent.is_multiple_of(size * per_tile));
            if let Some(size) = sizes.rev().min_by_key(|size| size.abs_diff(now)) {
                self.add(
                    &format!("cut {} in leaves of {size}, which divides it", plan.name(axis)),
                    |case| {
                        let leaves = case.levels.iter_mut().rev().flat_map(|chain| &mut chain.leaf);
                        leaves
                            .filter(|(named, _)| *named == axis)
                            .take(1)
                            .for_each(|(_, tile)| *tile = size);
                    },
                );
            }
        }
    }

    fn operands(&mut self) {
        for (role, _) in self.plan.case().operands() {
            let mut edit = |words: String, change: &dyn Fn(&mut crate::model::Operand)| {
                self.add(&words, |case| case.operand_mut(role).into_iter().for_each(change));
            };
            edit(format!("make each `max` and `min` of [{role}] hold its value"), &|operand| {
                for map in &mut operand.dims {
                    map.terms.iter_mut().for_each(|term| {
                        term.scale.max = term.scale.max.map(|max| max.max(term.scale.value))
                    });
                    map.divisor.iter_mut().for_each(|divisor| {
                        divisor.min = divisor.min.map(|min| min.min(divisor.value))
                    });
                }
            });
            edit(format!("read [{role}] in place, with no stage"), &|operand| {
                (operand.stage, operand.stage_at, operand.stage_width) = (0, None, None);
            });
            edit(format!("remove `disjoint` from [{role}]"), &|operand| {
                operand.dims.iter_mut().for_each(|map| map.disjoint = false)
            });
            if role == Role::Out {
                edit("remove the output's `strides`".into(), &|operand| operand.strides = None);
            }
        }
    }
}
