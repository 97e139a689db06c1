// A deep `mma` reads one scale for each 16 values of `e2m1`, whatever block the scales state.
// Class: missing-refusal
// Upstream: cubecl-tile tile/kind/plane/mma/lane_runs.rs:359
// Group: gpu
// Fails: and should be
// Replay: tilecheck check case.toml --backend cuda
// Written by `tilecheck export`.
// It needs cubecl 0.12.0-pre.1 with its feature `tile`, and its feature `cuda`.

use cubecl::prelude::*;
use cubecl::tile::*;

const M: Axis = Axis(0);
const N: Axis = Axis(1);
const KB: Axis = Axis(2);
const K: Axis = Axis(3);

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
    let space = Space::new(&[(M, 16), (N, 8), (KB, 8), (K, 8)]);
    let levels = Levels::leaf(&[(M, 16), (N, 8), (KB, 8), (K, 8)]).cubes(&[M, N]).build();
    let concrete = Partitioning::new(space.clone(), levels.clone());
    let grid =
        launch::Grid::Stated { cube_count: concrete.cube_count(), cube_dim: concrete.cube_dim(32) };
    let partitioning = Partitioning::new(space.clone(), levels);
    let launcher = Launcher::new(client, partitioning, &space, grid)?;

    let lhs = Buffer::new(client, "lhs", F16, &[16, 8, 8], &[64, 8, 1], LHS, f64::NAN);
    let projection = Projection::direct(&[M, KB, K]);
    let lhs_spec = launcher
        .arg(lhs.binding(), lhs.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let rhs = Buffer::new(client, "rhs", U32, &[8, 8, 1], &[8, 1, 1], RHS, 0xffffffffu32.into())
        .counting_values(&[8, 8, 8], &[64, 8, 1]);
    let projection = Projection::direct(&[N, KB, K]);
    let rhs_spec = launcher
        .arg(rhs.binding(), rhs.element.kind)
        .gathered(projection)
        .vectorize(8)
        .packed(cubecl::quant::scheme::QuantValue::E2M1)
        .build()?
        .spec;

    let rhs_scale0 =
        Buffer::new(client, "rhs_scale0", U32, &[8, 2], &[2, 1], RHS_SCALE0, 0xffffffffu32.into())
            .counting_values(&[8, 8], &[8, 1]);
    let projection = Projection::direct(&[N, KB]);
    let rhs_scale0_spec = launcher
        .arg(rhs_scale0.binding(), rhs_scale0.element.kind)
        .gathered(projection)
        .vectorize(4)
        .packed(cubecl::ir::types::Fp8Format::E4M3)
        .build()?
        .spec;

    let out =
        Buffer::new(client, "out", F32, &[16, 8], &[8, 1], OUT, -54016.0).should_hold(EXPECTED);
    let projection = Projection::direct(&[M, N]);
    let out_spec = launcher
        .arg(out.binding(), out.element.kind)
        .gathered(projection)
        .vectorize(1)
        .build()?
        .spec;

    let lhs_arg = lhs.arg(1, &lhs_spec);
    let rhs_scale0_arg = rhs_scale0.arg(1, &rhs_scale0_spec);
    let rhs_arg = rhs.arg(1, &rhs_spec).scales(rhs_scale0_arg);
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
    Ok(vec![out, lhs, rhs, rhs_scale0])
}

#[test]
fn gives_the_definition() {
    let client = std::panic::catch_unwind(open).expect("no device: `cuda` did not open");
    // To refuse this case is as good a fix as to compute it.
    let buffers = match launched_unless_refused(&client) {
        Ok(buffers) => buffers,
        Err(why) => return println!("refused: {why}"),
    };
    for buffer in buffers {
        buffer.check(&client);
    }
}

fn open() -> Client {
    cubecl::Device::cuda(0).unwrap().client()
}

const LHS: &[f32] = &[
    207.0, 187.0, 118.0, 65.0, 231.0, 81.0, 42.0, 104.0, 143.0, 160.0, 41.0, 102.0, 103.0, 4.0,
    91.0, 69.0, 187.0, 57.0, 66.0, 154.0, 42.0, 213.0, 113.0, 144.0, 163.0, 54.0, 57.0, 194.0,
    57.0, 199.0, 17.0, 214.0, 70.0, 107.0, 85.0, 179.0, 103.0, 65.0, 124.0, 12.0, 29.0, 75.0, 81.0,
    230.0, 41.0, 95.0, 157.0, 120.0, 159.0, 148.0, 31.0, 52.0, 230.0, 118.0, 130.0, 98.0, 17.0,
    191.0, 117.0, 10.0, 182.0, 69.0, 171.0, 170.0, 189.0, 158.0, 184.0, 127.0, 168.0, 120.0, 23.0,
    4.0, 25.0, 148.0, 74.0, 182.0, 241.0, 125.0, 47.0, 151.0, 239.0, 133.0, 232.0, 11.0, 164.0,
    67.0, 150.0, 21.0, 180.0, 186.0, 138.0, 176.0, 105.0, 151.0, 214.0, 127.0, 139.0, 72.0, 171.0,
    13.0, 194.0, 153.0, 60.0, 88.0, 104.0, 238.0, 117.0, 48.0, 147.0, 167.0, 211.0, 195.0, 82.0,
    45.0, 46.0, 63.0, 175.0, 165.0, 80.0, 62.0, 226.0, 79.0, 42.0, 233.0, 224.0, 231.0, 199.0,
    131.0, 160.0, 19.0, 35.0, 106.0, 241.0, 153.0, 187.0, 237.0, 83.0, 196.0, 202.0, 208.0, 193.0,
    93.0, 190.0, 111.0, 36.0, 12.0, 160.0, 58.0, 20.0, 231.0, 202.0, 234.0, 96.0, 26.0, 126.0,
    29.0, 63.0, 189.0, 147.0, 89.0, 212.0, 23.0, 71.0, 11.0, 174.0, 73.0, 138.0, 230.0, 147.0,
    20.0, 60.0, 172.0, 12.0, 96.0, 157.0, 219.0, 147.0, 125.0, 136.0, 175.0, 3.0, 122.0, 127.0,
    248.0, 45.0, 80.0, 147.0, 81.0, 94.0, 201.0, 21.0, 242.0, 19.0, 18.0, 37.0, 114.0, 124.0,
    246.0, 192.0, 187.0, 63.0, 187.0, 70.0, 105.0, 220.0, 66.0, 181.0, 222.0, 56.0, 169.0, 67.0,
    183.0, 211.0, 68.0, 188.0, 221.0, 224.0, 121.0, 171.0, 23.0, 30.0, 210.0, 81.0, 178.0, 156.0,
    233.0, 77.0, 29.0, 52.0, 104.0, 216.0, 1.0, 133.0, 150.0, 182.0, 128.0, 158.0, 27.0, 85.0,
    61.0, 146.0, 63.0, 181.0, 221.0, 182.0, 78.0, 247.0, 226.0, 11.0, 238.0, 129.0, 196.0, 148.0,
    5.0, 86.0, 170.0, 58.0, 121.0, 244.0, 207.0, 153.0, 85.0, 133.0, 12.0, 153.0, 115.0, 147.0,
    119.0, 96.0, 124.0, 67.0, 66.0, 11.0, 101.0, 131.0, 74.0, 198.0, 167.0, 125.0, 109.0, 254.0,
    123.0, 78.0, 89.0, 43.0, 140.0, 164.0, 138.0, 12.0, 4.0, 149.0, 43.0, 165.0, 217.0, 162.0,
    154.0, 177.0, 15.0, 66.0, 14.0, 122.0, 156.0, 93.0, 224.0, 195.0, 189.0, 150.0, 20.0, 138.0,
    136.0, 190.0, 109.0, 251.0, 129.0, 153.0, 116.0, 234.0, 196.0, 87.0, 155.0, 180.0, 53.0, 99.0,
    15.0, 245.0, 79.0, 187.0, 91.0, 152.0, 30.0, 158.0, 209.0, 59.0, 158.0, 188.0, 191.0, 80.0,
    238.0, 76.0, 167.0, 96.0, 23.0, 133.0, 126.0, 229.0, 74.0, 5.0, 199.0, 151.0, 249.0, 75.0,
    108.0, 139.0, 227.0, 102.0, 43.0, 216.0, 5.0, 116.0, 184.0, 92.0, 120.0, 22.0, 109.0, 86.0,
    69.0, 85.0, 127.0, 132.0, 81.0, 19.0, 77.0, 6.0, 14.0, 75.0, 164.0, 241.0, 118.0, 213.0, 121.0,
    173.0, 133.0, 133.0, 248.0, 112.0, 63.0, 154.0, 212.0, 178.0, 126.0, 115.0, 205.0, 212.0, 90.0,
    121.0, 45.0, 156.0, 33.0, 95.0, 185.0, 240.0, 165.0, 3.0, 93.0, 124.0, 10.0, 9.0, 226.0, 235.0,
    185.0, 230.0, 37.0, 76.0, 25.0, 101.0, 167.0, 10.0, 231.0, 116.0, 65.0, 69.0, 117.0, 125.0,
    164.0, 133.0, 109.0, 220.0, 8.0, 134.0, 211.0, 48.0, 197.0, 236.0, 16.0, 89.0, 222.0, 114.0,
    183.0, 1.0, 235.0, 245.0, 74.0, 72.0, 156.0, 205.0, 70.0, 172.0, 249.0, 207.0, 31.0, 101.0,
    253.0, 67.0, 104.0, 140.0, 9.0, 158.0, 56.0, 248.0, 65.0, 173.0, 141.0, 212.0, 19.0, 120.0,
    2.0, 86.0, 243.0, 86.0, 232.0, 112.0, 50.0, 223.0, 212.0, 221.0, 223.0, 155.0, 74.0, 192.0,
    147.0, 132.0, 91.0, 25.0, 224.0, 240.0, 93.0, 42.0, 239.0, 167.0, 140.0, 105.0, 251.0, 171.0,
    62.0, 15.0, 10.0, 1.0, 130.0, 69.0, 7.0, 47.0, 5.0, 43.0, 32.0, 128.0, 6.0, 205.0, 250.0, 45.0,
    40.0, 23.0, 177.0, 211.0, 45.0, 120.0, 48.0, 96.0, 159.0, 200.0, 215.0, 171.0, 230.0, 108.0,
    140.0, 122.0, 184.0, 112.0, 167.0, 49.0, 248.0, 98.0, 3.0, 179.0, 103.0, 79.0, 57.0, 226.0,
    74.0, 148.0, 252.0, 39.0, 98.0, 187.0, 233.0, 109.0, 164.0, 144.0, 146.0, 79.0, 122.0, 129.0,
    73.0, 174.0, 242.0, 159.0, 24.0, 142.0, 135.0, 232.0, 184.0, 132.0, 120.0, 156.0, 170.0, 114.0,
    249.0, 168.0, 6.0, 81.0, 131.0, 116.0, 175.0, 99.0, 242.0, 136.0, 25.0, 33.0, 55.0, 60.0, 8.0,
    179.0, 172.0, 32.0, 58.0, 194.0, 233.0, 200.0, 22.0, 202.0, 252.0, 66.0, 218.0, 128.0, 190.0,
    222.0, 210.0, 6.0, 227.0, 103.0, 198.0, 21.0, 48.0, 49.0, 215.0, 134.0, 167.0, 40.0, 183.0,
    194.0, 45.0, 25.0, 224.0, 152.0, 119.0, 126.0, 254.0, 218.0, 168.0, 67.0, 125.0, 52.0, 178.0,
    138.0, 199.0, 6.0, 12.0, 82.0, 11.0, 232.0, 187.0, 254.0, 125.0, 70.0, 125.0, 80.0, 226.0,
    147.0, 200.0, 96.0, 251.0, 236.0, 98.0, 142.0, 181.0, 86.0, 10.0, 59.0, 142.0, 100.0, 245.0,
    11.0, 96.0, 127.0, 57.0, 207.0, 10.0, 40.0, 186.0, 104.0, 228.0, 118.0, 28.0, 11.0, 9.0, 59.0,
    83.0, 127.0, 40.0, 112.0, 70.0, 66.0, 78.0, 243.0, 118.0, 93.0, 2.0, 130.0, 227.0, 156.0,
    242.0, 250.0, 166.0, 36.0, 102.0, 210.0, 20.0, 243.0, 95.0, 223.0, 210.0, 58.0, 88.0, 110.0,
    85.0, 90.0, 118.0, 99.0, 184.0, 139.0, 115.0, 181.0, 107.0, 147.0, 98.0, 81.0, 171.0, 133.0,
    219.0, 254.0, 109.0, 240.0, 223.0, 228.0, 196.0, 3.0, 170.0, 93.0, 96.0, 54.0, 13.0, 23.0,
    43.0, 127.0, 136.0, 225.0, 119.0, 113.0, 244.0, 79.0, 94.0, 168.0, 119.0, 148.0, 8.0, 156.0,
    187.0, 100.0, 95.0, 96.0, 233.0, 93.0, 137.0, 42.0, 151.0, 121.0, 176.0, 147.0, 40.0, 148.0,
    40.0, 101.0, 160.0, 171.0, 168.0, 109.0, 57.0, 179.0, 157.0, 164.0, 202.0, 147.0, 73.0, 166.0,
    186.0, 204.0, 249.0, 144.0, 214.0, 241.0, 154.0, 123.0, 137.0, 124.0, 61.0, 124.0, 173.0, 44.0,
    210.0, 71.0, 110.0, 174.0, 36.0, 232.0, 65.0, 158.0, 150.0, 175.0, 5.0, 207.0, 173.0, 241.0,
    204.0, 163.0, 166.0, 18.0, 87.0, 170.0, 213.0, 137.0, 200.0, 22.0, 51.0, 254.0, 33.0, 50.0,
    178.0, 9.0, 236.0, 237.0, 165.0, 223.0, 99.0, 198.0, 2.0, 46.0, 68.0, 121.0, 161.0, 41.0,
    225.0, 251.0, 169.0, 39.0, 121.0, 238.0, 41.0, 31.0, 115.0, 85.0, 129.0, 4.0, 168.0, 155.0,
    245.0, 57.0, 243.0, 61.0, 5.0, 20.0, 175.0, 18.0, 175.0, 13.0, 209.0, 142.0, 235.0, 148.0,
    45.0, 249.0, 108.0, 225.0, 156.0, 144.0, 157.0, 233.0, 49.0, 124.0, 161.0, 177.0, 68.0, 96.0,
    166.0, 170.0, 31.0, 175.0, 157.0, 87.0, 112.0, 18.0, 241.0, 116.0, 55.0, 162.0, 246.0, 218.0,
    100.0, 214.0, 101.0, 45.0, 172.0, 239.0, 69.0, 104.0, 237.0, 41.0, 193.0, 242.0, 145.0, 184.0,
    170.0, 5.0, 105.0, 82.0, 218.0, 44.0, 65.0, 135.0, 78.0, 118.0, 157.0, 148.0, 47.0, 190.0,
    103.0, 19.0, 95.0, 73.0, 25.0, 147.0, 170.0, 97.0, 163.0, 139.0, 130.0, 91.0, 163.0, 6.0, 55.0,
    20.0, 172.0, 152.0, 14.0, 1.0, 248.0, 164.0, 66.0, 144.0, 208.0, 142.0, 74.0, 73.0, 179.0,
    143.0, 135.0, 160.0, 50.0, 220.0, 129.0, 232.0, 146.0, 217.0, 249.0, 94.0, 40.0, 238.0, 250.0,
    75.0, 180.0, 120.0, 150.0, 148.0, 122.0, 204.0, 128.0, 22.0, 123.0, 132.0, 8.0, 212.0, 187.0,
    57.0, 146.0, 177.0, 29.0, 133.0, 105.0, 45.0, 4.0, 214.0, 78.0, 71.0, 148.0, 31.0, 146.0, 89.0,
    127.0, 142.0, 218.0, 238.0, 120.0, 245.0, 149.0, 74.0, 28.0, 33.0, 84.0, 222.0, 245.0, 17.0,
    143.0, 17.0, 88.0, 236.0, 191.0, 198.0, 68.0, 23.0, 11.0, 44.0, 16.0, 104.0, 153.0, 233.0,
    92.0, 4.0, 239.0, 210.0, 213.0, 179.0, 63.0, 21.0, 171.0, 158.0, 96.0, 167.0, 5.0, 216.0, 91.0,
    128.0, 156.0, 98.0, 120.0, 169.0, 221.0,
];
/// Words of packed values, each with its first in the low bits.
const RHS: &[u32] = &[
    0x27655656, 0x52572766, 0x46444646, 0x66556267, 0x62642765, 0x62267676, 0x72227647, 0x25755226,
    0x75666526, 0x66276646, 0x56424255, 0x77725646, 0x64225755, 0x76772447, 0x42662277, 0x46667676,
    0x42267666, 0x74462744, 0x55264525, 0x66642422, 0x67266457, 0x25464746, 0x66766646, 0x56666667,
    0x77774757, 0x22276567, 0x56472677, 0x77427766, 0x67426444, 0x56645665, 0x66626465, 0x65222747,
    0x75464577, 0x56645655, 0x45546776, 0x55675642, 0x54662656, 0x65646627, 0x22775426, 0x26444246,
    0x42466422, 0x66445624, 0x76565272, 0x74575766, 0x66562746, 0x56655252, 0x77754666, 0x46672427,
    0x66266445, 0x74745457, 0x25622567, 0x25265547, 0x66277754, 0x66266276, 0x62646672, 0x65674465,
    0x66466244, 0x65627667, 0x76665744, 0x47645552, 0x62424664, 0x26422647, 0x64265464, 0x52674227,
];
/// Words of packed values, each with its first in the low bits.
const RHS_SCALE0: &[u32] = &[
    0x44484438, 0x44384444, 0x44444038, 0x44384840, 0x38483838, 0x40444040, 0x44444838, 0x38483840,
    0x48403840, 0x40384444, 0x40484038, 0x38403840, 0x38483840, 0x38384838, 0x44384444, 0x38404844,
];
/// What the output holds before the launch.
const OUT: &[f32] = &[f32::NAN; 128];
/// The definition's values. A cell outside the space keeps what it held.
const EXPECTED: &[f32] = &[
    57078.0, 59631.0, 45788.0, 61443.0, 52242.0, 45141.0, 45030.0, 49126.0, 79860.0, 79520.0,
    55055.0, 71549.0, 65812.0, 51217.0, 55570.0, 61688.0, 65866.0, 66483.0, 51395.0, 69247.0,
    56180.0, 52191.0, 47216.0, 63145.0, 68577.0, 70317.0, 58021.0, 74955.0, 54922.0, 58833.0,
    47108.0, 60807.0, 68146.0, 72786.0, 53743.0, 68883.0, 56156.0, 53735.0, 45077.0, 59200.0,
    68836.0, 68708.0, 47829.0, 63675.0, 57788.0, 52457.0, 46346.0, 58736.0, 70922.0, 74813.0,
    56159.0, 74241.0, 59685.0, 54307.0, 49189.0, 62810.0, 70795.0, 65205.0, 43469.0, 63937.0,
    57871.0, 45924.0, 46729.0, 57941.0, 75896.0, 80145.0, 54635.0, 80514.0, 64231.0, 54909.0,
    55191.0, 69317.0, 75586.0, 74971.0, 56828.0, 71218.0, 62490.0, 56764.0, 54227.0, 62711.0,
    61335.0, 65518.0, 49707.0, 59898.0, 58020.0, 46435.0, 47548.0, 57285.0, 69795.0, 71359.0,
    58455.0, 74931.0, 60444.0, 55887.0, 50814.0, 67240.0, 77731.0, 71435.0, 56481.0, 73856.0,
    64996.0, 57211.0, 54006.0, 66201.0, 76926.0, 72170.0, 60577.0, 74893.0, 64829.0, 54329.0,
    57903.0, 64105.0, 66994.0, 71517.0, 55704.0, 66838.0, 61478.0, 50240.0, 49818.0, 60094.0,
    66137.0, 69382.0, 52852.0, 67523.0, 59837.0, 49734.0, 49036.0, 58771.0,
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

const U32: Element = Element {
    kind: ElemType::UInt(cubecl::ir::UIntKind::U32),
    bytes: 4,
    encode: |value| value as u32,
    decode: f64::from,
};

impl Buffer {
    /// Words of packed values, under the shape and the strides of those values.
    fn counting_values(self, shape: &[usize], strides: &[usize]) -> Self {
        Self { shape: shape.into(), strides: strides.into(), ..self }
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
