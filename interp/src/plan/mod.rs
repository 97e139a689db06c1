//! A valid case, with every default filled in and its schedule worked out.
//!
//! Validation happens here, so that evaluation can trust what it is given.

mod bind;
pub mod builder;
mod invalid;
pub mod layout;
pub mod level;
pub mod partitioning;
mod plain;
pub mod stage;
mod summing;
pub mod table;
mod validate;

pub use invalid::{Flaw, Invalid, LevelFlaw};
pub use summing::{Form, Start, UnitShare};

use crate::limits::{PRODUCT, UNITS};
use crate::model::{
    Axis, Case, Indexing, KernelKey, Lanes, OperandKey, Place, Profile, Role, Type, Verb,
};
use crate::point::Point;
use invalid::{at, bounded, ensure};
use layout::Layout;
use level::{Cut, Level, Scope};
use partitioning::Partitioning;
use stage::Stage;
use table::Table;

/// A case that is ready to be run, linted or explained.
///
/// Its fields serve tilecheck's own crates, and are no stable interface.
#[derive(Clone, Debug)]
pub struct Plan {
    case: Case,
    /// The case as it was given, apart from a plain schedule.
    stated: Case,
    plain: bool,
    #[doc(hidden)]
    pub profile: Profile,
    /// The space's extents; 1 along an axis that a table places.
    #[doc(hidden)]
    pub extents: Point,
    /// The output's axes, in its order.
    #[doc(hidden)]
    pub kept: Vec<Axis>,
    /// The axes summed over, in the lhs's order.
    #[doc(hidden)]
    pub contracted: Vec<Axis>,
    #[doc(hidden)]
    pub partitioning: Partitioning,
    #[doc(hidden)]
    pub inputs: Vec<Layout>,
    #[doc(hidden)]
    pub out: Layout,
    /// The type that a leaf adds in.
    #[doc(hidden)]
    pub sum_type: Type,
    #[doc(hidden)]
    pub verb: Verb,
    /// The depth at which a promoted accumulator is opened.
    #[doc(hidden)]
    pub promoted_at: Option<usize>,
    #[doc(hidden)]
    pub form: Form,
    #[doc(hidden)]
    pub unit_share: UnitShare,
}

impl Plan {
    /// Validates a case, and works out what it leaves to defaults.
    pub fn new(case: &Case) -> Result<Self, Invalid> {
        validate::case(case)?;
        let mut case = case.clone();
        if !case.levels.is_empty() {
            return Self::scheduled(case, false);
        }
        plain::schedule(&mut case);
        let plan = Self::scheduled(case.clone(), true)?;
        if plain::keep_boundaries(&plan, &mut case) {
            Self::scheduled(case, true)
        } else {
            Ok(plan)
        }
    }

    /// The case with its defaults made explicit.
    pub fn case(&self) -> &Case {
        &self.case
    }

    /// The case as it was given, with the plain schedule if it had none.
    pub fn stated(&self) -> &Case {
        &self.stated
    }

    /// Whether the case stated no levels, so that a plain schedule was picked.
    pub fn is_plain(&self) -> bool {
        self.plain
    }

    /// The number of terms in the definition.
    pub fn terms(&self) -> u64 {
        self.extents.volume(&self.kept).saturating_mul(self.extents.volume(&self.contracted))
    }

    fn scheduled(stated: Case, plain: bool) -> Result<Self, Invalid> {
        let mut case = stated.clone();
        let profile = case.arithmetic.clone().unwrap_or_default();
        let levels = builder::build(&case.space, &case.levels)?;
        let lanes = lanes(&case, &levels, profile.plane)?;
        let mut partitioning = Partitioning::new(&case.space, levels, lanes)?;
        let Case { space, lhs, rhs, out, .. } = &mut case;
        let mut inputs = vec![bind::bind(Role::Lhs, lhs, space, &partitioning)?];
        if let Some(rhs) = rhs {
            inputs.push(bind::bind(Role::Rhs, rhs, space, &partitioning)?);
        }
        let out = bind::bind(Role::Out, out, space, &partitioning)?;

        let mut extents = partitioning.extents_at(0);
        let placed: Vec<_> = case.inputs().filter_map(|(_, input)| input.placed_axis()).collect();
        for &axis in &placed {
            (extents[axis], partitioning.leaf[axis]) = (1, 1);
        }
        let mut contracted = Vec::new();
        for &axis in inputs.iter().flat_map(|input| &input.axes) {
            if !(out.axes.contains(&axis) || placed.contains(&axis) || contracted.contains(&axis)) {
                contracted.push(axis);
            }
        }
        let mut plan = Self {
            kept: out.axes.clone(),
            sum_type: out.ty,
            verb: Verb::Mm,
            promoted_at: None,
            form: Form::Chain,
            unit_share: UnitShare::Repeated,
            case,
            stated,
            plain,
            profile,
            extents,
            contracted,
            partitioning,
            inputs,
            out,
        };
        plan.check_windows()?;
        plan.check_coordinates()?;
        plan.open_stages()?;
        plan.choose_summing()?;
        Ok(plan)
    }

    #[doc(hidden)]
    pub fn levels(&self) -> &[Level] {
        &self.partitioning.levels
    }

    /// Every operand, the output last.
    #[doc(hidden)]
    pub fn layouts(&self) -> impl Iterator<Item = &Layout> + Clone {
        self.inputs.iter().chain([&self.out])
    }

    #[doc(hidden)]
    pub fn tables(&self) -> impl Iterator<Item = (usize, &Table)> + Clone {
        self.inputs.iter().enumerate().filter_map(|(i, input)| Some((i, input.table.as_ref()?)))
    }

    #[doc(hidden)]
    pub fn name(&self, axis: Axis) -> &str {
        &self.case.space[axis].name
    }

    /// The windows that level `depth` is walked in.
    pub(crate) fn ranges_at(&self, depth: usize) -> Option<&[(u64, u64)]> {
        let ranges = self.case.kernel.ranges.as_ref()?;
        (ranges.level == depth).then_some(&ranges.windows)
    }

    /// The table whose entry shortens the walk at `depth`, and its input.
    pub(crate) fn walked_within(&self, depth: usize) -> Option<(usize, &Table)> {
        self.tables().find(|(_, table)| table.walk() == Some(depth))
    }

    /// Whether each plane has a stage of `input` to itself.
    pub fn is_staged_by_a_plane(&self, input: &Layout) -> bool {
        let above = &self.levels()[..input.stage.as_ref().map_or(0, |stage| stage.level)];
        above.iter().any(|level| level.scope == level::Scope::Plane)
    }

    /// Whether some input is staged at level `depth`.
    #[doc(hidden)]
    pub fn is_staged_at(&self, depth: usize) -> bool {
        self.inputs.iter().filter_map(|input| input.stage.as_ref()).any(|it| it.level == depth)
    }

    /// Whether the level at `depth` is a walk that the kernel unrolls. A walk that moves between
    /// the blocks of an open accumulator must be, since registers have no run-time index.
    #[doc(hidden)]
    pub fn is_unrolled(&self, depth: usize) -> bool {
        let level = &self.levels()[depth];
        let is_open = self.promoted_at.is_some_and(|opened| opened <= depth);
        let moves_cells = |cut: &Cut| cut.tiles > 1 && self.kept.contains(&cut.axis);
        level.scope == Scope::Walk && is_open && level.cuts.iter().any(moves_cells)
    }

    /// Whether the level at `depth` takes only some of its steps.
    #[doc(hidden)]
    pub fn is_windowed(&self, depth: usize) -> bool {
        let shared = |depth: usize| self.levels()[depth].shared_by.is_some();
        shared(depth)
            || depth > 0 && shared(depth - 1)
            || self.ranges_at(depth).is_some()
            || self.walked_within(depth).is_some()
    }

    /// The axis along which the walk at `depth` steps through a run, whatever its length.
    #[doc(hidden)]
    pub fn run_axis(&self, depth: usize) -> Option<Axis> {
        let Indexing::Run(axis) = self.walked_within(depth)?.1.stated.indexing else { return None };
        let uncut = self.levels()[..depth].iter().all(|level| level.cut(axis).is_none());
        (self.case.space[axis].dynamic && uncut).then_some(axis)
    }

    /// A bound on the tile numbers that a cut of level `depth` reaches.
    pub(crate) fn tiles_reached(&self, depth: usize, cut: &Cut) -> u64 {
        let level = &self.levels()[depth];
        let mut tiles = self.partitioning.tiles_reached(level, cut);
        if let Some((_, table)) =
            self.walked_within(depth).filter(|_| self.run_axis(depth) == Some(cut.axis))
        {
            tiles = tiles.max(table.longest_run().div_ceil(cut.tile));
        }
        if let Some(windows) =
            self.ranges_at(depth).filter(|_| self.unwrapped(depth) == Some(cut.axis))
        {
            let end = windows.iter().map(|(first, steps)| first + steps).max().unwrap_or(0);
            tiles = tiles.max(end.div_ceil(level.regions() / cut.tiles));
        }
        tiles
    }

    /// The axis that a walk runs off the end of, when it is given more steps than it has.
    pub(crate) fn unwrapped(&self, depth: usize) -> Option<Axis> {
        let moves = |cut: &&Cut| cut.tiles > 1 || self.counted_at_launch(depth, cut);
        self.levels()[depth].cuts.iter().find(moves).map(|cut| cut.axis)
    }

    /// Whether the number of a cut's tiles follows from a dynamic extent.
    #[doc(hidden)]
    pub fn counted_at_launch(&self, depth: usize, cut: &Cut) -> bool {
        matches!(cut.count, level::Count::All | level::Count::Across(_))
            && self.is_dynamic_at(depth, cut.axis)
    }

    /// Whether the box at `depth` still has a dynamic extent along `axis`.
    #[doc(hidden)]
    pub fn is_dynamic_at(&self, depth: usize, axis: Axis) -> bool {
        self.case.space[axis].dynamic
            && self.levels()[..depth].iter().all(|l| l.cut(axis).is_none())
    }

    /// How far from its origin the leaves under a box at `depth` can reach.
    #[doc(hidden)]
    pub fn reach(&self, depth: usize) -> Point {
        let mut reach = self.partitioning.leaf;
        for (depth, level) in self.levels().iter().enumerate().skip(depth) {
            for cut in &level.cuts {
                let moved = cut.tile.saturating_mul(self.tiles_reached(depth, cut) - 1);
                reach[cut.axis] = reach[cut.axis].saturating_add(moved);
            }
        }
        reach
    }

    /// The ends of a box that holds the space and every leaf.
    #[doc(hidden)]
    pub fn hull(&self) -> Point {
        let reach = self.reach(0);
        Point(std::array::from_fn(|axis| reach.0[axis].max(self.extents.0[axis])))
    }

    fn walk(&self, level: usize, place: Place) -> Result<(), Invalid> {
        match self.levels().get(level) {
            None => at(place, Flaw::NoSuchLevel { level, levels: self.levels().len() }),
            Some(found) => ensure(found.scope == Scope::Walk, place, Flaw::NotAWalk(level)),
        }
    }

    /// Checks that each walk takes its steps from one source.
    fn check_windows(&self) -> Result<(), Invalid> {
        let mut windowed: Vec<_> = (1..self.levels().len())
            .filter(|&depth| self.levels()[depth - 1].shared_by.is_some())
            .collect();
        let mut claim = |level, place| {
            self.walk(level, place)?;
            ensure(!windowed.contains(&level), place, Flaw::WindowTwice(level))?;
            windowed.push(level);
            Ok(())
        };
        for (input, table) in self.tables().filter(|(_, table)| table.stated.walk_within) {
            let place = Place::OperandKey(self.inputs[input].role, OperandKey::Index);
            claim(table.walk().map_or_else(|| at(place, Flaw::NoWalkWithin), Ok)?, place)?;
        }
        if let Some(ranges) = &self.case.kernel.ranges {
            claim(ranges.level, Place::KernelKey(KernelKey::Ranges))?;
        }
        match self
            .levels()
            .iter()
            .enumerate()
            .find(|(depth, l)| l.shared_by.is_some() && windowed.contains(depth))
        {
            Some((depth, level)) => at(level.place(), Flaw::WindowTwice(depth)),
            None => Ok(()),
        }
    }

    /// Checks that the interpreter's own integers hold every coordinate.
    fn check_coordinates(&self) -> Result<(), Invalid> {
        let hull = self.hull();
        bounded("a position", hull.0.into_iter().max().unwrap_or(0), PRODUCT, Place::Levels)?;
        for (role, operand) in self.case.operands() {
            for (dim, map) in operand.dims.iter().enumerate() {
                bounded(
                    "a coordinate",
                    bind::largest_sum(map, &hull),
                    PRODUCT,
                    Place::Dim(role, dim),
                )?;
            }
        }
        Ok(())
    }

    fn open_stages(&mut self) -> Result<(), Invalid> {
        let outermost = self.partitioning.level_of(Scope::Walk).map(|(level, _)| level);
        for input in 0..self.inputs.len() {
            let role = self.inputs[input].role;
            let Some(operand) = self.case.operand_mut(role).filter(|each| each.stage > 0) else {
                continue;
            };
            operand.stage_at = operand.stage_at.or(outermost);
            let (Some(level), placed) = (operand.stage_at, operand.placed_axis()) else {
                return at(Place::OperandKey(role, OperandKey::Stage), Flaw::NoWalkToStage);
            };
            self.walk(level, Place::OperandKey(role, OperandKey::StageAt))?;
            let mut extents = self.levels()[level].child();
            placed.into_iter().for_each(|axis| extents[axis] = 1);
            let source = &self.inputs[input].coordinates;
            self.inputs[input].stage =
                Some(Stage::new(level, source, &extents, &self.reach(level + 1)));
        }
        Ok(())
    }
}

/// The units in a plane: as stated, else what the levels or the instruction need.
fn lanes(case: &Case, levels: &[Level], plane: u32) -> Result<u64, Invalid> {
    let units = levels.iter().find(|level| level.scope == Scope::Unit);
    let fragments = case.kernel.accumulator.has_fragments();
    let lanes = match (case.kernel.lanes, units) {
        (_, Some(level)) if level.launch_wide.is_some() => level.lanes(),
        (Some(Lanes::Count(lanes)), _) => Some(lanes.into()),
        (Some(Lanes::Plane), _) => None,
        (None, Some(level)) => level.lanes(),
        (None, None) => (!fragments).then_some(1),
    };
    let lanes = lanes.unwrap_or(plane.into());
    bounded("the units in a plane", lanes, UNITS, Place::Levels).and(Ok(lanes))
}
