//! Attention's gradients, and attention over a packed cache.

use cubek::attention::kernels::*;
use cubek::attention_backward::kernels::*;
use cubek::microkernel::attention::AttentionMicrokernel;
use cubek::std::Hardware;
use tilecheck::operations::Attention;
use tilecheck::problem::Types;
use tilecheck::proptest::sample::select;
use tilecheck::reference::{Layout, Problems};
use tilecheck::strategy::Sizes;

use crate::attention::{launch_routine, lengths, problems, scoring};
use crate::attention_references;
use crate::buffers::plain;
use crate::survey::{HALF, Survey, declined};
use crate::tiled::PICKS;

/// The sizes of attentions that have no mask and no pages.
fn sizes(survey: &Survey, types: &[Types]) -> Sizes<Attention> {
    let problems = problems(survey, types).fix(|p| {
        p.has_mask = false;
        p.page = None;
    });
    problems.strategy().clone()
}

fn check_gradients(
    survey: &Survey,
    name: &str,
    routine: impl AttentionBackwardRoutine,
    sizes: Sizes<Attention>,
) {
    let sizes = sizes.fix(|p| p.has_lengths = false);
    let problems = Problems::new(sizes, attention_references::gradients).with(PICKS);
    survey.check("attention-gradient", name, problems, &|(problem, pick), launch| {
        survey.known("cubek-attention-gradient-lines-past-one-cell", problem.depth == 1)?;
        // The smallest tile of queries. A ragged last one is masked.
        let is_unmasked = name != "Unit" && problem.queries.is_multiple_of(8);
        survey
            .known("cubek-key-gradient-walks-past-its-queries", problem.is_causal && is_unmasked)?;
        // It adds into a tensor of zeros, whose rows a runtime may pitch.
        let may_be_pitched = name == "Hypercube" && !problem.depth.is_power_of_two();
        survey.known("zeros-misses-pitched-rows", may_be_pitched)?;
        let [query, key, value, forward, gradient, logsumexp] =
            ["query", "key", "value", "forward", "gradient", "logsumexp"]
                .map(|name| plain(launch.buffer(name)));
        let scoring = scoring(problem);
        let tensors = AttentionBackwardTensors::new(
            launch.client(),
            query,
            key,
            value,
            forward,
            gradient,
            logsumexp,
            scoring.scale.value(),
            scoring.visibility,
        )
        .map_err(declined)?;
        let hardware = Hardware::from_client(launch.client());
        let found = survey.at_some_setting(&routine.settings(&hardware), *pick, |setting| {
            routine.launch_on(&hardware, tensors.clone(), setting)
        })?;
        let outputs = [("of_query", found.query), ("of_key", found.key), ("of_value", found.value)];
        for (name, gradient) in outputs {
            launch.hand_back(name, gradient.handle.clone(), gradient.strides());
        }
        Ok(())
    });
}

fn check_packed<M: AttentionMicrokernel, SM>(
    survey: &Survey,
    name: &str,
    routine: impl AttentionRoutine<M, SM>,
) {
    let sizes =
        sizes(survey, &[Types::F32, HALF]).bounds("queries", 1..=3).multiple_of("depth", 16);
    let bits = [(); 2].map(|()| select(vec![4usize, 2, 8]));
    // The words of a row must lie side by side.
    let in_rows = [Layout::RowMajor, Layout::Pitched];
    let problems = Problems::new((sizes, bits), attention_references::packed)
        .layouts_of("key", &in_rows)
        .layouts_of("value", &in_rows)
        .with(PICKS);
    survey.check("attention-packed", name, problems, &|((problem, bits), pick), launch| {
        let [key, value] = ["key", "value"].map(|name| PackedAttentionOperand {
            words: plain(launch.buffer(name)),
            norms: plain(launch.buffer(&format!("{name}_norms"))),
            codebook: plain(launch.buffer(&format!("{name}_codebook"))),
        });
        let bits = KvBitWidths { key: bits[0] as u32, value: bits[1] as u32 };
        let cache = PackedAttentionCache::new(key, value, bits, None);
        let query = plain(launch.buffer("query"));
        let lengths = lengths(problem, launch);
        let tensors =
            AttentionTensors::packed(launch.client(), query, cache, lengths, scoring(problem));
        launch_routine(survey, &routine, tensors.map_err(declined)?, *pick, launch)
    });
}

pub fn check(survey: &Survey) {
    // Tensor cores round f32 inputs to tf32, which the tolerance does not allow.
    let tiles = || sizes(survey, &[HALF]).multiple_of("depth", 16);
    let any = sizes(survey, &[Types::F32, HALF]);
    check_gradients(survey, "Unit", UnitAttentionBackwardRoutine, any);
    check_gradients(survey, "PlaneFragment", PlaneFragmentAttentionBackwardRoutine, tiles());
    check_gradients(survey, "CubeStaged", CubeStagedAttentionBackwardRoutine, tiles());
    check_gradients(survey, "Hypercube", HypercubeAttentionBackwardRoutine, tiles());

    // The other routines decline every packed cache.
    let second_launch = HypercubeSecondLaunchShuffleAttentionRoutine::new();
    check_packed(survey, "SecondLaunchShuffle", second_launch);
    let last_arrival = HypercubeLastArrivalShuffleAttentionRoutine::new();
    check_packed(survey, "LastArrivalShuffle", last_arrival);
}
