//! The last choices of a launch, once its extents and buffers are known: its windows and its data.

use tilecheck_interp::model::{Case, DataStyle, Tensor, Type, Word};
use tilecheck_interp::plan::level::Cut;
use tilecheck_interp::{Plan, arith};

use crate::Draw;

/// Cuts a walk that is taken in windows at random steps, so that each step is in one window.
pub(crate) fn windows(case: &mut Case, plan: &Plan, draw: &mut Draw) {
    let Some(ranges) = &mut case.kernel.ranges else { return };
    let tiles = |cut: &Cut| {
        if plan.counted_at_launch(ranges.level, cut) {
            case.space[cut.axis].size.div_ceil(cut.tile)
        } else {
            cut.tiles
        }
    };
    let steps = plan.levels()[ranges.level].cuts.iter().map(tiles).product();
    let mut ends = vec![0, steps];
    for _ in 1..ranges.windows.len() {
        ends.push(draw.within(0..=steps));
    }
    ends.sort_unstable();
    ranges.windows = ends.windows(2).map(|pair| (pair[0], pair[1] - pair[0])).collect();
    draw.shuffle(&mut ranges.windows);
}

/// Chooses the inputs' data.
pub(crate) fn data(case: &mut Case, draw: &mut Draw) {
    use DataStyle::{Exact, Ordinary, Special, Wide};
    case.seed = draw.any() >> 32;
    // No backend promises what `min` and `max` make of a NaN.
    let rare = if case.op.monoid().rounds() { Special } else { Wide };
    case.generate =
        draw.pick(&[Exact, Exact, Ordinary, Ordinary, Ordinary, Ordinary, Wide, Wide, Wide, rare]);
    // Nor does any promise what a scaled value becomes in an integer type that cannot hold it.
    let has_integers = case.operands().any(|(_, operand)| !operand.element().is_float());
    if has_integers && case.inputs().any(|(_, input)| !input.scales.is_empty()) {
        case.generate = Exact;
    }
}

/// Gives the output values that it holds before the launch. They are small powers of two, which
/// are exact under every operation and so serve every comparison.
pub(crate) fn prior_values(case: &mut Case, draw: &mut Draw) {
    let ty = case.out.element();
    let cells: u64 = case.out.shape.iter().flatten().product();
    let value = |_| arith::cast(Word::from_i32(draw.pick(&[-2, -1, 1, 2])), Type::I32, ty);
    case.out.values = Some(Tensor::flat(ty, (0..cells).map(value).collect()));
}
