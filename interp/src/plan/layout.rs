//! An operand with its defaults filled in, and what a point of the space reads in it.

pub use super::coordinate::{Coordinate, Rule};
use super::pages::{PageRead, Pages};
use super::reader::Reader;
use super::stage::{Overflow, Stage};
use super::table::{Entry, Table};
use crate::model::{Axis, Boundary, Field, Place, Role, Type, Word};
use crate::point::{Cuboid, Point};

/// What an access reaches. A cell is numbered row-major over the buffer's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Access {
    /// The cell at its coordinates.
    Inside(u64),
    /// The nearest cell on the edge.
    Clamped(u64),
    /// Nothing: a read gives zero, and a write is skipped.
    Masked,
    /// Whatever lies at an address that nothing checked.
    Wild,
}

impl Access {
    /// The cell reached.
    #[inline]
    pub fn cell(self) -> Option<u64> {
        match self {
            Self::Inside(cell) | Self::Clamped(cell) => Some(cell),
            Self::Masked | Self::Wild => None,
        }
    }
}

/// An operand or a level of its scales, ready to be addressed.
#[derive(Clone, Debug)]
pub struct Layout {
    /// Which operand it is.
    pub role: Role,
    /// The element type.
    pub ty: Type,
    /// The logical axes.
    pub axes: Vec<Axis>,
    /// The buffer's extents.
    pub shape: Vec<u64>,
    /// The buffer's strides.
    pub strides: Vec<u64>,
    /// The strides that number its cells.
    pub row_major: Vec<u64>,
    /// The coordinates.
    pub coordinates: Vec<Coordinate>,
    /// The checks in its `TileSpec`: none, or one entry for each coordinate.
    pub checks: Vec<Option<Boundary>>,
    /// Whether its last coordinate is checked even without the checks of its page table.
    pub binds_lines_checked: bool,
    /// The width of the lines that a leaf sees.
    pub width: u32,
    /// Its stage.
    pub stage: Option<Stage>,
    /// Its index table, or its windows. A level of scales has none, and takes its operand's entry.
    pub table: Option<Table>,
    /// Its page table.
    pub pages: Option<Pages>,
    /// The extents that its coordinates address: the buffer's, or its page table's.
    pub bounds: Vec<u64>,
    /// The strides that number the places within those bounds.
    pub(super) place_strides: Vec<u64>,
    /// The field that it is packed in.
    pub field: Option<Field>,
    /// The value of each index.
    pub codebook: Option<Vec<Word>>,
    /// Its levels of scales, innermost first.
    pub scales: Vec<Layout>,
    /// Which level of its operand's scales it is, if it is one.
    pub level: Option<usize>,
    /// How many levels multiply its values. The rest multiply the sum.
    pub term_scales: usize,
    /// Who decodes its values.
    pub reader: Reader,
}

impl Layout {
    /// The number of cells.
    pub fn cells(&self) -> u64 {
        self.shape.iter().product()
    }

    /// The shape, for an array.
    pub fn array_shape(&self) -> Vec<usize> {
        self.shape.iter().map(|&extent| extent as usize).collect()
    }

    /// The operand, and then each level of its scales.
    pub fn with_scales(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::once(self).chain(&self.scales)
    }

    /// Whether it has a stage that holds its values decoded, and not as they are stored.
    pub fn is_decoded_by_a_stage(&self) -> bool {
        self.stage.as_ref().is_some_and(|stage| stage.decodes)
    }

    /// A part of its operand, as the same part of itself if it is a level of scales.
    pub fn own(&self, place: Place) -> Place {
        self.level.map_or(place, |level| place.in_scale(level))
    }

    /// The axes that move some coordinate. One may come more than once.
    pub fn moving_axes(&self) -> impl Iterator<Item = Axis> + Clone {
        self.coordinates.iter().flat_map(|each| each.map.axes())
    }

    /// What `point` reaches in the buffer.
    #[inline]
    pub fn access(&self, point: &Point, entry: Entry, rule: Rule) -> Access {
        match (self.place(point, entry, rule), &self.pages) {
            (Access::Inside(place), Some(pages)) => Access::Inside(self.pool_cell(pages, place)),
            (Access::Clamped(place), Some(pages)) => Access::Clamped(self.pool_cell(pages, place)),
            (access, _) => access,
        }
    }

    /// A place's position along one dimension.
    fn along(&self, dim: usize, place: u64) -> u64 {
        place / self.place_strides[dim] % self.bounds[dim]
    }

    fn page_at(&self, pages: &Pages, place: u64) -> PageRead {
        pages.find(self.along(pages.sequence_dim, place), self.along(pages.position_dim, place))
    }

    fn pool_cell(&self, pages: &Pages, place: u64) -> u64 {
        let PageRead { page, offset, .. } = self.page_at(pages, place);
        let position = |dim| match dim {
            _ if dim == pages.sequence_dim => page,
            _ if dim == pages.position_dim => offset,
            _ => self.along(dim, place),
        };
        self.row_major.iter().enumerate().map(|(dim, step)| position(dim) * step).sum()
    }

    /// The page that the kernel reads at `point`, if the operand is paged and the read is made.
    pub fn page(&self, point: &Point, entry: Entry) -> Option<PageRead> {
        Some(self.page_at(self.pages.as_ref()?, self.place(point, entry, Rule::Schedule).cell()?))
    }

    /// What `point` reaches before any page table. Without one, a place is a cell of the buffer.
    #[inline]
    pub fn place(&self, point: &Point, entry: Entry, rule: Rule) -> Access {
        let mut cell = 0;
        let mut clamped = false;
        let mut masked = false;
        let mut wild = false;
        for coordinate in &self.coordinates {
            let (mut value, bound) = coordinate.at(point, entry);
            if !(0..bound).contains(&value) {
                match coordinate.boundary(rule) {
                    Boundary::Clamp => clamped = true,
                    Boundary::Zero => masked = true,
                    Boundary::Unchecked => wild = true,
                }
                value = value.min(bound - 1).max(0);
            }
            let mut rest = value.cast_unsigned();
            for &dim in coordinate.dims[1..].iter().rev() {
                cell += rest % self.shape[dim] * self.place_strides[dim];
                rest /= self.shape[dim];
            }
            cell += rest * self.place_strides[coordinate.dims[0]];
        }
        if wild {
            Access::Wild
        } else if masked {
            Access::Masked
        } else if clamped {
            Access::Clamped(cell)
        } else {
            Access::Inside(cell)
        }
    }

    /// Where `point` falls outside the operand's stage, which was filled for the tile at `staged`.
    #[inline]
    pub fn stage_overflow(&self, staged: &Point, point: &Point) -> Option<Overflow> {
        self.stage.as_ref()?.overflow(&self.coordinates, staged, point)
    }

    /// Whether the operand has a stage that some read could pass the end of.
    #[inline]
    pub fn may_overflow_its_stage(&self) -> bool {
        self.stage.as_ref().is_some_and(|stage| stage.may_overflow)
    }

    /// What a kernel's read at `point` reaches, by way of the stage if there is one.
    #[inline]
    pub fn read(&self, point: &Point, entry: Entry, staged: &Point) -> Access {
        if self.may_overflow_its_stage() && self.stage_overflow(staged, point).is_some() {
            return Access::Wild;
        }
        self.access(point, entry, Rule::Schedule)
    }

    /// A corner of `region` whose access is wild. Coordinates only grow, so a corner is the worst.
    pub fn wild_corner(&self, region: &Cuboid, entry: Entry) -> Option<Point> {
        let wild = |corner: &Point| self.access(corner, entry, Rule::Schedule) == Access::Wild;
        [region.first, region.last].into_iter().find(wild)
    }

    /// The position of `point` along each dimension, whether or not it is inside.
    pub fn position(&self, point: &Point, entry: Entry) -> Vec<i64> {
        let mut position = vec![0; self.shape.len()];
        for coordinate in &self.coordinates {
            let (mut rest, _) = coordinate.at(point, entry);
            for &dim in coordinate.dims[1..].iter().rev() {
                position[dim] = rest.rem_euclid(self.shape[dim].cast_signed());
                rest = rest.div_euclid(self.shape[dim].cast_signed());
            }
            position[coordinate.dims[0]] = rest;
        }
        position
    }

    /// The position of a cell along each dimension.
    pub fn unravel(&self, cell: u64) -> Vec<u64> {
        self.row_major.iter().zip(&self.shape).map(|(step, extent)| cell / step % extent).collect()
    }

    /// A cell's offset from the start of the buffer, in elements.
    pub fn address(&self, cell: u64) -> u64 {
        let dims = self.row_major.iter().zip(&self.shape).zip(&self.strides);
        dims.map(|((step, extent), stride)| cell / step % extent * stride).sum()
    }

    /// Whether two cells may share an address.
    pub fn may_alias(&self) -> bool {
        let broadcast = self.shape.iter().zip(&self.strides).any(|(&n, &step)| n > 1 && step == 0);
        broadcast || !crate::algebra::strides_nest(&self.shape, &self.strides)
    }

    /// The cells that one step along `axis` moves by, where that is the same at every point inside.
    pub fn step(&self, axis: Axis) -> Option<u64> {
        if self
            .pages
            .as_ref()
            .is_some_and(|it| [it.stated.sequence, it.stated.position].contains(&axis))
        {
            return None;
        }
        let mut step = 0;
        for coordinate in &self.coordinates {
            for term in coordinate.map.terms.iter().filter(|term| term.axis == axis) {
                let divisor = coordinate.map.divides_by();
                if coordinate.dims.len() > 1 || !term.scale.value.is_multiple_of(divisor) {
                    return None;
                }
                let cells =
                    (term.scale.value / divisor).checked_mul(self.row_major[coordinate.dims[0]])?;
                step = cells.checked_add(step)?;
            }
        }
        Some(step)
    }
}
