//! What a case file may say, and what its errors tell the author to do.

use tilecheck_interp::model::{Axis, Case, IndexTable, Indexing};
use tilecheck_interp::text::npy;
use tilecheck_interp::{Inputs, Plan, define, interpret, run};

fn matmul(levels: &str) -> Result<Case, String> {
    let text = format!(
        "format = 1\nop = 'sum-prod'\nspace = 'm=8, n=8, k=8'\nlevels = '''{levels}'''\n\
         lhs = {{ dims = ['m', 'k'] }}\nrhs = {{ dims = ['k', 'n'] }}\nout = {{ dims = ['m', 'n'] }}"
    );
    text.parse().map_err(|error| format!("{error}"))
}

fn row_sums(op: &str, space: &str, values: &str) -> Result<Plan, String> {
    let text = format!(
        "format = 1\nop = '{op}'\nspace = '{space}'\nout = {{ dims = ['m'] }}\n\
         [lhs]\ndims = ['m', 'k']\nvalues = {values}"
    );
    let case = text.parse().map_err(|error| format!("{error}"))?;
    Plan::new(&case).map_err(|error| error.to_string())
}

#[test]
fn a_chain_pasted_from_rust_is_the_chain_in_the_files_own_spelling() {
    let pairs = [
        (
            "Levels::leaf(&[(M, 4), (K, 2usize),])\n  .walk_every(&[K])\n  .cubes(&[M, N, K])\n  \
             .across(K, 2).ordered(space::CubeOrder::SwizzleRow(2)).reversed(M).build();",
            "leaf(m=4, k=2).walk_every(k).cubes(m, n, k).across(k, 2).ordered(swizzle_row(2)).reversed(m)",
        ),
        (
            "Levels::leaf(&[]).units_distributed(AXIS_1, 3).plane_groups(2, &[(A0, 2)]).batches(&[axes::K])",
            "leaf().units_distributed(n, 3).plane_groups(2, m=2).batches(k)",
        ),
        (
            "Levels::leaf(&[]).launch_planes(&[M, N], space::PlaneOrder::new(&[(M, 2)], CubeOrder::RowMajor).cubes_of(4))",
            "leaf().launch_planes(m, n, block(m=2), cubes_of(4))",
        ),
        (
            "Levels::leaf(&[]).launch_units(&[M], space::UnitCube { plane_width: 32, planes: 2 },)",
            "leaf().launch_units(m, cube(32, 2))",
        ),
        (
            "Levels::leaf(&[]).launch_units(&[M], UnitCube { planes: 2, plane_width: 32, })",
            "leaf().launch_units(m, cube(32, 2))",
        ),
    ];
    for (rust, own) in pairs {
        assert_eq!(matmul(rust).unwrap(), matmul(own).unwrap(), "{rust}");
    }
    let joined = "[Levels::leaf(&[(M, 4)]).cubes(&[M]).build(), Levels::leaf(&[]).walk(&[(M, 4)]).build(),].concat()";
    let levels = matmul(joined).unwrap().levels_text();
    assert_eq!(levels, r#"["leaf(m=4).cubes(m)", "leaf().walk(m=4)"]"#);
    assert!(matmul("Levels::leaf(&[(Q, 4)])").unwrap_err().starts_with("unknown axis `Q`"));
    assert!(matmul("leaf(M=4)").unwrap_err().contains("did you mean `m`?"));
}

#[test]
fn nested_values_are_the_flat_ones_with_a_shape() {
    let lhs = |values| row_sums("sum", "m=2, k=3", values).map(|plan| plan.case().lhs.clone());
    assert_eq!(lhs("[[1, 2, 3], [4, 5, 6]]").unwrap(), lhs("[1, 2, 3, 4, 5, 6]").unwrap());
    assert_eq!(lhs("[[1, 2, 3], [4, 5]]").unwrap_err(), "expected a row as long as the first");
    assert_eq!(lhs("[[1, 2, 3], 4]").unwrap_err(), "expected an array, in `[..]`");
    assert_eq!(lhs("[[], []]").unwrap_err(), "an extent cannot be zero");
    assert!(lhs("[[[1, 2, 3], [4, 5, 6]]]").unwrap_err().contains("the data has shape [1, 2, 3]"));
}

#[test]
fn as_many_values_as_the_manual_allows_may_be_one_to_a_line() {
    let listed = |count| format!("[\n{}]", "1,\n".repeat(count));
    assert!(row_sums("sum", "m=2, k=1048576", &listed(1 << 21)).is_ok());
    let refusal = row_sums("sum", "m=1, k=3000000", &listed(3_000_000)).unwrap_err();
    assert!(refusal.contains("(use `data`) would pass the limit of 2097152"), "{refusal}");
}

#[test]
fn an_error_says_what_to_do() {
    let mean = row_sums("mean", "m=1, k=1", "[1]").unwrap_err();
    assert!(mean.contains("a problem of the library") && !mean.contains("did you mean"), "{mean}");
    assert!(row_sums("mni", "m=1, k=1", "[1]").unwrap_err().contains("did you mean `min`?"));
    let across = Plan::new(&matmul("leaf(k=2).cubes(m).across(k, 2)").unwrap()).unwrap_err();
    assert!(across.to_string().contains("name it there too"), "{across}");
    let archive = npy::from_reader(&b"PK\x03\x04 and the rest of a zip"[..]).unwrap_err();
    assert!(archive.to_string().contains("`np.save`"), "{archive}");
}

#[test]
fn another_plans_inputs_are_an_error() {
    let small = row_sums("sum", "m=1, k=1", "[1]").unwrap();
    let inputs = Inputs::new(&small).unwrap();
    let longer = row_sums("sum", "m=1, k=2", "[1, 2]").unwrap();
    for plan in [longer, Plan::new(&matmul("leaf()").unwrap()).unwrap()] {
        let errors = [
            interpret(&plan, &inputs).err(),
            run(&plan, &inputs).err(),
            define(&plan, &inputs).err(),
        ];
        assert!(errors.iter().all(|error| error.unwrap().to_string().contains("other sizes")));
    }
}

#[test]
fn a_table_that_is_not_valid_still_has_a_shape() {
    let space = matmul("leaf()").unwrap().space;
    let keys = vec![(Axis(0), 3), (Axis(1), 0), (Axis(9), 1)];
    assert_eq!(IndexTable::new(Indexing::Run(Axis(2)), keys, Vec::new()).shape(&space), [3, 0, 0]);
}

#[test]
fn a_divisor_that_cancels_does_not_hide_storage_tiling() {
    let case = "format = 1\nop = 'copy'\nspace = 'm=3'\nout = { dims = ['m'] }\n\
        lhs = { dims = ['(3*m) / 3', 'm'], shape = [2, 2], values = [1, 2, 3, 4] }";
    let plan = tilecheck_interp::Plan::new(&case.parse().unwrap()).unwrap();
    let copied = tilecheck_interp::define(&plan, &tilecheck_interp::Inputs::new(&plan).unwrap());
    let values: Vec<_> = copied.unwrap().words().iter().map(|word| word.f32()).collect();
    assert_eq!(values, [1.0, 2.0, 3.0]);
}
