//! The families: each gives a case its axes and its projections. All else is drawn alike for all.

use tilecheck_interp::keywords;
use tilecheck_interp::model::{
    Axis, Boundary, Case, IndexTable, Indexing, Map, Op, Operand, Space,
};

use super::Draw;

keywords! {
    /// A kind of case that a sweep draws.
    Family {
        /// A convolution along one axis.
        Conv1d = "conv1d",
        /// A convolution along two axes.
        Conv2d = "conv2d",
        /// A convolution along three axes.
        Conv3d = "conv3d",
        /// A window that moves by a fraction.
        Resize = "resize",
        /// A window over each channel apart.
        Pool = "pool",
        /// A matrix product, or a reduction or a copy of a matrix.
        Matmul = "matmul",
        /// A sum that is split over cubes.
        SplitK = "split-k",
        /// A sum whose steps are cut into shares.
        StreamK = "stream-k",
        /// A product whose weights a table chooses, as in a mixture of experts.
        Routed = "routed",
        /// A product over runs of different lengths.
        Grouped = "grouped",
        /// A convolution, a split or a stream on tensor cores.
        TensorCore = "tensor-core",
    }
}

impl Family {
    /// How often it is drawn, when no family is asked for.
    pub(super) fn weight(self) -> u64 {
        match self {
            Self::Conv3d => 1,
            Self::Conv2d | Self::Routed | Self::Grouped | Self::TensorCore => 2,
            Self::Conv1d | Self::Resize | Self::Pool | Self::SplitK | Self::StreamK => 3,
            Self::Matmul => 4,
        }
    }
}

pub(super) fn op(family: Family, draw: &Draw) -> Op {
    let (product, folds) = if family == Family::Pool { (20, 14) } else { (70, 4) };
    let copies = if family == Family::Matmul { 12 } else { 3 };
    let ops = [
        (product, Op::SumProd),
        (4, Op::MinSum),
        (4, Op::MaxSum),
        (2 * folds, Op::Sum),
        (folds, Op::Max),
        (folds, Op::Min),
        (folds / 2, Op::Prod),
        (copies, Op::Copy),
    ];
    draw.wish_of("op", &ops)
}

/// A case's axes as they are declared, with the dimensions that each adds to each operand.
#[derive(Default)]
struct Frame {
    space: Space,
    /// Axes of the output that the lhs spans, those that it lacks, and those summed over.
    rows: Vec<Axis>,
    columns: Vec<Axis>,
    summed: Vec<Axis>,
    lhs: Vec<Map>,
    rhs: Vec<Map>,
}

impl Frame {
    fn axis(&mut self, name: &str) -> Axis {
        self.space.push(name, 1)
    }

    /// A batch axis, which the rhs has, lacks or holds one position of.
    fn batch(&mut self, draw: &Draw, percent: u64) {
        if draw.wish("batch", percent) {
            let batch = self.axis("b");
            self.rows.push(batch);
            self.lhs.push(Map::of(batch));
            self.rhs.extend(
                draw.wish_of("rhs batch", &[(4, None), (3, Some(true)), (1, Some(false))])
                    .map(|whole| if whole { Map::of(batch) } else { Map::default() }),
            );
        }
    }

    /// A window along a spatial axis, with or without taps.
    fn window(&mut self, draw: &mut Draw, suffix: char, taps: bool, divides: bool) {
        let position = self.axis(&format!("o{suffix}"));
        let mut terms = vec![(position, draw.pick(&[1, 1, 2, 2, 3, 4, 5]))];
        self.rows.push(position);
        if taps {
            let tap = self.axis(&format!("r{suffix}"));
            terms.push((tap, draw.pick(&[1, 1, 1, 2, 2, 3, 4])));
            self.summed.push(tap);
            self.rhs.push(Map::of(tap));
        }
        let offset = if draw.wish("padding", 65) {
            draw.pick(&[-1, -1, -2, -2, -3, -5, -9, 0, 1])
        } else {
            0
        };
        let map = Map::affine(&terms).shifted(offset);
        self.lhs.push(if divides {
            map.over(draw.pick(&[2, 2, 3, 3, 4, 5, 6, 7, 1]))
        } else {
            map
        });
    }

    /// A contracted axis that both inputs hold: as one axis, two, or one that is split in two.
    fn depth(&mut self, draw: &Draw, name: &str, splits: bool) {
        let shape = if splits { draw.wish_of("depth", &[(8, 0), (1, 1), (1, 2)]) } else { 0 };
        let outer = (shape > 0).then(|| self.axis(&format!("{name}b")));
        let inner = self.axis(name);
        self.summed.extend(outer.into_iter().chain([inner]));
        // The coefficient of a split axis is set once the extents are known.
        let dims = match outer {
            Some(outer) if shape == 1 => vec![Map::disjoint(&[(outer, 1), (inner, 1)])],
            _ => outer.into_iter().chain([inner]).map(Map::of).collect(),
        };
        self.lhs.extend(dims.clone());
        self.rhs.extend(dims);
    }

    fn column(&mut self, name: &str, in_lhs: bool) {
        let column = self.axis(name);
        self.columns.push(column);
        self.rhs.push(Map::of(column));
        self.lhs.extend(in_lhs.then(|| Map::of(column)));
    }
}

/// The axes and projections of a case, with every extent 1.
pub(super) fn frame(family: Family, op: Op, draw: &mut Draw) -> Case {
    let mut frame = Frame::default();
    let (two, sums) = (
        op.is_contraction(),
        op != Op::Copy || family == Family::SplitK || draw.wish("summed copy", 25),
    );
    let spatial = match family {
        Family::Conv1d => 1,
        Family::Conv2d => 2,
        Family::Conv3d => 3,
        Family::Resize | Family::Pool => draw.wish_of("rank", &[(3, 1), (1, 2)]),
        _ => 0,
    };
    frame.batch(draw, if spatial > 1 { 10 } else { 22 });
    for suffix in "dhw".chars().skip(3 - spatial) {
        let divides = draw.wish("divisor", if family == Family::Resize { 100 } else { 12 });
        frame.window(
            draw,
            suffix,
            sums && (family != Family::Resize || draw.wish("taps", 85)),
            divides,
        );
    }
    if spatial == 0 {
        let split = draw.wish("split rows", 7).then(|| frame.axis("mb"));
        let row = frame.axis("m");
        frame.rows.extend(split.into_iter().chain([row]));
        frame.lhs.push(split.map_or(Map::of(row), |outer| Map::disjoint(&[(outer, 1), (row, 1)])));
    }
    let depthwise = family == Family::Pool || !two && draw.wish("channels", 65) || !sums;
    if sums && (spatial == 0 || family != Family::Pool) {
        frame.depth(draw, if spatial == 0 { "k" } else { "ci" }, spatial < 2);
    }
    if two || depthwise {
        frame.column(
            if spatial == 0 {
                "n"
            } else if depthwise {
                "c"
            } else {
                "co"
            },
            depthwise,
        );
    }

    let mut lhs = Operand::new(frame.lhs.clone());
    let columns =
        frame.columns.iter().filter(|&&column| lhs.spans(column)).copied().collect::<Vec<_>>();
    let sums_last = columns.is_empty() || op != Op::Copy && draw.wish("sums last", 30);
    lhs.axes = Some(match op {
        Op::Copy => [&frame.summed[..], &frame.rows, &columns].concat(),
        _ if sums_last => [&frame.rows[..], &columns, &frame.summed].concat(),
        _ => [&frame.rows[..], &frame.summed, &columns].concat(),
    });
    if spatial > 0 {
        lhs.boundary = draw.wish_of(
            "boundary",
            &[
                (5, Some(Boundary::Zero)),
                (3, Some(Boundary::Clamp)),
                (3, None),
                (1, Some(Boundary::Unchecked)),
            ],
        );
    }
    let mut out = Operand::direct(&[&frame.rows[..], &frame.columns].concat());
    if let Some(split) = frame
        .lhs
        .iter()
        .find(|map| map.disjoint && map.axes().all(|axis| frame.rows.contains(&axis)))
    {
        out.axes = Some(out.logical_axes());
        let first =
            out.dims.iter().position(|map| map.identity() == split.axes().next()).unwrap_or(0);
        out.dims.splice(first..first + 2, [split.clone()]);
    }
    let mut case = Case::new(op, frame.space, lhs, two.then(|| Operand::new(frame.rhs)), out);
    table(family, &mut case, &frame.rows, &frame.summed, draw);
    case
}

/// Gives the routed and the grouped families their tables. The entries come with the extents.
fn table(family: Family, case: &mut Case, rows: &[Axis], summed: &[Axis], draw: &Draw) {
    let routes = family == Family::Routed || family != Family::Grouped && draw.wish("table", 3);
    let (key, within) = (vec![(rows[0], 1)], draw.wish("walk within", 50));
    let (mut table, both) = match summed.last() {
        _ if routes => {
            let expert = case.space.push("e", 1);
            let operand = case.rhs.as_mut().unwrap_or(&mut case.lhs);
            operand.axes = Some([vec![expert], operand.logical_axes()].concat());
            operand.dims.insert(0, Map::of(expert));
            let keys = rows
                .iter()
                .take(if draw.wish("two keys", 30) { 2 } else { 1 })
                .map(|&key| (key, 1));
            (IndexTable::new(Indexing::Coordinate(expert), keys.collect(), Vec::new()), false)
        }
        Some(&axis) if family == Family::Grouped => {
            (IndexTable::new(Indexing::Run(axis), key, Vec::new()), draw.wish("both run", 50))
        }
        _ => return,
    };
    if both && case.rhs.is_some() {
        case.lhs.index = Some(table.clone());
    }
    table.walk_within = within;
    case.rhs.as_mut().unwrap_or(&mut case.lhs).index = Some(table);
}
