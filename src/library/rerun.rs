//! Makes a worker of the user's own test, by running the test binary again.
//!
//! The worker runs the test from its start. It is told which check is wanted, and the outcomes of
//! those that the parent has finished. A finished check returns its outcome, the wanted one becomes
//! the worker, and no other may answer.

use std::ffi::OsString;
use std::panic::Location;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::worker::{Spawn, WORKER};

/// Where a check is made.
#[derive(Clone, Copy)]
pub(super) struct Caller {
    pub site: &'static Location<'static>,
    /// The name of the closure's type, which is the path of the function that holds it.
    pub closure: &'static str,
}

impl Caller {
    #[track_caller]
    pub fn of<F: ?Sized>(closure: &F) -> Self {
        Self { site: Location::caller(), closure: std::any::type_name_of_val(closure) }
    }
}

/// A check whose worker could be another check's.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum Ambiguity {
    #[error(
        "the check at {0} is on a thread that is not its test's, and its closure is not written \
         inside a test, so tilecheck cannot tell which test a worker must run; make the check on \
         the test's own thread, or write the closure in the test's body"
    )]
    Test(&'static Location<'static>),
    #[error(
        "several threads make the check at {0}, and a worker cannot tell them apart; give each a \
         `name` of its own"
    )]
    Thread(&'static Location<'static>),
}

/// What tells one check of a test from the others, in a parent and in its worker alike.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Identity {
    thread: Option<String>,
    site: String,
    closure: String,
    /// The check's name. On the test's own thread the order of the checks is enough, so there it is
    /// left out, and may differ from run to run.
    name: Option<String>,
}

impl Identity {
    fn new(caller: Caller, name: Option<&str>, test: Option<&str>) -> Self {
        let is_own_thread = is_own_thread(test);
        Self {
            thread: thread::current().name().map(String::from),
            site: caller.site.to_string(),
            closure: caller.closure.into(),
            name: if is_own_thread { None } else { name.map(String::from) },
        }
    }
}

/// Whether this is the thread that the harness gave `test`, or a program's main thread.
fn is_own_thread(test: Option<&str>) -> bool {
    thread::current().name() == Some(test.unwrap_or("main"))
}

/// What a worker reads before any request.
#[derive(Serialize, Deserialize)]
struct Handshake {
    test: Option<String>,
    /// The checks that the parent has finished, in order, with their outcomes.
    finished: Vec<(Identity, Value)>,
    wanted: Identity,
}

/// A check that this process has begun as a parent.
struct Begun {
    test: Option<String>,
    identity: Identity,
    thread: ThreadId,
    outcome: Option<Value>,
}

fn begun() -> MutexGuard<'static, Vec<Begun>> {
    static BEGUN: Mutex<Vec<Begun>> = Mutex::new(Vec::new());
    BEGUN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a check is to do in this process.
pub(super) enum Role {
    Parent(Parent),
    /// It returns this encoded outcome, as it did in the parent.
    Repeat(Value),
    Worker,
}

/// A check that starts workers.
pub(super) struct Parent {
    pub spawn: Spawn,
    /// The command that runs the check's test again.
    pub command: String,
    /// Why it must start none, if another thread makes the same check.
    pub ambiguity: Option<Ambiguity>,
    /// What the check is called unless the user names it.
    pub default_name: String,
    /// Its position in [`begun`].
    index: usize,
}

impl Parent {
    /// Records the check's outcome, for the workers of the test's later checks.
    pub fn finish(self, outcome: Value) {
        begun()[self.index].outcome = Some(outcome);
    }
}

pub(super) fn is_worker() -> bool {
    std::env::var_os(WORKER).is_some()
}

/// The role of the check that `caller` makes, and that the user gave `name`.
pub(super) fn role(caller: Caller, name: Option<&str>) -> Result<Role, Ambiguity> {
    if is_worker() { role_in_worker(caller, name) } else { begin(caller, name).map(Role::Parent) }
}

fn role_in_worker(caller: Caller, name: Option<&str>) -> Result<Role, Ambiguity> {
    static HANDSHAKE: LazyLock<Mutex<Handshake>> = LazyLock::new(|| {
        let line = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        // A program that was only asked to list its tests is told nothing.
        Mutex::new(serde_json::from_str(&line).unwrap_or_else(|_| std::process::exit(1)))
    });
    static IS_SERVED: AtomicBool = AtomicBool::new(false);

    let mut handshake = HANDSHAKE.lock().unwrap_or_else(PoisonError::into_inner);
    let identity = Identity::new(caller, name, handshake.test.as_deref());
    if let Some(index) = handshake.finished.iter().position(|(each, _)| *each == identity) {
        return Ok(Role::Repeat(handshake.finished.remove(index).1));
    }
    if identity == handshake.wanted {
        if IS_SERVED.swap(true, Ordering::Relaxed) {
            quit(&Ambiguity::Thread(caller.site).to_string());
        }
        return Ok(Role::Worker);
    }
    if is_own_thread(handshake.test.as_deref()) && identity.thread == handshake.wanted.thread {
        quit(&format!(
            "run again, the test reached the check at {} and not the one at {}; it must make the \
             same checks each time",
            identity.site, handshake.wanted.site
        ));
    }
    drop(handshake);
    owning_test(caller)?;
    // In the parent this check is still going on beside the wanted one.
    loop {
        thread::park();
    }
}

/// Ends a worker, with words that its parent quotes.
fn quit(reason: &str) -> ! {
    eprintln!("{reason}");
    std::process::exit(1)
}

/// The tests of this binary, as its harness lists them. A plain program has none.
fn listed_tests() -> &'static [String] {
    static TESTS: LazyLock<Vec<String>> = LazyLock::new(|| {
        let listing = std::env::current_exe().and_then(|program| {
            let mut command = Command::new(program);
            command.args(["--list", "--format", "terse"]).env(WORKER, "1");
            command.stdin(Stdio::null()).output()
        });
        let listing = listing.map(|output| output.stdout).unwrap_or_default();
        let test = |line: &str| line.strip_suffix(": test").map(String::from);
        String::from_utf8_lossy(&listing).lines().filter_map(test).collect()
    });
    &TESTS
}

/// The test that makes a check: the one that names this thread, or the one that holds the closure.
fn owning_test(caller: Caller) -> Result<Option<String>, Ambiguity> {
    if is_own_thread(None) || listed_tests().is_empty() {
        return Ok(None);
    }
    let (_crate, closure) = caller.closure.split_once("::").unwrap_or_default();
    let holds_closure =
        |test: &&String| closure.strip_prefix(*test).is_some_and(|rest| rest.starts_with("::"));
    let named = listed_tests().iter().find(|test| is_own_thread(Some(test)));
    let holder = listed_tests().iter().filter(holds_closure).max_by_key(|test| test.len());
    named.or(holder).cloned().map(Some).ok_or(Ambiguity::Test(caller.site))
}

fn arguments(test: Option<&str>) -> Vec<OsString> {
    match test {
        // With one thread, the harness does not remark on a worker that runs for long.
        Some(test) => [test, "--exact", "--nocapture", "--include-ignored", "--test-threads=1"]
            .map(Into::into)
            .into(),
        None => std::env::args_os().skip(1).collect(),
    }
}

fn begin(caller: Caller, name: Option<&str>) -> Result<Parent, Ambiguity> {
    let test = owning_test(caller)?;
    let identity = Identity::new(caller, name, test.as_deref());
    let is_own_thread = is_own_thread(test.as_deref());
    let thread = thread::current().id();

    let mut begun = begun();
    let earlier: Vec<_> = begun.iter().filter(|check| check.test == test).collect();
    let is_rival = |check: &&Begun| {
        let could_overlap = !is_own_thread || check.outcome.is_none();
        check.identity == identity && check.thread != thread && could_overlap
    };
    let ambiguity = earlier.iter().any(is_rival).then_some(Ambiguity::Thread(caller.site));

    let mut default_name = test.clone().unwrap_or("main".into());
    if !is_own_thread {
        default_name += &format!("-line-{}", caller.site.line());
    }
    let same_thread = earlier.iter().filter(|check| check.thread == thread).count();
    if same_thread > 0 {
        default_name += &format!("-{}", same_thread + 1);
    }

    let with_outcome = |check: &&Begun| Some((check.identity.clone(), check.outcome.clone()?));
    let finished = earlier.iter().filter_map(with_outcome).collect();
    let handshake = Handshake { test: test.clone(), finished, wanted: identity.clone() };
    let preamble = serde_json::to_string(&handshake).ok();
    let spawn = Spawn { arguments: arguments(test.as_deref()), preamble };

    let command = test.as_ref().map_or("cargo run".into(), |test| format!("cargo test {test}"));
    begun.push(Begun { test, identity, thread, outcome: None });
    Ok(Parent { spawn, command, ambiguity, default_name, index: begun.len() - 1 })
}
