//! Matrix ops. A fragment is a local variable like any other, spread over a plane's lanes.

use cubecl_core::ir::Builtin;
use cubecl_core::ir::dialect::OperationPtrExt;
use cubecl_core::ir::dialect::matrix::{
    ColIndexOp, ElementwiseOp, LdMatrixOp, LoadOp, MmaManualOp, RowIndexOp, StMatrixOp, StoreOp,
    WgmmaDescriptorOp, WgmmaMajor, WgmmaOp,
};
use cubecl_core::ir::pliron::builtin::ops::FuncOp;
use cubecl_core::ir::pliron::linked_list::ContainsLinkedList;
use cubecl_core::ir::prelude::{SingleBlockRegionInterface, SymbolOpInterface, Typed};
use cubecl_core::ir::types::matrix::MatrixType;
use cubecl_core::ir::types::{LdMatrixForm, MatrixIdent, MatrixLayout, MatrixShape, StMatrixForm};

use tilecheck_interp::model::Accumulator;

use super::decoder::{Decoded, Decoder, Node};
use super::types::{self, Shape};
use crate::device::Ability;
use crate::memory::Pointer;
use crate::number::Product;
use crate::program::{
    Action, Descriptor, Layout, Major, Matrix, Operand, Operation, Reading, Scope, Slot,
};
use crate::stop::Stop;

/// The bytes in one of NVIDIA's registers.
const REGISTER: usize = 4;

/// The lanes in NVIDIA's planes, which its layouts need.
const WARP: u32 = 32;

/// A fragment's type.
struct Fragment {
    ty: MatrixType,
    shape: Shape,
    rows: usize,
    columns: usize,
    layout: Layout,
}

impl Decoder<'_> {
    pub fn matrix(&mut self, node: &Node<'_>) -> Decoded {
        self.builder.program.has_matrices = true;
        self.locate(node.op);
        match node.name {
            "fill" => {
                let shape = self.pointee(node.operands[0])?;
                self.store(node, 0, shape, &vec![node.scalar(1); shape.count])
            }
            "cast" => {
                let from = self.pointee(node.operands[0])?;
                let to = self.pointee(node.operands[1])?;
                let values = self.load(node, 0, from)?;
                let values = self.cast(&values, from, to);
                self.store(node, 1, to, &values)
            }
            "load" => self.load_fragment(node),
            "store" => self.store_fragment(node),
            "multiply_accumulate" => self.multiply_fragments(node),
            "elementwise" => self.elementwise(node),
            _ if self.device.limits.greatest_plane != WARP => Err(node.unsupported()),
            "row_index" | "col_index" => Ok(vec![self.position(node)]),
            "ldmatrix" => self.load_rows(node),
            "stmatrix" => self.store_rows(node),
            "mma_manual" => self.multiply_registers(node),
            "wgmma_descriptor" => Ok(vec![self.descriptor(node)]),
            "wgmma" => self.multiply_in_warpgroup(node),
            // These hold back a compiler, and the simulator moves nothing.
            "wgmma_fence" | "wgmma_fence_operand" => Ok(Vec::new()),
            _ => Err(node.unsupported()),
        }
    }

    fn produce_matrix(&mut self, matrix: Matrix, outputs: usize, inputs: &[Slot]) -> Vec<Slot> {
        self.builder.produce(Action::Matrix(Box::new(matrix)), outputs, inputs)
    }

    fn fragment(&mut self, node: &Node<'_>, operand: usize) -> Result<Fragment, Stop> {
        let handle = types::pointee(self.context, node.operands[operand].get_type(self.context));
        let ty = handle.deref(self.context).downcast_ref::<MatrixType>().cloned();
        let ty = ty.ok_or_else(|| node.unsupported())?;
        let MatrixShape { m, n, k } = ty.shape;
        let (rows, columns) = match ty.ident {
            MatrixIdent::A => (m, k),
            MatrixIdent::B => (k, n),
            MatrixIdent::Accumulator => (m, n),
        };
        let layout = Layout::Dense {
            columns: columns as u16,
            lanes: self.device.limits.greatest_plane as u16,
        };
        Ok(Fragment { ty, shape: self.shape_of_type(handle)?, rows, columns, layout })
    }

    fn load_fragment(&mut self, node: &Node<'_>) -> Decoded {
        let Fragment { ty, shape, rows, columns, .. } = self.fragment(node, 0)?;
        let major = major(node.cast::<LoadOp>().layout(self.context).0, &ty);
        let is_factor = ty.ident != MatrixIdent::Accumulator;
        let load = Matrix::Load { rows, columns, size: shape.scalar_size(), major, is_factor };
        self.note_read(node.operands[1]);
        let values = self.produce_matrix(load, shape.count, &[node.scalar(1), node.scalar(2)]);
        self.store(node, 0, shape, &values)
    }

    fn store_fragment(&mut self, node: &Node<'_>) -> Decoded {
        let Fragment { ty, shape, rows, columns, .. } = self.fragment(node, 0)?;
        let major = major(node.cast::<StoreOp>().layout(self.context).0, &ty);
        let inputs = [vec![node.scalar(1), node.scalar(2)], self.load(node, 0, shape)?].concat();
        self.note_write(node.operands[1]);
        Ok(self.produce_matrix(
            Matrix::Store { rows, columns, size: shape.scalar_size(), major },
            0,
            &inputs,
        ))
    }

    fn multiply_fragments(&mut self, node: &Node<'_>) -> Decoded {
        let [a, b, c, d] = [
            self.fragment(node, 0)?,
            self.fragment(node, 1)?,
            self.fragment(node, 2)?,
            self.fragment(node, 3)?,
        ];
        if (a.rows, a.columns, b.columns) != (c.rows, b.rows, c.columns)
            || c.shape.count != d.shape.count
        {
            return Err(Stop::unsupported("a product of fragments whose shapes do not fit"));
        }
        let addend = self.load(node, 2, c.shape)?;
        let addend = self.cast(&addend, c.shape, d.shape);
        let inputs = [self.load(node, 0, a.shape)?, self.load(node, 1, b.shape)?, addend].concat();
        let product = Product {
            instruction: Accumulator::Cmma,
            m: c.rows,
            n: c.columns,
            k: a.columns,
            a: a.shape.number,
            b: b.shape.number,
            sum: d.shape.number,
        };
        let [a, b] =
            [a, b].map(|it| Operand::Registers { slots: it.shape.count, layout: it.layout });
        let sums = self.produce_matrix(
            Matrix::Multiply { product, a, b, sum: d.layout },
            d.shape.count,
            &inputs,
        );
        self.store(node, 3, d.shape, &sums)
    }

    /// Inlines the op's closure once for each slot of the fragment.
    fn elementwise(&mut self, node: &Node<'_>) -> Decoded {
        let context = self.context;
        let name = node.cast::<ElementwiseOp>().closure(context);
        let ops = self.module.get_body(context, 0).deref(context).iter(context);
        let closure = ops
            .filter_map(|op| op.as_op::<FuncOp>(context))
            .find(|it| it.get_symbol_name(context) == name);
        let body = closure.ok_or_else(|| node.unsupported())?.get_entry_block(context);
        let result = self.yielded(body).ok_or_else(|| node.unsupported())?;

        let fragment = self.fragment(node, 0)?;
        let lane = self.builtin(Builtin::UnitPosPlane);
        let mut results = Vec::new();
        for (nth, element) in (0..).zip(self.load(node, 0, fragment.shape)?) {
            let nth = self.builder.constant(nth);
            let row = self.builder.compute(Operation::Row(fragment.layout), &[lane, nth]);
            let column = self.builder.compute(Operation::Column(fragment.layout), &[lane, nth]);
            let own = [row, column, element].map(|slot| vec![slot]);
            let arguments = own.into_iter().chain(node.inputs[2..].iter().cloned());
            self.values.extend(body.deref(context).arguments().zip(arguments));
            self.block(body)?;
            let mut value = self.slots_of(result)?;
            // A closure whose last expression is a variable returns a pointer to it.
            if result.get_type(context) != types::pointee(context, result.get_type(context)) {
                let load =
                    Action::Load { size: fragment.shape.scalar_size(), reading: Reading::Plain };
                value = self.builder.produce(load, 1, &value);
            }
            results.extend(value);
        }
        self.store(node, 1, fragment.shape, &results)
    }

    fn position(&mut self, node: &Node<'_>) -> Slot {
        let context = self.context;
        let is_row = node.name == "row_index";
        let ty = if is_row {
            node.cast::<RowIndexOp>().matrix_ty(context).0
        } else {
            node.cast::<ColIndexOp>().matrix_ty(context).0
        };
        let ty = ty.deref(context);
        let layout = register_layout(ty.ident, ty.unpacked_elem_size_bits(context));
        let operation = if is_row { Operation::Row(layout) } else { Operation::Column(layout) };
        self.builder.compute(operation, &[node.scalar(0), node.scalar(1)])
    }

    fn load_rows(&mut self, node: &Node<'_>) -> Decoded {
        let op: LdMatrixOp = node.cast();
        if op.form(self.context).0 != LdMatrixForm::M8N8B16 || !self.device.has(Ability::LoadMatrix)
        {
            return Err(node.unsupported());
        }
        let load = Matrix::LoadRows { transposed: op.transpose(self.context).0 };
        self.note_read(node.operands[0]);
        let words = self.produce_matrix(load, op.factor(self.context).0, &[node.scalar(0)]);
        let shape = self.pointee(node.operands[1])?;
        let values = self.builder.regroup(&words, REGISTER, shape.scalar_size());
        self.store(node, 1, shape, &values)
    }

    fn store_rows(&mut self, node: &Node<'_>) -> Decoded {
        let op: StMatrixOp = node.cast();
        if op.form(self.context).0 != StMatrixForm::M8N8B16
            || !self.device.has(Ability::StoreMatrix)
        {
            return Err(node.unsupported());
        }
        let size = self.shape(node.operands[0])?.scalar_size();
        let mut inputs = self.builder.regroup(&node.inputs[0], size, REGISTER);
        inputs.truncate(op.factor(self.context).0);
        inputs.insert(0, node.scalar(1));
        self.note_write(node.operands[1]);
        Ok(self.produce_matrix(
            Matrix::StoreRows { transposed: op.transpose(self.context).0 },
            0,
            &inputs,
        ))
    }

    fn multiply_registers(&mut self, node: &Node<'_>) -> Decoded {
        let MatrixShape { m, n, k } = node.cast::<MmaManualOp>().shape(self.context).0;
        let [a, b, c] = [
            self.shape(node.operands[0])?,
            self.shape(node.operands[1])?,
            self.shape(node.operands[2])?,
        ];
        let is_offered = self.device.mma.iter().any(|it| {
            (it.a_type, it.b_type, it.cd_type) == (a.element, b.element, c.element)
                && [it.m, it.n, it.k].map(|extent| extent as usize) == [m, n, k]
        });
        if !is_offered {
            let types = format!("`{}` and `{}` into `{}`", a.element, b.element, c.element);
            return Err(Stop::unsupported(format_args!("a {m}×{n}×{k} `mma` of {types}")));
        }
        let multiply = Matrix::Multiply {
            product: Product {
                instruction: Accumulator::Mma,
                m,
                n,
                k,
                a: a.number,
                b: b.number,
                sum: c.number,
            },
            a: in_registers(MatrixIdent::A, a),
            b: in_registers(MatrixIdent::B, b),
            sum: register_layout(MatrixIdent::Accumulator, 0),
        };
        let sums = self.produce_matrix(multiply, c.count, &node.inputs[..3].concat());
        self.store(node, 3, c, &sums)
    }

    fn descriptor(&mut self, node: &Node<'_>) -> Slot {
        let op: WgmmaDescriptorOp = node.cast();
        let descriptor = Descriptor {
            start: Pointer::default(),
            leading_offset: op.leading_byte_offset(self.context).0,
            stride_offset: op.stride_byte_offset(self.context).0,
            width: op.swizzle(self.context).width(),
        };
        let unplaced = self.builder.constant(descriptor.pack());
        self.builder.compute(Operation::Describe, &[unplaced, node.scalar(0)])
    }

    fn multiply_in_warpgroup(&mut self, node: &Node<'_>) -> Decoded {
        let context = self.context;
        let op: WgmmaOp = node.cast();
        let MatrixShape { m, n, k } = op.shape(context).0;
        let a = self.shape_of_type(op.a_ty(context).get_type(context))?;
        let b = self.shape_of_type(op.b_ty(context).get_type(context))?;
        let sum = self.pointee(node.operands[2])?;
        let multiply = Matrix::Multiply {
            product: Product {
                instruction: Accumulator::Mma,
                m: m / 4,
                n,
                k,
                a: a.number,
                b: b.number,
                sum: sum.number,
            },
            a: match node.inputs[0].len() {
                1 => Operand::Shared { k_major: *op.a_major(context) == WgmmaMajor::K },
                count => in_registers(MatrixIdent::A, Shape { count, ..a }),
            },
            b: Operand::Shared { k_major: *op.b_major(context) == WgmmaMajor::K },
            sum: register_layout(MatrixIdent::Accumulator, 0),
        };
        let inputs = [node.inputs[..2].concat(), self.load(node, 2, sum)?].concat();
        let sums = self.produce_matrix(multiply, sum.count, &inputs);
        // Once one plane has waited for a product, all four must have read their tiles.
        self.builder.emit(Action::Sync(Scope::Warpgroup), &[], &[]);
        self.store(node, 2, sum, &sums)
    }
}

fn major(stated: MatrixLayout, ty: &MatrixType) -> Major {
    let layout = if stated == MatrixLayout::Undefined { ty.layout } else { stated };
    if layout == MatrixLayout::ColMajor { Major::Column } else { Major::Row }
}

/// NVIDIA's layout of a matrix. A factor comes in runs of one register of its elements.
fn register_layout(ident: MatrixIdent, element_bits: usize) -> Layout {
    let run = || (8 * REGISTER / element_bits).max(1) as u16;
    match ident {
        MatrixIdent::A => Layout::RowRuns(run()),
        MatrixIdent::B => Layout::ColumnRuns(run()),
        MatrixIdent::Accumulator => Layout::RowRuns(2),
    }
}

fn in_registers(ident: MatrixIdent, shape: Shape) -> Operand {
    Operand::Registers {
        slots: shape.count,
        layout: register_layout(ident, 8 * shape.scalar_size()),
    }
}
