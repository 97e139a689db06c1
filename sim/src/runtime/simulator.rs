//! The handle that a user holds: a client, and the results of its launches.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, MutexGuard};

use cubecl_common::device::DeviceId;
use cubecl_common::device_handle::DeviceHandle;
use cubecl_core::client::Client;
use cubecl_server::server::Handle;

use super::engine::Engine;
use super::server::{SharedEngine, SimServer};
use crate::device::Config;
use crate::memory::Declaration;
use crate::report::{Hazard, Severity};
use crate::stop::Stop;

/// The first of the device types that simulators take. CubeCL keeps a thread for each device id,
/// whatever its runtime, and real runtimes count their types from 0.
pub const DEVICE_TYPE: u16 = 0x8000;

/// A simulated device. Its clones are the same device, and any number can live in one process.
#[derive(Clone)]
pub struct Simulator {
    client: Client,
    engine: SharedEngine,
    /// It is dropped after the client, which would keep the thread alive.
    _thread: Option<Arc<DeviceThread>>,
}

/// Ends a device's thread, once the last client of the device is gone.
struct DeviceThread(DeviceId);

impl Drop for DeviceThread {
    fn drop(&mut self) {
        // The shutdown waits for clients that outlive the simulator, so it must not block here.
        // If no thread can be started for it, the device's own merely stays parked.
        let Self(id) = *self;
        drop(std::thread::Builder::new().spawn(move || DeviceHandle::<SimServer>::shutdown(id)));
    }
}

impl Simulator {
    /// Starts a device.
    pub fn new(config: Config) -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let number = STARTED.fetch_add(1, Ordering::Relaxed);
        let type_id = (DEVICE_TYPE + 1).wrapping_add((number >> u16::BITS) as u16);
        let id = DeviceId { type_id, index_id: number as u16 };
        let engine = SharedEngine::new(config);
        let client = Client::init(id, SimServer::new(id, engine.clone()));
        Self { client, engine, _thread: Some(Arc::new(DeviceThread(id))) }
    }

    pub(super) fn of_device(id: DeviceId) -> Self {
        Self {
            client: Client::load::<SimServer>(id),
            engine: SharedEngine::of_device(id),
            _thread: None,
        }
    }

    /// An ordinary client, to allocate with and to launch on.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// The engine, once it has done all that its clients have asked so far.
    fn settled(&self) -> MutexGuard<'_, Engine> {
        self.client.flush().expect("a simulator's flush has no way to fail");
        self.engine.lock()
    }

    /// Says where a buffer's cells are, and what they hold. Declare it after any upload to it.
    ///
    /// The handle runs from the first cell to the end of the margin after the last. Bytes that
    /// are in no cell never hold a value, whatever was uploaded to them.
    pub fn declare(&self, handle: &Handle, declaration: Declaration) {
        self.settled().heap.declare(&handle.clone().binding(), &declaration);
    }

    /// Takes the hazards of the launches so far. Each fault is listed once, up to 32 in all.
    pub fn take_hazards(&self) -> Vec<Hazard> {
        self.settled().journal.take(Severity::Hazard)
    }

    /// Takes what looked like a hazard, but does no harm on this device.
    pub fn take_notes(&self) -> Vec<Hazard> {
        self.settled().journal.take(Severity::Note)
    }

    /// Takes the reason of the last launch that ended early.
    pub fn take_stop(&self) -> Option<Stop> {
        self.settled().journal.stop.take()
    }

    /// Sets the steps that each later launch may take.
    pub fn set_step_budget(&self, steps: u64) {
        self.settled().config.step_budget = steps;
    }

    /// The steps that all its launches have taken. A core takes some 60 million a second.
    pub fn steps(&self) -> u64 {
        self.settled().journal.steps
    }

    /// Takes the most loop iterations that one unit has made in one launch, all loops together.
    pub fn longest_loop(&self) -> u64 {
        std::mem::take(&mut self.settled().journal.longest_loop)
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Simulator").field(&self.client.properties().identity.name).finish()
    }
}
