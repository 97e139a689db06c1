//! The memory of a batch of launches, packed into as few allocations as the device allows.
//!
//! One upload and one read then serve many launches.

use cubecl::bytes::Bytes;
use cubecl::prelude::*;
use cubecl::server::Handle;

use super::buffer::Buffer;
use super::halt::Halt;
use super::slot::{self, Slot};
use super::spec::BufferSpec;
use crate::failure::quietly;

/// The bytes past which buffers are not packed together. Some devices fail well below their
/// stated limit.
const PACKED_BYTES: usize = 64 << 20;

/// A buffer's slot, and which allocation it is in.
#[derive(Clone, Debug)]
pub(super) struct Placed {
    pub allocation: usize,
    pub slot: Slot,
}

/// Allocations that are being filled on the host.
pub(super) struct Packing {
    allocations: Vec<Vec<u8>>,
    /// The device's largest allocation, in bytes.
    limit: usize,
}

impl Packing {
    pub fn new(client: &Client) -> Self {
        let limit = client.properties().memory.max_page_size.try_into().unwrap_or(usize::MAX);
        Self { allocations: Vec::new(), limit }
    }

    /// Places the buffers of one launch: all of them, or none.
    pub fn place(&mut self, specs: Vec<BufferSpec>) -> Result<Vec<Placed>, Halt> {
        if let Some(spec) = specs.iter().find(|spec| slot::guarded_size(spec) > self.limit) {
            return Err(Halt::Unsupported(format!(
                "`{}` is larger than the device's largest buffer, of {} bytes",
                spec.name, self.limit
            )));
        }
        Ok(specs.into_iter().map(|spec| self.append(spec)).collect())
    }

    fn append(&mut self, spec: BufferSpec) -> Placed {
        let room = self.limit.min(PACKED_BYTES);
        let fits = |last: &Vec<u8>| last.len() + slot::guarded_size(&spec) <= room;
        if !self.allocations.last().is_some_and(fits) {
            self.allocations.push(Vec::new());
        }
        let allocation = self.allocations.len() - 1;
        Placed { allocation, slot: Slot::append(&mut self.allocations[allocation], spec) }
    }

    pub fn upload(self, client: &Client) -> Memory {
        let handles =
            self.allocations.iter().map(|bytes| client.create_from_slice(bytes)).collect();
        Memory { before: self.allocations, handles }
    }
}

/// Allocations on the device, with what was uploaded to them.
pub(super) struct Memory {
    pub before: Vec<Vec<u8>>,
    handles: Vec<Handle>,
}

impl Memory {
    pub fn buffers(&self, client: &Client, placed: &[Placed]) -> Vec<Buffer> {
        let bind = |each: &Placed| Buffer::bind(client, &each.slot, &self.handles[each.allocation]);
        placed.iter().map(bind).collect()
    }

    /// Waits for the device, and reads every allocation.
    pub fn read(&self, client: &Client) -> Result<Vec<Bytes>, Halt> {
        let read = |handle: &Handle| {
            let bytes = quietly(|| client.read_one(handle.clone())).map_err(Halt::Broken)?;
            bytes.map_err(|error| Halt::from(&error))
        };
        self.handles.iter().map(read).collect()
    }
}
