//! Draws cases in two tiers: a kernel, and then many launches of it.
//!
//! Compiling costs hundreds of launches, so a kernel passes most of its extents and coefficients
//! at launch. Each feature is wished for apart from the others, so that all of them cross. A draw
//! is repeated until it meets its author's obligations and the DSL is predicted to accept it.

mod draw;
mod family;
pub mod feature;
mod feature_set;
mod kernel;
mod launch;
pub mod law;
mod layout;
mod mutate;
pub mod obligation;
mod renumber;
mod schedule;
pub mod shrink;

pub use draw::Draw;
pub use family::Family;
pub use feature_set::FeatureSet;
pub use mutate::mutate;
use tilecheck_interp::model::{
    Accumulator, Capabilities, Case, Combine, Fragment, Op, Profile, Type,
};
use tilecheck_interp::plan::builder;
use tilecheck_interp::point::Point;
use tilecheck_interp::{Plan, refusal};

/// The draws that are made for one set of wishes, and the sets that are tried.
const TRIES: usize = 24;
const WISHES: usize = 400;
/// The most terms in a kernel's smallest launch.
const TERMS: u64 = 20_000;

/// What cases are drawn for.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// What the device can run.
    pub capabilities: Capabilities,
    /// Its arithmetic, which has the size of its plane.
    pub arithmetic: Profile,
}

impl Target {
    /// A device with every feature, for checks that need none.
    pub fn everything() -> Self {
        let mut device = Capabilities::default();
        device.types = vec![Type::F32, Type::I32, Type::F16, Type::Bf16];
        device.atomic_add = device.types.clone();
        (device.device_sync, device.plane_ops, device.barriers) = (true, true, true);
        let fragment = |instruction, input, shape| Fragment {
            instruction,
            input,
            accumulator: Type::F32,
            shape,
        };
        device.fragments = vec![
            fragment(Accumulator::Cmma, Type::F16, [16, 16, 16]),
            fragment(Accumulator::Mma, Type::Bf16, [16, 8, 16]),
            fragment(Accumulator::Mma, Type::Tf32, [16, 8, 8]),
        ];
        Self { capabilities: device, arithmetic: Profile::default() }
    }

    /// Whether the device can run any kernel of a family.
    pub fn runs(&self, family: Family) -> bool {
        let device = &self.capabilities;
        match family {
            Family::TensorCore => !device.fragments.is_empty(),
            Family::StreamK => device.device_sync || !device.atomic_add.is_empty(),
            Family::Conv1d
            | Family::Conv2d
            | Family::Conv3d
            | Family::Resize
            | Family::Pool
            | Family::Matmul
            | Family::SplitK
            | Family::Routed
            | Family::Grouped => true,
        }
    }

    /// The families that the device can run.
    pub fn families(&self) -> Vec<Family> {
        Family::ALL.iter().copied().filter(|&family| self.runs(family)).collect()
    }

    /// One of the families that the device can run, by weight.
    pub fn family(&self, draw: &Draw) -> Family {
        let weighted: Vec<_> =
            self.families().into_iter().map(|family| (family.weight(), family)).collect();
        draw.wish_of("family", &weighted)
    }
}

/// How a kernel is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Passing what it can at launch.
    Dynamic,
    /// With every extent and coefficient compiled in, which the DSL folds differently.
    Static,
    /// As one that the DSL is predicted to refuse, to test the prediction.
    Refused,
}

/// A kernel, from which any number of launches can be drawn.
#[derive(Clone, Debug)]
pub struct DrawnKernel {
    /// Its family.
    pub family: Family,
    plan: Plan,
    buffers: Vec<layout::Buffer>,
    grain: Point,
    prior: bool,
}

pub use DrawnKernel as Kernel;

/// The case that a seed gives on a device with every feature: of `family`, or else of any.
///
/// # Panics
///
/// If no kernel can be drawn, which would be a fault of the generators.
pub fn sample(seed: u64, family: Option<Family>) -> Case {
    let target = Target::everything();
    let mut draw = Draw::new(&[seed]);
    let tier = if seed.is_multiple_of(4) { Tier::Static } else { Tier::Dynamic };
    let family = family.unwrap_or_else(|| target.family(&draw));
    let kernel = DrawnKernel::draw(family, tier, &target, &mut draw);
    kernel.expect("a device with every feature runs every family").launch(&mut draw)
}

impl DrawnKernel {
    /// Draws a kernel of a family. There is none if the device can run none.
    pub fn draw(family: Family, tier: Tier, target: &Target, draw: &mut Draw) -> Option<Self> {
        (0..WISHES).find_map(|_| {
            draw.wish_again();
            (0..TRIES).find_map(|_| Self::attempt(family, tier, target, draw))
        })
    }

    fn attempt(family: Family, tier: Tier, target: &Target, draw: &mut Draw) -> Option<Self> {
        let device = &target.capabilities;
        let fragments: Vec<_> = device.fragments.iter().map(|&fragment| (1, fragment)).collect();
        let fragment =
            (family == Family::TensorCore || draw.wish("fragments", 2)) && !fragments.is_empty();
        let fragment = fragment.then(|| draw.wish_of("fragment", &fragments));
        let shape = match family {
            Family::TensorCore => fragment.map(|_| {
                draw.wish_of(
                    "shape",
                    &[
                        (3, Family::Conv1d),
                        (1, Family::Conv2d),
                        (1, Family::Matmul),
                        (3, Family::SplitK),
                        (3, Family::StreamK),
                    ],
                )
            })?,
            _ => family,
        };
        let op = if fragment.is_some() { Op::SumProd } else { family::op(family, draw) };
        let mut case = family::frame(shape, op, draw);
        case.arithmetic = Some(target.arithmetic.clone());
        if draw.wish("space order", 30) {
            layout::reorder_space(&mut case, draw);
        }
        let grain = layout::arrange(&mut case, draw);
        let registers = draw.wish(
            "registers",
            if matches!(shape, Family::SplitK | Family::StreamK) { 70 } else { 45 },
        ) && op != Op::Copy;
        let gathers = op.is_contraction() && tilecheck_interp::algebra::is_gathered(&case.lhs);
        let software =
            if registers && !gathers { Accumulator::Registers } else { Accumulator::Memory };
        case.kernel.accumulator = fragment.map_or(software, |fragment| fragment.instruction);
        schedule::draw(&mut case, shape, &grain, fragment, device, draw);
        kernel::nest(&mut case, draw);
        let own_sums = case.kernel.accumulator != Accumulator::Memory
            || !matches!(case.kernel.combine, Combine::Store | Combine::Atomic);
        layout::types(&mut case, device, own_sums, draw);
        if let Some(Fragment { input, accumulator, .. }) = fragment {
            [Some(&mut case.lhs), case.rhs.as_mut()]
                .into_iter()
                .flatten()
                .for_each(|operand| operand.ty = Some(input));
            (case.out.ty, case.kernel.accumulate_in) = (
                Some(draw.wish_of("drain", &[(5, accumulator), (1, Type::F16)])),
                Some(accumulator),
            );
        }
        let levels = builder::build(&case.space, &case.levels).ok()?;
        kernel::key_tables(&mut case, &levels);
        let buffers: Vec<_> =
            case.operands().map(|(role, operand)| layout::buffer(role, operand, draw)).collect();
        launch::fit(&mut case, &buffers, fragment.is_some(), draw);
        let plan = Plan::new(&case).ok()?;
        kernel::choose(&mut case, &plan, device, draw);
        launch::windows(&mut case, &plan, draw);
        let prior = draw.wish("prior", 10);
        launch::data(&mut case, prior, draw);

        let accepted = |case: &Case| {
            let plan = Plan::new(case)
                .ok()
                .filter(|plan| obligation::met(plan) && refusal::no_form(plan).is_ok())?;
            let small = plan.hull().volume(&[&plan.kept[..], &plan.contracted].concat())
                <= TERMS * if plan.has_fragments() { 16 } else { 1 };
            let refused = refusal::predict(&plan).is_some();
            (small
                && refused == (tier == Tier::Refused)
                && refusal::unsupported(&plan, device).is_none())
            .then_some(plan)
        };
        let mut plan = accepted(&case)?;
        for choice in
            kernel::dynamic_choices(&plan, draw).into_iter().filter(|_| tier == Tier::Dynamic)
        {
            let mut case = plan.stated().clone();
            choice(&mut case);
            plan = accepted(&case).unwrap_or(plan);
        }
        let case = plan.case();
        let varies = case.space.extents.iter().any(|extent| extent.dynamic)
            || case.lhs.dims.iter().any(|map| map.is_dynamic());
        (varies || tier != Tier::Dynamic).then_some(Self { family, plan, buffers, grain, prior })
    }

    /// Draws one launch.
    pub fn launch(&self, draw: &mut Draw) -> Case {
        let mut case = self.plan.stated().clone();
        launch::vary(&mut case, &self.plan, &self.grain, draw);
        launch::fit(&mut case, &self.buffers, self.plan.has_fragments(), draw);
        launch::windows(&mut case, &self.plan, draw);
        launch::data(&mut case, self.prior, draw);
        // Only where a boundary is unchecked can other extents break an obligation.
        let unchecked = case.operands().any(|(_, operand)| {
            operand.boundary == Some(tilecheck_interp::model::Boundary::Unchecked)
        });
        if unchecked && !Plan::new(&case).is_ok_and(|plan| obligation::met(&plan)) {
            case = self.plan.stated().clone();
            launch::data(&mut case, self.prior, draw);
        }
        case
    }
}
