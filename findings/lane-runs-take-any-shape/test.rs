// A deep `mma` in global memory never checks that each input is the matrix that the output needs,
// as the other leaves do.
// Class: missing-refusal
// Upstream: cubecl-tile tile/kind/plane/mma/lane_runs.rs:230
// Group: sim
// Fails: and should be
// Replay: tilecheck check case.toml --backend sim
// Written by `tilecheck export`.
// It needs cubecl 0.12.0-pre.1 with its feature `tile`, and the crate `tilecheck-sim`.

use cubecl::prelude::*;
use cubecl::tile::*;

const M: Axis = Axis(0);
const K: Axis = Axis(1);
const N: Axis = Axis(2);

#[cube(launch)]
fn kernel<Sum: Numeric>(
    lhs: &TileArg<'_>,
    rhs: &TileArg<'_>,
    out: &mut TileArg<'_>,
    space: Partitioning,
    #[define(Sum)] _sum: ElemType,
) {
    let lhs = lhs.tile(&space);
    let rhs = rhs.tile(&space);
    let sums = out.tile(&space);
    for region0 in space.walk() {
        let lhs = lhs.at(&region0);
        let rhs = rhs.at(&region0);
        let sums = sums.at(&region0);
        let sink = sums.clone();
        let sums = sink.accumulator::<Sum>(
            &lhs,
            &rhs,
            comptime!(Instruction::Mma {
                io: ops::matmul::MmaIo {
                    lhs_load_method: ops::matmul::LoadMethod::LoadMatrix,
                    rhs_load_method: ops::matmul::LoadMethod::LoadMatrix,
                    acc_load_method: ops::matmul::LoadMethod::Manual,
                },
                operands: MmaOperands::Plain,
            }),
            Semiring::SUM_PROD,
        );
        let mut leaf = sums.clone();
        leaf.mma(&lhs, &rhs);
        sums.drained_into(&sink);
    }
}

/// Launches the case, and gives each buffer with what it should then hold.
fn launch_case(client: &Client) -> Result<Vec<Buffer>, launch::Refusal> {
    let space = Space::new(&[(M, 8), (K, 32), (N, 16)]);
    let levels = Levels::leaf(&[(M, 8), (K, 32), (N, 16)]).cubes(&[M, N]).build();
    let concrete = Partitioning::new(space.clone(), levels.clone());
    let grid =
        launch::Grid::Stated { cube_count: concrete.cube_count(), cube_dim: concrete.cube_dim(32) };
    let partitioning = Partitioning::new(space.clone(), levels);
    let launcher = Launcher::new(client, partitioning, &space, grid)?;

    let lhs = Buffer::new(client, "lhs", F16, &[8, 32], &[32, 1], LHS, f64::NAN);
    let projection = Projection::direct(&[M, K]);
    let lhs_spec = launcher
        .arg(lhs.binding(), lhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let rhs = Buffer::new(client, "rhs", F16, &[16, 32], &[32, 1], RHS, f64::NAN);
    let projection = Projection::direct(&[N, K]);
    let rhs_spec = launcher
        .arg(rhs.binding(), rhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let out =
        Buffer::new(client, "out", F32, &[16, 8], &[8, 1], OUT, -54016.0).should_hold(EXPECTED);
    let projection = Projection::direct(&[N, M]);
    let out_spec = launcher
        .arg(out.binding(), out.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let lhs_arg = lhs.arg(1, &lhs_spec);
    let rhs_arg = rhs.arg(1, &rhs_spec);
    kernel::launch(
        client,
        launcher.cube_count(),
        launcher.cube_dim(),
        lhs_arg,
        rhs_arg,
        out.arg(1, &out_spec),
        launcher.partitioning_arg(),
        F32.kind,
    );
    Ok(vec![out, lhs, rhs])
}

#[test]
fn gives_the_definition() {
    let simulator = std::panic::catch_unwind(open).expect("no device: `sim` did not open");
    let client = simulator.client();
    // To refuse this case is as good a fix as to compute it.
    let buffers = match launched_unless_refused(&client) {
        Ok(buffers) => buffers,
        Err(why) => return println!("refused: {why}"),
    };
    // A hazard may leave every value right.
    if let Some(hazard) = simulator.take_hazards().first() {
        panic!("{}", hazard.render());
    }
    for buffer in buffers {
        buffer.check(&client);
    }
}

fn open() -> tilecheck_sim::Simulator {
    use tilecheck_sim::{Config, Profile, Simulator};
    Simulator::new(Config::new(Profile::Hopper))
}

const LHS: &[f32] = &[
    240.0, 510.0, 615.0, 349.0, 379.0, 119.0, 611.0, 100.0, 245.0, 167.0, 224.0, 131.0, 665.0,
    229.0, 653.0, 195.0, 516.0, 95.0, 15.0, 327.0, 378.0, 116.0, 362.0, 74.0, 219.0, 544.0, 499.0,
    131.0, 549.0, 436.0, 560.0, 136.0, 33.0, 349.0, 302.0, 614.0, 158.0, 492.0, 104.0, 7.0, 362.0,
    594.0, 712.0, 133.0, 235.0, 123.0, 61.0, 452.0, 331.0, 102.0, 210.0, 211.0, 42.0, 131.0, 369.0,
    150.0, 207.0, 11.0, 152.0, 639.0, 9.0, 391.0, 353.0, 574.0, 308.0, 148.0, 194.0, 87.0, 579.0,
    200.0, 636.0, 159.0, 566.0, 647.0, 520.0, 144.0, 2.0, 215.0, 649.0, 297.0, 342.0, 494.0, 28.0,
    621.0, 489.0, 9.0, 183.0, 368.0, 613.0, 614.0, 455.0, 232.0, 57.0, 255.0, 387.0, 147.0, 260.0,
    371.0, 578.0, 690.0, 158.0, 156.0, 603.0, 562.0, 125.0, 166.0, 139.0, 60.0, 470.0, 15.0, 426.0,
    109.0, 431.0, 652.0, 265.0, 442.0, 84.0, 560.0, 377.0, 309.0, 662.0, 665.0, 643.0, 695.0,
    233.0, 60.0, 31.0, 287.0, 598.0, 185.0, 239.0, 147.0, 71.0, 59.0, 276.0, 430.0, 631.0, 500.0,
    642.0, 52.0, 58.0, 703.0, 155.0, 690.0, 152.0, 419.0, 245.0, 126.0, 353.0, 211.0, 220.0, 313.0,
    692.0, 431.0, 685.0, 429.0, 248.0, 614.0, 289.0, 629.0, 358.0, 111.0, 268.0, 698.0, 527.0,
    112.0, 418.0, 163.0, 149.0, 491.0, 201.0, 177.0, 56.0, 274.0, 338.0, 264.0, 188.0, 617.0,
    235.0, 74.0, 69.0, 125.0, 331.0, 437.0, 340.0, 129.0, 33.0, 284.0, 10.0, 339.0, 423.0, 4.0,
    236.0, 255.0, 106.0, 272.0, 60.0, 57.0, 378.0, 367.0, 55.0, 228.0, 533.0, 490.0, 342.0, 279.0,
    581.0, 154.0, 334.0, 32.0, 329.0, 399.0, 704.0, 660.0, 668.0, 76.0, 365.0, 292.0, 471.0, 651.0,
    156.0, 236.0, 419.0, 519.0, 271.0, 37.0, 459.0, 178.0, 458.0, 703.0, 22.0, 202.0, 143.0, 696.0,
    4.0, 2.0, 332.0, 522.0, 671.0, 117.0, 19.0, 540.0, 23.0, 601.0, 564.0, 100.0, 552.0, 511.0,
    352.0, 405.0, 480.0, 73.0, 641.0, 661.0, 478.0, 73.0,
];
const RHS: &[f32] = &[
    161.0, 426.0, 151.0, 621.0, 128.0, 686.0, 368.0, 618.0, 280.0, 355.0, 562.0, 147.0, 188.0,
    485.0, 294.0, 557.0, 94.0, 610.0, 107.0, 620.0, 670.0, 376.0, 645.0, 405.0, 434.0, 11.0, 662.0,
    593.0, 41.0, 523.0, 101.0, 286.0, 210.0, 114.0, 675.0, 26.0, 318.0, 89.0, 468.0, 436.0, 48.0,
    481.0, 180.0, 421.0, 139.0, 385.0, 263.0, 59.0, 152.0, 186.0, 34.0, 616.0, 394.0, 228.0, 447.0,
    578.0, 680.0, 416.0, 160.0, 33.0, 231.0, 513.0, 606.0, 161.0, 67.0, 656.0, 187.0, 35.0, 484.0,
    166.0, 504.0, 676.0, 68.0, 541.0, 208.0, 527.0, 365.0, 18.0, 284.0, 244.0, 527.0, 694.0, 570.0,
    247.0, 396.0, 499.0, 435.0, 469.0, 164.0, 324.0, 310.0, 209.0, 113.0, 322.0, 9.0, 313.0, 539.0,
    379.0, 43.0, 698.0, 414.0, 152.0, 37.0, 442.0, 134.0, 677.0, 694.0, 138.0, 619.0, 486.0, 626.0,
    584.0, 233.0, 412.0, 265.0, 517.0, 616.0, 442.0, 360.0, 155.0, 404.0, 232.0, 348.0, 54.0,
    410.0, 79.0, 517.0, 229.0, 521.0, 56.0, 544.0, 711.0, 392.0, 471.0, 708.0, 60.0, 18.0, 156.0,
    127.0, 349.0, 312.0, 306.0, 668.0, 82.0, 129.0, 210.0, 690.0, 357.0, 228.0, 92.0, 368.0, 260.0,
    325.0, 317.0, 384.0, 568.0, 655.0, 629.0, 280.0, 388.0, 639.0, 326.0, 661.0, 440.0, 42.0,
    151.0, 92.0, 248.0, 514.0, 671.0, 14.0, 50.0, 706.0, 598.0, 55.0, 668.0, 284.0, 115.0, 83.0,
    613.0, 283.0, 471.0, 270.0, 454.0, 224.0, 27.0, 87.0, 692.0, 328.0, 362.0, 655.0, 351.0, 516.0,
    80.0, 383.0, 632.0, 262.0, 423.0, 301.0, 136.0, 44.0, 195.0, 429.0, 24.0, 326.0, 567.0, 655.0,
    324.0, 98.0, 326.0, 235.0, 710.0, 27.0, 560.0, 497.0, 475.0, 128.0, 581.0, 398.0, 60.0, 624.0,
    75.0, 351.0, 369.0, 155.0, 328.0, 596.0, 136.0, 140.0, 181.0, 442.0, 619.0, 68.0, 354.0, 319.0,
    12.0, 245.0, 692.0, 621.0, 402.0, 520.0, 474.0, 88.0, 199.0, 652.0, 624.0, 86.0, 346.0, 283.0,
    132.0, 210.0, 262.0, 579.0, 451.0, 433.0, 244.0, 79.0, 83.0, 62.0, 503.0, 281.0, 215.0, 224.0,
    233.0, 34.0, 449.0, 105.0, 43.0, 449.0, 504.0, 409.0, 466.0, 630.0, 584.0, 207.0, 461.0, 367.0,
    527.0, 505.0, 251.0, 89.0, 250.0, 524.0, 312.0, 7.0, 349.0, 116.0, 99.0, 441.0, 53.0, 623.0,
    487.0, 83.0, 642.0, 358.0, 184.0, 331.0, 365.0, 162.0, 288.0, 347.0, 105.0, 87.0, 399.0, 617.0,
    21.0, 86.0, 139.0, 656.0, 403.0, 38.0, 570.0, 267.0, 144.0, 334.0, 110.0, 234.0, 157.0, 650.0,
    67.0, 375.0, 178.0, 620.0, 632.0, 190.0, 131.0, 545.0, 694.0, 317.0, 262.0, 61.0, 526.0, 53.0,
    392.0, 52.0, 429.0, 14.0, 395.0, 218.0, 39.0, 455.0, 177.0, 145.0, 602.0, 374.0, 541.0, 406.0,
    15.0, 244.0, 433.0, 421.0, 181.0, 325.0, 547.0, 512.0, 478.0, 102.0, 22.0, 277.0, 586.0, 234.0,
    505.0, 312.0, 235.0, 534.0, 413.0, 427.0, 72.0, 361.0, 189.0, 481.0, 540.0, 84.0, 251.0, 436.0,
    598.0, 175.0, 74.0, 707.0, 340.0, 117.0, 437.0, 619.0, 558.0, 311.0, 532.0, 122.0, 634.0, 45.0,
    22.0, 263.0, 240.0, 341.0, 240.0, 567.0, 257.0, 632.0, 160.0, 336.0, 533.0, 641.0, 538.0, 32.0,
    665.0, 632.0, 331.0, 491.0, 658.0, 680.0, 325.0, 263.0, 315.0, 527.0, 493.0, 48.0, 648.0,
    452.0, 116.0, 263.0, 558.0, 256.0, 484.0, 613.0, 459.0, 186.0, 83.0, 80.0, 605.0, 8.0, 25.0,
    113.0, 581.0, 561.0, 270.0, 62.0, 572.0, 706.0, 177.0, 319.0, 45.0, 163.0, 357.0, 556.0, 286.0,
    213.0, 643.0, 180.0, 108.0, 212.0, 493.0, 565.0, 703.0, 290.0, 29.0, 512.0, 413.0, 337.0,
    678.0, 447.0, 581.0, 351.0, 561.0, 577.0, 559.0, 339.0, 431.0, 88.0, 414.0, 506.0, 324.0,
    452.0, 525.0, 265.0, 697.0, 199.0, 479.0, 686.0, 377.0, 487.0, 376.0, 324.0, 312.0, 483.0,
    612.0, 61.0, 234.0, 349.0, 633.0, 294.0, 129.0, 230.0, 15.0, 704.0, 667.0, 455.0, 451.0, 563.0,
    495.0, 623.0, 455.0, 523.0, 468.0, 470.0, 278.0, 154.0, 37.0, 351.0, 205.0, 517.0, 191.0,
    490.0, 298.0,
];
/// What the output holds before the launch.
const OUT: &[f32] = &[f32::NAN; 128];
/// The definition's values. A cell outside the space keeps what it held.
const EXPECTED: &[f32] = &[
    3518179.0, 3683639.0, 4150044.0, 4508943.0, 4735754.0, 3232128.0, 4363378.0, 4424899.0,
    3393942.0, 2226456.0, 3718990.0, 3400222.0, 3500440.0, 2688748.0, 3294863.0, 3992934.0,
    3230316.0, 2562018.0, 3502258.0, 4023303.0, 3415347.0, 2763126.0, 3633186.0, 3323120.0,
    3933428.0, 3255135.0, 4113191.0, 4025199.0, 4358564.0, 3234144.0, 4222611.0, 4330909.0,
    4029850.0, 2976324.0, 3596565.0, 4269718.0, 3741377.0, 3185390.0, 3833588.0, 4177779.0,
    3617234.0, 3415974.0, 3333800.0, 3757645.0, 4237725.0, 2922076.0, 3586653.0, 3942608.0,
    3728053.0, 2699942.0, 3571922.0, 4077913.0, 3693378.0, 2845675.0, 3602619.0, 4226312.0,
    3797534.0, 2577975.0, 3595217.0, 3836949.0, 4045651.0, 2761482.0, 3761207.0, 4050642.0,
    3079553.0, 2548596.0, 3193977.0, 3656099.0, 3280506.0, 2653552.0, 3349935.0, 3513884.0,
    3242130.0, 2601044.0, 3083341.0, 3152110.0, 3160554.0, 2460103.0, 2985491.0, 3327296.0,
    3233476.0, 2311025.0, 3378134.0, 3693227.0, 3931245.0, 2947177.0, 3032699.0, 3480659.0,
    3896876.0, 3295745.0, 3600185.0, 4277088.0, 4171016.0, 2991585.0, 4066091.0, 3908997.0,
    4132213.0, 3538380.0, 4202996.0, 4718078.0, 4670752.0, 3093259.0, 4401161.0, 4116969.0,
    3420821.0, 2559537.0, 3506852.0, 3647240.0, 3522348.0, 2568112.0, 3495348.0, 3417754.0,
    4830313.0, 3768574.0, 4767095.0, 4967899.0, 4977313.0, 3802123.0, 4719005.0, 4873823.0,
    4104290.0, 3036674.0, 3464669.0, 4416749.0, 4135590.0, 3034020.0, 4145153.0, 4106026.0,
];

/// The buffers of a case that the DSL is free to refuse, or why it did: by an error, by a panic on
/// the host, or by a panic while the kernel is expanded.
fn launched_unless_refused(client: &Client) -> Result<Vec<Buffer>, String> {
    let launch = std::panic::AssertUnwindSafe(|| launch_case(client));
    let buffers = match std::panic::catch_unwind(launch) {
        Ok(Ok(buffers)) => buffers,
        Ok(Err(refusal)) => {
            fail_if_past_the_device(&refusal);
            return Err(refusal.to_string());
        }
        Err(_) => return Err("a panic on the host".into()),
    };
    match client.read_one(buffers[0].handle.clone()) {
        Ok(_) => Ok(buffers),
        Err(error) if expansion_panicked(&error) => Err(error.to_string()),
        Err(error) => panic!("launch failed: {error}"),
    }
}

fn expansion_panicked(error: &cubecl::server::ServerError) -> bool {
    use cubecl::server::{LaunchError, ServerError};
    match error {
        ServerError::Unwritten { root, .. } => expansion_panicked(root),
        ServerError::Several { errors, .. } => errors.iter().any(expansion_panicked),
        ServerError::Launch(LaunchError::CompilationError(error)) => {
            matches!(error, cubecl::CompilationError::ExpansionPanicked { .. })
        }
        _ => false,
    }
}

/// A device that is too small for the case shows neither the fault nor its fix.
fn fail_if_past_the_device(refusal: &launch::Refusal) {
    use launch::Refusal::*;
    let is_past = matches!(
        refusal,
        CubePastDevice { .. }
            | CubeShapePastDevice { .. }
            | GridPastDevice { .. }
            | SharedMemoryPastDevice { .. }
            | FillersWithoutBarriers { .. }
            | PlanesUnavailable
    );
    assert!(!is_past, "no device: this one cannot run the case: {refusal}");
}

/// An element type, and how a value is stored in it.
struct Element {
    kind: ElemType,
    bytes: usize,
    encode: fn(f64) -> u32,
    decode: fn(u32) -> f64,
}

/// A buffer on the device, and what it should hold after the launch.
struct Buffer {
    name: &'static str,
    element: Element,
    shape: Vec<usize>,
    strides: Vec<usize>,
    handle: cubecl::server::Handle,
    /// The offset of each cell, row-major.
    offsets: Vec<usize>,
    /// The bits in its gaps and in the margin after it, which must stay.
    gap: u32,
    /// The value of each cell, and how far from that it may be.
    expected: Vec<(f64, f64)>,
}

impl Buffer {
    /// A buffer that holds `cells`, and should still hold them afterwards.
    fn new(
        client: &Client,
        name: &'static str,
        element: Element,
        shape: &[usize],
        strides: &[usize],
        cells: &[impl Copy + Into<f64>],
        gap: f64,
    ) -> Self {
        let mut offsets = vec![0];
        for (&extent, &stride) in shape.iter().zip(strides) {
            let row = |first: usize| (0..extent).map(move |index| first + index * stride);
            offsets = offsets.into_iter().flat_map(row).collect();
        }
        let used = (offsets[offsets.len() - 1] + 1) * element.bytes;
        let gap = (element.encode)(gap);
        let mut memory = vec![gap; (used.next_multiple_of(256) + 256) / element.bytes];
        for (&offset, &value) in offsets.iter().zip(cells) {
            memory[offset] = (element.encode)(value.into());
        }
        let stored = |bits: &u32| bits.to_le_bytes().into_iter().take(element.bytes);
        let bytes: Vec<u8> = memory.iter().flat_map(stored).collect();
        Self {
            name,
            shape: shape.into(),
            strides: strides.into(),
            handle: client.create_from_slice(&bytes),
            expected: offsets.iter().map(|&at| ((element.decode)(memory[at]), 0.0)).collect(),
            element,
            offsets,
            gap,
        }
    }

    fn should_hold(self, cells: &[impl Copy + Into<f64>]) -> Self {
        Self { expected: cells.iter().map(|&value| (value.into(), 0.0)).collect(), ..self }
    }

    fn binding(&self) -> TensorBinding {
        let strides = self.strides[..].into();
        let shape = self.shape[..].into();
        // SAFETY: the memory was sized from this shape and these strides.
        unsafe { TensorBinding::from_raw_parts(self.handle.clone(), strides, shape) }
    }

    fn arg(&self, width: usize, spec: &TileSpec) -> TileArgLaunch {
        TileArgLaunch::new(self.binding().into_tensor_arg(), self.element.kind, width, spec.clone())
    }

    /// The position of a cell along each dimension.
    fn position(&self, cell: usize) -> Vec<usize> {
        let inner = |dim: usize| self.shape[dim + 1..].iter().product::<usize>();
        (0..self.shape.len()).map(|dim| cell / inner(dim) % self.shape[dim]).collect()
    }

    /// Asserts that its cells hold what they should, and that nothing else in it changed.
    fn check(&self, client: &Client) {
        let name = self.name;
        let read = client.read_one(self.handle.clone());
        let bytes = read.unwrap_or_else(|error| panic!("launch failed: {error}"));
        let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        let mut memory: Vec<u32> = bytes.chunks(self.element.bytes).map(bits).collect();
        for (cell, &(wanted, bound)) in self.expected.iter().enumerate() {
            let found = (self.element.decode)(memory[self.offsets[cell]]);
            let both_nan = found.is_nan() && wanted.is_nan();
            assert!(
                found == wanted || both_nan || (found - wanted).abs() <= bound,
                "wrong value: {name}{:?} is {found}, and should be {wanted}",
                self.position(cell),
            );
        }
        for &offset in &self.offsets {
            memory[offset] = self.gap;
        }
        if let Some(offset) = memory.iter().position(|&bits| bits != self.gap) {
            panic!("wrong value: offset {offset} of {name} is outside its cells, and was written");
        }
    }
}

const F32: Element = Element {
    kind: ElemType::Float(cubecl::ir::FloatKind::F32),
    bytes: 4,
    encode: |value| (value as f32).to_bits(),
    decode: |bits| f32::from_bits(bits).into(),
};

/// Every value in this test is exactly an f16, so encoding never rounds.
const F16: Element = Element {
    kind: ElemType::Float(cubecl::ir::FloatKind::F16),
    bytes: 2,
    encode: |value| {
        let magnitude = match value.abs() {
            size if size.is_nan() => 0x7e00,
            f64::INFINITY => 0x7c00,
            size if size < 2f64.powi(-14) => (size * 2f64.powi(24)) as u32,
            size => ((size as f32).to_bits() - (112 << 23)) >> 13,
        };
        u32::from(value.is_sign_negative()) << 15 | magnitude
    },
    decode: |bits| {
        let fraction = f64::from(bits & 1023);
        let size = match bits >> 10 & 31 {
            0 => fraction * 2f64.powi(-24),
            31 if fraction == 0.0 => f64::INFINITY,
            31 => f64::NAN,
            exponent => (1024.0 + fraction) * 2f64.powi(exponent as i32 - 25),
        };
        if bits >> 15 == 0 { size } else { -size }
    },
};
