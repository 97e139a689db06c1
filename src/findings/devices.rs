//! Findings that belong to one backend or one driver.

use tilecheck_kernels::Backend;

use super::{Finding, Shows};

pub(super) const FINDINGS: &[Finding] = &[Finding {
    name: "fragment-load-misaligned",
    summary: "a fragment is loaded from rows that are not aligned to 16 bytes, which nothing checks, and the launch faults",
    shows: Shows::Crash("status 716"),
    condition: |plan, device| device.backend == Backend::Cuda && plan.has_fragments(),
}];
