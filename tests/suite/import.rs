//! From the DSL's own values to a case.

use cubecl::ir::FloatKind;
use cubecl::quant::scheme::QuantValue;
use cubecl::tile::launch::Delivery;
use cubecl::tile::layout::PhysicalAxisMap;
use cubecl::tile::{Axis, Levels, Partitioning, Projection, Space, TileSpec};
use tilecheck::model::{self, Field};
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

#[test]
fn a_packed_pool_comes_back_with_its_scales_its_codebook_and_its_table() {
    let (b, s, d) = (Axis(9), Axis(4), Axis(6));
    let space = Space::new(&[(b, 2), (s, 4), (d, 16)]);
    let levels = Levels::leaf(&[(b, 1), (s, 1)]).walk_every(&[s]).cubes(&[b]).build();
    let partitioning = Partitioning::new(space.clone(), levels);
    let out = TileSpec::direct(&[b, s, d]);
    let imported = |input: Tiled| {
        import(Op::Copy, &partitioning, &space, &[], &[input, Tiled::new(&out, &[2, 4, 16])])
    };

    let indices = out.clone().packed(cubecl::tile::kind::Field::Index { bits: 2 });
    let scales = TileSpec::direct(&[b, s]).packed(FloatKind::BF16);
    let pool = |spec, shape| Tiled::new(spec, shape).paged([b, s], 2, vec![2, 0, 1, 2]);
    let cache = pool(&indices, &[3, 2, 16]).codebook(vec![-1.0, 0.0, 0.5, 1.0]);
    let case = imported(cache.scales(pool(&scales, &[3, 2]))).unwrap();
    assert_eq!((case.lhs.packed, case.lhs.width), (Some(Field::U2), 16));
    assert_eq!(case.lhs.codebook.as_ref().map(Vec::len), Some(4));
    assert_eq!(case.lhs.scales[0].packed, Some(Field::Bf16));
    let pages = model::PageTable::new(model::Axis(0), model::Axis(1), 2, vec![2, 0, 1, 2]);
    assert_eq!(case.lhs.scales[0].pages.as_ref(), Some(&pages));
    assert_eq!(case.lhs.pages, Some(pages));
    Plan::new(&case).unwrap();

    let symmetric = out.clone().packed(QuantValue::Q4S).delivery(Delivery::AsyncPerUnit);
    let lhs = imported(Tiled::new(&symmetric, &[2, 4, 16])).unwrap().lhs;
    assert_eq!((lhs.packed, lhs.delivery), (Some(Field::I4), model::Delivery::Async));
    let bulk = out.clone().delivery(Delivery::AsyncBulk);
    assert!(matches!(imported(Tiled::new(&bulk, &[2, 4, 16])), Err(ImportError::Spec(_))));
}
