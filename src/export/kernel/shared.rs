//! Prints the parts of a kernel that meet in shared memory: a box that a cube gathers there, and
//! the slots that `wgmma` reads while the next are filled.

use tilecheck_kernels::convert::Unserved;
use tilecheck_kernels::general::{Gathering, Pair, Staging, Writers};

use super::{KernelWriter, region};
use crate::export::settings::pair;

impl KernelWriter<'_> {
    pub(super) fn gather(&mut self, gathering: &Gathering, depth: usize) -> Result<(), Unserved> {
        self.line("let mut out_box = sums.clone();");
        match gathering {
            Gathering::Atomic => {
                self.line("let merge = sums.smem_accumulation::<Sum>();");
                self.line("let sums = merge.sink.clone();");
                self.accumulate(depth)?;
                self.source.lines(["sync_cube();", "out_box.copy_from(&merge.source);"]);
            }
            Gathering::Cyclic(writers) => self.merge("cyclic", writers, depth)?,
            Gathering::Slots(writers) => self.merge("slots", writers, depth)?,
            Gathering::BulkStore => {
                self.source
                    .lines(["let gathered = sums.smem_box();", "let sums = gathered.clone();"]);
                self.accumulate(depth)?;
                self.line("out_box.copy_from(&gathered);");
            }
        }
        Ok(())
    }

    /// A merge of the DSL's `smem_{kind}_accumulation`, which each plane drains into in its place.
    fn merge(&mut self, kind: &str, writers: &Writers, depth: usize) -> Result<(), Unserved> {
        let count = writers.count();
        self.line(format!("let merge = sums.smem_{kind}_accumulation::<Sum>({count}usize);"));
        self.line("let writer = 0usize;");
        if !writers.parts.is_empty() {
            let down = ".region(0usize).walk()".repeat(writers.level - depth);
            self.line(format!("let planes = {}{down};", self.unrouted_walk(depth)));
        }
        for &(axis, parts) in &writers.parts {
            let position = format!("planes.position({})", self.axis(axis));
            self.line(format!("let writer = writer * {parts} + {position};"));
        }
        self.promote("")?;
        self.cut(depth)?;
        self.finish_sums();
        self.source.lines(["merge.drain(&sums, writer);", "out_box.copy_from(&merge.source);"]);
        Ok(())
    }

    /// The type that [`Self::take_asynchronously`] names, if the kernel has such a level.
    pub(super) fn slot_work(&mut self) -> Result<(), Unserved> {
        let steps = &self.program.steps;
        let depth = steps.iter().position(|step| matches!(step.staging, Staging::Asynchronous(_)));
        let Some(depth) = depth else { return Ok(()) };
        let region = region(depth);
        self.source.lines(["use stage::{AsyncStage, AsyncStageExpand};"]);
        self.source.blank();
        self.source.lines(["#[derive(CubeType)]", "struct SlotWork {", "sums: Tile,", "}"]);
        self.source.blank();
        self.source.lines(["#[cube]", "impl AsyncStage for SlotWork {"]);
        self.line(format!(
            "fn issue(&self, {region}: &Region, lhs: &Tile, rhs: &Tile) -> Pending<()> {{"
        ));
        self.source.lines(["let lhs = lhs.clone();", "let rhs = rhs.clone();"]);
        self.line(format!("let sums = self.sums.at({region});"));
        self.enter(depth + 1)?;
        self.source.lines(["self.sums.commit()", "}"]);
        self.source.blank();
        self.source.lines(["fn done(&self) -> Pending<()> {", "self.sums.commit()", "}", "}"]);
        self.source.blank();
        Ok(())
    }

    pub(super) fn take_asynchronously(&mut self, stages: &Pair) -> Result<(), Unserved> {
        let slots = stages.depth;
        self.line(format!("let mut stages = {};", pair(self.names, stages)));
        self.source.lines(["match stages.role() {", "stage::Role::Fill => {"]);
        self.line(format!("for lap in 0..walk.total().div_ceil({slots}usize) {{"));
        self.line("#[unroll]");
        self.line(format!("for slot in 0..{slots}usize {{"));
        self.line(format!("if lap * {slots} + slot < walk.total() {{"));
        self.line(format!("stages.fill(slot, &walk.region(lap * {slots} + slot));"));
        self.source.lines(["}", "}", "}", "}", "stage::Role::Compute => {"]);
        self.promote("")?;
        self.line("stages.consume_async::<SlotWork>(&walk, &SlotWork { sums: sums.clone() });");
        self.finish_sums();
        self.source.lines(["sums.drained_into(&sink);", "}", "}"]);
        Ok(())
    }
}
