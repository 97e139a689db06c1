//! The IR's types and constants, as lists of scalars.

use cubecl_core::ir::attributes::ZeroAttr;
use cubecl_core::ir::interfaces::{ConstantAttr, ScalarType};
use cubecl_core::ir::pliron::attribute::{Attribute, attr_cast};
use cubecl_core::ir::pliron::printable::Printable;
use cubecl_core::ir::prelude::{Context, ContextExt, TypeHandle, type_cast};
use cubecl_core::ir::types::aggregate::SliceType;
use cubecl_core::ir::types::barrier::{BarrierTokenType, BarrierType};
use cubecl_core::ir::types::cuda::TensorMapType;
use cubecl_core::ir::types::matrix::MatrixType;
use cubecl_core::ir::types::pending::GroupTokenType;
use cubecl_core::ir::types::{
    ArrayType, AtomicType, MatrixScope, PointerType, RuntimeArrayType, VectorType,
};
use cubecl_core::ir::{ComplexKind, ConstantValue, ElemType, FloatKind};

use crate::number::{Float, Integer, Number};
use crate::stop::Stop;

/// A type, as some scalars of one kind. A complex number is two, and a pair of e2m1 is one byte.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub element: ElemType,
    pub number: Number,
    pub count: usize,
}

impl Shape {
    /// The shape of a type. A fragment's elements are spread over this many lanes.
    pub fn of(context: &Context, ty: TypeHandle, lanes: usize) -> Result<Self, Stop> {
        let of = |inner| Self::of(context, inner, lanes);
        let words = |count| Ok(Self { element: ElemType::Index, number: Number::U64, count });
        let described = ty.deref(context);
        if let Some(vector) = described.downcast_ref::<VectorType>() {
            return Ok(of(vector.inner)?.times(vector.vectorization));
        }
        if let Some(array) = described.downcast_ref::<ArrayType>() {
            return Ok(of(array.inner)?.times(array.length));
        }
        if let Some(array) = described.downcast_ref::<RuntimeArrayType>() {
            return of(array.inner);
        }
        if let Some(atomic) = described.downcast_ref::<AtomicType>() {
            return of(atomic.inner);
        }
        if let Some(matrix) = described.downcast_ref::<MatrixType>() {
            if matrix.scope == MatrixScope::Cube {
                return Err(Stop::unsupported("a matrix that a whole cube holds"));
            }
            return Ok(
                of(matrix.elem_ty)?.times(matrix.shape.num_elems(matrix.ident).div_ceil(lanes))
            );
        }
        if described.is::<SliceType>() {
            // A pointer, an offset and a length.
            return words(3);
        }
        let is_handle = described.is::<PointerType>()
            || described.is::<TensorMapType>()
            || described.is::<BarrierType>()
            || described.is::<BarrierTokenType>()
            || described.is::<GroupTokenType>();
        if is_handle {
            return words(1);
        }
        let Some(scalar) = type_cast::<dyn ScalarType>(&*described) else {
            return Err(Stop::unsupported(format_args!("the type `{}`", ty.disp(context))));
        };
        let element = scalar.elem_type(context);
        let count = if element.is_complex() { 2 } else { 1 };
        Ok(Self { element, number: number(context, element), count })
    }

    fn times(self, factor: usize) -> Self {
        Self { count: self.count.saturating_mul(factor), ..self }
    }

    /// The bytes in one of its scalars.
    pub fn scalar_size(self) -> usize {
        self.number.size()
    }

    pub fn size(self) -> usize {
        self.count.saturating_mul(self.scalar_size())
    }

    /// Whether each of its scalars is a byte that packs two e2m1 values.
    pub fn is_packed(self) -> bool {
        self.element == ElemType::Float(FloatKind::E2M1x2)
    }

    /// The bits of each of its scalars, when it is filled with a constant.
    pub fn constant(self, context: &Context, attribute: &dyn Attribute) -> Result<Vec<u64>, Stop> {
        if attribute.is::<ZeroAttr>() {
            return Ok(vec![0; self.count]);
        }
        let Some(constant) = attr_cast::<dyn ConstantAttr>(attribute) else {
            return Err(Stop::unsupported(format_args!(
                "the constant `{}`",
                attribute.get_attr_id()
            )));
        };
        let from_integer =
            |signed, bits| Number::Integer(Integer { bits: 64, signed }).cast(bits, self.number);
        let bits = match constant.as_const_val(context) {
            ConstantValue::Int(value) => from_integer(true, value.cast_unsigned()),
            ConstantValue::UInt(value) => from_integer(false, value),
            ConstantValue::Bool(value) => from_integer(false, value.into()),
            // A constant keeps its bits, where a cast to tf32 would round them.
            ConstantValue::Float(value) if self.number == Number::Float(Float::Tf32) => {
                Float::F32.encode(value)
            }
            ConstantValue::Float(value) => self.number.encode(value),
            ConstantValue::Complex(real, imaginary) => {
                return Ok([real, imaginary]
                    .map(|part| self.number.encode(part))
                    .repeat(self.count / 2));
            }
        };
        Ok(vec![bits; self.count])
    }
}

fn number(context: &Context, element: ElemType) -> Number {
    let bits = |size: usize| 8 * size as u8;
    let float = match element {
        ElemType::Bool => return Number::Integer(Integer::BOOL),
        ElemType::Index => {
            return Number::Integer(Integer::unsigned(bits(context.address_type().size())));
        }
        ElemType::Int(_) => return Number::Integer(Integer::signed(bits(element.size()))),
        ElemType::UInt(_) | ElemType::Float(FloatKind::E2M1x2) => {
            return Number::Integer(Integer::unsigned(bits(element.size())));
        }
        ElemType::Float(FloatKind::F64) | ElemType::Complex(ComplexKind::C64) => Float::F64,
        ElemType::Float(FloatKind::F32 | FloatKind::Flex32)
        | ElemType::Complex(ComplexKind::C32) => Float::F32,
        ElemType::Float(FloatKind::TF32) => Float::Tf32,
        ElemType::Float(FloatKind::F16) => Float::F16,
        ElemType::Float(FloatKind::BF16) => Float::Bf16,
        ElemType::Float(FloatKind::E4M3) => Float::E4M3,
        ElemType::Float(FloatKind::E5M2) => Float::E5M2,
        ElemType::Float(FloatKind::E3M2) => Float::E3M2,
        ElemType::Float(FloatKind::E2M3) => Float::E2M3,
        ElemType::Float(FloatKind::E2M1) => Float::E2M1,
        ElemType::Float(FloatKind::UE8M0) => Float::Ue8m0,
    };
    Number::Float(float)
}

/// The type that a pointer's type points to. Any other type is left as it is.
pub fn pointee(context: &Context, ty: TypeHandle) -> TypeHandle {
    ty.deref(context).downcast_ref::<PointerType>().map_or(ty, |pointer| pointer.inner)
}

/// The type of an array's items. Any other type is left as it is.
pub fn item(context: &Context, ty: TypeHandle) -> TypeHandle {
    ty.deref(context).downcast_ref::<ArrayType>().map_or(ty, |array| array.inner)
}
