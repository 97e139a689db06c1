//! What the fuzz targets share: they count their valid inputs, and print a failure as a case file.

pub mod targets;

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Runs one input of a target.
pub fn run(check: targets::Check, bytes: &[u8]) {
    static HOOK: Once = Once::new();
    static INPUTS: AtomicU64 = AtomicU64::new(0);
    static VALID: AtomicU64 = AtomicU64::new(0);
    // libFuzzer aborts on any panic, and the DSL refuses by panicking. One that is not caught
    // still aborts, when it leaves the target.
    HOOK.call_once(|| drop(std::panic::take_hook()));
    match check(bytes) {
        Ok(valid) => {
            let (inputs, valid) =
                (INPUTS.fetch_add(1, Relaxed) + 1, VALID.fetch_add(valid.into(), Relaxed));
            if inputs.is_multiple_of(1000) {
                eprintln!(
                    "tilecheck: {inputs} inputs, {:.1}% past validation",
                    100.0 * valid as f64 / inputs as f64
                );
            }
        }
        Err(failure) => panic!("\n{failure}"),
    }
}
