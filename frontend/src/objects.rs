//! Objects and arrays, which the runtime lays out.

use crate::arithmetic::INTEGERS;
use crate::builder::{Core, Outcome};
use crate::{FunctionBuilder, Operand, Type, Value};
use sargasso_ir::nodes::*;
use sargasso_ir::{FieldId, NodeId, Probability, ReferenceStamp, TypeId};

/// # Objects
///
/// These need a runtime with a [`Lowering`](sargasso_ir::runtime::Lowering). None checks for null, a wrong type or a
/// bad index: test first. All accesses to one array have one type, but for its sign.
impl FunctionBuilder<'_, '_> {
    /// Allocates an object whose fields are zero. It is a safepoint.
    #[track_caller]
    pub fn new_object(&self, of: TypeId) -> Value {
        self.run("new_object", |core| {
            let state = Some(core.b.empty_state());
            core.append_reference(NewObject { state, of })
        })
    }

    /// Allocates an array whose elements are zero. The length is an `I32` that is not negative. It is a safepoint.
    #[track_caller]
    pub fn new_array(&self, of: TypeId, length: impl Into<Operand>) -> Value {
        self.run("new_array", |core| {
            let (length, state) = (core.input(length.into(), Type::I32)?, Some(core.b.empty_state()));
            let length = core.b.assume(length, ArrayLength::STAMP);
            core.append_reference(NewArray { length, state, of })
        })
    }

    /// Reads a field. Its type is that of the runtime's layout.
    #[track_caller]
    pub fn load_field(&self, object: impl Into<Operand>, field: FieldId) -> Value {
        self.run("load_field", |core| {
            let object = core.object(object.into())?;
            let node = core.b.append(LoadField { object, field, order: Order::Plain });
            Ok(core.define(node, core.field_type(field)))
        })
    }

    /// Writes a field.
    #[track_caller]
    pub fn store_field(&self, object: impl Into<Operand>, field: FieldId, value: impl Into<Operand>) {
        self.run("store_field", |core| {
            let (object, value) = (core.object(object.into())?, core.input(value.into(), core.field_type(field))?);
            Ok(core.b.append(StoreField { object, value, field, order: Order::Plain }))
        });
    }

    /// The number of an array's elements, as an `I32`.
    #[track_caller]
    pub fn array_length(&self, array: impl Into<Operand>) -> Value {
        self.run("array_length", |core| {
            // The length floats, so it must not be read above the tests that have shown this to be an array.
            let array = core.object(array.into())?;
            let array = core.b.assume(array, ReferenceStamp::NON_NULL);
            let node = core.b.add(ArrayLength { array });
            Ok(core.define(node, Type::I32))
        })
    }

    /// Reads an element of an array of `ty`.
    #[track_caller]
    pub fn load_element(&self, ty: Type, array: impl Into<Operand>, index: impl Into<Operand>) -> Value {
        self.run("load_element", |core| {
            let (array, index) = (core.object(array.into())?, core.element_index(index.into())?);
            let node = core.b.append(LoadElement { array, index, element: element_type(ty) });
            Ok(core.normalized(node, ty))
        })
    }

    /// Writes an element of an array of the value's type.
    #[track_caller]
    pub fn store_element(&self, array: impl Into<Operand>, index: impl Into<Operand>, value: impl Into<Operand>) {
        self.run("store_element", |core| {
            let (array, index) = (core.object(array.into())?, core.element_index(index.into())?);
            let value = core.operand(value.into(), None)?;
            let (element, value) = (element_type(value.ty), core.in_register(value));
            Ok(core.b.append(StoreElement { array, index, value, element }))
        });
    }

    /// Whether a reference is null.
    #[track_caller]
    pub fn is_null(&self, reference: impl Into<Operand>) -> Value {
        self.run("is_null", |core| {
            let value = core.input(reference.into(), Type::Reference)?;
            let node = core.b.add(IsNull { value });
            Ok(core.define(node, Type::Bool))
        })
    }

    /// Whether a reference is to an object of this type or of a subtype. Null has no type.
    #[track_caller]
    pub fn has_type(&self, reference: impl Into<Operand>, of: TypeId) -> Value {
        self.run("has_type", |core| {
            let object = core.object(reference.into())?;
            let test = core.b.add(TypeTest { object, of, exact: false, accepts_null: false });
            // Only a branch can use the test itself.
            let (paths, from, done) = (core.b.branch(test, Probability::EVEN), core.ssa.current, core.add_block());
            let outcome = core.declare(Type::Bool);
            for (path, passes) in paths.into_iter().zip([true, false]) {
                core.follow(path, from);
                core.assign(outcome, passes.into())?;
                core.jump(done)?;
            }
            core.begin_sealed(done)?;
            core.operand(outcome.into(), None)
        })
    }
}

/// Elements of different types are known not to overlap, so the sign must make no difference.
fn element_type(ty: Type) -> MemoryType {
    match ty.memory_type() {
        MemoryType::I8 => MemoryType::U8,
        MemoryType::I16 => MemoryType::U16,
        other => other,
    }
}

impl Core<'_, '_> {
    fn check_lowering(&self) -> Outcome {
        Ok(self.b.runtime().lowering().map(drop).ok_or("it needs a runtime that lays out objects")?)
    }

    pub fn object(&mut self, operand: Operand) -> Outcome<NodeId> {
        self.check_lowering()?;
        self.input(operand, Type::Reference)
    }

    fn append_reference(&mut self, allocation: impl sargasso_ir::Node) -> Outcome<Value> {
        self.check_lowering()?;
        let node = self.b.put(allocation);
        Ok(self.define(node, Type::Reference))
    }

    fn field_type(&self, field: FieldId) -> Type {
        Type::of_memory(self.b.objects().field(field).memory_type)
    }

    fn element_index(&mut self, operand: Operand) -> Outcome<NodeId> {
        let index = self.one(operand, INTEGERS)?;
        Ok(self.resize(index.node, index.ty, Type::I32).node)
    }
}
