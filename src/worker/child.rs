//! The worker's side: it owns the device, so that a driver's crash ends nothing but itself.

use std::io::Write;
use std::sync::mpsc;

use tilecheck_kernels::{Device, Kernel};

use super::protocol::{MARK, Reply, Request, Subject};
use crate::judge::{Court, Entry};
use crate::probe::DeviceInfo;

fn reply(reply: &Reply) {
    let line = serde_json::to_string(reply).map(|json| format!("\n{MARK}{json}\n"));
    if !line.is_ok_and(|line| std::io::stdout().write_all(line.as_bytes()).is_ok()) {
        std::process::abort();
    }
}

/// Gives its second argument the kernel for the subjects of one request.
pub type KernelFor<'a> = dyn Fn(&[Subject], &mut dyn FnMut(&dyn Kernel)) + 'a;

/// Answers requests until the parent ends. `own` says that the kernel is tilecheck's.
pub fn serve(own: bool, kernel_for: &KernelFor) -> ! {
    let (send, requests) = mpsc::channel();
    // The input closes when the parent ends, however it does. Aborting runs no driver's exit
    // handler, so it works while the device hangs.
    std::thread::spawn(move || {
        let mut lines = std::io::stdin().lines().map_while(Result::ok);
        lines.try_for_each(|line| send.send(serde_json::from_str::<Request>(&line).ok()?).ok());
        std::process::abort();
    });
    let mut open: Option<(Device, DeviceInfo)> = None;
    let busy = |busy| reply(&Reply::Busy(busy));
    for request in requests {
        match (request, &mut open) {
            (Request::Open(backend, known), _) => {
                let device = Device::open(backend)
                    .map(|device| (known.unwrap_or_else(|| DeviceInfo::unprobed(&device)), device));
                reply(&Reply::Device(device.clone().map(|(info, _)| info)));
                open = device.ok().map(|(info, device)| (device, info));
            }
            (Request::Probe(probe), Some((device, info))) => {
                probe.run(device, info);
                reply(&Reply::Device(Ok(info.clone())));
            }
            (Request::Check(subjects, options), Some((device, info))) => {
                kernel_for(&subjects, &mut |kernel| {
                    let entries: Vec<_> = subjects
                        .iter()
                        .map(|subject| Entry { case: &subject.case, thorough: true })
                        .collect();
                    reply(&match (Court { device, info, kernel, own, busy: &busy })
                        .judge(&entries, options)
                    {
                        Ok(judged) => {
                            Reply::Judged(judged.into_iter().map(|each| each.judgement).collect())
                        }
                        Err(failure) => Reply::Lost(failure.to_string()),
                    });
                })
            }
            (Request::Sweep(batch, cases, chunk), Some((device, info))) => {
                kernel_for(&[], &mut |kernel| {
                    batch.run(
                        &Court { device, info, kernel, own, busy: &|_| {} },
                        cases.clone(),
                        chunk,
                        &reply,
                    );
                })
            }
            (_, None) => reply(&Reply::Lost("no device is open".into())),
        }
    }
    std::process::abort()
}
