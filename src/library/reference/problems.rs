//! A strategy together with the reference function that knows its problems' answers.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};
use std::ops::RangeInclusive;
use std::sync::Arc;

use ndarray::ArrayD;
use proptest::strategy::Strategy;

use super::declaration::{Declared, Variation};
use super::declare::{Reference, declare};
use super::layout::{Allowed, Layout};
use super::service::{Closure, ReferenceService};
use crate::library::strategy::Sizes;
use crate::library::tree::Drawn;

type Function<P> = Arc<dyn Fn(&P, &mut Reference) + Send + Sync>;

/// Problems to give a [`Check`](crate::Check): a strategy that draws them, a reference function
/// that declares each one's buffers and answer, and the layouts that the kernel takes.
#[must_use = "problems do nothing until a check is run on them"]
pub struct Problems<S: Strategy> {
    strategy: S,
    reference: Function<S::Value>,
    layouts: Allowed,
}

/// The inputs of one problem and its right outputs, by name, for holding a reference to another.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Evaluation {
    /// The values of each input.
    pub inputs: BTreeMap<String, ArrayD<f64>>,
    /// The reference's values of each output, before they are rounded to its type.
    pub outputs: BTreeMap<String, ArrayD<f64>>,
}

impl<S: Strategy> Problems<S> {
    /// The problems of any proptest strategy. Every buffer draws any [`Layout`] that suits it.
    pub fn new(
        strategy: S,
        reference: impl Fn(&S::Value, &mut Reference) + Send + Sync + 'static,
    ) -> Self {
        Self { strategy, reference: Arc::new(reference), layouts: Allowed::default() }
    }

    /// Draws only these layouts, for each buffer that [`Self::layouts_of`] does not name.
    pub fn layouts(mut self, layouts: &[Layout]) -> Self {
        self.layouts.by_default = layouts.into();
        self
    }

    /// Draws only these layouts for the buffer called `name`.
    pub fn layouts_of(mut self, name: &str, layouts: &[Layout]) -> Self {
        self.layouts.by_name.insert(name.into(), layouts.into());
        self
    }

    /// Pairs each problem with a choice of the kernel's own, such as a tile size.
    pub fn with<C: Strategy>(self, choices: C) -> Problems<(S, C)>
    where
        S::Value: 'static,
    {
        let Self { strategy, reference: function, layouts } = self;
        let reference = move |(problem, _): &(S::Value, C::Value), reference: &mut Reference| {
            function(problem, reference);
        };
        Problems { layouts, ..Problems::new((strategy, choices), reference) }
    }

    /// The strategy that draws the problems.
    pub fn strategy(&self) -> &S {
        &self.strategy
    }

    /// Runs the reference alone, on the values that `seed` gives one problem.
    ///
    /// # Errors
    /// If the reference function panics, or misuses its [`Reference`].
    pub fn evaluate(&self, problem: &S::Value, seed: u64) -> Result<Evaluation, ReferenceError> {
        let function = |reference: &mut Reference| (self.reference)(problem, reference);
        let declaration = declare(function, Variation { seed, plain: u8::MAX }, &self.layouts);
        let mut evaluation = Evaluation::default();
        for buffer in declaration.map_err(ReferenceError)?.buffers {
            let Declared { name, shape, format, before, expected, .. } = buffer;
            let array = |cells| ArrayD::from_shape_vec(&shape[..], cells).unwrap_or_default();
            if let Some(bits) = before {
                let cells = bits.into_iter().map(|bits| format.decode(bits)).collect();
                evaluation.inputs.insert(name.clone(), array(cells));
            }
            if let Some(expected) = expected {
                evaluation.outputs.insert(name, array(expected.values));
            }
        }
        Ok(evaluation)
    }

    /// A strategy for the problems, each with the seed of its values and layouts.
    pub(in crate::library) fn varied(&self) -> (Drawn<Variation>, &S) {
        let variations = Drawn::new(
            |draw, _| Some(Variation { seed: draw.any() >> 32, plain: 0 }),
            Variation::simpler,
        );
        (variations, &self.strategy)
    }

    pub(in crate::library) fn service<'a>(
        &'a self,
        closure: &'a Closure<'a, S::Value>,
    ) -> ReferenceService<'a, S::Value> {
        ReferenceService { reference: &*self.reference, layouts: &self.layouts, closure }
    }
}

/// What is wrong with a reference function: it panicked, or misused its [`Reference`].
#[derive(Clone, Debug, thiserror::Error)]
#[error(transparent)]
pub struct ReferenceError(super::declaration::Mistake);

impl<P: Clone + Debug> Problems<Sizes<P>> {
    /// Keeps the size called `name` within these bounds. See [`Sizes::bounds`].
    pub fn bounds(self, name: &str, bounds: RangeInclusive<usize>) -> Self {
        Self { strategy: self.strategy.bounds(name, bounds), ..self }
    }

    /// Keeps the size called `name` a multiple of `multiple`. See [`Sizes::multiple_of`].
    pub fn multiple_of(self, name: &str, multiple: usize) -> Self {
        Self { strategy: self.strategy.multiple_of(name, multiple), ..self }
    }

    /// Also draws a field from some options, such as its types. See [`Sizes::choice`].
    pub fn choice<T: Clone + Send + Sync + 'static>(
        self,
        field: impl Fn(&mut P) -> &mut T + Send + Sync + 'static,
        options: impl IntoIterator<Item = T>,
    ) -> Self {
        Self { strategy: self.strategy.choice(field, options), ..self }
    }

    /// Edits each problem once it is drawn, as to fix a choice that the kernel does not offer.
    pub fn fix(self, edit: impl Fn(&mut P) + Send + Sync + 'static) -> Self {
        Self { strategy: self.strategy.fix(edit), ..self }
    }

    /// Gives only problems that meet a requirement, by drawing again.
    pub fn requiring(self, holds: impl Fn(&P) -> bool + Send + Sync + 'static) -> Self {
        Self { strategy: self.strategy.requiring(holds), ..self }
    }
}

impl<S: Strategy + Clone> Clone for Problems<S> {
    fn clone(&self) -> Self {
        let reference = Arc::clone(&self.reference);
        Self { strategy: self.strategy.clone(), reference, layouts: self.layouts.clone() }
    }
}

impl<S: Strategy> Debug for Problems<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Problems").field("strategy", &self.strategy).finish_non_exhaustive()
    }
}
