//! Classes of cells: boxes of the output's points that the schedule treats alike.
//!
//! Along an axis where the inner levels tile a box exactly, every tile is written the same way,
//! so the first stands for all. What is left is cut wherever a tile starts or ends.

use std::ops::Range;

use crate::limits::{self, CLASSES, TooLarge};
use crate::model::{Axis, Combine};
use crate::plan::Plan;
use crate::plan::layout::Layout;
use crate::plan::level::{Count, Scope};
use crate::point::{Cuboid, Point};
use crate::schedule::TileFilter;

/// A grid of classes, numbered row-major over the output's axes.
#[derive(Clone, Debug)]
pub struct CellClasses {
    kept: Vec<Axis>,
    /// Along each kept axis, where each class starts, and where the last ends.
    edges: Vec<Vec<u64>>,
    /// The extents that one visited leaf stands for.
    pub stands_for: Point,
    /// The tiles to visit.
    pub filter: TileFilter,
}

impl CellClasses {
    /// One class for each point of `region`.
    pub fn points(plan: &Plan, region: &Cuboid) -> Result<Self, TooLarge> {
        let counts = plan.kept.iter().map(|&axis| region.last[axis] - region.first[axis] + 1);
        limits::within("the cells that are followed", limits::product(counts), CLASSES)?;
        let edges =
            plan.kept.iter().map(|&axis| (region.first[axis]..region.last[axis] + 2).collect());
        let stands_for = plan.partitioning.leaf;
        let filter = TileFilter::on(plan, region);
        Ok(Self { kept: plan.kept.clone(), edges: edges.collect(), stands_for, filter })
    }

    /// As few classes as cover the points below `ends`.
    pub fn coarse(plan: &Plan, ends: &Point) -> Result<Self, TooLarge> {
        Self::below(plan, ends, |depth| is_regular(plan, depth))
    }

    /// Classes that cover every leaf, and whose cells also take their atomic parts in one order.
    /// A swizzle gives the cubes of a split sum another order for each tile of the output.
    pub fn ordered(plan: &Plan) -> Result<Self, TooLarge> {
        Self::below(plan, &plan.hull(), |depth| {
            let level = &plan.levels()[depth];
            let reorders = plan.case().kernel.combine == Combine::Atomic
                && level.swizzles()
                && plan.summed(level).any(|cut| cut.tiles > 1);
            is_regular(plan, depth) && !reorders
        })
    }

    /// `is_alike` says whether the level at a depth treats all of its tiles alike.
    fn below(
        plan: &Plan,
        ends: &Point,
        is_alike: impl Fn(usize) -> bool,
    ) -> Result<Self, TooLarge> {
        let mut filter = if *ends == plan.hull() {
            TileFilter::all(plan)
        } else {
            TileFilter::on(plan, &Cuboid::new(Point::default(), ends))
        };
        let mut stands_for = plan.partitioning.leaf;
        let mut edges = Vec::new();
        for &axis in &plan.kept {
            let (depth, extent) = uniform_from(plan, axis, &is_alike);
            stands_for[axis] = extent;
            filter.first_stands_for_all(axis, depth);
            let mut origins = vec![0];
            for (depth, level) in plan.levels()[..depth].iter().enumerate() {
                let Some(cut) = level.cut(axis) else { continue };
                let tiles = plan.tiles_reached(depth, cut).min(ends[axis].div_ceil(cut.tile));
                limits::within(
                    "the tiles along an axis",
                    tiles.saturating_mul(origins.len() as u64),
                    CLASSES,
                )?;
                origins = origins
                    .iter()
                    .flat_map(|origin| (0..tiles).map(move |tile| origin + tile * cut.tile))
                    .collect();
            }
            let mut along: Vec<_> =
                origins.iter().flat_map(|&origin| [origin, origin + stands_for[axis]]).collect();
            along.extend([plan.extents[axis], ends[axis]]);
            along.retain(|&edge| edge <= ends[axis]);
            along.sort_unstable();
            along.dedup();
            edges.push(along);
        }
        let classes = limits::product(edges.iter().map(|along| along.len() as u64 - 1));
        limits::within("the boxes of the output that differ", classes, CLASSES)?;
        Ok(Self { kept: plan.kept.clone(), edges, stands_for, filter })
    }

    /// The number of classes.
    pub fn count(&self) -> usize {
        self.edges.iter().map(|along| along.len() - 1).product()
    }

    /// A class's points. Along the other axes it is at 0.
    pub fn region(&self, mut class: usize) -> Cuboid {
        let mut region = Cuboid::default();
        for (&axis, along) in self.kept.iter().zip(&self.edges).rev() {
            let index = class % (along.len() - 1);
            region.first[axis] = along[index];
            region.last[axis] = along[index + 1] - 1;
            class /= along.len() - 1;
        }
        region
    }

    /// Lists the classes that the leaf at `origin` covers, as the slots of a domain.
    pub fn under(&self, origin: &Point, classes: &mut Vec<Option<usize>>) {
        classes.clear();
        classes.push(Some(0));
        for (&axis, along) in self.kept.iter().zip(&self.edges) {
            let starts = &along[..along.len() - 1];
            let index = |position| starts.partition_point(|&start| start < position);
            let Range { start, end } =
                index(origin[axis])..index(origin[axis] + self.stands_for[axis]);
            let at = |class: Option<usize>, index| class.map(|class| class * starts.len() + index);
            if end == start + 1 {
                for class in classes.iter_mut() {
                    *class = at(*class, start);
                }
            } else {
                *classes = classes
                    .iter()
                    .flat_map(|&class| (start..end).map(move |index| at(class, index)))
                    .collect();
            }
        }
    }
}

/// The depth from which one tile along `axis` stands for all, and the extent that they cover.
fn uniform_from(plan: &Plan, axis: Axis, is_alike: impl Fn(usize) -> bool) -> (usize, u64) {
    let one_leaf = (plan.levels().len(), plan.partitioning.leaf[axis]);
    let cuts = || {
        plan.levels()
            .iter()
            .enumerate()
            .filter_map(|(depth, level)| Some((depth, level.cut(axis)?)))
    };
    if plan.inputs.iter().any(Layout::may_overflow_its_stage)
        || cuts().any(|(depth, cut)| plan.reach(depth + 1)[axis] > cut.tile)
    {
        return one_leaf;
    }
    let (mut from, mut stands_for) = one_leaf;
    for (depth, cut) in cuts().rev() {
        let single = cut.tiles == 1 && plan.tiles_reached(depth, cut) == 1;
        if stands_for != cut.tile || !(single || is_alike(depth)) {
            break;
        }
        from = depth;
        stands_for = cut.tile * cut.tiles;
    }
    (from, stands_for)
}

/// Whether a level treats all of its tiles alike.
fn is_regular(plan: &Plan, depth: usize) -> bool {
    let level = &plan.levels()[depth];
    let partitioning = &plan.partitioning;
    // Planes that are launched to fill a stage, where there is none, repeat the work of others.
    let repeated =
        plan.levels().iter().enumerate().any(|(at, l)| l.fillers > 0 && !plan.is_staged_at(at));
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
