//! The levels inside a cube: counted walks, units and planes.

use tilecheck_interp::model::{Axis, Lanes, Method};

use super::builder::Builder;

/// Adds a short walk along a kept axis, a contracted one, both or neither.
pub(super) fn walk(builder: &mut Builder) {
    let mut axes = Vec::new();
    if let Some(axis) = builder.kept_axis()
        && builder.draw.chance(50)
    {
        axes.push(axis);
    }
    if let Some(axis) = builder.summed_axis()
        && builder.draw.chance(70)
    {
        axes.push(axis);
    }
    let counts = axes.into_iter().map(|axis| (axis, builder.draw.pick(&[1, 2, 2, 2, 3]))).collect();
    builder.push_counted(Method::Walk, counts);
}

/// Adds a level of units. Gives the lanes that the kernel must state for it, if any.
pub(super) fn units(builder: &mut Builder) -> Option<Lanes> {
    let device = builder.device;
    let plane = u64::from(device.plane);
    let kept = builder.kept_axis();
    let summed = builder.summed_axis();
    let folds = device.plane_ops && builder.draw.sticky("units fold", 55);
    let folded = if folds { summed } else { None };

    let lanes = if plane > 1 && builder.draw.sticky("whole plane", 30) {
        plane
    } else {
        let most = u64::from(device.max_units).min(plane.max(4));
        builder.draw.pick(&[2, 2, 4, 4, 8]).min(1 << most.ilog2())
    };
    builder.lanes = lanes;

    let first = folded.or(kept)?;
    let is_distributed = builder.draw.sticky("units distributed", 22);
    if is_distributed {
        let tiles = builder.draw.pick(&[1, 2, 3, lanes - 1, lanes, lanes + 1, 2 * lanes]).max(1);
        builder.push_counted(|_| Method::UnitsDistributed(first, tiles), vec![(first, tiles)]);
    } else {
        let second = if folded.is_some() { kept } else { another_kept_axis(builder, first) };
        let counts = match second {
            Some(second) if lanes > 2 && builder.draw.sticky("two unit axes", 45) => {
                vec![(first, lanes / 2), (second, 2)]
            }
            Some(_) | None => vec![(first, lanes)],
        };
        builder.push_counted(Method::Units, counts);
    }
    if lanes == plane && builder.draw.chance(50) {
        return Some(Lanes::Plane);
    }
    // Only `units_distributed` does not say how many units there are.
    is_distributed.then_some(Lanes::Count(lanes as u32))
}

/// Draws a kept axis, and gives it unless it is `taken`.
fn another_kept_axis(builder: &mut Builder, taken: Axis) -> Option<Axis> {
    builder.kept_axis().filter(|&axis| axis != taken)
}

/// Which call deals tiles to planes.
#[derive(Clone, Copy)]
enum Planes {
    OneTileEach,
    Across,
    Groups,
}

/// Adds the levels of the warpgroup instruction: its steps along the sum, and groups of four planes.
pub(super) fn warpgroups(builder: &mut Builder) {
    const GROUP: u64 = 4;
    builder.lanes = builder.device.plane.into();
    let (Some(row), Some(&depth)) = (builder.roles.row(), builder.roles.summed.last()) else {
        return;
    };
    let steps = builder.draw.pick(&[1, 2, 4]);
    builder.push_counted(Method::Walk, vec![(depth, steps)]);
    let groups = builder.draw.pick(&[1, 1, 2]);
    builder.push_counted(|counts| Method::PlaneGroups(GROUP, counts), vec![(row, groups)]);
}

/// Adds a level of planes, if a cube has room for two. If their parts are merged in shared memory,
/// they most often split a sum.
pub(super) fn planes(builder: &mut Builder, merges: bool) {
    let most = builder.most_planes();
    let count = builder.draw.pick(&[2, 2, 3, 4]).min(most);
    let summed = builder.summed_axis();
    let kept = builder.kept_axis();
    // With no merge, the parts of a sum that planes hold can meet only in an atomic output.
    let may_split = merges || !builder.device.atomic_add.is_empty();
    let splits = may_split && builder.draw.sticky("planes split", if merges { 90 } else { 30 });
    let split = if splits { summed } else { None };
    let Some(axis) = split.or(kept) else { return };
    if count < 2 {
        return;
    }
    builder.splits_sums |= split.is_some();

    let kinds = [(12, Planes::OneTileEach), (4, Planes::Across), (2, Planes::Groups)];
    match builder.draw.sticky_pick("plane kind", &kinds) {
        Planes::OneTileEach => {
            let mut counts = vec![(axis, count)];
            if let Some(second) = another_kept_axis(builder, axis)
                && most >= 2 * count
                && builder.draw.chance(30)
            {
                counts.push((second, 2));
            }
            builder.push_counted(Method::Planes, counts);
        }
        Planes::Across => {
            builder.close(&[axis]);
            builder.push(Method::PlanesAcross(axis, count));
            if builder.draw.chance(40) {
                builder.push(Method::Interleaved(axis));
            }
        }
        Planes::Groups => {
            builder.push_counted(|counts| Method::PlaneGroups(2, counts), vec![(axis, count / 2)]);
        }
    }
}
