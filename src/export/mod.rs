//! Writes a case as a Rust test that uses cubecl alone, ready for a bug report.
//!
//! The kernel is printed from the `Program` that tilecheck's general kernels unfold, so the test
//! launches what `check` launches. The interpreter gives only the data and the expected output.

mod buffers;
mod expected;
mod kernel;
mod launch;
mod names;
mod parameter;
mod settings;
mod source;
mod support;
mod values;

use tilecheck_interp::limits::TooLarge;
use tilecheck_interp::model::{Combine, Delivery};
use tilecheck_interp::{CaseFile, FileError, Plan, lint, refusal};
use tilecheck_kernels::convert::Unserved;
use tilecheck_kernels::general::{Destination, Program, SLAB, Workspace, spelt_out};
use tilecheck_kernels::{Backend, quietly};

use crate::output::commented;
use buffers::InputBuffer;
use expected::Expected;
use kernel::KernelWriter;
use launch::LaunchWriter;
use names::Names;
use source::Source;
use support::{Needs, Support};

/// Why a case cannot be written as a test. Each variant's message describes it.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum ExportError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error("a test is not written for {0}")]
    Unwritten(String),
    #[error(transparent)]
    Format(#[from] std::fmt::Error),
}

impl ExportError {
    fn unwritten(why: impl std::fmt::Display) -> Self {
        Self::Unwritten(format!("this case: {why}"))
    }
}

/// What a test makes of the DSL refusing its case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnRefusal {
    /// It passes if the schedule is wrong, since refusing that is a fix, and otherwise fails.
    PassIfWrong,
    /// It passes.
    Pass,
}

/// The source of a test that launches a case on `backend`, and fails unless it gives the
/// definition's values. It needs cubecl with its `tile` feature and that backend's.
///
/// On the simulator it also fails on a hazard.
/// If [`lint`] finds the schedule wrong, the test also passes when the DSL refuses the case. With
/// no device that can run it, the test fails with a message that starts `no device:`.
///
/// # Errors
/// If the case is invalid, too large to list, or has no kernel in the DSL.
pub fn export(file: &CaseFile, backend: Backend) -> Result<String, ExportError> {
    export_with(file, backend, OnRefusal::PassIfWrong)
}

/// [`export`], with a choice of what a refusal means.
pub fn export_with(
    file: &CaseFile,
    backend: Backend,
    on_refusal: OnRefusal,
) -> Result<String, ExportError> {
    let plan = expected::with_exact_data(file.plan()?);
    expected::affordable(&plan)?;
    refusal::no_form(&plan).map_err(ExportError::unwritten)?;
    let may_refuse = match on_refusal {
        OnRefusal::PassIfWrong => !lint(&plan).diagnoses.is_empty(),
        OnRefusal::Pass => true,
    };
    let expected = Expected::new(&plan)?;
    let inputs = InputBuffer::all(plan.case(), &expected.inputs).map_err(ExportError::unwritten)?;
    let test = Test { file, plan: &plan, inputs, expected, backend, may_refuse };
    // A program is made from the DSL's own levels, and the DSL refuses those by panicking.
    quietly(|| test.write()).map_err(ExportError::unwritten)?.map_err(ExportError::unwritten)
}

/// How a test opens a backend.
struct Opening {
    /// What the test's crate must depend on, besides cubecl's `tile` feature.
    needs: &'static str,
    /// An expression that gives a client or a simulator, or panics.
    client: &'static str,
}

impl Opening {
    fn of(backend: Backend) -> Result<Self, Unserved> {
        let (needs, client) = match backend {
            Backend::Cpu => ("its feature `cpu`", "cubecl::Device::cpu().unwrap().client()"),
            Backend::Cuda => ("its feature `cuda`", "cubecl::Device::cuda(0).unwrap().client()"),
            Backend::Spirv => (
                "its feature `vulkan`",
                "cubecl::Device::vulkan(Default::default()).unwrap().client()",
            ),
            Backend::Wgsl => (
                "its feature `wgpu`",
                "use cubecl::__private::Runtime;\n\
                 cubecl::wgpu::WgpuRuntime::<cubecl::wgpu::WgslCompiler>::client(&Default::default())",
            ),
            Backend::Sim => (
                "the crate `tilecheck-sim`",
                "use tilecheck_sim::{Config, Profile, Simulator};\n\
                 Simulator::new(Config::new(Profile::Hopper))",
            ),
            other => return Err(Unserved::new("backend", other)),
        };
        Ok(Self { needs, client })
    }
}

struct Test<'a> {
    file: &'a CaseFile,
    plan: &'a Plan,
    inputs: Vec<InputBuffer>,
    expected: Expected,
    backend: Backend,
    may_refuse: bool,
}

impl Test<'_> {
    fn write(&self) -> Result<String, Unserved> {
        let plan = self.plan;
        let case = &*spelt_out(plan.case());
        let program = &Program::new(case)?;
        let has_workspace = program.destination == Destination::Workspace;
        let workspace = has_workspace.then(|| Workspace::new(case, program)).transpose()?;
        let opening = Opening::of(self.backend)?;
        let names = &Names::new(&plan.case().space);
        let mut text = Source::default();
        let source = &mut text;
        let needs = &mut Needs::default();

        self.heading(source, &opening);
        self.axes(source, names, has_workspace);
        source.blank();
        let width = plan.out.width;
        let kept = &plan.kept;
        KernelWriter { source, program, names, width, kept }.write("kernel")?;
        if let Some(Workspace { reduction: program, .. }) = &workspace {
            source.blank();
            KernelWriter { source, program, names, width: 1, kept }.write("reduce_slabs")?;
        }
        source.blank();
        let is_bounded = self.expected.is_bounded();
        let workspace = workspace.as_ref();
        let inputs = &self.inputs;
        LaunchWriter { source, needs, names, plan, case, inputs, program, workspace, is_bounded }
            .write()?;
        source.blank();
        self.test(source, needs, &opening);
        source.blank();
        self.expected.write(inputs, source);
        needs.add_called_by(program);
        needs.write(source);
        Ok(text.finish())
    }

    /// The comments that open the case file, what the test needs, and its imports.
    fn heading(&self, source: &mut Source, opening: &Opening) {
        for line in self.file.text().lines().take_while(|line| line.starts_with('#')) {
            source
                .verbatim(&commented("//", &format!("{}\n", line.trim_start_matches(['#', ' ']))));
        }
        source.line("// Written by `tilecheck export`.");
        let cubecl = "cubecl 0.12.0-pre.1 with its feature `tile`";
        source.line(format!("// It needs {cubecl}, and {}.", opening.needs));
        source.blank();
        let case = self.plan.case();
        let binds_its_output =
            case.out.delivery != Delivery::Tma && case.kernel.combine != Combine::Atomic;
        if !binds_its_output && case.inputs().all(|(_, input)| input.delivery == Delivery::Tma) {
            source.line("#![allow(dead_code, reason = \"no buffer is bound as a tensor\")]");
            source.blank();
        }
        source.lines(["use cubecl::prelude::*;", "use cubecl::tile::*;"]);
        source.blank();
    }

    fn axes(&self, source: &mut Source, names: &Names, has_workspace: bool) {
        for axis in self.plan.case().space.axes().chain(has_workspace.then_some(SLAB)) {
            let constant = names.axis(axis);
            if axis != SLAB && !constant.eq_ignore_ascii_case(self.plan.name(axis)) {
                source.verbatim(&commented("// The axis", self.plan.name(axis)));
            }
            source.line(format!("const {constant}: Axis = Axis({});", axis.0));
        }
    }

    fn test(&self, source: &mut Source, needs: &mut Needs, opening: &Opening) {
        source.lines(["#[test]", "fn gives_the_definition() {"]);
        let missing = format!("no device: `{}` did not open", self.backend);
        let opened = format!("std::panic::catch_unwind(open).expect({missing:?})");
        let is_simulated = self.backend == Backend::Sim;
        if is_simulated {
            source.line(format!("let simulator = {opened};"));
            source.line("let client = simulator.client();");
        } else {
            source.line(format!("let client = {opened};"));
        }
        let mut buffers = "buffers";
        if self.may_refuse {
            needs.add(Support::MayRefuse);
            source.lines([
                "// To refuse this case is as good a fix as to compute it.",
                "let buffers = match launched_unless_refused(&client) {",
                "Ok(buffers) => buffers,",
                "Err(why) => return println!(\"refused: {why}\"),",
                "};",
            ]);
        } else {
            needs.add(Support::MustLaunch);
            if is_simulated {
                source.line("let buffers = launched(&client);");
            } else {
                buffers = "launched(&client)";
            }
        }
        if is_simulated {
            source.lines([
                "// A hazard may leave every value right.",
                "if let Some(hazard) = simulator.take_hazards().first() {",
                "panic!(\"{}\", hazard.render());",
                "}",
            ]);
        }
        source.line(format!("for buffer in {buffers} {{"));
        source.lines(["buffer.check(&client);", "}", "}"]);
        source.blank();
        let device = if is_simulated { "tilecheck_sim::Simulator" } else { "Client" };
        source.line(format!("fn open() -> {device} {{"));
        source.lines(opening.client.lines());
        source.line("}");
    }
}
