//! A host with a few types, for the tests of references.

use sargasso_ir::runtime::Objects;
use sargasso_ir::{Nullness, ObjectId, ReferenceStamp, Runtime, TypeId};

/// For each type, all the types that its objects have. 0 is the root, 1 and 4 derive from it, 2 and 3 derive from 1,
/// and 5 is an interface of 3 and 4.
const SUPERTYPES: [&[u32]; 6] = [&[0], &[1, 0], &[2, 1, 0], &[3, 1, 5, 0], &[4, 5, 0], &[5, 0]];

/// Null, or the one object of a type. It has its type's number.
pub type Reference = Option<TypeId>;

pub struct Hierarchy;

impl Runtime for Hierarchy {
    fn objects(&self) -> &dyn Objects {
        self
    }
}

impl Objects for Hierarchy {
    fn is_root_type(&self, of: TypeId) -> bool {
        of.0 == 0
    }

    fn is_subtype(&self, sub: TypeId, of: TypeId) -> bool {
        SUPERTYPES[sub.0 as usize].contains(&of.0)
    }

    fn common_supertype(&self, first: TypeId, second: TypeId) -> Option<TypeId> {
        SUPERTYPES[first.0 as usize].iter().map(|&of| TypeId(of)).find(|&of| self.is_subtype(second, of))
    }

    fn may_overlap(&self, first: TypeId, second: TypeId) -> bool {
        types().any(|of| self.is_subtype(of, first) && self.is_subtype(of, second))
    }

    fn object_stamp(&self, object: ObjectId) -> ReferenceStamp {
        ReferenceStamp::exactly(TypeId(object.0))
    }
}

pub fn types() -> impl Iterator<Item = TypeId> {
    (0..SUPERTYPES.len() as u32).map(TypeId)
}

/// Every stamp of whole references.
pub fn stamps() -> Vec<ReferenceStamp> {
    let typed = types().flat_map(|of| [ReferenceStamp::of(of), ReferenceStamp::exactly(of)]);
    let with_objects = typed.chain([ReferenceStamp::ANY]).flat_map(|stamp| [stamp.nullable(), stamp.non_null()]);
    with_objects.chain([ReferenceStamp::NULL]).collect()
}

pub fn members(stamp: &ReferenceStamp) -> Vec<Reference> {
    let fits = |own, bound| if stamp.exact { own == bound } else { Hierarchy.is_subtype(own, bound) };
    let objects = types().filter(|&own| stamp.nullness != Nullness::Always && stamp.bound.is_none_or(|b| fits(own, b)));
    objects.map(Some).chain((stamp.nullness != Nullness::Never).then_some(None)).collect()
}
