//! What a kernel computes, in the words that its author uses.
//!
//! Each problem here stands for a [`Case`], whose answer the interpreter works out. That lets a
//! report name the term that a kernel lost or doubled.

mod builder;
mod data;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tilecheck_interp::model::{Case, Map, Op};

use self::builder::{Builder, LHS, OUT, RHS};
pub use self::data::{Data, Layout, Types};

/// A description of one launch, from which tilecheck can build the case that it must equal.
///
/// Implement it for a type of your own to check a sum, product, minimum or maximum of terms that
/// has no problem here. This one is the sum of a square matrix's diagonal band:
///
/// ```
/// use tilecheck::problem::Problem;
/// use tilecheck::{Case, Plan};
///
/// #[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
/// struct BandSum {
///     rows: usize,
///     width: usize,
/// }
///
/// impl Problem for BandSum {
///     fn case(&self) -> Case {
///         let Self { rows, width } = self;
///         let text = format!(
///             "format = 1
///              op = 'sum'
///              space = 'row={rows}, tap={width}'
///              lhs = {{ dims = ['row', 'row + tap'], shape = [{rows}, {rows}], boundary = 'zero' }}
///              out = {{ dims = ['row'] }}"
///         );
///         text.parse().expect("the text is a case")
///     }
/// }
///
/// assert_eq!(Plan::new(&BandSum { rows: 5, width: 2 }.case())?.terms(), 10);
/// # Ok::<(), tilecheck::Invalid>(())
/// ```
pub trait Problem: Clone + std::fmt::Debug + Serialize + DeserializeOwned {
    /// The case. If it states no levels, the kernel may add its terms in any order.
    fn case(&self) -> Case;
}

impl Problem for Case {
    fn case(&self) -> Case {
        self.clone()
    }
}

/// A problem with a choice of the kernel's own, such as an algorithm or a tile size.
impl<P: Problem, Choice: Clone + std::fmt::Debug + Serialize + DeserializeOwned> Problem
    for (P, Choice)
{
    fn case(&self) -> Case {
        self.0.case()
    }
}

/// A batch of matrix products: `out[b, m, n] = Σ lhs[b, m, k] · rhs[b, k, n]`
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Matmul {
    /// The number of products.
    pub batch: usize,
    /// The rows of the lhs and of the output.
    pub m: usize,
    /// The columns of the rhs and of the output.
    pub n: usize,
    /// The columns of the lhs and the rows of the rhs: the terms that each cell adds.
    pub k: usize,
    /// The element types, the buffers' layouts, and the seed of the values.
    pub data: Data,
}

impl Matmul {
    /// One dense product, in f32.
    pub fn new(m: usize, n: usize, k: usize) -> Self {
        Self { batch: 1, m, n, k, data: Data::default() }
    }
}

impl Problem for Matmul {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        builder.axis("b", self.batch, &[LHS, RHS, OUT]);
        builder.axis("m", self.m, &[LHS, OUT]);
        builder.axis("k", self.k, &[LHS, RHS]);
        builder.axis("n", self.n, &[RHS, OUT]);
        builder.finish(Op::SumProd, &self.data)
    }
}

/// A window along one spatial axis: tap `r` of position `o` reads `o·stride + r·dilation − padding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Window {
    /// The input's extent.
    pub input: usize,
    /// The number of taps.
    pub size: usize,
    /// The step between positions.
    pub stride: usize,
    /// The step between taps.
    pub dilation: usize,
    /// The padding on each side.
    pub padding: usize,
}

impl Window {
    /// A window of `size` taps that moves by one, with no padding.
    pub fn new(input: usize, size: usize) -> Self {
        Self { input, size, stride: 1, dilation: 1, padding: 0 }
    }

    /// The output's extent: the positions at which the window fits the padded input.
    pub fn output(&self) -> usize {
        let padded = self.input.saturating_add(self.padding.saturating_mul(2));
        let reach = self.size.saturating_sub(1).saturating_mul(self.dilation).saturating_add(1);
        let room = padded.checked_sub(reach);
        room.and_then(|room| room.checked_div(self.stride)).map_or(0, |steps| steps + 1)
    }
}

/// A convolution with channels last. The input is `[batch, spatial.., groups · inputs]`, the
/// weights are `[groups · outputs, taps.., inputs]` and the output is
/// `[batch, spatial.., groups · outputs]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Conv {
    /// The number of images.
    pub batch: usize,
    /// The groups of channels.
    pub groups: usize,
    /// Input channels in a group.
    pub inputs: usize,
    /// Output channels in a group.
    pub outputs: usize,
    /// The window along each spatial axis.
    pub windows: Vec<Window>,
    /// The element types, the buffers' layouts, and the seed of the values.
    pub data: Data,
}

impl Conv {
    /// One dense, ungrouped convolution, in f32.
    pub fn new(inputs: usize, outputs: usize, windows: Vec<Window>) -> Self {
        Self { batch: 1, groups: 1, inputs, outputs, windows, data: Data::default() }
    }
}

impl Problem for Conv {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        builder.axis("b", self.batch, &[LHS, OUT]);
        builder.windows(&self.windows, &[RHS]);
        let group = builder.axis("g", self.groups, &[]);
        let output = builder.axis("co", self.outputs, &[]);
        let input = builder.axis("ci", self.inputs, &[RHS]);
        let grouped = |inner, size: usize| {
            let map = Map::disjoint(&[(group, size as u64), (inner, 1)]);
            (map, self.groups.saturating_mul(size) as u64)
        };
        builder.dims[LHS].push(grouped(input, self.inputs));
        builder.dims[RHS].insert(0, grouped(output, self.outputs));
        builder.dims[OUT].push(grouped(output, self.outputs));
        builder.finish(Op::SumProd, &self.data)
    }
}

/// A pooling with channels last: `[batch, spatial.., channels]`. Padding adds nothing to a cell.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pool {
    /// `Sum`, `Prod`, `Min` or `Max`.
    pub op: Op,
    /// The number of images.
    pub batch: usize,
    /// The number of channels, which are the last dimension.
    pub channels: usize,
    /// The window along each spatial axis.
    pub windows: Vec<Window>,
    /// The element types, the buffers' layouts, and the seed of the values.
    pub data: Data,
}

impl Pool {
    /// One dense pooling, in f32.
    pub fn new(op: Op, channels: usize, windows: Vec<Window>) -> Self {
        Self { op, batch: 1, channels, windows, data: Data::default() }
    }
}

impl Problem for Pool {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        builder.axis("b", self.batch, &[LHS, OUT]);
        builder.windows(&self.windows, &[]);
        builder.axis("c", self.channels, &[LHS, OUT]);
        builder.finish(self.op, &self.data)
    }
}

/// A nearest-neighbour resize along one axis: `out[o, c] = lhs[floor(o · input / output), c]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resize {
    /// The input's rows.
    pub input: usize,
    /// The output's rows.
    pub output: usize,
    /// The number of channels, which are the last dimension.
    pub channels: usize,
    /// The element types, the buffers' layouts, and the seed of the values.
    pub data: Data,
}

impl Resize {
    /// One dense resize of one channel, in f32.
    pub fn new(input: usize, output: usize) -> Self {
        Self { input, output, channels: 1, data: Data::default() }
    }
}

impl Problem for Resize {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        let row = builder.axis("o", self.output, &[OUT]);
        let source_row = Map::affine(&[(row, self.input as u64)]).over(self.output as u64);
        builder.dims[LHS].push((source_row, self.input as u64));
        builder.axis("c", self.channels, &[LHS, OUT]);
        builder.finish(Op::Copy, &self.data)
    }
}

/// A reduction of the middle axis: from `[outer, length, inner]` to `[outer, 1, inner]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reduce {
    /// `Sum`, `Prod`, `Min` or `Max`.
    pub op: Op,
    /// The extent before the axis.
    pub outer: usize,
    /// The axis's extent.
    pub length: usize,
    /// The extent after it.
    pub inner: usize,
    /// The element types, the buffers' layouts, and the seed of the values.
    pub data: Data,
}

impl Reduce {
    /// One dense reduction of each of `outer` rows, in f32.
    pub fn new(op: Op, outer: usize, length: usize) -> Self {
        Self { op, outer, length, inner: 1, data: Data::default() }
    }
}

impl Problem for Reduce {
    fn case(&self) -> Case {
        let mut builder = Builder::default();
        builder.axis("outer", self.outer, &[LHS, OUT]);
        builder.axis("k", self.length, &[LHS]);
        builder.dims[OUT].push((Map::default(), 1));
        builder.axis("inner", self.inner, &[LHS, OUT]);
        builder.finish(self.op, &self.data)
    }
}
