//! The generators and their obligations, held against the recorded findings.

use serde::de::DeserializeOwned;
use serde_json::json;
use tilecheck::findings::{self, Symptom};
use tilecheck::generate::{Draw, DrawnKernel, Target, Tier, law, obligation};
use tilecheck::{Plan, lint};
use tilecheck_interp::refusal;

/// The description of a device of `backend` that is like `target`.
fn device<Info: DeserializeOwned>(backend: &str, target: &Target) -> Info {
    let info = json!({
        "backend": backend,
        "api": "",
        "adapter": "",
        "capabilities": target.capabilities,
        "arithmetic": target.arithmetic,
        "modelled": true,
        "notes": [],
    });
    serde_json::from_value(info).unwrap()
}

/// The CPU backend on two cores.
fn cpu() -> Target {
    let mut cpu = Target::default();
    cpu.capabilities.atomic_add = cpu.capabilities.types.clone();
    cpu.capabilities.max_units = 2;
    cpu.capabilities.plane = 1;
    cpu.capabilities.plane_sync = true;
    cpu.arithmetic.plane = 1;
    cpu
}

/// WGSL on a GPU.
fn wgsl() -> Target {
    let mut wgsl = Target::default();
    wgsl.capabilities.atomic_add = wgsl.capabilities.types.clone();
    wgsl.capabilities.plane_ops = true;
    wgsl
}

#[test]
fn every_aim_is_often_drawn_outside_every_findings_condition_on_every_backend() {
    const KERNELS: u64 = 12;
    let gpu = Target::everything;
    for (backend, target) in [("cuda", gpu()), ("spirv", gpu()), ("wgsl", wgsl()), ("cpu", cpu())] {
        let info = device(backend, &target);
        for aim in target.aims() {
            let is_clear = |&seed: &u64| {
                let mut draw = Draw::new(&[seed]);
                let kernel = DrawnKernel::draw(aim, Tier::Dynamic, &target, &mut draw).unwrap();
                let plan = Plan::new(&kernel.launch(&mut draw)).unwrap();
                findings::matching(&plan, &info).next().is_none()
            };
            let clear = (0..KERNELS).filter(is_clear).count() as u64;
            assert!(3 * clear >= KERNELS, "{backend} {aim:?}: {clear} of {KERNELS}");
        }
    }
}

/// Among drawn cases with mistakes, a wrong schedule breaks an obligation or is a recorded finding.
fn wrong_schedules_are_the_authors_or_recorded(seeds: u64) {
    let info = device("sim", &Target::everything());
    let mut authors = 0;
    let mut recorded = 0;
    let mut unexplained = Vec::new();
    for case in (0..seeds).filter_map(|seed| law::mutated(seed, 1 + seed % 3)) {
        let Ok(plan) = Plan::new(&case) else { continue };
        let symptoms: Vec<_> = lint(&plan).kinds().into_iter().map(Symptom::Diagnosis).collect();
        if symptoms.is_empty() || refusal::predict(&plan).is_some() {
            continue;
        }
        if !obligation::met(&plan) {
            authors += 1;
        } else if findings::recognise(&plan, &info, &symptoms).is_some() {
            recorded += 1;
        } else {
            unexplained.push(format!("# {symptoms:?}\n{case}"));
        }
    }
    println!("{authors} break an obligation, and {recorded} are recorded findings");
    assert!(unexplained.is_empty(), "{}", unexplained.join("\n"));
    assert!(authors > 50 && recorded > 5);
}

#[test]
fn a_wrong_schedule_that_meets_its_obligations_is_a_recorded_finding() {
    wrong_schedules_are_the_authors_or_recorded(400);
}

#[test]
#[ignore = "a long check"]
fn so_is_each_among_20_000_mutated_schedules() {
    wrong_schedules_are_the_authors_or_recorded(20_000);
}
