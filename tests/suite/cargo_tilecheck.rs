//! `cargo tilecheck test`, on projects whose `cubecl` is an empty crate, so that nothing large is
//! built. Their tests write the logs that the simulator would. `scripts/install-check` runs it on
//! real kernels, and `sim/tests/stand_in.rs` tests the simulator's side.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Desk, Ran, entries, project, read};

const CUBECL: &str = "0.12.0-pre.1";

const MANIFEST: &str = r#"
[package]
name = "user"
edition = "2024"

[lib]
doctest = false

[dependencies]
cubecl-runtime = { path = "../cubecl" }

[workspace]
"#;

const TESTS: &str = r#"
#[test]
fn logs() {
    let folder = std::env::var("TILECHECK_RUN_FOLDER").unwrap();
    std::fs::copy("log.json", folder + "/1.events").unwrap();
}

#[test]
#[ignore]
fn fails() {
    panic!();
}
"#;

/// A desk with the crate `user`, whose test logs these events, beside a CubeCL of some version.
fn desk_with(version: &str, events: &[Value]) -> Desk {
    let desk = Desk::new();
    let cubecl = format!("[package]\nname = \"cubecl-runtime\"\nversion = \"{version}\"\n");
    desk.write("cubecl/Cargo.toml", cubecl + "edition = \"2024\"\n[workspace]\n");
    desk.write("cubecl/src/lib.rs", "");
    desk.write("user/Cargo.toml", MANIFEST);
    desk.write("user/src/lib.rs", TESTS);
    desk.write(
        "user/log.json",
        events.iter().map(|event| format!("{event}\n")).collect::<String>(),
    );
    desk
}

fn in_project(desk: &Desk, line: &str) -> Ran {
    let mut shell = desk.shell(&format!("cd user && {line}"));
    shell.env_remove("CARGO_TARGET_DIR").env("CARGO_NET_OFFLINE", "true");
    // Cargo would prefer an installed `cargo-tilecheck` to the one on the path.
    shell.env("TOOL", env!("CARGO_BIN_EXE_cargo-tilecheck")).output().unwrap().into()
}

fn test(desk: &Desk, arguments: &str) -> Ran {
    in_project(desk, &format!("$TOOL tilecheck test {arguments}"))
}

fn launch(stream: u64, test: &str) -> [Value; 2] {
    [json!({"ran": {"stream": stream}}), json!({"named": {"stream": stream, "test": test}})]
}

fn race(stream: u64, lines: [u32; 2], allowance: Option<usize>) -> Value {
    let places = lines.map(|line| json!({"file": "src/lib.rs", "line": line, "column": stream}));
    let hazard = json!({"kind": "data-race", "message": "two", "places": places, "kernel": "swap"});
    json!({"found": {"stream": stream, "hazard": hazard, "allowance": allowance}})
}

#[test]
fn it_passes_arguments_through_and_leaves_only_its_own_folder() {
    let desk = desk_with(CUBECL, &launch(0, "logs"));
    let before = entries(desk.path("user"));
    test(&desk, "").exits(0).says("1 test ran 1 kernel on `hopper`: 0 hazards, 0 allowed");
    let added: Vec<_> =
        entries(desk.path("user")).into_iter().filter(|path| !before.contains(path)).collect();
    assert_eq!(added, [desk.path("user/target")]);
    assert_eq!(entries(desk.path("user/target")), [desk.path("user/target/tilecheck")]);
    assert!(!desk.path("user/target/tilecheck/mirror").exists());

    let again = in_project(&desk, "cd src && TILECHECK_PROFILE=wave64 $TOOL test --lib logs");
    assert!(!again.exits(0).says("on `wave64`").stderr.contains("Compiling"));
    test(&desk, "-- --include-ignored").exits(101).says("test fails ... FAILED");
    test(&desk, "--no-run").exits(0);
    test(&desk, "-- --list").exits(0).says("logs: test");
    test(&desk, "no_such_test").exits(3).says("no kernel ran on the simulator");
    in_project(&desk, "cd .. && $TOOL test --manifest-path=user/Cargo.toml").exits(0);
}

#[test]
fn the_lock_file_is_obeyed_and_never_written() {
    let desk = desk_with(CUBECL, &launch(0, "logs"));
    let stale = "version = 4\n\n[[package]]\nname = \"user\"\nversion = \"0.0.0\"\n";
    desk.write("user/Cargo.lock", stale);
    test(&desk, "--locked --no-run").exits(2).says("--locked");
    test(&desk, "--no-run").exits(0);
    assert_eq!(read(desk.path("user/Cargo.lock")), stale);

    in_project(&desk, "cargo generate-lockfile").exits(0);
    test(&desk, "--frozen --target-dir ../elsewhere").exits(0);
    assert!(desk.path("elsewhere/tilecheck/build").exists());
}

#[test]
fn hazards_are_grouped_by_line_and_fail_a_run_whose_tests_pass() {
    let mut events = [launch(1, "first"), launch(2, "second")].concat();
    events.extend([race(1, [7, 9], None), race(2, [9, 7], None), race(2, [20, 20], Some(0))]);
    events.push(json!({"failed": {"stream": 1, "reason": "too many units"}}));
    let desk = desk_with(CUBECL, &events);
    let entry =
        "[[allow]]\r\nhazard = \"data-race\"\r\nat = \"lib.rs:20\"\r\nreason = \"Any wins.\"\r\n";
    desk.write("user/tilecheck-allow.toml", format!("\u{feff}{entry}{entry}"));
    test(&desk, "")
        .exits(1)
        .says("error[data-race] at src/lib.rs:7 and src/lib.rs:9\n  two\n  kernel: swap\n  test: first, second\n")
        .says("allowed[data-race] at src/lib.rs:20\n")
        .says("  reason: Any wins.\n")
        .says("a launch did not run: too many units\n  in first\n")
        .says("entry 2 of tilecheck-allow.toml allowed no `data-race`")
        .says("2 tests ran 2 kernels on `hopper`: 1 hazard, 1 allowed");

    let [ran, _] = launch(1, "first");
    desk.write("user/log.json", format!("{ran}\n{}\n{{\"ran\":", race(1, [20, 20], Some(0))));
    test(&desk, "").exits(0).says("0 hazards, 1 allowed");
}

#[test]
fn a_bad_allow_file_is_refused_with_its_flaw() {
    let desk = desk_with(CUBECL, &[]);
    for (entry, flaw) in [
        ("hazard = 'data-race'\nat = 'a.rs'", "missing field `reason`"),
        ("hazard = 'data-race'\nat = 'a.rs'\nreason = ' '", "an empty `reason`"),
        ("hazard = 'data-race'\nreason = 'Why.'", "everywhere"),
        ("hazard = 'data-race'\nkernel = '*'\nreason = 'Why.'", "everywhere"),
        ("hazard = 'race'\nat = 'a.rs'\nreason = 'Why.'", "`data-race`"),
        ("hazard = 'data-race'\nline = 3\nreason = 'Why.'", "unknown field `line`"),
    ] {
        desk.write("user/tilecheck-allow.toml", format!("[[allow]]\n{entry}"));
        test(&desk, "").exits(2).says("tilecheck-allow.toml").says(flaw);
    }
}

#[test]
fn a_project_that_it_cannot_simulate_is_told_why() {
    let desk = desk_with("0.9.0", &[]);
    test(&desk, "").exits(2).says("cubecl-runtime 0.9.0").says(CUBECL);

    let depend_on = |line: &str| {
        let usual = "cubecl-runtime = { path = \"../cubecl\" }";
        desk.write("user/Cargo.toml", MANIFEST.replace(usual, line));
        test(&desk, "").exits(2)
    };
    depend_on("cubecl = \"0.8.1\"").says("cubecl 0.8.1").says(CUBECL);
    depend_on("").says("does not depend on cubecl");
    let runtime = format!("[package]\nname = \"cubecl-cuda\"\nversion = \"{CUBECL}\"\n[workspace]");
    desk.write("cubecl/Cargo.toml", runtime);
    depend_on("cubecl-cuda.path = \"../cubecl\"").says("cubecl-cuda from a local folder");

    in_project(&desk, "TILECHECK_PROFILE=pascal $TOOL test").exits(2).says("pascal").says("hopper");
    in_project(&desk, "$TOOL tilecheck run").exits(2).says("no command `run`");
    test(&desk, "--config").exits(2).says("`--config` needs a value");
    test(&desk, "--manifest-path nowhere/Cargo.toml").exits(2).says("does not exist");
}

#[test]
fn the_carried_manifests_have_the_real_crates_dependencies() {
    let table = |path: &str| read(project(path)).parse::<toml::Table>().unwrap();
    let shared = &table("Cargo.toml")["workspace"]["dependencies"];
    for name in ["interp", "sim"] {
        let real = &table(&format!("{name}/Cargo.toml"))["dependencies"];
        let carried =
            &table(&format!("src/bin/cargo-tilecheck/crates/{name}.toml"))["dependencies"];
        let needed =
            || real.as_table().unwrap().iter().filter(|(_, it)| it.get("optional").is_none());
        let names: BTreeSet<_> = needed().map(|(name, _)| name).collect();
        assert_eq!(names, carried.as_table().unwrap().keys().collect());
        for (name, entry) in needed().filter(|(name, _)| !name.starts_with("tilecheck")) {
            let entry = if entry.get("workspace").is_some() { &shared[name] } else { entry };
            assert_eq!(entry, &carried[name], "{name}");
        }
    }
}
