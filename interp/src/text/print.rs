//! Prints a case as its file. Reading the text gives the same case.

use std::fmt::{self, Display, Formatter};

use super::read::FORMAT;
use crate::model::{
    Axis, Case, Chain, CubeOrder, Extent, IndexTable, Indexing, Kernel, Lanes, Map, Method,
    Operand, PageTable, Profile, Space, Type, Within, Word,
};

fn join(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Text as a TOML string, whatever it holds.
fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

impl Space {
    /// An axis's name.
    #[doc(hidden)]
    pub fn name(&self, axis: Axis) -> &str {
        self.extents.get(axis.index()).map_or("?", |extent| &extent.name)
    }

    fn names(&self, axes: &[Axis]) -> String {
        join(axes.iter().map(|&axis| self.name(axis)))
    }

    fn counts(&self, counts: &[(Axis, u64)]) -> String {
        join(counts.iter().map(|&(axis, count)| format!("{}={count}", self.name(axis))))
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let entry = |Extent { name, size, dynamic }: &Extent| {
            if *dynamic { format!("{name}=dyn({size})") } else { format!("{name}={size}") }
        };
        f.write_str(&join(self.extents.iter().map(entry)))
    }
}

impl Map {
    /// The map as a case file spells it.
    pub fn text(&self, space: &Space) -> String {
        let terms = self.terms.iter().map(|term| {
            match (term.scale.value, term.scale.max, space.name(term.axis)) {
                (1, None, name) => name.to_string(),
                (value, None, name) => format!("{value}*{name}"),
                (value, Some(max), name) => format!("dyn({value}, max={max})*{name}"),
            }
        });
        let mut sum = terms.collect::<Vec<_>>().join(" + ");
        sum += &match (sum.is_empty(), self.offset.dynamic, self.offset.value) {
            (true, true, value) => format!("dyn({value})"),
            (true, false, value) => value.to_string(),
            (false, true, value) => format!(" + dyn({value})"),
            (false, false, 0) => String::new(),
            (false, false, value) => {
                format!(" {} {}", if value < 0 { '-' } else { '+' }, value.unsigned_abs())
            }
        };
        let disjoint = if self.disjoint { "disjoint" } else { "" };
        match self.divisor.map(|divisor| (divisor.value, divisor.min)) {
            None if self.disjoint => format!("disjoint({sum})"),
            None => sum,
            Some((value, None)) => format!("{disjoint}({sum}) / {value}"),
            Some((value, Some(min))) => format!("{disjoint}({sum}) / dyn({value}, min={min})"),
        }
    }
}

impl Display for CubeOrder {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::RowMajor => f.write_str("row_major"),
            Self::SwizzleRow(width) => write!(f, "swizzle_row({width})"),
            Self::SwizzleCol(width) => write!(f, "swizzle_col({width})"),
        }
    }
}

impl Method {
    /// The name of the builder's method, as in `walk_every`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Walk(_) => "walk",
            Self::WalkEvery(_) => "walk_every",
            Self::Units(_) => "units",
            Self::UnitsDistributed(..) => "units_distributed",
            Self::Planes(_) => "planes",
            Self::PlaneGroups(..) => "plane_groups",
            Self::PlanesAcross(..) => "planes_across",
            Self::Cubes(_) => "cubes",
            Self::LaunchPlanes(..) => "launch_planes",
            Self::LaunchUnits(..) => "launch_units",
            Self::Across(..) => "across",
            Self::SharedBy(_) => "shared_by",
            Self::Ordered(_) => "ordered",
            Self::FilledBy(_) => "filled_by",
            Self::Batches(_) => "batches",
            Self::Interleaved(_) => "interleaved",
            Self::Reversed(_) => "reversed",
        }
    }

    /// The call as a case file spells it, as in `walk(m=2)`.
    pub(crate) fn text(&self, space: &Space) -> String {
        format!("{}({})", self.name(), self.arguments(space))
    }

    fn arguments(&self, space: &Space) -> String {
        match self {
            Self::Walk(counts) | Self::Units(counts) | Self::Planes(counts) => space.counts(counts),
            Self::WalkEvery(axes) | Self::Cubes(axes) | Self::Batches(axes) => space.names(axes),
            Self::UnitsDistributed(axis, count)
            | Self::PlanesAcross(axis, count)
            | Self::Across(axis, count) => {
                format!("{}, {count}", space.name(*axis))
            }
            Self::PlaneGroups(planes, counts) => format!("{planes}, {}", space.counts(counts)),
            Self::LaunchPlanes(axes, order) => join(
                axes.iter().map(|&axis| space.name(axis).into()).chain(
                    [
                        (!order.block.is_empty())
                            .then(|| format!("block({})", space.counts(&order.block))),
                        (order.order != CubeOrder::RowMajor).then(|| order.order.to_string()),
                        order.cubes_of.map(|planes| format!("cubes_of({planes})")),
                    ]
                    .into_iter()
                    .flatten(),
                ),
            ),
            Self::LaunchUnits(axes, units, planes) => join(
                axes.iter()
                    .map(|&axis| space.name(axis).into())
                    .chain([format!("cube({units}, {planes})")]),
            ),
            Self::SharedBy(count) | Self::FilledBy(count) => count.to_string(),
            Self::Ordered(order) => order.to_string(),
            Self::Interleaved(axis) | Self::Reversed(axis) => space.name(*axis).into(),
        }
    }
}

impl Chain {
    /// The chain as a case file spells it.
    pub fn text(&self, space: &Space) -> String {
        let calls = self.methods.iter().map(|method| format!(".{}", method.text(space)));
        format!("leaf({}){}", space.counts(&self.leaf), calls.collect::<String>())
    }
}

impl Case {
    /// The value of the case's `levels` key, as TOML: a string, or an array of them.
    pub fn levels_text(&self) -> String {
        match &self.levels[..] {
            [chain] => quoted(&chain.text(&self.space)),
            chains => {
                format!("[{}]", join(chains.iter().map(|chain| quoted(&chain.text(&self.space)))))
            }
        }
    }
}

/// Writes `key = value`, if there is a value.
fn line(f: &mut Formatter<'_>, key: &str, value: Option<impl Display>) -> fmt::Result {
    value.map_or(Ok(()), |value| writeln!(f, "{key} = {value}"))
}

fn keyword(value: impl Display) -> String {
    format!("\"{value}\"")
}

fn changed<T: Default + PartialEq>(value: T) -> Option<T> {
    Some(value).filter(|value| *value != T::default())
}

fn list(items: &Vec<impl Display>) -> String {
    format!("[{}]", join(items))
}

fn inline(value: impl serde::Serialize) -> String {
    toml::Value::try_from(value).map(|value| value.to_string()).unwrap_or_default()
}

impl Display for Case {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "format = {FORMAT}\nop = \"{}\"\nspace = {}",
            self.op,
            quoted(&self.space.to_string())
        )?;
        line(f, "levels", (!self.levels.is_empty()).then(|| self.levels_text()))?;
        line(f, "seed", changed(self.seed))?;
        line(f, "generate", changed(self.generate).map(keyword))?;
        for (role, each) in self.operands() {
            writeln!(f, "\n[{role}]")?;
            for (key, value) in operand(each, &self.space) {
                writeln!(f, "{key} = {value}")?;
            }
        }
        if self.kernel != Kernel::default() {
            kernel(f, &self.kernel)?;
        }
        self.arithmetic.as_ref().map_or(Ok(()), |profile| write!(f, "\n[arithmetic]\n{profile}"))
    }
}

impl Display for Profile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let table = toml::Table::try_from(self).map_err(|_| fmt::Error)?;
        Self::KEYS.iter().try_for_each(|&key| line(f, key, table.get(key)))
    }
}

/// Keys, each with its value in TOML.
type Entries = Vec<(&'static str, String)>;

/// The keys that have a value.
fn stated(keys: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Entries {
    keys.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

fn inline_table(entries: Entries) -> String {
    format!("{{ {} }}", join(entries.iter().map(|(key, value)| format!("{key} = {value}"))))
}

fn flag(is_set: bool) -> Option<String> {
    is_set.then(|| "true".into())
}

fn operand(operand: &Operand, space: &Space) -> Entries {
    let counts = |counts: &Vec<_>| quoted(&space.counts(counts));
    let dims = operand.dims.iter().map(|map| quoted(&map.text(space))).collect();
    // Data from a file carries a shape and a type, which a list of values does not.
    let shaped = operand.values.as_ref().filter(|values| values.shape().len() > 1);
    let data_shape = shaped.map(|values| list(&values.shape().to_vec()));
    let data_type = Some(operand.element()).filter(|&ty| ty != Type::F32);
    let index = operand.index.as_ref().map(|table| index(table, space));
    stated([
        ("dims", Some(list(&dims))),
        ("axes", operand.axes.as_ref().map(|axes| quoted(&space.names(axes)))),
        ("shape", operand.shape.as_ref().map(list).or(data_shape)),
        ("strides", operand.strides.as_ref().map(list)),
        ("stored_tiles", changed(operand.stored_tiles.clone()).as_ref().map(counts)),
        ("type", operand.ty.or(data_type).map(keyword)),
        ("packed", operand.packed.map(keyword)),
        ("codebook", operand.codebook.as_ref().map(|entries| values(entries, Type::F32))),
        ("boundary", operand.boundary.map(keyword)),
        ("bind", changed(operand.bind).map(keyword)),
        ("width", (operand.width != 1).then(|| operand.width.to_string())),
        ("stage", changed(operand.stage).map(|slots| slots.to_string())),
        ("stage_at", operand.stage_at.map(|first| stage_levels(first, &operand.restage_at))),
        ("stage_width", operand.stage_width.map(|width| width.to_string())),
        ("stage_type", operand.stage_type.map(keyword)),
        ("stage_layout", changed(operand.stage_layout).map(keyword)),
        ("stage_block", operand.stage_block.as_ref().map(counts)),
        ("prefetch", changed(operand.prefetch).map(keyword)),
        ("delivery", changed(operand.delivery).map(keyword)),
        ("index", index.or(operand.pages.as_ref().map(|table| pages(table, space)))),
        ("within", operand.within.as_ref().map(|windows| within(windows, space))),
        ("scale", operand.scale.map(|scale| scale.text(Type::F32))),
        ("values", operand.values.as_ref().map(|tensor| values(tensor.words(), tensor.ty()))),
        ("scales", scales(&operand.scales, space)),
    ])
}

fn stage_levels(first: usize, later: &[usize]) -> String {
    if later.is_empty() { first.to_string() } else { format!("[{first}, {}]", join(later)) }
}

fn scales(levels: &[Operand], space: &Space) -> Option<String> {
    let tables: Vec<_> = levels.iter().map(|level| inline_table(operand(level, space))).collect();
    (!tables.is_empty()).then(|| rows(&tables))
}

fn index(table: &IndexTable, space: &Space) -> String {
    let kind = match table.indexing {
        Indexing::Run(_) => "run",
        Indexing::Coordinate(_) => "coordinate",
    };
    inline_table(stated([
        (kind, Some(quoted(space.name(table.indexing.axis())))),
        ("keys", Some(quoted(&space.counts(&table.keys)))),
        ("entries", Some(list(&table.entries))),
        ("walk_within", flag(table.walk_within)),
        ("by", changed(table.by).map(keyword)),
    ]))
}

fn pages(table: &PageTable, space: &Space) -> String {
    let rows = table.entries.chunks(table.columns.max(1) as usize);
    inline_table(stated([
        ("paged", Some(quoted(&space.names(&[table.sequence, table.position])))),
        ("entries", Some(list(&rows.map(|row| format!("[{}]", join(row))).collect()))),
        ("covering", flag(table.covering)),
    ]))
}

fn within(windows: &Within, space: &Space) -> String {
    let start_at_zero = windows.from == vec![0; windows.until.len()];
    inline_table(stated([
        ("axis", Some(quoted(space.name(windows.axis)))),
        ("keys", (!windows.keys.is_empty()).then(|| quoted(&space.counts(&windows.keys)))),
        ("from", (!start_at_zero).then(|| list(&windows.from))),
        ("until", Some(list(&windows.until))),
        ("walk_within", flag(windows.walk_within)),
    ]))
}

fn values(words: &[Word], ty: Type) -> String {
    let row = |row: &[Word]| join(row.iter().map(|word| word.text(ty)));
    rows(&words.chunks(8).map(row).collect::<Vec<_>>())
}

/// An array, with a line for each of its rows if it has several.
fn rows(rows: &[String]) -> String {
    if rows.len() > 1 {
        format!("[\n    {},\n]", rows.join(",\n    "))
    } else {
        format!("[{}]", rows.concat())
    }
}

fn kernel(f: &mut Formatter<'_>, kernel: &Kernel) -> fmt::Result {
    writeln!(f, "\n[kernel]")?;
    line(f, "accumulator", changed(kernel.accumulator).map(keyword))?;
    line(f, "accumulate_in", kernel.accumulate_in.map(keyword))?;
    line(f, "accumulate_at", kernel.accumulate_at)?;
    line(f, "combine", changed(kernel.combine).map(keyword))?;
    line(f, "verb", kernel.verb.map(keyword))?;
    let lanes = |lanes| match lanes {
        Lanes::Count(count) => count.to_string(),
        Lanes::Plane => keyword("plane"),
    };
    line(f, "lanes", kernel.lanes.map(lanes))?;
    line(f, "block", changed(kernel.block).map(inline))?;
    line(f, "mma_io", changed(kernel.mma_io).map(inline))?;
    line(f, "ranges", kernel.ranges.as_ref().map(inline))?;
    line(f, "copy", changed(kernel.copy).map(keyword))?;
    line(f, "drain", changed(kernel.drain).map(keyword))?;
    line(f, "scale_at", changed(kernel.scale_at).map(keyword))
}
