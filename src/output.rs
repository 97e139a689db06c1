//! Writes files whole or not at all, and keeps a user's text from acting as anything but text.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};

/// The most symbolic links that are followed in one path.
const LINKS: usize = 40;

/// A file that could not be written. Whatever was there before is untouched.
#[derive(Debug, thiserror::Error)]
#[error("cannot write `{}`: {source}", printable(.path))]
pub struct WriteError {
    path: PathBuf,
    source: io::Error,
}

/// What a write to some path reaches.
#[derive(Debug, PartialEq, Eq)]
enum Target {
    /// The entry at this absolute path, which has no link and no `..` in it. It need not exist.
    Entry(PathBuf),
    /// A stream that the process was started with, as `/dev/stdout` names one.
    Descriptor(PathBuf),
}

impl Target {
    /// Follows `path` as the system would once its missing folders were made. So `nodir/../c.toml`
    /// reaches `c.toml`, although nothing opens under that name today.
    fn of(path: &Path) -> io::Result<Self> {
        let mut path = std::path::absolute(path)?;
        'links: for _ in 0..LINKS {
            let mut reached = PathBuf::new();
            let mut rest = path.components();
            while let Some(component) = rest.next() {
                if component == Component::ParentDir {
                    reached.pop();
                    continue;
                }
                let entry = reached.join(component);
                if lists_descriptors(&reached) && rest.as_path().as_os_str().is_empty() {
                    return Ok(Self::Descriptor(entry));
                }
                if let Ok(link) = fs::read_link(&entry) {
                    path = reached.join(link).join(rest.as_path());
                    continue 'links;
                }
                reached = entry;
            }
            return Ok(Self::Entry(reached));
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

fn lists_descriptors(folder: &Path) -> bool {
    folder == Path::new("/dev/fd") || (folder.starts_with("/proc") && folder.ends_with("fd"))
}

/// Whether writing `output` would change the file `input`.
pub fn same_file(output: &Path, input: &Path) -> bool {
    let Ok(Target::Entry(output) | Target::Descriptor(output)) = Target::of(output) else {
        return false;
    };
    match (output.canonicalize(), input.canonicalize()) {
        (Ok(output), Ok(input)) => output == input && input.is_file(),
        (Err(_), _) | (_, Err(_)) => false,
    }
}

/// Whether `path` names this process's standard output.
pub fn is_standard_output(path: &Path) -> bool {
    matches!(Target::of(path), Ok(Target::Descriptor(path)) if path.ends_with("1"))
}

/// Writes a file, making its folder if need be. A link is written through. A stream, a pipe or a
/// device is added to, and anything else is replaced in one step.
pub fn write(
    path: &Path,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), WriteError> {
    let written = Target::of(path).and_then(|target| match target {
        // The process's own handles keep their place in a file that they are redirected to.
        Target::Descriptor(path) if path.ends_with("1") => buffered(io::stdout(), contents),
        Target::Descriptor(path) if path.ends_with("2") => buffered(io::stderr(), contents),
        Target::Entry(entry) if !entry.metadata().is_ok_and(|old| !old.is_file()) => {
            if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
                return Err(io::ErrorKind::IsADirectory.into());
            }
            replace(&entry, contents)
        }
        Target::Descriptor(path) | Target::Entry(path) => {
            buffered(OpenOptions::new().append(true).open(path)?, contents)
        }
    });
    written.map_err(|source| WriteError { path: path.into(), source })
}

fn buffered(
    stream: impl Write,
    contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut stream = BufWriter::new(stream);
    contents(&mut stream)?;
    stream.flush()
}

/// Writes a temporary file beside `path`, and then moves it into place.
fn replace(path: &Path, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    buffered(file.as_file(), contents)?;
    file.as_file().sync_all()?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

/// As [`write()`], for text.
pub fn write_text(path: &Path, text: &str) -> Result<(), WriteError> {
    write(path, |file| file.write_all(text.as_bytes()))
}

/// Text on one line, with an escape for each character that a terminal or an editor would obey.
pub fn escaped(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// A file's name, safe to print.
pub fn printable(path: &Path) -> String {
    escaped(&path.to_string_lossy())
}

/// Text as comment lines that start with `marker`. Nothing in it can end the comment.
pub fn commented(marker: &str, text: &str) -> String {
    let comment = |line| format!("{marker} {}", escaped(line)).trim_end().to_string() + "\n";
    text.lines().map(comment).collect()
}
