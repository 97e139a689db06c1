//! The probes themselves: each launches a small case that shows one habit of a device.

use itertools::iproduct;
use tilecheck_interp::model::DataStyle::{Exact, Ordinary, Special, Wide};
use tilecheck_interp::model::{
    Accumulator, BlockModel, Case, Combine, Fragment, HalfRounding, Lanes, Type,
};
use tilecheck_kernels::Device;

use super::info::DeviceInfo;
use super::samples::{self, ProbeError, Samples, parse};

type Found = Result<(), ProbeError>;

const YES_OR_NO: [bool; 2] = [true, false];

fn matmul([m, n, k]: [u32; 3], levels: &str, input: Type, out: Type) -> Result<Case, ProbeError> {
    parse(&format!(
        "op = 'sum-prod'
         space = 'm={m}, n={n}, k={k}'
         levels = '{levels}'
         lhs = {{ dims = ['m', 'k'], type = '{input}' }}
         rhs = {{ dims = ['k', 'n'], type = '{input}' }}
         out = {{ dims = ['m', 'n'], type = '{out}' }}"
    ))
}

/// A matmul of f32 in which one unit adds each cell's `terms` terms in a chain.
fn chains(terms: u32, out: Type) -> Result<Case, ProbeError> {
    matmul([48, 48, terms], "leaf(m=1, n=1).walk_every(n).cubes(m)", Type::F32, out)
}

/// Whether f32 multiply-adds are fused, and keep subnormals, signed zeros and infinities.
pub(super) fn single(device: &Device, info: &mut DeviceInfo) -> Found {
    // Only a short sum shows the sign of zero.
    let case = chains(2, Type::F32)?;
    let samples = Samples::new(device, &case, &[Ordinary, Wide], 8)?;
    let profile = &mut info.arithmetic;
    samples.settle(profile, iproduct!(YES_OR_NO, YES_OR_NO), |profile, (fused, subnormals)| {
        profile.fused = fused;
        profile.subnormals = subnormals;
    })?;
    info.modelled = true;
    profile.atomic_subnormals = profile.subnormals;
    samples.settle(profile, YES_OR_NO, |profile, kept| profile.signed_zeros = kept)?;
    // WGSL and Vulkan let a compiler assume that no value is infinite or NaN.
    if !info.backend.is_wgpu() {
        let mut promising = profile.clone();
        promising.specials = true;
        profile.specials = Samples::new(device, &case, &[Special], 2)?.fit(&promising);
    }
    Ok(())
}

/// How multiply-adds of f16 or bf16 round.
pub(super) fn half(device: &Device, info: &mut DeviceInfo, ty: Type) -> Found {
    // Only a long sum shows a double rounding. Its inputs are f32, so conversions are probed too.
    let samples = Samples::new(device, &chains(24, ty)?, &[Ordinary, Wide], 8)?;
    let roundings = [HalfRounding::Fused, HalfRounding::Unfused, HalfRounding::ThroughF32];
    let choices = iproduct!(roundings, YES_OR_NO);
    samples.settle(&mut info.arithmetic, choices, |profile, (rounding, subnormals)| {
        if ty == Type::F16 {
            profile.f16 = rounding;
            profile.half_subnormals = subnormals;
        } else if ty == Type::Bf16 {
            profile.bf16 = rounding;
        }
    })
}

/// Whether the compiler makes each operation as it is written.
///
/// A block of registers that is lined along the sum rounds each product and then adds it. A
/// compiler that simplifies `fma(a, b, 0)` fuses the two.
pub(super) fn literal(device: &Device, info: &mut DeviceInfo) -> Found {
    let fits = |width: u32| {
        let mut case = parse(&format!(
            "op = 'sum-prod'
             space = 'm=16, n=16, k=4'
             levels = 'leaf(m=2, n=2, k=4).cubes(m, n)'
             lhs = {{ dims = ['m', 'k'], width = {width} }}
             rhs = {{ dims = ['n', 'k'], width = {width} }}
             out = {{ dims = ['m', 'n'] }}"
        ))?;
        case.kernel.accumulator = Accumulator::Registers;
        Ok::<_, ProbeError>(Samples::new(device, &case, &[Ordinary], 2)?.fit(&info.arithmetic))
    };
    let is_literal = fits(1)? && fits(2)?;
    info.arithmetic.literal = is_literal;
    info.arithmetic.signed_zeros &= is_literal;
    Ok(())
}

/// Whether an atomic add keeps subnormals.
pub(super) fn atomic(device: &Device, info: &mut DeviceInfo) -> Found {
    let mut case = matmul([16, 16, 2], "leaf(m=1, n=1, k=1).cubes(m, n, k)", Type::F32, Type::F32)?;
    case.kernel.combine = Combine::Atomic;
    let samples = Samples::new(device, &case, &[Wide], 12)?;
    samples
        .settle(&mut info.arithmetic, YES_OR_NO, |profile, kept| profile.atomic_subnormals = kept)
}

/// Whether a plane can fold, and whether it does so as a butterfly. wgpu withholds plane operations
/// from a software adapter that has them, so they are tried.
pub(super) fn plane(device: &Device, info: &mut DeviceInfo) -> Found {
    let width = info.capabilities.plane;
    let case = parse(&format!(
        "op = 'sum'
         space = 'm=64, k={width}'
         levels = 'leaf(m=1).units(k={width}).cubes(m)'
         lhs = {{ dims = ['m', 'k'] }}
         out = {{ dims = ['m'] }}"
    ))?;
    info.capabilities.plane_ops = false;
    if !Samples::new(device, &case, &[Exact], 1)?.fit(&info.arithmetic) {
        return Err(ProbeError::NoModel);
    }
    info.capabilities.plane_ops = true;
    let samples = Samples::new(device, &case, &[Ordinary], 2)?;
    samples.settle(&mut info.arithmetic, [true], |profile, known| profile.plane_butterfly = known)
}

/// Whether the product is fused with the addition after it, when a block of registers scales the
/// sum of a run. Where additions are regrouped, no such case is compared by bits.
pub(super) fn contraction(device: &Device, info: &mut DeviceInfo) -> Found {
    if !info.arithmetic.literal {
        return Ok(());
    }
    let case = parse(
        "op = 'sum-prod'
         space = 'm=2, n=2, kb=8, ki=2'
         levels = 'leaf(m=2, n=2, kb=1, ki=2).walk_every(kb)'
         lhs = { dims = ['m', 'kb', 'ki'], width = 2 }
         rhs = { dims = ['n', 'kb', 'ki'], width = 2, scales = [{ dims = ['n', 'kb'] }] }
         out = { dims = ['m', 'n'] }
         kernel = { accumulator = 'registers' }",
    )?;
    let samples = Samples::new(device, &case, &[Ordinary], 3)?;
    samples.settle(&mut info.arithmetic, [true, false], |profile, fuses| profile.contracts = fuses)
}

/// Whether the driver ends a long loop early, and after how many steps.
pub(super) fn loop_limit(device: &Device, info: &mut DeviceInfo) -> Found {
    const STEPS: u64 = 70_000;
    let case = parse(&format!(
        "op = 'sum'
         space = 'm=1, k=dyn({STEPS})'
         levels = 'leaf(m=1, k=1).walk_every(m, k)'
         lhs = {{ dims = ['m'], axes = 'm, k', values = [1] }}
         out = {{ dims = ['m'] }}"
    ))?;
    let counted = samples::launch(device, &case)?.words()[0].f32() as u64;
    info.arithmetic.loop_limit = (counted < STEPS).then_some(counted);
    Ok(())
}

/// How many products a tensor core adds before it rounds, and how many bits it keeps of each.
pub(super) fn tensor_cores(device: &Device, info: &mut DeviceInfo, fragment: Fragment) -> Found {
    let Fragment { instruction, input, accumulator, shape: [m, n, k] } = fragment;
    let levels = format!("leaf(m={m}, n={n}, k={k}).walk_every(k).cubes(m, n)");
    let mut case = matmul([m, n, 2 * k], &levels, input, accumulator)?;
    case.kernel.accumulator = instruction;
    case.kernel.accumulate_in = Some(accumulator);
    case.kernel.lanes = Some(Lanes::Plane);
    if instruction == Accumulator::Wgmma {
        case = warpgroup_matmul(fragment)?;
    }
    let samples = Samples::new(device, &case, &[Ordinary, Wide], 6)?;
    // The likeliest models come first.
    let blocks = [16, 8, 4, 32, 2, 1].into_iter().filter(|&block| block <= k);
    let bits = (25..=35).chain((10..25).rev());
    samples.settle(&mut info.arithmetic, iproduct!(blocks, bits), |profile, (block, bits)| {
        profile.tensor_cores.push(BlockModel::new(instruction, input, accumulator, block, bits));
    })
}

/// Two steps of a warpgroup's instruction, which reads only swizzled stages that TMA fills.
fn warpgroup_matmul(fragment: Fragment) -> Result<Case, ProbeError> {
    let Fragment { input, accumulator, shape: [m, n, k], .. } = fragment;
    let staged =
        format!("type = '{input}', stage = 1, stage_layout = 'swizzled', delivery = 'tma'");
    parse(&format!(
        "op = 'sum-prod'
         space = 'm={m}, n={n}, k={}'
         levels = 'leaf(m={m}, n={n}, k={k}).plane_groups(4, m=1).walk_every(k).cubes(m, n)'
         lhs = {{ dims = ['m', 'k'], {staged} }}
         rhs = {{ dims = ['n', 'k'], {staged} }}
         out = {{ dims = ['m', 'n'], type = '{accumulator}' }}
         kernel = {{ accumulator = 'wgmma', accumulate_in = '{accumulator}', lanes = 'plane' }}",
        2 * k
    ))
}
