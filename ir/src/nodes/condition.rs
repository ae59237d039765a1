//! Conditions, and the choice of a value by one.
//!
//! There is no "greater" and no "or equal": operands swap and [`Not`] inverts. Branches, guards and selects absorb
//! `Not`.

use super::VirtualObject;
use super::{Add, Extend, FloatConstant, Sub, TypeConstant, TypeObject, Xor, evaluate, infer_stamp, out_of_order};
use crate::{Fold, Graph, IntStamp, Node, NodeId, Nullness, Stamp};

infer_stamp!(Not, Equals, Less, Below, FloatEquals, FloatLess, IsNull, SameReference: |_, _| Stamp::Condition);

/// The opposite of a condition.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, evaluate)]
pub struct Not {
    /// The condition.
    #[input(condition)]
    pub condition: NodeId,
}

evaluate!(Not: |node, run| !run.holds(node.condition));

impl Fold for Not {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        match g.as_truth(self.condition) {
            Some(value) => Some(g.truth(!value)),
            None => g.get::<Not>(self.condition).map(|inner| inner.condition),
        }
    }
}

macro_rules! comparison_kind {
    ($(#[$doc:meta])* $name:ident, $operand:ident, $read:ident $relation:tt) => {
        $(#[$doc])*
        #[derive(Node, Clone, Copy)]
        #[node(stamp, fold, uniform, evaluate)]
        pub struct $name {
            /// The left operand.
            #[input($operand)]
            pub x: NodeId,
            /// The right operand.
            #[input($operand)]
            pub y: NodeId,
        }

        evaluate!($name: |node, run| run.$read(node.x) $relation run.$read(node.y));
    };
}

/// Decides an integer comparison by stamps, or reduces it to the condition of a select whose arms decide it.
fn fold_by_stamps(
    g: &mut Graph<'_>,
    x: NodeId,
    y: NodeId,
    decide: fn(&IntStamp, &IntStamp) -> Option<bool>,
) -> Option<NodeId> {
    let outcome = |g: &Graph<'_>, x, y| decide(g.int_stamp(x), g.int_stamp(y));
    if let Some(value) = outcome(g, x, y) {
        return Some(g.truth(value));
    }
    let (select, arms) = match (g.get::<Select>(x), g.get::<Select>(y)) {
        (Some(select), _) => (select, (outcome(g, select.if_true, y)?, outcome(g, select.if_false, y)?)),
        (_, Some(select)) => (select, (outcome(g, x, select.if_true)?, outcome(g, x, select.if_false)?)),
        _ => return None,
    };
    Some(match arms {
        (true, false) => select.condition,
        (false, true) => g.not(select.condition),
        (value, _) => g.truth(value),
    })
}

/// The 32-bit operands that compare as these 64-bit ones do, if both are their sign extensions.
fn narrower_operands(g: &mut Graph<'_>, x: NodeId, y: NodeId) -> Option<(NodeId, NodeId)> {
    let is_narrow = |id| match g.get::<Extend>(id) {
        Some(Extend { value, from: 32, signed, .. }) => {
            g.int_stamp(value).bits() == 32 && (signed || g.int_stamp(value).min() >= 0)
        }
        _ => g.int_stamp(id).bits() == 64 && g.as_int(id).is_some_and(|value| i32::try_from(value).is_ok()),
    };
    (is_narrow(x) && is_narrow(y)).then(|| (g.add(super::Truncate { value: x }), g.add(super::Truncate { value: y })))
}

comparison_kind!(
    /// `x == y` on integers.
    Equals, int, bits ==
);

impl Fold for Equals {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y } = *self;
        if x == y {
            return Some(g.truth(true));
        }
        if out_of_order(g, x, y) {
            return Some(g.add(Equals { x: y, y: x }));
        }
        if let Some(folded) = fold_by_stamps(g, x, y, IntStamp::equals) {
            return Some(folded);
        }
        if g.is::<TypeConstant>(x) && g.is::<TypeConstant>(y) {
            return Some(g.truth(false));
        }
        let (x, y) = narrower_operands(g, x, y).or_else(|| simpler_equation(g, x, y))?;
        Some(g.add(Equals { x, y }))
    }
}

/// Undoes on both sides what was done to `x`.
fn simpler_equation(g: &mut Graph<'_>, x: NodeId, y: NodeId) -> Option<(NodeId, NodeId)> {
    if let (Some(left), Some(right)) = (g.get::<Add>(x), g.get::<Add>(y)) {
        return (left.y == right.y && g.use_count(x) <= 1).then_some((left.x, right.x));
    }
    match g.as_int(y)? {
        0 => g
            .get::<Sub>(x)
            .map(|sub| (sub.x, sub.y))
            .or(g.get::<Xor>(x).map(|xor| (xor.x, xor.y)))
            .filter(|_| g.use_count(x) <= 1),
        _ => None,
    }
}

comparison_kind!(
    /// `x < y` on signed integers.
    Less, int, int <
);

impl Fold for Less {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y } = *self;
        if x == y {
            return Some(g.truth(false));
        }
        fold_by_stamps(g, x, y, IntStamp::less)
            .or_else(|| narrower_operands(g, x, y).map(|(x, y)| g.add(Less { x, y })))
    }
}

comparison_kind!(
    /// `x < y` on unsigned integers.
    Below, int, bits <
);

impl Fold for Below {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { x, y } = *self;
        if x == y {
            return Some(g.truth(false));
        }
        fold_by_stamps(g, x, y, IntStamp::below)
            .or_else(|| narrower_operands(g, x, y).map(|(x, y)| g.add(Below { x, y })))
    }
}

comparison_kind!(
    /// `x == y` on floats, which is false if either is NaN.
    FloatEquals, float, float ==
);

impl Fold for FloatEquals {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        if self.x == self.y && !g.float_stamp(self.x).maybe_nan {
            return Some(g.truth(true));
        }
        let (x, y) = (g.get::<FloatConstant>(self.x)?, g.get::<FloatConstant>(self.y)?);
        Some(g.truth(x.value() == y.value()))
    }
}

comparison_kind!(
    /// `x < y` on floats, which is false if either is NaN.
    FloatLess, float, float <
);

impl Fold for FloatLess {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let (x, y) = (g.get::<FloatConstant>(self.x)?, g.get::<FloatConstant>(self.y)?);
        Some(g.truth(x.value() < y.value()))
    }
}

comparison_kind!(
    /// `x <= y` on floats, which is false if either is NaN. That keeps it from being a negated [`FloatLess`].
    FloatAtMost, float, float <=
);

infer_stamp!(FloatAtMost: |_, _| Stamp::Condition);

impl Fold for FloatAtMost {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let (x, y) = (g.get::<FloatConstant>(self.x)?, g.get::<FloatConstant>(self.y)?);
        Some(g.truth(x.value() <= y.value()))
    }
}

/// Whether a reference is null.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, evaluate)]
pub struct IsNull {
    /// The reference.
    #[input(reference)]
    pub value: NodeId,
}

evaluate!(IsNull: |node, run| run.bits(node.value) == 0);

impl Fold for IsNull {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        match g.reference_stamp(self.value).nullness {
            Nullness::Maybe => {
                let value = g.unwrap_pis(self.value);
                (value != self.value).then(|| g.add(IsNull { value }))
            }
            known => Some(g.truth(known == Nullness::Always)),
        }
    }
}

comparison_kind!(
    /// Whether two references are to one object, or both null.
    SameReference, reference, bits ==
);

impl Fold for SameReference {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let (left, right) = (g.reference_stamp(self.x), g.reference_stamp(self.y));
        let (x, y) = (g.unwrap_pis(self.x), g.unwrap_pis(self.y));
        if x == y || left.intersect(&right, g.objects()).is_none() {
            return Some(g.truth(x == y));
        }
        // Nothing else refers to a virtual object, but a box may come from a cache.
        if [x, y].iter().any(|&id| g.get::<VirtualObject>(id).is_some_and(|object| !object.is_box)) {
            return Some(g.truth(false));
        }
        if out_of_order(g, x, y) {
            return Some(g.add(SameReference { x: self.y, y: self.x }));
        }
        if right.nullness == Nullness::Always {
            return Some(g.add(IsNull { value: self.x }));
        }
        if let (Some(x), Some(y)) = (g.as_object(x), g.as_object(y)) {
            return Some(g.truth(g.objects().same_object(x, y)));
        }
        // Types have one object each.
        if let Some(TypeObject { type_word }) = g.get(x)
            && let Some(other) = type_word_behind(g, y)
        {
            return Some(g.add(Equals { x: type_word, y: other }));
        }
        ((x, y) != (self.x, self.y)).then(|| g.add(SameReference { x, y }))
    }
}

fn type_word_behind(g: &mut Graph<'_>, object: NodeId) -> Option<NodeId> {
    g.get::<TypeObject>(object).map(|object| object.type_word).or_else(|| {
        let of = g.objects().type_represented_by(g.as_object(object)?)?;
        Some(g.add(TypeConstant { of }))
    })
}

/// One of two values, without a branch. Both are computed. The condition must be one that needs no control flow.
#[derive(Node, Clone, Copy)]
#[node(stamp, fold, uniform, evaluate)]
pub struct Select {
    /// What decides.
    #[input(condition)]
    pub condition: NodeId,
    /// The value if it holds.
    #[input]
    pub if_true: NodeId,
    /// The value otherwise.
    #[input]
    pub if_false: NodeId,
}

infer_stamp!(Select: |node, g| g.stamp(node.if_true).union(g.stamp(node.if_false), g.objects()));
evaluate!(Select: |node, run| run.bits(if run.holds(node.condition) { node.if_true } else { node.if_false }));

impl Fold for Select {
    fn fold(&self, g: &mut Graph<'_>) -> Option<NodeId> {
        let Self { condition, if_true, if_false } = *self;
        if let Some(holds) = g.as_truth(condition).or((if_true == if_false).then_some(true)) {
            return Some(if holds { if_true } else { if_false });
        }
        if let Some(Not { condition }) = g.get(condition) {
            return Some(g.add(Select { condition, if_true: if_false, if_false: if_true }));
        }
        // (b == 0 ? 0 : 1) = b, for a boolean b
        let Equals { x, y } = g.get(condition)?;
        let is_boolean = g.int_stamp(x).possible_ones() == 1 && g.stamp(x).class() == g.stamp(if_true).class();
        (is_boolean && [y, if_true, if_false].map(|id| g.as_int(id)) == [Some(0), Some(0), Some(1)]).then_some(x)
    }
}

impl Graph<'_> {
    /// The opposite of `condition`.
    pub fn not(&mut self, condition: NodeId) -> NodeId {
        self.add(Not { condition })
    }

    /// `x == constant`.
    pub fn equals_constant(&mut self, x: NodeId, constant: i64) -> NodeId {
        let y = self.int_like(x, constant);
        self.add(Equals { x, y })
    }

    /// The 32-bit integer 1 if `condition` holds, else 0.
    pub fn as_boolean(&mut self, condition: NodeId) -> NodeId {
        let (if_true, if_false) = (self.i32(1), self.i32(0));
        self.add(Select { condition, if_true, if_false })
    }

    /// The condition beneath a [`Not`], and the outcome that makes `condition` hold.
    #[inline]
    pub fn without_not(&self, condition: NodeId) -> (NodeId, bool) {
        self.get::<Not>(condition).map_or((condition, true), |not| (not.condition, false))
    }

    /// Whether a [`Select`] can use the condition.
    pub fn is_comparison(&self, condition: NodeId) -> bool {
        let kinds = [Equals::kind, Less::kind, Below::kind, IsNull::kind, SameReference::kind];
        let floats = [FloatEquals::kind, FloatLess::kind, FloatAtMost::kind];
        kinds.iter().chain(&floats).any(|kind| kind() == self.kind(condition))
    }
}
