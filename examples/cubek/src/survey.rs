//! What the checks share: the list of them, the one that this process runs, and the skips.

use std::cell::RefCell;
use std::fmt::{Debug, Display};
use std::time::Duration;

use serde::{Serialize, de::DeserializeOwned};
use tilecheck::problem::Types;
use tilecheck::proptest::strategy::Strategy;
use tilecheck::reference::{Launch, Layout, Problems};
use tilecheck::strategy::Sizes;
use tilecheck::{Backend, Check, Declined, Type};

use crate::options::Options;
use crate::tally::{Counts, KNOWN};

/// A kernel that reads and writes f16, and adds in f32.
pub const HALF: Types = Types::new(Type::F16, Type::F32, Type::F16);

/// The most steps that the simulator gives one problem. Some kernels take a million for one tile.
const STEPS: u64 = 1 << 23;

/// A problem is launched, or it is declined with a reason.
pub type Launched = Result<(), Declined>;

/// One strategy of one entry point.
pub struct Listed {
    pub entry: &'static str,
    pub name: String,
}

/// What is done with each check that the modules state.
pub struct Survey<'a> {
    options: &'a Options,
    /// The checks that the filters let through.
    listed: RefCell<Vec<Listed>>,
    /// The counts of the piece that this process was asked for.
    counts: RefCell<Option<Counts>>,
}

impl<'a> Survey<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, listed: RefCell::default(), counts: RefCell::default() }
    }

    pub fn listed(&self) -> Vec<Listed> {
        self.listed.take()
    }

    pub fn counts(&self) -> Option<Counts> {
        self.counts.take()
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

    /// Lists one strategy of one entry point, and checks it if it is this process's piece.
    pub fn check<S: Strategy<Value: Serialize + DeserializeOwned>>(
        &self,
        entry: &'static str,
        strategy: impl Display,
        mut problems: Problems<S>,
        launch: &dyn Fn(&S::Value, &Launch) -> Launched,
    ) {
        let Options { ref filters, ref piece, backend, dense, shrink, .. } = *self.options;
        let mut name = format!("{entry}-{strategy}");
        if filters.is_empty() || filters.iter().any(|filter| name.contains(filter)) {
            self.listed.borrow_mut().push(Listed { entry, name: name.clone() });
        }
        let Some(piece) = piece.as_ref().filter(|piece| piece.name == name) else { return };
        if dense {
            name += "-dense";
            problems = problems.layouts(&[Layout::RowMajor]);
        }
        // Each piece of each strategy gets problems of its own.
        let mix = |seed: u64, word: u64| (seed ^ word).wrapping_mul(0x100_0000_01b3);
        let seed = name.bytes().map(u64::from).chain([piece.number]).fold(self.options.seed, mix);
        let outcome = Check::new(problems)
            .name(format!("{name}-{backend}"))
            .backend(backend)
            .cases(piece.cases)
            .seed(seed)
            .simulated_steps(STEPS)
            .shrink_time(Duration::from_secs(shrink))
            .outcome(launch);
        self.counts.replace(Some(Counts::of(&outcome)));
    }

    /// Under `--skip-known`, declines a problem that meets the condition of a recorded finding.
    pub fn known(&self, finding: &str, is_met: bool) -> Launched {
        let is_fixed = self.options.fixed.iter().any(|fixed| fixed == finding);
        if self.options.skip_known && is_met && !is_fixed {
            return Err(Declined::new(format!("{KNOWN}{finding}")));
        }
        Ok(())
    }

    pub fn is_simulated(&self) -> bool {
        self.options.backend == Backend::Sim
    }

    /// As [`Self::known`], for a hazard that leaves a real device's values right.
    pub fn known_on_sim(&self, finding: &str, is_met: bool) -> Launched {
        self.known(finding, is_met && self.is_simulated())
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
}

/// Whether the device does not fix the size of its planes.
pub fn planes_vary(launch: &Launch) -> bool {
    let hardware = &launch.client().properties().hardware;
    hardware.plane_size_min < hardware.plane_size_max
}

/// An error from cubek declines the problem.
pub fn declined(error: impl Debug) -> Declined {
    Declined::new(format!("{error:?}").split_whitespace().take(24).collect::<Vec<_>>().join(" "))
}
