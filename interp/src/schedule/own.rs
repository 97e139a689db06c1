//! The tiles that one instance takes at one level.

use std::ops::Range;

use crate::plan::level::{Cut, Level};

/// An instance's tiles along one axis: `first + step * stride` for each of `steps`.
#[derive(Clone, Debug)]
pub(super) struct Own {
    first: u64,
    stride: u64,
    pub steps: Range<u64>,
}

impl Own {
    /// The tiles of the instance at `position`.
    pub fn new(level: &Level, cut: &Cut, position: u64) -> Self {
        let (first, stride, steps) = if level.launch_wide.is_some() {
            (position, 1, 1)
        } else if cut.interleaved {
            (position, cut.instances, cut.tiles.saturating_sub(position).div_ceil(cut.instances))
        } else {
            let first = position * cut.steps();
            (first, 1, cut.steps().min(cut.tiles.saturating_sub(first)))
        };
        Self { first, stride, steps: 0..steps }
    }

    /// The tile taken at `step`.
    #[inline]
    pub fn tile(&self, cut: &Cut, step: u64) -> u64 {
        let tile = self.first + step * self.stride;
        if cut.reversed && tile < cut.tiles { cut.tiles - 1 - tile } else { tile }
    }

    /// Drops steps that cannot take one of `tiles`.
    pub fn narrow(&mut self, cut: &Cut, tiles: &Range<u64>) {
        if !cut.reversed {
            let step = |tile: u64| tile.saturating_sub(self.first).div_ceil(self.stride);
            self.steps = step(tiles.start)..step(tiles.end).min(self.steps.end);
        }
    }
}
