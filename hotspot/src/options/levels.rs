//! The value of `Dump`, which says how much to dump of which phases.

use sargasso_view::Detail;
use wildmatch::WildMatch;

/// Terms such as `:2`, `loops:3` or `~canonicalize`, with commas between them, as Graal has them. The last term whose
/// pattern is in a phase's name gives its level, and a term without a pattern that of all other phases.
#[derive(Clone, Debug)]
pub struct DumpLevels {
    terms: Vec<(WildMatch, Detail)>,
    otherwise: Detail,
}

impl DumpLevels {
    /// Reads the terms. There are no levels if they ask for nothing.
    pub(super) fn parse(text: &str) -> Result<Option<Self>, String> {
        let mut levels = Self { terms: Vec::new(), otherwise: Detail::Nothing };
        for term in text.to_lowercase().split(',').map(str::trim).filter(|term| !term.is_empty() || text.is_empty()) {
            let (pattern, detail) = match term.split_once(':') {
                Some((pattern, level)) => (pattern.trim(), detail(level.trim())?),
                None if term == "true" => ("", Detail::Basic),
                None if term == "false" => ("", Detail::Nothing),
                None if term.parse::<u32>().is_ok() => ("", detail(term)?),
                None => term.strip_prefix('~').map_or((term, Detail::Basic), |pattern| (pattern, Detail::Nothing)),
            };
            match in_our_words(pattern) {
                "" | "*" => levels.otherwise = detail,
                glob if glob.contains(['*', '?']) => levels.terms.push((WildMatch::new(glob), detail)),
                part => levels.terms.push((WildMatch::new(&format!("*{part}*")), detail)),
            }
        }
        let wants_any = levels.terms.iter().map(|term| term.1).chain([levels.otherwise]).any(|it| it > Detail::Nothing);
        Ok(wants_any.then_some(levels))
    }

    /// The patterns that fit none of these phases.
    pub(crate) fn unknown_among(&self, phases: &[&str]) -> Vec<String> {
        let unknown = self.terms.iter().filter(|(pattern, _)| !phases.iter().any(|phase| pattern.matches(phase)));
        unknown.map(|(pattern, _)| pattern.to_string().trim_matches('*').escape_debug().to_string()).collect()
    }

    /// How much is dumped of a phase or a suite. One that a term names is dumped whenever it changes the graph.
    pub fn detail_of(&self, phase: &str) -> Detail {
        match self.terms.iter().rfind(|(pattern, _)| pattern.matches(phase)) {
            Some((_, Detail::Basic)) => Detail::Changes,
            Some(&(_, detail)) => detail,
            None => self.otherwise,
        }
    }
}

/// Our name for one of Graal's best-known scopes.
fn in_our_words(pattern: &str) -> &str {
    match pattern.trim_end_matches("phase").trim_end_matches("tier") {
        "inlining" => "inline",
        "partialescape" | "escape" => "escapes",
        "graphbuilder" | "parsing" => "parse",
        "canonicalizer" => "canonicalize",
        "conditionalelimination" => "conditions",
        other => other,
    }
}

fn detail(level: &str) -> Result<Detail, String> {
    Ok(match (level, level.parse::<u32>()) {
        (_, Ok(0)) => Detail::Nothing,
        ("" | "basic", _) | (_, Ok(1)) => Detail::Basic,
        ("info", _) | (_, Ok(2)) => Detail::Changes,
        ("verbose", _) | (_, Ok(_)) => Detail::All,
        _ => return Err(format!("takes a level such as `:2`, not `:{}`", level.escape_debug())),
    })
}
