//! What is known of a reference: its type and whether it is null.

use crate::runtime::Objects;
use crate::{Data, TypeId};

/// Whether a reference is null.
#[derive(Data, Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Nullness {
    /// It may or may not be.
    Maybe,
    /// It never is.
    Never,
    /// It always is.
    Always,
}

/// A set of references.
#[derive(Data, Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct ReferenceStamp {
    /// A type that the object has, unless the reference is null.
    pub bound: Option<TypeId>,
    /// Whether the object's type is the bound itself, not a subtype.
    pub exact: bool,
    /// Whether the reference is null.
    pub nullness: Nullness,
    /// Whether the reference is in the host's compressed 32-bit form.
    pub narrow: bool,
}

impl ReferenceStamp {
    /// Any reference.
    pub const ANY: Self = Self { bound: None, exact: false, nullness: Nullness::Maybe, narrow: false };
    /// Any reference but null.
    pub const NON_NULL: Self = Self::ANY.non_null();
    /// Only null.
    pub const NULL: Self = Self { nullness: Nullness::Always, ..Self::ANY };

    /// Null, and the objects of this type and its subtypes.
    pub const fn of(bound: TypeId) -> Self {
        Self { bound: Some(bound), ..Self::ANY }
    }

    /// The objects of exactly this type.
    pub const fn exactly(bound: TypeId) -> Self {
        Self { bound: Some(bound), exact: true, ..Self::NON_NULL }
    }

    /// The same objects, without null.
    pub const fn non_null(self) -> Self {
        Self { nullness: Nullness::Never, ..self }
    }

    /// The same objects, and null.
    pub const fn nullable(self) -> Self {
        Self { nullness: Nullness::Maybe, ..self }
    }

    /// Whether the reference is never null.
    pub fn is_non_null(&self) -> bool {
        self.nullness == Nullness::Never
    }

    /// The object's own type, if it is known.
    pub fn exact_type(&self) -> Option<TypeId> {
        self.bound.filter(|_| self.exact)
    }

    /// Whether every reference of this set is in `other`.
    pub fn implies(&self, other: &Self, objects: &dyn Objects) -> bool {
        (other.nullness == Nullness::Maybe || self.nullness == other.nullness)
            && (self.nullness == Nullness::Always || self.type_implies(other, objects))
    }

    fn type_implies(&self, other: &Self, objects: &dyn Objects) -> bool {
        match (self.bound, other.bound) {
            (_, None) => true,
            (None, Some(bound)) => !other.exact && objects.is_root_type(bound),
            (Some(own), Some(bound)) if own == bound => self.exact || !other.exact,
            (Some(own), Some(bound)) => !other.exact && objects.is_subtype(own, bound),
        }
    }

    /// The references of either set.
    pub fn union(&self, other: &Self, objects: &dyn Objects) -> Self {
        let nullness = if self.nullness == other.nullness { self.nullness } else { Nullness::Maybe };
        let typed = if self.nullness == Nullness::Always
            || other.nullness != Nullness::Always && self.type_implies(other, objects)
        {
            *other
        } else if other.nullness == Nullness::Always || other.type_implies(self, objects) {
            *self
        } else {
            let bound = self.bound.zip(other.bound).and_then(|(own, other)| objects.common_supertype(own, other));
            Self { bound, exact: false, ..*self }
        };
        Self { nullness, ..typed }
    }

    /// The references of both sets, if there are any. Of two unrelated types that one object can have, this set's
    /// stays.
    pub fn intersect(&self, other: &Self, objects: &dyn Objects) -> Option<Self> {
        let nullness = match (self.nullness, other.nullness) {
            (Nullness::Maybe, nullness) | (nullness, Nullness::Maybe) => nullness,
            (own, other) => (own == other).then_some(own)?,
        };
        let overlap = || self.bound.zip(other.bound).is_none_or(|(own, other)| objects.may_overlap(own, other));
        let typed = match () {
            () if nullness == Nullness::Always => None,
            () if self.type_implies(other, objects) => Some(self),
            () if other.type_implies(self, objects) => Some(other),
            () => (!self.exact && !other.exact && overlap()).then_some(self),
        };
        match typed {
            Some(typed) => Some(Self { nullness, narrow: self.narrow, ..*typed }),
            None => (nullness != Nullness::Never).then_some(Self { narrow: self.narrow, ..Self::NULL }),
        }
    }
}
