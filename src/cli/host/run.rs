//! `tilecheck run`

use std::path::Path;

use itertools::Itertools;
use serde_json::json;
use tilecheck_interp::model::{Place, Role, Tensor};
use tilecheck_interp::text::npy;
use tilecheck_interp::{Inputs, Lint, Plan, TooLarge, definition, fast};

use super::outlet::Outlet;
use super::{exit_of, plain, progress};
use crate::cli::{BadInput, Console, Exit, args, open};
use crate::compare;
use crate::judge::Verdict;
use crate::report;
use crate::report::note::Note;

/// The values that are printed, and the wrong cells.
const VALUES: usize = 8;
const WRONG_CELLS: usize = 4;

/// What is computed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Definition,
    Schedule,
}

/// An answer from elsewhere, and the cells of the output that are too far from it.
struct Comparison {
    answer: Tensor,
    wrong: Vec<usize>,
}

struct Computed {
    subject: Subject,
    output: Tensor,
    comparison: Option<Comparison>,
    /// What `lint` says of the schedule. The definition has none.
    found: Lint,
    notes: Vec<Note>,
}

pub fn run(console: &Console, args: args::Run) -> Result<Exit, BadInput> {
    let (file, plan) = progress::during("reading the case", || open(&args.case))?;
    let outlet = Outlet::new(console, args.out, file.sources().chain(args.expect.as_deref()))?;
    let answer = args.expect.as_deref().map(|path| outside_answer(path, &plan)).transpose()?;
    let subject = if args.definition { Subject::Definition } else { Subject::Schedule };
    let doing = format!("adding {} terms", plan.terms());
    let computed = progress::during(&doing, || Computed::new(&plan, subject, answer));
    let computed = computed.map_err(|limit| file.error(limit, Place::Space))?;
    outlet.write(|file| npy::write(&computed.output, file))?;

    let notes = computed.notes.iter().map(|note| note.render(&file));
    outlet.text(|| computed.text(&plan) + &notes.collect::<String>());
    let wrong_cells = computed.comparison.as_ref().map(|comparison| comparison.wrong.len());
    let differs = wrong_cells.is_some_and(|count| count > 0);
    console.object(|| {
        let mut object = report::lint::json(&file, &plan, &computed.found, &computed.notes);
        object["shape"] = json!(plan.out.shape);
        object["type"] = json!(plan.out.ty);
        object["terms"] = json!(plan.terms());
        object["comparison"] = json!(wrong_cells.map(|_| "bounded"));
        object["wrong_cells"] = json!(wrong_cells);
        if differs && computed.found.diagnoses.is_empty() {
            object["verdict"] = json!(Verdict::Mismatch);
        }
        object
    });
    Ok(if differs { Exit::Wrong } else { exit_of(&computed.found) })
}

/// Reads an outside answer, which must have the output's shape and a type that can hold it.
fn outside_answer(path: &Path, plan: &Plan) -> Result<Tensor, BadInput> {
    let answer = npy::read(path).map_err(|error| BadInput::Npy(path.into(), error))?;
    let out = &plan.out;
    if answer.shape() != out.array_shape() || answer.ty().is_float() != out.ty.is_float() {
        let found = (answer.shape().into(), answer.ty());
        return Err(BadInput::Expected(path.into(), found, (out.array_shape(), out.ty)));
    }
    Ok(answer)
}

impl Computed {
    fn new(plan: &Plan, subject: Subject, answer: Option<Tensor>) -> Result<Self, TooLarge> {
        // Every limit is checked before any data is made. Error bounds loop as the definition does.
        if subject == Subject::Definition || answer.is_some() {
            definition::affordable(plan)?;
        }
        if subject == Subject::Schedule {
            fast::affordable(plan)?;
        }
        let inputs = Inputs::new(plan)?;
        let (output, found, notes) = match subject {
            Subject::Definition => {
                (definition::define(plan, &inputs)?, Lint::default(), Vec::new())
            }
            Subject::Schedule => {
                let output = tilecheck_interp::run(plan, &inputs)?.tensor;
                let found = tilecheck_interp::lint(plan);
                let notes = report::lint::notes(plan, &found);
                (output, found, notes)
            }
        };
        let mut comparison = None;
        if let Some(answer) = answer {
            let bounds = definition::error_bounds(plan, &inputs)?;
            let wrong = compare::outside_bounds(plan, &output, &answer, &bounds);
            comparison = Some(Comparison { answer, wrong });
        }
        Ok(Self { subject, output, comparison, found, notes })
    }

    fn text(&self, plan: &Plan) -> String {
        let ty = plan.out.ty;
        let words = self.output.words();
        let mut values = words.iter().take(VALUES).map(|&word| report::number(word, ty)).join(", ");
        if words.len() > VALUES {
            values += ", ...";
        }
        let gives = format!("of {} terms gives {ty} {:?}: {values}", plan.terms(), plan.out.shape);
        let mut text = match self.subject {
            Subject::Definition => format!("the definition {gives}\n"),
            Subject::Schedule => format!("the schedule {gives}\n{}", plain(plan)),
        };
        if let Some(comparison) = &self.comparison {
            text += &comparison.text(plan, &self.output);
        }
        text
    }
}

impl Comparison {
    fn text(&self, plan: &Plan, output: &Tensor) -> String {
        if self.wrong.is_empty() {
            let claim = "every cell is within its error bound of the expected answer";
            return format!("agree (bounded): {claim}\n");
        }
        let count = format!("{} of {} cells", self.wrong.len(), output.words().len());
        let mut text = format!("mismatch (bounded): {count} are outside their error bounds\n");
        for &cell in self.wrong.iter().take(WRONG_CELLS) {
            let name = report::cell_name(Role::Out, plan.out.unravel(cell as u64));
            let [ours, theirs] =
                [output, &self.answer].map(|each| report::number(each.words()[cell], plan.out.ty));
            text += &format!("  = {name} is {ours}, and {theirs} is expected\n");
        }
        text
    }
}
