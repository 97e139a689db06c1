//! What the host says of a buffer: where its cells, gaps and margin are, and what they hold.

use super::state;

/// What a buffer's cells hold before a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Values that the kernel may read.
    Given,
    /// Nothing yet. To leave an undefined value in one of these cells is a hazard.
    Output,
    /// Nothing yet, and the kernel may leave anything there.
    Scratch,
    /// Values that the kernel may read, in the cells of an output.
    Updated,
}

/// The name and the layout of a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Declaration {
    name: String,
    element_bits: usize,
    /// The extent and the stride of each dimension, from the longest stride to the shortest.
    dimensions: Vec<(usize, usize)>,
    content: Content,
}

impl Declaration {
    /// A buffer that reports call `name`. Its strides count elements.
    pub fn new(
        name: &str,
        element_bits: usize,
        shape: &[usize],
        strides: &[usize],
        content: Content,
    ) -> Self {
        let mut dimensions: Vec<_> = shape.iter().copied().zip(strides.iter().copied()).collect();
        // A dimension that is broadcast, or has one index, adds no cell.
        dimensions.retain(|&(extent, stride)| extent == 0 || (extent > 1 && stride > 0));
        dimensions.sort_by_key(|&(_, stride)| std::cmp::Reverse(stride));
        Self { name: name.to_owned(), element_bits: element_bits.max(1), dimensions, content }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Sets the state of each byte, from the buffer's first cell to the end of its margin.
    pub(crate) fn apply(&self, states: &mut [u8]) {
        states.fill(state::MARGIN);
        if self.dimensions.iter().any(|&(extent, _)| extent == 0) {
            return;
        }
        // The last row of a pitched buffer has its padding too.
        let spans = self.dimensions.iter().map(|&(extent, stride)| extent.saturating_mul(stride));
        let pitched = self.bytes_up_to(spans.max().unwrap_or(1)).min(states.len());
        states[..pitched].fill(state::GAP);
        self.mark_cells(&self.dimensions, 0, states);
    }

    fn bytes_up_to(&self, element: usize) -> usize {
        element.saturating_mul(self.element_bits).div_ceil(8)
    }

    fn mark_cells(&self, dimensions: &[(usize, usize)], first: usize, states: &mut [u8]) {
        match *dimensions {
            [] => self.mark_run(first, 1, states),
            [(extent, 1)] => self.mark_run(first, extent, states),
            [(extent, stride), ref inner @ ..] => {
                for index in 0..extent {
                    let first = first.saturating_add(index.saturating_mul(stride));
                    if self.bytes_up_to(first) > states.len() {
                        return;
                    }
                    self.mark_cells(inner, first, states);
                }
            }
        }
    }

    fn mark_run(&self, first: usize, count: usize, states: &mut [u8]) {
        let end = self.bytes_up_to(first.saturating_add(count)).min(states.len());
        let start = (first.saturating_mul(self.element_bits) / 8).min(end);
        states[start..end].fill(match self.content {
            Content::Given => state::DEFINED,
            Content::Output => state::OUTPUT,
            Content::Scratch => 0,
            Content::Updated => state::DEFINED | state::OUTPUT,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::state::{DEFINED, GAP, MARGIN};
    use super::*;

    #[test]
    fn a_pitched_buffer_of_half_bytes_has_cells_then_gaps_then_a_margin() {
        let mut states = [0; 8];
        Declaration::new("packed", 4, &[2, 3], &[6, 1], Content::Given).apply(&mut states);
        assert_eq!(states, [DEFINED, DEFINED, GAP, DEFINED, DEFINED, GAP, MARGIN, MARGIN]);
    }

    #[test]
    fn a_shape_that_is_larger_than_its_memory_is_cut_short() {
        let mut states = [0; 4];
        Declaration::new("huge", 8, &[usize::MAX, 1], &[2, 1], Content::Given).apply(&mut states);
        assert_eq!(states, [DEFINED, GAP, DEFINED, GAP]);
    }
}
