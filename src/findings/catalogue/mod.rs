//! Every finding, in a file for each part of upstream. Each file lists its findings, and then the
//! conditions that they name.

mod accumulators;
mod backends;
mod burn;
mod copies;
mod cubek;
mod fragments;
mod geometry;
mod leaves;
mod masks;
mod misuse;
mod scales;
mod stages;
mod units;
mod upstream_tests;
mod windows;

use super::finding::Finding;

/// Every finding.
pub fn all() -> impl Iterator<Item = &'static Finding> + Clone {
    let parts = [
        accumulators::FINDINGS,
        masks::FINDINGS,
        stages::FINDINGS,
        copies::FINDINGS,
        units::FINDINGS,
        fragments::FINDINGS,
        leaves::FINDINGS,
        scales::FINDINGS,
        windows::FINDINGS,
        backends::FINDINGS,
        cubek::matmul::FINDINGS,
        cubek::convolution::FINDINGS,
        cubek::attention::FINDINGS,
        cubek::interpolate::FINDINGS,
        cubek::pool::FINDINGS,
        cubek::quant::FINDINGS,
        cubek::reduce::FINDINGS,
        cubek::helpers::FINDINGS,
        burn::FINDINGS,
        misuse::FINDINGS,
        upstream_tests::FINDINGS,
    ];
    parts.into_iter().flatten()
}
