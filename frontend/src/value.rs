//! The handles that a builder gives out, and what its operations accept.

use crate::{Primitive, Type, for_each_arity};
use sargasso_ir::{NodeId, Probability};
use smallvec::{SmallVec, smallvec};

/// A value that the function computes. It can be used wherever control must have passed its definition.
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    /// For a [`Type::Bool`], either a condition or an integer that is 0 or 1.
    pub(crate) node: NodeId,
    pub(crate) block: u32,
    /// The number of its builder.
    pub(crate) owner: u32,
    pub(crate) ty: Type,
    /// How often a [`Type::Bool`] is true.
    pub(crate) probability: Option<Probability>,
}

impl Value {
    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// The same truth value, with the hint that it is true this share of the time. A branch on it lays out the code
    /// accordingly.
    pub fn with_probability(self, share: f32) -> Self {
        Self { probability: Some(Probability::new(share)), ..self }
    }

    /// The same truth value, with the hint that it is nearly always true.
    pub fn likely(self) -> Self {
        Self { probability: Some(Probability::RARE.opposite()), ..self }
    }

    /// The same truth value, with the hint that it is rarely true.
    pub fn unlikely(self) -> Self {
        Self { probability: Some(Probability::RARE), ..self }
    }
}

/// A local variable. As an operand it stands for its value at that moment.
#[derive(Clone, Copy, Debug, Default)]
pub struct Variable {
    pub(crate) index: u32,
    pub(crate) owner: u32,
    pub(crate) ty: Type,
}

impl Variable {
    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }
}

/// A place that control can jump to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Block {
    pub(crate) index: u32,
    pub(crate) owner: u32,
}

/// What an operation takes: a [`Value`], a [`Variable`] or a Rust constant.
///
/// Where the operation expects another type, an integer constant takes it if it fits, and so does a float constant.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// A value.
    Value(Value),
    /// A variable's present value.
    Variable(Variable),
    /// A constant, as [`Primitive::to_word`] gives it.
    Constant(Type, u64),
    /// No value, for a dead slot of a frame. `None` converts to it.
    Dead,
}

impl Operand {
    /// The type, unless the operand can adapt to another.
    #[inline]
    pub(crate) fn fixed_type(&self) -> Option<Type> {
        match self {
            Self::Value(Value { ty, .. }) | Self::Variable(Variable { ty, .. }) => Some(*ty),
            Self::Constant(ty @ Type::Pointer, _) => Some(*ty),
            Self::Constant(..) | Self::Dead => None,
        }
    }
}

impl From<Value> for Operand {
    #[inline]
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Variable> for Operand {
    #[inline]
    fn from(variable: Variable) -> Self {
        Self::Variable(variable)
    }
}

impl<T: Primitive> From<T> for Operand {
    #[inline]
    fn from(constant: T) -> Self {
        Self::Constant(T::TYPE, constant.to_word())
    }
}

impl From<Option<Value>> for Operand {
    fn from(value: Option<Value>) -> Self {
        value.map_or(Self::Dead, Self::Value)
    }
}

pub(crate) type OperandList = SmallVec<[Operand; 8]>;

/// Several operands: a tuple, an array, a slice or a `Vec` of them, or `()`.
pub trait Operands {
    /// The operands in order.
    fn into_operands(self) -> SmallVec<[Operand; 8]>;
}

impl<T: Into<Operand>, const N: usize> Operands for [T; N] {
    fn into_operands(self) -> OperandList {
        self.into_iter().map(Into::into).collect()
    }
}

impl<T: Into<Operand>> Operands for Vec<T> {
    fn into_operands(self) -> OperandList {
        self.into_iter().map(Into::into).collect()
    }
}

impl<T: Into<Operand> + Copy> Operands for &[T] {
    fn into_operands(self) -> OperandList {
        self.iter().copied().map(Into::into).collect()
    }
}

impl<T: Into<Operand> + Copy> Operands for &Vec<T> {
    fn into_operands(self) -> OperandList {
        self.as_slice().into_operands()
    }
}

macro_rules! tuple_operands {
    ($($type:ident $name:ident)*) => {
        impl<$($type: Into<Operand>),*> Operands for ($($type,)*) {
            fn into_operands(self) -> OperandList {
                let ($($name,)*) = self;
                smallvec![$($name.into()),*]
            }
        }
    };
}

for_each_arity!(tuple_operands);
