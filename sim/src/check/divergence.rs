//! `divergent-barrier`: only some of the units that must reach a barrier or a plane's operation do.
//!
//! A unit that has ended counts as missing, as it does in WebGPU and Vulkan.

use super::event::Actor;
use super::log::{Key, Log, Wording};
use crate::lanes::Lanes;
use crate::report::{HazardKind, Severity};

const HELP: &str = "move it out of the branch or the loop that only some units take";

/// Checks that every lane that `needed` lists is `active` at an operation, which `subject` names.
pub fn check_lanes(
    actor: &Actor,
    subject: &str,
    [active, needed]: [Lanes; 2],
    severity: Severity,
    log: &mut Log,
) {
    let Some(missing) = (needed - active).into_iter().next() else { return };
    log.add(Key::at(HazardKind::DivergentBarrier, actor.site).with_severity(severity), || {
        let present = actor.unit(active.lowest());
        let label = format!("{present} is here, and unit {} is not", actor.first_unit + missing);
        Wording {
            message: format!(
                "only {} of a plane's {} units reach {subject}",
                active.len(),
                needed.len()
            ),
            marks: vec![(actor.site, label)],
            help: Some(HELP.to_owned()),
        }
    });
}

/// Reports a plane that waits at `subject` for a unit which never comes.
pub fn report_absent(waiting: &Actor, subject: &str, absent_unit: usize, log: &mut Log) {
    log.add(Key::at(HazardKind::DivergentBarrier, waiting.site), || {
        let label = format!("{} waits here, and unit {absent_unit} never comes", waiting.unit(0));
        Wording {
            message: format!("only some of the units that must reach {subject} do"),
            marks: vec![(waiting.site, label)],
            help: Some(HELP.to_owned()),
        }
    });
}

/// Reports two planes of a cube that wait at different barriers.
pub fn report_mismatch(one: &Actor, other: &Actor, severity: Severity, log: &mut Log) {
    let key = Key::at(HazardKind::DivergentBarrier, one.site).and(other.site);
    log.add(key.with_severity(severity), || Wording {
        message: "the units of a cube wait at different barriers".to_owned(),
        marks: [one, other]
            .map(|actor| (actor.site, format!("{} waits here", actor.unit(0))))
            .into(),
        help: Some("let every unit of the cube reach the same `sync_cube()`".to_owned()),
    });
}
