//! Makes a worker of the user's own test, by running the test binary again.
//!
//! The worker runs the test from its start. Each check that the parent has already made returns
//! the parent's outcome, and the next one becomes the worker.

use std::cell::RefCell;
use std::collections::VecDeque;

use super::Outcome;
use crate::worker::{Spawn, WORKER};

thread_local! {
    /// In the parent, the outcomes so far. In a worker, those that are still to be returned.
    static OUTCOMES: RefCell<Option<VecDeque<Outcome>>> = const { RefCell::new(None) };
}

/// What a check is to do in this process.
pub(super) enum Role {
    /// It starts workers so, and is this many checks into its test.
    Parent(Spawn, usize),
    Repeat(Box<Outcome>),
    Worker,
}

/// The test's name, which the harness gives its thread. A program's main thread has none.
pub(super) fn test_name() -> Option<String> {
    std::thread::current().name().filter(|&name| name != "main").map(String::from)
}

pub(super) fn role() -> Role {
    OUTCOMES.with_borrow_mut(|outcomes| {
        if std::env::var_os(WORKER).is_some() {
            let told = || serde_json::from_str(&std::io::stdin().lines().next()?.ok()?).ok();
            let next = outcomes.get_or_insert_with(|| told().unwrap_or_default()).pop_front();
            return next.map_or(Role::Worker, |outcome| Role::Repeat(Box::new(outcome)));
        }
        let arguments = match test_name() {
            Some(name) => {
                [&name, "--exact", "--nocapture", "--include-ignored"].map(Into::into).into()
            }
            None => std::env::args_os().skip(1).collect(),
        };
        let outcomes = outcomes.get_or_insert_default();
        Role::Parent(
            Spawn { arguments, preamble: serde_json::to_string(outcomes).ok() },
            outcomes.len(),
        )
    })
}

pub(super) fn remember(outcome: &Outcome) {
    OUTCOMES
        .with_borrow_mut(|outcomes| outcomes.get_or_insert_default().push_back(outcome.clone()));
}
