//! The real constructors and ours agree on acceptance, grid, overhang and a table's refusal.

use cubecl::prelude::*;
use cubecl::tile::{Partitioning, TileArgLaunch, TileSpec};
use tilecheck_interp::model::{Axis, Case, Indexing};
use tilecheck_interp::plan::{Flaw, LevelFlaw, builder, partitioning};
use tilecheck_interp::refusal::{paging_refusal, table_refusal};
use tilecheck_kernels::{convert, quietly};

use super::claim;
use super::input::{Input, case_of};

fn levels(case: &Case) -> Result<bool, String> {
    let real = quietly(|| {
        Partitioning::new(
            convert::concrete(&case.space),
            case.levels.iter().flat_map(convert::levels).collect(),
        )
    });
    let ours = builder::build(&case.space, &case.levels)
        .and_then(|levels| partitioning::Partitioning::new(&case.space, levels, 4));
    let (real, ours) = match (real, ours) {
        (Ok(real), Ok(ours)) => (real, ours),
        (Err(_), Err(_)) => return Ok(false),
        // Our limits are ours alone.
        (Ok(_), Err(invalid)) if matches!(invalid.flaw, Flaw::TooLarge(_)) => return Ok(false),
        // The DSL builds these, and panics only when a kernel walks them.
        (Ok(_), Err(invalid))
            if matches!(
                invalid.flaw,
                Flaw::Levels(LevelFlaw::NothingBelowShare | LevelFlaw::SwizzleAxes)
            ) =>
        {
            return Ok(false);
        }
        // It builds planes beside plane groups if they come from two chains, and launches too few.
        (Ok(_), Err(invalid))
            if invalid.flaw == Flaw::Levels(LevelFlaw::ScopeTwice) && case.levels.len() > 1 =>
        {
            return Ok(false);
        }
        (real, ours) => {
            return claim(false, case, || {
                format!("the DSL gives {:?}, and tilecheck {:?}", real.map(drop), ours.map(drop))
            })
            .and(Ok(false));
        }
    };
    // The DSL's count of these overflows. They are more than any device takes, so none is launched.
    if ours.cubes.iter().any(|&cubes| cubes > u32::MAX.into()) {
        return Ok(false);
    }
    let CubeCount::Static(x, y, z) = real.cube_count() else { return Ok(false) };
    let grid = ([x, y, z].map(u64::from), u64::from(real.planes_per_cube()));
    claim(grid == (ours.cubes, ours.planes), case, || {
        format!("the DSL launches {grid:?}, and tilecheck {:?}", (ours.cubes, ours.planes))
    })?;
    for axis in case.space.axes() {
        let theirs =
            (real.overhangs(convert::axis(axis)), real.leaf().extent(convert::axis(axis)) as u64);
        claim(theirs == (ours.overhangs(axis), ours.leaf[axis]), case, || {
            format!("the overhang and the leaf along {axis:?} differ")
        })?;
    }
    Ok(true)
}

fn table(case: &Case, indexing: Indexing, keys: &[Axis]) -> Result<(), String> {
    let alias = |rank: usize| TensorArg::Alias {
        input_pos: 0,
        strides: vec![4; rank][..].into(),
        shape: vec![4; rank][..].into(),
    };
    let operand = &case.lhs;
    let values = TileArgLaunch::new(
        alias(operand.dims.len()),
        f32::elem_type_native(),
        operand.width as usize,
        TileSpec::new(convert::projection(operand)),
    );
    let table = TileArgLaunch::new(
        alias(keys.len()),
        u32::elem_type_native(),
        1,
        TileSpec::direct(&convert::axes(keys)),
    );
    let real = quietly(|| values.indexed(table, convert::indexing(indexing)).map(drop));
    let ours = match (indexing, keys) {
        // A coordinate that is keyed by itself and a position reads the operand as a pool of pages.
        (Indexing::Coordinate(sequence), &[first, position]) if sequence == first => {
            paging_refusal(operand, sequence, position)
        }
        _ => table_refusal(operand, indexing, keys, &[]),
    };
    let name = |text: String| text.split('(').take(2).collect::<String>().replace(')', "");
    let same =
        real.as_ref().is_ok_and(|real| name(format!("{real:?}")) == name(format!("{ours:?}")));
    claim(same, case, || {
        format!(
            "for {indexing:?} keyed by {keys:?}, the DSL gives {real:?}, and tilecheck {ours:?}"
        )
    })
}

pub fn check(bytes: &[u8]) -> Result<bool, String> {
    let mut input = Input::new(bytes);
    let largest = if input.rarely(16) { 400 } else { 12 };
    let space = input.space(largest);
    let chains = (0..1 + u64::from(input.rarely(5))).map(|_| input.chain(&space)).collect();
    let (operand, axis, keys) = (input.operand(&space), input.axis(&space), input.axes(&space, 2));
    let mut case = case_of(space, operand);
    case.levels = chains;
    table(
        &case,
        if input.rarely(2) { Indexing::Run(axis) } else { Indexing::Coordinate(axis) },
        &keys,
    )?;
    if let [sequence, _] = keys[..] {
        table(&case, Indexing::Coordinate(sequence), &keys)?;
    }
    levels(&case)
}
