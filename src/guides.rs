//! The guides. Every example in them runs as a test.

#[doc = include_str!("../docs/embedding.md")]
pub mod embedding {}

#[doc = include_str!("../docs/nodes.md")]
pub mod nodes {}

#[doc = include_str!("../docs/phases.md")]
pub mod phases {}

#[doc = include_str!("../docs/speculation.md")]
pub mod speculation {}

#[doc = include_str!("../docs/collectors.md")]
pub mod collectors {}

#[doc = include_str!("../docs/text.md")]
pub mod text {}

#[doc = include_str!("../docs/graphs.md")]
pub mod graphs {}

#[doc = include_str!("../docs/ahead-of-time.md")]
pub mod ahead_of_time {}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
