//! Decides which finding, if any, accounts for a failed launch.

use std::cmp::Reverse;

use tilecheck_generate::obligation::{self, Obligation};
use tilecheck_interp::Plan;
use tilecheck_interp::model::Tensor;

use super::catalogue::all;
use super::finding::{Class, Finding};
use super::sign::{Cell, Shows, Sign};
use crate::probe::DeviceInfo;
use crate::symptom::Symptom;

/// The findings whose condition a case meets on a device.
pub fn matching(plan: &Plan, device: &DeviceInfo) -> impl Iterator<Item = &'static Finding> {
    all().filter(|finding| finding.signs.iter().any(|sign| sign.applies(plan, device)))
}

/// The finding by which a case would never end on a device.
pub fn hang(plan: &Plan, device: &DeviceInfo) -> Option<&'static Finding> {
    first_showing(plan, device, |shows| matches!(shows, Shows::Hang))
}

/// The finding by which a case could take minutes to compile for a device.
pub fn stall(plan: &Plan, device: &DeviceInfo) -> Option<&'static Finding> {
    first_showing(plan, device, |shows| matches!(shows, Shows::SlowCompilation))
}

fn first_showing(
    plan: &Plan,
    device: &DeviceInfo,
    is_wanted: fn(&Shows) -> bool,
) -> Option<&'static Finding> {
    let fits = |sign: &Sign| sign.shows.iter().any(is_wanted) && sign.applies(plan, device);
    all().find(|finding| finding.signs.iter().any(fits))
}

/// The finding that best accounts for a failed launch, provided that every symptom and every wrong
/// cell is accounted for by some finding whose condition the case meets.
pub fn recognise(
    plan: &Plan,
    device: &DeviceInfo,
    symptoms: &[Symptom],
) -> Option<&'static Finding> {
    if symptoms.is_empty() {
        return None;
    }
    let suspects = suspects(plan, device);
    let mut fits = vec![Fit::default(); suspects.len()];
    for symptom in symptoms {
        let shares = match *symptom {
            Symptom::WrongValues { cells, found, before } => {
                cell_shares(plan, &suspects, cells, found, before)?
            }
            _ => whole_shares(&suspects, symptom)?,
        };
        for (fit, share) in fits.iter_mut().zip(shares) {
            fit.add(share);
        }
    }
    let ranked = suspects.iter().zip(fits).enumerate();
    let best = ranked.max_by_key(|&(order, (suspect, fit))| {
        // Between equal fits, a misuse is named only if nothing else explains the failure.
        (fit, suspect.finding.class != Class::Misuse, Reverse(order))
    });
    best.map(|(_, (suspect, _))| suspect.finding)
}

/// A finding whose condition a case meets, and the symptoms that it can have there.
struct Suspect {
    finding: &'static Finding,
    shows: Vec<Shows>,
}

fn suspects(plan: &Plan, device: &DeviceInfo) -> Vec<Suspect> {
    // A buffer that is longer than a dynamic axis mostly does no harm, and the misuse that it is
    // stands as a suspect beside the others.
    let author_is_blameless =
        obligation::broken(plan).all(|broken| broken == Obligation::DynamicOutputExtent);
    let mut suspects = Vec::new();
    for finding in all() {
        let is_eligible =
            |sign: &&Sign| author_is_blameless || stands_despite_mistakes(finding, sign);
        let signs =
            finding.signs.iter().filter(is_eligible).filter(|sign| sign.applies(plan, device));
        let shows: Vec<Shows> = signs.flat_map(|sign| sign.shows).copied().collect();
        if !shows.is_empty() {
            suspects.push(Suspect { finding, shows });
        }
    }
    suspects
}

/// Whether a sign holds even in a case that breaks an obligation, since it blames upstream for no
/// wrong value. It is that of a misuse, of a wrong schedule that upstream fails to refuse, or of a
/// panic, whose message says where it comes from.
fn stands_despite_mistakes(finding: &Finding, sign: &Sign) -> bool {
    let is_diagnosed = sign.shows.iter().any(|shows| matches!(shows, Shows::Diagnosis(_)));
    let only_panics = sign.shows.iter().all(|shows| matches!(shows, Shows::Panic(_)));
    finding.class == Class::Misuse
        || (finding.class == Class::MissingRefusal && is_diagnosed)
        || only_panics
}

/// How much of one symptom a finding accounts for.
#[derive(Clone, Copy)]
enum Share {
    Whole,
    /// This many of the wrong cells, which are not all of them.
    Cells(usize),
    Nothing,
}

/// How much of a failure a finding accounts for. The greater fits better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    whole_symptoms: usize,
    further_cells: usize,
}

impl Fit {
    fn add(&mut self, share: Share) {
        match share {
            Share::Whole => self.whole_symptoms += 1,
            Share::Cells(cells) => self.further_cells += cells,
            Share::Nothing => {}
        }
    }
}

/// Each suspect's share of a symptom that has no parts, or `None` if none of them has it.
fn whole_shares(suspects: &[Suspect], symptom: &Symptom) -> Option<Vec<Share>> {
    let has = |suspect: &Suspect| suspect.shows.iter().any(|shows| shows.is(symptom));
    if !suspects.iter().any(has) {
        return None;
    }
    let share = |suspect| if has(suspect) { Share::Whole } else { Share::Nothing };
    Some(suspects.iter().map(share).collect())
}

/// Each suspect's share of the wrong `cells`, or `None` if some cell is out of the reach of all.
fn cell_shares(
    plan: &Plan,
    suspects: &[Suspect],
    cells: &[u64],
    found: &Tensor,
    before: &Tensor,
) -> Option<Vec<Share>> {
    let mut counts = vec![0; suspects.len()];
    for &index in cells {
        let point = plan
            .point_of(index)
            .filter(|point| plan.kept.iter().all(|&axis| point[axis] < plan.extents[axis]));
        let cell = point.map(|point| Cell {
            point,
            found: found.words()[index as usize],
            before: before.words()[index as usize],
        });
        let mut is_reached = false;
        for (suspect, count) in suspects.iter().zip(&mut counts) {
            if suspect.shows.iter().any(|shows| shows.reaches(plan, cell.as_ref())) {
                *count += 1;
                is_reached = true;
            }
        }
        if !is_reached {
            return None;
        }
    }
    let share = |count| if count == cells.len() { Share::Whole } else { Share::Cells(count) };
    Some(counts.into_iter().map(share).collect())
}
