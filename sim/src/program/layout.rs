//! Where the elements of a matrix are: in a plane's registers, or in shared memory.

use crate::memory::Pointer;

/// How a matrix is spread over slots and lanes.
#[derive(Clone, Copy, Debug)]
pub enum Layout {
    /// An opaque fragment: its elements in row-major order, `lanes` to a slot.
    Dense { columns: u16, lanes: u16 },
    /// NVIDIA's layout of A and of the accumulator: a lane holds runs of this length from two rows.
    RowRuns(u16),
    /// NVIDIA's layout of B: a lane holds runs of this length from one column.
    ColumnRuns(u16),
}

impl Layout {
    /// The row and the column of a lane's `nth` element.
    #[inline]
    pub fn position(self, lane: usize, nth: usize) -> (usize, usize) {
        // Four lanes share a row or a column, and take runs from it in turn.
        let along = |run: usize, turn: usize| (4 * turn + lane % 4) * run + nth % run;
        match self {
            Self::Dense { columns, lanes } => {
                let element = nth * usize::from(lanes) + lane;
                (element / usize::from(columns), element % usize::from(columns))
            }
            Self::RowRuns(run) => {
                let nth_run = nth / usize::from(run);
                (lane / 4 + nth_run % 2 * 8, along(run.into(), nth_run / 2))
            }
            Self::ColumnRuns(run) => (along(run.into(), nth / usize::from(run)), lane / 4),
        }
    }
}

/// Where a byte of shared memory goes when lines of `width` bytes are swizzled. A width of 16
/// leaves it where it is.
pub fn swizzled(offset: usize, width: usize) -> usize {
    offset ^ (offset / 128 % (width / 16) * 16)
}

/// A tile of shared memory, as a warpgroup's product reads it.
///
/// A kernel moves a descriptor by adding a count of 16 bytes to it, so the start is its lowest field.
#[derive(Clone, Copy, Debug)]
pub struct Descriptor {
    pub start: Pointer,
    pub leading_offset: usize,
    pub stride_offset: usize,
    /// The bytes in a swizzled line; 16 if there is no swizzle.
    pub width: usize,
}

impl Descriptor {
    const FIELD_BITS: u32 = 14;
    const FIELD: u64 = (1 << Self::FIELD_BITS) - 1;

    pub fn pack(self) -> u64 {
        let fields = [self.start.offset(), self.leading_offset, self.stride_offset];
        let mut bits = Pointer::to_region(self.start.region()).0;
        for (index, bytes) in (0..).zip(fields) {
            bits |= ((bytes as u64 / 16) & Self::FIELD) << (index * Self::FIELD_BITS);
        }
        bits | (u64::from((self.width / 16).ilog2()) << (3 * Self::FIELD_BITS))
    }

    pub fn unpack(bits: u64) -> Self {
        let field = |index: u32| ((bits >> (index * Self::FIELD_BITS)) & Self::FIELD) as usize;
        Self {
            start: Pointer::to_region(Pointer(bits).region()).plus(16 * field(0)),
            leading_offset: 16 * field(1),
            stride_offset: 16 * field(2),
            width: 16 << (field(3) % 4),
        }
    }

    /// The address of byte `along` of a line. A line runs along the contiguous dimension, and the
    /// tile is cut across its lines into panels as wide as the swizzle.
    pub fn address(self, line: usize, along: usize, k_major: bool) -> Pointer {
        let (between_panels, between_eights) = if !k_major && self.width == 16 {
            (self.stride_offset, self.leading_offset)
        } else {
            (self.leading_offset, self.stride_offset)
        };
        let of_line = line / 8 * between_eights + line % 8 * self.width;
        let in_line = along / self.width * between_panels + along % self.width;
        let offset = swizzled(self.start.offset() + of_line + in_line, self.width);
        Pointer::to_region(self.start.region()).plus(offset)
    }
}
