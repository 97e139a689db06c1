//! CubeCL's CPU server, held to the number of units that it says it offers.
//!
//! Every other backend refuses a larger cube. This one starts a spinning thread for each unit, and
//! a right kernel then seems to hang. A client shows no launch's size, so the server is wrapped.

use std::sync::{Arc, Mutex, PoisonError};

use cubecl::CubeKernel;
use cubecl::bytes::Bytes;
use cubecl::execution::LaunchMode;
use cubecl::future::DynFut;
use cubecl::prelude::{Client, CubeCount};
use cubecl::profile::ProfileDuration;
use cubecl::server::{
    BufferBinding, CopyDescriptor, KernelArguments, ProfileError, ProfilingToken, Server,
    ServerCommunication, ServerError, ServerStorage, ServerUtilities,
};
use cubecl_common::device::{Device, DeviceId, DeviceService, ServerUtilitiesHandle};
use cubecl_cpu::CpuDevice;
use cubecl_cpu::compute::server::CpuServer;
use cubecl_environment::stream::StreamId;
use cubecl_runtime::logging::ServerLogger;
use cubecl_runtime::memory_management::{
    ManagedMemoryHandle, MemoryAllocationMode, StreamMemoryReport,
};
use cubecl_runtime::storage::{ComputeStorage, ManagedResource};

/// Why the last launch that was left out was left out.
static OVERSIZE: Mutex<Option<String>> = Mutex::new(None);

/// A client of the CPU that leaves out a launch whose cubes are too large.
pub(super) fn client() -> Client {
    Client::load::<Limited>(CpuDevice.to_id())
}

/// Why a launch was left out since the last call, if one was.
pub(super) fn take_oversize_cube() -> Option<String> {
    OVERSIZE.lock().unwrap_or_else(PoisonError::into_inner).take()
}

#[derive(Debug)]
struct Limited(CpuServer);

impl DeviceService for Limited {
    fn init(device: DeviceId) -> Self {
        Self(CpuServer::init(device))
    }

    fn utilities(&self) -> ServerUtilitiesHandle {
        DeviceService::utilities(&self.0)
    }
}

impl ServerCommunication for Limited {}

/// Hands each of these methods on to the wrapped server.
macro_rules! delegate {
    ($(fn $name:ident($($argument:ident: $ty:ty),*) $(-> $output:ty)?;)+) => {
        $(fn $name(&mut self, $($argument: $ty),*) $(-> $output)? {
            self.0.$name($($argument),*)
        })+
    };
}

type Done = Result<(), ServerError>;

impl Server for Limited {
    unsafe fn launch(
        &mut self,
        kernel: Box<dyn CubeKernel>,
        count: CubeCount,
        bindings: KernelArguments,
        stream: StreamId,
        mode: LaunchMode,
    ) {
        let cube = kernel.id().cube_dim;
        let units = u64::from(cube.x) * u64::from(cube.y) * u64::from(cube.z);
        let most = Server::utilities(self).properties.hardware.max_units_per_cube;
        if units > most.into() {
            let reason =
                format!("the kernel's cubes have {units} units, and the device allows {most}");
            *OVERSIZE.lock().unwrap_or_else(PoisonError::into_inner) = Some(reason);
            return;
        }
        // SAFETY: the caller's promise is passed on unchanged.
        unsafe { self.0.launch(kernel, count, bindings, stream, mode) }
    }

    fn logger(&self) -> Arc<ServerLogger> {
        self.0.logger()
    }

    fn utilities(&self) -> Arc<ServerUtilities> {
        Server::utilities(&self.0)
    }

    fn stream_ids(&self) -> Vec<StreamId> {
        self.0.stream_ids()
    }

    delegate! {
        fn initialize_memory(memory: ManagedMemoryHandle, size: u64, stream: StreamId) -> Done;
        fn staging(sizes: &[usize], stream: StreamId) -> Result<Vec<Bytes>, ServerError>;
        fn read(from: Vec<CopyDescriptor>, stream: StreamId) -> DynFut<Result<Vec<Bytes>, ServerError>>;
        fn write(to: Vec<(CopyDescriptor, Bytes)>, stream: StreamId);
        fn sync(handles: Vec<BufferBinding>, stream: StreamId) -> DynFut<Done>;
        fn check(handles: Vec<BufferBinding>, stream: StreamId) -> Done;
        fn flush(stream: StreamId) -> Done;
        fn compile_queued();
        fn memory_report(stream: StreamId) -> Option<StreamMemoryReport>;
        fn memory_cleanup(stream: StreamId) -> Done;
        fn start_profile(stream: StreamId) -> Result<ProfilingToken, ServerError>;
        fn end_profile(stream: StreamId, token: ProfilingToken) -> Result<ProfileDuration, ProfileError>;
        fn abandon_profile(stream: StreamId, token: ProfilingToken);
        fn allocation_mode(mode: MemoryAllocationMode, stream: StreamId);
    }
}

type Storage = <CpuServer as ServerStorage>::Storage;
type Resource = ManagedResource<<Storage as ComputeStorage>::Resource>;

impl ServerStorage for Limited {
    type Storage = Storage;

    delegate! {
        fn get_resource(binding: BufferBinding, stream: StreamId) -> Result<Resource, ServerError>;
    }
}
