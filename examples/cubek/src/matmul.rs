//! `matmul::launch::launch_ref`, with each of its strategies.

use cubek::matmul::kernels::{CubeStagedMatmulRoutineSettings, UnitRegistersMatmulRoutineSettings};
use cubek::matmul::strategy::Strategy;
use cubek::matmul::{launch::launch_ref, multi_level, tiled};
use cubek::std::MatrixLayout;
use tilecheck::Buffer;
use tilecheck::operations::{self, Matmul};
use tilecheck::problem::Types;
use tilecheck::reference::{Launch, Layout, Problems};
use tilecheck::strategy::Sizes;

use crate::buffers::{elements, input, is_dense, narrows_lines};
use crate::survey::{HALF, Launched, Survey, declined, planes_vary};

/// The products that a strategy is for.
#[derive(Clone, Copy)]
enum Shapes {
    Any,
    /// Rows of whole 16-byte lines, which asynchronous copies need.
    Aligned,
    /// Sums of whole planes.
    Deep,
    /// One row, against a matrix of whole planes.
    OneRow,
    /// The same, where the matrix is stored by columns.
    OneRowByColumns,
}

fn strategies() -> Vec<(&'static str, Strategy, Shapes)> {
    macro_rules! inferred {
        ($($name:ident: $shapes:ident,)*) => {
            [$((stringify!($name), multi_level::Strategy::$name(Default::default()).into(), Shapes::$shapes),)*]
        };
    }
    let staged = tiled::Strategy::Cmma(CubeStagedMatmulRoutineSettings::DEFAULT);
    let registers = tiled::Strategy::CpuGemm(UnitRegistersMatmulRoutineSettings::DEFAULT);
    let mut strategies = vec![
        ("Auto", Strategy::Auto, Shapes::Any),
        ("Naive", multi_level::Strategy::Naive.into(), Shapes::Any),
        ("TiledCmma", staged.into(), Shapes::Any),
        ("TiledCpuGemm", registers.into(), Shapes::Any),
    ];
    strategies.extend(inferred! {
        SimpleUnit: Any,
        DoubleUnit: Any,
        SimpleCyclicCmma: Any,
        SimpleCyclicMma: Any,
        DoubleCyclicCmma: Any,
        DoubleCyclicMma: Any,
        OrderedDoubleCmma: Any,
        OrderedDoubleMma: Any,
        SpecializedCyclicCmma: Aligned,
        SpecializedCyclicMma: Aligned,
        SimpleTmaCmma: Aligned,
        SimpleTmaMma: Aligned,
        SpecializedTmaCmma: Aligned,
        SpecializedTmaMma: Aligned,
        Gemm: Deep,
        SimpleVecMat: OneRowByColumns,
        DoubleVecMat: OneRowByColumns,
        GemvUnitPerpendicular: OneRow,
    });
    strategies
}

/// Products in f32 and in f16. Their values are exact in tf32 too.
pub fn products(survey: &Survey) -> Problems<Sizes<Matmul>> {
    let problems = operations::matmul(Types::F32).choice(|p| &mut p.types, [Types::F32, HALF]);
    survey.limit(problems, |p| p.batch * p.m * p.n * p.k)
}

impl Shapes {
    fn draw(self, survey: &Survey) -> Problems<Sizes<Matmul>> {
        let any = products(survey);
        match self {
            Self::Any => any,
            Self::Aligned => any.multiple_of("m", 8).multiple_of("n", 8).multiple_of("k", 8),
            Self::Deep => any.fix(|p| p.k = 32 * (p.k % 8 + 1)),
            Self::OneRowByColumns => {
                Self::OneRow.draw(survey).layouts_of("rhs", &[Layout::Transposed])
            }
            Self::OneRow => {
                any.bounds("m", 1..=1).multiple_of("n", 32).fix(|p| p.k = 32 * (p.k % 8 + 1))
            }
        }
    }
}

fn skip_known(survey: &Survey, strategy: &Strategy, launch: &Launch) -> Launched {
    let [lhs, rhs, out] = ["lhs", "rhs", "out"].map(|name| launch.buffer(name));
    if let Strategy::Auto = strategy {
        let is_no_matrix = |buffer: &Buffer| {
            MatrixLayout::from_shape_and_strides(buffer.shape(), buffer.strides(), None).is_err()
        };
        survey.known(
            "cubek-auto-panics-on-a-layout",
            [lhs, rhs, out].into_iter().any(is_no_matrix),
        )?;
    }
    if let Strategy::MultiLevel(multi_level::Strategy::Gemm(_)) = strategy {
        survey.known("cubek-gemm-lines-ignore-strides", !is_dense(lhs) || !is_dense(rhs))?;
    }
    if let Strategy::MultiLevel(multi_level::Strategy::GemvUnitPerpendicular(_)) = strategy {
        survey.known(
            "cubek-gemv-lines-ignore-strides",
            [lhs, rhs, out].into_iter().any(narrows_lines),
        )?;
    }
    if let Strategy::MultiLevel(
        multi_level::Strategy::SpecializedTmaCmma(_) | multi_level::Strategy::SpecializedTmaMma(_),
    ) = strategy
    {
        survey.known_on_sim("cubek-specialized-tma-asks-an-absent-lane", true)?;
    }
    if let Strategy::MultiLevel(
        multi_level::Strategy::Gemm(_)
        | multi_level::Strategy::GemvUnitPerpendicular(_)
        | multi_level::Strategy::SimpleVecMat(_)
        | multi_level::Strategy::DoubleVecMat(_),
    ) = strategy
    {
        survey.known("cubek-plane-matmuls-assume-the-widest-plane", planes_vary(launch))?;
    }
    Ok(())
}

pub fn check(survey: &Survey) {
    for (name, strategy, shapes) in strategies() {
        survey.check("matmul", name, shapes.draw(survey), &|_, launch| {
            skip_known(survey, &strategy, launch)?;
            let [lhs, rhs] = ["lhs", "rhs"].map(|name| input(launch.buffer(name)));
            let out = launch.buffer("out");
            launch_ref(&strategy, launch.client(), lhs, rhs, out.binding(), &mut elements(out))
                .map_err(declined)
        });
    }
}
