//! cubecl-tile's tests. They ask `cubecl::test_device()` for a client, so this crate stands in for
//! `cubecl`. With `UPSTREAM_DEVICE=cuda` they run on a GPU instead, for comparison.
#![allow(warnings)]

extern crate self as cubecl;

mod watched;

pub use facade::*;

pub struct TestDevice(Option<Device>);

pub fn test_device() -> TestDevice {
    let is_cuda = ::std::env::var("UPSTREAM_DEVICE").is_ok_and(|name| name == "cuda");
    TestDevice(is_cuda.then(|| Device::Cuda(Default::default())))
}

impl TestDevice {
    pub fn client(&self) -> client::Client {
        use cubecl_runtime::runtime::Runtime;
        self.0
            .as_ref()
            .map_or_else(|| watched::Watched::client(&Default::default()), Device::client)
    }

    pub fn runtime(&self) -> RuntimeId {
        RuntimeId::Cuda
    }
}

include!(concat!(env!("UPSTREAM_SOURCES"), "/tile/lib.rs"));
