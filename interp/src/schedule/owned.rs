//! The tiles that one instance takes at one level.

use std::ops::Range;

use crate::plan::level::{Cut, Level};

/// An instance's tiles along one axis: `first + step * stride` for each of `steps`.
#[derive(Clone, Debug)]
pub(super) struct OwnedTiles {
    first: u64,
    stride: u64,
    pub steps: Range<u64>,
}

impl OwnedTiles {
    /// The tiles of the instance at `position`.
    pub fn new(level: &Level, cut: &Cut, position: u64) -> Self {
        if level.launch_wide.is_some() {
            return Self { first: position, stride: 1, steps: 0..1 };
        }
        if cut.interleaved {
            let steps = cut.tiles.saturating_sub(position).div_ceil(cut.instances);
            return Self { first: position, stride: cut.instances, steps: 0..steps };
        }
        let first = position * cut.steps();
        let steps = cut.steps().min(cut.tiles.saturating_sub(first));
        Self { first, stride: 1, steps: 0..steps }
    }

    /// The number of steps.
    #[inline]
    pub fn count(&self) -> u64 {
        self.steps.end.saturating_sub(self.steps.start)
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
