//! Reads one of the DSL's specs back as an operand, under the kernel's own labels.

use cubecl::tile::{TileSpec, kind};
use tilecheck_interp::model::{
    Axis, Bind, Boundary, Divisor, Map, Offset, Operand, Role, Scale, Term,
};

use super::debug_text::{between, numbers};
use super::{ImportError, Tiled, rebuilds};
use crate::convert;

pub fn read(role: Role, tiled: &Tiled) -> Result<Operand, ImportError> {
    let spec = tiled.spec;
    let mut operand = Operand::new(dims(tiled).ok_or(ImportError::RuntimeMap(role))?);
    operand.axes = Some(spec.axes().iter().map(|label| Axis(label.0)).collect());
    operand.shape = Some(tiled.shape.clone());
    operand.width = tiled.width;

    let mut checks = spec.boundaries.iter().flatten();
    let first = checks.next();
    operand.boundary = Some(match first {
        Some(kind::Boundary::Zero) => Boundary::Zero,
        Some(kind::Boundary::Clamp) => Boundary::Clamp,
        None => Boundary::Unchecked,
    });
    // Under `Zero`, a dimension with no check of its own is masked too. Under `Clamp`, only the
    // launcher leaves a dimension out.
    let clamps_some = first == Some(&kind::Boundary::Clamp) && spec.boundaries.contains(&None);
    operand.bind = if clamps_some { Bind::Launcher } else { Bind::Spec };

    let one_boundary = checks.all(|check| Some(check) == first);
    if one_boundary
        && is_plain(spec)
        && rebuilds(&spec.projection, || convert::projection(&operand))
    {
        Ok(operand)
    } else {
        Err(ImportError::Spec(role))
    }
}

/// Whether a spec is neither packed, paged nor stored in tiles.
fn is_plain(spec: &TileSpec) -> bool {
    let unpacked = format!("{spec:?}").contains("packing: Plain");
    unpacked && spec.paging.is_none() && spec.stored_tiles.is_empty()
}

/// The operand's maps, if its runtime map has exactly one value for each dynamic number.
fn dims(tiled: &Tiled) -> Option<Vec<Map>> {
    let mut runtime =
        RuntimeMap { coefficients: tiled.coefficients.iter(), offsets: tiled.offsets.iter() };
    let text = format!("{:?}", tiled.spec.projection);
    let dims = text.split("PhysicalAxisMap").skip(1).map(|dim| runtime.map(dim));
    let dims = dims.collect::<Option<_>>()?;
    (runtime.coefficients.len() == 0 && runtime.offsets.len() == 0).then_some(dims)
}

/// The values of a runtime map that no dimension has taken yet.
struct RuntimeMap<'a> {
    coefficients: std::slice::Iter<'a, u32>,
    offsets: std::slice::Iter<'a, i32>,
}

impl RuntimeMap<'_> {
    /// A coefficient or a divisor whose `text` shows the number `shown`: its value, and its bound
    /// if it is dynamic.
    fn number(&mut self, text: &str, shown: i64) -> Option<(u64, Option<u64>)> {
        if text.contains("Dynamic") {
            Some((u64::from(*self.coefficients.next()?), Some(shown as u64)))
        } else {
            Some((shown as u64, None))
        }
    }

    /// One dimension, from its `Debug` text.
    fn map(&mut self, text: &str) -> Option<Map> {
        let mut map = Map::default();
        for term in between(text, "terms: [", ']')?.split("AxisTerm").skip(1) {
            let mut fields = numbers(term);
            let axis = Axis(fields.next()? as u8);
            let (value, max) = self.number(term, fields.next()?)?;
            map.terms.push(Term { axis, scale: Scale { value, max } });
        }
        let divisor = between(text, "divisor: ", ',')?;
        let (value, min) = self.number(divisor, numbers(divisor).next()?)?;
        map.offset = match numbers(between(text, "offset: ", ',')?).next() {
            Some(value) => Offset { value, dynamic: false },
            None => Offset { value: i64::from(*self.offsets.next()?), dynamic: true },
        };
        let disjoint = text.contains("Disjoint");
        // A bare axis overlaps only if it was divided, by a divisor that cancelled.
        let cancelled = !disjoint && map.identity().is_some();
        if value > 1 || min.is_some() || cancelled {
            map.divisor = Some(Divisor { value, min });
        }
        map.disjoint = disjoint && map.identity().is_none();
        Some(map)
    }
}
