//! The simulator's interface. It has no machine yet, so no simulator can be made.
#![allow(missing_docs, unused)]

use cubecl_core::client::Client;
use cubecl_core::server::Handle;
use serde::{Deserialize, Serialize};

tilecheck_interp::keywords! {
    Profile { Hopper = "hopper", Wave64 = "wave64", VariablePlane = "variable-plane", WebGpu = "webgpu", }
}
tilecheck_interp::keywords! {
    HazardKind {
        DataRace = "data-race", OutOfBounds = "out-of-bounds", Uninitialised = "uninitialised",
        DivergentBarrier = "divergent-barrier", Deadlock = "deadlock", Misaligned = "misaligned",
    }
}
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
}
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hazard {
    pub kind: HazardKind,
    pub message: String,
    pub places: Vec<Place>,
}
impl Hazard {
    pub fn render(&self) -> String {
        format!("error[{}]: {}\n", self.kind, self.message)
    }
}
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mirror {}
impl Mirror {
    pub fn of(_: &Client) -> Self {
        Self {}
    }
}
pub struct Config;
impl Config {
    pub fn new(_: Profile) -> Self {
        Self
    }
    pub fn mirroring(_: Mirror) -> Self {
        Self
    }
}
#[derive(Clone, Copy, Debug)]
pub enum Content {
    Given,
    Output,
    Updated,
    Scratch,
}
pub struct Declaration;
impl Declaration {
    pub fn new(_: &str, _: usize, _: &[usize], _: &[usize], _: Content) -> Self {
        Self
    }
}
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[error("{self:?}")]
pub enum Stop {
    Unsupported(String),
    StepBudget(u64),
    Deadlock,
}
#[derive(Clone)]
pub struct Simulator(std::convert::Infallible);
impl Simulator {
    pub fn new(_: Config) -> Self {
        panic!("the simulator has no machine yet")
    }
    pub fn client(&self) -> Client {
        match self.0 {}
    }
    pub fn take_hazards(&self) -> Vec<Hazard> {
        match self.0 {}
    }
    pub fn take_notes(&self) -> Vec<Hazard> {
        match self.0 {}
    }
    pub fn take_stop(&self) -> Option<Stop> {
        match self.0 {}
    }
    pub fn set_step_budget(&self, _: u64) {}
    pub fn steps(&self) -> u64 {
        match self.0 {}
    }
    pub fn longest_loop(&self) -> u64 {
        match self.0 {}
    }
    pub fn declare(&self, _: &Handle, _: Declaration) {}
}
