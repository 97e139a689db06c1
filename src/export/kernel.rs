//! A case's kernel, written out as the loops that its author would write.

use tilecheck_interp::Plan;
use tilecheck_interp::model::{Accumulator, Combine, Op, Verb};
use tilecheck_interp::plan::level::Scope;
use tilecheck_interp::schedule::is_staged;

pub(super) struct Writer<'a> {
    plan: &'a Plan,
    text: String,
    indent: usize,
}

impl<'a> Writer<'a> {
    /// The body of the kernel, whose arguments are `lhs`, `rhs`, `out`, `extra`, `counters` and `space`.
    pub fn body(plan: &'a Plan) -> String {
        let mut writer = Self { plan, text: String::new(), indent: 1 };
        plan.inputs
            .iter()
            .for_each(|input| writer.line(format!("let {0} = {0}.tile(&space);", input.role)));
        match plan.case().kernel.combine {
            Combine::Relay => writer.relay(),
            Combine::LastArrival => writer.last_arrival(),
            _ => {
                writer.line("let sums = out.tile(&space);");
                writer.enter(0);
            }
        }
        writer.text
    }

    fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.indent -= usize::from(line.starts_with('}'));
        self.text += &format!("{}{line}\n", "    ".repeat(self.indent));
        self.indent += usize::from(line.ends_with('{'));
    }

    fn block(&self) -> String {
        let block = self.plan.case().kernel.block;
        let settings = [
            (block.split_edge, ".split_edge()"),
            (block.component_fanout, ".component_fanout()"),
            (block.partials, ".partials()"),
        ];
        format!(
            "RegisterBlock::new({}){}",
            block.budget,
            settings.iter().filter(|(set, _)| *set).map(|(_, call)| *call).collect::<String>()
        )
    }

    fn algebra(&self) -> String {
        match self.plan.case().op {
            op if op.is_contraction() => {
                format!("Semiring::{}", op.name().replace('-', "_").to_uppercase())
            }
            op => format!("Monoid::{:?}", op.monoid()),
        }
    }

    /// Opens an accumulator for the inputs, each narrowed by the call `at`.
    fn promote(&mut self, at: &str) {
        let (kernel, block, algebra) = (&self.plan.case().kernel, self.block(), self.algebra());
        let load = |load| {
            format!(
                "ops::matmul::LoadMethod::{}",
                if load == tilecheck_interp::model::Load::Manual { "Manual" } else { "LoadMatrix" }
            )
        };
        let instruction = match kernel.accumulator {
            Accumulator::Cmma => "Instruction::Cmma".into(),
            Accumulator::Mma => {
                let [lhs, rhs, acc] =
                    [kernel.mma_io.lhs, kernel.mma_io.rhs, kernel.mma_io.acc].map(load);
                let io = format!(
                    "ops::matmul::MmaIo {{ lhs_load_method: {lhs}, rhs_load_method: {rhs}, acc_load_method: {acc} }}"
                );
                format!("Instruction::Mma {{ io: {io}, operands: MmaOperands::Plain }}")
            }
            _ => format!("Instruction::Registers {{ config: {block} }}"),
        };
        self.line("let sink = sums.clone();");
        self.line(match self.plan.case().op.is_contraction() {
            true => format!("let sums = sink.accumulator::<Sum>(&lhs{at}, &rhs{at}, comptime!({instruction}), {algebra});"),
            false => format!("let sums = sink.block_reducer::<Sum>(&lhs{at}, comptime!({block}), {algebra});"),
        });
    }

    fn relay(&mut self) {
        self.line(format!(
            "let relay = extra.relay::<Const<{}>>(&space, counters);",
            self.plan.out.width
        ));
        ["if !relay.has_turn() {", "terminate!();", "}", "let sums = relay.tile();"]
            .into_iter()
            .for_each(|line| self.line(line));
        if self.plan.promoted_at == Some(0) {
            self.promote(".at(&space.walk().region(0usize))");
            self.level(0);
            self.line("relay.take();");
            self.line("sums.drained_into(&sink);");
        } else {
            self.line("relay.take();");
            self.level(0);
        }
        self.line("relay.pass(&mut out.tile(&space));");
    }

    fn last_arrival(&mut self) {
        self.line("let mut out = out.tile(&space);");
        self.share(0);
        self.line(format!(
            "let merge = extra.last_arrival::<Const<{}>>(&space, &portion, index, counters);",
            self.plan.out.width
        ));
        self.line("let sums = merge.tile();");
        self.narrow(0, &[]);
        self.promote("");
        self.level(1);
        self.line("merge.hand_on(&sums, &mut out);");
        self.line("}");
    }

    fn enter(&mut self, depth: usize) {
        let opens = self.plan.promoted_at == Some(depth);
        if opens {
            self.promote("");
        }
        self.level(depth);
        if opens {
            self.drain();
        }
    }

    /// The planes that fill stages come last in a cube, and hold no sums.
    fn drain(&mut self) {
        let depths = 0..self.plan.levels().len();
        let fillers: u64 = depths.map(|depth| self.fillers(depth)).sum();
        if fillers == 0 {
            return self.line("sums.drained_into(&sink);");
        }
        self.line(format!("if UNIT_POS_Y + {fillers} < CUBE_DIM_Y {{"));
        self.line("sums.drained_into(&sink);");
        self.line("}");
    }

    fn fillers(&self, depth: usize) -> u64 {
        if is_staged(self.plan, depth) { self.plan.levels()[depth].fillers } else { 0 }
    }

    fn share(&mut self, depth: usize) {
        let parent = if depth == 0 { "space" } else { "region" };
        self.line(format!(
            "let portion = {parent}.walk().portion(comptime!(space.levels()[{}].clone()));",
            depth + 1
        ));
        [
            "for index in 0..portion.touched() {",
            "let region = portion.region(index);",
            "let region = &region;",
            "let (first, steps) = portion.steps(index);",
        ]
        .into_iter()
        .for_each(|line| self.line(line));
    }

    /// Narrows the sums, and each input that is not `staged`, to `region`.
    fn narrow(&mut self, depth: usize, staged: &[usize]) {
        let handed_on = depth == 0 && super::hands_on(self.plan);
        let inputs = self
            .plan
            .inputs
            .iter()
            .enumerate()
            .filter(|(input, _)| !staged.contains(input))
            .map(|(_, input)| input.role.name());
        inputs
            .chain((!handed_on).then_some("sums"))
            .for_each(|name| self.line(format!("let {name} = {name}.at(region);")));
    }

    fn level(&mut self, depth: usize) {
        let plan = self.plan;
        let Some(level) = plan.levels().get(depth) else { return self.leaf() };
        if level.shared_by.is_some() {
            self.share(depth);
            self.narrow(depth, &[]);
            self.enter(depth + 1);
            return self.line("}");
        }
        let within = plan.tables().find(|(_, table)| table.walk() == Some(depth));
        let walk = match within {
            Some((input, _)) => format!("region.walk_within(&{})", plan.inputs[input].role),
            None => format!("{}.walk()", if depth == 0 { "space" } else { "region" }),
        };
        let promoted =
            plan.promoted_at.is_some_and(|opened| opened <= depth) && level.scope == Scope::Walk;
        let windows =
            match plan.case().kernel.ranges.as_ref().filter(|ranges| ranges.level == depth) {
                Some(ranges) => ranges
                    .windows
                    .iter()
                    .map(|(first, steps)| {
                        format!(".range({first}usize.runtime(), {steps}usize.runtime())")
                    })
                    .collect(),
                None if depth > 0 && plan.levels()[depth - 1].shared_by.is_some() => {
                    vec![".range(first, steps)".into()]
                }
                None if promoted
                    && level
                        .cuts
                        .iter()
                        .any(|cut| cut.tiles > 1 && plan.kept.contains(&cut.axis)) =>
                {
                    vec![".unrolled()".into()]
                }
                None => vec![String::new()],
            };
        for window in windows {
            self.line(format!("let walk = {walk}{window};"));
            match self.fillers(depth) {
                0 => self.steps(depth),
                _ => self.roles(depth, &format!("{walk}{window}")),
            }
        }
    }

    /// A walk whose stages some planes fill and the others consume.
    fn roles(&mut self, depth: usize, walk: &str) {
        let each = format!("for region in {walk} {{");
        [
            "let mut stages = Stages::smem(&walk, &lhs, &rhs, StageStorage::Strided, 1usize, None);",
            "match stages.role() {",
            "stage::Role::Fill => {",
            &each,
            "stages.fill(0usize, &region);",
            "}",
            "}",
            "stage::Role::Compute => {",
            &each,
            "let region = &region;",
            "let sums = sums.at(region);",
            "stages.consume(0usize, |lhs, rhs| {",
            "let lhs = lhs.clone();",
            "let rhs = rhs.clone();",
        ]
        .into_iter()
        .for_each(|line| self.line(line));
        self.enter(depth + 1);
        ["});", "}", "}", "}"].into_iter().for_each(|line| self.line(line));
    }

    fn steps(&mut self, depth: usize) {
        let inputs = self.plan.case().inputs().map(|(_, input)| input).enumerate();
        let (staged, operands): (Vec<_>, Vec<_>) =
            inputs.filter(|(_, input)| input.stage_at == Some(depth)).unzip();
        let names = staged
            .iter()
            .map(|&input| self.plan.inputs[input].role.name())
            .collect::<Vec<_>>()
            .join(", ");
        let slots = operands.iter().map(|input| input.stage).max().unwrap_or(0);
        match operands[..] {
            [] => ["for region in walk {", "let region = &region;"].into_iter().for_each(|line| self.line(line)),
            [input] => {
                let width = input.stage_width.map_or("None".into(), |width| format!("comptime!(Some({width}usize))"));
                self.line(format!("let mut stages = Stages::smem_single_at(&walk, &{names}, StageStorage::Strided, {width}, {slots}usize, None);"));
            }
            _ => self.line(format!("let mut stages = Stages::smem(&walk, &lhs, &rhs, StageStorage::Strided, {slots}usize, None);")),
        }
        if staged.is_empty() {
            self.narrow(depth, &staged);
            self.enter(depth + 1);
            return self.line("}");
        }
        self.line("stages.pipelined(walk, |slot, region| {");
        self.narrow(depth, &staged);
        self.line(format!("slot.consume(|{names}| {{"));
        staged.iter().for_each(|&input| {
            self.line(format!("let {0} = {0}.clone();", self.plan.inputs[input].role))
        });
        self.enter(depth + 1);
        self.line("});");
        self.line("});");
    }

    fn leaf(&mut self) {
        let (plan, algebra, continues) = (self.plan, self.algebra(), self.plan.verb == Verb::Mma);
        let op = plan.case().op;
        self.line(match op.is_contraction() && plan.promoted_at.is_none() {
            true => {
                format!("let mut leaf = sums.accumulating(comptime!({}), {algebra});", self.block())
            }
            false => "let mut leaf = sums.clone();".into(),
        });
        self.line(match op {
            Op::Copy => format!(
                "leaf.{}(&lhs);",
                if plan.copy_casts() { "copy_cast_from" } else { "copy_from" }
            ),
            _ if op.is_contraction() => format!("leaf.{}(&lhs, &rhs);", plan.verb),
            _ => format!(
                "leaf.{}(&lhs, {algebra});",
                if continues { "reduce_axis_accumulate" } else { "reduce_axis" }
            ),
        });
    }
}
