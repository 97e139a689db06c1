//! The interpreter against its baselines. Each group's figures are ratios within one run.

use std::hint::black_box;
use std::process::Command;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::{Array2, ArrayView2, ArrayView4, s};
use tilecheck_interp::model::{Accumulator, BlockModel, Case, Profile, Type};
use tilecheck_interp::{Inputs, Plan, explain, fast, interpret, lint};

fn matmul(size: u64, levels: &str, rest: &str) -> Case {
    let operands =
        "lhs = { dims = ['m', 'k'] }\nrhs = { dims = ['k', 'n'] }\nout = { dims = ['m', 'n'] }";
    format!("format = 1\nop = 'sum-prod'\nspace = 'm={size}, n={size}, k={size}'\nlevels = '{levels}'\n{operands}\n{rest}").parse().unwrap()
}

fn gemm(size: u64) -> Case {
    matmul(
        size,
        "leaf(m=4, n=4, k=16).walk_every(k).cubes(m, n)",
        "kernel = { accumulator = 'registers' }",
    )
}

fn stream(steps: u64) -> Case {
    let levels =
        format!("leaf(m=128, n=128, k=32).walk(m=1, n=1, k={steps}).cubes(m, n, k).shared_by(132)");
    matmul(8192, &levels, "kernel = { accumulator = 'registers', combine = 'last-arrival' }")
}

/// A 3x3 layer of ResNet-50 at batch 8.
fn conv(levels: &str) -> Case {
    let text = format!(
        "format = 1\nop = 'sum-prod'\nspace = 'n=8, oh=56, ow=56, co=64, rh=3, rw=3, ci=64'\nlevels = '{levels}'\n\
         lhs = {{ dims = ['n', 'oh + rh - 1', 'ow + rw - 1', 'ci'], axes = 'n, oh, ow, rh, rw, ci', shape = [8, 56, 56, 64], boundary = 'zero' }}\n\
         rhs = {{ dims = ['rh', 'rw', 'ci', 'co'] }}\nout = {{ dims = ['n', 'oh', 'ow', 'co'] }}"
    );
    text.parse().unwrap()
}

const CONV: &str = "leaf(n=1, oh=2, ow=2, co=4).cubes(oh, ow, co).batches(n)";

fn prepared(case: &Case) -> (Plan, Inputs, [Vec<f32>; 2]) {
    let plan = Plan::new(case).unwrap();
    let inputs = Inputs::new(&plan).unwrap();
    let floats =
        [0, 1].map(|input| inputs.tensors()[input].words().iter().map(|word| word.f32()).collect());
    (plan, inputs, floats)
}

fn triple_loop(a: &[f32], b: &[f32], size: usize) -> Vec<f32> {
    let mut out = vec![0.0; size * size];
    for m in 0..size {
        for n in 0..size {
            for k in 0..size {
                out[m * size + n] += a[m * size + k] * b[k * size + n];
            }
        }
    }
    out
}

fn im2col_dot(images: &[f32], weights: &[f32]) -> Array2<f32> {
    let images = ArrayView4::from_shape((8, 56, 56, 64), images).unwrap();
    let mut columns = Array2::zeros((8 * 56 * 56, 9 * 64));
    for (position, mut row) in columns.rows_mut().into_iter().enumerate() {
        let (n, oh, ow) = (position / (56 * 56), position / 56 % 56, position % 56);
        for tap in 0..9 {
            let (h, w) = ((oh + tap / 3).wrapping_sub(1), (ow + tap % 3).wrapping_sub(1));
            if h < 56 && w < 56 {
                row.slice_mut(s![tap * 64..(tap + 1) * 64]).assign(&images.slice(s![n, h, w, ..]));
            }
        }
    }
    columns.dot(&ArrayView2::from_shape((9 * 64, 64), weights).unwrap())
}

fn on_threads(criterion: &mut Criterion, group: &str, plan: &Plan, inputs: &Inputs) {
    for threads in [1, 2] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        criterion.bench_function(&format!("{group}/fast path, {threads} threads"), |bench| {
            bench.iter(|| pool.install(|| fast::fast(plan, inputs).unwrap().unwrap()))
        });
    }
}

fn interpreter(criterion: &mut Criterion) {
    let (plan, inputs, [a, b]) = prepared(&gemm(256));
    criterion.bench_function("matmul-256/triple loop", |bench| {
        bench.iter(|| triple_loop(&a, &b, black_box(256)))
    });
    criterion.bench_function("matmul-256/checked", |bench| {
        bench.iter(|| interpret(&plan, &inputs).unwrap())
    });

    let (plan, inputs, floats) = prepared(&gemm(1024));
    let [a, b] = [0, 1].map(|input| ArrayView2::from_shape((1024, 1024), &floats[input]).unwrap());
    criterion.bench_function("gemm-1024/ndarray dot", |bench| bench.iter(|| a.dot(&b)));
    on_threads(criterion, "gemm-1024", &plan, &inputs);

    let (plan, inputs, [images, weights]) = prepared(&conv(CONV));
    criterion.bench_function("resnet-conv/im2col and dot", |bench| {
        bench.iter(|| im2col_dot(&images, &weights))
    });
    on_threads(criterion, "resnet-conv", &plan, &inputs);
}

/// The fast path against the checked interpreter, where no library computes the same bits.
fn other_arithmetic(criterion: &mut Criterion) {
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    for (group, accumulator, sums) in [
        ("f16-256", Accumulator::Registers, Type::F16),
        ("tensor-core-256", Accumulator::Cmma, Type::F32),
    ] {
        let mut profile = Profile::default();
        profile.tensor_cores.push(BlockModel::new(Accumulator::Cmma, Type::F16, Type::F32, 16, 25));
        let mut case = matmul(256, "leaf(m=16, n=16, k=16).walk_every(k).cubes(m, n)", "");
        for input in [Some(&mut case.lhs), case.rhs.as_mut()].into_iter().flatten() {
            input.ty = Some(Type::F16);
        }
        case.kernel.accumulator = accumulator;
        case.kernel.accumulate_in = Some(sums);
        case.arithmetic = Some(profile);
        let (plan, inputs, _) = prepared(&case);
        criterion.bench_function(&format!("{group}/checked"), |bench| {
            bench.iter(|| interpret(&plan, &inputs).unwrap())
        });
        criterion.bench_function(&format!("{group}/fast path"), |bench| {
            bench.iter(|| one_thread.install(|| fast::fast(&plan, &inputs).unwrap().unwrap()))
        });
    }
}

/// `lint` with its report, and `explain`, on large schedules that are right and that have a count wrong.
fn analyses(criterion: &mut Criterion) {
    let short_gemm = matmul(
        1024,
        "leaf(m=4, n=4, k=16).walk(k=63).cubes(m, n)",
        "kernel = { accumulator = 'registers' }",
    );
    let cases = [
        ("gemm-1024", gemm(1024)),
        ("gemm-10240", gemm(10_240)),
        ("resnet-conv", conv(CONV)),
        ("stream-k-8192", stream(256)),
        ("gemm-1024, count wrong", short_gemm),
        (
            "resnet-conv, count wrong",
            conv("leaf(n=1, oh=2, ow=2, co=4).walk(co=15).cubes(oh, ow).batches(n)"),
        ),
        ("stream-k-8192, count wrong", stream(255)),
    ];
    for (name, case) in cases {
        let plan = Plan::new(&case).unwrap();
        let file = tilecheck::CaseFile::of(&case);
        assert_eq!(lint(&plan).is_clean(), !name.contains("wrong"));
        let cell: Vec<_> = plan.out.shape.iter().map(|extent| extent / 2).collect();
        criterion.bench_function(&format!("lint/{name}"), |bench| {
            bench.iter(|| tilecheck::lint_report(&file).unwrap())
        });
        criterion.bench_function(&format!("explain/{name}"), |bench| {
            bench.iter(|| explain(&plan, &cell).unwrap())
        });
    }
}

/// Each command that needs no device, on a stream-K matmul and on one with ten times its terms.
fn commands(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let levels = "leaf(m=16, n=16, k=16).walk_every(k).cubes(m, n).shared_by(7)";
    let kernel = "kernel = { accumulator = 'registers', combine = 'last-arrival' }";
    let commands =
        ["lint", "explain --cell 9,9 --json", "show", "show --html page.html", "export", "run"];
    for (size, terms_of_a_cell) in [("usual", 256), ("ten times", 2560)] {
        let mut case = matmul(64, levels, kernel);
        let k = case.space.axis("k").unwrap();
        case.space[k].size = terms_of_a_cell;
        std::fs::write(folder.path().join("case.toml"), case.to_string()).unwrap();
        for words in commands {
            let mut command = Command::new(env!("CARGO_BIN_EXE_tilecheck"));
            let mut arguments: Vec<_> = words.split(' ').collect();
            arguments.insert(1, "case.toml");
            command.args(arguments).current_dir(folder.path());
            criterion.bench_function(&format!("commands/{words}/{size}"), |bench| {
                bench.iter(|| assert!(command.output().unwrap().status.success()))
            });
        }
    }
}

/// `lint` on a sum with many parts, and with ten times as many.
fn many_parts(criterion: &mut Criterion) {
    for parts in [10_000, 100_000] {
        let levels = "leaf(m=4, n=4, k=1).walk().cubes(m, n, k).shared_by(7)";
        let kernel = "kernel = { accumulator = 'registers', combine = 'last-arrival' }";
        let mut case = matmul(4, levels, kernel);
        let k = case.space.axis("k").unwrap();
        case.space[k].size = parts;
        let plan = Plan::new(&case).unwrap();
        criterion
            .bench_function(&format!("lint/{parts} parts"), |bench| bench.iter(|| lint(&plan)));
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(500)).measurement_time(Duration::from_secs(2));
    targets = interpreter, other_arithmetic, analyses, commands, many_parts
}
criterion_main!(benches);
