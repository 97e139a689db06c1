//! One self-contained page, on which any cell of the output can be picked.
//!
//! The page carries the schedule's pieces and the operands' maps, and its script works out the
//! owners and the reads of whichever cell is picked. Faults and values are worked out here.

mod cells;
mod geometry;
mod window;

use serde_json::json;
use tilecheck_interp::point::Point;
use tilecheck_interp::{CaseFile, ExplainError, Plan};

use super::faults::{Faults, witnesses};
use super::survey::Survey;
use crate::{output, report};
use window::Window;

/// The lines of the case file that are shown, and the characters of each.
const SOURCE_LINES: usize = 200;
const SOURCE_COLUMNS: usize = 200;

const SCRIPT: &str =
    concat!(include_str!("model.js"), "\n", include_str!("grid.js"), "\n", include_str!("view.js"));

/// The page for a case. It opens on the output's cell `start`, or
/// else on a wrong one.
pub fn page(
    file: &CaseFile,
    plan: &Plan,
    Survey { found, whole }: &Survey,
    start: Option<&[u64]>,
) -> Result<String, ExplainError> {
    geometry::fits_a_script(plan)?;
    let start = match start {
        Some(cell) => cells::point_at(plan, cell)?,
        None => witnesses(plan, found).first().map_or(Point::default(), |(point, _)| *point),
    };
    let window = Window::around(plan, whole, &start)?;
    let cells = || std::iter::once(start).chain(window.cells(plan));
    let faults = Faults::new(plan, found, cells());
    let notes: String =
        report::lint::notes(plan, found).iter().map(|note| note.render(file)).collect();
    let data = json!({
        "title": file.path().map_or("case".into(), output::printable),
        "source": source(file.text()),
        "lint": anstream::adapter::strip_str(&notes).to_string(),
        "kinds": found.kinds(),
        "undecided": found.undecided.is_some(),
        "space": geometry::space(plan, &window),
        "inputs": geometry::inputs(plan, &window.pieces),
        "out": geometry::output(plan),
        "runs": geometry::runs(plan, &window.pieces),
        "start": cells::listed(plan, &start),
        "othersAreRight": faults.others_are_right,
        "judged": cells::judged(plan, &faults),
        "terms": cells::terms(plan, cells()),
    });
    // With no `<` in it, the data cannot end its element. The page shows it only as text.
    let data = data.to_string().replace('<', "\\u003c");
    Ok(include_str!("page.html")
        .replacen("/*STYLE*/", include_str!("page.css"), 1)
        .replacen("/*SCRIPT*/", SCRIPT, 1)
        .replacen("/*DATA*/", &data, 1))
}

/// The case file, with a note wherever it is cut.
fn source(text: &str) -> String {
    let mut shown = String::new();
    for line in text.lines().take(SOURCE_LINES) {
        shown.extend(line.chars().take(SOURCE_COLUMNS));
        match line.chars().count().saturating_sub(SOURCE_COLUMNS) {
            0 => shown.push('\n'),
            cut => shown += &format!(" ... and {cut} more characters\n"),
        }
    }
    match text.lines().count().saturating_sub(SOURCE_LINES) {
        0 => shown,
        cut => format!("{shown}... and {cut} more lines\n"),
    }
}
