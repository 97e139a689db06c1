//! Variables, pointers, loads, stores and atomics.
//!
//! A local variable lives in slots. A pointer to it is a constant, so an access at a constant index
//! is settled here, and only the others go through the machine's memory.

use cubecl_core::ir::AddressSpace;
use cubecl_core::ir::dialect::OperationPtrExt;
use cubecl_core::ir::dialect::math::IAddOp;
use cubecl_core::ir::dialect::memory::{CopyOp, DeclareVariableOp, IndexOp};
use cubecl_core::ir::dialect::vector::CompositeExtractOp;
use cubecl_core::ir::pliron::location::Location;
use cubecl_core::ir::prelude::{Typed, Value};
use cubecl_core::ir::types::PointerType;
use cubecl_core::ir::types::aggregate::{SliceMetadata, SliceType};

use super::arithmetic::operation;
use super::decoder::{Decoded, Decoder, Node};
use super::types::{self, Shape};
use crate::memory::Pointer;
use crate::number::{Integer, IntegerOp};
use crate::program::{Action, Operation, Reading, Region, Site, Slot, Space};
use crate::stop::Stop;

/// The most scalars in one local variable.
const LARGEST_VARIABLE: usize = 1 << 17;

/// The simulator starts each shared variable on a multiple of this, so no two share a word.
const SHARED_SPACING: usize = 16;

impl Decoder<'_> {
    pub fn memory(&mut self, node: &Node<'_>) -> Decoded {
        match node.name {
            "declare_variable" => Ok(vec![self.declare(node)?]),
            "index" => Ok(vec![self.index(node)?]),
            "load" => {
                let shape = self.result_shape(node)?;
                self.load(node, 0, shape)
            }
            "store" => {
                let shape = self.pointee(node.operands[0])?;
                let values =
                    node.inputs[1].repeat((shape.count / node.inputs[1].len().max(1)).max(1));
                self.store(node, 0, shape, &values)
            }
            "copy" => {
                let mut shape = self.pointee(node.operands[0])?;
                shape.count *= node.cast::<CopyOp>().len(self.context).0;
                let values = self.load(node, 0, shape)?;
                self.store(node, 1, shape, &values)
            }
            _ => Err(node.unsupported()),
        }
    }

    fn declare(&mut self, node: &Node<'_>) -> Result<Slot, Stop> {
        let context = self.context;
        let op: DeclareVariableOp = node.cast();
        let variable = node.result.ok_or_else(|| node.unsupported())?;
        let ty = types::pointee(context, variable.get_type(context));
        let shape = self.shape_of_type(ty)?;
        let item_size = self.shape_of_type(types::item(context, ty))?.size();
        let space = if op.addr_space(context).0 == AddressSpace::Shared {
            self.place_shared(shape.size(), op.alignment(context).0)
        } else if variable.is_used(context) {
            self.place_local(node, shape)?
        } else {
            return Ok(self.builder.constant(0));
        };
        let mut named_at = Site::UNKNOWN;
        if item_size < shape.size() || matches!(space, Space::Shared { .. }) {
            self.locate(node.op);
            named_at = self.builder.site;
        }
        self.builder.region(Region { named_at, space, item_size })
    }

    fn place_shared(&mut self, size: usize, alignment: usize) -> Space {
        let program = &mut self.builder.program;
        let start = program.shared_storage;
        // A size that is too large for any device is refused before anything is allocated.
        let size = size.min(1 << 40);
        program.shared_storage += size.next_multiple_of(SHARED_SPACING);
        self.shared_in_use += size;
        program.shared_demand = program.shared_demand.max(self.shared_in_use);
        Space::Shared { start, size, alignment }
    }

    fn place_local(&mut self, node: &Node<'_>, shape: Shape) -> Result<Space, Stop> {
        if shape.count > LARGEST_VARIABLE {
            return Err(Stop::unsupported(format_args!(
                "a local array of {} scalars",
                shape.count
            )));
        }
        let slots = self.builder.slots(shape.count);
        if let Some(initialiser) = node.cast::<DeclareVariableOp>().initializer(self.context) {
            for (&slot, bits) in slots.iter().zip(shape.constant(self.context, &**initialiser)?) {
                let value = self.builder.constant(bits);
                self.builder.write_variable(Action::Copy, slot, value);
            }
        } else {
            self.locate(node.op);
            for &slot in &slots {
                self.builder.emit(Action::Undefine, &[slot], &[]);
            }
        }
        let first = slots.first().copied().unwrap_or(Slot(0));
        Ok(Space::Local {
            first,
            count: shape.count,
            scalar_size: shape.scalar_size(),
            pinned: false,
        })
    }

    /// Lets later shared variables count as reusing this one's space.
    pub fn free(&mut self, node: &Node<'_>) -> Decoded {
        if let Some(&mut Region { space: Space::Shared { size, .. }, .. }) =
            self.builder.region_behind(node.scalar(0))
        {
            self.shared_in_use = self.shared_in_use.saturating_sub(size);
        }
        Ok(Vec::new())
    }

    fn index(&mut self, node: &Node<'_>) -> Result<Slot, Stop> {
        let size = self.pointee(node.result.ok_or_else(|| node.unsupported())?)?.size();
        let pointer =
            self.builder.compute(Operation::Index(size as u32), &[node.scalar(0), node.scalar(1)]);
        let Some((slice, index)) = self.slice_index(node.operands[1]) else { return Ok(pointer) };
        let [_, offset, mut length] = self.slots_of(slice)?[..] else { return Ok(pointer) };

        let whole = self.pointee(node.operands[0])?.size() / size.max(1);
        let constants = [offset, length].map(|slot| self.builder.constant_in(slot));
        if constants[0] == Some(0) {
            self.note_name(node);
        }
        if constants == [Some(0), Some(whole as u64)] && whole > 1 {
            return Ok(pointer);
        }
        if !node.cast::<IndexOp>().checked(self.context) {
            // `VirtualTensor::as_slice` is as long as its tensor has cells, and is read by strides.
            // So it stands for the whole buffer, whose own bounds are still checked.
            if constants == [Some(0), None] && self.is_global(node.scalar(0)) {
                return Ok(pointer);
            }
            // A masked read loads item 0 and discards it, even from a slice that is empty.
            length = self.builder.with_constant(IntegerOp::Max, Integer::U64, length, 1);
        }
        let index = self.slots_of(index)?[0];
        Ok(self.builder.compute(Operation::CheckSlice, &[pointer, index, length]))
    }

    fn is_global(&mut self, pointer: Slot) -> bool {
        let region = self.builder.region_behind(pointer);
        matches!(region, Some(Region { space: Space::Global { .. }, .. }))
    }

    /// Notes where the kernel's own function first indexes a whole buffer.
    fn note_name(&mut self, node: &Node<'_>) {
        let is_in_callee = matches!(node.op.deref(self.context).loc(), Location::CallSite { .. });
        if is_in_callee {
            return;
        }
        self.locate(node.op);
        let site = self.builder.site;
        if let Some(Region {
            space: Space::Global { .. },
            named_at: named_at @ Site::UNKNOWN,
            ..
        }) = self.builder.region_behind(node.scalar(0))
        {
            *named_at = site;
        }
    }

    /// The slice and the index into it, if a position is a slice's offset plus an index.
    fn slice_index(&self, position: Value) -> Option<(Value, Value)> {
        let context = self.context;
        let sum: IAddOp = position.defining_op()?.as_op(context)?;
        let field: CompositeExtractOp = sum.lhs(context).defining_op()?.as_op(context)?;
        let slice = field.composite(context);
        let is_slice = slice.get_type(context).deref(context).is::<SliceType>();
        (is_slice && field.index(context).0 == SliceMetadata::OFFSET)
            .then(|| (slice, sum.rhs(context)))
    }

    /// The slots that a constant pointer to a local variable covers, and whether it is pinned.
    fn variable_slots(&mut self, pointer: Slot, shape: Shape) -> Option<(Vec<Slot>, bool)> {
        let address = Pointer(self.builder.constant_in(pointer)?);
        let Space::Local { first, count, scalar_size, pinned } =
            self.builder.region_behind(pointer)?.space
        else {
            return None;
        };
        let skipped = address.offset() / scalar_size;
        if scalar_size != shape.scalar_size()
            || skipped + shape.count > count
            || address.is_outside_slice()
        {
            return None;
        }
        Some(((skipped..skipped + shape.count).map(|index| first.plus(index)).collect(), pinned))
    }

    /// Loads through one of an op's operands.
    pub fn load(&mut self, node: &Node<'_>, operand: usize, shape: Shape) -> Decoded {
        let pointer = node.scalar(operand);
        if let Some((slots, pinned)) = self.variable_slots(pointer, shape) {
            return Ok(slots
                .into_iter()
                .map(|slot| self.builder.read_variable(slot, pinned))
                .collect());
        }
        self.require_type(shape.element)?;
        self.note_read(node.operands[operand]);
        self.locate(node.op);
        let reading = if node.id.contains("atomic") { Reading::Atomic } else { Reading::Plain };
        let action = Action::Load { size: shape.scalar_size(), reading };
        Ok(self.builder.produce(action, shape.count, &[pointer]))
    }

    /// Stores through one of an op's operands.
    pub fn store(
        &mut self,
        node: &Node<'_>,
        operand: usize,
        shape: Shape,
        values: &[Slot],
    ) -> Decoded {
        let pointer = node.scalar(operand);
        if let Some((slots, _)) =
            self.variable_slots(pointer, Shape { count: values.len(), ..shape })
        {
            for (slot, &value) in slots.into_iter().zip(values) {
                self.builder.write_variable(Action::Assign, slot, value);
            }
            return Ok(Vec::new());
        }
        self.require_type(shape.element)?;
        self.note_write(node.operands[operand]);
        self.locate(node.op);
        let action =
            Action::Store { size: shape.scalar_size(), atomic: node.id.contains("atomic") };
        self.builder.emit(action, &[], &[&[pointer], values].concat());
        Ok(Vec::new())
    }

    pub fn atomic(&mut self, node: &Node<'_>) -> Decoded {
        let pointer = node.operands[0];
        let shape = self.pointee(pointer)?;
        let offered = match self.address_space(pointer) {
            Some(AddressSpace::Global(_)) => &self.device.global_atomics,
            Some(AddressSpace::Shared) => &self.device.shared_atomics,
            Some(AddressSpace::Local) | None => return Err(Stop::unsupported("a local atomic")),
        };
        let is_offered = offered.iter().any(|atomic| atomic.element == shape.element);
        self.require(is_offered, format_args!("atomics of `{}`", shape.element))?;
        let size = shape.scalar_size();
        let action = match node.name {
            "load" => return self.load(node, 0, shape),
            "store" => return self.store(node, 0, shape, &node.inputs[1]),
            "compare_exchange_weak" => Action::CompareExchange { size },
            name => {
                let operation = operation(name, shape.number).ok_or_else(|| node.unsupported())?;
                Action::Update { size, operation }
            }
        };
        self.note_read(pointer);
        self.note_write(pointer);
        self.locate(node.op);
        Ok(self.builder.produce(action, shape.count, &node.inputs.concat()))
    }

    fn address_space(&self, pointer: Value) -> Option<AddressSpace> {
        let ty = pointer.get_type(self.context).deref(self.context);
        ty.downcast_ref::<PointerType>().map(|pointer| pointer.address_space)
    }

    /// The space of the buffer that a pointer or a tensor map leads to.
    fn buffer_space(&mut self, pointer: Value) -> Option<&mut Space> {
        let region = match self.address_space(pointer) {
            Some(AddressSpace::Global(position)) => self.builder.program.regions.get_mut(position),
            Some(AddressSpace::Shared | AddressSpace::Local) => None,
            None => self.builder.region_behind(*self.values.get(&pointer)?.first()?),
        };
        Some(&mut region?.space)
    }

    pub fn note_read(&mut self, pointer: Value) {
        if let Some(Space::Global { read, .. }) = self.buffer_space(pointer) {
            *read = true;
        }
    }

    pub fn note_write(&mut self, pointer: Value) {
        if let Some(Space::Global { written, .. }) = self.buffer_space(pointer) {
            *written = true;
        }
    }
}
