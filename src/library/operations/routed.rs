//! Products in which a table says which expert's weights each row is multiplied by.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};
use tilecheck_interp::keywords;

use super::precision::product;
use crate::library::problem::Types;
use crate::library::reference::{Accuracy, Problems, Reference};
use crate::library::strategy::Sizes;

keywords! {
    /// How the `u32` input `table` assigns rows to experts.
    Table {
        /// It has `m` entries. Row `i` uses expert `table[i]`.
        Routes = "routes",
        /// It has `experts + 1` ascending entries, from 0 to `m`. Expert `e` takes the rows from
        /// `table[e]` up to `table[e + 1]`, which may be none.
        Offsets = "offsets",
    }
}

/// `out[m, n] = Σ lhs[m, k] · rhs[expert of m, k, n]`
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RoutedMatmul {
    /// The rows of `lhs` and of `out`.
    pub m: usize,
    /// The columns of each expert's matrix, and of `out`.
    pub n: usize,
    /// The terms that each cell adds.
    pub k: usize,
    /// The number of matrices in `rhs`.
    pub experts: usize,
    /// What the input `table` holds.
    pub table: Table,
    /// The types that the kernel reads, adds in and writes.
    pub types: Types,
}

impl RoutedMatmul {
    /// A product with two experts.
    pub fn new(m: usize, n: usize, k: usize, table: Table, types: Types) -> Self {
        Self { m, n, k, experts: 2, table, types }
    }

    fn reference(&self, reference: &mut Reference) {
        let Self { m, n, k, experts, table, types } = *self;
        let range = types.exact_range(k as u64, 2);
        let lhs = types.read(reference, "lhs").integers(range.clone()).draw([m, k]);
        let rhs = types.read(reference, "rhs").integers(range).draw([experts, k, n]);
        let entries = reference.input::<u32>("table");
        let expert_of_row = match table {
            Table::Routes => entries.indices(m, experts).to_vec(),
            Table::Offsets => {
                let ends = entries.offsets(experts, m).to_vec().split_off(1);
                (0..m).map(|row| ends.partition_point(|&end| end <= row)).collect()
            }
        };
        reference.work(product([m, n, k]));

        let by_expert: Vec<_> = rhs.axis_iter(Axis(0)).map(|matrix| lhs.dot(&matrix)).collect();
        let out = Array2::from_shape_fn([m, n], |at| by_expert[expert_of_row[at.0]][at]);
        types.write(reference, &out, Accuracy::exact_value());
    }
}

/// Routed or grouped products. The sizes are `m`, `n`, `k` and `experts`.
pub fn routed_matmul(table: Table, types: Types) -> Problems<Sizes<RoutedMatmul>> {
    let sizes = Sizes::new(RoutedMatmul::new(1, 1, 1, table, types))
        .long("m", |p| &mut p.m)
        .long("n", |p| &mut p.n)
        .long("k", |p| &mut p.k)
        .short("experts", 1..=6, |p| &mut p.experts)
        .requiring(|p| p.types.adds_exactly(p.k as u64))
        .cost(|p| product([p.m, p.n, p.k]));
    Problems::new(sizes, RoutedMatmul::reference)
}
