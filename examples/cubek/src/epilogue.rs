//! The tiled matmul routines, storing through an epilogue that adds a bias and applies a ReLU.

use std::marker::PhantomData;

use cubecl::ir::{ExpandValue, VectorSize};
use cubecl::prelude::*;
use cubecl::std::tensor::{
    ErasedTensor, ErasedTensorExpand, ErasedTensorOperationsExpand, WriteOnly, WritesLines,
};
use cubecl::tile::kind::{GlobalOperand, Write};
use cubecl::tile::launch::{Destination, DestinationLaunch, SinkLaunch, Unbound};
use cubecl::tile::layout::RuntimeGeometry;
use cubecl::tile::*;
use cubecl::unexpanded;
use cubek::matmul::kernels::MatmulRoutine;
use cubek::matmul::kernels::tensor::StoredTensor;
use cubek::microkernel::matmul::MatmulMicrokernel;
use cubek::std::Hardware;
use tilecheck::operations::{Activation, Matmul};
use tilecheck::reference::{Layout, Problems};
use tilecheck::strategy::Sizes;

use crate::buffers::plain;
use crate::survey::Survey;
use crate::tiled::{PICKS, skip_known};

/// Finishes one line of a dense product, and stores it.
#[cube]
fn finish<E: Numeric, N: Size>(
    out: &mut Tensor<E>,
    bias: &Tensor<E>,
    line: usize,
    sums: Vector<E, N>,
) {
    #[unroll]
    for lane in 0..N::value() {
        let cell = line * N::value() + lane;
        let sum = sums.extract(lane) + bias[cell % bias.len()];
        out[cell] = max(sum, E::from_int(0));
    }
}

/// What the routine's stores go to while its kernel is built.
struct Finisher<E: Numeric, N: Size> {
    out: <Tensor<E> as CubeType>::ExpandType,
    bias: <Tensor<E> as CubeType>::ExpandType,
    width: PhantomData<N>,
}

impl<E: Numeric, N: Size> ErasedTensorOperationsExpand<E> for Finisher<E, N> {
    fn __expand_vector_size_method(&self, scope: &Scope) -> VectorSize {
        N::__expand_value(scope)
    }

    fn __expand_lines_method(&self, scope: &Scope) -> NativeExpand<usize> {
        let width = N::__expand_value(scope).__expand_runtime_method(scope);
        self.out.__expand_len_method(scope).__expand_div_method(scope, width)
    }

    fn __expand_write_line_method(
        &mut self,
        scope: &Scope,
        line: NativeExpand<usize>,
        sums: ExpandValue,
    ) {
        finish::expand::<E, N>(scope, &mut self.out, &self.bias, line, sums.into());
    }
}

impl<E: Numeric, N: Size> WritesLines<E> for Finisher<E, N> {}

#[allow(clippy::extra_unused_type_parameters)]
fn finisher<E: Numeric, N: Size>(_: &Tensor<E>, _: &Tensor<E>) -> ErasedTensor<E, WriteOnly> {
    unexpanded!()
}

mod finisher {
    use super::*;

    pub fn expand<E: Numeric, N: Size>(
        _: &Scope,
        out: &<Tensor<E> as CubeType>::ExpandType,
        bias: &<Tensor<E> as CubeType>::ExpandType,
    ) -> ErasedTensorExpand<E, WriteOnly> {
        let (out, bias) = (out.clone_unchecked(), bias.clone_unchecked());
        ErasedTensorExpand::new(Finisher::<E, N> { out, bias, width: PhantomData })
    }
}

#[derive(CubeType, CubeLaunch)]
struct EpilogueArg<'a, E: Numeric> {
    out: &'a Tensor<E>,
    bias: &'a Tensor<E>,
    shape: Sequence<u32>,
    strides: Sequence<u32>,
    #[cube(comptime)]
    spec: TileSpec,
}

struct Epilogue;

#[cube]
impl Destination for Epilogue {
    type Arg<E: Numeric> = EpilogueArg<'static, E>;

    fn tile<E: Numeric, V: Size>(arg: &Self::Arg<E>, partitioning: &Partitioning) -> Tile {
        let mut geometry = RuntimeGeometry::new();
        #[unroll]
        for axis in 0..arg.shape.len() {
            geometry.push(*arg.shape.index(axis), *arg.strides.index(axis));
        }
        let width = V::value();
        let operand = GlobalOperand::sink::<E>(
            finisher::<E, V>(arg.out, arg.bias),
            geometry,
            width,
            comptime!(partitioning.space().clone()),
            comptime!(arg.spec.clone()),
            Write::Replace,
        );
        operand.tile::<E>(comptime!(partitioning.levels().to_vec()))
    }
}

impl DestinationLaunch for Epilogue {
    /// The output, the bias, and the form in which the routine stores.
    type Operand = (TensorArg, TensorArg, Unbound);

    fn arg<E: Numeric>((out, bias, sink): Self::Operand) -> EpilogueArgLaunch<'static, E> {
        let words = |sizes: &[usize]| sizes.iter().map(|&size| size as u32).collect();
        let (shape, strides) = (words(sink.geometry.shape()), words(sink.geometry.strides()));
        EpilogueArgLaunch::new(out, bias, shape, strides, sink.spec)
    }
}

pub fn check_routine<M: MatmulMicrokernel, SM, R: MatmulRoutine<M, SM> + Copy>(
    survey: &Survey,
    name: &str,
    routine: R,
    problems: Problems<Sizes<Matmul>>,
) {
    // The routine rounds a sum to the output's type before the epilogue sees it, and the reference
    // does not. Sums in f16 are therefore added in f16, where the reference keeps them exact.
    let problems = problems.layouts_of("out", &[Layout::RowMajor]).fix(|p| {
        p.has_bias = true;
        p.activation = Activation::Relu;
        p.types.accumulator = p.types.output;
    });
    survey.check("epilogue", name, problems.with(PICKS), &|(problem, pick), launch| {
        skip_known(survey, name, R::WRITE, problem, launch)?;
        let client = launch.client();
        let hardware = Hardware::from_client(client);
        let prepared = survey.at_some_setting(&routine.settings(&hardware), *pick, |setting| {
            let [lhs, rhs] =
                ["lhs", "rhs"].map(|name| StoredTensor::Plain(plain(launch.buffer(name))));
            routine.sink_launch_on(&hardware, client, lhs, rhs, setting)
        })?;
        prepared.launch::<Epilogue>(|sink| (launch.arg("out"), launch.arg("bias"), sink));
        Ok(())
    });
}
