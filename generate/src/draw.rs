//! A seeded source of choices that lean toward edges.

use std::ops::RangeInclusive;

use tilecheck_interp::data::mix;

/// Choices from a seed. A *wish* is a choice that stays the same while the rest are drawn again,
/// so that a feature which is hard to satisfy is not the rarer for it.
#[derive(Clone, Debug)]
pub struct Draw {
    state: u64,
    wishes: u64,
}

impl Draw {
    /// The choices for a path of numbers.
    pub fn new(path: &[u64]) -> Self {
        let state = path.iter().fold(0, |state, &step| mix(state ^ mix(step)));
        Self { state, wishes: mix(!state) }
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

    /// True `percent` times in a hundred.
    pub fn chance(&mut self, percent: u64) -> bool {
        self.any() % 100 < percent
    }

    /// One of some items.
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[(self.any() % items.len() as u64) as usize]
    }

    /// One of some items, if there are any.
    pub fn one_of<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| self.pick(items))
    }

    /// Puts items in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        (1..items.len()).for_each(|last| items.swap(last, self.within(0..=last as u64) as usize));
    }

    /// Each item, `percent` times in a hundred.
    pub fn some<T: Copy>(&mut self, items: &[T], percent: u64) -> Vec<T> {
        items.iter().copied().filter(|_| self.chance(percent)).collect()
    }

    /// A number up to `tiles` tiles that is not a whole number of them: often one under or over.
    pub fn ragged(&mut self, tile: u64, tiles: u64) -> u64 {
        let rest = match self.any() % 3 {
            _ if tile == 1 => 1,
            0 => 1,
            1 => tile - 1,
            _ => self.within(1..=tile - 1),
        };
        (tiles - 1) * tile + rest
    }

    fn wished(&self, name: &str) -> u64 {
        name.bytes().fold(self.wishes, |state, byte| mix(state ^ u64::from(byte)))
    }

    /// A wish that is granted `percent` times in a hundred.
    pub fn wish(&self, name: &str, percent: u64) -> bool {
        self.wished(name) % 100 < percent
    }

    /// A wish for one of some weighted items.
    pub fn wish_of<T: Copy>(&self, name: &str, items: &[(u64, T)]) -> T {
        let mut left = self.wished(name) % items.iter().map(|(weight, _)| weight).sum::<u64>();
        let passes = |&&(weight, _): &&(u64, T)| {
            left.checked_sub(weight).inspect(|&rest| left = rest).is_none()
        };
        items.iter().find(passes).unwrap_or(&items[0]).1
    }

    /// Makes new wishes.
    pub fn wish_again(&mut self) {
        self.wishes = self.any();
    }
}
