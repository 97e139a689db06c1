//! Bad input gets exit 2, and a message that names the cause and the place. Every command here
//! runs under a cap of 1 GB of data and 2 seconds of processor time.

use crate::support::{CONV, Desk, Ran, matmul};

fn capped(desk: &Desk, arguments: &str) -> Ran {
    desk.sh(&format!("ulimit -d 1000000 -t 2; tilecheck {arguments}"))
}

#[track_caller]
fn refused(desk: &Desk, arguments: &str, cause: &str) -> Ran {
    let ran = capped(desk, arguments).exits(2).says(cause);
    assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
    ran
}

/// Asserts that [`CONV`], with `from` replaced by `to`, is refused at `place`.
#[track_caller]
fn edit_is_refused(from: &str, to: &str, cause: &str, place: &str) {
    assert!(CONV.contains(from));
    let desk = Desk::with_case(CONV.replacen(from, to, 1));
    for command in ["lint", "run", "check", "explain --cell 0,0", "show", "export"] {
        refused(&desk, &format!("{command} case.toml"), cause).says(&format!("case.toml:{place}"));
    }
}

/// A `.npy` file of version 1.
pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

#[test]
fn an_unknown_name_gets_the_nearest() {
    edit_is_refused("boundary", "bondary", "did you mean `boundary`?", "9:1");
    edit_is_refused("3*rh", "3*rhh", "did you mean `rh`?", "7:19");
    edit_is_refused(".cubes", ".cube", "did you mean `cubes`?", "4:28");
    edit_is_refused("\"zero\"", "\"zeros\"", "did you mean `zero`?", "9:12");
}

#[test]
fn an_axis_given_twice_is_refused() {
    edit_is_refused("co=4", "oh=4", "axis `oh` is given twice", "3:16");
    edit_is_refused("cubes(oh, co)", "cubes(oh, oh)", "axis `oh` is given twice", "4:38");
}

#[test]
fn a_zero_is_refused() {
    edit_is_refused("oh=7", "oh=0", "an extent cannot be zero", "3:10");
    edit_is_refused("oh=4", "oh=0", "a tile cannot be zero", "4:16");
    edit_is_refused("2*oh + 3*rh - 1", "(oh + rh) / 0", "a divisor cannot be zero", "7:9");
}

#[test]
fn a_number_that_overflows_is_refused() {
    edit_is_refused("oh=7", "oh=99999999999999999999999", "too large", "3:13");
    edit_is_refused("[16, 2]", "[-1, 2]", "out of range", "8:10");
    edit_is_refused("[16, 2]", "[1099511627776, 1099511627776]", "too large", "8:9");
    edit_is_refused("shape = [16, 2]", "values = [1e99]", "out of range", "8:11");
}

#[test]
fn a_newer_format_is_named() {
    edit_is_refused("format = 1", "format = 2\nnovelty = 1", "this is format 2", "1:10");
}

#[test]
fn data_of_the_wrong_size_or_type_is_refused() {
    edit_is_refused("boundary = \"zero\"", "values = [1, 2]", "the data has shape [2]", "9:10");
    let desk = Desk::with_case(CONV.replace("boundary", "data = 'x.npy'\ntype = 'f32'\nboundary"));
    for (file, cause) in [
        (npy("<f4", "(2, 16)", &[0; 128]), "the data has shape [2, 16]"),
        (npy("<i4", "(16, 2)", &[0; 128]), "the data is i32"),
        (npy("<f8", "(16, 2)", &[0; 256]), ".astype(np.float32)"),
        (npy("<i8", "(16, 2)", &[0; 256]), ".astype(np.int32)"),
        (npy("<f4", "(16, 2)", &[0; 100]), "not a whole .npy file"),
        (npy("<f4", "(16, 2)", &[])[..20].to_vec(), "not a whole .npy file"),
        (npy("<f4", "(99999999999, 99999999999)", &[]), "too large"),
        (npy("<f4", "(16384, 16384)", &[]), "not a whole .npy file"),
        (b"text".to_vec(), "not a whole .npy file"),
    ] {
        desk.write("x.npy", file);
        refused(&desk, "run case.toml", cause).says("case.toml:9:8");
    }
}

#[test]
fn a_missing_or_truncated_file_is_named() {
    let desk = Desk::with_case(CONV.replace("boundary", "data = 'gone.npy'\nboundary"));
    refused(&desk, "lint absent.toml", "cannot read the file").says("absent.toml");
    refused(&desk, "run case.toml", "gone.npy");
    for end in [0, 30, 70, CONV.len() - 25, CONV.len() - 4] {
        desk.write("cut.toml", &CONV[..end]);
        refused(&desk, "lint cut.toml", "cut.toml");
    }
    desk.write("utf16.toml", [0xff, 0xfe, b'f', 0]);
    refused(&desk, "lint utf16.toml", "UTF-8");
    refused(&desk, "merge case.toml", "is no report");
}

#[test]
fn a_file_past_a_limit_is_refused_at_once() {
    let axes: Vec<_> = (0..1000).map(|axis| format!("a{axis}=1")).collect();
    for (text, cause) in [
        (format!("{CONV}values = {}", "[".repeat(10_000)), "case.toml"),
        (format!("{CONV}values = [{}]", "0,".repeat(3 << 20)), "use `data`"),
        (format!("# {}\n{CONV}", "x".repeat(33 << 20)), "the bytes of a case file"),
        (CONV.replace("oh=7", &axes.join(",")), "the number of axes"),
        (CONV.replace(".cubes", &(".walk(rh=1)".repeat(40) + ".cubes")), "the number of levels"),
        (CONV.replace("2*oh", &"(".repeat(100_000)), "expected"),
    ] {
        refused(&Desk::with_case(text), "lint case.toml", cause);
    }
    refused(&Desk::new(), "lint /dev/zero", "the bytes of a case file");
}

#[test]
fn a_case_too_large_to_run_is_still_linted_and_explained() {
    let levels = "leaf(m=4, n=4, k=16).walk_every(k).cubes(m, n)";
    let desk = Desk::with_case(matmul("m=60000, n=60000, k=4096", levels, ""));
    for command in ["run", "run --definition", "check", "export"] {
        refused(&desk, &format!("{command} case.toml"), "too large");
    }
    capped(&desk, "lint case.toml").exits(0);
    let cell = capped(&desk, "explain case.toml --cell 59999,7 --json").exits(0).json();
    assert_eq!(cell["terms"].as_array().unwrap().len(), 4096);
}

#[test]
fn bad_arguments_are_refused() {
    let desk = Desk::with_case(CONV);
    refused(&desk, "explain case.toml --cell 7,0", "no cell [7, 0]");
    refused(&desk, "explain case.toml --cell x", "whole numbers");
    refused(&desk, "sweep --shard 5/4", "I/N");
    refused(&desk, "sweep --seconds nan", "seconds");
    refused(&desk, "sweep --backend metal", "possible values");
    desk.write("y.npy", npy("<f4", "(4, 7)", &[0; 112]));
    refused(&desk, "run case.toml --expect y.npy", "shape [4, 7]");
}

#[test]
fn an_error_is_one_json_object_too() {
    let desk = Desk::with_case(CONV.replace("oh=7", "oh=0"));
    let error = capped(&desk, "run case.toml --json").exits(2).json();
    assert_eq!((&error["line"], &error["column"]), (&3.into(), &10.into()));
}
