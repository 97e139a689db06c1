//! A worker is its test run again, so the right check must answer from whichever thread makes it.

use std::thread;

use tilecheck::problem::Reduce;
use tilecheck::proptest::prelude::Just;
use tilecheck::{Check, Op, Outcome};

use super::{Twist, check, sum_rows};
use crate::support::Desk;

fn small(folder: &Desk) -> Check<Just<Reduce>> {
    check(Just(Reduce::new(Op::Sum, 2, 3)), folder).cases(1)
}

#[test]
fn on_an_unnamed_thread_each_check_is_answered_by_its_own_kernel() {
    let right = || small(&Desk::new()).outcome(|_, launch| sum_rows(launch, Twist::None));
    let wrong = || small(&Desk::new()).outcome(|_, launch| sum_rows(launch, Twist::SkipsTheFirst));
    let right = thread::spawn(right).join().unwrap();
    assert!(right.passed(), "{right}");
    let wrong = thread::Builder::new().name("pool-1".into()).spawn(wrong).unwrap().join().unwrap();
    assert!(wrong.failure.is_some(), "{wrong}");
}

/// Makes one check for each twist, all at once.
macro_rules! at_once {
    ($name:expr) => {
        [Twist::None, Twist::SkipsTheFirst]
            .map(|twist| {
                thread::spawn(move || {
                    let folder = Desk::new();
                    small(&folder).name($name(twist)).outcome(|_, launch| sum_rows(launch, twist))
                })
            })
            .map(|thread| thread.join().unwrap())
    };
}

#[test]
fn threads_that_share_a_closure_are_told_apart_by_their_checks_names() {
    let [right, wrong] = at_once!(|twist| format!("{twist:?}"));
    assert!(right.passed(), "{right}");
    assert!(wrong.failure.is_some(), "{wrong}");
}

#[test]
fn threads_that_cannot_be_told_apart_are_an_error() {
    let outcomes = at_once!(|_| "same");
    let says_why = |outcome: &Outcome| outcome.to_string().contains("give each a `name`");
    assert!(outcomes.iter().any(says_why), "{outcomes:?}");
}

fn in_a_helpers_thread(twist: Twist) -> Outcome {
    let check = move || small(&Desk::new()).outcome(|_, launch| sum_rows(launch, twist));
    thread::spawn(check).join().unwrap()
}

#[test]
fn a_check_that_belongs_to_no_known_test_is_an_error_and_later_ones_go_on() {
    let outcome = in_a_helpers_thread(Twist::None);
    assert!(outcome.error.unwrap().contains("cannot tell which test"));
    assert!(small(&Desk::new()).outcome(|_, launch| sum_rows(launch, Twist::None)).passed());
}

#[test]
fn a_test_that_makes_another_check_when_it_is_run_again_is_an_error() {
    let folder = Desk::new();
    let outcome = if std::env::var_os("TILECHECK_WORKER").is_some() {
        small(&folder).outcome(|_, launch| sum_rows(launch, Twist::None))
    } else {
        small(&folder).outcome(|_, launch| sum_rows(launch, Twist::SkipsTheFirst))
    };
    assert!(outcome.error.unwrap().contains("the same checks each time"));
}
