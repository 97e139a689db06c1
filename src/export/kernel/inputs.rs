//! Prints what a kernel does to its inputs: it opens them, narrows them, and hands them to a leaf.

use cubecl::tile::Scratch;
use itertools::Itertools;
use tilecheck_interp::model::{Axis, Type};
use tilecheck_kernels::general::{Lookup, TableUse};

use super::{KernelWriter, region};
use crate::export::parameter::{INPUTS, loose_scale, table};
use crate::export::settings::{element, instruction};
use crate::export::values::literal;

impl KernelWriter<'_> {
    pub(super) fn axis(&self, axis: cubecl::tile::Axis) -> String {
        format!("comptime!({})", self.names.axis(Axis(axis.0)))
    }

    pub(super) fn open_inputs(&mut self) {
        let program = self.program;
        for (input, (reading, name)) in program.inputs.iter().zip(INPUTS).enumerate() {
            self.line(match reading.erased {
                Some(erased) => {
                    format!("let {name} = erased_input({name}, &space, {}usize);", erased.width)
                }
                None => format!("let {name} = {name}.tile(&space);"),
            });
            if let Some(with) = program.instruction.filter(|_| reading.scales_the_sum) {
                let kept = format!("space.space().subspace({})", self.names.axes(self.kept));
                let arguments = format!("comptime!({kept}), comptime!({})", instruction(with));
                self.line(format!("let ({name}, {name}_outer) = {name}.factor({arguments});"));
            }
            for level in 0..reading.loose_scales.len() {
                let scale = loose_scale(input, level);
                self.line(format!("let {scale} = {scale}.tile(&space);"));
            }
            self.read_tables(input, None);
        }
    }

    /// Gives `variables` the numbers of a table's row.
    fn look_up(&mut self, input: usize, lookup: &Lookup, variables: &[&str]) {
        let table = table(input, lookup.purpose);
        match lookup.level.map(region) {
            None => self.line("let row = 0usize;"),
            Some(region) => {
                let step = |(dim, &key)| {
                    format!("{region}.coord({}) * {table}.stride({dim}usize)", self.axis(key))
                };
                let row = lookup.keys.iter().enumerate().map(step).join(" + ");
                self.line(format!("let row = min({row}, {table}.len() - {});", variables.len()));
            }
        }
        for (column, variable) in variables.iter().enumerate() {
            let at = if column == 0 { "row".into() } else { format!("row + {column}") };
            self.line(format!("let {variable} = {table}[{at}] as usize;"));
        }
    }

    /// Reads the tables of an input that are read under `level`.
    fn read_tables(&mut self, input: usize, level: Option<usize>) {
        let reading = &self.program.inputs[input];
        let name = INPUTS[input];
        if let Some(lookup) = reading.lookup(TableUse::Route, level) {
            self.look_up(input, &lookup, &[&format!("{name}_route")]);
        }
        if let Some(lookup) = reading.lookup(TableUse::Range, level) {
            self.look_up(input, &lookup, &[&format!("{name}_first"), &format!("{name}_steps")]);
        }
        let window = reading.lookup(TableUse::Window, level).zip(reading.window);
        let Some((lookup, axis)) = window else { return };
        self.look_up(input, &lookup, &["from", "until"]);
        let moved = reading.loose_scales.iter().positions(|scale| scale.moves_with_window);
        let scales = moved.map(|level| loose_scale(input, level));
        let axis = self.axis(axis);
        for tile in scales.chain([name.into()]) {
            self.line(format!("let {tile} = {tile}.within({axis}, from, until);"));
        }
    }

    /// Narrows the sums, and each input that is not `staged`, to the region of level `depth`.
    /// `borrow` is `&` unless the region's variable is already a reference.
    pub(super) fn narrow(&mut self, depth: usize, borrow: &str, staged: &[&str]) {
        let program = self.program;
        let at = format!("at({borrow}{})", region(depth));
        for (input, (reading, name)) in program.inputs.iter().zip(INPUTS).enumerate() {
            if !staged.contains(&name) {
                self.line(format!("let {name} = {name}.{at};"));
            }
            for (level, loose) in reading.loose_scales.iter().enumerate() {
                let scale = loose_scale(input, level);
                let Some(stage) = loose.stage_at(depth) else {
                    self.line(format!("let {scale} = {scale}.{at};"));
                    continue;
                };
                let level = format!("comptime!(space.levels()[{depth}].clone())");
                let read = format!("stage::UnitRead::{:?}", stage.read);
                let storage = format!("comptime!(StageStorage::Lines {{ read: {read} }})");
                self.line(format!("let mut lines = {scale}.stage({level}, {storage});"));
                self.line(format!("lines.copy_from(&{scale}.{at});"));
                self.line(format!("let {scale} = lines;"));
            }
            self.read_tables(input, Some(depth));
        }
        if program.narrows_destination(depth) {
            self.line(format!("let sums = sums.{at};"));
        }
    }

    /// Puts on each input what the leaf that adds into `leaf` reads it through.
    pub(super) fn inputs_for_leaf(&mut self) {
        let program = self.program;
        for (input, (reading, name)) in program.inputs.iter().zip(INPUTS).enumerate() {
            for level in 0..reading.loose_scales.len() {
                self.line(format!("let {name} = {name}.mul(&{});", loose_scale(input, level)));
            }
            if let Some(decoded) = reading.dequantized.map(element) {
                self.line(format!("let {name} = leaf.dequantized(&{name}, comptime!({decoded}));"));
            }
        }
    }

    /// Scales the accumulator `sums`, so that it is ready to drain.
    pub(super) fn finish_sums(&mut self) {
        let program = self.program;
        if program.scratch() != Scratch::None {
            let scratch = format!("comptime!(Scratch::{:?})", program.scratch());
            self.line(format!("let sums = sums.clone().with_scratch({scratch});"));
        }
        if let Some(scale) = program.output_scale {
            let scale = literal(scale, Type::F32);
            self.line("let mut sums = sums.clone();");
            self.line(format!("sums.scale_by::<f32>(comptime!({scale} as f32).runtime());"));
        }
        for (reading, name) in program.inputs.iter().zip(INPUTS) {
            if reading.scales_the_sum {
                self.line(format!("let sums = sums.scaled(&{name}_outer);"));
            }
        }
    }
}
