//! Smaller cases that may still fail.

use tilecheck_interp::model::{
    Accumulator, Axis, Case, Combine, DataStyle, Kernel, Map, Method, Operand, Role,
};
use tilecheck_interp::{Plan, refusal};

use crate::obligation;
use crate::renumber::renumber;

/// Numbers below `number`, the smallest first. Failing need not be monotonic in a size, so every
/// small one is tried.
pub fn below(number: u64) -> impl Iterator<Item = u64> {
    let steps = [
        number / 2,
        number - number / 4,
        number.saturating_sub(number / 16 + 2),
        number.saturating_sub(1),
    ];
    let mut smaller: Vec<_> =
        (1..=4).chain(steps).filter(|&each| (1..number).contains(&each)).collect();
    smaller.sort_unstable();
    smaller.dedup();
    smaller.into_iter()
}

/// Each drops one feature of an operand.
const PLAIN: [fn(&mut Operand); 8] = [
    |operand| (operand.stage, operand.stage_at, operand.stage_width) = (0, None, None),
    |operand| operand.width = 1,
    |operand| operand.strides = None,
    |operand| operand.bind = Default::default(),
    |operand| operand.boundary = None,
    |operand| operand.stage_width = None,
    |operand| operand.stage = operand.stage.min(1),
    |operand| operand.axes = None,
];

struct Edits<'a> {
    case: &'a Case,
    found: Vec<Case>,
}

impl Edits<'_> {
    fn add(&mut self, edit: impl FnOnce(&mut Case)) {
        let mut case = self.case.clone();
        edit(&mut case);
        self.found.push(case);
    }

    /// An edit that changes what the buffers must hold: with buffers that just fit, and without.
    fn resize(&mut self, edit: impl Fn(&mut Case)) {
        for refit in [true, false] {
            self.add(|case| {
                edit(case);
                let Case { space, lhs, rhs, out, .. } = case;
                for operand in [Some(lhs), rhs.as_mut(), Some(out)].into_iter().flatten() {
                    for map in
                        operand.dims.iter_mut().filter(|map| map.disjoint && map.terms.len() == 2)
                    {
                        map.terms[0].scale.value = space[map.terms[1].axis].size;
                    }
                    let tiled =
                        tilecheck_interp::algebra::tiling(operand).iter().any(|&dims| dims > 1);
                    if refit && !tiled {
                        (operand.shape, operand.strides) = (None, None);
                    }
                    if let Some(table) = operand.index.as_mut().filter(|table| {
                        table.keys.iter().all(|(key, _)| key.index() < space.rank())
                    }) {
                        table.entries.truncate(table.shape(space).iter().product::<u64>() as usize);
                    }
                }
            });
        }
    }

    fn operand(&mut self, role: Role, edit: impl Fn(&mut Operand)) {
        self.add(|case| case.operand_mut(role).into_iter().for_each(edit));
    }

    /// Drops many features at once. A plain kernel compiles fast, which speeds every later try.
    fn bare(&mut self) {
        for keeps_kernel in [false, true] {
            self.add(|case| {
                let (accumulator, combine) = (case.kernel.accumulator, case.kernel.combine);
                case.kernel = Kernel::default();
                if keeps_kernel {
                    (case.kernel.accumulator, case.kernel.combine) = (accumulator, combine);
                } else {
                    case.levels.clear();
                }
                for role in Role::ALL {
                    let Some(operand) = case.operand_mut(*role) else { continue };
                    (operand.ty, operand.values) = (None, None);
                    PLAIN[..3].iter().for_each(|edit| edit(operand));
                }
            });
        }
    }

    fn features(&mut self) {
        let case = self.case;
        self.add(|case| case.kernel = Kernel::default());
        self.add(|case| case.out.values = None);
        self.add(|case| case.kernel.ranges = None);
        self.add(|case| case.kernel.block = Default::default());
        self.add(|case| case.kernel.lanes = None);
        self.add(|case| case.kernel.verb = None);
        self.add(|case| case.kernel.accumulate_at = None);
        self.add(|case| case.kernel.combine = Combine::Store);
        self.add(|case| {
            (case.kernel.accumulator, case.kernel.accumulate_in) = (Accumulator::Memory, None)
        });

        let every = |edit: fn(&mut Operand)| {
            move |case: &mut Case| {
                Role::ALL.iter().for_each(|&role| case.operand_mut(role).into_iter().for_each(edit))
            }
        };
        self.add(|case| {
            case.kernel.accumulate_in = None;
            every(|operand| (operand.ty, operand.values) = (None, None))(case);
        });
        for edit in PLAIN {
            self.add(every(edit));
            case.operands().for_each(|(role, _)| self.operand(role, edit));
        }
        for (role, _) in case.operands() {
            self.operand(role, |operand| {
                operand.dims = operand.logical_axes().into_iter().map(Map::of).collect();
                (operand.axes, operand.shape, operand.strides) = (None, None, None);
            });
            self.operand(role, |operand| {
                operand.index.iter_mut().for_each(|table| table.walk_within = false)
            });
            self.operand(role, |operand| operand.index = None);
        }
    }

    fn levels(&mut self) {
        for (index, chain) in self.case.levels.iter().enumerate() {
            if self.case.levels.len() > 1 {
                self.add(|case| drop(case.levels.remove(index)));
            }
            for (at, method) in chain.methods.iter().enumerate() {
                // Keys that name a level may move up with it.
                for shift in [0, 1] {
                    self.add(|case| {
                        case.levels[index].methods.remove(at);
                        let ranges = case.kernel.ranges.as_mut().map(|ranges| &mut ranges.level);
                        let named = [
                            case.kernel.accumulate_at.as_mut(),
                            case.lhs.stage_at.as_mut(),
                            case.rhs.as_mut().and_then(|rhs| rhs.stage_at.as_mut()),
                            ranges,
                        ];
                        named
                            .into_iter()
                            .flatten()
                            .for_each(|level| *level = level.saturating_sub(shift));
                    });
                }
                for (slot, &number) in
                    numbers(&mut method.clone()).iter().map(|number| &**number).enumerate()
                {
                    below(number).for_each(|smaller| {
                        self.add(|case| {
                            *numbers(&mut case.levels[index].methods[at])[slot] = smaller
                        })
                    });
                }
            }
            for (slot, &(_, tile)) in chain.leaf.iter().enumerate() {
                below(tile)
                    .for_each(|smaller| self.add(|case| case.levels[index].leaf[slot].1 = smaller));
            }
        }
    }

    fn extents(&mut self) {
        let space = &self.case.space;
        for axis in space.axes() {
            self.resize(|case| {
                case.space.extents.remove(axis.index());
                renumber(case, &|each| {
                    (each != axis).then(|| Axis(each.0 - u8::from(each > axis)))
                });
            });
        }
        for axis in space.axes() {
            below(space[axis].size)
                .for_each(|smaller| self.resize(|case| case.space[axis].size = smaller));
        }
    }

    fn maps(&mut self) {
        for (role, operand) in self.case.operands() {
            self.operand(role, |operand| (operand.shape, operand.strides) = (None, None));
            for (dim, map) in operand.dims.iter().enumerate() {
                let mut edit = |edit: &dyn Fn(&mut Map)| {
                    self.resize(|case| {
                        case.operand_mut(role)
                            .into_iter()
                            .for_each(|operand| edit(&mut operand.dims[dim]))
                    })
                };
                if map.identity().is_none() && !map.disjoint {
                    edit(&|map| map.divisor = None);
                    edit(&|map| map.offset.dynamic = false);
                    edit(&|map| map.terms.iter_mut().for_each(|term| term.scale.max = None));
                    edit(&|map| map.divisor.iter_mut().for_each(|divisor| divisor.min = None));
                    for smaller in [0].into_iter().chain(below(map.offset.value.unsigned_abs())) {
                        edit(&|map| {
                            map.offset.value = map.offset.value.signum() * smaller.cast_signed()
                        });
                    }
                    below(map.divides_by()).for_each(|smaller| {
                        edit(&|map| {
                            map.divisor.iter_mut().for_each(|divisor| divisor.value = smaller)
                        })
                    });
                    for (slot, term) in map.terms.iter().enumerate() {
                        below(term.scale.value)
                            .for_each(|smaller| edit(&|map| map.terms[slot].scale.value = smaller));
                    }
                }
                for smaller in below(operand.shape.as_ref().map_or(0, |shape| shape[dim])) {
                    self.operand(role, |operand| {
                        operand.shape.iter_mut().for_each(|shape| shape[dim] = smaller)
                    });
                }
            }
        }
    }
}

/// The counts in a call.
fn numbers(method: &mut Method) -> Vec<&mut u64> {
    match method {
        Method::Walk(counts)
        | Method::Units(counts)
        | Method::Planes(counts)
        | Method::PlaneGroups(_, counts) => counts.iter_mut().map(|(_, count)| count).collect(),
        Method::UnitsDistributed(_, count)
        | Method::PlanesAcross(_, count)
        | Method::Across(_, count)
        | Method::SharedBy(count) => vec![count],
        Method::LaunchUnits(_, units, planes) => vec![units, planes],
        Method::LaunchPlanes(_, order) => {
            order.block.iter_mut().map(|(_, tiles)| tiles).chain(&mut order.cubes_of).collect()
        }
        _ => Vec::new(),
    }
}

/// Simpler cases, the boldest first. Each meets the obligations that the case does, and is
/// accepted by the DSL if the case is.
pub fn candidates(case: &Case) -> Vec<Case> {
    let mut edits = Edits { case, found: Vec::new() };
    edits.add(|case| case.generate = DataStyle::Exact);
    edits.bare();
    edits.features();
    edits.extents();
    edits.levels();
    edits.maps();
    // This comes last, since a kernel with dynamic extents is not compiled again for smaller ones.
    edits.add(|case| case.space.extents.iter_mut().for_each(|extent| extent.dynamic = false));
    let standing = |case: &Case| {
        Plan::new(case).ok().map(|plan| (obligation::met(&plan), refusal::predict(&plan).is_none()))
    };
    let (wanted, mut seen) = (standing(case), std::collections::HashSet::from([case.clone()]));
    let refit = |mut smaller: Case| {
        // The output's earlier values go with its shape.
        let prior = smaller.out.values.take();
        let cells = Plan::new(&smaller).ok()?.out.cells() as usize;
        smaller.out.values = prior.map(|values| {
            tilecheck_interp::model::Tensor::flat(
                values.ty(),
                values.words().iter().copied().cycle().take(cells).collect(),
            )
        });
        (standing(&smaller) == wanted && seen.insert(smaller.clone())).then_some(smaller)
    };
    edits.found.into_iter().filter_map(refit).collect()
}
