//! Uploads, launches and reads back a batch of launches.

use cubecl::prelude::*;
use tilecheck_sim::{Simulator, Stop};

use super::buffer::Buffer;
use super::halt::Halt;
use super::memory::{Memory, Packing, Placed};
use super::progress::{self, Phase};
use super::result::{Effort, Finished, Launched};
use super::spec::BufferSpec;
use crate::device;
use crate::failure::{Failure, catch_panic, quietly};

/// The steps that the simulator gives any launch before it calls it endless, and the further
/// steps for each unit of its [work](Launchable::work).
const LEAST_STEPS: u64 = 1 << 31;
const STEPS_FOR_WORK: u64 = 1 << 11;

/// Why the simulator did not check a launch that would take it too long.
pub const TOO_LARGE: &str = "too large to simulate quickly";

/// Something to launch: its buffers, and the host code that launches kernels on them.
pub trait Launchable {
    /// The buffers that it needs.
    fn buffers(&self) -> Result<Vec<BufferSpec>, Failure>;

    /// Launches it on those buffers. Gives a hash that two launches share if they share code.
    fn launch(&self, client: &Client, buffers: &[Buffer]) -> Result<u64, Failure>;

    /// Roughly how many elementary operations a right kernel needs, such as a sum's terms.
    fn work(&self) -> u64;

    /// The simulator's steps past which the launch is too large to check, and is not endless.
    fn most_steps(&self) -> Option<u64> {
        None
    }
}

/// Launches that the device may still be running.
pub struct Batch<'a>(State<'a>);

enum State<'a> {
    Queued(Queued<'a>),
    /// The simulator runs a launch as it is made.
    Done(Vec<Launched>),
}

impl<'a> Batch<'a> {
    /// Uploads and makes some launches, without waiting for a device.
    pub fn submit(client: &'a Client, launches: &[&dyn Launchable]) -> Self {
        let state = match device::simulator_behind(client) {
            Some(simulator) => State::Done(
                launches.iter().map(|&launch| simulate(client, &simulator, launch)).collect(),
            ),
            None => State::Queued(Queued::new(client, launches)),
        };
        progress::enter(Phase::Idle);
        Self(state)
    }

    /// Waits for the launches, and gives what each left behind.
    ///
    /// # Errors
    /// A failure on a device fails the whole batch, since its launches share their memory.
    pub fn read(self) -> Result<Vec<Launched>, Halt> {
        let launched = match self.0 {
            State::Queued(queued) => {
                queued.read().map(|results| results.into_iter().map(Launched::from).collect())
            }
            State::Done(launched) => Ok(launched),
        };
        progress::enter(Phase::Idle);
        launched
    }
}

/// Runs one launch alone, so that the simulator's hazards are its own.
fn simulate(client: &Client, simulator: &Simulator, launch: &dyn Launchable) -> Launched {
    let steps_before = simulator.steps();
    let budget = launch.work().saturating_mul(STEPS_FOR_WORK).saturating_add(LEAST_STEPS);
    simulator.set_step_budget(launch.most_steps().unwrap_or(budget));
    let read = Queued::new(client, &[launch]).read().and_then(|mut results| results.remove(0));
    let hazards = simulator.take_hazards();
    drop(simulator.take_notes());
    let effort =
        Effort { steps: simulator.steps() - steps_before, longest_loop: simulator.longest_loop() };
    // Host code that reads a stopped launch's output may panic, so the stop comes first.
    let result = match simulator.take_stop() {
        None => read,
        Some(stop @ Stop::Unsupported(_)) => Err(Halt::Unsupported(stop.to_string())),
        Some(Stop::StepBudget(_)) if launch.most_steps().is_some() => {
            Err(Halt::Unsupported(TOO_LARGE.into()))
        }
        Some(stop @ (Stop::StepBudget(_) | Stop::Deadlock)) => Err(Halt::Endless(stop.to_string())),
        Some(stop) => Err(Halt::Broken(stop.to_string())),
    };
    Launched { result, hazards, effort: Some(effort) }
}

/// A launch that the device has been given.
struct Issued {
    buffers: Vec<Placed>,
    kernel: u64,
}

/// Launches that share their allocations.
struct Queued<'a> {
    client: &'a Client,
    memory: Memory,
    issued: Vec<Result<Issued, Halt>>,
}

impl<'a> Queued<'a> {
    fn new(client: &'a Client, launches: &[&dyn Launchable]) -> Self {
        let mut packing = Packing::new(client);
        let mut place = |launch: &&dyn Launchable| {
            let specs = catch_panic(|| launch.buffers()).map_err(Halt::Panicked)??;
            packing.place(specs)
        };
        let placed: Vec<_> = launches.iter().map(&mut place).collect();
        let mut queued = Self { client, memory: packing.upload(client), issued: Vec::new() };
        for (index, (&launch, buffers)) in launches.iter().zip(placed).enumerate() {
            let issued = buffers.and_then(|buffers| queued.issue(launch, buffers));
            queued.issued.push(issued);
            // A first launch compiles what later ones reuse, so a later wait is no compilation.
            if index == 0 {
                queued.wait_until_loaded();
            }
        }
        queued
    }

    fn issue(&self, launch: &dyn Launchable, placed: Vec<Placed>) -> Result<Issued, Halt> {
        let buffers = self.memory.buffers(self.client, &placed);
        progress::enter(Phase::HostCode);
        let launched = catch_panic(|| launch.launch(self.client, &buffers));
        // The CPU backend's threads spin while a launch waits for the one before it, and take the
        // cores from every other job. So none is left waiting.
        if device::is_cpu(self.client) {
            self.wait_until_loaded();
            let synced = quietly(|| cubecl::future::block_on(self.client.sync()));
            if let Some(reason) = device::take_oversize_cube() {
                return Err(Halt::Unsupported(reason));
            }
            synced.map_err(Halt::Broken)?.map_err(|error| Halt::from(&error))?;
        }
        Ok(Issued { buffers: placed, kernel: launched.map_err(Halt::Panicked)?? })
    }

    /// Waits until the device's thread has compiled and loaded every kernel so far.
    fn wait_until_loaded(&self) {
        progress::enter(Phase::Queueing);
        // A failure of that thread comes out of the read too.
        drop(quietly(|| self.client.check([])));
        progress::enter(Phase::Waiting);
    }

    fn read(mut self) -> Result<Vec<Result<Finished, Halt>>, Halt> {
        if self.issued.iter().all(Result::is_err) {
            return Ok(self.issued.into_iter().filter_map(Result::err).map(Err).collect());
        }
        self.wait_until_loaded();
        let after = self.memory.read(self.client)?;
        progress::enter(Phase::Idle);
        let mut finish = |issued: Issued| {
            Finished::read(&issued.buffers, &mut self.memory.before, &after, issued.kernel)
        };
        Ok(self.issued.into_iter().map(|issued| issued.map(&mut finish)).collect())
    }
}
