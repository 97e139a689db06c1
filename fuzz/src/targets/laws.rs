//! Laws of accepted projections, held against brute force and against the DSL where it shows them.

use std::collections::HashSet;

use cubecl::tile::layout::Compaction;
use cubecl::tile::{Geometry, TileSpec};
use tilecheck_interp::model::{Case, Field, Map, Operand};
use tilecheck_interp::plan::layout::{Access, Rule};
use tilecheck_interp::point::{Cuboid, Point};
use tilecheck_interp::{Plan, algebra};
use tilecheck_kernels::{convert, quietly};

use super::claim;
use super::input::{Input, case_of};

/// A map's value at a point, by the closed formula.
fn value(map: &Map, point: &Point, offset: i64) -> i64 {
    let sum: u64 = map.terms.iter().map(|term| term.scale.value * point[term.axis]).sum();
    (sum as i64 + offset).div_euclid(map.divides_by() as i64)
}

/// The span holds every coordinate, and a stage's cell holds the value that is read from it.
fn windows(case: &Case, plan: &Plan) -> Result<(), String> {
    let (operand, extent) = (&case.lhs, |axis| case.space[axis].size);
    let real = quietly(|| {
        Compaction::new(&convert::projection(operand), 1, |axis| {
            case.space.extents[usize::from(axis.0)].size as usize
        })
    });
    for (dim, map) in operand.dims.iter().enumerate() {
        let (span, stage, offset) = (
            algebra::span(&algebra::reduced(map), extent),
            algebra::compaction(map, extent),
            map.offset.value,
        );
        let origin = value(map, &Point::default(), offset);
        let remainder =
            algebra::reduced(map).offset.value.rem_euclid(stage.map.divides_by() as i64);
        Cuboid::new(Point::default(), &plan.extents).try_each(
            &map.axes().collect::<Vec<_>>(),
            |point| {
                let (source, cell) =
                    (value(map, point, offset), value(&stage.map, point, remainder));
                claim((origin..origin + span as i64).contains(&source), case, || {
                    format!("dimension {dim} reaches {source}, outside its span of {span}")
                })?;
                claim(
                    cell < stage.extent as i64 && origin + cell * stage.step as i64 == source,
                    case,
                    || format!("dimension {dim} is staged wrongly"),
                )
            },
        )?;
        if let Ok(real) = &real {
            let theirs = (real.steps()[dim] as u64, real.extents()[dim] as u64);
            claim(theirs == (stage.step, stage.extent), case, || {
                format!(
                    "the DSL compacts dimension {dim} to {theirs:?}, and tilecheck to {stage:?}"
                )
            })?;
        }
    }
    Ok(())
}

/// The queries that the DSL answers on the host give its answers.
fn queries(case: &Case, plan: &Plan, input: &mut Input) -> Result<(), String> {
    let (operand, layout, projection) =
        (&case.lhs, &plan.inputs[0], convert::projection(&case.lhs));
    let geometry = Geometry::new(
        &layout
            .shape
            .iter()
            .zip(&layout.strides)
            .map(|(&extent, &stride)| (extent as usize, stride as usize))
            .collect::<Vec<_>>(),
    );
    let addressable = algebra::is_addressable(operand, &layout.shape, &layout.strides);
    claim(projection.is_addressable(&geometry) == addressable, case, || {
        "`is_addressable` differs".into()
    })?;
    if addressable
        && !algebra::is_gathered(operand)
        && !layout.strides.contains(&0)
        && layout.cells() < 5000
    {
        let addresses: HashSet<_> = (0..layout.cells()).map(|cell| layout.address(cell)).collect();
        claim(addresses.len() as u64 == layout.cells(), case, || {
            "an addressable layout has two cells at one address".into()
        })?;
    }
    if let Ok(tiling) = quietly(|| projection.tiling()) {
        claim(
            tiling.fragments(layout.axes.len()).iter().eq(&algebra::tiling(operand)),
            case,
            || "`tiling` differs".into(),
        )?;
    }
    let block = input.axis(&case.space);
    let (real, ours) = (
        quietly(|| projection.scales_per(convert::axis(block))).ok(),
        algebra::scales_per(operand, block),
    );
    claim(
        real.map(TileSpec::new) == ours.map(|scales| TileSpec::new(convert::projection(&scales))),
        case,
        || format!("`scales_per({block:?})` differs"),
    )?;
    let (coefficients, offsets) = convert::runtime_map(operand);
    let widened = (
        coefficients.into_iter().map(u64::from).collect(),
        offsets.into_iter().map(i64::from).collect(),
    );
    claim(widened == algebra::dynamic_terms(&operand.dims), case, || {
        "the dynamic terms are in another order".into()
    })
}

/// A tiled axis reads back: its pieces, as digits, give the position again.
fn tiles(case: &Case, plan: &Plan) -> Result<(), String> {
    let layout = &plan.inputs[0];
    Cuboid::new(Point::default(), &plan.extents).try_each(&layout.axes, |point| {
        let Access::Inside(cell) = layout.access(point, Default::default(), Rule::Definition)
        else {
            return Ok(());
        };
        let digits = layout.unravel(cell);
        let mut bare =
            layout.coordinates.iter().filter_map(|each| Some((each, each.map.identity()?)));
        let read_back = bare.all(|(each, axis)| {
            each.dims.iter().fold(0, |at, &dim| at * layout.shape[dim] + digits[dim]) == point[axis]
        });
        claim(read_back, case, || "a tiled axis does not read back".into())
    })
}

/// Whatever a field's bits decode to is encoded as those bits again.
fn field_reads_back(input: &mut Input) -> Result<(), String> {
    let field = input.pick(Field::ALL);
    let code = input.number(0, (1 << field.bits()) - 1) as u32;
    let value = field.decode(code);
    let encoded = field.encode(value);
    let reads_back = if value.is_nan() {
        encoded.is_some_and(|code| field.decode(code).is_nan())
    } else {
        encoded == Some(code)
    };
    if reads_back {
        Ok(())
    } else {
        Err(format!("# {field} {code:#x} is {value}, which encodes as {encoded:?}"))
    }
}

/// A pool is read at the page that its table lists, and as zero past the table.
fn pages(input: &mut Input) -> Result<(), String> {
    let space = input.space(5);
    let axes = input.axes(&space, 4);
    let [sequence, position, ..] = axes[..] else { return Ok(()) };
    let mut table = input.pages(&space, sequence, position);
    table.covering = false;
    let [pages, page_size] = [input.number(1, 4), input.number(1, 3)];
    let mut pool = Operand::direct(&axes);
    let others = axes[2..].iter().map(|&axis| space[axis].size);
    pool.shape = Some([pages, page_size].into_iter().chain(others).collect());
    pool.pages = Some(table.clone());
    let case = case_of(space, pool);
    let plan = Plan::new(&case).map_err(|invalid| format!("# {invalid}\n{case}"))?;

    let layout = &plan.inputs[0];
    Cuboid::new(Point::default(), &plan.extents).try_each(&axes, |point| {
        let column = point[position] / page_size;
        let is_listed = point[sequence] < table.rows() && column < table.columns;
        let expected = is_listed.then(|| {
            let entry = table.entries[(point[sequence] * table.columns + column) as usize];
            let in_the_pool = [u64::from(entry).min(pages - 1), point[position] % page_size];
            in_the_pool.into_iter().chain(axes[2..].iter().map(|&axis| point[axis])).collect()
        });
        let cell = layout.access(point, Default::default(), Rule::Definition).cell();
        claim(cell.map(|cell| layout.unravel(cell)) == expected, &case, || {
            format!("a pool is not read at {expected:?}")
        })
    })
}

pub fn check(bytes: &[u8]) -> Result<bool, String> {
    let mut input = Input::new(bytes);
    let space = input.space(5);
    let mut operand = input.operand(&space);
    operand.width = 1;
    operand.shape = Some(operand.dims.iter().map(|_| input.number(1, 5)).collect());
    operand.strides =
        input.rarely(2).then(|| operand.dims.iter().map(|_| input.number(0, 30)).collect());
    let case = case_of(space, operand);
    let valid = tilecheck_interp::refusal::projection::validate(
        &case.lhs.dims,
        &case.lhs.logical_axes(),
        1,
    )
    .is_ok();
    let Some(plan) = Plan::new(&case).ok().filter(|_| valid) else { return Ok(false) };
    windows(&case, &plan)
        .and_then(|()| queries(&case, &plan, &mut input))
        .and_then(|()| tiles(&case, &plan))
        .and_then(|()| pages(&mut input))
        .and_then(|()| field_reads_back(&mut input))
        .and(Ok(true))
}
