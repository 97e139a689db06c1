//! From the DSL's own values to a case.
//!
//! The DSL shows some of what a value holds only in its `Debug` text, so that is read, and each
//! result is confirmed by building the value again and comparing the two.

mod debug_text;
mod levels;
mod operand;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cubecl::tile::space::Coverage;
use cubecl::tile::{self, Partitioning, TileSpec, launch};
use tilecheck_interp::model::{Axis, Case, Chain, Delivery, Op, Operand, PageTable, Role, Space};

use crate::convert;

/// Why a kernel's values make no case. Each variant's message describes it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum ImportError {
    #[error("`{op}` takes {expected} operands, the output last, and {found} were given")]
    Operands { op: Op, expected: usize, found: usize },
    #[error("axis {0} is dynamic or absent in the concrete space")]
    Extent(u8),
    #[error("level {0} could not be built again from what the DSL shows of it")]
    Level(usize),
    #[error(
        "the {0} has something that a case cannot state: a field, a delivery, or boundaries that differ"
    )]
    Spec(Role),
    #[error("the {0} has dynamic terms, and `runtime_map` does not give one value for each")]
    RuntimeMap(Role),
    #[error("the {0} is a pool of pages, and `Tiled::paged` does not give its table")]
    Pages(Role),
}

/// One operand of a kernel, as its author holds it.
#[derive(Clone, Debug)]
pub struct Tiled<'a> {
    spec: &'a TileSpec,
    shape: Vec<u64>,
    width: u32,
    coefficients: Vec<u32>,
    offsets: Vec<i32>,
    scales: Vec<Self>,
    codebook: Option<Vec<f32>>,
    pages: Option<PageTable>,
}

impl<'a> Tiled<'a> {
    /// An operand from its spec, and the shape of the buffer that it addresses.
    pub fn new(spec: &'a TileSpec, shape: &[usize]) -> Self {
        Self {
            spec,
            shape: shape.iter().map(|&extent| extent as u64).collect(),
            width: 1,
            coefficients: Vec::new(),
            offsets: Vec::new(),
            scales: Vec::new(),
            codebook: None,
            pages: None,
        }
    }

    /// Says that the kernel reads this operand in lines of `width` elements. Packed ones count
    /// values, and are at least a word.
    pub fn width(self, width: u32) -> Self {
        Self { width, ..self }
    }

    /// Gives the operand's dynamic terms the values that `TileArgLaunch::runtime_map` is given.
    pub fn runtime_map(self, coefficients: Vec<u32>, offsets: Vec<i32>) -> Self {
        Self { coefficients, offsets, ..self }
    }

    /// Puts the operand under one more level of scales, as `TileArgLaunch::scales` does.
    pub fn scales(mut self, mut scale: Self) -> Self {
        let outer = std::mem::take(&mut scale.scales);
        self.scales.push(scale);
        self.scales.extend(outer);
        self
    }

    /// Gives the value that each of the operand's indices stands for.
    pub fn codebook(self, entries: Vec<f32>) -> Self {
        Self { codebook: Some(entries), ..self }
    }

    /// Reads the operand as a pool of pages, through a table over `[sequence, position]` that has
    /// `columns` entries for each sequence. Its shape is the pool's.
    pub fn paged(self, keys: [tile::Axis; 2], columns: usize, entries: Vec<u32>) -> Self {
        let [sequence, position] = keys.map(|label| Axis(label.0));
        Self { pages: Some(PageTable::new(sequence, position, columns as u64, entries)), ..self }
    }
}

/// The case that computes `op` with a kernel's own partitioning and specs: the inputs, and then
/// the output. `concrete` gives the extents of dynamic axes. An axis is named `a0`, `a1` and so on
/// after its label, unless `names` names it. An input that is copied asynchronously is given a
/// stage of one slot.
///
/// # Errors
/// If the operands do not suit `op`, an extent is unknown, or a value holds something that a case
/// cannot state.
pub fn import(
    op: Op,
    partitioning: &Partitioning,
    concrete: &tile::Space,
    names: &[(tile::Axis, &str)],
    operands: &[Tiled],
) -> Result<Case, ImportError> {
    let (lhs, rhs, out) = match (op.is_contraction(), operands) {
        (true, [lhs, rhs, out]) => (lhs, Some(rhs), out),
        (false, [lhs, out]) => (lhs, None, out),
        (contracts, _) => {
            let expected = if contracts { 3 } else { 2 };
            return Err(ImportError::Operands { op, expected, found: operands.len() });
        }
    };
    let labels = Labels(partitioning.space().axes().collect());
    let space = space(partitioning.space(), concrete, names)?;
    let mut chains = Vec::new();
    for (depth, level) in partitioning.levels().iter().enumerate() {
        chains.push(labels.chain(depth, level)?);
    }
    let lhs = labels.operand(Role::Lhs, lhs)?;
    let rhs = rhs.map(|rhs| labels.operand(Role::Rhs, rhs)).transpose()?;
    let out = labels.operand(Role::Out, out)?;
    let mut case = Case::new(op, space, lhs, rhs, out);
    // A delivery says who fills a stage, so with no walk to stage it says nothing.
    if partitioning.levels().iter().any(|level| level.coverage() == Coverage::Walk) {
        for (input, tiled) in std::iter::once(&mut case.lhs).chain(&mut case.rhs).zip(operands) {
            if tiled.spec.delivery == launch::Delivery::AsyncPerUnit {
                input.delivery = Delivery::Async;
                input.stage = 1;
            }
        }
    }
    case.levels = if chains.is_empty() { vec![Chain::default()] } else { chains };
    Ok(case)
}

/// The chain that builds one level, with each axis numbered by its label.
pub(crate) fn level_chain(level: &tile::Level) -> Chain {
    levels::chain(level, &|label| Axis(label.0))
}

/// Whether `build` gives `original` again. The DSL's constructors refuse by panicking. Such a
/// panic is caught but not silenced, since that would take a hook on the caller's whole process.
fn rebuilds<T: PartialEq>(original: &T, build: impl FnOnce() -> T) -> bool {
    catch_unwind(AssertUnwindSafe(build)).is_ok_and(|rebuilt| rebuilt == *original)
}

fn space(
    compiled: &tile::Space,
    concrete: &tile::Space,
    names: &[(tile::Axis, &str)],
) -> Result<Space, ImportError> {
    let mut space = Space::default();
    for label in compiled.axes() {
        if !concrete.contains(label) || concrete.is_dynamic(label) {
            return Err(ImportError::Extent(label.0));
        }
        let name = match names.iter().find(|(named, _)| *named == label) {
            Some((_, name)) => (*name).into(),
            None => format!("a{}", label.0),
        };
        let axis = space.push(name, concrete.extent(label) as u64);
        space[axis].dynamic = compiled.is_dynamic(label);
    }
    Ok(space)
}

/// The labels of a kernel's axes, in the order of its space. A case numbers its axes by that
/// order. Values are confirmed under the kernel's labels, and only then renumbered.
struct Labels(Vec<tile::Axis>);

impl Labels {
    fn number(&self, label: u8) -> Result<Axis, ImportError> {
        let position = self.0.iter().position(|each| each.0 == label);
        position.map(|at| Axis(at as u8)).ok_or(ImportError::Extent(label))
    }

    fn chain(&self, depth: usize, level: &tile::Level) -> Result<Chain, ImportError> {
        let labelled = level_chain(level);
        if !rebuilds(&vec![level.clone()], || convert::levels(&labelled)) {
            return Err(ImportError::Level(depth));
        }
        for label in level.axes() {
            self.number(label.0)?;
        }
        Ok(levels::chain(level, &|label| self.number(label.0).unwrap_or(Axis(0))))
    }

    fn operand(&self, role: Role, tiled: &Tiled) -> Result<Operand, ImportError> {
        let mut operand = operand::read(role, tiled)?;
        let terms = operand.dims.iter_mut().flat_map(|map| &mut map.terms);
        for axis in terms.map(|term| &mut term.axis).chain(operand.axes.iter_mut().flatten()) {
            *axis = self.number(axis.0)?;
        }
        let paged = operand.pages.iter_mut().flat_map(|it| [&mut it.sequence, &mut it.position]);
        for axis in operand.stored_tiles.iter_mut().map(|(axis, _)| axis).chain(paged) {
            *axis = self.number(axis.0)?;
        }
        for scale in &tiled.scales {
            operand.scales.push(self.operand(role, scale)?);
        }
        Ok(operand)
    }
}
