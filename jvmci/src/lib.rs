//! `libjvmcicompiler.so`: the library that a stock JDK 25 loads as its top-tier compiler.
//!
//! HotSpot expects a second Java VM in this library, and talks to it through JNI. [`jni`] poses as that VM, [`upcalls`]
//! stands in for its Java code, and [`live`] puts the compiler's questions to HotSpot. Nothing here compiles.

// All of this crate is the edge to C++.
#![allow(unsafe_code)]

mod handles;
mod jni;
mod live;
mod memory;
mod natives;
mod startup;
mod truffle;
mod upcalls;
