//! Cases with extreme numbers are answered or refused, with no panic and in bounded memory.
//!
//! The file has one check at a time, since it counts what the whole process allocates.

use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tilecheck_generate::{Draw, law};
use tilecheck_interp::model::{Case, Role};
use tilecheck_interp::{Inputs, Plan, explain, fast, fix, lint, run};

static HELD: AtomicUsize = AtomicUsize::new(0);
static MOST_HELD: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        MOST_HELD.fetch_max(HELD.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        HELD.fetch_sub(layout.size(), Relaxed);
        MOST_HELD.fetch_max(HELD.fetch_add(size, Relaxed) + size, Relaxed);
        unsafe { System.realloc(pointer, layout, size) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A drawn case with one to three of the numbers in its text replaced by extreme ones.
fn extreme(seed: u64) -> Option<Case> {
    let mut case = law::mutated(seed, seed % 2)?;
    let mut draw = Draw::new(&[seed, 5]);
    let is_reshaped = draw.chance(70);
    for &role in Role::ALL {
        if let Some(operand) = case.operand_mut(role) {
            operand.values = None;
            if is_reshaped {
                operand.shape = None;
                operand.strides = None;
            }
        }
    }
    case.seed = 0;
    case.arithmetic = None;
    let mut text = case.to_string();
    for _ in 0..draw.within(1..=3) {
        let starts_a_number = |&at: &usize| {
            text.as_bytes()[at].is_ascii_digit() && b"=([ ".contains(&text.as_bytes()[at - 1])
        };
        let starts: Vec<_> = (text.find("space")?..text.len()).filter(starts_a_number).collect();
        let start = draw.one_of(&starts)?;
        let end = start + text[start..].find(|c: char| !c.is_ascii_digit())?;
        let power = 1u64 << draw.pick(&[6, 12, 16, 20, 21, 24, 28, 31, 32, 40]);
        text.replace_range(start..end, &(power - draw.within(0..=1)).to_string());
    }
    text.parse().ok()
}

/// This thread's processor time where the system tells it, so that a busy machine does not count.
fn clock(start: Instant) -> Duration {
    let stat = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    let nanoseconds = stat.split(' ').next().and_then(|word| word.parse().ok());
    nanoseconds.map_or_else(|| start.elapsed(), Duration::from_nanos)
}

/// Tries this many valid cases, and prints the most that each command took.
fn try_extremes(first_seed: u64, cases: usize) {
    let start = Instant::now();
    let mut worst = BTreeMap::<_, (Duration, usize)>::new();
    let plans = (first_seed..).filter_map(|seed| Some((seed, Plan::new(&extreme(seed)?).ok()?)));
    for (seed, plan) in plans.take(cases) {
        let mut measure = |command, work: &dyn Fn()| {
            MOST_HELD.store(0, Relaxed);
            let before = clock(start);
            work();
            let time = clock(start) - before;
            let bytes = MOST_HELD.load(Relaxed);
            if time > Duration::from_secs(2) {
                println!(
                    "{command} takes {time:.1?} and {} MB on seed {seed}:\n{}",
                    bytes >> 20,
                    plan.stated()
                );
            }
            assert!(bytes < 1 << 30, "{command} takes {bytes} bytes, {seed}:\n{}", plan.stated());
            let worst = worst.entry(command).or_default();
            *worst = (worst.0.max(time), worst.1.max(bytes >> 20));
        };
        measure("lint", &|| drop(fix::fix(&plan, &lint(&plan))));
        let last: Vec<_> = plan.out.shape.iter().map(|extent| extent - 1).collect();
        measure("explain", &|| drop(explain::explain_each(&plan, &last, drop)));
        // A run takes as long as its terms and its buffers do.
        let terms = plan.hull().volume(&[&plan.kept[..], &plan.contracted].concat());
        let is_small = terms <= 1 << 21 && plan.layouts().all(|layout| layout.cells() <= 1 << 21);
        measure("run", &|| {
            if fast::affordable(&plan).is_ok() && is_small {
                drop(run(&plan, &Inputs::new(&plan).unwrap()));
            }
        });
    }
    println!("{cases} cases; the most time, and megabytes: {worst:.1?}");
    assert_eq!(worst.len(), 3);
}

#[test]
#[ignore = "a long check"]
fn each_of_5_000_extreme_cases_is_answered_or_refused() {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    try_extremes(number("FIRST_SEED", 0), number("CASES", 5000) as usize);
}
