//! Turns a kernel's IR into a program. All use of pliron is in this folder.
//!
//! Only the pass that inlines other crates' dialects is run. An optimising pass would delete and
//! move the accesses that are to be checked, and would share its faults with the real compilers.

mod arithmetic;
mod asynchronous;
mod builder;
mod complex;
mod control;
mod decoder;
mod general;
mod location;
mod matrix;
mod memory;
mod plane;
mod types;

use cubecl_core::ir::debug::DebugState;
use cubecl_core::ir::pliron::builtin::ops::{FuncOp, ModuleOp};
use cubecl_core::ir::prelude::{
    AnalysisManager, ContextExt, NestedOpsPass, Op, OpPass, Pass, Passes,
};
use cubecl_core::ir::rewrite::LowerOpsPass;
use cubecl_core::{CompilationError, CubeKernel, define_kernel};
use cubecl_environment::backtrace::BackTrace;

use self::decoder::Decoder;
use crate::device::Description;
use crate::program::Program;
use crate::stop::Stop;

/// The decoder's stack. An unrolled loop with a `break` nests one `if` for each iteration, which
/// soon outgrows the stack of CubeCL's device thread.
const STACK_SIZE: usize = 32 << 20;

/// Why a kernel has no program.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// It panicked or was found invalid while it expanded, as it would on any runtime.
    #[error(transparent)]
    Expansion(#[from] CompilationError),
    #[error(transparent)]
    Unsupported(#[from] Stop),
}

/// Expands a kernel, and decodes it for a device.
pub fn decode(kernel: &dyn CubeKernel, device: &Description) -> Result<Program, Refusal> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("tilecheck-sim decoder".to_owned());
        match builder.stack_size(STACK_SIZE).spawn_scoped(scope, || decode_here(kernel, device)) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => decode_here(kernel, device),
        }
    })
}

fn decode_here(kernel: &dyn CubeKernel, device: &Description) -> Result<Program, Refusal> {
    if kernel.source().is_some() {
        return Err(Stop::unsupported("a kernel that is given as source text").into());
    }
    let definition = define_kernel(kernel)?;
    let errors = definition.body.pop_errors();
    if !errors.is_empty() {
        let reason = errors.join("\n");
        return Err(CompilationError::Validation { reason, backtrace: BackTrace::capture() }.into());
    }
    let settings = definition.settings;
    if settings.cluster_dim.is_some_and(|cluster| cluster.num_elems() > 1) {
        return Err(Stop::unsupported("clusters of cubes").into());
    }
    let module = definition.body.state().module;
    let entry = definition.body.state().entry_func;
    let context = definition.body.into_context();
    let mut context = context.ok_or_else(|| Stop::unsupported("a kernel that keeps its scope"))?;

    let mut on_functions = OpPass::<FuncOp, Passes>::default();
    on_functions.add_pass(LowerOpsPass::default());
    let mut on_module = OpPass::<ModuleOp, Passes>::default();
    on_module.add_pass(NestedOpsPass::new(on_functions));
    on_module
        .run(module.get_operation(), &mut context, &mut AnalysisManager::default())
        .map_err(CompilationError::from)?;

    let mut program = Decoder::new(&context, module, &definition.info, device).kernel(entry)?;
    program.name = without_hash(&settings.kernel_name).to_owned();
    program.cube_dim = [settings.cube_dim.x, settings.cube_dim.y, settings.cube_dim.z];
    if let Some(debug) = context.try_aux_ty::<DebugState>() {
        program.sites.sources.clone_from(debug.sources());
    }
    Ok(program)
}

/// A kernel's name, without the hash of its comptime arguments.
fn without_hash(name: &str) -> &str {
    match name.rsplit_once('_') {
        Some((stem, hash)) if hash.len() == 8 && u32::from_str_radix(hash, 16).is_ok() => stem,
        _ => name,
    }
}
