//! Prints a [`Program`] as the kernel that its author would write.
//!
//! Each method here prints what the function of the same name in the general kernels unfolds to.
//! Nothing is decided here.

mod inputs;
mod shared;

use tilecheck_interp::model::Axis;
use tilecheck_kernels::convert::Unserved;
use tilecheck_kernels::general::{CopyCall, Destination, Program, Staging, Taking, Work};

use super::names::Names;
use super::parameter::{INPUTS, Parameter, input_declarations, is_split};
use super::settings::{block, element, instruction, pair, semiring, single};
use super::source::Source;

/// The variable that holds a region of level `depth`, or a reference to it.
fn region(depth: usize) -> String {
    format!("region{depth}")
}

/// Writes one kernel. The tiles in scope are always called `lhs`, `rhs` and `sums`.
pub struct KernelWriter<'a> {
    pub source: &'a mut Source,
    pub program: &'a Program,
    pub names: &'a Names,
    /// The width of the output's lines.
    pub width: u32,
    /// The output's axes.
    pub kept: &'a [Axis],
}

impl KernelWriter<'_> {
    pub fn write(mut self, name: &str) -> Result<(), Unserved> {
        let parameters = Parameter::all(self.program);
        let generics =
            match [Parameter::SumType, Parameter::OutType].map(|p| parameters.contains(&p)) {
                [true, true] => "<Sum: Numeric, Out: Numeric>",
                [true, false] => "<Sum: Numeric>",
                [false, true] => "<Out: Numeric>",
                [false, false] => "",
            };
        let mut all = input_declarations(self.program);
        all.extend(parameters.iter().map(|each| each.declaration()));
        self.slot_work()?;
        self.line("#[cube(launch)]");
        self.line(format!("fn {name}{generics}({}) {{", all.join(", ")));
        self.open_inputs();
        match self.program.destination {
            Destination::Store | Destination::Atomic => {
                self.line(match self.program.erased_output {
                    Some(_) => {
                        format!("let sums = erased_output(out, &space, {}usize);", self.width)
                    }
                    None => "let sums = out.tile(&space);".into(),
                });
                self.enter(0)?;
            }
            Destination::Workspace => self.slabs()?,
            Destination::Relay => self.relay()?,
            Destination::LastArrival => self.last_arrival()?,
        }
        self.line("}");
        Ok(())
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.source.line(line);
    }

    fn slabs(&mut self) -> Result<(), Unserved> {
        let steps = &self.program.steps;
        let levels = steps.iter().rposition(is_split).map_or(0, |deepest| deepest + 1);
        self.line("// Each part of the split sum is stored in a slab of its own.");
        self.line("let slab = 0usize;");
        let mut split = 0;
        for (depth, step) in steps[..levels].iter().enumerate() {
            self.line(if depth == 0 {
                "let walk = space.walk();"
            } else {
                "let walk = own.walk();"
            });
            if depth + 1 < levels {
                self.line("let own = walk.region(0usize);");
            }
            let position = |axis: &cubecl::tile::Axis| {
                format!("walk.position(comptime!({}))", self.names.axis(Axis(axis.0)))
            };
            let mut positions: Vec<_> = step.splits.iter().map(position).collect();
            if step.shared().is_some() {
                positions.push(format!("walk.portion({}).run()", next_level(depth)));
            }
            for position in positions {
                self.line(format!("let slab = slab * *parts.index({split}usize) + {position};"));
                split += 1;
            }
        }
        let stacked =
            self.kept.first().ok_or(Unserved::new("workspace over the axes", self.kept))?;
        let stacked = self.names.axis(*stacked);
        let rows = "slab * rows, (slab + 1) * rows";
        self.line(format!(
            "let sums = workspace.tile(&space).within(comptime!({stacked}), {rows});"
        ));
        self.enter(0)
    }

    fn relay(&mut self) -> Result<(), Unserved> {
        self.line(format!("let relay = carry.relay::<Const<{}>>(&space, turns);", self.width));
        self.source.lines(["if !relay.has_turn() {", "terminate!();", "}"]);
        self.line("let sums = relay.tile();");
        if self.program.computes_before_its_turn() {
            self.line("let own = space.walk().region(0usize);");
            self.promote(".at(&own)")?;
            self.enter(0)?;
            self.line("relay.take();");
            self.finish_sums();
            self.line("sums.drained_into(&sink);");
        } else {
            self.line("relay.take();");
            self.enter(0)?;
        }
        self.line("relay.pass(&mut out.tile(&space));");
        Ok(())
    }

    fn last_arrival(&mut self) -> Result<(), Unserved> {
        self.line("let mut out = out.tile(&space);");
        self.open_share(0);
        let merge = format!("slots.last_arrival::<Const<{}>>", self.width);
        self.line(format!("let merge = {merge}(&space, &portion, index, arrivals);"));
        self.line("let sums = merge.tile();");
        self.narrow(0, "&", &[]);
        self.promote("")?;
        self.enter(1)?;
        self.finish_sums();
        self.source.lines(["merge.hand_on(&sums, &mut out);", "}"]);
        Ok(())
    }

    /// Makes `sums` a promoted accumulator, and `sink` the tile that it was. The call `at`
    /// narrows the inputs that give the accumulator its shape.
    fn promote(&mut self, at: &str) -> Result<(), Unserved> {
        let opened = match (self.program.work, self.program.instruction) {
            (Work::Contract(ring), Some(with)) => {
                let with = format!("comptime!({})", instruction(with));
                format!("accumulator::<Sum>(&lhs{at}, &rhs{at}, {with}, {})", semiring(ring))
            }
            (Work::Reduce(monoid), _) => {
                let block = block(self.program.block);
                format!("block_reducer::<Sum>(&lhs{at}, comptime!({block}), Monoid::{monoid:?})")
            }
            (work @ (Work::Contract(_) | Work::Copy(_)), _) => {
                return Err(Unserved::new("promoted accumulator of", work));
            }
        };
        self.line("let sink = sums.clone();");
        self.line(format!("let sums = sink.{opened};"));
        Ok(())
    }

    fn enter(&mut self, depth: usize) -> Result<(), Unserved> {
        match self.program.gathering_at(depth) {
            Some(gathering) => self.gather(&gathering, depth),
            None => self.accumulate(depth),
        }
    }

    fn accumulate(&mut self, depth: usize) -> Result<(), Unserved> {
        if self.program.opens_at != Some(depth) {
            return self.cut(depth);
        }
        self.promote("")?;
        self.cut(depth)?;
        self.finish_sums();
        match self.program.computing_planes {
            None => self.drain(),
            Some(planes) => {
                self.line("// The planes that fill stages come last, and hold no sums.");
                self.line(format!("if UNIT_POS_Y < {planes} {{"));
                self.drain();
                self.line("}");
            }
        }
        Ok(())
    }

    fn drain(&mut self) {
        if self.program.drains_by_copy {
            self.source.lines(["let mut sink = sink;", "sink.copy_from(&sums);"]);
        } else {
            self.line("sums.drained_into(&sink);");
        }
    }

    /// The walk of level `depth`, with all of its steps.
    fn walk(&self, depth: usize) -> String {
        let walk = self.unrouted_walk(depth);
        match self.program.steps[depth].route {
            Some((input, axis)) => {
                format!("{walk}.routed({}, {}_route)", self.axis(axis), INPUTS[input])
            }
            None => walk,
        }
    }

    fn unrouted_walk(&self, depth: usize) -> String {
        match (depth.checked_sub(1).map(region), self.program.steps[depth].within) {
            (None, _) => "space.walk()".into(),
            (Some(above), None) => format!("{above}.walk()"),
            (Some(above), Some(input)) => format!("{above}.walk_within(&{})", INPUTS[input]),
        }
    }

    fn whole_walk(&self, depth: usize) -> String {
        let is_unrolled = self.program.steps[depth].taking == Taking::Unrolled;
        self.walk(depth) + if is_unrolled { ".unrolled()" } else { "" }
    }

    fn open_share(&mut self, depth: usize) {
        self.line(format!("let portion = {}.portion({});", self.walk(depth), next_level(depth)));
        self.line("for index in 0..portion.touched() {");
        self.line(format!("let {} = portion.region(index);", region(depth)));
        self.line("let (first, steps) = portion.steps(index);");
    }

    fn cut(&mut self, depth: usize) -> Result<(), Unserved> {
        let program = self.program;
        let Some(step) = program.steps.get(depth) else {
            self.leaf();
            return Ok(());
        };
        let window = format!("{}.range(first, steps)", self.walk(depth));
        match &step.taking {
            Taking::Whole | Taking::Unrolled => self.take(depth, &self.whole_walk(depth), None),
            Taking::InShare => self.take(depth, &window, Some("first")),
            Taking::Ranged(input) => {
                let name = INPUTS[*input];
                let walk = format!("{}.range({name}_first, {name}_steps)", self.walk(depth));
                self.take(depth, &walk, Some(&format!("{name}_first")))
            }
            Taking::Share(_) => {
                self.open_share(depth);
                self.narrow(depth, "&", &[]);
                self.enter(depth + 1)?;
                self.line("}");
                Ok(())
            }
            Taking::Windows(windows) => {
                self.line("#[unroll]");
                self.line(format!("for window in 0..{windows}usize {{"));
                self.line("let first = *windows.index(2 * window);");
                self.line("let steps = *windows.index(2 * window + 1);");
                self.take(depth, &window, Some("first"))?;
                self.line("}");
                Ok(())
            }
        }
    }

    /// Enters each region of `walk` through its stages. Its first step is `first`, or else 0.
    fn take(&mut self, depth: usize, walk: &str, first: Option<&str>) -> Result<(), Unserved> {
        let region = region(depth);
        let pipelined = format!("stages.pipelined(walk, |slot, {region}| {{");
        let step = &self.program.steps[depth];
        match &step.staging {
            Staging::None => {
                self.line(format!("for {region} in {walk} {{"));
                self.narrow(depth, "&", &[]);
                self.enter(depth + 1)?;
                self.line("}");
            }
            Staging::Asynchronous(stages) => {
                self.line(format!("let walk = {walk};"));
                self.take_asynchronously(stages)?;
            }
            Staging::Pair(stages) | Staging::Prefetched(stages) => {
                self.line(format!("let walk = {walk};"));
                self.line(format!("let mut stages = {};", pair(self.names, stages)));
                if let Staging::Prefetched(_) = step.staging {
                    self.line(format!("stages.prefetched(walk, |slot, {region}| {{"));
                } else {
                    self.line(pipelined);
                }
                self.narrow(depth, "", &INPUTS);
                self.consume("slot.consume(", &INPUTS);
                self.enter(depth + 1)?;
                self.source.lines(["});", "});"]);
            }
            Staging::Roles(stages) => {
                let each_region = format!("for {region} in {} {{", self.whole_walk(depth));
                self.line(format!("let walk = {walk};"));
                self.line(format!("let mut stages = {};", pair(self.names, stages)));
                self.source.lines([
                    "match stages.role() {",
                    "stage::Role::Fill => {",
                    &each_region,
                ]);
                self.line(format!("stages.fill(0usize, &{region});"));
                self.source.lines(["}", "}", "stage::Role::Compute => {", &each_region]);
                self.narrow(depth, "&", &INPUTS);
                self.consume("stages.consume(0usize, ", &INPUTS);
                self.enter(depth + 1)?;
                self.source.lines(["});", "}", "}", "}"]);
            }
            Staging::Single(stage) => {
                self.line(format!("let walk = {walk};"));
                self.line(format!("let mut stages = {};", single(self.names, stage)));
                self.line(pipelined);
                self.narrow(depth, "", &[INPUTS[stage.input]]);
                self.consume("slot.consume(", &[INPUTS[stage.input]]);
                self.enter(depth + 1)?;
                self.source.lines(["});", "});"]);
            }
            Staging::Apart(stage, other) => {
                self.line(format!("let walk = {walk};"));
                self.line(format!("let mut stages = {};", single(self.names, stage)));
                self.line(
                    "// Two pipelines cannot drive one walk, so this one takes a step at a time.",
                );
                self.line(format!("let mut other_stages = {};", single(self.names, other)));
                self.line("let mut next = 0usize;");
                self.source.lines(first.map(|first| format!("next += {first};")));
                self.line(pipelined);
                self.line(format!("let one_step = {}.range(next, 1usize);", self.walk(depth)));
                self.narrow(depth, "", &INPUTS);
                self.consume("slot.consume(", &[INPUTS[stage.input]]);
                self.line("other_stages.pipelined(one_step, |other_slot, _region| {");
                self.consume("other_slot.consume(", &[INPUTS[other.input]]);
                self.enter(depth + 1)?;
                self.source.lines(["});", "});", "next += 1;", "});", "});"]);
            }
        }
        Ok(())
    }

    /// Opens the closure that ends `call`, in which each of `staged` names its stage's tile.
    fn consume(&mut self, call: &str, staged: &[&str]) {
        self.line(format!("{call}|{}| {{", staged.join(", ")));
        for tile in staged {
            self.line(format!("let {tile} = {tile}.clone();"));
        }
    }

    fn leaf(&mut self) {
        let program = self.program;
        self.line(match program.contracts_in_memory() {
            Some(ring) => {
                let block = block(program.block);
                format!("let mut leaf = sums.accumulating(comptime!({block}), {});", semiring(ring))
            }
            None => "let mut leaf = sums.clone();".into(),
        });
        if program.work != Work::Copy(CopyCall::Product) {
            self.inputs_for_leaf();
        }
        self.line(match (program.work, program.continues) {
            (Work::Contract(_), true) => "leaf.mma(&lhs, &rhs);".into(),
            (Work::Contract(_), false) => "leaf.mm(&lhs, &rhs);".into(),
            (Work::Reduce(monoid), true) => {
                format!("leaf.reduce_axis_accumulate(&lhs, Monoid::{monoid:?});")
            }
            (Work::Reduce(monoid), false) => format!("leaf.reduce_axis(&lhs, Monoid::{monoid:?});"),
            (Work::Copy(CopyCall::Plain), _) => "leaf.copy_from(&lhs);".into(),
            (Work::Copy(CopyCall::Cast), _) => "leaf.copy_cast_from(&lhs);".into(),
            (Work::Copy(CopyCall::Dequantize), _) => "leaf.dequantize_from(&lhs);".into(),
            (Work::Copy(CopyCall::Decoded(to, width)), _) => {
                format!("copy_decoded(&mut leaf, &lhs, comptime!({}), {width}usize);", element(to))
            }
            (Work::Copy(CopyCall::Views(from, to)), _) => {
                let [from, to] = [from, to].map(element);
                format!("copy_cells(&mut leaf, &lhs, comptime!({from}), comptime!({to}));")
            }
            (Work::Copy(CopyCall::Product), _) => "leaf.product(&lhs, &lhs_scale0);".into(),
        });
        if program.waits_at_the_leaf() {
            self.line("leaf.commit().wait();");
        }
    }
}

/// The level below `depth`, whose steps a share is cut from.
fn next_level(depth: usize) -> String {
    format!("comptime!(space.levels()[{}].clone())", depth + 1)
}
