//! From the DSL's own values to a case.
//!
//! The DSL shows some of what a value holds only in its `Debug` text, so that is read, and each
//! result is confirmed by building the value again and comparing the two.

use cubecl::tile::space::{ComputeScope, Count, Coverage, CubeOrder, Spread};
use cubecl::tile::{self, Level, Partitioning, TileSpec, kind};
use tilecheck_interp::model::{
    self, Axis, Bind, Boundary, Case, Chain, Divisor, Map, Method, Offset, Op, Operand, PlaneOrder,
    Role, Scale, Space, Term,
};

use crate::{convert, quietly};

/// Why a kernel's values make no case. Each variant's message describes it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum ImportError {
    #[error("`{op}` takes {expected} operands, the output last, and {found} were given")]
    Operands { op: Op, expected: usize, found: usize },
    #[error("axis {0} is dynamic or absent in the concrete space")]
    Extent(u8),
    #[error("level {0} could not be built again from what the DSL shows of it")]
    Level(usize),
    #[error(
        "the {0} has something that a case cannot state: packing, paging, stored tiles, or boundaries that differ"
    )]
    Spec(Role),
    #[error("the {0} has dynamic terms, and `runtime_map` does not give one value for each")]
    RuntimeMap(Role),
}

/// One operand of a kernel, as its author holds it.
#[derive(Clone, Debug)]
pub struct Tiled<'a> {
    spec: &'a TileSpec,
    shape: Vec<u64>,
    width: u32,
    runtime: (Vec<u32>, Vec<i32>),
}

impl<'a> Tiled<'a> {
    /// A spec, and the shape of the buffer that it addresses.
    pub fn new(spec: &'a TileSpec, shape: &[usize]) -> Self {
        Self {
            spec,
            shape: shape.iter().map(|&extent| extent as u64).collect(),
            width: 1,
            runtime: Default::default(),
        }
    }

    /// With lines of this width.
    pub fn width(self, width: u32) -> Self {
        Self { width, ..self }
    }

    /// With the values that `TileArgLaunch::runtime_map` is given.
    pub fn runtime_map(self, coefficients: Vec<u32>, offsets: Vec<i32>) -> Self {
        Self { runtime: (coefficients, offsets), ..self }
    }
}

/// The case that computes `op` with a kernel's own partitioning and specs: the inputs, and then
/// the output. `concrete` gives the extents of dynamic axes. An axis is named `a0`, `a1` and so on
/// after its label, unless `names` names it.
pub fn import(
    op: Op,
    partitioning: &Partitioning,
    concrete: &tile::Space,
    names: &[(tile::Axis, &str)],
    operands: &[Tiled],
) -> Result<Case, ImportError> {
    let (roles, found): (&[_], _) =
        (if op.is_contraction() { Role::ALL } else { &[Role::Lhs, Role::Out] }, operands.len());
    if found != roles.len() {
        return Err(ImportError::Operands { op, expected: roles.len(), found });
    }
    // The DSL's values are rebuilt with the kernel's labels, and renumbered only when confirmed.
    let labels: Vec<_> = partitioning.space().axes().collect();
    let number = |label: Axis| {
        labels
            .iter()
            .position(|each| each.0 == label.0)
            .map(|at| Axis(at as u8))
            .ok_or(ImportError::Extent(label.0))
    };
    let mut space = Space::default();
    for &label in &labels {
        let size = quietly(|| concrete.extent(label)).map_err(|_| ImportError::Extent(label.0))?;
        let name = names
            .iter()
            .find(|(named, _)| *named == label)
            .map_or(format!("a{}", label.0), |(_, name)| (*name).into());
        let axis = space.push(name, size as u64);
        space[axis].dynamic = partitioning.space().is_dynamic(label);
    }
    let mut levels = Vec::new();
    for (depth, level) in partitioning.levels().iter().enumerate() {
        if quietly(|| convert::levels(&chain(level, &|label| Axis(label.0))))
            != Ok(vec![level.clone()])
        {
            return Err(ImportError::Level(depth));
        }
        level.axes().iter().try_for_each(|label| number(Axis(label.0)).map(drop))?;
        levels.push(chain(level, &|label| number(Axis(label.0)).unwrap_or(Axis(0))));
    }
    let mut imported = Vec::new();
    for (&role, tiled) in roles.iter().zip(operands) {
        let mut operand = operand(role, tiled)?;
        let terms =
            operand.dims.iter_mut().flat_map(|map| &mut map.terms).map(|term| &mut term.axis);
        for axis in terms.chain(operand.axes.iter_mut().flatten()) {
            *axis = number(*axis)?;
        }
        imported.push(operand);
    }
    let (out, lhs) = (imported.remove(found - 1), imported.remove(0));
    let mut case = Case::new(op, space, lhs, imported.pop(), out);
    case.levels = if levels.is_empty() { vec![Chain::default()] } else { levels };
    Ok(case)
}

/// The text between `open` and the next `close`.
fn between<'a>(text: &'a str, open: &str, close: char) -> Option<&'a str> {
    text.split_once(open)?.1.split(close).next()
}

/// The numbers in some text, in order.
fn numbers(text: &str) -> impl Iterator<Item = i64> {
    text.split(|c: char| !c.is_ascii_digit() && c != '-').filter_map(|digits| digits.parse().ok())
}

fn order(order: CubeOrder) -> model::CubeOrder {
    match order {
        CubeOrder::RowMajor => model::CubeOrder::RowMajor,
        CubeOrder::SwizzleRow(width) => model::CubeOrder::SwizzleRow(width as u64),
        CubeOrder::SwizzleCol(width) => model::CubeOrder::SwizzleCol(width as u64),
    }
}

/// The chain of one level.
fn chain(level: &Level, number: &dyn Fn(tile::Axis) -> Axis) -> Chain {
    let text = format!("{level:?}");
    let listed = |key| numbers(between(&text, key, ']').unwrap_or_default());
    let batches: Vec<_> = listed("batches: [").map(|label| tile::Axis(label as u8)).collect();
    let named: Vec<_> = level.axes().into_iter().filter(|label| !batches.contains(label)).collect();
    let all = |labels: &[tile::Axis]| labels.iter().copied().map(number).collect::<Vec<_>>();
    let counted = |pick: fn(Count) -> Option<usize>| -> Vec<_> {
        named
            .iter()
            .filter_map(|&label| Some((number(label), pick(level.count(label)?)? as u64)))
            .collect()
    };
    let stated = counted(|count| if let Count::Stated(n) = count { Some(n) } else { None });
    let across = counted(|count| if let Count::AllAcross(n) = count { Some(n) } else { None });
    let dealt = counted(|count| if let Count::Distributed(n) = count { Some(n) } else { None });

    let leaf: Vec<_> =
        named.iter().map(|&label| (number(label), level.tile(label).unwrap_or(1) as u64)).collect();
    let mut chain =
        Chain::leaf(&leaf).then(match (level.coverage(), level.plane_order(), level.unit_cube()) {
            (_, Some(planes), _) => {
                let block = listed("block: [").collect::<Vec<_>>();
                let block = block
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&[label, tiles]| (number(tile::Axis(label as u8)), tiles as u64))
                    .collect();
                Method::LaunchPlanes(
                    all(&named),
                    PlaneOrder {
                        block,
                        order: order(planes.block_order()),
                        cubes_of: Some(planes.planes_per_cube() as u64),
                    },
                )
            }
            (_, _, Some(cube)) => {
                Method::LaunchUnits(all(&named), cube.plane_width as u64, cube.planes as u64)
            }
            (Coverage::Walk, ..) if stated.is_empty() => Method::WalkEvery(all(&named)),
            (Coverage::Walk, ..) => Method::Walk(stated),
            (Coverage::Distribute(ComputeScope::Cube), ..) => Method::Cubes(all(&named)),
            (Coverage::Distribute(ComputeScope::PlaneGroup { planes }), ..) => {
                Method::PlaneGroups(planes as u64, stated)
            }
            (Coverage::Distribute(ComputeScope::Plane), ..) => {
                across.first().map_or(Method::Planes(stated), |&(axis, planes)| {
                    Method::PlanesAcross(axis, planes)
                })
            }
            (Coverage::Distribute(ComputeScope::Unit), ..) => {
                dealt.first().map_or(Method::Units(stated), |&(axis, count)| {
                    Method::UnitsDistributed(axis, count)
                })
            }
        });
    let (methods, cubes) =
        (&mut chain.methods, level.coverage() == Coverage::Distribute(ComputeScope::Cube));
    methods
        .extend(across.iter().filter(|_| cubes).map(|&(axis, cubes)| Method::Across(axis, cubes)));
    methods.extend((!batches.is_empty()).then(|| Method::Batches(all(&batches))));
    let interleaved = named
        .iter()
        .filter(|&&label| level.spread(label) == Some(Spread::Interleaved) && dealt.is_empty());
    methods.extend(interleaved.map(|&label| Method::Interleaved(number(label))));
    methods.extend(
        (level.order() != CubeOrder::RowMajor).then(|| Method::Ordered(order(level.order()))),
    );
    methods.extend(level.shared_by().map(|shares| Method::SharedBy(shares as u64)));
    methods.extend((level.fillers() > 0).then(|| Method::FilledBy(level.fillers() as u64)));
    methods.extend(
        listed("reversed: [").map(|label| Method::Reversed(number(tile::Axis(label as u8)))),
    );
    chain
}

/// One dimension, from its `Debug` text and the values that are left of the runtime map.
fn map(
    text: &str,
    coefficients: &mut impl Iterator<Item = u64>,
    offsets: &mut impl Iterator<Item = i64>,
) -> Option<Map> {
    let mut value = |text: &str, stated: i64| match text.contains("Dynamic") {
        true => Some((coefficients.next()?, Some(stated as u64))),
        false => Some((stated as u64, None)),
    };
    let mut map = Map::default();
    for term in between(text, "terms: [", ']')?.split("AxisTerm").skip(1) {
        let mut fields = numbers(term);
        let (axis, (value, max)) = (Axis(fields.next()? as u8), value(term, fields.next()?)?);
        map.terms.push(Term { axis, scale: Scale { value, max } });
    }
    let divisor = between(text, "divisor: ", ',')?;
    let (value, min) = value(divisor, numbers(divisor).next()?)?;
    map.offset = match numbers(between(text, "offset: ", ',')?).next() {
        Some(value) => Offset { value, dynamic: false },
        None => Offset { value: offsets.next()?, dynamic: true },
    };
    let disjoint = text.contains("Disjoint");
    // A bare axis overlaps only if it was divided, by a divisor that cancelled.
    map.divisor = Some(Divisor { value, min })
        .filter(|_| value > 1 || min.is_some() || !disjoint && map.identity().is_some());
    map.disjoint = disjoint && map.identity().is_none();
    Some(map)
}

fn operand(role: Role, tiled: &Tiled) -> Result<Operand, ImportError> {
    let (spec, text) = (tiled.spec, format!("{:?}", tiled.spec.projection));
    let mut coefficients = tiled.runtime.0.iter().map(|&value| u64::from(value));
    let mut offsets = tiled.runtime.1.iter().map(|&value| i64::from(value));
    let dims: Option<_> = text
        .split("PhysicalAxisMap")
        .skip(1)
        .map(|dim| map(dim, &mut coefficients, &mut offsets))
        .collect();
    let dims = dims
        .filter(|_| coefficients.next().is_none() && offsets.next().is_none())
        .ok_or(ImportError::RuntimeMap(role))?;
    let mut operand = Operand::new(dims);
    operand.axes = Some(spec.axes().iter().map(|label| Axis(label.0)).collect());
    (operand.shape, operand.width) = (Some(tiled.shape.clone()), tiled.width);
    let mut checks = spec.boundaries.iter().flatten();
    let first = checks.next();
    operand.boundary = Some(match first {
        Some(kind::Boundary::Zero) => Boundary::Zero,
        Some(kind::Boundary::Clamp) => Boundary::Clamp,
        None => Boundary::Unchecked,
    });
    // Under `Zero`, a dimension with no check of its own is masked too. Under `Clamp`, only the
    // launcher leaves a dimension out.
    let sparse = first == Some(&kind::Boundary::Clamp) && spec.boundaries.contains(&None);
    operand.bind = if sparse { Bind::Launcher } else { Bind::Spec };
    let plain = format!("{spec:?}").contains("packing: Plain")
        && spec.paging.is_none()
        && spec.stored_tiles.is_empty();
    let same =
        quietly(|| convert::projection(&operand)).is_ok_and(|rebuilt| rebuilt == spec.projection);
    if plain && same && checks.all(|check| Some(check) == first) {
        Ok(operand)
    } else {
        Err(ImportError::Spec(role))
    }
}
