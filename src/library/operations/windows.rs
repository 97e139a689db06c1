//! What convolutions and poolings share: a window along each spatial axis.

use crate::library::problem::Window;
use crate::library::strategy::Sizes;

/// Draws `rank` windows. Their sizes are `input0`, `size0`, `stride0`, `dilation0`, `padding0`,
/// `input1` and so on.
pub(super) fn draw_windows<P: Clone + 'static>(
    mut sizes: Sizes<P>,
    rank: usize,
    windows: fn(&mut P) -> &mut Vec<Window>,
) -> Sizes<P> {
    for axis in 0..rank {
        sizes = sizes
            .long(&format!("input{axis}"), move |p| &mut windows(p)[axis].input)
            .short(&format!("size{axis}"), 1..=5, move |p| &mut windows(p)[axis].size)
            .short(&format!("stride{axis}"), 1..=3, move |p| &mut windows(p)[axis].stride)
            .short(&format!("dilation{axis}"), 1..=3, move |p| &mut windows(p)[axis].dilation)
            .short(&format!("padding{axis}"), 0..=2, move |p| &mut windows(p)[axis].padding);
    }
    sizes
}

/// The place that a tap of a window at `position` falls on, unless that is outside `0..extent`.
pub(super) fn place(window: &Window, position: usize, tap: usize, extent: usize) -> Option<usize> {
    let padded = position * window.stride + tap * window.dilation;
    padded.checked_sub(window.padding).filter(|&place| place < extent)
}

/// The shape `[first, spatial.., last]`.
pub(super) fn shape(
    first: usize,
    spatial: impl IntoIterator<Item = usize>,
    last: usize,
) -> Vec<usize> {
    std::iter::once(first).chain(spatial).chain([last]).collect()
}
