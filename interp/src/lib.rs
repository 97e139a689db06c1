//! A reference interpreter for CubeCL's tile DSL.
//!
//! It runs the DSL's Projection and Partitioning semantics on the host, cell by cell, and shares
//! no code with CubeCL. A [`Case`](model::Case) is validated into a [`Plan`], which can be run,
//! linted or explained.
//!
//! ```
//! use tilecheck_interp::{Inputs, Plan, lint, run};
//!
//! let case = r#"
//!     format = 1
//!     op = "sum"
//!     space = "oh=2, rh=3"
//!     levels = "leaf(oh=2, rh=2).walk_every(oh, rh)"
//!     lhs = { dims = ["oh + rh"], values = [1, 2, 3, 4] }
//!     out = { dims = ["oh"] }
//! "#;
//! let plan = Plan::new(&case.parse()?)?;
//! let output = run(&plan, &Inputs::new(&plan)?)?;
//! assert_eq!(output.tensor.words()[0].f32(), 10.0); // The definition gives 6.
//! assert_eq!(lint(&plan).diagnoses[0].kind.name(), "extra-term");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Hidden items serve tilecheck's own crates, and are no stable interface.

// The layers, lowest first. Each imports only those before it.
//
//   model, limits, point, arith, algebra   plain data, and arithmetic on it
//   plan                                   a valid case, with its defaults worked out
//   text, data, refusal                    its file, its values, the DSL's view of it
//   decode, definition                     what its stored values stand for, and its answer
//   specification                          the schedule's rules, stated naively
//   schedule, machine                      the same rules, pruned and budgeted, over any values
//   checked, lint, explain                 those over numbers, boxes of terms and programs
//   fast, run, fix

mod checked;
mod decode;
mod machine;
pub mod model;

#[doc(hidden)]
pub mod algebra;
#[doc(hidden)]
pub mod arith;
#[doc(hidden)]
pub mod data;
#[doc(hidden)]
pub mod definition;
#[doc(hidden)]
pub mod explain;
#[doc(hidden)]
pub mod fast;
#[doc(hidden)]
pub mod fix;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod lint;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod point;
#[doc(hidden)]
pub mod refusal;
#[doc(hidden)]
pub mod run;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod specification;
#[doc(hidden)]
pub mod text;

pub use checked::{Output, interpret};
pub use data::Inputs;
pub use definition::define;
pub use explain::{Addition, Event, ExplainError, Explanation, How, PackedRead, Read, explain};
pub use limits::TooLarge;
pub use lint::{Diagnosis, Kind, Lint, lint};
pub use machine::Merge;
pub use plan::pages::PageRead;
pub use plan::{Flaw, Invalid, LevelFlaw, Plan, Scaling};
pub use run::run;
pub use schedule::Instance;
pub use text::npy::NpyError;
pub use text::{CaseFile, Cause, FileError};

/// This crate's `src` folder, which `cargo tilecheck test` builds the simulator on.
#[cfg(feature = "source")]
#[doc(hidden)]
pub static SOURCE: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
