//! `sargasso graph`: compiles one function with no JVM, and shows what became of it.

mod java;
mod model;
mod text;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum, ValueHint};
use sargasso::ir::text::print_file;
use sargasso::phases::inlining::POLICIES;
use sargasso::view::{Dump, Show};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

/// How many candidates an error lists.
const MAX_CANDIDATES: usize = 40;

const EXAMPLES: &str = "\
Examples:
  sargasso graph Foo.java Foo.add                      the optimized graph, as text
  sargasso graph Foo.java Foo.add --after parse -o add.svg
  sargasso graph app.jar 'Foo.add(int, int)' -o add.html  every phase, in a page that needs no server
  sargasso graph String.hashCode -o hash.bgv           a method of the JDK, for IGV or Seafoam
  sargasso graph gcd.sir gcd --format dot | dot -Tpng > gcd.png

There is no JVM here, and so no profile. From the mid suite on, objects and calls are those of a simple \
model. For HotSpot's own graphs and code, run `sargasso java -Dsargasso.Dump -Dsargasso.DumpFormat=html`.";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Scheduled graph text
    #[value(alias = "txt", alias = "sir")]
    Text,
    /// A picture for Graphviz to lay out
    #[value(alias = "gv")]
    Dot,
    /// A picture
    Svg,
    /// The phase viewer, as one page
    #[value(alias = "htm")]
    Html,
    /// A dump for IGV and Seafoam
    Bgv,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Extra {
    /// Frame states and checkpoints
    States,
    /// Pis and their anchors
    Pis,
    /// The nodes that begin and end blocks
    Ends,
    /// All of those
    All,
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Graph {
    /// A .java file, a class file, a folder of classes, a jar, or graph text (- is standard input). A method of the
    /// JDK needs none
    #[arg(value_hint = ValueHint::AnyPath)]
    input: PathBuf,
    /// add, Foo.add or 'p.Foo.add(int, String)'; in graph text, a function. It can be left out if there is only one
    #[arg(value_name = "CLASS.METHOD")]
    method: Option<String>,
    /// Shows the graph after `parse`, a phase, or the suite `high`, `mid` or `low`. PHASE:2 is its second run
    /// [default: high; for bgv, every phase]
    #[arg(short, long, value_name = "PHASE", value_hint = ValueHint::Other)]
    after: Option<String>,
    /// What to write [default: by the output's extension, or else text]
    #[arg(short, long, ignore_case = true)]
    format: Option<Format>,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// More folders and jars, with colons between them. FOLDER/* is each jar in a folder
    #[arg(long, alias = "classpath", alias = "cp", value_name = "PATHS", value_delimiter = ':', value_hint = ValueHint::AnyPath)]
    class_path: Vec<String>,
    /// The nodes that a picture shows besides control and data, with commas between them
    #[arg(short, long, value_name = "NODES", value_delimiter = ',')]
    show: Vec<Extra>,
    /// What decides which Java calls are inlined
    #[arg(long, value_name = "POLICY", default_value = POLICIES[0].0, value_parser = PossibleValuesParser::new(POLICIES.map(|policy| policy.0)))]
    inlining: String,
}

impl Graph {
    pub fn execute(&self) -> Result<()> {
        let output = self.output.as_deref().filter(|path| path.as_os_str() != "-");
        let by_extension = || Format::from_str(output?.extension()?.to_str()?, true).ok();
        let format = self.format.or_else(by_extension).unwrap_or(Format::Text);
        self.check_output(output, format)?;
        let dump = if java::takes(&self.input) { java::compile(self)? } else { text::compile(self)? };
        let failure = dump.failure().map(|failure| format!("cannot compile {}: {failure}", dump.name().escape_debug()));
        let bytes = self.render(&dump, format).map_err(|error| failure.clone().map_or(error, anyhow::Error::msg))?;
        if let Some(failure) = failure.filter(|_| matches!(format, Format::Html | Format::Bgv)) {
            warn(&failure);
        }
        match output {
            Some(path) => std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display())),
            None => Ok(io::stdout().write_all(&bytes)?),
        }
    }

    fn check_output(&self, output: Option<&Path>, format: Format) -> Result<()> {
        let Some(output) = output else {
            ensure!(format != Format::Bgv || !io::stdout().is_terminal(), "BGV is binary; give a file for it with -o");
            return Ok(());
        };
        let is_output = |input: &&Path| same_file::is_same_file(input, output).unwrap_or(false);
        if let Some(input) = self.class_path.iter().map(Path::new).chain([&*self.input]).find(is_output) {
            bail!("the output would overwrite {}", input.display());
        }
        let is_image = output
            .extension()
            .is_some_and(|it| ["png", "pdf", "jpg", "jpeg", "gif"].iter().any(|own| it.eq_ignore_ascii_case(own)));
        ensure!(
            !is_image || self.format.is_some(),
            "the formats are text, dot, svg, html and bgv; Graphviz makes others of dot"
        );
        Ok(())
    }

    fn render(&self, dump: &Dump, format: Format) -> Result<Vec<u8>> {
        let shows = |extra| self.show.contains(&extra) || self.show.contains(&Extra::All);
        let show = Show { states: shows(Extra::States), pis: shows(Extra::Pis), ends: shows(Extra::Ends) };
        let (after, graph) = (self.after.as_deref(), || dump.after(self.after.as_deref().unwrap_or("high")));
        dump.after("parse")?;
        Ok(match (format, after) {
            (Format::Text, _) => print_file([graph()?.text()]).into(),
            (Format::Dot, _) => graph()?.dot(show).into(),
            (Format::Svg, _) => graph()?.svg(show).into(),
            (Format::Html, _) => dump.html_with(after, show)?.into(),
            (Format::Bgv, None) => dump.bgv()?,
            (Format::Bgv, Some(after)) => graph()?.bgv(&format!("After {after}"))?,
        })
    }
}

fn warn(problem: &str) {
    _ = writeln!(io::stderr(), "sargasso: warning: {problem}");
}

/// An error that lists what the user can choose from.
fn candidates(problem: &str, names: impl IntoIterator<Item = String>) -> anyhow::Error {
    let mut lines: Vec<_> = names.into_iter().map(|name| format!("\n  {}", name.escape_debug())).collect();
    if lines.len() > MAX_CANDIDATES {
        let more = lines.split_off(MAX_CANDIDATES).len();
        lines.push(format!("\n  and {more} more"));
    }
    anyhow::anyhow!("{problem}:{}", lines.concat())
}
