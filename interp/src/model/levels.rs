//! The DSL's `Levels` chain, method for method.

use serde::{Deserialize, Serialize};

use super::Axis;

/// `leaf(..)` and the methods called on it, innermost level first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Chain {
    /// The starting tile sizes.
    pub leaf: Vec<(Axis, u64)>,
    /// The calls, in the order written.
    pub methods: Vec<Method>,
}

impl Chain {
    /// A chain with no level yet.
    pub fn leaf(tile: &[(Axis, u64)]) -> Self {
        Self { leaf: tile.to_vec(), methods: Vec::new() }
    }

    /// This chain with one more call.
    pub fn then(mut self, method: Method) -> Self {
        self.methods.push(method);
        self
    }
}

/// One call of the builder.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Method {
    /// `walk(m=2, k=4)`
    Walk(Vec<(Axis, u64)>),
    /// `walk_every(m, k)`
    WalkEvery(Vec<Axis>),
    /// `units(n=4, k=2)`
    Units(Vec<(Axis, u64)>),
    /// `units_distributed(n, 5)`
    UnitsDistributed(Axis, u64),
    /// `planes(m=2)`
    Planes(Vec<(Axis, u64)>),
    /// `plane_groups(4, m=2)`
    PlaneGroups(u64, Vec<(Axis, u64)>),
    /// `planes_across(k, 3)`
    PlanesAcross(Axis, u64),
    /// `cubes(m, n)`
    Cubes(Vec<Axis>),
    /// `launch_planes(m, n, block(m=2), swizzle_row(2), cubes_of(4))`; the last three are optional.
    LaunchPlanes(Vec<Axis>, PlaneOrder),
    /// `launch_units(m, n, cube(32, 2))`: the axes, the plane's width and the planes in a cube.
    LaunchUnits(Vec<Axis>, u64, u64),
    /// `across(k, 4)`
    Across(Axis, u64),
    /// `shared_by(7)`
    SharedBy(u64),
    /// `ordered(swizzle_row(2))`
    Ordered(CubeOrder),
    /// `filled_by(1)`
    FilledBy(u64),
    /// `batches(b)`
    Batches(Vec<Axis>),
    /// `interleaved(k)`
    Interleaved(Axis),
    /// `reversed(m)`
    Reversed(Axis),
}

impl Method {
    /// Renumbers the call's axes, and takes out of its lists each axis that has no new number.
    /// Returns `false` if the call is about one axis alone, and that has none.
    #[doc(hidden)]
    pub fn renumber(&mut self, new_number: impl Fn(Axis) -> Option<Axis>) -> bool {
        let keep = |axis: &mut Axis| new_number(*axis).map(|new| *axis = new).is_some();
        match self {
            Self::Walk(counts)
            | Self::Units(counts)
            | Self::Planes(counts)
            | Self::PlaneGroups(_, counts) => counts.retain_mut(|(axis, _)| keep(axis)),
            Self::WalkEvery(axes)
            | Self::Cubes(axes)
            | Self::Batches(axes)
            | Self::LaunchUnits(axes, ..) => axes.retain_mut(keep),
            Self::LaunchPlanes(axes, order) => {
                axes.retain_mut(keep);
                order.block.retain_mut(|(axis, _)| keep(axis));
            }
            Self::UnitsDistributed(axis, _)
            | Self::PlanesAcross(axis, _)
            | Self::Across(axis, _)
            | Self::Interleaved(axis)
            | Self::Reversed(axis) => return keep(axis),
            Self::SharedBy(_) | Self::Ordered(_) | Self::FilledBy(_) => {}
        }
        true
    }
}

/// The order in which a grid's cubes take their tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CubeOrder {
    /// `row_major`
    #[default]
    RowMajor,
    /// `swizzle_row(width)`
    SwizzleRow(u64),
    /// `swizzle_col(width)`
    SwizzleCol(u64),
}

/// The order in which the planes of a whole launch take their tiles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PlaneOrder {
    /// Tiles in a block along each axis; 1 along those not named.
    pub block: Vec<(Axis, u64)>,
    /// The order of the blocks.
    pub order: CubeOrder,
    /// Planes in a cube, where that is not one block's.
    pub cubes_of: Option<u64>,
}
