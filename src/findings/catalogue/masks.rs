//! Findings in how the DSL masks what lies past the end of a buffer, a run or the space.

use tilecheck_interp::Kind::{ExtraTerm, MissingTerm, OutOfBounds, Race, StrayWrite};
use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Bind, Boundary, Indexing, Op, Operand};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::plan::table::{Entry, Table};
use tilecheck_interp::point::{Cuboid, Point};
use tilecheck_sim::HazardKind;

use super::geometry::{is_routed, ragged};
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Shows, Sign};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "zero-boundary-dropped",
        aliases: &["routed-zero-becomes-clamp"],
        summary: "the launcher drops a stated boundary from a dimension that its axes tile or a \
                  table places, without looking at the buffer",
        class: Class::Defect,
        source: "launch/binding/boundaries.rs:61",
        seen_on: "all",
        reach: Reach::Through(
            "cubek's bilinear `interpolate` with aligned corners, given one row or one column",
        ),
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/zero-boundary-dropped/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| overruns_an_input(plan),
                shows: &[Shows::Diagnosis(&[OutOfBounds, MissingTerm, ExtraTerm]), Shows::Unsteady],
            },
            Sign {
                when: |plan, _| overruns_the_output(plan),
                shows: &[
                    Shows::Diagnosis(&[OutOfBounds, MissingTerm, ExtraTerm]),
                    Shows::OutputOverrun,
                    Shows::WorkspaceOverrun,
                ],
            },
            Sign {
                when: |plan, _| routes_past_an_input(plan),
                shows: &[Shows::Diagnosis(&[ExtraTerm, MissingTerm])],
            },
            // A run's mask stands in for the dropped one, but a stage inside the run has none.
            Sign { when: |plan, _| stages_past_an_input(plan), shows: &[ANY_CELL, WILD_READ] },
        ],
    },
    Finding {
        name: "min-plus-ragged-k",
        aliases: &[],
        summary: "a masked read gives 0, which is no identity of min-plus or max-plus, so a \
                  ragged sum gains a term",
        class: Class::Defect,
        source: "tile/kind/memory/view/windowed.rs:125",
        seen_on: "all",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/min-plus-ragged-k/case.toml")),
        signs: &[Sign {
            when: |plan, _| masks_a_tropical_sum(plan),
            shows: &[Shows::Diagnosis(&[ExtraTerm])],
        }],
    },
    Finding {
        name: "pool-tap-overhang",
        aliases: &[],
        summary: "a position past the end of a ragged window, or of a ragged block, is inside the \
                  buffer, so nothing masks it",
        class: Class::Defect,
        source: "tile/kind/memory/window.rs:82",
        seen_on: "all",
        reach: Reach::NoPathFound,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/pool-tap-overhang/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| unmasked_sums(plan).any(|axis| !is_bare(plan, axis)),
                shows: &[Shows::Diagnosis(&[ExtraTerm])],
            },
            // What passes the end of a block of the output lands in the next block's cells.
            Sign {
                when: |plan, _| unmasked_stores(plan).any(|axis| !leads_its_dimension(plan, axis)),
                shows: &[
                    Shows::Diagnosis(&[ExtraTerm, StrayWrite, Race]),
                    Shows::Hazard(&[HazardKind::DataRace]),
                    Shows::Unsteady,
                ],
            },
        ],
    },
    Finding {
        name: "run-past-the-buffer-hangs",
        aliases: &[],
        summary: "a run that starts past the end of its buffer has a length that wraps, so \
                  `walk_within` takes 2^32 positions",
        class: Class::Defect,
        source: "tile/index.rs:528",
        seen_on: "`cpu`",
        reach: Reach::Through(
            "the K-grouped matmul, given wrong ends, which it promises cost only the answer",
        ),
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/run-past-the-buffer-hangs/case.toml")),
        signs: &[Sign { when: |plan, _| walks_a_run_past_its_buffer(plan), shows: &[Shows::Hang] }],
    },
    Finding {
        name: "swizzled-surplus-wraps",
        aliases: &[],
        summary: "a swizzle gives a surplus instance the tile before the first, whose address \
                  wraps past its mask",
        class: Class::Defect,
        source: "space/partition/cube_order.rs:124",
        seen_on: "`cuda`",
        reach: Reach::NoPathFound,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/swizzled-surplus-wraps/case.toml")),
        signs: &[Sign {
            when: |plan, _| swizzles_a_surplus(plan),
            shows: &[
                Shows::Diagnosis(&[OutOfBounds, ExtraTerm, StrayWrite, Race]),
                Shows::Hazard(&[HazardKind::OutOfBounds]),
                Shows::IllegalAddress,
            ],
        }],
    },
];

/// What the simulator reports of a read that leaves its buffer, or lands in a gap of it.
const WILD_READ: Shows = Shows::Hazard(&[HazardKind::OutOfBounds, HazardKind::Uninitialised]);

/// The coordinates of an operand that the launcher has taken a stated boundary off.
fn unguarded<'a>(layout: &'a Layout, operand: &Operand) -> impl Iterator<Item = &'a Coordinate> {
    let is_stated = operand.bind == Bind::Launcher
        && matches!(operand.boundary, Some(Boundary::Zero | Boundary::Clamp));
    layout.coordinates.iter().filter(move |each| is_stated && each.compiled != each.stated)
}

/// Whether the leaves pass the end of an operand along a coordinate that has lost its boundary.
fn is_overrun(plan: &Plan, layout: &Layout, operand: &Operand) -> bool {
    unguarded(layout, operand).any(|coordinate| {
        let last = Cuboid::new(Point::default(), &plan.hull()).last;
        !is_routed(coordinate) && coordinate.side(&last, Entry::default()).is_gt()
    })
}

fn overruns_an_input(plan: &Plan) -> bool {
    let mut inputs = plan.inputs.iter().zip(plan.case().inputs());
    inputs.any(|(layout, (_, operand))| {
        // The same launcher binds each level of scales.
        let mut scales = layout.scales.iter().zip(&operand.scales);
        is_overrun(plan, layout, operand)
            || scales.any(|(level, stated)| is_overrun(plan, level, stated))
    })
}

fn overruns_the_output(plan: &Plan) -> bool {
    is_overrun(plan, &plan.out, &plan.case().out)
}

/// Whether a table names a row past the end of a coordinate that has lost its boundary.
fn routes_past_an_input(plan: &Plan) -> bool {
    plan.inputs.iter().zip(plan.case().inputs()).any(|(layout, (_, operand))| {
        let Some(table) = &layout.table else { return false };
        let entries = &table.stated.entries;
        unguarded(layout, operand).any(|coordinate| {
            is_routed(coordinate)
                && entries.iter().any(|&entry| u64::from(entry) >= coordinate.size)
        })
    })
}

/// Whether a stage under `walk_within` is filled, unchecked, from past the end of its buffer.
fn stages_past_an_input(plan: &Plan) -> bool {
    let last = Cuboid::new(Point::default(), &plan.extents).last;
    plan.inputs.iter().any(|input| {
        let is_walked_within = input.table.as_ref().is_some_and(|table| table.walk().is_some());
        let mut plain = input.coordinates.iter().filter(|each| each.indexing.is_none());
        is_walked_within
            && input.stage.is_some()
            && input.checks.is_empty()
            && plain.any(|each| each.side(&last, Entry::default()).is_gt())
    })
}

/// Whether an operand is sure to mask every point past the end of `axis`.
fn masks_past_the_end(plan: &Plan, layout: &Layout, axis: Axis) -> bool {
    let mut first_past = Point::default();
    first_past[axis] = plan.extents[axis];
    layout.coordinates.iter().any(|coordinate| {
        let follows_axis = coordinate.map.axes().any(|own| own == axis);
        if !follows_axis || coordinate.compiled != Boundary::Zero {
            return false;
        }
        match (&layout.table, coordinate.indexing) {
            (Some(table), Some(_)) => table.longest_run() <= plan.extents[axis],
            (None, _) | (_, None) => coordinate.side(&first_past, Entry::default()).is_gt(),
        }
    })
}

/// The ragged contracted axes that no input masks.
fn unmasked_sums(plan: &Plan) -> impl Iterator<Item = Axis> + '_ {
    ragged(plan, &plan.contracted)
        .filter(|&axis| !plan.inputs.iter().any(|input| masks_past_the_end(plan, input, axis)))
}

/// The ragged axes of the output that it does not mask. A workspace has none, since its second
/// launch writes only the space.
fn unmasked_stores(plan: &Plan) -> impl Iterator<Item = Axis> + '_ {
    let writes_whole_tiles = !plan.case().kernel.combine.has_second_launch();
    ragged(plan, &plan.kept)
        .filter(move |&axis| writes_whole_tiles && !masks_past_the_end(plan, &plan.out, axis))
}

/// Whether `axis` is the outermost of a dimension of the output, as `mb` is of `2*mb + m`.
fn leads_its_dimension(plan: &Plan, axis: Axis) -> bool {
    plan.out.coordinates.iter().any(|coordinate| coordinate.map.axes().next() == Some(axis))
}

/// Whether some input has `axis` alone as a coordinate, and not only in a window such as `o + r`.
fn is_bare(plan: &Plan, axis: Axis) -> bool {
    let mut coordinates = plan.inputs.iter().flat_map(|input| &input.coordinates);
    coordinates.any(|coordinate| coordinate.map.identity() == Some(axis))
}

fn is_run(table: &Table) -> bool {
    matches!(table.stated.indexing, Indexing::Run(_))
}

fn masks_a_tropical_sum(plan: &Plan) -> bool {
    if !matches!(plan.case().op, Op::MinSum | Op::MaxSum) {
        return false;
    }
    plan.tables().any(|(_, table)| is_run(table)) || ragged(plan, &plan.contracted).next().is_some()
}

fn walks_a_run_past_its_buffer(plan: &Plan) -> bool {
    plan.tables().any(|(_, table)| {
        let walks_the_run = table.walk().is_some_and(|walk| plan.run_axis(walk).is_some());
        // A start is past the buffer's end if nothing of the buffer follows the position before it.
        let is_past = |&start: &u32| {
            start > 0 && table.run_length(Entry { start: start - 1, end: u32::MAX }) == 0
        };
        is_run(table) && walks_the_run && table.stated.entries.iter().any(is_past)
    })
}

/// Whether a swizzled launch-wide level has instances beyond its last block.
fn swizzles_a_surplus(plan: &Plan) -> bool {
    let Some(level) = plan.levels().first() else { return false };
    let has_surplus = |cut| plan.partitioning.tiles_reached(level, cut) > cut.blocks() * cut.block;
    level.launch_wide.is_some() && level.swizzles() && level.cuts.iter().any(has_surplus)
}
