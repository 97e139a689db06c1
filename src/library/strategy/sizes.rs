//! A strategy for any problem that is made of sizes and choices.

use std::fmt::{self, Debug};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use itertools::Itertools;
use proptest::prelude::any;
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::extents::{self, Class, Growth};
use super::variable::{Kind, Setter, Variable};
use crate::generate::Draw;
use crate::library::tree::Tree;

/// The greatest value of a long size, unless it is given other bounds.
const LONGEST: usize = 65_537;
/// The cost past which a problem is drawn again, and how often that is tried.
const MOST_COST: u64 = 1 << 22;
const CHEAPER_TRIES: usize = 8;
/// How often a problem is drawn before its requirements are taken to be impossible.
const TRIES: u64 = 4096;

type Edit<P> = Arc<dyn Fn(&mut P) + Send + Sync>;
type Question<P, A> = Arc<dyn Fn(&P) -> A + Send + Sync>;

/// Draws the sizes and choices of a problem of your own, and shrinks them.
///
/// Long sizes are mostly small, and lean toward the edges of tiles. Among each 32 problems, some
/// have one very long axis, one is large, some scan every value of one size, and in some the sizes
/// share a factor. Shrinking does not assume that a size fails because a larger one did.
///
/// ```
/// use tilecheck::proptest::prelude::*;
/// use tilecheck::strategy::Sizes;
///
/// #[derive(Clone, Debug, Default)]
/// struct TopK {
///     length: usize,
///     k: usize,
///     sorted: bool,
/// }
///
/// let problems = Sizes::new(TopK::default())
///     .long("length", |p| &mut p.length)
///     .short("k", 1..=8, |p| &mut p.k)
///     .choice(|p| &mut p.sorted, [false, true])
///     .multiple_of("length", 4)
///     .requiring(|p| p.k <= p.length);
/// proptest!(|(p in problems)| prop_assert!(p.length % 4 == 0 && p.k <= p.length));
/// ```
#[must_use = "a strategy does nothing until it is run"]
pub struct Sizes<P> {
    rules: Arc<Rules<P>>,
    /// The number of problems drawn so far.
    count: AtomicU64,
}

#[derive(Clone)]
struct Rules<P> {
    base: P,
    variables: Vec<Variable<P>>,
    edits: Vec<Edit<P>>,
    requirements: Vec<Question<P, bool>>,
    cost: Option<Question<P, u64>>,
    /// A misuse of the builder, which the first draw reports.
    mistake: Option<String>,
}

impl<P: Clone> Sizes<P> {
    /// A strategy for problems that are like `base` in all that is not drawn.
    pub fn new(base: P) -> Self {
        let rules = Rules {
            base,
            variables: Vec::new(),
            edits: Vec::new(),
            requirements: Vec::new(),
            cost: None,
            mistake: None,
        };
        Self { rules: Arc::new(rules), count: AtomicU64::new(0) }
    }

    fn rules(&mut self) -> &mut Rules<P> {
        Arc::make_mut(&mut self.rules)
    }

    fn add(
        mut self,
        name: &str,
        kind: Kind,
        bounds: RangeInclusive<usize>,
        set: Setter<P>,
    ) -> Self {
        self.rules().variables.push(Variable { name: name.into(), kind, bounds, multiple: 1, set });
        self
    }

    fn change(mut self, name: &str, change: impl FnOnce(&mut Variable<P>)) -> Self {
        let Rules { variables, mistake, .. } = self.rules();
        let mut sizes: Vec<_> =
            variables.iter_mut().filter(|variable| variable.kind != Kind::Choice).collect();
        match sizes.iter().position(|size| size.name == name) {
            Some(position) => change(sizes[position]),
            None => {
                let names = sizes.iter_mut().map(|size| &size.name).join(", ");
                *mistake = Some(format!("there is no size `{name}`; the sizes are {names}"));
            }
        }
        self
    }

    /// Draws a size that a kernel cuts in tiles, from 1 to 65,537.
    pub fn long(
        self,
        name: &str,
        field: impl Fn(&mut P) -> &mut usize + Send + Sync + 'static,
    ) -> Self {
        let set = move |problem: &mut P, size| *field(problem) = size;
        self.add(name, Kind::Long, 1..=LONGEST, Arc::new(set))
    }

    /// Draws a small size, such as a batch or a stride, evenly but for a lean toward its least.
    pub fn short(
        self,
        name: &str,
        bounds: RangeInclusive<usize>,
        field: impl Fn(&mut P) -> &mut usize + Send + Sync + 'static,
    ) -> Self {
        let set = move |problem: &mut P, size| *field(problem) = size;
        self.add(name, Kind::Short, bounds, Arc::new(set))
    }

    /// Draws a field from some options, and shrinks it toward the first.
    pub fn choice<T: Clone + Send + Sync + 'static>(
        mut self,
        field: impl Fn(&mut P) -> &mut T + Send + Sync + 'static,
        options: impl IntoIterator<Item = T>,
    ) -> Self {
        let options: Vec<T> = options.into_iter().collect();
        let Some(last) = options.len().checked_sub(1) else {
            self.rules().mistake = Some("a choice has no option".into());
            return self;
        };
        let set = move |problem: &mut P, index: usize| field(problem).clone_from(&options[index]);
        self.add("", Kind::Choice, 0..=last, Arc::new(set))
    }

    /// Keeps the size called `name` within these bounds, when drawing and when shrinking.
    pub fn bounds(self, name: &str, bounds: RangeInclusive<usize>) -> Self {
        self.change(name, |size| size.bounds = bounds)
    }

    /// Keeps the size called `name` a multiple of `multiple`, when drawing and when shrinking.
    pub fn multiple_of(self, name: &str, multiple: usize) -> Self {
        self.change(name, |size| size.multiple = multiple)
    }

    /// Edits each problem once it is drawn: to fix a choice, or to tie one size to another.
    pub fn fix(mut self, edit: impl Fn(&mut P) + Send + Sync + 'static) -> Self {
        self.rules().edits.push(Arc::new(edit));
        self
    }

    /// Gives only problems that meet a requirement, by drawing again.
    pub fn requiring(mut self, holds: impl Fn(&P) -> bool + Send + Sync + 'static) -> Self {
        self.rules().requirements.push(Arc::new(holds));
        self
    }

    /// Says about how many operations a problem takes. One of over four million is then drawn
    /// again, as far as the bounds allow.
    pub fn cost(mut self, cost: impl Fn(&P) -> u64 + Send + Sync + 'static) -> Self {
        self.rules().cost = Some(Arc::new(cost));
        self
    }
}

impl<P: Clone> Rules<P> {
    fn problem(&self, values: &[usize]) -> P {
        let mut problem = self.base.clone();
        for (variable, &value) in self.variables.iter().zip(values) {
            (variable.set)(&mut problem, value);
        }
        for edit in &self.edits {
            edit(&mut problem);
        }
        problem
    }

    fn allows(&self, values: &[usize]) -> bool {
        let problem = self.problem(values);
        self.requirements.iter().all(|holds| holds(&problem))
    }

    fn validate(&self) -> Result<(), String> {
        let is_impossible = |size: &&Variable<P>| size.multiple == 0 || size.counts().is_empty();
        if let Some(Variable { name, bounds, multiple, .. }) =
            self.variables.iter().find(is_impossible)
        {
            return Err(format!("`{name}` has no multiple of {multiple} in {bounds:?}"));
        }
        self.mistake.clone().map_or(Ok(()), Err)
    }

    /// A value for each variable of the problem that follows `number` others.
    fn values(&self, draw: &mut Draw, number: u64) -> Vec<usize> {
        let class = Class::of(number);
        let axes = self.variables.iter().filter(|variable| variable.kind == Kind::Long).count();
        let mut long = extents::long_extents(draw, number, axes.max(1) as u64, Growth::Product);
        let value = |variable: &Variable<P>| match variable.kind {
            Kind::Long => variable.fit(long.remove(0) as usize, class, draw),
            Kind::Short | Kind::Choice => variable.pick(class, draw),
        };
        self.variables.iter().map(value).collect()
    }

    /// The first allowed values that are cheap, or else the cheapest of a few.
    fn draw(&self, draw: &mut Draw, number: u64) -> Option<Vec<usize>> {
        let mut costly = Vec::new();
        for attempt in 0..TRIES {
            // A class that the requirements rule out gives way to the next.
            let values = self.values(draw, number + attempt / 64);
            if !self.allows(&values) {
                continue;
            }
            let cost = self.cost.as_ref().map_or(0, |cost| cost(&self.problem(&values)));
            if cost <= MOST_COST {
                return Some(values);
            }
            costly.push((cost, values));
            if costly.len() == CHEAPER_TRIES {
                break;
            }
        }
        costly.into_iter().min().map(|(_, values)| values)
    }
}

/// The values of one problem's variables.
#[derive(Clone)]
struct Point<P> {
    rules: Arc<Rules<P>>,
    values: Vec<usize>,
}

impl<P> Debug for Point<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.values.fmt(f)
    }
}

impl<P: Clone> Point<P> {
    /// The allowed points that differ from this one by one smaller value. Long sizes come first,
    /// since they make every later try cheaper.
    fn simpler(&self) -> Vec<Self> {
        let variables = self.rules.variables.iter().enumerate();
        let mut found = Vec::new();
        for (position, variable) in variables.sorted_by_key(|(_, each)| each.kind != Kind::Long) {
            let least = *variable.counts().start();
            let count = self.values[position] / variable.multiple;
            let counts = std::iter::once(least).chain(extents::smaller(count, least + 1));
            for smaller in counts.filter(|&smaller| smaller < count) {
                let mut simpler = self.clone();
                simpler.values[position] = smaller * variable.multiple;
                found.push(simpler);
            }
        }
        found.retain(|simpler| self.rules.allows(&simpler.values));
        found
    }
}

/// A problem that [`Sizes`] drew, and the search for a simpler one that still fails.
pub struct SizesTree<P>(Tree<Point<P>>);

impl<P: Clone + Debug> ValueTree for SizesTree<P> {
    type Value = P;

    fn current(&self) -> P {
        let Point { rules, values } = self.0.current();
        rules.problem(&values)
    }

    fn simplify(&mut self) -> bool {
        self.0.simplify()
    }

    fn complicate(&mut self) -> bool {
        self.0.complicate()
    }
}

impl<P: Clone + Debug> Strategy for Sizes<P> {
    type Tree = SizesTree<P>;
    type Value = P;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        self.rules.validate()?;
        let mut draw = Draw::new(&[any::<u64>().new_tree(runner)?.current()]);
        let number = self.count.fetch_add(1, Ordering::Relaxed);
        let values = self.rules.draw(&mut draw, number).ok_or("no draw met the requirements")?;
        Ok(SizesTree(Tree::new(Point { rules: Arc::clone(&self.rules), values }, Point::simpler)))
    }
}

impl<P> Clone for Sizes<P> {
    fn clone(&self) -> Self {
        Self { rules: Arc::clone(&self.rules), count: AtomicU64::new(0) }
    }
}

impl<P> Debug for Sizes<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sizes<{}>", std::any::type_name::<P>())
    }
}

/// Arrays of long sizes, each within its bounds. To [`Sizes::multiple_of`] they are `"0"`, `"1"`
/// and so on.
pub fn sizes<const N: usize>(bounds: [RangeInclusive<usize>; N]) -> Sizes<[usize; N]> {
    let mut sizes = Sizes::new([0; N]);
    for (index, bounds) in bounds.into_iter().enumerate() {
        let name = index.to_string();
        sizes = sizes.long(&name, move |array| &mut array[index]).bounds(&name, bounds);
    }
    sizes
}
