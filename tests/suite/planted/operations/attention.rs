//! Attention with every option, by an online softmax, with one unit for each query.

use cubecl::prelude::*;
use tilecheck::Declined;
use tilecheck::operations::Attention;
use tilecheck::reference::Launch;

use super::{arg_if, at2, at3, at4};
use crate::planted::{cubes, faults};

faults!(Fault {
    /// The first query stands at the first key, and not the last at the last.
    CausalFromTheStart,
    /// A window lets in one key too many.
    WindowOneTooWide,
    /// A query's head finds its keys' head by a remainder.
    HeadByRemainder,
    /// Every sequence has the length of the first.
    LengthOfTheFirstSequence,
    /// A sequence's pages are taken to follow its first.
    PagesTakenAsConsecutive,
    /// cubecl PR 1070: a query that sees no key divides by 0.
    MaskedRowDividesByZero,
    /// What has been added up is not rescaled when the greatest score grows.
    NotRescaled,
});

/// A problem's options. One that is 0 is off.
#[derive(CubeType, CubeLaunch)]
struct Options {
    keys: usize,
    is_causal: u32,
    window: usize,
    has_mask: u32,
    has_lengths: u32,
    page: usize,
}

#[cube(launch)]
#[allow(clippy::manual_checked_ops, reason = "a kernel has no `checked_div`")]
fn attend(
    query: &Tensor<f32>,
    key: &Tensor<f32>,
    value: &Tensor<f32>,
    mask: &Tensor<u32>,
    lengths: &Tensor<u32>,
    pages: &Tensor<u32>,
    out: &mut Tensor<f32>,
    options: &Options,
    #[comptime] fault: Option<Fault>,
) {
    let (queries, depth) = (query.shape(2), query.shape(3));
    let (line, i) = (ABSOLUTE_POS / queries, ABSOLUTE_POS % queries);
    let (batch, head) = (line / query.shape(1), line % query.shape(1));
    if batch < query.shape(0) {
        let mut shared = head / (query.shape(1) / key.shape(1));
        if comptime!(fault == Some(Fault::HeadByRemainder)) {
            shared = head % key.shape(1);
        }
        let mut length = options.keys;
        if options.has_lengths == 1 {
            length = lengths[batch] as usize;
            if comptime!(fault == Some(Fault::LengthOfTheFirstSequence)) {
                length = lengths[0] as usize;
            }
        }
        // Positions are counted from `queries` before the first key, so that none is negative.
        let mut own = length + i;
        if comptime!(fault == Some(Fault::CausalFromTheStart)) {
            own = queries + i;
        }
        let reach = options.window + comptime!(usize::from(fault == Some(Fault::WindowOneTooWide)));

        let first = at4::<f32>(&*out, batch, head, i, 0usize);
        let step = out.stride(3);
        for d in 0..depth {
            out[first + d * step] = 0f32;
        }
        let mut greatest = f32::min_value();
        let mut sum = 0f32;
        for j in 0..length {
            let mut is_seen = options.is_causal == 0 || queries + j <= own;
            is_seen = is_seen && (options.window == 0 || queries + j + reach > own);
            if options.has_mask == 1 {
                is_seen = is_seen && mask[at3::<u32>(mask, batch, i, j)] == 1;
            }
            if is_seen {
                let mut block = batch;
                let mut row = j;
                if options.page > 0 {
                    block = pages[at2::<u32>(pages, batch, j / options.page)] as usize;
                    if comptime!(fault == Some(Fault::PagesTakenAsConsecutive)) {
                        let start = pages[at2::<u32>(pages, batch, 0usize)] as usize;
                        block = (start + j / options.page) % key.shape(0);
                    }
                    row = j % options.page;
                }
                let mut score = 0f32;
                for d in 0..depth {
                    score += query[at4::<f32>(query, batch, head, i, d)]
                        * key[at4::<f32>(key, block, shared, row, d)];
                }
                score /= f32::sqrt(f32::cast_from(depth));
                let grown = f32::max(greatest, score);
                let mut rescale = f32::exp(f32::max(greatest - grown, -80f32));
                let weight = f32::exp(score - grown);
                greatest = grown;
                sum = sum * rescale + weight;
                if comptime!(fault == Some(Fault::NotRescaled)) {
                    rescale = 1f32;
                }
                for d in 0..depth {
                    let term = weight * value[at4::<f32>(value, block, shared, row, d)];
                    out[first + d * step] = out[first + d * step] * rescale + term;
                }
            }
        }
        if sum > 0f32 || comptime!(fault == Some(Fault::MaskedRowDividesByZero)) {
            for d in 0..depth {
                out[first + d * step] /= sum;
            }
        }
    }
}

pub fn launch(problem: &Attention, launch: &Launch, fault: Option<Fault>) -> Result<(), Declined> {
    let Attention { keys, is_causal, window, has_mask, has_lengths, page, .. } = *problem;
    let options = OptionsLaunch::new(
        keys,
        is_causal.into(),
        window.unwrap_or(0),
        has_mask.into(),
        has_lengths.into(),
        page.unwrap_or(0),
    );
    let [query, key, value, out] = ["query", "key", "value", "out"].map(|name| launch.arg(name));
    let mask = arg_if::<u32>(launch, has_mask, "mask");
    let lengths = arg_if::<u32>(launch, has_lengths, "lengths");
    let pages = arg_if::<u32>(launch, page.is_some(), "pages");
    let client = launch.client();
    let (count, dim) = cubes(client, launch.buffer("out").shape()[..3].iter().product());
    attend::launch(
        client, count, dim, query, key, value, mask, lengths, pages, out, options, fault,
    );
    Ok(())
}
