//! proptest strategies for problems, and for whole cases of the DSL.
//!
//! Most problems are small, with sizes that lean toward the edges of tiles. Among each 32 there are
//! also thin ones with one long axis, a large one, some that scan every size of one axis in turn,
//! and some whose sizes share a factor. [`Sizes`] draws a problem of your own in the same way.

mod by_case;
mod extents;
mod sizes;
mod variable;

use tilecheck_interp::model::{Capabilities, Case, Op};

use self::by_case::problems;
pub use self::sizes::{Sizes, SizesTree, sizes};
use super::problem::{Conv, Matmul, Pool, Reduce, Resize, Types, Window};
pub use super::tree::{Drawn, Tree};
use crate::generate::{Draw, DrawnKernel, Target, Tier};
use crate::{Family, shrink};

/// Batched matrix products, with a layout drawn for each operand.
pub fn matmul(types: Types) -> Drawn<Matmul> {
    problems(Matmul::new(1, 1, 1), types)
}

/// Grouped convolutions along `rank` spatial axes.
pub fn conv(rank: usize, types: Types) -> Drawn<Conv> {
    problems(Conv::new(1, 1, vec![Window::new(1, 1); rank]), types)
}

/// Poolings by `op` along `rank` spatial axes.
pub fn pool(op: Op, rank: usize, types: Types) -> Drawn<Pool> {
    problems(Pool::new(op, 1, vec![Window::new(1, 1); rank]), types)
}

/// Nearest-neighbour resizes of one axis, both up and down.
pub fn resize(types: Types) -> Drawn<Resize> {
    problems(Resize::new(1, 1), types)
}

/// Reductions of the middle of three axes by `op`: `Sum`, `Prod`, `Min` or `Max`.
pub fn reduce(op: Op, types: Types) -> Drawn<Reduce> {
    problems(Reduce::new(op, 1, 1), types)
}

/// Whole cases of the DSL, with their schedules, as a sweep draws them for a device that has
/// these capabilities.
pub fn cases(family: Family, capabilities: Capabilities) -> Drawn<Case> {
    let mut target = Target { capabilities, ..Target::default() };
    target.arithmetic.plane = target.capabilities.plane;
    let draw = move |draw: &mut Draw, _| {
        let tier = if draw.chance(25) { Tier::Static } else { Tier::Dynamic };
        Some(DrawnKernel::draw(family.drawn(), tier, &target, draw)?.launch(draw))
    };
    Drawn::new(draw, shrink::candidates)
}
