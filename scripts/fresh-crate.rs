//! The source of a user's crate, on which `install-check` tries `cargo tilecheck test`.

use cubecl::prelude::*;

#[cube(launch)]
fn reverse(out: &mut [u32]) {
    let mut stage = Shared::<[u32]>::new_slice(64usize);
    let unit = UNIT_POS as usize;
    stage[unit] = UNIT_POS;
    sync_cube();
    out[unit] = stage[63 - unit];
}

pub fn reversed(client: &Client) -> Vec<u32> {
    let out = client.empty(64 * size_of::<u32>());
    let arg = unsafe { BufferArg::from_raw_parts(out.clone(), 64) };
    reverse::launch(client, CubeCount::new_single(), CubeDim::new_1d(64), arg);
    u32::from_bytes(&client.read_one(out).unwrap()).to_vec()
}

#[test]
fn on_the_cpu() {
    assert_eq!(reversed(&cubecl::Device::cpu().unwrap().client()).len(), 64);
}

#[test]
fn on_cuda() {
    assert_eq!(reversed(&cubecl::Device::cuda(0).unwrap().client()).len(), 64);
}

#[test]
fn on_wgpu() {
    use cubecl::wgpu::{AutoGraphicsApi, WgpuDevice, init_setup};

    let device = WgpuDevice::default();
    init_setup::<AutoGraphicsApi>(&device, Default::default());
    assert_eq!(reversed(&cubecl::Device::Wgpu(device).client()).len(), 64);
}
