//! The ways in which a kernel's host code fails, and how its panics are caught.

use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::{Mutex, Once, PoisonError};

use cubecl::tile::launch::Refusal;

/// Why a launch gave no output.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The kernel's own checks refused the case.
    #[error("{0}")]
    Refused(String),
    /// The kernel needs more than the device has.
    #[error("{0}")]
    Unsupported(String),
    /// A compiler or the driver failed.
    #[error("{0}")]
    Broken(String),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.to_string())
    }
}

/// An error's text on one line, without its backtrace.
pub(crate) fn headline(text: &str) -> String {
    let told = text.split("Backtrace").next().unwrap_or(text);
    told.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(600).collect()
}

/// A panic that was caught.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Panic {
    /// The panic's message, on one line.
    pub message: String,
    /// The file and line that panicked, if they are known.
    pub place: Option<String>,
}

impl std::fmt::Display for Panic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{} ({place})", self.message),
            None => f.write_str(&self.message),
        }
    }
}

/// The last panic of any thread. CubeCL expands a kernel on a thread of its own, and hands on a
/// panic's message without its place.
static LAST_PANIC: Mutex<Option<Panic>> = Mutex::new(None);
/// The first panic of any thread since [`root_cause`] began.
static FIRST_PANIC: Mutex<Option<Panic>> = Mutex::new(None);

impl Panic {
    /// The panic that had this message, with its place if it was the last one.
    pub(crate) fn with_message(message: &str) -> Self {
        let message = headline(message);
        let last = LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let same = last.filter(|last| last.message == message);
        same.unwrap_or(Self { message, place: None })
    }
}

/// A panic's place, with upstream's files named from their crate's folder.
fn short_place(location: &Location) -> String {
    let file = location.file();
    let start = file.find("cubecl-").or(file.find("cubek-")).unwrap_or(0);
    format!("{}:{}", &file[start..], location.line())
}

thread_local! {
    /// Whether this thread is inside [`catch_panic`].
    static CATCHING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Wraps the process's panic hook, once. Panics that are not being caught reach it as before.
fn record_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let message = headline(info.payload_as_str().unwrap_or_default());
            let panic = Panic { message, place: info.location().map(short_place) };
            FIRST_PANIC.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(panic.clone());
            *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = Some(panic);
            if !CATCHING.get() {
                earlier_hook(info);
            }
        }));
    });
}

/// Runs `work`, and gives its panic in place of printing it.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    record_panics();
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    result.map_err(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let literal = payload.downcast_ref::<&str>().copied();
        Panic::with_message(formatted.or(literal).unwrap_or("a panic with no message"))
    })
}

/// Runs `work`, and if it panics gives the first panic of any thread. A device opens on a thread of
/// its own, and the thread that waits for it learns only that it died.
pub(crate) fn root_cause<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    let take_first = || FIRST_PANIC.lock().unwrap_or_else(PoisonError::into_inner).take();
    take_first();
    catch_panic(work).map_err(|last| take_first().unwrap_or(last))
}

/// Runs `work` without printing its panic. The DSL refuses much by panicking.
///
/// The first call wraps the process's panic hook. Every other panic is still printed as before.
///
/// # Errors
/// The panic's message, followed by its file and line.
pub fn quietly<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_panic(work).map_err(|panic| panic.to_string())
}
