//! Finds the text that a frame points at.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::program::{Frame, Region, Sites, Space};

/// Whether a frame is in a crate that cargo fetched, and so not one that the user would edit.
pub fn is_dependency(frame: &Frame) -> bool {
    frame.file.contains("/registry/src/") || frame.file.contains("/git/checkouts/")
}

/// Whether a frame is in one of CubeCL's published crates.
pub fn is_cubecl(frame: &Frame) -> bool {
    short_path(&frame.file).starts_with("cubecl-")
}

/// A path, without the folders above a fetched crate.
pub fn short_path(file: &str) -> &str {
    let in_registry = file.split_once("/registry/src/").and_then(|(_, rest)| rest.split_once('/'));
    in_registry.map_or(file, |(_, in_crate)| in_crate)
}

/// A file's text, from the kernel's debug data or else from the disk.
pub fn text(sites: &Sites, file: &str) -> Option<String> {
    if let Some(&text) = sites.sources.get(file) {
        return Some(text.to_owned());
    }
    // A relative path starts at the workspace's root, and a test runs in its package's folder.
    let folder = std::env::current_dir().unwrap_or_else(|_| PathBuf::new());
    folder.ancestors().find_map(|root| std::fs::read_to_string(root.join(Path::new(file))).ok())
}

/// The bytes of the expression at a frame's position: a path, and the brackets that follow it.
pub fn span(text: &str, frame: &Frame) -> Option<Range<usize>> {
    let lines_before = frame.line.checked_sub(1)? as usize;
    let line_start: usize = text.split_inclusive('\n').take(lines_before).map(str::len).sum();
    let line = text[line_start..].lines().next()?;
    let (column, first) = line.char_indices().nth(frame.column.saturating_sub(1) as usize)?;
    let mut depth = 0usize;
    let ends_expression = |character: char| {
        match character {
            '(' | '[' => depth += 1,
            ')' | ']' if depth > 0 => depth -= 1,
            '_' | '.' | ':' => {}
            other => return depth == 0 && !other.is_alphanumeric(),
        }
        false
    };
    let rest = &line[column..];
    let length = rest.find(ends_expression).unwrap_or(rest.len()).max(first.len_utf8());
    Some(line_start + column..line_start + column + length)
}

/// The name in the `let` that declares a region, or before the bracket that indexes a buffer.
pub fn name(sites: &Sites, region: &Region) -> Option<String> {
    let stack = sites.stack(region.named_at);
    let frame = stack.iter().find(|frame| !frame.file.contains("/cubecl-core-"))?;
    let text = text(sites, &frame.file)?;
    let (before, after) = text.split_at(span(&text, frame)?.start);
    let name = if let Space::Global { .. } = region.space {
        after.split_once('[')?.0
    } else {
        let (_, pattern) = before.trim_end().strip_suffix('=')?.rsplit_once("let ")?;
        pattern.trim_start_matches("mut ").split([':', ' ']).next()?
    };
    let is_identifier =
        name.chars().all(|character| character.is_alphanumeric() || character == '_');
    (is_identifier && !name.is_empty()).then(|| name.to_owned())
}
