//! One cell's explanation, as a table whose long runs are folded.

use std::collections::VecDeque;

use tilecheck_interp::explain::{Addition, Event, Explanation, How, PackedRead, Read};
use tilecheck_interp::model::{Role, Type, Word};
use tilecheck_interp::plan::Reader;
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::run::Merge;
use tilecheck_interp::{Instance, PageRead, Plan, Scaling};

use super::Sink;
use crate::report::{bits, cell_name, number, point_name, read_name, table};

/// The rows that are kept at each end of a long run of ordinary rows, and of remarkable ones.
const ORDINARY_ENDS: usize = 4;
const REMARKABLE_ENDS: usize = 16;
/// A run is folded only if that hides more rows than this.
const WORTH_FOLDING: usize = 24;
/// The missing terms that are listed.
const MISSING: usize = 8;
/// The rows whose columns are aligned together.
const PAGE: usize = 4096;

/// A cell's terms and merges in order. Unless `all` are wanted, long runs are folded.
pub fn text(plan: &Plan, cell: &Explanation, all: bool) -> String {
    let mut text = String::new();
    let mut sink = |piece: &str| text += piece;
    let mut listing = Listing::new(plan, cell, all, &mut sink);
    for event in &cell.events {
        listing.push(event.clone());
    }
    listing.finish();
    text
}

/// `6 (0x40c00000)`
fn with_bits(word: Word, ty: Type) -> String {
    format!("{} ({})", number(word, ty), bits(word, ty))
}

/// `rhs[1, 9] @25 = -3 (page 2 offset 1, word 3 field 1, i4 0xd)`
fn buffer_read(read: &Read, layout: &Layout) -> String {
    let mut text = read_name(read.role, layout.level, &read.position);
    if let Some(address) = read.address {
        text += &format!(" @{address}");
    }
    text += " = ";
    text += &if read.how == How::Wild { "?".into() } else { number(read.value, layout.ty) };
    if read.how != How::Inside {
        text += &format!(" {}", read.how);
    }
    if read.staged {
        text += " staged";
    }
    let page = read.page.map(|PageRead { entry, page, offset, .. }| {
        let listed = if u64::from(entry) == page { String::new() } else { format!(" for {entry}") };
        format!("page {page}{listed} offset {offset}")
    });
    let packed = read.packed.map(|PackedRead { field, word, slot, code, .. }| {
        format!("word {word} field {slot}, {field} {code:#x}")
    });
    let defined = read.defined_position.as_ref();
    let due = defined.map(|at| format!("should be {}", read_name(read.role, layout.level, at)));
    let remarks: Vec<_> = [page, packed, due].into_iter().flatten().collect();
    if !remarks.is_empty() {
        text += &format!(" ({})", remarks.join(", "));
    }
    text
}

/// A value, each of its scales, and the factor that they give.
fn read(read: &Read, input: &Layout) -> String {
    let mut text = buffer_read(read, input);
    for (scale, layout) in read.scales.iter().zip(&input.scales) {
        text += &format!(" * {}", buffer_read(scale, layout));
    }
    match (read.decoded, input.reader) {
        (Some(_), Reader::RunSum(_)) => text += " for its run",
        (Some(decoded), _) => text += &format!(" -> {}", number(decoded, Type::F32)),
        (None, _) => {}
    }
    text
}

fn reason(why: Merge) -> &'static str {
    match why {
        Merge::Lane => "a lane is folded in",
        Merge::Run => "the run is added on",
        Merge::Units => "two units' parts meet",
        Merge::Seed => "the call's total is added on",
        Merge::Atomic => "a part is added atomically, in any order",
        Merge::Slab => "a slab is reduced",
        Merge::Turn => "a turn of the relay is added",
        Merge::Share => "the last arrival adds a share's part",
        Merge::Plane => "a plane's part is added in shared memory",
        unworded => unworded.name(),
    }
}

fn term_row(plan: &Plan, index: u64, term: &Addition) -> Vec<String> {
    let mark = if term.extra { '+' } else { ' ' };
    let mut row = vec![format!("{mark} {index}"), point_name(plan, &term.point)];
    row.extend(term.reads.iter().zip(&plan.inputs).map(|(each, input)| read(each, input)));
    row.extend([term.instance.to_string(), term.step.to_string()]);
    row.extend(match term.sum {
        Some(sum) => [number(sum, plan.sum_type), bits(sum, plan.sum_type)],
        None => Default::default(),
    });
    if term.extra {
        row.push("extra".into());
    }
    if term.starts {
        row.push("starts a sum".into());
    }
    row
}

/// The row of an event that comes after `terms` terms.
fn row(plan: &Plan, terms: u64, event: &Event) -> Vec<String> {
    let sentence = match *event {
        Event::Term(ref term) => return term_row(plan, terms, term),
        Event::Initial(value) => format!("the output held {}", number(value, plan.out.ty)),
        Event::Scale { by, factor, result, .. } => {
            let whose =
                if by == Scaling::Output { "the output's scale" } else { "the outer scales" };
            let factor = number(factor, plan.sum_type);
            format!("times {whose}, {factor}: {}", with_bits(result, plan.sum_type))
        }
        Event::Merge { why, parts, result, ty, scale, .. } => {
            let [a, mut b] = parts.map(|part| number(part, ty));
            if let Some(scale) = scale {
                b += &format!(" times {}", number(scale, Type::F32));
            }
            format!("{}: {a} with {b} gives {}", reason(why), with_bits(result, ty))
        }
        Event::Cast(ty, value) => format!("cast to {ty}: {}", with_bits(value, ty)),
        ref unworded => format!("{unworded:?}"),
    };
    vec![format!("  {sentence}")]
}

/// Consecutive events that are all remarkable, or all ordinary.
#[derive(Default)]
struct Run {
    is_remarkable: bool,
    /// The events so far.
    length: usize,
    /// The latest of those that are not shown yet, each with the number of terms before it.
    held: VecDeque<(u64, Event)>,
}

impl Run {
    fn ends(&self) -> usize {
        if self.is_remarkable { REMARKABLE_ENDS } else { ORDINARY_ENDS }
    }
}

/// The table, while it is written.
pub struct Listing<'a> {
    plan: &'a Plan,
    cell: &'a Explanation,
    all: bool,
    sink: Sink<'a>,
    terms: u64,
    last_instance: Option<Instance>,
    run: Run,
    page: Vec<Vec<String>>,
}

impl<'a> Listing<'a> {
    /// Starts with the cell's value. The events of `cell` are ignored: each must be pushed.
    pub fn new(plan: &'a Plan, cell: &'a Explanation, all: bool, sink: Sink<'a>) -> Self {
        let name = cell_name(Role::Out, &cell.cell);
        let ty = plan.out.ty;
        sink(&match cell.value {
            Some(value) => {
                let defined = with_bits(cell.defined, ty);
                format!("{name} = {}; by definition {defined}\n", with_bits(value, ty))
            }
            None => {
                let defined = number(cell.defined, ty);
                format!("{name} is never written; by definition it is {defined}\n")
            }
        });
        let run = Run::default();
        Self { plan, cell, all, sink, terms: 0, last_instance: None, run, page: Vec::new() }
    }

    /// Whether an event shows a fault, or the start or the merge of an instance's part.
    fn is_remarkable(&mut self, event: &Event) -> bool {
        if let Event::Term(term) = event {
            let starts_a_part = self.last_instance.replace(term.instance) != Some(term.instance);
            starts_a_part || term.is_wrong()
        } else {
            !matches!(event, Event::Merge { why: Merge::Run | Merge::Lane | Merge::Seed, .. })
        }
    }

    pub fn push(&mut self, event: Event) {
        let is_remarkable = self.is_remarkable(&event);
        if is_remarkable != self.run.is_remarkable {
            self.end_run();
            self.run.is_remarkable = is_remarkable;
        }
        let terms = self.terms;
        self.terms += u64::from(matches!(event, Event::Term(_)));
        self.run.length += 1;
        if self.all || self.run.length <= self.run.ends() {
            return self.show(row(self.plan, terms, &event));
        }
        if self.run.held.len() == self.run.ends() + WORTH_FOLDING {
            self.run.held.pop_front();
        }
        self.run.held.push_back((terms, event));
    }

    fn end_run(&mut self) {
        let mut run = std::mem::take(&mut self.run);
        let middle = run.length.saturating_sub(2 * run.ends());
        if !self.all && middle > WORTH_FOLDING {
            self.show(vec![format!("  ... {middle} more; `--all` lists them")]);
            run.held.drain(..WORTH_FOLDING);
        }
        for (terms, event) in run.held {
            self.show(row(self.plan, terms, &event));
        }
    }

    fn show(&mut self, row: Vec<String>) {
        if self.page.len() == PAGE {
            self.end_page();
        }
        if self.page.is_empty() {
            let inputs = self.plan.inputs.iter().map(|input| input.role.name());
            let heading = ["  #", "point"].into_iter().chain(inputs);
            self.page
                .push(heading.chain(["by", "step", "sum", "bits"]).map(String::from).collect());
        }
        self.page.push(row);
    }

    fn end_page(&mut self) {
        (self.sink)(&table(&self.page));
        self.page.clear();
    }

    /// Ends with the cell's faults.
    pub fn finish(mut self) {
        self.end_run();
        self.end_page();
        let Self { plan, cell, sink, .. } = self;
        let listed = if self.all { usize::MAX } else { MISSING };
        for points in cell.missing[..cell.missing.len().min(listed)].chunks(PAGE) {
            let line = |point: &Vec<u64>| format!("- missing: {}\n", point_name(plan, point));
            sink(&points.iter().map(line).collect::<String>());
        }
        if cell.missing.len() > listed {
            sink(&format!("- and {} more missing terms\n", cell.missing.len() - listed));
        }
        if let Some([a, b]) = cell.race {
            sink(&format!("! {a} and {b} race to write it; this is one value that it may have\n"));
        }
        if let Some(slab) = cell.unwritten_slab {
            sink(&format!("! it also adds slab {slab}, which nothing wrote\n"));
        }
    }
}
