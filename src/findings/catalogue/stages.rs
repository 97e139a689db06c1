//! Findings in how an input is staged in shared memory.

use tilecheck_interp::Kind::{ExtraTerm, StageOverflow};
use tilecheck_interp::model::{Axis, Delivery, Op, Operand, StageLayout};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::plan::level::{Level, Scope};
use tilecheck_interp::plan::table::Entry;
use tilecheck_interp::point::{Cuboid, Point};
use tilecheck_interp::{Plan, refusal};
use tilecheck_sim::HazardKind::{DataRace, Deadlock, OutOfBounds, Uninitialised};

use super::geometry::{is_to_read_zero, may_leave, ragged};
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Shows, Sign, is_simulated};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "ragged-tile-reads-past-its-stage",
        aliases: &[],
        summary: "a stage, or a box for a bulk store, holds an uncut axis at its own extent and is \
                  not masked, so a ragged tile below it passes the end",
        class: Class::Defect,
        source: "tile/kind/memory/stage.rs:297",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/ragged-tile-reads-past-its-stage/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| overruns_a_stage(plan),
                shows: &[
                    Shows::Diagnosis(&[StageOverflow]),
                    Shows::Unsteady,
                    Shows::IllegalAddress,
                ],
            },
            // The simulator leaves out the whole of a fragment's load if any of it overruns.
            Sign {
                when: |plan, device| {
                    is_simulated(device) && plan.has_fragments() && overruns_a_stage(plan)
                },
                shows: &[ANY_CELL],
            },
            Sign {
                when: |plan, _| overruns_the_box_of_a_bulk_store(plan),
                shows: &[
                    ANY_CELL,
                    Shows::Unsteady,
                    Shows::IllegalAddress,
                    Shows::Hazard(&[OutOfBounds, DataRace]),
                ],
            },
        ],
    },
    Finding {
        name: "stage-reads-its-widest-window",
        aliases: &[],
        summary: "a stage is filled to the widest window that its map allows, so it reads past \
                  the end of an unmasked buffer that the window itself stays inside",
        class: Class::Defect,
        source: "stage/transport/straight.rs:88",
        seen_on: "`cpu`, `cuda`, `sim`",
        reach: Reach::Through("cubek's nearest `interpolate`, forced to stage its input"),
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/stage-reads-its-widest-window/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| {
                    plan.inputs.iter().any(|input| fills_from_past_the_end(plan, input))
                },
                shows: &[Shows::Hazard(&[OutOfBounds]), Shows::IllegalAddress],
            },
            // A stage is never masked, so a stage of it may be filled from past its end.
            Sign {
                when: |plan, _| restages_a_rational_window(plan),
                shows: &[Shows::Hazard(&[OutOfBounds])],
            },
        ],
    },
    Finding {
        name: "staged-padding-is-zero",
        aliases: &[],
        summary: "a stage is filled with 0 for padding and read unmasked, so a staged `min`, \
                  `max` or `prod` takes the 0 in",
        class: Class::Defect,
        source: "tile/kind/memory/stage.rs:297",
        seen_on: "all",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/staged-padding-is-zero/case.toml")),
        signs: &[Sign {
            when: |plan, _| reduces_staged_padding(plan),
            shows: &[Shows::Diagnosis(&[ExtraTerm])],
        }],
    },
    Finding {
        name: "fillers-keep-the-phase",
        aliases: &[],
        summary: "a fill notes a rational window's remainder in its own registers, so the planes \
                  that consume the stage take it as 0",
        class: Class::Defect,
        source: "stage/transport/straight.rs:22",
        seen_on: "`cuda`",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/fillers-keep-the-phase/case.toml")),
        signs: &[Sign {
            when: |plan, _| fillers_stage_a_rational_window(plan),
            shows: &[ANY_CELL],
        }],
    },
    Finding {
        name: "pipelined-unrolled-walk-panics",
        aliases: &[],
        summary: "a pipeline unrolls steps past the end of its walk, and an accumulator's grid \
                  is indexed with them",
        class: Class::Defect,
        source: "stage/pipeline/schedule.rs:419",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::Panic,
        case: Some(include_str!("../../../findings/pipelined-unrolled-walk-panics/case.toml")),
        signs: &[Sign {
            when: |plan, _| pipelines_an_unrolled_walk(plan),
            shows: &[Shows::Panic("index out of bounds: the len is")],
        }],
    },
    Finding {
        name: "stage-drops-the-table",
        aliases: &[],
        summary: "a stage above the level that reads an operand's table keeps no table, so the \
                  operand is read as if it had none",
        class: Class::MissingRefusal,
        source: "tile/kind/memory/stage.rs:352",
        seen_on: "`cpu`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/stage-drops-the-table/case.toml")),
        signs: &[Sign { when: |plan, _| stages_above_a_table(plan), shows: &[ANY_CELL] }],
    },
    Finding {
        name: "restage-shares-units-twice",
        aliases: &[],
        summary: "a stage of a plane's stage divides that plane's units among the planes \
                  again, so its fill runs past its end, into the next plane's",
        class: Class::Defect,
        source: "stage/staged.rs:106",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/restage-shares-units-twice/case.toml")),
        signs: &[Sign {
            when: |plan, _| restages_in_each_plane(plan),
            shows: &[
                ANY_CELL,
                Shows::Unsteady,
                Shows::IllegalAddress,
                Shows::Hazard(&[OutOfBounds, DataRace, Uninitialised]),
            ],
        }],
    },
    Finding {
        name: "reopened-stage-resets-its-barriers",
        aliases: &[],
        summary: "a stage that is opened again initialises its barriers without waiting for the cube, \
                  while other planes may still wait on them",
        class: Class::Defect,
        source: "stage/rendezvous/base.rs:131",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/reopened-stage-resets-its-barriers/case.toml")),
        signs: &[Sign {
            when: |plan, _| reopens_a_stage_with_barriers(plan),
            shows: &[
                ANY_CELL,
                Shows::Unsteady,
                Shows::Hazard(&[DataRace, Deadlock, Uninitialised]),
            ],
        }],
    },
    Finding {
        name: "straight-fill-ignores-axis-order",
        aliases: &[],
        summary: "a whole tile is filled by taking its coordinates for the source's dimensions, so \
                  a packed stage or a whole output misreads a source whose dimensions are permuted",
        class: Class::Defect,
        source: "stage/transport/straight.rs:85",
        seen_on: "`cpu`, `cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/straight-fill-ignores-axis-order/case.toml")),
        signs: &[Sign {
            when: |plan, _| {
                plan.inputs.iter().any(|input| fills_from_permuted_dimensions(plan, input))
            },
            shows: &[ANY_CELL, Shows::IllegalAddress, Shows::Hazard(&[OutOfBounds, Uninitialised])],
        }],
    },
    Finding {
        name: "tma-lands-a-batch-across-blocks",
        aliases: &[],
        summary: "a tensor map lands a batch one matrix after another, though the stage's blocks, or \
                  its swizzle, start afresh with each matrix",
        class: Class::MissingRefusal,
        source: "stage/base.rs:92",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/tma-lands-a-batch-across-blocks/case.toml")),
        signs: &[Sign {
            when: |plan, _| plan.case().inputs().any(|(_, input)| lands_across_blocks(plan, input)),
            shows: &[ANY_CELL],
        }],
    },
];

fn overruns_a_stage(plan: &Plan) -> bool {
    plan.inputs.iter().any(|input| {
        let Some(stage) = &input.stage else { return false };
        let down_to_stage = &plan.levels()[..=stage.level];
        let is_held_whole = |axis| down_to_stage.iter().all(|level| level.cut(axis).is_none());
        stage.may_overflow && ragged(plan, &input.axes).any(is_held_whole)
    })
}

fn overruns_the_box_of_a_bulk_store(plan: &Plan) -> bool {
    if plan.case().out.delivery != Delivery::Tma {
        return false;
    }
    let above = &plan.levels()[..refusal::shared_box_at(plan).unwrap_or(0)];
    ragged(plan, &plan.kept).any(|axis| above.iter().all(|level| level.cut(axis).is_none()))
}

fn restages_a_rational_window(plan: &Plan) -> bool {
    plan.inputs.iter().zip(plan.case().inputs()).any(|(layout, (_, input))| {
        let is_rational = layout.coordinates.iter().any(|each| each.map.divides_by() > 1);
        is_rational && !input.restage_at.is_empty()
    })
}

/// Whether the stage of an unmasked input's last tile holds cells from past the buffer's end.
fn fills_from_past_the_end(plan: &Plan, input: &Layout) -> bool {
    let Some(stage) = &input.stage else { return false };
    if !input.checks.is_empty() {
        return false;
    }
    let tile = plan.levels()[stage.level].child();
    let mut last_tile = plan.hull();
    for &axis in &input.axes {
        last_tile[axis] = last_tile[axis].saturating_sub(tile[axis]);
    }
    input.coordinates.iter().zip(&stage.dims).any(|(coordinate, held)| {
        let (first, size) = coordinate.at(&last_tile, Entry::default());
        let last = first.saturating_add_unsigned((held.extent - 1).saturating_mul(held.step));
        coordinate.indexing.is_none() && last >= size
    })
}

fn reduces_staged_padding(plan: &Plan) -> bool {
    let input = &plan.inputs[0];
    if !matches!(plan.case().op, Op::Min | Op::Max | Op::Prod) || input.stage.is_none() {
        return false;
    }
    let hull = Cuboid::new(Point::default(), &plan.hull());
    let mut padded =
        input.coordinates.iter().filter(|each| is_to_read_zero(&plan.case().lhs, each));
    padded.any(|coordinate| may_leave(coordinate, &hull))
}

/// Whether planes of their own fill a stage whose window can start inside one of its cells.
fn fillers_stage_a_rational_window(plan: &Plan) -> bool {
    plan.inputs.iter().any(|input| {
        let Some(stage) = &input.stage else { return false };
        let starts_inside_a_cell = |coordinate: &Coordinate| {
            let map = &coordinate.map;
            let leaves_a_remainder = |step: u64| !step.is_multiple_of(map.divides_by());
            let mut cuts = plan.levels()[..=stage.level].iter().flat_map(|level| &level.cuts);
            leaves_a_remainder(map.offset.value.unsigned_abs())
                || cuts.any(|cut| {
                    let mut moved = map.terms.iter().filter(|term| term.axis == cut.axis);
                    cut.tiles > 1
                        && moved.any(|term| leaves_a_remainder(cut.tile * term.scale.value))
                })
        };
        plan.levels()[stage.level].fillers > 0 && input.coordinates.iter().any(starts_inside_a_cell)
    })
}

/// Whether an unrolled walk ends inside a lap of its pipeline, whose slots are all expanded.
fn pipelines_an_unrolled_walk(plan: &Plan) -> bool {
    plan.levels().iter().enumerate().any(|(depth, level)| {
        let staged_here = plan.case().inputs().filter(|(_, input)| input.stage_at == Some(depth));
        let slots = staged_here.map(|(_, input)| u64::from(input.stage)).max().unwrap_or(1);
        slots > 1 && !level.regions().is_multiple_of(slots) && plan.is_unrolled(depth)
    })
}

/// Whether an input is staged at a level above the one that reads its table.
fn stages_above_a_table(plan: &Plan) -> bool {
    plan.tables().any(|(input, table)| {
        let stage = plan.inputs[input].stage.as_ref();
        stage.zip(table.level).is_some_and(|(stage, read_at)| stage.level < read_at)
    })
}

/// Whether each of several planes has a stage of its own, and stages that again.
fn restages_in_each_plane(plan: &Plan) -> bool {
    let Some((planes, _)) = plan.partitioning.level_of(Scope::Plane) else { return false };
    plan.partitioning.planes > 1
        && plan.case().inputs().any(|(_, input)| {
            let stages = input.stage_at.iter().chain(&input.restage_at);
            stages.filter(|&&level| level > planes).count() > 1
        })
}

/// Whether a cube of several hardware planes opens one stage twice, and that meets on barriers.
fn reopens_a_stage_with_barriers(plan: &Plan) -> bool {
    let units = plan.partitioning.planes * plan.partitioning.lanes;
    if units <= plan.profile.plane.into() {
        return false;
    }
    plan.case().inputs().any(|(_, input)| {
        let Some(depth) = input.stage_at else { return false };
        let has_barriers = input.delivery != Delivery::Sync || plan.levels()[depth].fillers > 0;
        has_barriers && is_walked_twice(plan, depth)
    })
}

/// Whether one cube may start the walk of level `depth` more than once.
fn is_walked_twice(plan: &Plan, depth: usize) -> bool {
    let repeats = |level: &Level| match level.shared_by {
        Some(_) => level.regions() > 1,
        None => level.steps() > 1,
    };
    let ranges = plan.case().kernel.ranges.as_ref();
    let has_windows = ranges.is_some_and(|it| it.level <= depth && it.windows.len() > 1);
    has_windows || plan.levels()[..depth].iter().any(repeats)
}

/// The extents of the dense tile that is filled straight from an input: a stage of its words, or
/// a copy's destination if that is a whole output or a whole box.
fn filled_straight(plan: &Plan, input: &Layout) -> Option<Point> {
    let opened = refusal::shared_box_at(plan).unwrap_or(0);
    if plan.case().op == Op::Copy && opened == plan.levels().len() {
        return Some(plan.partitioning.leaf);
    }
    let stage = input.stage.as_ref().filter(|stage| input.field.is_some() && !stage.decodes)?;
    Some(plan.levels()[stage.level].child())
}

/// Whether such a tile moves along an axis whose dimension is elsewhere in the input.
fn fills_from_permuted_dimensions(plan: &Plan, input: &Layout) -> bool {
    let Some(held) = filled_straight(plan, input) else { return false };
    let mut places = input.axes.iter().zip(&input.coordinates);
    input.coordinates.len() == input.axes.len()
        && places
            .any(|(&axis, coordinate)| held[axis] > 1 && coordinate.map.identity() != Some(axis))
}

/// Whether a tensor map fills a stage whose blocks hold several matrices, and either only some of
/// their rows or part of a swizzle's period.
fn lands_across_blocks(plan: &Plan, input: &Operand) -> bool {
    const PERIOD: u64 = 8;
    if input.delivery != Delivery::Tma || input.stage_layout == StageLayout::Strided {
        return false;
    }
    let Some(depth) = input.stage_at else { return false };
    let [batch, rows, _] = input.logical_axes()[..] else { return false };
    let held = plan.levels()[depth].child();
    let edge = |axis: Axis| {
        let stated = input.stage_block.iter().flatten().find(|&&(named, _)| named == axis);
        stated.map_or(held[axis], |&(_, edge)| edge)
    };
    let is_swizzled = input.stage_layout == StageLayout::Swizzled;
    let ends_inside_a_period = is_swizzled && !edge(rows).is_multiple_of(PERIOD);
    edge(batch) > 1 && (edge(rows) < held[rows] || ends_inside_a_period)
}
