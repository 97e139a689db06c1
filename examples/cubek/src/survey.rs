//! Runs the checks that the command line asks for, and counts their results.

use std::cell::RefCell;
use std::fmt::{Debug, Display};
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use serde::{Serialize, de::DeserializeOwned};
use tilecheck::problem::Types;
use tilecheck::proptest::strategy::Strategy;
use tilecheck::reference::{Launch, Layout, Problems};
use tilecheck::strategy::Sizes;
use tilecheck::{Backend, Check, Declined, Type};

use crate::tally::{KNOWN, Tally};

/// A kernel that reads and writes f16, and adds in f32.
pub const HALF: Types = Types::new(Type::F16, Type::F32, Type::F16);

/// A problem is launched, or it is declined with a reason.
pub type Launched = Result<(), Declined>;

/// Checks cubek's kernels.
#[derive(Parser)]
pub struct Options {
    /// Check only the kernels whose names hold one of these
    filters: Vec<String>,
    #[arg(long, default_value = "wgsl")]
    backend: Backend,
    /// Problems for each strategy
    #[arg(long, default_value_t = 64)]
    cases: u64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Give the kernels only dense, row-major buffers
    #[arg(long)]
    dense: bool,
    /// Pass over the problems that a recorded finding may spoil, and count them apart
    #[arg(long)]
    skip_known: bool,
    /// The most terms of a problem
    #[arg(long, default_value_t = 50_000)]
    terms: usize,
    /// Seconds for shrinking each failure
    #[arg(long, default_value_t = 15)]
    shrink: u64,
    /// Print the settings at which each tiled routine is launched
    #[arg(long)]
    verbose: bool,
}

pub struct Survey {
    options: Options,
    tally: RefCell<Tally>,
}

impl Survey {
    pub fn new(options: Options) -> Self {
        Self { options, tally: RefCell::default() }
    }

    /// Keeps the problems small enough. `terms` counts those of one problem.
    pub fn limit<P: Clone + Debug + 'static>(
        &self,
        problems: Problems<Sizes<P>>,
        terms: fn(&P) -> usize,
    ) -> Problems<Sizes<P>> {
        let most = self.options.terms;
        problems.requiring(move |problem| terms(problem) <= most)
    }

    /// Checks one strategy of one entry point, unless the filters leave it out.
    pub fn check<S: Strategy<Value: Serialize + DeserializeOwned>>(
        &self,
        entry: &'static str,
        strategy: impl Display,
        mut problems: Problems<S>,
        launch: &dyn Fn(&S::Value, &Launch) -> Launched,
    ) {
        let Options { ref filters, backend, cases, seed, dense, shrink, .. } = self.options;
        let mut name = format!("{entry}-{strategy}");
        if !filters.is_empty() && !filters.iter().any(|filter| name.contains(filter)) {
            return;
        }
        if dense {
            name += "-dense";
            problems = problems.layouts(&[Layout::RowMajor]);
        }
        // Each strategy gets problems of its own.
        let seed = name.bytes().fold(seed, |seed, byte| seed.rotate_left(5) ^ u64::from(byte));
        let outcome = Check::new(problems)
            .name(format!("{name}-{backend}"))
            .backend(backend)
            .cases(cases)
            .seed(seed)
            .shrink_time(Duration::from_secs(shrink))
            .outcome(launch);
        println!("{name}: {outcome}");
        self.tally.borrow_mut().add(entry, &outcome);
    }

    /// Under `--skip-known`, declines a problem that meets the condition of a recorded finding.
    pub fn known(&self, finding: &str, is_met: bool) -> Launched {
        if self.options.skip_known && is_met {
            return Err(Declined::new(format!("{KNOWN}{finding}")));
        }
        Ok(())
    }

    /// Launches a tiled routine at the first of its settings that it accepts, from the `pick`th on.
    pub fn at_some_setting<S: Display, T, E: Debug>(
        &self,
        settings: &[S],
        pick: usize,
        launch: impl Fn(&S) -> Result<T, E>,
    ) -> Result<T, Declined> {
        let mut refusal = Declined::new("the routine lists no setting for this device");
        let first = pick % settings.len().max(1);
        for setting in settings[first..].iter().chain(&settings[..first]) {
            match launch(setting) {
                Ok(launched) => {
                    if self.options.verbose {
                        println!("at {setting}");
                    }
                    return Ok(launched);
                }
                Err(error) => refusal = declined(error),
            }
        }
        Err(refusal)
    }

    /// Prints the counts. A run that checked nothing fails.
    pub fn conclude(&self) -> ExitCode {
        let tally = self.tally.borrow();
        print!("{tally}");
        if tally.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}

/// An error from cubek declines the problem.
pub fn declined(error: impl Debug) -> Declined {
    Declined::new(format!("{error:?}").split_whitespace().take(16).collect::<Vec<_>>().join(" "))
}
