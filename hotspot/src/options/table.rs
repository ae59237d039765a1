//! The one list of the options.

use super::{Crash, DumpLevels, FailureAction, GraphTarget, Options};
use crate::{Effort, Stress};
use sargasso_java::MethodFilter;
use sargasso_phases::inlining::POLICIES;
use sargasso_view::Format;
use std::str::FromStr;
use std::time::Duration;

type Setter = fn(&mut Options, &str) -> Result<(), String>;

/// An option.
pub struct Definition {
    /// Its name, without a prefix.
    pub name: &'static str,
    /// What its value looks like.
    pub form: &'static str,
    /// Its value unless one is given, or empty.
    pub default: &'static str,
    /// What it does, in whole sentences.
    pub meaning: &'static str,
    /// Whether Graal has it too, so that it also answers to Graal's prefixes.
    pub is_graals_too: bool,
    /// Whether it bears on what a compilation gives, so that a replay needs it.
    pub(super) shapes_code: bool,
    pub(super) set: Setter,
}

const fn ours(name: &'static str, form: &'static str, meaning: &'static str, set: Setter) -> Definition {
    Definition { name, form, default: "", meaning, is_graals_too: false, shapes_code: false, set }
}

const fn graals(name: &'static str, form: &'static str, meaning: &'static str, set: Setter) -> Definition {
    Definition { is_graals_too: true, ..ours(name, form, meaning, set) }
}

impl Definition {
    const fn by_default(self, default: &'static str) -> Self {
        Self { default, ..self }
    }

    const fn shaping_code(self) -> Self {
        Self { shapes_code: true, ..self }
    }
}

/// All options.
pub const OPTIONS: &[Definition] = &[
    graals(
        "ShowConfiguration",
        "none|info",
        "Prints one line to standard error when the JVM has loaded Sargasso.",
        |options, value| choice(value, [("none", false), ("info", true), ("verbose", true)]).map(|it| options.show_configuration = it),
    )
    .by_default("none"),
    graals(
        "CompilerConfiguration",
        "community|economy",
        "With `economy`, only small methods are inlined and few phases run, so compiling is quick and the code slower.",
        |options, value| {
            choice(value, [("community", Effort::Full), ("economy", Effort::Economy)]).map(|it| options.effort = it)
        },
    )
    .by_default("community"),
    ours(
        "MaxCompilationMemory",
        "BYTES[k|m|g]",
        "The most memory that a compiler thread may hold. A method that passes this or the next two is tried with less \
         inlining, then in economy, and then refused.",
        |options, value| size(value).map(|it| options.budget.memory = it),
    )
    .by_default("256m").shaping_code(),
    ours(
        "MaxCompilationNodes",
        "NUMBER",
        "The most nodes that a graph may have.",
        |options, value| number(value, "a whole number").map(|it| options.budget.nodes = it),
    )
    .by_default("200000").shaping_code(),
    ours(
        "MaxCompilationTime",
        "SECONDS",
        "The longest that one try at a method may take, in elapsed time.",
        |options, value| {
            let time = value.trim_end_matches('s').parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
            options.budget.time = time.ok_or_else(|| format!("takes a number of seconds, not `{}`", value.escape_debug()))?;
            Ok(())
        },
    )
    .by_default("30").shaping_code(),
    graals(
        "CompilationFailureAction",
        "Silent|Print|Diagnose|ExitVM",
        "What is done when the compiler fails, besides refusing the method. `Print` prints a line. `Diagnose` also compiles \
         again, and leaves an archive under DumpPath with the error, the graphs and a replay file. `ExitVM` then ends the process.",
        |options, value| {
            use FailureAction::*;
            choice(value, [("Silent", Silent), ("Print", Print), ("Diagnose", Diagnose), ("ExitVM", ExitVM)]).map(|it| options.failure_action = it)
        },
    )
    .by_default("Silent"),
    graals(
        "MaxCompilationProblemsPerAction",
        "NUMBER",
        "After so many failures `Diagnose` becomes `Print`, and after as many more `Silent`. With 0 it never does.",
        |options, value| number(value, "a whole number").map(|it| options.problems_per_action = it),
    )
    .by_default("2"),
    ours(
        "RecordForReplay",
        "METHODS",
        "Leaves a file under DumpPath for each compilation of these methods, for `sargasso replay`.",
        |options, value| methods(value).map(|it| options.record_for_replay = Some(it)),
    ),
    ours(
        "Statistics",
        "true",
        "At exit, prints to standard error the requests, installs, refusals by reason, bytecodes and time by phase.",
        |options, value| switch(value).map(|it| options.statistics = it),
    ),
    graals(
        "Dump",
        ":LEVEL",
        "Dumps the graphs of each compilation. Level 1, the default, has those after parsing, inlining and each suite; \
         2 has each that a phase has changed; 3 and above have all. `PHASE:LEVEL` is for the phases with that in their \
         name, and `~PHASE` leaves them out. A page has all phases at any level.",
        |options, value| DumpLevels::parse(value).map(|it| options.dump = it),
    ),
    graals(
        "DumpPath",
        "FOLDER",
        "Where dumps go, one file for each compilation. By default that is a new folder in `sargasso_dumps`, or in \
         `graal_dumps` if Dump is given under one of Graal's prefixes.",
        |options, value| not_empty(value).map(|it| options.dump_path = Some(it.into())),
    ),
    ours(
        "DumpFormat",
        "bgv|html|text",
        "Dumps for IGV and Seafoam, as a page with the phase viewer, or as graph text.",
        |options, value| {
            let formats = [("bgv", Format::Bgv), ("html", Format::Html), ("text", Format::Text)];
            choice(value, formats).map(|it| options.dump_format = it)
        },
    )
    .by_default("bgv"),
    graals(
        "PrintGraph",
        "File|Network|Disable",
        "Where BGV goes: to files, to IGV, or nowhere. If IGV does not listen, there is one warning, and files are written.",
        |options, value| {
            use GraphTarget::*;
            choice(value, [("File", File), ("Network", Network), ("Disable", Disable)]).map(|it| options.graph_target = it)
        },
    )
    .by_default("File"),
    graals("PrintGraphHost", "HOST", "The machine that IGV runs on.", |options, value| {
        not_empty(value).map(|it| options.graph_host = it.to_owned())
    })
    .by_default("127.0.0.1"),
    graals("PrintGraphPort", "PORT", "The port that IGV listens on.", |options, value| {
        number(value, "a port's number").map(|it| options.graph_port = it)
    })
    .by_default("4445"),
    graals(
        "MethodFilter",
        "METHODS",
        "Dumps and traces only these methods, with commas between them: `put`, `HashMap.put`, `java.util.*.put*` or \
         `put(int;String)`. A leading `~` excludes.",
        |options, value| methods(value).map(|it| options.method_filter = Some(it)),
    ),
    graals(
        "TraceInlining",
        "true",
        "Prints each compilation's calls to standard error, as a tree with what was decided of each and why.",
        |options, value| switch(value).map(|it| options.trace_inlining = it),
    ),
    ours("InliningPolicy", "exploring|greedy|frugal|everything|intrinsics", "What decides which calls are inlined.", |options, value| {
        choice(value, POLICIES.map(|policy| policy.0).into_iter().zip(0..)).map(|it| options.inlining_policy = it)
    })
    .by_default("exploring").shaping_code(),
    ours(
        "DisablePhases",
        "PHASES",
        "Leaves out these optional phases, such as `inline,analyze-escapes`. Intrinsics stay.",
        |options, value| {
            options.disabled_phases = list(value);
            Ok(())
        },
    ).shaping_code(),
    ours("Verify", "true", "Verifies the graph after each phase. Debug builds always do.", |options, value| {
        switch(value).map(|it| options.verify = it)
    }).shaping_code(),
    ours(
        "CheckAllocation",
        "true",
        "Proves each register allocation and reference map. Debug builds always do.",
        |options, value| switch(value).map(|it| options.check_allocation = it),
    ).shaping_code(),
    ours(
        "CheckReplay",
        "true",
        "Compiles each method again from a recording of the VM's answers, and refuses it unless the code is the same.",
        |options, value| switch(value).map(|it| options.check_replay = it),
    ),
    ours(
        "Stress",
        "guards,registers,inlining,phases|all",
        "Makes rare paths common: `guards` deoptimizes at random, `registers` leaves the allocator few, `inlining` \
         inlines everything, and `phases` skips one optional phase in four.",
        |options, value| Stress::parse(&list(value)).map(|it| options.stress = it),
    ).shaping_code(),
    ours("StressSeed", "NUMBER", "What the random choices of Stress start from.", |options, value| {
        number(value, "a whole number").map(|it| options.stress_seed = it)
    })
    .by_default("0").shaping_code(),
    graals(
        "CrashAt",
        "METHODS[:Bailout]",
        "Panics on purpose when compiling these methods, or with `:Bailout` refuses them.",
        |options, value| {
            let plain = value.strip_suffix(":Bailout").or(value.strip_suffix(":PermanentBailout"));
            let crash = if plain.is_some() { Crash::Bailout } else { Crash::Panic };
            methods(plain.unwrap_or(value)).map(|it| options.crash_at = Some((it, crash)))
        },
    ).shaping_code(),
];

fn switch(value: &str) -> Result<bool, String> {
    if value.is_empty() { Ok(true) } else { choice(value, [("true", true), ("false", false)]) }
}

fn choice<T>(value: &str, choices: impl IntoIterator<Item = (&'static str, T)>) -> Result<T, String> {
    let (mut names, mut meanings): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
    let Some(index) = names.iter().position(|name| name.eq_ignore_ascii_case(value)) else {
        let last = names.pop().unwrap_or_default();
        return Err(format!("takes {} or {last}, not `{}`", names.join(", "), value.escape_debug()));
    };
    Ok(meanings.swap_remove(index))
}

fn number<T: FromStr>(value: &str, expected: &str) -> Result<T, String> {
    value.parse().map_err(|_| format!("takes {expected}, not `{}`", value.escape_debug()))
}

fn not_empty(value: &str) -> Result<&str, String> {
    Some(value).filter(|value| !value.is_empty()).ok_or_else(|| "needs a value".to_owned())
}

fn methods(value: &str) -> Result<MethodFilter, String> {
    not_empty(value).map(MethodFilter::new)
}

fn list(value: &str) -> Vec<String> {
    value.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

/// A number of bytes as the JVM's own flags take it.
fn size(value: &str) -> Result<usize, String> {
    let digits = value.trim_end_matches(char::is_alphabetic);
    let unit = ["", "k", "m", "g"]
        .iter()
        .position(|unit| value[digits.len()..].trim_end_matches(['b', 'B']).eq_ignore_ascii_case(unit));
    let bytes =
        digits.trim().parse::<usize>().ok().zip(unit).and_then(|(count, unit)| count.checked_mul(1 << (10 * unit)));
    bytes.ok_or_else(|| format!("takes a size such as 256m, not `{}`", value.escape_debug()))
}
