//! A runtime that takes the devices of a real one, and gives a simulator for each.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Mutex, PoisonError};

use cubecl_common::device::{Device, DeviceId};
use cubecl_core::client::Client;
use cubecl_core::ir::TargetProperties;
use cubecl_core::zspace::{Shape, Strides};
use cubecl_server::device::WgpuDeviceKind;
use cubecl_server::runtime::Runtime;

use crate::device::Config;
use crate::runtime::{SimDevice, SimRuntime, SimServer};
use crate::witness::Witness;

/// The type in these simulators' device ids. It is clear of the real runtimes' types, and of those
/// that a project's own copy of this crate would take.
const DEVICE_TYPE: u16 = 0x7000;

/// The simulator, as the runtime whose devices are `D`. `C` is the compiler that wgpu's runtime is
/// generic over.
pub struct StandIn<D, C = ()>(PhantomData<fn() -> (D, C)>);

impl<D, C> Clone for StandIn<D, C> {
    fn clone(&self) -> Self {
        Self(PhantomData)
    }
}

impl<D, C> fmt::Debug for StandIn<D, C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("StandIn")
    }
}

impl<D: Device, C: 'static> Runtime for StandIn<D, C> {
    type Server = SimServer;
    type Device = D;

    fn client(device: &D) -> Client {
        static CLIENTS: Mutex<BTreeMap<(TypeId, DeviceId), Client>> = Mutex::new(BTreeMap::new());
        let witness = Witness::of_process();
        let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
        let id = DeviceId { type_id: DEVICE_TYPE, index_id: clients.len() as u16 };
        let start = || {
            let SimDevice(profile) = SimDevice::default();
            Client::init(id, SimServer::witnessed(id, Config::new(profile), witness))
        };
        clients.entry((TypeId::of::<D>(), device.to_id())).or_insert_with(start).clone()
    }

    fn can_read_tensor(shape: &Shape, strides: &Strides) -> bool {
        SimRuntime::can_read_tensor(shape, strides)
    }

    fn target_properties() -> TargetProperties {
        SimRuntime::target_properties()
    }

    /// There is one device of each type.
    fn enumerate_devices(type_id: u16) -> Vec<DeviceId> {
        vec![DeviceId { type_id, index_id: 0 }]
    }

    /// wgpu's ids have the graphics API above the index, and each API has that one device.
    fn enumerate_devices_like(device: DeviceId) -> Vec<DeviceId> {
        let api = device.index_id & !(WgpuDeviceKind::MAX_INDEX as u16);
        vec![DeviceId { type_id: device.type_id, index_id: api }]
    }
}
