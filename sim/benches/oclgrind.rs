//! The simulator against Oclgrind on one shared-memory matmul, with every check on in both, and the
//! memory that the simulator's checks take. `scripts/oclgrind` runs it.
//!
//! Each side computes on one thread and is timed in processor time. Oclgrind's time to start and to
//! compile is measured on a tiny problem and left out; the simulator is charged for its client too.

use std::alloc::{GlobalAlloc, Layout, System};
use std::error::Error;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use cubecl::prelude::*;
use cubecl::server::Handle;
use tilecheck_sim::{Config, Content, Declaration, Profile, Simulator};

/// The extent of each matrix.
const N: usize = 64;
const LAUNCHES: usize = 100;

type Outcome<T> = Result<T, Box<dyn Error>>;

#[cube(launch, debug_symbols)]
fn matmul(a: &[f32], b: &[f32], c: &mut [f32], n: usize) {
    let mut left = Shared::<[f32]>::new_slice(256usize);
    let mut right = Shared::<[f32]>::new_slice(256usize);
    let x = UNIT_POS_X as usize;
    let y = UNIT_POS_Y as usize;
    let column = ABSOLUTE_POS_X as usize;
    let row = ABSOLUTE_POS_Y as usize;
    let mut sum = 0.0f32;
    for tile in 0..n / 16 {
        left[y * 16 + x] = a[row * n + tile * 16 + x];
        right[y * 16 + x] = b[(tile * 16 + y) * n + column];
        sync_cube();
        for term in 0..16usize {
            sum += left[y * 16 + term] * right[term * 16 + x];
        }
        sync_cube();
    }
    c[row * n + column] = sum;
}

#[cube(launch)]
fn increment(bytes: &mut [u8]) {
    bytes[ABSOLUTE_POS] += 1u8;
}

fn main() -> Outcome<()> {
    let terms = N.pow(3) as f64;
    let (ours, steps) = simulator_seconds()?;
    println!("simulator: {:.2} ms for {N}³, {:.1} ns a term", ours * 1e3, ours / terms * 1e9);
    println!("           {:.0} million steps a second", steps / ours / 1e6);
    let theirs = (oclgrind_seconds(N)? - oclgrind_seconds(16)?) * terms / (terms - 16f64.powi(3));
    println!("Oclgrind:  {:.0} ms for {N}³, {:.0} ns a term", theirs * 1e3, theirs / terms * 1e9);
    println!("ratio:     {:.0} times as fast (the target is 300)", theirs / ours);
    println!("shadow:    {:.2} times the buffers (the limit is 8)", shadow_ratio()?);
    Ok(())
}

fn arg(handle: &Handle, length: usize) -> BufferArg {
    // SAFETY: each caller passes the length that it allocated.
    unsafe { BufferArg::from_raw_parts(handle.clone(), length) }
}

/// The seconds and the steps of one launch.
fn simulator_seconds() -> Outcome<(f64, f64)> {
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let values: Vec<_> = (0..N * N).map(|cell| (cell % 7) as f32).collect();
    let [a, b, c] = [(); 3].map(|()| client.create_from_slice(f32::as_bytes(&values)));
    simulator.declare(&c, Declaration::new("c", 32, &[N, N], &[N, 1], Content::Output));

    let start = processor_seconds()?;
    for _ in 0..LAUNCHES {
        let count = CubeCount::new_2d(N as u32 / 16, N as u32 / 16);
        let [a, b, c] = [&a, &b, &c].map(|handle| arg(handle, N * N));
        matmul::launch(&client, count, CubeDim::new_2d(16, 16), a, b, c, N);
    }
    let product = client.read_one(c)?;
    let seconds = processor_seconds()? - start;

    let cell =
        |cell: usize| (0..N).map(|k| values[cell / N * N + k] * values[k * N + cell % N]).sum();
    assert_eq!(f32::from_bytes(&product), (0..N * N).map(cell).collect::<Vec<f32>>());
    assert_eq!(simulator.take_hazards(), []);
    Ok((seconds / LAUNCHES as f64, simulator.steps() as f64 / LAUNCHES as f64))
}

fn oclgrind_seconds(n: usize) -> Outcome<f64> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/matmul.cl");
    let matrix = format!("<size={} float fill=1>", 4 * n * n);
    let launch = format!(
        "{source}\nmatmul\n{n} {n} 1\n16 16 1\n{matrix}\n{matrix}\n{matrix}\n<size=4 uint>\n{n}\n"
    );
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/matmul.sim");
    std::fs::write(path, launch)?;

    let start = processor_seconds()?;
    let mut command = Command::new("oclgrind-kernel");
    command.args(["--data-races", "--uninitialized", "--num-threads", "1", path]);
    let output =
        command.output().map_err(|error| format!("oclgrind-kernel does not start: {error}"))?;
    if !output.status.success() || !output.stderr.is_empty() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(processor_seconds()? - start)
}

/// The processor time of this process and of the children that it has waited for.
fn processor_seconds() -> Outcome<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = stat.rsplit_once(") ").ok_or("/proc/self/stat has no name")?;
    // These four fields count hundredths of a second.
    let ticks = fields.split(' ').skip(11).take(4).map(str::parse::<f64>);
    Ok(ticks.sum::<Result<f64, _>>()? / 100.0)
}

/// The heap that a launch takes besides its buffer, over the buffer's size. Bytes are the worst case.
fn shadow_ratio() -> Outcome<f64> {
    const SIZE: usize = 8 << 20;
    let simulator = Simulator::new(Config::new(Profile::Hopper));
    let client = simulator.client();
    let before = IN_USE.load(Ordering::Relaxed);
    let bytes = client.create_from_slice(&vec![0; SIZE]);
    client.flush()?;
    PEAK.store(0, Ordering::Relaxed);
    increment::launch(
        &client,
        CubeCount::new_1d(SIZE as u32 / 1024),
        CubeDim::new_1d(1024),
        arg(&bytes, SIZE),
    );
    assert_eq!(simulator.take_hazards(), []);
    Ok((PEAK.load(Ordering::Relaxed) - before - SIZE) as f64 / SIZE as f64)
}

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static COUNTING: Counting = Counting;

struct Counting;

// SAFETY: it only counts what the system's allocator does.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let in_use = IN_USE.fetch_add(layout.size(), Ordering::Relaxed) + layout.size();
        PEAK.fetch_max(in_use, Ordering::Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        IN_USE.fetch_sub(layout.size(), Ordering::Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}
