//! tilecheck's buffers in the forms that cubek takes, and questions about their strides.

use cubecl::prelude::*;
use cubecl::std::tensor::TensorHandle;
use cubek::matmul::definition::{MatmulElems, MatmulGlobalElems};
use cubek::matmul::kernels::tensor::PlainTensor;
use cubek::std::InputBinding;
use tilecheck::Buffer;
use tilecheck::reference::Launch;

pub fn input(buffer: &Buffer) -> InputBinding {
    InputBinding::new(buffer.binding(), buffer.element())
}

pub fn plain(buffer: &Buffer) -> PlainTensor {
    PlainTensor::new(buffer.binding(), buffer.element())
}

/// The same memory under another shape, which must reach no further.
pub fn viewed(tensor: TensorBinding, shape: &[usize], strides: &[usize]) -> TensorBinding {
    TensorBinding { shape: shape.into(), strides: strides.into(), ..tensor }
}

/// The types of a product whose inputs and output all have the type of `out`.
pub fn elements(out: &Buffer) -> MatmulElems {
    let ty = out.element();
    MatmulElems::from_globals(&MatmulGlobalElems { lhs: ty, rhs: ty, out: ty })
}

/// The number of elements from a buffer's first cell to its last.
fn span(buffer: &Buffer) -> usize {
    let steps = buffer.shape().iter().zip(buffer.strides());
    1 + steps.map(|(extent, stride)| (extent - 1) * stride).sum::<usize>()
}

/// The words of a buffer of 32-bit elements, from its first cell to its last.
pub fn words(launch: &Launch, buffer: &Buffer) -> Vec<u32> {
    let bytes = launch.client().read_one(buffer.handle()).expect("an input can be read");
    u32::from_bytes(&bytes)[..span(buffer)].to_vec()
}

/// A new `u32` tensor of one dimension.
pub fn table(launch: &Launch, entries: &[u32]) -> PlainTensor {
    let handle = launch.client().create_from_slice(u32::as_bytes(entries));
    let tensor = TensorHandle::new_contiguous([entries.len()], handle, u32::elem_type_native());
    PlainTensor::of_handle(tensor)
}

/// Whether a buffer's cells lie side by side, in some order of its dimensions.
pub fn is_dense(buffer: &Buffer) -> bool {
    let mut dimensions: Vec<_> = buffer.strides().iter().zip(buffer.shape()).collect();
    dimensions.sort();
    let mut step = 1;
    for (&stride, &extent) in dimensions {
        if stride != step {
            return false;
        }
        step *= extent;
    }
    true
}

/// The widest lines, of up to 16 cells, that cover a buffer's last dimension and each start on a
/// multiple of their width.
pub fn line_width(buffer: &Buffer) -> usize {
    let last = buffer.shape().len() - 1;
    let (shape, strides) = (buffer.shape().into(), buffer.strides().into());
    cubecl::tensor_vector_size_parallel([1, 2, 4, 8, 16].into_iter(), &shape, &strides, last)
}

/// Whether a buffer's strides forbid lines that its last dimension's extent would allow.
pub fn narrows_lines(buffer: &Buffer) -> bool {
    let extent = buffer.shape()[buffer.shape().len() - 1];
    line_width(buffer) < 1 << extent.trailing_zeros().min(4)
}
