//! What a kernel's author owes the DSL, which checks none of it.
//!
//! The generators and the shrinker keep to these. They are read off a case's structure and never
//! from `lint`, so a case that meets them and is still wrong is the DSL's fault.

use tilecheck_interp::lint::{folds_across_planes, repeats_in_place};
use tilecheck_interp::model::{Boundary, Combine, Op, Verb};
use tilecheck_interp::plan::level::{Count, Cut, Level, Scope};
use tilecheck_interp::plan::{Start, UnitShare};
use tilecheck_interp::point::Cuboid;
use tilecheck_interp::{Plan, algebra, schedule};

/// Whether a case meets every obligation.
pub fn met(plan: &Plan) -> bool {
    covers(plan) && sums(plan) && instances(plan) && buffers(plan) && tables(plan)
}

/// Stated counts and `range` windows take each tile once.
fn covers(plan: &Plan) -> bool {
    let counts = plan.levels().iter().all(|level| {
        level.cuts.iter().all(|cut| cut.tiles == level.handed[cut.axis].div_ceil(cut.tile))
    });
    let windows = plan.case().kernel.ranges.iter().all(|ranges| {
        let mut windows = ranges.windows.clone();
        windows.sort_unstable();
        let end = windows
            .iter()
            .try_fold(0, |next, &(first, steps)| (first == next).then_some(first + steps));
        end == Some(plan.levels()[ranges.level].regions())
    });
    counts && windows
}

/// Each sum is continued from call to call, and every part of it has somewhere to go.
fn sums(plan: &Plan) -> bool {
    let steps = |(depth, level): (usize, &Level)| {
        let one_each = |cut: &Cut| level.distributes() && cut.count == Count::All;
        plan.summed(level)
            .any(|cut| !one_each(cut) && (cut.steps() > 1 || plan.counted_at_launch(depth, cut)))
    };
    let stepped: Vec<_> = plan.levels().iter().enumerate().map(steps).collect();
    let opened = plan.promoted_at.unwrap_or(stepped.len());
    let (above, below) = (stepped[..opened].contains(&true), stepped[opened..].contains(&true));
    let continued = plan.verb == Verb::Mma || !below;
    let idles = |&(depth, _): &(usize, u64)| {
        let level = &plan.levels()[depth];
        let uneven = |cut: &Cut| {
            matches!(cut.count, Count::Across(_))
                && (cut.busy() < cut.instances || plan.counted_at_launch(depth, cut))
        };
        level.shared_by.is_some() || depth < opened && plan.summed(level).any(uneven)
    };
    let replaced_once = !above || plan.adds_in_place();
    // The DSL refuses to add another monoid's parts, if they are held in memory.
    let adds = matches!(plan.case().kernel.combine, Combine::Atomic | Combine::Relay);
    let suited = !adds
        || plan.promoted_at.is_some()
        || plan.case().op.monoid() == tilecheck_interp::model::Monoid::Sum;
    continued
        && suited
        && match plan.case().kernel.combine {
            Combine::Store => {
                // The DSL should refuse a split into a store, so a promoted one is its fault.
                let split = plan.splits().next().is_some();
                replaced_once
                    && (plan.start() != Start::Values || plan.adds_in_place())
                    && (!split || plan.promoted_at.is_some())
            }
            Combine::Workspace => {
                replaced_once && (plan.adds_in_place() || !plan.splits().any(|split| idles(&split)))
            }
            Combine::Atomic => true,
            combine => {
                let inner_split = plan.splits().any(|(depth, _)| depth > 0);
                let summed = || plan.summed(&plan.levels()[0]);
                let one_sum = if combine == Combine::Relay {
                    summed().count() == 1
                } else {
                    summed().all(|cut| cut.tiles == 1 && !plan.counted_at_launch(0, cut))
                };
                let handed_on = if combine == Combine::Relay {
                    !above
                } else {
                    !stepped[1..opened.max(1)].contains(&true)
                };
                plan.start() != Start::Values && !inner_split && one_sum && handed_on
            }
        }
}

/// The launch has the units that the levels count on, and none that repeat another's additions.
fn instances(plan: &Plan) -> bool {
    let (partitioning, case) = (&plan.partitioning, plan.case());
    let units = partitioning.level_of(Scope::Unit).filter(|(_, level)| level.launch_wide.is_none());
    let lanes = units.is_none_or(|(_, level)| {
        level.instances() == partitioning.lanes || plan.unit_share == UnitShare::Repeated
    });
    let fillers = plan
        .levels()
        .iter()
        .enumerate()
        .all(|(depth, level)| level.fillers == 0 || schedule::is_staged(plan, depth));
    // The planes of a group repeat each other, as the units of a plane can.
    let grouped = plan.levels().iter().any(|level| matches!(level.scope, Scope::Group(_)))
        && case.op != Op::Copy;
    let rewrites = plan.adds_in_place()
        || case.op.is_reduction() && plan.promoted_at.is_none()
        || case.kernel.combine == Combine::Relay;
    lanes
        && fillers
        && !(grouped && rewrites)
        && !repeats_in_place(plan)
        && !folds_across_planes(plan)
}

/// Each buffer holds what the space reads of it, unless a boundary says what lies beyond.
fn buffers(plan: &Plan) -> bool {
    let (space, hull) = (
        Cuboid::new(Default::default(), &plan.extents),
        Cuboid::new(Default::default(), &plan.hull()),
    );
    let held = plan.layouts().zip(plan.case().operands()).all(|(layout, (_, operand))| {
        let bounded = operand.dims.iter().all(|map| {
            let divisor = map
                .divisor
                .is_none_or(|divisor| divisor.min.is_none_or(|min| min <= divisor.value));
            let radices = !algebra::is_disjoint(map)
                || algebra::misplaced_radix(map, |axis| plan.case().space[axis].size).is_none();
            divisor
                && radices
                && map
                    .terms
                    .iter()
                    .all(|term| term.scale.max.is_none_or(|max| term.scale.value <= max))
        });
        let plain = || layout.coordinates.iter().filter(|each| each.indexing.is_none());
        let inside = |point| plain().all(|each| each.side(point, Default::default()).is_eq());
        bounded
            && match operand.boundary {
                Some(Boundary::Unchecked) => inside(&hull.first) && inside(&hull.last),
                None => {
                    inside(&space.last)
                        || plain().all(|each| each.side(&space.last, Default::default()).is_le())
                }
                Some(_) => true,
            }
    });
    held && !plan.out.may_alias()
}

/// A table is read in its own positions, no run is longer than its axis, and a cell whose walk
/// takes no step is still given a value.
fn tables(plan: &Plan) -> bool {
    plan.tables().all(|(_, table)| {
        let keyed = table.stated.keys.iter().all(|&(key, positions)| {
            match table.level.and_then(|level| plan.levels()[level].cut(key)) {
                Some(cut) => cut.tile == positions,
                None => positions >= plan.extents[key],
            }
        });
        let axis = table.stated.indexing.axis();
        let fits = !plan.contracted.contains(&axis) && !plan.kept.contains(&axis)
            || table.longest_run() <= plan.extents[axis];
        let poisoned = plan.start() == Start::Poison
            || plan.case().kernel.combine == Combine::Workspace && !plan.adds_in_place();
        let skips_a_write = table
            .walk()
            .is_some_and(|walk| poisoned && plan.promoted_at.is_none_or(|opened| opened > walk));
        keyed && fits && !skips_a_write
    })
}
