//! The code that tests share: buffers, element types and checks. A test gets only what it uses.

use std::collections::BTreeSet;

use tilecheck_interp::model::Type;
use tilecheck_kernels::convert::Unserved;
use tilecheck_kernels::general::{CopyCall, Program, Work};

use super::source::Source;

/// One piece of support. A test holds its pieces in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    /// `launched`, which fails a test whose case is refused.
    MustLaunch,
    /// `launched_unless_refused`, which lets it pass.
    MayRefuse,
    /// `fail_if_past_the_device`, which both of those call.
    DeviceLimits,
    Buffer,
    Bounds,
    Scratch,
    Counters,
    View,
    Table,
    Rows,
    TensorMap,
    Source,
    Sink,
    CopyDecoded,
    CopyCells,
    Words,
    Sequence,
    RowMajor,
    F32,
    Tf32,
    F16,
    Bf16,
    I32,
}

impl Support {
    /// The pieces that this one uses.
    fn uses(self) -> &'static [Self] {
        match self {
            Self::MustLaunch | Self::MayRefuse => &[Self::DeviceLimits, Self::Buffer],
            Self::Scratch | Self::View | Self::Table | Self::Rows => &[Self::RowMajor],
            Self::Counters => &[Self::I32],
            Self::DeviceLimits | Self::Buffer | Self::Bounds | Self::Sequence | Self::RowMajor => {
                &[]
            }
            Self::TensorMap | Self::Source | Self::Sink | Self::Words => &[],
            Self::CopyDecoded | Self::CopyCells => &[],
            Self::F32 | Self::Tf32 | Self::F16 | Self::Bf16 | Self::I32 => &[],
        }
    }

    fn text(self) -> &'static str {
        match self {
            Self::MustLaunch => include_str!("support/must_launch.rs.txt"),
            Self::MayRefuse => include_str!("support/may_refuse.rs.txt"),
            Self::DeviceLimits => include_str!("support/device_limits.rs.txt"),
            Self::Buffer => include_str!("support/buffer.rs.txt"),
            Self::Bounds => include_str!("support/bounds.rs.txt"),
            Self::Scratch => include_str!("support/scratch.rs.txt"),
            Self::Counters => include_str!("support/counters.rs.txt"),
            Self::View => include_str!("support/view.rs.txt"),
            Self::Table => include_str!("support/table.rs.txt"),
            Self::Rows => include_str!("support/rows.rs.txt"),
            Self::TensorMap => include_str!("support/tensor_map.rs.txt"),
            Self::Source => include_str!("support/source.rs.txt"),
            Self::Sink => include_str!("support/sink.rs.txt"),
            Self::CopyDecoded => include_str!("support/copy_decoded.rs.txt"),
            Self::CopyCells => include_str!("support/copy_cells.rs.txt"),
            Self::Words => include_str!("support/words.rs.txt"),
            Self::Sequence => include_str!("support/sequence.rs.txt"),
            Self::RowMajor => include_str!("support/row_major.rs.txt"),
            Self::F32 => include_str!("support/f32.rs.txt"),
            Self::Tf32 => include_str!("support/tf32.rs.txt"),
            Self::F16 => include_str!("support/f16.rs.txt"),
            Self::Bf16 => include_str!("support/bf16.rs.txt"),
            Self::I32 => include_str!("support/i32.rs.txt"),
        }
    }
}

/// The support that a test has used so far.
#[derive(Debug, Default)]
pub struct Needs(BTreeSet<Support>);

impl Needs {
    pub fn add(&mut self, piece: Support) {
        self.0.insert(piece);
        for &used in piece.uses() {
            self.add(used);
        }
    }

    /// Adds the functions that a program's kernel calls.
    pub fn add_called_by(&mut self, program: &Program) {
        let calls = [
            (Support::Source, program.inputs.iter().any(|input| input.erased.is_some())),
            (Support::Sink, program.erased_output.is_some()),
            (Support::CopyDecoded, matches!(program.work, Work::Copy(CopyCall::Decoded(..)))),
            (Support::CopyCells, matches!(program.work, Work::Copy(CopyCall::Views(..)))),
        ];
        for (piece, is_called) in calls {
            if is_called {
                self.add(piece);
            }
        }
    }

    /// The constant that describes an element type.
    pub fn element(&mut self, ty: Type) -> Result<String, Unserved> {
        self.add(match ty {
            Type::F32 => Support::F32,
            Type::Tf32 => Support::Tf32,
            Type::F16 => Support::F16,
            Type::Bf16 => Support::Bf16,
            Type::I32 => Support::I32,
            other => return Err(Unserved::new("type", other)),
        });
        Ok(ty.name().to_uppercase())
    }

    pub fn write(&self, source: &mut Source) {
        for piece in &self.0 {
            source.blank();
            source.verbatim(piece.text());
        }
    }
}
