//! The interpreter's roundings against LLVM's software floats, which share no code with them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rustc_apfloat::ieee::{BFloat, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use tilecheck_interp::arith::{self, Arith};
use tilecheck_interp::model::{HalfRounding, Op, Profile, Type, Word};

fn assert_same<F: Float>(ours: Word, ty: Type, theirs: F) {
    let same = u128::from(ours.stored(ty)) == theirs.to_bits();
    assert!(same || ours.f32().is_nan() && theirs.is_nan(), "{ty}: {} for {theirs}", ours.f32());
}

/// A sum, a product, and a multiply-add both fused and not, of three stored values.
fn operations<F: Float>(ty: Type, stored: [u32; 3]) {
    let [a, b, c] = stored.map(|bits| Word::from_stored(bits, ty));
    let [x, y, z] = stored.map(|bits| F::from_bits(bits.into()));
    let mut profile = Profile::default();
    assert_same(Arith::new(Op::Sum, ty, &profile).add(a, c), ty, (x + z).value);
    assert_same(Arith::new(Op::Prod, ty, &profile).add(a, b), ty, (x * y).value);
    assert_same(Arith::new(Op::SumProd, ty, &profile).step(a, b, c), ty, x.mul_add(y, z).value);
    (profile.fused, profile.f16, profile.bf16) =
        (false, HalfRounding::Unfused, HalfRounding::Unfused);
    let unfused = ((x * y).value + z).value;
    assert_same(Arith::new(Op::SumProd, ty, &profile).step(a, b, c), ty, unfused);
}

fn cast<F: Float>(ty: Type, bits: u32)
where
    Single: FloatConvert<F>,
{
    let theirs: F = Single::from_bits(bits.into()).convert(&mut false).value;
    assert_same(arith::cast(Word(bits), Type::F32, ty), ty, theirs);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100_000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_operation_rounds_once(wide: [u32; 3], narrow: [u16; 3]) {
        operations::<Single>(Type::F32, wide);
        operations::<Half>(Type::F16, narrow.map(u32::from));
        operations::<BFloat>(Type::Bf16, narrow.map(u32::from));
    }

    /// Clearing low bits makes ties common.
    #[test]
    fn a_cast_rounds_to_nearest_even(bits: u32, cleared in 0..17u32) {
        cast::<Half>(Type::F16, bits >> cleared << cleared);
        cast::<BFloat>(Type::Bf16, bits >> cleared << cleared);
    }
}
