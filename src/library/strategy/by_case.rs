//! Draws and shrinks the problems that stand for a case, all in one way.
//!
//! A seed gives the same problems in every release, since a user's kernel may rely on them.

use super::extents::{self, Class, Growth};
use crate::generate::Draw;
use crate::library::problem::{Conv, Data, Layout, Matmul, Pool, Reduce, Resize, Types, Window};
use crate::library::tree::Drawn;

/// A size that stays small.
pub(super) struct Short<'a> {
    size: &'a mut usize,
    least: usize,
}

/// The parts of a problem that are drawn.
pub(super) struct Parts<'a> {
    long: Vec<&'a mut usize>,
    short: Vec<Short<'a>>,
    data: &'a mut Data,
}

impl<'a> Parts<'a> {
    /// Parts whose short sizes are at least 1.
    fn new(long: Vec<&'a mut usize>, short: Vec<&'a mut usize>, data: &'a mut Data) -> Self {
        Self { long, short: short.into_iter().map(|size| Short { size, least: 1 }).collect(), data }
    }

    fn with_windows(mut self, windows: &'a mut [Window]) -> Self {
        for Window { input, size, stride, dilation, padding } in windows {
            self.long.push(input);
            self.short.extend([size, stride, dilation].map(|size| Short { size, least: 1 }));
            self.short.push(Short { size: padding, least: 0 });
        }
        self
    }

    /// Every size, in the order that they are shrunk.
    fn sizes(self) -> Vec<Short<'a>> {
        let long = self.long.into_iter().map(|size| Short { size, least: 1 });
        self.short.into_iter().chain(long).collect()
    }
}

pub(super) trait Drawable: Clone + PartialEq + Send + Sync + 'static {
    const GROWTH: Growth = Growth::Product;

    fn parts(&mut self) -> Parts<'_>;

    /// Whether the output has any cell.
    fn is_valid(&self) -> bool {
        true
    }
}

fn all_fit(windows: &[Window]) -> bool {
    windows.iter().all(|window| window.output() > 0)
}

impl Drawable for Matmul {
    fn parts(&mut self) -> Parts<'_> {
        let Self { batch, m, n, k, data } = self;
        Parts::new(vec![m, n, k], vec![batch], data)
    }
}

impl Drawable for Conv {
    fn parts(&mut self) -> Parts<'_> {
        let Self { batch, groups, inputs, outputs, windows, data } = self;
        Parts::new(vec![inputs, outputs], vec![batch, groups], data).with_windows(windows)
    }

    fn is_valid(&self) -> bool {
        all_fit(&self.windows)
    }
}

impl Drawable for Pool {
    fn parts(&mut self) -> Parts<'_> {
        let Self { batch, channels, windows, data, .. } = self;
        Parts::new(vec![channels], vec![batch], data).with_windows(windows)
    }

    fn is_valid(&self) -> bool {
        all_fit(&self.windows)
    }
}

impl Drawable for Resize {
    const GROWTH: Growth = Growth::Sum;

    fn parts(&mut self) -> Parts<'_> {
        let Self { input, output, channels, data } = self;
        Parts::new(vec![input, output], vec![channels], data)
    }
}

impl Drawable for Reduce {
    fn parts(&mut self) -> Parts<'_> {
        let Self { outer, length, inner, data, .. } = self;
        Parts::new(vec![outer, length, inner], Vec::new(), data)
    }
}

fn layouts(draw: &mut Draw) -> [Layout; 3] {
    if draw.chance(40) {
        return [Layout::RowMajor; 3];
    }
    std::array::from_fn(|_| if draw.chance(55) { Layout::RowMajor } else { draw.pick(Layout::ALL) })
}

/// Draws every part of `problem`. `number` counts the problems drawn before it.
fn draw<P: Drawable>(mut problem: P, draw: &mut Draw, number: u64) -> P {
    let extras: &[usize] =
        if Class::of(number).is_costly() { &[0, 0, 0, 1] } else { &[0, 0, 0, 1, 1, 2, 2, 4] };
    loop {
        let Parts { long, short, data } = problem.parts();
        let drawn = extents::long_extents(draw, number, long.len() as u64, P::GROWTH);
        for (size, extent) in long.into_iter().zip(drawn) {
            *size = extent as usize;
        }
        for Short { size, least } in short {
            *size = least + draw.pick(extras);
        }
        data.layouts = layouts(draw);
        data.seed = draw.any() >> 40;
        if problem.is_valid() {
            return problem;
        }
    }
}

/// The problems that differ from this one by one dense layout, or by one smaller size.
fn simpler<P: Drawable>(problem: &P) -> Vec<P> {
    let mut found = Vec::new();
    for operand in 0..3 {
        let mut dense = problem.clone();
        dense.parts().data.layouts[operand] = Layout::RowMajor;
        found.push(dense);
    }
    for (position, Short { size, least }) in problem.clone().parts().sizes().iter().enumerate() {
        for smaller in extents::smaller(**size, *least) {
            let mut edited = problem.clone();
            *edited.parts().sizes()[position].size = smaller;
            found.push(edited);
        }
    }
    found.retain(|simpler| simpler != problem && simpler.is_valid());
    found
}

/// A strategy for problems like `base`, in `types`.
pub(super) fn problems<P: Drawable>(mut base: P, types: Types) -> Drawn<P> {
    base.parts().data.types = types;
    Drawn::new(move |source, number| Some(draw(base.clone(), source, number)), simpler)
}
