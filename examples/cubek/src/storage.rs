//! `tile` and `untile`, which store a matrix in tiles and lay it back out in rows.

use cubecl::std::tensor::TensorHandle;
use cubek::matmul::tiled::storage::{StorageLevels, tile, untile};
use cubek::std::matmul_axes::{M, N};
use serde::{Deserialize, Serialize};
use tilecheck::Declined;
use tilecheck::ndarray::Array3;
use tilecheck::reference::{Accuracy, Launch, Problems, Reference};
use tilecheck::strategy::Sizes;

use crate::survey::{Survey, declined};

/// Matrices of whole tiles. Each pair is of rows and then columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Tiling {
    batch: usize,
    grid: [usize; 2],
    tile: [usize; 2],
    /// Whether the cells of a tile are stored by columns.
    cells_by_columns: bool,
    /// Whether the tiles of a matrix are.
    tiles_by_columns: bool,
}

impl Tiling {
    fn input(&self, reference: &mut Reference) -> Array3<f64> {
        let [rows, columns] = [0, 1].map(|axis| self.grid[axis] * self.tile[axis]);
        reference.input::<f32>("input").draw([self.batch, rows, columns])
    }

    /// The output is the stored cells, in the order of memory.
    fn tiled(&self, reference: &mut Reference) {
        let Self { batch, grid, tile, .. } = *self;
        let input = self.input(reference);
        let split = input.to_shape([batch, grid[0], tile[0], grid[1], tile[1]]);
        let tiles = if self.tiles_by_columns { [3, 1] } else { [1, 3] };
        let cells = if self.cells_by_columns { [4, 2] } else { [2, 4] };
        let order = [0, tiles[0], tiles[1], cells[0], cells[1]];
        let stored = split.expect("the tiles are whole").permuted_axes(order);
        reference.output::<f32>("out", &stored.flatten(), Accuracy::exact());
    }

    fn untiled(&self, reference: &mut Reference) {
        let input = self.input(reference);
        reference.output::<f32>("out", &input, Accuracy::exact());
    }

    fn store(&self, launch: &Launch) -> Result<TensorHandle, Declined> {
        // cubek lists the finest axis first.
        let (rows, columns) = ((M, self.tile[0]), (N, self.tile[1]));
        let cells = if self.cells_by_columns { [rows, columns] } else { [columns, rows] };
        let tiles = if self.tiles_by_columns { [M, N] } else { [N, M] };
        let storage = StorageLevels::new(&cells).grid(&tiles);
        let input = launch.buffer("input");
        tile(launch.client(), input.binding(), &[M, N], input.element(), None, storage)
            .map_err(declined)
    }
}

pub fn check(survey: &Survey) {
    let tilings = Sizes::new(Tiling::default())
        .short("batch", 1..=3, |p| &mut p.batch)
        .short("down", 1..=4, |p| &mut p.grid[0])
        .short("across", 1..=4, |p| &mut p.grid[1])
        .choice(|p| &mut p.tile[0], [2, 1, 3, 4, 8, 16])
        .choice(|p| &mut p.tile[1], [2, 1, 3, 4, 8, 16, 32])
        .choice(|p| &mut p.cells_by_columns, [false, true])
        .choice(|p| &mut p.tiles_by_columns, [false, true]);

    let problems = Problems::new(tilings.clone(), Tiling::tiled);
    survey.check("tile", "f32", problems, &|problem, launch| {
        launch.hand_back("out", problem.store(launch)?.handle, &[1]);
        Ok(())
    });
    survey.check("untile", "f32", Problems::new(tilings, Tiling::untiled), &|problem, launch| {
        let stored = problem.store(launch)?;
        let ty = launch.buffer("out").element();
        let out = untile(launch.client(), stored.binding(), ty).map_err(declined)?;
        launch.hand_back("out", out.handle.clone(), out.strides());
        Ok(())
    });
}
