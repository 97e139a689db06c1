//! Logs what a process's simulators find, and fails the test that launched the kernel.
//!
//! A kernel runs on its device's thread, where a panic would fail no test. So its reports wait,
//! by stream, until the test's own thread passes by. That is at the end of the launch, since the
//! witness asks CubeCL to time each launch, which makes it wait for the kernel and then call back.
//! If a device's thread launched for the test, as under autotune, it is at the test's next read.

pub mod protocol;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, SystemTime};

use cubecl_environment::stream::StreamId;
use cubecl_server::logging::{LaunchObservation, LaunchObserver, TimingMethod, TimingRequest};

use self::protocol::{Event, FOLDER_VARIABLE, LOG_EXTENSION, SETTINGS_FILE, Settings};
use crate::report::Hazard;

/// How CubeCL starts the names of its devices' threads.
const DEVICE_THREADS: [&str; 2] = ["DSD-", "DSU-"];

static WITNESS: OnceLock<Witness> = OnceLock::new();

/// The one witness of a process.
#[derive(Debug, Default)]
pub struct Witness {
    settings: Settings,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// A test binary that is run without the command has none.
    log: Option<File>,
    named: HashSet<StreamId>,
    undelivered: HashMap<StreamId, String>,
}

/// Names the shared folder, in place of the environment. Only a call before the first client counts.
pub fn report_to(folder: &Path) {
    WITNESS.get_or_init(|| Witness::start(Some(folder.to_owned())));
}

impl Witness {
    pub fn of_process() -> &'static Self {
        WITNESS.get_or_init(|| Self::start(std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from)))
    }

    fn start(folder: Option<PathBuf>) -> Self {
        let observation = LaunchObservation::new(Arc::new(Observer));
        // CubeCL has room for one observer, and only `Debug` tells whether it had one. A test's
        // own must stay; hazards then wait for a read.
        if format!("{observation:?}").contains("replaced_an_observer: false") {
            std::mem::forget(observation);
        }
        let Some(folder) = folder else { return Self::default() };
        Self::open(&folder)
            .unwrap_or_else(|error| panic!("tilecheck cannot use `{}`: {error}", folder.display()))
    }

    fn open(folder: &Path) -> io::Result<Self> {
        let settings = serde_json::from_slice(&std::fs::read(folder.join(SETTINGS_FILE))?)?;
        // A long run may see one process id twice.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let log =
            File::create(folder.join(format!("{now}-{}.{LOG_EXTENSION}", std::process::id())))?;
        Ok(Self { settings, state: Mutex::new(State { log: Some(log), ..State::default() }) })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Records that a kernel ran to its end.
    pub fn ran(&self) {
        self.state().record(&Event::Ran { stream: StreamId::current().value });
    }

    /// Records why a kernel did not.
    pub fn failed(&self, reason: String) {
        self.state().record(&Event::Failed { stream: StreamId::current().value, reason });
    }

    /// Records hazards, and keeps the reports of those that are not allowed for their test.
    pub fn found(&self, hazards: Vec<Hazard>) {
        let stream = StreamId::current();
        let mut state = self.state();
        for mut hazard in hazards {
            hazard.cut_from_paths(&self.settings.mirror.to_string_lossy());
            let allowance = self.settings.allowances.iter().position(|it| it.covers(&hazard));
            if allowance.is_none() {
                let reports = state.undelivered.entry(stream).or_default();
                reports.push('\n');
                reports.push_str(&hazard.render());
            }
            state.record(&Event::Found { stream: stream.value, hazard, allowance });
        }
    }

    /// Panics with a stream's waiting reports, if this thread is one that a panic should reach.
    pub fn deliver(&self, stream: StreamId) {
        let thread = thread::current();
        let name = thread.name();
        if name.is_some_and(|name| DEVICE_THREADS.iter().any(|start| name.starts_with(start))) {
            return;
        }
        let mut state = self.state();
        if let Some(name) = name
            && state.named.insert(stream)
        {
            state.record(&Event::Named { stream: stream.value, test: test_name(name) });
        }
        let reports = state.undelivered.remove(&stream);
        drop(state);
        match reports {
            // A second panic would abort every other test of the process.
            Some(reports) if thread::panicking() => eprintln!("{reports}"),
            Some(reports) => panic!("a kernel has a hazard\n{reports}"),
            None => {}
        }
    }
}

impl State {
    fn record(&mut self, event: &Event) {
        let Some(log) = &mut self.log else { return };
        let line = serde_json::to_string(event).expect("an event is plain data") + "\n";
        if let Err(error) = log.write_all(line.as_bytes()) {
            // To go on would let a hazard pass unseen.
            eprintln!("error: tilecheck cannot write its log: {error}");
            std::process::exit(1);
        }
    }
}

/// libtest names a thread for its test. A doctest, or a test with no harness, is a whole program.
fn test_name(thread: &str) -> String {
    if thread != "main" {
        return thread.to_owned();
    }
    let program = std::env::current_exe().unwrap_or_default();
    format!("main of {}", program.file_name().unwrap_or_default().display())
}

/// Is called by CubeCL on the thread that launches.
struct Observer;

impl LaunchObserver for Observer {
    fn launched(&self, _: &'static str) {}

    fn timing(&self) -> TimingRequest {
        TimingRequest::Resolved
    }

    fn timed(&self, _: &'static str, _: Duration, _: TimingMethod) {
        if let Some(witness) = WITNESS.get() {
            witness.deliver(StreamId::current());
        }
    }
}
