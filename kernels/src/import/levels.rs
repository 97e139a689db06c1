//! Reads one of the DSL's levels back as the chain of calls that builds it.

use cubecl::tile::space::{ComputeScope, Count, Coverage, CubeOrder, Spread};
use cubecl::tile::{self, Level};
use tilecheck_interp::model::{self, Axis, Chain, Method, PlaneOrder};

use super::debug_text::listed;

/// The chain of one level. `number` gives the case's axis for each of the kernel's labels.
pub fn chain(level: &Level, number: &dyn Fn(tile::Axis) -> Axis) -> Chain {
    let reader = Reader::new(level, number);
    let tile = |&label: &tile::Axis| (number(label), level.tile(label).unwrap_or(1) as u64);
    let leaf: Vec<_> = reader.named.iter().map(tile).collect();
    let mut chain = Chain::leaf(&leaf).then(reader.opening());
    chain.methods.extend(reader.modifiers());
    chain
}

fn order(order: CubeOrder) -> model::CubeOrder {
    match order {
        CubeOrder::RowMajor => model::CubeOrder::RowMajor,
        CubeOrder::SwizzleRow(width) => model::CubeOrder::SwizzleRow(width as u64),
        CubeOrder::SwizzleCol(width) => model::CubeOrder::SwizzleCol(width as u64),
    }
}

fn label(number: i64) -> tile::Axis {
    tile::Axis(number as u8)
}

struct Reader<'a> {
    level: &'a Level,
    number: &'a dyn Fn(tile::Axis) -> Axis,
    /// The level's `Debug` text.
    text: String,
    batches: Vec<tile::Axis>,
    /// The level's other axes.
    named: Vec<tile::Axis>,
    /// The named axes that have each kind of [`Count`], with the count.
    stated: Vec<(Axis, u64)>,
    across: Vec<(Axis, u64)>,
    distributed: Vec<(Axis, u64)>,
}

impl<'a> Reader<'a> {
    fn new(level: &'a Level, number: &'a dyn Fn(tile::Axis) -> Axis) -> Self {
        let text = format!("{level:?}");
        let batches: Vec<_> = listed(&text, "batches").into_iter().map(label).collect();
        let named: Vec<_> =
            level.axes().into_iter().filter(|label| !batches.contains(label)).collect();
        let mut stated = Vec::new();
        let mut across = Vec::new();
        let mut distributed = Vec::new();
        for &label in &named {
            match level.count(label) {
                Some(Count::Stated(count)) => stated.push((number(label), count as u64)),
                Some(Count::AllAcross(count)) => across.push((number(label), count as u64)),
                Some(Count::Distributed(count)) => distributed.push((number(label), count as u64)),
                Some(Count::All) | None => {}
            }
        }
        Self { level, number, text, batches, named, stated, across, distributed }
    }

    fn axes(&self, labels: &[tile::Axis]) -> Vec<Axis> {
        labels.iter().copied().map(self.number).collect()
    }

    /// The call that makes the level.
    fn opening(&self) -> Method {
        let named = self.axes(&self.named);
        let stated = self.stated.clone();
        if let Some(planes) = self.level.plane_order() {
            let numbers = listed(&self.text, "block");
            let pair = |&[axis, tiles]: &[i64; 2]| ((self.number)(label(axis)), tiles as u64);
            let planes = PlaneOrder {
                block: numbers.as_chunks().0.iter().map(pair).collect(),
                order: order(planes.block_order()),
                cubes_of: Some(planes.planes_per_cube() as u64),
            };
            return Method::LaunchPlanes(named, planes);
        }
        if let Some(cube) = self.level.unit_cube() {
            return Method::LaunchUnits(named, cube.plane_width as u64, cube.planes as u64);
        }
        match self.level.coverage() {
            Coverage::Walk if stated.is_empty() => Method::WalkEvery(named),
            Coverage::Walk => Method::Walk(stated),
            Coverage::Distribute(ComputeScope::Cube) => Method::Cubes(named),
            Coverage::Distribute(ComputeScope::PlaneGroup { planes }) => {
                Method::PlaneGroups(planes as u64, stated)
            }
            Coverage::Distribute(ComputeScope::Plane) => match self.across.first() {
                Some(&(axis, planes)) => Method::PlanesAcross(axis, planes),
                None => Method::Planes(stated),
            },
            Coverage::Distribute(ComputeScope::Unit) => match self.distributed.first() {
                Some(&(axis, count)) => Method::UnitsDistributed(axis, count),
                None => Method::Units(stated),
            },
        }
    }

    /// The calls that follow it, and change the level.
    fn modifiers(&self) -> Vec<Method> {
        let level = self.level;
        let mut methods = Vec::new();
        if level.coverage() == Coverage::Distribute(ComputeScope::Cube) {
            methods.extend(self.across.iter().map(|&(axis, cubes)| Method::Across(axis, cubes)));
        }
        if !self.batches.is_empty() {
            methods.push(Method::Batches(self.axes(&self.batches)));
        }
        // `units_distributed` interleaves without being told to.
        for &label in &self.named {
            if self.distributed.is_empty() && level.spread(label) == Some(Spread::Interleaved) {
                methods.push(Method::Interleaved((self.number)(label)));
            }
        }
        if level.order() != CubeOrder::RowMajor {
            methods.push(Method::Ordered(order(level.order())));
        }
        if let Some(shares) = level.shared_by() {
            methods.push(Method::SharedBy(shares as u64));
        }
        if level.fillers() > 0 {
            methods.push(Method::FilledBy(level.fillers() as u64));
        }
        for axis in listed(&self.text, "reversed") {
            methods.push(Method::Reversed((self.number)(label(axis))));
        }
        methods
    }
}
