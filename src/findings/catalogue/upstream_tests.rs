//! Faults in the kernels of upstream's own tests, which the simulator reports as hazards.
//! `scripts/upstream` and `scripts/cubek-tests` show them, so they have no folders.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "test-overruns-unmasked-tiles",
        aliases: &[],
        summary: "`matmul_m_three_each_across_cubes_leaves_a_short_run` states no boundary, so its \
                  second cube reads and writes past all three buffers, and the test still passes",
        class: Class::UpstreamTest,
        source: "cubecl-tile tests/tile/matmul.rs:1059",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "test-overruns-its-buffers",
        aliases: &[],
        summary: "the kernels of three tests index past their buffers, and the tests still pass: \
                  `different_rank`, `two_independent_loads` and cubecl-std's `write_from_i8x4`",
        class: Class::UpstreamTest,
        source: "cubecl-core runtime_tests/different_rank.rs:13",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "test-zeroes-without-a-barrier",
        aliases: &[],
        summary: "the kernel of the `quantized_decode` tests has no barrier between zeroing its \
                  output and other planes' stores, so a late zero can replace a sum",
        class: Class::UpstreamTest,
        source: "cubecl-tile tests/tile/quantized_decode.rs:51",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
    Finding {
        name: "test-launches-a-plane-for-two-units",
        aliases: &[],
        summary: "`test_topk_plane_reduce_inplace` has data for two units and launches a whole \
                  plane, so the others read and write past both buffers",
        class: Class::UpstreamTest,
        source: "cubek-reduce tests/reduce/units/mod.rs:50",
        seen_on: "`sim`",
        reach: Reach::NotTraced,
        effect: Effect::WrongValue,
        case: None,
        signs: &[],
    },
];
