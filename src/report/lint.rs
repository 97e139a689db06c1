//! Puts `lint`'s diagnoses and warnings into words.

use tilecheck_interp::explain::{Addition, Explanation};
use tilecheck_interp::lint::{Detail, Warning, warnings};
use tilecheck_interp::model::{Axis, KernelKey, OperandKey, Place, Role, Verb};
use tilecheck_interp::plan::level::{Count, Cut, Scope};
use tilecheck_interp::point::Point;
use tilecheck_interp::{Diagnosis, Kind, Lint, Plan, explain, fix, refusal};

use super::note::{Note, Severity};
use super::{cell_name, point_name};

/// The most terms of a case whose wrong cells are counted one by one.
const COUNTED: u64 = 1 << 18;

/// Everything that `lint` says of a case: its faults with a checked fix, its waste, and whether
/// the DSL would refuse it.
pub fn notes(plan: &Plan, found: &Lint) -> Vec<Note> {
    let mut notes: Vec<_> =
        found.diagnoses.iter().map(|diagnosis| Words { plan, diagnosis }.note()).collect();
    if let Some(last) = notes.last_mut() {
        last.help = fix::fix(plan, found).map(|fix| fix.edits.join(", and "));
    }
    notes.extend(found.undecided.map(|limit| {
        Note::new(
            Severity::Warning,
            "undecided",
            format!("the schedule is not proved right; it is {limit}"),
        )
    }));
    notes.extend(warnings(plan).into_iter().map(|warning| waste(plan, warning)));
    notes.extend(refusal::predict(plan).map(|why| {
        Note::new(Severity::Note, "", format!("the DSL would refuse this case: {why}"))
    }));
    notes
}

fn waste(plan: &Plan, warning: Warning) -> Note {
    let (code, title, place) = match warning {
        Warning::IdleCubes { level, idle, cubes, .. } => (
            "idle-cubes",
            format!("{idle} of {cubes} cubes have no work"),
            plan.levels()[level].place(),
        ),
        Warning::UnevenShares { level, most, least, .. } => (
            "uneven-shares",
            format!("a full share has {most} steps, and the last has {least}"),
            plan.levels()[level].place(),
        ),
        Warning::RepeatedWork { times, .. } => (
            "repeated-work",
            format!("each leaf is computed {times} times"),
            Place::KernelKey(KernelKey::Lanes),
        ),
        _ => ("waste", format!("{warning:?}"), Place::Levels),
    };
    let mut note = Note::new(Severity::Warning, code, title);
    note.label(place, "");
    note
}

struct Words<'a> {
    plan: &'a Plan,
    diagnosis: &'a Diagnosis,
}

impl Words<'_> {
    fn cell(&self) -> String {
        cell_name(Role::Out, self.diagnosis.cell.iter().flatten())
    }

    fn point(&self) -> Point {
        self.diagnosis.witness().unwrap_or_default()
    }

    fn at(&self) -> String {
        point_name(self.plan, &self.point().0)
    }

    fn who(&self, index: usize) -> String {
        self.diagnosis.instances.get(index).map_or("an instance".into(), ToString::to_string)
    }

    fn cuts(&self, axis: Axis) -> impl Iterator<Item = (usize, &Cut)> {
        self.plan
            .levels()
            .iter()
            .enumerate()
            .filter_map(move |(depth, level)| Some((depth, level.cut(axis)?)))
    }

    fn explanation(&self) -> Option<Explanation> {
        let cell: Option<Vec<_>> =
            self.diagnosis.cell.as_ref()?.iter().map(|&at| at.try_into().ok()).collect();
        explain(self.plan, &cell?)
            .ok()
            .filter(|_| self.plan.extents.volume(&self.plan.contracted) < 1 << 16)
    }

    fn note(&self) -> Note {
        let (plan, cell) = (self.plan, self.cell());
        let mut note = Note::new(Severity::Error, self.diagnosis.kind, "");
        note.title = match (self.diagnosis.kind, &self.diagnosis.detail) {
            (_, &Detail::Overflow { what, value, limit, place }) => {
                note.label(place, format!("reaches {value}"));
                note.note(format!(
                    "the kernel's integers hold at most {limit}, and wrap before any mask applies"
                ));
                format!("{what} does not fit the kernel's 32-bit integers")
            }
            (_, Detail::Alias { other }) => {
                note.label(
                    Place::OperandKey(
                        Role::Out,
                        if plan.out.may_alias() { OperandKey::Strides } else { OperandKey::Dims },
                    ),
                    "",
                );
                note.note(format!(
                    "the points {} and {} write one address",
                    point_name(plan, &other.0),
                    self.at()
                ));
                format!("{cell} shares its address with another cell of the output")
            }
            (_, &Detail::Radix { place, axis, radix }) => {
                note.label(
                    place,
                    format!(
                        "{} should step by {radix}, the product of the later extents",
                        plan.name(axis)
                    ),
                );
                note.note("the launcher accepts this, and the kernel panics when it is expanded");
                "a `disjoint` dimension is not tiled by its axes".into()
            }
            (_, Detail::Range { end, steps }) => {
                note.label(
                    Place::KernelKey(KernelKey::Ranges),
                    format!("a window ends at step {end}"),
                );
                note.labels.extend(plan.case().kernel.ranges.iter().map(|ranges| {
                    (plan.levels()[ranges.level].place(), format!("the walk has {steps} steps"))
                }));
                "a range passes the end of its walk".into()
            }
            (_, Detail::Outside { role, dim, position }) => {
                self.outside(&mut note, *role, *dim, position)
            }
            (_, &Detail::Stage { role, dim, cell, extent }) => {
                note.label(
                    Place::Dim(role, dim),
                    format!("reaches cell {cell} of a stage that has {extent}"),
                );
                note.label(
                    Place::OperandKey(role, OperandKey::Stage),
                    "sized for one tile, at each coefficient's `max` and each divisor's `min`",
                );
                note.note(format!("{} reads it at {}", self.who(0), self.at()));
                format!("a read of {role} passes the end of its stage")
            }
            (_, Detail::Slab(slab)) => {
                note.label(
                    Place::KernelKey(KernelKey::Combine),
                    format!("reduces all {} slabs", plan.slabs()),
                );
                note.labels.extend(plan.splits().map(|(depth, _)| {
                    (
                        plan.levels()[depth].place(),
                        format!("part {slab} stores nothing for this cell"),
                    )
                }));
                format!("{cell} adds slab {slab} of the workspace, which nothing wrote")
            }
            (_, Detail::Prior) => {
                note.label(
                    Place::OperandKey(Role::Out, OperandKey::Values),
                    "the operation adds to these",
                );
                note.label(
                    Place::KernelKey(if plan.verb == Verb::Mm {
                        KernelKey::Verb
                    } else {
                        KernelKey::Combine
                    }),
                    "this replaces them",
                );
                format!("{cell} loses the value that it held")
            }
            (Kind::PlaneMismatch, _) => {
                note.label(
                    Place::KernelKey(KernelKey::Lanes),
                    format!(
                        "the cube is {} x {} units",
                        plan.partitioning.planes, plan.partitioning.lanes
                    ),
                );
                format!(
                    "units work together that are not one of the device's planes of {}",
                    plan.profile.plane
                )
            }
            (Kind::Race, _) => self.race(&mut note),
            (Kind::WrongCombine, _) => {
                note.label(Place::KernelKey(KernelKey::Combine), "this adds");
                note.label(
                    Place::Op,
                    format!("this needs the {} of the parts", plan.case().op.monoid()),
                );
                format!("the parts of {cell} are summed")
            }
            (Kind::NeverWritten, _) => {
                self.uncovered(&mut note, &plan.kept);
                format!("nothing writes {cell}")
            }
            (Kind::MissingTerm, _) => self.missing(&mut note),
            (Kind::StrayWrite, _) => {
                self.overhang(&mut note);
                note.note(format!(
                    "{} stores it; it is inside the buffer, so no mask applies",
                    self.who(0)
                ));
                format!("{cell} is outside the space, and is overwritten")
            }
            (_, detail) => self.extra(&mut note, detail),
        };
        if matches!(self.diagnosis.kind, Kind::MissingTerm | Kind::ExtraTerm) {
            self.values(&mut note);
        }
        note
    }

    fn outside(&self, note: &mut Note, role: Role, dim: usize, position: &[i64]) -> String {
        let (plan, verb) = (self.plan, if role == Role::Out { "writes" } else { "reads" });
        let extent =
            plan.layouts().find(|layout| layout.role == role).map_or(0, |layout| layout.shape[dim]);
        note.label(
            Place::Dim(role, dim),
            format!("reaches {}, and the buffer has {extent}", position[dim]),
        );
        self.overhang(note);
        note.note(format!("{} {verb} {} at {}", self.who(0), cell_name(role, position), self.at()));
        note.note(match plan.case().operand(role).and_then(|operand| operand.boundary) {
            None => "a check is derived only for a ragged tile, or a negative or dynamic offset",
            Some(tilecheck_interp::model::Boundary::Unchecked) => "its boundary is `unchecked`",
            Some(_) => "the launcher drops a stated boundary from a dimension that its axes tile exactly, whatever the buffer's extent",
        });
        format!("an unmasked access leaves dimension {dim} of {role}")
    }

    fn race(&self, note: &mut Note) -> String {
        let plan = self.plan;
        if tilecheck_interp::lint::repeats_in_place(plan) {
            note.label(
                Place::KernelKey(KernelKey::Lanes),
                format!("{} units all do the same leaf", plan.partitioning.lanes),
            );
            note.note("each reads the cell, adds to it and writes it back");
        } else {
            let split = plan.splits().map(|(depth, parts)| {
                (plan.levels()[depth].place(), format!("cuts the sum into up to {parts} parts"))
            });
            note.labels.extend(split);
            self.nesting(note, &plan.kept);
            note.label(
                Place::KernelKey(KernelKey::Combine),
                format!("under `{}`, each replaces the other's result", plan.case().kernel.combine),
            );
        }
        format!("{} and {} both write {}, in no fixed order", self.who(0), self.who(1), self.cell())
    }

    /// Marks the counts that stop short of the witness along `axes`.
    fn uncovered(&self, note: &mut Note, axes: &[Axis]) {
        let plan = self.plan;
        for (axis, (depth, cut)) in
            axes.iter().flat_map(|&axis| self.cuts(axis).map(move |cut| (axis, cut)))
        {
            let (covered, handed) = (cut.tiles * cut.tile, plan.levels()[depth].handed[axis]);
            if covered < handed {
                note.label(
                    cut.place(),
                    format!("{} tiles of {} cover {covered} of {handed}", cut.tiles, cut.tile),
                );
                note.label(
                    Place::Extent(axis),
                    format!("{} ends at {}", plan.name(axis), plan.extents[axis]),
                );
            }
        }
        if let Some((_, units)) = plan
            .partitioning
            .level_of(Scope::Unit)
            .filter(|(_, l)| l.launch_wide.is_none() && l.instances() > plan.partitioning.lanes)
        {
            note.label(
                Place::KernelKey(KernelKey::Lanes),
                format!("a plane has {} units", plan.partitioning.lanes),
            );
            note.label(units.place(), format!("this needs {}", units.instances()));
        }
        note.labels.extend(
            plan.case().kernel.ranges.iter().map(|_| {
                (Place::KernelKey(KernelKey::Ranges), "only these steps are taken".into())
            }),
        );
        if note.labels.is_empty() {
            note.label(Place::Levels, "");
        }
    }

    fn missing(&self, note: &mut Note) -> String {
        let plan = self.plan;
        let stepped = plan
            .levels()
            .iter()
            .enumerate()
            .flat_map(|(depth, level)| plan.summed(level).map(move |cut| (depth, cut)));
        let mut restarts = stepped.filter(|(depth, cut)| {
            let drained =
                plan.promoted_at.is_some_and(|opened| opened > *depth) && !plan.adds_in_place();
            cut.steps() > 1
                && (plan.verb == Verb::Mm || drained)
                && plan.case().kernel.combine != tilecheck_interp::model::Combine::Atomic
        });
        if let Detail::Held { other: true, .. } = self.diagnosis.detail {
            self.misread(note);
        } else if let Some((_, cut)) = restarts.next() {
            let (key, why) = match plan.verb {
                Verb::Mm => (KernelKey::Verb, "`mm` starts the sum again at each step"),
                _ => {
                    (KernelKey::AccumulateAt, "the accumulator is opened, and stored, at each step")
                }
            };
            note.label(
                cut.place(),
                format!("one instance takes {} steps along {}", cut.steps(), plan.name(cut.axis)),
            );
            note.label(Place::KernelKey(key), why);
        } else {
            self.uncovered(note, &plan.contracted);
        }
        format!("{} lacks its term at {}", self.cell(), self.at())
    }

    /// Marks the operands that the kernel reads otherwise than the definition does.
    fn misread(&self, note: &mut Note) {
        for input in &self.plan.inputs {
            let mut mark = |key, text| note.label(Place::OperandKey(input.role, key), text);
            if input.coordinates.iter().any(|each| {
                each.compiled != each.stated
                    && each.compiled != tilecheck_interp::model::Boundary::Unchecked
            }) {
                mark(OperandKey::Boundary, "the launcher does not keep this on every dimension");
            } else if input.table.is_some() {
                mark(
                    OperandKey::Index,
                    "the kernel reads one entry for each tile of the first level that cuts a key",
                );
            } else if input.stage.is_some() {
                mark(OperandKey::Stage, "a stage holds 0 for padding, and is read unmasked");
            }
        }
    }

    /// Marks the tile that holds the witness past the end of the space. Gives whether there is one.
    fn overhang(&self, note: &mut Note) -> bool {
        let (plan, point) = (self.plan, self.point());
        let Some(axis) = plan.case().space.axes().find(|&axis| point[axis] >= plan.extents[axis])
        else {
            return false;
        };
        let (name, extent) = (plan.name(axis), plan.extents[axis]);
        if let Some((depth, cut)) = self
            .cuts(axis)
            .find(|(depth, cut)| cut.tiles * cut.tile > plan.levels()[*depth].handed[axis])
            .or(self.cuts(axis).next())
        {
            let tile = point[axis] / cut.tile;
            let leaf =
                Place::Call(tilecheck_interp::model::Call { method: None, ..cut.call }, Some(axis));
            let from_leaf = cut.count == Count::All && self.cuts(axis).all(|(at, _)| at <= depth);
            note.label(
                if from_leaf { leaf } else { cut.place() },
                format!(
                    "tile {tile} covers {name} = {}..{}",
                    tile * cut.tile,
                    (tile + 1) * cut.tile
                ),
            );
        }
        note.label(Place::Extent(axis), format!("{name} ends at {extent}"));
        true
    }

    /// Marks the cuts along `axes` that pass the end of the tile above them.
    fn nesting(&self, note: &mut Note, axes: &[Axis]) {
        for (depth, cut) in axes.iter().flat_map(|&axis| self.cuts(axis).skip(1)) {
            let (covered, handed) =
                (cut.tiles * cut.tile, self.plan.levels()[depth].handed[cut.axis]);
            if covered > handed {
                note.label(
                    cut.place(),
                    format!(
                        "{} tiles of {} cover {covered}, in a tile of {handed}",
                        cut.tiles, cut.tile
                    ),
                );
            }
        }
    }

    fn extra(&self, note: &mut Note, detail: &Detail) -> String {
        let (plan, cell) = (self.plan, self.cell());
        let title = if self.overhang(note) {
            format!("{cell} adds a term that is outside the space")
        } else if let Detail::Held { times: times @ 2.., .. } = detail {
            self.nesting(note, &[&plan.contracted[..], &plan.kept].concat());
            note.labels.extend(plan.case().kernel.ranges.iter().map(|_| {
                (Place::KernelKey(KernelKey::Ranges), "a step may be in two windows".into())
            }));
            if note.labels.is_empty() {
                note.label(
                    Place::KernelKey(KernelKey::Lanes),
                    "surplus instances repeat the others' work",
                );
            }
            note.note(match (self.who(0), self.who(1)) {
                (first, second) if first == second => {
                    format!("{first} adds it in two of its steps")
                }
                (first, second) => format!("{first} adds it, and so does {second}"),
            });
            return format!("{cell} adds its term at {} {times} times", self.at());
        } else {
            self.misread(note);
            format!("{cell} adds a term that its definition lacks")
        };
        let explanation = self.explanation();
        let witness = explanation
            .iter()
            .flat_map(Explanation::terms)
            .find(|term| Some(&term.point) == self.diagnosis.point.as_ref());
        note.notes.extend(witness.map(|term| self.reads(term)));
        title
    }

    fn reads(&self, term: &Addition) -> String {
        let reads = term
            .reads
            .iter()
            .map(|read| cell_name(read.role, &read.position))
            .collect::<Vec<_>>()
            .join(" and ");
        let why = match term.is_masked() {
            true => {
                format!("a masked read gives 0, which is no identity of `{}`", self.plan.case().op)
            }
            false => "it is inside the buffer, so no mask applies".into(),
        };
        format!("step {} of {} reads {reads} at {}; {why}", term.step, term.instance, self.at())
    }

    /// Says what the cell holds with the case's data, and how many cells are wrong.
    fn values(&self, note: &mut Note) {
        let (plan, ty) = (self.plan, self.plan.out.ty);
        let Some(Explanation { value: Some(value), defined, .. }) = self.explanation() else {
            return;
        };
        let wrong = |cell| explain(plan, &plan.out.unravel(cell)).is_ok_and(|cell| cell.is_wrong());
        let small = plan.terms().max(plan.out.cells() * 64) <= COUNTED;
        let count = small.then(|| (0..plan.out.cells()).filter(|&cell| wrong(cell)).count());
        let count = count.map_or(String::new(), |count| {
            format!(
                "{count} of {} cells {} wrong: ",
                plan.out.cells(),
                if count == 1 { "is" } else { "are" }
            )
        });
        note.note(match value == defined {
            true => format!(
                "{count}{} is {}, which is right only by luck of this data",
                self.cell(),
                super::number(value, ty)
            ),
            false => format!(
                "{count}{} is {}, and should be {}",
                self.cell(),
                super::number(value, ty),
                super::number(defined, ty)
            ),
        });
    }
}
