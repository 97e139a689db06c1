//! The command line.

use std::num::{NonZeroU64, NonZeroUsize};

use clap::Parser;
use serde::{Deserialize, Serialize};
use tilecheck::Backend;

/// Checks cubek's kernels.
#[derive(Parser)]
pub struct Options {
    /// Check only the kernels whose names hold one of these
    pub filters: Vec<String>,
    #[arg(long, default_value = "wgsl")]
    pub backend: Backend,
    /// Problems for each strategy. One that is not checked is replaced by another
    #[arg(long, default_value_t = 64)]
    pub cases: u64,
    /// The fewest problems for each entry point, shared among its strategies
    #[arg(long, default_value_t = 0)]
    pub entry_cases: u64,
    /// The most problems that one strategy checks before the others have their turn
    #[arg(long, default_value = "128")]
    pub turn: NonZeroU64,
    /// Failures after which a strategy is given up
    #[arg(long, default_value = "1")]
    pub failures: NonZeroUsize,
    /// Processes at a time. The default is one for each core
    #[arg(long)]
    pub jobs: Option<NonZeroUsize>,
    /// Start no more turns after this many seconds
    #[arg(long)]
    pub seconds: Option<u64>,
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Give the kernels only dense, row-major buffers
    #[arg(long)]
    pub dense: bool,
    /// Pass over the problems that a recorded finding may spoil, and count them apart
    #[arg(long)]
    pub skip_known: bool,
    /// Findings that `--skip-known` is not to pass over, since this build has their fixes
    #[arg(long, value_delimiter = ',')]
    pub fixed: Vec<String>,
    /// The most terms of a problem
    #[arg(long, default_value_t = 50_000)]
    pub terms: usize,
    /// Seconds for shrinking each failure
    #[arg(long, default_value_t = 15)]
    pub shrink: u64,
    /// Print the settings at which each tiled routine is launched, and why problems were not checked
    #[arg(long)]
    pub verbose: bool,
    /// Check this piece alone, and print its counts as JSON
    #[arg(long, hide = true, value_parser = |text: &str| serde_json::from_str::<Piece>(text))]
    pub piece: Option<Piece>,
}

/// The problems of one turn of one strategy, which one process checks.
#[derive(Clone, Serialize, Deserialize)]
pub struct Piece {
    pub name: String,
    /// How many pieces of that strategy came before.
    pub number: u64,
    pub cases: u64,
}
