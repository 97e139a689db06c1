//! The range of exact data: whole numbers so small that no order of the terms rounds.

use super::fields;
use crate::arith::Format;
use crate::model::{Monoid, Op, Type};
use crate::plan::Plan;
use crate::plan::layout::Layout;

/// The largest integer up to which every partial result of a plan is representable.
pub fn exact_limit(plan: &Plan) -> f64 {
    let adds_in_out =
        plan.case().kernel.combine.merges_in_output_type() || plan.case().out.values.is_some();
    let types = [Some(plan.sum_type), adds_in_out.then_some(plan.out.ty)];
    let limit = |ty| match plan.case().op.monoid() {
        _ if !Type::is_float(ty) => f64::from(i32::MAX),
        Monoid::Prod => Format::of(ty).largest().into(),
        Monoid::Sum | Monoid::Min | Monoid::Max => 2f64.powi(Format::of(ty).fraction + 1),
    };
    types.into_iter().flatten().map(limit).fold(f64::INFINITY, f64::min)
}

/// The integers, and how sparse they are, that keep every partial result within the limit.
pub(super) fn exact_range(plan: &Plan, layout: &Layout, flavour: u64) -> ((i32, i32), u64) {
    let terms = plan.extents.volume(&plan.contracted) as f64 + 1.0;
    let limit = exact_limit(plan).min(Format::of(plan.out.ty).largest().into());
    let levels: i32 = plan.inputs.iter().map(|input| input.scales.len() as i32).sum();
    // Each level of scales has about as much of the room as each input has.
    let scale = (limit / terms).powf(1.0 / f64::from(levels + 2)).clamp(2.0, 4.0).floor();
    let of_the_field = layout.field.map_or(f64::INFINITY, fields::largest_whole);
    if layout.level.is_some() {
        // A lone scale of 1 would not show whether it is applied.
        let most = scale.min(of_the_field) as i32;
        return ((if layout.cells() == 1 { most.min(2) } else { 1 }, most), 1);
    }
    let limit = (limit / scale.powi(levels) / room_of_the_output_scale(plan)).max(1.0);
    let (largest, room) = match plan.case().op {
        Op::SumProd => ((limit / terms).sqrt(), limit),
        Op::Sum | Op::Copy => (limit / terms, limit),
        Op::Prod => (2.0, limit.log2().floor()),
        Op::Min | Op::Max | Op::MinSum | Op::MaxSum => (limit / 2.0, f64::INFINITY),
    };
    let mut largest = largest.min(of_the_field);
    if layout.field.is_some() || !layout.scales.is_empty() {
        let decoded = 2f64.powi(Format::of(layout.reader.gives()).fraction + 1);
        largest = largest.min(decoded / scale.powi(layout.scales.len() as i32));
    }
    let most = largest.clamp(1.0, if layout.ty == Type::Bf16 { 255.0 } else { 1021.0 }) as i32;
    // Data of one sign gives the large sums that a narrow accumulator cannot hold.
    let range = match flavour % 4 {
        0 if most > 2 => (1, most),
        1 if most > 2 => (-most, -1),
        _ => (-most, most),
    };
    (range, if terms > room { (4.0 * terms / room) as u64 } else { 1 })
}

/// How many times wider the output's `scale` makes a sum, if it has few enough bits to be exact.
fn room_of_the_output_scale(plan: &Plan) -> f64 {
    let scale = plan.case().out.scale.map_or(1.0, |scale| f64::from(scale.f32()).abs());
    let mut powers = (0..8).map(|shift| f64::from(1 << shift));
    let whole = powers.find(|power| (scale * power).fract() == 0.0);
    whole.map_or(1.0, |power| scale.clamp(1.0, 256.0) * power)
}
