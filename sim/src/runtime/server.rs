//! CubeCL's server traits, over an engine that the simulator's owner can reach too.

use std::any::Any;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cubecl_common::bytes::Bytes;
use cubecl_common::device::{DeviceId, DeviceService, ServiceId};
use cubecl_common::profile::ProfileDuration;
use cubecl_core::CubeKernel;
use cubecl_core::ir::interfaces::TypedExt;
use cubecl_core::ir::types::MatrixIdent;
use cubecl_core::ir::{ContiguousElements, MmaProperties, TargetProperties};
use cubecl_environment::backtrace::BackTrace;
use cubecl_environment::future::DynFut;
use cubecl_environment::stream::StreamId;
use cubecl_server::allocator::{ContiguousMemoryLayoutPolicy, PitchedMemoryLayoutPolicy};
use cubecl_server::execution::LaunchMode;
use cubecl_server::logging::ServerLogger;
use cubecl_server::memory_management::{
    ManagedMemoryHandle, MemoryAllocationMode, StreamMemoryReport,
};
use cubecl_server::server::{
    BufferBinding, CopyDescriptor, CubeCount, IoError, KernelArguments, ProfileError,
    ProfilingToken, Server, ServerCommunication, ServerError, ServerStorage, ServerUtilities,
};
use cubecl_server::storage::ManagedResource;
use cubecl_server::timestamp_profiler::TimestampProfiler;

use super::engine::Engine;
use super::storage::NoStorage;
use crate::device::{Ability, Config, Profile};
use crate::witness::Witness;

/// An engine that a server and its simulator share.
#[derive(Clone, Debug)]
pub struct SharedEngine(Arc<Mutex<Engine>>);

impl SharedEngine {
    pub fn new(config: Config) -> Self {
        Self(Arc::new(Mutex::new(Engine::new(config))))
    }

    /// The engine of a device that the `Runtime` names, which lives as long as the process.
    pub fn of_device(id: DeviceId) -> Self {
        static ENGINES: Mutex<BTreeMap<DeviceId, SharedEngine>> = Mutex::new(BTreeMap::new());
        let profile = Profile::ALL.get(usize::from(id.index_id)).copied().unwrap_or_default();
        let mut engines = ENGINES.lock().unwrap_or_else(PoisonError::into_inner);
        engines.entry(id).or_insert_with(|| Self::new(Config::new(profile))).clone()
    }

    pub fn lock(&self) -> MutexGuard<'_, Engine> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The server behind a simulator's client.
#[derive(Debug)]
pub struct SimServer {
    engine: SharedEngine,
    utilities: Arc<ServerUtilities>,
    profiler: TimestampProfiler,
    /// Under `cargo tilecheck test`, it takes each hazard at once.
    witness: Option<&'static Witness>,
}

/// NVIDIA's layout of matrices in registers, which is the only one that the simulator has.
pub fn target_properties() -> TargetProperties {
    let contiguous_elements = ContiguousElements::new(|context, ident, matrix| match ident {
        MatrixIdent::A | MatrixIdent::B => 32 / matrix.deref(context).elem_ty.size_bits(context),
        MatrixIdent::Accumulator => 2,
    });
    TargetProperties { mma: MmaProperties { contiguous_elements, ..MmaProperties::default() } }
}

impl SimServer {
    pub(super) fn new(id: DeviceId, engine: SharedEngine) -> Self {
        let properties = engine.lock().properties.clone();
        let alignment = properties.memory.alignment as usize;
        let logger = Arc::new(ServerLogger::default());
        let layout = ContiguousMemoryLayoutPolicy::new(alignment);
        let service = ServiceId::of::<Self>(id);
        let (mut utilities, _) =
            ServerUtilities::init(service, "sim", properties, target_properties(), logger, layout);
        // A tensor map needs aligned rows, so CUDA pads them.
        if engine.lock().config.device.has(Ability::TensorMaps) {
            utilities.layout_policy = Box::new(PitchedMemoryLayoutPolicy::new(alignment));
        }
        let profiler = TimestampProfiler::default();
        Self { engine, utilities: Arc::new(utilities), profiler, witness: None }
    }

    /// A server for tests that know nothing of it. They declare no buffer, so an undefined value
    /// that a kernel stored is a hazard when the host reads it.
    pub(crate) fn witnessed(id: DeviceId, config: Config, witness: &'static Witness) -> Self {
        let engine = SharedEngine::new(config);
        engine.lock().all_are_outputs = true;
        Self { witness: Some(witness), ..Self::new(id, engine) }
    }

    /// Gives a result to the thread that waits for it, after any reports that are due to it.
    fn answer<T: Send + 'static>(&self, result: T) -> DynFut<T> {
        let witness = self.witness;
        let stream = StreamId::current();
        Box::pin(async move {
            if let Some(witness) = witness {
                witness.deliver(stream);
            }
            result
        })
    }
}

impl DeviceService for SimServer {
    fn init(id: DeviceId) -> Self {
        Self::new(id, SharedEngine::of_device(id))
    }

    fn utilities(&self) -> Arc<dyn Any + Send + Sync> {
        self.utilities.clone()
    }
}

impl ServerCommunication for SimServer {}

impl Server for SimServer {
    fn logger(&self) -> Arc<ServerLogger> {
        self.utilities.logger.clone()
    }

    fn utilities(&self) -> Arc<ServerUtilities> {
        self.utilities.clone()
    }

    fn initialize_memory(
        &mut self,
        memory: ManagedMemoryHandle,
        size: u64,
        _: StreamId,
    ) -> Result<(), ServerError> {
        self.engine.lock().heap.allocate(memory, size);
        Ok(())
    }

    fn read(
        &mut self,
        descriptors: Vec<CopyDescriptor>,
        _: StreamId,
    ) -> DynFut<Result<Vec<Bytes>, ServerError>> {
        let Engine { heap, journal, .. } = &mut *self.engine.lock();
        if let Some(witness) = self.witness {
            for descriptor in &descriptors {
                witness.found(journal.take_read(heap, descriptor));
            }
        }
        let read =
            descriptors.iter().map(|descriptor| heap.read(descriptor).map(Bytes::from_bytes_vec));
        self.answer(read.collect())
    }

    fn write(&mut self, descriptors: Vec<(CopyDescriptor, Bytes)>, _: StreamId) {
        for (descriptor, data) in descriptors {
            self.engine.lock().heap.write(&descriptor, &data);
        }
    }

    fn sync(
        &mut self,
        handles: Vec<BufferBinding>,
        stream: StreamId,
    ) -> DynFut<Result<(), ServerError>> {
        let checked = self.check(handles, stream);
        self.answer(checked)
    }

    fn check(&mut self, handles: Vec<BufferBinding>, _: StreamId) -> Result<(), ServerError> {
        let heap = &mut self.engine.lock().heap;
        handles.iter().try_for_each(|handle| heap.check(handle))
    }

    unsafe fn launch(
        &mut self,
        kernel: Box<dyn CubeKernel>,
        count: CubeCount,
        arguments: KernelArguments,
        _: StreamId,
        mode: LaunchMode,
    ) {
        if mode.discards_launch() {
            return;
        }
        let engine = &mut *self.engine.lock();
        let outcome = engine.launch(&*kernel, &count, &arguments);
        let Some(witness) = self.witness else { return };
        match outcome {
            Ok(()) => witness.ran(),
            Err(failure) => witness.failed(failure.reason()),
        }
        witness.found(engine.journal.take_certain(&engine.heap));
    }

    fn flush(&mut self, _: StreamId) -> Result<(), ServerError> {
        Ok(())
    }

    fn memory_report(&mut self, stream: StreamId) -> Option<StreamMemoryReport> {
        Some(StreamMemoryReport {
            stream,
            pools: self.engine.lock().heap.report(),
            auxiliary: Vec::new(),
        })
    }

    fn memory_cleanup(&mut self, _: StreamId) -> Result<(), ServerError> {
        Ok(())
    }

    fn start_profile(&mut self, _: StreamId) -> Result<ProfilingToken, ServerError> {
        Ok(self.profiler.start())
    }

    fn end_profile(
        &mut self,
        _: StreamId,
        token: ProfilingToken,
    ) -> Result<ProfileDuration, ProfileError> {
        self.profiler.stop(token)
    }

    fn allocation_mode(&mut self, mode: MemoryAllocationMode, _: StreamId) {
        self.engine.lock().heap.is_persistent = matches!(mode, MemoryAllocationMode::Persistent);
    }
}

impl ServerStorage for SimServer {
    type Storage = NoStorage;

    fn get_resource(
        &mut self,
        _: BufferBinding,
        _: StreamId,
    ) -> Result<ManagedResource<Infallible>, ServerError> {
        Err(IoError::UnsupportedIoOperation { backtrace: BackTrace::capture() }.into())
    }
}
