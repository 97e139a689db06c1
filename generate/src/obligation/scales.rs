//! The obligations on an input's scales.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Axis, Map, Op, Operand, ScaleAt};

fn varied_axes(scale: &Operand) -> impl Iterator<Item = Axis> {
    scale.dims.iter().flat_map(Map::axes)
}

pub(super) fn factored_sum(plan: &Plan) -> bool {
    plan.case().kernel.scale_at != ScaleAt::Sum || plan.case().op == Op::SumProd
}

pub(super) fn nested(plan: &Plan) -> bool {
    plan.case().inputs().flat_map(|(_, input)| input.scales.windows(2)).all(|pair| {
        varied_axes(&pair[1]).all(|axis| varied_axes(&pair[0]).any(|inner| inner == axis))
    })
}
