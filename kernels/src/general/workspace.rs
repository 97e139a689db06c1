//! The workspace of a split sum: a slab for each part, and a second launch that reduces them.

use cubecl::prelude::*;
use cubecl::tile::space::Count;
use cubecl::tile::{Monoid, Partitioning, Space, TileArgLaunch, TileSpec};
use tilecheck_interp::model::{Axis, Case, Chain, Method, Type, Word};

use super::bind::{Binder, Grid};
use super::entry;
use super::program::{Program, sum_type};
use super::tiles::InputArgLaunch;
use crate::convert::{self, Unserved};
use crate::{Buffer, Failure};

/// The axis along the slabs, which no case has.
pub const SLAB: Axis = Axis(u8::MAX);

pub struct Workspace {
    /// The number of parts of each split, outermost first.
    pub parts: Vec<usize>,
    /// The output's axes.
    pub kept: Vec<Axis>,
    /// The extents of a slab, whose rows are whole lines.
    pub slab: Vec<usize>,
    /// What it holds before the first launch, if that launch adds to it in place.
    pub fill: Option<Word>,
    /// The space of the second launch: the output's axes, and then [`SLAB`].
    pub extents: Vec<(Axis, u64)>,
    /// The axes of that space whose extents are passed at launch.
    pub dynamic: Vec<Axis>,
    /// The levels of the second launch: one cube for each cell.
    pub levels: Chain,
    /// The program of the second launch.
    pub reduction: Program,
}

/// The value that `monoid` leaves any other unchanged by, as the DSL has it: finite for a float.
fn identity(monoid: Monoid, ty: Type) -> Result<Word, Unserved> {
    let [zero, one, least, greatest] = match ty {
        Type::I32 => [0, 1, i32::MIN, i32::MAX].map(Word::from_i32),
        Type::F32 | Type::Tf32 => float_identities(f32::MAX),
        Type::F16 => float_identities(half::f16::MAX.into()),
        Type::Bf16 => float_identities(half::bf16::MAX.into()),
        other => return Err(Unserved::new("type", other)),
    };
    Ok(match monoid {
        Monoid::Sum => zero,
        Monoid::Prod => one,
        Monoid::Max => least,
        Monoid::Min => greatest,
    })
}

fn float_identities(greatest: f32) -> [Word; 4] {
    [0.0, 1.0, -greatest, greatest].map(Word::from_f32)
}

/// The number of parts of each split of a sum, outermost first.
fn parts(case: &Case, program: &Program) -> Vec<usize> {
    let mut handed = convert::concrete(&case.space);
    let mut parts = Vec::new();
    for (level, step) in convert::partitioning(case).levels().iter().zip(&program.steps) {
        for &axis in &step.splits {
            parts.push(match level.count(axis) {
                Some(Count::Stated(parts) | Count::AllAcross(parts)) => parts,
                Some(Count::All | Count::Distributed(_)) | None => {
                    handed.extent(axis).div_ceil(level.tile(axis).unwrap_or(1))
                }
            });
        }
        parts.extend(level.shared_by());
        handed = level.child(&handed);
    }
    parts
}

impl Workspace {
    /// The workspace that the kernel of `program` stores into.
    pub fn new(case: &Case, program: &Program) -> Result<Self, Unserved> {
        let kept = case.out.logical_axes();
        let mut slab: Vec<_> = kept.iter().map(|&axis| case.space[axis].size as usize).collect();
        if let Some(row) = slab.last_mut() {
            *row = row.next_multiple_of(case.out.width as usize);
        }
        let parts = parts(case, program);
        let monoid = program.work.monoid();
        let in_place = program.instruction.is_none() && program.continues;
        let fill = in_place.then(|| identity(monoid, sum_type(case))).transpose()?;

        let mut extents: Vec<_> = kept.iter().map(|&axis| (axis, case.space[axis].size)).collect();
        extents.push((SLAB, parts.iter().product::<usize>() as u64));
        let dynamic = kept.iter().copied().filter(|&axis| case.space[axis].dynamic).collect();
        let (batches, grid) = kept.split_at(kept.len().saturating_sub(2));
        let levels =
            Chain::leaf(&[]).then(Method::Cubes(grid.into())).then(Method::Batches(batches.into()));
        let reduction = Program::reduction(monoid, case);
        Ok(Self { parts, kept, slab, fill, extents, dynamic, levels, reduction })
    }

    /// Its shape as the first launch writes it, with the slabs stacked along the first axis.
    pub fn stacked(&self) -> Vec<usize> {
        let mut shape = self.slab.clone();
        shape[0] *= self.parts.iter().product::<usize>();
        shape
    }

    /// Its axes and its shape as the second launch reads it: [`SLAB`], and then a slab's.
    pub fn unstacked(&self) -> (Vec<Axis>, Vec<usize>) {
        let slabs = self.parts.iter().product();
        ([&[SLAB], &self.kept[..]].concat(), [&[slabs], &self.slab[..]].concat())
    }

    /// Reduces the slabs in `buffer` into the output, and gives the kernel's hash.
    pub(super) fn reduce(
        &self,
        client: &Client,
        buffer: &Buffer,
        output: &Buffer,
        out_spec: &TileSpec,
    ) -> Result<u64, Failure> {
        let concrete = Space::new(&convert::counts(&self.extents));
        let compiled = concrete.clone().with_dynamic(&convert::axes(&self.dynamic));
        let partitioning = Partitioning::new(compiled, convert::levels(&self.levels));
        let mut binder = Binder::new(client, partitioning, concrete, Grid::Stated { lanes: 1 })?;
        binder.compiled_for(&self.reduction);

        let (axes, shape) = self.unstacked();
        let slabs = buffer.viewed(shape);
        let spec = TileSpec::direct(&convert::axes(&axes));
        let lhs = plain(binder.arg(&slabs, 1, &spec));
        let unused_rhs = plain(binder.arg(&slabs, 1, &spec));
        let out = binder.arg(output, 1, out_spec);
        entry::store::launch(
            client,
            binder.launcher.cube_count(),
            binder.launcher.cube_dim(),
            lhs,
            unused_rhs,
            out,
            binder.launcher.partitioning_arg(),
            SequenceArg::new(),
            self.reduction.clone(),
        );
        Ok(binder.hash())
    }
}

/// An input that is its values and nothing more.
fn plain(values: TileArgLaunch) -> InputArgLaunch {
    InputArgLaunch::new(values, SequenceArg::new(), SequenceArg::new())
}
