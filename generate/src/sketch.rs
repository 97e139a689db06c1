//! The choices about a kernel that several steps of a draw must know of, and so are made first.

use tilecheck_interp::model::{Accumulator, Capabilities, Delivery, Fragment, Op, Role};

use crate::{Draw, Family};

/// What kind of kernel is being drawn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sketch {
    /// The family whose axes and schedule it takes.
    pub shape: Family,
    pub op: Op,
    /// Its matrix instruction.
    pub fragment: Option<Fragment>,
    /// The instructions that one leaf runs along the sum.
    pub leaf_steps: u64,
    /// Whether an input is packed or has scales.
    pub is_quantised: bool,
    /// Whether an input is a pool of pages.
    pub is_paged: bool,
    /// How the lhs, the rhs and the output are delivered.
    deliveries: [Delivery; 3],
}

impl Sketch {
    /// Draws a sketch for `family`. There is none if the device lacks what the family needs.
    pub fn draw(family: Family, device: &Capabilities, draw: &Draw) -> Option<Self> {
        let fragment = fragment(family, device, draw);
        if family == Family::TensorCore && fragment.is_none() {
            return None;
        }
        let op = if fragment.is_some() { Op::SumProd } else { family.op(draw) };
        let instruction = fragment.map(|fragment| fragment.instruction);
        if instruction == Some(Accumulator::Wgmma) {
            return Some(Self::warpgroup(fragment, draw));
        }

        let shape = family.shape(draw);
        let is_quantised = draw.sticky("quantised", family.quantised_percent());
        let is_paged = shape.has_plain_matrices() && draw.sticky("paged", family.paged_percent());
        let is_deep = instruction == Some(Accumulator::Mma) && draw.sticky("deep", 35);
        let leaf_steps = match (is_deep, is_quantised) {
            (false, _) => 1,
            (true, false) => draw.sticky_pick("leaf steps", &[(3, 2), (1, 3), (3, 4)]),
            // Each unit's quarter of the leaf must hold a whole block of 16 values.
            (true, true) => 4,
        };
        let mut sketch = Self {
            shape,
            op,
            fragment,
            leaf_steps,
            is_quantised,
            is_paged,
            deliveries: [Delivery::Sync; 3],
        };
        sketch.deliveries = sketch.draw_deliveries(device, draw);
        Some(sketch)
    }

    /// A product under the warpgroup instruction, which reads plain matrices that TMA has staged.
    fn warpgroup(fragment: Option<Fragment>, draw: &Draw) -> Self {
        let shapes = [(4, Family::Matmul), (1, Family::SplitK), (1, Family::StreamK)];
        let store = draw.sticky_pick("store", &[(4, Delivery::Sync), (1, Delivery::Tma)]);
        Self {
            shape: draw.sticky_pick("shape", &shapes),
            op: Op::SumProd,
            fragment,
            leaf_steps: 1,
            is_quantised: false,
            is_paged: false,
            deliveries: [Delivery::Tma, Delivery::Tma, store],
        }
    }

    fn draw_deliveries(&self, device: &Capabilities, draw: &Draw) -> [Delivery; 3] {
        let has_tma = device.tma && self.shape.has_plain_matrices();
        let loads = [
            (88, Delivery::Sync),
            (if device.async_copy { 6 } else { 0 }, Delivery::Async),
            (if has_tma { 10 } else { 0 }, Delivery::Tma),
        ];
        let load = draw.sticky_pick("load", &loads);
        let [lhs, rhs] = draw.sticky_pick(
            "delivered inputs",
            &[(3, [load, load]), (1, [load, Delivery::Sync]), (1, [Delivery::Sync, load])],
        );
        let stores_boxes = has_tma && draw.sticky("store", 6);
        [lhs, rhs, if stores_boxes { Delivery::Tma } else { Delivery::Sync }]
    }

    pub fn delivery(&self, role: Role) -> Delivery {
        self.deliveries[role.input_index().unwrap_or(2)]
    }

    pub fn is_warpgroup(&self) -> bool {
        self.fragment.is_some_and(|fragment| fragment.instruction == Accumulator::Wgmma)
    }

    /// Whether each operand must hold each of its axes in a dimension of its own.
    pub fn needs_bare_axes(&self) -> bool {
        self.deliveries.contains(&Delivery::Tma)
    }
}

/// The matrix instruction, if the kernel is to use one. A few kernels of every family do.
fn fragment(family: Family, device: &Capabilities, draw: &Draw) -> Option<Fragment> {
    /// A wider instruction has too many terms for a sweep's case.
    const MOST_COLUMNS: u32 = 64;
    if !draw.sticky("fragments", family.fragment_percent()) {
        return None;
    }
    // A device lists many more shapes of `wgmma` than of the others, so this is chosen first.
    let wants_a_warpgroup = family == Family::TensorCore && draw.sticky("warpgroup", 15);
    let suits = |each: &&Fragment| {
        (each.instruction == Accumulator::Wgmma) == wants_a_warpgroup
            && each.shape[1] <= MOST_COLUMNS
    };
    let offered: Vec<_> = device.fragments.iter().filter(suits).map(|&each| (1, each)).collect();
    (!offered.is_empty()).then(|| draw.sticky_pick("fragment", &offered))
}
