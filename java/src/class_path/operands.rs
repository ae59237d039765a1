//! Checks a method against its constant pool. A JVM has done that before it asks for a compilation; here a bad operand
//! would pass for one that is not linked yet.

use super::class_file::Constant;
use crate::bytecode::{Instruction, Listing, malformed};
use crate::{BasicType, Body, ExceptionRange, InvokeKind, Signature};
use sargasso_ir::Bailout;
use sargasso_ir::nodes::Literal;

/// Where an `invokeinterface` has the number of its arguments' slots.
const COUNT_AT: usize = 3;

type Checked<T = ()> = Result<T, &'static str>;

pub fn check(body: &Body, constants: &[Constant]) -> Result<(), Bailout> {
    let (listing, pool) = (Listing::decode(&body.code)?, Pool(constants));
    for &(bci, instruction) in &listing.instructions {
        pool.check_instruction(instruction, &body.code[bci as usize..]).map_err(malformed)?;
    }
    let is_boundary = |bci: u16| listing.index_of(bci.into()).is_some() || usize::from(bci) == body.code.len();
    for &ExceptionRange { start, end, catch_type, .. } in &body.handlers {
        if start >= end || !is_boundary(end) {
            return Err(malformed("an exception handler covers no range of instructions"));
        }
        if catch_type != 0 && pool.class(catch_type).is_err() {
            return Err(malformed("an exception handler catches what is not a class"));
        }
    }
    Ok(())
}

fn require(condition: bool, problem: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(problem) }
}

struct Pool<'a>(&'a [Constant]);

impl Pool<'_> {
    fn get(&self, index: u16) -> Checked<&Constant> {
        self.0
            .get(usize::from(index))
            .filter(|_| index > 0)
            .ok_or("an instruction names a constant that does not exist")
    }

    fn class(&self, index: u16) -> Checked<&str> {
        match self.get(index)? {
            Constant::Class(name) => Ok(name),
            _ => Err("an instruction that needs a class names something else"),
        }
    }

    /// `bytes` start with the instruction's own.
    fn check_instruction(&self, instruction: Instruction, bytes: &[u8]) -> Checked {
        use Instruction::*;
        match instruction {
            LoadConstant { index, is_wide } => self.check_load(index, is_wide),
            Field(_, index) => require(
                matches!(self.get(index)?, Constant::Member { descriptor, .. } if BasicType::of_field(descriptor).is_some()),
                "an instruction that needs a field names something else",
            ),
            Invoke(kind, operand) => self.check_call(kind, (operand >> 16) as u16, bytes),
            New(index) => require(!self.class(index)?.starts_with('['), "`new` names an array type"),
            NewMultiArray(index, dimensions) => require(
                self.class(index)?.starts_with(&"[".repeat(dimensions.into())),
                "`multianewarray` makes more dimensions than its type has",
            ),
            NewReferenceArray(index) | CheckCast(index) | InstanceOf(index) => self.class(index).map(drop),
            _ => Ok(()),
        }
    }

    fn check_load(&self, index: u16, is_wide: bool) -> Checked {
        let fits = match self.get(index)? {
            Constant::Number(Literal::I64(_) | Literal::F64(_)) => is_wide,
            Constant::Number(_) | Constant::Text(_) | Constant::Class(_) => !is_wide,
            Constant::Computed => true,
            Constant::Member { .. } | Constant::Other => false,
        };
        require(fits, "`ldc` names a constant that it cannot load")
    }

    fn check_call(&self, kind: InvokeKind, index: u16, bytes: &[u8]) -> Checked {
        const NO_METHOD: &str = "a call names something other than a method";
        let Constant::Member { class, name, descriptor } = self.get(index)? else { return Err(NO_METHOD) };
        let signature = Signature::parse(descriptor).ok_or(NO_METHOD)?;
        require(class.is_none() == (kind == InvokeKind::Dynamic), NO_METHOD)?;
        require(
            !name.starts_with('<') || &**name == "<init>" && kind == InvokeKind::Special,
            "an initializer is called like an ordinary method",
        )?;
        require(
            kind != InvokeKind::Interface || usize::from(bytes[COUNT_AT]) == 1 + signature.parameter_slots(),
            "`invokeinterface` miscounts its arguments",
        )
    }
}
