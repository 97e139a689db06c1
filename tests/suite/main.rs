//! The tests that link the backends, in one binary so that they link once.
//!
//! Those marked `#[ignore]` are the long checks, which `scripts/long` runs.

mod bad_input;
mod cargo_tilecheck;
mod commands;
mod compatibility;
mod corpus;
mod docs;
mod drawing;
mod exports;
mod findings;
mod fixing;
mod import;
mod interruptions;
mod launches;
mod library;
mod merges;
mod ordinary_input;
mod outputs;
mod page;
mod planted;
mod readers;
mod readme;
mod refusals;
mod reports;
mod sizes;
mod support;
mod sweep_faults;
mod sweeps;
#[path = "../../fuzz/src/targets/mod.rs"]
mod targets;
mod variants;
mod workers;
