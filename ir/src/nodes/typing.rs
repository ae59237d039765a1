//! The types of objects at run time, and tests of them.

use super::{IsNull, ObjectConstant, infer_stamp};
use crate::runtime::Objects;
use crate::{Fold, Graph, Node, NodeId, Nullness, ReferenceStamp, Stamp, TypeId};

/// The word by which the host identifies an object's type.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold)]
pub struct TypeOf {
    /// The object, which is not null.
    #[input(reference)]
    pub object: NodeId,
}

infer_stamp!(TypeOf, TypeConstant: |_, _| Stamp::I64);

impl Fold for TypeOf {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let of = g.reference_stamp(self.object).exact_type()?;
        Some(g.add(TypeConstant { of }))
    }
}

/// The word by which the host identifies a known type.
#[derive(Node, Clone, Copy)]
#[node(constant, stamp)]
pub struct TypeConstant {
    /// The type.
    pub of: TypeId,
}

/// The one object that stands for a type in the program.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold)]
pub struct TypeObject {
    /// The type's word.
    #[input(int)]
    pub type_word: NodeId,
}

infer_stamp!(TypeObject: |_, g| g.objects().type_object_stamp().unwrap_or(ReferenceStamp::NON_NULL));

impl Fold for TypeObject {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let object = g.objects().object_representing(g.get::<TypeConstant>(self.type_word)?.of)?;
        Some(g.add(ObjectConstant { object }))
    }
}

/// Whether a reference is to an object of some type. Only a branch or a guard can use it, as it may take control flow.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold)]
pub struct TypeTest {
    /// The reference.
    #[input(reference)]
    pub object: NodeId,
    /// The type.
    pub of: TypeId,
    /// Whether its subtypes fail.
    pub exact: bool,
    /// Whether null passes.
    pub accepts_null: bool,
}

infer_stamp!(TypeTest, StoreTest: |_, _| Stamp::Condition);

impl TypeTest {
    /// The references that pass.
    pub fn accepted(&self) -> ReferenceStamp {
        let nullness = if self.accepts_null { Nullness::Maybe } else { Nullness::Never };
        ReferenceStamp { bound: Some(self.of), exact: self.exact, nullness, narrow: false }
    }

    /// The outcome for all references of `stamp`, if they agree.
    pub fn outcome(&self, stamp: &ReferenceStamp, objects: &dyn Objects) -> Option<bool> {
        if stamp.implies(&self.accepted(), objects) {
            return Some(true);
        }
        stamp.intersect(&self.accepted(), objects).is_none().then_some(false)
    }
}

impl Fold for TypeTest {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let stamp = g.reference_stamp(self.object);
        if let Some(outcome) = self.outcome(&stamp, g.objects()) {
            return Some(g.truth(outcome));
        }
        if stamp.is_non_null() {
            return self.accepts_null.then(|| g.add(TypeTest { accepts_null: false, ..*self }));
        }
        // Every object passes or every object fails, and null does the opposite.
        let objects_pass = self.outcome(&stamp.non_null(), g.objects())?;
        let is_null = g.add(IsNull { value: self.object });
        Some(if objects_pass { g.not(is_null) } else { is_null })
    }
}

/// Whether an array of references can hold a value, in a language whose array types are covariant.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold)]
pub struct StoreTest {
    /// The array, which is not null.
    #[input(reference)]
    pub array: NodeId,
    /// The value. Null always passes.
    #[input(reference)]
    pub value: NodeId,
}

impl Fold for StoreTest {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let came_from_array = |load: super::LoadElement| g.unwrap_pis(load.array) == g.unwrap_pis(self.array);
        if g.reference_stamp(self.value).nullness == Nullness::Always
            || g.get(g.unwrap_pis(self.value)).is_some_and(came_from_array)
        {
            return Some(g.truth(true));
        }
        let element = g.objects().element_stamp(g.reference_stamp(self.array).exact_type()?)?;
        Some(match element.bound {
            Some(of) => g.add(TypeTest { object: self.value, of, exact: element.exact, accepts_null: true }),
            None => g.truth(true),
        })
    }
}
