//! Walks a kernel's ops in order, and sends each to the file of its dialect.

use std::collections::HashMap;

use cubecl_core::ir::metadata::Info;
use cubecl_core::ir::pliron::basic_block::BasicBlock;
use cubecl_core::ir::pliron::builtin::ops::{FuncOp, ModuleOp};

use cubecl_core::ir::pliron::linked_list::ContainsLinkedList;
use cubecl_core::ir::prelude::{
    Context, Op, Operation as IrOperation, Ptr, TypeHandle, Typed, Value,
};
use cubecl_core::ir::{Builtin, ElemType, FloatKind};

use super::builder::Builder;
use super::location::Names;
use super::types::{self, Shape};
use crate::device::Description;
use crate::program::{Program, Region, Site, Slot, Space};
use crate::stop::Stop;

/// The slots of an op's result, of which there are none if it has no result.
pub type Decoded = Result<Vec<Slot>, Stop>;

/// One op of the IR.
pub struct Node<'a> {
    pub op: Ptr<IrOperation>,
    /// Its name with its dialect, and without.
    pub id: &'a str,
    pub name: &'a str,
    pub operands: Vec<Value>,
    /// The slots of each operand.
    pub inputs: Vec<Vec<Slot>>,
    pub result: Option<Value>,
}

impl Node<'_> {
    /// It, as the op that its name says it is.
    pub fn cast<T: Op>(&self) -> T {
        T::from_operation(self.op)
    }

    /// The slot of an operand that is one scalar.
    pub fn scalar(&self, operand: usize) -> Slot {
        self.inputs[operand][0]
    }

    pub fn unsupported(&self) -> Stop {
        Stop::unsupported(format_args!("the op `{}`", self.id))
    }
}

/// A kernel that is being decoded.
pub struct Decoder<'a> {
    pub context: &'a Context,
    pub module: ModuleOp,
    pub info: &'a Info,
    pub device: &'a Description,
    pub builder: Builder,
    pub values: HashMap<Value, Vec<Slot>>,

    /// The builtins, and the arguments by their offsets, that the prologue reads.
    pub builtins: Vec<(Builtin, Slot)>,
    pub arguments: HashMap<usize, Slot>,
    /// The bytes of shared memory that are declared and not freed.
    pub shared_in_use: usize,
    shapes: HashMap<TypeHandle, Shape>,
    names: Names,
}

impl<'a> Decoder<'a> {
    pub fn new(
        context: &'a Context,
        module: ModuleOp,
        info: &'a Info,
        device: &'a Description,
    ) -> Self {
        Self {
            context,
            module,
            info,
            device,
            builder: Builder::default(),
            values: HashMap::new(),

            builtins: Vec::new(),
            arguments: HashMap::new(),
            shared_in_use: 0,
            shapes: HashMap::new(),
            names: Names::default(),
        }
    }

    pub fn kernel(mut self, entry: FuncOp) -> Result<Program, Stop> {
        let context = self.context;
        let body = entry.get_entry_block(context);
        for argument in body.deref(context).arguments() {
            let region = Region {
                named_at: Site::UNKNOWN,
                space: Space::Global { read: false, written: false },
                item_size: self.pointee(argument)?.size(),
            };
            let pointer = self.builder.region(region)?;
            self.values.insert(argument, vec![pointer]);
        }
        self.block(body)?;
        Ok(self.builder.finish())
    }

    pub fn block(&mut self, block: Ptr<BasicBlock>) -> Result<(), Stop> {
        let context = self.context;
        for op in block.deref(context).iter(context) {
            let id = IrOperation::get_opid(op, context).to_string();
            let (dialect, name) = id.split_once('.').unwrap_or(("", &id));
            let operands: Vec<_> = op.deref(context).operands().collect();
            let inputs =
                operands.iter().map(|&operand| self.slots_of(operand)).collect::<Result<_, _>>()?;
            let result = op.deref(context).results().next();
            let node = Node { op, id: &id, name, operands, inputs, result };
            let slots = self.op(dialect, &node)?;
            if let Some(result) = result {
                self.values.insert(result, slots);
            }
        }
        Ok(())
    }

    fn op(&mut self, dialect: &str, node: &Node<'_>) -> Decoded {
        match dialect {
            "builtin" | "cube" | "composite" => self.general(node),
            "math" | "cmp" | "bitwise" => self.arithmetic(node),
            "vector" => self.vector(node),
            "branch" => self.control(node),
            "memory" => self.memory(node),
            "atomic" => self.atomic(node),
            "plane" => self.plane(node),
            "sync" => self.sync(node),
            "matrix" => self.matrix(node),
            "barrier" => self.barrier(node),
            "tma" => self.tensor_copy(node),
            "pending" => self.pending(node),
            _ => Err(node.unsupported()),
        }
    }

    pub fn slots_of(&self, value: Value) -> Decoded {
        let slots = self.values.get(&value).cloned();
        slots.ok_or_else(|| Stop::unsupported("a value that is used before it is defined"))
    }

    /// Gives the instructions that follow an op's location. Pure ones need none.
    pub fn locate(&mut self, op: Ptr<IrOperation>) {
        let op = op.deref(self.context);
        let sites = &mut self.builder.program.sites;
        self.builder.site = self.names.site(self.context, op.loc(), Site::UNKNOWN, sites);
    }

    pub fn shape_of_type(&mut self, ty: TypeHandle) -> Result<Shape, Stop> {
        if let Some(&shape) = self.shapes.get(&ty) {
            return Ok(shape);
        }
        let shape = Shape::of(self.context, ty, self.device.limits.greatest_plane as usize)?;
        self.shapes.insert(ty, shape);
        Ok(shape)
    }

    pub fn shape(&mut self, value: Value) -> Result<Shape, Stop> {
        self.shape_of_type(value.get_type(self.context))
    }

    /// The shape of what a pointer points to.
    pub fn pointee(&mut self, pointer: Value) -> Result<Shape, Stop> {
        self.shape_of_type(types::pointee(self.context, pointer.get_type(self.context)))
    }

    pub fn result_shape(&mut self, node: &Node<'_>) -> Result<Shape, Stop> {
        self.shape(node.result.ok_or_else(|| node.unsupported())?)
    }

    /// Refuses something that the device does not offer, if it holds kernels to that.
    pub fn require(&self, is_offered: bool, what: impl std::fmt::Display) -> Result<(), Stop> {
        if is_offered || !self.device.enforces_features {
            Ok(())
        } else {
            Err(Stop::unsupported(what))
        }
    }

    /// Refuses a type that the device lacks. CubeCL converts the small floats on any device.
    pub fn require_type(&self, element: ElemType) -> Result<(), Stop> {
        let is_small_float = element.is_float() && element.size() == 1;
        let is_tf32 = element == ElemType::Float(FloatKind::TF32);
        let is_offered = is_small_float || is_tf32 || self.device.offers_type(element);
        self.require(is_offered, format_args!("the type `{element}`"))
    }
}
