//! Faulty kernels of each built-in operation, checked with its strategy's defaults.

mod attention;
mod normalise;
mod product;
mod reduce;
mod resize;
mod window;

use std::fmt::Debug;

use cubecl::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tilecheck::Declined;
use tilecheck::operations::{self, Activation, Interpolation, Packed, Pass, Placement};
use tilecheck::operations::{Pooled, Reduced, Table};
use tilecheck::problem::Types;
use tilecheck::reference::{Launch, Problems};
use tilecheck::strategy::Sizes;

use super::{Effort, HALF, QUICK, TEN_SEEDS, plane, real_backends, staged};
use crate::support::Desk;

const F32: Types = Types::F32;

/// The offset of a cell of a tensor of two, three or four dimensions.
#[cube]
fn at2<E: Scalar>(tensor: &Tensor<E>, i: usize, j: usize) -> usize {
    i * tensor.stride(0) + j * tensor.stride(1)
}

#[cube]
fn at3<E: Scalar>(tensor: &Tensor<E>, i: usize, j: usize, k: usize) -> usize {
    at2::<E>(tensor, i, j) + k * tensor.stride(2)
}

#[cube]
fn at4<E: Scalar>(tensor: &Tensor<E>, i: usize, j: usize, k: usize, l: usize) -> usize {
    at3::<E>(tensor, i, j, k) + l * tensor.stride(3)
}

/// The cell of a tensor of three dimensions that this unit takes. Its first index may be too large.
#[cube]
fn own_cell<E: Scalar>(out: &Tensor<E>) -> (usize, usize, usize) {
    let line = ABSOLUTE_POS / out.shape(2);
    (line / out.shape(1), line % out.shape(1), ABSOLUTE_POS % out.shape(2))
}

/// A grid with a unit for each cell of `out`.
fn unit_for_each_cell(launch: &Launch) -> (CubeCount, CubeDim) {
    super::cubes(launch.client(), launch.buffer("out").shape().iter().product())
}

/// The buffer called `name` if the problem has it, and otherwise one that is never read.
fn arg_if<E: Scalar>(launch: &Launch, is_declared: bool, name: &str) -> TensorArg {
    if is_declared { launch.arg(name) } else { launch.workspace::<E>(&[1, 1, 1]).arg() }
}

fn hunt<P, F: Copy + Debug>(
    effort: Effort,
    problems: Problems<Sizes<P>>,
    faults: &[F],
    launch: impl Fn(&P, &Launch, Option<F>) -> Result<(), Declined>,
) where
    P: Clone + Debug + Serialize + DeserializeOwned,
{
    effort.hunt(faults, |seed, fault| {
        let folder = Desk::new();
        let check = effort.check(problems.clone(), seed, fault.is_none(), &folder);
        check.outcome(|problem, buffers| launch(problem, buffers, fault))
    });
}

/// Only a simulator that varies its profile can catch a kernel that assumes a plane's size, and
/// only a simulator can promise to catch a race.
macro_rules! simulated_hunts {
    ($($name:ident: $problems:expr, $faults:expr, $launch:expr;)+) => {$(
        mod $name {
            use super::*;

            #[test]
            fn each_fault_is_caught_and_the_twin_passes() {
                hunt(Effort { profile: None, ..QUICK }, $problems, $faults, $launch);
            }

            #[test]
            #[ignore = "a long check"]
            fn on_ten_seeds() {
                hunt(TEN_SEEDS, $problems, $faults, $launch);
            }

            #[test]
            #[ignore = "a long check"]
            fn the_twin_is_accused_on_no_real_backend() {
                for backend in real_backends() {
                    let effort = Effort { may_be_unsupported: true, ..Effort::on(backend) };
                    hunt(effort, $problems, &$faults[..0], $launch);
                }
            }
        }
    )+};
}

simulated_hunts! {
    shared_memory_matmul: operations::matmul(F32), staged::Fault::ALL, staged::launch_operation;
    plane_sum: operations::reduction(Reduced::Sum, F32), plane::Fault::ALL, plane::launch_operation;
    last_arrival: operations::reduction(Reduced::Sum, F32).bounds("outer", 1..=9).bounds("inner", 1..=3),
        reduce::ArrivalFault::ALL, reduce::by_last_arrival;
}

use product::{FusedFault, RoutedFault, ScaledFault};
use reduce::Fault as ReduceFault;
use window::{ConvFault, PoolFault};

super::hunts! {
    relu_matmul: operations::fused_matmul(Activation::Relu, F32), FusedFault::ALL, product::fused;
    gelu_matmul: operations::fused_matmul(Activation::GeluTanh, F32), FusedFault::ALL, product::fused;
    silu_matmul: operations::fused_matmul(Activation::Silu, F32), FusedFault::ALL, product::fused;
    i4_matmul: operations::scaled_matmul(Packed::I4, F32),
        &[ScaledFault::NoSignExtension, ScaledFault::BlocksOf32], product::scaled;
    i8_matmul: operations::scaled_matmul(Packed::I8, F32),
        &[ScaledFault::NoSignExtension, ScaledFault::HighFieldFirst], product::scaled;
    fp8_matmul: operations::scaled_matmul(Packed::E4m3, F32),
        &[ScaledFault::SubnormalsTakenAsNormal, ScaledFault::HighFieldFirst], product::scaled;
    fp4_matmul: operations::scaled_matmul(Packed::E2m1, F32),
        &[ScaledFault::SubnormalsTakenAsNormal, ScaledFault::BlocksOf32], product::scaled;
    routed_matmul: operations::routed_matmul(Table::Routes, F32),
        &[RoutedFault::OneExpertToATile, RoutedFault::ExpertsTakenAsDense], product::routed;
    grouped_matmul: operations::routed_matmul(Table::Offsets, F32),
        &[RoutedFault::OneExpertToATile, RoutedFault::EmptyGroupGetsARow], product::routed;

    biased_convolution: operations::convolution(Pass::Forward, 1, F32),
        &[ConvFault::BiasOfTheFirstGroup, ConvFault::DilationIgnored], window::convolution;
    transposed_convolution: operations::convolution(Pass::Transposed, 1, F32),
        &[ConvFault::RemainderIgnored, ConvFault::BiasOfTheFirstGroup], window::convolution;
    input_gradient: operations::convolution(Pass::InputGradient, 1, F32),
        &[ConvFault::RemainderIgnored, ConvFault::DilationIgnored], window::convolution;
    weight_gradient: operations::convolution(Pass::WeightGradient, 1, F32),
        &[ConvFault::LastImageOnly, ConvFault::DilationIgnored], window::convolution;
    ceil_average: operations::pooling(Pooled::Average, Placement::Ceil, 1, F32),
        &[PoolFault::OverhangCounted, PoolFault::PaddingNeverCounted], window::pooling;
    adaptive_average: operations::pooling(Pooled::Average, Placement::Adaptive, 1, F32),
        &[PoolFault::EndRoundedDown, PoolFault::StartRoundedUp], window::pooling;
    max_with_indices: operations::pooling(Pooled::MaxWithIndices, Placement::Floor, 1, F32),
        &[PoolFault::LastOfEqualValues, PoolFault::IndexWithinTheWindow], window::pooling;
    max_gradient: operations::pooling(Pooled::MaxGradient, Placement::Floor, 1, F32),
        &[PoolFault::OverlapsOverwrite, PoolFault::IndexWithinTheWindow], window::pooling;
    average_gradient: operations::pooling(Pooled::AverageGradient, Placement::Ceil, 1, F32),
        &[PoolFault::OverlapsOverwrite, PoolFault::OverhangCounted], window::pooling;

    permuted_sum: operations::reduction(Reduced::Sum, F32),
        &[ReduceFault::LinesAlongTheFirstAxis], reduce::reduction::<f32>;
    half_mean: operations::reduction(Reduced::Mean, HALF),
        &[ReduceFault::SumInF16, ReduceFault::DividesByWholeLines], reduce::reduction::<half::f16>;
    maximum: operations::reduction(Reduced::Max, F32),
        &[ReduceFault::StartsFromTheLeastFinite, ReduceFault::DropsNan], reduce::reduction::<f32>;
    argmax: operations::reduction(Reduced::ArgMax, F32),
        &[ReduceFault::LastOfEqualValues, ReduceFault::IndexIn8Bits], reduce::reduction::<f32>;
    argmin: operations::reduction(Reduced::ArgMin, F32),
        &[ReduceFault::LastOfEqualValues, ReduceFault::DropsNan], reduce::reduction::<f32>;
    softmax: operations::softmax(F32), normalise::SoftmaxFault::ALL, normalise::softmax;
    layer_norm: operations::layer_norm(F32), normalise::NormFault::ALL, normalise::layer_norm;

    linear_resize: operations::resize(Interpolation::Linear, F32),
        &[resize::Fault::HalfPixelForgotten, resize::Fault::EdgeIsZero], resize::launch;
    cubic_resize: operations::resize(Interpolation::Cubic, F32),
        &[resize::Fault::OtherCoefficient, resize::Fault::EdgeIsZero], resize::launch;
    masked_attention: operations::attention(F32), attention::Fault::ALL, attention::launch;
}
