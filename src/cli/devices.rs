//! `tilecheck devices`: each backend's device, its features and its arithmetic.

use serde_json::json;
use tilecheck_kernels::Backend;

use super::{Console, Exit, args};
use crate::report;
use crate::worker::Spawn;

pub(super) fn devices(console: &Console, args: &args::Devices) -> Exit {
    let mut devices = Vec::new();
    let mut exit = Exit::Unchecked;
    for backend in args.chosen(console, Backend::BUILT_IN.iter().copied()) {
        match args.open(&Spawn::default(), backend) {
            Ok(mut worker) => {
                worker.probe(|_| true);
                console.text(|| report::device::description(&worker.info));
                devices.push(json!(worker.info));
                exit = Exit::Agree;
            }
            Err(error) => {
                console.text(|| format!("{backend}: no device: {error}\n"));
                devices.push(json!({ "backend": backend, "error": error.to_string() }));
            }
        }
    }
    console.object(|| json!({ "devices": devices }));
    exit
}
