//! The real validator and ours accept the same projections, and refuse the rest for one reason.
//!
//! The real one is private, and runs when a kernel's expansion opens an operand.

use cubecl::ir::AddressType;
use cubecl::prelude::*;
use cubecl::tile::kind;
use cubecl::tile::launch::Refusal as Real;
use cubecl::tile::{Partitioning, TileArg, TileArgLaunch, TileSpec};
use tilecheck_interp::algebra;
use tilecheck_interp::model::{Axis, Case, Field, Map};
use tilecheck_interp::refusal::{Refusal, projection};
use tilecheck_kernels::{convert, quietly};

use super::claim;
use super::input::{Input, case_of};

/// Opens a case's lhs on a bare scope, and gives the panic's message if the DSL refuses it.
fn open(case: &Case) -> Result<(), String> {
    let (operand, space) = (&case.lhs, convert::concrete(&case.space));
    let settings =
        || KernelSettings::new(CubeDim::new_1d(1).into(), ExecutionMode::Checked, AddressType::U32);
    let mut launcher = KernelLauncher::new(settings());
    let (rank, width) = (operand.dims.len(), convert::bound_width(operand) as usize);
    let tensor = TensorArg::Alias {
        input_pos: 0,
        strides: vec![width; rank][..].into(),
        shape: vec![width; rank][..].into(),
    };
    let (coefficients, offsets) = convert::runtime_map(operand);
    let opened = quietly(|| {
        let mut spec = TileSpec::new(convert::projection(operand));
        let mut element = f32::elem_type_native();
        if let Some(field) = operand.packed {
            spec = spec.packed(kind::Field::Index { bits: field.bits() as usize });
            element = u32::elem_type_native();
        }
        let arg =
            TileArgLaunch::new(tensor, element, width, spec).runtime_map(coefficients, offsets);
        let arg = <TileArg<'static> as LaunchArg>::register(arg, &mut launcher);
        let sizes = <cubecl::tile::Space as LaunchArg>::RuntimeArg::new(
            space.shape().clone(),
            SequenceArg::new(),
        );
        let levels = <Partitioning as LaunchArg>::RuntimeArg::new(sizes, Vec::new());
        let levels = <Partitioning as LaunchArg>::register(levels, &mut launcher);

        let mut builder = KernelBuilder::new(settings());
        let line = match (operand.packed, width) {
            (None, 1) => f32::__expand_as_type(&builder.scope),
            (None, 2) => Vector::<f32, Const<2>>::__expand_as_type(&builder.scope),
            (None, _) => Vector::<f32, Const<4>>::__expand_as_type(&builder.scope),
            (Some(_), 1) => u32::__expand_as_type(&builder.scope),
            (Some(_), 2) => Vector::<u32, Const<2>>::__expand_as_type(&builder.scope),
            (Some(_), _) => Vector::<u32, Const<4>>::__expand_as_type(&builder.scope),
        };
        builder.tensor(line);
        let (arg, levels) = (
            <TileArg<'static> as LaunchArg>::expand(&arg, &mut builder),
            <Partitioning as LaunchArg>::expand(&levels, &mut builder),
        );
        arg.__expand_tile_method(&builder.scope, &levels);
    });
    launcher.discard();
    opened
}

/// Whether a message is the real refusal that ours names.
fn gives(message: &str, ours: Refusal, case: &Case) -> bool {
    let says = |real: Real| {
        message.contains(&real.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
    };
    match ours {
        Refusal::NoCoordinate => says(Real::NoCoordinate),
        Refusal::GatherInnermostNotInLines => says(Real::GatherInnermostNotInLines),
        Refusal::GatherAxisAddressedTwice => {
            case.space.axes().any(|axis| says(Real::GatherAxisAddressedTwice(convert::axis(axis))))
        }
        _ => message.contains("claims its axes partition it"),
    }
}

pub fn check(bytes: &[u8]) -> Result<bool, String> {
    against(projection::validate, bytes)
}

/// Holds the real validator against `validate`.
pub fn against(
    validate: impl Fn(&[Map], &[Axis], u32) -> Result<(), Refusal>,
    bytes: &[u8],
) -> Result<bool, String> {
    let mut input = Input::new(bytes);
    let space = input.space(6);
    let mut operand = input.operand(&space);
    if input.rarely(4) {
        let field = input.pick(&[Field::U8, Field::U4, Field::U2]);
        operand.packed = Some(field);
        operand.width *= field.per_word();
    }
    let case = case_of(space, operand);
    let (operand, extent) = (&case.lhs, |axis| case.space[axis].size);
    let ours = validate(&operand.dims, &operand.logical_axes(), operand.width).and_then(|()| {
        let misplaced = operand.dims.iter().any(|map| {
            algebra::is_disjoint(map) && algebra::misplaced_radix(map, extent).is_some()
        });
        if misplaced { Err(Refusal::Composition) } else { Ok(()) }
    });
    let real = open(&case);
    let twice = validate(&operand.dims, &operand.logical_axes(), 1)
        == Err(Refusal::GatherAxisAddressedTwice);
    let agree = match (&real, ours) {
        (Ok(()), Ok(())) => true,
        // Opening groups the dimensions before it validates them, and that asserts the same rule.
        (Err(message), Err(_)) if message.contains("cannot also be storage-tiled") => twice,
        (Err(message), Err(refusal)) => gives(message, refusal, &case),
        // The finding `no-dimensions-underflows`: it should refuse, and panics by accident.
        (Err(message), Ok(())) => {
            let underflow = ["subtract with overflow", "the len is 0"];
            operand.dims.is_empty() && underflow.iter().any(|text| message.contains(text))
        }
        (Ok(()), Err(_)) => false,
    };
    claim(agree, &case, || format!("the DSL gives {real:?}, and tilecheck {ours:?}"))
        .and(Ok(real.is_ok()))
}
