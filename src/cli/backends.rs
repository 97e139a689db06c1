//! Opens the backends that a command names, or those that it uses when none is named.

use tilecheck_kernels::{Backend, DeviceChoice, OpenError, StandIn};

use super::{Console, args};
use crate::sweep::Missing;
use crate::worker::{Spawn, Worker};

impl args::Devices {
    /// The backends that `--backend` names. There are none if it is left out, or has `all`.
    fn named(&self) -> Vec<Backend> {
        let named: Option<Vec<_>> = self.backend.iter().map(|choice| choice.0).collect();
        named.unwrap_or_default()
    }

    pub fn names(&self, backend: Backend) -> bool {
        self.named().contains(&backend)
    }

    /// The backends that are named, or else `usual`. The simulator comes last.
    pub(super) fn chosen(
        &self,
        console: &Console,
        usual: impl Iterator<Item = Backend>,
    ) -> Vec<Backend> {
        let mut backends = self.named();
        if backends.is_empty() {
            backends.extend(usual);
        }
        backends.sort_by_key(|&backend| (backend == Backend::Sim, backend));
        backends.dedup();
        if self.profile.is_some() && !backends.contains(&Backend::Sim) {
            console.warn("note: `--profile` applies only to `sim`, which is not used");
        }
        backends
    }

    pub fn open(&self, spawn: &Spawn, backend: Backend) -> Result<Worker, OpenError> {
        let device = match self.profile {
            Some(profile) if backend == Backend::Sim && cfg!(feature = "sim") => {
                DeviceChoice::Simulated(StandIn::Profile(profile))
            }
            Some(_) | None => DeviceChoice::Default(backend),
        };
        Worker::open(spawn.clone(), device, self.timeout)
    }

    /// Tells of the backends that did not open. One is required if it was named, or if all are
    /// missing.
    pub(super) fn missing(
        &self,
        console: &Console,
        errors: Vec<(Backend, OpenError)>,
        any_opened: bool,
    ) -> Vec<Missing> {
        let mut missing = Vec::new();
        for (backend, error) in errors {
            console.warn(&format!("note: {backend} has no device: {error}"));
            let required = self.names(backend) || !any_opened;
            missing.push(Missing { backend, reason: error.to_string(), required });
        }
        missing
    }
}
