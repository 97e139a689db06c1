//! The interpreter and `lint` are held to the naive specification of a schedule, and a schedule
//! that lints clean to the definition, on drawn cases with and without mistakes.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use tilecheck_generate::law::mutated;
use tilecheck_generate::{Draw, Family, sample};
use tilecheck_interp::arith::{self, Arith};
use tilecheck_interp::lint::{lint_cell, repeats_in_place};
use tilecheck_interp::model::{Case, Combine, DataStyle, Monoid, Op, Role, Tensor, Type, Word};
use tilecheck_interp::plan::layout::{Access, Layout, Rule};
use tilecheck_interp::plan::{Start, TermValue};
use tilecheck_interp::point::Point;
use tilecheck_interp::specification::{self, Cell, Term};
use tilecheck_interp::{Inputs, Kind, Plan, data, define, definition, interpret, lint, run};

type Cells = BTreeMap<Point, Cell>;

/// The kinds of fault that follow from the terms that each cell holds.
const OF_CELLS: [Kind; 7] = [
    Kind::Race,
    Kind::UninitialisedRead,
    Kind::WrongCombine,
    Kind::NeverWritten,
    Kind::MissingTerm,
    Kind::ExtraTerm,
    Kind::StrayWrite,
];

/// The case on wrapping integers, whose sums do not depend on their order. Nothing is packed or
/// scaled: [`on_whole_floats`] keeps those.
fn on_integers(mut case: Case) -> Case {
    for &role in Role::ALL {
        if let Some(operand) = case.operand_mut(role) {
            operand.ty = Some(Type::I32);
            operand.packed = None;
            operand.codebook = None;
            operand.scales.clear();
            operand.stage_type = None;
            operand.scale = None;
            if let Some(values) = &mut operand.values {
                let whole =
                    values.words().iter().map(|&word| arith::cast(word, values.ty(), Type::I32));
                *values = Tensor::new(Type::I32, values.shape(), whole.collect()).unwrap();
            }
        }
    }
    case.kernel.accumulate_in = None;
    case.kernel.scale_at = Default::default();
    case.generate = DataStyle::Ordinary;
    case
}

/// A case's plan and its specified cells, if it is small and its faults are of the schedule alone.
fn specified(case: &Case) -> Option<(Plan, Cells)> {
    let plan = Plan::new(case).ok()?;
    let terms = plan.hull().volume(&[&plan.kept[..], &plan.contracted].concat());
    let launch = &plan.partitioning;
    let units = launch.cubes.iter().product::<u64>() * launch.planes * launch.lanes;
    // No kernel can seed a promoted accumulator from the output.
    let is_seeded = plan.promoted_at.is_some() && plan.adds_in_place();
    let of_reads = [Kind::OutOfBounds, Kind::StageOverflow, Kind::AliasedOutput, Kind::WrongScale];
    if terms > 1 << 14 || units > 1 << 11 || is_seeded || repeats_in_place(&plan) {
        return None;
    }
    if lint(&plan).kinds().iter().any(|kind| of_reads.contains(kind)) || plan.out.may_alias() {
        return None;
    }
    let mut cells = specification::cells(&plan);
    cells.retain(|point, _| plan.write(point, Rule::Schedule) != Access::Masked);
    let has_its_own_cell = |point: &Point| {
        let cell = plan.write(point, Rule::Schedule).cell();
        cell.and_then(|cell| plan.point_of(cell)) == Some(*point)
    };
    cells.keys().all(has_its_own_cell).then_some((plan, cells))
}

fn sum(plan: &Plan, inputs: &Inputs, seed: Word, terms: &[Term]) -> Word {
    let arith = Arith::new(plan.case().op, Type::I32, &plan.profile);
    terms.iter().fold(seed, |sum, (point, entries)| {
        let read = |input: usize| match plan.inputs[input]
            .access(point, entries[input], Rule::Schedule)
            .cell()
        {
            Some(cell) => inputs.tensors()[input].words()[cell as usize],
            None => plan.masked_value(input, Rule::Schedule),
        };
        arith.step(read(0), read(plan.inputs.len() - 1), sum)
    })
}

/// Whether the interpreter gives each cell the value of its specified terms.
fn interpreter_meets(plan: &Plan, cells: &Cells) -> bool {
    let inputs = Inputs::new(plan).unwrap();
    let output = interpret(plan, &inputs).unwrap();
    let monoid = plan.case().op.monoid();
    // A cube stores what it has merged in shared memory.
    let adds_into_the_output = plan.adds_in_place() && plan.merged_at().is_none();
    (0..).zip(output.tensor.words()).all(|(cell, &found)| {
        let is_known = output.unknown.binary_search(&cell).is_err();
        let before = data::initial(plan, cell);
        match plan.point_of(cell).and_then(|point| cells.get(&point)) {
            None => is_known && found == before,
            Some(Cell::Uninitialised) => !is_known,
            // Two stores may leave one value by luck, which two additions cannot.
            Some(Cell::Race) => !is_known || !adds_into_the_output,
            Some(Cell::Holds { summed: true, .. }) if monoid != Monoid::Sum => is_known,
            Some(Cell::Holds { terms, onto_prior, .. }) => {
                let seed = if *onto_prior { before } else { arith::identity(monoid, Type::I32) };
                is_known && found == sum(plan, &inputs, seed, terms)
            }
        }
    })
}

/// The faults of the cell at `at`, by comparing its terms with the definition's one by one.
fn faults(plan: &Plan, at: &Point, cell: Option<&Cell>) -> BTreeSet<Kind> {
    let mut defined = BTreeSet::new();
    plan.terms_of(at).each(&plan.contracted, |point| {
        defined.insert((*point, plan.defined_term(point)));
    });
    defined.retain(|(_, term)| *term != TermValue::Null);
    let in_space = plan.holds(&plan.kept, at);
    let (terms, onto_prior, summed) = match cell {
        Some(Cell::Race) => return [Kind::Race].into(),
        Some(Cell::Uninitialised) => return [Kind::UninitialisedRead].into(),
        Some(Cell::Holds { terms, onto_prior, summed }) => (terms, *onto_prior, *summed),
        None => {
            let is_a_cell = plan.write(at, Rule::Definition).cell().is_some();
            let needs_it = plan.start() == Start::Poison || !defined.is_empty();
            return (is_a_cell && needs_it).then_some(Kind::NeverWritten).into_iter().collect();
        }
    };
    let mut has_extra = false;
    for (point, entries) in terms {
        let term = plan.term(point, *entries, Rule::Schedule);
        has_extra |= term != TermValue::Null && !defined.remove(&(*point, term));
    }
    let loses_prior = in_space && plan.start() == Start::Values && !onto_prior;
    let faults = [
        (Kind::WrongCombine, summed && plan.case().op.monoid() != Monoid::Sum),
        (Kind::MissingTerm, loses_prior || !defined.is_empty()),
        (Kind::ExtraTerm, has_extra),
        (Kind::StrayWrite, !in_space && !onto_prior),
    ];
    faults.into_iter().filter_map(|(kind, holds)| holds.then_some(kind)).collect()
}

/// `lint` reports a stray write only where no extra term accounts for it.
fn reported(mut kinds: BTreeSet<Kind>) -> Vec<Kind> {
    if kinds.contains(&Kind::ExtraTerm) {
        kinds.remove(&Kind::StrayWrite);
    }
    kinds.into_iter().collect()
}

/// Whether `lint` finds the specified faults and no others: in all, and in a sample of cells.
fn lint_meets(plan: &Plan, cells: &Cells) -> bool {
    let mut points: BTreeSet<_> = cells.keys().copied().collect();
    plan.points().each(&plan.kept, |point| points.extend([*point]));
    let faults = |point: &Point| faults(plan, point, cells.get(point));
    let mut found = lint(plan).kinds();
    found.retain(|kind| OF_CELLS.contains(kind));
    let mut sample = points.iter().rev().step_by(points.len().div_ceil(4));
    found == reported(points.iter().flat_map(faults).collect())
        && sample.all(|point| lint_cell(plan, point).kinds() == reported(faults(point)))
}

fn hold_to_the_specification(seeds: u64) {
    let met: Vec<_> = (0..seeds)
        .into_par_iter()
        .filter_map(|seed| {
            let (plan, cells) = specified(&on_integers(mutated(seed, seed % 4)?))?;
            assert!(
                interpreter_meets(&plan, &cells),
                "the interpreter, {seed}:\n{}",
                plan.stated()
            );
            assert!(lint_meets(&plan, &cells), "lint, {seed}:\n{}", plan.stated());
            Some((plan.case().kernel.combine, lint(&plan).kinds()))
        })
        .collect();
    let wrong = met.iter().filter(|(_, kinds)| !kinds.is_empty()).count();
    println!("{} schedules met the specification, {wrong} of them wrong", met.len());
    let combines: BTreeSet<_> = met.iter().map(|(combine, _)| combine).collect();
    let kinds: BTreeSet<_> = met.iter().flat_map(|(_, kinds)| kinds).collect();
    assert_eq!(combines.len(), Combine::ALL.len(), "{combines:?}");
    assert!(OF_CELLS.iter().all(|kind| kinds.contains(kind)), "{kinds:?}");
}

#[test]
fn the_interpreter_and_lint_meet_the_specification() {
    hold_to_the_specification(2000);
}

#[test]
#[ignore = "a long check"]
fn the_interpreter_and_lint_meet_the_specification_on_100_000_seeds() {
    hold_to_the_specification(100_000);
}

#[test]
fn a_share_that_is_planted_one_step_short_does_not_meet_it() {
    let text = "format = 1\nop = 'sum'\nspace = 'm=2, k=6'\nkernel = { combine = 'atomic' }\n\
        levels = 'leaf(m=1, k=1).walk_every(k).cubes(m).shared_by(4)'\n\
        lhs = { dims = ['m', 'k'] }\nout = { dims = ['m'] }";
    let plan = Plan::new(&on_integers(text.parse().unwrap())).unwrap();
    let verdicts = || {
        let cells = specification::cells(&plan);
        [interpreter_meets(&plan, &cells), lint_meets(&plan, &cells)]
    };
    assert_eq!(verdicts(), [true, true]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            tilecheck_interp::schedule::plant_short_shares();
            assert_eq!(verdicts(), [false, false]);
        });
    });
}

/// The case with its packing and its scales, on small whole numbers that are added in f32.
fn on_whole_floats(mut case: Case) -> Case {
    for &role in Role::ALL {
        let Some(operand) = case.operand_mut(role) else { continue };
        operand.ty = Some(Type::F32);
        operand.stage_type = None;
        operand.values = None;
        operand.scale = operand.scale.map(|_| Word::from_f32(-3.0));
        for (index, entry) in operand.codebook.iter_mut().flatten().enumerate() {
            *entry = Word::from_f32((index % 7) as f32 - 3.0);
        }
    }
    case.kernel.accumulate_in = None;
    case.generate = DataStyle::Exact;
    case
}

/// An input's value at a term's point, times each level of its scales at that same point.
fn scaled_factor(plan: &Plan, inputs: &Inputs, input: usize, (point, entries): &Term) -> f64 {
    let layout = &plan.inputs[input];
    let read = |buffer: &Layout, values: &Tensor| {
        let cell = buffer.access(point, entries[input], Rule::Schedule).cell()?;
        Some(values.words()[cell as usize].value(values.ty()))
    };
    let value = match (read(layout, &inputs.tensors()[input]), &layout.codebook) {
        (None, _) => 0.0,
        (Some(index), Some(codebook)) => codebook[index as usize].f32().into(),
        (Some(value), None) => value,
    };
    let levels = layout.scales.iter().zip(inputs.scales(input));
    value * levels.map(|(scale, values)| read(scale, values).unwrap_or(0.0)).product::<f64>()
}

/// The sum of some scaled terms, if f32 gives it exactly in any order.
fn scaled_sum(plan: &Plan, inputs: &Inputs, terms: &[Term]) -> Option<f64> {
    let output_scale = plan.case().out.scale.map_or(1.0, |scale| scale.f32().into());
    let value = |term| {
        let factors = (0..plan.inputs.len()).map(|input| scaled_factor(plan, inputs, input, term));
        output_scale * factors.product::<f64>()
    };
    let values: Vec<_> = terms.iter().map(value).collect();
    let is_exact = values.iter().all(|value| value.fract() == 0.0)
        && values.iter().map(|value| value.abs()).sum::<f64>() < f64::from(1 << 24);
    is_exact.then(|| values.iter().sum())
}

/// For each cell whose specified terms have an exact sum, whether the interpreter gives that.
fn scaled_cells_met(plan: &Plan, cells: &Cells) -> Vec<bool> {
    let inputs = Inputs::new(plan).unwrap();
    let output = interpret(plan, &inputs).unwrap();
    let is_met = |(cell, found): (u64, &Word)| {
        let Cell::Holds { terms, .. } = cells.get(&plan.point_of(cell)?)? else { return None };
        Some(f64::from(found.f32()) == scaled_sum(plan, &inputs, terms)?)
    };
    (0..).zip(output.tensor.words()).filter_map(is_met).collect()
}

fn hold_scaled_sums_to_the_specification(seeds: u64) {
    let met: Vec<_> = (0..seeds)
        .into_par_iter()
        .filter_map(|seed| {
            let case = on_whole_floats(mutated(seed, seed % 4)?);
            let is_a_scaled_sum =
                |plan: &Plan| plan.is_quantised() && case.op.monoid() == Monoid::Sum;
            Plan::new(&case).ok().filter(is_a_scaled_sum)?;
            let (plan, cells) = specified(&case)?;
            let cells_met = scaled_cells_met(&plan, &cells);
            assert!(!cells_met.contains(&false), "{seed}:\n{}", plan.stated());
            (!cells_met.is_empty()).then(|| lint(&plan).is_clean())
        })
        .collect();
    let wrong = met.iter().filter(|&&is_clean| !is_clean).count();
    println!(
        "{} packed or scaled schedules met the specification, {wrong} of them wrong",
        met.len()
    );
    assert!(met.len() as u64 > seeds / 20 && wrong as u64 > seeds / 200);
}

#[test]
fn packed_and_scaled_sums_meet_the_specification() {
    hold_scaled_sums_to_the_specification(1000);
}

#[test]
#[ignore = "a long check"]
fn packed_and_scaled_sums_meet_the_specification_on_20_000_seeds() {
    hold_scaled_sums_to_the_specification(20_000);
}

#[test]
fn a_scale_that_is_read_at_the_wrong_block_does_not_meet_it() {
    let is_met = |leaf_blocks: u64| {
        let text = format!(
            "format = 1\nop = 'sum-prod'\nspace = 'm=2, n=2, kb=2, ki=2'\n\
            levels = 'leaf(kb={leaf_blocks}).walk_every(kb)'\n\
            lhs.dims = ['m', 'kb', 'ki']\nrhs.dims = ['kb', 'ki', 'n']\nout.dims = ['m', 'n']\n\
            lhs.scales = [{{ dims = ['m'] }}, {{ dims = ['kb'], values = [2, 5] }}]"
        );
        let plan = Plan::new(&on_whole_floats(text.parse().unwrap())).unwrap();
        !scaled_cells_met(&plan, &specification::cells(&plan)).contains(&false)
    };
    assert_eq!([1, 2].map(is_met), [true, false]);
}

/// A drawn case with types that need not match, and with cells that may have no term or no point.
fn with_open_cells(seed: u64) -> Option<Case> {
    let mut draw = Draw::new(&[seed, 7]);
    let mut case = match seed % 3 {
        0 => mutated(seed, seed % 2)?,
        _ => sample(seed, Some(draw.pick(Family::ALL))),
    };
    if draw.chance(70) {
        let extremes = [[Op::Min, Op::Max], [Op::MinSum, Op::MaxSum]];
        case.op = draw.pick(&extremes[usize::from(case.op.is_contraction())]);
    }
    if case.op.is_contraction() && draw.chance(60) {
        case.op = draw.pick(&[Op::Min, Op::Max]);
        let rhs = case.rhs.take()?;
        if rhs.index.is_some() {
            case.lhs = rhs;
        }
        for axis in case.space.axes() {
            if !case.operands().any(|(_, operand)| operand.spans(axis)) {
                case.space[axis].size = 1;
            }
        }
    }
    for operand in [&mut case.lhs, &mut case.out] {
        if operand.values.is_none() {
            operand.ty = Some(draw.pick(Type::ALL));
        }
    }
    case.kernel.accumulate_in = draw.chance(30).then(|| draw.pick(Type::ALL));
    let resized = if draw.chance(50) { &mut case.lhs } else { &mut case.out };
    if let Some(extent) = resized.shape.iter_mut().flatten().next() {
        *extent = draw.within(1..=*extent + 2);
        resized.strides = None;
    }
    case.generate = DataStyle::Exact;
    Some(case)
}

fn hold_to_the_definition(seeds: u64) {
    let with_an_identity = (0..seeds).into_par_iter().filter_map(|seed| {
        let plan = Plan::new(&with_open_cells(seed)?).ok()?;
        let inputs = Inputs::new(&plan).ok()?;
        if plan.terms() > 1 << 16
            || !lint(&plan).is_clean()
            || !definition::is_exact(&plan, &inputs)
        {
            return None;
        }
        let output = run(&plan, &inputs).unwrap();
        let defined = define(&plan, &inputs).unwrap();
        let mut shows = false;
        for (cell, (&ran, &defined)) in (0..).zip(output.tensor.words().iter().zip(defined.words()))
        {
            let ty = plan.out.ty;
            let is_same = ran == defined || ran.value(ty) == defined.value(ty);
            assert!(
                is_same,
                "{seed}, cell {cell}: {} and {}:\n{}",
                ran.text(ty),
                defined.text(ty),
                plan.stated()
            );
            shows = shows || defined != definition::alternative(&plan, &inputs, cell);
        }
        Some(shows)
    });
    let cases: Vec<_> = with_an_identity.collect();
    let showing = cases.iter().filter(|&&shows| shows).count();
    println!("{} clean schedules, {showing} with an identity or an untouched cell", cases.len());
    assert!(showing as u64 > seeds / 100);
}

#[test]
fn a_clean_schedule_gives_the_definition_in_every_cell() {
    hold_to_the_definition(1000);
}

#[test]
#[ignore = "a long check"]
fn a_clean_schedule_gives_the_definition_in_every_cell_on_100_000_seeds() {
    hold_to_the_definition(100_000);
}
