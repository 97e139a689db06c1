//! Draws a batch's kernel and its cases, and steers them round the findings' conditions.
//!
//! A case that meets a condition may fail and be excused, so it is no evidence. Most batches redraw
//! until they meet none. A few, the visits, redraw until they meet one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tilecheck_interp::Plan;
use tilecheck_interp::model::Case;

use super::deal::{Batch, Purpose, Settings};
use crate::findings::{self, Finding};
use crate::generate::{Aim, Draw, DrawnKernel, Family, Target, Tier};
use crate::judge::{Options, Oracle, Subject};
use crate::probe::DeviceInfo;

/// The kernels that are drawn in search of one that suits a batch.
const KERNEL_DRAWS: u64 = 64;
/// The launches that are drawn in search of one that suits it.
const CASE_DRAWS: u64 = 12;

/// The names of the findings that are said to be fixed.
#[derive(Clone, Copy)]
pub struct Fixed<'a>(pub &'a BTreeSet<String>);

impl Fixed<'_> {
    pub fn has(self, finding: &Finding) -> bool {
        self.0.contains(finding.name)
    }

    /// The oracle for a case that meets the conditions of these findings.
    pub fn oracle(self, met: &[&Finding]) -> Oracle {
        if met.iter().any(|finding| self.has(finding)) { Oracle::Mended } else { Oracle::Dsl }
    }
}

/// What all the batches of a sweep are drawn from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub seed: u64,
    pub family: Option<Family>,
    pub settings: Settings,
}

impl Source {
    /// How the sweep's cases are checked.
    pub fn options(&self) -> Options {
        Options { comparison: self.settings.comparison, drawn: true, ..Options::default() }
    }

    pub fn fixed(&self) -> Fixed<'_> {
        Fixed(&self.settings.fixed)
    }

    /// What the turns go round on a device.
    pub fn aims(&self, device: &DeviceInfo) -> Vec<Aim> {
        let mut aims = target(device).aims();
        if let Some(family) = self.family {
            aims.retain(|aim| aim.family == family);
        }
        aims
    }
}

fn target(device: &DeviceInfo) -> Target {
    Target { capabilities: device.capabilities.clone(), arithmetic: device.arithmetic.clone() }
}

/// Which cases a kernel is drawn for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steering {
    /// Those that meet no condition, unless it is a fixed finding's.
    Clear,
    /// Those that meet the condition of a finding that stands.
    Known,
    /// Those that meet the condition of a fixed finding.
    Fixed,
    /// Any.
    Free,
}

/// A case, and the findings whose conditions it meets.
#[derive(Clone)]
pub struct DrawnCase {
    pub subject: Subject,
    pub met: Vec<&'static Finding>,
}

/// The kernel of a batch, from which each of its cases can be drawn by number.
pub struct BatchKernel<'a> {
    pub steering: Steering,
    source: &'a Source,
    device: &'a DeviceInfo,
    kernel: DrawnKernel,
    /// What seeds the kernel, and with a number each of its cases.
    key: [u64; 4],
}

impl<'a> BatchKernel<'a> {
    /// Draws the kernel of a batch. There is none if the device can run none.
    pub fn draw(source: &'a Source, batch: Batch, device: &'a DeviceInfo) -> Option<Self> {
        let aims = source.aims(device);
        let aim_of = |turn: u64| aims.get(turn.checked_rem(aims.len() as u64)? as usize).copied();
        let aim = aim_of(batch.turn)?;
        let target = target(device);
        let search = |steering, tier, aim_of_draw: &dyn Fn(u64) -> Aim| {
            (0..KERNEL_DRAWS).find_map(|redraw| {
                let key = [source.seed, batch.index, batch.attempt, redraw];
                let kernel =
                    DrawnKernel::draw(aim_of_draw(redraw), tier, &target, &mut Draw::new(&key));
                let Some(kernel) = kernel else { return Some(None) };
                let kernel = Self { steering, source, device, kernel, key };
                kernel.suitable_case(0, 0).is_some().then_some(Some(kernel))
            })?
        };
        let own_aim = |_| aim;
        let own_family = |_| Aim::from(aim.family);
        let each_aim = |redraw| aim_of(batch.turn + redraw).unwrap_or(aim);

        let usual = if source.settings.freely { Steering::Free } else { Steering::Clear };
        // The cases of an abandoned kernel go to an ordinary one.
        let purpose = if batch.attempt == 0 { batch.purpose } else { Purpose::Dynamic };
        let special = match purpose {
            Purpose::Dynamic => None,
            Purpose::Static => search(usual, Tier::Static, &own_aim),
            Purpose::Refusal => search(usual, Tier::Refused, &own_family),
            Purpose::Visit => search(Steering::Known, Tier::Dynamic, &each_aim),
            Purpose::Fixed => search(Steering::Fixed, Tier::Dynamic, &each_aim),
        };
        special
            .or_else(|| search(usual, Tier::Dynamic, &own_aim))
            .or_else(|| search(usual, Tier::Dynamic, &own_family))
            // If the conditions cover a whole family, its cases are drawn all the same, and the
            // report says that it has no evidence.
            .or_else(|| search(Steering::Free, Tier::Dynamic, &own_family))
    }

    pub fn family(&self) -> Family {
        self.kernel.family
    }

    /// The batch's case of this number.
    pub fn case(&self, number: u64) -> DrawnCase {
        let found = (0..CASE_DRAWS).find_map(|redraw| self.suitable_case(number, redraw));
        found.unwrap_or_else(|| {
            // The kernel was chosen for its first case, which is launched again on other data.
            let mut case = self.launch(0, 0);
            case.seed = self.launch(number, 0).seed;
            let plan = Plan::new(&case).ok();
            self.with_findings(case, plan.as_ref())
        })
    }

    fn launch(&self, number: u64, redraw: u64) -> Case {
        let key = [&self.key[..], &[number, redraw]].concat();
        self.kernel.launch(&mut Draw::new(&key))
    }

    fn with_findings(&self, case: Case, plan: Option<&Plan>) -> DrawnCase {
        let met: Vec<_> =
            plan.into_iter().flat_map(|plan| findings::matching(plan, self.device)).collect();
        let oracle = self.source.fixed().oracle(&met);
        DrawnCase { subject: Subject { oracle, ..case.into() }, met }
    }

    /// One draw of a case, if it is of the kind that the kernel is steered to.
    fn suitable_case(&self, number: u64, redraw: u64) -> Option<DrawnCase> {
        let case = self.launch(number, redraw);
        let plan = Plan::new(&case).ok();
        let drawn = self.with_findings(case, plan.as_ref());

        let meets_fixed = drawn.met.iter().any(|finding| self.source.fixed().has(finding));
        let meets_known = drawn.met.iter().any(|finding| !self.source.fixed().has(finding));
        if meets_fixed && meets_known {
            // Neither oracle is right for it: one expects the fixed fault, and one excuses nothing.
            return None;
        }
        let suits = match self.steering {
            Steering::Clear => !meets_known,
            Steering::Known => meets_known && !plan.is_some_and(|plan| is_slow(&plan, self.device)),
            Steering::Fixed => meets_fixed,
            Steering::Free => true,
        };
        suits.then_some(drawn)
    }
}

/// Whether a finding says that a case would hang the device, or take minutes to compile.
pub fn is_slow(plan: &Plan, device: &DeviceInfo) -> bool {
    findings::hang(plan, device).is_some() || findings::stall(plan, device).is_some()
}
