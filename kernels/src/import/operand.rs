//! Reads one of the DSL's specs back as an operand, under the kernel's own labels.

use cubecl::quant::scheme::QuantValue;
use cubecl::tile::launch::Delivery;
use cubecl::tile::{TileSpec, kind};
use tilecheck_interp::model::{
    Axis, Bind, Boundary, Divisor, Field, Map, Offset, Operand, Role, Scale, Term, Word,
};

use super::debug_text::{between, numbers};
use super::{ImportError, Tiled, rebuilds};
use crate::convert;

pub fn read(role: Role, tiled: &Tiled) -> Result<Operand, ImportError> {
    let spec = tiled.spec;
    let mut operand = Operand::new(dims(tiled).ok_or(ImportError::RuntimeMap(role))?);
    operand.axes = Some(spec.axes().iter().map(|label| Axis(label.0)).collect());
    operand.shape = Some(tiled.shape.clone());
    if !format!("{spec:?}").contains("packing: Plain") {
        operand.packed = Some(field(spec).ok_or(ImportError::Spec(role))?);
    }
    operand.width = tiled.width.max(operand.packed.map_or(1, Field::per_word));
    let tiles = spec.stored_tiles.iter();
    operand.stored_tiles = tiles.map(|&(label, count)| (Axis(label.0), count as u64)).collect();
    let words = |entries: &Vec<f32>| entries.iter().copied().map(Word::from_f32).collect();
    operand.codebook = tiled.codebook.as_ref().map(words);
    operand.pages.clone_from(&tiled.pages);
    if spec.paging.is_some() && operand.pages.is_none() {
        return Err(ImportError::Pages(role));
    }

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
        && spec.delivery != Delivery::AsyncBulk
        && rebuilds(&spec.projection, || convert::projection(&operand))
    {
        Ok(operand)
    } else {
        Err(ImportError::Spec(role))
    }
}

/// Each of the DSL's fields that decodes as `field` does. The launcher picks one for its device.
fn spellings(field: Field) -> Vec<kind::Field> {
    let named =
        [false, true].into_iter().filter_map(|is_scale| convert::field(field, is_scale).ok());
    let mut all: Vec<_> = named.collect();
    if let Some(&kind::Field::Quant(value)) = all.first() {
        all.push(kind::Field::Placed { value, lifted: true });
    }
    let others = [
        (Field::I8, QuantValue::Q8S.into()),
        (Field::I4, QuantValue::Q4S.into()),
        (Field::I2, QuantValue::Q2S.into()),
        (Field::E2m1, kind::Field::ConvertedE2M1),
    ];
    all.extend(others.into_iter().filter(|&(of, _)| of == field).map(|(_, spelling)| spelling));
    all
}

/// The field that a packed spec has, if a case can state it.
fn field(spec: &TileSpec) -> Option<Field> {
    let is_spelt = |spelling: &kind::Field| spec.clone().packed(*spelling) == *spec;
    Field::ALL.iter().copied().find(|&field| spellings(field).iter().any(is_spelt))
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
