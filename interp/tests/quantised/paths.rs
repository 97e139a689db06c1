//! The fast path gives the checked interpreter's bits, and some keys change no bit at all.

use tilecheck_interp::{Inputs, fast, interpret};

use crate::{plan, scheduled};

/// A ragged, batched matmul whose rhs has these keys.
fn matmul(rhs: &str, out: &str, kernel: &str) -> String {
    format!(
        "op = 'sum-prod'\nspace = 'b=2, m=7, n=19, kb=3, ki=16'\n\
         levels = 'leaf(b=1, m=2, n=4, kb=1, ki=16).walk(m=2).walk_every(kb).cubes(m, n).batches(b)'\n\
         [lhs]\ndims = ['b', 'm', 'kb', 'ki']\n[rhs]\ndims = ['b', 'n', 'kb', 'ki']\n{rhs}\n\
         [out]\ndims = ['b', 'm', 'n']\n{out}\n[kernel]\n{kernel}"
    )
}

#[test]
fn the_fast_path_serves_scaled_and_paged_operands() {
    let scales =
        "scales = [{ dims = ['n', 'kb'], type = 'f16' }, { dims = ['b'] }, { dims = ['0'] }]";
    let paged = "shape = [5, 19, 2, 16]\nindex = { paged = 'b, kb', entries = [[3, 0], [9, 3]] }";
    let within = "within = { axis = 'kb', keys = 'b', from = [1, 0], until = [4, 2] }";
    let operands = [
        format!("packed = 'i4'\n{scales}"),
        format!("packed = 'e2m1'\nstage = 1\nstage_type = 'bf16'\n{scales}"),
        format!("packed = 'u2'\ncodebook = [0.3, -1.7, 2.1, 0.9]\nstage = 2\n{scales}"),
        "packed = 'e4m3'\nscales = [{ dims = ['n', 'kb', 'ki / 8'] }, { dims = ['0'] }]".into(),
        paged.into(),
        format!("{paged}\n{within}\nwidth = 4\nscales = [{{ dims = ['n', 'kb'] }}]"),
    ];
    let kernels = [
        ("", ""),
        ("type = 'f16'", ""),
        ("scale = 0.3", "accumulator = 'registers'\nscale_at = 'sum'"),
        ("", "accumulator = 'registers'\n[arithmetic]\ncontracts = false"),
        ("", "accumulator = 'registers'\naccumulate_in = 'bf16'\nblock = { partials = true }"),
    ];
    for rhs in &operands {
        for (out, kernel) in kernels {
            let text = matmul(rhs, out, kernel);
            let plan = plan(&text);
            let inputs = Inputs::new(&plan).unwrap();
            let quick = fast::fast(&plan, &inputs).unwrap().unwrap_or_else(|| panic!("{text}"));
            assert!(quick.tensor == interpret(&plan, &inputs).unwrap().tensor, "{text}");
            assert!(scheduled(&plan).iter().all(|value| value.is_finite()), "{text}");
        }
    }
}

#[test]
fn a_stages_layout_and_delivery_change_no_value() {
    let plain = scheduled(&plan(&matmul("", "", "")));
    for rhs in [
        "stage = 1\nstage_layout = 'swizzled'\nstage_block = 'ki=16'",
        "stage = 2\nstage_layout = 'padded'\nprefetch = 'registers'",
        "stage = 1\nstage_at = [1, 2]\nstage_layout = 'blocks'",
        "stage = 1\ndelivery = 'async'",
        "stage = 1\ndelivery = 'tma'",
        "bind = 'erased'",
    ] {
        assert_eq!(scheduled(&plan(&matmul(rhs, "", ""))), plain, "{rhs}");
    }
    let words = |keys| scheduled(&plan(&matmul(&format!("packed = 'e4m3'\n{keys}"), "", "")));
    assert_eq!(words("stage = 1\nstage_width = 2"), words(""));
}
