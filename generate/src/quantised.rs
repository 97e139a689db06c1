//! Packed fields, codebooks and scales.

use tilecheck_interp::model::{
    Accumulator, Axis, Bind, Boundary, Capabilities, Case, Field, Map, Op, Operand, Role, ScaleAt,
    Type, Word,
};
use tilecheck_interp::point::Point;

use crate::Draw;
use crate::roles::inputs_mut;
use crate::sketch::Sketch;

/// The fields of values, each after its weight. `None` leaves the values in their own type.
const VALUE_FIELDS: [(u64, Option<Field>); 15] = [
    (26, None),
    (10, Some(Field::I8)),
    (10, Some(Field::I4)),
    (3, Some(Field::I2)),
    (10, Some(Field::E2m1)),
    (7, Some(Field::E4m3)),
    (5, Some(Field::E5m2)),
    (3, Some(Field::Ue8m0)),
    (4, Some(Field::F16)),
    (4, Some(Field::Bf16)),
    (3, Some(Field::F32)),
    (1, Some(Field::U1)),
    (3, Some(Field::U2)),
    (5, Some(Field::U4)),
    (6, Some(Field::U8)),
];

/// The fields of scales.
const SCALE_FIELDS: [(u64, Option<Field>); 8] = [
    (66, None),
    (8, Some(Field::E4m3)),
    (7, Some(Field::Ue8m0)),
    (6, Some(Field::F16)),
    (4, Some(Field::Bf16)),
    (5, Some(Field::F32)),
    (2, Some(Field::E5m2)),
    (2, Some(Field::I8)),
];

/// The inputs that are packed or scaled.
fn roles(case: &Case, draw: &Draw) -> &'static [Role] {
    if case.rhs.is_none() {
        return &[Role::Lhs];
    }
    let choices: [(u64, &[Role]); 3] =
        [(5, &[Role::Rhs]), (3, &[Role::Lhs]), (2, &[Role::Lhs, Role::Rhs])];
    draw.sticky_pick("quantised inputs", &choices)
}

/// Packs most of the quantised inputs, and gives most fields of indices a codebook.
pub(crate) fn pack(case: &mut Case, sketch: &Sketch, draw: &mut Draw) {
    // Two packed inputs that lie along one axis need one width, so they share a field.
    let field = if sketch.leaf_steps > 1 && draw.sticky("nvfp4", 85) {
        Some(Field::E2m1)
    } else {
        draw.sticky_pick("field", &VALUE_FIELDS)
    };
    let Some(field) = field else { return };
    for &role in roles(case, draw) {
        let Some(input) = case.operand_mut(role) else { continue };
        input.packed = Some(field);
        if field.is_index() && draw.sticky("codebook", 85) {
            input.codebook = Some(vec![Word::default(); 1 << field.bits()]);
        }
    }
}

/// Gives each codebook its entries. They are small integers, which serve every comparison.
pub(crate) fn fill_codebooks(case: &mut Case, draw: &mut Draw) {
    for entry in inputs_mut(case).flat_map(|input| input.codebook.iter_mut().flatten()) {
        *entry = Word::from_f32(draw.pick(&[-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0]));
    }
}

/// Gives the quantised inputs their levels of scales, once their lines are known.
pub(crate) fn add_scales(case: &mut Case, sketch: &Sketch, grain: &mut Point, draw: &mut Draw) {
    let kept = case.out.logical_axes();
    for &role in roles(case, draw) {
        let Some(input) = case.operand_mut(role) else { continue };
        let unscaled = if input.packed.is_some() { 15 } else { 0 };
        let counts = [(unscaled, 0), (55, 1), (27, 2), (7, 3)];
        let mut varied = block_axes(input, &kept, draw);
        for level in 0..draw.sticky_pick(&format!("{role} levels"), &counts) {
            let name = format!("{role} scale {level}");
            if level > 0 {
                // Each level covers more than the one inside it, and most cover everything.
                let percent =
                    if draw.sticky(&format!("{name} is one number"), 60) { 0 } else { 60 };
                varied = draw.some(&varied, percent);
            }
            let mut scale = scale_over(input, &varied, &name, draw);
            let is_nvfp4 = sketch.leaf_steps > 1 && level == 0;
            store(&mut scale, is_nvfp4, &name, draw);
            if let Some(&axis) = scale.logical_axes().last() {
                grain[axis] = grain[axis].max(scale.width.into());
            }
            input.scales.push(scale);
        }
    }
}

/// The axes along which an input's innermost scales vary. Those that they omit lie inside a block.
fn block_axes(input: &Operand, kept: &[Axis], draw: &mut Draw) -> Vec<Axis> {
    let mut axes = input.logical_axes();
    let along_lines = axes.last().copied().filter(|_| input.width > 1);
    let last_summed = axes.iter().copied().rfind(|axis| !kept.contains(axis));
    axes.retain(|&axis| {
        let percent = if Some(axis) == along_lines {
            // The DSL should refuse a line under several scales.
            8
        } else if Some(axis) == last_summed {
            30
        } else {
            85
        };
        draw.chance(percent)
    });
    axes
}

/// One level of `input`'s scales, with a dimension for each of `varied`.
fn scale_over(input: &Operand, varied: &[Axis], name: &str, draw: &mut Draw) -> Operand {
    let mut axes = varied.to_vec();
    // A scale that follows either axis of a page table must be a pool itself, over both.
    let pages = input
        .pages
        .as_ref()
        .filter(|pages| varied.contains(&pages.sequence) || varied.contains(&pages.position));
    if let Some(pages) = pages {
        axes = input.logical_axes();
        axes.retain(|axis| {
            varied.contains(axis) || [pages.sequence, pages.position].contains(axis)
        });
    }
    if draw.sticky(&format!("{name} order"), 20) {
        draw.shuffle(&mut axes);
    }
    let mut scale = Operand::direct(&axes);
    scale.pages = pages.cloned();
    if axes.is_empty() {
        scale.dims = vec![Map::default()];
    }

    // It may also span axes that it does not vary along, as `Projection::scales_per` gives.
    let is_placed = |axis: Axis| moved_axes(input).contains(&axis);
    let spans_more =
        axes.is_empty() || (pages.is_none() && draw.sticky(&format!("{name} spans"), 20));
    if spans_more {
        let mut spanned = input.logical_axes();
        spanned.retain(|&axis| axes.contains(&axis) || !is_placed(axis));
        scale.axes = Some(spanned);
    }
    if draw.sticky(&format!("{name} spec"), 25) {
        scale.bind = Bind::Spec;
    }
    if draw.sticky(&format!("{name} stated"), 10) {
        scale.boundary = Some(draw.pick(&[Boundary::Zero, Boundary::Zero, Boundary::Unchecked]));
    }
    scale
}

/// The axes along which a table, a window or a page table moves an input.
fn moved_axes(input: &Operand) -> Vec<Axis> {
    let indexed = input.index.iter().map(|table| table.indexing.axis());
    let windowed = input.within.iter().map(|within| within.axis);
    let paged = input.pages.iter().flat_map(|pages| [pages.sequence, pages.position]);
    indexed.chain(windowed).chain(paged).collect()
}

/// Chooses a scale's field and the width of its lines.
fn store(scale: &mut Operand, is_nvfp4: bool, name: &str, draw: &Draw) {
    let last_dimension = scale.dims.last().and_then(Map::identity);
    if last_dimension.is_none() || last_dimension != scale.logical_axes().last().copied() {
        return;
    }
    scale.packed = if is_nvfp4 {
        Some(draw.sticky_pick("nvfp4 scales", &[(2, Field::E4m3), (1, Field::Ue8m0)]))
    } else {
        draw.sticky_pick(&format!("{name} field"), &SCALE_FIELDS)
    };
    scale.width = match scale.packed {
        Some(field) => field.per_word(),
        None => draw.sticky_pick(&format!("{name} width"), &[(16, 1), (2, 2), (1, 4)]),
    };
}

/// Chooses the types of scales, once the operands have theirs.
pub(crate) fn types(case: &mut Case, device: &Capabilities, draw: &mut Draw) {
    let floats = float_types(device);
    for input in inputs_mut(case) {
        if input.packed.is_some() {
            input.ty = None;
        }
        for scale in input.scales.iter_mut().filter(|scale| scale.packed.is_none()) {
            scale.ty = Some(if draw.chance(75) { Type::F32 } else { draw.pick(&floats) });
        }
    }
}

fn float_types(device: &Capabilities) -> Vec<Type> {
    device.types.iter().copied().filter(|ty| ty.is_float()).collect()
}

/// Chooses the type that a stage or a fragment decodes each input into, once the stages are known.
pub(crate) fn decoded_types(
    case: &mut Case,
    sketch: &Sketch,
    device: &Capabilities,
    draw: &mut Draw,
) {
    let stages_decode = case.kernel.scale_at != ScaleAt::Leaf;
    let fragments_decode = case.kernel.accumulator == Accumulator::Cmma;
    for input in inputs_mut(case) {
        let is_decoded = input.is_quantised() || input.packed == Some(Field::F32);
        let by_a_stage = stages_decode && input.stage > 0 && is_decoded;
        let by_a_fragment = fragments_decode && (input.packed.is_some() || input.is_quantised());
        if !by_a_stage && !by_a_fragment {
            continue;
        }
        input.stage_type = match sketch.fragment {
            Some(fragment) => Some(fragment.input),
            None => draw.sticky("stage type", 35).then(|| draw.pick(&float_types(device))),
        };
    }
}

/// Chooses where scales are applied, and sometimes gives the output a scale of its own.
pub(crate) fn placement(case: &mut Case, draw: &mut Draw) {
    let is_promoted = case.kernel.accumulator.is_promoted();
    if case.inputs().any(|(_, input)| !input.scales.is_empty()) {
        let is_staged = case.inputs().any(|(_, input)| input.stage > 0 && !input.scales.is_empty());
        let places = [
            (60, ScaleAt::Read),
            (if is_promoted && case.op == Op::SumProd { 35 } else { 0 }, ScaleAt::Sum),
            (if is_staged { 35 } else { 8 }, ScaleAt::Leaf),
        ];
        case.kernel.scale_at = draw.sticky_pick("scale at", &places);
    }
    let sums = matches!(case.op, Op::SumProd | Op::Sum);
    if is_promoted && sums && draw.sticky("output scale", 8) {
        case.out.scale = Some(Word::from_f32(draw.pick(&[0.25, 2.0, -1.0, 3.0, -0.75])));
    }
}
