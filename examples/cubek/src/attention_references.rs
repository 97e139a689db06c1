//! The references of the attentions that no built-in problem states: the gradients, and a cache of
//! codebook indices. Neither has a mask or pages.

use tilecheck::Type;
use tilecheck::ndarray::{Array1, Array2, Array3, Array4, ArrayView2, Axis, s};
use tilecheck::operations::Attention;
use tilecheck::reference::{Accuracy, Reference};
use tilecheck_kernels::convert::element;

/// The scaled scores of one head. A key that a query does not see scores -inf.
fn scores(
    problem: &Attention,
    query: ArrayView2<f64>,
    key: ArrayView2<f64>,
    length: usize,
) -> Array2<f64> {
    let mut scores = query.dot(&key.t()) / (problem.depth as f64).sqrt();
    for ((query, key), score) in scores.indexed_iter_mut() {
        let behind = (length + query) as i64 - (problem.queries + key) as i64;
        let is_ahead = problem.is_causal && behind < 0;
        let is_too_far = problem.window.is_some_and(|window| behind >= window as i64);
        if key >= length || is_ahead || is_too_far {
            *score = f64::NEG_INFINITY;
        }
    }
    scores
}

/// The logarithm of each row's sum of exponentials. As cubek leaves it, it is the least f32 for a
/// query that sees no key.
fn log_sums(scores: &Array2<f64>) -> Array1<f64> {
    scores.exp().sum_axis(Axis(1)).mapv(|sum| sum.ln().max(f32::MIN.into()))
}

fn weights(scores: &Array2<f64>, log_sums: &Array1<f64>) -> Array2<f64> {
    (scores - &log_sums.view().insert_axis(Axis(1))).exp()
}

/// Each pair of a sequence and a head of its queries.
fn heads(problem: &Attention) -> impl Iterator<Item = (usize, usize)> {
    let heads = problem.heads * problem.group;
    (0..problem.batch).flat_map(move |sequence| (0..heads).map(move |head| (sequence, head)))
}

/// A tolerance, and no derived bound. In f16 a kernel rounds its weights, and loses the least.
fn accuracy(problem: &Attention, magnitudes: &Array4<f64>) -> Accuracy {
    let (fraction, lost) =
        if problem.types.input == Type::F16 { (1e-2, 1e-3) } else { (1e-4, 1e-9) };
    Accuracy::relative_to(fraction, magnitudes) + Accuracy::absolute(lost)
}

/// The sums for the three gradients, or the magnitudes of their terms.
#[derive(Clone)]
struct Gradients {
    query: Array4<f64>,
    key: Array4<f64>,
    value: Array4<f64>,
}

/// The three gradients, from an output and a logsumexp that are rounded as a forward pass leaves them.
pub fn gradients(problem: &Attention, reference: &mut Reference) {
    let Attention { batch, group, queries, keys, depth, .. } = *problem;
    let ty = element(problem.types.input);
    let by_query = [batch, problem.heads * group, queries, depth];
    let by_key = [batch, problem.heads, keys, depth];
    let [query, gradient] =
        ["query", "gradient"].map(|name| reference.input_of(ty, name).draw(by_query));
    let [key, value] = ["key", "value"].map(|name| reference.input_of(ty, name).draw(by_key));
    let scores_of = |sequence: usize, head: usize| {
        let key = key.slice(s![sequence, head / group, .., ..]);
        scores(problem, query.slice(s![sequence, head, .., ..]), key, keys)
    };

    let mut forward = Array4::zeros(by_query);
    let mut logsumexp = Array3::zeros([batch, problem.heads * group, queries]);
    for (sequence, head) in heads(problem) {
        let scores = scores_of(sequence, head);
        let log_sums = log_sums(&scores);
        let out = weights(&scores, &log_sums).dot(&value.slice(s![sequence, head / group, .., ..]));
        forward.slice_mut(s![sequence, head, .., ..]).assign(&out);
        logsumexp.slice_mut(s![sequence, head, ..]).assign(&log_sums);
    }
    let forward = reference.input_of(ty, "forward").given(&forward);
    let logsumexp = reference.input::<f32>("logsumexp").given(&logsumexp);

    let [zeros_by_query, zeros_by_key] = [by_query, by_key].map(Array4::zeros);
    let mut sums =
        Gradients { query: zeros_by_query, key: zeros_by_key.clone(), value: zeros_by_key };
    let mut magnitudes = sums.clone();
    let scale = 1.0 / (depth as f64).sqrt();
    for (sequence, head) in heads(problem) {
        let own = s![sequence, head, .., ..];
        let shared = s![sequence, head / group, .., ..];
        let log_sums = logsumexp.slice(s![sequence, head, ..]).to_owned();
        let weights = weights(&scores_of(sequence, head), &log_sums);
        // With every value and every sign made positive, the same formula gives the magnitudes.
        let add = |into: &mut Gradients, map: fn(f64) -> f64| {
            let [query, gradient, forward] =
                [&query, &gradient, &forward].map(|each| each.slice(own).mapv(map));
            let [key, value] = [&key, &value].map(|each| each.slice(shared).mapv(map));
            let delta = (&gradient * forward).sum_axis(Axis(1)).insert_axis(Axis(1));
            let of_scores = &weights * (gradient.dot(&value.t()) + delta * map(-1.0));
            into.query.slice_mut(own).scaled_add(scale, &of_scores.dot(&key));
            into.key.slice_mut(shared).scaled_add(scale, &of_scores.t().dot(&query));
            into.value.slice_mut(shared).scaled_add(1.0, &weights.t().dot(&gradient));
        };
        add(&mut sums, std::convert::identity);
        add(&mut magnitudes, f64::abs);
    }
    reference.output_of(ty, "of_query", &sums.query, accuracy(problem, &magnitudes.query));
    reference.output_of(ty, "of_key", &sums.key, accuracy(problem, &magnitudes.key));
    reference.output_of(ty, "of_value", &sums.value, accuracy(problem, &magnitudes.value));
}

/// Declares the words, the norms and the codebook of the keys or the values, and decodes them.
fn decoded(problem: &Attention, reference: &mut Reference, name: &str, bits: usize) -> Array4<f64> {
    let Attention { batch, heads, keys, depth, .. } = *problem;
    let per_word = 32 / bits;
    let words = reference.input::<u32>(name).bits([batch, heads, keys, depth / per_word]);
    let norms = reference.input::<f32>(&format!("{name}_norms")).within(0.25..=1.0);
    let norms = norms.draw([batch, heads, keys, 1]);
    let codebook = reference.input::<f32>(&format!("{name}_codebook")).draw(1 << bits);
    Array4::from_shape_fn([batch, heads, keys, depth], |(sequence, head, key, at)| {
        let field = words[[sequence, head, key, at / per_word]] >> (at % per_word * bits);
        codebook[field as usize % (1 << bits)] * norms[[sequence, head, key, 0]]
    })
}

/// Attention over keys and values that are indices of these many bits.
pub fn packed((problem, bits): &(Attention, [usize; 2]), reference: &mut Reference) {
    let Attention { batch, group, queries, keys, depth, .. } = *problem;
    let ty = element(problem.types.input);
    let query =
        reference.input_of(ty, "query").draw([batch, problem.heads * group, queries, depth]);
    let key = decoded(problem, reference, "key", bits[0]);
    let value = decoded(problem, reference, "value", bits[1]);
    let lengths = if problem.has_lengths {
        reference.input::<u32>("lengths").indices(batch, keys + 1)
    } else {
        Array1::from_elem(batch, keys)
    };
    let mut out = Array4::zeros(query.raw_dim());
    let mut magnitudes = out.clone();
    for (sequence, head) in heads(problem) {
        let own = s![sequence, head, .., ..];
        let shared = s![sequence, head / group, .., ..];
        let scores = scores(problem, query.slice(own), key.slice(shared), lengths[sequence]);
        let weights = weights(&scores, &log_sums(&scores));
        out.slice_mut(own).assign(&weights.dot(&value.slice(shared)));
        magnitudes.slice_mut(own).assign(&weights.dot(&value.slice(shared).abs()));
    }
    reference.output_of(ty, "out", &out, accuracy(problem, &magnitudes));
}
