//! One cell's explanation, as one JSON object.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use tilecheck_interp::explain::{Addition, Event, Explanation, How, PackedRead, Read};
use tilecheck_interp::model::{Role, Type, Word};
use tilecheck_interp::plan::layout::Layout;
use tilecheck_interp::run::Merge;
use tilecheck_interp::{PageRead, Plan, Scaling};

use super::Sink;
use crate::report::bits;

/// The bytes that are gathered before they go to the sink.
const PIECE: usize = 1 << 16;

/// A value, as a number or as the name of one that JSON lacks.
struct Number(Word, Type);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(word, ty) = *self;
        match word.value(ty) {
            value if !ty.is_float() => serializer.serialize_i64(value as i64),
            value if value.is_finite() => serializer.serialize_f64(value),
            _ => serializer.serialize_str(&word.text(ty)),
        }
    }
}

/// A point, as an object whose keys are the names of its axes.
struct Named<'a>(&'a Plan, &'a [u64]);

impl Serialize for Named<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let names = self.0.case().space.extents.iter().map(|extent| &extent.name);
        serializer.collect_map(names.zip(self.1))
    }
}

/// A point as a JSON object, by the names of its axes.
pub fn point(plan: &Plan, point: &[u64]) -> Value {
    json!(Named(plan, point))
}

#[derive(Serialize)]
struct ReadJson<'a> {
    operand: Role,
    coordinate: &'a [i64],
    address: Option<u64>,
    how: How,
    staged: bool,
    value: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    packed: Option<PackedRead>,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<PageRead>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scales: Vec<ReadJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decoded: Option<Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    defined_coordinate: Option<&'a [i64]>,
}

impl<'a> ReadJson<'a> {
    fn new((read, layout): (&'a Read, &Layout)) -> Self {
        Self {
            operand: read.role,
            coordinate: &read.position,
            address: read.address,
            how: read.how,
            staged: read.staged,
            value: (read.how != How::Wild).then_some(Number(read.value, layout.ty)),
            packed: read.packed,
            page: read.page,
            scales: read.scales.iter().zip(&layout.scales).map(Self::new).collect(),
            decoded: read.decoded.map(|decoded| Number(decoded, Type::F32)),
            defined_coordinate: read.defined_position.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct TermJson<'a> {
    point: Named<'a>,
    masked: bool,
    extra: bool,
    starts: bool,
    reads: Vec<ReadJson<'a>>,
    cube: [u32; 3],
    plane: u32,
    unit: u32,
    step: u64,
    sum: Option<Number>,
    bits: Option<String>,
}

#[derive(Serialize)]
struct MergeJson {
    after_terms: u64,
    why: Merge,
    parts: [Number; 2],
    result: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<Number>,
}

#[derive(Serialize)]
struct ScalingJson {
    after_terms: u64,
    by: Scaling,
    factor: Number,
    result: Number,
}

impl<'a> TermJson<'a> {
    fn new(plan: &'a Plan, term: &'a Addition) -> Self {
        Self {
            point: Named(plan, &term.point),
            masked: term.is_masked(),
            extra: term.extra,
            starts: term.starts,
            reads: term.reads.iter().zip(&plan.inputs).map(ReadJson::new).collect(),
            cube: term.instance.cube,
            plane: term.instance.plane,
            unit: term.instance.unit,
            step: term.step,
            sum: term.sum.map(|sum| Number(sum, plan.sum_type)),
            bits: term.sum.map(|sum| bits(sum, plan.sum_type)),
        }
    }
}

/// The object, while it is written. Nothing reaches the sink before the first event.
pub struct JsonListing<'a> {
    plan: &'a Plan,
    sink: Sink<'a>,
    pending: Vec<u8>,
    terms: u64,
    merges: Vec<MergeJson>,
    scalings: Vec<ScalingJson>,
}

impl<'a> JsonListing<'a> {
    pub fn new(plan: &'a Plan, sink: Sink<'a>) -> Self {
        Self {
            plan,
            sink,
            pending: br#"{"terms":["#.into(),
            terms: 0,
            merges: Vec::new(),
            scalings: Vec::new(),
        }
    }

    pub fn push(&mut self, event: &Event) {
        if let Event::Term(term) = event {
            self.item(self.terms == 0, &TermJson::new(self.plan, term));
            self.terms += 1;
        } else if let Event::Merge { why, parts, result, ty, scale, .. } = *event {
            let parts = parts.map(|part| Number(part, ty));
            let result = Number(result, ty);
            let scale = scale.map(|scale| Number(scale, Type::F32));
            self.merges.push(MergeJson { after_terms: self.terms, why, parts, result, scale });
        } else if let Event::Scale { by, factor, result, .. } = *event {
            let [factor, result] = [factor, result].map(|word| Number(word, self.plan.sum_type));
            self.scalings.push(ScalingJson { after_terms: self.terms, by, factor, result });
        }
    }

    /// Ends the object with what is known once every event has been pushed.
    pub fn finish(mut self, cell: &Explanation) {
        self.pending.extend(br#"],"merges":["#);
        for (index, merge) in std::mem::take(&mut self.merges).iter().enumerate() {
            self.item(index == 0, merge);
        }
        self.pending.extend(br#"],"missing":["#);
        for (index, point) in cell.missing.iter().enumerate() {
            self.item(index == 0, &Named(self.plan, point));
        }
        self.pending.push(b']');
        let ty = self.plan.out.ty;
        let rest = [
            ("cell", json!(cell.cell)),
            ("value", json!(cell.value.map(|word| Number(word, ty)))),
            ("bits", json!(cell.value.map(|word| bits(word, ty)))),
            ("definition", json!(Number(cell.defined, ty))),
            ("race", json!(cell.race)),
            ("unwritten_slab", json!(cell.unwritten_slab)),
        ];
        let scalings = (!self.scalings.is_empty()).then(|| ("scalings", json!(self.scalings)));
        for (key, value) in rest.into_iter().chain(scalings) {
            self.pending.extend(format!(",\"{key}\":{value}").bytes());
        }
        self.pending.extend(b"}\n");
        self.flush();
    }

    fn item(&mut self, is_first: bool, item: &impl Serialize) {
        if !is_first {
            self.pending.push(b',');
        }
        serde_json::to_writer(&mut self.pending, item).expect("these types have only string keys");
        if self.pending.len() >= PIECE {
            self.flush();
        }
    }

    fn flush(&mut self) {
        (self.sink)(&String::from_utf8_lossy(&self.pending));
        self.pending.clear();
    }
}
