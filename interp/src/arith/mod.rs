//! Arithmetic as a device does it. Every rounding in the interpreter is written here, once.

mod block;
mod round;

pub use block::{Factor, block_step};
pub use round::{Format, sum_to_odd};

use crate::model::{HalfRounding, Monoid, Op, Profile, Type, Word};

/// Converts a value, rounding to nearest even. To tf32, a tie goes away from zero, as on CUDA.
#[inline]
pub fn cast(word: Word, from: Type, to: Type) -> Word {
    if from == to || (to == Type::F32 && from.is_float()) {
        return word;
    }
    match to {
        Type::I32 => Word::from_i32(word.f32() as i32),
        Type::Tf32 => Word::from_f32(Format::of(to).nearest_away(word.value(from))),
        Type::F32 | Type::F16 | Type::Bf16 => {
            Word::from_f32(Format::of(to).nearest(word.value(from)))
        }
    }
}

/// The identity of a monoid. The DSL's extremes are finite.
pub fn identity(monoid: Monoid, ty: Type) -> Word {
    let (float, int) = match monoid {
        Monoid::Sum => (0.0, 0),
        Monoid::Prod => (1.0, 1),
        Monoid::Min => (Format::of(ty).largest(), i32::MAX),
        Monoid::Max => (-Format::of(ty).largest(), i32::MIN),
    };
    if ty.is_float() { Word::from_f32(float) } else { Word::from_i32(int) }
}

/// One operation's arithmetic, in one type, on one device.
#[derive(Clone, Copy, Debug)]
pub struct Arith {
    /// The operation.
    pub op: Op,
    /// The type that it adds in.
    pub ty: Type,
    /// How a multiply-add rounds.
    pub rounding: HalfRounding,
    /// Magnitudes below this are read, and given, as zero.
    pub flush_below: f32,
}

impl Arith {
    /// The arithmetic of `op` in `ty`, on a device of `profile`.
    pub fn new(op: Op, ty: Type, profile: &Profile) -> Self {
        let (rounding, subnormals) = match ty {
            Type::F16 => (profile.f16, profile.half_subnormals),
            Type::Bf16 => (profile.bf16, profile.subnormals),
            Type::F32 | Type::Tf32 | Type::I32 => {
                let rounding =
                    if profile.fused { HalfRounding::Fused } else { HalfRounding::Unfused };
                (rounding, profile.subnormals)
            }
        };
        let flushes = !subnormals && op != Op::Copy;
        Self {
            op,
            ty,
            rounding,
            flush_below: if flushes { Format::of(ty).least_normal() } else { 0.0 },
        }
    }

    /// The arithmetic of an atomic add into `ty`.
    pub fn atomic(ty: Type, profile: &Profile) -> Self {
        Self::new(
            Op::Sum,
            ty,
            &Profile { subnormals: profile.atomic_subnormals, ..profile.clone() },
        )
    }

    /// What a sum starts from. A copy starts from -0, which leaves every value as it is.
    pub fn identity(&self) -> Word {
        match self.op {
            Op::Copy if self.ty.is_float() => Word::from_f32(-0.0),
            op => identity(op.monoid(), self.ty),
        }
    }

    /// Reads a subnormal as zero, on a device that does.
    #[inline(always)]
    pub fn flush(&self, value: f32) -> f32 {
        if value.abs() < self.flush_below { 0f32.copysign(value) } else { value }
    }

    /// Rounds a sum or a product of two values of the type. An f64 is wide enough that rounding
    /// to it first changes nothing.
    #[inline(always)]
    fn round(&self, value: f64) -> f32 {
        self.flush(if self.ty == Type::F32 {
            value as f32
        } else {
            Format::of(self.ty).nearest(value)
        })
    }

    #[inline(always)]
    fn apply(&self, monoid: Monoid, a: Word, b: Word) -> Word {
        if !self.ty.is_float() {
            let (a, b) = (a.i32(), b.i32());
            return Word::from_i32(match monoid {
                Monoid::Sum => a.wrapping_add(b),
                Monoid::Prod => a.wrapping_mul(b),
                Monoid::Min => a.min(b),
                Monoid::Max => a.max(b),
            });
        }
        let (a, b) = (self.flush(a.f32()), self.flush(b.f32()));
        Word::from_f32(match monoid {
            Monoid::Sum => self.round(f64::from(a) + f64::from(b)),
            Monoid::Prod => self.round(f64::from(a) * f64::from(b)),
            Monoid::Min => a.min(b),
            Monoid::Max => a.max(b),
        })
    }

    /// Combines two partial results.
    #[inline(always)]
    pub fn add(&self, a: Word, b: Word) -> Word {
        self.apply(self.op.monoid(), a, b)
    }

    /// Adds the term of `a` and `b` to `sum`. An operation of one input ignores `b`.
    #[inline(always)]
    pub fn step(&self, a: Word, b: Word, sum: Word) -> Word {
        match self.op {
            Op::SumProd if self.ty.is_float() && self.rounding != HalfRounding::Unfused => {
                let [a, b, sum] = [a, b, sum].map(|word| self.flush(word.f32()));
                Word::from_f32(match (self.ty, self.rounding) {
                    (Type::F32, _) => self.flush(a.mul_add(b, sum)),
                    (_, HalfRounding::ThroughF32) => self.round(a.mul_add(b, sum).into()),
                    _ => self.round(round::sum_to_odd(f64::from(a) * f64::from(b), sum.into())),
                })
            }
            Op::SumProd => self.add(self.apply(Monoid::Prod, a, b), sum),
            Op::MinSum | Op::MaxSum => self.add(self.apply(Monoid::Sum, a, b), sum),
            Op::Sum | Op::Prod | Op::Min | Op::Max | Op::Copy => self.add(sum, a),
        }
    }

    /// Adds each term in turn. It is [`Self::step`] in a loop, with the commonest case hoisted.
    #[inline(always)]
    pub fn chain(&self, sum: Word, terms: impl Iterator<Item = (Word, Word)>) -> Word {
        let plain = self.op == Op::SumProd && self.ty == Type::F32 && self.flush_below == 0.0;
        if plain && self.rounding == HalfRounding::Fused {
            let mut sum = sum.f32();
            for (a, b) in terms {
                sum = a.f32().mul_add(b.f32(), sum);
            }
            return Word::from_f32(sum);
        }
        let mut sum = sum;
        for (a, b) in terms {
            sum = self.step(a, b, sum);
        }
        sum
    }
}

/// The number of values of `ty` from `a` to `b`, where both are numbers.
pub fn ulps(a: Word, b: Word, ty: Type) -> Option<u64> {
    let rank = |word: Word| {
        let (bits, sign) = match ty {
            Type::I32 => return Some(word.i32().into()),
            Type::F16 | Type::Bf16 => (word.stored(ty), 1 << 15),
            Type::F32 | Type::Tf32 => (word.0, 1 << 31),
        };
        let magnitude = i64::from(bits & (sign - 1));
        (!word.f32().is_nan()).then_some(if bits & sign == 0 { magnitude } else { -magnitude })
    };
    Some(rank(a)?.abs_diff(rank(b)?))
}
