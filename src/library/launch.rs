//! What a user's closure is given.

use cubecl::prelude::*;
use tilecheck_interp::model::{Case, Type};
use tilecheck_kernels::launch::{BufferSpec, Purpose};
use tilecheck_kernels::{Buffer, Buffers, Failure, Job, Kernel, Scratch, convert};

use super::encoding::decode;
use super::problem::Problem;
use crate::judge::{Runner, Subject};
use crate::worker::Service;

/// The device and the buffers of one launch.
///
/// Each buffer lies between poisoned margins, with poison in the gaps that its strides leave. The
/// output is poisoned too, unless the case says that the kernel adds into it.
pub struct Launch<'a> {
    client: &'a Client,
    job: &'a Job<'a>,
    buffers: &'a Buffers,
}

impl Launch<'_> {
    /// The client to launch the kernel on.
    pub fn client(&self) -> &Client {
        self.client
    }

    /// The case, with every default made explicit.
    pub fn case(&self) -> &Case {
        self.job.case
    }

    /// The first input: a product's left factor, or what a window or a reduction reads.
    pub fn lhs(&self) -> &Buffer {
        &self.buffers.inputs[0]
    }

    /// The second input: a product's right factor, or a convolution's weights. Where there is one
    /// input, this is that one.
    pub fn rhs(&self) -> &Buffer {
        &self.buffers.inputs[self.buffers.inputs.len() - 1]
    }

    /// The buffer that the kernel must write its result to, following its strides.
    pub fn out(&self) -> &Buffer {
        &self.buffers.out
    }

    /// A dense, poisoned buffer for the kernel's own use. An extent of 0 is taken as 1.
    pub fn workspace(&self, ty: Type, shape: &[usize]) -> Buffer {
        let shape: Vec<_> = shape.iter().map(|&extent| extent.max(1)).collect();
        let poison = (self.job.poison)(ty).stored(ty).into();
        let element = convert::element(ty);
        let spec = BufferSpec::dense("workspace", Purpose::Workspace, element, &shape, poison);
        Buffer::upload(self.client, spec)
    }
}

/// A kernel's reason for not taking a problem. A declined problem is never a pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Declined(String);

impl Declined {
    /// Declines a problem. The outcome counts the problems that were declined for each `reason`.
    pub fn new(reason: impl std::fmt::Display) -> Self {
        Self(reason.to_string())
    }
}

pub(super) type Closure<'a, P> = dyn Fn(&P, &Launch) -> Result<(), Declined> + 'a;

/// A user's closure, as a kernel for the problems of one request.
struct ClosureKernel<'a, P> {
    closure: &'a Closure<'a, P>,
    subjects: &'a [Subject],
}

impl<P: Problem> Kernel for ClosureKernel<'_, P> {
    fn launch(&self, client: &Client, job: &Job, buffers: &Buffers) -> Result<u64, Failure> {
        let problem = decode::<P>(&self.subjects[job.index].problem)
            .map_err(|error| Failure::Broken(error.to_string()))?;
        (self.closure)(&problem, &Launch { client, job, buffers })
            .map(|()| 0)
            .map_err(|declined| Failure::Refused(declined.0))
    }
}

/// The workers of a check of a user's closure.
pub(super) struct ClosureService<'a, P>(pub &'a Closure<'a, P>);

impl<P: Problem> Service for ClosureService<'_, P> {
    type Task = ();

    fn kernel<'a>(&'a self, subjects: &'a [Subject]) -> Box<dyn Kernel + 'a> {
        Box::new(ClosureKernel { closure: self.0, subjects })
    }

    fn run(&self, (): (), _: Runner) {}
}

/// The workers of a check of a kernel that stands in for tilecheck's own.
pub(super) struct KernelService<'a>(pub &'a dyn Kernel);

impl Kernel for &KernelService<'_> {
    fn scratch(&self, case: &Case) -> Result<Vec<Scratch>, Failure> {
        self.0.scratch(case)
    }

    fn launch(&self, client: &Client, job: &Job, buffers: &Buffers) -> Result<u64, Failure> {
        self.0.launch(client, job, buffers)
    }
}

impl Service for KernelService<'_> {
    type Task = ();

    fn kernel<'a>(&'a self, _: &'a [Subject]) -> Box<dyn Kernel + 'a> {
        Box::new(self)
    }

    fn run(&self, (): (), _: Runner) {}
}
