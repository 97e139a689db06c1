// `ldmatrix` is chosen for a stage whose last dimension is not its last axis, and reads rows that
// do not lie side by side.
// Class: defect
// Upstream: cubecl-tile tile/kind/plane/mma/base.rs:656
// Group: gpu
// Fails: launch failed
// Replay: tilecheck check case.toml --backend cuda
// Written by `tilecheck export`.
// It needs cubecl 0.12.0-pre.1 with its feature `tile`, and its feature `cuda`.

use cubecl::prelude::*;
use cubecl::tile::*;

const M: Axis = Axis(0);
const N: Axis = Axis(1);
const K: Axis = Axis(2);

#[cube(launch)]
fn kernel<Sum: Numeric>(
    lhs: &TileArg<'_>,
    rhs: &TileArg<'_>,
    out: &mut TileArg<'_>,
    space: Partitioning,
    #[define(Sum)] _sum: ElemType,
) {
    let lhs = lhs.tile(&space);
    let rhs = rhs.tile(&space);
    let sums = out.tile(&space);
    let sink = sums.clone();
    let sums = sink.accumulator::<Sum>(
        &lhs,
        &rhs,
        comptime!(Instruction::Mma {
            io: ops::matmul::MmaIo {
                lhs_load_method: ops::matmul::LoadMethod::LoadMatrix,
                rhs_load_method: ops::matmul::LoadMethod::LoadMatrix,
                acc_load_method: ops::matmul::LoadMethod::Manual,
            },
            operands: MmaOperands::Plain,
        }),
        Semiring::SUM_PROD,
    );
    let walk = space.walk();
    let mut stages = Stages::smem(&walk, &lhs, &rhs, StageStorage::Strided, 1usize, None);
    stages.pipelined(walk, |slot, region0| {
        let sums = sums.at(region0);
        slot.consume(|lhs, rhs| {
            let lhs = lhs.clone();
            let rhs = rhs.clone();
            let mut leaf = sums.clone();
            leaf.mma(&lhs, &rhs);
        });
    });
    sums.drained_into(&sink);
}

/// Launches the case, and gives each buffer with what it should then hold.
fn launch_case(client: &Client) -> Result<Vec<Buffer>, launch::Refusal> {
    let space = Space::new(&[(M, 16), (N, 8), (K, 16)]);
    let levels = Levels::leaf(&[(M, 16), (N, 8), (K, 16)]).walk_every(&[K]).build();
    let grid = launch::Grid::FromLevels;
    let partitioning = Partitioning::new(space.clone(), levels);
    let launcher = Launcher::new(client, partitioning, &space, grid)?;

    let lhs = Buffer::new(client, "lhs", F16, &[16, 16], &[16, 1], LHS, f64::NAN);
    let projection =
        Projection::new(&[M, K], &[layout::PhysicalAxisMap::of(K), layout::PhysicalAxisMap::of(M)]);
    let lhs_spec = launcher
        .arg(lhs.binding(), lhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let rhs = Buffer::new(client, "rhs", F16, &[16, 8], &[8, 1], RHS, f64::NAN);
    let projection = Projection::direct(&[K, N]);
    let rhs_spec = launcher
        .arg(rhs.binding(), rhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let out =
        Buffer::new(client, "out", F32, &[16, 8], &[8, 1], OUT, -54016.0).should_hold(EXPECTED);
    let projection = Projection::direct(&[M, N]);
    let out_spec = launcher
        .arg(out.binding(), out.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let lhs_arg = lhs.arg(1, &lhs_spec);
    let rhs_arg = rhs.arg(1, &rhs_spec);
    kernel::launch(
        client,
        launcher.cube_count(),
        launcher.cube_dim(),
        lhs_arg,
        rhs_arg,
        out.arg(1, &out_spec),
        launcher.partitioning_arg(),
        F32.kind,
    );
    Ok(vec![out, lhs, rhs])
}

#[test]
fn gives_the_definition() {
    let client = std::panic::catch_unwind(open).expect("no device: `cuda` did not open");
    // To refuse this case is as good a fix as to compute it.
    let buffers = match launched_unless_refused(&client) {
        Ok(buffers) => buffers,
        Err(why) => return println!("refused: {why}"),
    };
    for buffer in buffers {
        buffer.check(&client);
    }
}

fn open() -> Client {
    cubecl::Device::cuda(0).unwrap().client()
}

const LHS: &[f32] = &[
    45.0, 353.0, 224.0, 585.0, 511.0, 472.0, 897.0, 211.0, 375.0, 888.0, 913.0, 405.0, 188.0,
    724.0, 433.0, 534.0, 144.0, 636.0, 724.0, 129.0, 2.0, 143.0, 164.0, 218.0, 867.0, 821.0, 120.0,
    763.0, 273.0, 876.0, 358.0, 476.0, 734.0, 530.0, 68.0, 258.0, 178.0, 448.0, 347.0, 490.0,
    651.0, 581.0, 150.0, 386.0, 922.0, 930.0, 128.0, 370.0, 420.0, 853.0, 927.0, 187.0, 477.0,
    791.0, 153.0, 972.0, 825.0, 549.0, 805.0, 307.0, 120.0, 219.0, 471.0, 369.0, 640.0, 809.0,
    934.0, 834.0, 533.0, 349.0, 744.0, 223.0, 700.0, 239.0, 589.0, 914.0, 236.0, 326.0, 960.0,
    541.0, 413.0, 556.0, 425.0, 857.0, 254.0, 892.0, 224.0, 629.0, 269.0, 976.0, 947.0, 22.0,
    221.0, 548.0, 925.0, 233.0, 569.0, 78.0, 510.0, 889.0, 221.0, 764.0, 476.0, 484.0, 370.0,
    815.0, 451.0, 369.0, 655.0, 148.0, 710.0, 778.0, 7.0, 946.0, 351.0, 253.0, 903.0, 547.0, 214.0,
    655.0, 545.0, 800.0, 388.0, 474.0, 891.0, 111.0, 28.0, 45.0, 275.0, 394.0, 128.0, 434.0, 903.0,
    184.0, 746.0, 359.0, 224.0, 107.0, 580.0, 13.0, 268.0, 115.0, 789.0, 474.0, 883.0, 388.0,
    663.0, 102.0, 280.0, 884.0, 146.0, 906.0, 686.0, 610.0, 135.0, 794.0, 67.0, 706.0, 302.0,
    490.0, 841.0, 976.0, 631.0, 358.0, 172.0, 590.0, 900.0, 148.0, 614.0, 467.0, 208.0, 311.0,
    641.0, 543.0, 713.0, 189.0, 204.0, 688.0, 80.0, 799.0, 934.0, 743.0, 698.0, 978.0, 644.0,
    796.0, 578.0, 715.0, 516.0, 64.0, 580.0, 424.0, 542.0, 955.0, 661.0, 37.0, 928.0, 151.0, 951.0,
    235.0, 288.0, 943.0, 156.0, 548.0, 268.0, 885.0, 362.0, 211.0, 160.0, 803.0, 58.0, 122.0,
    821.0, 890.0, 8.0, 742.0, 433.0, 623.0, 645.0, 311.0, 650.0, 243.0, 372.0, 130.0, 227.0, 751.0,
    863.0, 40.0, 826.0, 659.0, 927.0, 799.0, 548.0, 809.0, 565.0, 858.0, 527.0, 78.0, 312.0, 93.0,
    321.0, 438.0, 454.0, 645.0, 127.0, 254.0, 521.0, 259.0, 693.0, 109.0, 513.0, 456.0, 628.0,
    231.0, 72.0, 638.0,
];
const RHS: &[f32] = &[
    284.0, 384.0, 907.0, 51.0, 396.0, 713.0, 507.0, 958.0, 487.0, 973.0, 447.0, 115.0, 777.0,
    657.0, 610.0, 600.0, 832.0, 719.0, 626.0, 107.0, 530.0, 686.0, 284.0, 356.0, 867.0, 613.0,
    475.0, 391.0, 495.0, 564.0, 394.0, 368.0, 966.0, 716.0, 333.0, 190.0, 908.0, 500.0, 496.0,
    64.0, 202.0, 42.0, 814.0, 822.0, 469.0, 373.0, 10.0, 835.0, 576.0, 707.0, 881.0, 447.0, 376.0,
    643.0, 433.0, 729.0, 16.0, 292.0, 283.0, 108.0, 459.0, 36.0, 876.0, 154.0, 13.0, 253.0, 45.0,
    376.0, 809.0, 851.0, 528.0, 336.0, 89.0, 314.0, 949.0, 166.0, 570.0, 277.0, 947.0, 428.0,
    945.0, 795.0, 673.0, 662.0, 931.0, 17.0, 859.0, 948.0, 358.0, 140.0, 38.0, 735.0, 316.0, 612.0,
    252.0, 771.0, 873.0, 621.0, 612.0, 696.0, 640.0, 379.0, 884.0, 677.0, 402.0, 836.0, 659.0,
    643.0, 375.0, 519.0, 646.0, 591.0, 45.0, 450.0, 172.0, 493.0, 560.0, 421.0, 550.0, 155.0,
    257.0, 273.0, 526.0, 372.0, 544.0, 557.0, 65.0, 788.0,
];
/// What the output holds before the launch.
const OUT: &[f32] = &[f32::NAN; 128];
/// The definition's values. A cell outside the space keeps what it held.
const EXPECTED: &[f32] = &[
    3667395.0, 3526628.0, 3885860.0, 2645893.0, 4000446.0, 2887848.0, 3542101.0, 3521571.0,
    5055525.0, 5407954.0, 4941966.0, 4307684.0, 6033100.0, 4429568.0, 5714533.0, 5277741.0,
    4005447.0, 4281939.0, 4107948.0, 2983510.0, 4815672.0, 3420035.0, 4319164.0, 3814763.0,
    2988600.0, 2843181.0, 3505535.0, 2801249.0, 3608532.0, 3447818.0, 2561095.0, 4011012.0,
    3159249.0, 3683666.0, 3412321.0, 3552828.0, 4413874.0, 3909487.0, 4590749.0, 3924006.0,
    3717504.0, 4215503.0, 5016762.0, 3847206.0, 4575005.0, 4006353.0, 4473158.0, 4899765.0,
    3929650.0, 3992878.0, 3911912.0, 3454356.0, 4959481.0, 4003776.0, 4349198.0, 4659468.0,
    3229476.0, 3787213.0, 4174474.0, 3547916.0, 4244569.0, 3971254.0, 4226814.0, 4186555.0,
    4241013.0, 4721604.0, 4478511.0, 3174165.0, 5104541.0, 4192547.0, 4554832.0, 4567252.0,
    4441727.0, 5117576.0, 5727749.0, 4246924.0, 5387703.0, 4754290.0, 5438351.0, 5871118.0,
    3142502.0, 3428123.0, 4035844.0, 3320721.0, 4119039.0, 4044153.0, 3389728.0, 4387374.0,
    3561346.0, 4129125.0, 3795679.0, 2719724.0, 4480783.0, 3605716.0, 4322901.0, 3752453.0,
    3201936.0, 3764913.0, 3554391.0, 2815469.0, 3874666.0, 3251152.0, 3627457.0, 3797007.0,
    3642041.0, 3869081.0, 4330595.0, 2376880.0, 4076359.0, 3284667.0, 3789430.0, 4076086.0,
    3752463.0, 3770047.0, 3944894.0, 3441104.0, 4578528.0, 3803846.0, 3675018.0, 4291713.0,
    2814534.0, 3059891.0, 3368008.0, 2122738.0, 3429410.0, 3358456.0, 2805149.0, 3479851.0,
];

/// The buffers of a case that the DSL is free to refuse, or why it did: by an error, by a panic on
/// the host, or by a panic while the kernel is expanded.
fn launched_unless_refused(client: &Client) -> Result<Vec<Buffer>, String> {
    let launch = std::panic::AssertUnwindSafe(|| launch_case(client));
    let buffers = match std::panic::catch_unwind(launch) {
        Ok(Ok(buffers)) => buffers,
        Ok(Err(refusal)) => {
            fail_if_past_the_device(&refusal);
            return Err(refusal.to_string());
        }
        Err(_) => return Err("a panic on the host".into()),
    };
    match client.read_one(buffers[0].handle.clone()) {
        Ok(_) => Ok(buffers),
        Err(error) if expansion_panicked(&error) => Err(error.to_string()),
        Err(error) => panic!("launch failed: {error}"),
    }
}

fn expansion_panicked(error: &cubecl::server::ServerError) -> bool {
    use cubecl::server::{LaunchError, ServerError};
    match error {
        ServerError::Unwritten { root, .. } => expansion_panicked(root),
        ServerError::Several { errors, .. } => errors.iter().any(expansion_panicked),
        ServerError::Launch(LaunchError::CompilationError(error)) => {
            matches!(error, cubecl::CompilationError::ExpansionPanicked { .. })
        }
        _ => false,
    }
}

/// A device that is too small for the case shows neither the fault nor its fix.
fn fail_if_past_the_device(refusal: &launch::Refusal) {
    use launch::Refusal::*;
    let is_past = matches!(
        refusal,
        CubePastDevice { .. }
            | CubeShapePastDevice { .. }
            | GridPastDevice { .. }
            | SharedMemoryPastDevice { .. }
            | FillersWithoutBarriers { .. }
            | PlanesUnavailable
    );
    assert!(!is_past, "no device: this one cannot run the case: {refusal}");
}

/// An element type, and how a value is stored in it.
struct Element {
    kind: ElemType,
    bytes: usize,
    encode: fn(f64) -> u32,
    decode: fn(u32) -> f64,
}

/// A buffer on the device, and what it should hold after the launch.
struct Buffer {
    name: &'static str,
    element: Element,
    shape: Vec<usize>,
    strides: Vec<usize>,
    handle: cubecl::server::Handle,
    /// The offset of each cell, row-major.
    offsets: Vec<usize>,
    /// The bits in its gaps and in the margin after it, which must stay.
    gap: u32,
    /// The value of each cell, and how far from that it may be.
    expected: Vec<(f64, f64)>,
}

impl Buffer {
    /// A buffer that holds `cells`, and should still hold them afterwards.
    fn new(
        client: &Client,
        name: &'static str,
        element: Element,
        shape: &[usize],
        strides: &[usize],
        cells: &[impl Copy + Into<f64>],
        gap: f64,
    ) -> Self {
        let mut offsets = vec![0];
        for (&extent, &stride) in shape.iter().zip(strides) {
            let row = |first: usize| (0..extent).map(move |index| first + index * stride);
            offsets = offsets.into_iter().flat_map(row).collect();
        }
        let used = (offsets[offsets.len() - 1] + 1) * element.bytes;
        let gap = (element.encode)(gap);
        let mut memory = vec![gap; (used.next_multiple_of(256) + 256) / element.bytes];
        for (&offset, &value) in offsets.iter().zip(cells) {
            memory[offset] = (element.encode)(value.into());
        }
        let stored = |bits: &u32| bits.to_le_bytes().into_iter().take(element.bytes);
        let bytes: Vec<u8> = memory.iter().flat_map(stored).collect();
        Self {
            name,
            shape: shape.into(),
            strides: strides.into(),
            handle: client.create_from_slice(&bytes),
            expected: offsets.iter().map(|&at| ((element.decode)(memory[at]), 0.0)).collect(),
            element,
            offsets,
            gap,
        }
    }

    fn should_hold(self, cells: &[impl Copy + Into<f64>]) -> Self {
        Self { expected: cells.iter().map(|&value| (value.into(), 0.0)).collect(), ..self }
    }

    fn binding(&self) -> TensorBinding {
        let strides = self.strides[..].into();
        let shape = self.shape[..].into();
        // SAFETY: the memory was sized from this shape and these strides.
        unsafe { TensorBinding::from_raw_parts(self.handle.clone(), strides, shape) }
    }

    fn arg(&self, width: usize, spec: &TileSpec) -> TileArgLaunch {
        TileArgLaunch::new(self.binding().into_tensor_arg(), self.element.kind, width, spec.clone())
    }

    /// The position of a cell along each dimension.
    fn position(&self, cell: usize) -> Vec<usize> {
        let inner = |dim: usize| self.shape[dim + 1..].iter().product::<usize>();
        (0..self.shape.len()).map(|dim| cell / inner(dim) % self.shape[dim]).collect()
    }

    /// Asserts that its cells hold what they should, and that nothing else in it changed.
    fn check(&self, client: &Client) {
        let name = self.name;
        let read = client.read_one(self.handle.clone());
        let bytes = read.unwrap_or_else(|error| panic!("launch failed: {error}"));
        let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        let mut memory: Vec<u32> = bytes.chunks(self.element.bytes).map(bits).collect();
        for (cell, &(wanted, bound)) in self.expected.iter().enumerate() {
            let found = (self.element.decode)(memory[self.offsets[cell]]);
            let both_nan = found.is_nan() && wanted.is_nan();
            assert!(
                found == wanted || both_nan || (found - wanted).abs() <= bound,
                "wrong value: {name}{:?} is {found}, and should be {wanted}",
                self.position(cell),
            );
        }
        for &offset in &self.offsets {
            memory[offset] = self.gap;
        }
        if let Some(offset) = memory.iter().position(|&bits| bits != self.gap) {
            panic!("wrong value: offset {offset} of {name} is outside its cells, and was written");
        }
    }
}

const F32: Element = Element {
    kind: ElemType::Float(cubecl::ir::FloatKind::F32),
    bytes: 4,
    encode: |value| (value as f32).to_bits(),
    decode: |bits| f32::from_bits(bits).into(),
};

/// Every value in this test is exactly an f16, so encoding never rounds.
const F16: Element = Element {
    kind: ElemType::Float(cubecl::ir::FloatKind::F16),
    bytes: 2,
    encode: |value| {
        let magnitude = match value.abs() {
            size if size.is_nan() => 0x7e00,
            f64::INFINITY => 0x7c00,
            size if size < 2f64.powi(-14) => (size * 2f64.powi(24)) as u32,
            size => ((size as f32).to_bits() - (112 << 23)) >> 13,
        };
        u32::from(value.is_sign_negative()) << 15 | magnitude
    },
    decode: |bits| {
        let fraction = f64::from(bits & 1023);
        let size = match bits >> 10 & 31 {
            0 => fraction * 2f64.powi(-24),
            31 if fraction == 0.0 => f64::INFINITY,
            31 => f64::NAN,
            exponent => (1024.0 + fraction) * 2f64.powi(exponent as i32 - 25),
        };
        if bits >> 15 == 0 { size } else { -size }
    },
};
