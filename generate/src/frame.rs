//! The first step of a draw: a case's axes, its operands' projections and its tables.
//!
//! Every extent is 1 here. The schedule gives the real ones.

use tilecheck_interp::model::{
    Axis, Boundary, Case, IndexTable, Indexing, Map, Op, Operand, Space, TableBy,
};

use crate::sketch::Sketch;
use crate::{Draw, Family, pages};

/// A case's axes as they are declared, with the dimensions that they add to each input.
#[derive(Default)]
struct Frame {
    space: Space,
    /// The output's axes that the lhs spans.
    rows: Vec<Axis>,
    /// The output's last axes, if it has any that belong to the rhs or are channels.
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

/// How an input holds the sum or the columns of a matrix. Two axes are a block and a place in it.
#[derive(Clone, Copy)]
enum Edge {
    OneAxis,
    TwoAxesInOneDimension,
    TwoDimensions,
}

impl Frame {
    fn axis(&mut self, name: &str) -> Axis {
        self.space.push(name, 1)
    }

    fn batch(&mut self, is_paged: bool, draw: &Draw) {
        let batch = self.axis("b");
        self.rows.push(batch);
        self.lhs.push(Map::of(batch));
        let whole = if is_paged { 30 } else { 3 };
        let choices = [(4, RhsBatch::Absent), (whole, RhsBatch::Whole), (1, RhsBatch::Broadcast)];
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
    fn matrix_rows(&mut self, may_split: bool, draw: &Draw) {
        if may_split && draw.sticky("split rows", 7) {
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

    /// Declares the axes of an edge, and gives them with their dimensions.
    fn edge(&mut self, name: &str, edge: Edge) -> (Vec<Axis>, Vec<Map>) {
        let axes = match edge {
            Edge::OneAxis => vec![self.axis(name)],
            Edge::TwoAxesInOneDimension | Edge::TwoDimensions => {
                vec![self.axis(&format!("{name}b")), self.axis(name)]
            }
        };
        let dims = match edge {
            Edge::TwoAxesInOneDimension => vec![split_dimension(axes[0], axes[1])],
            Edge::OneAxis | Edge::TwoDimensions => axes.iter().copied().map(Map::of).collect(),
        };
        (axes, dims)
    }

    /// What both inputs hold and the output lacks.
    fn depth(&mut self, name: &str, edge: Edge) {
        let (axes, dims) = self.edge(name, edge);
        self.summed.extend(axes);
        self.lhs.extend(dims.clone());
        self.rhs.extend(dims);
    }

    fn columns(&mut self, name: &str, edge: Edge, in_lhs: bool) {
        let (axes, dims) = self.edge(name, edge);
        self.columns.extend(axes);
        if in_lhs {
            self.lhs.extend(dims.clone());
        }
        self.rhs.extend(dims);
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

    /// The output. Where an input holds two of its axes in one dimension, so does it.
    fn out_operand(&self) -> Operand {
        let kept = [&self.rows[..], &self.columns].concat();
        let mut out = Operand::direct(&kept);
        for split in self.lhs.iter().chain(&self.rhs).filter(|map| map.disjoint) {
            let outer = split.axes().next();
            if let Some(first) = out.dims.iter().position(|map| map.identity() == outer) {
                out.dims.splice(first..first + 2, [split.clone()]);
                out.axes = Some(kept.clone());
            }
        }
        out
    }
}

/// A dimension that holds two axes. The outer one's coefficient is set once the extents are known.
fn split_dimension(outer: Axis, inner: Axis) -> Map {
    Map::disjoint(&[(outer, 1), (inner, 1)])
}

/// The axes and projections of a case.
pub(crate) fn case(sketch: &Sketch, draw: &mut Draw) -> Case {
    let Sketch { shape: family, op, .. } = *sketch;
    let spatial_axes = family.spatial_axes(draw);
    let frame = axes(sketch, spatial_axes, draw);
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

    let first_row = frame.rows[0];
    if sketch.is_paged {
        pages::add_pages(&mut case, first_row, draw);
    } else if family == Family::Grouped {
        match frame.summed.last() {
            Some(&axis) if draw.sticky("window", 30) => {
                pages::add_window(last_input(&mut case), axis, first_row, true, draw);
            }
            Some(&axis) => add_runs(&mut case, first_row, axis, draw),
            None => {}
        }
    } else if family == Family::Routed || draw.sticky("table", 3) {
        add_routes(&mut case, &frame.rows, draw);
    }
    case
}

/// How an edge is held, where `blocked` weighs two axes against the 80 of one.
fn draw_edge(name: &str, blocked: u64, sketch: &Sketch, draw: &Draw) -> Edge {
    if sketch.needs_bare_axes() {
        return Edge::OneAxis;
    }
    // A pool of pages has a dimension for each axis.
    let in_one_dimension = if sketch.is_paged { 0 } else { blocked / 2 };
    let edges = [
        (80, Edge::OneAxis),
        (in_one_dimension, Edge::TwoAxesInOneDimension),
        (blocked / 2, Edge::TwoDimensions),
    ];
    draw.sticky_pick(name, &edges)
}

fn axes(sketch: &Sketch, spatial_axes: usize, draw: &mut Draw) -> Frame {
    let Sketch { shape: family, op, .. } = *sketch;
    let mut frame = Frame::default();
    let is_matrix = spatial_axes == 0;
    // A copy has contracted axes only where an atomic output is to add them.
    let sums = op != Op::Copy || family == Family::SplitK || draw.sticky("summed copy", 25);

    if sketch.is_paged || draw.sticky("batch", if spatial_axes > 1 { 10 } else { 22 }) {
        frame.batch(sketch.is_paged, draw);
    }
    let resizes = family == Family::Resize;
    for suffix in "dhw".chars().skip(3 - spatial_axes) {
        let has_taps = sums && (!resizes || draw.sticky("taps", 85));
        let has_divisor = resizes || draw.sticky("divisor", 12);
        frame.window(draw, suffix, has_taps, has_divisor);
    }
    if is_matrix {
        frame.matrix_rows(!sketch.needs_bare_axes(), draw);
    }
    if sums && family != Family::Pool {
        let blocked = if sketch.is_quantised { 240 } else { 20 };
        let depth = if spatial_axes < 2 {
            draw_edge("depth", blocked, sketch, draw)
        } else {
            Edge::OneAxis
        };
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
        let blocked = if sketch.is_quantised { 40 } else { 6 };
        let edge =
            if is_matrix { draw_edge("columns", blocked, sketch, draw) } else { Edge::OneAxis };
        frame.columns(name, edge, has_channels);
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
    if draw.sticky("by the walk", 25) {
        table.by = TableBy::Walk;
    } else {
        table.walk_within = draw.sticky("walk within", 50);
    }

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
    // A walk that takes a run as its range moves every operand, so only one may span the axis.
    if case.rhs.is_none() && draw.sticky("by the walk", 50) {
        table.by = TableBy::Walk;
    } else {
        table.walk_within = draw.sticky("walk within", 50);
    }
    last_input(case).index = Some(table);
}
