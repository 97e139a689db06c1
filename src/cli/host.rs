//! The commands that need no device.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tilecheck_interp::model::{Place, Role, Tensor, Type};
use tilecheck_interp::text::npy;
use tilecheck_interp::{CaseFile, Inputs, Lint, Output, Plan, definition, lint as lint_plan};
use tilecheck_kernels::Backend;

use super::{BadInput, Console, Exit, args, open, position, spare};
use crate::compare;
use crate::judge::Verdict;
use crate::report::note::{Note, Severity};
use crate::{output, report};

/// Says which schedule was picked, if the case stated none.
pub(super) fn plain(plan: &Plan) -> String {
    if plan.is_plain() {
        format!("  = no `levels` is given, so this is used: {}\n", plan.case().levels_text())
    } else {
        String::new()
    }
}

fn verdict(found: &Lint) -> (&'static str, Exit) {
    match (found.diagnoses.is_empty(), found.undecided) {
        (false, _) => (Verdict::WrongSchedule.name(), Exit::Wrong),
        (true, Some(_)) => ("undecided", Exit::Unchecked),
        (true, None) => (Verdict::Agree.name(), Exit::Agree),
    }
}

fn lint_json(file: &CaseFile, plan: &Plan, found: &Lint, notes: &[Note]) -> Value {
    let diagnoses = found.diagnoses.iter().zip(notes).map(|(diagnosis, note)| {
        let span = |(span, label): (std::ops::Range<usize>, &str)| {
            let ((line, column), end) = (position(file.text(), span.start), position(file.text(), span.end));
            json!({ "line": line, "column": column, "end_line": end.0, "end_column": end.1, "label": label })
        };
        json!({
            "kind": diagnosis.kind, "message": note.title, "cell": diagnosis.cell, "instances": diagnosis.instances,
            "point": diagnosis.point.as_ref().map(|point| report::explain::point(plan, point)),
            "spans": note.spans(file).map(span).collect::<Vec<_>>(), "notes": note.notes,
        })
    });
    json!({
        "file": file.path().map(Path::to_string_lossy),
        "verdict": verdict(found).0,
        "levels": plan.case().levels.iter().map(|chain| chain.text(&plan.case().space)).collect::<Vec<_>>(),
        "diagnoses": diagnoses.collect::<Vec<_>>(),
        "help": notes.iter().find_map(|note| note.help.as_ref()),
        "warnings": tilecheck_interp::lint::warnings(plan),
        "notes": notes.iter().filter(|note| note.severity == Severity::Note).map(|note| &note.title).collect::<Vec<_>>(),
        "undecided": found.undecided.map(|limit| limit.to_string()),
    })
}

pub(super) fn lint(console: &Console, paths: &[PathBuf]) -> Exit {
    let (mut cases, mut exit) = (Vec::new(), Exit::Agree);
    for path in paths {
        let (object, ended) = match open(path) {
            Err(error) => (console.complain(&error), Exit::BadInput),
            Ok((file, plan)) => {
                let found = lint_plan(&plan);
                let notes = report::lint::notes(&plan, &found);
                console.text(|| {
                    let right = if found.is_clean() {
                        format!("{}: the schedule equals the definition\n", path.display())
                    } else {
                        String::new()
                    };
                    notes
                        .iter()
                        .map(|note| note.render(&file))
                        .chain([right, plain(&plan)])
                        .collect()
                });
                (lint_json(&file, &plan, &found, &notes), verdict(&found).1)
            }
        };
        cases.push(object);
        exit = exit.max(ended);
    }
    console.object(|| json!({ "cases": cases }));
    exit
}

/// Reads an outside answer, which must have the output's shape and a type that can hold it.
fn outside_answer(path: &Path, plan: &Plan) -> Result<Tensor, BadInput> {
    let answer = npy::read(path).map_err(|error| BadInput::Npy(path.into(), error))?;
    if answer.shape() != plan.out.array_shape() || answer.ty().is_float() != plan.out.ty.is_float()
    {
        return Err(BadInput::Expected(
            path.into(),
            (answer.shape().into(), answer.ty()),
            (plan.out.array_shape(), plan.out.ty),
        ));
    }
    Ok(answer)
}

pub(super) fn run(console: &Console, args: args::Run) -> Result<Exit, BadInput> {
    let (file, plan) = open(&args.case)?;
    spare(args.out.as_ref(), file.sources().chain(args.expect.as_deref()))?;
    let answer = args.expect.as_deref().map(|path| outside_answer(path, &plan)).transpose()?;
    let too_large = |limit| file.error(limit, Place::Space);
    if args.definition {
        definition::affordable(&plan)
    } else {
        tilecheck_interp::fast::affordable(&plan)
    }
    .map_err(too_large)?;
    let inputs = Inputs::new(&plan).map_err(too_large)?;
    let output = match args.definition {
        true => definition::define(&plan, &inputs).map(Output::known),
        false => tilecheck_interp::run(&plan, &inputs),
    };
    let (output, ty) = (output.map_err(too_large)?, plan.out.ty);
    if let Some(path) = &args.out {
        output::write(path, |file| npy::write(&output.tensor, file))?;
    }

    let found = if args.definition { Lint::default() } else { lint_plan(&plan) };
    let notes = if args.definition { Vec::new() } else { report::lint::notes(&plan, &found) };
    let words = output.tensor.words();
    let wrong = answer.as_ref().map(|answer| {
        let bounds = definition::error_bounds(&plan, &inputs)?;
        let off = |&cell: &usize| {
            let (ours, theirs) = (words[cell], answer.words()[cell]);
            // An answer in a narrower type than the output's was rounded once more.
            let slack = if answer.ty() == Type::F16 && ty != Type::F16 {
                ours.value(ty).abs() / 1024.0
            } else {
                0.0
            };
            let near = (ours.value(ty) - theirs.value(ty)).abs() <= bounds[cell] + slack
                && theirs.value(ty).is_finite();
            !(near || compare::same(&plan, ours, theirs))
        };
        Ok((0..words.len()).filter(off).collect::<Vec<_>>())
    });
    let wrong = wrong.transpose().map_err(too_large)?;
    console.text(|| {
        let first: Vec<_> = words.iter().take(8).map(|&word| report::number(word, ty)).collect();
        let (what, more) = (
            if args.definition { "definition" } else { "schedule" },
            if words.len() > 8 { ", ..." } else { "" },
        );
        let mut text = format!(
            "the {what} of {} terms gives {ty} {:?}: {}{more}\n",
            plan.terms(),
            plan.out.shape,
            first.join(", ")
        );
        text += &if args.definition { String::new() } else { plain(&plan) };
        if let Some((wrong, answer)) = wrong.as_ref().zip(answer.as_ref()) {
            text += &match wrong.len() {
                0 => {
                    "agree (bounded): every cell is within its error bound of the expected answer\n"
                        .into()
                }
                count => format!(
                    "mismatch (bounded): {count} of {} cells are outside their error bounds\n",
                    words.len()
                ),
            };
            for &cell in wrong.iter().take(4) {
                let name = report::cell_name(Role::Out, plan.out.unravel(cell as u64));
                text += &format!(
                    "  = {name} is {}, and {} is expected\n",
                    report::number(words[cell], ty),
                    report::number(answer.words()[cell], ty)
                );
            }
        }
        text + &notes.iter().map(|note| note.render(&file)).collect::<String>()
    });
    let differs = wrong.as_ref().is_some_and(|wrong| !wrong.is_empty());
    console.object(|| {
        let mut object = lint_json(&file, &plan, &found, &notes);
        (object["shape"], object["type"], object["terms"]) =
            (json!(plan.out.shape), json!(ty), json!(plan.terms()));
        (object["comparison"], object["wrong_cells"]) =
            (json!(wrong.as_ref().map(|_| "bounded")), json!(wrong.as_ref().map(Vec::len)));
        if differs && found.diagnoses.is_empty() {
            object["verdict"] = json!(Verdict::Mismatch);
        }
        object
    });
    Ok(verdict(&found).1.max(if differs { Exit::Wrong } else { Exit::Agree }))
}

pub(super) fn explain(
    console: &Console,
    path: &Path,
    cell: &[u64],
    all: bool,
) -> Result<Exit, BadInput> {
    let (_, plan) = open(path)?;
    let explanation = tilecheck_interp::explain(&plan, cell)?;
    console.text(|| report::explain::text(&plan, &explanation, all) + &plain(&plan));
    console.object(|| report::explain::json(&plan, &explanation));
    Ok(Exit::Agree)
}

pub(super) fn show(
    console: &Console,
    path: &Path,
    html: Option<PathBuf>,
) -> Result<Exit, BadInput> {
    let (file, plan) = open(path)?;
    spare(html.as_ref(), file.sources())?;
    let too_large = |limit| file.error(limit, Place::Levels);
    let owners = crate::show::Owners::new(&plan).map_err(too_large)?;
    console.text(|| owners.text(&plan) + &plain(&plan));
    console.object(|| json!(owners));
    if let Some(path) = html {
        output::write_text(&path, &crate::show::page(&file, &plan)?)?;
    }
    Ok(Exit::Agree)
}

pub(super) fn export(
    console: &Console,
    path: &Path,
    backend: Backend,
    out: Option<PathBuf>,
) -> Result<Exit, BadInput> {
    let (file, _) = open(path)?;
    spare(out.as_ref(), file.sources())?;
    let source = crate::export::export(&file, backend)?;
    match out {
        Some(path) => output::write_text(&path, &source)?,
        None => console.text(|| source.clone()),
    }
    console.object(|| json!({ "source": source }));
    Ok(Exit::Agree)
}

pub(super) fn findings(console: &Console) -> Exit {
    let rows = crate::findings::all()
        .map(|finding| [finding.name, finding.effect().name(), finding.summary]);
    console.text(|| {
        report::table(&rows.clone().map(|row| row.map(String::from).into()).collect::<Vec<_>>())
    });
    console.object(|| json!({ "findings": rows.map(|[name, class, summary]| json!({ "name": name, "class": class, "summary": summary })).collect::<Vec<_>>() }));
    Exit::Agree
}
