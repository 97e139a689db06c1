//! Attention: the two flash strategies, and the routines that are built on the tile DSL.

use std::num::NonZeroUsize;

use cubecl::prelude::*;
use cubek::attention::forward::definition::{AttentionGlobalTypes, AttentionOptions};
use cubek::attention::forward::launch::{BlueprintStrategy, Strategy, launch_ref};
use cubek::attention::forward::routines::blackbox_accelerated::BlackboxAcceleratedStrategy;
use cubek::attention::kernels::*;
use cubek::matmul::kernels::tensor::PlainTensor;
use cubek::microkernel::attention::AttentionMicrokernel;
use cubek::std::Hardware;
use tilecheck::Buffer;
use tilecheck::operations::{self, Attention};
use tilecheck::problem::Types;
use tilecheck::reference::{Launch, Problems};
use tilecheck::strategy::Sizes;

use crate::buffers::{narrows_lines, plain, span, table, viewed, words};
use crate::survey::{HALF, Launched, Survey, declined};
use crate::tiled::PICKS;

/// In cubek, a window also hides the keys after a query, and a paged cache is whole pages.
fn problems(survey: &Survey, types: &[Types]) -> Problems<Sizes<Attention>> {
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

fn flash(survey: &Survey, strategy: Strategy, problem: &Attention, launch: &Launch) -> Launched {
    let buffers = ["query", "key", "value", "out"].map(|name| launch.buffer(name));
    survey.known("cubek-flash-lines-ignore-strides", buffers.into_iter().any(narrows_lines))?;
    // CubeCL slices such a tensor at its count of cells. The reads stay inside the buffer.
    let has_gaps = |buffer: &Buffer| span(buffer) > buffer.shape().iter().product();
    survey
        .known("harmless reads past a virtual tensor's slice", buffers.into_iter().any(has_gaps))?;
    if problem.has_mask {
        let is_strided = launch.buffer("mask").strides()[2] != 1;
        survey.known("cubek-flash-mask-ignores-key-stride", is_strided)?;
        survey.known("cubek-flash-reads-past-its-mask", true)?;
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

fn tensors(problem: &Attention, launch: &Launch) -> Result<AttentionTensors, impl std::fmt::Debug> {
    let [query, key, value] = ["query", "key", "value"].map(|name| plain(launch.buffer(name)));
    let lengths = if problem.has_lengths {
        plain(launch.buffer("lengths"))
    } else {
        table(launch, &[problem.keys as u32])
    };
    let window = problem.window.and_then(NonZeroUsize::new);
    let visibility = AttentionVisibility::new(problem.is_causal, window, QueryPlacement::Last);
    let scoring = AttentionScoring::standard(visibility, problem.depth);
    let client = launch.client();
    let tensors = if problem.page.is_some() {
        let pages = plain(launch.buffer("pages"));
        AttentionTensors::paged(client, query, key, value, pages, lengths, scoring)
    } else {
        AttentionTensors::new(client, query, key, value, lengths, scoring)
    };
    tensors.map(|tensors| match mask(problem, launch) {
        Some(mask) => tensors.with_mask(mask),
        None => tensors,
    })
}

fn check_routine<M: AttentionMicrokernel, SM>(
    survey: &Survey,
    name: &str,
    routine: impl AttentionRoutine<M, SM>,
    problems: Problems<Sizes<Attention>>,
) {
    survey.check("attention", name, problems.with(PICKS), &|(problem, pick), launch| {
        let hardware = Hardware::from_client(launch.client());
        let tensors = tensors(problem, launch).map_err(declined)?;
        let setting = survey.at_some_setting(&routine.settings(&hardware), *pick, |setting| {
            routine.prepare(&hardware, &tensors.problem(), setting).map(|_| setting.clone())
        })?;
        let out = routine.launch_on(&hardware, tensors, &setting).map_err(declined)?;
        // Its dimensions are the batch, the queries, the heads and the depth.
        let strides = [0, 2, 1, 3].map(|dimension| out.strides()[dimension]);
        launch.hand_back("out", out.handle, &strides);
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
}
