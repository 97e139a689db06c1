//! Grouped convolutions with channels last: forward, transposed, and both gradients.

use ndarray::ArrayD;
use serde::{Deserialize, Serialize};
use tilecheck_interp::keywords;

use super::precision::product;
use super::windows::{draw_windows, place, shape};
use crate::library::problem::{Types, Window};
use crate::library::reference::{Accuracy, Problems, Reference};
use crate::library::strategy::Sizes;

keywords! {
    /// What is computed of a convolution.
    Pass {
        /// From `input` and `weights`, the convolution.
        Forward = "forward",
        /// From `input` and `weights`, the transposed convolution: tap `r` of the input's position
        /// `i` adds to the output's `i·stride + r·dilation − padding`. The weights are
        /// `[groups · inputs, taps.., outputs]`.
        Transposed = "transposed",
        /// From `gradient`, which has the convolution's shape, and `weights`, the input's gradient.
        InputGradient = "input-gradient",
        /// From `input` and `gradient`, the weights' gradient.
        WeightGradient = "weight-gradient",
    }
}

/// A convolution of `[batch, spatial.., groups · inputs]` by weights of
/// `[groups · outputs, taps.., inputs]`, into `[batch, spatial.., groups · outputs]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Convolution {
    /// What is computed, into the buffer `out`.
    pub pass: Pass,
    /// The number of images.
    pub batch: usize,
    /// The groups of channels.
    pub groups: usize,
    /// The input's channels in a group.
    pub inputs: usize,
    /// The output's channels in a group.
    pub outputs: usize,
    /// The window along each spatial axis.
    pub windows: Vec<Window>,
    /// The positions that a transposed convolution adds at the far end of each axis.
    pub output_padding: usize,
    /// Whether an input `bias` is added along the last dimension of `out`.
    pub has_bias: bool,
    /// The types that the kernel reads, adds in and writes.
    pub types: Types,
}

/// The three arrays of a convolution, as the forward pass sees them. A transposed convolution is
/// the gradient of one that runs from its output to its input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// What the windows slide over.
    Image,
    Weights,
    /// What has a cell for each position of the windows.
    Features,
}

/// A convolution as its forward pass.
struct Geometry {
    /// The channels of a group, in the image and in the features.
    image_channels: usize,
    feature_channels: usize,
    image: Vec<usize>,
    features: Vec<usize>,
}

/// One tap of one position of the windows, and the place that it falls on; each row-major over the
/// spatial axes.
#[derive(Clone, Copy, Default)]
struct Touch {
    position: usize,
    tap: usize,
    place: usize,
}

impl Convolution {
    /// One ungrouped convolution of one image, with no bias.
    pub fn new(
        pass: Pass,
        inputs: usize,
        outputs: usize,
        windows: Vec<Window>,
        types: Types,
    ) -> Self {
        Self {
            pass,
            batch: 1,
            groups: 1,
            inputs,
            outputs,
            windows,
            output_padding: 0,
            has_bias: false,
            types,
        }
    }

    /// The spatial extents of the convolution's result, or of the transposed convolution's.
    pub fn output_extents(&self) -> Vec<usize> {
        let extent = |window: &Window| {
            if self.pass != Pass::Transposed {
                return window.output();
            }
            let last = window.input.saturating_sub(1) * window.stride
                + window.size.saturating_sub(1) * window.dilation;
            (last + 1 + self.output_padding).saturating_sub(2 * window.padding)
        };
        self.windows.iter().map(extent).collect()
    }

    fn geometry(&self) -> Geometry {
        let given = self.windows.iter().map(|window| window.input).collect();
        if self.pass == Pass::Transposed {
            Geometry {
                image_channels: self.outputs,
                feature_channels: self.inputs,
                image: self.output_extents(),
                features: given,
            }
        } else {
            Geometry {
                image_channels: self.inputs,
                feature_channels: self.outputs,
                image: given,
                features: self.output_extents(),
            }
        }
    }

    fn taps(&self) -> impl Iterator<Item = usize> {
        self.windows.iter().map(|window| window.size)
    }

    /// The most terms that one cell of `out` adds.
    fn terms(&self) -> u64 {
        let terms = match self.pass {
            Pass::Forward | Pass::Transposed => product(self.taps().chain([self.inputs])),
            Pass::InputGradient => product(self.taps().chain([self.outputs])),
            Pass::WeightGradient => product(self.output_extents().into_iter().chain([self.batch])),
        };
        terms.saturating_add(self.has_bias.into())
    }

    fn cost(&self) -> u64 {
        let channels = [self.batch, self.groups, self.inputs, self.outputs];
        product(self.geometry().features.into_iter().chain(self.taps()).chain(channels))
    }

    fn is_valid(&self) -> bool {
        let fits = |window: &Window| self.output_padding < window.stride.max(window.dilation);
        let has_cells = !self.output_extents().contains(&0);
        has_cells && self.windows.iter().all(fits) && self.types.adds_exactly(self.terms())
    }

    fn shape(&self, part: Part, geometry: &Geometry) -> Vec<usize> {
        let Geometry { image_channels, feature_channels, image, features } = geometry;
        match part {
            Part::Image => shape(self.batch, image.clone(), self.groups * image_channels),
            Part::Weights => shape(self.groups * feature_channels, self.taps(), *image_channels),
            Part::Features => shape(self.batch, features.clone(), self.groups * feature_channels),
        }
    }

    /// Every tap that falls inside the image.
    fn touches(&self, geometry: &Geometry) -> Vec<Touch> {
        let mut touches = vec![Touch::default()];
        for (axis, window) in self.windows.iter().enumerate() {
            let extent = geometry.image[axis];
            let positions = geometry.features[axis];
            let along = itertools::iproduct!(touches, 0..positions, 0..window.size);
            let extend = |(outer, position, tap): (Touch, usize, usize)| {
                Some(Touch {
                    position: outer.position * positions + position,
                    tap: outer.tap * window.size + tap,
                    place: outer.place * extent + place(window, position, tap, extent)?,
                })
            };
            touches = along.filter_map(extend).collect();
        }
        touches
    }

    /// Visits each term, with its cells in the image, the weights and the features.
    fn each_term(&self, geometry: &Geometry, mut visit: impl FnMut(usize, usize, usize)) {
        let Geometry { image_channels, feature_channels, .. } = *geometry;
        let places: usize = geometry.image.iter().product();
        let positions: usize = geometry.features.iter().product();
        let taps: usize = self.taps().product();
        let touches = self.touches(geometry);
        for (batch, group, touch) in itertools::iproduct!(0..self.batch, 0..self.groups, &touches) {
            let image = ((batch * places + touch.place) * self.groups + group) * image_channels;
            let features = (batch * positions + touch.position) * self.groups * feature_channels;
            for filter in group * feature_channels..(group + 1) * feature_channels {
                let weights = (filter * taps + touch.tap) * image_channels;
                for channel in 0..image_channels {
                    visit(image + channel, weights + channel, features + filter);
                }
            }
        }
    }

    fn reference(&self, reference: &mut Reference) {
        let geometry = self.geometry();
        let range = self.types.exact_range(self.terms(), 2);
        let mut draw = |name: &str, part: Part| {
            let input = self.types.read(reference, name).integers(range.clone());
            input.draw(self.shape(part, &geometry)).into_raw_vec_and_offset().0
        };
        let (a, b, written) = match self.pass {
            Pass::Forward => {
                (draw("input", Part::Image), draw("weights", Part::Weights), Part::Features)
            }
            Pass::Transposed => {
                (draw("input", Part::Features), draw("weights", Part::Weights), Part::Image)
            }
            Pass::InputGradient => {
                (draw("gradient", Part::Features), draw("weights", Part::Weights), Part::Image)
            }
            Pass::WeightGradient => {
                (draw("input", Part::Image), draw("gradient", Part::Features), Part::Weights)
            }
        };
        let out_shape = self.shape(written, &geometry);
        let mut sums = vec![0.0; out_shape.iter().product()];
        self.each_term(&geometry, |image, weights, features| match written {
            Part::Features => sums[features] += a[image] * b[weights],
            Part::Image => sums[image] += a[features] * b[weights],
            Part::Weights => sums[weights] += a[image] * b[features],
        });
        let channels = out_shape[out_shape.len() - 1];
        let mut out =
            ArrayD::from_shape_vec(out_shape, sums).expect("there is a sum for each cell");
        if self.has_bias {
            out += &self.types.read(reference, "bias").integers(range).draw(channels);
        }
        reference.work(self.cost());
        self.types.write(reference, &out, Accuracy::exact_value());
    }
}

/// One pass of convolutions along `rank` spatial axes. Forward and transposed ones have a bias.
///
/// The sizes are `inputs`, `outputs`, `batch` and `groups`; for the first axis `input0`, `size0`,
/// `stride0`, `dilation0` and `padding0`; and for a transposed one `output_padding`.
pub fn convolution(pass: Pass, rank: usize, types: Types) -> Problems<Sizes<Convolution>> {
    let mut base = Convolution::new(pass, 1, 1, vec![Window::new(1, 1); rank], types);
    base.has_bias = matches!(pass, Pass::Forward | Pass::Transposed);
    let mut sizes = Sizes::new(base)
        .long("inputs", |p| &mut p.inputs)
        .long("outputs", |p| &mut p.outputs)
        .short("batch", 1..=2, |p| &mut p.batch)
        .short("groups", 1..=3, |p| &mut p.groups);
    if pass == Pass::Transposed {
        sizes = sizes.short("output_padding", 0..=2, |p| &mut p.output_padding);
    }
    let sizes = draw_windows(sizes, rank, |p| &mut p.windows);
    Problems::new(
        sizes.requiring(Convolution::is_valid).cost(Convolution::cost),
        Convolution::reference,
    )
}
