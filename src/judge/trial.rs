//! One case made ready for one device: its data, its expected output and its comparison.

use tilecheck_interp::limits::TooLarge;
use tilecheck_interp::model::{
    Boundary, Case, Combine, DataStyle, HalfRounding, Monoid, Op, Tensor, Type, Word,
};
use tilecheck_interp::plan::layout::Coordinate;
use tilecheck_interp::plan::level::Scope;
use tilecheck_interp::plan::{Form, Start, UnitShare};
use tilecheck_interp::{Inputs, Invalid, Output, Plan, arith, data, definition, lint};
use tilecheck_kernels::{Failure, Readback};

use super::compare::{self, WRITERS};
use super::{Comparison, Judgement, Mismatch, Verdict};
use crate::probe::DeviceInfo;

/// A case that cannot be tried at all.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Untriable {
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error("`{0}` does not apply: {1}")]
    Comparison(Comparison, &'static str),
}

/// What a launch's margins, gaps, workspaces and output are filled with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Poison {
    /// What no operation can hide: NaN, or for `min` and `max` the value that wins.
    Loud,
    /// A finite value, which an atomic add changes.
    Finite,
}

impl Poison {
    pub fn word(self, op: Op, ty: Type) -> Word {
        match (self, op.monoid()) {
            (Self::Loud, Monoid::Min) => arith::identity(Monoid::Max, ty),
            (Self::Loud, Monoid::Max) => arith::identity(Monoid::Min, ty),
            // A NaN's bits pass through a sum, so they must not be those of an unwritten output.
            (Self::Loud, _) if ty.is_float() => Word::from_f32(-data::poison(ty).f32()),
            (Self::Loud, _) => data::poison(ty),
            (Self::Finite, _) => arith::cast(Word::from_f32(-54_016.0), Type::F32, ty),
        }
    }
}

pub struct Trial {
    pub plan: Plan,
    pub inputs: Inputs,
    pub comparison: Comparison,
    pub expected: Output,
    /// Whether the kernel's schedule is the case's. If not, it is held to the definition.
    pub scheduled: bool,
    bounds: Option<Vec<f64>>,
}

/// Whether the device's roundings are known for every addition that a plan makes.
fn is_ordered(plan: &Plan, device: &DeviceInfo) -> bool {
    let (profile, rounds) =
        (&plan.profile, matches!(plan.case().op.monoid(), Monoid::Sum | Monoid::Prod));
    let known = |ty| match ty {
        Type::F16 => profile.f16 != HalfRounding::Unknown,
        Type::Bf16 => profile.bf16 != HalfRounding::Unknown,
        _ => true,
    };
    let leaf =
        if plan.has_fragments() { plan.block_model().is_some() } else { known(plan.sum_type) };
    let folds = plan.unit_share != UnitShare::Plane
        || profile.plane_butterfly && (profile.literal || fills_the_plane(plan))
        || !rounds;
    let many_atomics = plan.case().kernel.combine == Combine::Atomic && plan.terms() >= 1 << 26;
    plan.sum_type == Type::I32 && plan.out.ty == Type::I32
        || device.modelled
            && leaf
            && folds
            && !many_atomics
            && (profile.literal || !may_fuse_anew(plan) && !repeats_a_read(plan))
            && (plan.has_fragments() || known(plan.out.ty))
}

/// Whether atomic adds stay exact too. A wrong schedule may add more than the definition does.
fn addends_are_exact(plan: &Plan, expected: &Output) -> bool {
    let limit = data::exact_limit(plan);
    let size = |word: &Word| f64::from(word.f32().abs());
    let rounds = plan.out.ty.is_float() && plan.case().op.monoid() == Monoid::Sum;
    !rounds || expected.addends.values().all(|parts| parts.iter().map(size).sum::<f64>() <= limit)
}

/// Whether every unit of a plane has a part in each of its folds.
fn fills_the_plane(plan: &Plan) -> bool {
    let mut cuts = plan
        .levels()
        .iter()
        .filter(|level| level.scope == Scope::Unit)
        .flat_map(|level| &level.cuts);
    plan.partitioning.lanes == u64::from(plan.profile.plane)
        && cuts.all(|cut| cut.tiles.is_multiple_of(cut.instances))
}

/// Whether a sum from zero is added on, where a compiler that drops the zero can fuse anew.
fn may_fuse_anew(plan: &Plan) -> bool {
    let terms = plan.partitioning.leaf.volume(&plan.contracted);
    plan.case().op == Op::SumProd
        && match plan.form {
            Form::Runs(_) => true,
            Form::Lanes(width) | Form::KeptLanes(width) => terms == width,
            Form::Chain | Form::Lines(_) => terms == 1 && plan.unit_share.reduces(),
        }
}

/// Whether a compiler can tell that two terms of a reduction read one cell, and so regroup them.
fn repeats_a_read(plan: &Plan) -> bool {
    let repeats = |each: &Coordinate| {
        let clamps = each.compiled == Boundary::Clamp && each.map.offset.value < 0;
        let summed = each.map.axes().any(|axis| plan.contracted.contains(&axis));
        summed && !each.map.is_dynamic() && (clamps || each.map.divides_by() > 1)
    };
    matches!(plan.case().op, Op::Sum | Op::Prod) && plan.inputs[0].coordinates.iter().any(repeats)
}

impl Trial {
    /// Prepares a case. Data that it does not give is chosen for the strongest comparison that
    /// applies, or for the one that is `wanted`.
    pub fn new(
        case: &Case,
        device: &DeviceInfo,
        wanted: Option<Comparison>,
        own_kernel: bool,
    ) -> Result<Self, Untriable> {
        let mut case = case.clone();
        case.arithmetic = Some(device.arithmetic.clone());
        let generated = case.inputs().any(|(_, input)| input.values.is_none());
        let scheduled = own_kernel || !case.levels.is_empty();
        case.generate = match (wanted, case.generate) {
            (Some(Comparison::ExactData), _) => DataStyle::Exact,
            (Some(_), DataStyle::Exact) => DataStyle::Ordinary,
            // An addition that is dropped flushes nothing, so there a subnormal may go either way.
            (_, DataStyle::Wide | DataStyle::Special)
                if !device.arithmetic.literal && !device.arithmetic.subnormals =>
            {
                DataStyle::Ordinary
            }
            (_, DataStyle::Special) if !device.arithmetic.specials => DataStyle::Wide,
            (_, style) => style,
        };
        loop {
            let plan = Plan::new(&case)?;
            let mut ordered = scheduled && is_ordered(&plan, device);
            let adaptable = generated && wanted.is_none() && case.generate != DataStyle::Exact;
            if !ordered && adaptable {
                case.generate = DataStyle::Exact;
                continue;
            }
            let inputs = Inputs::new(&plan)?;
            let expected = match scheduled || plan.terms() > 1 << 20 && lint(&plan).is_clean() {
                true => tilecheck_interp::run(&plan, &inputs)?,
                false => Output::known(definition::define(&plan, &inputs)?),
            };
            let writers = expected.addends.values().map(Vec::len).max().unwrap_or(1);
            let special = |(cell, word): (u64, &Word)| {
                !word.f32().is_finite()
                    && *word != data::poison(plan.out.ty)
                    && expected.unknown.binary_search(&cell).is_err()
            };
            let unpromised = plan.out.ty.is_float()
                && !plan.profile.specials
                && (0..).zip(expected.tensor.words()).any(special);
            ordered &= writers <= WRITERS;
            if generated && unpromised && case.generate == DataStyle::Wide {
                case.generate = DataStyle::Ordinary;
                continue;
            }
            if adaptable && (unpromised || !ordered) {
                case.generate = DataStyle::Exact;
                continue;
            }
            let exact = (case.generate == DataStyle::Exact || !generated || !ordered)
                && definition::is_exact(&plan, &inputs)
                && addends_are_exact(&plan, &expected);
            // Two addends commute, unless the output holds something first.
            let reorders =
                writers + usize::from(plan.start() == Start::Values) > 2 && plan.out.ty.is_float();
            let comparison = choose(wanted, exact, ordered, reorders)?;
            let bounds = (comparison == Comparison::Bounded)
                .then(|| definition::error_bounds(&plan, &inputs))
                .transpose()?;
            return Ok(Self { plan, inputs, comparison, expected, scheduled, bounds });
        }
    }

    /// The case with every value that replaying it needs.
    pub fn replayable(&self) -> Case {
        let mut case = self.plan.stated().clone();
        if !self.scheduled {
            case.levels.clear();
        }
        for (layout, tensor) in self.plan.inputs.iter().zip(self.inputs.tensors()) {
            if let Some(operand) = case.operand_mut(layout.role) {
                (operand.shape, operand.values) =
                    (Some(layout.shape.clone()), Some(tensor.clone()));
            }
        }
        (case.seed, case.generate) = Default::default();
        case
    }

    /// What the output holds before a launch.
    pub fn before(&self, poison: Poison) -> Tensor {
        let (plan, out) = (&self.plan, &self.plan.out);
        match (plan.start(), poison) {
            (Start::Poison, Poison::Finite) => {
                data::tabulate(out, |_| poison.word(plan.case().op, out.ty))
            }
            _ => data::tabulate(out, |cell| data::initial(plan, cell)),
        }
    }

    /// The cells of `found` that are wrong, after a launch on `before`.
    pub fn differences(&self, before: &Tensor, found: &Tensor) -> Vec<u64> {
        let mut wrong =
            compare::differences(&self.plan, &self.expected, before, found, self.bounds.as_deref());
        if !self.scheduled {
            // The definition puts the identity in cells outside the space, where a kernel writes nothing.
            let untouched =
                |&cell: &u64| found.words()[cell as usize] == before.words()[cell as usize];
            wrong.retain(|cell| {
                !untouched(cell) || super::mismatch::point(&self.plan, *cell).is_some()
            });
        }
        wrong
    }

    /// Judges one launch, apart from the schedule's own faults. `explains` looks for a cause.
    pub fn judge(
        &self,
        before: &Tensor,
        result: Result<Readback, Failure>,
        explains: bool,
    ) -> Judgement {
        let readback = match result {
            Ok(readback) => readback,
            Err(Failure::Refused(reason)) => return Judgement::new(Verdict::Refused, Some(reason)),
            Err(Failure::Unsupported(reason)) => {
                return Judgement::new(Verdict::Unsupported, Some(reason));
            }
            Err(broken) => return Judgement::new(Verdict::Crash, Some(broken.to_string())),
        };
        let wrong = self.differences(before, &readback.out);
        let racy = self.expected.wild_write || !self.expected.unknown.is_empty();
        let damage = readback.damage.filter(|_| !racy).map(|damage| damage.to_string());
        let verdict = match (wrong.is_empty(), &damage) {
            (true, None) => Verdict::Agree,
            (false, None) if readback.out == *before => Verdict::NeverRan,
            _ => Verdict::Mismatch,
        };
        let mismatch = (verdict != Verdict::Agree)
            .then(|| Mismatch::new(self, before, &readback.out, &wrong, explains));
        Judgement { comparison: Some(self.comparison), mismatch, ..Judgement::new(verdict, damage) }
    }
}

fn choose(
    wanted: Option<Comparison>,
    exact: bool,
    ordered: bool,
    reorders: bool,
) -> Result<Comparison, Untriable> {
    let lacking = |wanted, why| Err(Untriable::Comparison(wanted, why));
    match wanted {
        None if exact => Ok(Comparison::ExactData),
        None if ordered => Ok(if reorders { Comparison::OneOf } else { Comparison::Modelled }),
        None => Ok(Comparison::Bounded),
        Some(wanted @ Comparison::ExactData) if !exact => {
            lacking(wanted, "the case's own values do not add exactly")
        }
        Some(wanted @ (Comparison::Modelled | Comparison::OneOf)) if !ordered => lacking(
            wanted,
            "the order or the rounding of some addition is not known on this device",
        ),
        Some(Comparison::Modelled) if reorders => Ok(Comparison::OneOf),
        Some(wanted) => Ok(wanted),
    }
}
