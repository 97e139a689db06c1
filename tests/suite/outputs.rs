//! The files that commands write, and what reaches standard output beside them.

use crate::support::{CONV, Desk, read};

const WRITERS: [&str; 3] =
    ["run case.toml --out", "show case.toml --html", "export case.toml --out"];

#[test]
fn no_spelling_of_an_inputs_name_overwrites_it() {
    let desk = Desk::with_case(CONV);
    desk.sh("mkdir -p a/b && ln -s a/b deep && ln -s nodir/../case.toml dangling").exits(0);
    let spellings =
        ["nodir/../case.toml", "x/y/../../case.toml", "deep/../../case.toml", "dangling"];
    for command in WRITERS {
        for name in spellings.iter().chain(&["/dev/stdout >> case.toml"]) {
            desk.run(&format!("{command} {name}")).exits(2).says("is not overwritten");
        }
    }
    assert_eq!(read(desk.path("case.toml")), CONV);
    assert!(!desk.path("nodir").exists());
}

#[test]
fn a_missing_folder_is_made_and_a_link_is_written_through() {
    let desk = Desk::with_case(CONV);
    desk.sh("ln -s new/test.rs link && tilecheck export case.toml --out link && test -L link")
        .exits(0);
    assert!(read(desk.path("new/test.rs")).contains("gives_the_definition"));
    desk.run("export case.toml --out folder/").exits(2).says("cannot write");
}

#[test]
fn standard_output_is_added_to_and_holds_the_file_alone() {
    let desk = Desk::with_case(CONV);
    for command in WRITERS {
        desk.run(&format!("{command} file")).exits(0);
        desk.sh(&format!("{{ echo a; tilecheck {command} /dev/stdout; echo z; }} > log")).exits(0);
        desk.sh("{ echo a; cat file; echo z; } | cmp - log").exits(0);
    }
}

#[test]
fn json_is_one_object_when_a_file_cannot_be_written() {
    let desk = Desk::with_case(CONV);
    for command in WRITERS {
        for name in ["case.toml/inside", "/dev/stdout", "$'case.toml/\\xff'"] {
            assert!(
                desk.run(&format!("{command} {name} --json")).exits(2).json()["error"].is_string()
            );
        }
    }
}

#[test]
fn a_files_name_is_printed_as_text() {
    let desk = Desk::with_case(CONV);
    let name = "$'a\\e]0;b\\a\\xff.toml'";
    let wrong = format!("sed 's/cubes(oh, co)/walk(oh=1).cubes(co)/' case.toml > w{name}");
    desk.sh(&format!("cp case.toml {name} && {wrong} && echo '?' > b{name}")).exits(0);
    let commands = [
        format!("lint {name} w{name} b{name} missing{name}"),
        format!("run {name} --out {name}"),
        format!("run {name} --expect b{name}"),
        format!("export {name} --out case.toml/{name}"),
    ];
    for command in commands {
        let ran = desk.sh(&format!("NO_COLOR= CLICOLOR_FORCE=1 tilecheck {command} 2>&1")).exits(2);
        assert!(!ran.stdout.contains("\x1b]") && !ran.stdout.contains('\x07'), "{ran:?}");
        ran.says("a\\u{1b}]0;b");
        desk.run(&format!("{command} --json")).exits(2).json();
    }
}
