//! One allocation for many buffers, each between poisoned margins.
//!
//! A checked launch clamps an index to its binding's last element, so the margin after a buffer
//! lies inside the binding. One upload and one read then serve a whole batch of launches.

use std::ops::Range;

use cubecl::prelude::*;
use cubecl::server::Handle;
use serde::{Deserialize, Serialize};
use tilecheck_interp::model::{Role, Tensor, Type, Word};

/// The least bytes in a margin, and the alignment of a buffer.
const MARGIN: usize = 256;

/// A buffer on the device, laid out as its case says.
#[derive(Clone, Debug)]
pub struct Buffer {
    handle: Handle,
    shape: Vec<usize>,
    strides: Vec<usize>,
    ty: Type,
}

impl Buffer {
    /// Its memory, from its first element to the end of the margin after it.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Its extents.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its strides, in elements.
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// Its element type.
    pub fn element(&self) -> ElemType {
        crate::convert::element(self.ty)
    }

    /// It, as a library's function takes a tensor.
    pub fn binding(&self) -> TensorBinding {
        // SAFETY: the arena sized this memory from this shape and these strides.
        unsafe {
            TensorBinding::from_raw_parts(
                self.handle(),
                self.strides[..].into(),
                self.shape[..].into(),
            )
        }
    }

    /// It, as a kernel's `Tensor` argument.
    pub fn arg(&self) -> TensorArg {
        self.binding().into_tensor_arg()
    }

    /// The same memory under another shape, which must reach no further.
    pub(crate) fn viewed(&self, shape: Vec<usize>) -> Self {
        Self { strides: row_major(&shape), shape, ..self.clone() }
    }

    /// A dense buffer of its own that holds `fill`, with a margin of the same.
    pub fn filled(client: &Client, ty: Type, shape: &[usize], fill: Word) -> Self {
        let mut arena = Arena::default();
        let slot = arena.dense(ty, shape, fill, fill);
        slot.buffer(&client.create_from_slice(&arena.bytes))
    }
}

/// Memory that a kernel needs beyond its operands.
#[derive(Clone, Debug)]
pub enum Scratch {
    /// A dense buffer of this shape: poisoned, unless a value is given.
    Dense(Type, Vec<usize>, Option<Word>),
    /// This many counters, which are zero before and after each launch.
    Counters(usize),
    /// A second output, which must end with the bits of the first.
    SecondOutput,
    /// A table of this shape. It has no margin, since the DSL reads its length off its binding.
    Table(Vec<usize>, Vec<u32>),
}

/// Memory that a launch should have left alone, and did not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Damage {
    /// An input changed.
    #[error("the kernel changed its input, {0}")]
    Input(Role),
    /// A margin or a gap of the output changed, at this offset in elements.
    #[error("the kernel wrote outside the output's cells, at offset {0}")]
    Margin(i64),
    /// A margin of a workspace changed.
    #[error("the kernel wrote outside its workspace")]
    Workspace,
    /// A counter was not left at zero.
    #[error("the kernel left a counter that is not zero")]
    Counter,
    /// A second launch, on what the first left, gave other bits.
    #[error("a second launch, on the counters that the first left, gave other bits")]
    Relaunch,
}

fn row_major(shape: &[usize]) -> Vec<usize> {
    (1..=shape.len()).map(|dim| shape[dim..].iter().product()).collect()
}

/// A buffer's place in an arena.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    ty: Type,
    shape: Vec<usize>,
    strides: Vec<usize>,
    /// Its bytes with both margins, and the bytes that are bound.
    pub guarded: Range<usize>,
    bound: Range<usize>,
}

impl Slot {
    pub fn buffer(&self, arena: &Handle) -> Buffer {
        let handle = arena
            .clone()
            .offset_start(self.bound.start as u64)
            .offset_end(arena.size_in_used() - self.bound.end as u64);
        Buffer { handle, shape: self.shape.clone(), strides: self.strides.clone(), ty: self.ty }
    }

    /// Visits the bytes of each cell, row-major.
    fn each_cell(&self, mut visit: impl FnMut(Range<usize>)) {
        fn walk(
            dims: &[(usize, usize)],
            at: usize,
            size: usize,
            visit: &mut impl FnMut(Range<usize>),
        ) {
            match *dims {
                [] => visit(at..at + size),
                [(extent, step)] => {
                    (0..extent).for_each(|index| visit(at + index * step..at + index * step + size))
                }
                [(extent, step), ref rest @ ..] => {
                    (0..extent).for_each(|index| walk(rest, at + index * step, size, visit))
                }
            }
        }
        let size = self.ty.size();
        let dims: Vec<_> = self
            .shape
            .iter()
            .zip(&self.strides)
            .map(|(&extent, stride)| (extent, stride * size))
            .collect();
        walk(&dims, self.bound.start, size, &mut visit);
    }

    /// Its cells, out of an arena's bytes.
    pub fn read(&self, bytes: &[u8]) -> Tensor {
        let mut words = Vec::with_capacity(self.shape.iter().product());
        self.each_cell(|cell| {
            let mut bits = [0; 4];
            bits[..cell.len()].copy_from_slice(&bytes[cell]);
            words.push(Word::from_stored(u32::from_le_bytes(bits), self.ty));
        });
        Tensor::new(self.ty, &self.shape, words).expect("there is a word for each cell")
    }

    /// The offset, in elements, of the first change outside its cells. It spends `before`.
    pub fn stray_write(&self, before: &mut [u8], after: &[u8]) -> Option<i64> {
        self.each_cell(|cell| before[cell.clone()].copy_from_slice(&after[cell]));
        if !self.changed(before, after) {
            return None;
        }
        let changed = self.guarded.clone().find(|&byte| before[byte] != after[byte])?;
        Some((changed as i64 - self.bound.start as i64).div_euclid(self.ty.size() as i64))
    }

    pub fn changed(&self, before: &[u8], after: &[u8]) -> bool {
        before[self.guarded.clone()] != after[self.guarded.clone()]
    }
}

/// The bytes of some buffers, on the host.
#[derive(Debug, Default)]
pub(crate) struct Arena {
    pub bytes: Vec<u8>,
}

impl Arena {
    /// Adds a buffer whose cells, gaps and margins all hold `poison`.
    fn reserve(&mut self, ty: Type, shape: &[usize], strides: Vec<usize>, poison: Word) -> Slot {
        let last: usize =
            shape.iter().zip(&strides).map(|(extent, stride)| (extent - 1) * stride).sum();
        let (start, size) = (self.bytes.len(), ty.size());
        let end = start + ((last + 1) * size).next_multiple_of(MARGIN) + 2 * MARGIN;
        let stored = poison.stored(ty);
        let pattern = if size == 2 { stored | stored << 16 } else { stored }.to_le_bytes();
        self.bytes.resize(end, 0);
        self.bytes[start..].as_chunks_mut::<4>().0.fill(pattern);
        Slot { ty, shape: shape.into(), strides, guarded: start..end, bound: start + MARGIN..end }
    }

    fn fill(&mut self, slot: &Slot, mut words: impl Iterator<Item = Word>) {
        slot.each_cell(|cell| {
            let bits = words.next().unwrap_or_default().stored(slot.ty).to_le_bytes();
            self.bytes[cell.clone()].copy_from_slice(&bits[..cell.len()]);
        });
    }

    pub fn tensor(&mut self, tensor: &Tensor, strides: Option<&[u64]>, poison: Word) -> Slot {
        let strides = strides.map_or_else(
            || row_major(tensor.shape()),
            |strides| strides.iter().map(|&step| step as usize).collect(),
        );
        let slot = self.reserve(tensor.ty(), tensor.shape(), strides, poison);
        self.fill(&slot, tensor.words().iter().copied());
        slot
    }

    pub fn dense(&mut self, ty: Type, shape: &[usize], fill: Word, poison: Word) -> Slot {
        let slot = self.reserve(ty, shape, row_major(shape), poison);
        self.fill(&slot, std::iter::repeat(fill));
        slot
    }

    pub fn table(&mut self, shape: &[usize], entries: &[u32]) -> Slot {
        let mut slot = self.reserve(Type::I32, shape, row_major(shape), Word(u32::MAX));
        self.fill(&slot, entries.iter().copied().map(Word));
        slot.bound.end = slot.bound.start + 4 * entries.len();
        slot
    }
}
