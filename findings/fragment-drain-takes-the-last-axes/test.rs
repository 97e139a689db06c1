// A fragment that is written cell by cell takes the output's last two axes for its rows and
// columns, though its columns may be two axes.
// Class: defect
// Upstream: cubecl-tile tile/kind/plane/mma/base.rs:861
// Group: gpu
// Fails: and should be
// Replay: tilecheck check case.toml --backend cuda
// Written by `tilecheck export`.
// It needs cubecl 0.12.0-pre.1 with its feature `tile`, and its feature `cuda`.

use cubecl::prelude::*;
use cubecl::tile::*;

const M: Axis = Axis(0);
const NB: Axis = Axis(1);
const N: Axis = Axis(2);
const K: Axis = Axis(3);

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
    for region0 in space.walk() {
        let lhs = lhs.at(&region0);
        let rhs = rhs.at(&region0);
        let sums = sums.at(&region0);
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
        let mut leaf = sums.clone();
        leaf.mma(&lhs, &rhs);
        sums.drained_into(&sink);
    }
}

/// Launches the case, and gives each buffer with what it should then hold.
fn launch_case(client: &Client) -> Result<Vec<Buffer>, launch::Refusal> {
    let space = Space::new(&[(M, 16), (NB, 2), (N, 8), (K, 16)]);
    let levels = Levels::leaf(&[(M, 16), (NB, 1), (N, 8), (K, 16)]).cubes(&[NB]).build();
    let concrete = Partitioning::new(space.clone(), levels.clone());
    let grid =
        launch::Grid::Stated { cube_count: concrete.cube_count(), cube_dim: concrete.cube_dim(32) };
    let partitioning = Partitioning::new(space.clone(), levels);
    let launcher = Launcher::new(client, partitioning, &space, grid)?;

    let lhs = Buffer::new(client, "lhs", F16, &[16, 16], &[16, 1], LHS, f64::NAN);
    let projection = Projection::direct(&[M, K]);
    let lhs_spec = launcher
        .arg(lhs.binding(), lhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let rhs = Buffer::new(client, "rhs", F16, &[16, 2, 8], &[16, 8, 1], RHS, f64::NAN);
    let projection = Projection::direct(&[K, NB, N]);
    let rhs_spec = launcher
        .arg(rhs.binding(), rhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let out = Buffer::new(client, "out", F32, &[16, 2, 8], &[16, 8, 1], OUT, -54016.0)
        .should_hold(EXPECTED);
    let projection = Projection::direct(&[M, NB, N]);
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
    257.0, 273.0, 526.0, 372.0, 544.0, 557.0, 65.0, 788.0, 784.0, 449.0, 830.0, 564.0, 988.0,
    397.0, 562.0, 944.0, 128.0, 536.0, 561.0, 49.0, 802.0, 314.0, 710.0, 66.0, 357.0, 586.0, 729.0,
    962.0, 805.0, 160.0, 282.0, 195.0, 631.0, 361.0, 326.0, 31.0, 254.0, 460.0, 724.0, 743.0,
    285.0, 303.0, 626.0, 403.0, 488.0, 226.0, 801.0, 343.0, 569.0, 803.0, 252.0, 200.0, 163.0,
    395.0, 270.0, 592.0, 190.0, 170.0, 304.0, 643.0, 425.0, 141.0, 737.0, 610.0, 303.0, 944.0,
    586.0, 703.0, 545.0, 325.0, 593.0, 267.0, 144.0, 321.0, 612.0, 590.0, 168.0, 783.0, 768.0,
    585.0, 504.0, 643.0, 561.0, 221.0, 744.0, 907.0, 184.0, 31.0, 402.0, 891.0, 553.0, 337.0,
    966.0, 338.0, 898.0, 27.0, 46.0, 716.0, 348.0, 186.0, 703.0, 215.0, 372.0, 18.0, 860.0, 722.0,
    944.0, 494.0, 514.0, 464.0, 288.0, 370.0, 681.0, 584.0, 566.0, 597.0, 29.0, 473.0, 907.0,
    894.0, 93.0, 737.0, 728.0, 790.0, 154.0, 760.0, 185.0, 782.0, 612.0, 623.0, 807.0, 778.0,
    664.0, 805.0, 516.0, 571.0,
];
/// What the output holds before the launch.
const OUT: &[f32] = &[f32::NAN; 256];
/// The definition's values. A cell outside the space keeps what it held.
const EXPECTED: &[f32] = &[
    3793412.0, 4447424.0, 4743869.0, 4261836.0, 4912108.0, 3187143.0, 4580724.0, 3663400.0,
    3012127.0, 4336280.0, 3741370.0, 2840898.0, 3386675.0, 3326095.0, 4245302.0, 3757090.0,
    3527486.0, 3950198.0, 4078853.0, 3414588.0, 4511523.0, 2789963.0, 3622065.0, 2958981.0,
    2584672.0, 3701422.0, 3498539.0, 2601927.0, 3536544.0, 2956358.0, 3257971.0, 2882736.0,
    3099376.0, 3964734.0, 4497487.0, 3516632.0, 4312077.0, 3400304.0, 4306050.0, 3795596.0,
    2749805.0, 4267237.0, 3411106.0, 2231915.0, 4116341.0, 3643287.0, 3395598.0, 2782276.0,
    4438418.0, 4686375.0, 4793016.0, 3845129.0, 5605986.0, 3662480.0, 4579399.0, 3954241.0,
    3391496.0, 3994396.0, 4227706.0, 3354331.0, 3978698.0, 3951660.0, 3682209.0, 4699444.0,
    5250354.0, 5306751.0, 5911835.0, 4329189.0, 5692217.0, 4579635.0, 5196949.0, 5009175.0,
    3715157.0, 5380587.0, 5173763.0, 4062941.0, 4541062.0, 4159910.0, 5222528.0, 4699507.0,
    4456857.0, 5046289.0, 5491615.0, 4138894.0, 5298664.0, 3465083.0, 4565990.0, 3876680.0,
    3481298.0, 4071947.0, 3537491.0, 2915172.0, 3402835.0, 3715171.0, 4246960.0, 4649869.0,
    4009847.0, 4716182.0, 5431692.0, 4503836.0, 4666069.0, 3785913.0, 4463808.0, 4595646.0,
    3297519.0, 4218372.0, 4016960.0, 3289946.0, 3844068.0, 4062651.0, 4316798.0, 4376627.0,
    3133516.0, 3553959.0, 3679116.0, 3605466.0, 4513022.0, 3407989.0, 4044312.0, 3281236.0,
    2868829.0, 3429884.0, 3705808.0, 2351352.0, 3612080.0, 3466881.0, 3381780.0, 3202180.0,
    2821601.0, 3235644.0, 3552268.0, 2864510.0, 3408107.0, 3228886.0, 3248724.0, 3028493.0,
    2444624.0, 3319611.0, 3415260.0, 2295986.0, 2642148.0, 2791584.0, 3564326.0, 3163348.0,
    3823725.0, 4507938.0, 4620312.0, 3849286.0, 5342076.0, 3298924.0, 4579382.0, 4122572.0,
    2896802.0, 4211769.0, 3952278.0, 3281728.0, 4262605.0, 3806152.0, 3666324.0, 4198502.0,
    4926588.0, 4876551.0, 5458400.0, 3723915.0, 5149250.0, 3943919.0, 4738975.0, 4436841.0,
    3550430.0, 4770420.0, 4147075.0, 3251793.0, 4118581.0, 4087889.0, 4198842.0, 3991479.0,
    4263409.0, 4901930.0, 5385104.0, 5036520.0, 5635146.0, 4286413.0, 5246361.0, 4917591.0,
    3653561.0, 4856840.0, 4765857.0, 3434848.0, 4394092.0, 4327599.0, 5159643.0, 4666002.0,
    4040211.0, 4559130.0, 4447441.0, 3785310.0, 5437638.0, 3862568.0, 4579977.0, 3386863.0,
    3243541.0, 4609286.0, 4544076.0, 3010918.0, 4048727.0, 3654895.0, 4362439.0, 3921771.0,
    3060027.0, 3618067.0, 3832887.0, 3484190.0, 4432325.0, 3125293.0, 4017420.0, 3339093.0,
    2954833.0, 3436313.0, 3298669.0, 2365064.0, 3292538.0, 3474374.0, 3308134.0, 3473390.0,
    4451420.0, 4511076.0, 4571076.0, 4491250.0, 5780662.0, 3786215.0, 5237734.0, 4113715.0,
    3524731.0, 4558163.0, 4802843.0, 3705920.0, 4154985.0, 4217745.0, 4170197.0, 4729012.0,
    3093451.0, 3431006.0, 3983743.0, 3127627.0, 3512188.0, 3150854.0, 3675561.0, 3667772.0,
    2370515.0, 3631858.0, 3322489.0, 2471750.0, 3435089.0, 3041264.0, 3051480.0, 2598862.0,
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
