//! From the DSL's own values to a case.

use cubecl::tile::layout::PhysicalAxisMap;
use cubecl::tile::{Axis, Levels, Partitioning, Projection, Space, TileSpec};
use tilecheck::{CaseFile, ImportError, Op, Plan, Tiled, import, lint_report};
use tilecheck_kernels::convert;

#[test]
fn a_users_own_values_are_linted_and_explained() {
    let (o, r) = (Axis(7), Axis(3));
    let space = Space::new(&[(o, 4), (r, 5)]);
    let levels = Levels::leaf(&[(o, 2), (r, 2)]).walk(&[(r, 2)]).cubes(&[o]).build();
    let partitioning = Partitioning::new(space.clone(), levels);
    let window = PhysicalAxisMap::affine(&[(o, 2), (r, 1)]);
    let (input, out) = (TileSpec::new(Projection::new(&[o, r], &[window])), TileSpec::direct(&[o]));
    let operands = [Tiled::new(&input, &[11]), Tiled::new(&out, &[4])];
    let case = import(Op::Sum, &partitioning, &space, &[(r, "tap")], &operands).unwrap();

    let report = lint_report(&CaseFile::of(&case)).unwrap();
    assert!(report.contains("out[0] lacks its term at a7=0, tap=4"), "{report}");
    let cell = tilecheck::explain_report(&Plan::new(&case).unwrap(), &[3]).unwrap();
    assert!(cell.contains("missing: a7=3, tap=4"), "{cell}");
    let too_few = import(Op::SumProd, &partitioning, &space, &[], &operands);
    assert!(matches!(too_few, Err(ImportError::Operands { expected: 3, .. })));
}

#[test]
fn every_drawn_partitioning_and_projection_comes_back_equal() {
    for case in (0..600).map(|seed| tilecheck::generate::sample(seed, None)) {
        let plan = Plan::new(&case).unwrap();
        let operands = || plan.case().operands().map(|(_, operand)| operand);
        let specs: Vec<_> =
            operands().map(|each| TileSpec::new(convert::projection(each))).collect();
        let tiled = operands().zip(&specs).zip(plan.layouts()).map(|((operand, spec), layout)| {
            let (coefficients, offsets) = convert::runtime_map(operand);
            Tiled::new(spec, &layout.array_shape()).runtime_map(coefficients, offsets)
        });
        let (partitioning, space) = (convert::partitioning(&case), convert::concrete(&case.space));
        let back = import(case.op, &partitioning, &space, &[], &tiled.collect::<Vec<_>>());
        let back = back.unwrap_or_else(|error| panic!("{error}:\n{case}"));
        assert_eq!(convert::partitioning(&back), partitioning);
        for ((_, operand), spec) in back.operands().zip(&specs) {
            assert_eq!(convert::projection(operand), spec.projection);
        }
        assert_eq!(convert::runtime_map(&back.lhs), convert::runtime_map(&case.lhs));
    }
}
