//! Projection algebra: host versions of what the DSL works out about a map.

use crate::model::{Axis, Map, Operand, Space, Term};

/// The greatest common divisor.
pub(crate) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The largest value that a term's coefficient is said to take.
fn bound(term: &Term) -> u64 {
    term.scale.max.unwrap_or(term.scale.value)
}

/// The map with a static divisor cancelled, where it divides every coefficient. No value changes.
pub fn reduced(map: &Map) -> Map {
    let mut map = map.clone();
    let divisor = map.divides_by();
    if !map.is_dynamic() && map.terms.iter().all(|term| term.scale.value.is_multiple_of(divisor)) {
        for term in &mut map.terms {
            term.scale.value /= divisor;
        }
        map.offset.value = map.offset.value.div_euclid(divisor.cast_signed());
        map.divisor = None;
    } else if map.divisor.is_some_and(|divisor| divisor.value == 1 && divisor.min.is_none()) {
        map.divisor = None;
    }
    map
}

/// The axis that a map equals once it is reduced.
pub fn identity(map: &Map) -> Option<Axis> {
    if map.divisor.is_none() { map.identity() } else { reduced(map).identity() }
}

/// Whether the DSL takes a map's terms to tile its dimension, with no overlap.
pub fn is_disjoint(map: &Map) -> bool {
    let unshifted = map.offset.value == 0 && !map.offset.dynamic && map.divisor.is_none();
    unshifted && (map.disjoint || map.identity().is_some())
}

/// Whether an operand may read one cell at several points. Such an operand cannot be written.
pub fn is_gathered(operand: &Operand) -> bool {
    !operand.dims.iter().all(is_disjoint)
}

/// Whether an operand's dimensions are its logical axes, in order.
pub fn is_direct(operand: &Operand) -> bool {
    operand.dims.iter().map(identity).eq(operand.logical_axes().into_iter().map(Some))
}

/// The number of dimensions that hold each logical axis. More than one is storage tiling.
pub fn tiling(operand: &Operand) -> Vec<usize> {
    let holders = |axis| operand.dims.iter().filter(|map| map.axes().any(|a| a == axis)).count();
    operand.logical_axes().into_iter().map(|axis| holders(axis).max(1)).collect()
}

/// The most cells that a box of `extent` can touch along a dimension.
pub fn span(map: &Map, extent: impl Fn(Axis) -> u64) -> u64 {
    let reach = |term| bound(term).saturating_mul(extent(term.axis) - 1);
    let field = map.terms.iter().map(reach).fold(0, u64::saturating_add);
    let least = map.divisor.map_or(1, |divisor| divisor.min.unwrap_or(divisor.value));
    field.div_ceil(least).saturating_add(1)
}

/// The smallest extent of a dimension that holds the coordinate of every point of `space`.
pub fn smallest_extent(map: &Map, space: &Space) -> u64 {
    let reach = |term: &Term| term.scale.value.saturating_mul(space[term.axis].size - 1);
    let largest = map.terms.iter().map(reach).fold(0, u64::saturating_add);
    (largest.saturating_add_signed(map.offset.value) / map.divides_by()).saturating_add(1)
}

/// One dimension of a stage: cell `p` holds the source's cell `origin + p * step`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compaction {
    /// Source cells between two cells of the stage.
    pub step: u64,
    /// Cells in the stage.
    pub extent: u64,
    /// The stage's own map.
    pub map: Map,
}

/// How a stage holds a box of `extent` along one dimension.
pub fn compaction(map: &Map, extent: impl Fn(Axis) -> u64) -> Compaction {
    let mut map = reduced(&Map { offset: Default::default(), disjoint: false, ..reduced(map) });
    let mut step = 1;
    if map.divisor.is_none() {
        let moving = || map.terms.iter().filter(|term| extent(term.axis) > 1);
        if moving().all(|term| term.scale.max.is_none()) {
            step = moving().fold(0, |common, term| gcd(common, term.scale.value)).max(1);
        }
        for term in map.terms.iter_mut().filter(|term| term.scale.max.is_none()) {
            term.scale.value = if extent(term.axis) > 1 { term.scale.value / step } else { 1 };
        }
    }
    Compaction { step, extent: span(&map, extent), map }
}

/// Whether a dimension is an exact mixed-radix flattening of its axes, in any order.
pub fn flattens(map: &Map, extent: impl Fn(Axis) -> u64) -> bool {
    let mut map = reduced(map);
    map.terms.sort_by_key(|term| std::cmp::Reverse(term.scale.value));
    // The sort is stable, and of two equal coefficients the first written is the finer.
    for equal in map.terms.chunk_by_mut(|a, b| a.scale.value == b.scale.value) {
        equal.reverse();
    }
    let plain = !map.is_dynamic() && map.offset.value == 0 && map.divisor.is_none();
    plain && !map.terms.is_empty() && misplaced_radix(&map, extent).is_none()
}

/// The last term whose coefficient is not the product of the later axes' extents, and that
/// product. `validate_composition` refuses a disjoint map that has one.
pub fn misplaced_radix(map: &Map, extent: impl Fn(Axis) -> u64) -> Option<(Axis, u64)> {
    let mut radix = 1u64;
    for term in map.terms.iter().rev() {
        if term.scale.value != radix {
            return Some((term.axis, radix));
        }
        radix = radix.saturating_mul(extent(term.axis));
    }
    None
}

/// `Projection::scales_per`: the projection of one value for each position of `block`. There is
/// none unless `block` has an axis inside it in a disjoint dimension.
pub fn scales_per(operand: &Operand, block: Axis) -> Option<Operand> {
    let dim = operand.dims.iter().position(|map| map.axes().any(|axis| axis == block))?;
    let map = &operand.dims[dim];
    let (outer, inner) = map.terms.split_at(map.axes().position(|axis| axis == block)? + 1);
    let radix = outer.last()?.scale.value;
    let kept: Vec<_> = outer.iter().map(|term| (term.axis, term.scale.value / radix)).collect();
    if !is_disjoint(map) || inner.is_empty() || kept.iter().any(|&(_, scale)| scale == 0) {
        return None;
    }
    let mut scales = Operand::new(operand.dims.clone());
    scales.dims[dim] = Map::disjoint(&kept);
    let mut axes = operand.logical_axes();
    axes.retain(|&axis| inner.iter().all(|term| term.axis != axis));
    scales.axes = Some(axes);
    Some(scales)
}

/// The values passed at launch: coefficients by dimension, each divisor last; and offsets.
pub fn dynamic_terms(dims: &[Map]) -> (Vec<u64>, Vec<i64>) {
    let coefficients = dims.iter().flat_map(|map| {
        let scales = map.terms.iter().filter_map(|term| term.scale.max.and(Some(term.scale.value)));
        scales.chain(map.divisor.and_then(|divisor| divisor.min.and(Some(divisor.value))))
    });
    let offsets = dims.iter().filter(|map| map.offset.dynamic).map(|map| map.offset.value);
    (coefficients.collect(), offsets.collect())
}

/// Whether each moving dimension steps over all the finer ones, so that no two cells share an
/// address. A stride of 0 is a broadcast, and does not count.
pub fn strides_nest(shape: &[u64], strides: &[u64]) -> bool {
    let dims = strides.iter().copied().zip(shape.iter().copied());
    let mut moving: Vec<_> = dims.filter(|&(stride, extent)| stride > 0 && extent > 1).collect();
    moving.sort_unstable();
    moving.windows(2).all(|pair| pair[1].0 >= pair[0].0.saturating_mul(pair[0].1))
}

/// `Projection::is_addressable`. A gathered operand is only read, so it always is.
pub fn is_addressable(operand: &Operand, shape: &[u64], strides: &[u64]) -> bool {
    is_gathered(operand) || strides_nest(shape, strides)
}
