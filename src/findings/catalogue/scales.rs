//! Findings in how packed values are decoded, and how scales are applied.

use itertools::Itertools;
use tilecheck_interp::Kind::WrongScale;
use tilecheck_interp::Plan;
use tilecheck_interp::model::{Combine, Field, Op, Operand, Prefetch, ScaleAt, Word};
use tilecheck_interp::plan::Reader;
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::point::{Cuboid, Point};
use tilecheck_interp::refusal::matrices;
use tilecheck_kernels::Backend;
use tilecheck_sim::HazardKind::{DataRace, OutOfBounds, Uninitialised};

use super::geometry::{is_to_read_zero, load_extents, may_leave, moving};
use crate::findings::finding::{Class, Effect, Finding, Reach};
use crate::findings::sign::{ANY_CELL, Shows, Sign, is_simulated};
use crate::probe::DeviceInfo;

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "outer-scale-read-at-the-origin",
        aliases: &[],
        summary: "a leaf reads every level of scales past the first once, at its origin, so a \
                  level that varies inside the leaf gives all its values the first one's scale",
        class: Class::MissingRefusal,
        source: "tile/factor.rs:225",
        seen_on: "`cpu`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/outer-scale-read-at-the-origin/case.toml")),
        signs: &[Sign {
            when: |plan, _| varies_an_outer_scale_in_a_leaf(plan),
            shows: &[Shows::Diagnosis(&[WrongScale])],
        }],
    },
    Finding {
        name: "reduction-ignores-scales",
        aliases: &[],
        summary: "a reduction reads its input as it is stored, and drops the scales and the \
                  codebook that it carries",
        class: Class::MissingRefusal,
        source: "ops/reduce/base.rs:44",
        seen_on: "`cpu`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/reduction-ignores-scales/case.toml")),
        signs: &[Sign { when: |plan, _| reduces_undecoded_values(plan), shows: &[ANY_CELL] }],
    },
    Finding {
        name: "masked-word-is-decoded",
        aliases: &[],
        summary: "a masked read of packed values gives a word of zeros, which is then decoded, so \
                  it reads as a codebook's first entry, or as the least `ue8m0`",
        class: Class::Defect,
        source: "tile/packing/view.rs:545",
        seen_on: "`cpu`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/masked-word-is-decoded/case.toml")),
        signs: &[Sign { when: |plan, _| masks_a_field_with_no_zero(plan), shows: &[ANY_CELL] }],
    },
    Finding {
        name: "cyclic-merge-drops-the-scale",
        aliases: &[],
        summary: "a cyclic merge drains a sum without the scales that `scaled` put on it, which \
                  every other drain applies",
        class: Class::Defect,
        source: "tile/accumulator/base.rs:355",
        seen_on: "`cpu`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/cyclic-merge-drops-the-scale/case.toml")),
        signs: &[Sign { when: |plan, _| merges_a_scaled_sum_in_rounds(plan), shows: &[ANY_CELL] }],
    },
    Finding {
        name: "prefetch-drops-the-scales",
        aliases: &[],
        summary: "a prefetch into registers is said to refuse all but plain copies, and takes a \
                  scaled input's values without their scales",
        class: Class::MissingRefusal,
        source: "stage/transport/prefetch.rs:94",
        seen_on: "`cpu`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/prefetch-drops-the-scales/case.toml")),
        signs: &[Sign { when: |plan, _| prefetches_scaled_values(plan), shows: &[ANY_CELL] }],
    },
    Finding {
        name: "lane-runs-assume-blocks-of-16",
        aliases: &[],
        summary: "a deep `mma` reads one scale for each 16 values of `e2m1`, whatever block \
                  the scales state",
        class: Class::MissingRefusal,
        source: "tile/kind/plane/mma/lane_runs.rs:359",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/lane-runs-assume-blocks-of-16/case.toml")),
        signs: &[Sign {
            when: |plan, _| decodes_lane_runs_of_another_block(plan),
            shows: &[ANY_CELL],
        }],
    },
    Finding {
        name: "load-across-rows-read-as-a-line",
        aliases: &[],
        summary: "a load of stored tiles that are one value wide runs across rows, and a leaf \
                  takes it for a line along the last axis",
        class: Class::MissingRefusal,
        source: "tile/base.rs:1326",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/load-across-rows-read-as-a-line/case.toml")),
        signs: &[Sign {
            when: |plan, _| loads_across_rows(plan),
            shows: &[
                ANY_CELL,
                Shows::Unsteady,
                Shows::IllegalAddress,
                Shows::Hazard(&[OutOfBounds, Uninitialised]),
            ],
        }],
    },
    Finding {
        name: "decoding-fill-overruns-its-stage",
        aliases: &[],
        summary: "a fill that decodes writes whole loads into a stage that ends inside one, where a \
                  plain fill refuses",
        class: Class::MissingRefusal,
        source: "stage/transport/scaled.rs:70",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/decoding-fill-overruns-its-stage/case.toml")),
        signs: &[Sign {
            when: |plan, _| decodes_a_load_past_its_stage(plan),
            shows: &[
                ANY_CELL,
                Shows::Unsteady,
                Shows::IllegalAddress,
                Shows::Hazard(&[OutOfBounds, DataRace]),
            ],
        }],
    },
    Finding {
        name: "unit-stages-share-one-width",
        aliases: &[],
        summary: "every stage in a plane's units binds the same size for its line, so of two stages \
                  the first takes the second's width",
        class: Class::Defect,
        source: "tile/kind/plane/lines.rs:106",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/unit-stages-share-one-width/case.toml")),
        signs: &[Sign {
            when: |plan, _| holds_lines_of_two_widths(plan),
            shows: &[ANY_CELL, Shows::NeverRan, Shows::Hazard(&[Uninitialised])],
        }],
    },
    Finding {
        name: "placed-e2m1-is-cast-before-its-lift",
        aliases: &[],
        summary: "where a device emulates `e2m1`, a leaf in memory reads each value 2^14 too small and \
                  casts it to the sum's type before it makes that up",
        class: Class::Defect,
        source: "ops/matmul/leaf/memory/direct.rs:98",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/placed-e2m1-is-cast-before-its-lift/case.toml")),
        signs: &[Sign {
            when: |plan, device| device_emulates_e2m1(device) && sums_placed_e2m1_in_integers(plan),
            shows: &[ANY_CELL, Shows::NeverRan],
        }],
    },
    Finding {
        name: "lane-runs-take-a-load-for-a-run",
        aliases: &[],
        summary: "a deep `mma` admits a load of `e2m1` that spans two axes of the sum, and takes its \
                  values to be consecutive terms",
        class: Class::Defect,
        source: "tile/kind/plane/mma/lane_runs.rs:318",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/lane-runs-take-a-load-for-a-run/case.toml")),
        signs: &[Sign { when: |plan, _| decodes_a_broken_run(plan), shows: &[ANY_CELL] }],
    },
    Finding {
        name: "decoding-copy-shuffles-apart",
        aliases: &[],
        summary: "a copy that decodes deals its loads to some of a plane's units, and reads scales \
                  that the plane holds by a shuffle that the others miss",
        class: Class::MissingRefusal,
        source: "stage/transport/scaled.rs:87",
        seen_on: "`cuda`, `sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: Some(include_str!("../../../findings/decoding-copy-shuffles-apart/case.toml")),
        signs: &[Sign {
            when: |plan, _| copies_under_scales_in_units(plan),
            shows: &[ANY_CELL, Shows::NeverRan, Shows::Unsteady, Shows::Hazard(&[Uninitialised])],
        }],
    },
];

fn prefetches_scaled_values(plan: &Plan) -> bool {
    plan.inputs.iter().zip(plan.case().inputs()).any(|(layout, (_, input))| {
        input.prefetch == Prefetch::Registers && layout.is_decoded_by_a_stage()
    })
}

fn varies_an_outer_scale_in_a_leaf(plan: &Plan) -> bool {
    plan.inputs.iter().any(|input| {
        let levels = input.scales[..input.term_scales].iter().enumerate();
        let read_once = levels.filter(|&(level, _)| input.reader.reads_at_origin(level));
        let mut axes = read_once.flat_map(|(_, scale)| scale.moving_axes());
        axes.any(|axis| plan.partitioning.leaf[axis].min(plan.extents[axis]) > 1)
    })
}

fn reduces_undecoded_values(plan: &Plan) -> bool {
    let case = plan.case();
    let is_decoded_by_a_stage = case.lhs.stage > 0 && case.kernel.scale_at != ScaleAt::Leaf;
    case.op.is_reduction() && case.lhs.is_quantised() && !is_decoded_by_a_stage
}

/// Whether a word of zeros decodes to something other than 0.
fn has_no_zero_word(buffer: &Layout) -> bool {
    let first_entry = buffer.codebook.as_ref().and_then(|entries| entries.first());
    buffer.field == Some(Field::Ue8m0) || first_entry.is_some_and(|&entry| entry != Word::default())
}

fn masks_a_field_with_no_zero(plan: &Plan) -> bool {
    let hull = Cuboid::new(Point::default(), &plan.hull());
    let layouts = plan.inputs.iter().flat_map(Layout::with_scales);
    let stated = plan.case().inputs().flat_map(|(_, input)| input.with_scales());
    layouts.zip(stated).filter(|(layout, _)| has_no_zero_word(layout)).any(|(layout, operand)| {
        let mut coordinates = layout.coordinates.iter();
        coordinates.any(|each| is_to_read_zero(operand, each) && may_leave(each, &hull))
    })
}

fn merges_a_scaled_sum_in_rounds(plan: &Plan) -> bool {
    let kernel = &plan.case().kernel;
    let is_given_up = |scale: &Layout| scale.moving_axes().all(|axis| plan.kept.contains(&axis));
    kernel.combine == Combine::SharedCyclic
        && kernel.scale_at == ScaleAt::Sum
        && plan.inputs.iter().any(|input| input.scales.last().is_some_and(is_given_up))
}

/// Whether a deep `mma` decodes values whose scale can change within 16 of them.
fn decodes_lane_runs_of_another_block(plan: &Plan) -> bool {
    const BLOCK: u64 = 16;
    plan.inputs.iter().any(|input| {
        let (Reader::Fragment(_), Some(scale)) = (input.reader, input.scales.first()) else {
            return false;
        };
        let mut summed = moving(plan, &input.axes);
        summed.retain(|axis| plan.contracted.contains(axis));
        let varied = summed.iter().rposition(|&axis| scale.moving_axes().any(|own| own == axis));
        varied.is_some_and(|last| {
            !plan.partitioning.leaf.volume(&summed[last + 1..]).is_multiple_of(BLOCK)
        })
    })
}

fn loads_across_rows(plan: &Plan) -> bool {
    plan.case().inputs().any(|(_, input)| {
        let first_run = input.stored_tiles.iter().find(|&&(_, extent)| extent > 1);
        let last_axis = input.logical_axes().last().copied();
        input.width > 1 && first_run.is_some_and(|&(axis, _)| Some(axis) != last_axis)
    })
}

fn decodes_a_load_past_its_stage(plan: &Plan) -> bool {
    plan.inputs.iter().zip(plan.case().inputs()).any(|(layout, (_, input))| {
        let Some(stage) = layout.stage.as_ref().filter(|stage| stage.decodes) else { return false };
        let held = plan.levels()[stage.level].child();
        load_extents(input).into_iter().any(|(axis, load)| !held[axis].is_multiple_of(load))
    })
}

/// Whether a plane's units hold two stages of scales, whose lines differ in their words.
fn holds_lines_of_two_widths(plan: &Plan) -> bool {
    let words = |scale: &Operand| {
        let held = plan.levels()[scale.stage_at?].child();
        let per_word = scale.packed.map_or(1, |field| field.per_word() as u64);
        Some(held[*scale.logical_axes().last()?] / per_word)
    };
    let scales = plan.case().inputs().flat_map(|(_, input)| &input.scales);
    !scales.filter_map(words).all_equal()
}

/// Whether a device may decode `e2m1` from its bits, as NVIDIA's do before Blackwell.
fn device_emulates_e2m1(device: &DeviceInfo) -> bool {
    device.backend == Backend::Cuda || is_simulated(device)
}

fn sums_placed_e2m1_in_integers(plan: &Plan) -> bool {
    let is_placed =
        |input: &Layout| input.field == Some(Field::E2m1) && !input.is_decoded_by_a_stage();
    plan.promoted_at.is_none()
        && matrices(plan).is_some()
        && !plan.sum_type.is_float()
        && plan.inputs.iter().any(is_placed)
}

/// Whether a deep `mma` decodes a load that leaves its finest axis before the leaf's end of it.
fn decodes_a_broken_run(plan: &Plan) -> bool {
    plan.inputs.iter().zip(plan.case().inputs()).any(|(layout, (_, input))| {
        let mut spanned = load_extents(input);
        spanned.retain(|&(_, extent)| extent > 1);
        let [(finest, run), _, ..] = spanned[..] else { return false };
        matches!(layout.reader, Reader::Fragment(_)) && run < plan.partitioning.leaf[finest]
    })
}

fn copies_under_scales_in_units(plan: &Plan) -> bool {
    let case = plan.case();
    case.op == Op::Copy && case.lhs.scales.iter().any(|scale| scale.stage_at.is_some())
}
