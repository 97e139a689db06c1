//! Barriers in memory, asynchronous copies, tensor copies, and the tokens that wait for them.

use cubecl_core::ir::dialect::barrier::{CopyAsyncOp, MemCopyAsyncOp};
use cubecl_core::ir::dialect::pending::WaitOp;
use cubecl_core::ir::dialect::tma::{TmaLoadIm2colOp, TmaLoadOp};
use cubecl_core::ir::prelude::Typed;
use cubecl_core::ir::types::pending::{AsyncGroup, GroupTokenType, WaitUntil};

use super::decoder::{Decoded, Decoder, Node};
use crate::device::Ability;
use crate::number::{Integer, IntegerOp};
use crate::program::{Action, Async, Group, Slot};

impl Decoder<'_> {
    fn emit_async(&mut self, action: Async, inputs: &[Slot]) -> Vec<Slot> {
        let outputs = usize::from(matches!(action, Async::Arrive | Async::Commit));
        self.builder.produce(Action::Async(action), outputs, inputs)
    }

    pub fn barrier(&mut self, node: &Node<'_>) -> Decoded {
        self.require(self.device.has(Ability::Barriers), format_args!("the op `{}`", node.id))?;
        self.locate(node.op);
        let mut inputs = node.inputs.concat();
        let zero = self.builder.constant(0);
        let one = self.builder.constant(1);
        Ok(match node.name {
            "init" => self.emit_async(Async::InitBarrier, &inputs),
            "arrive" => self.emit_async(Async::Arrive, &[inputs[0], one, zero]),
            "arrive_and_expect_tx" => self.emit_async(Async::Arrive, &inputs),
            "expect_tx" => self.emit_async(Async::Arrive, &[inputs[0], zero, inputs[1]]),
            "wait" => self.emit_async(Async::WaitForPhase, &inputs),
            "wait_parity" => self.emit_async(Async::WaitForParity, &inputs),
            "arrive_and_wait" => {
                let phase = self.emit_async(Async::Arrive, &[inputs[0], one, zero]);
                self.emit_async(Async::WaitForPhase, &[inputs[0], phase[0]])
            }
            "commit_copy_async" => self.emit_async(Async::AttachCopies, &inputs),
            "copy_async" => {
                self.note_read(node.operands[0]);
                self.note_write(node.operands[1]);
                let size = node.cast::<CopyAsyncOp>().copy_length(self.context).0;
                self.emit_async(Async::Copy { size }, &inputs)
            }
            "memcpy_async" | "memcpy_async_tx" => {
                self.note_read(node.operands[1]);
                self.note_write(node.operands[2]);
                let item_size = self.pointee(node.operands[1])?.size() as u64;
                inputs[3] =
                    self.builder.with_constant(IntegerOp::Mul, Integer::U64, inputs[3], item_size);
                let counted = node.name == "memcpy_async_tx";
                let cooperative =
                    !counted && node.cast::<MemCopyAsyncOp>().cooperative(self.context).0;
                self.emit_async(Async::BarrierCopy { cooperative, counted }, &inputs)
            }
            _ => return Err(node.unsupported()),
        })
    }

    pub fn tensor_copy(&mut self, node: &Node<'_>) -> Decoded {
        self.require(self.device.has(Ability::TensorMaps), format_args!("the op `{}`", node.id))?;
        self.locate(node.op);
        let action = match node.name {
            "load" => Async::TensorLoad { rank: node.cast::<TmaLoadOp>().rank(self.context) },
            "load_im2col" => {
                Async::TensorLoad { rank: node.cast::<TmaLoadIm2colOp>().rank(self.context) }
            }
            "store" => Async::TensorStore,
            _ => return Err(node.unsupported()),
        };
        if let Async::TensorStore = action {
            self.note_write(node.operands[1]);
        } else {
            self.note_read(node.operands[1]);
        }
        Ok(self.emit_async(action, &node.inputs.concat()))
    }

    pub fn pending(&mut self, node: &Node<'_>) -> Decoded {
        self.locate(node.op);
        match node.name {
            "commit" => Ok(self.emit_async(Async::Commit, &[])),
            // A token is a time, and nothing was issued before time 0.
            "ready" => Ok(vec![self.builder.constant(0)]),
            "wait" => {
                let ty = node.operands[0].get_type(self.context).deref(self.context);
                let token =
                    ty.downcast_ref::<GroupTokenType>().ok_or_else(|| node.unsupported())?;
                let group = match (token.0, *node.cast::<WaitOp>().until(self.context)) {
                    (AsyncGroup::Warpgroup, _) => Group::Products,
                    (AsyncGroup::BulkCopy, WaitUntil::Released) => Group::StoreReads,
                    (AsyncGroup::BulkCopy, WaitUntil::Complete) => Group::Stores,
                };
                Ok(self.emit_async(Async::Wait(group), &node.inputs[0]))
            }
            _ => Err(node.unsupported()),
        }
    }
}
