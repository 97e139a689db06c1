//! Checks cubek's kernels, which do not know of tilecheck. `docs/cubek.md` has the results.

mod attention;
mod buffers;
mod convolution;
mod indexed;
mod matmul;
mod pooling;
mod reduction;
mod resize;
mod scaled;
mod survey;
mod tally;
mod tiled;

use std::process::ExitCode;

use clap::Parser;
use survey::{Options, Survey};

fn main() -> ExitCode {
    let survey = &Survey::new(Options::parse());
    matmul::check(survey);
    tiled::check(survey);
    scaled::check(survey);
    indexed::check(survey);
    convolution::check(survey);
    attention::check(survey);
    resize::check(survey);
    pooling::check(survey);
    reduction::check(survey);
    survey.conclude()
}
