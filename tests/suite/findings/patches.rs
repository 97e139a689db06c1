//! Each `fix.patch` is in step with `src/findings/fixes`, which its header and its section of the
//! README are written from. `scripts/patched` shows that the patches apply, and mend their findings.

use std::collections::BTreeSet;
use std::path::PathBuf;

use tilecheck::findings::{self, Finding, Fix, Reach};

use super::Folder;
use super::writing::{assert_holds, crate_and_line, sentence, wrapped};
use crate::support::{project, read};

/// What starts each file of a patch, and so ends its header.
const FILE_MARK: &str = "--- a/";

/// The findings that have a fix, by name.
fn patched() -> Vec<(&'static Finding, &'static Fix)> {
    let mut patched: Vec<_> =
        findings::all().filter_map(|finding| Some((finding, finding.fix()?))).collect();
    patched.sort_by_key(|(finding, _)| finding.name);
    patched
}

fn patch_path(finding: &Finding) -> PathBuf {
    project("findings").join(finding.name).join("fix.patch")
}

/// The files that a finding's patch changes, each starting with its crate's name.
fn changed_files(finding: &Finding) -> Vec<String> {
    let patch = read(patch_path(finding));
    patch.lines().filter_map(|line| line.strip_prefix(FILE_MARK)).map(String::from).collect()
}

/// The folders whose tests a finding's patch must mend.
fn tests(finding: &Finding) -> Vec<&'static str> {
    std::iter::once(finding.name).chain(finding.aliases.iter().copied()).collect()
}

/// The text before a patch's first file. `scripts/patched` reads its `Tests` and `Refuses`.
fn header(finding: &Finding, fix: &Fix) -> String {
    let mut lines = Vec::new();
    for paragraph in [&sentence(finding), fix.cause, fix.change] {
        lines.extend(wrapped(paragraph));
        lines.push(String::new());
    }
    lines.push(format!("Tests: {}", tests(finding).join(" ")));
    lines.extend(fix.refusals.iter().map(|refusal| format!("Refuses: {refusal}")));
    format!("{}\n\n", lines.join("\n"))
}

fn report(finding: &Finding, fix: &Fix) -> String {
    let name = finding.name;
    let (upstream, line) = crate_and_line(finding);
    let links: Vec<_> =
        tests(finding).iter().map(|test| format!("[`{test}/test.rs`]({test}/test.rs)")).collect();
    let mut items = vec![
        format!("**Reproduce** with {}. {}", links.join(", "), fix.given),
        format!("**Expected:** {}", fix.expected),
        format!("**Actual:** {}", fix.actual),
        format!("**Cause,** at {upstream} `src/{line}`: {}", fix.cause),
        format!("**Fix,** in [`fix.patch`]({name}/fix.patch): {}", fix.change),
        format!("**Seen on:** {}.", finding.seen_on),
    ];
    if let Reach::Through(way) = finding.reach {
        items.push(format!("**Reached through** {way}."));
    }
    let items: String = items.iter().map(|item| format!("- {item}\n")).collect();
    format!("\n### `{name}`\n\n{}\n\n{items}", sentence(finding))
}

/// The README's reports, one for each patch.
pub(super) fn reports() -> String {
    let patched = patched();
    let sections: String = patched.iter().map(|(finding, fix)| report(finding, fix)).collect();
    format!("\n## Reports with a patch ({})\n{sections}", patched.len())
}

#[test]
fn the_patches_are_those_of_the_fixes() {
    let with_a_patch = Folder::all().filter(|folder| folder.path("fix.patch").exists());
    let on_disk: BTreeSet<_> = with_a_patch.map(|folder| folder.name).collect();
    let mut recorded: Vec<_> = findings::fixes().map(|fix| fix.finding).collect();
    recorded.sort_unstable();
    assert_eq!(Vec::from_iter(on_disk), recorded);
    assert_eq!(patched().len(), recorded.len(), "a fix is recorded under an alias");
}

#[test]
fn each_patch_opens_with_its_cause_and_its_change() {
    for (finding, fix) in patched() {
        let path = patch_path(finding);
        let patch = read(&path);
        let files = &patch[patch.find(FILE_MARK).unwrap()..];
        assert_holds(&path, &format!("{}{files}", header(finding, fix)));
    }
}

#[test]
fn each_patch_changes_the_source_of_the_crate_at_fault_and_has_tests_to_mend() {
    for (finding, _) in patched() {
        let name = finding.name;
        let (upstream, _) = crate_and_line(finding);
        let files = changed_files(finding);
        let is_at_fault = |file: &String| file.starts_with(&format!("{upstream}/src/"));
        assert!(files.iter().any(is_at_fault), "{name} changes {files:?}, and not {upstream}");
        assert!(finding.class.is_counted(), "{name} is no defect");
        for test in tests(finding) {
            assert!(project("findings").join(test).join("test.rs").exists(), "{test} has no test");
        }
    }
}
