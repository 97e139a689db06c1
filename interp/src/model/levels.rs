//! The DSL's `Levels` chain, method for method.

use serde::{Deserialize, Serialize};

use super::Axis;

/// `leaf(..)` and the methods called on it, innermost level first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Chain {
    /// The leaf's extent along each axis that it names.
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
    /// `walk(m=2, k=4)`: one instance steps through this many tiles.
    Walk(Vec<(Axis, u64)>),
    /// `walk_every(m, k)`: one instance steps through every tile.
    WalkEvery(Vec<Axis>),
    /// `units(n=4, k=2)`: this many tiles, one to each unit of a plane.
    Units(Vec<(Axis, u64)>),
    /// `units_distributed(n, 5)`: this many tiles, dealt in turn to a plane's units.
    UnitsDistributed(Axis, u64),
    /// `planes(m=2)`: this many tiles, one to each plane of a cube.
    Planes(Vec<(Axis, u64)>),
    /// `plane_groups(4, m=2)`: this many tiles, one to each group of 4 planes.
    PlaneGroups(u64, Vec<(Axis, u64)>),
    /// `planes_across(k, 3)`: every tile, in runs over 3 planes.
    PlanesAcross(Axis, u64),
    /// `cubes(m, n)`: every tile, one to each cube. The axes lie along X, Y and Z.
    Cubes(Vec<Axis>),
    /// `launch_planes(m, n, block(m=2), swizzle_row(2), cubes_of(4))`: every tile, one to each
    /// plane of the whole launch. The last three arguments are optional.
    LaunchPlanes(Vec<Axis>, PlaneOrder),
    /// `launch_units(m, n, cube(32, 2))`: every tile, one to each unit of the whole launch. The
    /// numbers are the plane's width and the planes in a cube.
    LaunchUnits(Vec<Axis>, u64, u64),
    /// `across(k, 4)`: the cubes take that axis's tiles in 4 runs, as in split-K.
    Across(Axis, u64),
    /// `shared_by(7)`: the level's tiles and the steps below them are cut into 7 equal shares, as
    /// in stream-K.
    SharedBy(u64),
    /// `ordered(swizzle_row(2))`: the order in which cubes take their tiles.
    Ordered(CubeOrder),
    /// `filled_by(1)`: this many more planes, which only fill the walk's stages.
    FilledBy(u64),
    /// `batches(b)`: further axes of a cube level, one position to a cube, along Z.
    Batches(Vec<Axis>),
    /// `interleaved(k)`: instances take that axis's tiles in turn, not in runs.
    Interleaved(Axis),
    /// `reversed(m)`: that axis's tiles are handed out last first.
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
    /// `row_major`: each cube takes the tile at its own position.
    #[default]
    RowMajor,
    /// `swizzle_row(width)`: X is cut into strips, and cubes snake down one and up the next.
    SwizzleRow(u64),
    /// `swizzle_col(width)`: the same, with strips of Y.
    SwizzleCol(u64),
}

/// The order in which the planes of a whole launch take their tiles.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PlaneOrder {
    /// Tiles in a block along each axis; 1 along those not named.
    pub block: Vec<(Axis, u64)>,
    /// The order in which the blocks are taken.
    pub order: CubeOrder,
    /// Planes in a cube, where that is not one block's.
    pub cubes_of: Option<u64>,
}
