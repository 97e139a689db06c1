//! Compares one output with its reference, and says how it differs.

use itertools::{Itertools, MinMaxResult};
use tilecheck_kernels::launch::Purpose;

use super::declaration::{Declared, Expected};
use super::launch::Poison;
use crate::judge::{Cause, Mismatch, WrongCell};

/// The wrong cells that are listed.
const LISTED: usize = 4;

/// What one launch left in one output.
pub(super) struct Compared<'a> {
    pub output: &'a Declared,
    pub expected: &'a Expected,
    poison: Poison,
    found: Vec<u64>,
    /// The numbers of the cells that are wrong.
    pub wrong: Vec<usize>,
    /// The cell whose error is the greatest multiple of what it is allowed, and that multiple.
    pub worst: Option<(usize, f64)>,
}

impl<'a> Compared<'a> {
    pub fn new(
        output: &'a Declared,
        expected: &'a Expected,
        poison: Poison,
        found: Vec<u64>,
    ) -> Self {
        let mut compared = Self { output, expected, poison, found, wrong: Vec::new(), worst: None };
        for cell in 0..expected.bits.len() {
            let share = compared.share_of_allowance(cell);
            if share > 1.0 {
                compared.wrong.push(cell);
            }
            if expected.allowed.is_some() && compared.worst.is_none_or(|(_, worst)| share > worst) {
                compared.worst = Some((cell, share));
            }
        }
        compared
    }

    fn value(&self, cell: usize) -> f64 {
        self.output.format.decode(self.found[cell])
    }

    /// A cell's error as a multiple of what it is allowed. It is right if that is at most 1.
    fn share_of_allowance(&self, cell: usize) -> f64 {
        let Expected { values, bits, allowed, signs_zeros, .. } = self.expected;
        if self.found[cell] == bits[cell] {
            return 0.0;
        }
        let format = self.output.format;
        let found = self.value(cell);
        let rounded = format.decode(bits[cell]);
        let is_either_zero = found == 0.0 && rounded == 0.0 && !signs_zeros;
        let is_flushed = found == 0.0 && rounded != 0.0 && rounded.abs() < format.flushed_under();
        if is_either_zero || is_flushed || (found.is_nan() && rounded.is_nan()) {
            return 0.0;
        }
        let error = (found - values[cell]).abs();
        match allowed {
            Some(allowed) if error.is_finite() && error > 0.0 => error / allowed[cell],
            Some(_) | None => f64::INFINITY,
        }
    }

    /// Whether a cell holds what it held before the launch.
    fn is_untouched(&self, cell: usize) -> bool {
        let Declared { before, format, purpose, .. } = self.output;
        let poison = || self.poison.bits(*format, *purpose);
        self.found[cell] == before.as_ref().map_or_else(poison, |before| before[cell])
    }

    pub fn wrote_nothing(&self) -> bool {
        (0..self.found.len()).all(|cell| self.is_untouched(cell))
    }

    /// Whether every wrong cell is a zero of the wrong sign.
    pub fn differs_only_in_signs_of_zero(&self) -> bool {
        let is_zero = |&cell: &usize| self.value(cell) == 0.0 && self.expected.values[cell] == 0.0;
        !self.wrong.is_empty() && self.wrong.iter().all(is_zero)
    }

    /// How the output differs. `others` are what every launch of the problem left in it.
    pub fn mismatch(&self, others: &[&Compared]) -> Mismatch {
        let listed = self.wrong.iter().take(LISTED).map(|&cell| self.wrong_cell(cell));
        Mismatch {
            wrong: self.wrong.len() as u64,
            cells: self.found.len() as u64,
            patterns: self.patterns(),
            first: listed.collect(),
            cause: self.cause(others),
            output: Some(self.output.name.clone()),
        }
    }

    fn wrong_cell(&self, cell: usize) -> WrongCell {
        let format = self.output.format;
        let rounded = format.decode(self.expected.bits[cell]);
        let ulps = (self.value(cell) - rounded).abs() / format.ulp(rounded);
        let is_telling = !format.is_integer() && (1.0..1e6).contains(&ulps);
        WrongCell {
            cell: self.output.position(cell).into_iter().map(|index| index as u64).collect(),
            expected: format.text(self.expected.bits[cell]),
            found: format.text(self.found[cell]),
            ulps: is_telling.then_some(ulps.round() as u64),
        }
    }

    fn patterns(&self) -> Vec<String> {
        let Declared { name, shape, .. } = self.output;
        let mut patterns = Vec::new();
        if let Some((cell, share)) = self.worst
            && share.is_finite()
        {
            let error = (self.value(cell) - self.expected.values[cell]).abs();
            patterns.push(format!(
                "the worst is {name}{:?}, off by {error:.2e}: {share:.1} times what is allowed",
                self.output.position(cell)
            ));
        }
        if self.differs_only_in_signs_of_zero() {
            patterns.push("only the signs of zeros differ, which `exact_value` allows".into());
        }
        let positions: Vec<_> = self.wrong.iter().map(|&cell| self.output.position(cell)).collect();
        for (dim, &extent) in shape.iter().enumerate() {
            let indices = positions.iter().map(|position| position[dim]);
            let MinMaxResult::MinMax(first, last) = indices.minmax() else { continue };
            if first == last && extent > 1 {
                patterns.push(format!("all have index {first} along dimension {dim}, of {extent}"));
            } else if last - first + 1 < extent {
                patterns.push(format!(
                    "all have indices {first} to {last} along dimension {dim}, of {extent}"
                ));
            }
        }
        patterns
    }

    /// A cell reads poison if it looks like it, repeats under the same poison, and changes under
    /// another. A NaN that the kernel makes itself does not change, and a race need not repeat.
    fn cause(&self, others: &[&Compared]) -> Option<Cause> {
        if self.wrong.iter().all(|&cell| self.is_untouched(cell)) {
            return Some(Cause::NeverWritten);
        }
        let follows_poison = |&cell: &usize| {
            let differs = |other: &&Compared| {
                let both_nan = other.value(cell).is_nan() && self.value(cell).is_nan();
                other.found[cell] != self.found[cell] && !both_nan
            };
            let poison =
                self.output.format.decode(self.poison.bits(self.output.format, Purpose::Input));
            let is_wild = !self.value(cell).is_finite() || self.value(cell) == poison;
            let mut alike = others.iter().filter(|other| other.poison == self.poison);
            let mut unlike = others.iter().filter(|other| other.poison != self.poison);
            is_wild && !alike.any(differs) && unlike.any(differs)
        };
        self.wrong.iter().all(follows_poison).then_some(Cause::PoisonRead)
    }
}
