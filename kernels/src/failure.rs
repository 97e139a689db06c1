//! The ways in which a launch gives no output.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, Once, PoisonError};

use cubecl::server::{LaunchError, ServerError};
use cubecl::tile::launch::Refusal;
use cubecl_runtime::compiler::CompilationError;

/// A launch that gave no output.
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

impl Failure {
    /// The failure that a read gives. `kernel` judges a panic of its own expansion.
    pub(crate) fn of(error: &ServerError, kernel: &dyn crate::Kernel) -> Self {
        match error {
            ServerError::Unwritten { root, .. } => Self::of(root, kernel),
            ServerError::Several { errors, .. } if !errors.is_empty() => {
                Self::of(&errors[0], kernel)
            }
            ServerError::Launch(LaunchError::CompilationError(
                CompilationError::ExpansionPanicked { message, .. },
            )) => kernel.panicked(located(message)),
            ServerError::Launch(LaunchError::TooManyResources(_)) => {
                Self::Unsupported(headline(&error.to_string()))
            }
            _ => Self::Broken(headline(&error.to_string())),
        }
    }
}

/// An error's text on one line, without its backtrace.
fn headline(text: &str) -> String {
    let told = text.split("Backtrace").next().unwrap_or(text);
    told.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(600).collect()
}

/// The last panic's message, and where it happened.
static LAST_PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

/// A panic's message, with its place if it is the last panic's.
fn located(message: &str) -> String {
    let last = LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner);
    if last.0 == message {
        format!("{} ({})", headline(message), last.1)
    } else {
        headline(message)
    }
}

thread_local! {
    static QUIET: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Runs `work`, and gives the message of its panic in place of printing it. The DSL refuses much
/// by panicking.
pub fn quietly<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let loud = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let place = info.location().map(|at| {
                let file = at
                    .file()
                    .find("cubecl-")
                    .or(at.file().find("cubek-"))
                    .map_or(at.file(), |start| &at.file()[start..]);
                format!("{file}:{}", at.line())
            });
            *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) =
                (info.payload_as_str().unwrap_or_default().into(), place.unwrap_or_default());
            if !QUIET.get() {
                loud(info);
            }
        }));
    });
    let was = QUIET.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    QUIET.set(was);
    result.map_err(|payload| {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(payload.downcast_ref::<&str>().copied());
        located(text.unwrap_or("a panic with no message"))
    })
}
