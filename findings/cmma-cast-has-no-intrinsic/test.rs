// A tf32 or bf16 `cmma` is drained into f16 by an intrinsic that does not exist, and the module
// fails to compile.
// Class: defect
// Upstream: cubecl-tile tile/kind/plane/cmma.rs:279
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
    let sums =
        sink.accumulator::<Sum>(&lhs, &rhs, comptime!(Instruction::Cmma), Semiring::SUM_PROD);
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
    let space = Space::new(&[(M, 16), (N, 16), (K, 8)]);
    let levels = Levels::leaf(&[(M, 16), (N, 16), (K, 8)]).walk_every(&[K]).build();
    let grid = launch::Grid::FromLevels;
    let partitioning = Partitioning::new(space.clone(), levels);
    let launcher = Launcher::new(client, partitioning, &space, grid)?;

    let lhs = Buffer::new(client, "lhs", TF32, &[16, 8], &[8, 1], LHS, f64::NAN);
    let projection = Projection::direct(&[M, K]);
    let lhs_spec = launcher
        .arg(lhs.binding(), lhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let rhs = Buffer::new(client, "rhs", TF32, &[8, 16], &[16, 1], RHS, f64::NAN);
    let projection = Projection::direct(&[K, N]);
    let rhs_spec = launcher
        .arg(rhs.binding(), rhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let out =
        Buffer::new(client, "out", F16, &[16, 16], &[16, 1], OUT, -54016.0).should_hold(EXPECTED);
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
    46.0, 68.0, 27.0, 22.0, 39.0, 70.0, 31.0, 34.0, 22.0, 26.0, 26.0, 31.0, 63.0, 21.0, 45.0, 45.0,
    59.0, 82.0, 48.0, 45.0, 73.0, 79.0, 16.0, 29.0, 11.0, 60.0, 53.0, 81.0, 36.0, 77.0, 28.0, 54.0,
    36.0, 5.0, 70.0, 62.0, 33.0, 51.0, 25.0, 72.0, 71.0, 40.0, 54.0, 62.0, 40.0, 61.0, 72.0, 63.0,
    75.0, 45.0, 69.0, 59.0, 48.0, 71.0, 82.0, 22.0, 73.0, 26.0, 50.0, 47.0, 6.0, 29.0, 61.0, 46.0,
    30.0, 43.0, 77.0, 75.0, 79.0, 8.0, 45.0, 18.0, 57.0, 16.0, 44.0, 35.0, 16.0, 40.0, 81.0, 19.0,
    15.0, 24.0, 21.0, 6.0, 45.0, 43.0, 35.0, 47.0, 69.0, 34.0, 44.0, 1.0, 79.0, 6.0, 35.0, 54.0,
    74.0, 38.0, 40.0, 52.0, 44.0, 73.0, 3.0, 61.0, 73.0, 3.0, 36.0, 59.0, 25.0, 21.0, 39.0, 70.0,
    74.0, 35.0, 3.0, 59.0, 11.0, 24.0, 1.0, 69.0, 64.0, 57.0, 83.0, 41.0, 18.0, 30.0, 51.0, 81.0,
];
const RHS: &[f32] = &[
    24.0, 6.0, 1.0, 15.0, 20.0, 14.0, 47.0, 22.0, 64.0, 58.0, 83.0, 21.0, 18.0, 50.0, 77.0, 21.0,
    58.0, 77.0, 13.0, 65.0, 38.0, 24.0, 67.0, 59.0, 70.0, 54.0, 69.0, 9.0, 46.0, 40.0, 14.0, 46.0,
    58.0, 23.0, 73.0, 81.0, 46.0, 47.0, 3.0, 82.0, 28.0, 47.0, 49.0, 62.0, 56.0, 53.0, 83.0, 46.0,
    72.0, 71.0, 77.0, 77.0, 6.0, 76.0, 16.0, 14.0, 46.0, 33.0, 37.0, 52.0, 60.0, 59.0, 42.0, 72.0,
    53.0, 78.0, 51.0, 7.0, 25.0, 33.0, 68.0, 22.0, 50.0, 73.0, 17.0, 56.0, 39.0, 83.0, 45.0, 66.0,
    28.0, 48.0, 42.0, 21.0, 30.0, 26.0, 67.0, 74.0, 63.0, 45.0, 45.0, 84.0, 73.0, 53.0, 42.0, 20.0,
    66.0, 47.0, 83.0, 58.0, 12.0, 36.0, 28.0, 27.0, 37.0, 11.0, 85.0, 45.0, 81.0, 84.0, 67.0, 55.0,
    76.0, 79.0, 80.0, 33.0, 5.0, 76.0, 69.0, 32.0, 72.0, 13.0, 48.0, 52.0, 4.0, 85.0, 1.0, 41.0,
];
/// What the output holds before the launch.
const OUT: &[f32] = &[f32::NAN; 256];
/// The definition's values. A cell outside the space keeps what it held.
const EXPECTED: &[f32] = &[
    16848.0, 18240.0, 14816.0, 13656.0, 8496.0, 12024.0, 17712.0, 15512.0, 19424.0, 15112.0,
    18720.0, 15624.0, 16064.0, 20192.0, 14464.0, 13992.0, 16096.0, 16528.0, 16072.0, 11488.0,
    5780.0, 12176.0, 13408.0, 10176.0, 14760.0, 11552.0, 14040.0, 13576.0, 12720.0, 19296.0,
    12296.0, 13984.0, 21536.0, 23488.0, 18784.0, 17616.0, 11304.0, 15712.0, 21840.0, 19520.0,
    24240.0, 21024.0, 22112.0, 20240.0, 20256.0, 25488.0, 19264.0, 18928.0, 22672.0, 23744.0,
    22608.0, 19872.0, 9240.0, 18544.0, 18112.0, 18240.0, 21696.0, 16144.0, 19696.0, 20816.0,
    20288.0, 24544.0, 16272.0, 18928.0, 19984.0, 18496.0, 21648.0, 16432.0, 7516.0, 17408.0,
    14560.0, 15176.0, 18432.0, 13608.0, 17488.0, 19360.0, 15840.0, 23024.0, 16624.0, 16192.0,
    24992.0, 23552.0, 24928.0, 20624.0, 9808.0, 19488.0, 20336.0, 18576.0, 24752.0, 18144.0,
    26160.0, 22304.0, 21952.0, 29632.0, 22368.0, 20688.0, 24272.0, 22432.0, 24240.0, 21488.0,
    11160.0, 17904.0, 19520.0, 20016.0, 24080.0, 19856.0, 26928.0, 22816.0, 24608.0, 29200.0,
    25264.0, 21072.0, 18192.0, 15288.0, 17952.0, 16160.0, 7012.0, 14208.0, 13312.0, 13296.0,
    17744.0, 12552.0, 20848.0, 15216.0, 15608.0, 21184.0, 17728.0, 14632.0, 21824.0, 20672.0,
    21520.0, 19184.0, 9072.0, 16576.0, 14128.0, 14680.0, 17952.0, 17008.0, 18400.0, 17744.0,
    18720.0, 24016.0, 19376.0, 20144.0, 16128.0, 13544.0, 16912.0, 14432.0, 6648.0, 11840.0,
    11792.0, 12400.0, 15296.0, 11496.0, 19152.0, 14776.0, 16512.0, 19760.0, 17584.0, 13568.0,
    12872.0, 13776.0, 13088.0, 8744.0, 5284.0, 9664.0, 12640.0, 10176.0, 13144.0, 9568.0, 12080.0,
    12296.0, 10824.0, 16128.0, 9712.0, 10496.0, 17024.0, 16480.0, 15304.0, 11376.0, 7548.0,
    12056.0, 16152.0, 12000.0, 17584.0, 15064.0, 17440.0, 13848.0, 11904.0, 21600.0, 15688.0,
    14584.0, 19248.0, 19872.0, 17936.0, 14848.0, 8704.0, 15872.0, 19152.0, 16280.0, 22208.0,
    17264.0, 19872.0, 18976.0, 15968.0, 23360.0, 17040.0, 15920.0, 18064.0, 16008.0, 18272.0,
    13936.0, 5656.0, 15368.0, 13712.0, 10960.0, 17664.0, 12144.0, 18256.0, 15416.0, 12952.0,
    21568.0, 15816.0, 14656.0, 14792.0, 14904.0, 12464.0, 11088.0, 4656.0, 12768.0, 13920.0,
    9016.0, 17056.0, 11064.0, 15552.0, 11392.0, 9184.0, 16880.0, 10552.0, 11640.0, 23920.0,
    21232.0, 22912.0, 20928.0, 9880.0, 18640.0, 17984.0, 18736.0, 22800.0, 16320.0, 24704.0,
    19168.0, 18224.0, 26544.0, 19904.0, 18656.0,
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

const TF32: Element = Element {
    kind: ElemType::Float(cubecl::ir::FloatKind::TF32),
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
