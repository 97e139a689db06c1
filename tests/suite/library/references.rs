//! Checks against a user's own reference: buffers of any type, tolerances, rules and mistakes.

use cubecl::prelude::*;
use tilecheck::ndarray::{Array1, arr1};
use tilecheck::proptest::prelude::{Just, Strategy};
use tilecheck::proptest::strategy::ValueTree;
use tilecheck::proptest::test_runner::TestRunner;
use tilecheck::reference::{Accuracy, Launch, Layout, Problems, Reference, Special};
use tilecheck::simulator::HazardKind;
use tilecheck::{Backend, Cause, Comparison, Declined, Outcome, Verdict, strategy};

use super::{check, unless_no_adapter};
use crate::support::{Desk, entries};

/// `out = input · factor`, over a matrix. It reads `overrun` cells further along each row.
#[cube(launch)]
fn scale<I: Numeric>(input: &Tensor<I>, out: &mut Tensor<f32>, factor: f32, overrun: usize) {
    let (row, column) = (ABSOLUTE_POS / out.shape(1), ABSOLUTE_POS % out.shape(1));
    if row < out.shape(0) {
        let at = row * out.stride(0) + column * out.stride(1);
        let value = input[row * input.stride(0) + (column + overrun) * input.stride(1)];
        out[at] = f32::cast_from(value) * factor;
    }
}

fn scale_into<I: Numeric>(launch: &Launch, out: TensorArg, factor: f32, overrun: usize) {
    let cells: usize = launch.buffer("x").shape().iter().product();
    let count = CubeCount::Static(cells.div_ceil(64) as u32, 1, 1);
    let input = launch.arg("x");
    scale::launch::<I>(launch.client(), count, CubeDim::new_1d(64), input, out, factor, overrun);
}

fn scaled_by(factor: f32) -> impl Fn(&[usize; 2], &Launch) -> Result<(), Declined> {
    move |_, launch| {
        scale_into::<f32>(launch, launch.arg("y"), factor, 0);
        Ok(())
    }
}

type Shapes = Problems<strategy::Sizes<[usize; 2]>>;

fn shapes(reference: impl Fn(&[usize; 2], &mut Reference) + Send + Sync + 'static) -> Shapes {
    Problems::new(strategy::sizes([1..=9, 1..=40]), reference)
}

fn tripling(accuracy: Accuracy) -> Shapes {
    shapes(move |&shape, reference| {
        let x = reference.input::<f32>("x").draw(shape);
        reference.output::<f32>("y", &(x * 3.0), accuracy.clone());
    })
}

fn outcome(problems: Shapes, factor: f32) -> Outcome<[usize; 2]> {
    check(problems, &Desk::new()).outcome(scaled_by(factor))
}

#[test]
fn each_kind_of_tolerance_passes_a_small_error_and_fails_a_larger_one() {
    let tolerances = [
        Accuracy::ulps(400.0),
        Accuracy::relative(4e-5),
        Accuracy::absolute(1e-4),
        Accuracy::relative_to(1e-5, &arr1(&[6.0])) + Accuracy::absolute(4e-5),
    ];
    for accuracy in tolerances {
        let near = outcome(tripling(accuracy.clone()), 3.000_03);
        let used = near.backends[0].tolerance_used.unwrap();
        assert!(near.passed() && (0.2..1.0).contains(&used), "{accuracy:?}: {near}");
        assert!(near.to_string().contains("by tolerance; the worst error is "), "{near}");
        assert!(outcome(tripling(accuracy), 3.000_3).failure.is_some());
    }
}

#[test]
fn a_failure_is_shrunk_explained_saved_and_replayed() {
    let folder = Desk::new();
    let problems = || tripling(Accuracy::ulps(2.0));
    let faulty = |shape: &[usize; 2], launch: &Launch| {
        scaled_by(if shape[1] > 2 { 3.001 } else { 3.0 })(shape, launch)
    };
    let mut first = check(problems(), &folder).outcome(faulty);
    let replayed = check(problems(), &folder).cases(0).outcome(faulty);
    let mended = check(problems(), &folder).cases(0).outcome(scaled_by(3.0));
    assert_eq!(replayed.failure.unwrap().judgement, first.failure.as_ref().unwrap().judgement);
    assert!(mended.passed() && mended.cases() == 1, "{mended}");

    let failure = first.failure.as_mut().unwrap();
    assert_eq!(failure.case, [1, 3]);
    assert_eq!(entries(folder.path("")), [failure.file.replace("rows.json".into()).unwrap()]);
    insta::assert_snapshot!("tolerance", first);
}

#[test]
fn a_damaged_regression_file_is_an_error() {
    let folder = Desk::new();
    folder.write("rows.00000000.json", "{\"format\": 1, \"problem\": \"no shape\"");
    let outcome = check(tripling(Accuracy::exact()), &folder).outcome(scaled_by(3.0));
    assert!(outcome.error.unwrap().contains("rows.00000000.json"));
}

#[test]
fn an_exact_output_is_held_to_its_bits_and_a_zeros_sign() {
    let exact = outcome(tripling(Accuracy::exact()), 3.0);
    assert_eq!(exact.backends[0].comparisons, [Comparison::ExactData].into());
    assert!(outcome(tripling(Accuracy::exact()), 3f32.next_up()).failure.is_some());

    let zeros = |accuracy: Accuracy| {
        shapes(move |&shape, reference| {
            let x = reference.input::<f32>("x").draw(shape);
            reference.output::<f32>("y", &x.mapv(|_| 0.0), accuracy.clone());
        })
    };
    assert!(outcome(zeros(Accuracy::exact()), 0.0).to_string().contains("only the signs of zeros"));
    assert!(outcome(zeros(Accuracy::exact_value()), 0.0).passed());
}

#[test]
fn nan_is_right_only_where_the_reference_gives_one() {
    let problems = |if_nan: f64| {
        shapes(move |&shape, reference| {
            let x = reference.input::<f32>("x").admitting(Special::ALL).draw(shape);
            let y = x.mapv(|x| if x.is_nan() { if_nan } else { x });
            reference.output::<f32>("y", &y, Accuracy::absolute(1e30));
        })
    };
    assert!(outcome(problems(f64::NAN), 1.0).passed());
    assert!(outcome(problems(0.0), 1.0).to_string().contains("is nan, and should be 0.0"));
    assert!(outcome(problems(f64::NAN), -1.0).to_string().contains("inf, and should be"));
}

#[test]
fn an_input_may_be_of_any_element_type() {
    fn passes<I: Numeric>(factor: f32) -> bool {
        let problems = shapes(|&shape, reference| {
            let x = reference.input::<I>("x").draw(shape);
            reference.output::<f32>("y", &(x * 0.5), Accuracy::exact_value());
        });
        let outcome = check(problems, &Desk::new()).cases(6).outcome(|_, launch| {
            scale_into::<I>(launch, launch.arg("y"), factor, 0);
            Ok(())
        });
        outcome.passed()
    }
    assert!(passes::<i8>(0.5) && !passes::<i8>(1.0));
    assert!(passes::<u64>(0.5) && passes::<half::bf16>(0.5) && passes::<f64>(0.5));
}

#[test]
fn a_type_that_a_real_adapter_lacks_accuses_no_kernel() {
    let problems = shapes(|&shape, reference| {
        let x = reference.input::<i8>("x").draw(shape);
        reference.output::<f32>("y", &x, Accuracy::exact_value());
    });
    let folder = Desk::new();
    let outcome = check(problems, &folder).backend(Backend::Wgsl).cases(1).outcome(|_, launch| {
        scale_into::<i8>(launch, launch.arg("y"), 1.0, 0);
        Ok(())
    });
    let Some(outcome) = unless_no_adapter(outcome) else { return };
    assert!(outcome.failure.is_none() && outcome.cases() == 1, "{outcome}");
}

#[test]
fn on_a_real_adapter_a_read_of_poison_is_named_and_replayed() {
    let problems = Problems::new(Just([1, 3]), |&shape: &[usize; 2], reference| {
        let x = reference.input::<f32>("x").given(&arr1(&[7.0; 3]).broadcast(shape).unwrap());
        reference.output::<f32>("y", &x, Accuracy::exact());
    });
    let folder = Desk::new();
    let outcome = check(problems, &folder).backend(Backend::Wgsl).outcome(|_, launch| {
        scale_into::<f32>(launch, launch.arg("y"), 1.0, 1);
        Ok(())
    });
    let Some(outcome) = unless_no_adapter(outcome) else { return };
    let judgement = &outcome.failure.as_ref().unwrap().judgement;
    assert_eq!(judgement.mismatch.as_ref().unwrap().cause, Some(Cause::PoisonRead), "{outcome}");
    assert_eq!(judgement.hazards[0].kind, HazardKind::OutOfBounds, "{outcome}");
}

#[cube(launch)]
fn negate(values: &mut Tensor<f32>, count: &mut Tensor<u32>) {
    for index in 0..values.shape(0) {
        values[index] = -values[index];
    }
    count[0] = values.shape(0) as u32;
}

#[test]
fn a_kernel_may_change_an_input_only_if_it_is_updated() {
    let outcome = |is_updated: bool, count_is_off_by: usize| {
        let problems = Problems::new(1..9usize, move |&length, reference| {
            let input = reference.input::<f32>("values");
            if is_updated {
                let values = input.updated().draw(length);
                reference.output::<f32>("values", &-values, Accuracy::exact());
            } else {
                input.draw(length);
            }
            reference.output::<u32>("count", &arr1(&[length + count_is_off_by]), Accuracy::exact());
        });
        check(problems, &Desk::new()).outcome(|_, launch| {
            let [values, count] = ["values", "count"].map(|name| launch.arg(name));
            let cube = CubeCount::new_single();
            negate::launch(launch.client(), cube, CubeDim::new_1d(1), values, count);
            Ok(())
        })
    };
    assert!(outcome(true, 0).passed());
    assert!(outcome(true, 1).to_string().contains("count[0] is 1, and should be 2"));
    assert!(outcome(false, 0).to_string().contains("changed its input `values`"));
}

#[test]
fn a_kernel_may_hand_back_an_output_that_it_allocated() {
    let outcome = |factor, missing_cells: usize| {
        check(tripling(Accuracy::exact()), &Desk::new()).outcome(|&[rows, columns], launch| {
            let own = cubecl::std::tensor::TensorHandle::new(
                launch.client().empty(4 * rows * columns),
                [rows, columns],
                [1, rows],
                f32::elem_type_native(),
            );
            let handle = own.handle.clone().offset_end(4 * missing_cells as u64);
            scale_into::<f32>(launch, own.into_arg(), factor, 0);
            launch.hand_back("y", handle, &[1, rows]);
            Ok(())
        })
    };
    assert!(outcome(3.0, 0).passed());
    assert_eq!(outcome(2.0, 0).failure.unwrap().judgement.verdict, Verdict::Mismatch);
    assert!(outcome(3.0, 1).to_string().contains("`y` was handed back with only"));
}

#[test]
fn a_kernel_that_writes_nothing_or_aborts_or_misnames_a_buffer_fails() {
    let report = |closure: fn(&Launch)| {
        let folder = Desk::new();
        let check = check(tripling(Accuracy::exact()), &folder).shrink_time(Default::default());
        let outcome = check.outcome(|_, launch| {
            closure(launch);
            Ok(())
        });
        outcome.failure.unwrap().to_string()
    };
    assert!(report(|_| {}).starts_with("never-ran"));
    assert!(report(|_| std::process::abort()).starts_with("crash"));
    assert!(report(|launch| drop(launch.arg("z"))).contains("the reference declares x, y"));
}

#[test]
fn only_the_stated_layouts_sizes_and_choices_are_drawn_and_shrunk_to() {
    let problems = tripling(Accuracy::exact())
        .layouts(&[Layout::RowMajor])
        .layouts_of("x", &[Layout::Transposed])
        .bounds("0", 3..=5)
        .multiple_of("1", 8)
        .with(2..9u8);
    let outcome = check(problems, &Desk::new()).outcome(|&([rows, columns], choice), launch| {
        assert!((3..=5).contains(&rows) && columns.is_multiple_of(8));
        assert_eq!(launch.buffer("x").strides(), [1, rows]);
        assert_eq!(launch.buffer("y").strides(), [columns, 1]);
        scaled_by(if choice > 4 { 1.0 } else { 3.0 })(&[rows, columns], launch)
    });
    assert_eq!(outcome.failure.as_ref().unwrap().judgement.verdict, Verdict::Mismatch);
    assert_eq!(outcome.failure.unwrap().case, ([3, 8], 5));
}

#[test]
fn sizes_reach_their_bounds_and_impossible_ones_are_an_error() {
    let mut runner = TestRunner::deterministic();
    let sizes = strategy::sizes([0..=70_000, 10..=12]);
    let drawn: Vec<_> = (0..256).map(|_| sizes.new_tree(&mut runner).unwrap().current()).collect();
    for wanted in [0, 1, 65_537] {
        assert!(drawn.iter().any(|shape| shape[0] == wanted), "{wanted}");
    }
    assert!(drawn.iter().all(|shape| (10..=12).contains(&shape[1])));

    let mut error =
        |sizes: strategy::Sizes<_>| sizes.new_tree(&mut runner).err().unwrap().to_string();
    assert!(error(sizes.clone().multiple_of("1", 7)).contains("no multiple of 7 in 10..=12"));
    assert!(error(sizes.clone().multiple_of("0", 0)).contains("no multiple of 0"));
    assert!(error(sizes.clone().bounds("k", 1..=2)).contains("no size `k`; the sizes are 0, 1"));
    assert!(error(sizes.requiring(|_| false)).contains("no draw met"));
}

#[test]
fn a_choice_that_is_added_to_problems_draws_each_of_its_options() {
    let problems = Problems::new(strategy::sizes([1..=9, 1..=9]), |_, _| {});
    let problems = problems.choice(|shape| &mut shape[1], [20, 30]);
    let mut runner = TestRunner::deterministic();
    let draw = |_| problems.strategy().new_tree(&mut runner).unwrap().current()[1];
    let drawn: std::collections::BTreeSet<_> = (0..64).map(draw).collect();
    assert_eq!(drawn, [20, 30].into());
}

/// The input `x` that `declare` gives for each of 200 seeds.
fn drawn(declare: fn(&mut Reference)) -> Vec<Vec<f64>> {
    let problems = Problems::new(Just(()), move |(), reference| {
        declare(reference);
        reference.output::<f32>("y", &arr1(&[0.0]), Accuracy::exact());
    });
    let input = |seed| problems.evaluate(&(), seed).unwrap().inputs["x"].iter().copied().collect();
    (0..200).map(input).collect()
}

#[test]
fn each_rule_holds_and_reaches_its_edges() {
    let indices = drawn(|reference| drop(reference.input::<u32>("x").indices(5, 7))).concat();
    assert!(indices.contains(&0.0) && indices.iter().copied().reduce(f64::max) == Some(6.0));

    let offsets = drawn(|reference| drop(reference.input::<u32>("x").offsets(4, 50)));
    assert!(offsets.iter().all(|each| each.is_sorted() && each[0] == 0.0 && each[4] == 50.0));
    assert!(offsets.iter().any(|each| each[1] == each[2] && each[2] < each[3]));

    for mut pages in drawn(|reference| drop(reference.input::<i32>("x").distinct(4, 4))) {
        pages.sort_by(f64::total_cmp);
        assert_eq!(pages, [0.0, 1.0, 2.0, 3.0]);
    }

    let masks = drawn(|reference| drop(reference.input::<u8>("x").mask(40)));
    assert!(masks.contains(&vec![0.0; 40]) && masks.contains(&vec![1.0; 40]));

    let values = drawn(|reference| drop(reference.input::<f32>("x").within(1.0..=5.0).draw(4)));
    assert!(values.concat().iter().all(|value| (1.0..=5.0).contains(value)));
    assert!(values.iter().any(|each| each[0] == each[1]), "values tie");

    let bytes = drawn(|reference| drop(reference.input::<i8>("x").bits(40))).concat();
    assert!(bytes.contains(&-128.0) && bytes.contains(&127.0));
}

#[test]
fn a_mistake_in_a_reference_is_an_error_that_names_it() {
    fn y(reference: &mut Reference, accuracy: Accuracy) {
        reference.output::<f32>("y", &Array1::<f64>::ones(2), accuracy);
    }
    type Mistake = fn(&mut Reference);
    let mistakes: [(&str, Mistake); 11] = [
        ("no output", |_| {}),
        ("it panicked: oh", |_| panic!("oh")),
        ("`y` twice", |r| [(); 2].map(|()| y(r, Accuracy::exact()))[0]),
        ("needs an output", |r| drop(r.input::<f32>("x").updated().draw(1))),
        ("hold inf", |r| {
            drop(r.input::<cubecl::e4m3>("x").admitting(&[Special::Infinity]).draw(1))
        }),
        ("only `draw`", |r| drop(r.input::<f32>("x").admitting(&[Special::Nan]).mask(1))),
        ("a range", |r| drop(r.input::<i8>("x").integers(0..=200).draw(1))),
        ("a range", |r| drop(r.input::<u32>("x").indices(1, 0))),
        ("cannot hold", |r| drop(r.input_of(cubecl::ir::ElemType::Index, "x").bits(1))),
        ("broadcast", |r| y(r, Accuracy::relative_to(1.0, &Array1::ones(3)))),
        ("not finite", |r| y(r, Accuracy::absolute(f64::INFINITY))),
    ];
    for (said, mistake) in mistakes {
        let problems = Problems::new(Just(()), move |(), reference| mistake(reference));
        let error = problems.evaluate(&(), 0).unwrap_err().to_string();
        assert!(error.contains(said), "{error}");
    }

    let folder = Desk::new();
    let outcome = check(shapes(|_, _| panic!("oh")), &folder).outcome(scaled_by(1.0));
    assert!(outcome.failure.is_none() && entries(folder.path("")).is_empty());
    assert!(outcome.error.unwrap().starts_with("the reference is at fault"));
}
