//! HotSpot as a host: what it takes to compile a method for JDK 25 and hand it over.
//!
//! Nothing here touches a JVM. Every answer comes through [`Vm`], so a compilation can be recorded and run again
//! without one.

mod attempt;
mod config;
mod dumps;
mod failures;
mod flags;
mod install;
mod intrinsics;
mod jit;
mod lowering;
mod metadata;
mod options;
mod recording;
mod replay;
mod runtime;
mod shapes;
mod statistics;
mod stress;
mod stubs;
mod vm;
mod watcher;

pub use attempt::{Effort, Installed};
pub use config::{Unsupported, VmConfiguration};
pub use jit::{Jit, MemoryMeter, Outcome, Task};
pub use options::{Crash, Definition, DumpLevels, FailureAction, GraphTarget, OPTIONS, Options};
pub use recording::{Recorder, Replay};
pub use replay::{MAX_REPLAY_SIZE, Recording, Repetition, ReplayError};
pub use stress::{STRESS_COUNTERS, Stress};
pub use vm::{Address, Answer, Installation, Question, Vm};
