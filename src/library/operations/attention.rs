//! Scaled dot-product attention, with masks, grouped heads, lengths and a paged cache.

use ndarray::{Array1, Array2, Array3, Array4, ArrayView2, s};
use serde::{Deserialize, Serialize};

use super::normalise::weigh;
use super::precision::{epsilon, least_normal, product, weight_error};
use crate::library::problem::Types;
use crate::library::reference::{Accuracy, Problems, Reference};
use crate::library::strategy::Sizes;

/// `out = softmax(query · keyᵀ / √depth) · value`, over the keys that each query may see.
///
/// `query` and `out` are `[batch, heads · group, queries, depth]`. `key` and `value` are
/// `[batch, heads, keys, depth]`. Head `h` of the queries uses head `h / group` of the keys.
///
/// The queries are the last of their sequence: query `i` stands at `length − queries + i`, where
/// `length` is `keys` unless there are lengths. A query that sees no key gives zeros.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attention {
    /// The number of sequences.
    pub batch: usize,
    /// The heads of the keys and the values.
    pub heads: usize,
    /// The heads of the queries that share each of those.
    pub group: usize,
    /// The queries of a sequence.
    pub queries: usize,
    /// The most keys of a sequence.
    pub keys: usize,
    /// The length of a query, a key and a value.
    pub depth: usize,
    /// Whether a query sees no key after its own position.
    pub is_causal: bool,
    /// If it is `Some(w)`, a query sees no key that is `w` or more positions before its own.
    pub window: Option<usize>,
    /// Whether there is a `u32` input `mask`, of `[batch, queries, keys]`. A 0 hides a key.
    pub has_mask: bool,
    /// Whether there is a `u32` input `lengths`, of `[batch]`. The keys past a length are hidden.
    pub has_lengths: bool,
    /// If it is `Some(size)`, `key` and `value` are pools of `[pages, heads, size, depth]`. Key `j`
    /// of sequence `b` is row `j % size` of page `pages[b, j / size]`, by the `u32` input `pages`.
    pub page: Option<usize>,
    /// The types that the kernel reads, computes in and writes.
    pub types: Types,
}

/// What hides keys from queries, besides their positions.
struct Hidden {
    mask: Option<Array3<bool>>,
    lengths: Array1<usize>,
}

impl Attention {
    /// One head of one sequence, in which every query sees every key.
    pub fn new(queries: usize, keys: usize, depth: usize, types: Types) -> Self {
        Self {
            batch: 1,
            heads: 1,
            group: 1,
            queries,
            keys,
            depth,
            is_causal: false,
            window: None,
            has_mask: false,
            has_lengths: false,
            page: None,
            types,
        }
    }

    fn cost(&self) -> u64 {
        // A score's reference costs about as much as 16 terms.
        product([self.batch, self.heads, self.group, self.queries, self.keys, 2 * self.depth + 16])
    }

    fn sees(&self, hidden: &Hidden, batch: usize, query: usize, key: usize) -> bool {
        let length = hidden.lengths[batch];
        let behind = (length + query) as i64 - (self.queries + key) as i64;
        let is_ahead = self.is_causal && behind < 0;
        let is_too_far = self.window.is_some_and(|window| behind >= window as i64);
        let is_masked = hidden.mask.as_ref().is_some_and(|mask| !mask[[batch, query, key]]);
        key < length && !is_ahead && !is_too_far && !is_masked
    }

    /// Declares the keys and the values, and gives them by sequence.
    fn cache(&self, reference: &mut Reference) -> [Array4<f64>; 2] {
        let Self { batch, heads, keys, depth, types, .. } = *self;
        let by_sequence = [batch, heads, keys, depth];
        let Some(size) = self.page else {
            return ["key", "value"].map(|name| types.read(reference, name).draw(by_sequence));
        };
        let pool = batch * keys.div_ceil(size) + 1;
        let pages = reference.input::<u32>("pages").distinct([batch, keys.div_ceil(size)], pool);
        ["key", "value"].map(|name| {
            let pool = types.read(reference, name).draw([pool, heads, size, depth]);
            Array4::from_shape_fn(by_sequence, |(sequence, head, key, at)| {
                pool[[pages[[sequence, key / size]], head, key % size, at]]
            })
        })
    }

    /// One head's output, and the bound on each cell's error.
    fn head(
        &self,
        [query, key, value]: [ArrayView2<f64>; 3],
        sees: impl Fn(usize, usize) -> bool,
    ) -> (Array2<f64>, Array2<f64>) {
        let scale = 1.0 / (self.depth as f64).sqrt();
        let mut weights = query.dot(&key.t()) * scale;
        for ((query, key), score) in weights.indexed_iter_mut() {
            if !sees(query, key) {
                *score = f64::NEG_INFINITY;
            }
        }
        for row in weights.rows_mut() {
            weigh(row);
        }

        // A kernel may round the scaled queries, and the weights, to the inputs' type.
        let unit = epsilon(self.types.accumulator);
        let input_unit = epsilon(self.types.input);
        let greatest = query.abs().dot(&key.abs().t()).fold(0.0, |most: f64, &each| most.max(each));
        let score_error = scale * greatest * ((self.depth + 6) as f64 * unit + input_unit);
        let roundings = weight_error(self.keys, 2.0 * scale * greatest) + self.keys as f64;
        let relative = (2.0 * score_error).exp_m1() + unit * roundings + input_unit;
        let underflow = least_normal(self.types.input) * input_unit;
        let errors =
            weights.mapv(|weight| if weight > 0.0 { weight * relative + underflow } else { 0.0 });
        (weights.dot(&value), errors.dot(&value.abs()))
    }

    fn reference(&self, reference: &mut Reference) {
        let Self { batch, heads, group, queries, keys, depth, types, .. } = *self;
        let shape = [batch, heads * group, queries, depth];
        let query = types.read(reference, "query").draw(shape);
        let [key, value] = self.cache(reference);
        let mask =
            self.has_mask.then(|| reference.input::<u32>("mask").mask([batch, queries, keys]));
        let lengths = if self.has_lengths {
            reference.input::<u32>("lengths").indices(batch, keys + 1)
        } else {
            Array1::from_elem(batch, keys)
        };
        let hidden = Hidden { mask, lengths };
        reference.work(self.cost());

        let mut out = Array4::zeros(shape);
        let mut bounds = Array4::zeros(shape);
        for (sequence, head) in itertools::iproduct!(0..batch, 0..heads * group) {
            let own = s![sequence, head, .., ..];
            let shared = s![sequence, head / group, .., ..];
            let views = [query.slice(own), key.slice(shared), value.slice(shared)];
            let (values, errors) = self.head(views, |i, j| self.sees(&hidden, sequence, i, j));
            out.slice_mut(own).assign(&values);
            bounds.slice_mut(own).assign(&errors);
        }
        types.write(reference, &out, Accuracy::bounded(&bounds));
    }
}

/// Attention with every option drawn. [`Problems::fix`] turns off those that a kernel lacks.
///
/// The sizes are `queries`, `keys`, `depth`, `batch`, `heads` and `group`.
pub fn attention(types: Types) -> Problems<Sizes<Attention>> {
    let sizes = Sizes::new(Attention::new(1, 1, 1, types))
        .long("queries", |p| &mut p.queries)
        .long("keys", |p| &mut p.keys)
        .long("depth", |p| &mut p.depth)
        .bounds("queries", 1..=2049)
        .bounds("keys", 1..=4097)
        .bounds("depth", 1..=128)
        .short("batch", 1..=2, |p| &mut p.batch)
        .short("heads", 1..=2, |p| &mut p.heads)
        .short("group", 1..=3, |p| &mut p.group)
        .choice(|p| &mut p.is_causal, [false, true])
        .choice(|p| &mut p.window, [None, None, None, Some(1), Some(4), Some(17)])
        .choice(|p| &mut p.has_mask, [false, true])
        .choice(|p| &mut p.has_lengths, [false, true])
        .choice(|p| &mut p.page, [None, None, Some(4), Some(16)])
        .cost(Attention::cost);
    Problems::new(sizes, Attention::reference)
}
