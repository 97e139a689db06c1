//! Attention: the two flash strategies, and the routines that are built on the tile DSL.

use std::num::NonZeroUsize;

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use cubek::attention::forward::definition::{AttentionGlobalTypes, AttentionOptions};
use cubek::attention::forward::launch::{BlueprintStrategy, Strategy, launch_ref};
use cubek::attention::forward::routines::blackbox_accelerated::BlackboxAcceleratedStrategy;
use cubek::attention::kernels::select::selector::QueryPositions;
use cubek::attention::kernels::tune::{AttentionTuneInputs, launch_tuned};
use cubek::attention::kernels::*;
use cubek::matmul::kernels::tensor::PlainTensor;
use cubek::microkernel::attention::AttentionMicrokernel;
use cubek::std::Hardware;
use cubek::std::autotune::GroupPriority;
use tilecheck::Declined;
use tilecheck::operations::{self, Attention};
use tilecheck::problem::Types;
use tilecheck::reference::{Launch, Problems};
use tilecheck::strategy::Sizes;

use crate::buffers::{line_width, narrows_lines, plain, table, viewed, words};
use crate::survey::{HALF, Launched, Survey, declined};
use crate::tiled::PICKS;

/// In cubek, a window also hides the keys after a query, and a paged cache is whole pages.
pub fn problems(survey: &Survey, types: &[Types]) -> Problems<Sizes<Attention>> {
    let problems =
        operations::attention(types[0]).choice(|p| &mut p.types, types.to_vec()).fix(|p| {
            p.is_causal |= p.window.is_some();
            p.keys = p.keys.next_multiple_of(p.page.unwrap_or(1));
        });
    survey.limit(problems, |p| p.batch * p.heads * p.group * p.queries * p.keys * p.depth.max(8))
}

/// The problem's mask as cubek takes it: for each head, and with 0 for a key that is seen.
fn mask(problem: &Attention, launch: &Launch) -> Option<PlainTensor> {
    if !problem.has_mask {
        return None;
    }
    let seen = launch.buffer("mask");
    let hidden: Vec<u32> = words(launch, seen).into_iter().map(|word| (word == 0).into()).collect();
    let mut mask = table(launch, &hidden);
    let shape = [problem.batch, problem.heads * problem.group, problem.queries, problem.keys];
    let strides = seen.strides();
    mask.binding = viewed(mask.binding, &shape, &[strides[0], 0, strides[1], strides[2]]);
    Some(mask)
}

/// Whether the scores may be no whole number of a strategy's stages.
fn may_be_ragged(strategy: &Strategy, problem: &Attention, launch: &Launch) -> bool {
    let (rows, columns) = match strategy {
        // It declines queries that are ragged.
        Strategy::BlackboxAccelerated(_) => (1, 32),
        Strategy::Unit(_) => {
            let plane = launch.client().properties().hardware.plane_size_max as usize;
            (8 * plane, line_width(launch.buffer("key")))
        }
    };
    !problem.queries.is_multiple_of(rows) || !problem.keys.is_multiple_of(columns)
}

fn flash(survey: &Survey, strategy: Strategy, problem: &Attention, launch: &Launch) -> Launched {
    let buffers = ["query", "key", "value", "out"].map(|name| launch.buffer(name));
    survey.known("cubek-flash-lines-ignore-strides", buffers.into_iter().any(narrows_lines))?;
    if problem.has_mask {
        let is_strided = launch.buffer("mask").strides()[2] != 1;
        survey.known("cubek-flash-mask-ignores-key-stride", is_strided)?;
        survey
            .known("cubek-flash-reads-past-its-mask", may_be_ragged(&strategy, problem, launch))?;
    }
    let ty = launch.buffer("out").element();
    let types = AttentionGlobalTypes::from_single_float_dtype(ty, u32::elem_type_native());
    let options = AttentionOptions {
        causal: problem.is_causal,
        sliding_window: problem.window.map(|window| window as u32),
        accumulator_precision: Default::default(),
    };
    let [query, key, value, out] = buffers.map(|buffer| buffer.binding());
    let mask = mask(problem, launch).map(|mask| mask.binding);
    launch_ref(strategy, launch.client(), query, key, value, mask, out, &types, options)
        .map_err(declined)
}

fn check_flash(survey: &Survey) {
    let unpaged = |types| problems(survey, types).fix(|p| (p.has_lengths, p.page) = (false, None));
    let shallow = unpaged(&[Types::F32, HALF]).bounds("depth", 1..=16);
    survey.check("flash", "Unit", shallow, &|problem, launch| {
        flash(survey, Strategy::Unit(BlueprintStrategy::Inferred(())), problem, launch)
    });
    let whole_tiles = unpaged(&[HALF]).multiple_of("queries", 32).multiple_of("depth", 16);
    survey.check(
        "flash",
        "Accelerated",
        whole_tiles.with(1..=2u8),
        &|(problem, planes), launch| {
            let tiling = BlackboxAcceleratedStrategy { num_planes: *planes, seq_q: 1, seq_kv: 1 };
            let strategy = Strategy::BlackboxAccelerated(BlueprintStrategy::Inferred(tiling));
            flash(survey, strategy, problem, launch)
        },
    );
}

/// The length of each sequence, or one length for all.
pub fn lengths(problem: &Attention, launch: &Launch) -> PlainTensor {
    if problem.has_lengths {
        plain(launch.buffer("lengths"))
    } else {
        table(launch, &[problem.keys as u32])
    }
}

pub fn scoring(problem: &Attention) -> AttentionScoring {
    let window = problem.window.and_then(NonZeroUsize::new);
    let visibility = AttentionVisibility::new(problem.is_causal, window, QueryPlacement::Last);
    AttentionScoring::standard(visibility, problem.depth)
}

fn tensors(problem: &Attention, launch: &Launch) -> Result<AttentionTensors, Declined> {
    let [query, key, value] = ["query", "key", "value"].map(|name| plain(launch.buffer(name)));
    let (lengths, scoring) = (lengths(problem, launch), scoring(problem));
    let client = launch.client();
    let tensors = if problem.page.is_some() {
        let pages = plain(launch.buffer("pages"));
        AttentionTensors::paged(client, query, key, value, pages, lengths, scoring)
    } else {
        AttentionTensors::new(client, query, key, value, lengths, scoring)
    };
    let tensors = tensors.map_err(declined)?;
    Ok(match mask(problem, launch) {
        Some(mask) => tensors.with_mask(mask),
        None => tensors,
    })
}

/// cubek's output has the dimensions batch, queries, heads and depth.
fn hand_back(launch: &Launch, out: TensorHandle) {
    let strides = [0, 2, 1, 3].map(|dimension| out.strides()[dimension]);
    launch.hand_back("out", out.handle, &strides);
}

/// Launches a routine at one of its settings, and hands its output back.
pub fn launch_routine<M: AttentionMicrokernel, SM>(
    survey: &Survey,
    routine: &impl AttentionRoutine<M, SM>,
    tensors: AttentionTensors,
    pick: usize,
    launch: &Launch,
) -> Launched {
    let hardware = Hardware::from_client(launch.client());
    let out = survey.at_some_setting(&routine.settings(&hardware), pick, |setting| {
        routine.launch_on(&hardware, tensors.clone(), setting)
    })?;
    hand_back(launch, out);
    Ok(())
}

fn check_routine<M: AttentionMicrokernel, SM>(
    survey: &Survey,
    name: &str,
    routine: impl AttentionRoutine<M, SM>,
    problems: Problems<Sizes<Attention>>,
) {
    survey.check("attention", name, problems.with(PICKS), &|(problem, pick), launch| {
        launch_routine(survey, &routine, tensors(problem, launch)?, *pick, launch)
    });
}

/// `launch_tuned` with only its fallback in the race. The routines that it would time are checked
/// one by one, and a race would time the simulator.
fn check_tuned(survey: &Survey, name: &str, problems: Problems<Sizes<Attention>>) {
    survey.check("attention-tuned", name, problems, &|problem, launch| {
        let [query, key, value] = ["query", "key", "value"].map(|name| plain(launch.buffer(name)));
        let pages = problem.page.map(|_| plain(launch.buffer("pages")));
        let (lengths, scoring) = (lengths(problem, launch), scoring(problem));
        let client = launch.client();
        let mut inputs =
            AttentionTuneInputs::new(client, query, key, value, pages, lengths, None, scoring)
                .map_err(declined)?;
        if let Some(mask) = mask(problem, launch) {
            inputs = inputs.with_mask(mask);
        }
        // The device only names the tuner's cache.
        let device = cubecl::Device::Cpu(Default::default());
        let positions = QueryPositions::of(problem.queries);
        hand_back(launch, launch_tuned(positions, &device, inputs, GroupPriority::OFF));
        Ok(())
    });
}

pub fn check(survey: &Survey) {
    check_flash(survey);

    let any = || problems(survey, &[Types::F32, HALF]);
    // Tensor cores round f32 inputs to tf32, which these problems' bounds do not allow.
    let tiles = || problems(survey, &[HALF]).multiple_of("depth", 16);
    let one_query = || any().bounds("queries", 1..=1).multiple_of("depth", 8);
    check_routine(survey, "Unit", UnitAttentionRoutine, any());
    check_routine(survey, "PlaneFragment", PlaneFragmentAttentionRoutine, tiles());
    check_routine(survey, "CubeStaged", CubeStagedAttentionRoutine, tiles());
    check_routine(survey, "CubeShuffle", CubeShuffleAttentionRoutine, one_query());
    let fragments = HypercubeSecondLaunchFragmentAttentionRoutine;
    check_routine(survey, "SecondLaunchFragment", fragments, tiles());
    let second_launch = HypercubeSecondLaunchShuffleAttentionRoutine::new();
    check_routine(survey, "SecondLaunchShuffle", second_launch, one_query());
    let last_arrival = HypercubeLastArrivalShuffleAttentionRoutine::new();
    check_routine(survey, "LastArrivalShuffle", last_arrival, one_query());
    let many_queries = any().bounds("queries", 2..=17).bounds("keys", 1..=33);
    check_tuned(survey, "ManyQueries", many_queries.bounds("depth", 1..=16));
    // For one query the tuner first measures the device's bandwidth, which is too much to simulate.
    if !survey.is_simulated() {
        check_tuned(survey, "OneQuery", any().bounds("queries", 1..=1));
    }
}
