//! Page tables, and windows that a kernel places.

use tilecheck_interp::definition::is_exact;
use tilecheck_interp::lint::{Warning, warnings};
use tilecheck_interp::{Inputs, Kind, explain};

use crate::{defined, faults, floats, gives, plan, scheduled};

/// The sum of each of two sequences, over a pool whose page `p` holds `10^p` and `2 * 10^p`.
fn sums(positions: u64, step: u64, index: &str, rest: &str) -> String {
    format!(
        "op = 'sum'\nspace = 'b=2, s={positions}'\nlevels = 'leaf(b=1, s={step}).walk_every(s).cubes(b)'\n\
         out = {{ dims = ['b'] }}\n[lhs]\ndims = ['b', 's']\nshape = [4, 2]\n\
         values = [1, 2, 10, 20, 100, 200, 1000, 2000]\nindex = {{ paged = 'b, s', {index} }}\n{rest}"
    )
}

#[test]
fn steps_below_at_and_above_a_page_read_the_same() {
    for step in 1..=5 {
        gives(&sums(4, step, "entries = [[2, 0], [1, 2]]", ""), &[303.0, 330.0]);
    }
}

#[test]
fn a_page_past_the_pool_is_the_last_and_is_warned_of() {
    let text = sums(4, 2, "entries = [[9, 0], [1, 2]]", "");
    gives(&text, &[3003.0, 330.0]);
    assert!(matches!(warnings(&plan(&text))[..], [Warning::PageOutOfRange { entry: 9, .. }]));
    let told = explain(&plan(&text), &[0]).unwrap();
    let page = told.terms().nth(1).unwrap().reads[0].page.unwrap();
    assert_eq!((page.entry, page.page, page.offset), (9, 3, 1));
}

#[test]
fn a_read_past_the_table_is_masked_unless_the_table_claims_to_cover() {
    gives(&sums(4, 2, "entries = [[2], [1]]", ""), &[300.0, 30.0]);
    let short = plan(&sums(4, 2, "entries = [[2], [1]], covering = true", ""));
    assert_eq!(faults(&short), [Kind::OutOfBounds]);
}

#[test]
fn a_window_starts_and_ends_where_it_is_placed() {
    for walks in [false, true] {
        let within = format!(
            "within = {{ axis = 's', keys = 'b', from = [1, 0], until = [3, 1], walk_within = {walks} }}"
        );
        let text = sums(4, 2, "entries = [[2, 0], [1, 3]]", &within);
        gives(&text, &[201.0, 10.0]);
        assert_eq!(explain(&plan(&text), &[0]).unwrap().terms().count(), if walks { 2 } else { 4 });
    }
    let one = "within = { axis = 's', until = 3 }";
    gives(&sums(4, 2, "entries = [[2, 0], [1, 3]]", one), &[301.0, 1030.0]);
}

#[test]
fn paged_scales_have_a_pool_of_their_own() {
    let scales = "scales = [{ dims = ['b', 's'], values = [[1, 2], [3, 4]], \
                  index = { paged = 'b, s', entries = [[1], [0]] } }]";
    gives(&sums(2, 2, "entries = [[0], [1]]", scales), &[11.0, 50.0]);
}

#[test]
fn a_generated_pool_is_poison_where_no_sequence_reads() {
    let plan = plan(
        "op = 'sum'\nspace = 'b=2, s=4'\ngenerate = 'exact'\nout = { dims = ['b'] }\n\
         [lhs]\ndims = ['b', 's']\nshape = [4, 2]\nindex = { paged = 'b, s', entries = [[2, 0], [2, 3]] }\n\
         within = { axis = 's', keys = 'b', until = [3, 1] }",
    );
    let inputs = Inputs::new(&plan).unwrap();
    let poisoned: Vec<_> = floats(&inputs.tensors()[0]).iter().map(|it| it.is_nan()).collect();
    assert_eq!(poisoned, [false, true, true, true, false, false, true, true]);
    assert!(is_exact(&plan, &inputs));
    assert_eq!(scheduled(&plan), defined(&plan));
}

#[test]
fn a_walk_can_read_a_table_itself() {
    for levels in ["leaf(m=1).cubes(m)", "leaf(m=1, e=1).walk_every(e).cubes(m)"] {
        let routed = format!(
            "op = 'sum'\nspace = 'm=2, e=3, k=1'\nlevels = '{levels}'\nout = {{ dims = ['m'] }}\n\
             [lhs]\ndims = ['e', 'k']\nvalues = [1, 2, 4]\n\
             index = {{ coordinate = 'e', keys = 'm', entries = [7, 1], by = 'walk' }}"
        );
        gives(&routed, &[4.0, 2.0]);
    }
    let ranged = "op = 'sum'\nspace = 'g=3, k=4'\nout = { dims = ['g'] }\n[lhs]\ndims = ['k']\n\
        values = [1, 2, 4, 8]\nindex = { run = 'k', keys = 'g', entries = [1, 1, 4], by = 'walk' }";
    gives(ranged, &[1.0, 0.0, 14.0]);
    assert_eq!(explain(&plan(ranged), &[2]).unwrap().terms().count(), 3);
}
