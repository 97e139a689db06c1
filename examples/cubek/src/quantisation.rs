//! Quantising and dequantising a matrix of integers under scales, and a product of NVFP4 weights
//! that are stored in tiles. No built-in problem states these.

use cubecl::features::TypeUsage;
use cubecl::ir::{ElemType, FloatKind};
use cubecl::prelude::*;
use cubecl::quant::scheme::{QuantScheme, QuantStore, QuantValue, ScaleDtype};
use cubek::matmul::kernels::tensor::{PackedTensor, StoredTensor, WordsLaid};
use cubek::matmul::kernels::*;
use cubek::quantization::{dequantize, dequantize_tiled, quantize};
use cubek::std::Hardware;
use cubek::std::layout::stored::Operand;
use cubek::std::layout::tile_order;
use cubek::std::matmul_axes::{K, N};
use cubek::std::routine::Routine;
use serde::{Deserialize, Serialize};
use tilecheck::Declined;
use tilecheck::ndarray::{Array2, Array4};
use tilecheck::reference::{Accuracy, Launch, Layout, Problems, Reference};
use tilecheck::strategy::Sizes;

use crate::buffers::{line_width, plain, viewed};
use crate::survey::{Launched, Survey, declined};
use crate::tiled::PICKS;

/// How the integers are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Store {
    /// Each is an `i8`.
    #[default]
    Bytes,
    /// A `u32` holds fields of this many bits.
    Fields(usize),
}

/// A matrix whose rows are `blocks` blocks of `block` integers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Quantised {
    rows: usize,
    blocks: usize,
    block: usize,
    store: Store,
    /// Whether the whole matrix has one scale. Otherwise each block has its own.
    has_one_scale: bool,
}

/// The `u32` words that hold some fields, with each row's first field in the lowest bits.
fn pack(fields: &Array2<i64>, bits: usize) -> Array2<u32> {
    let per_word = 32 / bits;
    let mut words = Array2::zeros([fields.nrows(), fields.ncols() / per_word]);
    for ((row, at), &field) in fields.indexed_iter() {
        words[[row, at / per_word]] |= (field as u32 % (1 << bits)) << (at % per_word * bits);
    }
    words
}

impl Quantised {
    fn bits(&self) -> usize {
        match self.store {
            Store::Bytes => 8,
            Store::Fields(bits) => bits,
        }
    }

    /// Draws the integers, declares the scales, and gives the integers and their scaled values.
    /// Each scale is a power of two, so that both directions are exact.
    fn draw(&self, reference: &mut Reference) -> (Array2<i64>, Array2<f64>) {
        let shape = if self.has_one_scale { [1, 1] } else { [self.rows, self.blocks] };
        let scales = Array2::from_shape_fn(shape, |_| 0.5f64.powi(reference.choose(0..=5) as i32));
        reference.input::<f32>("scales").given(&scales);
        let half = 1 << (self.bits() - 1);
        let integers = Array2::from_shape_fn([self.rows, self.blocks * self.block], |_| {
            reference.choose(0..=2 * half - 1) as i64 - half as i64
        });
        let values = Array2::from_shape_fn(integers.raw_dim(), |(row, at)| {
            integers[[row, at]] as f64 * scales[[row % shape[0], at / self.block % shape[1]]]
        });
        (integers, values)
    }

    fn dequantised(&self, reference: &mut Reference) {
        let (integers, values) = self.draw(reference);
        match self.store {
            Store::Bytes => reference.input::<i8>("input").given(&integers),
            Store::Fields(bits) => reference.input::<u32>("input").given(&pack(&integers, bits)),
        };
        reference.output::<f32>("out", &values, Accuracy::exact_value());
    }

    fn quantised(&self, reference: &mut Reference) {
        let (integers, values) = self.draw(reference);
        reference.input::<f32>("input").given(&values);
        match self.store {
            Store::Bytes => reference.output::<i8>("out", &integers, Accuracy::exact()),
            Store::Fields(bits) => {
                reference.output::<u32>("out", &pack(&integers, bits), Accuracy::exact());
            }
        }
    }

    fn scheme(&self) -> QuantScheme {
        let value = if self.bits() == 8 { QuantValue::Q8F } else { QuantValue::Q4F };
        let store = match self.store {
            Store::Bytes => QuantStore::Native,
            Store::Fields(_) => QuantStore::PackedU32(0),
        };
        let scheme = QuantScheme::default().with_value(value).with_store(store);
        if self.has_one_scale {
            scheme.per_tensor(ScaleDtype::F32)
        } else {
            scheme.per_block([1, self.block as u8], ScaleDtype::F32)
        }
    }
}

fn matrices(stores: &[Store]) -> Sizes<Quantised> {
    Sizes::new(Quantised::default())
        .long("rows", |p| &mut p.rows)
        .bounds("rows", 1..=65)
        .short("blocks", 1..=6, |p| &mut p.blocks)
        .choice(|p| &mut p.block, [16, 8, 32])
        .choice(|p| &mut p.store, stores.to_vec())
        .choice(|p| &mut p.has_one_scale, [false, true])
}

fn bindings(launch: &Launch) -> [TensorBinding; 3] {
    ["input", "scales", "out"].map(|name| launch.buffer(name).binding())
}

/// Passes over a launch that the device cannot take, or whose buffers cannot take cubek's lines.
fn skip_unserved(survey: &Survey, problem: &Quantised, launch: &Launch, floats: &str) -> Launched {
    // cubek asserts this, and returns no error.
    let has_bytes = i8::supported_uses(launch.client()).contains(TypeUsage::Conversion);
    if problem.store == Store::Bytes && !has_bytes {
        return Err(Declined::new("the device has no `i8`"));
    }
    let width = |name| line_width(launch.buffer(name));
    let is_narrower = match problem.store {
        Store::Bytes => width("out") < width("input"),
        Store::Fields(bits) => {
            let is_gathered = floats == "input" && launch.buffer(floats).strides()[1] != 1;
            !is_gathered && width(floats) < 32 / bits
        }
    };
    survey.known("cubek-quant-lines-ignore-strides", is_narrower)
}

fn check_both_ways(survey: &Survey, name: &str, stores: &[Store]) {
    let ty = f32::elem_type_native();
    let problems = Problems::new(matrices(stores), Quantised::dequantised);
    survey.check("dequantize", name, problems, &|problem, launch| {
        skip_unserved(survey, problem, launch, "out")?;
        let [input, scales, out] = bindings(launch);
        dequantize::launch_ref(launch.client(), input, out, &[scales], &problem.scheme(), ty)
            .map_err(declined)
    });
    let problems = Problems::new(matrices(stores), Quantised::quantised);
    survey.check("quantize", name, problems, &|problem, launch| {
        skip_unserved(survey, problem, launch, "input")?;
        let [input, scales, out] = bindings(launch);
        let kept = launch.workspace::<f32>(launch.buffer("scales").shape()).binding();
        quantize::launch_ref(launch.client(), input, out, &[scales], &[kept], &problem.scheme(), ty)
            .map_err(declined)
    });
}

/// It takes only bytes under one scale, and dense rows.
fn check_tiled(survey: &Survey) {
    let sizes = matrices(&[Store::Bytes]).fix(|p| p.has_one_scale = true);
    let problems = Problems::new(sizes, Quantised::dequantised);
    let problems = problems.layouts(&[Layout::RowMajor]);
    survey.check("dequantize-tiled", "Bytes", problems, &|problem, launch| {
        let [input, scales, out] = bindings(launch);
        let scales = viewed(scales, &[1], &[1]);
        let ty = f32::elem_type_native();
        dequantize_tiled::launch_ref(launch.client(), input, out, scales, &problem.scheme(), ty)
            .map_err(declined)
    });
}

/// The routine that decodes a product's packed input ahead of it.
fn check_decode(survey: &Survey) {
    let sizes = matrices(&[Store::Fields(8), Store::Fields(4)]).fix(|p| p.has_one_scale = false);
    // It declines rows that do not fill its plane.
    let sizes = sizes.multiple_of("rows", 32);
    let problems = Problems::new(sizes, Quantised::dequantised).layouts(&[Layout::RowMajor]);
    survey.check("packed", "PlaneDequantize", problems, &|problem, launch| {
        survey.known("cubek-one-scale-row-is-cut-below-a-word", problem.blocks == 1)?;
        let [words, scales] = ["input", "scales"].map(|name| plain(launch.buffer(name)));
        let scheme = problem.scheme();
        let axes = [(N, problem.rows), (K, problem.blocks * problem.block)];
        let operand = operand(&scheme, [N, K])?;
        let packed =
            PackedTensor::new(words, WordsLaid::InRows, scales, None, scheme, operand, axes);
        let (client, ty) = (launch.client(), f32::elem_type_native());
        let settings = &PlaneDequantizeMatmulRoutine::SETTINGS;
        let out = PlaneDequantizeMatmulRoutine
            .launch_on(&Hardware::from_client(client), client, packed, ty, settings)
            .map_err(declined)?;
        // Its dimensions are `K` and `N`.
        launch.hand_back("out", out.handle.clone(), &[out.strides()[1], out.strides()[0]]);
        Ok(())
    });
}

/// The terms and the columns of one stored tile.
const TILE: (usize, usize) = (128, 8);
/// The magnitudes of e2m1's codes. The next bit is the sign.
const E2M1: [f64; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];

/// A product of `m` rows with NVFP4 weights of `[n, k]`. Every term and every sum is exact.
fn nvfp4_product(&[m, n, k]: &[usize; 3], reference: &mut Reference) {
    let half = ElemType::Float(FloatKind::F16);
    let lhs = reference.input_of(half, "lhs").integers(-2..=2).draw([m, k]);
    let scales = reference.input_of(ElemType::Float(FloatKind::E4M3), "scales").integers(1..=4);
    let scales = scales.draw([n, k / tile_order::BLOCK]);
    let global = reference.input::<f32>("global").given(&Array2::from_elem([1, 1], 0.25));
    let codes = Array2::from_shape_fn([n, k], |_| reference.choose(0..=15) as i64);
    let words = pack(&codes, 4);
    let per_tile = TILE.0 / 8;
    let in_tiles = Array4::from_shape_fn([n / TILE.1, k / TILE.0, TILE.1, per_tile], |at| {
        words[[at.0 * TILE.1 + at.2, at.1 * per_tile + at.3]]
    });
    reference.input::<u32>("weights").given(&in_tiles);
    let weights = Array2::from_shape_fn([n, k], |(row, at)| {
        let code = codes[[row, at]] as usize;
        let sign = if code < 8 { 1.0 } else { -1.0 };
        sign * E2M1[code % 8] * scales[[row, at / tile_order::BLOCK]] * global[[0, 0]]
    });
    reference.output_of(half, "out", &lhs.dot(&weights.t()), Accuracy::exact_value());
}

fn check_tile_group(survey: &Survey) {
    let sizes = Sizes::new([1, TILE.1, 1024])
        .short("m", 1..=4, |p| &mut p[0])
        .choice(|p| &mut p[1], [8, 16, 32])
        .choice(|p| &mut p[2], [1024, 2048, 4096]);
    let problems = Problems::new(sizes, nvfp4_product).layouts(&[Layout::RowMajor]).with(PICKS);
    survey.check("packed", "CubeTileGroup", problems, &|&([_, n, k], pick), launch| {
        let [lhs, words, scales, global, out] =
            ["lhs", "weights", "scales", "global", "out"].map(|name| plain(launch.buffer(name)));
        let client = launch.client();
        let hardware = Hardware::from_client(client);
        let (scheme, axes) = (tile_order::scheme(), [(K, k), (N, n)]);
        let operand = PackedTensor::read_in_tiles(&hardware, axes, operand(&scheme, [K, N])?, TILE);
        let operand = operand.map_err(declined)?;
        let laid = WordsLaid::InTiles(TILE);
        let rhs = PackedTensor::new(words, laid, scales, Some(global), scheme, operand, axes);
        let routine = CubeTileGroupMatmulRoutine;
        survey.at_some_setting(&routine.settings(&hardware), pick, |setting| {
            let (lhs, rhs) = (StoredTensor::Plain(lhs.clone()), StoredTensor::Packed(rhs.clone()));
            routine.launch_into(&hardware, client, lhs, rhs, out.clone(), setting)
        })
    });
}

/// How a matrix over `axes` is read, if it is packed along `K`.
pub fn operand(scheme: &QuantScheme, axes: [cubecl::tile::Axis; 2]) -> Result<Operand, Declined> {
    Operand::of_scheme(scheme, K, axes).ok_or_else(|| Declined::new("the scheme makes no operand"))
}

pub fn check(survey: &Survey) {
    check_both_ways(survey, "Bytes", &[Store::Bytes]);
    check_both_ways(survey, "Fields", &[Store::Fields(8), Store::Fields(4)]);
    check_tiled(survey);
    check_decode(survey);
    check_tile_group(survey);
}
