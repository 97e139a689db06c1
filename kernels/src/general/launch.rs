//! Binds a case's buffers, and launches the general kernel of its destination.

use cubecl::prelude::*;
use cubecl::tile::launch::AccumulateArgLaunch;
use cubecl::tile::{Axis, TileSpec};
use tilecheck_interp::model::{Boundary, Case, Role};

use super::bind::{Binder, Grid};
use super::entry;
use super::inputs::Inputs;
use super::program::{Destination, Program};
use super::scratch::{NamedScratch, ScratchName, slots_may_overhang};
use super::tensor_map::Descriptor;
use super::workspace::Workspace;
use crate::{Buffer, Failure, convert};

/// Everything that a launch needs but its output.
pub(super) struct Launch<'a> {
    pub client: &'a Client,
    pub case: &'a Case,
    pub program: &'a Program,
    pub inputs: &'a [Buffer],
    pub scratch: &'a NamedScratch<'a>,
}

/// A direct spec whose every dimension is masked, for scratch memory that a ragged tile can pass.
fn masked(axes: &[Axis]) -> TileSpec {
    TileSpec::direct(axes).boundary(convert::policy(Boundary::Zero))
}

fn sequence(numbers: impl IntoIterator<Item = usize>) -> SequenceArg<usize> {
    let mut sequence = SequenceArg::new();
    for number in numbers {
        sequence.push(number);
    }
    sequence
}

impl Launch<'_> {
    /// The first step and the length of each `range` window.
    fn windows(&self) -> SequenceArg<usize> {
        let windows = self.case.kernel.ranges.iter().flat_map(|ranges| &ranges.windows);
        sequence(windows.flat_map(|&(first, steps)| [first as usize, steps as usize]))
    }

    fn counters(&self, name: ScratchName) -> Result<BufferArg, Failure> {
        let counters = self.scratch.get(name)?;
        // SAFETY: the counters were allocated with this length.
        Ok(unsafe { BufferArg::from_raw_parts(counters.handle(), counters.shape()[0]) })
    }

    /// Launches the kernel into `output`, and gives a hash of what it is compiled for.
    pub fn write_to(&self, output: &Buffer) -> Result<u64, Failure> {
        let &Self { client, case, .. } = self;
        let program = self.program.clone();
        let concrete = convert::concrete(&case.space);
        let mut binder =
            Binder::new(client, convert::partitioning(case), concrete, Grid::of(case)?)?;
        binder.compiled_for(&program);

        let inputs =
            Inputs { case, program: &program, buffers: self.inputs, scratch: self.scratch };
        let [lhs, rhs] = inputs.bind(&mut binder)?;
        let width = case.out.width;
        let windows = self.windows();
        let cubes = binder.launcher.cube_count();
        let cube = binder.launcher.cube_dim();
        let space = binder.launcher.partitioning_arg();

        if let Some(descriptor) = Descriptor::of(case, &program, Role::Out, &case.out)? {
            let out = binder.tensor_map(output, &descriptor);
            entry::store::launch(client, cubes, cube, lhs, rhs, out, space, windows, program);
            return Ok(binder.hash());
        }
        let spec = binder.spec(case, &case.out, None, output)?;
        match program.destination {
            Destination::Store => {
                let out = binder.arg(output, width, &spec);
                entry::store::launch(client, cubes, cube, lhs, rhs, out, space, windows, program);
            }
            Destination::Atomic => {
                binder.compiled_for((&spec, width, output.element()));
                let out = AccumulateArgLaunch::new(output.arg(), width as usize, spec);
                let element = output.element();
                entry::atomic::launch(
                    client, cubes, cube, lhs, rhs, out, space, windows, program, element,
                );
            }
            Destination::Workspace => {
                let workspace = Workspace::new(case, &program)?;
                let buffer = self.scratch.get(ScratchName::Workspace)?;
                let kept = convert::axes(&workspace.kept);
                let slabs = binder.arg(buffer, width, &masked(&kept));
                let parts = sequence(workspace.parts.clone());
                let rows = workspace.slab[0];
                entry::slabs::launch(
                    client, cubes, cube, lhs, rhs, slabs, space, windows, parts, rows, kept[0],
                    program,
                );
                binder.compiled_for(workspace.reduce(client, buffer, output, &spec)?);
            }
            Destination::Relay => {
                let carry = binder.arg(self.scratch.get(ScratchName::Carry)?, width, &spec);
                let out = binder.arg(output, width, &spec);
                let turns = self.counters(ScratchName::Turns)?;
                let width = width as usize;
                entry::relay::launch(
                    client, cubes, cube, lhs, rhs, carry, out, turns, space, windows, width,
                    program,
                );
            }
            Destination::LastArrival => {
                let slots_spec = if slots_may_overhang(case) && !spec.boundaries.is_empty() {
                    masked(spec.axes())
                } else {
                    TileSpec::direct(spec.axes())
                };
                let slots = binder.arg(self.scratch.get(ScratchName::Slots)?, width, &slots_spec);
                let out = binder.arg(output, width, &spec);
                let arrivals = self.counters(ScratchName::Arrivals)?;
                let width = width as usize;
                entry::last_arrival::launch(
                    client, cubes, cube, lhs, rhs, slots, out, arrivals, space, windows, width,
                    program,
                );
            }
        }
        Ok(binder.hash())
    }
}
