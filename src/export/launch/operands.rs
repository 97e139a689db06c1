//! Writes how a test binds its operands: their specs, scales, codebooks, tables and tensor maps.

use tilecheck_interp::model::{Delivery, IndexTable, Operand, Role};
use tilecheck_kernels::convert::{self, Unserved};
use tilecheck_kernels::general::{
    Binding, CODE, Descriptor, ScratchName, TableUse, bound_table, checked_width,
    holds_scales_apart,
};
use tilecheck_kernels::inputs::InputName;

use super::LaunchWriter;
use crate::export::support::Support;
use crate::export::{settings, values};

impl LaunchWriter<'_> {
    /// The spec of the buffer `name`, in the variable `{name}_spec`. A tensor map has none.
    pub(super) fn spec(&mut self, name: InputName, operand: &Operand) -> Result<(), Unserved> {
        if operand.delivery == Delivery::Tma {
            return Ok(());
        }
        self.line(format!("let projection = {};", values::projection(self.names, operand)));
        let packed = match name.field(self.case)? {
            Some(field) => format!(".packed({})", settings::field(field)?),
            None => String::new(),
        };
        let mut spec = match Binding::of(self.case, operand)? {
            Binding::Spec(boundary) => {
                format!("TileSpec::new(projection){}{packed}", values::boundary(boundary)?)
            }
            Binding::Launcher(boundary) => {
                let arg = format!("launcher.arg({name}.binding(), {name}.element.kind)");
                let lines = format!(".gathered(projection).vectorize({})", checked_width(operand));
                format!("{arg}{lines}{}{packed}.build()?.spec", values::boundary(boundary)?)
            }
        };
        if operand.delivery != Delivery::Sync {
            spec +=
                &format!(".delivery(launch::Delivery::{:?})", convert::delivery(operand.delivery)?);
        }
        if operand.stored_tiles.is_empty() {
            self.line(format!("let {name}_spec = {spec};"));
        } else {
            let tiles = self.names.counts(&operand.stored_tiles);
            self.line(format!("let mut {name}_spec = {spec};"));
            self.line(format!("{name}_spec.stored_tiles = Vec::from({tiles});"));
        }
        Ok(())
    }

    /// The argument for the operand in `role`, if a tensor map delivers it.
    pub(super) fn tensor_map(
        &mut self,
        role: Role,
        operand: &Operand,
    ) -> Result<Option<String>, Unserved> {
        let descriptor = Descriptor::of(self.case, self.program, role, operand)
            .map_err(|why| Unserved::new("tensor map", format_args!("{why}")))?;
        let Some(descriptor) = descriptor else { return Ok(None) };
        self.needs.add(Support::TensorMap);
        let Descriptor { shape, strides, tile, swizzle, .. } = descriptor;
        let swizzled = format!(".with_swizzle(TensorMapSwizzle::{swizzle:?})");
        self.line(format!(
            "let {role}_map = {role}.tensor_map({shape:?}, {strides:?}, {tile:?}){swizzled};"
        ));
        let axes = self.names.axes(&operand.logical_axes());
        let extents = descriptor.extents();
        Ok(Some(format!("TileArgLaunch::tensor_map({role}_map, {axes}, launch::{extents:?})")))
    }

    /// The argument for values or scales, with the numbers that their maps take at launch.
    fn values(&mut self, name: InputName, operand: &Operand) -> Result<String, Unserved> {
        if let Some(arg) = self.tensor_map(name.role(), operand)? {
            return Ok(arg);
        }
        let mut arg = format!("{name}.arg({}, &{name}_spec)", convert::bound_width(operand));
        let (coefficients, offsets) = convert::runtime_map(operand);
        if !coefficients.is_empty() || !offsets.is_empty() {
            arg += &format!(".runtime_map(vec!{coefficients:?}, vec!{offsets:?})");
        }
        Ok(arg)
    }

    /// The call that reads the buffer `name` through its page table, if it has one.
    fn paged(&mut self, name: InputName, operand: &Operand) -> String {
        let Some(pages) = &operand.pages else { return String::new() };
        self.needs.add(Support::Table);
        let table = ScratchName::Pages(name);
        let keys = self.names.axes(&[pages.sequence, pages.position]);
        let shape = [pages.rows(), pages.columns];
        self.line(format!(
            "let {table} = table(client, {keys}, &{shape:?}, &{:?});",
            pages.entries
        ));
        let call = if pages.covering { "indexed_covering" } else { "indexed" };
        format!(".{call}({table}, Indexing::Coordinate({}))?", self.names.axis(pages.sequence))
    }

    /// The call that places the buffer `name` by a table, if there is one.
    fn indexed(&mut self, name: InputName, index: Option<&IndexTable>) -> Result<String, Unserved> {
        let Some(index) = index else { return Ok(String::new()) };
        self.needs.add(Support::Table);
        let keys: Vec<_> = index.keys.iter().map(|&(key, _)| key).collect();
        let keys = self.names.axes(&keys);
        let shape = index.shape(&self.case.space);
        let entries = &index.entries;
        self.line(format!("let {name}_table = table(client, {keys}, &{shape:?}, &{entries:?});"));
        Ok(format!(".indexed({name}_table, {})?", values::indexing(self.names, index.indexing)?))
    }

    /// Binds an input, and gives the variables that are its arguments.
    pub(super) fn input(&mut self, role: Role, input: &Operand) -> Result<Vec<String>, Unserved> {
        let mut arguments = vec![format!("{role}_arg")];
        let mut arg = self.values(InputName::Values(role), input)?;
        if input.codebook.is_some() {
            let spec = format!("TileSpec::direct(&[Axis({})])", CODE.0);
            arg += &format!(".codebook({}.arg(1, &{spec}))?", InputName::Codebook(role));
        }
        for (level, scale) in input.scales.iter().enumerate() {
            let name = InputName::Scale(role, level);
            let mut bound = self.values(name, scale)? + &self.paged(name, scale);
            if holds_scales_apart(self.case) {
                let index = bound_table(input).filter(|table| scale.spans(table.indexing.axis()));
                bound += &self.indexed(name, index)?;
                arguments.push(format!("{name}_arg"));
            } else {
                arg += &format!(".scales({name}_arg)");
            }
            self.line(format!("let {name}_arg = {bound};"));
        }
        arg += &self.paged(InputName::Values(role), input);
        arg += &self.indexed(InputName::Values(role), bound_table(input))?;
        self.line(format!("let {role}_arg = {arg};"));
        for purpose in TableUse::all(input) {
            self.needs.add(Support::Rows);
            let name = ScratchName::Rows(role, purpose);
            let (shape, numbers) = purpose.contents(self.case, input)?;
            self.line(format!("let {name} = rows(client, &{shape:?}, &{numbers:?});"));
            arguments.push(name.to_string());
        }
        Ok(arguments)
    }
}
