//! The general kernels, which take their space, projections and levels from a case.

mod bind;
mod descent;
mod entry;
mod program;
mod workspace;

use cubecl::prelude::*;
use cubecl::tile::launch::{AccumulateArgLaunch, BoundaryPolicy};
use cubecl::tile::{Axis, Partitioning, TileSpec, kind};
use tilecheck_interp::model::{Accumulator, Case, Combine, Monoid, Type, Verb, Word};

use crate::{Buffer, Buffers, Failure, Job, Kernel, Scratch, convert};
use bind::Binder;
use program::Program;
use workspace::Workspace;

/// tilecheck's own kernels, written with the DSL.
#[derive(Clone, Copy, Debug, Default)]
pub struct General;

fn sum_type(case: &Case) -> Type {
    case.kernel.accumulate_in.unwrap_or(case.out.element())
}

fn sizes(numbers: impl IntoIterator<Item = u64>) -> Vec<usize> {
    numbers.into_iter().map(|number| number as usize).collect()
}

/// A direct spec whose every dimension is masked, for scratch memory that a ragged tile can pass.
fn masked(axes: &[Axis]) -> TileSpec {
    TileSpec::direct(axes).boundary(BoundaryPolicy::Every(kind::Boundary::Zero))
}

fn sequence(numbers: impl IntoIterator<Item = usize>) -> SequenceArg<usize> {
    let mut sequence = SequenceArg::new();
    numbers.into_iter().for_each(|number| sequence.push(number));
    sequence
}

/// What a workspace holds before an in-place `mma` into it.
fn identity(monoid: Monoid, ty: Type) -> Word {
    let (float, int) = match (monoid, ty) {
        (Monoid::Sum, _) => return Word(0),
        (Monoid::Prod, _) => (1.0, 1),
        (_, Type::F16) => (half::f16::MAX.into(), 0),
        (_, Type::Bf16) => (half::bf16::MAX.into(), 0),
        _ => (f32::MAX, i32::MAX),
    };
    let (float, int) = if monoid == Monoid::Max { (-float, !int) } else { (float, int) };
    if ty.is_float() { Word::from_f32(float) } else { Word::from_i32(int) }
}

impl Kernel for General {
    /// A combine's memory comes first, and then each table.
    fn scratch(&self, case: &Case) -> Result<Vec<Scratch>, Failure> {
        let concrete = || {
            Partitioning::new(
                convert::concrete(&case.space),
                convert::partitioning(case).levels().to_vec(),
            )
        };
        let dense = |shape, fill| Scratch::Dense(sum_type(case), shape, fill);
        let mut scratch = match case.kernel.combine {
            Combine::Workspace => {
                let partitioning = convert::partitioning(case);
                let in_place = case.kernel.accumulator == Accumulator::Memory
                    && case.kernel.verb == Some(Verb::Mma);
                let shape = Workspace::new(case, &partitioning, &Program::new(case, &partitioning))
                    .stacked();
                vec![dense(shape, in_place.then(|| identity(case.op.monoid(), sum_type(case))))]
            }
            Combine::Relay => {
                let carry = dense(sizes(case.out.shape.iter().flatten().copied()), None);
                vec![carry, Scratch::Counters(concrete().relay_counters()), Scratch::SecondOutput]
            }
            Combine::LastArrival => {
                let concrete = concrete();
                let slots = dense(
                    concrete.arrival_slots(&convert::axes(&case.out.logical_axes())).to_vec(),
                    None,
                );
                vec![slots, Scratch::Counters(concrete.arrival_counters()), Scratch::SecondOutput]
            }
            _ => Vec::new(),
        };
        let tables = case.inputs().filter_map(|(_, input)| input.index.as_ref());
        scratch.extend(
            tables.map(|table| {
                Scratch::Table(sizes(table.shape(&case.space)), table.entries.clone())
            }),
        );
        Ok(scratch)
    }

    fn launch(&self, client: &Client, job: &Job, buffers: &Buffers) -> Result<u64, Failure> {
        let hash = launch(client, job.case, buffers, &buffers.out)?;
        if matches!(job.case.kernel.combine, Combine::Relay | Combine::LastArrival) {
            launch(client, job.case, buffers, &buffers.scratch[2])?;
        }
        Ok(hash)
    }
}

fn launch(
    client: &Client,
    case: &Case,
    buffers: &Buffers,
    output: &Buffer,
) -> Result<u64, Failure> {
    let partitioning = convert::partitioning(case);
    let program = Program::new(case, &partitioning);
    let mut binder =
        Binder::new(client, partitioning, convert::concrete(&case.space), case.kernel.lanes)?;
    let (sum, width) = (convert::element(sum_type(case)), case.out.width);
    binder.compiled_for((&program, case.kernel.combine, sum));

    let mut tables = buffers.scratch.iter().rev();
    let rhs_table =
        case.rhs.as_ref().and_then(|rhs| rhs.index.as_ref()).and_then(|_| tables.next());
    let lhs_table = tables.next();
    let lhs = binder.input(&case.lhs, &buffers.inputs[0], lhs_table)?;
    let rhs = match &case.rhs {
        Some(rhs) => binder.input(rhs, &buffers.inputs[1], rhs_table)?,
        None => binder.input(&case.lhs, &buffers.inputs[0], lhs_table)?,
    };
    let spec = binder.spec(&case.out, output)?;
    let windows = case
        .kernel
        .ranges
        .iter()
        .flat_map(|ranges| &ranges.windows)
        .flat_map(|&(first, steps)| [first, steps]);
    let windows = sequence(sizes(windows));
    let (cubes, cube, space) = (
        binder.launcher.cube_count(),
        binder.launcher.cube_dim(),
        binder.launcher.partitioning_arg(),
    );
    // SAFETY: the counters were allocated with this length.
    let counters = || unsafe {
        BufferArg::from_raw_parts(buffers.scratch[1].handle(), buffers.scratch[1].shape()[0])
    };

    match case.kernel.combine {
        Combine::Atomic => {
            binder.compiled_for((&spec, width, output.element()));
            let out = AccumulateArgLaunch::new(output.arg(), width as usize, spec);
            entry::atomic::launch(
                client,
                cubes,
                cube,
                lhs,
                rhs,
                out,
                space,
                windows,
                program,
                [sum, output.element()],
            );
        }
        Combine::Workspace => {
            let workspace = Workspace::new(case, binder.launcher.partitioning(), &program);
            let (slabs, parts) = (
                binder.arg(&buffers.scratch[0], width, &masked(&workspace.kept)),
                sequence(workspace.parts.clone()),
            );
            let (rows, stacked) = (workspace.slab[0], workspace.kept[0]);
            entry::slabs::launch(
                client,
                cubes,
                cube,
                lhs,
                rhs,
                slabs,
                space,
                windows,
                parts,
                rows,
                stacked,
                program.clone(),
                sum,
            );
            binder.compiled_for(workspace.reduce(
                client,
                case,
                &program,
                [&buffers.scratch[0], output],
                &spec,
            )?);
        }
        Combine::Relay => {
            let (carry, out) =
                (binder.arg(&buffers.scratch[0], width, &spec), binder.arg(output, width, &spec));
            entry::relay::launch(
                client,
                cubes,
                cube,
                lhs,
                rhs,
                carry,
                out,
                counters(),
                space,
                windows,
                width as usize,
                program,
                sum,
            );
        }
        Combine::LastArrival => {
            // A slot is as large as a cube's box, so only a tile inside the box can pass its end.
            let boxed = |&axis: &Axis| binder.launcher.partitioning().level(0).tile(axis).is_some();
            let whole = spec.boundaries.is_empty() || spec.axes().iter().all(boxed);
            let slots = if whole { TileSpec::direct(spec.axes()) } else { masked(spec.axes()) };
            let slots = binder.arg(&buffers.scratch[0], width, &slots);
            let out = binder.arg(output, width, &spec);
            entry::last_arrival::launch(
                client,
                cubes,
                cube,
                lhs,
                rhs,
                slots,
                out,
                counters(),
                space,
                windows,
                width as usize,
                program,
                sum,
            );
        }
        _ => {
            let out = binder.arg(output, width, &spec);
            entry::store::launch(client, cubes, cube, lhs, rhs, out, space, windows, program, sum);
        }
    }
    Ok(binder.hash())
}
