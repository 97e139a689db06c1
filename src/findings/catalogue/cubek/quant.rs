//! Findings in cubek-quant.

use crate::findings::finding::{Class, Effect, Finding, Reach};

pub const FINDINGS: &[Finding] = &[Finding {
    name: "cubek-quant-lines-ignore-strides",
    aliases: &[],
    summary: "quantising and dequantising pick a line width without the strides of every \
                  buffer that is read or written in it, so a pitched row is taken from the line \
                  before it",
    class: Class::Defect,
    source: "cubek-quant quantize.rs:450",
    seen_on: "`sim`",
    reach: Reach::Through(
        "`quantize::launch_ref`, given a slice of wider rows, and either direction, given a \
             strided output",
    ),
    effect: Effect::WrongValue,
    case: None,
    signs: &[],
}];
