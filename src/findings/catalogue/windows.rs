//! Findings in the windows that a kernel places, and in pools of pages.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Boundary, Indexing, Map, Operand, ScaleAt, TableBy, Within};
use tilecheck_interp::plan::layout::Layout;
use tilecheck_sim::HazardKind::{OutOfBounds, Uninitialised};

use super::geometry::is_routed;
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Shows, Sign};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "within-leaves-the-scales",
        aliases: &[],
        summary: "`within` moves an operand's values and leaves its scales where they were, so \
                  each value is multiplied by another position's scale",
        class: Class::Defect,
        source: "tile/base.rs:460",
        seen_on: "`cpu`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/within-leaves-the-scales/case.toml")),
        signs: &[Sign { when: |plan, _| moves_values_from_their_scales(plan), shows: &[ANY_CELL] }],
    },
    Finding {
        name: "within-counts-lines",
        aliases: &[],
        summary: "`within` is said to take elements, and along an axis that is read in lines it \
                  counts lines",
        class: Class::Defect,
        source: "tile/kind/memory/access.rs:1017",
        seen_on: "`cpu`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/within-counts-lines/case.toml")),
        signs: &[
            Sign { when: |plan, _| places_a_window_along_lines(plan), shows: MISPLACED },
            // A run that the kernel reads for itself is placed by the same call.
            Sign { when: |plan, _| places_a_run_along_lines(plan), shows: MISPLACED },
        ],
    },
    Finding {
        name: "pool-under-a-launch-level-panics",
        aliases: &[],
        summary: "a pool of pages asks a launch-wide level whether it overhangs the pool's own \
                  box, which lacks the level's other axes",
        class: Class::Defect,
        source: "tile/kind/memory/access.rs:731",
        seen_on: "`cpu`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::Panic,
        case: Some(include_str!("../../../findings/pool-under-a-launch-level-panics/case.toml")),
        signs: &[Sign {
            when: |plan, _| cuts_a_pool_across_the_launch(plan),
            shows: &[Shows::Panic("AxisMap::get: axis not present")],
        }],
    },
    Finding {
        name: "packed-pool-counts-words",
        aliases: &[],
        summary: "where a packed pool has its positions along its words, the page table counts \
                  words for positions, and reads the wrong page",
        class: Class::Defect,
        source: "tile/kind/memory/global.rs:77",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/packed-pool-counts-words/case.toml")),
        signs: &[Sign {
            when: |plan, _| pages_along_words(plan),
            shows: &[
                ANY_CELL,
                Shows::Unsteady,
                Shows::IllegalAddress,
                Shows::Hazard(&[OutOfBounds, Uninitialised]),
            ],
        }],
    },
    Finding {
        name: "scales-follow-an-unclamped-entry",
        aliases: &[],
        summary: "values that read zero past a table's entry leave the entry unclamped, and their \
                  scales are then read there unchecked",
        class: Class::Defect,
        source: "tile/index.rs:383",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::Crash,
        case: Some(include_str!("../../../findings/scales-follow-an-unclamped-entry/case.toml")),
        signs: &[Sign {
            when: |plan, _| plan.inputs.iter().any(routes_unchecked_scales_past_their_end),
            shows: &[ANY_CELL, Shows::IllegalAddress, Shows::Hazard(&[OutOfBounds, Uninitialised])],
        }],
    },
];

/// A window in the wrong place may hold only zeros, or only poison, and so change no cell.
const MISPLACED: &[Shows] = &[ANY_CELL, Shows::NeverRan];

fn windows(plan: &Plan) -> impl Iterator<Item = (&Operand, &Within)> {
    plan.case().inputs().filter_map(|(_, input)| Some((input, input.within.as_ref()?)))
}

fn moves_values_from_their_scales(plan: &Plan) -> bool {
    // Scales that the leaf puts on are tiles of their own, which the kernel places itself.
    plan.case().kernel.scale_at != ScaleAt::Leaf
        && windows(plan).any(|(input, within)| {
            let mut maps = input.scales.iter().flat_map(|scale| &scale.dims);
            within.from.iter().any(|&from| from > 0)
                && maps.any(|map| map.axes().any(|axis| axis == within.axis))
        })
}

/// Whether a launch-wide level cuts a static axis of a pool, and an axis that the pool lacks.
fn cuts_a_pool_across_the_launch(plan: &Plan) -> bool {
    let Some(level) = plan.levels().first().filter(|level| level.launch_wide.is_some()) else {
        return false;
    };
    let buffers = plan.case().inputs().flat_map(|(_, input)| input.with_scales());
    buffers.filter(|buffer| buffer.pages.is_some()).any(|pool| {
        let is_static_in_the_pool = |&axis: &Axis| pool.spans(axis) && !plan.is_dynamic_at(0, axis);
        level.named.iter().any(is_static_in_the_pool)
            && level.named.iter().any(|&axis| !pool.spans(axis))
    })
}

fn places_a_window_along_lines(plan: &Plan) -> bool {
    let places_scales = plan.case().kernel.scale_at == ScaleAt::Leaf;
    windows(plan).any(|(input, within)| {
        let placed = if places_scales { 1 + input.scales.len() } else { 1 };
        let mut buffers = input.with_scales().take(placed);
        buffers.any(|each| each.width > 1 && each.logical_axes().last() == Some(&within.axis))
    })
}

fn places_a_run_along_lines(plan: &Plan) -> bool {
    plan.case().inputs().any(|(_, input)| {
        let Some(table) = input.index.as_ref().filter(|it| it.by == TableBy::Walk) else {
            return false;
        };
        let lined = input.logical_axes().last().copied();
        input.width > 1 && lined.is_some_and(|axis| table.indexing == Indexing::Run(axis))
    })
}

fn pages_along_words(plan: &Plan) -> bool {
    plan.case().inputs().flat_map(|(_, input)| input.with_scales()).any(|buffer| {
        let Some(table) = &buffer.pages else { return false };
        buffer.packed.is_some_and(|field| field.per_word() > 1)
            && buffer.dims.last().and_then(Map::identity) == Some(table.position)
    })
}

/// Whether a table names a row that the values mask, and that an unchecked level of scales spans.
fn routes_unchecked_scales_past_their_end(input: &Layout) -> bool {
    let Some(routed) = input.coordinates.iter().find(|each| is_routed(each)) else { return false };
    let mut entries = input.table.iter().flat_map(|table| &table.stated.entries);
    let mut unchecked = input.scales.iter().filter(|scale| scale.checks.is_empty());
    routed.stated == Boundary::Zero
        && entries.any(|&entry| u64::from(entry) >= routed.size)
        && unchecked.any(|scale| scale.coordinates.iter().any(is_routed))
}
