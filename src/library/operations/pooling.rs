//! Maximum and average pooling with channels last, and their gradients.

use ndarray::{Array3, ArrayD};
use serde::{Deserialize, Serialize};
use tilecheck_interp::keywords;

use super::precision::{epsilon, product};
use super::windows::{draw_windows, place, shape};
use crate::library::problem::{Types, Window};
use crate::library::reference::{Accuracy, Problems, Reference, Special};
use crate::library::strategy::Sizes;

keywords! {
    /// What a pooling computes. An index counts places row-major over the spatial axes.
    Pooled {
        /// From `input`, the greatest value of each window. The input may hold -inf.
        Max = "max",
        /// The same, and in the `u32` output `indices`, the first place that holds that value.
        MaxWithIndices = "max-with-indices",
        /// From `input`, the mean of each window.
        Average = "average",
        /// From `input`, its `indices`, and `gradient`, the gradient of a maximum's input.
        MaxGradient = "max-gradient",
        /// From `gradient`, the gradient of an average's input.
        AverageGradient = "average-gradient",
    }
}

keywords! {
    /// Where a pooling's windows lie.
    Placement {
        /// Each window lies wholly in the padded input.
        Floor = "floor",
        /// The last window may overhang the padded input, if it starts before the input's end.
        Ceil = "ceil",
        /// Window `o` of `n` covers `floor(o · input / n)` up to `ceil((o + 1) · input / n)`, where
        /// `n` is given. Of a [`Window`], only `input` counts.
        Adaptive = "adaptive",
    }
}

/// A pooling of `[batch, spatial.., channels]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pooling {
    /// What is computed, into the buffer `out`.
    pub pooled: Pooled,
    /// Where the windows lie.
    pub placement: Placement,
    /// The number of images.
    pub batch: usize,
    /// The number of channels.
    pub channels: usize,
    /// The window along each spatial axis.
    pub windows: Vec<Window>,
    /// The number of windows along each axis of an adaptive pooling.
    pub adaptive_extents: Vec<usize>,
    /// Whether an average divides by the taps in the padding too. An overhang never counts.
    pub counts_padding: bool,
    /// The types that the kernel reads, adds in and writes.
    pub types: Types,
}

/// One window: the places of the input that it covers, in order, and what an average divides by.
#[derive(Clone)]
struct Span {
    places: Vec<usize>,
    divisor: usize,
}

impl Pooling {
    /// A pooling of one image, whose windows lie wholly in the padded input.
    pub fn new(pooled: Pooled, channels: usize, windows: Vec<Window>, types: Types) -> Self {
        Self {
            pooled,
            placement: Placement::Floor,
            batch: 1,
            channels,
            adaptive_extents: vec![1; windows.len()],
            windows,
            counts_padding: false,
            types,
        }
    }

    /// The number of windows along each spatial axis.
    pub fn output_extents(&self) -> Vec<usize> {
        let ceil = |window: &Window| {
            let overhang = window.stride.saturating_sub(1);
            let windows = Window { input: window.input + overhang, ..*window }.output();
            windows.min((window.input + window.padding).div_ceil(window.stride.max(1)))
        };
        match self.placement {
            Placement::Floor => self.windows.iter().map(Window::output).collect(),
            Placement::Ceil => self.windows.iter().map(ceil).collect(),
            Placement::Adaptive => self.adaptive_extents.clone(),
        }
    }

    /// The window at `position` of `count` along one axis.
    fn span(&self, window: &Window, position: usize, count: usize) -> Span {
        if self.placement == Placement::Adaptive {
            let places =
                position * window.input / count..((position + 1) * window.input).div_ceil(count);
            return Span { divisor: places.len(), places: places.collect() };
        }
        let taps = 0..window.size;
        let places: Vec<_> =
            taps.clone().filter_map(|tap| place(window, position, tap, window.input)).collect();
        let padded = window.input + 2 * window.padding;
        let in_padded =
            taps.filter(|tap| position * window.stride + tap * window.dilation < padded);
        Span { divisor: if self.counts_padding { in_padded.count() } else { places.len() }, places }
    }

    /// Every window, row-major.
    fn spans(&self) -> Vec<Span> {
        let mut spans = vec![Span { places: vec![0], divisor: 1 }];
        for (window, count) in self.windows.iter().zip(self.output_extents()) {
            let along: Vec<_> = (0..count).map(|at| self.span(window, at, count)).collect();
            let combine = |(outer, inner): (&Span, &Span)| Span {
                places: itertools::iproduct!(&outer.places, &inner.places)
                    .map(|(outer, inner)| outer * window.input + inner)
                    .collect(),
                divisor: outer.divisor * inner.divisor,
            };
            spans = itertools::iproduct!(&spans, &along).map(combine).collect();
        }
        spans
    }

    fn is_valid(&self) -> bool {
        let fits = |(window, count): (&Window, usize)| {
            let covers = |position| !self.span(window, position, count).places.is_empty();
            // Only a window near an end can fall wholly in the padding.
            let mut ends = (0..count.min(3)).chain(count.saturating_sub(3)..count);
            count > 0 && 2 * window.padding <= window.size && ends.all(covers)
        };
        self.windows.iter().zip(self.output_extents()).all(fits)
    }

    fn cost(&self) -> u64 {
        let reads = |(window, count): (&Window, usize)| window.input.max(count * window.size);
        let along = self.windows.iter().zip(self.output_extents()).map(reads);
        // A cell's reference costs several times what a term of a product does.
        product(along.chain([self.batch, self.channels, 8]))
    }

    fn input_shape(&self) -> Vec<usize> {
        shape(self.batch, self.windows.iter().map(|window| window.input), self.channels)
    }

    fn output_shape(&self) -> Vec<usize> {
        shape(self.batch, self.output_extents(), self.channels)
    }

    fn reference(&self, reference: &mut Reference) {
        reference.work(self.cost());
        match self.pooled {
            Pooled::Max | Pooled::MaxWithIndices | Pooled::MaxGradient => self.maximum(reference),
            Pooled::Average => self.average(reference),
            Pooled::AverageGradient => self.average_gradient(reference),
        }
    }

    fn maximum(&self, reference: &mut Reference) {
        let Self { types, pooled, .. } = *self;
        let specials: &[_] =
            if types.input.is_float() { &[Special::NegativeInfinity] } else { &[] };
        let input = types.read(reference, "input").admitting(specials);
        let input = flat(input.draw(self.input_shape()));
        let spans = self.spans();
        let first_greatest = |(batch, window, channel): (usize, usize, usize)| {
            let value = |place| input[[batch, place, channel]];
            let better = |best, next| if value(next) > value(best) { next } else { best };
            spans[window].places.iter().copied().reduce(better).expect("a window covers a place")
        };
        let indices =
            Array3::from_shape_fn([self.batch, spans.len(), self.channels], first_greatest);
        let shaped_indices = shaped(indices.clone(), self.output_shape());

        if pooled == Pooled::MaxGradient {
            reference.input::<u32>("indices").given(&shaped_indices);
            let windows = spans.len() as u64;
            let gradient = types.read(reference, "gradient");
            let gradient =
                gradient.integers(types.exact_range(self.most_overlaps().min(windows), 1));
            let gradient = flat(gradient.draw(self.output_shape()));
            let mut out = Array3::<f64>::zeros(input.raw_dim());
            for (at @ (batch, _, channel), &place) in indices.indexed_iter() {
                out[[batch, place, channel]] += gradient[at];
            }
            return types.write(
                reference,
                &shaped(out, self.input_shape()),
                Accuracy::exact_value(),
            );
        }
        let out = Array3::from_shape_fn(indices.raw_dim(), |at| input[[at.0, indices[at], at.2]]);
        types.write(reference, &shaped(out, self.output_shape()), Accuracy::exact_value());
        if pooled == Pooled::MaxWithIndices {
            reference.output::<u32>("indices", &shaped_indices, Accuracy::exact());
        }
    }

    /// The most windows that cover one place.
    fn most_overlaps(&self) -> u64 {
        let along = |(window, count): (&Window, usize)| match self.placement {
            Placement::Adaptive => count.div_ceil(window.input) + 1,
            Placement::Floor | Placement::Ceil => window.size,
        };
        product(self.windows.iter().zip(self.output_extents()).map(along))
    }

    fn average(&self, reference: &mut Reference) {
        let input = flat(self.types.read(reference, "input").draw(self.input_shape()));
        let spans = self.spans();
        let mut out = Array3::<f64>::zeros([self.batch, spans.len(), self.channels]);
        let mut bounds = out.clone();
        for (at @ (batch, window, channel), mean) in out.indexed_iter_mut() {
            let Span { places, divisor } = &spans[window];
            let unit = (places.len() + 4) as f64 * epsilon(self.types.accumulator);
            for &place in places {
                let term = input[[batch, place, channel]] / *divisor as f64;
                *mean += term;
                bounds[at] += unit * term.abs();
            }
        }
        let accuracy = Accuracy::bounded(&shaped(bounds, self.output_shape()));
        self.types.write(reference, &shaped(out, self.output_shape()), accuracy);
    }

    fn average_gradient(&self, reference: &mut Reference) {
        let gradient = flat(self.types.read(reference, "gradient").draw(self.output_shape()));
        let spans = self.spans();
        let mut out = flat(ArrayD::zeros(self.input_shape()));
        let mut bounds = out.clone();
        let unit = (self.most_overlaps() + 4) as f64 * epsilon(self.types.accumulator);
        for ((batch, window, channel), value) in gradient.indexed_iter() {
            let Span { places, divisor } = &spans[window];
            let term = value / *divisor as f64;
            for &place in places {
                out[[batch, place, channel]] += term;
                bounds[[batch, place, channel]] += unit * term.abs();
            }
        }
        let accuracy = Accuracy::bounded(&shaped(bounds, self.input_shape()));
        self.types.write(reference, &shaped(out, self.input_shape()), accuracy);
    }
}

/// An array of `[batch, spatial.., channels]`, with its spatial axes as one.
fn flat(array: ArrayD<f64>) -> Array3<f64> {
    let [batch, ref spatial @ .., channels] = *array.shape() else {
        unreachable!("it has two axes")
    };
    let shape = [batch, spatial.iter().product(), channels];
    array.into_shape_with_order(shape).expect("the cells are the same")
}

/// The reverse of [`flat`].
fn shaped<T>(array: Array3<T>, shape: Vec<usize>) -> ArrayD<T> {
    array.into_shape_with_order(shape).expect("the cells are the same")
}

/// Poolings along `rank` spatial axes. Averages are not dilated, and draw `counts_padding`.
///
/// The sizes are `channels` and `batch`, and for the first axis `input0`. An adaptive pooling also
/// has `output0`, and any other `size0`, `stride0`, `dilation0` and `padding0`.
pub fn pooling(
    pooled: Pooled,
    placement: Placement,
    rank: usize,
    types: Types,
) -> Problems<Sizes<Pooling>> {
    let base =
        Pooling { placement, ..Pooling::new(pooled, 1, vec![Window::new(1, 1); rank], types) };
    let mut sizes =
        Sizes::new(base)
            .long("channels", |p| &mut p.channels)
            .short("batch", 1..=2, |p| &mut p.batch);
    if placement == Placement::Adaptive {
        for axis in 0..rank {
            sizes = sizes.long(&format!("input{axis}"), move |p| &mut p.windows[axis].input).short(
                &format!("output{axis}"),
                1..=9,
                move |p| &mut p.adaptive_extents[axis],
            );
        }
    } else {
        sizes = draw_windows(sizes, rank, |p| &mut p.windows);
        if matches!(pooled, Pooled::Average | Pooled::AverageGradient) {
            sizes = sizes.choice(|p| &mut p.counts_padding, [false, true]);
            for axis in 0..rank {
                sizes = sizes.bounds(&format!("dilation{axis}"), 1..=1);
            }
        }
    }
    Problems::new(sizes.requiring(Pooling::is_valid).cost(Pooling::cost), Pooling::reference)
}
