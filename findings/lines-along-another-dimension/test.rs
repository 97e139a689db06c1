// Lines are read along an operand's last dimension, so that must be its last axis, and contiguous.
// Class: misuse
// Upstream: cubecl-tile layout/projection/base.rs:15
// Group: cpu
// Fails: and should be
// Replay: tilecheck check case.toml --backend cpu
// Written by `tilecheck export`. It needs cubecl 0.12.0-pre.1 with the features `tile` and `cpu`.

use cubecl::prelude::*;
use cubecl::tile::*;

const A0: Axis = Axis(0); // m
const A1: Axis = Axis(1); // k

#[cube(launch)]
fn kernel<Sum: Numeric, Out: Numeric>(
    lhs: &TileArg<'_>,
    out: &mut TileArg<'_>,
    space: Partitioning,
    #[define(Sum, Out)] _types: [ElemType; 2],
) {
    let lhs = lhs.tile(&space);
    let sums = out.tile(&space);
    let walk = space.walk();
    for region in walk {
        let region = &region;
        let lhs = lhs.at(region);
        let sums = sums.at(region);
        let mut leaf = sums.clone();
        leaf.reduce_axis(&lhs, Monoid::Sum);
    }
}

#[test]
fn gives_the_definition() {
    let client = cubecl::Device::cpu().unwrap().client();
    let space = Space::new(&[(A0, 2), (A1, 2)]);
    let levels = Levels::leaf(&[(A0, 2)]).cubes(&[A0]).build();
    let concrete = Partitioning::new(space.clone(), levels.clone());
    let grid =
        launch::Grid::Stated { cube_count: concrete.cube_count(), cube_dim: concrete.cube_dim(1) };
    let partitioning = Partitioning::new(space.clone().with_dynamic(&[]), levels);
    let launcher = Launcher::new(&client, partitioning, &space, grid).unwrap();

    let lhs_buffer = Buffer::new(
        &client,
        &[(1, 4), (2, 2), (2, 1)],
        4,
        0xffed0000,
        /* 923.0, 374.0, 4.0, 91.0 */ &[0x4466c000, 0x43bb0000, 0x40800000, 0x42b60000],
    );
    let projection = Projection::new(
        &[A0, A1],
        &[
            layout::PhysicalAxisMap::affine(&[(A0, 1)]),
            layout::PhysicalAxisMap::affine(&[(A1, 1)]),
            layout::PhysicalAxisMap::affine(&[(A0, 1)]),
        ],
    );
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

    let out_buffer =
        Buffer::new(&client, &[(2, 1)], 4, 0xffed0000, /* nan */ &[0x7fed0000; 2]);
    let projection = Projection::direct(&[A0]);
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

    let types = [f32::elem_type_native(), f32::elem_type_native()];
    kernel::launch(
        &client,
        launcher.cube_count(),
        launcher.cube_dim(),
        lhs,
        out,
        launcher.partitioning_arg(),
        types,
    );
    out_buffer.expect(
        &client,
        /* 927.0, 465.0 */ &[0x4467c000, 0x43e88000],
        0.0,
        |bits| f32::from_bits(bits).into(),
    );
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
