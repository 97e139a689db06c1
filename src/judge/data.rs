//! The values that a launch is given.

use tilecheck_interp::Inputs;
use tilecheck_interp::model::{Case, Tensor};

/// Whether some input, or some level of scales, is left for tilecheck to generate.
pub fn has_generated_values(case: &Case) -> bool {
    case.inputs().flat_map(|(_, input)| input.with_scales()).any(|each| each.values.is_none())
}

/// The values in the order that a job takes them: each input's, and then each input's scales.
pub fn input_tensors(inputs: &Inputs) -> Vec<Tensor> {
    let scales = (0..inputs.tensors().len()).flat_map(|input| inputs.scales(input));
    inputs.tensors().iter().chain(scales).cloned().collect()
}
