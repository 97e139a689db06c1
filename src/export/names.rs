//! The constants that name a case's axes in a test.

use itertools::Itertools;
use tilecheck_interp::model::{Axis, Space};
use tilecheck_kernels::general::SLAB;

/// The test's own constants.
const TAKEN: &[&str] = &[
    "LHS", "RHS", "OUT", "EXPECTED", "BOUNDS", "SLAB", "F32", "F16", "BF16", "TF32", "I32", "U32",
    "SELF",
];
/// What CubeCL's built-in variables start with, and the names that are made up here.
const TAKEN_PREFIXES: &[&str] = &["ABSOLUTE_", "CUBE_", "PLANE_", "UNIT_", "AXIS_", "LHS_", "RHS_"];
const LONGEST: usize = 24;

/// An axis is named in capitals, or by its number where that would be no safe identifier.
#[derive(Debug)]
pub struct Names(Vec<String>);

impl Names {
    pub fn new(space: &Space) -> Self {
        let mut names = Vec::new();
        for axis in space.axes() {
            let name = space[axis].name.to_ascii_uppercase();
            let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            let is_taken = TAKEN.contains(&name.as_str())
                || TAKEN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
                || names.contains(&name);
            let usable = is_identifier && !is_taken && name.len() <= LONGEST;
            names.push(if usable { name } else { format!("AXIS_{}", axis.0) });
        }
        Self(names)
    }

    pub fn axis(&self, axis: Axis) -> &str {
        if axis == SLAB { "SLAB" } else { &self.0[axis.index()] }
    }

    /// `&[M, N]`
    pub fn axes(&self, axes: &[Axis]) -> String {
        format!("&[{}]", axes.iter().map(|&axis| self.axis(axis)).join(", "))
    }

    /// `&[(M, 4), (N, 2)]`
    pub fn counts(&self, counts: &[(Axis, u64)]) -> String {
        let pair = |&(axis, count): &(Axis, u64)| format!("({}, {count})", self.axis(axis));
        format!("&[{}]", counts.iter().map(pair).join(", "))
    }
}
