//! Reductions: with one unit for each row, and with several cubes of which the last adds up.

use cubecl::prelude::*;
use half::f16;
use tilecheck::Declined;
use tilecheck::operations::{Reduced, Reduction};
use tilecheck::reference::Launch;

use super::{at3, own_cell, unit_for_each_cell};
use crate::planted::faults;

faults!(Fault {
    /// cubek PR 80: where the input's first axis is dense, the output's is taken to be too.
    LinesAlongTheFirstAxis,
    /// cubek PR 80: the sum is held in f16.
    SumInF16,
    /// A mean divides by its length in whole lines of four.
    DividesByWholeLines,
    /// cubek PR 457: a maximum starts from the least finite value.
    StartsFromTheLeastFinite,
    /// cubek PR 457: a NaN after the first value is passed over.
    DropsNan,
    /// pytorch 93630: a tie goes to the last index.
    LastOfEqualValues,
    /// An index is held in 8 bits.
    IndexIn8Bits,
});

faults!(ArrivalFault {
    /// ROCm/triton PR 745: one unit counts its cube in before the others have stored.
    CountsInEarly,
});

/// Whether a value is NaN, by its bits, since a compiler may assume that none is.
#[cube]
fn is_nan(value: f32) -> bool {
    u32::reinterpret(value) % 0x8000_0000u32 > 0x7f80_0000u32
}

#[cube(launch)]
fn reduce<F: Float, O: Numeric>(
    input: &Tensor<F>,
    out: &mut Tensor<O>,
    #[comptime] reduced: Reduced,
    #[comptime] fault: Option<Fault>,
) {
    let (outer, _middle, inner) = own_cell::<O>(&*out);
    let length = input.shape(1);
    if outer < out.shape(0) {
        let mut sum = 0f32;
        let mut best = f32::cast_from(input[at3::<F>(input, outer, 0usize, inner)]);
        let mut index = 0usize;
        if comptime!(fault == Some(Fault::StartsFromTheLeastFinite)) {
            best = f32::min_value();
        }
        for k in 0..length {
            let value = f32::cast_from(input[at3::<F>(input, outer, k, inner)]);
            sum += value;
            if comptime!(fault == Some(Fault::SumInF16)) {
                sum = f32::cast_from(f16::cast_from(sum));
            }
            let mut wins = value > best;
            if comptime!(reduced == Reduced::ArgMin) {
                wins = value < best;
            }
            if comptime!(fault == Some(Fault::LastOfEqualValues)) {
                wins = wins || value == best;
            }
            if comptime!(fault != Some(Fault::DropsNan)) {
                wins = wins || is_nan(value);
            }
            if wins && !is_nan(best) {
                best = value;
                index = k;
            }
        }

        let mut at = at3::<O>(&*out, outer, 0usize, inner);
        if comptime!(fault == Some(Fault::LinesAlongTheFirstAxis))
            && input.stride(0) == 1
            && input.stride(1) > 1
            && input.stride(2) > 1
        {
            at = outer + inner * out.stride(2);
        }
        if comptime!(reduced == Reduced::Sum) {
            out[at] = O::cast_from(sum);
        } else if comptime!(fault == Some(Fault::DividesByWholeLines)) {
            out[at] = O::cast_from(sum / f32::cast_from(length.div_ceil(4) * 4));
        } else if comptime!(reduced == Reduced::Mean) {
            out[at] = O::cast_from(sum / f32::cast_from(length));
        } else if comptime!(reduced == Reduced::Max) {
            out[at] = O::cast_from(best);
        } else if comptime!(fault == Some(Fault::IndexIn8Bits)) {
            out[at] = O::cast_from(index % 256);
        } else {
            out[at] = O::cast_from(index);
        }
    }
}

pub fn reduction<F: Float>(
    problem: &Reduction,
    launch: &Launch,
    fault: Option<Fault>,
) -> Result<(), Declined> {
    let (count, dim) = unit_for_each_cell(launch);
    let [input, out] = ["input", "out"].map(|name| launch.arg(name));
    let (client, reduced) = (launch.client(), problem.reduced);
    if matches!(reduced, Reduced::ArgMax | Reduced::ArgMin) {
        reduce::launch::<F, u32>(client, count, dim, input, out, reduced, fault);
    } else {
        reduce::launch::<F, F>(client, count, dim, input, out, reduced, fault);
    }
    Ok(())
}

/// The cubes that share a row, and the units of each.
const CUBES: usize = 2;
const UNITS: usize = 128;

#[cube(launch)]
fn arrive(
    input: &Tensor<f32>,
    partials: &mut Tensor<f32>,
    arrived: &mut Tensor<Atomic<u32>>,
    out: &mut Tensor<f32>,
    #[comptime] fault: Option<ArrivalFault>,
) {
    let row = CUBE_POS_Y as usize;
    let (outer, inner) = (row / input.shape(2), row % input.shape(2));
    let part = ABSOLUTE_POS_X as usize;
    let mut sum = 0f32;
    for k in range_stepped(part, input.shape(1), CUBES * UNITS) {
        sum += input[at3::<f32>(input, outer, k, inner)];
    }
    partials[row * CUBES * UNITS + part] = sum;
    if comptime!(fault != Some(ArrivalFault::CountsInEarly)) {
        sync_storage();
    }
    let mut earlier = 0u32;
    if UNIT_POS == 0 {
        earlier = arrived[row].fetch_add(1u32);
    }
    sync_storage();
    if earlier as usize == CUBES - 1 {
        let mut total = 0f32;
        for each in 0..CUBES * UNITS {
            total += partials[row * CUBES * UNITS + each];
        }
        let at = at3::<f32>(&*out, outer, 0usize, inner);
        out[at] = total;
    }
}

pub fn by_last_arrival(
    problem: &Reduction,
    launch: &Launch,
    fault: Option<ArrivalFault>,
) -> Result<(), Declined> {
    let client = launch.client();
    // With SPIR-V linked, a WGSL client claims the feature too, so wgpu is not believed.
    if !client.properties().features.device_memory_scope || client.name().contains("wgpu") {
        return Err(Declined::new("the device does not order memory between cubes"));
    }
    let rows = problem.outer * problem.inner;
    let partials = launch.workspace::<f32>(&[rows, CUBES * UNITS]).arg();
    let arrived = launch.zeroed::<u32>(&[rows]).arg();
    let count = CubeCount::Static(CUBES as u32, rows as u32, 1);
    let [input, out] = ["input", "out"].map(|name| launch.arg(name));
    arrive::launch(
        client,
        count,
        CubeDim::new_1d(UNITS as u32),
        input,
        partials,
        arrived,
        out,
        fault,
    );
    Ok(())
}
