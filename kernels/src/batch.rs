//! Launches many cases for one upload and one read-back.

use cubecl::prelude::*;
use cubecl::server::Handle;
use tilecheck_interp::model::{Case, Role, Tensor, Type, Word};

use crate::arena::{Arena, Buffer, Damage, Scratch, Slot};
use crate::{Failure, quietly};

/// One case to launch.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Which of the caller's cases it is. A case may be launched more than once.
    pub index: usize,
    /// The case, with every default made explicit.
    pub case: &'a Case,
    /// Its inputs.
    pub inputs: &'a [Tensor],
    /// What the output holds beforehand.
    pub before: &'a Tensor,
    /// What fills margins, gaps and workspaces of each type.
    pub poison: &'a dyn Fn(Type) -> Word,
}

/// A job's memory on the device.
#[derive(Clone, Debug)]
pub struct Buffers {
    /// The lhs, and the rhs if there is one.
    pub inputs: Vec<Buffer>,
    /// The output.
    pub out: Buffer,
    /// What [`Kernel::scratch`] asked for, in order.
    pub scratch: Vec<Buffer>,
}

/// Something that computes a case on a device.
pub trait Kernel {
    /// The memory that it needs beyond the operands.
    fn scratch(&self, _case: &Case) -> Result<Vec<Scratch>, Failure> {
        Ok(Vec::new())
    }

    /// Launches it, and gives a hash that two launches share if they share compiled code.
    fn launch(&self, client: &Client, job: &Job, buffers: &Buffers) -> Result<u64, Failure>;

    /// The verdict on a panic of its own.
    fn panicked(&self, message: String) -> Failure {
        Failure::Refused(message)
    }
}

/// What a launch left in memory.
#[derive(Clone, Debug)]
pub struct Readback {
    /// The output's cells.
    pub out: Tensor,
    /// The first thing that it should have left alone, and did not.
    pub damage: Option<Damage>,
    /// The hash of the compiled kernel.
    pub kernel: u64,
}

struct Placed {
    inputs: Vec<Slot>,
    out: Slot,
    scratch: Vec<(Scratch, Slot)>,
}

impl Placed {
    fn new(arena: &mut Arena, job: &Job, scratch: Vec<Scratch>) -> Self {
        let operand = |arena: &mut Arena, role, tensor: &Tensor| {
            let strides = job.case.operand(role).and_then(|operand| operand.strides.as_deref());
            arena.tensor(tensor, strides, (job.poison)(tensor.ty()))
        };
        let inputs = Role::ALL
            .iter()
            .zip(job.inputs)
            .map(|(&role, tensor)| operand(arena, role, tensor))
            .collect();
        let out = operand(arena, Role::Out, job.before);
        let place = |scratch: Scratch| {
            let slot = match &scratch {
                Scratch::Dense(ty, shape, fill) => {
                    arena.dense(*ty, shape, fill.unwrap_or((job.poison)(*ty)), (job.poison)(*ty))
                }
                Scratch::Counters(count) => {
                    arena.dense(Type::I32, &[*count], Word(0), (job.poison)(Type::I32))
                }
                Scratch::SecondOutput => operand(arena, Role::Out, job.before),
                Scratch::Table(shape, entries) => arena.table(shape, entries),
            };
            (scratch, slot)
        };
        Self { inputs, out, scratch: scratch.into_iter().map(place).collect() }
    }

    fn buffers(&self, arena: &Handle) -> Buffers {
        Buffers {
            inputs: self.inputs.iter().map(|slot| slot.buffer(arena)).collect(),
            out: self.out.buffer(arena),
            scratch: self.scratch.iter().map(|(_, slot)| slot.buffer(arena)).collect(),
        }
    }

    fn read(&self, before: &mut [u8], after: &[u8], kernel: u64) -> Readback {
        let out = self.out.read(after);
        let input =
            Role::ALL.iter().zip(&self.inputs).find(|(_, slot)| slot.changed(before, after));
        let mut damage = input
            .map(|(&role, _)| Damage::Input(role))
            .or(self.out.stray_write(before, after).map(Damage::Margin));
        for (scratch, slot) in &self.scratch {
            damage = damage.or(match scratch {
                Scratch::Dense(..) => slot.stray_write(before, after).and(Some(Damage::Workspace)),
                Scratch::Counters(_) => slot.changed(before, after).then_some(Damage::Counter),
                Scratch::SecondOutput => (slot.read(after) != out).then_some(Damage::Relaunch),
                Scratch::Table(..) => slot.changed(before, after).then_some(Damage::Workspace),
            });
        }
        Readback { out, damage, kernel }
    }
}

/// Launches that the device may still be running.
pub struct Pending<'a> {
    client: &'a Client,
    kernel: &'a dyn Kernel,
    arena: Arena,
    handle: Handle,
    launched: Vec<Result<(Placed, u64), Failure>>,
}

/// Uploads and launches `jobs`, without waiting for them.
pub fn submit<'a>(client: &'a Client, kernel: &'a dyn Kernel, jobs: &[Job]) -> Pending<'a> {
    let mut arena = Arena::default();
    let place = |job: &Job| {
        let scratch =
            quietly(|| kernel.scratch(job.case)).map_err(|message| kernel.panicked(message))??;
        Ok::<_, Failure>(Placed::new(&mut arena, job, scratch))
    };
    let placed: Vec<_> = jobs.iter().map(place).collect();
    arena.bytes.resize(arena.bytes.len().max(4), 0);
    let handle = client.create_from_slice(&arena.bytes);
    let launch = |(job, placed): (&Job, Result<Placed, Failure>)| {
        let placed = placed?;
        let hash = quietly(|| kernel.launch(client, job, &placed.buffers(&handle)))
            .map_err(|message| kernel.panicked(message))??;
        // The CPU backend's threads spin while a launch waits for the one before it, and take the
        // cores from every other job. So none is left waiting.
        if client.name() == "cpu" {
            quietly(|| cubecl::future::block_on(client.sync()))
                .map_err(Failure::Broken)?
                .map_err(|error| Failure::of(&error, kernel))?;
        }
        Ok((placed, hash))
    };
    let launched = jobs.iter().zip(placed).map(launch).collect();
    Pending { client, kernel, arena, handle, launched }
}

impl Pending<'_> {
    /// Waits for the launches. A failure on the device fails the whole batch, since the launches
    /// share their memory.
    pub fn read(mut self) -> Result<Vec<Result<Readback, Failure>>, Failure> {
        let after = quietly(|| self.client.read_one(self.handle))
            .map_err(Failure::Broken)?
            .map_err(|error| Failure::of(&error, self.kernel))?;
        let mut read =
            |(placed, kernel): (Placed, u64)| placed.read(&mut self.arena.bytes, &after, kernel);
        Ok(self.launched.into_iter().map(|launched| launched.map(&mut read)).collect())
    }
}
