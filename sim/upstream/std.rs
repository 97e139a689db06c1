//! cubecl-std's tests, as cubecl-cuda instantiates them. They are written as a module of
//! cubecl-std, so this crate stands in for it, and for their logging attribute.
#![allow(warnings, macro_expanded_macro_exports_accessed_by_absolute_paths)]

extern crate alloc;
extern crate cubecl_std as published;
extern crate self as cubecl_std;
pub extern crate self as test_log;

mod watched;

pub use ::core::prelude::v1::test;
pub use published::*;

include!(concat!(env!("UPSTREAM_SOURCES"), "/std/lib.rs"));

mod suite {
    pub use cubecl_runtime::runtime::Runtime;
    pub use half::{bf16, f16};

    pub type TestRuntime = crate::watched::Watched;

    cubecl_std::testgen!();
    cubecl_std::testgen_tensor_identity!([f16, bf16, f32, u32]);
    cubecl_std::testgen_quantized_view!(f16);
}
