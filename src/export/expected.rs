//! The data of a test: what its buffers hold before the launch, and the output after it.

use tilecheck_interp::limits::{self, TooLarge};
use tilecheck_interp::model::{DataStyle, Tensor};
use tilecheck_interp::{Inputs, Plan, data, definition, explain};

use super::buffers::InputBuffer;
use super::source::Source;
use super::values;
use crate::judge;

/// The most cells of a buffer that a test lists.
const CELLS: u64 = 1 << 17;
/// The most terms that are added up for a test's expected output.
const TERMS: u64 = 1 << 25;

/// The plan to export. Generated data is made exact, so that the test can ask for equal values.
pub fn with_exact_data(plan: Plan) -> Plan {
    if !judge::has_generated_values(plan.case()) {
        return plan;
    }
    let mut exact = plan.stated().clone();
    exact.generate = DataStyle::Exact;
    Plan::new(&exact).unwrap_or(plan)
}

pub fn affordable(plan: &Plan) -> Result<(), TooLarge> {
    for layout in plan.layouts().chain(plan.inputs.iter().flat_map(|input| &input.scales)) {
        let reach = layout.cells().max(layout.address(layout.cells() - 1));
        limits::within("the cells that a test lists", reach, CELLS)?;
    }
    limits::within("the terms of a test", plan.terms(), TERMS)
}

pub struct Expected {
    pub inputs: Inputs,
    before: Tensor,
    after: Tensor,
    /// How far each cell may be from `after`, unless every order of its terms gives one value.
    bounds: Option<Vec<f64>>,
}

impl Expected {
    pub fn new(plan: &Plan) -> Result<Self, TooLarge> {
        let inputs = Inputs::new(plan)?;
        let before = data::tabulate(&plan.out, |cell| data::initial(plan, cell));
        let defined = definition::define(plan, &inputs)?;
        let after = data::tabulate(&plan.out, |cell| {
            let point = explain::point_of(plan, cell);
            let in_the_space = point.is_some_and(|point| plan.holds(&plan.kept, &point));
            let tensor = if in_the_space { &defined } else { &before };
            tensor.words()[cell as usize]
        });
        let bounds = if definition::is_exact(plan, &inputs) {
            None
        } else {
            Some(definition::error_bounds(plan, &inputs)?)
        };
        Ok(Self { inputs, before, after, bounds })
    }

    pub fn is_bounded(&self) -> bool {
        self.bounds.is_some()
    }

    /// Writes the constants of the inputs, `OUT`, `EXPECTED` and `BOUNDS`.
    pub fn write(&self, inputs: &[InputBuffer], source: &mut Source) {
        for input in inputs {
            if input.words.is_some() {
                source.line("/// Words of packed values, each with its first in the low bits.");
            }
            source.line(input.constant());
        }
        source.line("/// What the output holds before the launch.");
        source.line(values::constant("OUT", &self.before));
        source.line("/// The definition's values. A cell outside the space keeps what it held.");
        source.line(values::constant("EXPECTED", &self.after));
        if let Some(bounds) = &self.bounds {
            let bounds: Vec<_> = bounds.iter().copied().map(values::wide_literal).collect();
            source.line(format!("const BOUNDS: &[f64] = &[{}];", bounds.join(", ")));
        }
    }
}
