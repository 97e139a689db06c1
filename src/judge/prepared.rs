//! One case made ready for one device: its data, its expected output and its comparison.

use tilecheck_interp::explain::point_of;
use tilecheck_interp::limits::TooLarge;
use tilecheck_interp::model::{Case, DataStyle, Monoid, Profile, Tensor, Word};
use tilecheck_interp::plan::Start;
use tilecheck_interp::point::Point;
use tilecheck_interp::{Inputs, Invalid, Output, Plan, data, definition, lint};

use super::oracle::Oracle;
use super::ordering::{self, Unpredictable};
use super::poison::Poison;
use super::verdict::Comparison;
use crate::compare::{self, WRITERS};
use crate::probe::DeviceInfo;

/// Past this many terms, a clean schedule's fast run stands in for the definition's slow loop.
const DEFINED_TERMS: u64 = 1 << 20;

/// A case that cannot be tried at all.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unprepared {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error("`exact-data` does not apply: the case's own values do not add exactly")]
    Inexact,
    #[error("`tolerance` does not apply: only a reference function states one")]
    NoTolerance,
    #[error("`{0}` does not apply: {1}")]
    Unpredictable(Comparison, Unpredictable),
}

/// A case with its data, and what its launch must give.
pub struct PreparedCase {
    pub plan: Plan,
    pub inputs: Inputs,
    pub oracle: Oracle,
    pub comparison: Comparison,
    pub expected: Output,
    /// How far each cell may be off, under `bounded`.
    bounds: Option<Vec<f64>>,
}

/// Roughly how many elementary operations a plan asks of a right kernel.
pub fn work(plan: &Plan) -> u64 {
    plan.terms().saturating_add(plan.out.cells())
}

/// Whether some input, or some level of scales, is left for tilecheck to generate.
pub fn has_generated_values(case: &Case) -> bool {
    case.inputs().flat_map(|(_, input)| input.with_scales()).any(|each| each.values.is_none())
}

/// The data to try first: the case's own style, as far as the comparison and the device allow it.
fn first_style(stated: DataStyle, wanted: Option<Comparison>, device: &Profile) -> DataStyle {
    // An addition that is dropped flushes nothing, so there a subnormal may go either way.
    let subnormals_are_unsure = !device.literal && !device.subnormals;
    match (wanted, stated) {
        (Some(Comparison::ExactData), _) => DataStyle::Exact,
        (Some(_), DataStyle::Exact) => DataStyle::Ordinary,
        (_, DataStyle::Wide | DataStyle::Special) if subnormals_are_unsure => DataStyle::Ordinary,
        (_, DataStyle::Special) if !device.specials => DataStyle::Wide,
        (_, style) => style,
    }
}

fn expected_output(plan: &Plan, inputs: &Inputs, oracle: Oracle) -> Result<Output, TooLarge> {
    if oracle.follows_the_schedule() || (plan.terms() > DEFINED_TERMS && lint(plan).is_clean()) {
        tilecheck_interp::run(plan, inputs)
    } else {
        Ok(Output::known(definition::define(plan, inputs)?))
    }
}

/// Whether a known cell is infinite or NaN, on a device that promises neither.
fn has_unpromised_value(plan: &Plan, expected: &Output) -> bool {
    if !plan.out.ty.is_float() || plan.profile.specials {
        return false;
    }
    let is_special = |(cell, word): (u64, &Word)| {
        !word.f32().is_finite()
            && *word != data::poison(plan.out.ty)
            && expected.unknown.binary_search(&cell).is_err()
    };
    (0..).zip(expected.tensor.words()).any(is_special)
}

/// Whether atomic adds stay exact too. A wrong schedule may add more than the definition does.
fn addends_are_exact(plan: &Plan, expected: &Output) -> bool {
    if !plan.out.ty.is_float() || plan.case().op.monoid() != Monoid::Sum {
        return true;
    }
    let limit = data::exact_limit(plan);
    let size = |word: &Word| f64::from(word.f32().abs());
    expected.addends.values().all(|parts| parts.iter().map(size).sum::<f64>() <= limit)
}

/// The strongest comparison that applies, or the one that is `wanted`. `ordered` is the one that
/// arbitrary data allows.
fn choose(
    wanted: Option<Comparison>,
    is_exact: bool,
    ordered: Result<Comparison, Unpredictable>,
) -> Result<Comparison, Unprepared> {
    match wanted {
        None | Some(Comparison::ExactData) if is_exact => Ok(Comparison::ExactData),
        None => Ok(ordered.unwrap_or(Comparison::Bounded)),
        Some(Comparison::ExactData) => Err(Unprepared::Inexact),
        Some(wanted @ Comparison::Modelled) => {
            ordered.map_err(|reason| Unprepared::Unpredictable(wanted, reason))
        }
        Some(wanted @ Comparison::OneOf) => {
            ordered.and(Ok(wanted)).map_err(|reason| Unprepared::Unpredictable(wanted, reason))
        }
        Some(wanted @ Comparison::Bounded) => Ok(wanted),
        Some(Comparison::Tolerance) => Err(Unprepared::NoTolerance),
    }
}

/// What came of preparing a case with one style of data.
enum Attempt {
    Ready(Box<PreparedCase>),
    /// This tamer style would allow a stronger comparison.
    Retry(DataStyle),
}

impl PreparedCase {
    /// Prepares a case. Data that it does not give is chosen for the strongest comparison that
    /// applies, or for the one that is `wanted`.
    pub fn new(
        case: &Case,
        device: &DeviceInfo,
        wanted: Option<Comparison>,
        oracle: Oracle,
    ) -> Result<Self, Unprepared> {
        let mut case = device.adopt(case);
        case.generate = first_style(case.generate, wanted, &device.arithmetic);
        loop {
            match Self::attempt(&case, device, wanted, oracle)? {
                Attempt::Ready(prepared) => return Ok(*prepared),
                Attempt::Retry(style) => case.generate = style,
            }
        }
    }

    fn attempt(
        case: &Case,
        device: &DeviceInfo,
        wanted: Option<Comparison>,
        oracle: Oracle,
    ) -> Result<Attempt, Unprepared> {
        let is_generated = has_generated_values(case);
        let may_turn_exact = is_generated && wanted.is_none() && case.generate != DataStyle::Exact;

        let plan = Plan::new(case)?;
        let mut order = if oracle.follows_the_schedule() {
            ordering::check(&plan, device)
        } else {
            Err(Unpredictable::NoSchedule)
        };
        if order.is_err() && may_turn_exact {
            return Ok(Attempt::Retry(DataStyle::Exact));
        }

        let inputs = Inputs::new(&plan)?;
        let expected = expected_output(&plan, &inputs, oracle)?;
        let writers = expected.addends.values().map(Vec::len).max().unwrap_or(1);
        if writers > WRITERS {
            order = order.and(Err(Unpredictable::ManyWriters));
        }
        let overflows = has_unpromised_value(&plan, &expected);
        if overflows && is_generated && case.generate == DataStyle::Wide {
            return Ok(Attempt::Retry(DataStyle::Ordinary));
        }
        if may_turn_exact && (overflows || order.is_err()) {
            return Ok(Attempt::Retry(DataStyle::Exact));
        }

        let could_be_exact = case.generate == DataStyle::Exact || !is_generated || order.is_err();
        let is_exact = could_be_exact
            && definition::is_exact(&plan, &inputs)
            && addends_are_exact(&plan, &expected);
        // Two addends commute, unless the output holds something first.
        let addends = writers + usize::from(plan.start() == Start::Values);
        let order_shows = addends > 2 && plan.out.ty.is_float();
        let ordered = if order_shows { Comparison::OneOf } else { Comparison::Modelled };
        let comparison = choose(wanted, is_exact, order.and(Ok(ordered)))?;
        let bounds = if comparison == Comparison::Bounded {
            Some(definition::error_bounds(&plan, &inputs)?)
        } else {
            None
        };
        Ok(Attempt::Ready(Box::new(Self { plan, inputs, oracle, comparison, expected, bounds })))
    }

    /// The case with every value that replaying it needs.
    pub fn replayable(&self) -> Case {
        let mut case = self.plan.stated().clone();
        if self.oracle == Oracle::Definition {
            case.levels.clear();
        }
        for (input, layout) in self.plan.inputs.iter().enumerate() {
            let Some(operand) = case.operand_mut(layout.role) else { continue };
            operand.shape = Some(layout.shape.clone());
            operand.values = Some(self.inputs.tensors()[input].clone());
            let scales =
                itertools::izip!(&mut operand.scales, &layout.scales, self.inputs.scales(input));
            for (scale, layout, tensor) in scales {
                scale.shape = Some(layout.shape.clone());
                scale.values = Some(tensor.clone());
            }
        }
        case.seed = 0;
        case.generate = DataStyle::default();
        case
    }

    /// What the output holds before a launch.
    pub fn before(&self, poison: Poison) -> Tensor {
        let plan = &self.plan;
        if plan.start() == Start::Poison && poison == Poison::Finite {
            data::tabulate(&plan.out, |_| poison.word(plan.case().op, plan.out.ty))
        } else {
            data::tabulate(&plan.out, |cell| data::initial(plan, cell))
        }
    }

    /// The point of the space whose cell this is. A buffer may be larger than the space.
    pub fn point(&self, cell: u64) -> Option<Point> {
        point_of(&self.plan, cell).filter(|point| self.plan.holds(&self.plan.kept, point))
    }

    /// Whether a cell is a scaled sum of zero, and `found` is zero too. A negative scale gives it a
    /// sign that depends on whether it multiplies the whole sum or each part.
    fn is_another_zero(&self, cell: u64, found: Word) -> bool {
        let ty = self.plan.out.ty;
        let wanted = self.expected.tensor.words()[cell as usize];
        self.plan.scalings().next().is_some() && wanted.value(ty) == 0.0 && found.value(ty) == 0.0
    }

    /// The cells of `found` that are wrong, after a launch on `before`.
    pub fn differences(&self, before: &Tensor, found: &Tensor) -> Vec<u64> {
        let mut wrong =
            compare::differences(&self.plan, &self.expected, before, found, self.bounds.as_deref());
        if !self.oracle.follows_the_schedule() {
            // Where no term decides a cell, kernels rightly differ.
            let is_also_right = |cell: u64| {
                let value = found.words()[cell as usize];
                let is_untouched = value == before.words()[cell as usize];
                let other = definition::alternative(&self.plan, &self.inputs, cell);
                (is_untouched && self.point(cell).is_none())
                    || self.is_another_zero(cell, value)
                    || compare::same(&self.plan, other, value)
            };
            wrong.retain(|&cell| !is_also_right(cell));
        }
        wrong
    }
}
