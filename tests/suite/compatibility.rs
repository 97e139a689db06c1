//! Files of format 1 open whole, and give the results that they gave when they were written.
//!
//! Nothing in `tests/format-1` may change: a later format gets a folder of its own.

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
    let then: serde_json::Value = serde_json::from_str(&read(path)).unwrap();
    for (key, value) in then.as_object().unwrap() {
        assert_eq!(now[key], *value, "{key}");
    }
}
