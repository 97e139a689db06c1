//! A list of floats that starts at a cache line, so that no vector load straddles two.

use std::ops::{Deref, DerefMut};

/// The floats in a cache line.
const LINE: usize = 16;

pub(super) struct Aligned {
    /// Padding up to a line's start, and then the floats.
    all: Vec<f32>,
    start: usize,
}

impl Aligned {
    /// An empty list. It stays aligned while it holds no more than `capacity`.
    pub fn with_capacity(capacity: usize) -> Self {
        let mut all: Vec<f32> = Vec::with_capacity(capacity + LINE);
        let start = all.as_ptr().align_offset(LINE * size_of::<f32>()).min(LINE);
        all.resize(start, 0.0);
        Self { all, start }
    }

    #[inline]
    pub fn extend(&mut self, values: impl Iterator<Item = f32>) {
        self.all.extend(values);
    }

    #[inline]
    pub fn repeat(&mut self, value: f32, count: usize) {
        self.all.resize(self.all.len() + count, value);
    }

    /// Appends zeros up to this length.
    #[inline]
    pub fn pad_to(&mut self, length: usize) {
        self.all.resize(self.start + length, 0.0);
    }
}

impl Deref for Aligned {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &self.all[self.start..]
    }
}

impl DerefMut for Aligned {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.all[self.start..]
    }
}
