//! Findings in which the DSL's code departs from its own rules, on every backend.

use tilecheck_interp::model::{Accumulator, Axis, Combine, Indexing, Op, Role};
use tilecheck_interp::plan::layout::{Coordinate, Layout};
use tilecheck_interp::plan::level::{Count, Cut, Level, Scope};
use tilecheck_interp::plan::table::Entry;
use tilecheck_interp::plan::{Form, UnitShare};
use tilecheck_interp::refusal::matrices;
use tilecheck_interp::{Plan, algebra};

use super::{Finding, Shows};

/// The levels that a promoted accumulator is opened outside of, and that deal tiles to instances.
fn dealt_under_accumulator(plan: &Plan) -> impl Iterator<Item = &Level> {
    plan.levels()
        .iter()
        .skip(plan.promoted_at.unwrap_or(usize::MAX))
        .filter(|level| level.scope != Scope::Walk)
}

fn kept<'a>(plan: &'a Plan, level: &'a Level) -> impl Iterator<Item = &'a Cut> {
    level.cuts.iter().filter(|cut| plan.kept.contains(&cut.axis))
}

/// The axes that a leaf has more than one position of.
fn moving(plan: &Plan, axes: &[Axis]) -> Vec<Axis> {
    axes.iter().copied().filter(|&axis| plan.partitioning.leaf[axis] > 1).collect()
}

/// Whether a leaf that is read as matrices takes some group of axes for another.
fn misgroups(plan: &Plan) -> bool {
    matrices(plan).is_some_and(|[lhs, rhs, out]| {
        let same = |a, b| moving(plan, a) == moving(plan, b);
        let batched = |batch| moving(plan, batch).is_empty() || same(batch, out[0]);
        let summed = same(lhs[2], rhs[1]) && same(lhs[2], &plan.contracted);
        !(summed
            && same(lhs[1], out[1])
            && same(rhs[2], out[2])
            && batched(lhs[0])
            && batched(rhs[0]))
    })
}

/// Whether the rhs varies along a leaf's rows, or the lhs along its columns.
fn shares_an_edge(plan: &Plan) -> bool {
    matrices(plan).is_some_and(|[.., out]| {
        let spans = |input: usize, axes| {
            moving(plan, axes).iter().any(|axis| plan.inputs[input].axes.contains(axis))
        };
        spans(1, out[1]) || spans(0, out[2])
    })
}

/// The weight that a drain gives a cut: it knows the output's order, and the level's for the rest.
fn drained_weight(plan: &Plan, level: &Level, cut: &Cut) -> u64 {
    let beside = |axis: &Axis| {
        level.cut(*axis).filter(|other| other.rides == cut.rides).map(|other| other.instances)
    };
    let later = |axes: &[Axis]| {
        axes.iter().skip_while(|&&axis| axis != cut.axis).skip(1).copied().collect::<Vec<_>>()
    };
    let unspanned = later(&level.named).into_iter().filter(|axis| !plan.kept.contains(axis));
    later(&plan.kept).into_iter().chain(unspanned).filter_map(|axis| beside(&axis)).product()
}

/// Whether `cmma` is given an output, or a stage, whose last axis does not lie side by side.
fn strided_under_cmma(plan: &Plan) -> bool {
    let strided = |layout: &Layout| {
        let lined = |each: &Coordinate| each.map.axes().last() == layout.axes.last().copied();
        match layout.stage {
            Some(_) => !layout.coordinates.last().is_some_and(lined),
            None if layout.role != Role::Out => false,
            None => {
                let last = layout.coordinates.iter().find(|each| lined(each));
                layout.coordinates.len() < layout.shape.len()
                    || last.is_none_or(|last| layout.strides[last.dims[0]] != 1)
            }
        }
    };
    plan.case().kernel.accumulator == Accumulator::Cmma && plan.layouts().any(strided)
}

/// Whether `cmma` is given an input whose last axes do not tell how its matrix lies: an axis of
/// one position ends it, or parts the axes of its lines.
fn misread_under_cmma(plan: &Plan) -> bool {
    let line = |axes: &[Axis]| {
        let kept = axes.last().map(|axis| plan.kept.contains(axis));
        let run = axes.iter().rev().take_while(|axis| Some(plan.kept.contains(axis)) == kept);
        (kept, run.map(|&axis| plan.partitioning.leaf[axis]).product::<u64>())
    };
    let misread = |input: &Layout| line(&input.axes) != line(&moving(plan, &input.axes));
    plan.case().kernel.accumulator == Accumulator::Cmma && plan.inputs.iter().any(misread)
}

pub(super) const FINDINGS: &[Finding] = &[
    Finding {
        name: "one-block-for-many-tiles",
        summary: "an instance that is dealt several tiles under one promoted accumulator adds them all into one block",
        signs: &[(Shows::WrongValue, |plan, _| {
            dealt_under_accumulator(plan).any(|level| kept(plan, level).any(|cut| cut.steps() > 1))
        })],
    },
    Finding {
        name: "distributed-units-lose-adds",
        summary: "units that `units_distributed` gives cells of their own count as repeating, so only the first adds to the output",
        signs: &[(Shows::WrongValue, |plan, _| {
            let distributed =
                |cut: &Cut| matches!(cut.count, Count::Distributed(2..)) && cut.instances > 1;
            let adds = matches!(plan.case().kernel.combine, Combine::Atomic | Combine::Relay);
            adds && plan.levels().iter().any(|level| kept(plan, level).any(distributed))
        })],
    },
    Finding {
        name: "unit-bits-in-level-order",
        summary: "units take their tiles in the space's order, and are folded as if in the order that the level names",
        signs: &[(Shows::WrongValue, |plan, _| {
            let sums = |cut: &Cut| {
                Some(plan.contracted.contains(&cut.axis))
                    .filter(|_| cut.instances > 1)
                    .map(|sums| (sums, cut.instances))
            };
            let reordered = |(_, level): (_, &Level)| {
                !level.cuts.iter().filter_map(sums).eq(level.named_cuts().filter_map(sums))
            };
            plan.unit_share == UnitShare::Group
                && plan.partitioning.level_of(Scope::Unit).is_some_and(reordered)
        })],
    },
    Finding {
        name: "drain-deals-in-its-own-order",
        summary: "a drain finds an instance's tile in the output's order of axes, and the walk found it in the space's",
        signs: &[(Shows::WrongValue, |plan, _| {
            let dealt = dealt_under_accumulator(plan).filter(|level| level.launch_wide.is_none());
            dealt.into_iter().any(|level| {
                kept(plan, level)
                    .any(|cut| cut.instances > 1 && drained_weight(plan, level, cut) != cut.weight)
            })
        })],
    },
    Finding {
        name: "drain-counts-tiles-in-the-buffer",
        summary: "a drain takes a dynamic extent from the output's buffer, so with a longer one it deals the tiles otherwise",
        signs: &[(Shows::WrongValue, |plan, _| {
            let differs = |axis: Axis, size: u64, opened| {
                plan.is_dynamic_at(opened, axis) && size != plan.extents[axis]
            };
            let mut coordinates = plan.out.coordinates.iter();
            plan.promoted_at.is_some_and(|opened| {
                coordinates.any(|each| {
                    each.map.identity().is_some_and(|axis| differs(axis, each.size, opened))
                })
            })
        })],
    },
    Finding {
        name: "matrix-leaf-ignores-shared-edge",
        summary: "the matrix leaf takes a batch axis for its rows or columns, and reads the other input at one position of it",
        signs: &[
            (Shows::WrongValue, |plan, _| shares_an_edge(plan)),
            (Shows::Crash("cooperative matrix fragment"), |plan, _| shares_an_edge(plan)),
        ],
    },
    Finding {
        name: "matrix-leaf-groups-by-extent",
        summary: "the matrix leaf groups an operand's axes by their extents alone, so axes of equal extent change places",
        signs: &[(Shows::WrongValue, |plan, _| misgroups(plan) && !shares_an_edge(plan))],
    },
    Finding {
        name: "register-block-is-one-matrix",
        summary: "a promoted accumulator computes only the first matrix of a leaf that holds a batch",
        signs: &[(Shows::WrongValue, |plan, _| {
            plan.promoted_at.is_some()
                && matrices(plan).is_some_and(|[.., out]| !moving(plan, out[0]).is_empty())
        })],
    },
    Finding {
        name: "batch-unravelled-by-dimension",
        summary: "the matrix leaf counts an operand's batch over its dimensions' extents, and not over its axes'",
        signs: &[(Shows::WrongValue, |plan, _| {
            let permuted =
                |(_, operand)| !algebra::is_gathered(operand) && !algebra::is_direct(operand);
            match matrices(plan) {
                Some([.., out]) => {
                    !moving(plan, out[0]).is_empty() && plan.case().operands().any(permuted)
                }
                // The gathering leaf still writes its output as matrices.
                None => {
                    let batch = &plan.kept[..plan.kept.len().saturating_sub(2)];
                    let out =
                        plan.case().operands().last().filter(|_| plan.case().op.is_contraction());
                    !moving(plan, batch).is_empty() && out.is_some_and(permuted)
                }
            }
        })],
    },
    Finding {
        name: "gather-leaf-misplaces-columns",
        summary: "the gathering leaf takes the output's last axis for all its columns, so an rhs that spans only the one before is read once",
        signs: &[(Shows::WrongValue, |plan, _| match (&plan.inputs[..], &plan.kept[..]) {
            ([lhs, rhs], &[_, .., before, last]) => {
                let misplaced = !lhs.axes.contains(&before)
                    && !rhs.axes.contains(&last)
                    && plan.partitioning.leaf[before] > 1;
                plan.promoted_at.is_none() && matrices(plan).is_none() && misplaced
            }
            _ => false,
        })],
    },
    Finding {
        name: "arrival-slots-alias",
        summary: "slots are stacked along the output's first axis, so they are all one slot unless the shared level cuts that axis",
        signs: &[(Shows::WrongValue, |plan, _| {
            plan.case().kernel.combine == Combine::LastArrival
                && plan.kept.first().is_some_and(|&axis| plan.levels()[0].cut(axis).is_none())
        })],
    },
    Finding {
        name: "cmma-ignores-layout",
        summary: "`cmma` loads and stores a window by its row stride alone, whatever its column stride or its storage tiles",
        signs: &[
            (Shows::WrongValue, |plan, _| strided_under_cmma(plan)),
            (Shows::Crash("status 700"), |plan, _| strided_under_cmma(plan)),
        ],
    },
    Finding {
        name: "cmma-orients-by-last-axis",
        summary: "`cmma` takes an input's orientation from its last axis, even if that is a batch axis of one position",
        signs: &[
            (Shows::Crash("status 716"), |plan, _| misread_under_cmma(plan)),
            (Shows::WrongValue, |plan, _| misread_under_cmma(plan)),
        ],
    },
    Finding {
        name: "split-edge-folds-apart",
        summary: "`split_edge` sends edge units and interior units down two branches, and each branch folds without the other's parts",
        signs: &[(Shows::WrongValue, |plan, _| {
            let masked =
                plan.layouts().any(|layout| !layout.checks.is_empty() || layout.table.is_some());
            let case = plan.case();
            case.kernel.block.split_edge
                && case.op.is_contraction()
                && plan.promoted_at.is_none()
                && plan.unit_share.reduces()
                && masked
        })],
    },
    Finding {
        name: "lhs-lined-across-the-sum",
        summary: "the matrix leaf takes the lhs's lines to lie along the sum, and does not check that they do",
        signs: &[(Shows::WrongValue, |plan, _| {
            let lhs = &plan.inputs[0];
            let across = lhs.axes.last().is_some_and(|axis| plan.kept.contains(axis));
            lhs.width > 1 && across && matrices(plan).is_some()
        })],
    },
    Finding {
        name: "lines-along-another-dimension",
        summary: "a projection of bare axes is not checked for lines, so they are read along a last dimension that is not the last axis",
        signs: &[(Shows::WrongValue, |plan, _| {
            plan.case().operands().any(|(_, operand)| {
                let bare = operand.dims.iter().all(|map| map.identity().is_some());
                operand.width > 1
                    && bare
                    && operand.dims.last().and_then(|map| map.identity())
                        != operand.logical_axes().last().copied()
            })
        })],
    },
    Finding {
        name: "lined-lhs-under-a-scalar-rhs",
        summary: "a block of registers whose scalar rhs lies along the sum steps a padded lhs by whole lines",
        signs: &[(Shows::WrongValue, |plan, _| {
            plan.form == Form::Runs(1) && plan.inputs[0].width > 1
        })],
    },
    Finding {
        name: "padded-stage-flattened",
        summary: "the matrix leaf takes several contracted axes as one run, and so reads a stage's padding as terms",
        signs: &[(Shows::WrongValue, |plan, _| {
            let leaf = &plan.partitioning.leaf;
            let padded = |input: &Layout| {
                input.axes.last().is_some_and(|axis| {
                    let several = plan.contracted.contains(axis)
                        && leaf.volume(&plan.contracted) > leaf[*axis];
                    several && !leaf[*axis].is_multiple_of(input.width.into())
                })
            };
            matrices(plan).is_some() && plan.inputs.iter().any(padded)
        })],
    },
    Finding {
        name: "fillers-keep-the-phase",
        summary: "a fill notes a rational window's remainder in its own registers, so the planes that consume the stage take it as 0",
        signs: &[(Shows::WrongValue, |plan, _| {
            let mut stages = plan.inputs.iter().filter_map(|input| input.stage.as_ref());
            stages.any(|stage| {
                plan.levels()[stage.level].fillers > 0
                    && stage.dims.iter().any(|dim| dim.map.divides_by() > 1)
            })
        })],
    },
    Finding {
        name: "copy-ignores-axis-order",
        summary: "a copy pairs cells by their place in each side's own order of axes, so it does not transpose",
        signs: &[(Shows::WrongValue, |plan, _| {
            plan.case().op == Op::Copy
                && moving(plan, &plan.inputs[0].axes) != moving(plan, &plan.kept)
        })],
    },
    Finding {
        name: "run-past-the-buffer-hangs",
        summary: "a run that starts past the end of its buffer has a length that wraps, so `walk_within` takes 2^32 positions",
        signs: &[(Shows::Hang, |plan, _| {
            plan.tables().any(|(_, table)| {
                let (ends, walks) = (
                    &table.stated.entries,
                    table.walk().is_some_and(|walk| plan.run_axis(walk).is_some()),
                );
                // The length of a run up to the buffer's end tells whether a start is past that end.
                let past = |&start: &u32| {
                    start > 0 && table.run_length(Entry { start: start - 1, end: u32::MAX }) == 0
                };
                matches!(table.stated.indexing, Indexing::Run(_)) && walks && ends.iter().any(past)
            })
        })],
    },
    Finding {
        name: "pipelined-unrolled-walk-panics",
        summary: "a pipeline unrolls steps past the end of its walk, and an accumulator's grid is indexed with them",
        signs: &[(Shows::Panic("index out of bounds: the len is"), |plan, _| {
            plan.case().inputs().any(|(_, input)| {
                let unrolled = |depth: usize| {
                    plan.promoted_at.is_some_and(|opened| opened <= depth)
                        && kept(plan, &plan.levels()[depth]).any(|cut| cut.tiles > 1)
                };
                input.stage > 1 && input.stage_at.is_some_and(unrolled)
            })
        })],
    },
    Finding {
        name: "no-dimensions-underflows",
        summary: "a `TileSpec` with no dimensions is indexed at -1, where the launcher refuses it",
        signs: &[(Shows::Panic("index out of bounds: the len is 0"), |plan, _| {
            plan.case().operands().any(|(_, operand)| operand.dims.is_empty())
        })],
    },
    Finding {
        name: "swizzled-split-drain-panics",
        summary: "a drain cannot undo a swizzle over an axis that the output lacks, and fails an assertion",
        signs: &[(Shows::Panic("a swizzle can put back only"), |plan, _| {
            dealt_under_accumulator(plan)
                .any(|level| level.swizzles() && plan.summed(level).any(|cut| cut.rides < 2))
        })],
    },
];
