//! Compiles functions ahead of time, into an ELF object for a C linker. Embedders reach it through the `sargasso`
//! crate, whose tests cover it.

mod elf;
mod linking;
mod needs;
mod object_file;

pub use object_file::{ObjectFile, Symbol};

use sargasso_compiler::CompileError;
use sargasso_frontend::{BuildError, SourceLine};
use sargasso_ir::text::ParseError;

/// A processor that runs Linux. Any can be compiled for on any host.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Target {
    /// x86-64-v2, which has SSE4.2 and POPCNT.
    X86_64,
    /// x86-64-v3, which adds AVX2, BMI and FMA.
    X86_64V3,
    /// ARMv8.0.
    AArch64,
}

impl Target {
    /// The least target that this program's own processor is.
    pub const HOST: Self = if cfg!(target_arch = "aarch64") { Self::AArch64 } else { Self::X86_64 };
}

impl std::str::FromStr for Target {
    type Err = String;

    /// Reads a processor's name, or a Linux target triple.
    fn from_str(name: &str) -> Result<Self, String> {
        let processor = ["-unknown-linux-gnu", "-linux-gnu"].iter().find_map(|system| name.strip_suffix(system));
        match &*processor.unwrap_or(name).to_lowercase().replace('_', "-") {
            "x86-64" | "x86-64-v2" | "x64" | "amd64" => Ok(Self::X86_64),
            "x86-64-v3" => Ok(Self::X86_64V3),
            "aarch64" | "a64" | "arm64" => Ok(Self::AArch64),
            _ => Err(format!("there is no target `{name}`; there are: x86_64, x86-64-v3, aarch64")),
        }
    }
}

/// Why something was not compiled. The [`ObjectFile`] stays usable.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The builder was used wrongly, in the function with this name.
    #[error("in `{0}`: {1}")]
    Build(String, BuildError),
    /// Graph text is wrong, or needs the JIT.
    #[error(transparent)]
    Parse(#[from] ParseError),
    /// The function with this name needs the JIT, because of a call of the builder.
    #[error("in `{function}`: {line}: {problem}")]
    NeedsJit {
        /// The function's name.
        function: String,
        /// The call.
        line: SourceLine,
        /// What it needs.
        problem: String,
    },
    /// The compiler gave up on the function with this name.
    #[error("in `{0}`: {1}")]
    Compile(String, Box<CompileError>),
    /// The symbol with this name cannot be declared or defined so.
    #[error("the symbol {0:?} {1}")]
    Symbol(String, String),
}

/// `unwrap`, and a `main` that returns the error, show the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
