//! The tests that `export` writes. `scripts/exports` compiles and runs some.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tilecheck::generate::{Draw, DrawnKernel, Target, Tier};
use tilecheck::model::{Capabilities, Combine, Type};
use tilecheck::{Backend, Case, CaseFile, ExportError, Plan, export};

use crate::support::{CONV, Desk, entries, matmul, project, read};

const WALKED: &str = "leaf(m=2, n=2, k=2).walk_every(k).cubes(m, n)";
const SPLIT: &str = "leaf(m=2, n=2, k=2).walk(k=3).cubes(m, n, k).across(k, 2)";
const SHARED: &str = "leaf(m=2, n=2, k=2).walk_every(k).cubes(m, n).shared_by(3)";

fn exported(case: &str) -> String {
    export(&CaseFile::parse(case, None).unwrap(), Backend::Wgsl).unwrap()
}

fn staged(lhs: &str, rhs: &str) -> String {
    matmul("m=4, n=4, k=8", WALKED, "")
        .replace("[rhs]", &format!("{lhs}\n[rhs]"))
        .replace("[out]", &format!("{rhs}\n[out]"))
}

fn combined(levels: &str, combine: &str) -> String {
    let kernel = format!("[kernel]\naccumulator = \"registers\"\ncombine = \"{combine}\"");
    matmul("m=4, n=4, k=12", levels, &kernel)
}

#[test]
fn stages_of_two_depths_are_two_pipelines() {
    let apart = exported(&staged("stage = 1", "stage = 2"));
    let packed: String = apart.split_whitespace().collect();
    assert!(packed.contains("(&walk,&rhs,StageStorage::Strided,None,2usize"), "{apart}");
    assert!(packed.contains("(&walk,&lhs,StageStorage::Strided,None,1usize"), "{apart}");
    assert_eq!(apart.matches(".pipelined(").count(), 2, "{apart}");
    assert_eq!(exported(&staged("stage = 2", "stage = 2")).matches(".pipelined(").count(), 1);
}

#[test]
fn each_second_launch_is_written() {
    for case in [combined(SPLIT, "relay"), combined(SHARED, "last-arrival")] {
        assert!(exported(&case).contains("for out in [&out, &second_out] {"));
    }
    insta::assert_snapshot!("workspace", {
        let source = exported(&combined(SPLIT, "workspace"));
        source[..source.find("#[test]").unwrap()].to_string()
    });
}

#[test]
fn a_refusal_passes_only_where_it_is_a_fair_fix() {
    let passes = |source: &str| source.contains("launched_unless_refused(&client)");
    assert!(!passes(&exported(CONV)));
    assert!(passes(&exported(&combined(SPLIT, "store"))));
    assert!(passes(&Desk::with_case(CONV).run("export case.toml --may-refuse").exits(0).stdout));
}

#[test]
fn axes_keep_their_names_where_that_is_safe() {
    let case = "format = 1\nop = 'copy'\nspace = 'row=2, ROW=2, lhs=2, é=2, unit_pos_y=2'\n\
        lhs = { dims = ['row', 'ROW', 'lhs', 'é', 'unit_pos_y'] }\n\
        out = { dims = ['row', 'ROW', 'lhs', 'é', 'unit_pos_y'] }";
    let source = exported(case);
    assert!(source.contains("direct(&[ROW, AXIS_1, AXIS_2, AXIS_3, AXIS_4])"), "{source}");
    assert!(source.contains("// The axis é\nconst AXIS_3: Axis = Axis(3);"), "{source}");
}

#[test]
fn no_line_of_a_drawn_export_is_long() {
    let large = matmul("m=100, n=100, k=100", WALKED, "");
    let drawn = (0..150).map(|seed| tilecheck::generate::sample(seed, None).to_string());
    let mut too_large = 0;
    for case in drawn.chain([large]) {
        let source = match export(&CaseFile::parse(&case, None).unwrap(), Backend::Wgsl) {
            Err(ExportError::TooLarge(_)) => {
                too_large += 1;
                continue;
            }
            written => written.unwrap(),
        };
        // A deeply nested line may pass the margin, but never by its own length.
        let long = source.lines().find(|line| line.len() > 100 && line.trim_start().len() > 80);
        assert_eq!(long, None, "{case}");
    }
    assert!(too_large <= 3, "{too_large} cases have more cells than a test lists");
}

#[test]
fn a_case_of_too_many_terms_is_refused_before_they_are_added() {
    let case = "format = 1\nop = 'sum'\nspace = 'o=4, r=2000000000'\n\
        lhs = { dims = ['o + r'], shape = [1], boundary = 'zero' }\nout = { dims = ['o'] }";
    Desk::with_case(case).run("export case.toml").exits(2).says("the terms of a test");
}

/// The combines that cubes make. `tests/right` has a case for each of the others.
fn combines_of_cubes() -> Vec<Combine> {
    Combine::ALL.iter().copied().filter(|combine| !combine.merges_in_shared_memory()).collect()
}

/// Right cases for a plain device that can also run those combines: a few of each.
fn drawn_right_cases(each: usize) -> Vec<Case> {
    let mut capabilities = Capabilities::default();
    capabilities.types.push(Type::F16);
    capabilities.atomic_add = vec![Type::F32, Type::I32];
    capabilities.device_sync = true;
    capabilities.max_units = 64;
    let target = Target { capabilities, ..Target::default() };
    let families = target.families();
    let mut cases = Vec::new();
    for seed in 0.. {
        let draw = &mut Draw::new(&[seed]);
        let family = families[seed as usize % families.len()];
        let tier = if seed % 3 == 0 { Tier::Static } else { Tier::Dynamic };
        let Some(kernel) = DrawnKernel::draw(family, tier, &target, draw) else { continue };
        let case = kernel.launch(draw);
        let alike = |other: &&Case| other.kernel.combine == case.kernel.combine;
        if cases.iter().filter(alike).count() < each
            && !case.kernel.combine.merges_in_shared_memory()
            && tilecheck::lint(&Plan::new(&case).unwrap()).is_clean()
        {
            cases.push(case);
        }
        if cases.len() == each * combines_of_cubes().len() {
            break;
        }
    }
    cases
}

/// Writes `main.rs` and its modules into the folder `$EXPORTS`. The tests in `right_*` must pass,
/// those in `wrong_*` must fail on a value, and those in `refused_*` must pass by a refusal.
#[test]
#[ignore = "the first half of the long check `scripts/exports`"]
fn write_exports_to_compile() {
    let scratch = Desk::new();
    let folder = std::env::var_os("EXPORTS").map_or(scratch.path(""), PathBuf::from);
    let backend =
        std::env::var("EXPORTS_BACKEND").map_or(Backend::Sim, |name| name.parse().unwrap());
    let mut modules = String::new();
    let mut write = |name: String, case: &str| {
        let source = export(&CaseFile::parse(case, None).unwrap(), backend).unwrap();
        std::fs::write(folder.join(format!("{name}.rs")), source).unwrap();
        std::fs::write(folder.join(format!("{name}.toml")), case).unwrap();
        modules += &format!("mod {name};\n");
    };

    // A case is right if `check` agrees with it, so that no finding of upstream's is in the way.
    let mut combines = BTreeSet::new();
    let mut right = 0;
    for (index, case) in drawn_right_cases(8).iter().enumerate() {
        let desk = Desk::with_case(case.to_string());
        if desk.run(&format!("check case.toml --backend {backend}")).code == Some(0) {
            let combine = case.kernel.combine;
            write(format!("right_{index}_{}", combine.name().replace('-', "_")), &case.to_string());
            combines.insert(combine);
            right += 1;
        }
    }
    assert!(right >= 30, "only {right} cases agree on {backend}");
    assert_eq!(Vec::from_iter(combines), combines_of_cubes());
    for path in entries(project("tests/right")) {
        // Not every device has what each of these needs.
        let checked = scratch.run(&format!("check {} --backend {backend}", path.display()));
        assert!(checked.code == Some(0) || backend != Backend::Sim, "{checked:?}");
        if checked.code == Some(0) {
            let name = path.file_stem().unwrap().to_str().unwrap().replace('-', "_");
            write(format!("right_{name}"), &read(&path));
        }
    }

    let windows = "[kernel]\nranges = { level = 1, windows = [[3, 1], [0, 3]] }";
    let inexact = "format = 1\nop = 'sum'\nspace = 'm=1, k=4'\n\
        levels = 'leaf(k=1).cubes(k)'\nkernel.combine = 'atomic'\n\
        lhs = { dims = ['m', 'k'], values = [0.1, 0.2, 0.3, 1e-9] }\nout = { dims = ['m'] }";
    write("right_two_depths".into(), &staged("stage = 1", "stage = 2"));
    write("right_windows".into(), &format!("{}{windows}", staged("stage = 2", "stage = 1")));
    write("right_inexact".into(), inexact);
    for name in ["extra-term", "missing-term", "never-written", "stray-write"] {
        let case = read(project("tests/wrong").join(name).with_extension("toml"));
        write(format!("wrong_{}", name.replace('-', "_")), &case);
    }
    write("refused_split".into(), &matmul("m=4, n=4, k=12", SPLIT, ""));
    std::fs::write(folder.join("main.rs"), modules).unwrap();
}
