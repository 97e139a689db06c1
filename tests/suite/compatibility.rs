//! Files of format 1 open whole, and give the results that they gave when they were written.
//!
//! Nothing in `tests/format-1` may change: a later format gets a folder of its own.

use serde_json::Value;
use tilecheck::CaseFile;

use crate::support::{Desk, entries, project, read};

#[test]
fn each_case_gives_the_bits_that_are_kept_beside_it() {
    let mut cases = entries(project("tests/format-1"));
    cases.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    assert!(cases.len() >= 10);
    for path in cases {
        let desk = Desk::new();
        desk.run(&format!("run '{}' --out y.npy", path.display())).exits(0);
        let [now, then] = [desk.path("y.npy"), path.with_extension("npy")].map(std::fs::read);
        assert!(now.unwrap() == then.unwrap(), "{} gives other bits", path.display());
        let case = CaseFile::open(&path).unwrap().plan().unwrap().case().clone();
        let printed = CaseFile::parse(&case.to_string(), None).unwrap().plan().unwrap();
        assert_eq!(*printed.case(), case);
    }
}

#[test]
fn a_sweeps_report_is_read_whole() {
    let path = project("tests/format-1/sweep.json");
    let now = Desk::new().run(&format!("merge '{}' --json", path.display())).json();
    let then: Value = serde_json::from_str(&read(path)).unwrap();
    assert_keeps(&now, &then, "the report");
}

/// Asserts that `now` has all that `then` had. An object may have gained keys, at any depth.
fn assert_keeps(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, old) in then {
                let new = now.get(key).unwrap_or_else(|| panic!("{path} has lost `{key}`"));
                assert_keeps(new, old, &format!("{path}.{key}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, (new, old)) in now.iter().zip(then).enumerate() {
                assert_keeps(new, old, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}
