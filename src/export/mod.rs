//! Writes a case as a Rust test that uses cubecl alone, ready for a bug report.

mod kernel;
mod values;

use std::fmt::Write;

use tilecheck_interp::limits::{self, TooLarge};
use tilecheck_interp::model::{
    Bind, Boundary, Combine, DataStyle, Indexing, Lanes, Operand, Role, Tensor,
};
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::{CaseFile, FileError, Inputs, Plan, algebra, data, definition, refusal};
use tilecheck_kernels::Backend;

use crate::judge::Poison;
use crate::output::commented;

/// The most cells of a buffer that a test lists.
const CELLS: u64 = 1 << 17;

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

/// The source of a test that launches a case on `backend`, and fails unless it gives the
/// definition's values. It needs cubecl with its `tile` feature and that backend's.
pub fn export(file: &CaseFile, backend: Backend) -> Result<String, ExportError> {
    let mut plan = file.plan()?;
    if plan.case().inputs().any(|(_, input)| input.values.is_none()) {
        let mut exact = plan.stated().clone();
        exact.generate = DataStyle::Exact;
        plan = Plan::new(&exact).unwrap_or(plan);
    }
    writable(&plan)?;
    let (inputs, case, mut text) = (Inputs::new(&plan)?, plan.case(), String::new());
    let header: String = file
        .text()
        .lines()
        .take_while(|line| line.starts_with('#'))
        .map(|line| line.trim_start_matches(['#', ' ']).to_string() + "\n")
        .collect();
    let feature = match backend {
        Backend::Spirv => "vulkan",
        Backend::Wgsl => "wgpu",
        other => other.name(),
    };
    writeln!(
        text,
        "{}// Written by `tilecheck export`. It needs cubecl 0.12.0-pre.1 with the features `tile` and `{feature}`.\n",
        commented("//", &header)
    )?;
    writeln!(text, "use cubecl::prelude::*;\nuse cubecl::tile::*;\n")?;
    for axis in case.space.axes() {
        write!(
            text,
            "const {}: Axis = Axis({}); {}",
            values::axis(axis),
            axis.0,
            commented("//", plan.name(axis))
        )?;
    }
    let atomic = case.kernel.combine == Combine::Atomic;
    let inputs_in: String =
        plan.inputs.iter().map(|input| format!("    {}: &TileArg<'_>,\n", input.role)).collect();
    let out = if atomic { "launch::AccumulateArg<'_, Out>" } else { "TileArg<'_>" };
    let extra = if hands_on(&plan) {
        "    extra: &mut TileArg<'_>,\n    counters: &[Atomic<u32>],\n"
    } else {
        ""
    };
    writeln!(
        text,
        "\n#[cube(launch)]\nfn kernel<Sum: Numeric, Out: Numeric>(\n{inputs_in}    out: &mut {out},\n{extra}    space: Partitioning,"
    )?;
    writeln!(
        text,
        "    #[define(Sum, Out)] _types: [ElemType; 2],\n) {{\n{}}}\n",
        kernel::Writer::body(&plan)
    )?;
    writeln!(text, "#[test]\nfn gives_the_definition() {{")?;
    host(&mut text, &plan, &inputs, backend)?;
    text += "}\n";
    // Each piece of support comes only if it is used.
    for (piece, name) in
        include_str!("support.rs.txt").split("\n\n\n").zip(["Buffer::new(", "dense(", "from_f16("])
    {
        if text.contains(name) {
            writeln!(text, "\n{}", piece.trim_end())?;
        }
    }
    Ok(text)
}

/// Whether cubes pass partial sums on, through a buffer and counters of their own.
fn hands_on(plan: &Plan) -> bool {
    matches!(plan.case().kernel.combine, Combine::Relay | Combine::LastArrival)
}

fn writable(plan: &Plan) -> Result<(), ExportError> {
    plan.layouts().try_for_each(|layout| {
        limits::within(
            "the cells that a test lists",
            layout.cells().max(layout.address(layout.cells() - 1)),
            CELLS,
        )
    })?;
    refusal::no_form(plan).map_err(|why| ExportError::Unwritten(format!("this case: {why}")))?;
    let stages: Vec<_> =
        plan.case().inputs().map(|(_, input)| input).filter(|input| input.stage > 0).collect();
    let lacking = [
        (
            plan.case().kernel.combine == Combine::Workspace,
            "`combine = \"workspace\"`, which is two launches; export each as a case of its own",
        ),
        (
            matches!(stages[..], [a, b] if a.stage_at == b.stage_at && a.stage_width.or(b.stage_width).is_some()),
            "two stages of one walk, one of them padded",
        ),
    ];
    lacking
        .into_iter()
        .find(|(lacks, _)| *lacks)
        .map_or(Ok(()), |(_, what)| Err(ExportError::Unwritten(what.into())))
}

fn host(
    text: &mut String,
    plan: &Plan,
    inputs: &Inputs,
    backend: Backend,
) -> Result<(), ExportError> {
    let (case, space) = (plan.case(), &plan.case().space);
    writeln!(
        text,
        "    let client = {};",
        match backend {
            Backend::Cpu => "cubecl::Device::cpu().unwrap().client()",
            Backend::Cuda => "cubecl::Device::cuda(0).unwrap().client()",
            Backend::Spirv => "cubecl::Device::vulkan(Default::default()).unwrap().client()",
            _ =>
                "<cubecl::wgpu::WgpuRuntime<cubecl::wgpu::WgslCompiler> as cubecl::__private::Runtime>::client(&Default::default())",
        }
    )?;
    let dynamic: Vec<_> = space.axes().filter(|&axis| space[axis].dynamic).collect();
    writeln!(
        text,
        "    let space = Space::new({});",
        values::counts(&space.axes().map(|axis| (axis, space[axis].size)).collect::<Vec<_>>())
    )?;
    match &case.levels.iter().map(values::chain).collect::<Vec<_>>()[..] {
        [chain] => writeln!(text, "    let levels = {chain};"),
        chains => writeln!(text, "    let levels = [{}].concat();", chains.join(", ")),
    }?;
    if hands_on(plan) || matches!(case.kernel.lanes, Some(Lanes::Count(_))) {
        writeln!(text, "    let concrete = Partitioning::new(space.clone(), levels.clone());")?;
    }
    writeln!(
        text,
        "    let grid = launch::Grid::{};",
        match case.kernel.lanes {
            Some(Lanes::Count(lanes)) => format!(
                "Stated {{ cube_count: concrete.cube_count(), cube_dim: concrete.cube_dim({lanes}) }}"
            ),
            _ => "FromLevels".into(),
        }
    )?;
    writeln!(
        text,
        "    let partitioning = Partitioning::new(space.clone().with_dynamic({}), levels);",
        values::axes(&dynamic)
    )?;
    writeln!(
        text,
        "    let launcher = Launcher::new(&client, partitioning, &space, grid).unwrap();"
    )?;
    let before = data::tabulate(&plan.out, |cell| data::initial(plan, cell));
    for ((layout, (_, stated)), tensor) in
        plan.layouts().zip(case.operands()).zip(inputs.tensors().iter().chain([&before]))
    {
        operand(text, plan, layout, stated, tensor)?;
    }
    let (sum, width) = (values::element(plan.sum_type), plan.out.width);
    let mut arguments: Vec<_> = plan.layouts().map(|layout| layout.role.to_string()).collect();
    let extra = match case.kernel.combine {
        Combine::Relay => {
            Some((format!("&{:?}", plan.out.shape), "spec.clone()", "relay_counters"))
        }
        Combine::LastArrival => Some((
            "&concrete.arrival_slots(spec.axes())".into(),
            if plan.kept.iter().all(|&axis| plan.levels()[0].cut(axis).is_some())
                || plan.out.checks.is_empty()
            {
                "TileSpec::direct(spec.axes())"
            } else {
                "TileSpec::direct(spec.axes()).boundary(launch::BoundaryPolicy::Every(kind::Boundary::Zero))"
            },
            "arrival_counters",
        )),
        _ => None,
    };
    if let Some((shape, spec, counters)) = extra {
        writeln!(
            text,
            "    let extra = TileArgLaunch::new(dense(&client, {shape}, {}, &[]), {sum}, {width}, {spec});",
            plan.sum_type.size()
        )?;
        writeln!(
            text,
            "    let zeros = client.create_from_slice(&vec![0; 4 * concrete.{counters}()]);"
        )?;
        writeln!(
            text,
            "    let counters = unsafe {{ BufferArg::from_raw_parts(zeros, concrete.{counters}()) }};"
        )?;
        arguments.extend(["extra".into(), "counters".into()]);
    }
    writeln!(text, "\n    let types = [{sum}, {}];", values::element(plan.out.ty))?;
    writeln!(
        text,
        "    kernel::launch(&client, launcher.cube_count(), launcher.cube_dim(), {}, launcher.partitioning_arg(), types);",
        arguments.join(", ")
    )?;

    // Cells outside the space keep what they held.
    let (defined, bounds) =
        (definition::define(plan, inputs)?, definition::error_bounds(plan, inputs)?);
    let inside = |cell| {
        tilecheck_interp::explain::point_of(plan, cell)
            .is_some_and(|point| plan.holds(&plan.kept, &point))
    };
    let expected = data::tabulate(&plan.out, |cell| {
        if inside(cell) { &defined } else { &before }.words()[cell as usize]
    });
    let tolerance = if definition::is_exact(plan, inputs) {
        0.0
    } else {
        bounds.into_iter().filter(|bound| bound.is_finite()).fold(0.0, f64::max)
    };
    let decode = match plan.out.ty {
        tilecheck_interp::model::Type::I32 => "bits as i32 as f64",
        tilecheck_interp::model::Type::F16 => "from_f16(bits)",
        tilecheck_interp::model::Type::Bf16 => "f32::from_bits(bits << 16).into()",
        _ => "f32::from_bits(bits).into()",
    };
    writeln!(
        text,
        "    out_buffer.expect(&client, {}, {tolerance:?}, |bits| {decode});",
        values::bits(&expected)
    )?;
    Ok(())
}

fn operand(
    text: &mut String,
    plan: &Plan,
    layout: &Layout,
    stated: &Operand,
    tensor: &Tensor,
) -> std::fmt::Result {
    let (role, element, width) = (layout.role, values::element(layout.ty), stated.width);
    let poison = Poison::Loud.word(plan.case().op, layout.ty).stored(layout.ty);
    writeln!(
        text,
        "\n    let {role}_buffer = Buffer::new(&client, &{:?}, {}, {poison:#x}, {});",
        layout.shape.iter().zip(&layout.strides).collect::<Vec<_>>(),
        layout.ty.size(),
        values::bits(tensor)
    )?;
    let derived =
        layout.checks.iter().flatten().next().copied().filter(|_| stated.bind == Bind::Spec);
    let boundary = stated.boundary.or(derived).map_or(String::new(), |boundary| match boundary {
        Boundary::Unchecked => ".boundary(launch::BoundaryPolicy::Unchecked)".into(),
        checked => format!(".boundary(launch::BoundaryPolicy::Every(kind::Boundary::{checked:?}))"),
    });
    writeln!(text, "    let projection = {};", values::projection(stated))?;
    match stated.bind {
        Bind::Spec => writeln!(text, "    let spec = TileSpec::new(projection){boundary};"),
        _ => writeln!(
            text,
            "    let spec = launcher.arg({role}_buffer.binding.clone(), {element}).gathered(projection).vectorize({width}){boundary}.build().unwrap().spec;"
        ),
    }?;
    let tensor = format!("{role}_buffer.binding.clone().into_tensor_arg()");
    if role == Role::Out && plan.case().kernel.combine == Combine::Atomic {
        return writeln!(
            text,
            "    let out = launch::AccumulateArgLaunch::new({tensor}, {width}, spec);"
        );
    }
    let (coefficients, offsets) = algebra::dynamic_terms(&stated.dims);
    let runtime = if coefficients.len() + offsets.len() > 0 {
        format!(".runtime_map(vec!{coefficients:?}, vec!{offsets:?})")
    } else {
        String::new()
    };
    writeln!(
        text,
        "    let {role} = TileArgLaunch::new({tensor}, {element}, {width}, spec.clone()){runtime};"
    )?;
    let Some(table) = &stated.index else { return Ok(()) };
    let keys = values::axes(&table.keys.iter().map(|&(key, _)| key).collect::<Vec<_>>());
    writeln!(
        text,
        "    let table = dense(&client, &{:?}, 4, &{:?});",
        table.shape(&plan.case().space),
        table.entries
    )?;
    writeln!(
        text,
        "    let table = TileArgLaunch::new(table, u32::elem_type_native(), 1, TileSpec::direct({keys}));"
    )?;
    let kind = if let Indexing::Run(_) = table.indexing { "Run" } else { "Coordinate" };
    writeln!(
        text,
        "    let {role} = {role}.indexed(table, Indexing::{kind}({})).unwrap();",
        values::axis(table.indexing.axis())
    )
}
