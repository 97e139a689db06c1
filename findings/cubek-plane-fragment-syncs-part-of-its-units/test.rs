// Without tensor cores, the plane fragment matmul shares a stage among 32 units and orders them by
// `sync_plane`, so they race on a device whose planes are narrower.
// Class: defect
// Upstream: cubek-matmul kernels/dense/routines/plane/fragment/base.rs:257
// Group: cubek
// Fails: data-race
// Replay: scripts/exported cubek-plane-fragment-syncs-part-of-its-units
// It needs cubecl 0.12.0-pre.1, cubek 0.4.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::server::Handle;
use cubek::matmul::kernels::tensor::{PlainTensor, StoredTensor};
use cubek::matmul::kernels::{
    MatmulRoutine, PlaneFragmentMatmulRoutine, PlaneFragmentMatmulRoutineSettings,
};
use cubek::std::Hardware;
use tilecheck_sim::{Config, Profile, Simulator};

fn matrix(handle: &Handle, rows: usize, columns: usize) -> PlainTensor {
    let (shape, strides) = ([rows, columns].into(), [columns, 1].into());
    let binding = unsafe { TensorBinding::from_raw_parts(handle.clone(), strides, shape) };
    PlainTensor::new(binding, f32::elem_type_native())
}

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::VariablePlane));
    let client = simulator.client();
    // The device picks a plane's size from the launch, so several counts of rows are tried.
    for rows in 1..=5 {
        let ones = client.create_from_slice(f32::as_bytes(&[1.0; 64]));
        let out = client.create_from_slice(f32::as_bytes(&vec![0.0; rows * 8]));
        if let Err(error) = PlaneFragmentMatmulRoutine.launch_into(
            &Hardware::from_client(&client),
            &client,
            StoredTensor::Plain(matrix(&ones, rows, 8)),
            StoredTensor::Plain(matrix(&ones, 8, 8)),
            matrix(&out, rows, 8),
            &PlaneFragmentMatmulRoutineSettings::DEFAULT,
        ) {
            println!("refused: {error:?}");
            return;
        }

        let bytes = client.read_one(out).unwrap();
        if let Some(hazard) = simulator.take_hazards().first() {
            panic!("{}", hazard.render());
        }
        for (at, found) in f32::from_bytes(&bytes).iter().enumerate() {
            assert!(*found == 8.0, "wrong value: element {at} is {found}, and should be 8");
        }
    }
}
