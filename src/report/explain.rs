//! One cell's explanation, as a table and as JSON.

use serde_json::{Value, json};
use tilecheck_interp::Plan;
use tilecheck_interp::explain::{Addition, Event, Explanation, How, Read};
use tilecheck_interp::model::{Role, Type, Word};
use tilecheck_interp::run::Merge;

use super::{bits, cell_name, number, point_name, table};

/// The rows that are kept at each end of a long run, and the missing terms that are listed.
const ENDS: usize = 4;

fn read(plan: &Plan, read: &Read) -> String {
    let ty = plan.inputs[read.role as usize].ty;
    let address = read.address.map_or(String::new(), |address| format!(" @{address}"));
    let how =
        [(read.how != How::Inside).then_some(read.how.name()), read.staged.then_some("staged")];
    let how: String = how.into_iter().flatten().map(|how| format!(" {how}")).collect();
    let value = if read.how == How::Wild { "?".into() } else { number(read.value, ty) };
    format!("{}{address} = {value}{how}", cell_name(read.role, &read.position))
}

fn reason(why: Merge) -> &'static str {
    match why {
        Merge::Lane => "a lane is folded in",
        Merge::Run => "the run is added on",
        Merge::Units => "two units' parts meet",
        Merge::Seed => "the call's total is added on",
        Merge::Atomic => "a part is added atomically, in any order",
        Merge::Slab => "a slab is reduced",
        Merge::Turn => "a turn of the relay is added",
        _ => "the last arrival adds a share's part",
    }
}

fn row(plan: &Plan, index: usize, term: &Addition) -> Vec<String> {
    let mut row = vec![
        format!("{}{index}", if term.extra { "+ " } else { "  " }),
        point_name(plan, &term.point),
    ];
    row.extend(term.reads.iter().map(|each| read(plan, each)));
    let ([x, y, z], who) = (term.instance.cube, term.instance);
    row.push(format!("{x},{y},{z} {} {} {}", who.plane, who.unit, term.step));
    row.extend(
        term.sum.iter().flat_map(|&sum| [number(sum, plan.sum_type), bits(sum, plan.sum_type)]),
    );
    row.resize(plan.inputs.len() + 5, String::new());
    row.extend(
        [term.extra.then_some("extra"), term.starts.then_some("starts a sum")]
            .into_iter()
            .flatten()
            .map(String::from),
    );
    row
}

/// A cell's terms and merges in order. Unless `all` are wanted, the middle of a long run of
/// unremarkable ones is folded.
pub fn text(plan: &Plan, cell: &Explanation, all: bool) -> String {
    let (name, ty) = (cell_name(Role::Out, &cell.cell), plan.out.ty);
    let mut text = match cell.value {
        Some(value) => format!(
            "{name} = {} ({}); by definition {} ({})\n",
            number(value, ty),
            bits(value, ty),
            number(cell.defined, ty),
            bits(cell.defined, ty)
        ),
        None => {
            format!("{name} is never written; by definition it is {}\n", number(cell.defined, ty))
        }
    };
    // A row is remarkable if it shows a fault, or the start or the merge of an instance's part.
    let (mut rows, mut index, mut last) = (Vec::new(), 0, None);
    for event in &cell.events {
        rows.push(match event {
            Event::Term(term) => {
                let odd = term.extra
                    || term.reads.iter().any(|read| read.how == How::Wild)
                    || last.replace(term.instance) != Some(term.instance);
                index += 1;
                (odd, row(plan, index - 1, term))
            }
            Event::Initial(value) => {
                (true, vec![format!("  the output held {}", number(*value, ty))])
            }
            Event::Merge { why, parts: [a, b], result, ty, .. } => {
                let line = format!(
                    "  {}: {} with {} gives {} ({})",
                    reason(*why),
                    number(*a, *ty),
                    number(*b, *ty),
                    number(*result, *ty),
                    bits(*result, *ty)
                );
                (!matches!(why, Merge::Run | Merge::Lane | Merge::Seed), vec![line])
            }
            Event::Cast(ty, value) => (
                true,
                vec![format!("  cast to {ty}: {} ({})", number(*value, *ty), bits(*value, *ty))],
            ),
            _ => continue,
        });
    }
    let heading = ["  #", "point"]
        .into_iter()
        .chain(plan.inputs.iter().map(|input| input.role.name()))
        .chain(["cube plane unit step", "sum", "bits"]);
    let mut shown = vec![heading.map(String::from).collect::<Vec<_>>()];
    for run in rows.chunk_by(|a, b| a.0 == b.0) {
        let kept = if run[0].0 { 4 * ENDS } else { ENDS };
        if all || run.len() <= 2 * kept + 24 {
            shown.extend(run.iter().map(|(_, row)| row.clone()));
        } else {
            let folded = vec![format!("  ... {} more; `--all` lists them", run.len() - 2 * kept)];
            shown.extend(
                run[..kept]
                    .iter()
                    .map(|(_, row)| row.clone())
                    .chain([folded])
                    .chain(run[run.len() - kept..].iter().map(|(_, row)| row.clone())),
            );
        }
    }
    if !rows.is_empty() {
        text += &table(&shown);
    }
    let listed = if all { usize::MAX } else { 2 * ENDS };
    cell.missing
        .iter()
        .take(listed)
        .for_each(|point| text += &format!("- missing: {}\n", point_name(plan, point)));
    if cell.missing.len() > listed {
        text += &format!("- and {} more missing terms\n", cell.missing.len() - listed);
    }
    cell.race.iter().for_each(|[a, b]| {
        text += &format!("! {a} and {b} race to write it; this is one value that it may have\n")
    });
    cell.unwritten_slab
        .iter()
        .for_each(|slab| text += &format!("! it also adds slab {slab}, which nothing wrote\n"));
    text
}

/// A value as JSON: a number, or the name of one that JSON lacks.
pub fn value(word: Word, ty: Type) -> Value {
    match word.value(ty) {
        _ if ty == Type::I32 => json!(word.i32()),
        value if value.is_finite() => json!(value),
        _ => json!(word.text(ty)),
    }
}

/// A point as a JSON object, by the names of its axes.
pub fn point(plan: &Plan, point: &[u64]) -> Value {
    plan.case()
        .space
        .extents
        .iter()
        .zip(point)
        .map(|(extent, at)| (extent.name.clone(), json!(at)))
        .collect()
}

pub fn json(plan: &Plan, cell: &Explanation) -> Value {
    let term = |term: &Addition| {
        let read = |read: &Read| {
            json!({
                "operand": read.role, "coordinate": read.position, "address": read.address, "how": read.how, "staged": read.staged,
                "value": (read.how != How::Wild).then(|| value(read.value, plan.inputs[read.role as usize].ty)),
            })
        };
        json!({
            "point": point(plan, &term.point), "masked": term.is_masked(), "extra": term.extra, "starts": term.starts,
            "reads": term.reads.iter().map(read).collect::<Vec<_>>(),
            "cube": term.instance.cube, "plane": term.instance.plane, "unit": term.instance.unit, "step": term.step,
            "sum": term.sum.map(|sum| value(sum, plan.sum_type)), "bits": term.sum.map(|sum| bits(sum, plan.sum_type)),
        })
    };
    let merges = cell.events.iter().scan(0, |terms, event| {
        *terms += usize::from(matches!(event, Event::Term(_)));
        Some(match event {
            Event::Merge { why, parts, result, ty, .. } => Some(json!({
                "after_terms": terms, "why": why, "parts": parts.map(|part| value(part, *ty)), "result": value(*result, *ty),
            })),
            _ => None,
        })
    });
    json!({
        "cell": cell.cell,
        "value": cell.value.map(|word| value(word, plan.out.ty)),
        "bits": cell.value.map(|word| bits(word, plan.out.ty)),
        "definition": value(cell.defined, plan.out.ty),
        "terms": cell.terms().map(term).collect::<Vec<_>>(),
        "merges": merges.flatten().collect::<Vec<_>>(),
        "missing": cell.missing.iter().map(|each| point(plan, each)).collect::<Vec<_>>(),
        "race": cell.race,
        "unwritten_slab": cell.unwritten_slab,
    })
}
