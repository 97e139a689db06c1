//! Files as people save and type them give the clean file's result, and no output is half written.

use crate::bad_input::npy;
use crate::support::{CONV, Desk, matmul, read};

/// The bytes that `run` writes for the case at `path`.
fn result(desk: &Desk, path: &str) -> Vec<u8> {
    desk.run(&format!("run '{path}' --out y.npy")).exits(0);
    std::fs::read(desk.path("y.npy")).unwrap()
}

#[test]
fn the_way_that_a_file_is_saved_or_spaced_changes_nothing() {
    let clean = result(&Desk::with_case(CONV), "case.toml");
    let chain = "\"leaf(oh=4, co=2).cubes(oh, co)\"";
    let pasted =
        "'''\n  Levels::leaf(oh=4, co=2)  // a leaf\n    .cubes(oh, co,)\n    .build()\n'''";
    for text in [
        CONV.replace('\n', "\r\n"),
        format!("\u{feff}{CONV}"),
        CONV.replace(' ', ""),
        CONV.replace(' ', " \t ").replace('=', " = "),
        CONV.replace("ci=2\"", "ci=2,\"").replace("\"]", "\",]").replace("co)", "co,)"),
        CONV.replace(chain, pasted),
        CONV.replace(chain, pasted).replace('\n', "\r\n"),
        CONV.replace("2*oh + 3*rh - 1", "-1 + oh*2 + 3 * rh"),
        CONV.trim_end().into(),
    ] {
        assert_eq!(result(&Desk::with_case(&text), "case.toml"), clean, "{text}");
    }
}

#[test]
fn data_is_found_beside_a_case_that_is_named_from_another_folder() {
    let desk = Desk::new();
    let sum = "format = 1\nop = 'sum'\nspace = 'm=1, k=2'\nout = { dims = ['m'] }\n";
    desk.write("listed.toml", format!("{sum}lhs = {{ dims = ['m', 'k'], values = [1.5, 2] }}"));
    desk.write("mes cas/été.toml", format!("{sum}lhs = {{ dims = ['m', 'k'], data = 'à b.npy' }}"));
    desk.write(
        "mes cas/à b.npy",
        npy("<f4", "(1, 2)", &[1.5f32, 2.0].map(f32::to_le_bytes).concat()),
    );
    assert_eq!(result(&desk, "mes cas/été.toml"), result(&desk, "listed.toml"));
    desk.run("run 'mes cas/été.toml'").says("[1]: 3.5");
}

const COPY: &str = "format = 1\nop = 'copy'\nspace = 'm=2, n=3'\n\
                    lhs = { dims = ['m', 'n'], data = 'x.npy' }\nout = { dims = ['m', 'n'] }";

#[test]
fn every_kind_of_npy_file_gives_the_same_values() {
    let values = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    let file = |version: u8, descr: &str, fortran: &str, data: Vec<u8>| {
        let header =
            format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': (2, 3), }}\n");
        let length = (header.len() as u32).to_le_bytes();
        let length = &length[..if version == 1 { 2 } else { 4 }];
        [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), &data].concat()
    };
    let little = values.map(f32::to_le_bytes).concat();
    for bytes in [
        file(1, "<f4", "False", little.clone()),
        file(2, "<f4", "False", little.clone()),
        file(3, "<f4", "False", little),
        file(1, ">f4", "False", values.map(f32::to_be_bytes).concat()),
        file(1, "<f4", "True", [0, 3, 1, 4, 2, 5].map(|at| values[at].to_le_bytes()).concat()),
        file(1, "<f2", "False", values.map(|x| half::f16::from_f32(x).to_le_bytes()).concat()),
        file(1, ">i4", "False", values.map(|x| (x as i32).to_be_bytes()).concat()),
    ] {
        let desk = Desk::with_case(COPY);
        desk.write("x.npy", bytes);
        desk.run("run case.toml").exits(0).says("1, 2, 3, 4, 5, 6");
    }
}

#[test]
#[ignore = "a long check: it needs NumPy"]
fn numpy_reads_what_is_written_from_what_it_wrote() {
    let desk = Desk::new();
    desk.write(
        "round.py",
        r#"import subprocess, sys, numpy as np
for name, dtype in [("f32", "<f4"), ("f32", ">f4"), ("f16", "<f2"), ("f16", ">f2"), ("i32", "<i4")]:
    for order in "CF":
        for version in [(1, 0), (2, 0), (3, 0)]:
            x = np.array([[1, -2, 3], [4, 5, 600]], dtype=dtype, order=order)
            with open("x.npy", "wb") as file:
                np.lib.format.write_array(file, x, version)
            open("case.toml", "w").write(open("copy").read()[:-1] + f", type = '{name}' }}")
            subprocess.run(["tilecheck", "run", "case.toml", "--out", "y.npy"], check=True)
            y = np.load("y.npy")
            assert np.array_equal(x, y) and y.dtype.str[1:] == dtype[1:], (x, y)
"#,
    );
    desk.write("copy", COPY);
    desk.sh("/usr/bin/python3 round.py").exits(0);
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_the_old_file_whole() {
    let desk = Desk::with_case(matmul("m=64, n=64, k=1", "leaf(m=1, n=1).cubes(m, n)", ""));
    desk.write("y.npy", "old");
    let write = "ulimit -f 1; tilecheck run case.toml --out y.npy";
    desk.sh(&format!("trap '' XFSZ; {write}")).exits(2).says("cannot write `y.npy`");
    assert_ne!(desk.sh(write).code, Some(0));
    assert_eq!(read(desk.path("y.npy")), "old");
}

#[test]
fn an_input_is_never_overwritten() {
    let desk = Desk::with_case(CONV);
    for command in ["run case.toml --out", "show case.toml --html", "export case.toml --out"] {
        desk.run(&format!("{command} ./case.toml")).exits(2).says("is not overwritten");
    }
    assert_eq!(read(desk.path("case.toml")), CONV);
}

#[test]
fn a_closed_pipe_is_no_panic_and_a_full_one_is_an_error() {
    let desk = Desk::with_case(matmul("m=1, n=1, k=20000", "leaf(m=1, n=1).cubes(m, n)", ""));
    let explain = "tilecheck explain case.toml --cell 0,0 --all";
    let ran = desk.sh(&format!("set -o pipefail; {explain} | head -1")).exits(0);
    assert_eq!(ran.stderr, "");
    desk.sh(&format!("{explain} > /dev/full")).exits(2).says("standard output");
}
