//! How each of cubek's kernels is launched. An error from cubek declines the problem.

use cubecl::config::autotune::AutotuneLevel;
use cubek::convolution::{self, ConvolutionArgs};
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::{self, multi_level};
use cubek::reduce::components::instructions::ReduceOperationConfig;
use cubek::reduce::launch::{RoutineStrategy, VectorizationStrategy};
use cubek::reduce::routines::{BlueprintStrategy, cube, plane, unit};
use cubek::reduce::{ReduceDtypes, ReduceStrategy};
use cubek::std::InputBinding;
use tilecheck::problem::{Conv, Reduce};
use tilecheck::{Buffer, Declined, Launch, Op};

fn input(buffer: &Buffer) -> InputBinding {
    InputBinding::new(buffer.binding(), buffer.element())
}

fn elements(launch: &Launch) -> MatmulElems {
    MatmulElems::from_globals(&MatmulGlobalElems {
        lhs: launch.lhs().element(),
        rhs: launch.rhs().element(),
        out: launch.out().element(),
    })
}

fn declined(error: impl std::fmt::Debug) -> Declined {
    Declined::new(format!("{error:?}").split_whitespace().take(16).collect::<Vec<_>>().join(" "))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Auto,
    Naive,
    SimpleUnit,
    DoubleUnit,
    Gemm,
    SimpleCmma,
    DoubleCmma,
}

impl Product {
    pub const ALL: [Self; 7] = [
        Self::Auto,
        Self::Naive,
        Self::SimpleUnit,
        Self::DoubleUnit,
        Self::Gemm,
        Self::SimpleCmma,
        Self::DoubleCmma,
    ];

    pub fn takes_halves(self) -> bool {
        // Left to choose, cubek may round f32 inputs to tf32.
        matches!(self, Self::Auto | Self::SimpleCmma | Self::DoubleCmma)
    }

    pub fn launch(self, launch: &Launch) -> Result<(), Declined> {
        use multi_level::Strategy;
        let strategy = match self {
            Self::Auto => matmul::strategy::Strategy::Auto,
            Self::Naive => Strategy::Naive.into(),
            Self::SimpleUnit => Strategy::SimpleUnit(Default::default()).into(),
            Self::DoubleUnit => Strategy::DoubleUnit(Default::default()).into(),
            Self::Gemm => Strategy::Gemm(Default::default()).into(),
            Self::SimpleCmma => Strategy::SimpleCyclicCmma(Default::default()).into(),
            Self::DoubleCmma => Strategy::DoubleCyclicCmma(Default::default()).into(),
        };
        let (lhs, rhs, out) = (input(launch.lhs()), input(launch.rhs()), launch.out().binding());
        matmul::launch::launch_ref(&strategy, launch.client(), lhs, rhs, out, &mut elements(launch))
            .map_err(declined)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conv2d {
    Direct,
    Depthwise,
    Cmma,
}

impl Conv2d {
    pub const ALL: [Self; 3] = [Self::Direct, Self::Depthwise, Self::Cmma];

    /// Makes a convolution one of the kind that this kernel is for.
    pub fn suit(self, problem: &mut Conv) {
        match self {
            Self::Direct => {}
            Self::Depthwise => {
                (problem.groups, problem.inputs, problem.outputs) = (problem.inputs, 1, 1)
            }
            Self::Cmma => problem.groups = 1,
        }
    }

    pub fn launch(self, problem: &Conv, launch: &Launch) -> Result<(), Declined> {
        let [height, width] = [problem.windows[0], problem.windows[1]];
        let args = ConvolutionArgs {
            stride: [height.stride, width.stride],
            padding: [height.padding, width.padding],
            dilation: [height.dilation, width.dilation],
        };
        let (client, ty) = (launch.client(), launch.out().element());
        let (images, weight, out) =
            (launch.lhs().binding(), launch.rhs().binding(), launch.out().binding());
        match self {
            Self::Direct => convolution::launch_direct(
                client,
                convolution::DirectTensors { input: images, weight, bias: None, out },
                args,
                problem.groups,
                ty,
            ),
            Self::Depthwise => {
                let tensors = convolution::DepthwiseTensors { input: images, weight, out };
                convolution::launch_depthwise(
                    client,
                    tensors,
                    args,
                    problem.groups,
                    ty,
                    convolution::DepthwiseStrategy::Routine,
                )
            }
            Self::Cmma => {
                let strategy = convolution::Strategy::Inferred {
                    algorithm: convolution::ConvAlgorithm::SimpleSyncCyclic,
                    tile_kind: Default::default(),
                };
                let inputs = convolution::ConvolutionInputs::Forward {
                    input: input(launch.lhs()),
                    weight: input(launch.rhs()),
                    bias: None,
                    out,
                };
                convolution::launch_ref(&strategy, client, inputs, args, elements(launch))
            }
        }
        .map_err(declined)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Unit,
    Plane,
    Cube,
}

impl Reduction {
    pub const ALL: [Self; 3] = [Self::Unit, Self::Plane, Self::Cube];

    pub fn launch(self, problem: &Reduce, launch: &Launch) -> Result<(), Declined> {
        let routine = match self {
            Self::Unit => RoutineStrategy::Unit(BlueprintStrategy::Inferred(unit::UnitStrategy)),
            Self::Plane => {
                RoutineStrategy::Plane(BlueprintStrategy::Inferred(plane::PlaneStrategy {
                    independent: true,
                }))
            }
            Self::Cube => RoutineStrategy::Cube(BlueprintStrategy::Inferred(cube::CubeStrategy {
                use_planes: false,
            })),
        };
        let vectorization = VectorizationStrategy { parallel_output_vectorization: false };
        let strategy =
            ReduceStrategy { routine, vectorization, autotune_level: AutotuneLevel::Full };
        let operation = if problem.op == Op::Max {
            ReduceOperationConfig::Max
        } else {
            ReduceOperationConfig::Sum
        };
        let ty = launch.out().element();
        let types = ReduceDtypes { input: ty, output: ty, accumulation: ty };
        cubek::reduce::reduce(
            launch.client(),
            launch.lhs().binding(),
            launch.out().binding(),
            1,
            strategy,
            operation,
            types,
        )
        .map_err(declined)
    }
}
