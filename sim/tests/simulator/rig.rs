//! Runs kernels with a planted fault, and their right twins.
//!
//! Such a kernel takes an input, an output and a comptime `fault`. Each line that its report should
//! name ends with `// here`.

use cubecl::prelude::*;
use cubecl::server::Handle;
use tilecheck_sim::{Config, Content, Declaration, Hazard, HazardKind, Place, Profile, Simulator};

/// The cells in the input and in the output.
pub const CELLS: usize = 1024;

/// The elements of margin after each.
const MARGIN: usize = 64;

const SEEDS: u64 = 8;

/// A simulator, with a declared input that counts from 1 and a declared output.
pub struct Rig {
    pub simulator: Simulator,
    pub client: Client,
    pub input: Handle,
    pub out: Handle,
}

impl Rig {
    pub fn new(config: Config) -> Self {
        let simulator = Simulator::new(config);
        let client = simulator.client();
        let values: Vec<_> = (1..=CELLS + MARGIN).map(|value| value as f32).collect();
        let input = client.create_from_slice(f32::as_bytes(&values));
        let out = client.create_from_slice(f32::as_bytes(&values));
        simulator.declare(&input, Declaration::new("input", 32, &[CELLS], &[1], Content::Given));
        simulator.declare(&out, Declaration::new("out", 32, &[CELLS], &[1], Content::Output));
        Self { simulator, client, input, out }
    }

    pub fn hopper() -> Self {
        Self::new(Config::new(Profile::Hopper))
    }

    pub fn output(&self) -> Vec<f32> {
        f32::from_bytes(&self.client.read_one(self.out.clone()).unwrap())[..CELLS].to_vec()
    }

    /// Counters that are zero.
    pub fn counters(&self) -> BufferArg {
        arg(&self.client.create_from_slice(&[0; 4 * CELLS]))
    }
}

/// The whole of a handle, as a buffer of 4-byte elements.
pub fn arg(handle: &Handle) -> BufferArg {
    // SAFETY: the length is the handle's own.
    unsafe { BufferArg::from_raw_parts(handle.clone(), handle.size_in_used() as usize / 4) }
}

pub fn rendered(hazards: &[Hazard]) -> String {
    hazards.iter().map(Hazard::render).collect()
}

fn is_marked(place: &Place) -> bool {
    let path = format!("{}/../{}", env!("CARGO_MANIFEST_DIR"), place.file);
    let source = std::fs::read_to_string(path).unwrap();
    source.lines().nth(place.line as usize - 1).unwrap().ends_with("// here")
}

/// On every seed, the fault is reported at the marked lines, and the twin is not accused.
pub fn assert_planted(kind: HazardKind, launch: impl Fn(&Rig, bool)) {
    for seed in 0..SEEDS {
        let rig = Rig::new(Config::new(Profile::Hopper).seed(seed));
        launch(&rig, false);
        let accusations = rig.simulator.take_hazards();
        assert!(accusations.is_empty(), "the twin is accused:\n{}", rendered(&accusations));
        rig.output();

        let rig = Rig::new(Config::new(Profile::Hopper).seed(seed));
        launch(&rig, true);
        let hazards = rig.simulator.take_hazards();
        let is_right = |hazard: &Hazard| {
            hazard.kind == kind && !hazard.places.is_empty() && hazard.places.iter().all(is_marked)
        };
        assert!(hazards.iter().any(is_right), "seed {seed} gives:\n{}", rendered(&hazards));
    }
}

/// Makes a test of each kernel, launched with so many cubes of so many units. `counters` gives it
/// a third buffer.
macro_rules! planted {
    ($kind:ident: $($kernel:ident($cubes:expr, $units:expr $(, $extra:ident)?);)*) => {
        mod is_reported {
            use $crate::rig::{arg, assert_planted};

            use super::*;

            $(#[test]
            fn $kernel() {
                assert_planted(tilecheck_sim::HazardKind::$kind, |rig, fault| {
                    super::$kernel::launch(
                        &rig.client,
                        CubeCount::new_1d($cubes),
                        CubeDim::new_1d($units),
                        arg(&rig.input),
                        arg(&rig.out),
                        $(rig.$extra(),)?
                        fault,
                    );
                });
            })*
        }
    };
}
pub(crate) use planted;
