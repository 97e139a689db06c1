//! What a reference function declares for one problem: buffers, their data and the answer.

use cubecl::ir::ElemType;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tilecheck_kernels::launch::Purpose;

use super::format::Format;
use super::layout::Layout;
use super::values::Special;
use crate::judge::Comparison;

/// The most cells of a buffer whose values a report lists.
const LISTED_CELLS: usize = 16;

/// What decides a problem's values and layouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variation {
    pub seed: u64,
    /// A bit for each buffer, in the order declared, that shrinking has given its plainest layout.
    /// The last bit stands for every later buffer too.
    pub plain: u8,
}

impl Variation {
    pub fn is_plain(self, buffer: usize) -> bool {
        self.plain >> buffer.min(7) & 1 == 1
    }

    /// The variations that differ from this one by more plain layouts.
    pub fn simpler(&self) -> Vec<Self> {
        let masks = std::iter::once(u8::MAX).chain((0..8).map(|bit| self.plain | 1 << bit));
        masks.filter(|&plain| plain != self.plain).map(|plain| Self { plain, ..*self }).collect()
    }
}

/// What is wrong with a reference function.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Mistake {
    #[error("it panicked: {0}")]
    Panicked(String),
    #[error("it declares no output")]
    NoOutput,
    #[error("it declares `{0}` twice; an input that is also an output must be `updated`")]
    Twice(String),
    #[error("the `updated` input `{0}` needs an output of the same name, type and shape")]
    NotUpdated(String),
    #[error(
        "`{0}` is of type {1}, which a buffer cannot hold; give a complex number as two floats"
    )]
    Element(String, ElemType),
    #[error("`{0}` is to hold {1}, which its type cannot")]
    Special(String, Special),
    #[error("`{0}` is to hold {1}, which only `draw` puts in")]
    Undrawn(String, Special),
    #[error("`{0}` is to be drawn from a range that is empty, or that its type cannot hold")]
    Range(String),
    #[error("none of the layouts that are allowed for `{0}` suits it")]
    Layout(String),
    #[error("the magnitudes for `{0}` cannot be broadcast to its shape")]
    Magnitudes(String),
    #[error("the tolerance for `{0}` is negative or not finite")]
    Tolerance(String),
}

/// What an output's cells must hold, row-major.
pub struct Expected {
    /// The reference's values.
    pub values: Vec<f64>,
    /// The same, rounded to the output's type.
    pub bits: Vec<u64>,
    /// How far each cell may be from its value. An exact output has none.
    pub allowed: Option<Vec<f64>>,
    pub comparison: Comparison,
    pub signs_zeros: bool,
}

/// One buffer of a problem.
pub struct Declared {
    pub name: String,
    pub purpose: Purpose,
    pub element: ElemType,
    pub format: Format,
    pub shape: Vec<usize>,
    pub layout: Layout,
    pub strides: Vec<usize>,
    /// The bits of an input's cells, row-major.
    pub before: Option<Vec<u64>>,
    pub expected: Option<Expected>,
}

impl Declared {
    pub fn cells(&self) -> usize {
        self.shape.iter().product()
    }

    /// Whether it holds, or must come to hold, an infinity or a NaN.
    pub fn has_specials(&self) -> bool {
        let expected = self.expected.iter().flat_map(|expected| &expected.bits);
        let mut bits = self.before.iter().flatten().chain(expected);
        bits.any(|&bits| !self.format.decode(bits).is_finite())
    }

    /// The index along each dimension of the cell that is numbered `cell`.
    pub fn position(&self, mut cell: usize) -> Vec<usize> {
        let mut position = vec![0; self.shape.len()];
        for (index, extent) in position.iter_mut().zip(&self.shape).rev() {
            *index = cell % extent;
            cell /= extent;
        }
        position
    }
}

impl std::fmt::Display for Declared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` is {} {:?}", self.name, self.element, self.shape)?;
        if self.layout != Layout::RowMajor && self.shape.len() > 1 {
            write!(f, ", {}, with strides {:?}", self.layout, self.strides)?;
        }
        match &self.before {
            Some(cells) if cells.len() <= LISTED_CELLS => {
                let values = cells.iter().map(|&bits| self.format.text(bits));
                write!(f, ", and holds [{}]", values.format(", "))
            }
            Some(_) | None => Ok(()),
        }
    }
}

/// The buffers of one problem, in the order declared.
pub struct Declaration {
    pub buffers: Vec<Declared>,
    /// Roughly how many operations a right kernel needs.
    pub work: u64,
}

/// The offset of each cell of a buffer, row-major.
pub fn offsets(shape: &[usize], strides: &[usize]) -> Vec<usize> {
    let mut offsets = vec![0];
    for (&extent, &stride) in shape.iter().zip(strides) {
        let along = |start: usize| (0..extent).map(move |index| start + index * stride);
        offsets = offsets.into_iter().flat_map(along).collect();
    }
    offsets
}
