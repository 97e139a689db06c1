// A pool of pages asks a launch-wide level whether it overhangs the pool's own box, which lacks
// the level's other axes.
// Class: defect
// Upstream: cubecl-tile tile/kind/memory/access.rs:731
// Group: cpu
// Fails: axis not present
// Replay: tilecheck check case.toml --backend cpu
// Written by `tilecheck export`.
// It needs cubecl 0.12.0-pre.1 with its feature `tile`, and its feature `cpu`.

use cubecl::prelude::*;
use cubecl::tile::*;

const B: Axis = Axis(0);
const M: Axis = Axis(1);
const N: Axis = Axis(2);
const K: Axis = Axis(3);

#[cube(launch)]
fn kernel(lhs: &TileArg<'_>, rhs: &TileArg<'_>, out: &mut TileArg<'_>, space: Partitioning) {
    let lhs = lhs.tile(&space);
    let rhs = rhs.tile(&space);
    let sums = out.tile(&space);
    for region0 in space.walk() {
        let lhs = lhs.at(&region0);
        let rhs = rhs.at(&region0);
        let sums = sums.at(&region0);
        let mut leaf = sums.accumulating(comptime!(RegisterBlock::new(16)), Semiring::SUM_PROD);
        leaf.mm(&lhs, &rhs);
    }
}

/// Launches the case, and gives each buffer with what it should then hold.
fn launch_case(client: &Client) -> Result<Vec<Buffer>, launch::Refusal> {
    let space = Space::new(&[(B, 2), (M, 2), (N, 1), (K, 2)]);
    let levels = Levels::leaf(&[(B, 1), (M, 1), (N, 1), (K, 2)])
        .launch_units(&[M, N, B], space::UnitCube { plane_width: 2, planes: 1 })
        .build();
    let concrete = Partitioning::new(space.clone(), levels.clone());
    let grid =
        launch::Grid::Stated { cube_count: concrete.cube_count(), cube_dim: concrete.cube_dim(2) };
    let partitioning = Partitioning::new(space.clone(), levels);
    let launcher = Launcher::new(client, partitioning, &space, grid)?;

    let lhs = Buffer::new(client, "lhs", F32, &[2, 2, 2], &[4, 2, 1], LHS, f64::NAN);
    let projection = Projection::direct(&[B, M, K]);
    let lhs_spec = launcher
        .arg(lhs.binding(), lhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let rhs = Buffer::new(client, "rhs", F32, &[2, 2, 1], &[2, 1, 1], RHS, f64::NAN);
    let projection = Projection::direct(&[B, K, N]);
    let rhs_spec = launcher
        .arg(rhs.binding(), rhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let out = Buffer::new(client, "out", F32, &[2, 2, 1], &[2, 1, 1], OUT, -54016.0)
        .should_hold(EXPECTED);
    let projection = Projection::direct(&[B, M, N]);
    let out_spec = launcher
        .arg(out.binding(), out.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let lhs_arg = lhs.arg(1, &lhs_spec);
    let rhs_pages = table(client, &[B, K], &[2, 1], &[1, 0]);
    let rhs_arg = rhs.arg(1, &rhs_spec).indexed(rhs_pages, Indexing::Coordinate(B))?;
    kernel::launch(
        client,
        launcher.cube_count(),
        launcher.cube_dim(),
        lhs_arg,
        rhs_arg,
        out.arg(1, &out_spec),
        launcher.partitioning_arg(),
    );
    Ok(vec![out, lhs, rhs])
}

#[test]
fn gives_the_definition() {
    let client = std::panic::catch_unwind(open).expect("no device: `cpu` did not open");
    // To refuse this case is as good a fix as to compute it.
    let buffers = match launched_unless_refused(&client) {
        Ok(buffers) => buffers,
        Err(why) if why.contains("axis not present") => panic!("an accident: {why:?}"),
        Err(why) => return println!("refused: {why}"),
    };
    for buffer in buffers {
        buffer.check(&client);
    }
}

fn open() -> Client {
    cubecl::Device::cpu().unwrap().client()
}

const LHS: &[f32] = &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0];
const RHS: &[f32] = &[1.0, 2.0, 4.0, 8.0];
/// What the output holds before the launch.
const OUT: &[f32] = &[f32::NAN; 4];
/// The definition's values. A cell outside the space keeps what it held.
const EXPECTED: &[f32] = &[20.0, 44.0, 17.0, 23.0];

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

/// An index table. It has no margin, since the DSL reads its length off its binding.
fn table(client: &Client, keys: &[Axis], shape: &[usize], entries: &[u32]) -> TileArgLaunch {
    let handle = client.create_from_slice(u32::as_bytes(entries));
    // SAFETY: there is an entry for each cell of `shape`.
    let tensor =
        unsafe { TensorArg::from_raw_parts(handle, row_major(shape)[..].into(), shape.into()) };
    TileArgLaunch::new(tensor, u32::elem_type_native(), 1, TileSpec::direct(keys))
}

fn row_major(shape: &[usize]) -> Vec<usize> {
    (1..=shape.len()).map(|dim| shape[dim..].iter().product()).collect()
}

const F32: Element = Element {
    kind: ElemType::Float(cubecl::ir::FloatKind::F32),
    bytes: 4,
    encode: |value| (value as f32).to_bits(),
    decode: |bits| f32::from_bits(bits).into(),
};
