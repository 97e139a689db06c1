//! `lint` agrees with brute force, and a schedule that lints clean equals the definition.

use tilecheck_generate::law::{self, Schedule};

use super::input::Input;

pub fn check(bytes: &[u8]) -> Result<bool, String> {
    let mut input = Input::new(bytes);
    let mistakes = input.number(0, 3);
    let seed = input.number(0, u64::MAX);
    let Some(case) = law::mutated(seed, mistakes) else { return Ok(false) };
    match law::check(&case) {
        Ok(schedule) => Ok(schedule != Schedule::Undecided),
        Err(broken) => Err(format!("# {broken}\n{case}")),
    }
}
