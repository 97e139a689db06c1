//! A probe's launches, and the search for the arithmetic that gives their bits.

use tilecheck_interp::model::{Case, DataStyle, Profile, Tensor, Word};
use tilecheck_interp::{FileError, Inputs, Invalid, Plan, TooLarge, data, interpret};
use tilecheck_kernels::{Device, Failure, General, Job};

use crate::compare;

/// Why a probe found nothing. Each message follows "the probe of X".
#[derive(Debug, thiserror::Error)]
pub(super) enum ProbeError {
    #[error("fit no model")]
    NoModel,
    #[error("did not run ({0})")]
    Launch(#[from] Failure),
    #[error("is no case ({0})")]
    Text(#[from] Box<FileError>),
    #[error("is invalid ({0})")]
    Invalid(#[from] Invalid),
    #[error("is too large ({0})")]
    TooLarge(#[from] TooLarge),
}

/// Reads a probe's case.
pub(super) fn parse(text: &str) -> Result<Case, ProbeError> {
    Ok(format!("format = 1\n{text}").parse().map_err(Box::new)?)
}

/// The device's output for a case.
pub(super) fn launch(device: &Device, case: &Case) -> Result<Tensor, ProbeError> {
    let plan = Plan::new(case)?;
    let inputs = Inputs::new(&plan)?;
    let before = data::tabulate(&plan.out, |cell| data::initial(&plan, cell));
    let job = Job {
        index: 0,
        case: plan.case(),
        inputs: &inputs.in_launch_order(),
        before: &before,
        poison: &data::poison,
    };
    let mut readbacks = tilecheck_kernels::submit(device.client(), &General, &[job]).read()?;
    Ok(readbacks.remove(0)?.out)
}

/// Launches of one case under several seeds and kinds of data, with their outputs.
pub(super) struct Samples(Vec<(Case, Tensor)>);

impl Samples {
    pub fn new(
        device: &Device,
        base: &Case,
        styles: &[DataStyle],
        seeds: u64,
    ) -> Result<Self, ProbeError> {
        let mut samples = Vec::new();
        for (&style, seed) in itertools::iproduct!(styles, 0..seeds) {
            let mut case = base.clone();
            case.generate = style;
            case.seed = seed;
            let found = launch(device, &case)?;
            samples.push((case, found));
        }
        Ok(Self(samples))
    }

    /// Whether the interpreter, under `profile`, gives the device's bits wherever it promises any.
    pub fn fit(&self, profile: &Profile) -> bool {
        self.0.iter().all(|(case, found)| {
            let mut case = case.clone();
            case.arithmetic = Some(profile.clone());
            let Ok(plan) = Plan::new(&case) else { return false };
            let agrees = |(&wanted, &found): (&Word, &Word)| {
                let is_unpromised = !profile.specials && !wanted.f32().is_finite();
                is_unpromised || compare::same(&plan, wanted, found)
            };
            let expected = Inputs::new(&plan).and_then(|inputs| interpret(&plan, &inputs));
            expected
                .is_ok_and(|expected| expected.tensor.words().iter().zip(found.words()).all(agrees))
        })
    }

    /// Applies to `profile` the first of some choices under which the samples fit.
    pub fn settle<T>(
        &self,
        profile: &mut Profile,
        choices: impl IntoIterator<Item = T>,
        apply: impl Fn(&mut Profile, T),
    ) -> Result<(), ProbeError> {
        for choice in choices {
            let mut candidate = profile.clone();
            apply(&mut candidate, choice);
            if self.fit(&candidate) {
                *profile = candidate;
                return Ok(());
            }
        }
        Err(ProbeError::NoModel)
    }
}
