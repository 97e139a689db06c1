//! A simulator's allocations, and the failures that keep them from being read.

use std::collections::HashMap;
use std::ops::Range;

use cubecl_environment::backtrace::BackTrace;
use cubecl_server::allocator::Pitch;
use cubecl_server::memory_management::{
    ManagedMemoryHandle, MemoryPoolKind, MemoryPoolReport, MemoryPoolsReport, MemoryUsage,
};
use cubecl_server::server::{BufferBinding, CopyDescriptor, IoError, ServerError};

use crate::device::LARGEST_ALLOCATION;
use crate::memory::{Declaration, Storage};

/// Why some bytes were never written.
#[derive(Clone, Debug)]
pub struct Failure {
    pub number: u64,
    pub root: ServerError,
    /// The launches that were skipped since, because they would have read those bytes.
    pub skipped: Vec<String>,
}

impl Failure {
    /// Its root, on one line and without a backtrace.
    pub fn reason(&self) -> String {
        let text = self.root.to_string();
        let lines = text.lines().map(str::trim).take_while(|line| !line.starts_with("Backtrace"));
        let words = lines.filter(|line| !line.is_empty() && !line.starts_with("Caused by"));
        words.last().unwrap_or_default().to_owned()
    }
}

/// One allocation.
#[derive(Debug)]
pub struct Allocation {
    handle: ManagedMemoryHandle,
    is_persistent: bool,
    pub storage: Storage,
    failures: Vec<(Range<usize>, Failure)>,
    names: Vec<(Range<usize>, String)>,
}

/// Every allocation that a handle still refers to, by its id.
#[derive(Debug, Default)]
pub struct Heap {
    pub allocations: HashMap<usize, Allocation>,
    /// Whether new allocations are reported as persistent. That changes nothing else.
    pub is_persistent: bool,
    failures: u64,
}

/// The id of a binding's allocation.
pub fn id(binding: &BufferBinding) -> usize {
    binding.memory.id().value
}

/// A binding's bytes. Offsets that cross each other leave none.
pub fn bytes(binding: &BufferBinding) -> Range<usize> {
    let end = binding.size.saturating_sub(binding.offset_end.unwrap_or(0));
    binding.offset_start.unwrap_or(0).min(end) as usize..end as usize
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Heap {
    pub fn allocate(&mut self, handle: ManagedMemoryHandle, size: u64) {
        self.allocations.retain(|_, allocation| !allocation.handle.is_free());
        let id = handle.descriptor().id.value;
        let mut allocation = Allocation {
            handle,
            is_persistent: self.is_persistent,
            storage: Storage::default(),
            failures: Vec::new(),
            names: Vec::new(),
        };
        if size <= LARGEST_ALLOCATION {
            allocation.storage = Storage::unwritten(size as usize);
        } else {
            let error = IoError::BufferTooBig { size, backtrace: BackTrace::capture() };
            allocation.failures.push((0..usize::MAX, self.failure(error.into())));
        }
        self.allocations.insert(id, allocation);
    }

    /// The memory in use. There are no pools, so each allocation is a page of its own.
    pub fn report(&self) -> MemoryPoolsReport {
        let pool = |kind, is_persistent| {
            let live = self
                .allocations
                .values()
                .filter(|it| !it.handle.is_free() && it.is_persistent == is_persistent);
            let sizes: Vec<_> = live.map(|it| it.storage.len() as u64).collect();
            let pages = sizes.len() as u64;
            let bytes = sizes.iter().sum();
            MemoryPoolReport {
                kind,
                usage: MemoryUsage {
                    number_allocs: pages,
                    bytes_in_use: bytes,
                    bytes_padding: 0,
                    bytes_reserved: bytes,
                },
                pages,
                pages_peak: pages,
                pages_unmapped: 0,
                largest_alloc: sizes.into_iter().max().unwrap_or(0),
            }
        };
        MemoryPoolsReport {
            dynamic: Vec::new(),
            persistent: pool(MemoryPoolKind::Persistent, true),
            dedicated: pool(MemoryPoolKind::Direct, false),
        }
    }

    /// A new failure.
    pub fn failure(&mut self, root: ServerError) -> Failure {
        self.failures += 1;
        Failure { number: self.failures, root, skipped: Vec::new() }
    }

    /// The allocation of a binding, if all its bytes are there.
    fn holding(&mut self, binding: &BufferBinding) -> Option<&mut Allocation> {
        self.allocations.get_mut(&id(binding)).filter(|it| bytes(binding).end <= it.storage.len())
    }

    /// Why a binding cannot be used: its memory is missing, or if it `is_read`, was never written.
    pub fn failure_of(&mut self, binding: &BufferBinding, is_read: bool) -> Option<Failure> {
        let is_missing = self.holding(binding).is_none();
        let failures = self.allocations.get(&id(binding)).map_or(&[][..], |it| &it.failures);
        let claim = failures.iter().find(|(claimed, _)| overlap(claimed, &bytes(binding)));
        match claim {
            Some((_, failure)) if is_read || is_missing => Some(failure.clone()),
            None if is_missing => {
                let reason = "the simulator has no such allocation".into();
                Some(
                    self.failure(
                        IoError::NotFound { reason, backtrace: BackTrace::capture() }.into(),
                    ),
                )
            }
            Some(_) | None => None,
        }
    }

    /// Fails as a read of a binding would.
    pub fn check(&mut self, binding: &BufferBinding) -> Result<(), ServerError> {
        let Some(Failure { number, root, skipped }) = self.failure_of(binding, true) else {
            return Ok(());
        };
        let unwritten = ServerError::Unwritten {
            failure: number,
            claimed: 1,
            chain: skipped,
            root: Box::new(root),
            backtrace: BackTrace::capture(),
        };
        Err(ServerError::Several { errors: vec![unwritten], backtrace: BackTrace::capture() })
    }

    /// Records that a binding was written, or why it was not.
    pub fn settle(&mut self, binding: &BufferBinding, failure: Option<&Failure>) {
        let Some(allocation) = self.holding(binding) else { return };
        let written = bytes(binding);
        for (claimed, failure) in std::mem::take(&mut allocation.failures) {
            let before = claimed.start..claimed.end.min(written.start);
            let after = claimed.start.max(written.end)..claimed.end;
            let rest = [before, after].into_iter().filter(|rest| !rest.is_empty());
            allocation.failures.extend(rest.map(|rest| (rest, failure.clone())));
        }
        allocation.failures.extend(failure.map(|failure| (written, failure.clone())));
    }

    pub fn read(&mut self, descriptor: &CopyDescriptor) -> Result<Vec<u8>, ServerError> {
        self.check(&descriptor.handle)?;
        let storage = &self.allocations[&id(&descriptor.handle)].storage;
        let mut data = Vec::new();
        for row in rows(descriptor) {
            data.extend_from_slice(&storage.bytes[row]);
        }
        Ok(data)
    }

    pub fn write(&mut self, descriptor: &CopyDescriptor, mut data: &[u8]) {
        let Some(allocation) = self.holding(&descriptor.handle) else { return };
        for row in rows(descriptor) {
            let (part, rest) = data.split_at(row.len().min(data.len()));
            allocation.storage.upload(row.start, part);
            data = rest;
        }
        self.settle(&descriptor.handle, None);
    }

    pub fn declare(&mut self, binding: &BufferBinding, declaration: &Declaration) {
        let Some(allocation) = self.holding(binding) else { return };
        let declared = bytes(binding);
        declaration.apply(&mut allocation.storage.states[declared.clone()]);
        allocation.names.retain(|(named, _)| !overlap(named, &declared));
        allocation.names.push((declared, declaration.name().to_owned()));
    }

    /// The name of the declared buffer that a binding starts in.
    pub fn name_of(&self, binding: &BufferBinding) -> Option<String> {
        let names = &self.allocations.get(&id(binding))?.names;
        names
            .iter()
            .find(|(named, _)| named.contains(&bytes(binding).start))
            .map(|(_, name)| name.clone())
    }
}

/// The bytes of each row of a pitched tensor, or all those of a dense one.
pub fn rows(descriptor: &CopyDescriptor) -> Vec<Range<usize>> {
    let whole = bytes(&descriptor.handle);
    let Some(pitch) = Pitch::of(&descriptor.shape, &descriptor.strides, descriptor.elem_size)
    else {
        return vec![whole];
    };
    let row = |index: usize| {
        let start = (whole.start + index * pitch.stride_bytes).min(whole.end);
        start..(start + pitch.width_bytes).min(whole.end)
    };
    (0..pitch.height).map(row).collect()
}
