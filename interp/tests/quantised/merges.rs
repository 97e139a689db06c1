//! Merges in shared memory, and the order of deep matrix instructions.

use tilecheck_interp::specification::{self, Cell};
use tilecheck_interp::{Inputs, Kind, explain, interpret};

use crate::{faults, plan, scheduled};

/// Three rows, each the sum of 2²⁴, 1 and -2²⁴. Only an order that adds 1 last keeps it.
fn rows(levels: &str, combine: &str) -> String {
    let row = "16777216, 1, -16777216";
    format!(
        "op = 'sum'\nspace = 'm=3, k=3'\nlevels = 'leaf(m=1, k=1).{levels}'\nout = {{ dims = ['m'] }}\n\
         lhs = {{ dims = ['m', 'k'], values = [{row}, {row}, {row}] }}\n\
         kernel = {{ accumulator = 'registers', combine = '{combine}' }}"
    )
}

const MERGED: &str = "walk(m=3).planes(k=3).cubes(m)";

#[test]
fn slots_are_added_in_writer_order_and_chunks_in_rounds() {
    assert_eq!(scheduled(&plan(&rows(MERGED, "shared-slots"))), [0.0; 3]);
    // Chunk 0 takes writers 0, 2, 1; chunk 1 takes 1, 0, 2; and chunk 2 takes 2, 1, 0.
    assert_eq!(scheduled(&plan(&rows(MERGED, "shared-cyclic"))), [1.0, 0.0, 1.0]);
    let atomic = plan(&rows(MERGED, "shared-atomic"));
    assert_eq!(interpret(&atomic, &Inputs::new(&atomic).unwrap()).unwrap().addends[&0].len(), 3);
}

#[test]
fn a_merge_joins_the_planes_of_one_cube_and_no_more() {
    for combine in ["shared-atomic", "shared-cyclic", "shared-slots"] {
        let terms = |text: &str| {
            let cells = specification::cells(&plan(text)).into_values();
            let count =
                |cell| if let Cell::Holds { terms, .. } = cell { Some(terms.len()) } else { None };
            cells.map(count).collect::<Vec<_>>()
        };
        let right = rows(MERGED, combine);
        assert_eq!((faults(&plan(&right)), terms(&right)), (vec![], vec![Some(3); 3]));
        let across_cubes = rows("planes(k=2).cubes(m, k)", combine);
        assert_eq!(
            (faults(&plan(&across_cubes)), terms(&across_cubes)),
            (vec![Kind::Race], vec![None; 3])
        );
        let replaced = rows("planes(k=2).walk_every(k).cubes(m)", combine)
            .replace("accumulator =", "accumulate_at = 2, accumulator =");
        assert_eq!(faults(&plan(&replaced)), [Kind::MissingTerm]);
        assert_eq!(terms(&replaced), [Some(2); 3]);
        assert_eq!(faults(&plan(&right.replace("'sum'", "'max'"))), [Kind::WrongCombine]);
    }
}

fn fragments(accumulator: &str, levels: &str, [lhs, rhs]: [u32; 2]) -> tilecheck_interp::Plan {
    plan(&format!(
        "op = 'sum-prod'\nspace = 'm=16, n=8, k=32'\nlevels = 'leaf(m=16, n=8, k=32).{levels}'\n\
         lhs = {{ dims = ['m', 'k'], type = 'f16', stage = {lhs} }}\n\
         rhs = {{ dims = ['n', 'k'], type = 'f16', stage = {rhs} }}\nout = {{ dims = ['m', 'n'] }}\n\
         kernel = {{ accumulator = '{accumulator}' }}\n[arithmetic]\n\
         tensor_cores = [{{ instruction = 'mma', input = 'f16', accumulator = 'f32', block = 16, bits = 25 }}]"
    ))
}

#[test]
fn a_deep_mma_takes_lane_runs_unless_both_inputs_are_staged() {
    let deep = |stages| fragments("mma", "walk_every(k).cubes(m, n)", stages);
    let first_instruction = |stages| {
        let told = explain(&deep(stages), &[0, 0]).unwrap();
        let mut positions: Vec<_> = told.terms().take(16).map(|term| term.point[2]).collect();
        positions.sort_unstable();
        positions
    };
    assert_eq!(first_instruction([1, 1]), Vec::from_iter(0..16));
    assert_eq!(
        first_instruction([1, 0]),
        [0, 1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 19, 24, 25, 26, 27]
    );
    assert_eq!(faults(&deep([0, 0])), []);
    assert_ne!(scheduled(&deep([0, 0])), scheduled(&deep([1, 1])));
}

#[test]
fn a_warpgroup_works_as_one_and_rounds_as_mma_does() {
    let wgmma = fragments("wgmma", "plane_groups(4, m=1).walk_every(k).cubes(m, n)", [1, 1]);
    assert_eq!((faults(&wgmma), tilecheck_interp::lint::warnings(&wgmma)), (vec![], vec![]));
    assert_eq!(
        scheduled(&wgmma),
        scheduled(&fragments("mma", "walk_every(k).cubes(m, n)", [1, 1]))
    );
}
