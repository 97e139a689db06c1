//! Findings in which the DSL follows its own rules to a wrong answer.

use tilecheck_interp::Kind::{
    ExtraTerm, MissingTerm, OutOfBounds, Race, StageOverflow, StrayWrite, WrongCombine,
};
use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Bind, Boundary, Combine, Indexing, Monoid, Op};
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::plan::level::Scope;
use tilecheck_interp::point::{Cuboid, Point};

use super::{Finding, Shows};
use crate::generate::feature::nests_unevenly;

/// The axes along which the outermost cut's last tile passes the end of the space.
fn ragged<'a>(plan: &'a Plan, axes: &'a [Axis]) -> impl Iterator<Item = Axis> + 'a {
    let hull = plan.hull();
    axes.iter()
        .copied()
        .filter(move |&axis| hull[axis] > plan.extents[axis] && plan.partitioning.overhangs(axis))
}

/// The first point past the end of the space along `axis`.
fn past(plan: &Plan, axis: Axis) -> Point {
    let mut point = Point::default();
    point[axis] = plan.extents[axis];
    point
}

/// Whether an operand is sure to mask every point past the end of `axis`.
fn masks(plan: &Plan, layout: &Layout, axis: Axis) -> bool {
    layout.coordinates.iter().any(|each| {
        let moves = each.map.axes().any(|own| own == axis) && each.compiled == Boundary::Zero;
        let run = layout.table.as_ref().filter(|_| each.indexing.is_some());
        moves
            && run.map_or(each.side(&past(plan, axis), Default::default()).is_gt(), |table| {
                table.longest_run() <= plan.extents[axis]
            })
    })
}

/// The ragged contracted axes that no input masks.
fn unmasked(plan: &Plan) -> impl Iterator<Item = Axis> + '_ {
    ragged(plan, &plan.contracted)
        .filter(|&axis| !plan.inputs.iter().any(|input| masks(plan, input, axis)))
}

fn is_bare(plan: &Plan, axis: Axis) -> bool {
    let maps = plan.inputs.iter().flat_map(|input| &input.coordinates).map(|each| &each.map);
    maps.filter(|map| map.axes().any(|own| own == axis)).any(|map| map.identity().is_some())
}

/// Whether the launcher took a stated boundary off a dimension that the space leaves.
fn drops_boundary(plan: &Plan, coordinate_table: bool) -> bool {
    let last = Cuboid::new(Point::default(), &plan.hull()).last;
    plan.layouts().zip(plan.case().operands()).any(|(layout, (_, operand))| {
        let stated = operand.bind == Bind::Launcher
            && matches!(operand.boundary, Some(Boundary::Zero | Boundary::Clamp));
        stated
            && layout.coordinates.iter().filter(|each| each.compiled != each.stated).any(|each| {
                match (&layout.table, each.indexing) {
                    (Some(table), Some(Indexing::Coordinate(_))) => {
                        coordinate_table
                            && table
                                .stated
                                .entries
                                .iter()
                                .any(|&entry| u64::from(entry) >= each.size)
                    }
                    _ => !coordinate_table && each.side(&last, Default::default()).is_gt(),
                }
            })
    })
}

fn is_staged_past_its_buffer(plan: &Plan, input: &Layout) -> bool {
    let last = Cuboid::new(Point::default(), &plan.extents).last;
    let mut plain = input.coordinates.iter().filter(|each| each.indexing.is_none());
    let within = input.table.as_ref().is_some_and(|table| table.walk().is_some());
    within
        && input.stage.is_some()
        && input.checks.is_empty()
        && plain.any(|each| each.side(&last, Default::default()).is_gt())
}

fn reads_padding(plan: &Plan, input: &Layout) -> bool {
    let hull = Cuboid::new(Point::default(), &plan.hull());
    input.coordinates.iter().filter(|each| each.compiled == Boundary::Zero).any(|each| {
        each.indexing.is_some()
            || [hull.first, hull.last]
                .iter()
                .any(|corner| each.side(corner, Default::default()).is_ne())
    })
}

/// The axes along which an inner tile passes the end of an outer one.
fn nested_unevenly(plan: &Plan) -> impl Iterator<Item = Axis> {
    plan.levels().iter().enumerate().flat_map(move |(depth, level)| {
        level.cuts.iter().filter(move |cut| nests_unevenly(plan, depth, cut)).map(|cut| cut.axis)
    })
}

fn is_promoted(plan: &Plan) -> bool {
    plan.promoted_at.is_some() || plan.case().op == Op::Copy
}

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "split-k-into-plain-output",
        summary: "a promoted accumulator that holds part of a sum is stored, where a memory one is refused",
        signs: &[(Shows::Diagnosis(&[Race]), |plan, _| {
            plan.case().kernel.combine == Combine::Store
                && plan.promoted_at.is_some()
                && plan.splits().next().is_some()
        })],
    },
    Finding {
        name: "zero-boundary-dropped",
        summary: "the launcher drops a stated boundary from a dimension that its axes tile, without looking at the buffer",
        signs: &[
            (Shows::Diagnosis(&[OutOfBounds, MissingTerm, ExtraTerm]), |plan, _| {
                drops_boundary(plan, false)
            }),
            // A run's mask stands in for the dropped one, but a stage inside the run has none.
            (Shows::WrongValue, |plan, _| {
                plan.inputs.iter().any(|input| is_staged_past_its_buffer(plan, input))
            }),
        ],
    },
    Finding {
        name: "routed-zero-becomes-clamp",
        summary: "the launcher drops `zero` from the axis that a table places, so an entry out of range reads the last row",
        signs: &[(Shows::Diagnosis(&[ExtraTerm, MissingTerm]), |plan, _| {
            drops_boundary(plan, true)
        })],
    },
    Finding {
        name: "min-plus-ragged-k",
        summary: "a masked read gives 0, which is no identity of min-plus or max-plus, so a ragged sum gains a term",
        signs: &[(Shows::Diagnosis(&[ExtraTerm]), |plan, _| {
            let runs =
                plan.tables().any(|(_, table)| matches!(table.stated.indexing, Indexing::Run(_)));
            matches!(plan.case().op, Op::MinSum | Op::MaxSum)
                && (runs || ragged(plan, &plan.contracted).next().is_some())
        })],
    },
    Finding {
        name: "pool-tap-overhang",
        summary: "a tap past the end of a ragged window is inside the buffer, so nothing masks it",
        signs: &[(Shows::Diagnosis(&[ExtraTerm]), |plan, _| {
            unmasked(plan).any(|axis| !is_bare(plan, axis))
        })],
    },
    Finding {
        name: "ragged-sum-in-longer-buffer",
        summary: "masks test the buffer and not the space, so a ragged sum takes in the cells that follow it",
        signs: &[(Shows::Diagnosis(&[ExtraTerm]), |plan, _| {
            unmasked(plan).any(|axis| is_bare(plan, axis))
        })],
    },
    Finding {
        name: "ragged-store-in-longer-buffer",
        summary: "a ragged tile is written whole wherever the output's buffer goes on past the space",
        signs: &[(Shows::Diagnosis(&[ExtraTerm, StrayWrite, Race]), |plan, _| {
            plan.case().kernel.combine != Combine::Workspace
                && ragged(plan, &plan.kept).any(|axis| !masks(plan, &plan.out, axis))
        })],
    },
    Finding {
        name: "uneven-nest-counts-twice",
        summary: "an inner tile that passes the end of its outer tile is not masked there, so it does the next one's work too",
        signs: &[
            (Shows::Diagnosis(&[ExtraTerm, Race, StageOverflow]), |plan, _| {
                nested_unevenly(plan).next().is_some()
            }),
            // The next tile's cells are then made from this tile's entry of a table.
            (Shows::Diagnosis(&[MissingTerm]), |plan, _| {
                let mut keys = plan.tables().flat_map(|(_, table)| &table.stated.keys);
                keys.any(|&(key, _)| nested_unevenly(plan).any(|axis| axis == key))
            }),
            // What passes the end of a cube's box lands in the next one's slot, or its part of the carry.
            (Shows::WrongValue, |plan, _| {
                matches!(plan.case().kernel.combine, Combine::LastArrival | Combine::Relay)
                    && nested_unevenly(plan).any(|axis| plan.kept.contains(&axis))
            }),
        ],
    },
    Finding {
        name: "ragged-tile-reads-past-its-stage",
        summary: "a stage holds an uncut axis at its own extent and is read unmasked, so a ragged tile below it reads past the end",
        signs: &[(Shows::Diagnosis(&[StageOverflow]), |plan, _| {
            plan.inputs.iter().any(|input| {
                let below = |level: usize| {
                    ragged(plan, &input.axes).any(|axis| {
                        plan.levels()[..=level].iter().all(|above| above.cut(axis).is_none())
                    })
                };
                input.stage.as_ref().is_some_and(|stage| stage.may_overflow && below(stage.level))
            })
        })],
    },
    Finding {
        name: "staged-padding-is-zero",
        summary: "a stage is filled with 0 for padding and read unmasked, so a staged `min`, `max` or `prod` takes the 0 in",
        signs: &[(Shows::Diagnosis(&[ExtraTerm]), |plan, _| {
            matches!(plan.case().op, Op::Min | Op::Max | Op::Prod)
                && plan.inputs[0].stage.is_some()
                && reads_padding(plan, &plan.inputs[0])
        })],
    },
    Finding {
        name: "drain-adds-any-monoid",
        summary: "a register block of minima, maxima or products drains into an output that adds, where a memory one is refused",
        signs: &[(Shows::Diagnosis(&[WrongCombine]), |plan, _| {
            let adds = !matches!(plan.case().kernel.combine, Combine::Store | Combine::Workspace);
            adds && is_promoted(plan) && plan.case().op.monoid() != Monoid::Sum
        })],
    },
    Finding {
        name: "plane-group-adds-twice",
        summary: "every plane of a group adds the group's tile to an atomic output",
        signs: &[(Shows::Diagnosis(&[ExtraTerm]), |plan, _| {
            let grouped = plan.levels().iter().any(|level| matches!(level.scope, Scope::Group(_)));
            grouped && plan.case().kernel.combine == Combine::Atomic && plan.case().op != Op::Copy
        })],
    },
];
