//! Shows people what the compiler did.
//!
//! A [`Snapshot`] is a graph at one moment, which can be written as text, DOT or SVG. A [`Dump`] has one for each phase
//! of a compilation, with the times, the inlining and the machine code, and can be written as text, as an HTML page, or
//! as BGV for IGV and Seafoam. Both know node kinds only by their derived shapes, so yours need no code here.

mod bgv;
mod dot;
mod dump;
mod files;
mod html;
mod layout;
mod picture;
mod snapshot;
mod style;
mod svg;

pub use dump::{Detail, Dump, Format, Step, UnknownStep};
pub use files::save_new;
pub use picture::Show;
pub use snapshot::Snapshot;
