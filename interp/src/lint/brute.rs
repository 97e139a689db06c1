//! `lint` by brute force: every term of every cell, one by one. It checks the analysis by boxes.

use std::collections::BTreeMap;

use super::diagnosis::{Detail, Diagnosis, Found, Kind};
use super::{Lint, rules};
use crate::limits::{self, TooLarge};
use crate::plan::Plan;
use crate::plan::layout::Access;
use crate::point::{Cuboid, Point};
use crate::run::atoms::Atoms;
use crate::run::recipe::{self, Recipes, Step};

const TERMS: u64 = 1 << 22;

/// What [`lint`](super::lint) should find, on a small case.
pub fn brute_force(plan: &Plan) -> Lint {
    super::with_statics(plan, |found| enumerate(plan, found))
}

fn enumerate(plan: &Plan, found: &mut Found) -> Result<(), TooLarge> {
    let axes = [&plan.kept[..], &plan.contracted].concat();
    limits::within("the terms that are enumerated", plan.hull().volume(&axes), TERMS)?;
    let mut atoms = Atoms::points(plan, &Cuboid::new(Point::default(), &plan.hull()))?;
    atoms.focus = crate::schedule::Focus::all(plan);
    let Recipes { calls, outcomes } = Recipes::new(plan, &atoms, TERMS)?;
    let leaf = &plan.partitioning.leaf;
    limits::within(
        "the terms that are enumerated",
        leaf.volume(&axes).saturating_mul(calls.len() as u64),
        TERMS,
    )?;
    for call in &calls {
        Cuboid::new(call.origin, leaf)
            .each(&axes, |point| rules::check_read(plan, call, point, true, found));
    }
    for (atom, outcome) in outcomes.iter().enumerate() {
        let cell = atoms.region(atom).first;
        let mut terms = BTreeMap::<_, Vec<_>>::new();
        let defined =
            Cuboid::new(Point::default(), &plan.extents).with(&plan.kept, &atoms.region(atom));
        defined.each(&plan.contracted, |point| drop(terms.insert(*point, Vec::new())));
        let Some(steps) = outcome.value.as_ref().filter(|_| rules::lands(plan, &cell)) else {
            if let Some(point) = terms.keys().find(|point| rules::is_owed(plan, point)) {
                found.add(Diagnosis::new(Kind::NeverWritten, Detail::None).at(plan, point));
            }
            continue;
        };
        match rules::write(plan, &cell) {
            Access::Wild => found.add(rules::outside(
                plan,
                &plan.out,
                &cell,
                Default::default(),
                outcome.writer,
            )),
            Access::Inside(_) => {
                let priors = steps.iter().filter(|&&step| step == Step::Initial).count();
                if !rules::check_writes(plan, outcome, priors, &cell, found) {
                    continue;
                }
                for step in steps {
                    let Step::Chain(call, chain) = *step else { continue };
                    for term in chain.numbers() {
                        let point = recipe::point(plan, &calls[call], term, &cell);
                        terms
                            .entry(point)
                            .or_default()
                            .push((calls[call].entries, calls[call].who));
                    }
                }
                for (point, held) in &terms {
                    rules::check_terms(plan, point, held.iter().copied(), outcome.writer, found);
                }
            }
            Access::Masked | Access::Clamped(_) => {}
        }
    }
    Ok(())
}
