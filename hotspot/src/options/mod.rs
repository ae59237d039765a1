//! The options, which users give as system properties: `-Dsargasso.Statistics=true`.

mod levels;
mod table;

pub use levels::DumpLevels;
pub use table::{Definition, OPTIONS};

use crate::{Effort, Stress, Unsupported};
use sargasso_ir::Budget;
use sargasso_java::MethodFilter;
use sargasso_phases::inlining::{self, Policy};
use sargasso_view::Format;
use std::path::PathBuf;

const PREFIX: &str = "sargasso.";
/// Graal's prefixes, the older first. Of an option that is given under several prefixes, the last here counts, and
/// [`PREFIX`] more than either.
const GRAALS_PREFIXES: [&str; 2] = ["graal.", "jdk.graal."];
/// How alike a name must be to an option's, from 0 to 1, for that to be suggested.
const SIMILAR: f64 = 0.8;

/// Where graphs in BGV go.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum GraphTarget {
    /// Into files.
    #[default]
    File,
    /// To IGV, or else into files.
    Network,
    /// Nowhere.
    Disable,
}

/// What is done when the compiler fails. Each does what those before it do.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum FailureAction {
    /// The method is refused.
    #[default]
    Silent,
    /// A line says so.
    Print,
    /// It is compiled again, which leaves an archive.
    Diagnose,
    /// The process ends.
    ExitVM,
}

/// How a compilation is ended on purpose.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Crash {
    /// As by a fault of the compiler's.
    Panic,
    /// As by a method that cannot be compiled.
    Bailout,
}

/// What the user has asked for. [`OPTIONS`] says what each means.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Options {
    pub statistics: bool,
    pub dump: Option<DumpLevels>,
    /// Whether `Dump` was given under one of Graal's prefixes.
    pub dumps_as_graal: bool,
    pub dump_path: Option<PathBuf>,
    pub dump_format: Format,
    pub graph_target: GraphTarget,
    pub graph_host: String,
    pub graph_port: u16,
    pub method_filter: Option<MethodFilter>,
    pub trace_inlining: bool,
    /// The index of the inlining policy among the standard ones.
    inlining_policy: usize,
    pub stress: Stress,
    pub stress_seed: u64,
    pub disabled_phases: Vec<String>,
    pub verify: bool,
    pub check_allocation: bool,
    pub check_replay: bool,
    pub crash_at: Option<(MethodFilter, Crash)>,
    pub show_configuration: bool,
    pub effort: Effort,
    pub budget: Budget,
    pub failure_action: FailureAction,
    pub problems_per_action: u32,
    pub record_for_replay: Option<MethodFilter>,
    /// The options that were given and that a replay needs, as properties.
    pub shaping: Vec<(String, String)>,
    /// The properties under Graal's prefixes that mean nothing here.
    pub ignored: Vec<String>,
}

impl Options {
    /// Reads the options among the system properties.
    ///
    /// # Errors
    /// For an unknown option, or a value that does not suit its option.
    pub fn parse(properties: &[(String, String)]) -> Result<Self, Unsupported> {
        let mut options = Self::default();
        for option in OPTIONS.iter().filter(|option| !option.default.is_empty()) {
            (option.set)(&mut options, option.default).expect("a default suits its option");
        }
        for prefix in GRAALS_PREFIXES.into_iter().chain([PREFIX]) {
            for (key, value) in properties {
                key.strip_prefix(prefix).map_or(Ok(()), |name| options.set(prefix, name, value.trim()))?;
            }
        }
        Ok(options)
    }

    fn set(&mut self, prefix: &str, name: &str, value: &str) -> Result<(), Unsupported> {
        let (is_graals, key) = (prefix != PREFIX, format!("-D{prefix}{}", name.escape_debug()));
        match OPTIONS.iter().find(|option| option.name == name && (option.is_graals_too || !is_graals)) {
            Some(option) => {
                (option.set)(self, value).map_err(|problem| Unsupported(format!("{key} {problem}.")))?;
                self.shaping.extend(option.shapes_code.then(|| (format!("{PREFIX}{name}"), value.to_owned())));
            }
            None if is_graals => self.ignored.push(key),
            None => return Err(Unsupported(format!("Sargasso has no option {key}; {}.", advice_on(name)))),
        }
        if name == "Dump" {
            self.dumps_as_graal = is_graals;
        }
        Ok(())
    }

    /// Whether a property is an option that bears on what a compilation gives.
    pub(crate) fn shapes_code(key: &str) -> bool {
        OPTIONS.iter().any(|option| option.shapes_code && key.strip_prefix(PREFIX) == Some(option.name))
    }

    /// What decides which calls are inlined. The parser inlines too, so it is not enough to leave the phase out.
    pub(crate) fn policy(&self, may_inline: bool, effort: Effort) -> &'static dyn Policy {
        match () {
            () if !may_inline || self.disabled_phases.iter().any(|phase| phase == "inline") => {
                &inlining::IntrinsicsOnly
            }
            () if effort > Effort::Full => &inlining::Frugal,
            () if self.stress.inlining => &inlining::Everything,
            () => inlining::POLICIES[self.inlining_policy].1,
        }
    }
}

fn advice_on(unknown: &str) -> String {
    let likeness = |option: &Definition| strsim::jaro_winkler(&option.name.to_lowercase(), &unknown.to_lowercase());
    match OPTIONS.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|best| likeness(best) >= SIMILAR) {
        Some(best) => format!("the closest is -D{PREFIX}{}", best.name),
        None => "`sargasso options` lists those that it has".to_owned(),
    }
}
