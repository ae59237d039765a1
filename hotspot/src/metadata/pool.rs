//! Reads constant pools. Nothing here loads or initializes a class: what the interpreter has not linked stays unlinked.

use super::VmMetadata;
use super::methods::VmMethod;
use crate::{Address, Question};
use sargasso_ir::nodes::Literal;
use sargasso_ir::{FieldId, TypeId};
use sargasso_java::{Field, FieldUse, InvokeKind, Linkage, Member, Metadata, Modifiers};

// Tags, as class files have them.
const INTEGER: u8 = 3;
const FLOAT: u8 = 4;
const LONG: u8 = 5;
const DOUBLE: u8 = 6;
const CLASS: u8 = 7;
const STRING: u8 = 8;
const METHOD_HANDLE: u8 = 15;
const DYNAMIC: u8 = 17;

const GETSTATIC: u8 = 0xb2;
const INVOKEVIRTUAL: u8 = 0xb6;
const VARARGS: u16 = 0x80;

/// The index in the pool's cache, and the opcode, by which the VM knows a member.
fn operand_and_opcode(member: Member) -> (u32, u8) {
    match member {
        Member::Field(usage, index) => {
            (index.into(), GETSTATIC + 2 * u8::from(!usage.is_static) + u8::from(usage.is_write))
        }
        Member::Call(kind, operand) => {
            (if kind == InvokeKind::Dynamic { operand } else { operand >> 16 }, INVOKEVIRTUAL + kind as u8)
        }
    }
}

impl VmMetadata {
    pub(super) fn name_and_descriptor(&self, pool: Address, member: Member) -> Option<[Box<str>; 2]> {
        let (operand, opcode) = operand_and_opcode(member);
        let entry = self.vm.ask(&Question::PoolNameAndType { pool, operand, opcode }).word()?;
        let indices = self.pool_slot(pool, entry as u16, 4);
        Some([indices, indices >> 16].map(|index| self.pool_symbol(pool, index as u16)))
    }

    fn pool_slot(&self, pool: Address, index: u16, size: u8) -> u64 {
        self.vm.read(pool, self.config.method.pool_slots + 8 * i32::from(index), size)
    }

    fn pool_tag(&self, pool: Address, index: u16) -> u8 {
        let at = &self.config.method;
        self.vm.read(self.vm.read(pool, at.pool_tags, 8), at.tag_items + i32::from(index), 1) as u8
    }

    pub(super) fn pool_symbol(&self, pool: Address, index: u16) -> Box<str> {
        self.vm.symbol(self.pool_slot(pool, index, 8))
    }

    /// The VM trusts that a constant has the tag that a question expects.
    pub(super) fn pool_constant(&self, pool: Address, index: u16) -> Option<Literal> {
        Some(match self.pool_tag(pool, index) {
            INTEGER => Literal::I32(self.pool_slot(pool, index, 4) as i32),
            FLOAT => Literal::F32(self.pool_slot(pool, index, 4) as u32),
            LONG => Literal::I64(self.pool_slot(pool, index, 8) as i64),
            DOUBLE => Literal::F64(self.pool_slot(pool, index, 8)),
            tag @ (STRING | METHOD_HANDLE..=DYNAMIC) => {
                self.literal(self.vm.ask(&Question::PoolConstant { pool, index, resolve: tag == STRING }))?
            }
            _ => Literal::Object(self.mirror(self.pool_class(pool, index)?)),
        })
    }

    /// An entry that has failed to link keeps failing, even if a class of its name is loaded by now.
    pub(super) fn pool_class(&self, pool: Address, index: u16) -> Option<TypeId> {
        self.caches.pool_classes.get((pool, index), || {
            let tag = self.pool_tag(pool, index);
            (tag == CLASS || i32::from(tag) == self.config.method.unresolved_class)
                .then(|| self.class_from(&Question::PoolClass { pool, index }))?
        })
    }

    fn named_class(&self, pool: Address, operand: u32, opcode: u8) -> Option<TypeId> {
        self.pool_class(pool, self.vm.ask(&Question::PoolClassIndex { pool, operand, opcode }).word()? as u16)
    }

    pub(super) fn pool_field(&self, method: &VmMethod, index: u16, usage: FieldUse) -> Option<FieldId> {
        let (pool, member) = (method.pool, Member::Field(usage, index));
        let (operand, opcode) = operand_and_opcode(member);
        let resolve = |may_link| {
            let answer = self.vm.ask(&Question::PoolField { pool, operand, opcode, method: method.address, may_link });
            <[u64; 4]>::try_from(answer.words()).ok()
        };
        // Code from C1 uses fields without linking the pool's entry for their class. That class is loaded, though.
        let [holder, modifiers, offset, flags] =
            resolve(false).or_else(|| self.named_class(pool, operand, opcode).and_then(|_| resolve(true)))?;
        let (holder, offset) = (self.class_with_address(holder), offset as i32);
        Some(FieldId(self.caches.fields.intern((holder, offset, usage.is_static), || {
            let [name, descriptor] = self.name_and_descriptor(pool, member).unwrap_or_default();
            Field {
                holder,
                name,
                descriptor,
                modifiers: Modifiers(modifiers as u16),
                offset,
                is_stable: flags >> self.config.method.stable_bit & 1 != 0,
            }
        })))
    }

    pub(super) fn pool_call(&self, caller: &VmMethod, operand: u32, kind: InvokeKind) -> Option<Linkage> {
        let (pool, (operand, opcode)) = (caller.pool, operand_and_opcode(Member::Call(kind, operand)));
        let method = self.method_from(&Question::PoolMethod { pool, operand, opcode, caller: caller.address })?;
        let target = self.method(method);
        let holder = self.class(target.holder);
        let is_polymorphic = holder.is("java/lang/invoke/MethodHandle") || holder.is("java/lang/invoke/VarHandle");
        // Until the interpreter links it, a call of a handle resolves to the native declaration, which takes an array.
        if is_polymorphic && target.modifiers.is_native() && target.modifiers.0 & VARARGS != 0
            || kind == InvokeKind::Special && target.modifiers.is_abstract()
        {
            return None;
        }
        let is_adapter = kind == InvokeKind::Dynamic || kind == InvokeKind::Virtual && target.modifiers.is_static();
        let appendix =
            is_adapter.then(|| self.vm.ask(&Question::PoolAppendix { pool, operand, opcode }).object()).flatten();
        let named_class = match kind {
            InvokeKind::Virtual | InvokeKind::Interface if !is_adapter => {
                Some(self.named_class(pool, operand, opcode)?)
            }
            _ => None,
        };
        Some(Linkage { method, named_class, appendix: appendix.map(|handle| self.object_with_handle(handle)) })
    }
}
