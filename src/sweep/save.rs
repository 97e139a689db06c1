//! Saves a failure, shrinks it, and saves that too.

use std::path::Path;
use std::time::{Duration, Instant};

use tilecheck_interp::CaseFile;
use tilecheck_interp::model::Case;
use tilecheck_interp::text::npy;

use crate::judge::{Judgement, Options, Oracle, Subject};
use crate::output::{self, WriteError};
use crate::shrink;
use crate::symptom::Symptom;
use crate::worker::Worker;

pub fn save(
    path: &Path,
    case: &Case,
    judgement: &Judgement,
    worker: &Worker,
    options: Options,
) -> Result<(), WriteError> {
    output::write_text(
        path,
        &crate::saved::text(case, judgement, &worker.info, options.comparison, Oracle::Dsl),
    )
}

/// Saves a case as it was launched, and moves the device's output from `judgement` to a file.
pub fn record(
    folder: &Path,
    file: &CaseFile,
    judgement: &mut Judgement,
    worker: &Worker,
    options: Options,
) -> Result<(), WriteError> {
    let Some(found) = judgement.output.take() else { return Ok(()) };
    let stem = file.path().and_then(Path::file_stem).unwrap_or_default().display();
    let name =
        format!("{stem}-{}-{:08x}.npy", worker.info.backend, super::hash(file.case()) as u32);
    let path = folder.join(name);
    output::write(&path, |file| npy::write(&found, file))?;
    save(&path.with_extension("toml"), file.case(), judgement, worker, options)
}

/// The simplest case found within `budget` that fails as `case` does.
pub fn minimise(
    worker: &mut Worker,
    mut case: Case,
    judgement: &Judgement,
    options: Options,
    budget: Duration,
) -> Case {
    let (start, signature) = (Instant::now(), judgement.signature());
    // After a step, the search goes on from the same place in the new list, and wraps round.
    let (mut at, mut candidates) = (0, shrink::candidates(&case));
    let mut untried = candidates.len();
    while untried > 0 && start.elapsed() < budget {
        at %= candidates.len();
        let subject = Subject::from(candidates[at].clone());
        if lints_alike(&subject.case, judgement)
            && fails_alike(worker, &subject, judgement, &signature, options)
        {
            case = subject.case;
            candidates = shrink::candidates(&case);
            untried = candidates.len();
        } else {
            (at, untried) = (at + 1, untried - 1);
        }
    }
    case
}

/// The schedule's own faults cost no compilation to find, so they are compared first.
fn lints_alike(case: &Case, judgement: &Judgement) -> bool {
    tilecheck_interp::Plan::new(case)
        .is_ok_and(|plan| tilecheck_interp::lint(&plan).kinds() == judgement.diagnoses)
}

fn fails_alike(
    worker: &mut Worker,
    subject: &Subject,
    judgement: &Judgement,
    signature: &str,
    options: Options,
) -> bool {
    if !judgement.diagnoses.is_empty()
        && judgement.mismatch.is_none()
        && judgement.comparison.is_some()
    {
        // The device agreed with the wrong schedule, so it has nothing more to say.
        let symptoms: Vec<_> =
            judgement.diagnoses.iter().copied().map(Symptom::Diagnosis).collect();
        let known = |plan| {
            crate::findings::recognise(&plan, &worker.info, &symptoms)
                .map(|found| found.name.into())
        };
        return tilecheck_interp::Plan::new(&subject.case)
            .is_ok_and(|plan| known(plan) == judgement.known);
    }
    let Ok(tried) = worker.check_one(subject, options) else { return false };
    tried.signature() == signature && tried.mispredicted == judgement.mispredicted
}
