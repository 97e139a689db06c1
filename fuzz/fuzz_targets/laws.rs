#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tilecheck_fuzz::run(
    tilecheck_fuzz::targets::laws::check,
    bytes
));
