//! What a user's closure is given, in a check against a reference.

use std::cell::RefCell;
use std::collections::BTreeMap;

use cubecl::ir::ElemType;
use cubecl::prelude::*;
use cubecl::server::Handle;
use itertools::Itertools;
use tilecheck_kernels::Buffer;
use tilecheck_kernels::launch::{BufferSpec, Cells, Purpose};

use super::declaration::Declared;
use super::format::Format;

/// What fills the memory that a kernel must not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Poison {
    /// NaN, which no sum hides.
    Loud,
    /// A large number, which no maximum hides.
    High,
    /// A large negative number, which no minimum hides.
    Low,
}

impl Poison {
    /// The poison's bits in a buffer of this format and purpose.
    pub fn bits(self, format: Format, purpose: Purpose) -> u64 {
        // A copy of an input's poison must not pass for a cell that was never written.
        let is_output = purpose == Purpose::Output;
        if format.is_integer() {
            let pattern: i64 = match self {
                Self::Loud => 0x5e5e_5e5e_5ead_5e5e,
                Self::High => 0x7373_7373_7373_7373,
                Self::Low => -0x6b6b_6b6b_6b6b_6b6b,
            };
            return format.encode(pattern + i64::from(is_output));
        }
        let large = if is_output { 54_016.0 } else { 40_960.0 };
        match self {
            Self::Loud => format.encode(f64::NAN) ^ u64::from(is_output && format.has_payloads()),
            Self::High => format.encode(large),
            Self::Low => format.encode(-large),
        }
    }
}

/// An output that the kernel allocated itself.
pub(super) struct HandedBack {
    pub handle: Handle,
    pub strides: Vec<usize>,
}

/// The device and the buffers of one launch.
///
/// Each buffer lies between poisoned margins, with poison in the gaps that its strides leave. Each
/// output is poisoned too, unless it is an input that is updated.
pub struct Launch<'a> {
    pub(super) client: &'a Client,
    pub(super) declared: &'a [Declared],
    pub(super) buffers: &'a [Buffer],
    pub(super) poison: Poison,
    /// The outputs that were handed back, by their buffers' positions.
    pub(super) handed_back: &'a RefCell<BTreeMap<usize, HandedBack>>,
}

impl Launch<'_> {
    /// The client to launch the kernel on.
    pub fn client(&self) -> &Client {
        self.client
    }

    #[track_caller]
    fn position(&self, name: &str) -> usize {
        let Some(position) = self.declared.iter().position(|buffer| buffer.name == name) else {
            let names = self.declared.iter().map(|buffer| &buffer.name).join(", ");
            panic!("there is no buffer `{name}`; the reference declares {names}");
        };
        position
    }

    /// The buffer that the reference declared as `name`.
    ///
    /// # Panics
    /// If it declared none. The check reports that as a crash of the closure.
    #[track_caller]
    pub fn buffer(&self, name: &str) -> &Buffer {
        &self.buffers[self.position(name)]
    }

    /// The [buffer](Self::buffer) called `name`, as the argument for a kernel's `Tensor` parameter.
    /// For a slice parameter, add `.into_buffer_arg()`.
    #[track_caller]
    pub fn arg(&self, name: &str) -> TensorArg {
        self.buffer(name).arg()
    }

    fn scratch(&self, element: ElemType, shape: &[usize], cells: Cells) -> Buffer {
        let purpose = Purpose::Workspace;
        let poison = Format::of(element).map_or(0, |format| self.poison.bits(format, purpose));
        let spec = BufferSpec::dense("workspace", purpose, element, shape, poison);
        Buffer::upload(self.client, BufferSpec { cells, ..spec })
    }

    /// A dense, poisoned buffer of elements `E`, for the kernel's own use.
    pub fn workspace<E: Scalar>(&self, shape: &[usize]) -> Buffer {
        self.scratch(E::elem_type_native(), shape, Cells::Poison)
    }

    /// A dense buffer of zeros, such as a kernel's counters start from.
    pub fn zeroed<E: Scalar>(&self, shape: &[usize]) -> Buffer {
        self.scratch(E::elem_type_native(), shape, Cells::Same(0))
    }

    /// Hands back an output that the kernel allocated itself, to be compared in place of the buffer
    /// called `name`. It has that buffer's type and shape, and these `strides`. It has no margins,
    /// so only the simulator sees a write outside it.
    ///
    /// # Panics
    /// If `name` is no output, or has another number of dimensions.
    #[track_caller]
    pub fn hand_back(&self, name: &str, handle: Handle, strides: &[usize]) {
        let position = self.position(name);
        let Declared { purpose, shape, .. } = &self.declared[position];
        assert!(purpose.is_result(), "`{name}` is no output");
        assert!(strides.len() == shape.len(), "`{name}` has {} dimensions", shape.len());
        let output = HandedBack { handle, strides: strides.into() };
        self.handed_back.borrow_mut().insert(position, output);
    }
}
