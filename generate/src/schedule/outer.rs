//! The outer levels: the walk that a cube takes, and the level that takes every axis still open.

use tilecheck_interp::model::{Axis, CubeOrder, Method, Op, PlaneOrder};

use super::builder::{Builder, Split};
use crate::Draw;

/// Who takes the tiles of the outermost level.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Top {
    /// One cube walks through them all.
    OneCube,
    Cubes,
    /// The planes of the whole launch.
    LaunchPlanes,
    /// The units of the whole launch.
    LaunchUnits,
}

impl Top {
    pub fn draw(draw: &Draw) -> Self {
        let tops = [
            (30, Self::OneCube),
            (52, Self::Cubes),
            (10, Self::LaunchPlanes),
            (8, Self::LaunchUnits),
        ];
        draw.sticky_pick("top", &tops)
    }

    /// Whether the level takes the place of both the cubes and the planes.
    pub fn spans_launch(self) -> bool {
        match self {
            Self::LaunchPlanes | Self::LaunchUnits => true,
            Self::OneCube | Self::Cubes => false,
        }
    }
}

/// Ends a chain with a walk. It adds a top level too, unless no kept axis is open and no sum is
/// split.
pub(super) fn finish(builder: &mut Builder, top: Top, op: Op) {
    let summed = builder.summed_axis();
    let walked = walked_axes(builder, top, op);
    let split_axis = split_axis(builder, summed);
    outer_walk(builder, walked, split_axis);

    let rest = builder.open_kept();
    if rest.is_empty() && builder.split == Split::None {
        return;
    }
    match top {
        Top::OneCube => builder.push_walk_every(rest),
        Top::Cubes => cubes(builder, rest, split_axis),
        Top::LaunchPlanes => launch_planes(builder, rest),
        Top::LaunchUnits => launch_units(builder, rest),
    }
}

/// The axes for a cube to walk: most contracted ones, and a few kept ones.
fn walked_axes(builder: &mut Builder, top: Top, op: Op) -> Vec<Axis> {
    let roles = builder.roles;
    // With one cube and no table, a single walk takes everything.
    let takes_all = top == Top::OneCube && roles.indexed.is_empty();
    let mut walked = Vec::new();
    for axis in builder.open_summed() {
        let must_walk = takes_all
            || op == Op::Copy
            || builder.is_counted(axis)
            || roles.indexed.contains(&axis);
        if must_walk || builder.draw.chance(65) {
            walked.push(axis);
        }
    }
    let (keys, others): (Vec<_>, Vec<_>) =
        builder.open_kept().into_iter().partition(|axis| roles.keys.contains(axis));
    walked.extend(builder.draw.some(&others, if takes_all { 100 } else { 12 }));
    // A table's keys are mostly left to the top level, so that the table is read above the walk.
    // Under one cube that level is a walk too, whose stage would lie above the table.
    let percent = if top == Top::OneCube { 40 } else { 8 };
    if builder.draw.sticky("walked keys", percent) {
        walked.extend(keys);
    }
    walked
}

/// The contracted axis that the level of cubes names, if it is to name `candidate`.
fn split_axis(builder: &Builder, candidate: Option<Axis>) -> Option<Axis> {
    let names_one = match builder.split {
        Split::None => false,
        Split::Cubes | Split::Across => true,
        // The steps that are shared are those of the walk below. If that walk states its count,
        // the shared level takes the rest of the axis.
        Split::Shares => builder.draw.sticky("counted steps", 30),
    };
    candidate.filter(|axis| names_one && !builder.roles.indexed.contains(axis))
}

/// Adds the walk below the top level, which leaves `split_axis` open for the cubes.
fn outer_walk(builder: &mut Builder, mut walked: Vec<Axis>, split_axis: Option<Axis>) {
    let is_shared = builder.split == Split::Shares;
    let walks_anything = !walked.is_empty();
    let Some(axis) = split_axis else {
        if walks_anything || is_shared {
            builder.push_walk_every(walked);
        }
        return;
    };
    // Under `across`, the walk stays 30% of the time even if the split axis was all that it had.
    let may_keep_walk = builder.split == Split::Across && builder.draw.chance(30);
    let keeps_the_walk = may_keep_walk && walked.contains(&axis);
    walked.retain(|&each| each != axis);
    let counts_steps = !keeps_the_walk && (is_shared || builder.draw.chance(40));
    if keeps_the_walk || !walked.is_empty() {
        builder.push_walk_every(walked);
    }
    if counts_steps {
        let steps = builder.draw.within(1..=5);
        builder.push_counted(Method::Walk, vec![(axis, steps)]);
    }
}

fn cubes(builder: &mut Builder, mut axes: Vec<Axis>, split_axis: Option<Axis>) {
    const GRID_DIMENSIONS: usize = 3;
    builder.draw.shuffle(&mut axes);
    let wanted_batches = usize::from(builder.draw.sticky("batches", 20));
    let room = GRID_DIMENSIONS - usize::from(split_axis.is_some());
    let batches = axes.split_off(axes.len().saturating_sub(wanted_batches).min(room));
    // A batch is one position wide.
    builder.chain.leaf.retain(|(axis, _)| !batches.contains(axis));
    if let Some(axis) = split_axis {
        axes.insert(builder.draw.index(axes.len() + 1), axis);
    }
    builder.close(&axes);
    builder.close(&batches);
    builder.push(Method::Cubes(axes.clone()));

    if let Some(axis) = across_axis(builder, &axes, split_axis) {
        let cubes = builder.draw.pick(&[1, 2, 2, 3, 3, 4, 5, 7]);
        builder.push(Method::Across(axis, cubes));
        if builder.draw.sticky("interleaved", 35) {
            builder.push(Method::Interleaved(axis));
        }
    }
    if builder.split == Split::Shares {
        let shares = builder.draw.pick(&[1, 2, 3, 3, 4, 5, 5, 6, 7, 8, 11, 13, 16, 31, 64]);
        builder.push(Method::SharedBy(shares));
    } else {
        let order = cube_order(builder.draw, axes.len());
        if order != CubeOrder::RowMajor {
            builder.push(Method::Ordered(order));
        }
        maybe_reverse(builder, &axes);
    }
    if !batches.is_empty() {
        builder.push(Method::Batches(batches));
    }
}

/// The axis whose tiles are dealt to cubes in runs: the split one, or seldom a kept one.
fn across_axis(builder: &mut Builder, named: &[Axis], split_axis: Option<Axis>) -> Option<Axis> {
    if builder.split == Split::Across {
        return split_axis;
    }
    let axis = builder.draw.one_of(named)?;
    (builder.split == Split::None && builder.draw.sticky("kept across", 10)).then_some(axis)
}

fn launch_planes(builder: &mut Builder, mut axes: Vec<Axis>) {
    builder.close(&axes);
    let draw = &mut *builder.draw;
    draw.shuffle(&mut axes);
    let blocked = draw.some(&axes, 50).into_iter().take(2);
    let block = blocked.map(|axis| (axis, draw.pick(&[1, 2, 2, 3]))).collect();
    let cubes_of = draw.chance(40).then(|| draw.within(1..=4));
    let order = PlaneOrder { block, order: cube_order(draw, axes.len()), cubes_of };
    builder.push(Method::LaunchPlanes(axes.clone(), order));
    maybe_reverse(builder, &axes);
}

fn launch_units(builder: &mut Builder, mut axes: Vec<Axis>) {
    builder.close(&axes);
    builder.draw.shuffle(&mut axes);
    let room = builder.most_planes();
    let width = builder.draw.pick(&[1, 2, 4, 8, builder.device.plane.into()]).min(room);
    let planes = builder.draw.within(1..=3).min(room / width);
    builder.push(Method::LaunchUnits(axes.clone(), width, planes));
    maybe_reverse(builder, &axes);
}

/// The order of a grid over this many axes. A swizzle needs two.
fn cube_order(draw: &mut Draw, axes: usize) -> CubeOrder {
    let width = draw.pick(&[1, 2, 2, 3, 4]);
    let swizzle = draw.pick(&[CubeOrder::SwizzleRow(width), CubeOrder::SwizzleCol(width)]);
    if axes > 1 && draw.sticky("swizzle", 25) { swizzle } else { CubeOrder::RowMajor }
}

fn maybe_reverse(builder: &mut Builder, axes: &[Axis]) {
    if let Some(axis) = builder.draw.one_of(axes)
        && builder.draw.sticky("reversed", 15)
    {
        builder.push(Method::Reversed(axis));
    }
}
