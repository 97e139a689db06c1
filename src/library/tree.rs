//! A proptest strategy made of a way to draw a value and a way to list simpler ones.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proptest::prelude::any;
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use crate::generate::Draw;

type Drawer<T> = dyn Fn(&mut Draw, u64) -> Option<T> + Send + Sync;

/// A strategy of tilecheck's. It shrinks by trying a list of simpler values, and does not assume
/// that a size fails because a larger one did.
#[must_use = "a strategy does nothing until it is run"]
pub struct Drawn<T> {
    draw: Arc<Drawer<T>>,
    simpler: fn(&T) -> Vec<T>,
    /// The number of values drawn so far, by which a strategy can scan a range.
    count: AtomicU64,
}

impl<T> Drawn<T> {
    pub(crate) fn new(
        draw: impl Fn(&mut Draw, u64) -> Option<T> + Send + Sync + 'static,
        simpler: fn(&T) -> Vec<T>,
    ) -> Self {
        Self { draw: Arc::new(draw), simpler, count: AtomicU64::new(0) }
    }
}

impl<T> Clone for Drawn<T> {
    fn clone(&self) -> Self {
        Self { draw: Arc::clone(&self.draw), simpler: self.simpler, count: AtomicU64::new(0) }
    }
}

impl<T> Debug for Drawn<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Drawn<{}>", std::any::type_name::<T>())
    }
}

impl<T: Clone + Debug> Strategy for Drawn<T> {
    type Tree = Tree<T>;
    type Value = T;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let mut draw = Draw::new(&[any::<u64>().new_tree(runner)?.current()]);
        let value = (self.draw)(&mut draw, self.count.fetch_add(1, Ordering::Relaxed))
            .ok_or("the device can run no such case")?;
        Ok(Tree::new(value, self.simpler))
    }
}

/// A value, and the search for a simpler one that still fails.
pub struct Tree<T> {
    failing: T,
    simpler: fn(&T) -> Vec<T>,
    /// The values that are simpler than the failing one, once shrinking has begun.
    candidates: Option<Vec<T>>,
    /// The position of the candidate that is next, or is being tried. It wraps round.
    at: usize,
    /// How many candidates are left before all have passed.
    untried: usize,
    /// Whether the current value is a candidate, and not the one that is known to fail.
    trying: bool,
}

impl<T> Tree<T> {
    pub(super) fn new(value: T, simpler: fn(&T) -> Vec<T>) -> Self {
        Self { failing: value, simpler, candidates: None, at: 0, untried: 0, trying: false }
    }
}

impl<T: Clone + Debug> ValueTree for Tree<T> {
    type Value = T;

    fn current(&self) -> T {
        match &self.candidates {
            Some(candidates) if self.trying => candidates[self.at % candidates.len()].clone(),
            _ => self.failing.clone(),
        }
    }

    /// The current value fails. The search goes on from the same place in its own list.
    fn simplify(&mut self) -> bool {
        if self.trying || self.candidates.is_none() {
            self.failing = self.current();
            self.untried = self.candidates.insert((self.simpler)(&self.failing)).len();
        }
        self.trying = self.untried > 0;
        self.trying
    }

    /// The current value passes. After the last candidate, this goes back to the one that failed.
    fn complicate(&mut self) -> bool {
        let was_trying = self.trying;
        if was_trying {
            self.at += 1;
            self.untried -= 1;
            self.trying = self.untried > 0;
        }
        was_trying
    }
}
