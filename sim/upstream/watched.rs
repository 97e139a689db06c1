//! The simulator as a runtime that says, when a test's process ends, what the test did on it.

use std::sync::Once;

use cubecl_common::device::DeviceId;
use cubecl_ir::TargetProperties;
use cubecl_runtime::client::Client;
use cubecl_runtime::runtime::Runtime;
use cubecl_zspace::{Shape, Strides};
use tilecheck_sim::{SimDevice, SimRuntime, SimServer};

unsafe extern "C" {
    fn atexit(function: extern "C" fn()) -> std::ffi::c_int;
}

#[derive(Clone, Debug)]
pub struct Watched;

impl Runtime for Watched {
    type Server = SimServer;
    type Device = SimDevice;

    fn client(device: &SimDevice) -> Client {
        static REGISTERED: Once = Once::new();
        // SAFETY: the function takes no arguments, and lives as long as the process.
        REGISTERED.call_once(|| assert_eq!(unsafe { atexit(at_exit) }, 0));
        SimRuntime::client(device)
    }

    fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
        SimRuntime::can_read_tensor(shape, strides)
    }

    fn target_properties() -> TargetProperties {
        SimRuntime::target_properties()
    }

    /// One device, since the profiles are not peers that can exchange data.
    fn enumerate_devices(_: u16) -> Vec<DeviceId> {
        vec![cubecl_common::device::Device::to_id(&SimDevice::default())]
    }
}

extern "C" fn at_exit() {
    // This thread's own storage is gone by now, and a client needs some.
    std::thread::spawn(report).join().expect("the report is printed");
}

fn report() {
    let simulator = SimDevice::default().simulator();
    for hazard in simulator.take_hazards() {
        println!("{}", hazard.render());
    }
    println!("simulated steps: {}", simulator.steps());
}
