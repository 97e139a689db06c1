//! `lint --fix`, which changes a case file in place.

use crate::support::{CONV, Desk, entries, project, read};

const RACING: &str = r#"# Split-K.
format = 1
op     = "sum-prod"  # aligned by hand
space  = "m=2, n=2, k=8"
levels = "leaf(m=2, n=2, k=4).cubes(m, n, k)"
lhs = { dims = ["m", "k"] }
rhs = { dims = ['k', 'n'] }
out = { dims = ["m", "n"] }
"#;

fn fixed(case: &str) -> String {
    let desk = Desk::with_case(case);
    desk.run("lint --fix case.toml").exits(0).says("case.toml: fixed: ");
    desk.run("lint case.toml").exits(0);
    read(desk.path("case.toml"))
}

#[test]
fn a_key_is_added_in_the_style_of_its_table() {
    let styles = [
        ("[kernel] # mine\n  accumulator = 'registers' # fast\n", "\n  combine = \"atomic\"\n"),
        ("kernel.accumulator = 'registers'\n", "\nkernel.combine = \"atomic\"\n"),
    ];
    for (kernel, added) in styles {
        let before = format!("{RACING}{kernel}");
        assert_eq!(fixed(&before), format!("{}{added}", before.trim_end()));
    }
    let inline = format!("{RACING}kernel = {{ accumulator = 'registers' }} # mine\n");
    assert_eq!(fixed(&inline), inline.replace("' } # mine", "', combine = \"atomic\" } # mine"));
    assert!(fixed(RACING).starts_with(&format!("{RACING}\n[kernel]\n")));
}

#[test]
fn a_value_is_changed_where_it_stands_and_line_endings_stay() {
    let before =
        format!("{RACING}[kernel]\ncombine   = 'store' # for now\naccumulator = 'registers'\n");
    let windows = format!("\u{feff}{}", before.replace('\n', "\r\n"));
    assert_eq!(fixed(&windows), windows.replace("'store'", "\"atomic\""));
}

#[test]
fn each_offered_fix_is_applied_and_any_other_file_is_left_alone() {
    let mut applied = 0;
    let mut paths = entries(project("tests/wrong"));
    // These are large, and would only make the test slow.
    paths.retain(|path| !path.to_string_lossy().contains("index-overflow"));
    for case in paths.into_iter().map(read).chain([CONV.into()]) {
        let desk = Desk::with_case(&case);
        let offered = desk.run("lint case.toml --json");
        if offered.json()["cases"][0]["help"].is_string() {
            assert_ne!(fixed(&format!("{case}# the end\n")).find("# the end"), None);
            applied += 1;
        } else {
            let ran = desk.run("lint --fix case.toml --json").exits(offered.code.unwrap());
            assert!(ran.json()["cases"][0]["fixed"].is_null());
            assert_eq!(read(desk.path("case.toml")), case);
        }
    }
    assert!(applied >= 8, "{applied}");
}
