//! The space, the operands' maps and the pieces of work, in the form that `model.js` reads.

use serde_json::{Value, json};
use tilecheck_interp::Plan;
use tilecheck_interp::limits::{self, TooLarge};
use tilecheck_interp::model::{Axis, Indexing};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::plan::pages::Pages;
use tilecheck_interp::plan::table::Entry;

use super::window::Window;
use crate::report::buffer_name;
use crate::show::pieces::{Piece, hull};

/// A script's numbers are exact up to 2⁵³, and it adds two of these.
const EXACT: u64 = 1 << 52;

/// Checks that the script can work out every coordinate exactly.
pub fn fits_a_script(plan: &Plan) -> Result<(), TooLarge> {
    let last = hull(plan).last;
    let coordinates = plan.buffers().flat_map(|layout| &layout.coordinates);
    let sums = coordinates.map(|coordinate| coordinate.numerator(&last).unsigned_abs());
    limits::within("a coordinate on a page", sums.chain(last.0).max().unwrap_or(0), EXACT)
}

fn numbers(axes: &[Axis]) -> Vec<u8> {
    axes.iter().map(|axis| axis.0).collect()
}

pub fn space(plan: &Plan, window: &Window) -> Value {
    let hull = plan.hull();
    let axis = |axis: Axis| {
        json!({
            "name": plan.name(axis),
            "extent": plan.extents[axis],
            "hull": hull[axis],
            "first": window.region.first[axis],
            "end": window.region.last[axis] + 1,
        })
    };
    json!({
        "axes": plan.case().space.axes().map(axis).collect::<Vec<_>>(),
        "kept": numbers(&plan.kept),
        "contracted": numbers(&plan.contracted),
    })
}

fn coordinate(plan: &Plan, coordinate: &Coordinate) -> Value {
    let map = &coordinate.map;
    let term = |term: &tilecheck_interp::model::Term| json!({ "axis": term.axis, "scale": term.scale.value });
    json!({
        "text": map.text(&plan.case().space),
        "terms": map.terms.iter().map(term).collect::<Vec<_>>(),
        "offset": map.offset.value,
        "divisor": map.divides_by(),
        "dims": coordinate.dims[..],
        "size": coordinate.size,
        "boundary": coordinate.compiled,
        "isWindowed": map.is_windowed(),
        "isPlaced": matches!(coordinate.indexing, Some(Indexing::Coordinate(_))),
        "isRun": matches!(coordinate.indexing, Some(Indexing::Run(_))),
    })
}

fn operand(plan: &Plan, layout: &Layout) -> Value {
    let coordinates: Vec<_> =
        layout.coordinates.iter().map(|each| coordinate(plan, each)).collect();
    let name = buffer_name(layout.role, layout.level);
    let mut operand = json!({ "name": name, "shape": layout.shape, "coordinates": coordinates });
    if let Some(pages) = &layout.pages {
        operand["pages"] = json!({
            "sequenceDim": pages.sequence_dim,
            "positionDim": pages.position_dim,
            "columns": pages.stated.columns,
            "entries": pages.stated.entries,
        });
    }
    operand
}

pub fn output(plan: &Plan) -> Value {
    operand(plan, &plan.out)
}

/// Each input and each level of its scales, with the positions along each dimension that its buffer
/// or a read takes up.
pub fn inputs(plan: &Plan, pieces: &[Piece]) -> Vec<Value> {
    let hull = hull(plan);
    let mut buffers = Vec::new();
    for (index, input) in plan.inputs.iter().enumerate() {
        let furthest = pieces.iter().map(|piece| piece.entries[index]).max().unwrap_or_default();
        for layout in input.with_scales() {
            let least = layout.position(&hull.first, Entry::default());
            let most = layout.position(&hull.last, furthest);
            let mut buffer = operand(plan, layout);
            buffer["input"] = index.into();
            buffer["first"] = least.iter().map(|&least| least.min(0)).collect();
            buffer["end"] = ends(layout, &most).into();
            if layout.level.is_some_and(|level| input.reader.reads_at_origin(level)) {
                buffer["leaf"] = plan.partitioning.leaf.0[..plan.case().space.rank()].into();
            }
            buffers.push(buffer);
        }
    }
    buffers
}

/// Where the drawing of a buffer ends, given the furthest position that is read. A pool is drawn
/// as it lies, with one more page for the reads that pass its table.
fn ends(layout: &Layout, most: &[i64]) -> Vec<i64> {
    let extent = |dim: usize| layout.shape[dim].cast_signed();
    let mut ends: Vec<_> = (0..most.len()).map(|dim| extent(dim).max(most[dim] + 1)).collect();
    if let Some(Pages { sequence_dim, position_dim, .. }) = layout.pages {
        let passes = |dim: usize| most[dim] >= layout.bounds[dim].cast_signed();
        let is_passed = passes(sequence_dim) || passes(position_dim) || layout.table.is_some();
        ends[sequence_dim] = extent(sequence_dim) + i64::from(is_passed);
        ends[position_dim] = extent(position_dim);
    }
    ends
}

/// A piece as numbers: its cube, plane and unit; its first point; its end; and each table entry.
fn row(plan: &Plan, piece: &Piece) -> Vec<i64> {
    let rank = plan.case().space.rank();
    let who = piece.who.cube.into_iter().chain([piece.who.plane, piece.who.unit]);
    let mut row: Vec<_> = who.map(i64::from).collect();
    row.extend(piece.points.first.0[..rank].iter().map(|first| first.cast_signed()));
    row.extend(piece.points.last.0[..rank].iter().map(|last| last.cast_signed() + 1));
    row.extend(piece.entries.iter().flat_map(|entry| [entry.start, entry.end]).map(i64::from));
    row
}

/// Rows that differ from each other by one step.
#[derive(serde::Serialize)]
pub struct Run {
    first: Vec<i64>,
    step: Vec<i64>,
    count: u64,
}

/// The pieces' rows, in runs. A regular grid of cubes then takes little room.
pub fn runs(plan: &Plan, pieces: &[Piece]) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let mut previous = Vec::new();
    for piece in pieces {
        let row = row(plan, piece);
        let step: Vec<_> = row.iter().zip(&previous).map(|(now, before)| now - before).collect();
        match runs.last_mut() {
            Some(run) if run.count == 1 || run.step == step => {
                run.step = step;
                run.count += 1;
            }
            Some(_) | None => runs.push(Run { first: row.clone(), step: Vec::new(), count: 1 }),
        }
        previous = row;
    }
    runs
}
