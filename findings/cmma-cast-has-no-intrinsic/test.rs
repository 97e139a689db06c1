// A tf32 or bf16 `cmma` is drained into f16 by an intrinsic that does not exist, and the module
// fails to compile.
// Class: defect
// Upstream: cubecl-tile tile/kind/plane/cmma.rs:279
// Group: gpu
// Fails: launch failed
// Replay: tilecheck check case.toml --backend cuda
// Written by `tilecheck export`. It needs cubecl 0.12.0-pre.1 with the features `tile` and `cuda`.

use cubecl::prelude::*;
use cubecl::tile::*;

const A0: Axis = Axis(0); // m
const A1: Axis = Axis(1); // n
const A2: Axis = Axis(2); // k

#[cube(launch)]
fn kernel<Sum: Numeric, Out: Numeric>(
    lhs: &TileArg<'_>,
    rhs: &TileArg<'_>,
    out: &mut TileArg<'_>,
    space: Partitioning,
    #[define(Sum, Out)] _types: [ElemType; 2],
) {
    let lhs = lhs.tile(&space);
    let rhs = rhs.tile(&space);
    let sums = out.tile(&space);
    let sink = sums.clone();
    let sums =
        sink.accumulator::<Sum>(&lhs, &rhs, comptime!(Instruction::Cmma), Semiring::SUM_PROD);
    let walk = space.walk();
    let mut stages = Stages::smem(&walk, &lhs, &rhs, StageStorage::Strided, 1usize, None);
    stages.pipelined(walk, |slot, region| {
        let sums = sums.at(region);
        slot.consume(|lhs, rhs| {
            let lhs = lhs.clone();
            let rhs = rhs.clone();
            let mut leaf = sums.clone();
            leaf.mma(&lhs, &rhs);
        });
    });
    sums.drained_into(&sink);
}

#[test]
fn gives_the_definition() {
    let client = cubecl::Device::cuda(0).unwrap().client();
    let space = Space::new(&[(A0, 16), (A1, 16), (A2, 8)]);
    let levels = Levels::leaf(&[(A0, 16), (A1, 16), (A2, 8)]).walk_every(&[A2]).build();
    let grid = launch::Grid::FromLevels;
    let partitioning = Partitioning::new(space.clone().with_dynamic(&[]), levels);
    let launcher = Launcher::new(&client, partitioning, &space, grid).unwrap();

    let lhs_buffer = Buffer::new(
        &client,
        &[(16, 8), (8, 1)],
        4,
        0xffed0000,
        /* 46.0, 68.0, 27.0, 22.0, 39.0, 70.0, 31.0, 34.0, 22.0, 26.0, 26.0, 31.0, ... */
        &[
            0x42380000, 0x42880000, 0x41d80000, 0x41b00000, 0x421c0000, 0x428c0000, 0x41f80000,
            0x42080000, 0x41b00000, 0x41d00000, 0x41d00000, 0x41f80000, 0x427c0000, 0x41a80000,
            0x42340000, 0x42340000, 0x426c0000, 0x42a40000, 0x42400000, 0x42340000, 0x42920000,
            0x429e0000, 0x41800000, 0x41e80000, 0x41300000, 0x42700000, 0x42540000, 0x42a20000,
            0x42100000, 0x429a0000, 0x41e00000, 0x42580000, 0x42100000, 0x40a00000, 0x428c0000,
            0x42780000, 0x42040000, 0x424c0000, 0x41c80000, 0x42900000, 0x428e0000, 0x42200000,
            0x42580000, 0x42780000, 0x42200000, 0x42740000, 0x42900000, 0x427c0000, 0x42960000,
            0x42340000, 0x428a0000, 0x426c0000, 0x42400000, 0x428e0000, 0x42a40000, 0x41b00000,
            0x42920000, 0x41d00000, 0x42480000, 0x423c0000, 0x40c00000, 0x41e80000, 0x42740000,
            0x42380000, 0x41f00000, 0x422c0000, 0x429a0000, 0x42960000, 0x429e0000, 0x41000000,
            0x42340000, 0x41900000, 0x42640000, 0x41800000, 0x42300000, 0x420c0000, 0x41800000,
            0x42200000, 0x42a20000, 0x41980000, 0x41700000, 0x41c00000, 0x41a80000, 0x40c00000,
            0x42340000, 0x422c0000, 0x420c0000, 0x423c0000, 0x428a0000, 0x42080000, 0x42300000,
            0x3f800000, 0x429e0000, 0x40c00000, 0x420c0000, 0x42580000, 0x42940000, 0x42180000,
            0x42200000, 0x42500000, 0x42300000, 0x42920000, 0x40400000, 0x42740000, 0x42920000,
            0x40400000, 0x42100000, 0x426c0000, 0x41c80000, 0x41a80000, 0x421c0000, 0x428c0000,
            0x42940000, 0x420c0000, 0x40400000, 0x426c0000, 0x41300000, 0x41c00000, 0x3f800000,
            0x428a0000, 0x42800000, 0x42640000, 0x42a60000, 0x42240000, 0x41900000, 0x41f00000,
            0x424c0000, 0x42a20000,
        ],
    );
    let projection = Projection::direct(&[A0, A2]);
    let spec = launcher
        .arg(lhs_buffer.binding.clone(), ElemType::Float(cubecl::ir::FloatKind::TF32))
        .gathered(projection)
        .vectorize(1)
        .build()
        .unwrap()
        .spec;
    let lhs = TileArgLaunch::new(
        lhs_buffer.binding.clone().into_tensor_arg(),
        ElemType::Float(cubecl::ir::FloatKind::TF32),
        1,
        spec.clone(),
    );

    let rhs_buffer = Buffer::new(
        &client,
        &[(8, 16), (16, 1)],
        4,
        0xffed0000,
        /* 24.0, 6.0, 1.0, 15.0, 20.0, 14.0, 47.0, 22.0, 64.0, 58.0, 83.0, 21.0, ... */
        &[
            0x41c00000, 0x40c00000, 0x3f800000, 0x41700000, 0x41a00000, 0x41600000, 0x423c0000,
            0x41b00000, 0x42800000, 0x42680000, 0x42a60000, 0x41a80000, 0x41900000, 0x42480000,
            0x429a0000, 0x41a80000, 0x42680000, 0x429a0000, 0x41500000, 0x42820000, 0x42180000,
            0x41c00000, 0x42860000, 0x426c0000, 0x428c0000, 0x42580000, 0x428a0000, 0x41100000,
            0x42380000, 0x42200000, 0x41600000, 0x42380000, 0x42680000, 0x41b80000, 0x42920000,
            0x42a20000, 0x42380000, 0x423c0000, 0x40400000, 0x42a40000, 0x41e00000, 0x423c0000,
            0x42440000, 0x42780000, 0x42600000, 0x42540000, 0x42a60000, 0x42380000, 0x42900000,
            0x428e0000, 0x429a0000, 0x429a0000, 0x40c00000, 0x42980000, 0x41800000, 0x41600000,
            0x42380000, 0x42040000, 0x42140000, 0x42500000, 0x42700000, 0x426c0000, 0x42280000,
            0x42900000, 0x42540000, 0x429c0000, 0x424c0000, 0x40e00000, 0x41c80000, 0x42040000,
            0x42880000, 0x41b00000, 0x42480000, 0x42920000, 0x41880000, 0x42600000, 0x421c0000,
            0x42a60000, 0x42340000, 0x42840000, 0x41e00000, 0x42400000, 0x42280000, 0x41a80000,
            0x41f00000, 0x41d00000, 0x42860000, 0x42940000, 0x427c0000, 0x42340000, 0x42340000,
            0x42a80000, 0x42920000, 0x42540000, 0x42280000, 0x41a00000, 0x42840000, 0x423c0000,
            0x42a60000, 0x42680000, 0x41400000, 0x42100000, 0x41e00000, 0x41d80000, 0x42140000,
            0x41300000, 0x42aa0000, 0x42340000, 0x42a20000, 0x42a80000, 0x42860000, 0x425c0000,
            0x42980000, 0x429e0000, 0x42a00000, 0x42040000, 0x40a00000, 0x42980000, 0x428a0000,
            0x42000000, 0x42900000, 0x41500000, 0x42400000, 0x42500000, 0x40800000, 0x42aa0000,
            0x3f800000, 0x42240000,
        ],
    );
    let projection = Projection::direct(&[A2, A1]);
    let spec = launcher
        .arg(rhs_buffer.binding.clone(), ElemType::Float(cubecl::ir::FloatKind::TF32))
        .gathered(projection)
        .vectorize(1)
        .build()
        .unwrap()
        .spec;
    let rhs = TileArgLaunch::new(
        rhs_buffer.binding.clone().into_tensor_arg(),
        ElemType::Float(cubecl::ir::FloatKind::TF32),
        1,
        spec.clone(),
    );

    let out_buffer =
        Buffer::new(&client, &[(16, 16), (16, 1)], 2, 0xff68, /* nan */ &[0x7f68; 256]);
    let projection = Projection::direct(&[A0, A1]);
    let spec = launcher
        .arg(out_buffer.binding.clone(), ElemType::Float(cubecl::ir::FloatKind::F16))
        .gathered(projection)
        .vectorize(1)
        .build()
        .unwrap()
        .spec;
    let out = TileArgLaunch::new(
        out_buffer.binding.clone().into_tensor_arg(),
        ElemType::Float(cubecl::ir::FloatKind::F16),
        1,
        spec.clone(),
    );

    let types = [f32::elem_type_native(), ElemType::Float(cubecl::ir::FloatKind::F16)];
    kernel::launch(
        &client,
        launcher.cube_count(),
        launcher.cube_dim(),
        lhs,
        rhs,
        out,
        launcher.partitioning_arg(),
        types,
    );
    out_buffer.expect(&client, /* 16848.0, 18240.0, 14816.0, 13656.0, 8496.0, 12024.0, 17712.0, 15512.0, 19424.0, 15112.0, 18720.0, 15624.0, ... */ &[0x741d, 0x7474, 0x733c, 0x72ab, 0x7026, 0x71df, 0x7453, 0x7393, 0x74be, 0x7361, 0x7492, 0x73a1, 0x73d8, 0x74ee, 0x7310, 0x72d5, 0x73dc, 0x7409, 0x73d9, 0x719c, 0x6da5, 0x71f2, 0x728c, 0x70f8, 0x7335, 0x71a4, 0x72db, 0x72a1, 0x7236, 0x74b6, 0x7201, 0x72d4, 0x7542, 0x75bc, 0x7496, 0x744d, 0x7185, 0x73ac, 0x7555, 0x74c4, 0x75eb, 0x7522, 0x7566, 0x74f1, 0x74f2, 0x7639, 0x74b4, 0x749f, 0x7589, 0x75cc, 0x7585, 0x74da, 0x7083, 0x7487, 0x746c, 0x7474, 0x754c, 0x73e2, 0x74cf, 0x7515, 0x74f4, 0x75fe, 0x73f2, 0x749f, 0x74e1, 0x7484, 0x7549, 0x7403, 0x6f57, 0x7440, 0x731c, 0x7369, 0x7480, 0x72a5, 0x7445, 0x74ba, 0x73bc, 0x759f, 0x740f, 0x73e8, 0x761a, 0x75c0, 0x7616, 0x7509, 0x70ca, 0x74c2, 0x74f7, 0x7489, 0x760b, 0x746e, 0x7663, 0x7572, 0x755c, 0x773c, 0x7576, 0x750d, 0x75ed, 0x757a, 0x75eb, 0x753f, 0x7173, 0x745f, 0x74c4, 0x74e3, 0x75e1, 0x74d9, 0x7693, 0x7592, 0x7602, 0x7721, 0x762b, 0x7525, 0x7471, 0x7377, 0x7462, 0x73e4, 0x6ed9, 0x72f0, 0x7280, 0x727e, 0x7455, 0x7221, 0x7517, 0x736e, 0x739f, 0x752c, 0x7454, 0x7325, 0x7554, 0x750c, 0x7541, 0x74af, 0x706e, 0x740c, 0x72e6, 0x732b, 0x7462, 0x7427, 0x747e, 0x7455, 0x7492, 0x75dd, 0x74bb, 0x74eb, 0x73e0, 0x729d, 0x7421, 0x730c, 0x6e7e, 0x71c8, 0x71c2, 0x720e, 0x7378, 0x719d, 0x74ad, 0x7337, 0x7408, 0x74d3, 0x744b, 0x72a0, 0x7249, 0x72ba, 0x7264, 0x7045, 0x6d29, 0x70b8, 0x722c, 0x70f8, 0x726b, 0x70ac, 0x71e6, 0x7201, 0x7149, 0x73e0, 0x70be, 0x7120, 0x7428, 0x7406, 0x7379, 0x718e, 0x6f5f, 0x71e3, 0x73e3, 0x71dc, 0x744b, 0x735b, 0x7442, 0x72c3, 0x71d0, 0x7546, 0x73a9, 0x731f, 0x74b3, 0x74da, 0x7461, 0x7340, 0x7040, 0x73c0, 0x74ad, 0x73f3, 0x756c, 0x7437, 0x74da, 0x74a2, 0x73cc, 0x75b4, 0x7429, 0x73c6, 0x7469, 0x73d1, 0x7476, 0x72ce, 0x6d86, 0x7381, 0x72b2, 0x715a, 0x7450, 0x71ee, 0x7475, 0x7387, 0x7253, 0x7544, 0x73b9, 0x7328, 0x7339, 0x7347, 0x7216, 0x716a, 0x6c8c, 0x723c, 0x72cc, 0x7067, 0x742a, 0x7167, 0x7398, 0x7190, 0x707c, 0x741f, 0x7127, 0x71af, 0x75d7, 0x752f, 0x7598, 0x751c, 0x70d3, 0x748d, 0x7464, 0x7493, 0x7591, 0x73f8, 0x7608, 0x74ae, 0x7473, 0x767b, 0x74dc, 0x748e], 0.0, |bits| from_f16(bits));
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

fn from_f16(bits: u32) -> f64 {
    let (sign, fraction) = (if bits >> 15 == 0 { 1.0 } else { -1.0 }, f64::from(bits & 1023));
    match (bits >> 10 & 31) as i32 {
        0 => sign * fraction * 2f64.powi(-24),
        31 => sign * f64::INFINITY / if fraction == 0.0 { 1.0 } else { f64::INFINITY },
        exponent => sign * (1024.0 + fraction) * 2f64.powi(exponent - 25),
    }
}
