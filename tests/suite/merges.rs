//! Shards add up to their sweep, and `merge` passes nothing less.

use crate::support::{Desk, Ran, read};

/// Sweeps the simulator, and keeps the report as `name`.
fn keep(desk: &Desk, name: &str, arguments: &str) {
    desk.write(name, desk.run(&format!("sweep --backend sim --jobs 1 --json {arguments}")).stdout);
}

/// Merges reports that have a gap, which must make JUnit red too.
#[track_caller]
fn has_a_gap(desk: &Desk, reports: &str) -> Ran {
    let ran = desk.run(&format!("merge {reports} --junit gap.xml")).exits(3);
    assert!(read(desk.path("gap.xml")).contains("<error"));
    assert!(!ran.stdout.contains("no new failure"));
    ran
}

#[test]
fn four_shards_merged_give_the_counts_of_the_whole_on_any_number_of_jobs() {
    let desk = Desk::new();
    let common = "--seed 3 --cases 70";
    let whole = desk.run(&format!("sweep --backend sim {common} --jobs 3 --json")).exits(0).json();
    for shard in 1..=4 {
        keep(&desk, &format!("{shard}.json"), &format!("{common} --shard {shard}/4"));
    }
    let merged = desk.run("merge ?.json --json --junit sweep.xml").exits(0).json();
    for (key, value) in whole.as_object().unwrap() {
        if key != "seconds" && key != "parts" {
            assert_eq!(merged[key], *value, "{key}");
        }
    }
    assert!(read(desk.path("sweep.xml")).contains("classname=\"tilecheck.family\""));
    has_a_gap(&desk, "1.json 2.json 4.json").says("shard 3/4");
    desk.run("merge 1.json 1.json").exits(2).says("overlap");
}

#[test]
fn shards_that_were_drawn_differently_are_not_one_sweep() {
    let desk = Desk::new();
    keep(&desk, "first.json", "--cases 6 --shard 1/2");
    for (arguments, flag) in [
        ("--cases 7", "--cases"),
        ("--cases 6 --reuse 2", "--reuse"),
        ("--cases 6 --comparison exact-data", "--comparison"),
        ("--cases 6 --fixed min-plus-ragged-k", "--fixed"),
    ] {
        keep(&desk, "second.json", &format!("{arguments} --shard 2/2"));
        desk.run("merge first.json second.json").exits(2).says(&format!("differ in {flag}"));
    }
    keep(&desk, "second.json", "--cases 6 --profile wave64 --shard 2/2");
    has_a_gap(&desk, "first.json second.json").says("shard 2/2 of seed 0 on sim as hopper");
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_whose_backend_was_missing_is_a_gap_however_often_it_is_merged() {
    let desk = Desk::new();
    let sweep = "tilecheck sweep --backend sim,wgsl --cases 4 --json --junit own.xml";
    let ran = desk.sh(&format!("{} {sweep}", crate::commands::NO_ADAPTER)).exits(3);
    assert!(read(desk.path("own.xml")).contains("<error"));
    desk.write("1.json", ran.stdout);
    has_a_gap(&desk, "1.json").says("wgsl has no device");
    desk.write("merged.json", desk.run("merge 1.json --json").stdout);
    has_a_gap(&desk, "merged.json").says("wgsl has no device");
}

#[test]
fn one_backends_evidence_does_not_stand_in_for_anothers() {
    let desk = Desk::new();
    keep(&desk, "hopper.json", "--family matmul --cases 20 --reuse 10");
    keep(&desk, "wave64.json", "--family matmul --cases 20 --reuse 10 --profile wave64");
    desk.run("merge hopper.json wave64.json").exits(0);
    let mut report: serde_json::Value = read(desk.path("wave64.json")).parse().unwrap();
    report["backends"][0]["families"]["matmul"]["evidence"] = 0.into();
    desk.write("wave64.json", report.to_string());
    has_a_gap(&desk, "hopper.json wave64.json").says("none of 20 matmul cases on sim as wave64");
}

#[test]
fn a_first_release_report_of_no_device_is_a_gap() {
    let desk = Desk::new();
    keep(&desk, "right.json", "--cases 4");
    let empty = serde_json::json!({
        "format": 1, "parts": [], "devices": [], "kernels": 0, "distinct_geometries": 0,
        "seconds": 0.0, "features": {}, "pairs": {}, "failures": [],
    });
    desk.write("empty.json", empty.to_string());
    has_a_gap(&desk, "right.json empty.json").says("covers no device");
}
