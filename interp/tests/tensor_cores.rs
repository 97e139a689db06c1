//! The block model against what a GPU gave, so that it is tested without one.
//!
//! `check --record` wrote each case of `tensor-cores`, and the device's output beside it.

use std::path::Path;

use tilecheck_interp::model::{Case, Tensor};
use tilecheck_interp::text::npy;
use tilecheck_interp::{CaseFile, Inputs, Plan, interpret};

fn recordings() -> Vec<(Case, Tensor)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tensor-cores");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let cases = paths.filter(|path| path.extension().is_some_and(|extension| extension == "toml"));
    let open = |path: std::path::PathBuf| {
        let case = CaseFile::open(&path).unwrap().case().clone();
        (case, npy::read(&path.with_extension("npy")).unwrap())
    };
    cases.map(open).collect()
}

fn wrong_cells(case: &Case, recorded: &Tensor) -> usize {
    let plan = Plan::new(case).unwrap();
    let ours = interpret(&plan, &Inputs::new(&plan).unwrap()).unwrap().tensor;
    let cells = ours.words().iter().zip(recorded.words());
    cells.filter(|(a, b)| a != b && !(a.f32().is_nan() && b.f32().is_nan())).count()
}

#[test]
fn the_model_gives_every_recorded_bit() {
    let recordings = recordings();
    assert!(recordings.len() >= 8);
    for (case, recorded) in recordings {
        assert_eq!(wrong_cells(&case, &recorded), 0, "{case}");
    }
}

#[test]
fn a_model_with_one_bit_fewer_or_half_the_block_does_not() {
    for (fewer, parts) in [(1, 1), (0, 2)] {
        let wrong = recordings().into_iter().map(|(mut case, recorded)| {
            for model in &mut case.arithmetic.as_mut().unwrap().tensor_cores {
                (model.bits, model.block) = (model.bits - fewer, model.block / parts);
            }
            wrong_cells(&case, &recorded)
        });
        assert!(wrong.sum::<usize>() > 100);
    }
}
