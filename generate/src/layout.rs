//! How each operand is laid out, typed and bound.

use tilecheck_interp::model::{
    Axis, Bind, Boundary, Capabilities, Case, Map, Op, Operand, Role, Space, Type,
};
use tilecheck_interp::point::Point;

use super::Draw;

/// How a buffer's extents compare with what the space needs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Slack {
    #[default]
    Exact,
    Longer,
    /// Cut short, under a stated boundary.
    Shorter,
}

/// What each launch of a kernel keeps of an operand's buffer, while its extents vary.
#[derive(Clone, Debug, Default)]
pub struct Buffer {
    pub slack: Slack,
    /// The dimensions, from the longest stride to the shortest.
    pub order: Vec<usize>,
    pub pitched: bool,
    /// A dimension whose stride is 0.
    pub broadcast: Option<usize>,
    /// The extent of the inner piece of an axis that is stored in tiles.
    pub piece: u64,
}

fn wish(draw: &Draw, role: Role, name: &str, percent: u64) -> bool {
    draw.wish(&format!("{role} {name}"), percent)
}

/// Puts the space's axes in another order, which changes the order of every walk.
pub(super) fn reorder_space(case: &mut Case, draw: &mut Draw) {
    let mut order: Vec<_> = case.space.axes().collect();
    draw.shuffle(&mut order);
    let mut space = Space::default();
    space.extents = order.iter().map(|&axis| case.space[axis].clone()).collect();
    case.space = space;
    crate::renumber::renumber(case, &|axis| {
        order.iter().position(|&each| each == axis).map(|at| Axis(at as u8))
    });
}

/// Reorders dimensions and axes, and chooses line widths. Gives what each axis's tiles and extent
/// must be a multiple of.
pub(super) fn arrange(case: &mut Case, draw: &mut Draw) -> Point {
    let summed_last = |operand: &Operand, out: &Operand| {
        operand
            .logical_axes()
            .into_iter()
            .rfind(|&axis| !out.spans(axis) && operand.placed_axis() != Some(axis))
    };
    if let Some(rhs) = &mut case.rhs
        && draw.wish("transposed rhs", 22)
        && let Some(last) = summed_last(&case.lhs, &case.out)
    {
        let column = case.out.logical_axes().last().copied();
        let first_summed = rhs.dims.iter().position(|map| {
            map.axes().any(|axis| !case.out.spans(axis) && rhs.placed_axis() != Some(axis))
        });
        if let Some(first) = first_summed
            .filter(|_| rhs.spans(last) && rhs.dims.last().and_then(Map::identity) == column)
        {
            rhs.dims[first..].rotate_right(1);
            rhs.axes = None;
        }
    }
    for &role in Role::ALL {
        let (dims, axes, tiled) = (
            wish(draw, role, "dims", 9),
            wish(draw, role, "axes", 5),
            wish(draw, role, "tiling", 5),
        );
        let Some(operand) = case.operand_mut(role) else { continue };
        let mut logical = operand.logical_axes();
        if axes {
            draw.shuffle(&mut logical);
        }
        if dims {
            draw.shuffle(&mut operand.dims);
        }
        operand.axes = Some(logical).filter(|_| axes || !dims || draw.chance(60));
        if tiled {
            let piece =
                operand.dims[draw.within(0..=operand.dims.len() as u64 - 1) as usize].clone();
            operand.dims.push(piece);
        }
        operand.bind = if wish(draw, role, "spec", 22) { Bind::Spec } else { Bind::Launcher };
        if operand.boundary.is_none() && wish(draw, role, "stated", 12) {
            operand.boundary =
                Some(draw.pick(&[Boundary::Zero, Boundary::Zero, Boundary::Unchecked]));
        }
    }

    let mut grain = Point::ONES;
    let width = draw.wish_of("width", &[(14, 1), (3, 2), (3, 4)]);
    let lined = draw.some(Role::ALL, 65);
    for role in if lined.is_empty() { vec![Role::Lhs] } else { lined } {
        if let Some(operand) = case.operand_mut(role)
            && let Some(&axis) = operand.logical_axes().last()
        {
            (operand.width, grain[axis]) = (width, width.into());
        }
    }
    grain
}

pub(super) fn buffer(role: Role, operand: &Operand, draw: &mut Draw) -> Buffer {
    let rank = operand.dims.len();
    let mut order: Vec<_> = (0..rank).collect();
    if wish(draw, role, "permuted", 14) {
        draw.shuffle(&mut order[..rank - usize::from(operand.width > 1)]);
    }
    let checked = matches!(operand.boundary, Some(Boundary::Zero | Boundary::Clamp));
    let windowed = operand
        .dims
        .iter()
        .any(|map| !map.disjoint && map.identity().is_none() && !map.terms.is_empty());
    let slack = match role {
        _ if checked && wish(draw, role, "shorter", if windowed { 75 } else { 10 }) => {
            Slack::Shorter
        }
        _ if wish(draw, role, "longer", if windowed { 25 } else { 4 }) => Slack::Longer,
        _ => Slack::Exact,
    };
    let broadcast = role != Role::Out && rank > 1 && wish(draw, role, "broadcast", 5);
    Buffer {
        slack,
        broadcast: broadcast.then(|| order[draw.within(0..=rank as u64 - 2) as usize]),
        order,
        pitched: wish(draw, role, "pitched", 45),
        piece: draw.pick(&[2, 2, 3, 4]) * u64::from(operand.width),
    }
}

/// Chooses the types of the operands, and of the sums where those have one of their own.
pub(super) fn types(case: &mut Case, device: &Capabilities, own_sums: bool, draw: &Draw) {
    let floats: Vec<_> =
        device.types.iter().filter(|ty| ty.is_float()).map(|&ty| (1, ty)).collect();
    let any = |name| draw.wish_of(name, &floats);
    let [lhs, rhs, sum, out] =
        match draw.wish_of("types", &[(64, 0), (9, 1), (12, 2), (13, 3), (2, 4)]) {
            0 => [Type::F32; 4],
            1 => [Type::I32; 4],
            2 => [any("type"); 4],
            3 => [any("lhs type"), any("rhs type"), any("sum type"), any("out type")],
            _ if case.op == Op::Copy => [Type::F32; 4],
            _ => [Type::I32, Type::F32, Type::F32, Type::F32],
        };
    (case.lhs.ty, case.out.ty) = (Some(lhs), Some(out));
    case.rhs.iter_mut().for_each(|operand| operand.ty = Some(rhs));
    case.kernel.accumulate_in = own_sums.then_some(sum);
}
