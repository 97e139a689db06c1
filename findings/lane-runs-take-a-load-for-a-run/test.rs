// A deep `mma` admits a load of `e2m1` that spans two axes of the sum, and takes its values to be
// consecutive terms.
// Class: defect
// Upstream: cubecl-tile tile/kind/plane/mma/lane_runs.rs:318
// Group: sim
// Fails: and should be
// Replay: tilecheck check case.toml --backend sim
// Written by `tilecheck export`.
// It needs cubecl 0.12.0-pre.1 with its feature `tile`, and the crate `tilecheck-sim`.

use cubecl::prelude::*;
use cubecl::tile::*;

const M: Axis = Axis(0);
const KB: Axis = Axis(1);
const K: Axis = Axis(2);
const N: Axis = Axis(3);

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
    let space = Space::new(&[(M, 16), (KB, 4), (K, 16), (N, 8)]);
    let levels = Levels::leaf(&[(M, 16), (KB, 4), (K, 16), (N, 8)]).cubes(&[M, N]).build();
    let concrete = Partitioning::new(space.clone(), levels.clone());
    let grid =
        launch::Grid::Stated { cube_count: concrete.cube_count(), cube_dim: concrete.cube_dim(32) };
    let partitioning = Partitioning::new(space.clone(), levels);
    let launcher = Launcher::new(client, partitioning, &space, grid)?;

    let lhs = Buffer::new(
        client,
        "lhs",
        U32,
        &[16, 2, 2, 2, 1],
        &[8, 4, 2, 1, 1],
        LHS,
        0xffffffffu32.into(),
    )
    .counting_values(&[16, 2, 2, 2, 8], &[64, 32, 16, 8, 1]);
    let projection = Projection::new(
        &[M, KB, K],
        &[
            layout::PhysicalAxisMap::of(M),
            layout::PhysicalAxisMap::of(KB),
            layout::PhysicalAxisMap::of(K),
            layout::PhysicalAxisMap::of(KB),
            layout::PhysicalAxisMap::of(K),
        ],
    );
    let mut lhs_spec = launcher
        .arg(lhs.binding(), lhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .packed(cubecl::quant::scheme::QuantValue::E2M1)
        .build()?
        .spec;
    lhs_spec.stored_tiles = Vec::from(&[(K, 8), (KB, 2)]);

    let rhs = Buffer::new(client, "rhs", F16, &[8, 4, 16], &[64, 16, 1], RHS, f64::NAN);
    let projection = Projection::direct(&[N, KB, K]);
    let rhs_spec = launcher
        .arg(rhs.binding(), rhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let lhs_scale0 =
        Buffer::new(client, "lhs_scale0", U32, &[1], &[1], LHS_SCALE0, 0xffffffffu32.into())
            .counting_values(&[4], &[1]);
    let projection = Projection::direct(&[KB]);
    let lhs_scale0_spec = launcher
        .arg(lhs_scale0.binding(), lhs_scale0.element.kind)
        .gathered(projection)
        .vectorize(4)
        .packed(cubecl::ir::types::Fp8Format::E4M3)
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

    let lhs_scale0_arg = lhs_scale0.arg(1, &lhs_scale0_spec);
    let lhs_arg = lhs.arg(2, &lhs_spec).scales(lhs_scale0_arg);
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
    Ok(vec![out, lhs, rhs, lhs_scale0])
}

#[test]
fn gives_the_definition() {
    let simulator = std::panic::catch_unwind(open).expect("no device: `sim` did not open");
    let client = simulator.client();
    // To refuse this case is as good a fix as to compute it.
    let buffers = match launched_unless_refused(&client) {
        Ok(buffers) => buffers,
        Err(why) => return println!("refused: {why}"),
    };
    // A hazard may leave every value right.
    if let Some(hazard) = simulator.take_hazards().first() {
        panic!("{}", hazard.render());
    }
    for buffer in buffers {
        buffer.check(&client);
    }
}

fn open() -> tilecheck_sim::Simulator {
    use tilecheck_sim::{Config, Profile, Simulator};
    Simulator::new(Config::new(Profile::Hopper))
}

/// Words of packed values, each with its first in the low bits.
const LHS: &[u32] = &[
    0x67225465, 0x52667275, 0x46647655, 0x42556545, 0x64225664, 0x66524565, 0x77476565, 0x75576255,
    0x65645642, 0x25664642, 0x64246426, 0x66666464, 0x64642576, 0x26227246, 0x66252726, 0x52575664,
    0x66254624, 0x57226646, 0x74667766, 0x26226764, 0x67662226, 0x56744646, 0x76422425, 0x62272666,
    0x27666266, 0x66766725, 0x24466266, 0x65746566, 0x27462624, 0x55547646, 0x66465257, 0x47567565,
    0x75255427, 0x72442255, 0x52667565, 0x66422657, 0x77265666, 0x72746622, 0x27466462, 0x26766556,
    0x56566556, 0x27765774, 0x45562646, 0x76652262, 0x74562762, 0x66242646, 0x62776667, 0x72252645,
    0x65747464, 0x65566547, 0x45762256, 0x65266762, 0x46625764, 0x26266455, 0x65546264, 0x26757445,
    0x24725265, 0x54562464, 0x64446477, 0x54462645, 0x27266667, 0x62725666, 0x72655672, 0x66464247,
    0x66277625, 0x24776442, 0x22222645, 0x52666674, 0x26424472, 0x76564644, 0x46676477, 0x24766652,
    0x47757666, 0x46674626, 0x62644476, 0x54542546, 0x44564567, 0x67645546, 0x24676464, 0x64654727,
    0x66442667, 0x72656566, 0x25644464, 0x47647555, 0x66574262, 0x25666767, 0x76264462, 0x45626246,
    0x67565622, 0x64764574, 0x76654666, 0x64645762, 0x66265624, 0x76767242, 0x44566662, 0x76677762,
    0x66266575, 0x54747274, 0x65526246, 0x45672775, 0x75645727, 0x44765655, 0x62625252, 0x67252567,
    0x24626665, 0x54265527, 0x52574672, 0x64646564, 0x24666525, 0x42274474, 0x24652756, 0x64772577,
    0x64665745, 0x66625555, 0x66642276, 0x66446664, 0x76265677, 0x64264624, 0x76444266, 0x66745664,
    0x42556665, 0x26757566, 0x47526664, 0x65666676, 0x74656426, 0x66266227, 0x56775226, 0x65766666,
];
const RHS: &[f32] = &[
    253.0, 207.0, 154.0, 149.0, 233.0, 59.0, 8.0, 5.0, 200.0, 30.0, 32.0, 29.0, 194.0, 73.0, 153.0,
    169.0, 250.0, 230.0, 103.0, 44.0, 158.0, 164.0, 247.0, 180.0, 14.0, 10.0, 149.0, 238.0, 5.0,
    191.0, 20.0, 215.0, 199.0, 77.0, 154.0, 67.0, 144.0, 225.0, 19.0, 194.0, 116.0, 240.0, 82.0,
    254.0, 126.0, 205.0, 195.0, 244.0, 156.0, 148.0, 125.0, 44.0, 103.0, 73.0, 195.0, 80.0, 138.0,
    201.0, 17.0, 191.0, 139.0, 4.0, 195.0, 97.0, 128.0, 37.0, 55.0, 116.0, 73.0, 201.0, 223.0,
    100.0, 171.0, 194.0, 58.0, 194.0, 118.0, 113.0, 39.0, 87.0, 179.0, 51.0, 29.0, 136.0, 73.0,
    232.0, 24.0, 147.0, 172.0, 50.0, 221.0, 141.0, 155.0, 36.0, 24.0, 50.0, 121.0, 113.0, 16.0,
    117.0, 63.0, 149.0, 178.0, 139.0, 16.0, 158.0, 202.0, 97.0, 74.0, 192.0, 18.0, 126.0, 90.0,
    122.0, 235.0, 27.0, 251.0, 174.0, 103.0, 106.0, 69.0, 100.0, 158.0, 164.0, 222.0, 63.0, 105.0,
    36.0, 232.0, 237.0, 159.0, 72.0, 110.0, 161.0, 215.0, 104.0, 84.0, 82.0, 108.0, 59.0, 6.0, 6.0,
    248.0, 184.0, 67.0, 41.0, 197.0, 120.0, 48.0, 181.0, 41.0, 155.0, 85.0, 19.0, 120.0, 209.0,
    62.0, 32.0, 126.0, 231.0, 110.0, 143.0, 90.0, 150.0, 127.0, 227.0, 80.0, 82.0, 241.0, 74.0,
    46.0, 222.0, 180.0, 174.0, 93.0, 59.0, 238.0, 250.0, 26.0, 134.0, 47.0, 78.0, 223.0, 200.0,
    240.0, 199.0, 244.0, 186.0, 49.0, 102.0, 73.0, 59.0, 44.0, 25.0, 162.0, 42.0, 244.0, 132.0,
    210.0, 80.0, 46.0, 26.0, 117.0, 41.0, 176.0, 169.0, 173.0, 219.0, 170.0, 176.0, 196.0, 35.0,
    70.0, 80.0, 94.0, 113.0, 112.0, 173.0, 26.0, 128.0, 135.0, 58.0, 230.0, 52.0, 132.0, 170.0,
    88.0, 7.0, 37.0, 242.0, 114.0, 14.0, 81.0, 97.0, 163.0, 161.0, 80.0, 251.0, 28.0, 239.0, 95.0,
    189.0, 6.0, 40.0, 23.0, 130.0, 35.0, 109.0, 160.0, 116.0, 148.0, 39.0, 95.0, 75.0, 53.0, 90.0,
    94.0, 218.0, 163.0, 18.0, 216.0, 86.0, 29.0, 106.0, 53.0, 141.0, 216.0, 225.0, 60.0, 213.0,
    164.0, 53.0, 135.0, 80.0, 110.0, 176.0, 146.0, 187.0, 143.0, 172.0, 249.0, 150.0, 38.0, 113.0,
    56.0, 27.0, 5.0, 183.0, 8.0, 105.0, 222.0, 187.0, 37.0, 84.0, 88.0, 71.0, 154.0, 25.0, 227.0,
    52.0, 2.0, 65.0, 129.0, 38.0, 14.0, 237.0, 62.0, 149.0, 176.0, 218.0, 41.0, 143.0, 55.0, 218.0,
    131.0, 30.0, 218.0, 64.0, 227.0, 123.0, 5.0, 91.0, 116.0, 161.0, 178.0, 106.0, 111.0, 156.0,
    14.0, 37.0, 132.0, 151.0, 2.0, 158.0, 111.0, 171.0, 165.0, 34.0, 237.0, 27.0, 22.0, 89.0,
    138.0, 126.0, 25.0, 136.0, 240.0, 207.0, 168.0, 135.0, 98.0, 104.0, 239.0, 198.0, 8.0, 41.0,
    157.0, 97.0, 202.0, 196.0, 55.0, 151.0, 225.0, 159.0, 221.0, 207.0, 144.0, 99.0, 192.0, 233.0,
    166.0, 154.0, 173.0, 74.0, 28.0, 148.0, 176.0, 173.0, 222.0, 97.0, 44.0, 163.0, 236.0, 202.0,
    89.0, 62.0, 112.0, 38.0, 60.0, 133.0, 193.0, 129.0, 88.0, 49.0, 100.0, 169.0, 204.0, 154.0,
    112.0, 226.0, 12.0, 236.0, 183.0, 221.0, 55.0, 4.0, 91.0, 191.0, 126.0, 210.0, 31.0, 37.0,
    175.0, 7.0, 245.0, 137.0, 50.0, 181.0, 140.0, 10.0, 94.0, 207.0, 71.0, 70.0, 61.0, 214.0,
    111.0, 241.0, 148.0, 97.0, 8.0, 11.0, 43.0, 2.0, 217.0, 93.0, 190.0, 9.0, 191.0, 20.0, 13.0,
    92.0, 58.0, 226.0, 116.0, 81.0, 245.0, 38.0, 130.0, 62.0, 83.0, 174.0, 17.0, 80.0, 186.0, 3.0,
    212.0, 32.0, 157.0, 30.0, 25.0, 31.0, 135.0, 127.0, 14.0, 74.0, 242.0, 45.0, 218.0, 27.0,
    218.0, 200.0, 19.0, 103.0, 189.0, 17.0, 194.0, 55.0, 56.0, 78.0, 36.0, 133.0, 234.0, 208.0,
    1.0, 4.0, 9.0, 10.0, 14.0, 2.0, 6.0, 87.0, 165.0, 186.0, 243.0, 57.0, 186.0, 65.0, 2.0, 85.0,
    77.0, 51.0, 46.0, 190.0, 180.0, 99.0, 121.0, 188.0, 66.0, 235.0, 201.0, 133.0,
];
/// Words of packed values, each with its first in the low bits.
const LHS_SCALE0: &[u32] = &[0x44383848];
/// What the output holds before the launch.
const OUT: &[f32] = &[f32::NAN; 128];
/// The definition's values. A cell outside the space keeps what it held.
const EXPECTED: &[f32] = &[
    57711.0, 57053.0, 61847.0, 48584.0, 60279.0, 59250.0, 53152.0, 49834.0, 49949.0, 47556.0,
    55612.0, 44806.0, 48870.0, 53509.0, 46616.0, 42471.0, 57111.0, 59116.0, 59352.0, 54786.0,
    60636.0, 61459.0, 53556.0, 45761.0, 63038.0, 60282.0, 64886.0, 48621.0, 58473.0, 60168.0,
    55523.0, 52078.0, 55635.0, 59240.0, 57642.0, 47707.0, 59800.0, 59938.0, 54254.0, 48314.0,
    60578.0, 51441.0, 60881.0, 51304.0, 52881.0, 56992.0, 50417.0, 47457.0, 59557.0, 56682.0,
    59788.0, 48292.0, 53592.0, 58779.0, 55155.0, 50390.0, 57092.0, 57936.0, 58506.0, 46562.0,
    54863.0, 56747.0, 46977.0, 48348.0, 53655.0, 52878.0, 57088.0, 45422.0, 51897.0, 56954.0,
    46899.0, 47676.0, 61773.0, 62682.0, 70373.0, 54306.0, 56840.0, 64117.0, 53774.0, 54992.0,
    58284.0, 54815.0, 62121.0, 46459.0, 54349.0, 57982.0, 51465.0, 44419.0, 63088.0, 64673.0,
    68886.0, 59680.0, 66914.0, 69387.0, 61439.0, 57257.0, 62724.0, 57414.0, 62810.0, 51007.0,
    61937.0, 63788.0, 52836.0, 48525.0, 57096.0, 55645.0, 59051.0, 49507.0, 59952.0, 59339.0,
    48235.0, 46297.0, 60115.0, 55694.0, 61158.0, 50735.0, 57064.0, 62362.0, 53104.0, 48913.0,
    62153.0, 54914.0, 68670.0, 50212.0, 61961.0, 65013.0, 51955.0, 53963.0,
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

const U32: Element = Element {
    kind: ElemType::UInt(cubecl::ir::UIntKind::U32),
    bytes: 4,
    encode: |value| value as u32,
    decode: f64::from,
};

impl Buffer {
    /// Words of packed values, under the shape and the strides of those values.
    fn counting_values(self, shape: &[usize], strides: &[usize]) -> Self {
        Self { shape: shape.into(), strides: strides.into(), ..self }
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
