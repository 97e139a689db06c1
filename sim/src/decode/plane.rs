//! Operations across a plane, and barriers.

use cubecl_core::ir::dialect::plane::BroadcastOp;
use cubecl_core::ir::dialect::synchronization::{SyncOp, SyncScope};
use cubecl_core::ir::features::Plane;

use super::arithmetic::operation;
use super::decoder::{Decoded, Decoder, Node};
use crate::program::{Action, Collective, Scope, Slot, Source};

impl Decoder<'_> {
    pub fn sync(&mut self, node: &Node<'_>) -> Decoded {
        let scope = match node.name {
            // The simulator has one view of shared memory, so this fence has nothing to do.
            "sync_async_proxy" => return Ok(Vec::new()),
            "sync" => node.cast::<SyncOp>().scope(self.context).0,
            _ => return Err(node.unsupported()),
        };
        let scope = match scope {
            SyncScope::Unit => return Ok(Vec::new()),
            SyncScope::Plane => {
                self.require(self.device.planes.contains(Plane::Sync), "`sync_plane`")?;
                Scope::Plane
            }
            SyncScope::Cube => Scope::Cube,
            SyncScope::Device => Scope::Device,
        };
        self.locate(node.op);
        Ok(self.builder.produce(Action::Sync(scope), 0, &[]))
    }

    pub fn plane(&mut self, node: &Node<'_>) -> Decoded {
        self.locate(node.op);
        let shape = self.result_shape(node)?;
        if node.name.ends_with("uniform_load") {
            // WGSL's `workgroupUniformLoad` has a barrier on each side.
            self.builder.emit(Action::Sync(Scope::Cube), &[], &[]);
            let value = self.load(node, 0, shape);
            self.builder.emit(Action::Sync(Scope::Cube), &[], &[]);
            return value;
        }
        self.require(
            self.device.planes.contains(Plane::Ops),
            format_args!("the op `{}`", node.id),
        )?;
        let combine = |name| operation(name, shape.number).ok_or_else(|| node.unsupported());
        let (collective, operand): (_, Option<Slot>) = match node.name {
            "elect" => {
                return Ok(self.builder.produce(Action::Collective(Collective::Elect), 1, &[]));
            }
            "ballot" => {
                return Ok(self.builder.produce(
                    Action::Collective(Collective::Ballot),
                    4,
                    &node.inputs[0],
                ));
            }
            "broadcast" => {
                let lane = node.cast::<BroadcastOp>().lane(self.context).0;
                (Collective::Shuffle(Source::Lane), Some(self.builder.constant(lane as u64)))
            }
            "shuffle" => (Collective::Shuffle(Source::Lane), Some(node.scalar(1))),
            "shuffle_xor" => (Collective::Shuffle(Source::Xor), Some(node.scalar(1))),
            "shuffle_up" => (Collective::Shuffle(Source::Up), Some(node.scalar(1))),
            "shuffle_down" => (Collective::Shuffle(Source::Down), Some(node.scalar(1))),
            name => match name.split_once('_') {
                Some(("inclusive", name)) => (Collective::InclusiveScan(combine(name)?), None),
                Some(("exclusive", name)) => {
                    let identity =
                        shape.number.encode(if name.ends_with("prod") { 1.0 } else { 0.0 });
                    (
                        Collective::ExclusiveScan(combine(name)?),
                        Some(self.builder.constant(identity)),
                    )
                }
                _ => (Collective::Reduce(combine(name)?), None),
            },
        };
        let each = |&scalar: &Slot| {
            self.builder.produce(
                Action::Collective(collective),
                1,
                &[scalar, operand.unwrap_or(scalar)],
            )
        };
        Ok(node.inputs[0].iter().flat_map(each).collect())
    }
}
