//! A case as a launch: its operands and a kernel's scratch memory become named buffers, and what
//! the launch leaves becomes a tensor again.

use cubecl::prelude::*;
use serde::{Deserialize, Serialize};
use tilecheck_interp::model::{Case, Operand, Role, Tensor, Type, Word};

use crate::convert;
use crate::failure::Failure;
use crate::inputs::{self, InputName};
use crate::launch::{
    Batch, Buffer, BufferSpec, Cells, Change, Finished, Halt, Launchable, Purpose, row_major,
};

/// One case to launch, with its data.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// Which of the caller's cases it is. A case may be launched more than once.
    pub index: usize,
    /// The case, with every default made explicit.
    pub case: &'a Case,
    /// The values of the case's inputs, in their order, and then those of each input's scales.
    pub inputs: &'a [Tensor],
    /// What the output holds beforehand.
    pub before: &'a Tensor,
    /// What fills margins, gaps and workspaces of each type.
    pub poison: &'a dyn Fn(Type) -> Word,
}

/// A job's memory on the device.
#[derive(Clone, Debug)]
pub struct Buffers {
    /// The lhs, and the rhs if there is one. Then come each one's scales, and then any codebooks.
    /// A packed buffer holds `u32`, and its shape and strides count values.
    pub inputs: Vec<Buffer>,
    /// The buffer that the kernel writes its result to.
    pub out: Buffer,
    /// What [`Kernel::scratch`] asked for, in order.
    pub scratch: Vec<Buffer>,
}

/// Memory that a kernel needs beyond its operands.
#[derive(Clone, Debug)]
pub enum Scratch {
    /// A dense buffer of this shape: poisoned, unless a value is given.
    Dense(Type, Vec<usize>, Option<Word>),
    /// This many counters, which are zero before and after each launch.
    Counters(usize),
    /// A second output, which must end with the bits of the first.
    SecondOutput,
    /// A table of this shape. It has no margin, since the DSL reads its length off its binding.
    Table(Vec<usize>, Vec<u32>),
}

impl Scratch {
    fn usual_name(&self) -> &'static str {
        match self {
            Self::Dense(..) => "workspace",
            Self::Counters(_) => "counters",
            Self::SecondOutput => "second_out",
            Self::Table(..) => "table",
        }
    }
}

/// Something that computes a case on a device.
pub trait Kernel {
    /// The memory that the kernel needs beyond the operands.
    ///
    /// # Errors
    /// If the kernel does not take the case.
    fn scratch(&self, _case: &Case) -> Result<Vec<Scratch>, Failure> {
        Ok(Vec::new())
    }

    /// The names that reports give the buffers of [`Self::scratch`]. One that is left out is named
    /// for its kind.
    fn scratch_names(&self, _case: &Case) -> Vec<String> {
        Vec::new()
    }

    /// Launches the kernel, and gives a hash that two launches share if they share compiled code.
    ///
    /// # Errors
    /// If the kernel does not take the case.
    fn launch(&self, client: &Client, job: &Job, buffers: &Buffers) -> Result<u64, Failure>;

    /// What a panic of the kernel's own code means to [`submit`]. The DSL refuses by panicking.
    fn panicked(&self, message: String) -> Failure {
        Failure::Refused(message)
    }
}

/// Memory that a launch should have left alone, and did not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Damage {
    /// An input changed.
    #[error("the kernel changed its input, {0}")]
    Input(Role),
    /// A margin or a gap of the output changed, at this offset in elements.
    #[error("the kernel wrote outside the output's cells, at offset {0}")]
    Margin(i64),
    /// A margin of a workspace changed.
    #[error("the kernel wrote outside its workspace")]
    Workspace,
    /// A counter was not left at zero.
    #[error("the kernel left a counter that is not zero")]
    Counter,
    /// A second launch, on what the first left, gave other bits.
    #[error("a second launch, on the counters that the first left, gave other bits")]
    Relaunch,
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

/// An operand's strides: as stated, or else those of a dense buffer of `shape`.
fn strides(operand: &Operand, shape: &[usize]) -> Vec<usize> {
    match &operand.strides {
        Some(strides) => strides.iter().map(|&stride| stride as usize).collect(),
        None => row_major(shape),
    }
}

impl Job<'_> {
    /// The job's buffers: its inputs, its output, and then the kernel's scratch memory. `output`
    /// says whether the kernel may rely on what the output holds.
    #[doc(hidden)]
    pub fn specs(&self, kernel: &dyn Kernel, output: Purpose) -> Result<Vec<BufferSpec>, Failure> {
        let mut specs = Vec::new();
        for (index, name) in InputName::all(self.case).into_iter().enumerate() {
            specs.push(self.input(name, index)?);
        }
        specs.push(self.output(output));
        let mut names = kernel.scratch_names(self.case).into_iter();
        for scratch in kernel.scratch(self.case)? {
            let name = names.next().unwrap_or_else(|| scratch.usual_name().into());
            specs.push(BufferSpec { name, ..self.scratch(scratch, output) });
        }
        Ok(specs)
    }

    /// Launches `kernel` on the buffers that [`Self::specs`] asked for.
    #[doc(hidden)]
    pub fn launch(
        &self,
        kernel: &dyn Kernel,
        client: &Client,
        buffers: &[Buffer],
    ) -> Result<u64, Failure> {
        let mut inputs = Vec::new();
        for (index, (name, buffer)) in InputName::all(self.case).iter().zip(buffers).enumerate() {
            inputs.push(match name.operand(self.case).filter(|each| each.packed.is_some()) {
                Some(packed) => {
                    let shape = self.inputs[index].shape();
                    buffer.laid_out(shape.into(), strides(packed, shape))
                }
                None => buffer.clone(),
            });
        }
        let rest = &buffers[inputs.len()..];
        let buffers = Buffers { inputs, out: rest[0].clone(), scratch: rest[1..].to_vec() };
        kernel.launch(client, self, &buffers)
    }

    fn dense(&self, purpose: Purpose, ty: Type, shape: &[usize]) -> BufferSpec {
        let poison = (self.poison)(ty).stored(ty).into();
        BufferSpec::dense("", purpose, convert::element(ty), shape, poison)
    }

    /// A dense buffer that holds `tensor`.
    fn holding(&self, name: impl ToString, tensor: &Tensor, purpose: Purpose) -> BufferSpec {
        let ty = tensor.ty();
        BufferSpec {
            name: name.to_string(),
            cells: Cells::Each(tensor.words().iter().map(|word| word.stored(ty).into()).collect()),
            ..self.dense(purpose, ty, tensor.shape())
        }
    }

    /// The buffer that is number `index` among the inputs.
    fn input(&self, name: InputName, index: usize) -> Result<BufferSpec, Failure> {
        let Some(operand) = name.operand(self.case) else {
            let entries = self.case.operand(name.role()).and_then(|input| input.codebook.clone());
            let codebook = Tensor::flat(Type::F32, entries.unwrap_or_default());
            return Ok(self.holding(name, &codebook, Purpose::Input));
        };
        let Some(tensor) = self.inputs.get(index) else {
            return Err(Failure::Broken(format!("the job has no values for `{name}`")));
        };
        let mut spec = self.holding(name, tensor, Purpose::Input);
        spec.strides = strides(operand, tensor.shape());
        match operand.packed {
            Some(field) => inputs::packed(spec, field),
            None => Ok(spec),
        }
    }

    fn output(&self, purpose: Purpose) -> BufferSpec {
        let strides = strides(&self.case.out, self.before.shape());
        BufferSpec { strides, ..self.holding(Role::Out, self.before, purpose) }
    }

    fn scratch(&self, scratch: Scratch, output: Purpose) -> BufferSpec {
        match scratch {
            Scratch::Dense(ty, shape, fill) => BufferSpec {
                cells: fill.map_or(Cells::Poison, |word| Cells::Same(word.stored(ty).into())),
                ..self.dense(Purpose::Workspace, ty, &shape)
            },
            Scratch::Counters(count) => BufferSpec {
                cells: Cells::Same(0),
                ..self.dense(Purpose::Counters, Type::I32, &[count])
            },
            Scratch::SecondOutput => self.output(output),
            Scratch::Table(shape, entries) => BufferSpec {
                cells: Cells::Each(entries.into_iter().map(u64::from).collect()),
                poison: u32::MAX.into(),
                ..self.dense(Purpose::Table, Type::I32, &shape)
            },
        }
    }
}

/// A job's output, and all the damage that its launch did.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct JobResult {
    pub out: Tensor,
    pub damage: Vec<Damage>,
    pub kernel: u64,
}

/// What is kept of a job to read its launch's memory.
pub struct JobReader {
    inputs: Vec<Role>,
    ty: Type,
    shape: Vec<usize>,
}

impl JobReader {
    /// A reader for a launch of `case` on an output like `before`.
    pub fn new(case: &Case, before: &Tensor) -> Self {
        let inputs = InputName::all(case).into_iter().map(InputName::role).collect();
        Self { inputs, ty: before.ty(), shape: before.shape().into() }
    }

    /// The result of a launch on the buffers of [`Job::specs`].
    pub fn read(&self, finished: &Finished) -> JobResult {
        let mut damage: Vec<_> =
            finished.changes.iter().map(|change| self.damage(change)).collect();
        let first = &finished.outputs[0];
        if finished.outputs[1..].iter().any(|second| second != first) {
            damage.push(Damage::Relaunch);
        }
        let words = first.iter().map(|&bits| Word::from_stored(bits as u32, self.ty)).collect();
        let out = Tensor::new(self.ty, &self.shape, words).expect("there is a word for each cell");
        JobResult { out, damage, kernel: finished.kernel }
    }

    fn damage(&self, change: &Change) -> Damage {
        match change.purpose {
            Purpose::Input => Damage::Input(self.inputs[change.buffer]),
            Purpose::Output | Purpose::Updated => Damage::Margin(change.offset),
            Purpose::Workspace | Purpose::Table => Damage::Workspace,
            Purpose::Counters => Damage::Counter,
        }
    }
}

/// A job and its kernel.
struct Submitted<'a> {
    job: &'a Job<'a>,
    kernel: &'a dyn Kernel,
}

impl Launchable for Submitted<'_> {
    fn buffers(&self) -> Result<Vec<BufferSpec>, Failure> {
        self.job.specs(self.kernel, Purpose::Updated)
    }

    fn launch(&self, client: &Client, buffers: &[Buffer]) -> Result<u64, Failure> {
        self.job.launch(self.kernel, client, buffers)
    }

    fn work(&self) -> u64 {
        self.job.case.space.sizes().into_iter().fold(1, u64::saturating_mul)
    }
}

/// Launches that the device may still be running.
pub struct Pending<'a> {
    batch: Batch<'a>,
    kernel: &'a dyn Kernel,
    readers: Vec<JobReader>,
}

/// Uploads and launches `jobs`, without waiting for them.
pub fn submit<'a>(client: &'a Client, kernel: &'a dyn Kernel, jobs: &[Job]) -> Pending<'a> {
    let submitted: Vec<_> = jobs.iter().map(|job| Submitted { job, kernel }).collect();
    let launches: Vec<_> = submitted.iter().map(|each| each as &dyn Launchable).collect();
    let readers = jobs.iter().map(|job| JobReader::new(job.case, job.before)).collect();
    Pending { batch: Batch::submit(client, &launches), kernel, readers }
}

impl Pending<'_> {
    /// Waits for the launches, and gives each job's output or its own failure.
    ///
    /// # Errors
    /// A failure on the device fails the whole batch, since the launches share their memory.
    pub fn read(self) -> Result<Vec<Result<Readback, Failure>>, Failure> {
        let failure = |halt| match halt {
            Halt::Refused(reason) => Failure::Refused(reason),
            Halt::Panicked(panic) => self.kernel.panicked(panic.to_string()),
            Halt::Unsupported(reason) => Failure::Unsupported(reason),
            Halt::Uncompilable(reason) | Halt::Endless(reason) | Halt::Broken(reason) => {
                Failure::Broken(reason)
            }
        };
        let mut readbacks = Vec::new();
        for (launched, reader) in self.batch.read().map_err(failure)?.into_iter().zip(&self.readers)
        {
            readbacks.push(launched.result.map_err(failure).map(|finished| {
                let JobResult { out, damage, kernel } = reader.read(&finished);
                Readback { out, damage: damage.first().copied(), kernel }
            }));
        }
        Ok(readbacks)
    }
}
