//! Draws the values of an input.
//!
//! A value is a function of the seed, the input's name and the cell. Regression files hold only the
//! seed, so that function never changes.

use std::ops::RangeInclusive;

use tilecheck_interp::data::mix;
use tilecheck_interp::keywords;

use crate::generate::Draw;

keywords! {
    /// A float that an input holds only if its problem admits it.
    Special {
        /// Positive infinity.
        Infinity = "inf",
        /// Negative infinity.
        NegativeInfinity = "-inf",
        /// Not a number.
        Nan = "nan",
        /// Zeros of both signs.
        SignedZero = "signed zero",
    }
}

impl Special {
    /// The value. For a zero it is the negative one, which not every type has.
    pub(super) fn value(self) -> f64 {
        match self {
            Self::Infinity => f64::INFINITY,
            Self::NegativeInfinity => f64::NEG_INFINITY,
            Self::Nan => f64::NAN,
            Self::SignedZero => -0.0,
        }
    }
}

/// The part of their range that an input's values come from.
#[derive(Clone, Copy)]
enum Spread {
    Whole,
    /// Three values, so that most cells have an equal.
    Ties,
    /// The lowest or the highest quarter, so that a sum grows and a maximum may be negative.
    Low,
    High,
}

/// Which cells hold a special value.
#[derive(Clone, Copy)]
enum Scatter {
    /// One cell in this many.
    Cells(u64),
    /// Every cell of one row in three.
    Rows,
}

/// The values of one input of one problem.
pub(super) struct Values {
    key: u64,
    range: RangeInclusive<f64>,
    are_whole: bool,
    spread: Spread,
    specials: Vec<Special>,
    scatter: Scatter,
}

impl Values {
    /// Values in `range`. Half of all inputs hold some of the `admitted` special values too.
    pub fn new(
        draw: &mut Draw,
        range: RangeInclusive<f64>,
        are_whole: bool,
        admitted: &[Special],
    ) -> Self {
        use Spread::{High, Low, Ties, Whole};
        let key = draw.any();
        let spread = draw.pick(&[Whole, Whole, Whole, Whole, Ties, Ties, Low, High]);
        let scatter =
            draw.pick(&[Scatter::Cells(1), Scatter::Cells(4), Scatter::Cells(64), Scatter::Rows]);
        let specials = if draw.chance(50) {
            Vec::new()
        } else if draw.chance(50) {
            admitted.into()
        } else {
            draw.one_of(admitted).into_iter().collect()
        };
        Self { key, range, are_whole, spread, specials, scatter }
    }

    /// The value of the cell that is numbered `cell`, and lies in the row numbered `row`.
    pub fn at(&self, cell: usize, row: usize) -> f64 {
        let bits = mix(self.key ^ mix(cell as u64));
        self.special(bits, row).unwrap_or_else(|| self.ordinary(bits))
    }

    fn special(&self, bits: u64, row: usize) -> Option<f64> {
        if self.specials.is_empty() {
            return None;
        }
        let (lot, odds) = match self.scatter {
            Scatter::Cells(odds) => (mix(bits), odds),
            Scatter::Rows => (mix(!self.key ^ row as u64), 3),
        };
        if lot % odds != 0 {
            return None;
        }
        let special = self.specials[(lot >> 32) as usize % self.specials.len()];
        let is_positive_zero = special == Special::SignedZero && bits & 1 == 0;
        Some(if is_positive_zero { 0.0 } else { special.value() })
    }

    fn ordinary(&self, bits: u64) -> f64 {
        let fraction = |bits: u64| (bits >> 11) as f64 / (1u64 << 53) as f64;
        let place = match self.spread {
            Spread::Whole => fraction(bits),
            Spread::Ties => fraction(mix(self.key.wrapping_add(bits % 3))),
            Spread::Low => fraction(bits) / 4.0,
            Spread::High => (3.0 + fraction(bits)) / 4.0,
        };
        let (&least, &most) = (self.range.start(), self.range.end());
        if self.are_whole {
            (least + (place * (most - least + 1.0)).floor()).min(most)
        } else {
            least * (1.0 - place) + most * place
        }
    }
}
