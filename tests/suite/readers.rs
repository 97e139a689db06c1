//! The interpreter reads and rounds as the DSL's kernels do, in corners that few drawn cases reach.

use crate::support::Desk;

/// Asserts that a product agrees with the simulator by bits, on arbitrary floats.
#[track_caller]
fn assert_agrees(case: &str) {
    let desk = Desk::with_case(format!("format = 1\nop = 'sum-prod'\n{case}"));
    desk.run("check case.toml --backend sim").exits(0).says("agree (modelled)");
}

#[test]
fn an_mma_whose_depth_is_no_multiple_of_16_rounds_every_8_terms() {
    assert_agrees(
        "space = 'm=16, k=24, n=8'
         levels = 'leaf(m=16, n=8, k=24).walk_every(k)'
         lhs = { dims = ['m', 'k'], type = 'f16', stage = 1 }
         rhs = { dims = ['n', 'k'], type = 'f16', stage = 1 }
         out = { dims = ['m', 'n'], type = 'f32' }
         kernel = { accumulator = 'mma' }",
    );
}

#[test]
fn a_value_that_is_decoded_to_tf32_takes_a_tie_away_from_zero() {
    assert_agrees(
        "space = 'm=16, k=8, n=16'
         levels = 'leaf(m=16, n=16, k=8).walk_every(k)'
         rhs = { dims = ['k', 'n'], type = 'tf32', stage = 1 }
         out = { dims = ['m', 'n'], type = 'f32' }
         kernel = { accumulator = 'cmma' }
         [lhs]
         dims = ['m', 'k']
         packed = 'e2m1'
         width = 8
         stage_type = 'tf32'
         scales = [{ dims = ['m'], type = 'f16' }]",
    );
}

#[test]
fn scales_follow_an_entry_that_their_values_clamp() {
    assert_agrees(
        "space = 'm=1, k=1, n=1, e=1'
         levels = 'leaf(m=1, n=1, k=1).walk_every(k).cubes(m, n)'
         lhs = { dims = ['m', 'k'] }
         out = { dims = ['m', 'n'] }
         [rhs]
         dims = ['e', 'k', 'n']
         shape = [1, 1, 1]
         index = { coordinate = 'e', keys = 'm=1', entries = [3] }
         scales = [{ dims = ['e'], shape = [1], boundary = 'zero', bind = 'spec' }]",
    );
}
