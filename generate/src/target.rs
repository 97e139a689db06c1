//! The device that cases are drawn for.

use tilecheck_interp::model::{Accumulator, Capabilities, Fragment, Profile, Type};

use crate::{Aim, Draw, Family, Route};

/// What cases are drawn for.
#[derive(Clone, Debug, Default)]
pub struct Target {
    /// What the device can run.
    pub capabilities: Capabilities,
    /// The device's arithmetic, which has the size of its plane.
    pub arithmetic: Profile,
}

impl Target {
    /// A device with every feature, for checks that need none.
    pub fn everything() -> Self {
        let mut device = Capabilities::default();
        device.types = vec![Type::F32, Type::I32, Type::F16, Type::Bf16];
        device.atomic_add = device.types.clone();
        device.shared_atomic_add = device.types.clone();
        device.device_sync = true;
        device.plane_ops = true;
        device.plane_sync = true;
        device.barriers = true;
        device.async_copy = true;
        device.tma = true;
        device.shared_memory = 49_152;
        let fragment = |instruction, input, shape| Fragment {
            instruction,
            input,
            accumulator: Type::F32,
            shape,
        };
        device.fragments = vec![
            fragment(Accumulator::Cmma, Type::F16, [16, 16, 16]),
            fragment(Accumulator::Mma, Type::Bf16, [16, 8, 16]),
            fragment(Accumulator::Mma, Type::Tf32, [16, 8, 8]),
            fragment(Accumulator::Wgmma, Type::F16, [64, 8, 16]),
        ];
        Self { capabilities: device, arithmetic: Profile::default() }
    }

    /// Whether the device can run any kernel of a family.
    pub fn runs(&self, family: Family) -> bool {
        let device = &self.capabilities;
        match family {
            Family::TensorCore => !device.fragments.is_empty(),
            Family::StreamK => device.device_sync || !device.atomic_add.is_empty(),
            Family::Conv1d
            | Family::Conv2d
            | Family::Conv3d
            | Family::Resize
            | Family::Pool
            | Family::Matmul
            | Family::SplitK
            | Family::Routed
            | Family::Grouped
            | Family::Scaled
            | Family::Paged => true,
        }
    }

    /// The families that the device can run.
    pub fn families(&self) -> Vec<Family> {
        Family::ALL.iter().copied().filter(|&family| self.runs(family)).collect()
    }

    /// What a sweep deals its kernels to, in turn: each family that the device can run, and then
    /// each route.
    pub fn aims(&self) -> Vec<Aim> {
        let device = &self.capabilities;
        let can_take = |route: &Route| match route {
            Route::Drain => true,
            Route::LastArrival => device.device_sync,
            // A cube waits for its turn in a loop.
            Route::Relay => device.device_sync && self.arithmetic.loop_limit.is_none(),
        };
        let routes = Route::ALL.iter().copied().filter(can_take).map(Aim::from);
        self.families().into_iter().map(Aim::from).chain(routes).collect()
    }

    /// One of the families that the device can run, by weight.
    pub fn family(&self, draw: &Draw) -> Family {
        let weighted: Vec<_> =
            self.families().into_iter().map(|family| (family.weight(), family)).collect();
        draw.sticky_pick("family", &weighted)
    }
}
