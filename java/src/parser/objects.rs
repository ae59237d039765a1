//! Parses constants, fields, arrays, allocations, type tests and monitors.

use super::branches::Proof;
use super::checks::Failure;
use super::{Outcome, Parser};
use crate::bytecode::{Instruction, Operands, Relation, malformed};
use crate::{BasicType, Element, Field, FieldUse, Guess, Operation};
use sargasso_ir::nodes::*;
use sargasso_ir::{Bailout, FieldId, Location, NodeId, Probability, ReferenceStamp, TypeId};

impl Parser<'_, '_, '_> {
    pub(super) fn class_at(&self, index: u16) -> Option<TypeId> {
        self.metadata.class_at(self.flow.id, index)
    }

    pub(super) fn load_constant(&mut self, index: u16) -> Outcome {
        let Some(literal) = self.metadata.constant_at(self.flow.id, index) else { return self.unlinked() };
        let value = self.b.literal(literal);
        self.push(value)
    }

    pub(super) fn access_field(&mut self, usage: FieldUse, index: u16) -> Outcome {
        let Some(id) = self.metadata.field_at(self.flow.id, index, usage) else { return self.unlinked() };
        let field = self.metadata.field(id);
        let basic = BasicType::of(&field.descriptor)
            .filter(|&basic| basic != BasicType::Void)
            .ok_or_else(|| malformed("a field has no type"))?;
        let value = if usage.is_write { Some(self.pop(basic)?) } else { None };
        let object = if !usage.is_static {
            let object = self.pop(BasicType::Reference)?;
            self.null_checked(object)?
        } else if self.require_initialized(field.holder) {
            self.b.literal(Literal::Object(self.metadata.mirror(field.holder)))
        } else {
            return self.unlinked();
        };
        let order = self.order_of(&field);
        let Some(value) = value else {
            let value = self.load_field(object, id, &field, order);
            return self.push(value);
        };
        if field.modifiers.is_final() && !usage.is_static {
            self.published = self.receiver;
        }
        let value = if basic == BasicType::Boolean { self.narrow(value, basic) } else { value };
        self.checkpoint_for_store(object, value);
        self.b.append(StoreField { object, value, field: id, order });
        Ok(())
    }

    /// Most stores fill a new object, whose own state still serves if it is virtual.
    fn checkpoint_for_store(&mut self, target: NodeId, value: NodeId) {
        if !self.b.is::<NewObject>(target) && !self.b.is::<NewArray>(target) {
            self.checkpoint_for_escape(value);
        }
    }

    /// A collector clears a weak reference without a store, so its load is never merged with another.
    fn order_of(&self, field: &Field) -> Order {
        // Closing a shared arena deoptimizes the frames that use it, but misses one that is in a stub.
        let is_arena_state = || {
            &*field.name == "state" && self.metadata.class(field.holder).is("jdk/internal/foreign/MemorySessionImpl")
        };
        match () {
            () if field.modifiers.is_volatile() => Order::Volatile,
            () if is_arena_state() => Order::Opaque,
            () => Order::Plain,
        }
    }

    fn load_field(&mut self, object: NodeId, id: FieldId, field: &Field, order: Order) -> NodeId {
        if &*field.name == "referent" && self.metadata.class(field.holder).is("java/lang/ref/Reference") {
            let access = Access { barrier: Barrier::Weak, ..Access::plain(MemoryType::Reference, Location::Field(id)) };
            return self.b.read(Address::at(object, field.offset), access);
        }
        self.b.append(LoadField { object, field: id, order })
    }

    pub(super) fn array_length(&mut self) -> Outcome {
        let array = self.pop(BasicType::Reference)?;
        let array = self.null_checked(array)?;
        let length = self.b.add(ArrayLength { array });
        self.push(length)
    }

    /// Pops an array and an index, and checks both.
    fn pop_element(&mut self) -> Outcome<(NodeId, NodeId)> {
        let (index, array) = (self.pop(BasicType::Int)?, self.pop(BasicType::Reference)?);
        let array = self.null_checked(array)?;
        let length = self.b.add(ArrayLength { array });
        let in_range = self.b.add(Below { x: index, y: length });
        self.check(in_range, Failure::OutOfBounds { index, length })?;
        Ok((array, index))
    }

    pub(super) fn load_element(&mut self, element: BasicType) -> Outcome {
        let (array, index) = self.pop_element()?;
        let value = self.b.append(LoadElement { array, index, element: element.memory_type() });
        self.push(value)
    }

    pub(super) fn store_element(&mut self, element: BasicType) -> Outcome {
        let mut value = self.pop(element)?;
        let (array, index) = self.pop_element()?;
        match element {
            BasicType::Reference => self.check_store(array, value)?,
            BasicType::Byte => value = self.byte_or_boolean(array, value)?,
            _ => {}
        }
        self.checkpoint_for_store(array, value);
        self.b.append(StoreElement { array, index, value, element: element.memory_type() });
        Ok(())
    }

    /// Most arrays have exactly their declared type, which makes the check a test of the value against a known class.
    fn check_store(&mut self, mut array: NodeId, value: NodeId) -> Outcome {
        let mut can_store = self.b.add(StoreTest { array, value });
        let declared = self
            .b
            .reference_stamp(array)
            .bound
            .filter(|&of| self.b.is::<StoreTest>(can_store) && self.metadata.class(of).element.is_some());
        if let Some(of) = declared
            && let Some(trap) = self.speculate_at(self.bci, Guess::ExactArray, Reason::TypeProfile)
        {
            array = self.guard_exact(array, of, false, trap);
            can_store = self.b.add(StoreTest { array, value });
        }
        self.check(can_store, Failure::ArrayStore { object: value }).map(drop)
    }

    /// `bastore` keeps only the lowest bit if the array is one of booleans.
    fn byte_or_boolean(&mut self, array: NodeId, value: NodeId) -> Outcome<NodeId> {
        let bit = self.narrow(value, BasicType::Boolean);
        let booleans = self
            .metadata
            .array_of(Element::Primitive(BasicType::Boolean))
            .ok_or_else(|| Bailout::new("there is no `boolean[]`"))?;
        if bit == value {
            return Ok(value);
        }
        let is_boolean = self.b.add(TypeTest { object: array, of: booleans, exact: true, accepts_null: false });
        Ok(self.b.if_else(is_boolean, Probability::UNLIKELY, |_| bit, |_| value))
    }

    pub(super) fn new_object(&mut self, index: u16) -> Outcome {
        let is_concrete = |&class: &TypeId| {
            let class = self.metadata.class(class);
            !class.modifiers.is_abstract() && !class.modifiers.is_interface() && class.element.is_none()
        };
        let Some(of) = self.class_at(index).filter(is_concrete).filter(|&class| self.require_initialized(class)) else {
            return self.unlinked();
        };
        self.checkpoint();
        let object = self.b.append(NewObject { state: None, of });
        self.push(object)
    }

    pub(super) fn new_array(&mut self, element: Option<Element>) -> Outcome {
        let Some(of) = element.and_then(|element| self.metadata.array_of(element)) else { return self.unlinked() };
        let length = self.pop(BasicType::Int)?;
        self.check_length(length)?;
        self.checkpoint();
        let array = self.b.append(NewArray { length, state: None, of });
        self.push(array)
    }

    fn check_length(&mut self, length: NodeId) -> Outcome {
        let zero = self.b.i32(0);
        let is_length = self.relate_ints(Relation::GreaterOrEqual, length, zero);
        self.check(is_length, Failure::NegativeSize { length }).map(drop)
    }

    pub(super) fn new_multi_array(&mut self, index: u16, dimensions: usize) -> Outcome {
        let Some(of) = self.class_at(index) else { return self.unlinked() };
        let mut arguments = (0..dimensions).map(|_| self.pop(BasicType::Int)).collect::<Outcome<Vec<_>>>()?;
        arguments.push(self.b.add(TypeConstant { of }));
        arguments.reverse();
        arguments[1..].iter().try_for_each(|&length| self.check_length(length))?;
        let array = self.call_runtime(Operation::NewMultiArray, &arguments, ReferenceStamp::exactly(of).into());
        self.push(array)
    }

    fn guard_exact(&mut self, object: NodeId, of: TypeId, accepts_null: bool, trap: Trap) -> NodeId {
        let test = TypeTest { object, of, exact: true, accepts_null };
        let passes = self.b.add(test);
        self.checkpoint();
        let exact = self.b.guarded(object, passes, trap, test.accepted());
        self.frame.refine(object, exact);
        exact
    }

    /// Adds what the profile of a type test suggests of its object: that it is not null, and has the one class seen.
    fn speculate_on_type(&mut self, mut object: NodeId, guesses_class: bool) -> NodeId {
        let (method, bci) = (self.flow.id, self.bci);
        let Some(counts) = self
            .metadata
            .counts(method, bci)
            .filter(|counts| counts.executed > 0 && self.metadata.has_mature_profile(method))
        else {
            return object;
        };
        if !counts.null_seen
            && !self.b.reference_stamp(object).is_non_null()
            && let Some(trap) = self.speculate_at(bci, Guess::NotNull, Reason::NullCheck)
        {
            let (nullable, is_object) = (object, self.is_not_null(object));
            self.checkpoint();
            object = self.b.guarded(object, is_object, trap, ReferenceStamp::NON_NULL);
            self.frame.refine(nullable, object);
        }
        let profile = guesses_class.then(|| self.metadata.type_profile(method, bci)).flatten().unwrap_or_default();
        let is_possible =
            |of| self.b.reference_stamp(object).bound.is_none_or(|bound| self.metadata.is_subtype(of, bound));
        match (&profile.types[..], profile.others) {
            (&[(of, _)], 0) if is_possible(of) => {
                let trap = self.speculate_at(bci, Guess::Passes(Reason::TypeProfile), Reason::TypeProfile);
                trap.map_or(object, |trap| self.guard_exact(object, of, true, trap))
            }
            _ => object,
        }
    }

    /// Pops the operand of a type test, and returns the test. Only null passes an unlinked one without the interpreter.
    fn type_test(&mut self, index: u16, accepts_null: bool) -> Outcome<Result<TypeTest, NodeId>> {
        let object = self.pop(BasicType::Reference)?;
        let Some(of) = self.class_at(index) else {
            let (is_null, trap) = (self.b.add(IsNull { value: object }), self.unlinked_trap());
            self.checkpoint();
            self.b.guard(is_null, trap);
            return Ok(Err(self.b.null()));
        };
        let test = TypeTest { object, of, exact: self.java.instances_of(of).exact, accepts_null };
        if test.outcome(&self.b.reference_stamp(object), self.java).is_some() {
            return Ok(Ok(test));
        }
        let only_class = if test.exact { Some(of) } else { self.java.assume_only_class(of) };
        let is_costly = self.metadata.class(of).modifiers.is_interface();
        let object = self.speculate_on_type(object, only_class.is_none() && (accepts_null || is_costly));
        Ok(Ok(TypeTest { object, of: only_class.unwrap_or(of), exact: only_class.is_some(), accepts_null }))
    }

    pub(super) fn check_cast(&mut self, index: u16) -> Outcome {
        let cast = match (self.type_test(index, true)?, self.class_at(index)) {
            (Ok(test), Some(to)) => {
                let passes = self.b.add(test);
                self.checked(test.object, passes, Failure::ClassCast { object: test.object, to }, test.accepted())?
            }
            (Ok(TypeTest { object, .. }) | Err(object), _) => object,
        };
        self.push(cast)
    }

    pub(super) fn instance_of(&mut self, index: u16) -> Outcome {
        let test = self.type_test(index, false)?.ok();
        let passes = match test {
            Some(test) => self.b.add(test),
            None => self.b.truth(false),
        };
        if let Some(&(
            bci,
            Instruction::Branch(Operands::IntWithZero, relation @ (Relation::Equal | Relation::NotEqual), _),
        )) = self.next_instruction()
        {
            let when = relation == Relation::NotEqual;
            let jumps = if when { passes } else { self.b.not(passes) };
            return self.branch_proving(
                jumps,
                bci,
                test.map(|test| Proof { value: test.object, fact: test.accepted(), when }),
            );
        }
        let value = self.b.if_else(passes, Probability::EVEN, |b| b.i32(1), |b| b.i32(0));
        self.push(value)
    }

    pub(super) fn enter_monitor(&mut self) -> Outcome {
        let object = self.pop(BasicType::Reference)?;
        let object = self.null_checked(object)?;
        let (resume_at, next) = self.flow.instructions_of(self.successor(0))[0];
        if next == Instruction::Throw {
            return Err(Bailout::new("`athrow` follows `monitorenter`"));
        }
        let monitor = self.monitor_at(self.bci);
        self.lock(object, monitor, resume_at);
        Ok(())
    }

    /// Releasing any lock but the innermost is left to the interpreter.
    pub(super) fn exit_monitor(&mut self) -> Outcome {
        let object = self.pop(BasicType::Reference)?;
        let is_innermost = self.b.add(SameReference { x: object, y: self.frame.locks[self.frame.locks.len() - 2] });
        self.guard_for_interpreter(is_innermost);
        self.unlock();
        Ok(())
    }
}
