#![doc = include_str!("../../../docs/library-references.md")]

// `declare` runs the user's reference function, which gives a `Declaration`: buffers with their
// data and expected values. `service` launches and judges that in the worker, and `examiner` is the
// parent's side.
mod accuracy;
mod compare;
mod declaration;
mod declare;
mod examiner;
mod format;
mod input;
mod launch;
mod layout;
mod problems;
mod service;
mod values;

pub use accuracy::Accuracy;
pub use declare::Reference;
pub(super) use examiner::ByReference;
pub(super) use format::Format;
pub use format::Number;
pub use input::Input;
pub use launch::Launch;
pub use layout::Layout;
pub use problems::{Evaluation, Problems, ReferenceError};
pub use values::Special;
