//! Ways to break a rule that upstream states.
//!
//! None is upstream's fault, and the generators draw none of them. They are recorded so that
//! `check` can tell an author which rule a failing case breaks. The last two need no sign, since
//! the DSL's panic is a refusal that the interpreter predicts.

use tilecheck_generate::feature::nests_unevenly;
use tilecheck_generate::obligation::Obligation;
use tilecheck_interp::Kind::{ExtraTerm, MissingTerm, Race, StageOverflow, StrayWrite};
use tilecheck_interp::Plan;
use tilecheck_interp::model::Axis;
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::plan::level::Scope;
use tilecheck_kernels::Backend;
use tilecheck_sim::HazardKind::{
    DataRace, Deadlock, DivergentBarrier, Misaligned, OutOfBounds, Uninitialised,
};

use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Shows, Sign, is_simulated};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "ragged-sum-in-longer-buffer",
        aliases: &["ragged-store-in-longer-buffer"],
        summary: "masks test the buffer and not the space, so a buffer must end where a ragged \
                  axis does and read as zero there, or the last tile takes in what follows",
        class: Class::Misuse,
        source: "layout/projection/witness.rs:5",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/ragged-sum-in-longer-buffer/case.toml")),
        signs: &[Sign {
            when: |plan, _| !Obligation::RaggedEdges.is_met_by(plan),
            shows: &[Shows::Diagnosis(&[ExtraTerm, StrayWrite, Race])],
        }],
    },
    Finding {
        name: "drain-counts-tiles-in-the-buffer",
        aliases: &[],
        summary: "a drain and a relay take a dynamic extent from the output's buffer, so that \
                  buffer must have the axis's own extent",
        class: Class::Misuse,
        source: "tile/base.rs:608",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/drain-counts-tiles-in-the-buffer/case.toml")),
        signs: &[Sign {
            when: |plan, _| !Obligation::DynamicOutputExtent.is_met_by(plan),
            shows: &[
                ANY_CELL,
                Shows::CellsPastTheSpace,
                Shows::NeverRan,
                Shows::Unsteady,
                Shows::Hazard(&[DataRace, Uninitialised]),
            ],
        }],
    },
    Finding {
        name: "lines-along-another-dimension",
        aliases: &[],
        summary: "lines are read along an operand's last dimension, so that must be its last axis, \
                  and contiguous",
        class: Class::Misuse,
        source: "layout/projection/base.rs:15",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/lines-along-another-dimension/case.toml")),
        signs: &[Sign {
            when: |plan, _| !Obligation::ContiguousLines.is_met_by(plan),
            shows: &[ANY_CELL, Shows::Hazard(&[OutOfBounds, Uninitialised])],
        }],
    },
    Finding {
        name: "plane-group-adds-twice",
        aliases: &[],
        summary: "a group of planes is for an instruction that they issue together, so under any \
                  other leaf each of them adds the group's tile",
        class: Class::Misuse,
        source: "space/partition/levels.rs:103",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/plane-group-adds-twice/case.toml")),
        signs: &[Sign {
            when: |plan, _| !Obligation::GroupsStore.is_met_by(plan),
            shows: &[Shows::Diagnosis(&[ExtraTerm])],
        }],
    },
    Finding {
        name: "uneven-nest-counts-twice",
        aliases: &[],
        summary: "an axis that a level takes whole may not be cut again above it, since an inner \
                  tile is not masked at the end of its outer tile",
        class: Class::Misuse,
        source: "space/partition/levels.rs:13",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/uneven-nest-counts-twice/case.toml")),
        signs: &[
            Sign {
                when: |plan, _| nested_unevenly(plan).next().is_some(),
                shows: &[Shows::Diagnosis(&[ExtraTerm, Race, StageOverflow])],
            },
            // The next tile's cells are then made from this tile's entry of a table.
            Sign {
                when: |plan, _| nests_a_key_unevenly(plan),
                shows: &[Shows::Diagnosis(&[MissingTerm])],
            },
            // What passes the end of a cube's box lands in the next one's slot, or its part of the carry.
            Sign {
                when: |plan, _| hands_on_an_uneven_box(plan),
                shows: &[ANY_CELL, Shows::Unsteady, Shows::WorkspaceOverrun],
            },
        ],
    },
    Finding {
        name: "cmma-orients-by-last-axis",
        aliases: &[],
        summary: "`cmma` takes an input's orientation from its last axis, so batch axes must \
                  lead, even those of one position",
        class: Class::Misuse,
        source: "ops/matmul/mod.rs:1",
        seen_on: "`cuda`",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/cmma-orients-by-last-axis/case.toml")),
        signs: &[Sign {
            when: |plan, _| !Obligation::LeadingBatch.is_met_by(plan),
            shows: &[ANY_CELL, Shows::MisalignedAddress, Shows::Hazard(&[Misaligned, OutOfBounds])],
        }],
    },
    Finding {
        name: "narrow-planes-deadlock",
        aliases: &[],
        summary: "planes that have stages of their own must be as wide as the device's, or one \
                  that waits for the cube stops the others in its warp",
        class: Class::Misuse,
        source: "space/partition/compute_scope.rs:51",
        seen_on: "`cuda`",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/narrow-planes-deadlock/case.toml")),
        signs: &[
            Sign {
                when: |plan, device| {
                    device.backend == Backend::Cuda
                        && narrow_planes_stage(plan)
                        && waits_for_the_cube(plan)
                },
                shows: &[Shows::Hang],
            },
            Sign {
                when: |plan, device| is_simulated(device) && narrow_planes_stage(plan),
                shows: &[
                    ANY_CELL,
                    Shows::Unsteady,
                    Shows::Hazard(&[DivergentBarrier, Deadlock, DataRace]),
                ],
            },
        ],
    },
    Finding {
        name: "unit-stage-outgrows-its-plane",
        aliases: &[],
        summary: "a stage in a plane's units needs a unit for each of its lines, and all of those \
                  must read it together, since a read is a shuffle",
        class: Class::Misuse,
        source: "tile/kind/plane/lines.rs:2",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/unit-stage-outgrows-its-plane/case.toml")),
        signs: &[Sign {
            when: |plan, _| !Obligation::HeldLines.is_met_by(plan),
            shows: &[ANY_CELL, Shows::NeverRan, Shows::Unsteady, Shows::Hazard(&[Uninitialised])],
        }],
    },
    Finding {
        name: "bounced-copy-syncs-the-cube",
        aliases: &[],
        summary: "a fragment that is copied out through a scratch meets barriers of the whole cube, \
                  so every plane must copy as many",
        class: Class::Misuse,
        source: "tile/accumulator/base.rs:42",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/bounced-copy-syncs-the-cube/case.toml")),
        signs: &[Sign {
            when: |plan, _| !Obligation::EvenBounces.is_met_by(plan),
            shows: &[Shows::Hazard(&[DivergentBarrier, Deadlock])],
        }],
    },
    Finding {
        name: "no-dimensions-underflows",
        aliases: &[],
        summary: "a `TileSpec` made by hand needs a dimension, and one with none is refused only \
                  by an index out of bounds",
        class: Class::Misuse,
        source: "tile/kind/memory/global.rs:362",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::Panic,
        case: Some(include_str!("../../../findings/no-dimensions-underflows/case.toml")),
        signs: &[],
    },
    Finding {
        name: "swizzled-split-drain-panics",
        aliases: &[],
        summary: "a drain cannot undo a swizzle over an axis that the output lacks, and the DSL \
                  refuses it in so many words",
        class: Class::Misuse,
        source: "space/partition/cube_order.rs:166",
        seen_on: "all",
        reach: Reach::NotTraced,
        effect: Effect::Panic,
        case: Some(include_str!("../../../findings/swizzled-split-drain-panics/case.toml")),
        signs: &[],
    },
];

/// The axes along which an inner tile passes the end of an outer one.
fn nested_unevenly(plan: &Plan) -> impl Iterator<Item = Axis> {
    plan.levels().iter().enumerate().flat_map(move |(depth, level)| {
        level.cuts.iter().filter(move |cut| nests_unevenly(plan, depth, cut)).map(|cut| cut.axis)
    })
}

fn nests_a_key_unevenly(plan: &Plan) -> bool {
    let mut keys = plan.tables().flat_map(|(_, table)| &table.stated.keys);
    keys.any(|&(key, _)| nested_unevenly(plan).any(|axis| axis == key))
}

fn hands_on_an_uneven_box(plan: &Plan) -> bool {
    plan.case().kernel.combine.hands_on()
        && nested_unevenly(plan).any(|axis| plan.kept.contains(&axis))
}

/// Whether several planes of the launch share one of the device's, and each syncs its own stage.
fn narrow_planes_stage(plan: &Plan) -> bool {
    plan.partitioning.planes > 1
        && plan.partitioning.lanes < plan.profile.plane.into()
        && plan.inputs.iter().any(|input| plan.is_staged_by_a_plane(input))
}

/// Whether a plane that runs out of tiles then meets a barrier for the whole cube: a relay's, a
/// last arrival's, or that of a stage which the cube shares.
fn waits_for_the_cube(plan: &Plan) -> bool {
    let Some((_, planes)) = plan.partitioning.level_of(Scope::Plane) else { return false };
    let some_finish_early = planes.cuts.iter().any(|cut| !cut.tiles.is_multiple_of(cut.instances));
    let is_the_cubes = |input: &Layout| input.stage.is_some() && !plan.is_staged_by_a_plane(input);
    some_finish_early
        && (plan.case().kernel.combine.hands_on() || plan.inputs.iter().any(is_the_cubes))
}
