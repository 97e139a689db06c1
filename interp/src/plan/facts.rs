//! The [`Plan`] itself: what validation has worked out about a case.

use super::layout::Layout;
use super::level::{Level, Scope};
use super::partitioning::Partitioning;
use super::sums::{SumOrder, UnitShare};
use super::table::Table;
use crate::model::{Axis, Case, Operand, Profile, Type, Verb};
use crate::point::Point;

/// A case that is ready to be run, linted or explained.
///
/// Its fields serve tilecheck's own crates, and are no stable interface.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The case with its defaults made explicit.
    pub(super) case: Case,
    /// The case as it was given, apart from a plain schedule.
    pub(super) stated: Case,
    pub(super) plain: bool,
    /// The device's arithmetic.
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
    /// The levels and the launch.
    #[doc(hidden)]
    pub partitioning: Partitioning,
    /// The inputs, in the order of their roles.
    #[doc(hidden)]
    pub inputs: Vec<Layout>,
    /// The output.
    #[doc(hidden)]
    pub out: Layout,
    /// The type that a leaf adds in.
    #[doc(hidden)]
    pub sum_type: Type,
    /// What a call of a leaf starts from.
    #[doc(hidden)]
    pub verb: Verb,
    /// The depth at which a promoted accumulator is opened.
    #[doc(hidden)]
    pub promoted_at: Option<usize>,
    /// The order in which a leaf adds a cell's terms.
    #[doc(hidden)]
    pub form: SumOrder,
    /// How the units of a plane share a cell.
    #[doc(hidden)]
    pub unit_share: UnitShare,
}

impl Plan {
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

    /// The levels, outermost first.
    #[doc(hidden)]
    pub fn levels(&self) -> &[Level] {
        &self.partitioning.levels
    }

    /// Every operand, the output last.
    #[doc(hidden)]
    pub fn layouts(&self) -> impl Iterator<Item = &Layout> + Clone {
        self.inputs.iter().chain([&self.out])
    }

    /// Every operand, each followed by its levels of scales.
    #[doc(hidden)]
    pub fn buffers(&self) -> impl Iterator<Item = &Layout> + Clone {
        self.layouts().flat_map(Layout::with_scales)
    }

    /// The operand, or the level of scales, that `layout` lays out.
    #[doc(hidden)]
    pub fn operand_of(&self, layout: &Layout) -> Option<&Operand> {
        let operand = self.case.operand(layout.role)?;
        layout.level.map_or(Some(operand), |level| operand.scales.get(level))
    }

    /// Each index table, with its input's number.
    #[doc(hidden)]
    pub fn tables(&self) -> impl Iterator<Item = (usize, &Table)> + Clone {
        self.inputs.iter().enumerate().filter_map(|(i, input)| Some((i, input.table.as_ref()?)))
    }

    /// An axis's name.
    #[doc(hidden)]
    pub fn name(&self, axis: Axis) -> &str {
        &self.case.space[axis].name
    }

    /// Whether each plane has a stage of `input` to itself, where otherwise a cube shares one.
    pub fn is_staged_by_a_plane(&self, input: &Layout) -> bool {
        let above = &self.levels()[..input.stage.as_ref().map_or(0, |stage| stage.level)];
        above.iter().any(|level| level.scope == Scope::Plane)
    }

    /// Whether some input is staged at level `depth`.
    #[doc(hidden)]
    pub fn is_staged_at(&self, depth: usize) -> bool {
        self.inputs.iter().filter_map(|input| input.stage.as_ref()).any(|it| it.level == depth)
    }
}
