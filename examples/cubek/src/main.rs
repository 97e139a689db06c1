//! Checks cubek's kernels, which do not know of tilecheck. `docs/cubek.md` has the results.

mod attention;
mod attention_references;
mod attention_variants;
mod buffers;
mod convolution;
mod dealer;
mod epilogue;
mod filters;
mod indexed;
mod matmul;
mod options;
mod pooling;
mod quantisation;
mod reduction;
mod resize;
mod scaled;
mod storage;
mod survey;
mod tally;
mod tiled;

use std::process::ExitCode;

use clap::Parser;
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig};
use options::Options;
use survey::Survey;

/// Has the autotuner time each candidate once. No check depends on which is fastest.
fn tune_briefly() {
    let mut config = CubeClRuntimeConfig::default();
    config.autotune.bench.min_samples = 1;
    config.autotune.bench.max_samples = 1;
    CubeClRuntimeConfig::set(config);
}

fn main() -> Result<ExitCode, serde_json::Error> {
    let options = Options::parse();
    tune_briefly();
    let survey = &Survey::new(&options);
    matmul::check(survey);
    tiled::check(survey);
    scaled::check(survey);
    indexed::check(survey);
    storage::check(survey);
    quantisation::check(survey);
    convolution::check(survey);
    attention::check(survey);
    attention_variants::check(survey);
    resize::check(survey);
    pooling::check(survey);
    reduction::check(survey);

    if options.piece.is_some() {
        println!("{}", serde_json::to_string(&survey.counts())?);
        return Ok(ExitCode::SUCCESS);
    }
    let tally = dealer::run(&options, survey.listed());
    print!("{tally}");
    Ok(if tally.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
