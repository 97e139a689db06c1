//! One self-contained page, on which a cell of the output can be clicked.
//!
//! A large buffer is drawn in tiles, each of which stands for one of its cells.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use tilecheck_interp::explain::How;
use tilecheck_interp::model::Role;
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::point::Cuboid;
use tilecheck_interp::{CaseFile, ExplainError, Plan, explain, lint};

use crate::report;

/// The terms that are traced in all, the tiles along a side, and the lines listed for a cell.
const TERMS: u64 = 1 << 19;
const SIDE: u64 = 64;
const LINES: usize = 80;

/// A buffer with its padding, as a grid: its last dimension across, and the others down.
struct Grid {
    /// The least position along each dimension, and the number of positions.
    dims: Vec<(i64, u64)>,
    /// The rows and the columns, and how many of each a tile has.
    extent: [u64; 2],
    tile: [u64; 2],
}

impl Grid {
    fn new(dims: Vec<(i64, u64)>, side: u64) -> Self {
        let columns = dims.last().map_or(1, |dim| dim.1);
        let rows = dims.iter().rev().skip(1).fold(1u64, |rows, dim| rows.saturating_mul(dim.1));
        let across = columns.div_ceil(side.max(side * side / rows.min(side)).min(2 * SIDE));
        let down = rows.div_ceil((side * side / columns.div_ceil(across)).clamp(1, 2 * SIDE));
        Self { dims, extent: [rows, columns], tile: [down, across] }
    }

    fn padded(plan: &Plan, layout: &Layout) -> Self {
        let hull = Cuboid::new(Default::default(), &plan.hull());
        let [least, most] =
            [hull.first, hull.last].map(|corner| layout.position(&corner, Default::default()));
        let dim = |dim: usize| {
            (
                least[dim].min(0),
                (most[dim] + 1).max(layout.shape[dim].cast_signed()).abs_diff(least[dim].min(0)),
            )
        };
        Self::new((0..layout.shape.len()).map(dim).collect(), SIDE)
    }

    fn size(&self) -> [u64; 2] {
        [0, 1].map(|side| self.extent[side].div_ceil(self.tile[side]))
    }

    /// The tile that holds a position; past the padding, the nearest.
    fn tile_of(&self, position: &[i64]) -> u64 {
        let offset = |(&at, &(least, count)): (&i64, &(i64, u64))| {
            (at.max(least).abs_diff(least).min(count - 1), count)
        };
        let flat = position.iter().zip(&self.dims).map(offset).fold(0u128, |flat, (at, count)| {
            flat.saturating_mul(count.into()).saturating_add(at.into())
        });
        let (row, column) = (
            (flat / u128::from(self.extent[1])) as u64,
            (flat % u128::from(self.extent[1])) as u64,
        );
        (row / self.tile[0]).min(self.size()[0] - 1) * self.size()[1] + column / self.tile[1]
    }

    /// The first position of each tile.
    fn firsts(&self) -> impl Iterator<Item = Vec<i64>> {
        let [rows, columns] = self.size();
        (0..rows * columns).map(move |tile| {
            let mut flat = u128::from(tile / columns * self.tile[0]) * u128::from(self.extent[1])
                + u128::from(tile % columns * self.tile[1]);
            let digit = |&(least, count): &(i64, u64)| {
                let offset = flat % u128::from(count);
                flat /= u128::from(count);
                least + offset as i64
            };
            let mut position: Vec<_> = self.dims.iter().rev().map(digit).collect();
            position.reverse();
            position
        })
    }

    fn json(&self, layout: &Layout) -> Value {
        let outside = |position: Vec<i64>| {
            position
                .iter()
                .zip(&layout.shape)
                .any(|(&at, &extent)| !(0..extent.cast_signed()).contains(&at))
        };
        let padding: Vec<_> = self
            .firsts()
            .enumerate()
            .filter_map(|(tile, position)| outside(position).then_some(tile))
            .collect();
        json!({ "name": layout.role, "shape": layout.shape, "size": self.size(), "tile": self.tile, "padding": padding })
    }
}

/// The page for a case.
pub fn page(file: &CaseFile, plan: &Plan) -> Result<String, ExplainError> {
    let tiles = (TERMS / plan.extents.volume(&plan.contracted)).clamp(64, SIDE * SIDE);
    let out = Grid::new(plan.out.shape.iter().map(|&extent| (0, extent)).collect(), tiles.isqrt());
    let inputs: Vec<_> = plan.inputs.iter().map(|layout| Grid::padded(plan, layout)).collect();
    let found = lint(plan);
    let mut shown: Vec<_> = out.firsts().collect();
    // A tile that holds a fault's witness stands for that cell.
    let inside = |cell: &&Vec<i64>| {
        cell.iter()
            .zip(&plan.out.shape)
            .all(|(&at, &extent)| (0..extent.cast_signed()).contains(&at))
    };
    found
        .diagnoses
        .iter()
        .filter_map(|each| each.cell.as_ref())
        .filter(inside)
        .for_each(|cell| shown[out.tile_of(cell) as usize] = cell.clone());

    let (mut cells, mut owners) = (Vec::new(), BTreeMap::new());
    for position in shown {
        let cell =
            explain(plan, &position.iter().map(|at| at.cast_unsigned()).collect::<Vec<_>>())?;
        let who: BTreeSet<_> =
            cell.terms().map(|term| term.instance).chain(cell.race.into_iter().flatten()).collect();
        let mut number = |who| {
            let next = owners.len();
            *owners.entry(who).or_insert(next)
        };
        let lit = |(input, grid): (usize, &Grid)| {
            let reads = cell.terms().map(|term| &term.reads[input]);
            let tiles = |inside| {
                reads
                    .clone()
                    .filter(|read| (read.how == How::Inside) == inside)
                    .map(|read| grid.tile_of(&read.position))
                    .collect::<BTreeSet<_>>()
            };
            json!({ "inside": tiles(true), "outside": tiles(false) })
        };
        cells.push(json!({
            "name": report::cell_name(Role::Out, &cell.cell),
            "owners": who.into_iter().take(8).map(&mut number).collect::<Vec<_>>(),
            "wrong": cell.is_wrong(),
            "reads": inputs.iter().enumerate().map(lit).collect::<Vec<_>>(),
            "terms": report::explain::text(plan, &cell, false).lines().take(LINES).collect::<Vec<_>>().join("\n"),
        }));
    }
    let mut names = vec![String::new(); owners.len()];
    owners.into_iter().for_each(|(who, number)| names[number] = who.to_string());
    let notes: String =
        report::lint::notes(plan, &found).iter().map(|note| note.render(file)).collect();
    let data = json!({
        "title": file.path().map_or("case".into(), |path| path.to_string_lossy()),
        "source": file.text().lines().take(200).map(|line| line.chars().take(200).collect::<String>()).collect::<Vec<_>>().join("\n"),
        "lint": if notes.is_empty() { "the schedule equals the definition".into() } else { anstream::adapter::strip_str(&notes).to_string() },
        "out": out.json(&plan.out),
        "inputs": inputs.iter().zip(&plan.inputs).map(|(grid, layout)| grid.json(layout)).collect::<Vec<_>>(),
        "owners": names,
        "cells": cells,
    });
    // With no `<` in it, the data cannot end its element. The page shows it only as text.
    Ok(include_str!("page.html").replacen("/*DATA*/", &data.to_string().replace('<', "\\u003c"), 1))
}
