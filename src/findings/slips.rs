//! Findings.

use super::Finding;

pub(super) const FINDINGS: &[Finding] = &[];
