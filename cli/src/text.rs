//! The commands that take a file of graph text.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use sargasso::aot::{ObjectFile, Target};
use sargasso::ir::text::MAX_SIZE;
use sargasso::phases::{Suite, suites};
use sargasso::testing::Pipeline;
use sargasso::{Function, Jit, Options, Scalar, Type};
use std::io::{self, Read, Write};
use std::path::PathBuf;

#[derive(Args)]
pub struct Input {
    /// The file, or - for standard input
    pub file: PathBuf,
}

impl Input {
    /// Gives `body` the text, and names the file in any error.
    pub fn with<T>(&self, body: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        self.read().and_then(|text| body(&text)).with_context(|| self.file.display().to_string())
    }

    fn read(&self) -> Result<String> {
        let source: Box<dyn Read> = if self.file.as_os_str() == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(std::fs::File::open(&self.file)?)
        };
        // The reader refuses one byte more than its limit.
        Ok(io::read_to_string(source.take(MAX_SIZE as u64 + 1))?)
    }
}

#[derive(Args)]
pub struct Opt {
    #[command(flatten)]
    input: Input,
    /// The phases in order, with commas between them. `high`, `mid`, `low`, `all` and `economy` are the suites
    #[arg(short, long, value_delimiter = ',', default_value = "high")]
    phases: Vec<String>,
}

impl Opt {
    pub fn execute(&self) -> Result<()> {
        let append = |suite: Suite, name: &String| suites::named(name.trim()).map(|next| suite.then(next));
        let suite = self.phases.iter().try_fold(Suite::default(), append)?;
        let text = self.input.with(|text| Ok(Pipeline::new(suite).run(text)?))?;
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}

#[derive(Args)]
pub struct Compile {
    #[command(flatten)]
    input: Input,
    /// x86_64, x86-64-v3 or aarch64 [default: this machine's processor]
    #[arg(short, long)]
    target: Option<Target>,
    /// The object file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl Compile {
    pub fn execute(&self) -> Result<()> {
        let is_input = same_file::is_same_file(&self.input.file, &self.output).unwrap_or(false);
        ensure!(!is_input, "the output would overwrite {}", self.input.file.display());
        let mut object = ObjectFile::new(self.target.unwrap_or(Target::HOST));
        self.input.with(|text| Ok(object.load(text)?))?;
        std::fs::write(&self.output, object.finish()).with_context(|| format!("cannot write {}", self.output.display()))
    }
}

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Run {
    #[command(flatten)]
    input: Input,
    /// The function's arguments: numbers, or `null` for a reference
    arguments: Vec<String>,
    /// The function to call [default: `main`, or else the first]
    #[arg(short, long)]
    function: Option<String>,
    /// Interprets the graphs, and checks each value against its stamp
    #[arg(long)]
    interpret: bool,
    /// Prints the function's machine code instead of calling it
    #[arg(long, conflicts_with_all = ["interpret", "arguments"])]
    disassemble: bool,
}

impl Run {
    pub fn execute(&self) -> Result<()> {
        let jit = Jit::with_options(Options::default().interpret(self.interpret))?;
        let function = self.input.with(|text| self.choose(&jit.load(text, &[])?))?;
        if let Some(code) = function.code().filter(|_| self.disassemble) {
            return Ok(io::stdout().write_all(code.disassemble().as_bytes())?);
        }
        let (name, signature, count) = (function.name(), function.signature(), self.arguments.len());
        ensure!(count == signature.parameters.len(), "`{name}` is {signature}, and so cannot take {count} arguments");
        let parse =
            |(text, &ty): (&String, _)| parse_argument(text, ty).with_context(|| format!("`{text}` is no {ty}"));
        let arguments = self.arguments.iter().zip(&signature.parameters).map(parse).collect::<Result<Vec<_>>>()?;
        // SAFETY: the user has asked for this program to be run, and answers for it as for any other.
        #[allow(unsafe_code)]
        let result = unsafe { function.call_dynamic(None, &arguments) }?;
        Ok(result.map_or(Ok(()), |result| writeln!(io::stdout(), "{result}"))?)
    }

    fn choose(&self, functions: &[Function]) -> Result<Function> {
        let named = functions.iter().find(|function| function.name() == self.function.as_deref().unwrap_or("main"));
        let Some(function) = named.or(functions.first().filter(|_| self.function.is_none())) else {
            let names: Vec<_> = functions.iter().map(Function::name).collect();
            bail!(
                "there is no function `{}`; there are: {}",
                self.function.as_deref().unwrap_or_default(),
                names.join(", ")
            );
        };
        Ok(function.clone())
    }
}

/// An integer may be written as signed or as unsigned.
fn parse_argument(text: &str, ty: Type) -> Option<Scalar> {
    match ty {
        Type::I32 => text.parse().or_else(|_| text.parse().map(u32::cast_signed)).ok().map(Scalar::I32),
        Type::I64 => text.parse().or_else(|_| text.parse().map(u64::cast_signed)).ok().map(Scalar::I64),
        Type::F32 => text.parse().ok().map(Scalar::F32),
        Type::F64 => text.parse().ok().map(Scalar::F64),
        _ => (text == "null").then_some(Scalar::Reference(0)),
    }
}
