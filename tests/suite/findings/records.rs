//! `src/findings` is the one home of each finding's sentence and class. The tables of
//! `findings/README.md` and the files' headers are written from it: run these tests with
//! `TILECHECK_BLESS=1` to write them again.

use std::collections::BTreeSet;

use tilecheck::findings::{self, Class, Finding, Reach};

use super::writing::{assert_holds, sentence, wrapped};
use super::{Folder, has_a_folder, patches};
use crate::support::{entries, project, read};

/// Where the written part of the README starts.
const TABLES: &str = "<!-- What follows is written from src/findings. -->\n";

/// The lines that open a finding's case file and its test, each after `mark`.
fn header(finding: &Finding, mark: &str) -> String {
    let is_the_dsls = !finding.source.contains(' ');
    let project = if is_the_dsls { "cubecl-tile " } else { "" };
    let mut lines = wrapped(&sentence(finding));
    lines.push(format!("Class: {}", finding.class.name()));
    lines.push(format!("Upstream: {project}{}", finding.source));
    lines.iter().map(|line| format!("{mark} {line}\n")).collect()
}

fn patch_cell(finding: &Finding) -> String {
    match finding.fix() {
        Some(fix) => format!("[report](#{})", fix.finding),
        None => "none".into(),
    }
}

fn row(finding: &Finding) -> String {
    let link = |name: &str| {
        if has_a_folder(finding) { format!("[`{name}`]({name})") } else { format!("`{name}`") }
    };
    let aliases = finding.aliases.iter().map(|alias| format!(", also {}", link(alias)));
    let names: String = std::iter::once(link(finding.name)).chain(aliases).collect();
    let source = match finding.source.split_once(' ') {
        None => format!("`{}`", finding.source),
        Some((project, path)) if path.contains(".rs:") => format!("{project} `{path}`"),
        Some(_) => finding.source.into(),
    };
    let mut cells = vec![names, sentence(finding), finding.seen_on.into(), source];
    if finding.class.is_counted() {
        cells.push(String::from(match finding.reach {
            Reach::Through(_) => "**yes**",
            Reach::NoPathFound => "none found",
            Reach::NotTraced => "not traced",
        }));
        cells.push(patch_cell(finding));
    }
    format!("| {} |\n", cells.join(" | "))
}

fn table(title: &str, class: Class) -> String {
    let mut listed: Vec<_> = findings::all().filter(|finding| finding.class == class).collect();
    listed.sort_by_key(|finding| finding.name);
    let head = match class {
        Class::Misuse => "| Name | The rule | Seen on | Stated at |\n|---|---|---|---|",
        _ if class.is_counted() => {
            "| Finding | What goes wrong | Seen on | Upstream | Reached | Patch |\n\
             |---|---|---|---|---|---|"
        }
        _ => "| Name | What goes wrong | Seen on | Source |\n|---|---|---|---|",
    };
    let rows: String = listed.iter().map(|finding| row(finding)).collect();
    format!("\n## {title} ({})\n\n{head}\n{rows}", listed.len())
}

fn reached() -> String {
    let rows: Vec<_> = findings::all()
        .filter_map(|finding| match finding.reach {
            Reach::Through(way) => {
                Some(format!("| `{}` | {way} | {} |\n", finding.name, patch_cell(finding)))
            }
            Reach::NoPathFound | Reach::NotTraced => None,
        })
        .collect();
    let title = format!("## Reached by real kernels ({})", rows.len());
    format!("\n{title}\n\n| Finding | Through | Patch |\n|---|---|---|\n{}", rows.concat())
}

#[test]
fn the_readme_gives_each_findings_sentence_and_class_and_the_count() {
    let path = project("findings/README.md");
    let text = read(&path);
    let (prose, _) = text.split_once(TABLES).unwrap();
    let counted = findings::all().filter(|finding| finding.class.is_counted()).count();
    assert!(prose.contains(&format!("**{counted} defects**")), "there are {counted} defects");
    let tables = [
        reached(),
        table("Wrong on a supported use", Class::Defect),
        table("Missing refusals", Class::MissingRefusal),
        table("Not counted: misuse", Class::Misuse),
        table("Not counted: other projects' faults", Class::OtherProject),
        table("Not counted: faults in upstream's own tests", Class::UpstreamTest),
        table("Not counted: cause not proved", Class::Unconfirmed),
        patches::reports(),
    ];
    assert_holds(&path, &format!("{prose}{TABLES}{}", tables.concat()));
}

#[test]
fn each_case_and_test_opens_with_its_findings_sentence_and_class() {
    for folder in Folder::all() {
        for (file, mark) in [("case.toml", "#"), ("test.rs", "//")] {
            let path = folder.path(file);
            if path.exists() {
                let text = read(&path);
                let rest = &text[text.find(&format!("{mark} Group: ")).unwrap()..];
                assert_holds(&path, &format!("{}{rest}", header(folder.finding, mark)));
            }
        }
    }
}

#[test]
fn the_folders_are_the_findings_and_their_aliases() {
    let folders = entries(project("findings")).into_iter().filter(|path| path.is_dir());
    let found: Vec<_> =
        folders.map(|path| path.file_name().unwrap().to_str().unwrap().to_owned()).collect();
    let named: BTreeSet<_> = Folder::all().map(|folder| folder.name).collect();
    assert_eq!(named.len(), Folder::all().count(), "a name is used twice");
    assert_eq!(found, Vec::from_iter(named));

    let modules = ["main", "cubek", "burn"]
        .map(|list| read(project(&format!("findings/{list}.rs"))))
        .concat();
    for folder in Folder::all() {
        let name = folder.name;
        assert_eq!(findings::named(name).unwrap().name, folder.finding.name);
        let has_test = folder.path("test.rs").exists();
        assert_eq!(modules.contains(&format!("\"{name}/test.rs\"")), has_test, "{name}");
        assert!(has_test || !folder.finding.class.is_counted(), "{name} has no test");
        if folder.path("case.toml").exists() {
            tilecheck::CaseFile::open(folder.path("case.toml")).unwrap().plan().unwrap();
        }
    }
    assert!(findings::named("no-such-finding").is_none());
}

#[test]
fn a_findings_embedded_case_is_its_own() {
    for finding in findings::all() {
        let Some(text) = finding.case_text() else { continue };
        let own = project("findings").join(finding.name).join("case.toml");
        assert_eq!(text, read(own), "{}", finding.name);
    }
}
