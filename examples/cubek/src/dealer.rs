//! Deals the problems out in pieces, each to a process of its own, until every strategy has its
//! quota of problems that agreed.

use std::collections::BTreeMap;
use std::error::Error;
use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::options::{Options, Piece};
use crate::survey::Listed;
use crate::tally::{Counts, Tally};

/// A strategy is given up once this many problems were drawn for each that agreed.
const HOPELESS: u64 = 50;

/// How far one strategy has come.
struct Progress {
    check: Listed,
    quota: u64,
    counts: Counts,
    /// The pieces that were started.
    pieces: u64,
    is_running: bool,
    spent: Duration,
}

impl Progress {
    fn is_given_up(&self, options: &Options) -> bool {
        let Counts { drawn, agreed, .. } = self.counts;
        let is_hopeless = drawn >= HOPELESS * agreed.max(1);
        let has_failed = self.counts.failures.len() >= options.failures.get();
        has_failed || is_hopeless
    }

    fn wants_more(&self, options: &Options) -> bool {
        self.counts.agreed < self.quota && !self.is_given_up(options)
    }

    /// The next piece. It allows for the share of problems that has gone unchecked so far.
    fn start(&mut self, turn: u64) -> Piece {
        let Counts { drawn, agreed, .. } = self.counts;
        let wanted = (self.quota - agreed).min(turn);
        let cases = (wanted * drawn.max(1)).div_ceil(agreed.max(1)).min(turn.saturating_mul(2));
        let piece = Piece { name: self.check.name.clone(), number: self.pieces, cases };
        self.pieces += 1;
        self.is_running = true;
        piece
    }
}

/// Runs this program again on one piece. Its last line holds the counts.
fn check_in_a_process(piece: &Piece) -> Result<Counts, Box<dyn Error>> {
    let output = Command::new(env::current_exe()?)
        .args(["--piece", &serde_json::to_string(piece)?])
        .args(env::args_os().skip(1))
        // The seeds are fixed, so the same command draws a failure again.
        .env("PROPTEST_DISABLE_FAILURE_PERSISTENCE", "1")
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(format!("its process ended with {}", output.status).into());
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut lines = printed.lines();
    let counts = serde_json::from_str(lines.next_back().unwrap_or_default())?;
    for line in lines {
        println!("{line}");
    }
    Ok(counts)
}

/// Checks pieces until none is left or the time is up. The strategies take turns. Each has one piece
/// running at a time, so the problems that are drawn do not depend on the number of jobs.
fn work(options: &Options, start: Instant, all: &Mutex<Vec<Progress>>) {
    let lock = || all.lock().unwrap_or_else(PoisonError::into_inner);
    while options.seconds.is_none_or(|seconds| start.elapsed().as_secs() < seconds) {
        let mut strategies = lock();
        let ready = strategies.iter_mut().enumerate();
        let ready = ready.filter(|(_, each)| !each.is_running && each.wants_more(options));
        let Some((index, next)) = ready.min_by_key(|(_, each)| each.pieces) else { return };
        let piece = next.start(options.turn.get());
        drop(strategies);

        let began = Instant::now();
        let counts = check_in_a_process(&piece).unwrap_or_else(Counts::of_error);
        let progress = &mut lock()[index];
        progress.counts.add(&counts);
        progress.is_running = false;
        progress.spent += began.elapsed();
        if !progress.wants_more(options) {
            report(options, progress);
        }
    }
}

fn report(options: &Options, progress: &Progress) {
    let Progress { check, quota, counts, spent, .. } = progress;
    let is_short = counts.agreed < *quota;
    let remark = if is_short { format!(", short of {quota}") } else { String::new() };
    let Counts { agreed, drawn, .. } = counts;
    println!("{}: {agreed} of {drawn} agree{remark} ({spent:.1?})", check.name);
    if is_short || options.verbose {
        counts.print_reasons();
    }
    for failure in &counts.failures {
        println!("{failure}");
    }
}

/// Shares what each entry point still lacks among those of its strategies that were not given up.
fn raise_quotas(options: &Options, all: &mut [Progress]) {
    let mut entries: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for progress in all {
        entries.entry(progress.check.entry).or_default().push(progress);
    }
    for mut strategies in entries.into_values() {
        let agreed: u64 = strategies.iter().map(|each| each.counts.agreed).sum();
        strategies.retain(|each| !each.is_given_up(options));
        let lacking = options.entry_cases.saturating_sub(agreed);
        let share = lacking.div_ceil(strategies.len().max(1) as u64);
        for progress in strategies {
            progress.quota = progress.quota.max(progress.counts.agreed + share);
        }
    }
}

pub fn run(options: &Options, checks: Vec<Listed>) -> Tally {
    let entries: Vec<_> = checks.iter().map(|check| check.entry).collect();
    let begin = |check: Listed| {
        let strategies = entries.iter().filter(|&&entry| entry == check.entry).count() as u64;
        let quota = options.cases.max(options.entry_cases.div_ceil(strategies));
        let counts = Counts::default();
        Progress { check, quota, counts, pieces: 0, is_running: false, spent: Duration::ZERO }
    };
    let mut all: Vec<_> = checks.into_iter().map(begin).collect();
    // The longest start first.
    all.sort_by_key(|progress| std::cmp::Reverse(progress.quota));
    let all = Mutex::new(all);

    let jobs = options.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let start = Instant::now();
    let check_all = || {
        thread::scope(|scope| {
            for _ in 0..jobs.min(entries.len()) {
                scope.spawn(|| work(options, start, &all));
            }
        });
    };
    check_all();
    raise_quotas(options, &mut all.lock().unwrap_or_else(PoisonError::into_inner));
    check_all();

    let mut tally = Tally::default();
    for progress in all.into_inner().unwrap_or_else(PoisonError::into_inner) {
        if progress.wants_more(options) {
            report(options, &progress);
        }
        tally.add(progress.check.entry, &progress.counts, options.cases);
    }
    tally
}
