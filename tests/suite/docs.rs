//! The manual's commands and examples are the ones that run.

use crate::support::{Desk, project, read};

/// The fenced blocks of a page, each with the word after its fence.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = read(project(page));
    let fenced = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    fenced.map(|(kind, body)| (kind.into(), body.into())).collect()
}

#[test]
fn the_readmes_example_is_short_and_is_a_test_of_this_suite() {
    let (_, example) = blocks("README.md").into_iter().find(|(kind, _)| kind == "rust").unwrap();
    assert!(example.lines().count() <= 25);
    assert!(read(project("tests/suite/readme.rs")).contains(&example));
}

/// A `toml` block is saved under the name in its first line. In a `console` block, each `$` line
/// must print the lines that follow it.
fn follow(page: &str) {
    let (desk, mut commands) = (Desk::new(), 0);
    for (kind, body) in blocks(page) {
        match kind.as_str() {
            "toml" => desk.write(body.lines().next().unwrap().trim_start_matches("# "), &body),
            "console" => {
                for step in format!("\n{body}").split("\n$ ").skip(1) {
                    let (command, printed) = step.split_once('\n').unwrap_or((step, ""));
                    let ran = desk.sh(&format!("{command} 2>&1"));
                    assert_eq!(ran.stdout.trim_end(), printed.trim_end(), "{page}: {command}");
                    commands += 1;
                }
            }
            _ => {}
        }
    }
    assert!(commands > 0);
}

#[test]
fn the_tutorials_commands_print_what_it_shows() {
    follow("docs/tutorial.md");
}

#[test]
fn the_quantised_example_gives_what_its_page_shows() {
    follow("docs/quantised.md");
}

#[test]
fn the_readmes_report_is_what_lint_prints() {
    follow("README.md");
}
