//! The options, which users give as system properties: `-Dsargasso.Statistics=true`.

use crate::{Stress, Unsupported};
use sargasso_phases::inlining::{self, Policy};
use std::path::PathBuf;
use wildmatch::WildMatch;

const PREFIX: &str = "sargasso.";
const NAMES: &str = "Statistics, Dump, DumpPath, MethodFilter, TraceInlining, InliningPolicy, DisablePhases, Verify, \
    CheckAllocation, CheckReplay, Stress, StressSeed, CrashAt";

/// A choice of methods: patterns such as `add`, `Foo.add` or `java.util.*.put*`, with commas between them. One that
/// starts with `~` excludes.
#[derive(Clone, Debug)]
pub struct MethodFilter(Vec<Pattern>);

#[derive(Clone, Debug)]
struct Pattern {
    excludes: bool,
    class: Option<WildMatch>,
    /// Whether the class's pattern is for its whole name, with the package.
    is_qualified: bool,
    method: WildMatch,
}

impl MethodFilter {
    /// Reads a list of patterns.
    pub fn new(text: &str) -> Self {
        let pattern = |text: &str| {
            let name = text.trim_start_matches('~');
            let (class, method) = name
                .rsplit_once("::")
                .or(name.rsplit_once('.'))
                .map_or((None, name), |(class, method)| (Some(class), method));
            let is_qualified = class.is_some_and(|class| class.contains('.'));
            Pattern {
                excludes: name != text,
                class: class.map(WildMatch::new),
                is_qualified,
                method: WildMatch::new(method),
            }
        };
        Self(text.split(',').map(str::trim).filter(|text| !text.is_empty()).map(pattern).collect())
    }

    /// Whether it chooses the method `package.Class.method`. A nested class also goes by its own simple name.
    pub fn matches(&self, name: &str) -> bool {
        let (class, method) = name.rsplit_once('.').unwrap_or(("", name));
        let fits = |pattern: &&Pattern| {
            let simple_names = [class.rsplit('.').next(), class.rsplit(['.', '$']).next()].into_iter().flatten();
            let fits_class = |glob: &WildMatch| {
                if pattern.is_qualified {
                    glob.matches(class)
                } else {
                    simple_names.clone().any(|name| glob.matches(name))
                }
            };
            pattern.method.matches(method) && pattern.class.as_ref().is_none_or(fits_class)
        };
        let (excluding, including): (Vec<_>, Vec<_>) = self.0.iter().partition(|pattern| pattern.excludes);
        (including.is_empty() || including.iter().any(fits)) && !excluding.iter().any(fits)
    }
}

/// What the user has asked for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Print counts and times at exit.
    pub statistics: bool,
    /// Show each graph after each phase.
    pub dump: bool,
    /// The folder for dumps. Without one they go to standard error.
    pub dump_path: Option<PathBuf>,
    /// The methods to dump or trace.
    pub method_filter: Option<MethodFilter>,
    /// Print each compilation's calls, with what was decided of each and why.
    pub trace_inlining: bool,
    /// The index of the inlining policy among the standard ones.
    inlining_policy: usize,
    /// What is made harder than it need be.
    pub stress: Stress,
    /// What the stresses' random choices start from.
    pub stress_seed: u64,
    /// The optional phases to leave out.
    pub disabled_phases: Vec<String>,
    /// Verify the graph after each phase.
    pub verify: bool,
    /// Prove each register allocation and reference map.
    pub check_allocation: bool,
    /// Compile each method again from a recording, and compare the code.
    pub check_replay: bool,
    /// The methods at which the compiler panics on purpose.
    pub crash_at: Option<MethodFilter>,
}

impl Options {
    /// Reads the options among the system properties.
    ///
    /// # Errors
    /// For an unknown option, or a value that does not suit its option.
    pub fn parse(properties: &[(String, String)]) -> Result<Self, Unsupported> {
        let mut options = Self::default();
        for (name, value) in
            properties.iter().filter_map(|(key, value)| Some((key.strip_prefix(PREFIX)?, value.trim())))
        {
            let switch = || match value.to_lowercase().as_str() {
                "" | "true" => Ok(true),
                "false" => Ok(false),
                _ => Err(Unsupported(format!("-D{PREFIX}{name} takes true or false, not `{value}`."))),
            };
            let list =
                || Vec::from_iter(value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned));
            let wrong = |problem: String| Unsupported(format!("-D{PREFIX}{name} {problem}."));
            match name {
                "TraceInlining" => options.trace_inlining = switch()?,
                "InliningPolicy" => options.inlining_policy = policy_named(value).map_err(wrong)?,
                "Stress" => options.stress = Stress::parse(&list()).map_err(wrong)?,
                "StressSeed" => {
                    options.stress_seed =
                        value.parse().map_err(|_| wrong(format!("takes a whole number, not `{value}`")))?
                }
                "Statistics" => options.statistics = switch()?,
                // Graal's users give a level, as in `Dump=:2`. There is one.
                "Dump" => options.dump = value.starts_with(':') || switch()?,
                "DumpPath" => options.dump_path = Some(value.into()),
                "MethodFilter" => options.method_filter = Some(MethodFilter::new(value)),
                "DisablePhases" => options.disabled_phases = list(),
                "Verify" => options.verify = switch()?,
                "CheckAllocation" => options.check_allocation = switch()?,
                "CheckReplay" => options.check_replay = switch()?,
                "CrashAt" => options.crash_at = Some(MethodFilter::new(value)),
                _ => return Err(Unsupported(format!("Sargasso has no option -D{PREFIX}{name}; it has {NAMES}."))),
            }
        }
        Ok(options)
    }

    /// What decides which calls are inlined. The parser inlines too, so it is not enough to leave the phase out.
    pub(crate) fn policy(&self, may_inline: bool) -> &'static dyn Policy {
        match () {
            () if !may_inline || self.disabled_phases.iter().any(|phase| phase == "inline") => {
                &inlining::IntrinsicsOnly
            }
            () if self.stress.inlining => &inlining::Everything,
            () => POLICIES[self.inlining_policy].1,
        }
    }
}

/// The default comes first.
const POLICIES: [(&str, &dyn Policy); 4] = [
    ("exploring", &inlining::Exploring),
    ("greedy", &inlining::Greedy),
    ("everything", &inlining::Everything),
    ("intrinsics", &inlining::IntrinsicsOnly),
];

fn policy_named(name: &str) -> Result<usize, String> {
    let names = POLICIES.map(|policy| policy.0);
    let index = names.iter().position(|own| own.eq_ignore_ascii_case(name));
    index.ok_or_else(|| format!("takes one of {}, not `{name}`", names.join(", ")))
}
