//! Constants, arguments, composites, casts and selection.

use cubecl_core::ir::dialect::general::{
    BufferLenOp, ReadBuiltinOp, ReadScalarOp, ShapeOp, StrideOp,
};
use cubecl_core::ir::dialect::vector::{CompositeExtractOp, CompositeInsertOp};
use cubecl_core::ir::pliron::builtin::ops::ConstantOp;
use cubecl_core::ir::prelude::ContextExt;

use super::decoder::{Decoded, Decoder, Node};
use super::types::Shape;
use crate::number::{Float, Integer, IntegerOp, Number};
use crate::program::{Action, Operation, Slot};
use crate::stop::Stop;

impl Decoder<'_> {
    pub fn general(&mut self, node: &Node<'_>) -> Decoded {
        let context = self.context;
        match node.id {
            "builtin.constant" => {
                let op: ConstantOp = node.cast();
                let scalars =
                    self.result_shape(node)?.constant(context, &*op.get_value(context))?;
                Ok(scalars.into_iter().map(|bits| self.builder.constant(bits)).collect())
            }
            "cube.poison" => {
                self.locate(node.op);
                let undefined = self.builder.produce(Action::Undefine, 1, &[]);
                Ok(undefined.repeat(self.result_shape(node)?.count))
            }
            "cube.comment" | "cube.printf" => Ok(Vec::new()),
            "cube.copy" => Ok(node.inputs[0].clone()),
            "cube.free" => self.free(node),
            "cube.bool_and" | "cube.bool_or" | "cube.bool_not" => self.arithmetic(node),
            "cube.select" => self.select(node),
            "cube.cast" => {
                let from = self.shape(node.operands[0])?;
                let to = self.result_shape(node)?;
                self.require_type(to.element)?;
                Ok(self.cast(&node.inputs[0], from, to))
            }
            "cube.reinterpret_cast" => {
                let from = self.shape(node.operands[0])?.scalar_size();
                let to = self.result_shape(node)?.scalar_size();
                Ok(self.builder.regroup(&node.inputs[0], from, to))
            }
            "cube.read_builtin" => {
                Ok(vec![self.builtin(node.cast::<ReadBuiltinOp>().builtin(context).0)])
            }
            "cube.read_scalar" => self.scalar_argument(node),
            "cube.buffer_len" => {
                let buffer = node.cast::<BufferLenOp>().buffer_idx(context).0;
                Ok(vec![self.metadata(self.info.buffer_len_index(buffer))])
            }
            "cube.shape" | "cube.stride" => self.dimension(node),
            "composite.construct" => Ok(node.inputs.concat()),
            "composite.extract" => {
                let index = node.cast::<CompositeExtractOp>().index(context).0;
                let field = node.inputs[0].chunks(self.result_shape(node)?.count).nth(index);
                Ok(field.ok_or_else(outside_composite)?.to_vec())
            }
            "composite.insert" => {
                let index = node.cast::<CompositeInsertOp>().index(context).0;
                let mut slots = node.inputs[0].clone();
                let field = slots.chunks_exact_mut(node.inputs[1].len()).nth(index);
                field.ok_or_else(outside_composite)?.copy_from_slice(&node.inputs[1]);
                Ok(slots)
            }
            _ => Err(node.unsupported()),
        }
    }

    fn select(&mut self, node: &Node<'_>) -> Decoded {
        let [conditions, chosen, others] = &node.inputs[..] else { return Err(node.unsupported()) };
        let count = self.result_shape(node)?.count;
        let select = |index: usize| {
            let condition = conditions[index * conditions.len() / count];
            let operands = [condition, chosen[index % chosen.len()], others[index % others.len()]];
            self.builder.compute(Operation::Select, &operands)
        };
        Ok((0..count).map(select).collect())
    }

    pub fn builtin(&mut self, builtin: cubecl_core::ir::Builtin) -> Slot {
        if let Some(&(_, slot)) = self.builtins.iter().find(|(known, _)| *known == builtin) {
            return slot;
        }
        let slot = self.builder.produce_at_start(Action::Builtin(builtin), &[]);
        self.builtins.push((builtin, slot));
        slot
    }

    fn argument(&mut self, offset: usize, size: usize) -> Slot {
        let builder = &mut self.builder;
        *self.arguments.entry(offset).or_insert_with(|| {
            let first = builder.constant(0);
            builder.produce_at_start(Action::Argument { offset, size }, &[first])
        })
    }

    fn scalar_argument(&mut self, node: &Node<'_>) -> Decoded {
        let shape = self.result_shape(node)?;
        let group = self.info.scalars.iter().find(|group| group.ty == shape.element);
        let index = node.cast::<ReadScalarOp>().id(self.context).0;
        let offset = group.ok_or_else(|| node.unsupported())?.offset + index * shape.size();
        let size = shape.scalar_size();
        Ok((0..shape.count).map(|part| self.argument(offset + part * size, size)).collect())
    }

    /// An entry of the table of buffers' lengths, and of where their shapes and strides start.
    fn metadata(&mut self, index: usize) -> Slot {
        let size = self.context.address_type().size();
        self.argument(self.info.sized_meta.map_or(0, |table| table.offset) + index * size, size)
    }

    /// A tensor's extent or stride in one dimension.
    fn dimension(&mut self, node: &Node<'_>) -> Decoded {
        // These ops' `buffer_idx` counts only the buffers that have a shape.
        let entry = if node.name == "shape" {
            self.info.shape_offset_index(node.cast::<ShapeOp>().buffer_idx(self.context).0)
        } else {
            self.info.stride_offset_index(node.cast::<StrideOp>().buffer_idx(self.context).0)
        };
        let first = self.metadata(entry);
        let size = self.context.address_type().size();
        let offset = self.info.dynamic_meta_offset;
        if let Some(dimension) = self.builder.constant_in(node.scalar(0)) {
            let offset = offset.saturating_add(size.saturating_mul(dimension as usize));
            return Ok(vec![
                self.builder.produce_at_start(Action::Argument { offset, size }, &[first]),
            ]);
        }
        let index = self
            .builder
            .compute(Operation::Integer(IntegerOp::Add, Integer::U64), &[first, node.scalar(0)]);
        self.locate(node.op);
        Ok(self.builder.produce(Action::Argument { offset, size }, 1, &[index]))
    }

    /// Converts each value, unpacking and packing pairs of e2m1.
    pub fn cast(&mut self, scalars: &[Slot], from: Shape, to: Shape) -> Vec<Slot> {
        let byte = Integer::unsigned(8);
        let number = |shape: Shape| {
            if shape.is_packed() { Number::Float(Float::E2M1) } else { shape.number }
        };
        let mut values = Vec::new();
        for (index, &scalar) in scalars.iter().enumerate() {
            if from.is_packed() {
                values.push(self.builder.with_constant(IntegerOp::And, byte, scalar, 0xf));
                values.push(self.builder.with_constant(IntegerOp::ShiftRight, byte, scalar, 4));
                continue;
            }
            match (from.element.is_complex(), to.element.is_complex()) {
                (false, true) => values.extend([scalar, self.builder.constant(0)]),
                (true, false) if index % 2 == 1 => {}
                _ => values.push(scalar),
            }
        }
        for value in &mut values {
            *value = self.cast_scalar(*value, number(from), number(to));
        }
        if !to.is_packed() {
            return values;
        }
        let pack = |&[low, high]: &[Slot; 2]| {
            let high = self.builder.with_constant(IntegerOp::ShiftLeft, byte, high, 4);
            self.builder.compute(Operation::Integer(IntegerOp::Or, byte), &[low, high])
        };
        values.as_chunks().0.iter().map(pack).collect()
    }

    pub fn cast_scalar(&mut self, value: Slot, from: Number, to: Number) -> Slot {
        match (from, to) {
            _ if from == to => value,
            // Between integers, most casts keep the bits or cut them.
            (Number::Integer(from), Number::Integer(to)) if to != Integer::BOOL => {
                if to.bits < from.bits {
                    self.builder.with_constant(IntegerOp::And, to, value, to.mask())
                } else if to.bits == from.bits || !from.signed {
                    value
                } else {
                    let (from, to) = (Number::Integer(from), Number::Integer(to));
                    self.builder.compute(Operation::Cast { from, to }, &[value])
                }
            }
            _ => self.builder.compute(Operation::Cast { from, to }, &[value]),
        }
    }
}

fn outside_composite() -> Stop {
    Stop::unsupported("a constant index that is outside its vector")
}
