//! Chooses who decodes each input, and which of its scales wait for the sum.

use super::facts::Plan;
use super::layout::Layout;
use super::quantised::is_decoded_by_its_stage;
use super::reader::{Reader, Scaling};
use super::sums::SumOrder;
use crate::model::{Accumulator, Op, Operand, Role, ScaleAt, Type};

impl Plan {
    /// Sets how many levels of each input's scales multiply its values.
    pub(super) fn split_scales(&mut self) {
        for input in 0..self.inputs.len() {
            self.inputs[input].term_scales = self.term_scales(&self.inputs[input]);
        }
    }

    /// Sets each input's reader. The type and the order of the sums must be chosen already.
    pub(super) fn choose_readers(&mut self) {
        let inputs = self.case.inputs().zip(&self.inputs);
        let readers: Vec<_> = inputs
            .map(|((role, operand), it)| self.reader(role, operand, it.term_scales))
            .collect();
        for (layout, reader) in self.inputs.iter_mut().zip(readers) {
            layout.reader = reader;
        }
    }

    /// The levels of an input's scales that multiply its values. Under `scale_at = "sum"`, the
    /// first level that no contracted axis moves is given up, with all those outside it. The DSL
    /// refuses that unless each is one number for the whole output, and then none is given up here.
    fn term_scales(&self, input: &Layout) -> usize {
        let scales_in_place = match self.case.kernel.accumulator {
            Accumulator::Registers | Accumulator::Mma => self.case.op == Op::SumProd,
            Accumulator::Memory | Accumulator::Cmma | Accumulator::Wgmma => false,
        };
        let all = input.scales.len();
        if self.case.kernel.scale_at != ScaleAt::Sum || !scales_in_place || input.codebook.is_some()
        {
            return all;
        }
        let is_summed =
            |scale: &&Layout| scale.moving_axes().any(|axis| !self.kept.contains(&axis));
        let kept = input.scales.iter().take_while(is_summed).count();
        let is_one_number = |scale: &Layout| scale.moving_axes().next().is_none();
        if input.scales[kept..].iter().all(is_one_number) { kept } else { all }
    }

    fn reader(&self, role: Role, operand: &Operand, term_scales: usize) -> Reader {
        if is_decoded_by_its_stage(operand, term_scales > 0, self.case.kernel.scale_at) {
            return Reader::Copy(decoded_type(operand));
        }
        let is_scaled = term_scales > 0 || operand.codebook.is_some();
        let is_encoded = is_scaled || operand.packed.is_some();
        let (reader, ty): (fn(Type) -> Reader, _) = match self.case.kernel.accumulator {
            _ if !is_encoded => return Reader::Unscaled(operand.element()),
            Accumulator::Cmma | Accumulator::Wgmma => (Reader::Leaf, decoded_type(operand)),
            Accumulator::Mma => (Reader::Fragment, self.other_factors_type(role)),
            Accumulator::Memory | Accumulator::Registers => {
                let adds_runs = matches!(self.form, SumOrder::Runs(_));
                if !self.case.op.is_contraction() {
                    (Reader::Copy, self.sum_type)
                } else if adds_runs && role == Role::Rhs && self.case.op == Op::SumProd {
                    (Reader::RunSum, self.sum_type)
                } else {
                    (Reader::Leaf, self.sum_type)
                }
            }
        };
        if is_scaled { reader(ty) } else { Reader::Unscaled(ty) }
    }

    /// The type of the other input, which is the one that `mma` decodes an input into.
    fn other_factors_type(&self, role: Role) -> Type {
        let other = self.case.inputs().find(|&(each, _)| each != role);
        other.map_or(Type::F32, |(_, operand)| decoded_type(operand))
    }

    /// The levels of scales that multiply each sum as it is drained: each one's input, and its
    /// number there.
    #[doc(hidden)]
    pub fn sum_scales(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        let inputs = self.inputs.iter().enumerate();
        inputs.flat_map(|(input, it)| (it.term_scales..it.scales.len()).map(move |at| (input, at)))
    }

    /// What multiplies each sum as it is drained, in order.
    #[doc(hidden)]
    pub fn scalings(&self) -> impl Iterator<Item = Scaling> + Clone + use<> {
        let by_the_output = self.case.out.scale.map(|_| Scaling::Output);
        by_the_output.into_iter().chain(self.sum_scales().next().map(|_| Scaling::Inputs))
    }

    /// Whether a compiler may fuse a scale's product with the addition after it, in a place where
    /// the interpreter does not follow that. Only exact data then has one right result.
    #[doc(hidden)]
    pub fn may_fuse_a_scale(&self) -> bool {
        let combine = self.case.kernel.combine;
        let adds_after_the_drain = self.unit_share.reduces()
            || matches!(self.form, SumOrder::KeptLanes(_))
            || (combine.adds_on_write() && !combine.adds_in_any_order());
        if adds_after_the_drain && self.scalings().next().is_some() {
            return self.sum_type.is_float();
        }
        self.inputs.iter().any(|input| self.may_fuse_the_scale_of(input))
    }

    /// As that, of the product of an input's values and its scales, where the leaf makes it.
    fn may_fuse_the_scale_of(&self, input: &Layout) -> bool {
        let is_scaled_in_the_leaf = input.term_scales > 0
            && (!input.is_decoded_by_a_stage() || self.case.kernel.scale_at == ScaleAt::Leaf);
        if !is_scaled_in_the_leaf {
            return false;
        }
        let adds_its_factors = matches!(self.case.op, Op::MinSum | Op::MaxSum | Op::Sum);
        match self.sum_type {
            Type::F32 => adds_its_factors,
            // The product is made in f32, unless a compiler narrows it because its scale is narrow.
            Type::F16 | Type::Bf16 => {
                let scale = &input.scales[0];
                let is_narrow = scale.ty != Type::F32 || scale.field.is_some();
                is_narrow && (adds_its_factors || matches!(input.reader, Reader::RunSum(_)))
            }
            Type::Tf32 | Type::I32 => false,
        }
    }

    /// Whether some input is packed or scaled, or the output is scaled.
    #[doc(hidden)]
    pub fn is_quantised(&self) -> bool {
        let is_encoded = |input: &Layout| input.field.is_some() || !input.scales.is_empty();
        self.case.out.scale.is_some() || self.inputs.iter().any(is_encoded)
    }
}

fn decoded_type(operand: &Operand) -> Type {
    operand.stage_type.unwrap_or(operand.element())
}
