//! The node for what only a JVM's runtime can do.

use sargasso_ir::{Data, Effects, Graph, InferStamp, Location, Memory, Node, NodeId, NodeList, Stamp};

/// What a [`RuntimeOperation`] does, with its arguments.
#[derive(Data, Clone, Copy, PartialEq, Eq, Debug)]
pub enum Operation {
    /// Makes a `NullPointerException`.
    NewNullPointer,
    /// Makes an `ArrayIndexOutOfBoundsException` for an index and a length.
    NewOutOfBounds,
    /// Makes a `ClassCastException` for the type words of an object and of its cast.
    NewClassCast,
    /// Makes an `ArrayStoreException` for the type word of an object.
    NewArrayStore,
    /// Makes the `ArithmeticException` of a division by zero.
    NewDivisionByZero,
    /// Makes a `NegativeArraySizeException` for a length.
    NewNegativeSize,
    /// Allocates nested arrays, for a type word and lengths that are not negative.
    NewMultiArray,
    /// Registers an object for finalization, if its class has a finalizer.
    RegisterFinalizer,
    /// Gives 1 if the class with this type word is initialized, or this thread is initializing it, and else 0.
    IsInitialized,
    /// Gives the remainder of two floats.
    FloatRemainder,
}

/// An operation of the JVM's runtime. The host lowers it.
#[derive(Node, Clone, Copy)]
#[node(fixed, stamp, memory)]
pub struct RuntimeOperation {
    /// Where to resume, for one that is a safepoint. It also gives an exception its stack trace.
    #[input(state)]
    pub state: Option<NodeId>,
    /// The arguments.
    #[input]
    pub arguments: NodeList,
    /// The operation.
    pub operation: Operation,
    /// The result's stamp.
    pub result: Stamp,
}

impl InferStamp for RuntimeOperation {
    fn stamp(&self, _: &Graph<'_>) -> Stamp {
        self.result
    }
}

impl Memory for RuntimeOperation {
    fn effects(&self) -> Effects {
        match self.operation {
            // What an initializer has written must not be read before it is known to have ended.
            Operation::RegisterFinalizer | Operation::IsInitialized => Effects::ANY,
            _ => Effects { reads: Location::Any, kills: Location::None },
        }
    }
}
