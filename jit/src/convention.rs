//! What follows from the processor's back end.

use crate::machine::Native;
use sargasso_backend::{CallingConvention, Machine, Register};

pub const CONVENTION: CallingConvention = Native::C_CONVENTION;
/// It holds the exception on the way to a handler, and the definition or the gate on the way into an exit.
pub const CARRIER: Register = Native::CARRIER;
