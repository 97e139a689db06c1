//! How a finding is recognised: a condition on the case, and the symptoms that follow from it.

use tilecheck_interp::model::Word;
use tilecheck_interp::point::Point;
use tilecheck_interp::{Kind, Plan};
use tilecheck_kernels::{Backend, Damage};
use tilecheck_sim::HazardKind;

use crate::probe::DeviceInfo;
use crate::symptom::Symptom;

/// A condition under which a finding's fault is reached, and every symptom that it then has.
#[derive(Debug)]
pub(super) struct Sign {
    /// The condition. A sweep asks it of every case, so it reads only the case's structure.
    pub when: fn(&Plan, &DeviceInfo) -> bool,
    pub shows: &'static [Shows],
}

impl Sign {
    /// Whether a case meets the condition, on a device where some symptom of it can be seen.
    pub fn applies(&self, plan: &Plan, device: &DeviceInfo) -> bool {
        self.shows.iter().any(|shows| shows.is_visible_on(device)) && (self.when)(plan, device)
    }
}

/// One symptom that a finding can have.
#[derive(Clone, Copy, Debug)]
pub(super) enum Shows {
    /// The DSL's own rules give a wrong answer, of one of these kinds. The interpreter predicts
    /// that answer, so a device that gives another one has a new fault.
    Diagnosis(&'static [Kind]),
    /// Wrong values in those cells of the space for which this holds.
    WrongCells(fn(&Plan, &Cell) -> bool),
    /// Changed cells of the output's buffer that lie outside the space.
    CellsPastTheSpace,
    /// An output that is just as it was before the launch.
    NeverRan,
    /// Two launches that give different bits.
    Unsteady,
    /// A write in a gap or a margin of the output.
    OutputOverrun,
    /// A write in a margin of a workspace, a relay's carry or a last arrival's slots.
    WorkspaceOverrun,
    /// A hazard of one of these kinds, which only the simulator sees. Those that a diagnosis
    /// predicts are no symptoms of their own.
    Hazard(&'static [HazardKind]),
    /// A compiler or a driver that fails with this in its message.
    Crash(&'static str),
    /// A launch that CUDA or the CPU ends for an address outside every allocation. Vulkan clamps
    /// such an access to a buffer.
    IllegalAddress,
    /// A launch that CUDA ends for a misaligned address.
    MisalignedAddress,
    /// A panic of the DSL with this in its message.
    Panic(&'static str),
    /// A kernel that does not end.
    Hang,
    /// A compilation that takes minutes. That fails nothing, and sweeps only steer round it.
    SlowCompilation,
}

/// A wrong cell of the space.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    /// Its position along each of the output's axes.
    pub point: Point,
    /// What the device left in it.
    pub found: Word,
    /// What it held before the launch.
    pub before: Word,
}

/// Wrong values in any cell of the space, for a fault that can reach them all.
pub(super) const ANY_CELL: Shows = Shows::WrongCells(|_, _| true);

/// What the simulator reports where a fault skips cells of a workspace, a carry or a slot, which
/// then reach the output.
pub(super) const UNWRITTEN_SCRATCH: Shows = Shows::Hazard(&[HazardKind::Uninitialised]);

/// Whether a device is the simulator.
pub(super) fn is_simulated(device: &DeviceInfo) -> bool {
    device.backend == Backend::Sim
}

impl Shows {
    fn is_visible_on(self, device: &DeviceInfo) -> bool {
        match self {
            Self::Hazard(_) => is_simulated(device),
            Self::IllegalAddress => matches!(device.backend, Backend::Cuda | Backend::Cpu),
            Self::MisalignedAddress => device.backend == Backend::Cuda,
            Self::Diagnosis(_)
            | Self::WrongCells(_)
            | Self::CellsPastTheSpace
            | Self::NeverRan
            | Self::Unsteady
            | Self::OutputOverrun
            | Self::WorkspaceOverrun
            | Self::Crash(_)
            | Self::Panic(_)
            | Self::Hang
            | Self::SlowCompilation => true,
        }
    }

    /// Whether `symptom` is this one. Wrong values never are: each cell is asked about by itself.
    pub fn is(self, symptom: &Symptom) -> bool {
        match self {
            Self::Diagnosis(kinds) => {
                matches!(symptom, Symptom::Diagnosis(kind) if kinds.contains(kind))
            }
            Self::Hazard(kinds) => matches!(symptom, Symptom::Hazard(kind) if kinds.contains(kind)),
            Self::Crash(text) => matches!(symptom, Symptom::Crash(said) if said.contains(text)),
            Self::IllegalAddress => {
                Self::Crash("status 700").is(symptom) || Self::Crash("SIGSEGV").is(symptom)
            }
            Self::MisalignedAddress => Self::Crash("status 716").is(symptom),
            Self::Panic(text) => matches!(symptom, Symptom::Panic(said) if said.contains(text)),
            Self::NeverRan => matches!(symptom, Symptom::NeverRan),
            Self::Unsteady => {
                matches!(symptom, Symptom::Unsteady | Symptom::Damage(Damage::Relaunch))
            }
            Self::OutputOverrun => matches!(symptom, Symptom::Damage(Damage::Margin(_))),
            Self::WorkspaceOverrun => matches!(symptom, Symptom::Damage(Damage::Workspace)),
            Self::Hang => matches!(symptom, Symptom::Hang),
            Self::WrongCells(_) | Self::CellsPastTheSpace | Self::SlowCompilation => false,
        }
    }

    /// Whether this covers a wrong cell, which is `None` if it lies outside the space.
    pub fn reaches(self, plan: &Plan, cell: Option<&Cell>) -> bool {
        match cell {
            Some(cell) => matches!(self, Self::WrongCells(reaches) if reaches(plan, cell)),
            None => matches!(self, Self::CellsPastTheSpace),
        }
    }
}
