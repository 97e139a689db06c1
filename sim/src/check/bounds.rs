//! `out-of-bounds`: an access leaves its buffer, slice or array, or a store lands in a gap.
//!
//! It misses an overrun of a slice by a matrix load or a copy, which are checked only against the
//! whole buffer or array.

use super::event::Access;
use super::log::{Key, Log, Wording};
use crate::lanes::Lanes;
use crate::memory::{Pointer, Storage, state};
use crate::report::HazardKind;

/// Checks each lane against its region and its slice. It gives the lanes that stay in the region.
#[inline]
pub fn check(access: &Access<'_>, log: &mut Log) -> Lanes {
    if fits(access, access.furthest) && !access.furthest.is_outside_slice() {
        return access.lanes;
    }
    check_each_lane(access, log)
}

#[inline]
fn fits(access: &Access<'_>, pointer: Pointer) -> bool {
    pointer.offset() + access.size <= access.window.size
}

#[cold]
fn check_each_lane(access: &Access<'_>, log: &mut Log) -> Lanes {
    let inside = access.lanes.matching(|lane| fits(access, access.pointer(lane)));
    let window = access.window;
    if let Some(lane) = (access.lanes - inside).into_iter().next() {
        let length = window.size / window.item_size.max(1);
        let first_outside = access.pointer(lane).offset().max(length * window.item_size);
        report(access, lane, log, || {
            format!("{} is outside {window}, whose length is {length}", window.item(first_outside))
        });
    }
    if let Some(lane) = inside.into_iter().find(|&lane| access.pointer(lane).is_outside_slice()) {
        report(access, lane, log, || {
            format!("{} is outside the slice that it is reached through", access.item(lane))
        });
    }
    inside
}

/// Checks lanes that loaded undefined bytes of a buffer. It gives those that it reports.
///
/// A load from a gap is no fault until its value is used. Nor is a load of the binding's very last
/// item, where a masked read clamps its index to.
#[cold]
pub fn check_undefined_load(
    access: &Access<'_>,
    lanes: Lanes,
    storage: &Storage,
    log: &mut Log,
) -> Lanes {
    let overruns = lanes.matching(|lane| {
        let is_clamped = access.pointer(lane).offset() + 2 * access.size > access.window.size;
        storage.states[access.address(lane)] & state::MARGIN != 0 && !is_clamped
    });
    if let Some(lane) = overruns.into_iter().next() {
        report(access, lane, log, || {
            format!("{} is past the last cell of {}", access.item(lane), access.window)
        });
    }
    overruns
}

/// Reports a lane whose store touched a gap or a margin.
#[cold]
pub fn report_stray_store(access: &Access<'_>, lane: usize, storage: &Storage, log: &mut Log) {
    let window = access.window;
    report(access, lane, log, || {
        let states = &storage.states[access.address(lane)..][..access.size];
        let stray = states.iter().position(|state| state & state::NO_CELL != 0).unwrap_or(0);
        let item = window.item(access.pointer(lane).offset() + stray);
        if states[stray] & state::GAP != 0 {
            format!("a store to {item} lands in a gap between the cells of {window}")
        } else {
            format!("{item} is past the last cell of {window}")
        }
    });
}

#[cold]
fn report(access: &Access<'_>, lane: usize, log: &mut Log, message: impl FnOnce() -> String) {
    let key = Key::at(HazardKind::OutOfBounds, access.actor.site).in_region(access.window.region);
    log.add(key, || Wording { message: message(), marks: vec![access.mark(lane)], help: None });
}
