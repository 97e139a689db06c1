//! Structured control flow. Upstream has already made flags of `break`, `continue` and `return`.

use cubecl_core::ir::dialect::branch::{IfOp, RangeLoopOp, SwitchOp, WhileOp};
use cubecl_core::ir::pliron::basic_block::BasicBlock;
use cubecl_core::ir::pliron::linked_list::ContainsLinkedList;
use cubecl_core::ir::prelude::{Ptr, Value};

use super::decoder::{Decoded, Decoder, Node};
use crate::number::{IntegerOp, Number};
use crate::program::{Action, Control, Operation, Slot};
use crate::stop::Stop;

impl Decoder<'_> {
    pub fn control(&mut self, node: &Node<'_>) -> Decoded {
        match node.name {
            _ if node.result.is_some() => return Err(node.unsupported()),
            "if" => self.branch(node)?,
            "switch" => self.switch(node)?,
            "range_loop" => self.range_loop(node)?,
            "while" => self.while_loop(node)?,
            "yield" | "condition" | "return" | "unreachable" => {}
            _ => return Err(node.unsupported()),
        }
        Ok(Vec::new())
    }

    /// Emits a decision. An op with blocks is located at their end, so its condition's place serves.
    fn decide(&mut self, control: Control, condition: Slot, node: &Node<'_>, decider: Value) {
        self.locate(decider.defining_op().unwrap_or(node.op));
        self.builder.control(control, &[condition]);
    }

    fn branch(&mut self, node: &Node<'_>) -> Result<(), Stop> {
        let op: IfOp = node.cast();
        let then_block = op.then_block(self.context);
        let else_block = op.else_block(self.context);
        if let Some(condition) = self.builder.constant_in(node.scalar(0)) {
            return self.block(if condition != 0 { then_block } else { else_block });
        }
        self.decide(Control::If { skip: 0 }, node.scalar(0), node, node.operands[0]);
        self.block(then_block)?;
        if !self.is_empty(else_block) {
            self.builder.control(Control::Else { skip: 0 }, &[]);
            self.block(else_block)?;
        }
        self.builder.control(Control::End, &[]);
        Ok(())
    }

    /// Whether a block has nothing but its terminator.
    fn is_empty(&self, block: Ptr<BasicBlock>) -> bool {
        block.deref(self.context).iter(self.context).nth(1).is_none()
    }

    fn switch(&mut self, node: &Node<'_>) -> Result<(), Stop> {
        let op: SwitchOp = node.cast();
        let Number::Integer(ty) = self.shape(node.operands[0])?.number else {
            return Err(node.unsupported());
        };
        let cases = op.cases(self.context);
        for (value, block) in &cases {
            let value = value.value().to_u64() & ty.mask();
            let is_case = self.builder.with_constant(IntegerOp::Equal, ty, node.scalar(0), value);
            self.decide(Control::If { skip: 0 }, is_case, node, node.operands[0]);
            self.block(*block)?;
            self.builder.control(Control::Else { skip: 0 }, &[]);
        }
        self.block(op.default_block(self.context))?;
        for _ in &cases {
            self.builder.control(Control::End, &[]);
        }
        Ok(())
    }

    fn range_loop(&mut self, node: &Node<'_>) -> Result<(), Stop> {
        let op: RangeLoopOp = node.cast();
        let Number::Integer(ty) = self.shape(node.operands[0])?.number else {
            return Err(node.unsupported());
        };
        let [start, end, step] = [0, 1, 2].map(|operand| node.scalar(operand));
        let counter = self.builder.produce(Action::Copy, 1, &[start])[0];
        self.values.insert(op.iter_var(self.context), vec![counter]);
        self.builder.control(Control::Loop, &[]);
        let goes_on =
            self.builder.compute(Operation::Integer(IntegerOp::Less, ty), &[counter, end]);
        self.decide(Control::While { skip: 0 }, goes_on, node, node.operands[1]);
        self.block(op.loop_body(self.context))?;
        let add = Action::Compute(Operation::Integer(IntegerOp::Add, ty));
        self.builder.emit(add, &[counter], &[counter, step, step]);
        self.end_loop();
        Ok(())
    }

    fn while_loop(&mut self, node: &Node<'_>) -> Result<(), Stop> {
        let op: WhileOp = node.cast();
        let test = op.before_block(self.context);
        self.builder.control(Control::Loop, &[]);
        self.block(test)?;
        let condition = self.yielded(test).ok_or_else(|| node.unsupported())?;
        let goes_on = self.slots_of(condition)?[0];
        self.decide(Control::While { skip: 0 }, goes_on, node, condition);
        self.block(op.after_block(self.context))?;
        self.end_loop();
        Ok(())
    }

    fn end_loop(&mut self) {
        self.builder.control(Control::Repeat { head: 0 }, &[]);
        self.builder.control(Control::End, &[]);
    }

    /// The value that a block's terminator passes on.
    pub fn yielded(&self, block: Ptr<BasicBlock>) -> Option<Value> {
        block.deref(self.context).get_tail()?.deref(self.context).operands().next()
    }
}
