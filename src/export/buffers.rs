//! The input buffers of a test, as its constants list them.

use cubecl::prelude::*;
use itertools::Itertools;
use tilecheck_interp::Inputs;
use tilecheck_interp::model::{Case, Tensor, Type};
use tilecheck_kernels::Failure;
use tilecheck_kernels::inputs::{self, InputName};
use tilecheck_kernels::launch::{BufferSpec, Cells, Purpose};

use super::values;
use crate::judge::Poison;

/// One buffer of values, of scales or of a codebook's entries.
pub struct InputBuffer {
    pub name: InputName,
    pub values: Tensor,
    /// The strides of the values.
    pub strides: Vec<usize>,
    /// The words that hold the values, if they are packed.
    pub words: Option<BufferSpec>,
}

impl InputBuffer {
    /// Every input buffer of a case whose defaults are explicit.
    pub fn all(case: &Case, inputs: &Inputs) -> Result<Vec<Self>, Failure> {
        let codebooks = case.inputs().filter_map(|(_, input)| input.codebook.clone());
        let codebooks = codebooks.map(|entries| Tensor::flat(Type::F32, entries));
        let tensors = inputs.in_launch_order().into_iter().chain(codebooks);
        let named = InputName::all(case).into_iter().zip(tensors);
        named.map(|(name, values)| Self::new(case, name, values)).collect()
    }

    fn new(case: &Case, name: InputName, values: Tensor) -> Result<Self, Failure> {
        let poison = Poison::Loud.word(case.op, Type::F32).0.into();
        let element = f32::elem_type_native();
        let mut spec =
            BufferSpec::dense(name.to_string(), Purpose::Input, element, values.shape(), poison);
        let operand = name.operand(case);
        if let Some(strides) = operand.and_then(|operand| operand.strides.as_ref()) {
            spec.strides = strides.iter().map(|&stride| stride as usize).collect();
        }
        let strides = spec.strides.clone();
        let mut words = None;
        if let Some(field) = operand.and_then(|operand| operand.packed) {
            spec.cells = Cells::Each(values.words().iter().map(|word| word.0.into()).collect());
            words = Some(inputs::packed(spec, field)?);
        }
        Ok(Self { name, values, strides, words })
    }

    /// The name of the constant that lists it.
    pub fn constant_name(&self) -> String {
        self.name.to_string().to_uppercase()
    }

    /// That constant.
    pub fn constant(&self) -> String {
        let name = self.constant_name();
        let Some(BufferSpec { cells: Cells::Each(words), .. }) = &self.words else {
            return values::constant(&name, &self.values);
        };
        let words = words.iter().map(|word| format!("{word:#010x}")).join(", ");
        format!("const {name}: &[u32] = &[{words}];")
    }
}
