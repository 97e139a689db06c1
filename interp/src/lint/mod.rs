//! Compares a schedule with the definition as multisets of terms, with no device and no data.
//!
//! The schedule is run once for each class of the output, over boxes of terms. Each box is then
//! split where its masks change, and one point of each part is judged. Nothing is missed unless a
//! budget runs out, and then the answer is [`Lint::undecided`], never "right".

mod analysis;
mod boxes;
mod brute;
mod diagnosis;
mod judge;
mod rules;
mod scales;
mod split;
mod statics;
mod warning;

pub(crate) use analysis::lint_within;
pub use analysis::{lint, lint_cell};
#[doc(hidden)]
pub use brute::brute_force;
#[doc(hidden)]
pub use diagnosis::Detail;
pub use diagnosis::{Diagnosis, Kind, Lint};
#[doc(hidden)]
pub use statics::{folds_across_planes, repeats_in_place};
pub use warning::{Warning, warnings};
