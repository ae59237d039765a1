//! The Rust types that compiled code takes and gives.

use crate::{Signature, Type};

/// A reference to an object of your collector's, by its address. Null is 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[repr(transparent)]
pub struct Reference(pub usize);

impl Reference {
    /// The reference to no object.
    pub const NULL: Self = Self(0);
}

/// A Rust type that stands for a [`Type`]: `bool`, an integer, a float, a raw pointer or [`Reference`].
pub trait Primitive: Copy {
    /// The type.
    const TYPE: Type;

    /// The value in the low bits of a word. An integer is extended.
    fn to_word(self) -> u64;

    /// The value in the low bits of a word, whatever is above them.
    fn from_word(word: u64) -> Self;
}

macro_rules! primitives {
    ($($rust:ty => $type:ident, |$value:ident| $to:expr, |$word:ident| $from:expr;)*) => {$(
        impl Primitive for $rust {
            const TYPE: Type = Type::$type;

            #[inline]
            fn to_word(self) -> u64 {
                let $value = self;
                $to
            }

            #[inline]
            fn from_word($word: u64) -> Self {
                $from
            }
        }
    )*};
    ($($rust:ty => $type:ident),*) => {
        primitives!($($rust => $type, |value| value as u64, |word| word as Self;)*);
    };
}

primitives!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, isize => I64);
primitives!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, usize => U64);
primitives! {
    bool => Bool, |value| value.into(), |word| word & 1 != 0;
    f32 => F32, |value| value.to_bits().into(), |word| Self::from_bits(word as u32);
    f64 => F64, |value| value.to_bits(), |word| Self::from_bits(word);
    Reference => Reference, |value| value.0 as u64, |word| Self(word as usize);
}

macro_rules! pointers {
    ($($pointer:ty, $make:ident;)*) => {$(
        impl<T> Primitive for $pointer {
            const TYPE: Type = Type::Pointer;

            #[inline]
            fn to_word(self) -> u64 {
                self.expose_provenance() as u64
            }

            #[inline]
            fn from_word(word: u64) -> Self {
                std::ptr::$make(word as usize)
            }
        }
    )*};
}

pointers! {
    *const T, with_exposed_provenance;
    *mut T, with_exposed_provenance_mut;
}

/// What a function can return: a [`Primitive`] or `()`.
pub trait ReturnType {
    /// The type, if there is a value.
    const TYPE: Option<Type>;

    /// As [`Primitive::to_word`].
    fn into_result_word(self) -> u64;

    /// As [`Primitive::from_word`].
    fn from_result_word(word: u64) -> Self;
}

impl ReturnType for () {
    const TYPE: Option<Type> = None;

    fn into_result_word(self) -> u64 {
        0
    }

    fn from_result_word(_: u64) {}
}

impl<T: Primitive> ReturnType for T {
    const TYPE: Option<Type> = Some(T::TYPE);

    #[inline]
    fn into_result_word(self) -> u64 {
        self.to_word()
    }

    #[inline]
    fn from_result_word(word: u64) -> Self {
        T::from_word(word)
    }
}

/// A type such as `fn(i32, *const u8) -> f64`, with up to 16 parameters.
pub trait FunctionType {
    /// The types of the parameters.
    const PARAMETERS: &'static [Type];
    /// The result.
    type Result: ReturnType;
}

/// A pointer to an `extern "C"` function. Turn a function into one with `as extern "C" fn(_, _) -> _`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no pointer to a C function",
    label = "write `function as extern \"C\" fn(_, _) -> _`, with one `_` for each parameter"
)]
pub trait NativeFunction: Copy {
    /// Its address and its signature.
    fn describe(self) -> (*const u8, Signature);
}

/// Expands a macro for each list of up to 16 pairs of a type's and a value's name.
#[macro_export]
#[doc(hidden)]
macro_rules! for_each_arity {
    ($implement:ident) => {
        $crate::for_each_arity!($implement [] A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);
    };
    ($implement:ident [$($done:ident)*]) => {
        $implement!($($done)*);
    };
    ($implement:ident [$($done:ident)*] $type:ident $name:ident $($rest:ident)*) => {
        $implement!($($done)*);
        $crate::for_each_arity!($implement [$($done)* $type $name] $($rest)*);
    };
}

macro_rules! function_types {
    ($($type:ident $name:ident)*) => {
        impl<$($type: Primitive,)* R: ReturnType> FunctionType for fn($($type),*) -> R {
            const PARAMETERS: &'static [Type] = &[$($type::TYPE),*];
            type Result = R;
        }

        impl<$($type: Primitive,)* R: ReturnType> NativeFunction for extern "C" fn($($type),*) -> R {
            fn describe(self) -> (*const u8, Signature) {
                (self as *const u8, Signature::of::<fn($($type),*) -> R>())
            }
        }

        impl<$($type: Primitive,)* R: ReturnType> NativeFunction for unsafe extern "C" fn($($type),*) -> R {
            fn describe(self) -> (*const u8, Signature) {
                (self as *const u8, Signature::of::<fn($($type),*) -> R>())
            }
        }
    };
}

for_each_arity!(function_types);
