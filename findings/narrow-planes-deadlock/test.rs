// Planes that have stages of their own must be as wide as the device's, or one that waits for the
// cube stops the others in its warp.
// Class: misuse
// Upstream: cubecl-tile space/partition/compute_scope.rs:51
// Group: gpu
// Fails: does not end
// Replay: tilecheck check case.toml --timeout 20 --backend cuda
// Written by `tilecheck export`. It needs cubecl 0.12.0-pre.1 with the features `tile` and `cuda`.

use cubecl::prelude::*;
use cubecl::tile::*;

const A0: Axis = Axis(0); // m
const A1: Axis = Axis(1); // k
const A2: Axis = Axis(2); // n

#[cube(launch)]
fn kernel<Sum: Numeric, Out: Numeric>(
    lhs: &TileArg<'_>,
    rhs: &TileArg<'_>,
    out: &mut TileArg<'_>,
    extra: &mut TileArg<'_>,
    counters: &[Atomic<u32>],
    space: Partitioning,
    #[define(Sum, Out)] _types: [ElemType; 2],
) {
    let lhs = lhs.tile(&space);
    let rhs = rhs.tile(&space);
    let relay = extra.relay::<Const<1>>(&space, counters);
    if !relay.has_turn() {
        terminate!();
    }
    let sums = relay.tile();
    let sink = sums.clone();
    let sums = sink.accumulator::<Sum>(
        &lhs.at(&space.walk().region(0usize)),
        &rhs.at(&space.walk().region(0usize)),
        comptime!(Instruction::Registers { config: RegisterBlock::new(16) }),
        Semiring::SUM_PROD,
    );
    let walk = space.walk();
    for region in walk {
        let region = &region;
        let lhs = lhs.at(region);
        let rhs = rhs.at(region);
        let walk = region.walk();
        for region in walk {
            let region = &region;
            let lhs = lhs.at(region);
            let rhs = rhs.at(region);
            let sums = sums.at(region);
            let walk = region.walk();
            for region in walk {
                let region = &region;
                let lhs = lhs.at(region);
                let rhs = rhs.at(region);
                let sums = sums.at(region);
                let walk = region.walk();
                let mut stages =
                    Stages::smem(&walk, &lhs, &rhs, StageStorage::Strided, 1usize, None);
                stages.pipelined(walk, |slot, region| {
                    let sums = sums.at(region);
                    slot.consume(|lhs, rhs| {
                        let lhs = lhs.clone();
                        let rhs = rhs.clone();
                        let mut leaf = sums.clone();
                        leaf.mma(&lhs, &rhs);
                    });
                });
            }
        }
    }
    relay.take();
    sums.drained_into(&sink);
    relay.pass(&mut out.tile(&space));
}

#[test]
fn gives_the_definition() {
    let client = cubecl::Device::cuda(0).unwrap().client();
    let space = Space::new(&[(A0, 3), (A1, 8), (A2, 6)]);
    let levels = Levels::leaf(&[(A0, 1), (A2, 2), (A1, 4)])
        .walk(&[(A1, 2)])
        .planes_across(A0, 2)
        .walk_every(&[])
        .cubes(&[A2, A1])
        .across(A1, 1)
        .build();
    let concrete = Partitioning::new(space.clone(), levels.clone());
    let grid =
        launch::Grid::Stated { cube_count: concrete.cube_count(), cube_dim: concrete.cube_dim(1) };
    let partitioning = Partitioning::new(space.clone().with_dynamic(&[A0, A1, A2]), levels);
    let launcher = Launcher::new(&client, partitioning, &space, grid).unwrap();

    let lhs_buffer = Buffer::new(
        &client,
        &[(3, 10), (8, 1)],
        4,
        0xffed0000,
        /* 923.0, 374.0, 4.0, 91.0, 656.0, 29.0, 864.0, 427.0, 129.0, 830.0, 393.0, 845.0, ... */
        &[
            0x4466c000, 0x43bb0000, 0x40800000, 0x42b60000, 0x44240000, 0x41e80000, 0x44580000,
            0x43d58000, 0x43010000, 0x444f8000, 0x43c48000, 0x44534000, 0x44188000, 0x43770000,
            0x43140000, 0x43e48000, 0x44360000, 0x44014000, 0x43e68000, 0x439f8000, 0x439a0000,
            0x43db0000, 0x43e60000, 0x445b4000,
        ],
    );
    let projection = Projection::direct(&[A0, A1]);
    let spec = launcher
        .arg(lhs_buffer.binding.clone(), f32::elem_type_native())
        .gathered(projection)
        .vectorize(2)
        .build()
        .unwrap()
        .spec;
    let lhs = TileArgLaunch::new(
        lhs_buffer.binding.clone().into_tensor_arg(),
        f32::elem_type_native(),
        2,
        spec.clone(),
    );

    let rhs_buffer = Buffer::new(
        &client,
        &[(6, 8), (8, 1)],
        4,
        0xffed0000,
        /* 464.0, 15.0, 98.0, 112.0, 675.0, 883.0, 690.0, 279.0, 122.0, 191.0, 353.0, 531.0, ... */
        &[
            0x43e80000, 0x41700000, 0x42c40000, 0x42e00000, 0x4428c000, 0x445cc000, 0x442c8000,
            0x438b8000, 0x42f40000, 0x433f0000, 0x43b08000, 0x4404c000, 0x432b0000, 0x42500000,
            0x43ec0000, 0x43220000, 0x43490000, 0x439d0000, 0x446b0000, 0x43b68000, 0x438a0000,
            0x44790000, 0x43580000, 0x44674000, 0x4441c000, 0x440b4000, 0x43c30000, 0x447bc000,
            0x44568000, 0x42100000, 0x43a98000, 0x44554000, 0x43330000, 0x437e0000, 0x442a4000,
            0x43920000, 0x43b80000, 0x445e0000, 0x43350000, 0x44308000, 0x41c00000, 0x43eb8000,
            0x43ab8000, 0x445a4000, 0x43270000, 0x445a8000, 0x43d18000, 0x443e8000,
        ],
    );
    let projection = Projection::direct(&[A2, A1]);
    let spec = launcher
        .arg(rhs_buffer.binding.clone(), f32::elem_type_native())
        .gathered(projection)
        .vectorize(2)
        .build()
        .unwrap()
        .spec;
    let rhs = TileArgLaunch::new(
        rhs_buffer.binding.clone().into_tensor_arg(),
        f32::elem_type_native(),
        2,
        spec.clone(),
    );

    let out_buffer =
        Buffer::new(&client, &[(3, 7), (6, 1)], 4, 0xffed0000, /* nan */ &[0x7fed0000; 18]);
    let projection = Projection::direct(&[A0, A2]);
    let spec = launcher
        .arg(out_buffer.binding.clone(), f32::elem_type_native())
        .gathered(projection)
        .vectorize(1)
        .build()
        .unwrap()
        .spec;
    let out = TileArgLaunch::new(
        out_buffer.binding.clone().into_tensor_arg(),
        f32::elem_type_native(),
        1,
        spec.clone(),
    );
    let extra = TileArgLaunch::new(
        dense(&client, &[3, 6], 4, &[]),
        f32::elem_type_native(),
        1,
        spec.clone(),
    );
    let zeros = client.create_from_slice(&vec![0; 4 * concrete.relay_counters()]);
    let counters = unsafe { BufferArg::from_raw_parts(zeros, concrete.relay_counters()) };

    let types = [f32::elem_type_native(), f32::elem_type_native()];
    kernel::launch(
        &client,
        launcher.cube_count(),
        launcher.cube_dim(),
        lhs,
        rhs,
        out,
        extra,
        counters,
        launcher.partitioning_arg(),
        types,
    );
    out_buffer.expect(&client, /* 1628166.0, 824439.0, 1131473.0, 2237859.0, 1014515.0, 1101409.0, 1064934.0, 1022736.0, 1833459.0, 2538735.0, 1541530.0, 1994504.0, ... */ &[0x49c6c030, 0x49494770, 0x498a1e88, 0x4a08968c, 0x4977af30, 0x49867308, 0x4981ff30, 0x4979b100, 0x49dfcf98, 0x4a1af3bc, 0x49bc2cd0, 0x49f37840, 0x49c142b0, 0x4968fd30, 0x4a0bc9a8, 0x4a1adc74, 0x49e4b0a8, 0x49f34498], 0.0, |bits| f32::from_bits(bits).into());
}

/// A buffer of `size`-byte elements, with poison in its gaps and in a margin after it.
/// Each of its `dims` is an extent and a stride.
struct Buffer {
    binding: TensorBinding,
    handle: cubecl::server::Handle,
    addresses: Vec<usize>,
    before: Vec<u32>,
    size: usize,
}

impl Buffer {
    fn new(client: &Client, dims: &[(usize, usize)], size: usize, gap: u32, cells: &[u32]) -> Self {
        let mut addresses = vec![0];
        for &(extent, stride) in dims {
            let row = |first: usize| (0..extent).map(move |at| first + at * stride);
            addresses = addresses.into_iter().flat_map(row).collect();
        }
        let mut before = vec![gap; (addresses[cells.len() - 1] + 65).next_multiple_of(8)];
        addresses.iter().zip(cells).for_each(|(&at, &bits)| before[at] = bits);
        let bytes = before.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size));
        let handle = client.create_from_slice(&bytes.collect::<Vec<_>>());
        let (shape, strides): (Vec<_>, Vec<_>) = dims.iter().copied().unzip();
        let (shape, strides) = (shape[..].into(), strides[..].into());
        let binding = unsafe { TensorBinding::from_raw_parts(handle.clone(), strides, shape) };
        Self { binding, handle, addresses, before, size }
    }

    /// Asserts that its cells hold `cells`, and that nothing else in it changed.
    fn expect(mut self, client: &Client, cells: &[u32], tolerance: f64, value: fn(u32) -> f64) {
        self.addresses.iter().zip(cells).for_each(|(&at, &bits)| self.before[at] = bits);
        let bytes = client.read_one(self.handle).unwrap();
        for (at, (found, wanted)) in bytes.chunks(self.size).zip(self.before).enumerate() {
            let found = found.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let (a, b) = (value(found), value(wanted));
            let agree = a == b || (a - b).abs() <= tolerance || a.is_nan() && b.is_nan();
            assert!(agree, "element {at} is {a}, and should be {b}");
        }
    }
}

/// A row-major tensor that starts with `entries`.
fn dense(client: &Client, shape: &[usize], size: usize, entries: &[u32]) -> TensorArg {
    let mut bytes = u32::as_bytes(entries).to_vec();
    bytes.resize((shape.iter().product::<usize>() * size).next_multiple_of(4), 0xff);
    let strides: Vec<usize> = (1..=shape.len()).map(|dim| shape[dim..].iter().product()).collect();
    unsafe {
        TensorArg::from_raw_parts(
            client.create_from_slice(&bytes),
            strides[..].into(),
            shape.into(),
        )
    }
}
