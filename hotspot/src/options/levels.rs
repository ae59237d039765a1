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
            match pattern {
                "" | "*" => levels.otherwise = detail,
                _ if pattern.contains(['*', '?']) => levels.terms.push((WildMatch::new(pattern), detail)),
                _ => levels.terms.push((WildMatch::new(&format!("*{pattern}*")), detail)),
            }
        }
        let wants_any = levels.terms.iter().map(|term| term.1).chain([levels.otherwise]).any(|it| it > Detail::Nothing);
        Ok(wants_any.then_some(levels))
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

fn detail(level: &str) -> Result<Detail, String> {
    Ok(match (level, level.parse::<u32>()) {
        (_, Ok(0)) => Detail::Nothing,
        ("" | "basic", _) | (_, Ok(1)) => Detail::Basic,
        ("info", _) | (_, Ok(2)) => Detail::Changes,
        ("verbose", _) | (_, Ok(_)) => Detail::All,
        _ => return Err(format!("takes a level such as `:2`, not `:{}`", level.escape_debug())),
    })
}
