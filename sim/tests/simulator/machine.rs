//! What the simulator computes, and what it refuses.

use cubecl::CompilationError;
use cubecl::prelude::*;
use cubecl::server::{LaunchError, ServerError};
use half::f16;
use tilecheck_sim::{Config, Mirror, Profile, Simulator, Stop};

use crate::rig::{Rig, arg};

#[cube(launch)]
fn arithmetic(out: &mut [f32], a: f32, tiny: f32) {
    out[0] = a * a - 1.0f32;
    out[1] = fma(a, a, -1.0f32);
    out[2] = tiny * 0.5f32;
}

#[test]
fn only_fma_is_fused_and_subnormals_are_kept() {
    let rig = Rig::hopper();
    let a = 1.0 + 1.0 / 8192.0f32;
    arithmetic::launch(
        &rig.client,
        CubeCount::new_single(),
        CubeDim::new_single(),
        arg(&rig.out),
        a,
        f32::MIN_POSITIVE,
    );
    assert_ne!(a * a - 1.0, a.mul_add(a, -1.0));
    assert_eq!(rig.output()[..3], [a * a - 1.0, a.mul_add(a, -1.0), f32::MIN_POSITIVE / 2.0]);
}

#[cube(launch)]
fn sum_reciprocals(input: &[f32], out: &mut [f32]) {
    out[UNIT_POS as usize] = plane_sum(1.0f32 / input[UNIT_POS as usize]);
}

#[test]
fn a_planes_sum_is_a_butterfly_over_its_own_size() {
    for (profile, size) in [(Profile::Hopper, 32), (Profile::Wave64, 64)] {
        let rig = Rig::new(Config::new(profile));
        sum_reciprocals::launch(
            &rig.client,
            CubeCount::new_single(),
            CubeDim::new_1d(64),
            arg(&rig.input),
            arg(&rig.out),
        );
        let mut sums: Vec<_> = (1..=size).map(|term| 1.0 / term as f32).collect();
        while sums.len() > 1 {
            sums = sums.chunks(2).map(|pair| pair[0] + pair[1]).collect();
        }
        assert_eq!(rig.output()[..size], sums.repeat(size));
    }
}

#[cube(launch)]
fn add_small_products(out: &mut [f32], factor: f32) {
    let layout = cmma::MatrixLayout::RowMajor;
    let factor = f16::cast_from(factor);
    let a = cmma::Matrix::<f16>::from_value(
        cmma::MatrixIdent::A,
        16usize,
        16usize,
        16usize,
        layout,
        factor,
    );
    let b = cmma::Matrix::<f16>::from_value(
        cmma::MatrixIdent::B,
        16usize,
        16usize,
        16usize,
        layout,
        factor,
    );
    let c = cmma::Matrix::<f32>::from_value(
        cmma::MatrixIdent::Accumulator,
        16usize,
        16usize,
        16usize,
        layout,
        2.0f32,
    );
    cmma::execute(&a, &b, &c, &c);
    cmma::store(out, &c, 16, layout);
}

#[test]
fn tensor_cores_add_a_block_at_once_and_keep_25_bits_of_each_term() {
    // A chain of `fma` would lose every product in both cases, and an exact sum would keep all.
    for (factor, sum) in [(2f32.powi(-12), 2.0 + 2f32.powi(-20)), (2f32.powi(-13), 2.0)] {
        let rig = Rig::hopper();
        add_small_products::launch(
            &rig.client,
            CubeCount::new_single(),
            CubeDim::new_1d(32),
            arg(&rig.out),
            factor,
        );
        assert_eq!(rig.output()[..256], [sum; 256]);
    }
}

#[cube(launch)]
fn take_tickets(out: &mut [f32], tickets: &mut [Atomic<u32>]) {
    out[ABSOLUTE_POS] = f32::cast_from(tickets[0].fetch_add(1));
}

#[test]
fn a_seed_repeats_its_order_whatever_ran_before_and_another_seed_has_another() {
    let order = |seed, launches| {
        let rig = Rig::new(Config::new(Profile::Hopper).seed(seed));
        for _ in 0..launches {
            take_tickets::launch(
                &rig.client,
                CubeCount::new_1d(8),
                CubeDim::new_1d(128),
                arg(&rig.out),
                rig.counters(),
            );
        }
        rig.output()
    };
    assert_eq!(order(1, 1), order(1, 3));
    assert_ne!(order(1, 1), order(2, 1));
}

#[cube(launch)]
fn stage(out: &mut [f32], #[comptime] length: usize) {
    comptime!(assert!(length > 0, "an empty stage"));
    let mut stage = Shared::<[f32]>::new_slice(length);
    stage[0] = 1.0f32;
    out[0] = stage[0];
}

fn launch_error(rig: &Rig) -> LaunchError {
    let mut error = rig.client.read_one(rig.out.clone()).unwrap_err();
    loop {
        error = match error {
            ServerError::Several { mut errors, .. } => errors.remove(0),
            ServerError::Unwritten { root, .. } => *root,
            ServerError::Launch(error) => return error,
            other => panic!("{other}"),
        };
    }
}

#[test]
fn a_refused_launch_fails_the_read_as_on_other_runtimes() {
    let rig = Rig::new(Config::new(Profile::WebGpu));
    let error = |units, length| {
        stage::launch(
            &rig.client,
            CubeCount::new_single(),
            CubeDim::new_2d(units, 2),
            arg(&rig.out),
            length,
        );
        launch_error(&rig)
    };
    assert!(matches!(error(256, 1), LaunchError::TooManyResources(_)));
    assert!(matches!(error(1, 4097), LaunchError::TooManyResources(_)));
    assert!(matches!(
        error(1, 0),
        LaunchError::CompilationError(CompilationError::ExpansionPanicked { .. })
    ));
}

#[test]
fn an_op_that_a_profile_lacks_is_refused_by_name() {
    let rig = Rig::new(Config::new(Profile::WebGpu));
    sum_reciprocals::launch(
        &rig.client,
        CubeCount::new_single(),
        CubeDim::new_1d(32),
        arg(&rig.input),
        arg(&rig.out),
    );
    assert!(launch_error(&rig).is_refusal());
    assert!(
        matches!(rig.simulator.take_stop(), Some(Stop::Unsupported(why)) if why.contains("`plane.f_sum`"))
    );
}

#[test]
fn a_mirror_survives_json_and_has_its_devices_planes_and_limits() {
    for profile in Profile::ALL {
        let real = Simulator::new(Config::new(profile)).client();
        let json = serde_json::to_string(&Mirror::of(&real)).unwrap();
        let mirrored =
            Simulator::new(Config::mirroring(serde_json::from_str(&json).unwrap())).client();
        assert_eq!(mirrored.properties().hardware, real.properties().hardware);
        assert_eq!(mirrored.features().types, real.features().types);
        assert_eq!(mirrored.features().matmul.cmma, real.features().matmul.cmma);
    }
}

#[test]
fn a_profile_is_parsed_from_its_name_and_an_unknown_name_lists_them() {
    for profile in Profile::ALL {
        assert_eq!(profile.name().parse(), Ok(profile));
        assert_eq!(serde_json::to_value(profile).unwrap(), profile.name());
    }
    assert!("ampere".parse::<Profile>().unwrap_err().to_string().contains("hopper, wave64"));
}

#[cube(launch)]
#[allow(clippy::needless_range_loop, reason = "a kernel unrolls only a range")]
fn count_while_below(input: &[f32], out: &mut [f32]) {
    let mut count = 0.0f32;
    #[unroll]
    for index in 0..1000usize {
        if input[index] > 900.0f32 {
            break;
        }
        count += 1.0f32;
    }
    out[0] = count;
}

#[test]
fn branches_that_nest_a_thousand_deep_are_decoded() {
    let rig = Rig::hopper();
    count_while_below::launch(
        &rig.client,
        CubeCount::new_single(),
        CubeDim::new_single(),
        arg(&rig.input),
        arg(&rig.out),
    );
    assert_eq!(rig.output()[0], 900.0);
}

#[cube(launch)]
fn read_layout(out: &mut [f32], input: &Tensor<f32>) {
    out[0] = f32::cast_from(input.shape(1));
    out[1] = f32::cast_from(input.stride(UNIT_POS as usize));
}

#[test]
fn a_tensor_that_follows_a_slice_has_its_own_shape_and_strides() {
    let rig = Rig::hopper();
    // SAFETY: the input has more than four rows of 8.
    let input =
        unsafe { TensorArg::from_raw_parts(rig.input.clone(), [8, 1].into(), [4, 5].into()) };
    read_layout::launch(
        &rig.client,
        CubeCount::new_single(),
        CubeDim::new_single(),
        arg(&rig.out),
        input,
    );
    assert_eq!(rig.output()[..2], [5.0, 8.0]);
}
