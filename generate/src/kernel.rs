//! Draws a whole kernel, step by step, and then launches of it.

use tilecheck_interp::model::{Accumulator, Case, Op};
use tilecheck_interp::plan::builder;
use tilecheck_interp::plan::level::Level;
use tilecheck_interp::point::Point;
use tilecheck_interp::{Plan, algebra, refusal};

use crate::buffers::{self, Style};
use crate::roles::inputs_mut;
use crate::sketch::Sketch;
use crate::{
    Aim, Draw, Family, Route, Target, dynamic, frame, launch, obligation, operands, options,
    quantised, schedule,
};

/// The draws that are made with one set of sticky choices.
const TRIES: usize = 24;
/// The sets of sticky choices that are tried before a family is given up.
const STICKY_SETS: usize = 400;
/// The draws of a launch, before the one that its kernel was drawn with is used again.
const LAUNCH_TRIES: usize = 8;
/// The most terms in a kernel's first launch.
const TERMS: u64 = 20_000;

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
    /// The family that the kernel was drawn for.
    pub family: Family,
    /// The route that each launch must take.
    route: Option<Route>,
    /// The launch that the kernel was drawn with.
    plan: Plan,
    /// The style of each operand's buffer.
    styles: Vec<Style>,
    /// What each axis's extent must be a multiple of.
    grain: Point,
    /// Whether the output holds values before each launch.
    has_prior_values: bool,
}

impl DrawnKernel {
    /// Draws a kernel for a family or a route. There is none if the device can run none.
    pub fn draw(aim: impl Into<Aim>, tier: Tier, target: &Target, draw: &mut Draw) -> Option<Self> {
        let aim = aim.into();
        for _ in 0..STICKY_SETS {
            draw.renew_sticky();
            for _ in 0..TRIES {
                if let Some(kernel) = Self::attempt(aim, tier, target, draw) {
                    return Some(kernel);
                }
            }
        }
        None
    }

    fn attempt(aim: Aim, tier: Tier, target: &Target, draw: &mut Draw) -> Option<Self> {
        let Aim { family, route } = aim;
        let device = &target.capabilities;
        let sketch = Sketch::draw(family, device, draw)?;
        let mut case = frame::case(&sketch, draw);
        if sketch.is_paged && case.inputs().all(|(_, input)| input.pages.is_none()) {
            return None;
        }
        case.arithmetic = Some(target.arithmetic.clone());
        if draw.sticky("space order", 30) {
            operands::reorder_space(&mut case, draw);
        }
        let grain = operands::arrange(&mut case, &sketch, draw);
        case.kernel.accumulator = match sketch.fragment {
            Some(fragment) => fragment.instruction,
            None => software_accumulator(&case, sketch.shape, draw),
        };
        schedule::draw(&mut case, &sketch, &grain, device, draw);
        match sketch.fragment {
            Some(fragment) => operands::fragment_types(&mut case, fragment, draw),
            None => operands::types(&mut case, device, draw),
        }
        quantised::types(&mut case, device, draw);

        let levels = builder::build(&case.space, &case.levels).ok()?;
        key_tables(&mut case, &levels);
        let styles = Style::draw_each(&case, &sketch, &grain, draw);
        buffers::fit(&mut case, &styles, &grain, draw);
        let plan = Plan::new(&case).ok()?;
        options::choose(&mut case, &plan, &sketch, device, draw);
        launch::windows(&mut case, &plan, draw);
        let has_prior_values = draw.sticky("prior", 10);
        if has_prior_values {
            launch::prior_values(&mut case, draw);
        }

        let mut plan = usable(&case, tier, target)?;
        if !takes(route, &plan) {
            return None;
        }
        let parameters = dynamic::parameters(&plan, draw);
        if tier == Tier::Dynamic {
            plan = pass_at_launch(plan, &parameters, target)?;
        }
        Some(Self { family, route, plan, styles, grain, has_prior_values })
    }

    /// Draws one launch. It meets every obligation, and takes the kernel's route.
    pub fn launch(&self, draw: &mut Draw) -> Case {
        let mut case = (0..LAUNCH_TRIES)
            .find_map(|_| self.attempt_launch(draw))
            .unwrap_or_else(|| self.plan.stated().clone());
        launch::data(&mut case, draw);
        quantised::fill_codebooks(&mut case, draw);
        case
    }

    /// Other extents and buffers, unless they break an obligation: a buffer may have been drawn
    /// longer just where a tile overhangs, or shorter where nothing checks it.
    fn attempt_launch(&self, draw: &mut Draw) -> Option<Case> {
        let mut case = self.plan.stated().clone();
        dynamic::vary(&mut case, &self.plan, &self.grain, draw);
        buffers::fit(&mut case, &self.styles, &self.grain, draw);
        launch::windows(&mut case, &self.plan, draw);
        if self.has_prior_values {
            launch::prior_values(&mut case, draw);
        }
        let plan = Plan::new(&case).ok()?;
        (obligation::met(&plan) && takes(self.route, &plan)).then_some(case)
    }
}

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

fn takes(route: Option<Route>, plan: &Plan) -> bool {
    route.is_none_or(|route| route.is_taken_by(plan))
}

fn software_accumulator(case: &Case, shape: Family, draw: &Draw) -> Accumulator {
    // A block of registers holds no copy, and contracts no gathered input.
    let gathers = case.op.is_contraction() && algebra::is_gathered(&case.lhs);
    let possible = case.op != Op::Copy && !gathers;
    if possible && draw.sticky("registers", if shape.splits_sums() { 70 } else { 45 }) {
        Accumulator::Registers
    } else {
        Accumulator::Memory
    }
}

/// Gives each key of a table or a window the tile of the level that reads it.
fn key_tables(case: &mut Case, levels: &[Level]) {
    let space = case.space.clone();
    for input in inputs_mut(case) {
        let table_keys = input.index.iter_mut().flat_map(|table| &mut table.keys);
        let window_keys = input.within.iter_mut().flat_map(|within| &mut within.keys);
        for (key, positions) in table_keys.chain(window_keys) {
            let first_cut = levels.iter().find_map(|level| level.cut(*key));
            *positions = first_cut.map_or(space[*key].size, |cut| cut.tile);
        }
    }
}

/// The case's plan, if it is valid, meets its obligations, is small, suits the device, and is
/// predicted to be refused exactly if `tier` asks for that.
fn usable(case: &Case, tier: Tier, target: &Target) -> Option<Plan> {
    let plan = Plan::new(case).ok()?;
    if !obligation::met(&plan) || refusal::no_form(&plan).is_err() {
        return None;
    }
    let terms = plan.hull().volume(&[&plan.kept[..], &plan.contracted].concat());
    let is_usable = terms <= TERMS * dynamic::size_factor(&plan)
        && refusal::predict(&plan).is_some() == (tier == Tier::Refused)
        && refusal::unsupported(&plan, &target.capabilities).is_none();
    is_usable.then_some(plan)
}

/// Makes each parameter dynamic that leaves the kernel usable. `None` if nothing then varies.
fn pass_at_launch(
    mut plan: Plan,
    parameters: &[dynamic::Parameter],
    target: &Target,
) -> Option<Plan> {
    for parameter in parameters {
        let mut case = plan.stated().clone();
        parameter.make_dynamic(&mut case);
        plan = usable(&case, Tier::Dynamic, target).unwrap_or(plan);
    }
    let case = plan.case();
    let varies = case.space.extents.iter().any(|extent| extent.dynamic)
        || case.lhs.dims.iter().any(|map| map.is_dynamic());
    varies.then_some(plan)
}
