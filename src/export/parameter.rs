//! The parameters of a program's kernel, which both its signature and its launch are written from.

use tilecheck_kernels::general::{Destination, Gathering, Program, Step, TableUse, Taking};

/// The inputs, by their number in a program.
pub const INPUTS: [&str; 2] = ["lhs", "rhs"];

/// The variable of a level of an input's scales, which the kernel holds apart from its values.
pub fn loose_scale(input: usize, level: usize) -> String {
    format!("{}_scale{level}", INPUTS[input])
}

/// The variable of a table that the kernel reads for an input.
pub fn table(input: usize, purpose: TableUse) -> String {
    format!("{}_{}", INPUTS[input], purpose.name())
}

/// The declarations of the parameters that bring a program's inputs.
pub fn input_declarations(program: &Program) -> Vec<String> {
    let mut all = Vec::new();
    for (input, reading) in program.inputs.iter().enumerate() {
        all.push(format!("{}: &TileArg<'_>", INPUTS[input]));
        for level in 0..reading.loose_scales.len() {
            all.push(format!("{}: &TileArg<'_>", loose_scale(input, level)));
        }
        for lookup in &reading.lookups {
            all.push(format!("{}: &Tensor<u32>", table(input, lookup.purpose)));
        }
    }
    all
}

/// A parameter of a kernel, after its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// A tile that the kernel writes.
    Tile(&'static str),
    /// The output, which the kernel adds to atomically.
    AtomicOut,
    Counters(&'static str),
    Space,
    /// The first step and the length of each `range` window.
    Windows,
    /// The number of parts of each split of a sum.
    Parts,
    /// The rows of a slab.
    Rows,
    /// The type of a promoted accumulator.
    SumType,
    /// The type of an atomic output.
    OutType,
}

impl Parameter {
    pub fn all(program: &Program) -> Vec<Self> {
        let mut all = match program.destination {
            Destination::Store => vec![Self::Tile("out")],
            Destination::Atomic => vec![Self::AtomicOut],
            Destination::Workspace => vec![Self::Tile("workspace")],
            Destination::Relay => {
                vec![Self::Tile("carry"), Self::Tile("out"), Self::Counters("turns")]
            }
            Destination::LastArrival => {
                vec![Self::Tile("slots"), Self::Tile("out"), Self::Counters("arrivals")]
            }
        };
        all.push(Self::Space);
        if program.steps.iter().any(|step| matches!(step.taking, Taking::Windows(_))) {
            all.push(Self::Windows);
        }
        if program.destination == Destination::Workspace {
            if program.steps.iter().any(is_split) {
                all.push(Self::Parts);
            }
            all.push(Self::Rows);
        }
        let shared = program.shared_box.as_ref();
        let merges = shared.is_some_and(|shared| shared.gathering != Gathering::BulkStore);
        if program.instruction.is_some()
            || merges
            || program.destination == Destination::LastArrival
        {
            all.push(Self::SumType);
        }
        if program.destination == Destination::Atomic {
            all.push(Self::OutType);
        }
        all
    }

    pub fn declaration(self) -> String {
        match self {
            Self::Tile(name) => format!("{name}: &mut TileArg<'_>"),
            Self::AtomicOut => "out: &mut launch::AccumulateArg<'_, Out>".into(),
            Self::Counters(name) => format!("{name}: &[Atomic<u32>]"),
            Self::Space => "space: Partitioning".into(),
            Self::Windows => "windows: Sequence<usize>".into(),
            Self::Parts => "parts: Sequence<usize>".into(),
            Self::Rows => "rows: usize".into(),
            Self::SumType => "#[define(Sum)] _sum: ElemType".into(),
            Self::OutType => "#[define(Out)] _out: ElemType".into(),
        }
    }
}

/// Whether a level deals the parts of a sum to different slabs.
pub fn is_split(step: &Step) -> bool {
    !step.splits.is_empty() || step.shared().is_some()
}
