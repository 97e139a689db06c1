//! The checks of packed fields, codebooks and scales.

use super::invalid::{Flaw, Invalid, at, ensure};
use super::layout::Layout;
use crate::model::{
    Accumulator, Case, Delivery, Field, Map, Operand, OperandKey, Place, Prefetch, Role, ScaleAt,
    Space, Tensor, Type, Word,
};

/// Checks that an operand has no key that belongs to another role.
pub(super) fn check_role(role: Role, operand: &Operand) -> Result<(), Invalid> {
    let key = |key| Place::OperandKey(role, key);
    if role != Role::Out {
        return ensure(operand.scale.is_none(), key(OperandKey::Scale), Flaw::OutputOnly);
    }
    let of_inputs = [
        (OperandKey::Index, operand.index.is_some() || operand.pages.is_some()),
        (OperandKey::Within, operand.within.is_some()),
        (OperandKey::Packed, operand.packed.is_some()),
        (OperandKey::Scales, !operand.scales.is_empty()),
    ];
    of_inputs.into_iter().try_for_each(|(name, has)| ensure(!has, key(name), Flaw::InputOnly))
}

pub(super) fn check_field(role: Role, operand: &Operand) -> Result<(), Invalid> {
    let key = |key| Place::OperandKey(role, key);
    let is_decoded_to_f32 = operand.packed.is_none() || operand.element() == Type::F32;
    ensure(is_decoded_to_f32, key(OperandKey::Type), Flaw::PackedType)?;
    let Some(codebook) = &operand.codebook else { return Ok(()) };
    let place = key(OperandKey::Codebook);
    let Some(field) = operand.packed.filter(|field| field.is_index()) else {
        return at(place, Flaw::CodebookField);
    };
    let found = codebook.len();
    let expected = 1 << field.bits();
    ensure(found as u64 >= expected, place, Flaw::CodebookEntries { field, found, expected })
}

/// Whether an operand has a stage whose fill decodes it. `is_scaled` says that some level of its
/// scales multiplies its values. A field that fills a word is always decoded.
pub(super) fn is_decoded_by_its_stage(operand: &Operand, is_scaled: bool, at: ScaleAt) -> bool {
    let is_decoded = match (is_scaled, at) {
        (true, ScaleAt::Leaf) => false,
        (true, ScaleAt::Read | ScaleAt::Sum) => true,
        (false, _) => operand.codebook.is_some() || operand.packed == Some(Field::F32),
    };
    operand.stage > 0 && is_decoded
}

pub(super) fn check_stage_type(case: &Case, role: Role, operand: &Operand) -> Result<(), Invalid> {
    let is_encoded = operand.packed.is_some() || operand.is_quantised();
    let is_used =
        is_decoded_by_its_stage(operand, !operand.scales.is_empty(), case.kernel.scale_at)
            || (is_encoded && case.kernel.accumulator == Accumulator::Cmma);
    let place = Place::OperandKey(role, OperandKey::StageType);
    ensure(is_used || operand.stage_type.is_none(), place, Flaw::NothingToDecode)
}

/// Checks what is asked of a level of `operand`'s scales, beyond what is asked of any operand.
pub(super) fn check_scale(
    space: &Space,
    role: Role,
    operand: &Operand,
    scale: &Operand,
) -> Result<(), Invalid> {
    let key = |key| Place::OperandKey(role, key);
    let of_operands = [
        (OperandKey::Index, scale.index.is_some()),
        (OperandKey::Within, scale.within.is_some()),
        (OperandKey::Scales, !scale.scales.is_empty()),
        (OperandKey::Scale, scale.scale.is_some()),
        (OperandKey::Codebook, scale.codebook.is_some()),
        (OperandKey::StageAt, !scale.restage_at.is_empty()),
        (OperandKey::StageWidth, scale.stage_width.is_some()),
        (OperandKey::StageType, scale.stage_type.is_some()),
        (OperandKey::StageBlock, scale.stage_block.is_some()),
        (OperandKey::Prefetch, scale.prefetch != Prefetch::None),
        (OperandKey::Delivery, scale.delivery != Delivery::Sync),
    ];
    of_operands
        .into_iter()
        .try_for_each(|(name, has)| ensure(!has, key(name), Flaw::NotOnAScale))?;
    let moved = operand.table().map(|table| table.indexing.axis());
    for axis in scale.dims.iter().flat_map(Map::axes) {
        let place = key(OperandKey::Dims);
        ensure(operand.spans(axis), place, Flaw::ScaleAxis(space[axis].name.clone()))?;
        ensure(moved != Some(axis) || scale.is_bare_along(axis), place, Flaw::IndexedAxis)?;
    }
    Ok(())
}

/// Checks that each line and each row of a packed buffer is whole words.
pub(super) fn check_words(layout: &Layout, field: Field, width: u32) -> Result<(), Invalid> {
    let key = |key| Place::OperandKey(layout.role, key);
    let per_word = field.per_word();
    let whole = |count: u64, what, name| {
        let flaw = Flaw::PartialWord { field, per_word, what };
        ensure(count.is_multiple_of(per_word.into()), key(name), flaw)
    };
    let (Some(&extent), Some((1, outer))) = (layout.shape.last(), layout.strides.split_last())
    else {
        return at(key(OperandKey::Strides), Flaw::PackedStride);
    };
    whole(width.into(), "`width`", OperandKey::Width)?;
    whole(extent, "the last extent", OperandKey::Shape)?;
    outer.iter().try_for_each(|&stride| whole(stride, "a stride", OperandKey::Strides))
}

/// Data of any type as the f32 that its field decodes to.
pub(super) fn decoded(values: &Tensor, field: Field) -> Result<Vec<Word>, Flaw> {
    let through_field = |(index, word): (usize, &Word)| {
        let wide = word.value(values.ty());
        let is_f32 = wide.is_nan() || f64::from(wide as f32) == wide;
        match field.encode(wide as f32).filter(|_| is_f32) {
            Some(code) => Ok(Word::from_f32(field.decode(code))),
            None => Err(Flaw::NotInField { field, index, value: word.text(values.ty()) }),
        }
    };
    values.words().iter().enumerate().map(through_field).collect()
}
