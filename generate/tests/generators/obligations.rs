//! Each obligation is broken by a small mistake, and no drawn case breaks one.

use std::collections::BTreeSet;

use tilecheck_generate::obligation::{self, Obligation};
use tilecheck_generate::{Draw, DrawnKernel, Target, Tier, shrink};
use tilecheck_interp::Plan;
use tilecheck_interp::model::{Case, Op};

/// A matrix product. Each of `keys` is a line such as `lhs.width = 2`, and replaces any default.
fn matmul(space: &str, levels: &str, keys: &[&str]) -> Plan {
    let mut text = format!("format = 1\nop = 'sum-prod'\nspace = '{space}'\nlevels = '{levels}'\n");
    for (key, dims) in [("lhs", "['m', 'k']"), ("rhs", "['k', 'n']"), ("out", "['m', 'n']")] {
        if !keys.iter().any(|line| line.starts_with(&format!("{key}.dims"))) {
            text += &format!("{key}.dims = {dims}\n");
        }
    }
    text += &keys.join("\n");
    let case: Case = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
    Plan::new(&case).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

const SPACE: &str = "m=4, n=4, k=6";
const PLAIN: &str = "leaf(m=2, n=2, k=2).walk_every(k).cubes(m, n)";
const SPLIT: &str = "leaf(m=2, n=2, k=2).cubes(m, n, k).across(k, 4)";
const REGISTERS: &str = "kernel.accumulator = 'registers'";
const ROUTED: &str = "rhs.dims = ['e', 'k', 'n']";
const TWO_LINES_OF_SCALES: &str =
    "rhs.scales = [{ dims = ['k', 'n'], stage = 1, stage_at = 1, stage_layout = 'lines' }]";

/// For each obligation, a case that breaks it alone.
fn mistakes() -> Vec<(Obligation, Plan)> {
    use Obligation::*;
    let with = |keys: &[&str]| matmul(SPACE, PLAIN, keys);
    let under = |levels: &str, keys: &[&str]| matmul(SPACE, levels, keys);
    let routed = |keys: &[&str]| matmul("m=4, n=4, k=6, e=2", PLAIN, &[&[ROUTED], keys].concat());
    let staged_planes = "leaf(m=2, n=2, k=2).walk_every(k).planes(m=2).cubes(m, n)";
    let groups = "leaf(m=2, n=2, k=6).plane_groups(2, m=2).cubes(m, n)";
    let cmma =
        ["kernel.accumulator = 'cmma'", "lhs.dims = ['m', 'k', 'b']", "out.dims = ['b', 'm', 'n']"];
    let prior = format!("out.values = {:?}", [1; 16]);
    let shares = "leaf(m=2, n=2, k=2).walk(k=1).cubes(m, n, k).shared_by(3)";
    let merged_steps = "leaf(m=2, n=2, k=1).planes(k=2).cubes(m, n, k)";
    vec![
        (TileCounts, under("leaf(m=2, n=2, k=2).walk(k=2).cubes(m, n)", &[])),
        (Windows, with(&["kernel.ranges = { level = 1, windows = [[0, 2], [1, 2]] }"])),
        (EvenNest, uneven_nest()),
        (UnitCount, under("leaf(m=1, n=4, k=6).units(m=4)", &["kernel.lanes = 2"])),
        (WholePlanes, under(staged_planes, &["lhs.stage = 1"])),
        (RepeatedUnitsStore, with(&["kernel.lanes = 2"])),
        (GroupsStore, under(groups, &["kernel.combine = 'atomic'"])),
        (FillersFill, under("leaf(m=2, n=2, k=2).walk_every(k).filled_by(1).cubes(m, n)", &[])),
        (ContinuedSum, with(&[REGISTERS, "kernel.verb = 'mm'"])),
        (OneWrite, with(&[REGISTERS, "kernel.accumulate_at = 2"])),
        (AdmittedWrite, under(SPLIT, &[])),
        (SlabsWritten, under(SPLIT, &[REGISTERS, "kernel.combine = 'workspace'"])),
        (RelayTurns, under(SPLIT, &[REGISTERS, "kernel.combine = 'relay'", &prior])),
        (ArrivalParts, under(shares, &[REGISTERS, "kernel.combine = 'last-arrival'"])),
        (HonestMaps, with(&["lhs.dims = ['dyn(3, max=2)*m', 'k']"])),
        (InBounds, with(&["lhs.shape = [4, 5]"])),
        (RaggedEdges, matmul("m=3, n=4, k=6", PLAIN, &["out.shape = [4, 4]"])),
        (
            RaggedEdges,
            matmul("m=4, n=4, k=5", PLAIN, &["lhs.shape = [4, 6]", "rhs.shape = [6, 4]"]),
        ),
        (
            DynamicOutputExtent,
            matmul(
                "m=dyn(4), n=4, k=6",
                PLAIN,
                &[REGISTERS, "kernel.accumulate_at = 0", "out.shape = [6, 4]"],
            ),
        ),
        (ContiguousLines, with(&["lhs.dims = ['k', 'm']", "lhs.axes = 'm, k'", "lhs.width = 2"])),
        (ContiguousLines, with(&["lhs.bind = 'spec'", "lhs.width = 2", "lhs.strides = [7, 1]"])),
        (DistinctCells, with(&["out.strides = [2, 1]"])),
        (
            LeadingBatch,
            matmul("b=2, m=16, n=16, k=16", "leaf(b=1, m=16, n=16, k=16).cubes(m, n, b)", &cmma),
        ),
        (
            TableKeys,
            routed(&["rhs.index = { coordinate = 'e', keys = 'm=1', entries = [0, 1, 0, 1] }"]),
        ),
        (RunLength, with(&["rhs.index = { run = 'k', keys = 'm=2', entries = [7, 9] }"])),
        (
            EmptyWalks,
            matmul(
                "m=4, n=4, k=6",
                "leaf(m=2, n=2, k=6).walk_every(k).cubes(m, n)",
                &["rhs.index = { run = 'k', keys = 'm=2', entries = [0, 6], walk_within = true }"],
            ),
        ),
        (NestedScales, with(&["rhs.scales = [{ dims = ['n'] }, { dims = ['k'] }]"])),
        (InBounds, with(&["rhs.scales = [{ dims = ['n'], shape = [3] }]"])),
        (
            CoveringTable,
            paged("entries = [[0, 1], [2, 3]], covering = true", &["lhs.boundary = 'zero'"]),
        ),
        (FactoredSum, factored_minimum()),
        (
            RoutedInRange,
            routed(&[
                "rhs.index = { coordinate = 'e', keys = 'm=2', entries = [0, 2], by = 'walk' }",
                "rhs.boundary = 'zero'",
            ]),
        ),
        (MergedParts, under(merged_steps, &[REGISTERS, "kernel.combine = 'shared-atomic'"])),
        (HeldLines, with(&[TWO_LINES_OF_SCALES, "kernel.scale_at = 'leaf'"])),
        (
            EvenBounces,
            matmul(
                "m=16, n=48, k=16",
                "leaf(m=16, n=16, k=16).planes_across(n, 2).cubes(m)",
                &["kernel = { accumulator = 'cmma', combine = 'atomic', drain = 'copy' }"],
            ),
        ),
    ]
}

/// A product whose lhs is a pool of pages of 2, for 2 sequences of 6 positions.
fn paged(table: &str, keys: &[&str]) -> Plan {
    let index = format!("lhs.index = {{ paged = 'm, k', {table} }}");
    matmul("m=2, n=4, k=6", PLAIN, &[&["lhs.shape = [4, 2]", &index], keys].concat())
}

/// A minimum of sums, whose scale is taken out as if it were a sum of products.
fn factored_minimum() -> Plan {
    let keys =
        [REGISTERS, "kernel.scale_at = 'sum'", "rhs.scales = [{ dims = ['0'], axes = 'k' }]"];
    let mut case = matmul(SPACE, PLAIN, &keys).stated().clone();
    case.op = Op::MinSum;
    Plan::new(&case).unwrap()
}

/// Tiles of 2 rows inside tiles of 3.
fn uneven_nest() -> Plan {
    let mut case = matmul("m=6, n=4, k=6", "leaf(m=3).cubes(m)", &[]).stated().clone();
    let inner = matmul("m=6, n=4, k=6", "leaf(m=2).walk_every(m)", &[]);
    case.levels.extend(inner.stated().levels.clone());
    Plan::new(&case).unwrap()
}

#[test]
fn each_obligation_is_broken_by_its_own_mistake_and_by_no_other() {
    assert!(obligation::met(&matmul(SPACE, PLAIN, &[])));
    let mut shown = BTreeSet::new();
    for (obligation, plan) in mistakes() {
        assert_eq!(
            obligation::broken(&plan).collect::<Vec<_>>(),
            [obligation],
            "{}",
            plan.stated()
        );
        shown.insert(obligation);
    }
    assert!(shown.iter().eq(Obligation::ALL));
}

#[test]
fn what_upstream_does_not_forbid_is_no_broken_obligation() {
    let allowed = [
        // A buffer is longer where no tile overhangs.
        matmul(SPACE, PLAIN, &["lhs.shape = [5, 8]", "out.shape = [5, 5]"]),
        // A promoted accumulator stores part of a sum, which the DSL should refuse.
        matmul(SPACE, SPLIT, &[REGISTERS]),
        // A short buffer states its boundary.
        matmul(SPACE, PLAIN, &["lhs.shape = [4, 5]", "lhs.boundary = 'zero'"]),
        // A page table that is not said to cover the space stops short.
        paged("entries = [[0, 1], [2, 3]]", &[]),
        // An outer level of scales varies inside a leaf.
        matmul(SPACE, PLAIN, &["rhs.scales = [{ dims = ['k', 'n'] }, { dims = ['n'] }]"]),
    ];
    for plan in allowed {
        assert_eq!(obligation::broken(&plan).next(), None, "{}", plan.stated());
    }
}

#[test]
fn every_launch_and_every_shrunk_case_meets_every_obligation() {
    let target = Target::everything();
    let assert_met = |case: &Case| {
        let plan = Plan::new(case).unwrap();
        assert_eq!(obligation::broken(&plan).next(), None, "{case}");
    };
    for seed in 0..200 {
        let mut draw = Draw::new(&[seed]);
        let kernel = DrawnKernel::draw(target.family(&draw), Tier::Dynamic, &target, &mut draw);
        let kernel = kernel.unwrap();
        let launches: Vec<_> = (0..8).map(|_| kernel.launch(&mut draw)).collect();
        launches.iter().for_each(assert_met);
        if seed < 20 {
            shrink::candidates(&launches[0]).iter().for_each(assert_met);
        }
    }
}
