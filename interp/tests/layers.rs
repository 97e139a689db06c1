//! No modules of any crate of the workspace import each other in a circle.
//!
//! The rule is about siblings: each stands with all of its children, and a child may use what its
//! parent defines. Imports are found by reading `crate::` and `super::` paths, through re-exports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A module, or a path to an item, from its crate's root.
type Name = Vec<String>;
/// The tokens of each module of a crate.
type Sources = BTreeMap<Name, Vec<String>>;

/// The words and marks of some Rust, without its comments, its strings and its unit tests.
fn tokens(text: &str) -> Vec<String> {
    let mut rest = text.split("#[cfg(test)]\nmod ").next().unwrap();
    let mut tokens = Vec::new();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    while let Some(first) = rest.chars().next() {
        let through = |skip: usize, end: &str| skip + rest[skip..].find(end).unwrap() + end.len();
        let length = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if rest.starts_with("r#\"") {
            through(3, "\"#")
        } else if rest.starts_with("r\"") {
            through(2, "\"")
        } else if rest.starts_with("'\"'") || rest.starts_with("'\\\"'") {
            through(1, "'")
        } else if first == '"' {
            let mut end = 1;
            while rest.as_bytes()[end] != b'"' {
                end += if rest.as_bytes()[end] == b'\\' { 2 } else { 1 };
            }
            end + 1
        } else {
            let length = match rest.find(|c| !is_word(c)).unwrap_or(rest.len()) {
                0 if rest.starts_with("::") => 2,
                0 => first.len_utf8(),
                word => word,
            };
            if !first.is_whitespace() {
                tokens.push(rest[..length].to_string());
            }
            length
        };
        rest = &rest[length..];
    }
    tokens
}

fn read(folder: &Path, module: &Name, sources: &mut Sources) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let stem = path.file_stem().unwrap().to_str().unwrap();
        let child = [&module[..], &[stem.to_string()]].concat();
        if path.is_dir() {
            read(&path, &child, sources);
        } else if path.extension().is_some_and(|it| it == "rs")
            && !["tests", "main"].contains(&stem)
        {
            let name = if ["mod", "lib"].contains(&stem) { module.clone() } else { child };
            sources.insert(name, tokens(&std::fs::read_to_string(path).unwrap()));
        }
    }
}

/// Reads the tree of paths at `tokens[*at]`, under `path`. Each comes with the name that it binds.
fn paths(tokens: &[String], at: &mut usize, mut path: Name, found: &mut Vec<(String, Name)>) {
    loop {
        *at += 1;
        match tokens[*at - 1].as_str() {
            "{" => {
                while tokens[*at] != "}" {
                    paths(tokens, at, path.clone(), found);
                    *at += usize::from(tokens[*at] == ",");
                }
                *at += 1;
                return;
            }
            "crate" => path.clear(),
            "super" => drop(path.pop()),
            "self" => {}
            segment => path.push(segment.into()),
        }
        match tokens.get(*at).map(String::as_str) {
            Some("::") => *at += 1,
            Some("as") => {
                *at += 2;
                return found.push((tokens[*at - 1].clone(), path));
            }
            _ => return found.push((path.last().cloned().unwrap_or_default(), path)),
        }
    }
}

/// The paths in a module that start where `starts` says, given the token before.
fn mentions(
    sources: &Sources,
    module: &Name,
    starts: fn(&str, &str) -> bool,
) -> Vec<(String, Name)> {
    let tokens = &sources[module];
    let mut found = Vec::new();
    let mut at = 1;
    while at + 1 < tokens.len() {
        if tokens[at + 1] == "::" && starts(&tokens[at - 1], &tokens[at]) {
            paths(tokens, &mut at, module.clone(), &mut found);
        } else {
            at += 1;
        }
    }
    found
}

/// The module that defines what `path` names.
fn home(sources: &Sources, path: &Name, hops: usize) -> Name {
    let length = (0..=path.len()).rfind(|&length| sources.contains_key(&path[..length])).unwrap();
    let module = path[..length].to_vec();
    let imports = mentions(sources, &module, |before, _| before == "use");
    match imports.iter().find(|(bound, _)| Some(bound) == path.get(length)) {
        Some((_, source)) if hops > 0 => home(sources, source, hops - 1),
        _ => module,
    }
}

/// Each import that is part of a circle, in words.
fn circles(sources: &Sources) -> BTreeSet<String> {
    let mut edges = BTreeMap::new();
    for module in sources.keys() {
        for (_, path) in mentions(sources, module, |_, word| word == "crate" || word == "super") {
            let target = home(sources, &path, 4);
            if let Some(fork) = module.iter().zip(&target).position(|(a, b)| a != b) {
                let example = format!("{} uses {}", module.join("::"), path.join("::"));
                edges.insert((module[..=fork].to_vec(), target[..=fork].to_vec()), example);
            }
        }
    }
    let reaches = |from: &Name, to: &Name| {
        let mut seen = BTreeSet::from([from]);
        let mut waiting = vec![from];
        while let Some(module) = waiting.pop() {
            let next = edges.keys().filter(|(source, _)| source == module).map(|(_, next)| next);
            waiting.extend(next.filter(|next| seen.insert(next)));
        }
        seen.contains(to)
    };
    let circular = edges.iter().filter(|((from, to), _)| reaches(to, from));
    circular.map(|(_, example)| example.clone()).collect()
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut found = Vec::new();
    for folder in ["interp/src", "generate/src", "sim/src", "kernels/src", "src"] {
        let mut sources = Sources::new();
        read(&workspace.join(folder), &Name::new(), &mut sources);
        found.extend(circles(&sources).iter().map(|import| format!("{folder}: {import}")));
    }
    assert!(found.is_empty(), "these imports are parts of circles:\n{}", found.join("\n"));
}

#[test]
fn a_circle_is_found_through_a_child_and_a_re_export_but_not_in_a_comment() {
    let with = |b: &str| {
        let files = [
            ("", "pub use a::A;"),
            ("a", "mod inner; pub struct A;"),
            ("a inner", "use super::{super::b::B, A};"),
            ("b", b),
        ];
        let name = |name: &str| name.split_whitespace().map(String::from).collect();
        circles(&files.map(|(module, text)| (name(module), tokens(text))).into()).len()
    };
    assert_eq!(with("fn f(_: crate::A) {}"), 2);
    assert_eq!(with("// crate::A\nconst S: &str = \"\\\"crate::A\";"), 0);
}
