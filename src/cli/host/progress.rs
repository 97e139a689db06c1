//! Shows on a terminal that a long step is still going.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

/// How long a step runs before anything is shown, and how often that is then redrawn.
const PATIENCE: Duration = Duration::from_secs(2);
const REDRAW: Duration = Duration::from_millis(200);

/// Does `work`, which must print nothing. If it is slow, a line on standard error says what is
/// being done and for how long, and is wiped at the end.
pub fn during<T>(doing: &str, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let started = Instant::now();
    std::thread::scope(|scope| {
        let (working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let spinner = ProgressBar::new_spinner();
            let mut wait = PATIENCE;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                spinner.set_message(format!("{doing}: {} s", started.elapsed().as_secs()));
                spinner.tick();
                wait = REDRAW;
            }
            spinner.finish_and_clear();
        });
        let result = work();
        drop(working);
        result
    })
}
