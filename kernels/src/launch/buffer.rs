//! A buffer on a device, as a kernel's host code sees it.

use cubecl::prelude::*;
use cubecl::server::Handle;
use tilecheck_interp::model::{Type, Word};

use super::slot::Slot;
use super::spec::{BufferSpec, Cells, Purpose, row_major};
use crate::{convert, device};

/// A buffer on the device, between two margins of poison.
#[derive(Clone, Debug)]
pub struct Buffer {
    handle: Handle,
    shape: Vec<usize>,
    strides: Vec<usize>,
    element: ElemType,
}

impl Buffer {
    /// The buffer in `slot`. A simulator is told where its cells are.
    pub(super) fn bind(client: &Client, slot: &Slot, allocation: &Handle) -> Self {
        let handle = slot.handle(allocation);
        if let Some(simulator) = device::simulator_behind(client) {
            simulator.declare(&handle, slot.declaration());
        }
        Self {
            handle,
            shape: slot.shape.clone(),
            strides: slot.strides.clone(),
            element: slot.element,
        }
    }

    /// Uploads one buffer in an allocation of its own. Nothing checks it after the launch.
    #[doc(hidden)]
    pub fn upload(client: &Client, spec: BufferSpec) -> Self {
        let mut bytes = Vec::new();
        let slot = Slot::append(&mut bytes, spec);
        Self::bind(client, &slot, &client.create_from_slice(&bytes))
    }

    /// A dense buffer of its own that holds `fill`, with margins of the same.
    pub fn filled(client: &Client, ty: Type, shape: &[usize], fill: Word) -> Self {
        let bits = fill.stored(ty).into();
        let element = convert::element(ty);
        let spec = BufferSpec::dense("buffer", Purpose::Workspace, element, shape, bits);
        Self::upload(client, BufferSpec { cells: Cells::Same(bits), ..spec })
    }

    /// The buffer's memory, from its first element to the end of the margin after it.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// The number of cells along each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The distance between neighbouring cells along each dimension, in elements.
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// The type of the buffer's elements, as a kernel's generic parameter takes it.
    pub fn element(&self) -> ElemType {
        self.element
    }

    /// The buffer in the form that libraries such as cubek take a tensor in.
    pub fn binding(&self) -> TensorBinding {
        // SAFETY: the slot sized this memory from this shape and these strides.
        unsafe {
            TensorBinding::from_raw_parts(
                self.handle(),
                self.strides[..].into(),
                self.shape[..].into(),
            )
        }
    }

    /// The buffer as the argument for a kernel's `Tensor` parameter.
    pub fn arg(&self) -> TensorArg {
        self.binding().into_tensor_arg()
    }

    /// The same memory under another shape, which must reach no further.
    pub(crate) fn viewed(&self, shape: Vec<usize>) -> Self {
        let strides = row_major(&shape);
        self.laid_out(shape, strides)
    }

    /// The same memory under another shape and other strides. Those of packed words count values.
    pub(crate) fn laid_out(&self, shape: Vec<usize>, strides: Vec<usize>) -> Self {
        Self { shape, strides, ..self.clone() }
    }
}
