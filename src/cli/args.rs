//! The command line's grammar.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, value_parser};
use tilecheck_kernels::Backend;
use tilecheck_sim::Profile;

use crate::findings::{self, Finding};
use crate::generate::Family;
use crate::judge::Comparison;
use crate::sweep::Shard;

const EXAMPLES: &str = "\
Examples:
  tilecheck sweep --cases 500               check drawn kernels on every device
  tilecheck check conv.toml --backend cpu   check one case on one device
  tilecheck lint conv.toml                  is the schedule right? needs no device
  tilecheck explain conv.toml --cell 3,1    every term of one cell

Exit codes: 0 all agree; 1 something is wrong; 2 bad input; 3 nothing was checked.";

/// Checks CubeCL kernels bit for bit against a reference interpreter of the tile DSL.
#[derive(Debug, Parser)]
#[command(name = "tilecheck", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Draw cases, and check each on a device
    #[command(
        after_help = "Examples:\n  tilecheck sweep --backend wgsl --seconds 60\n  tilecheck sweep --seed 7 --cases 100000 --shard 2/4 --json > 2.json"
    )]
    Sweep(Sweep),
    /// Check case files on a device, against the interpreter
    #[command(
        after_help = "Examples:\n  tilecheck check tilecheck-failures/*.min.toml --backend cuda\n  tilecheck check min-plus-ragged-k --backend sim"
    )]
    Check(Check),
    /// Compute a case on the host
    #[command(after_help = "Example:\n  tilecheck run conv.toml --out y.npy --expect onnx.npy")]
    Run(Run),
    /// Compare a schedule with the definition, with no device and no data
    #[command(after_help = "Example:\n  tilecheck lint schedules/*.toml")]
    Lint {
        /// Case files, or folders that hold a `case.toml`
        #[arg(required = true)]
        cases: Vec<PathBuf>,
        /// Write the offered fix into the file, keeping its comments and layout
        #[arg(long)]
        fix: bool,
    },
    /// List every term of one cell, in the order added
    #[command(after_help = "Example:\n  tilecheck explain conv.toml --cell 3,1")]
    Explain {
        /// The case file
        case: PathBuf,
        /// The cell's position in the output, as `3,1`
        #[arg(long, value_parser = cell)]
        cell: Cell,
        /// Fold no long run of terms
        #[arg(long)]
        all: bool,
    },
    /// Draw who owns each part of the output and of the contraction
    #[command(after_help = "Example:\n  tilecheck show stream.toml --html stream.html")]
    Show {
        /// The case file
        case: PathBuf,
        /// Also write a page on which a cell can be clicked
        #[arg(long, value_name = "FILE")]
        html: Option<PathBuf>,
        /// The cell that the page opens on, as `3,1`
        #[arg(long, value_parser = cell, requires = "html")]
        cell: Option<Cell>,
    },
    /// Write a case as a Rust test that uses cubecl alone
    #[command(
        after_help = "Example:\n  tilecheck export bug.toml --backend cuda --out tests/bug.rs"
    )]
    Export {
        /// The case file
        case: PathBuf,
        /// The backend that the test opens
        #[arg(long, default_value = "wgsl", value_parser = keyword(Backend::BUILT_IN, Backend::name))]
        backend: Backend,
        /// The file to write, in place of standard output
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Let the test pass if the DSL refuses the case, as it does for a wrong schedule
        #[arg(long)]
        may_refuse: bool,
    },
    /// Merge the JSON reports of a sweep's shards
    #[command(after_help = "Example:\n  tilecheck merge shard-*.json --junit sweep.xml")]
    Merge {
        /// What `sweep --json` printed
        #[arg(required = true)]
        reports: Vec<PathBuf>,
        /// Also write JUnit XML
        #[arg(long, value_name = "FILE")]
        junit: Option<PathBuf>,
    },
    /// List each backend, its features and its arithmetic
    Devices(Devices),
    /// List the recorded faults of the DSL and the backends
    Findings,
    /// Print a script that completes commands in a shell
    #[command(
        after_help = "Example:\n  tilecheck completions bash > ~/.local/share/bash-completion/completions/tilecheck"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
pub struct Devices {
    /// The backends; by default, every one that is linked and has a device
    #[arg(long, value_delimiter = ',', value_parser = backend())]
    pub backend: Vec<Choice>,
    /// The device that `sim` stands for [default: hopper]
    #[arg(long, value_parser = keyword(&Profile::ALL, Profile::name), value_name = "NAME")]
    pub profile: Option<Profile>,
    /// Seconds that a device may take over a compilation or a launch
    #[arg(long, default_value = "120", value_parser = seconds, value_name = "T")]
    pub timeout: Duration,
}

#[derive(Debug, Args)]
pub struct Fixed {
    /// Take a finding to be fixed: its cases must give the definition's value, or be refused
    #[arg(long, value_delimiter = ',', value_parser = finding(), hide_possible_values = true)]
    #[arg(value_name = "NAME")]
    fixed: Vec<&'static Finding>,
}

impl Fixed {
    pub fn names(&self) -> BTreeSet<String> {
        self.fixed.iter().map(|finding| finding.name.into()).collect()
    }
}

#[derive(Debug, Args)]
pub struct Sweep {
    #[command(flatten)]
    pub devices: Devices,
    #[command(flatten)]
    pub fixed: Fixed,
    /// Draw cases that meet a finding's condition as often as any other
    #[arg(long, hide = true)]
    pub freely: bool,
    /// Draw only this family
    #[arg(long, value_parser = keyword(Family::ALL, Family::name))]
    pub family: Option<Family>,
    /// The same seed gives the same cases on the same device
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Cases on each backend, over all shards [default: 1000]
    #[arg(long, value_parser = value_parser!(u64).range(1..), value_name = "N")]
    pub cases: Option<u64>,
    /// Draw for this long on each backend
    #[arg(long, conflicts_with = "cases", value_parser = seconds, value_name = "T")]
    pub seconds: Option<Duration>,
    /// Worker processes [default: one for each core, up to 16]
    #[arg(long, value_parser = value_parser!(u16).range(1..=256), value_name = "J")]
    pub jobs: Option<u16>,
    /// Take part I of N, counted from 1
    #[arg(long, default_value = "1/1", value_parser = shard, value_name = "I/N")]
    pub shard: Shard,
    /// Where failures are written [default: tilecheck-failures]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Make only this comparison
    #[arg(long, value_parser = keyword(Comparison::ALL, Comparison::name))]
    pub comparison: Option<Comparison>,
    /// The most cases on one kernel [default: 4 on sim; else 720 with --seconds, or growing to that]
    #[arg(long, value_parser = value_parser!(u64).range(1..=1 << 20), value_name = "N")]
    pub reuse: Option<u64>,
    /// Failures of each kind to shrink
    #[arg(long, default_value_t = 2, value_name = "N")]
    pub shrink: u64,
    /// Seconds to spend shrinking one failure
    #[arg(long, default_value = "60", value_parser = seconds, value_name = "T")]
    pub shrink_seconds: Duration,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

#[derive(Debug, Args)]
// A large case is worth waiting for: CUDA takes minutes to compile a layer of ResNet.
#[command(mut_arg("timeout", |timeout| timeout.default_value("600")))]
pub struct Check {
    /// Case files, folders that hold a `case.toml`, or names of findings
    #[arg(required = true)]
    pub cases: Vec<PathBuf>,
    #[command(flatten)]
    pub devices: Devices,
    #[command(flatten)]
    pub fixed: Fixed,
    /// Make this comparison, and not the strongest that applies
    #[arg(long, value_parser = keyword(Comparison::ALL, Comparison::name))]
    pub comparison: Option<Comparison>,
    /// Write each case as it was launched, and the device's output as a `.npy` beside it
    #[arg(long, value_name = "DIR")]
    pub record: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Run {
    /// The case file
    pub case: PathBuf,
    /// Compute the definition, and not the schedule
    #[arg(long)]
    pub definition: bool,
    /// Write the output
    #[arg(long, value_name = "Y.npy")]
    pub out: Option<PathBuf>,
    /// Compare the output with an outside answer, within a derived bound
    #[arg(long, value_name = "Y.npy")]
    pub expect: Option<PathBuf>,
}

/// A backend, or `all`.
#[derive(Clone, Copy, Debug)]
pub struct Choice(pub Option<Backend>);

#[derive(Clone, Debug)]
pub struct Cell(pub Vec<u64>);

fn keyword<K>(all: &'static [K], name: fn(K) -> &'static str) -> impl TypedValueParser<Value = K>
where
    K: Copy + Send + Sync + std::str::FromStr<Err: std::error::Error + Send + Sync>,
{
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(|text| text.parse::<K>())
}

fn backend() -> impl TypedValueParser<Value = Choice> {
    PossibleValuesParser::new(Backend::BUILT_IN.iter().map(|backend| backend.name()).chain(["all"]))
        .map(|text| Choice(text.parse().ok()))
}

fn finding() -> impl TypedValueParser<Value = &'static Finding> {
    let name = |finding: &Finding| PossibleValue::new(finding.name).aliases(finding.aliases);
    PossibleValuesParser::new(findings::all().map(name))
        .try_map(|name| findings::named(&name).ok_or("no finding has this name"))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (1e-3..=1e8).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}

fn cell(text: &str) -> Result<Cell, &'static str> {
    let positions =
        text.split([',', ' ', '[', ']', '(', ')']).filter(|position| !position.is_empty());
    positions
        .map(str::parse)
        .collect::<Result<_, _>>()
        .map(Cell)
        .or(Err("expected whole numbers between commas, as `3,1`"))
}

/// Schedulers count from 0 or from 1, so 0 is taken as N: either way, N numbers give N shards.
fn shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, of)| Some((index.trim().parse().ok()?, of.trim().parse().ok()?)));
    match numbers {
        Some((index, of @ 1..=65_536)) if index <= of => {
            Ok(Shard { index: if index == 0 { of } else { index }, of })
        }
        _ => Err("expected `I/N`, with I at most N and N from 1 to 65536"),
    }
}
