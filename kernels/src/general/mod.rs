//! The general kernels, which take their space, projections and levels from a case.
//!
//! A case is first turned into a [`Program`], which holds every decision about its kernel. The
//! kernels here unfold a program at compile time, and `tilecheck export` prints the same program
//! as source, so the two cannot drift apart.

#![allow(missing_docs, reason = "this module serves `tilecheck export` alone")]

mod bind;
mod copy;
mod descent;
mod entry;
mod inputs;
mod launch;
mod lookup;
mod program;
mod reading;
mod scratch;
mod shared_box;
mod staging;
mod tensor_map;
mod tiles;
mod workspace;

pub use bind::{Binding, Grid, checked_width};
pub use copy::CopyCall;
use cubecl::prelude::*;
pub use inputs::CODE;
pub use lookup::{Lookup, TableUse, bound_table, spelt_out};
pub use program::{Destination, Program, Step, Taking, Work};
pub use reading::{Erased, Reading, holds_scales_apart};
pub use scratch::{ScratchName, slots_may_overhang};
pub use shared_box::{Gathering, Writers};
pub use staging::{Pair, Stage, Staging};
pub use tensor_map::Descriptor;
use tilecheck_interp::model::Case;
pub use workspace::{SLAB, Workspace};

use crate::convert::Unserved;
use crate::{Buffers, Failure, Job, Kernel, Scratch};
use scratch::NamedScratch;

/// tilecheck's own kernels, written with the DSL.
#[derive(Clone, Copy, Debug, Default)]
pub struct General;

impl From<Unserved> for Failure {
    fn from(unserved: Unserved) -> Self {
        Self::Refused(unserved.to_string())
    }
}

impl Kernel for General {
    fn scratch(&self, case: &Case) -> Result<Vec<Scratch>, Failure> {
        let case = &*spelt_out(case);
        let program = Program::new(case)?;
        let names = ScratchName::all(case, program.destination);
        names.into_iter().map(|name| Ok(name.memory(case, &program)?)).collect()
    }

    fn scratch_names(&self, case: &Case) -> Vec<String> {
        let Ok(destination) = Destination::of(case.kernel.combine) else { return Vec::new() };
        ScratchName::all(&spelt_out(case), destination).iter().map(ToString::to_string).collect()
    }

    fn launch(&self, client: &Client, job: &Job, buffers: &Buffers) -> Result<u64, Failure> {
        let case = &*spelt_out(job.case);
        let program = Program::new(case)?;
        let scratch = NamedScratch::new(case, program.destination, &buffers.scratch);
        let launch = launch::Launch {
            client,
            case,
            program: &program,
            inputs: &buffers.inputs,
            scratch: &scratch,
        };
        let hash = launch.write_to(&buffers.out)?;
        if program.destination.hands_on() {
            launch.write_to(scratch.get(ScratchName::SecondOutput)?)?;
        }
        Ok(hash)
    }
}
