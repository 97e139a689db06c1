//! cubecl-core's runtime tests, as cubecl-cuda instantiates them. They are written as a module of
//! cubecl-core, so this crate stands in for it, and for their logging attribute.
#![allow(warnings, macro_expanded_macro_exports_accessed_by_absolute_paths)]

extern crate alloc;
extern crate cubecl_core as published;
#[macro_use]
extern crate derive_new;
extern crate self as cubecl_core;
pub extern crate self as test_log;

mod watched;

pub use ::core::prelude::v1::test;
pub use published::*;

include!(concat!(env!("UPSTREAM_SOURCES"), "/core/lib.rs"));

/// The reference for a function of a complex number.
fn on_host<T>(
    value: num_complex::Complex<T>,
    function: fn(num_complex_with_std::Complex<T>) -> num_complex_with_std::Complex<T>,
) -> num_complex::Complex<T> {
    let result = function(num_complex_with_std::Complex::new(value.re, value.im));
    num_complex::Complex::new(result.re, result.im)
}

mod suite {
    pub use half::{bf16, f16};

    pub type TestRuntime = crate::watched::Watched;

    cubecl_core::testgen_all!(
        f32: [f16, bf16, f32, f64], i32: [i8, i16, i32, i64], u32: [u8, u16, u32, u64]
    );
    cubecl_core::testgen_launch_dynamic_count!();
    cubecl_core::testgen_complex_core!();
    cubecl_core::testgen_complex_compare!();
    cubecl_core::testgen_complex_math!();
    cubecl_core::testgen_complex_validation!();
}
