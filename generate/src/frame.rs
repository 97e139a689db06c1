//! The first step of a draw: a case's axes, its operands' projections and its tables.
//!
//! Every extent is 1 here. The schedule gives the real ones.

use tilecheck_interp::model::{
    Axis, Boundary, Case, IndexTable, Indexing, Map, Op, Operand, Space,
};

use crate::{Draw, Family};

/// A case's axes as they are declared, with the dimensions that they add to each input.
#[derive(Default)]
struct Frame {
    space: Space,
    /// The output's axes that the lhs spans.
    rows: Vec<Axis>,
    /// The output's last axis, if it has one that belongs to the rhs or is a channel.
    columns: Vec<Axis>,
    /// The contracted axes.
    summed: Vec<Axis>,
    lhs: Vec<Map>,
    rhs: Vec<Map>,
}

/// What the rhs holds of a batch.
#[derive(Clone, Copy)]
enum RhsBatch {
    Absent,
    Whole,
    /// A dimension of one position, which every batch reads.
    Broadcast,
}

/// How the inputs hold the axis that a product sums over.
#[derive(Clone, Copy)]
enum Depth {
    OneAxis,
    TwoAxesInOneDimension,
    TwoDimensions,
}

impl Frame {
    fn axis(&mut self, name: &str) -> Axis {
        self.space.push(name, 1)
    }

    fn batch(&mut self, draw: &Draw) {
        let batch = self.axis("b");
        self.rows.push(batch);
        self.lhs.push(Map::of(batch));
        let choices = [(4, RhsBatch::Absent), (3, RhsBatch::Whole), (1, RhsBatch::Broadcast)];
        match draw.sticky_pick("rhs batch", &choices) {
            RhsBatch::Absent => {}
            RhsBatch::Whole => self.rhs.push(Map::of(batch)),
            RhsBatch::Broadcast => self.rhs.push(Map::default()),
        }
    }

    /// A window along the spatial axis that is named by `suffix`.
    fn window(&mut self, draw: &mut Draw, suffix: char, has_taps: bool, has_divisor: bool) {
        let position = self.axis(&format!("o{suffix}"));
        let stride = draw.pick(&[1, 1, 2, 2, 3, 4, 5]);
        let mut terms = vec![(position, stride)];
        self.rows.push(position);
        if has_taps {
            let tap = self.axis(&format!("r{suffix}"));
            let dilation = draw.pick(&[1, 1, 1, 2, 2, 3, 4]);
            terms.push((tap, dilation));
            self.summed.push(tap);
            self.rhs.push(Map::of(tap));
        }
        let mut map = Map::affine(&terms);
        if draw.sticky("padding", 65) {
            map = map.shifted(draw.pick(&[-1, -1, -2, -2, -3, -5, -9, 0, 1]));
        }
        if has_divisor {
            map = map.over(draw.pick(&[2, 2, 3, 3, 4, 5, 6, 7, 1]));
        }
        self.lhs.push(map);
    }

    /// The rows of a matrix: one axis, or two in one dimension.
    fn matrix_rows(&mut self, draw: &Draw) {
        if draw.sticky("split rows", 7) {
            let outer = self.axis("mb");
            let inner = self.axis("m");
            self.rows.extend([outer, inner]);
            self.lhs.push(split_dimension(outer, inner));
        } else {
            let row = self.axis("m");
            self.rows.push(row);
            self.lhs.push(Map::of(row));
        }
    }

    /// What both inputs hold and the output lacks.
    fn depth(&mut self, name: &str, depth: Depth) {
        let axes = match depth {
            Depth::OneAxis => vec![self.axis(name)],
            Depth::TwoAxesInOneDimension | Depth::TwoDimensions => {
                vec![self.axis(&format!("{name}b")), self.axis(name)]
            }
        };
        let dims = match depth {
            Depth::TwoAxesInOneDimension => vec![split_dimension(axes[0], axes[1])],
            Depth::OneAxis | Depth::TwoDimensions => axes.iter().copied().map(Map::of).collect(),
        };
        self.summed.extend(axes);
        self.lhs.extend(dims.clone());
        self.rhs.extend(dims);
    }

    fn column(&mut self, name: &str, in_lhs: bool) {
        let column = self.axis(name);
        self.columns.push(column);
        self.rhs.push(Map::of(column));
        if in_lhs {
            self.lhs.push(Map::of(column));
        }
    }

    fn lhs_operand(&self, op: Op, draw: &Draw) -> Operand {
        let mut lhs = Operand::new(self.lhs.clone());
        let channels: Vec<_> =
            self.columns.iter().copied().filter(|&column| lhs.spans(column)).collect();
        let groups = if op == Op::Copy {
            [&self.summed[..], &self.rows, &channels]
        } else if draw.sticky("sums last", 30) {
            [&self.rows[..], &channels, &self.summed]
        } else {
            [&self.rows[..], &self.summed, &channels]
        };
        lhs.axes = Some(groups.concat());
        lhs
    }

    /// The output. Where the lhs holds two axes of rows in one dimension, so does it.
    fn out_operand(&self) -> Operand {
        let mut out = Operand::direct(&[&self.rows[..], &self.columns].concat());
        let splits_rows =
            |map: &&Map| map.disjoint && map.axes().all(|axis| self.rows.contains(&axis));
        if let Some(split) = self.lhs.iter().find(splits_rows) {
            out.axes = Some(out.logical_axes());
            let outer = split.axes().next();
            let first = out.dims.iter().position(|map| map.identity() == outer).unwrap_or(0);
            out.dims.splice(first..first + 2, [split.clone()]);
        }
        out
    }
}

/// A dimension that holds two axes. The outer one's coefficient is set once the extents are known.
fn split_dimension(outer: Axis, inner: Axis) -> Map {
    Map::disjoint(&[(outer, 1), (inner, 1)])
}

/// The axes and projections of a case of `family`.
pub(crate) fn case(family: Family, op: Op, draw: &mut Draw) -> Case {
    let spatial_axes = family.spatial_axes(draw);
    let frame = axes(family, op, spatial_axes, draw);
    let mut lhs = frame.lhs_operand(op, draw);
    if spatial_axes > 0 {
        let boundaries = [
            (5, Some(Boundary::Zero)),
            (3, Some(Boundary::Clamp)),
            (3, None),
            (1, Some(Boundary::Unchecked)),
        ];
        lhs.boundary = draw.sticky_pick("boundary", &boundaries);
    }
    let out = frame.out_operand();
    let rhs = op.is_contraction().then(|| Operand::new(frame.rhs));
    let mut case = Case::new(op, frame.space, lhs, rhs, out);

    if family == Family::Grouped {
        if let Some(&axis) = frame.summed.last() {
            add_runs(&mut case, frame.rows[0], axis, draw);
        }
    } else if family == Family::Routed || draw.sticky("table", 3) {
        add_routes(&mut case, &frame.rows, draw);
    }
    case
}

fn axes(family: Family, op: Op, spatial_axes: usize, draw: &mut Draw) -> Frame {
    let mut frame = Frame::default();
    let is_matrix = spatial_axes == 0;
    // A copy has contracted axes only where an atomic output is to add them.
    let sums = op != Op::Copy || family == Family::SplitK || draw.sticky("summed copy", 25);

    if draw.sticky("batch", if spatial_axes > 1 { 10 } else { 22 }) {
        frame.batch(draw);
    }
    let resizes = family == Family::Resize;
    for suffix in "dhw".chars().skip(3 - spatial_axes) {
        let has_taps = sums && (!resizes || draw.sticky("taps", 85));
        let has_divisor = resizes || draw.sticky("divisor", 12);
        frame.window(draw, suffix, has_taps, has_divisor);
    }
    if is_matrix {
        frame.matrix_rows(draw);
    }
    if sums && family != Family::Pool {
        let depths =
            [(8, Depth::OneAxis), (1, Depth::TwoAxesInOneDimension), (1, Depth::TwoDimensions)];
        let depth =
            if spatial_axes < 2 { draw.sticky_pick("depth", &depths) } else { Depth::OneAxis };
        frame.depth(if is_matrix { "k" } else { "ci" }, depth);
    }
    // A channel is a column that the lhs has too.
    let has_channels =
        family == Family::Pool || !sums || (!op.is_contraction() && draw.sticky("channels", 65));
    if op.is_contraction() || has_channels {
        let name = match (is_matrix, has_channels) {
            (true, _) => "n",
            (false, true) => "c",
            (false, false) => "co",
        };
        frame.column(name, has_channels);
    }
    frame
}

/// The input that a table moves: the rhs, or the only one.
fn last_input(case: &mut Case) -> &mut Operand {
    case.rhs.as_mut().unwrap_or(&mut case.lhs)
}

/// Gives an input an axis of experts, and a table that picks one for each row. The entries come
/// with the extents.
fn add_routes(case: &mut Case, rows: &[Axis], draw: &Draw) {
    let expert = case.space.push("e", 1);
    let key_count = if draw.sticky("two keys", 30) { 2 } else { 1 };
    let keys = rows.iter().take(key_count).map(|&key| (key, 1)).collect();
    let mut table = IndexTable::new(Indexing::Coordinate(expert), keys, Vec::new());
    table.walk_within = draw.sticky("walk within", 50);

    let input = last_input(case);
    input.axes = Some([vec![expert], input.logical_axes()].concat());
    input.dims.insert(0, Map::of(expert));
    input.index = Some(table);
}

/// Gives one input, or both, a table with a run of `axis` for each tile of `key`.
fn add_runs(case: &mut Case, key: Axis, axis: Axis, draw: &Draw) {
    let mut table = IndexTable::new(Indexing::Run(axis), vec![(key, 1)], Vec::new());
    if case.rhs.is_some() && draw.sticky("both run", 50) {
        case.lhs.index = Some(table.clone());
    }
    table.walk_within = draw.sticky("walk within", 50);
    last_input(case).index = Some(table);
}
