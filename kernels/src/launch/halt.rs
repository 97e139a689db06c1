//! Why a launch gave no output, as the device tells it. Whose fault that is, is not decided here.

use cubecl::server::{IoError, LaunchError, ServerError};
use cubecl_runtime::compiler::CompilationError;

use crate::failure::{Failure, Panic, headline};

/// What stopped a launch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    /// The kernel's host code returned a refusal.
    #[error("{0}")]
    Refused(String),
    /// The kernel's host code panicked, or its expansion did.
    #[error("{0}")]
    Panicked(Panic),
    /// The kernel needs more units, memory or features than the device has.
    #[error("{0}")]
    Unsupported(String),
    /// The backend's compiler turned the kernel down.
    #[error("{0}")]
    Uncompilable(String),
    /// The simulator gave up on a kernel that does not end.
    #[error("{0}")]
    Endless(String),
    /// The driver or the runtime failed.
    #[error("{0}")]
    Broken(String),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Refused(reason) => Self::Refused(reason),
            Failure::Unsupported(reason) => Self::Unsupported(reason),
            Failure::Broken(reason) => Self::Broken(reason),
        }
    }
}

impl From<&ServerError> for Halt {
    fn from(error: &ServerError) -> Self {
        let text = || headline(&error.to_string());
        match error {
            ServerError::Unwritten { root, .. } => Self::from(&**root),
            ServerError::Several { errors, .. } if !errors.is_empty() => Self::from(&errors[0]),
            ServerError::Launch(LaunchError::CompilationError(
                CompilationError::ExpansionPanicked { message, .. },
            )) => Self::Panicked(Panic::with_message(message)),
            ServerError::Launch(LaunchError::CompilationError(cause)) if cause.is_refusal() => {
                Self::Uncompilable(text())
            }
            ServerError::Launch(
                LaunchError::TooManyResources(_) | LaunchError::OutOfMemory { .. },
            )
            | ServerError::Io(IoError::BufferTooBig { .. } | IoError::OutOfMemory { .. }) => {
                Self::Unsupported(text())
            }
            _ => Self::Broken(text()),
        }
    }
}
