//! `misaligned`: an access breaks the device's rule of alignment.
//!
//! A buffer's address is its handle's offset in an aligned allocation. A shared array is taken to
//! start on 16 bytes, or on what it was declared with if that is more.

use super::event::{Access, Actor, Home, Window};
use super::log::{Key, Log, Wording};
use crate::report::{HazardKind, Severity};

/// The most that a scalar or a vector must be aligned to.
const WIDEST_ACCESS: usize = 16;

/// What an instruction needs of an address.
#[derive(Clone, Copy, Debug)]
pub struct Rule {
    /// What needs it, as the subject of a sentence.
    pub subject: &'static str,
    pub multiple: usize,
    pub severity: Severity,
}

impl Rule {
    pub const fn new(subject: &'static str, multiple: usize) -> Self {
        Self { subject, multiple, severity: Severity::Hazard }
    }
}

/// Checks a load or a store of a scalar or a vector, which must be aligned to its own size.
#[inline]
pub fn check(access: &Access<'_>, log: &mut Log) {
    // Offsets are multiples of the size that is indexed by, so only a buffer's start can be off.
    let multiple = (1 << access.size.trailing_zeros()).min(WIDEST_ACCESS);
    if access.window.alignment < multiple {
        let lane = access.lanes.lowest();
        let rule = Rule::new("an access of this size", multiple);
        check_address(
            &access.actor,
            lane,
            &access.window,
            access.pointer(lane).offset(),
            rule,
            log,
        );
    }
}

/// A fragment's load or store.
#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    /// The bytes to its first row, and from each row to the next.
    pub offset: usize,
    pub stride: usize,
    pub element_size: usize,
    pub is_factor: bool,
    pub is_row_major: bool,
}

/// Checks where a fragment's rows start.
///
/// CUDA asks for multiples of 16 bytes. Its instructions need that only of 16-bit factors in shared
/// memory, and otherwise move at most two elements at once, so what they take is only a note.
pub fn check_fragment(actor: &Actor, window: &Window<'_>, fragment: Fragment, log: &mut Log) {
    let Fragment { offset, stride, element_size, is_factor, is_row_major } = fragment;
    let is_half_factor = is_factor && element_size == 2;
    let needed = if is_half_factor && window.home == Home::Shared {
        WIDEST_ACCESS
    } else if is_half_factor || (!is_factor && is_row_major) {
        2 * element_size
    } else {
        element_size
    };
    for (multiple, severity) in [(needed, Severity::Hazard), (WIDEST_ACCESS, Severity::Note)] {
        let rule = Rule { subject: "each row of a matrix fragment", multiple, severity };
        let rows = [offset, offset + stride];
        if !rows.into_iter().all(|row| check_address(actor, 0, window, row, rule, log)) {
            return;
        }
    }
}

/// Checks one address against a rule, and says whether it holds.
pub fn check_address(
    actor: &Actor,
    lane: usize,
    window: &Window<'_>,
    offset: usize,
    rule: Rule,
    log: &mut Log,
) -> bool {
    let Rule { subject, multiple, severity } = rule;
    let is_shared = window.home == Home::Shared;
    let excess = (if is_shared { offset } else { window.start + offset }) % multiple;
    let is_underdeclared = is_shared && window.alignment < multiple;
    if excess == 0 && !is_underdeclared {
        return true;
    }
    let key = Key::at(HazardKind::Misaligned, actor.site).in_region(window.region);
    log.add(key.with_severity(severity), || {
        let fault = if excess == 0 {
            format!("{window} is not declared so")
        } else {
            format!("{} is {excess} bytes past one", window.item(offset))
        };
        Wording {
            message: format!("{subject} must start on a multiple of {multiple} bytes, and {fault}"),
            marks: vec![(actor.site, format!("{} uses it here", actor.unit(lane)))],
            help: is_underdeclared.then(|| {
                format!("declare it with `Shared::new_aligned_slice(length, {multiple}usize)`")
            }),
        }
    });
    false
}
