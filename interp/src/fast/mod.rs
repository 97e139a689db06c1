//! The fast path: the same bits as the checked interpreter, for schedules that lint clean.
//!
//! All the cells of a class have one program. It is flattened over a list of contracted points; the
//! operands are packed along that list, and the program runs on a block of cells at a time. Vectors
//! lie across cells, never along a sum, so each cell keeps its order of rounding.

mod aligned;
mod flat;
mod pack;
mod product;
mod simd;

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::checked::{self, Output};
use crate::data::{self, Inputs};
use crate::limits::{self, FAST_TERMS, TooLarge};
use crate::lint::lint;
use crate::machine::CellClasses;
use crate::machine::program::CellPrograms;
use crate::model::{Combine, Op, Type};
use crate::plan::Plan;
use crate::plan::layout::Layout;
use flat::FlatProgram;
use product::Product;

/// The most terms of a cell that are packed.
const PACKED_TERMS: u64 = 1 << 20;
/// The most instructions in the programs of all the classes.
const INSTRUCTIONS: u64 = 1 << 23;

/// Checks that [`run`](crate::run()) is within its limits, before any data is made for it.
pub fn affordable(plan: &Plan) -> Result<(), TooLarge> {
    limits::within("the terms of the definition", plan.terms(), FAST_TERMS)?;
    let terms = plan.extents.volume(&plan.contracted);
    limits::within("the terms of a cell", terms, limits::CHECKED_CELLS * 16)?;
    checked::affordable(plan).or_else(|limit| if applies(plan) { Ok(()) } else { Err(limit) })
}

fn applies(plan: &Plan) -> bool {
    let mut types = plan.buffers().flat_map(|it| [it.ty, it.reader.gives()]).chain([plan.sum_type]);
    plan.case().op == Op::SumProd
        && types.all(Type::is_float)
        && plan.hull().volume(&plan.contracted) <= PACKED_TERMS
        && plan.case().kernel.combine != Combine::SharedCyclic
        && plan.inputs.iter().all(|input| scales_follow_their_points(plan, input))
        && lint(plan).is_clean()
}

/// Whether each of an input's scales is the one at its value's own point, given that it is so
/// within the space. Past the end, a level that is read at a leaf's origin may not be.
fn scales_follow_their_points(plan: &Plan, input: &Layout) -> bool {
    let hull = plan.hull();
    let overhangs = |axis| hull[axis] > plan.extents[axis] && plan.partitioning.leaf[axis] > 1;
    let mut levels = input.scales.iter().enumerate();
    !levels
        .any(|(level, it)| input.reader.reads_at_origin(level) && it.moving_axes().any(overhangs))
}

/// Runs a sum of products by the fast path, if its schedule is proved right.
pub fn fast(plan: &Plan, inputs: &Inputs) -> Result<Option<Output>, TooLarge> {
    if !applies(plan) {
        return Ok(None);
    }
    limits::within("the terms of the definition", plan.terms(), FAST_TERMS)?;
    limits::within("the cells of a buffer", plan.out.cells(), limits::BUFFER_CELLS)?;
    inputs.check_fit(plan)?;
    let recorded = |classes: Result<CellClasses, TooLarge>| {
        let classes = classes.ok()?;
        Some((CellPrograms::new(plan, &classes, INSTRUCTIONS).ok()?, classes))
    };
    // Any order of atomic adds is right, if the checked interpreter's takes too many classes.
    let any_order = || recorded(CellClasses::coarse(plan, &plan.hull()));
    let Some((programs, classes)) = recorded(CellClasses::ordered(plan)).or_else(any_order) else {
        return Ok(None);
    };
    let mut words = match &plan.case().out.values {
        Some(values) => values.words().to_vec(),
        None => vec![data::initial(plan, 0); plan.out.cells() as usize],
    };
    let shared = Mutex::new(&mut words);
    let product = Product::new(plan, inputs);
    programs.outcomes.par_iter().enumerate().for_each(|(class, outcome)| {
        let region = classes.region(class);
        if let Some(program) = &outcome.value
            && plan.holds(&plan.kept, &region.first)
        {
            let program = FlatProgram::new(plan, program, &programs.calls);
            product.class(&region, &program, &|band| {
                band.store(&mut shared.lock().unwrap_or_else(PoisonError::into_inner))
            });
        }
    });
    let mut output = Output::known(data::filled(&plan.out, words));
    let in_space = |cell| plan.point_of(cell).is_some_and(|point| plan.holds(&plan.kept, &point));
    output.forget_aliases(&plan.out, in_space);
    Ok(Some(output))
}
