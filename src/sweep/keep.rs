//! The cases that a sweep saves: new failures, wrong predictions and slow cases.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tilecheck_kernels::Backend;

use crate::judge::{Comparison, Judgement, Subject, Verdict};
use crate::output::{self, WriteError};
use crate::probe::DeviceInfo;
use crate::saved;

/// Whether the DSL refused, or panicked on, a case that it should have taken.
pub fn is_unpredicted_refusal(judgement: &Judgement) -> bool {
    judgement.verdict == Verdict::Refused && judgement.misprediction.is_some()
}

/// Whether a case fails its sweep.
pub fn fails_a_sweep(judgement: &Judgement) -> bool {
    judgement.is_new_failure() || is_unpredicted_refusal(judgement)
}

/// What two saved cases share if they may have one cause.
fn cause(judgement: &Judgement) -> String {
    if is_unpredicted_refusal(judgement) {
        "unpredicted-refusal".into()
    } else {
        judgement.signature()
    }
}

/// A case that is worth saving.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Notable {
    /// Its number in its batch.
    pub number: u64,
    pub cause: String,
    pub subject: Subject,
    pub judgement: Judgement,
}

impl Notable {
    /// The case, if its judgement makes it worth saving.
    pub fn of(number: u64, subject: &Subject, judgement: Judgement) -> Option<Self> {
        let is_notable = judgement.is_new_failure()
            || judgement.misprediction.is_some()
            || judgement.verdict == Verdict::Slow;
        is_notable.then(|| Self {
            number,
            cause: cause(&judgement),
            subject: subject.clone(),
            judgement,
        })
    }
}

/// What a report says of a saved case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Saved {
    /// What it has in common with others of the same cause.
    pub cause: String,
    pub backend: Backend,
    /// The case as it was drawn.
    pub file: PathBuf,
    /// The case as it was shrunk.
    pub shrunk: Option<PathBuf>,
    /// The judgement of the smaller of the two.
    pub judgement: Judgement,
    /// The text of [`Self::file`], if the file could not be written.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unwritten: Option<String>,
}

impl Saved {
    /// The file that is best to look at.
    pub fn smallest(&self) -> &Path {
        self.shrunk.as_ref().unwrap_or(&self.file)
    }
}

/// Writes the cases of one device's sweep to a folder.
pub struct Keeper<'a> {
    pub folder: &'a Path,
    pub device: &'a DeviceInfo,
    pub comparison: Option<Comparison>,
}

impl Keeper<'_> {
    fn text(&self, subject: &Subject, judgement: &Judgement) -> String {
        saved::text(&subject.case, judgement, self.device, self.comparison, subject.oracle)
    }

    /// Writes a case as it was drawn. If that fails, the report holds its text.
    pub fn save(&self, notable: &Notable) -> (Saved, Result<(), WriteError>) {
        let Notable { cause, subject, judgement, .. } = notable;
        let backend = self.device.backend;
        let hash = saved::hash(subject.case.to_string()) as u32;
        let file = self.folder.join(format!("{backend}-{cause}-{hash:08x}.toml"));
        let text = self.text(subject, judgement);
        let written = output::write_text(&file, &text);
        let saved = Saved {
            cause: cause.clone(),
            backend,
            file,
            shrunk: None,
            judgement: judgement.clone(),
            unwritten: written.is_err().then_some(text),
        };
        (saved, written)
    }

    /// Writes the shrunk form of a saved case beside it.
    pub fn save_shrunk(
        &self,
        saved: &mut Saved,
        subject: &Subject,
        judgement: Judgement,
    ) -> Result<(), WriteError> {
        let file = saved.file.with_extension("min.toml");
        output::write_text(&file, &self.text(subject, &judgement))?;
        saved.shrunk = Some(file);
        saved.judgement = judgement;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::{Family, sample};
    use crate::sweep::tally::Tally;

    #[test]
    fn an_acceptance_that_was_not_predicted_is_saved_and_counted_and_fails_nothing() {
        let mut judgement = Judgement::new(Verdict::Agree, None);
        judgement.misprediction = Some("accepted, and expected to be refused".into());
        let mut tally = Tally::default();
        tally.count_case(Family::Matmul, &judgement, &[]);
        assert_eq!(tally.mispredictions.len(), 1);
        assert_eq!(tally.new_failures(), 0);
        assert!(!fails_a_sweep(&judgement));
        let notable = Notable::of(0, &sample(0, None).into(), judgement);
        assert_eq!(notable.unwrap().cause, "mispredicted");
    }
}
