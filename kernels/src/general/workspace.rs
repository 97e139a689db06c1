//! The workspace of a split sum: a slab for each part, and a second launch that reduces them.

use cubecl::prelude::*;
use cubecl::tile::space::Count;
use cubecl::tile::{Axis, Levels, Monoid, Partitioning, Space, TileSpec};
use tilecheck_interp::model::{Case, Lanes};

use super::bind::Binder;
use super::entry;
use super::program::{Program, Step, Work};
use crate::{Buffer, Failure, convert};

/// The axis along the slabs, which no case has.
const SLAB: Axis = Axis(u8::MAX);

pub struct Workspace {
    /// The number of parts of each split, outermost first.
    pub parts: Vec<usize>,
    pub kept: Vec<Axis>,
    /// The extents of a slab, whose rows are whole lines.
    pub slab: Vec<usize>,
}

impl Workspace {
    pub fn new(case: &Case, partitioning: &Partitioning, program: &Program) -> Self {
        let mut handed = convert::concrete(&case.space);
        let kept = convert::axes(&case.out.logical_axes());
        let mut slab: Vec<_> = kept.iter().map(|&axis| handed.extent(axis)).collect();
        slab.last_mut()
            .into_iter()
            .for_each(|row| *row = row.next_multiple_of(case.out.width as usize));
        let mut parts = Vec::new();
        for (level, step) in partitioning.levels().iter().zip(&program.steps) {
            parts.extend(step.splits.iter().map(|&axis| match level.count(axis) {
                Some(Count::Stated(parts) | Count::AllAcross(parts)) => parts,
                _ => handed.extent(axis).div_ceil(level.tile(axis).unwrap_or(1)),
            }));
            parts.extend(level.shared_by());
            handed = level.child(&handed);
        }
        Self { parts, kept, slab }
    }

    /// Its shape as the first launch writes it, with the slabs stacked along the first axis.
    pub fn stacked(&self) -> Vec<usize> {
        let mut shape = self.slab.clone();
        shape[0] *= self.parts.iter().product::<usize>();
        shape
    }

    /// Reduces the slabs into the output, one cube for each cell. Gives the kernel's hash.
    pub fn reduce(
        &self,
        client: &Client,
        case: &Case,
        first: &Program,
        buffers: [&Buffer; 2],
        out: &TileSpec,
    ) -> Result<u64, Failure> {
        let (slabs, whole) = (self.parts.iter().product::<usize>(), convert::concrete(&case.space));
        let space = Space::new(
            &self
                .kept
                .iter()
                .map(|&axis| (axis, whole.extent(axis)))
                .chain([(SLAB, slabs)])
                .collect::<Vec<_>>(),
        );
        let dynamic = case
            .out
            .logical_axes()
            .into_iter()
            .filter(|&axis| case.space[axis].dynamic)
            .map(convert::axis);
        let (batches, grid) = self.kept.split_at(self.kept.len().saturating_sub(2));
        let levels = Levels::leaf(&[]).cubes(grid).batches(batches).build();
        let partitioning =
            Partitioning::new(space.clone().with_dynamic(&dynamic.collect::<Vec<_>>()), levels);
        let mut binder = Binder::new(client, partitioning, space, Some(Lanes::Count(1)))?;
        let program = Program {
            steps: vec![Step::default()],
            work: Work::Reduce(match first.work {
                Work::Contract(semiring) => semiring.add(),
                Work::Reduce(monoid) => monoid,
                Work::Copy | Work::Cast => Monoid::Sum,
            }),
            continues: case.out.values.is_some(),
            block: cubecl::tile::RegisterBlock::new(1),
            instruction: None,
            opens_at: None,
            destination_depth: 0,
            computing_planes: None,
        };
        binder.compiled_for(&program);
        let [workspace, output] = buffers;
        let (input, spec) = (
            workspace.viewed([&[slabs], &self.slab[..]].concat()),
            TileSpec::direct(&[&[SLAB], &self.kept[..]].concat()),
        );
        let (lhs, rhs, out) = (
            binder.arg(&input, 1, &spec),
            binder.arg(&input, 1, &spec),
            binder.arg(output, 1, out),
        );
        let launcher = &binder.launcher;
        let (cubes, cube, space) =
            (launcher.cube_count(), launcher.cube_dim(), launcher.partitioning_arg());
        entry::store::launch(
            client,
            cubes,
            cube,
            lhs,
            rhs,
            out,
            space,
            SequenceArg::new(),
            program,
            output.element(),
        );
        Ok(binder.hash())
    }
}
