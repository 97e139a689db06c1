//! One buffer's bytes within an allocation: a margin, its cells and gaps, and another margin.
//!
//! A device may clamp an index to its binding's last element, so the margin after a buffer lies
//! inside the binding. An overrun then lands in poison, where it can be seen.

use std::ops::Range;

use cubecl::ir::ElemType;
use cubecl::server::Handle;
use tilecheck_sim::{Content, Declaration};

use super::spec::{BufferSpec, Cells, Purpose};

/// The least bytes in a margin, and the alignment of a buffer.
const MARGIN: usize = 256;

/// Where a buffer lies in an allocation, and how it is laid out there.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub name: String,
    pub purpose: Purpose,
    pub element: ElemType,
    pub shape: Vec<usize>,
    pub strides: Vec<usize>,
    content: Content,
    /// The buffer's bytes, with both margins.
    guarded: Range<usize>,
    /// The bytes that a kernel is given.
    bound: Range<usize>,
}

/// The bytes from a buffer's first cell to the end of its last.
fn span(spec: &BufferSpec) -> usize {
    if spec.shape.contains(&0) {
        return 0;
    }
    let reaches = spec
        .shape
        .iter()
        .zip(&spec.strides)
        .map(|(extent, stride)| stride.saturating_mul(extent - 1));
    let elements = reaches.fold(1, usize::saturating_add);
    elements.saturating_mul(spec.element.size_bits()).div_ceil(8)
}

/// The bytes that a buffer takes, with its margins.
pub(super) fn guarded_size(spec: &BufferSpec) -> usize {
    span(spec).div_ceil(MARGIN).saturating_add(2).saturating_mul(MARGIN)
}

/// What the simulator is told of a buffer's cells.
fn content(spec: &BufferSpec) -> Content {
    match spec.purpose {
        Purpose::Output => Content::Output,
        Purpose::Updated => Content::Updated,
        Purpose::Workspace if spec.cells == Cells::Poison => Content::Scratch,
        Purpose::Workspace | Purpose::Input | Purpose::Counters | Purpose::Table => Content::Given,
    }
}

/// Element `index` of an array whose elements have `bits` bits. Narrow elements fill a byte from
/// its low end.
pub fn load(bytes: &[u8], index: usize, bits: usize) -> u64 {
    let at = index * bits / 8;
    if bits < 8 {
        return u64::from(bytes[at] >> (index * bits % 8)) & ((1 << bits) - 1);
    }
    let mut word = [0; 8];
    word[..bits / 8].copy_from_slice(&bytes[at..at + bits / 8]);
    u64::from_le_bytes(word)
}

/// Sets the element that [`load`] reads.
fn store(bytes: &mut [u8], index: usize, bits: usize, value: u64) {
    let at = index * bits / 8;
    if bits < 8 {
        let shift = index * bits % 8;
        let mask = ((1 << bits) - 1) << shift;
        bytes[at] = (bytes[at] & !mask) | ((value as u8) << shift & mask);
    } else {
        bytes[at..at + bits / 8].copy_from_slice(&value.to_le_bytes()[..bits / 8]);
    }
}

impl Slot {
    /// Appends a buffer to an allocation's bytes.
    pub fn append(bytes: &mut Vec<u8>, spec: BufferSpec) -> Self {
        let bits = spec.element.size_bits();
        let guarded = bytes.len()..bytes.len() + guarded_size(&spec);
        let first_cell = guarded.start + MARGIN;
        let bound = match spec.purpose {
            Purpose::Table => first_cell..first_cell + span(&spec),
            _ => first_cell..guarded.end,
        };

        let mut poison = [0; 8];
        for index in 0..64 / bits {
            store(&mut poison, index, bits, spec.poison);
        }
        bytes.resize(guarded.end, 0);
        bytes[guarded.start..].as_chunks_mut::<8>().0.fill(poison);

        let content = content(&spec);
        let BufferSpec { name, purpose, element, shape, strides, cells, .. } = spec;
        let slot = Self { name, purpose, element, shape, strides, content, guarded, bound };
        let memory = &mut bytes[first_cell..];
        match cells {
            Cells::Poison => {}
            Cells::Same(value) => slot.each_cell(|index| store(memory, index, bits, value)),
            Cells::Each(values) => {
                let mut values = values.into_iter();
                slot.each_cell(|index| store(memory, index, bits, values.next().unwrap_or(0)));
            }
        }
        slot
    }

    /// The part of the allocation that a kernel is given.
    pub fn handle(&self, allocation: &Handle) -> Handle {
        allocation
            .clone()
            .offset_start(self.bound.start as u64)
            .offset_end(allocation.size_in_used() - self.bound.end as u64)
    }

    /// The buffer's cells, gaps and margins, for the simulator.
    pub fn declaration(&self) -> Declaration {
        let bits = self.element.size_bits();
        Declaration::new(&self.name, bits, &self.shape, &self.strides, self.content)
    }

    /// Visits the offset of each cell, in elements, row-major.
    fn each_cell(&self, mut visit: impl FnMut(usize)) {
        fn walk(shape: &[usize], strides: &[usize], start: usize, visit: &mut impl FnMut(usize)) {
            let (Some(&extent), Some(&stride)) = (shape.first(), strides.first()) else {
                return visit(start);
            };
            for offset in (0..extent).map(|index| start + index * stride) {
                if shape.len() == 1 {
                    visit(offset);
                } else {
                    walk(&shape[1..], &strides[1..], offset, visit);
                }
            }
        }
        walk(&self.shape, &self.strides, 0, &mut visit);
    }

    /// The buffer's cells, out of its allocation's bytes.
    pub fn cells(&self, bytes: &[u8]) -> Vec<u64> {
        let bits = self.element.size_bits();
        let memory = &bytes[self.bound.start..];
        let mut cells = Vec::with_capacity(self.shape.iter().product());
        self.each_cell(|index| cells.push(load(memory, index, bits)));
        cells
    }

    /// The offset of the first element that changed and should not have. It overwrites the
    /// buffer's cells in `before`.
    pub fn first_forbidden_change(&self, before: &mut [u8], after: &[u8]) -> Option<i64> {
        let bits = self.element.size_bits();
        let first_cell = self.bound.start;
        if self.purpose.may_change() {
            self.each_cell(|index| {
                let value = load(&after[first_cell..], index, bits);
                store(&mut before[first_cell..], index, bits, value);
            });
        }
        let before = &before[self.guarded.clone()];
        let after = &after[self.guarded.clone()];
        if before == after {
            return None;
        }
        let differs = |&index: &usize| load(before, index, bits) != load(after, index, bits);
        let changed = (0..before.len() * 8 / bits).find(differs)?;
        Some(changed as i64 - (MARGIN * 8 / bits) as i64)
    }
}

#[cfg(test)]
mod tests {
    use cubecl::ir::{FloatKind, IntKind};

    use super::*;

    /// Two rows of three cells, four elements apart.
    fn pitched(element: ElemType, purpose: Purpose) -> (Slot, Vec<u8>) {
        let mut spec = BufferSpec::dense("x", purpose, element, &[2, 3], 0xf);
        spec.strides = vec![4, 1];
        spec.cells = Cells::Each(vec![1, 2, 3, 4, 5, 6]);
        let mut bytes = Vec::new();
        (Slot::append(&mut bytes, spec), bytes)
    }

    const ELEMENTS: [ElemType; 4] = [
        ElemType::Float(FloatKind::E2M1),
        ElemType::Int(IntKind::I8),
        ElemType::Float(FloatKind::F16),
        ElemType::Int(IntKind::I64),
    ];

    #[test]
    fn cells_of_any_width_read_back_and_gaps_hold_poison() {
        for element in ELEMENTS {
            let (slot, bytes) = pitched(element, Purpose::Input);
            assert_eq!(slot.cells(&bytes), [1, 2, 3, 4, 5, 6], "{element}");
            assert_eq!(load(&bytes[MARGIN..], 3, element.size_bits()), 0xf, "{element}");
        }
    }

    #[test]
    fn a_change_is_forbidden_in_a_gap_a_margin_or_an_input() {
        for element in ELEMENTS {
            let bits = element.size_bits();
            let change = |purpose, offset: i64| {
                let (slot, mut before) = pitched(element, purpose);
                let mut after = before.clone();
                store(&mut after, ((MARGIN * 8 / bits) as i64 + offset) as usize, bits, 9);
                slot.first_forbidden_change(&mut before, &after)
            };
            assert_eq!(change(Purpose::Output, 4), None);
            assert_eq!(change(Purpose::Input, 4), Some(4));
            for outside in [-1, 3, 7] {
                assert_eq!(change(Purpose::Output, outside), Some(outside), "{element}");
            }
        }
    }

    #[test]
    fn an_empty_buffer_is_two_margins() {
        let spec = BufferSpec::dense("x", Purpose::Output, ELEMENTS[1], &[3, 0], 0);
        let mut bytes = Vec::new();
        assert!(Slot::append(&mut bytes, spec).cells(&bytes).is_empty());
        assert_eq!(bytes.len(), 2 * MARGIN);
    }
}
