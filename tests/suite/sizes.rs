//! Cases of any size are answered or refused, in bounded memory and processor time.

use std::collections::BTreeMap;

use itertools::Itertools;
use tilecheck::{CaseFile, Plan};
use tilecheck_interp::data::mix;

use crate::support::{Desk, Ran, matmul};

/// Runs a command in 2 GB of address space, which holds the program's own code too.
fn capped(desk: &Desk, limits: &str, arguments: &str) -> Ran {
    desk.sh(&format!("ulimit -v 2000000 {limits}; set -o pipefail; tilecheck {arguments}"))
}

#[test]
fn a_long_cell_is_listed_as_it_is_traced() {
    let case = "format = 1\nop = 'sum'\nspace = 'k=400000'\nlhs.dims = ['k']\nout.dims = []";
    let desk = Desk::with_case(case);
    let terms = "explain case.toml --cell '' --json | tr -cd '{' | wc -c";
    // The object itself, and for each term its own, its point's and its read's.
    assert_eq!(capped(&desk, "", terms).exits(0).stdout.trim(), "1200001");
    capped(&desk, "", "explain case.toml --cell ''").exits(0).says("more; `--all` lists them");
}

#[test]
fn a_schedule_too_long_to_follow_is_drawn_from_its_sampled_cells() {
    let levels = "leaf(m=4, n=4, k=16).walk_every(k).cubes(m, n)";
    let desk = Desk::with_case(matmul("m=40000, n=40000, k=64", levels, ""));
    let drawn = capped(&desk, "", "show case.toml --json").exits(0).json();
    let step = |ruler: &str| drawn["output"][ruler]["step"].as_u64().unwrap();
    let owner = drawn["output"]["owners"][31][63][0].as_u64().unwrap();
    let cell = format!("{},{}", 31 * step("rows"), 63 * step("columns"));
    let explained = desk.run(&format!("explain case.toml --cell {cell} --json")).exits(0).json();
    assert_eq!(drawn["instances"][owner as usize]["cube"], explained["terms"][0]["cube"]);
}

#[test]
fn a_cube_too_wide_to_draw_is_refused_by_its_limit() {
    let case = "format = 1\nop = 'copy'\nspace = 'm=4096, n=4096'\nlhs.dims = ['m', 'n']\n\
        out.dims = ['m', 'n']\nlevels = 'leaf(m=1, n=1).units(n=4096).planes(m=4096)'";
    Desk::with_case(case).run("show case.toml").exits(2).says("the units of a cube");
}

/// A drawn case, with one to three of its numbers made extreme.
fn mutated(seed: u64) -> String {
    let case = tilecheck::generate::sample(seed % 512, None).to_string();
    let case = case.split("\n[arithmetic]").next().unwrap();
    // A stated shape would make most other extents invalid.
    let is_kept = |line: &&str| {
        !["shape", "strides", "values", "seed"].iter().any(|key| line.starts_with(key))
    };
    let case = case.lines().filter(is_kept).join("\n");
    let runs = case.chars().chunk_by(char::is_ascii_digit);
    let mut parts: Vec<String> = runs.into_iter().map(|(_, run)| run.collect()).collect();
    // Text and numbers alternate, and the first number is the format's.
    let numbers: Vec<_> = (3..parts.len())
        .step_by(2)
        .filter(|&at| !parts[at - 1].ends_with(char::is_alphabetic))
        .collect();
    let mut state = mix(seed);
    let mut next = |below: u64| {
        state = mix(state);
        state % below
    };
    for _ in 0..=next(3) {
        let power = [6, 10, 12, 16, 20, 21, 24, 28, 31, 32, 40][next(11) as usize];
        parts[numbers[next(numbers.len() as u64) as usize]] =
            ((1u64 << power) - next(2)).to_string();
    }
    parts.concat()
}

/// `$MUTANTS` changes the number of cases. One that is invalid is refused before any command's work.
#[test]
#[ignore = "a long check"]
fn mutated_cases_with_extreme_numbers_end_within_five_seconds() {
    let cases = std::env::var("MUTANTS").map_or(5000, |count| count.parse().unwrap());
    let mut endings = BTreeMap::<_, u64>::new();
    let mut failures = 0;
    for seed in 0..cases {
        let case = mutated(seed);
        let Ok(plan) = CaseFile::parse(&case, None).and_then(|file| file.plan()) else {
            *endings.entry(("any", "invalid")).or_default() += 1;
            continue;
        };
        let desk = Desk::with_case(&case);
        for (command, options) in commands(&plan) {
            let ran = capped(&desk, "-t 5", &format!("{command} case.toml {options} >/dev/null"));
            let ending = match ran.code {
                Some(0 | 1 | 3) => "answered",
                Some(2) => "refused",
                _ => {
                    println!(
                        "seed {seed}: `{command}` ended with {:?}: {}\n{case}\n",
                        ran.code, ran.stderr
                    );
                    failures += 1;
                    "overran"
                }
            };
            *endings.entry((command, ending)).or_default() += 1;
        }
    }
    println!("{endings:?}");
    assert_eq!(failures, 0);
}

/// Each command with its options. `run` is left out where its terms or its buffers take longer.
fn commands(plan: &Plan) -> Vec<(&'static str, String)> {
    let last = plan.out.shape.iter().map(|extent| extent - 1).join(",");
    let mut commands = vec![
        ("lint", String::new()),
        ("explain", format!("--cell '{last}'")),
        ("show", "--html /dev/null".into()),
        ("export", String::new()),
    ];
    if plan.terms() <= 1 << 24 && plan.layouts().all(|layout| layout.cells() <= 1 << 24) {
        commands.push(("run", String::new()));
    }
    commands
}
