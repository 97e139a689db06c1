//! A convolutional network and a transformer block, forward and backward.

use burn::module::{ModuleMapper, ModuleVisitor, Param};
use burn::nn::attention::generate_autoregressive_mask;
use burn::nn::conv::{Conv2d, Conv2dConfig};
use burn::nn::loss::CrossEntropyLossConfig;
use burn::nn::pool::{AdaptiveAvgPool2dConfig, MaxPool2dConfig};
use burn::nn::transformer::{TransformerEncoderConfig, TransformerEncoderInput};
use burn::nn::{BatchNorm, BatchNormConfig, Linear, LinearConfig, PaddingConfig2d};
use burn::prelude::*;
use burn::tensor::Gradients;
use burn::tensor::activation::{gelu, relu};
use tilecheck_burn::{Inputs, Layout, compare, cubecl, values};

/// Some gradients are zero but for rounding, such as that of a bias before a normalisation.
const LEAST_SCALE: f32 = 0.05;

const CLASSES: usize = 10;

#[derive(Module, Debug)]
struct Network {
    first: Conv2d,
    norm: BatchNorm,
    second: Conv2d,
    head: Linear,
}

impl Network {
    fn new(device: &Device) -> Self {
        let first = Conv2dConfig::new([3, 8], [3, 3]).with_padding(PaddingConfig2d::Same);
        Self {
            first: first.init(device),
            norm: BatchNormConfig::new(8).init(device),
            second: Conv2dConfig::new([8, 12], [3, 3]).with_stride([2, 2]).init(device),
            head: LinearConfig::new(12 * 2 * 2, CLASSES).init(device),
        }
    }

    fn forward(&self, images: Tensor<4>) -> Tensor<2> {
        let features = relu(self.norm.forward(self.first.forward(images)));
        let features = MaxPool2dConfig::new([2, 2]).init().forward(features);
        let features = gelu(self.second.forward(features));
        let features = AdaptiveAvgPool2dConfig::new([2, 2]).init().forward(features);
        self.head.forward(features.flatten(1, 3))
    }
}

/// Gives a model's parameters the same values on each device.
struct Fill<'a>(&'a Inputs);

impl ModuleMapper for Fill<'_> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        // A running mean or variance has no gradient, and stays as it is.
        if !param.val().is_require_grad() {
            return param;
        }
        let weights = self.0.constant(param.val().dims()) * 0.25;
        Param::from_tensor(weights.detach())
    }
}

/// Reads the gradient of each of a model's parameters.
struct Collect<'a> {
    gradients: &'a Gradients,
    results: &'a mut Vec<Vec<f32>>,
}

impl ModuleVisitor for Collect<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.results.extend(param.val().grad(self.gradients).map(values));
    }
}

/// A model's output, its loss, and the gradient of each parameter.
fn train<const D: usize>(model: &impl Module, output: Tensor<D>, loss: Tensor<1>) -> Vec<Vec<f32>> {
    let mut results = vec![values(output), values(loss.clone())];
    model.visit(&mut Collect { gradients: &loss.backward(), results: &mut results });
    results
}

fn assert_agrees(parameters: usize, step: fn(&Inputs) -> Vec<Vec<f32>>) {
    let on = |device: Device| step(&Inputs::new(device.autodiff(), Layout::Dense));
    let expected = on(Device::flex());
    let actual = on(cubecl());
    assert_eq!([actual.len(), expected.len()], [2 + parameters; 2]);
    for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
        assert_eq!(compare(actual, expected, LEAST_SCALE), Ok(()), "in result {index}");
    }
}

#[test]
fn a_convolutional_network_agrees_forward_and_backward() {
    assert_agrees(8, |inputs| {
        let network = Network::new(&inputs.device).map(&mut Fill(inputs));
        let logits = network.forward(inputs.constant([4, 3, 14, 18]));
        let loss = CrossEntropyLossConfig::new().init(&inputs.device);
        train(&network, logits.clone(), loss.forward(logits, inputs.ints([4], CLASSES)))
    });
}

#[test]
fn a_transformer_block_agrees_forward_and_backward() {
    assert_agrees(16, |inputs| {
        let config = TransformerEncoderConfig::new(32, 64, 4, 1).with_dropout(0.0);
        let block = config.init(&inputs.device).map(&mut Fill(inputs));
        let tokens = TransformerEncoderInput::new(inputs.constant([2, 13, 32]));
        let mask = generate_autoregressive_mask(2, 13, &inputs.device);
        let output = block.forward(tokens.mask_attn(mask));
        let loss = (output.clone() * inputs.constant([2, 13, 32])).sum();
        train(&block, output, loss)
    });
}

#[test]
fn the_comparison_can_fail() {
    assert!(compare(&[1.0, 2.0], &[1.0, 2.001], 0.0).is_ok());
    for wrong in [&[1.0, 2.1][..], &[1.0, f32::NAN], &[1.0]] {
        assert!(compare(wrong, &[1.0, 2.0], 0.0).is_err());
    }
}
