//! Finds the depth of the operand stack at a block. Only an entry from the interpreter needs it ahead of parsing.

use super::Flow;
use crate::bytecode::{Instruction, Operands, Operator};
use crate::{BasicType, InvokeKind, Member, Metadata, Signature};
use sargasso_ir::nodes::Literal;

impl Flow {
    /// The slots on the stack where the block starts, or nothing if the bytecode does not tell.
    pub(super) fn depth_at(&self, metadata: &dyn Metadata, wanted: u32) -> Option<isize> {
        let (mut pending, mut seen) = (vec![(0, 0)], vec![false; self.blocks.len()]);
        while let Some((block, depth)) = pending.pop() {
            if block == wanted {
                return Some(depth);
            }
            if std::mem::replace(&mut seen[block as usize], true) {
                continue;
            }
            let growth = |&(_, instruction): &(u32, Instruction)| {
                growth(instruction, |member| metadata.descriptor_at(self.id, member))
            };
            let after = depth + self.instructions_of(block).iter().map(growth).sum::<Option<isize>>()?;
            let block = &self.blocks[block as usize];
            pending.extend(block.handlers.iter().map(|&(_, handler)| (handler, 1)));
            pending.extend(block.successors.iter().map(|&successor| (successor, after)));
        }
        None
    }
}

/// The slots that an instruction pushes, less those that it pops.
fn growth(instruction: Instruction, descriptor_of: impl Fn(Member) -> Option<Box<str>>) -> Option<isize> {
    use Instruction::*;
    let slots = |basic: BasicType| basic.slots() as isize;
    let slots_of = |descriptor: &str| BasicType::of(descriptor).map(slots);
    Some(match instruction {
        Push(literal) => 1 + isize::from(matches!(literal, Literal::I64(_) | Literal::F64(_))),
        LoadConstant { is_wide, .. } => 1 + isize::from(is_wide),
        Load(basic, _) => slots(basic),
        LoadElement(basic) => slots(basic) - 2,
        StoreElement(basic) => -slots(basic) - 2,
        Shuffle(popped, pushed) => pushed.len() as isize - isize::from(popped),
        Arithmetic(_, Operator::Shl | Operator::Sar | Operator::Shr) => -1,
        Store(basic, _) | Arithmetic(basic, _) | Return(basic) => -slots(basic),
        Convert(from, to) => slots(to) - slots(from),
        Compare(basic, _) => 1 - 2 * slots(basic),
        Branch(Operands::Ints | Operands::References, ..) => -2,
        Branch(..) | Switch(_) | Throw | MonitorEnter | MonitorExit => -1,
        Jsr(_) | New(_) => 1,
        NewMultiArray(_, dimensions) => 1 - isize::from(dimensions),
        Field(usage, index) => {
            let value = slots_of(&descriptor_of(Member::Field(usage, index))?)?;
            (if usage.is_write { -value } else { value }) - isize::from(!usage.is_static)
        }
        Invoke(kind, operand) => {
            let descriptor = descriptor_of(Member::Call(kind, operand))?;
            let signature = Signature::parse(&descriptor)?;
            let receiver = isize::from(!matches!(kind, InvokeKind::Static | InvokeKind::Dynamic));
            slots_of(signature.result)? - signature.parameter_slots() as isize - receiver
        }
        Increment(..) | Negate(_) | Goto(_) | Ret(_) | ArrayLength | CheckCast(_) | InstanceOf(_) => 0,
        NewPrimitiveArray(_) | NewReferenceArray(_) => 0,
    })
}
