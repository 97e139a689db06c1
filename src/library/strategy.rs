//! proptest strategies for problems, and for whole cases of the DSL.
//!
//! Most problems are small, with sizes that lean toward the edges of tiles. Among each 32 there are
//! also thin ones with one long axis, a large one, some that scan every size of one axis in turn,
//! and some whose sizes share a factor.

use tilecheck_interp::model::{Capabilities, Case, Op};

use super::problem::{Conv, Data, Layout, Matmul, Pool, Reduce, Resize, Types, Window};
pub use super::tree::{Drawn, Tree};
use crate::generate::{Draw, DrawnKernel, Target, Tier};
use crate::{Family, shrink};

/// A problem's sizes, which are drawn and shrunk alike for every kind.
trait Sizes: Clone {
    /// The sizes that can be long, and then those that stay small, each with its least value.
    fn sizes(&mut self) -> (Vec<&mut usize>, Vec<(&mut usize, usize)>);

    fn data(&mut self) -> &mut Data;

    fn windows(&self) -> &[Window] {
        &[]
    }

    /// The size of each of its `axes` long axes that gives it about `terms` terms.
    fn side(terms: f64, axes: u64) -> u64 {
        terms.powf(1.0 / axes as f64).min(300.0) as u64
    }
}

fn window_sizes<'a>(
    mut long: Vec<&'a mut usize>,
    mut short: Vec<(&'a mut usize, usize)>,
    windows: &'a mut [Window],
) -> (Vec<&'a mut usize>, Vec<(&'a mut usize, usize)>) {
    for Window { input, size, stride, dilation, padding } in windows {
        long.push(input);
        short.extend([(size, 1), (stride, 1), (dilation, 1), (padding, 0)]);
    }
    (long, short)
}

impl Sizes for Matmul {
    fn sizes(&mut self) -> (Vec<&mut usize>, Vec<(&mut usize, usize)>) {
        (vec![&mut self.m, &mut self.n, &mut self.k], vec![(&mut self.batch, 1)])
    }

    fn data(&mut self) -> &mut Data {
        &mut self.data
    }
}

impl Sizes for Conv {
    fn sizes(&mut self) -> (Vec<&mut usize>, Vec<(&mut usize, usize)>) {
        window_sizes(
            vec![&mut self.inputs, &mut self.outputs],
            vec![(&mut self.batch, 1), (&mut self.groups, 1)],
            &mut self.windows,
        )
    }

    fn data(&mut self) -> &mut Data {
        &mut self.data
    }

    fn windows(&self) -> &[Window] {
        &self.windows
    }
}

impl Sizes for Pool {
    fn sizes(&mut self) -> (Vec<&mut usize>, Vec<(&mut usize, usize)>) {
        window_sizes(vec![&mut self.channels], vec![(&mut self.batch, 1)], &mut self.windows)
    }

    fn data(&mut self) -> &mut Data {
        &mut self.data
    }

    fn windows(&self) -> &[Window] {
        &self.windows
    }
}

impl Sizes for Resize {
    fn sizes(&mut self) -> (Vec<&mut usize>, Vec<(&mut usize, usize)>) {
        (vec![&mut self.input, &mut self.output], vec![(&mut self.channels, 1)])
    }

    /// Its sizes add, where the others' multiply.
    fn side(terms: f64, axes: u64) -> u64 {
        (terms as u64 / axes).min(4096)
    }

    fn data(&mut self) -> &mut Data {
        &mut self.data
    }
}

impl Sizes for Reduce {
    fn sizes(&mut self) -> (Vec<&mut usize>, Vec<(&mut usize, usize)>) {
        (vec![&mut self.outer, &mut self.length, &mut self.inner], Vec::new())
    }

    fn data(&mut self) -> &mut Data {
        &mut self.data
    }
}

/// A size up to about `most`: small, or a number of tiles exactly, or one under or over that.
fn edge(draw: &mut Draw, most: u64) -> u64 {
    let tile = draw.pick(&[2, 4, 4, 8, 8, 16, 32, 64]).min(most.next_power_of_two() / 2).max(1);
    let whole = tile * draw.within(1..=(most / tile).clamp(1, 7));
    let (small, any) = (draw.within(1..=most.min(7)), draw.within(1..=most));
    draw.pick(&[1, small, small, any, whole, whole, whole, whole - 1, whole + 1]).max(1)
}

/// Draws every size of `problem`. `number` counts the problems drawn before it.
fn draw<P: Sizes>(mut problem: P, draw: &mut Draw, number: u64) -> P {
    loop {
        let (mut long, short) = problem.sizes();
        let (axes, class) = (long.len() as u64, number % 32);
        let side = |terms| P::side(terms, axes);
        let factor = draw.within(2..=side(1e5).isqrt().max(2));
        let chosen = (number / 32 + class) % axes;
        for (axis, size) in (0..).zip(&mut long) {
            **size = match class {
                7 | 23 if axis == chosen => draw.pick(&[65_535, 65_536, 65_537, 65_537]),
                15 if axis == chosen => draw.pick(&[1025, 2048, 2049, 4097, 5000]),
                7 | 15 | 23 => draw.within(1..=2),
                31 => side(4e6) - draw.within(0..=side(4e6) / 3),
                _ if class % 4 == 1 => factor * draw.within(1..=side(1e5).isqrt()),
                _ if class % 4 == 2 && axis == (number / 4) % axes => number / (4 * axes) % 512 + 1,
                _ if class % 4 == 2 => edge(draw, side(1e5).min(256)),
                _ => edge(draw, side(1e5).min(96)),
            } as usize;
        }
        for (size, least) in short {
            let thin = matches!(class, 7 | 23 | 31);
            *size = least
                + if thin {
                    draw.pick(&[0, 0, 0, 1])
                } else {
                    draw.pick(&[0, 0, 0, 1, 1, 2, 2, 4])
                };
        }
        let layout = |draw: &mut Draw| {
            if draw.chance(55) { Layout::RowMajor } else { draw.pick(Layout::ALL) }
        };
        let layouts =
            if draw.chance(40) { Default::default() } else { [(); 3].map(|()| layout(draw)) };
        (problem.data().layouts, problem.data().seed) = (layouts, draw.any() >> 40);
        if problem.windows().iter().all(|window| window.output() > 0) {
            return problem;
        }
    }
}

fn simpler<P: Sizes + PartialEq>(problem: &P) -> Vec<P> {
    let edited = |edit: &dyn Fn(&mut P)| {
        let mut simpler = problem.clone();
        edit(&mut simpler);
        simpler
    };
    fn all<P: Sizes>(problem: &mut P) -> Vec<(&mut usize, usize)> {
        let (long, short) = problem.sizes();
        short.into_iter().chain(long.into_iter().map(|size| (size, 1))).collect()
    }
    let mut found: Vec<_> = (0..3)
        .map(|operand| edited(&|simpler| simpler.data().layouts[operand] = Layout::RowMajor))
        .collect();
    for (slot, (&mut size, least)) in all(&mut problem.clone()).into_iter().enumerate() {
        // Every small size is tried, and the edges of each power of two.
        let edges = (3..17).flat_map(|power| [1 << power, (1 << power) + 1]);
        let smaller = (least..=32)
            .chain(edges.filter(|&edge| edge > 32))
            .chain(shrink::below(size as u64).map(|each| each as usize).filter(|&each| each > 32));
        found.extend(
            smaller
                .filter(|&each| each < size)
                .map(|each| edited(&|simpler| *all(simpler)[slot].0 = each)),
        );
    }
    found.retain(|simpler| {
        simpler != problem && simpler.windows().iter().all(|window| window.output() > 0)
    });
    found
}

fn problems<P: Sizes + PartialEq + Send + Sync + 'static>(mut base: P, types: Types) -> Drawn<P> {
    base.data().types = types;
    Drawn::new(move |source, number| Some(draw(base.clone(), source, number)), simpler)
}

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

/// Nearest-neighbour resizes.
pub fn resize(types: Types) -> Drawn<Resize> {
    problems(Resize::new(1, 1), types)
}

/// Reductions by `op`.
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
