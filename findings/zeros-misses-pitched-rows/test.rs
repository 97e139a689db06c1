// `TensorHandle::zeros` launches a unit for each cell but walks the buffer, gaps included, so the
// last rows of a pitched tensor keep their old bytes.
// Class: defect
// Upstream: cubecl-std tensor/handle.rs:168
// Group: cubek
// Fails: and should be
// Replay: scripts/exported zeros-misses-pitched-rows
// It needs cubecl 0.12.0-pre.1, and tilecheck's simulator for a device.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use tilecheck_sim::{Config, Profile, Simulator};

#[test]
fn gives_the_definition() {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let zeros = TensorHandle::zeros(&client, [64, 33], f32::elem_type_native());
    let pitch = zeros.strides()[0];
    assert!(pitch > 33, "no device: this one does not pitch rows");

    let bytes = client.read_one(zeros.handle).unwrap();
    for (row, cells) in f32::from_bytes(&bytes).chunks(pitch).enumerate() {
        let found = cells[32];
        assert!(found == 0.0, "wrong value: row {row} ends in {found}, and should be 0");
    }
}
