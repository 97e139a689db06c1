//! Takes a launch from its kernel to its findings: decodes it, checks its limits, binds it, runs it.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cubecl_core::ir::DeviceProperties;
use cubecl_core::{CompilationError, CubeKernel};
use cubecl_environment::backtrace::BackTrace;
use cubecl_server::id::KernelId;
use cubecl_server::server::{
    BufferBinding, CubeCount, KernelArguments, KernelResource, LaunchError, ServerError,
};
use cubecl_server::validation::{validate_cube_dim, validate_shared_memory, validate_units};

use super::heap::{self, Failure, Heap};
use super::journal::{Journal, Suspect};
use crate::decode::{Refusal, decode};
use crate::device::Config;
use crate::machine::{self, Binding, Launch};
use crate::program::{Program, Space};
use crate::report::{Setting, Severity};
use crate::stop::Stop;

/// The most instructions in the programs that are kept, before all are dropped.
const MOST_CACHED: usize = 1 << 19;

/// All of a simulator's state.
#[derive(Debug)]
pub struct Engine {
    pub config: Config,
    pub properties: DeviceProperties,
    pub heap: Heap,
    pub journal: Journal,
    /// Whether every buffer is an output. If not, an undefined value in one may be mere scratch.
    pub all_are_outputs: bool,
    programs: HashMap<KernelId, Arc<Program>>,
    cached_instructions: usize,
}

impl Engine {
    pub fn new(config: Config) -> Self {
        Self {
            properties: config.device.properties(),
            config,
            heap: Heap::default(),
            journal: Journal::default(),
            all_are_outputs: false,
            programs: HashMap::new(),
            cached_instructions: 0,
        }
    }

    /// Runs a launch. A failure is put on what it should have written, and comes out of a read.
    pub fn launch(
        &mut self,
        kernel: &dyn CubeKernel,
        count: &CubeCount,
        arguments: &KernelArguments,
    ) -> Result<(), Failure> {
        let attempt = catch_unwind(AssertUnwindSafe(|| self.try_launch(kernel, count, arguments)));
        let outcome = attempt.unwrap_or_else(|_| {
            let reason =
                format!("the simulator panicked on `{}`, which is a bug in it", kernel.name());
            Err(self.heap.failure(ServerError::Generic { reason, backtrace: BackTrace::capture() }))
        });
        if let Err(failure) = &outcome {
            let program = self.programs.get(&kernel.id());
            let stored_to = program.into_iter().flat_map(|program| written(program, arguments));
            for binding in arguments.buffers_written(None).chain(stored_to) {
                self.heap.settle(binding, Some(failure));
            }
        }
        outcome
    }

    fn try_launch(
        &mut self,
        kernel: &dyn CubeKernel,
        count: &CubeCount,
        arguments: &KernelArguments,
    ) -> Result<(), Failure> {
        let program = self.program(kernel).map_err(|error| self.heap.failure(error.into()))?;
        let reads = program
            .regions
            .iter()
            .map(|region| matches!(region.space, Space::Global { read: true, .. }));
        let mut used: Vec<_> = arguments.buffers().zip(reads).collect();
        if let CubeCount::Dynamic(binding) = count {
            used.push((binding, true));
        }
        if let Some(mut failure) =
            used.iter().find_map(|&(binding, is_read)| self.heap.failure_of(binding, is_read))
        {
            failure.skipped.push(format!("skipped `{}`", program.name));
            return Err(failure);
        }
        let cube_count = self.cube_count(count);
        if cube_count.contains(&0) || program.units() == 0 {
            return Ok(());
        }
        let ran = self
            .check_limits(&program, cube_count, arguments)
            .and_then(|()| self.run(&program, cube_count, arguments));
        if let Err(stop) = ran {
            let error = self.stopped(stop);
            return Err(self.heap.failure(error.into()));
        }
        for binding in written(&program, arguments) {
            self.heap.settle(binding, None);
        }
        Ok(())
    }

    /// Records why a launch stopped, and gives the error that a read reports for it.
    fn stopped(&mut self, stop: Stop) -> LaunchError {
        let reason = stop.to_string();
        let backtrace = BackTrace::capture();
        let error = match stop {
            Stop::Unsupported(_) => {
                CompilationError::UnsupportedInstruction { reason, backtrace }.into()
            }
            Stop::StepBudget(_) | Stop::Deadlock => LaunchError::Unknown { reason, backtrace },
        };
        self.journal.stop = Some(stop);
        error
    }

    fn program(&mut self, kernel: &dyn CubeKernel) -> Result<Arc<Program>, LaunchError> {
        let id = kernel.id();
        if let Some(program) = self.programs.get(&id) {
            return Ok(program.clone());
        }
        validate_cube_dim(&self.properties, &id)?;
        validate_units(&self.properties, &id)?;
        let program = match decode(kernel, &self.config.device) {
            Ok(program) => Arc::new(program),
            Err(Refusal::Expansion(error)) => return Err(error.into()),
            Err(Refusal::Unsupported(stop)) => return Err(self.stopped(stop)),
        };
        validate_shared_memory(&self.properties, Some(program.shared_demand))?;
        if self.cached_instructions > MOST_CACHED {
            self.programs.clear();
            self.cached_instructions = 0;
        }
        self.cached_instructions += program.code.len() + program.regions.len();
        self.programs.insert(id, program.clone());
        Ok(program)
    }

    fn cube_count(&self, count: &CubeCount) -> [u32; 3] {
        let binding = match count {
            &CubeCount::Static(x, y, z) => return [x, y, z],
            CubeCount::Dynamic(binding) => binding,
        };
        let bytes = &self.heap.allocations[&heap::id(binding)].storage.bytes[heap::bytes(binding)];
        let (words, _) = bytes.as_chunks();
        std::array::from_fn(|axis| words.get(axis).map_or(0, |&word| u32::from_le_bytes(word)))
    }

    fn check_limits(
        &self,
        program: &Program,
        cube_count: [u32; 3],
        arguments: &KernelArguments,
    ) -> Result<(), Stop> {
        let limits = &self.config.device.limits;
        let most_cubes: [u32; 3] = limits.cube_count.into();
        if cube_count.iter().zip(most_cubes).any(|(&count, most)| count > most) {
            return Err(Stop::unsupported(format_args!(
                "{cube_count:?} cubes; its limit is {most_cubes:?}"
            )));
        }
        let buffers = program
            .regions
            .iter()
            .filter(|region| matches!(region.space, Space::Global { .. }))
            .count();
        if self.config.device.enforces_features && buffers > limits.bindings as usize {
            return Err(Stop::unsupported(format_args!(
                "{buffers} buffers; its limit is {}",
                limits.bindings
            )));
        }
        if buffers > arguments.resources.len() {
            return Err(Stop::unsupported("a launch with fewer buffers than its kernel has"));
        }
        Ok(())
    }

    fn run(
        &mut self,
        program: &Program,
        cube_count: [u32; 3],
        arguments: &KernelArguments,
    ) -> Result<(), Stop> {
        let mut ids: Vec<_> = arguments.buffers().map(heap::id).collect();
        ids.sort_unstable();
        ids.dedup();
        let bindings =
            arguments.buffers().zip(&arguments.resources).map(|(buffer, resource)| Binding {
                allocation: ids.partition_point(|&id| id < heap::id(buffer)),
                bytes: heap::bytes(buffer),
                declared: self.heap.name_of(buffer),
                tensor_map: match resource {
                    KernelResource::Buffer(_) => None,
                    KernelResource::TensorMap(binding) => Some(&binding.map),
                },
            });
        let launch = Launch {
            program,
            config: &self.config,

            cube_count,
            arguments: arguments.info.data.iter().flat_map(|word| word.to_le_bytes()).collect(),
            bindings: bindings.collect(),
        };
        let mut bound: Vec<_> =
            self.heap.allocations.iter_mut().filter(|(id, _)| ids.contains(id)).collect();
        bound.sort_unstable_by_key(|(id, _)| **id);
        let outcome =
            machine::run(&launch, bound.into_iter().map(|(_, it)| &mut it.storage).collect());

        let journal = &mut self.journal;

        journal.steps += outcome.steps;
        journal.longest_loop = journal.longest_loop.max(outcome.longest_loop);
        journal.acquit(&self.heap);
        let setting = Setting {
            program,
            device: &self.config.device.name,
            plane_size: launch.plane_size(),
            seed: self.config.seed,
        };
        for finding in &outcome.findings {
            let hazard = setting.hazard(finding, journal.has_none(finding.severity));
            journal.add(finding.severity, hazard);
        }
        for mut leftover in outcome.leftovers {
            if self.all_are_outputs {
                leftover.finding.severity = Severity::Hazard;
            }
            let hazard =
                setting.hazard(&leftover.finding, journal.has_none(leftover.finding.severity));
            journal.suspect(Suspect {
                allocation: ids[leftover.allocation],
                bytes: leftover.bytes,
                severity: leftover.finding.severity,
                hazard,
            });
        }
        outcome.stop.map_or(Ok(()), Err)
    }
}

/// The buffers that a program has stores to.
fn written<'a>(
    program: &'a Program,
    arguments: &'a KernelArguments,
) -> impl Iterator<Item = &'a BufferBinding> {
    let buffers = arguments.buffers().zip(&program.regions);
    buffers
        .filter(|(_, region)| matches!(region.space, Space::Global { written: true, .. }))
        .map(|(buffer, _)| buffer)
}
