//! Checks cubek's matmul, convolution and reduction kernels, which do not know of tilecheck.

mod kernels;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use kernels::{Conv2d, Product, Reduction};
use tilecheck::problem::{Problem, Types};
use tilecheck::proptest::strategy::Strategy;
use tilecheck::{Backend, Check, Declined, Launch, Op, Type, strategy};

#[derive(Parser)]
struct Args {
    /// Check only the kernels whose names hold this
    #[arg(default_value = "")]
    filter: String,
    #[arg(long, default_value = "wgsl")]
    backend: Backend,
    /// Problems for each kernel
    #[arg(long, default_value_t = 64)]
    cases: u64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Give the kernels only dense, row-major buffers
    #[arg(long)]
    dense: bool,
}

impl Args {
    /// Checks one kernel, and gives whether it failed.
    fn check<P: Problem>(
        &self,
        name: &str,
        problems: impl Strategy<Value = P>,
        launch: impl Fn(&P, &Launch) -> Result<(), Declined>,
    ) -> bool {
        if !name.contains(&self.filter) {
            return false;
        }
        let name = format!("{name}{}", if self.dense { "-dense" } else { "" });
        let check = Check::new(problems)
            .name(format!("{name}-{}", self.backend))
            .backend(self.backend)
            .cases(self.cases)
            .seed(self.seed);
        let outcome = check.shrink_time(Duration::from_secs(15)).outcome(launch);
        println!("{name}: {outcome}");
        outcome.failure.is_some() || outcome.error.is_some()
    }

    fn lay_out(&self, data: &mut tilecheck::problem::Data) {
        if self.dense {
            data.layouts = Default::default();
        }
    }
}

fn main() -> ExitCode {
    let args = &Args::parse();
    let (half, mut failed) = (Types::new(Type::F16, Type::F32, Type::F16), false);
    for kernel in Product::ALL {
        let problems = strategy::matmul(if kernel.takes_halves() { half } else { Types::F32 })
            .prop_map(|mut problem| {
                args.lay_out(&mut problem.data);
                problem
            });
        failed |=
            args.check(&format!("matmul-{kernel:?}"), problems, |_, launch| kernel.launch(launch));
    }
    for kernel in Conv2d::ALL {
        let problems = strategy::conv(2, if kernel == Conv2d::Cmma { half } else { Types::F32 })
            .prop_map(move |mut problem| {
                args.lay_out(&mut problem.data);
                kernel.suit(&mut problem);
                problem
            });
        failed |= args.check(&format!("conv-{kernel:?}"), problems, |problem, launch| {
            kernel.launch(problem, launch)
        });
    }
    for (kernel, op) in
        Reduction::ALL.into_iter().flat_map(|kernel| [(kernel, Op::Sum), (kernel, Op::Max)])
    {
        let problems = strategy::reduce(op, Types::F32).prop_map(|mut problem| {
            args.lay_out(&mut problem.data);
            problem
        });
        failed |= args.check(&format!("reduce-{kernel:?}-{op}"), problems, |problem, launch| {
            kernel.launch(problem, launch)
        });
    }
    if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
