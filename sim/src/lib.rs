//! A CubeCL runtime that interprets a kernel's IR on the host, and reports its hazards.
//!
//! It needs no GPU, driver or LLVM. A [`Simulator`] gives an ordinary client. After a launch,
//! [`Simulator::take_hazards`] lists what the kernel did that no device promises a result for:
//! races, overruns, uses of unwritten memory, divergent barriers, deadlocks and misaligned
//! accesses.
//!
//! ```
//! use cubecl::prelude::*;
//! use tilecheck_sim::{Config, HazardKind, Profile, Simulator};
//!
//! #[cube(launch, debug_symbols)]
//! fn reverse(out: &mut [u32]) {
//!     let mut stage = Shared::<[u32]>::new_slice(64usize);
//!     let unit = UNIT_POS as usize;
//!     stage[unit] = UNIT_POS;
//!     // `sync_cube()` belongs here.
//!     out[unit] = stage[63 - unit];
//! }
//!
//! # fn main() {
//! let simulator = Simulator::new(Config::new(Profile::Hopper));
//! let client = simulator.client();
//! let out = client.empty(64 * size_of::<u32>());
//! let arg = unsafe { BufferArg::from_raw_parts(out, 64) };
//! reverse::launch(&client, CubeCount::new_single(), CubeDim::new_1d(64), arg);
//!
//! let hazards = simulator.take_hazards();
//! assert_eq!(hazards[0].kind, HazardKind::DataRace);
//! println!("{}", hazards[0].render());
//! # }
//! ```

// A launch passes through these in turn: `runtime` takes it, `decode` turns its IR into a
// `program`, the `machine` runs that while each `check` watches, and `report` words the findings.
mod check;
mod decode;
mod device;
mod lanes;
mod machine;
mod memory;
mod number;
mod program;
mod report;
mod runtime;
#[doc(hidden)]
pub mod stand_in;
mod stop;
mod witness;

pub use device::{Config, Mirror, Profile, UnknownProfile};
pub use memory::{Content, Declaration};
pub use report::{Hazard, HazardKind, Place};
pub use runtime::{SimDevice, SimRuntime, SimServer, Simulator};
pub use stop::Stop;
