//! Binds an input with all that it is read through: scales, a codebook, and tables.

use cubecl::prelude::*;
use cubecl::tile::{Axis, Indexing, TileArgLaunch, TileSpec};
use tilecheck_interp::model::{Case, IndexTable, Operand, Role};

use super::bind::Binder;
use super::lookup::{TableUse, bound_table};
use super::program::Program;
use super::reading::holds_scales_apart;
use super::scratch::{NamedScratch, ScratchName};
use super::tensor_map::Descriptor;
use super::tiles::InputArgLaunch;
use crate::inputs::InputName;
use crate::{Buffer, Failure, convert};

/// The axis along a codebook's entries, which no case has.
pub const CODE: Axis = Axis(u8::MAX - 1);

fn table(buffer: &Buffer, keys: &[Axis]) -> TileArgLaunch {
    TileArgLaunch::new(buffer.arg(), u32::elem_type_native(), 1, TileSpec::direct(keys))
}

/// A case's inputs, and the buffers that hold them.
pub(super) struct Inputs<'a> {
    pub case: &'a Case,
    pub program: &'a Program,
    pub buffers: &'a [Buffer],
    pub scratch: &'a NamedScratch<'a>,
}

impl Inputs<'_> {
    /// The lhs and the rhs. A kernel of one input is given its lhs twice, and ignores the second.
    pub fn bind(&self, binder: &mut Binder) -> Result<[InputArgLaunch; 2], Failure> {
        let lhs = self.input(binder, Role::Lhs, &self.case.lhs)?;
        let rhs = match &self.case.rhs {
            Some(rhs) => self.input(binder, Role::Rhs, rhs)?,
            None => self.input(binder, Role::Lhs, &self.case.lhs)?,
        };
        Ok([lhs, rhs])
    }

    fn buffer(&self, wanted: InputName) -> Result<&Buffer, Failure> {
        let mut named = InputName::all(self.case).into_iter().zip(self.buffers);
        match named.find(|(name, _)| *name == wanted) {
            Some((_, buffer)) => Ok(buffer),
            None => Err(Failure::Broken(format!("the launch was given no `{wanted}` buffer"))),
        }
    }

    /// Values or scales, with the numbers that their maps take at launch.
    fn values(
        &self,
        binder: &mut Binder,
        name: InputName,
        operand: &Operand,
    ) -> Result<TileArgLaunch, Failure> {
        let buffer = self.buffer(name)?;
        if let Some(descriptor) = Descriptor::of(self.case, self.program, name.role(), operand)? {
            return Ok(binder.tensor_map(buffer, &descriptor));
        }
        let field = name.field(self.case)?;
        let spec = binder.spec(self.case, operand, field, buffer)?;
        let (coefficients, offsets) = convert::runtime_map(operand);
        let arg = binder.arg(buffer, convert::bound_width(operand), &spec);
        Ok(arg.runtime_map(coefficients, offsets))
    }

    /// `arg` read through the page table of its operand, if that has one.
    fn paged(
        &self,
        binder: &mut Binder,
        arg: TileArgLaunch,
        name: InputName,
        operand: &Operand,
    ) -> Result<TileArgLaunch, Failure> {
        let Some(pages) = &operand.pages else { return Ok(arg) };
        let keys = convert::axes(&[pages.sequence, pages.position]);
        let entries = table(self.scratch.get(ScratchName::Pages(name))?, &keys);
        // The size of a page is compiled in.
        let dim = operand.dims.iter().position(|map| map.identity() == Some(pages.position));
        let page = dim.zip(operand.shape.as_ref()).map(|(dim, shape)| shape[dim]);
        binder.compiled_for((&keys, pages.covering, page));
        let indexing = Indexing::Coordinate(keys[0]);
        if pages.covering {
            Ok(arg.indexed_covering(entries, indexing)?)
        } else {
            Ok(arg.indexed(entries, indexing)?)
        }
    }

    /// `arg` placed by a table of the input in `role`.
    fn indexed(
        &self,
        binder: &mut Binder,
        arg: TileArgLaunch,
        role: Role,
        index: Option<&IndexTable>,
    ) -> Result<TileArgLaunch, Failure> {
        let Some(index) = index else { return Ok(arg) };
        let keys: Vec<_> = index.keys.iter().map(|&(key, _)| convert::axis(key)).collect();
        binder.compiled_for((index.indexing, &keys));
        let entries = table(self.scratch.get(ScratchName::Table(role))?, &keys);
        Ok(arg.indexed(entries, convert::indexing(index.indexing))?)
    }

    fn input(
        &self,
        binder: &mut Binder,
        role: Role,
        input: &Operand,
    ) -> Result<InputArgLaunch, Failure> {
        let mut values = self.values(binder, InputName::Values(role), input)?;
        if input.codebook.is_some() {
            let entries = self.buffer(InputName::Codebook(role))?;
            values = values.codebook(binder.arg(entries, 1, &TileSpec::direct(&[CODE])))?;
        }
        let mut loose_scales = SequenceArg::new();
        for (level, scale) in input.scales.iter().enumerate() {
            let name = InputName::Scale(role, level);
            let arg = self.values(binder, name, scale)?;
            let arg = self.paged(binder, arg, name, scale)?;
            if holds_scales_apart(self.case) {
                let index = bound_table(input).filter(|table| scale.spans(table.indexing.axis()));
                loose_scales.push(self.indexed(binder, arg, role, index)?);
            } else {
                values = values.scales(arg);
            }
        }
        let values = self.paged(binder, values, InputName::Values(role), input)?;
        let values = self.indexed(binder, values, role, bound_table(input))?;
        let mut tables = SequenceArg::new();
        for purpose in TableUse::all(input) {
            tables.push(self.scratch.get(ScratchName::Rows(role, purpose))?.arg());
        }
        Ok(InputArgLaunch::new(values, loose_scales, tables))
    }
}
