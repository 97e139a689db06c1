//! Atoms: boxes of the output's points whose cells the schedule treats alike.
//!
//! Along an axis where the inner levels tile a box exactly, every tile is written the same way,
//! so the first stands for all. What is left is cut wherever a tile starts or ends.

use std::ops::Range;

use crate::limits::{self, TooLarge};
use crate::model::Axis;
use crate::plan::Plan;
use crate::plan::level::{Count, Scope};
use crate::point::{Cuboid, Point};
use crate::schedule::{self, Focus};

/// The most atoms that an analysis follows.
const ATOMS: u64 = 1 << 18;

/// A grid of atoms, numbered row-major over the output's axes.
#[derive(Clone, Debug)]
pub struct Atoms {
    kept: Vec<Axis>,
    /// Along each kept axis, where each atom starts, and where the last ends.
    edges: Vec<Vec<u64>>,
    /// The extents that one visited leaf stands for.
    pub grain: Point,
    /// The tiles to visit.
    pub focus: Focus,
}

impl Atoms {
    /// One atom for each point of `region`.
    pub fn points(plan: &Plan, region: &Cuboid) -> Result<Self, TooLarge> {
        let counts = plan.kept.iter().map(|&axis| region.last[axis] - region.first[axis] + 1);
        limits::within("the cells that are followed", limits::product(counts), ATOMS)?;
        let edges =
            plan.kept.iter().map(|&axis| (region.first[axis]..region.last[axis] + 2).collect());
        let (grain, focus) = (plan.partitioning.leaf, Focus::on(plan, region));
        Ok(Self { kept: plan.kept.clone(), edges: edges.collect(), grain, focus })
    }

    /// As few atoms as cover the points below `ends`.
    pub fn coarse(plan: &Plan, ends: &Point) -> Result<Self, TooLarge> {
        let mut focus = if *ends == plan.hull() {
            Focus::all(plan)
        } else {
            Focus::on(plan, &Cuboid::new(Point::default(), ends))
        };
        let (mut grain, mut edges) = (plan.partitioning.leaf, Vec::new());
        for &axis in &plan.kept {
            let depth;
            (depth, grain[axis]) = stretch(plan, axis);
            focus.stretch(axis, depth);
            let mut origins = vec![0];
            for (depth, level) in plan.levels()[..depth].iter().enumerate() {
                let Some(cut) = level.cut(axis) else { continue };
                let tiles = plan.tiles_reached(depth, cut).min(ends[axis].div_ceil(cut.tile));
                limits::within(
                    "the tiles along an axis",
                    tiles.saturating_mul(origins.len() as u64),
                    ATOMS,
                )?;
                origins = origins
                    .iter()
                    .flat_map(|origin| (0..tiles).map(move |tile| origin + tile * cut.tile))
                    .collect();
            }
            let mut along: Vec<_> =
                origins.iter().flat_map(|&origin| [origin, origin + grain[axis]]).collect();
            along.extend([plan.extents[axis], ends[axis]]);
            along.retain(|&edge| edge <= ends[axis]);
            along.sort_unstable();
            along.dedup();
            edges.push(along);
        }
        let atoms = limits::product(edges.iter().map(|along| along.len() as u64 - 1));
        limits::within("the boxes of the output that differ", atoms, ATOMS)?;
        Ok(Self { kept: plan.kept.clone(), edges, grain, focus })
    }

    /// The number of atoms.
    pub fn count(&self) -> usize {
        self.edges.iter().map(|along| along.len() - 1).product()
    }

    /// An atom's points. Along the other axes it is at 0.
    pub fn region(&self, mut atom: usize) -> Cuboid {
        let mut region = Cuboid::default();
        for (&axis, along) in self.kept.iter().zip(&self.edges).rev() {
            let index = atom % (along.len() - 1);
            (region.first[axis], region.last[axis]) = (along[index], along[index + 1] - 1);
            atom /= along.len() - 1;
        }
        region
    }

    /// The atoms that the leaf at `origin` covers.
    pub fn under(&self, origin: &Point, atoms: &mut Vec<Option<usize>>) {
        atoms.clear();
        atoms.push(Some(0));
        for (&axis, along) in self.kept.iter().zip(&self.edges) {
            let starts = &along[..along.len() - 1];
            let index = |position| starts.partition_point(|&start| start < position);
            let Range { start, end } = index(origin[axis])..index(origin[axis] + self.grain[axis]);
            let at = |atom: Option<usize>, index| atom.map(|atom| atom * starts.len() + index);
            if end == start + 1 {
                atoms.iter_mut().for_each(|atom| *atom = at(*atom, start));
            } else {
                *atoms = atoms
                    .iter()
                    .flat_map(|&atom| (start..end).map(move |index| at(atom, index)))
                    .collect();
            }
        }
    }
}

/// The depth from which one tile along `axis` stands for all, and the extent that they cover.
fn stretch(plan: &Plan, axis: Axis) -> (usize, u64) {
    let unstretched = (plan.levels().len(), plan.partitioning.leaf[axis]);
    let mut stages = plan.inputs.iter().filter_map(|input| input.stage.as_ref());
    let cuts = || {
        plan.levels()
            .iter()
            .enumerate()
            .filter_map(|(depth, level)| Some((depth, level.cut(axis)?)))
    };
    if stages.any(|stage| stage.may_overflow)
        || cuts().any(|(depth, cut)| plan.reach(depth + 1)[axis] > cut.tile)
    {
        return unstretched;
    }
    let (mut from, mut grain) = unstretched;
    for (depth, cut) in cuts().rev() {
        let single = cut.tiles == 1 && plan.tiles_reached(depth, cut) == 1;
        if grain != cut.tile || !(single || is_regular(plan, depth)) {
            break;
        }
        (from, grain) = (depth, cut.tile * cut.tiles);
    }
    (from, grain)
}

/// Whether a level treats all of its tiles alike.
fn is_regular(plan: &Plan, depth: usize) -> bool {
    let (level, partitioning) = (&plan.levels()[depth], &plan.partitioning);
    let repeated = plan
        .levels()
        .iter()
        .enumerate()
        .any(|(at, l)| l.fillers > 0 && !schedule::is_staged(plan, at));
    let dealt_evenly = match level.scope {
        _ if level.launch_wide.is_some() => {
            level.cuts.iter().all(|cut| partitioning.tiles_reached(level, cut) == cut.tiles)
        }
        Scope::Walk | Scope::Cube => true,
        Scope::Plane | Scope::Group(_) => !repeated,
        Scope::Unit => {
            level.cuts.iter().any(|cut| matches!(cut.count, Count::Distributed(_)))
                || partitioning.lanes.is_multiple_of(level.instances())
        }
    };
    dealt_evenly
        && !plan.is_windowed(depth)
        && plan.tables().all(|(_, table)| table.level != Some(depth))
}
