//! The storage that CubeCL asks every server to name. The simulator's own is its heap.

use std::convert::Infallible;

use cubecl_server::server::IoError;
use cubecl_server::storage::{ComputeStorage, StorageHandle, StorageId};

/// A storage that cannot exist. A raw resource would let the host write behind the checks' back.
#[derive(Debug)]
pub enum NoStorage {}

impl ComputeStorage for NoStorage {
    type Resource = Infallible;

    fn alignment(&self) -> usize {
        match *self {}
    }

    fn get(&mut self, _: &StorageHandle) -> Result<Infallible, IoError> {
        match *self {}
    }

    fn alloc(&mut self, _: u64) -> Result<StorageHandle, IoError> {
        match *self {}
    }

    fn dealloc(&mut self, _: StorageId) {
        match *self {}
    }

    fn flush(&mut self) {
        match *self {}
    }

    fn bytes_allocated(&self) -> u64 {
        match *self {}
    }
}
