//! A seeded source of choices that lean toward edges.

use std::ops::RangeInclusive;

use tilecheck_interp::data::mix;

/// Choices from a seed.
///
/// A *sticky* choice has a name, and gives the same answer each time that it is asked, until
/// [`renew_sticky`](Self::renew_sticky). When a draw fails and is tried again it keeps its sticky
/// choices, so a feature that is hard to satisfy is not the rarer for it.
#[derive(Clone, Debug)]
pub struct Draw {
    state: u64,
    sticky_seed: u64,
}

impl Draw {
    /// The choices for a path of numbers.
    pub fn new(path: &[u64]) -> Self {
        let state = path.iter().fold(0, |state, &step| mix(state ^ mix(step)));
        Self { state, sticky_seed: mix(!state) }
    }

    /// Any number.
    pub fn any(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mix(self.state)
    }

    /// A number in a range that is not empty.
    pub fn within(&mut self, range: RangeInclusive<u64>) -> u64 {
        range.start() + self.any() % (range.end() - range.start() + 1)
    }

    /// An index into a list of `length` items, which must not be empty.
    pub fn index(&mut self, length: usize) -> usize {
        (self.any() % length as u64) as usize
    }

    /// True `percent` times in a hundred.
    pub fn chance(&mut self, percent: u64) -> bool {
        self.any() % 100 < percent
    }

    /// One of some items.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.index(items.len())]
    }

    /// One of some items, if there are any.
    pub fn one_of<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| self.pick(items))
    }

    /// Puts items in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.index(last + 1));
        }
    }

    /// Each item, `percent` times in a hundred.
    pub fn some<T: Copy>(&mut self, items: &[T], percent: u64) -> Vec<T> {
        items.iter().copied().filter(|_| self.chance(percent)).collect()
    }

    /// An extent that `tiles` tiles cover with the last one cut short: often to one position, or
    /// by one. Tiles of one position cannot be cut short.
    pub fn ragged(&mut self, tile: u64, tiles: u64) -> u64 {
        #[derive(Clone, Copy)]
        enum LastTile {
            OnePosition,
            AllButOne,
            Any,
        }
        let last = self.pick(&[LastTile::OnePosition, LastTile::AllButOne, LastTile::Any]);
        if tile == 1 {
            return tiles;
        }
        let rest = match last {
            LastTile::OnePosition => 1,
            LastTile::AllButOne => tile - 1,
            LastTile::Any => self.within(1..=tile - 1),
        };
        (tiles - 1) * tile + rest
    }

    fn sticky_number(&self, name: &str) -> u64 {
        name.bytes().fold(self.sticky_seed, |state, byte| mix(state ^ u64::from(byte)))
    }

    /// A sticky choice that is true `percent` times in a hundred.
    pub fn sticky(&self, name: &str, percent: u64) -> bool {
        self.sticky_number(name) % 100 < percent
    }

    /// A sticky choice among items, each given after its weight. Some weight must be above 0.
    pub fn sticky_pick<T: Copy>(&self, name: &str, items: &[(u64, T)]) -> T {
        let total: u64 = items.iter().map(|(weight, _)| weight).sum();
        let mut left = self.sticky_number(name) % total;
        for &(weight, item) in items {
            if left < weight {
                return item;
            }
            left -= weight;
        }
        unreachable!("the number is below the sum of the weights")
    }

    /// Makes every sticky choice afresh.
    pub fn renew_sticky(&mut self) {
        self.sticky_seed = self.any();
    }
}
