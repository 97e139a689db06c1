//! Runs cubek's tensor-core matmuls on a Hopper GPU and on the simulator, and compares their bits.
//!
//! The data is arbitrary floats, so equal bits show that the simulator rounds as the hardware does.

use std::process::ExitCode;

use clap::Parser;
use cubecl::prelude::*;
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::multi_level::Strategy;
use cubek::std::InputBinding;
use tilecheck::model::{Case, DataStyle};
use tilecheck::{Backend, Plan, Type};
use tilecheck_interp::{Inputs, data};
use tilecheck_kernels::{Buffers, Device, Failure, Job, Kernel};

#[derive(Parser)]
struct Args {
    /// The rows and the columns of each product
    #[arg(long, default_value_t = 256)]
    side: u64,
    /// The terms of each cell
    #[arg(long, default_value_t = 128)]
    depth: u64,
    /// The backend that is compared with the simulator
    #[arg(long, default_value = "cuda")]
    backend: Backend,
}

fn strategies() -> [(&'static str, Strategy); 6] {
    [
        ("SimpleCyclicCmma", Strategy::SimpleCyclicCmma(Default::default())),
        ("SimpleCyclicMma", Strategy::SimpleCyclicMma(Default::default())),
        ("DoubleCyclicCmma", Strategy::DoubleCyclicCmma(Default::default())),
        ("DoubleCyclicMma", Strategy::DoubleCyclicMma(Default::default())),
        ("SimpleTmaCmma", Strategy::SimpleTmaCmma(Default::default())),
        ("SimpleTmaMma", Strategy::SimpleTmaMma(Default::default())),
    ]
}

struct Matmul(Strategy);

impl Kernel for Matmul {
    fn launch(&self, client: &Client, _: &Job, buffers: &Buffers) -> Result<u64, Failure> {
        let [lhs, rhs] = [&buffers.inputs[0], &buffers.inputs[1]];
        let mut elements = MatmulElems::from_globals(&MatmulGlobalElems {
            lhs: lhs.element(),
            rhs: rhs.element(),
            out: buffers.out.element(),
        });
        let [lhs, rhs] =
            [lhs, rhs].map(|input| InputBinding::new(input.binding(), input.element()));
        let strategy = self.0.clone().into();
        let out = buffers.out.binding();
        cubek::matmul::launch::launch_ref(&strategy, client, lhs, rhs, out, &mut elements)
            .map_err(|error| Failure::Refused(format!("{error:?}")))?;
        Ok(0)
    }
}

type Error = Box<dyn std::error::Error>;

/// The number of cells, and of those whose bits differ between the two devices.
fn compare(devices: &[Device; 2], kernel: &Matmul, case: &Case) -> Result<(usize, usize), Error> {
    let plan = Plan::new(case)?;
    let inputs = Inputs::new(&plan)?;
    let before = data::tabulate(&plan.out, |_| data::poison(Type::F32));
    let job = Job {
        index: 0,
        case: plan.case(),
        inputs: inputs.tensors(),
        before: &before,
        poison: &data::poison,
    };
    let mut outputs = Vec::new();
    for device in devices {
        let out = tilecheck_kernels::submit(device.client(), kernel, &[job]).read()?.remove(0)?.out;
        if out == before {
            return Err(format!("{} wrote nothing", device.backend()).into());
        }
        outputs.push(out);
    }
    let pairs = outputs[0].words().iter().zip(outputs[1].words());
    let differing = pairs.filter(|(a, b)| a != b && !(a.f32().is_nan() && b.f32().is_nan()));
    Ok((before.words().len(), differing.count()))
}

fn main() -> Result<ExitCode, Error> {
    let Args { side, depth, backend } = Args::parse();
    let devices = [Device::open(backend)?, Device::open(Backend::Sim)?];
    let mut all_cells = 0;
    let mut all_match = true;
    for (seed, (name, strategy)) in (0..).zip(strategies()) {
        let kernel = Matmul(strategy);
        for input in [Type::F16, Type::Bf16, Type::F32] {
            let mut case: Case = format!(
                "format = 1
                 op = 'sum-prod'
                 space = 'm={side}, n={side}, k={depth}'
                 lhs = {{ dims = ['m', 'k'], type = '{input}' }}
                 rhs = {{ dims = ['k', 'n'], type = '{input}' }}
                 out = {{ dims = ['m', 'n'], type = 'f32' }}"
            )
            .parse()?;
            case.seed = seed;
            for style in [DataStyle::Ordinary, DataStyle::Wide] {
                case.generate = style;
                match compare(&devices, &kernel, &case) {
                    Ok((cells, differing)) => {
                        println!("{name}, {input}, {style}: {differing} of {cells} cells differ");
                        all_cells += cells;
                        all_match &= differing == 0;
                    }
                    Err(error) => {
                        println!("{name}, {input}, {style}: not compared: {error}");
                        all_match = false;
                    }
                }
            }
        }
    }
    println!("{all_cells} cells compared");
    Ok(if all_match { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
