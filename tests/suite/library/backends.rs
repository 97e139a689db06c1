//! What a user's test prints and saves, seen from outside: these run [`subject`] as a program.

use std::path::Path;
use std::process::Command;

use tilecheck::problem::Reduce;
use tilecheck::proptest::prelude::Strategy;
use tilecheck::{Backend, Check, Declined, Op};

use super::{Twist, sum_rows};
use crate::support::{Desk, Ran, entries, read};

/// Set for [`subject`] when another test runs it: `right` or `wrong`.
const KERNEL: &str = "SUBJECT_KERNEL";

/// A user's test, with every default but the number of problems.
#[test]
fn subject() {
    let kernel = std::env::var(KERNEL);
    let twist = if kernel.as_deref() == Ok("wrong") { Twist::SkipsTheFirst } else { Twist::None };
    let problems = (2..6usize).prop_map(|length| Reduce::new(Op::Sum, 1, length));
    let check = Check::new(problems).cases(8);
    let check = if kernel.is_ok() { check } else { check.backend(Backend::Sim) };
    check.run(|problem, launch| {
        if problem.length == 5 {
            return Err(Declined::new("five is too many"));
        }
        println!("adding {} terms", problem.length);
        sum_rows(launch, twist)
    });
}

/// A command that runs [`subject`] in `program`, as a package in `folder` would.
fn command(program: &Path, folder: &Desk, kernel: &str) -> Command {
    let mut command = Command::new(program);
    command.args(["library::backends::subject", "--exact"]);
    command.env("CARGO_MANIFEST_DIR", folder.path("")).env(KERNEL, kernel);
    command.env("TILECHECK_BACKEND", "sim").env("TILECHECK_PROFILE", "hopper");
    command
}

fn run(folder: &Desk, kernel: &str, variables: &[(&str, &str)]) -> Ran {
    let mut command = command(&std::env::current_exe().unwrap(), folder, kernel);
    command.envs(variables.iter().copied()).output().unwrap().into()
}

const DEFAULTS: [(&str, &str); 2] = [("TILECHECK_BACKEND", ""), ("TILECHECK_PROFILE", "")];
const NO_WGPU: (&str, &str) = ("CUBECL_WGPU_DEFAULT_DEVICE", "no such device");

#[test]
fn a_pass_says_where_it_ran_and_what_was_declined_even_when_prints_are_captured() {
    let ran = run(&Desk::new(), "right", &[("TILECHECK_PROFILE", "wave64")]).exits(0);
    let ran = ran.says("subject: 8 cases on sim as wave64").says("five is too many");
    assert!(!ran.stdout.contains("adding"), "{ran:?}");
}

#[test]
fn a_failure_shows_what_the_closure_printed() {
    run(&Desk::new(), "wrong", &[]).exits(101).says("adding 2 terms");
}

#[test]
fn a_backend_that_does_not_open_is_said_and_is_an_error_if_it_was_named() {
    let folder = Desk::new();
    let unnamed = run(&folder, "right", &[DEFAULTS[0], DEFAULTS[1], NO_WGPU]);
    unnamed.exits(0).says("`wgsl` was not used: ").says("sim as ");
    let named = run(&folder, "right", &[("TILECHECK_BACKEND", "wgsl"), NO_WGPU]);
    named.exits(101).says("no device for `wgsl`");
}

#[test]
fn the_simulator_mirrors_a_real_device_and_is_counted_apart() {
    let ran = run(&Desk::new(), "right", &DEFAULTS).exits(0);
    if ran.stderr.contains(" backends: ") {
        ran.says("\n  sim as a mirror of ");
    } else {
        ran.says("8 cases on sim as hopper, wave64, variable-plane, webgpu");
    }
}

#[test]
fn variables_change_a_run_and_a_bad_one_is_an_error() {
    let folder = Desk::new();
    run(&folder, "right", &[("TILECHECK_CASES", "11"), ("PROPTEST_CASES", "9")]).says("11 cases");
    run(&folder, "right", &[("PROPTEST_CASES", "9")]).says("9 cases");
    for variable in ["TILECHECK_CASES", "TILECHECK_SEED", "TILECHECK_PROFILE", "TILECHECK_BACKEND"]
    {
        let ran = run(&folder, "right", &[(variable, "many")]);
        ran.exits(101).says(&format!("{variable} cannot be `many`"));
    }
}

#[test]
fn a_failure_on_a_random_seed_says_how_to_repeat_it() {
    let unshrunk = |seed| {
        let variables = [
            ("TILECHECK_SEED", seed),
            ("TILECHECK_CASES", "64"),
            ("PROPTEST_MAX_SHRINK_ITERS", "0"),
        ];
        let output = run(&Desk::new(), "wrong", &variables).exits(101).stdout;
        let is_report = |line: &&str| line.starts_with("  = ") && !line.contains("saved as");
        output.lines().filter(is_report).collect::<Vec<_>>().join("\n")
    };
    let first = unshrunk("random");
    let seed = first.split("TILECHECK_SEED=").nth(1).unwrap().split(' ').next().unwrap();
    assert_eq!(unshrunk(seed), first);
    assert_ne!(unshrunk("random"), first);
}

#[test]
fn tests_of_one_name_in_two_binaries_keep_their_files_apart() {
    let folder = Desk::new();
    let other = folder.path("other-0123456789abcdef");
    let ours = std::env::current_exe().unwrap();
    std::fs::hard_link(&ours, &other).or_else(|_| std::fs::copy(&ours, &other).map(drop)).unwrap();
    let in_other = || Ran::from(command(&other, &folder, "right").output().unwrap()).exits(0);

    run(&folder, "wrong", &[]).exits(101);
    let saved = entries(folder.path("tilecheck-regressions")).remove(0);
    assert!(read(&saved).contains("\n# replay: cargo test library::backends::subject\n"));
    run(&folder, "right", &[]).says("9 cases");
    in_other().says("8 cases");

    // A file whose name has no binary is replayed by both.
    std::fs::rename(&saved, saved.with_file_name("library-backends-subject.0a1b2c3d.toml"))
        .unwrap();
    in_other().says("9 cases");
    run(&folder, "wrong", &[]).exits(101).says("names no binary");
}
