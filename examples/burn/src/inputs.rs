//! Tensors that hold the same values on each device, and lie in memory as views do.

use std::cell::{Cell, RefCell};

use burn::prelude::*;
use burn::tensor::Gradients;
use burn::tensor::kind::Basic;

use crate::values;

/// Values repeat after this many, which is a prime.
const PERIOD: usize = 2039;

/// The view of a stored tensor that an input is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The tensor itself.
    Dense,
    /// Its axes in the opposite order.
    Reversed,
    /// Its last two axes swapped.
    Transposed,
    /// The start of each of its rows.
    Narrowed,
    /// One value for each row, expanded.
    RepeatedColumns,
    /// One entry of the first axis, expanded.
    RepeatedBatch,
    /// Windows that `unfold` cuts from a longer row, each one value after the last.
    Windows,
}

impl Layout {
    pub const ALL: [Self; 7] = [
        Self::Dense,
        Self::Reversed,
        Self::Transposed,
        Self::Narrowed,
        Self::RepeatedColumns,
        Self::RepeatedBatch,
        Self::Windows,
    ];

    /// Whether cells share values. The gradient of a maximum is then a matter of choice.
    pub fn repeats_values(self) -> bool {
        match self {
            Self::Dense | Self::Reversed | Self::Transposed | Self::Narrowed => false,
            Self::RepeatedColumns | Self::RepeatedBatch | Self::Windows => true,
        }
    }

    /// A view of this shape. `store` makes the tensor behind it.
    fn view<const D: usize, K: Basic>(
        self,
        shape: [usize; D],
        store: impl Fn([usize; D]) -> Tensor<D, K>,
    ) -> Tensor<D, K> {
        let last = D - 1;
        let with = |axis: usize, extent: usize| {
            let mut stored = shape;
            stored[axis] = extent;
            stored
        };
        let permuted = |axes: [usize; D]| store(axes.map(|axis| shape[axis])).permute(axes);
        match self {
            Self::Dense => store(shape),
            Self::Reversed => permuted(std::array::from_fn(|axis| last - axis)),
            Self::Transposed => {
                let mut axes = std::array::from_fn(|axis| axis);
                axes.swap(last.saturating_sub(1), last);
                permuted(axes)
            }
            Self::Narrowed => store(with(last, shape[last] + 8)).narrow(last, 0, shape[last]),
            Self::RepeatedColumns => store(with(last, 1)).expand(shape),
            Self::RepeatedBatch => store(with(0, 1)).expand(shape),
            Self::Windows if D == 1 => store(shape),
            Self::Windows => {
                let length = shape[last - 1] + shape[last] - 1;
                let mut stored = with(last, length);
                stored[last - 1] = 1;
                let rows: Tensor<2, K> = store(stored).reshape([-1, length as i64]);
                rows.unfold::<3, _>(1, shape[last], 1).reshape(shape)
            }
        }
    }
}

type ReadGradient = Box<dyn Fn(&Gradients) -> Option<Vec<f32>>>;

/// Makes a computation's inputs. The same calls give the same values on any device.
pub struct Inputs {
    pub device: Device,
    layout: Layout,
    made: Cell<usize>,
    leaves: RefCell<Vec<ReadGradient>>,
}

impl Inputs {
    /// If the device has autodiff, each float input gets a gradient.
    pub fn new(device: Device, layout: Layout) -> Self {
        Self { device, layout, made: Cell::new(0), leaves: RefCell::default() }
    }

    /// Numbers below `PERIOD`, in a scattered order that differs at each call.
    fn numbers<const D: usize>(&self, shape: [usize; D]) -> impl Iterator<Item = usize> {
        let call = self.made.replace(self.made.get() + 1);
        (0..shape.iter().product()).map(move |index| (index + 1) * (757 + 97 * call) % PERIOD)
    }

    /// Values between -1 and 1 that have 11 bits and are not zero, and get no gradient.
    pub fn constant<const D: usize>(&self, shape: [usize; D]) -> Tensor<D> {
        self.layout.view(shape, |stored| {
            let values = self.numbers(stored).map(|number| (number as f32 - 1019.5) / 1024.0);
            Tensor::from_data(TensorData::new(values.collect(), stored), &self.device)
        })
    }

    pub fn floats<const D: usize>(&self, shape: [usize; D]) -> Tensor<D> {
        let tensor = self.constant(shape);
        if !self.device.is_autodiff() {
            return tensor;
        }
        let tensor = tensor.detach().require_grad();
        let leaf = tensor.clone();
        self.leaves.borrow_mut().push(Box::new(move |gradients| leaf.grad(gradients).map(values)));
        tensor
    }

    /// Integers from 0 up to `bound`.
    pub fn ints<const D: usize>(&self, shape: [usize; D], bound: usize) -> Tensor<D, Int> {
        self.layout.view(shape, |stored| {
            let values = self.numbers(stored).map(|number| (number % bound) as i32);
            Tensor::from_data(TensorData::new(values.collect(), stored), &self.device)
        })
    }

    pub fn mask<const D: usize>(&self, shape: [usize; D]) -> Tensor<D, Bool> {
        self.layout.view(shape, |stored| {
            let values = self.numbers(stored).map(|number| number % 3 == 0);
            Tensor::from_data(TensorData::new(values.collect(), stored), &self.device)
        })
    }

    /// An output's values and then, under autodiff, each float input's gradient.
    pub fn results<const D: usize>(&self, output: Tensor<D>) -> Vec<Vec<f32>> {
        let mut results = vec![values(output.clone())];
        if output.is_tracked() {
            let weights = Self::new(self.device.clone(), Layout::Dense).constant(output.dims());
            let gradients = (output * weights).sum().backward();
            results.extend(self.leaves.borrow().iter().filter_map(|read| read(&gradients)));
        }
        results
    }
}
