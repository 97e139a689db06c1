//! Takes a check through its backends: the real devices first, and then the simulator.

use proptest::strategy::Strategy;
use tilecheck_interp::model::Type;
use tilecheck_kernels::{Backend, OpenError, StandIn};
use tilecheck_sim::Profile;

use super::devices::Devices;
use super::error::CheckError;
use super::examiner::Examiner;
use super::outcome::Outcome;
use super::search::Search;
use crate::probe::Probe;
use crate::worker::{Spawn, Worker};

/// Opens a real device. One that the user did not name must also survive a probe, since a driver
/// that cannot run that would get any kernel blamed.
fn open<E, S>(search: &Search<E, S>, spawn: &Spawn, backend: Backend) -> Result<Worker, OpenError> {
    let mut worker = Worker::open(spawn.clone(), backend, search.settings.timeout)?;
    let is_named = search.settings.backend.is_some();
    if !is_named && !worker.probe(|probe| probe == Probe::Float(Type::F32)) {
        return Err(OpenError::Driver(format!("{} crashes on tilecheck's own probe", worker.info)));
    }
    Ok(worker)
}

/// What the simulator stands in for: the profile that the user names, or else the real devices
/// that the kernel ran on, or else every profile.
fn stand_ins(profile: Option<Profile>, mirrors: Vec<StandIn>) -> Vec<StandIn> {
    match profile {
        Some(profile) => vec![StandIn::Profile(profile)],
        None if mirrors.is_empty() => Profile::ALL.map(StandIn::Profile).into(),
        None => mirrors,
    }
}

/// Searches each backend in turn, up to the first failure.
pub(super) fn search_each<E: Examiner, S: Strategy<Value = E::Drawn>>(
    search: &Search<E, S>,
    spawn: &Spawn,
    outcome: &mut Outcome<E::Case>,
) -> Result<(), CheckError> {
    let settings = search.settings;
    let backends: Vec<_> = match settings.backend {
        Some(Backend::Custom) => vec![Backend::Custom],
        Some(named) if Backend::linked().any(|linked| linked == named) => vec![named],
        Some(named) => return Err(CheckError::Open(named, OpenError::NotLinked(named))),
        None => Backend::linked().collect(),
    };

    let mut mirrors = Vec::new();
    for &backend in backends.iter().filter(|&&backend| backend != Backend::Sim) {
        let worker = match open(search, spawn, backend) {
            Ok(worker) => worker,
            Err(error) if settings.backend.is_some() => {
                return Err(CheckError::Open(backend, error));
            }
            Err(error) => {
                outcome.unused.insert(backend, error.to_string());
                continue;
            }
        };
        let mirror = worker.stand_in.clone();
        search.run(Devices::real(worker, spawn, settings), outcome)?;
        if outcome.failure.is_some() {
            return Ok(());
        }
        if outcome.backends.last().is_some_and(|used| used.agreed() > 0) {
            mirrors.push(mirror);
        }
    }

    if backends.contains(&Backend::Sim) {
        let stand_ins = stand_ins(settings.profile, mirrors);
        search.run(Devices::simulated(stand_ins, spawn, settings), outcome)?;
    }
    if outcome.backends.is_empty() { Err(CheckError::NoBackend) } else { Ok(()) }
}
