//! Finds a device's arithmetic by launching kernels on it, never from its name.
//!
//! Each probe runs a small case, and looks for the profile under which the interpreter gives the
//! device's bits. If there is none, the comparisons that need it fall back to `exact-data`.

mod arithmetic;
mod info;
mod samples;

pub use info::DeviceInfo;
use serde::{Deserialize, Serialize};
use tilecheck_interp::Plan;
use tilecheck_interp::model::{Fragment, Type};
use tilecheck_kernels::{Backend, Device};

/// One thing to find out. Each costs a kernel's compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Probe {
    Float(Type),
    Literal,
    Atomic,
    Plane,
    LoopLimit,
    TensorCores(Fragment),
    Contraction,
}

impl std::fmt::Display for Probe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Float(ty) => write!(f, "{ty} arithmetic"),
            Self::Literal => f.write_str("sums that start from zero"),
            Self::Contraction => f.write_str("fused scales"),
            Self::Atomic => f.write_str("atomic adds"),
            Self::Plane => f.write_str("folds across a plane"),
            Self::LoopLimit => f.write_str("long loops"),
            Self::TensorCores(fragment) => write!(
                f,
                "{} from {} into {}",
                fragment.instruction, fragment.input, fragment.accumulator
            ),
        }
    }
}

impl Probe {
    /// Every probe that applies to a device, in the order that they are made.
    pub fn all(device: &DeviceInfo) -> Vec<Self> {
        if device.backend == Backend::Sim {
            return Vec::new();
        }
        let capabilities = &device.capabilities;
        let floats = capabilities.types.iter().copied().filter(|ty| ty.is_float());
        let mut probes: Vec<_> = floats.map(Self::Float).collect();
        probes.extend([Self::Literal, Self::Contraction]);
        if capabilities.atomic_add.contains(&Type::F32) {
            probes.push(Self::Atomic);
        }
        if capabilities.plane > 1 && !device.plane_varies {
            probes.push(Self::Plane);
        }
        if device.backend.is_wgpu() {
            probes.push(Self::LoopLimit);
        }
        // One shape of each instruction is probed: the one with the most products.
        let mut fragments = capabilities.fragments.clone();
        fragments.sort_by_key(|each| {
            (each.input, each.accumulator, each.instruction, std::cmp::Reverse(each.shape[2]))
        });
        fragments.dedup_by_key(|each| (each.input, each.accumulator, each.instruction));
        probes.extend(fragments.into_iter().map(Self::TensorCores));
        probes
    }

    /// Whether its result bears on a plan.
    pub fn bears_on(self, plan: &Plan) -> bool {
        match self {
            Self::Float(ty) => {
                let is_decoded_to = plan.case().inputs().any(|(_, it)| it.stage_type == Some(ty));
                is_decoded_to || [Type::F32, plan.sum_type, plan.out.ty].contains(&ty)
            }
            Self::Literal => true,
            Self::Contraction => plan.is_quantised(),
            Self::Atomic => plan.case().kernel.combine.adds_in_any_order(),
            Self::Plane => plan.unit_share.reduces(),
            Self::LoopLimit => plan.terms() > 1 << 10,
            Self::TensorCores(fragment) => {
                (fragment.instruction, fragment.input, fragment.accumulator)
                    == (
                        plan.case().kernel.accumulator,
                        plan.inputs[0].reader.gives(),
                        plan.sum_type,
                    )
            }
        }
    }

    /// Runs the probe, and records what it finds in `info`.
    pub fn run(self, device: &Device, info: &mut DeviceInfo) {
        let found = match self {
            Self::Float(Type::F32) => arithmetic::single(device, info),
            Self::Float(ty) => arithmetic::half(device, info, ty),
            Self::Literal => arithmetic::literal(device, info),
            Self::Contraction => arithmetic::contraction(device, info),
            Self::Atomic => arithmetic::atomic(device, info),
            Self::Plane => arithmetic::plane(device, info),
            Self::LoopLimit => arithmetic::loop_limit(device, info),
            Self::TensorCores(fragment) => arithmetic::tensor_cores(device, info, fragment),
        };
        if let Err(error) = found {
            self.failed(info, &error.to_string());
        }
    }

    /// Records that the probe found nothing.
    pub fn failed(self, info: &mut DeviceInfo, why: &str) {
        let effect = match self {
            Self::Plane if !info.capabilities.plane_ops => "cases that need them are unsupported",
            Self::LoopLimit | Self::Atomic | Self::Contraction => "the default is assumed",
            Self::Float(_) | Self::Literal | Self::Plane | Self::TensorCores(_) => {
                "cases that depend on it use exact-data"
            }
        };
        info.notes.push(format!("the probe of {self} {why}; {effect}"));
    }
}
