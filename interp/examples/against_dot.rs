//! Compares a 1024³ matmul on one thread with `ndarray::dot`, by processor time. It needs Linux.
//! `scripts/bench --against-dot` builds and runs it.
//!
//! - `against_dot` compares the fast path, on plain, scaled and paged operands.
//! - `against_dot TILECHECK` also compares `TILECHECK run` with a program that only calls `dot`.
//!   Both are whole processes, which read two `.npy` files and write one.
//! - `against_dot LHS RHS OUT` is that program.

use std::error::Error;
use std::fs::File;
use std::hint::black_box;
use std::path::Path;
use std::process::{Command, Stdio};

use ndarray::Array2;
use tilecheck_interp::model::{Tensor, Type, Word};
use tilecheck_interp::text::npy;
use tilecheck_interp::{Inputs, Plan, fast};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The two sides take turns this many times, so that both meet the same load. Each side's best
/// turn counts.
const ROUNDS: u32 = 5;
const RUNS_IN_A_TURN: u32 = 10;
/// The milliseconds in a tick of `/proc/self/stat`.
const TICK: f64 = 10.0;

const PLAIN: &str = "space = 'm=1024, n=1024, k=1024'
levels = 'leaf(m=4, n=4, k=16).walk_every(k).cubes(m, n)'
lhs.dims = ['m', 'k']
rhs.dims = ['k', 'n']
out.dims = ['m', 'n']";

const SCALED: &str = "space = 'm=1024, n=1024, kb=32, ki=32'
levels = 'leaf(m=4, n=8, kb=1, ki=32).walk_every(kb).cubes(m, n)'
lhs.dims = ['m', 'disjoint(32*kb + ki)']
rhs = { dims = ['disjoint(32*kb + ki)', 'n'], packed = 'i4', scales = [{ dims = ['kb', 'n'] }] }
out.dims = ['m', 'n']";

fn paged() -> String {
    let pages: Vec<_> = (0..64).map(|column| column * 37 % 64).collect();
    format!(
        "space = 'b=1, m=1024, n=1024, k=1024'
levels = 'leaf(m=4, n=4, k=16).walk_every(k).cubes(m, n)'
lhs.dims = ['b', 'm', 'k']
rhs = {{ dims = ['b', 'k', 'n'], shape = [64, 16, 1024], index = {{ paged = 'b, k', entries = [{pages:?}] }} }}
out.dims = ['b', 'm', 'n']"
    )
}

fn case(keys: &str) -> String {
    format!("format = 1\nop = 'sum-prod'\nkernel.accumulator = 'registers'\n{keys}\n")
}

fn prepared(keys: &str) -> Outcome<(Plan, Inputs)> {
    let plan = Plan::new(&case(keys).parse()?)?;
    let inputs = Inputs::new(&plan)?;
    Ok((plan, inputs))
}

fn matrix(tensor: &Tensor) -> Outcome<Array2<f32>> {
    Ok(tensor.array().mapv(Word::f32).into_dimensionality()?)
}

/// The processor time of this process and of the children that have ended, in milliseconds.
fn processor_time() -> Outcome<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let after_the_name = stat.rsplit(')').next().unwrap_or_default();
    let ticks = after_the_name.split_whitespace().skip(11).take(4).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? * TICK)
}

fn compare(name: &str, mut sides: [&mut dyn FnMut() -> Outcome; 2]) -> Outcome {
    let mut bests = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        for (side, best) in sides.iter_mut().zip(&mut bests) {
            let before = processor_time()?;
            (0..RUNS_IN_A_TURN).try_for_each(|_| side())?;
            *best = best.min(processor_time()? - before);
        }
    }
    let [ours, theirs] = bests.map(|best| best / f64::from(RUNS_IN_A_TURN));
    println!("{name}: {ours:.1} ms, and `dot` {theirs:.1} ms: {:.2}×", theirs / ours);
    Ok(())
}

fn compare_the_fast_path() -> Outcome {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let (_, inputs) = prepared(PLAIN)?;
    let lhs = matrix(&inputs.tensors()[0])?;
    let rhs = matrix(&inputs.tensors()[1])?;
    for (name, keys) in [("plain", PLAIN), ("scaled", SCALED), ("paged", &paged())] {
        let (plan, inputs) = prepared(keys)?;
        let mut ours = || {
            black_box(fast::fast(&plan, &inputs)?.ok_or("the fast path does not serve this case")?);
            Ok(())
        };
        let mut theirs = || {
            black_box(lhs.dot(&rhs));
            Ok(())
        };
        compare(&format!("fast path, {name}"), [&mut ours, &mut theirs])?;
    }
    Ok(())
}

fn compare_processes(tilecheck: &Path) -> Outcome {
    let folder = tempfile::tempdir()?;
    let (_, inputs) = prepared(PLAIN)?;
    for (name, tensor) in ["a.npy", "b.npy"].into_iter().zip(inputs.tensors()) {
        npy::write(tensor, File::create(folder.path().join(name))?)?;
    }
    let text = case(PLAIN) + "lhs.data = 'a.npy'\nrhs.data = 'b.npy'\n";
    std::fs::write(folder.path().join("case.toml"), text)?;
    let run = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder.path()).env("RAYON_NUM_THREADS", "1");
        let status = command.stdout(Stdio::null()).status()?;
        if status.success() { Ok(()) } else { Err(format!("{command:?}: {status}").into()) }
    };
    let tilecheck = tilecheck.canonicalize()?;
    let this = std::env::current_exe()?;
    let mut ours = || run(&tilecheck, &["run", "case.toml", "--out", "ours.npy"]);
    let mut theirs = || run(&this, &["a.npy", "b.npy", "theirs.npy"]);
    compare("whole process", [&mut ours, &mut theirs])
}

/// The words become floats in place, so the data is copied only from and to its files.
fn only_dot(lhs: &Path, rhs: &Path, out: &Path) -> Outcome {
    let [lhs, rhs] = [npy::read(lhs)?, npy::read(rhs)?].map(|tensor| {
        let shape = (tensor.shape()[0], tensor.shape()[1]);
        Array2::from_shape_vec(shape, tensor.into_words().into_iter().map(Word::f32).collect())
    });
    let product = lhs?.dot(&rhs?);
    let shape = product.shape().to_vec();
    let words = product.into_raw_vec_and_offset().0.into_iter().map(Word::from_f32).collect();
    Ok(npy::write(&Tensor::new(Type::F32, &shape, words)?, File::create(out)?)?)
}

fn main() -> Outcome {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(std::path::PathBuf::from).collect();
    match &arguments[..] {
        [] => compare_the_fast_path(),
        [tilecheck] => compare_the_fast_path().and_then(|()| compare_processes(tilecheck)),
        [lhs, rhs, out] => only_dot(lhs, rhs, out),
        _ => Err("give no argument, the path of `tilecheck`, or three `.npy` files".into()),
    }
}
