//! Picks out the few arguments of `cargo test` that concern this program. Cargo judges the rest.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::error::Error;

/// What the command line asks for.
pub enum Request {
    Help,
    Version,
    Test(Arguments),
}

/// The arguments after `test`.
#[derive(Default)]
pub struct Arguments {
    pub manifest_path: Option<PathBuf>,
    pub target_dir: Option<PathBuf>,
    /// `--config` and `--offline`, which every call of cargo needs.
    pub for_every_call: Vec<OsString>,
    /// All the others, in their order.
    pub for_test: Vec<OsString>,
    /// Whether the project's lock file must be up to date.
    pub is_locked: bool,
    /// Whether the tests are only built or listed.
    pub runs_no_test: bool,
}

impl Request {
    pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Self, Error> {
        // Cargo gives a subcommand its own name first.
        let mut words = words.skip_while(|word| word == "tilecheck");
        let command = words.next().ok_or(Error::NoCommand)?;
        match &*command.to_string_lossy() {
            "test" | "t" => Self::parse_test(words),
            "help" | "--help" | "-h" => Ok(Self::Help),
            "--version" | "-V" => Ok(Self::Version),
            other => Err(Error::UnknownCommand(other.to_owned())),
        }
    }

    fn parse_test(mut words: impl Iterator<Item = OsString>) -> Result<Self, Error> {
        let mut arguments = Arguments::default();
        while let Some(word) = words.next() {
            if let Some(path) = value_of("--manifest-path", &word, &mut words)? {
                arguments.manifest_path = Some(path.into());
            } else if let Some(path) = value_of("--target-dir", &word, &mut words)? {
                arguments.target_dir = Some(path.into());
            } else if let Some(setting) = value_of("--config", &word, &mut words)? {
                arguments.for_every_call.extend(["--config".into(), setting]);
            } else if word == "--help" || word == "-h" {
                return Ok(Self::Help);
            } else if word == "--offline" || word == "--frozen" {
                arguments.is_locked |= word == "--frozen";
                if !arguments.for_every_call.contains(&"--offline".into()) {
                    arguments.for_every_call.push("--offline".into());
                }
            } else if word == "--locked" {
                arguments.is_locked = true;
            } else if word == "--" {
                let for_libtest: Vec<_> = words.by_ref().collect();
                let only_prints =
                    |word: &OsString| ["--list", "--help", "-h"].iter().any(|it| word == it);
                arguments.runs_no_test |= for_libtest.iter().any(only_prints);
                arguments.for_test.push(word);
                arguments.for_test.extend(for_libtest);
            } else {
                arguments.runs_no_test |= word == "--no-run";
                arguments.for_test.push(word);
            }
        }
        Ok(Self::Test(arguments))
    }
}

/// The value of `--option value` or `--option=value`, if the word is that option.
fn value_of(
    option: &'static str,
    word: &OsString,
    rest: &mut impl Iterator<Item = OsString>,
) -> Result<Option<OsString>, Error> {
    if word == option {
        return rest.next().map(Some).ok_or(Error::NoValue(option));
    }
    let joined = word.to_str().and_then(|word| word.strip_prefix(option)?.strip_prefix('='));
    Ok(joined.map(OsString::from))
}
