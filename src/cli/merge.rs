//! `tilecheck merge`: adds up the reports of shards, and judges the whole.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{BadInput, Console, Exit, spare, sweep};
use crate::sweep::{FORMAT, Scope, Summary};

/// The largest report that is read. It lists a hash for each kernel, and holds some millions.
const REPORT_BYTES: u64 = 256 << 20;

/// What every format of a report has.
#[derive(Deserialize)]
struct Header {
    format: u64,
}

fn read(path: &Path) -> Result<Summary, BadInput> {
    let unreadable = |error| BadInput::Report(path.into(), error);
    let mut text = String::new();
    let file = std::fs::File::open(path).map_err(unreadable)?;
    file.take(REPORT_BYTES).read_to_string(&mut text).map_err(unreadable)?;
    let text = text.trim_start_matches('\u{feff}');

    let header: Header = serde_json::from_str(text).map_err(|error| unreadable(error.into()))?;
    if header.format != FORMAT {
        return Err(BadInput::ReportFormat(path.into(), header.format));
    }
    serde_json::from_str(text).map_err(|error| unreadable(error.into()))
}

pub(super) fn merge(
    console: &Console,
    reports: &[PathBuf],
    junit: Option<&PathBuf>,
) -> Result<Exit, BadInput> {
    spare(junit, reports.iter().map(PathBuf::as_path))?;
    let mut total = Summary::default();
    for path in reports {
        total.merge(read(path)?)?;
    }
    console.text(|| total.to_string());
    Ok(sweep::conclude(console, &total, Scope::Whole, junit))
}
