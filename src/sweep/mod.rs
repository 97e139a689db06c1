//! Sweeps: many drawn cases on one device, over several workers.
//!
//! A seed is [dealt](deal) into batches, each of one kernel. A worker [draws](drawing) and checks a
//! batch as a [task](task), while a [job](job) in the parent supervises it. Failures are
//! [kept](keep) at once, and [shrunk](shrinking) at the end. The counts become a [`Summary`], which
//! adds up over shards and backends, and decides whether the sweep passed.

mod coverage;
mod deal;
mod drawing;
mod gap;
mod job;
mod junit;
mod keep;
mod part;
mod run;
mod shrinking;
mod summary;
mod tally;
mod task;
mod text;

pub use deal::Settings;
pub use drawing::Fixed;
pub use gap::Scope;
pub use part::Shard;
pub use run::{Sweep, Swept};
pub use summary::{Conflict, FORMAT, Missing, Summary};
pub use task::GeneralService;
