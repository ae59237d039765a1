//! Handles of functions: defining them, and calling them.

use crate::activation::{self, Outgoing};
use crate::cycles::Handle;
use crate::definition::{Body, Definition, Origin};
use crate::host::{Closure, result_word};
use crate::slot::Slot;
use crate::{CallError, Caller, Code, Error, HostError, HostFunction, Pinned, compile};
use sargasso_frontend::*;
use sargasso_ir::Scalar;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;

/// Stands for a signature that is known only at run time.
pub enum Dynamic {}

/// A function that Rust and compiled code can call, and that can be defined anew at any time. `F` is its type, such as
/// `fn(i64) -> f64`.
///
/// Its clones are the same function. It is freed when no handle is left and no code can call it, and a replaced
/// definition when no thread has a frame of it.
pub struct Function<F = Dynamic> {
    handle: Arc<Handle>,
    signature: PhantomData<fn() -> F>,
}

impl<F> Function<F> {
    pub(crate) fn new(slot: Slot) -> Self {
        Self { handle: Arc::new(Handle::new(slot)), signature: PhantomData }
    }

    #[inline]
    pub(crate) fn slot(&self) -> &Arc<Slot> {
        self.handle.slot()
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.slot().name
    }

    /// Its signature.
    pub fn signature(&self) -> &Signature {
        &self.slot().signature
    }

    /// The same function without its type.
    pub fn dynamic(&self) -> Function {
        Function { handle: self.handle.clone(), signature: PhantomData }
    }

    /// The same function with a type.
    ///
    /// # Errors
    /// If that is not its signature.
    pub fn typed<G: FunctionType>(&self) -> Result<Function<G>, Error> {
        let (actual, wanted) = (self.signature(), Signature::of::<G>());
        if *actual != wanted {
            return Err(Error::Signature { function: self.name().to_owned(), actual: actual.clone(), wanted });
        }
        Ok(Function { handle: self.handle.clone(), signature: PhantomData })
    }

    /// Compiles what `body` builds. Calls that begin from then on run it; those that are running finish in the old
    /// code.
    ///
    /// # Errors
    /// The first mistake in building it, or what stopped the compiler.
    #[track_caller]
    pub fn define(&self, body: impl FnOnce(&FunctionBuilder<'_, '_>)) -> Result<Code, Error> {
        self.define_with_log(self.speculation_log(), body)
    }

    /// As [`Function::define`], with another function's log. An entry into a running loop should share its function's.
    ///
    /// # Errors
    /// As [`Function::define`].
    #[track_caller]
    pub fn define_with_log(
        &self,
        log: &SpeculationLog,
        body: impl FnOnce(&FunctionBuilder<'_, '_>),
    ) -> Result<Code, Error> {
        let (caller, mut body) = (Location::caller(), Some(body));
        let mut build_once = |b: &FunctionBuilder<'_, '_>| body.take().into_iter().for_each(|body| body(b));
        Ok(self.slot().install(compile::from_builder(self.slot(), log, caller, &mut build_once)?))
    }

    /// Makes calls run a closure, such as your interpreter, with arguments of any signature.
    ///
    /// # Errors
    /// If the system has no memory for code.
    pub fn define_host_dynamic(
        &self,
        closure: impl Fn(&Caller<'_>, &[Scalar]) -> Result<Option<Scalar>, HostError> + Send + Sync + 'static,
    ) -> Result<Code, Error> {
        let (name, signature) = (self.slot().name.clone(), self.slot().signature.clone());
        self.install_closure(Box::new(move |caller, arguments| {
            result_word(closure(caller, &arguments.scalars(&signature))?, &name, &signature)
        }))
    }

    fn install_closure(&self, closure: Closure) -> Result<Code, Error> {
        Ok(self.slot().install(Definition::new(self.slot(), Body::Host(closure), Origin::default(), &[])?))
    }

    /// Its definition at this moment.
    pub fn code(&self) -> Option<Code> {
        self.slot().definition.lock().clone().map(Code)
    }

    /// The guesses that have failed in its definitions.
    pub fn speculation_log(&self) -> &SpeculationLog {
        &self.slot().log
    }

    /// What stands for it in an indirect call that begins while it is alive. This is not the address of code.
    pub fn pointer(&self) -> *const u8 {
        std::ptr::with_exposed_provenance(self.slot().pointer() as usize)
    }

    /// Calls it with arguments whose classes are checked now. A type that is narrower than 32 bits is an `I32`, of
    /// which only the low bits count.
    ///
    /// # Safety
    /// As for `call`.
    ///
    /// # Errors
    /// If the arguments do not fit, or the call fails.
    pub unsafe fn call_dynamic(
        &self,
        pinned: Option<&mut Pinned>,
        arguments: &[Scalar],
    ) -> Result<Option<Scalar>, CallError> {
        let (signature, name) = (self.signature(), self.name());
        if !arguments.iter().map(|argument| argument.class()).eq(signature.parameters.iter().map(|ty| ty.class())) {
            return Err(CallError::Signature(format!("`{name}` is {signature}, and so cannot take {arguments:?}")));
        }
        let result = signature.result.map(Type::class);
        // SAFETY: the arguments fit, and the caller vouches for the rest.
        let word = unsafe { activation::call(self.slot(), &mut Outgoing::of(arguments), result, pinned) };
        word.map(|word| signature.result.map(|ty| ty.scalar(word))).map_err(|failure| failure.raise())
    }
}

impl<F: FunctionType> Function<F> {
    /// Makes calls run a closure, such as your interpreter.
    ///
    /// # Errors
    /// If the system has no memory for code.
    pub fn define_host(&self, closure: impl HostFunction<F>) -> Result<Code, Error> {
        self.install_closure(closure.erase())
    }
}

macro_rules! typed_calls {
    ($($type:ident $name:ident)*) => {
        #[allow(clippy::too_many_arguments)]
        impl<$($type: Primitive,)* R: ReturnType> Function<fn($($type),*) -> R> {
            /// Calls it. Inside a closure that compiled code has called, it shares that code's pinned registers;
            /// elsewhere they start as null. A panic of a closure that it calls goes on from here.
            ///
            /// # Safety
            /// With these arguments, the code and all that it calls access only memory that they may, call C functions
            /// as those demand, and keep every promise that was made to the builder.
            ///
            /// # Errors
            /// If something was thrown, a closure or a check has failed, or the code has deoptimized without a handler.
            #[inline]
            pub unsafe fn call(&self, $($name: $type),*) -> Result<R, CallError> {
                // SAFETY: the caller vouches for it.
                unsafe { self.send(None, $($name),*) }
            }

            /// Calls it with these pinned registers, which it may change.
            ///
            /// # Safety
            /// As for `call`.
            ///
            /// # Errors
            /// As for `call`.
            #[inline]
            pub unsafe fn call_pinned(&self, pinned: &mut Pinned, $($name: $type),*) -> Result<R, CallError> {
                // SAFETY: the caller vouches for it.
                unsafe { self.send(Some(pinned), $($name),*) }
            }

            #[inline(always)]
            unsafe fn send(&self, pinned: Option<&mut Pinned>, $($name: $type),*) -> Result<R, CallError> {
                let mut outgoing = Outgoing::new();
                $(outgoing.push($type::TYPE.class(), $name.to_word());)*
                // SAFETY: the handle's type is the signature, and the caller vouches for the rest.
                let word = unsafe { activation::call(self.slot(), &mut outgoing, R::TYPE.map(Type::class), pinned) };
                word.map(R::from_result_word).map_err(|failure| failure.raise())
            }
        }
    };
}

for_each_arity!(typed_calls);

impl<F> Clone for Function<F> {
    fn clone(&self) -> Self {
        Self { handle: self.handle.clone(), signature: PhantomData }
    }
}

impl<F> Callable for Function<F> {
    fn callee(&self) -> Arc<dyn Callee> {
        self.slot().clone()
    }
}

impl<F> std::fmt::Debug for Function<F> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`: {}", self.name(), self.signature())
    }
}
