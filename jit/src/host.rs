//! Closures that compiled code can call.

use crate::frames::Registers;
use crate::machine::CONVENTION;
use crate::{CallError, Caller, HostError};
use sargasso_backend::Register;
use sargasso_frontend::{FunctionType, Primitive, ReturnType, Signature, Type, for_each_arity};
use sargasso_ir::{Scalar, ValueClass};
use smallvec::SmallVec;

/// A call's arguments, which are read in order.
pub struct Arguments<'a> {
    registers: Option<&'a Registers>,
    /// The registers that are yet to be read, for integers and for floats.
    unread: [&'static [Register]; 2],
    stack: *const u64,
}

impl<'a> Arguments<'a> {
    #[inline]
    pub(crate) fn of_call(registers: &'a Registers) -> Self {
        Self {
            registers: Some(registers),
            unread: [CONVENTION.integers, CONVENTION.floats],
            stack: registers.stack_arguments(),
        }
    }

    /// # Safety
    /// There are as many words as will be read.
    pub(crate) unsafe fn of_words(stack: *const u64) -> Self {
        Self { registers: None, unread: [&[]; 2], stack }
    }

    #[inline]
    pub(crate) fn next(&mut self, class: ValueClass) -> u64 {
        match self.unread[usize::from(class.is_float())].split_off_first().zip(self.registers) {
            Some((&register, registers)) => registers[register].get(),
            // SAFETY: the closure has the signature that the call was compiled for.
            None => unsafe {
                self.stack = self.stack.add(1);
                self.stack.sub(1).read()
            },
        }
    }

    pub(crate) fn scalars(mut self, signature: &Signature) -> SmallVec<[Scalar; 8]> {
        signature.parameters.iter().map(|ty| ty.scalar(self.next(ty.class()))).collect()
    }
}

/// A closure with its types erased.
pub type Closure = Box<dyn Fn(&Caller<'_>, Arguments<'_>) -> Result<u64, CallError> + Send + Sync>;

/// The word of a result that was made without a static type.
pub fn result_word(result: Option<Scalar>, function: &str, signature: &Signature) -> Result<u64, CallError> {
    if result.map(Scalar::class) != signature.result.map(Type::class) {
        return Err(CallError::Signature(format!("`{function}` is {signature}, and so cannot return {result:?}")));
    }
    Ok(result.map_or(0, Scalar::to_bits))
}

/// A closure that compiled code can call as a function of type `F`. For `fn(i32, f64) -> u8` that is
/// `|caller: &Caller, x: i32, y: f64| Ok(7_u8)`.
///
/// Its error or its panic unwinds the compiled frames, runs their cleanups, and comes out of the call from Rust.
#[diagnostic::on_unimplemented(
    message = "compiled code cannot call this closure",
    label = "expected `|caller: &Caller, x: i64, ...| -> Result<_, HostError>`, with every parameter's type written out"
)]
pub trait HostFunction<F: FunctionType>: Send + Sync + 'static {
    #[doc(hidden)]
    fn erase(self) -> Closure;
}

macro_rules! host_functions {
    ($($type:ident $name:ident)*) => {
        impl<Body, $($type: Primitive,)* R: ReturnType> HostFunction<fn($($type),*) -> R> for Body
        where
            Body: Fn(&Caller<'_>, $($type),*) -> Result<R, HostError> + Send + Sync + 'static,
        {
            #[allow(unused_variables, unused_mut)]
            fn erase(self) -> Closure {
                Box::new(move |caller, mut arguments| {
                    $(let $name = $type::from_word(arguments.next($type::TYPE.class()));)*
                    Ok(self(caller, $($name),*)?.into_result_word())
                })
            }
        }
    };
}

for_each_arity!(host_functions);
