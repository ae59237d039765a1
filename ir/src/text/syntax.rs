//! Cuts text apart at the separators that stand outside all quotes and brackets.

/// The offsets at which `text` is outside all quotes and brackets, with the character there.
fn top_level(text: &str) -> impl Iterator<Item = (usize, char)> {
    let (mut depth, mut in_quotes, mut escaped) = (0_usize, false, false);
    text.char_indices().filter(move |&(_, c)| {
        let was_outside = depth == 0 && !in_quotes;
        match c {
            _ if escaped => escaped = false,
            '\\' if in_quotes => escaped = true,
            '"' => in_quotes = !in_quotes,
            '(' | '[' | '{' if !in_quotes => depth += 1,
            ')' | ']' | '}' if !in_quotes => depth = depth.saturating_sub(1),
            _ => {}
        }
        was_outside
    })
}

/// What stands before and after the first `separator`, without the space around.
pub fn split_once<'t>(text: &'t str, separator: &str) -> Option<(&'t str, &'t str)> {
    let (at, _) = top_level(text).find(|&(at, _)| text[at..].starts_with(separator))?;
    Some((text[..at].trim(), text[at + separator.len()..].trim()))
}

fn split(text: &str, separates: impl Fn(char) -> bool) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (at, c) in top_level(text).filter(|&(_, c)| separates(c)) {
        parts.push(text[start..at].trim());
        start = at + c.len_utf8();
    }
    parts.extend(Some(text[start..].trim()).filter(|last| !last.is_empty()));
    parts
}

/// The items between commas. One may follow the last.
pub fn items(text: &str) -> Vec<&str> {
    split(text, |c| c == ',')
}

/// The parts between spaces.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    split(text, char::is_whitespace).into_iter().filter(|word| !word.is_empty())
}

/// The items in `text`, which begins with `open` and ends with `close`.
pub fn enclosed(text: &str, [open, close]: [char; 2]) -> Result<Vec<&str>, String> {
    let inside = text.strip_prefix(open).and_then(|rest| rest.strip_suffix(close));
    inside.map(items).ok_or_else(|| format!("expected `{open}...{close}`"))
}

/// The name in `Name(a, b) rest`, its arguments and the rest. The brackets may be missing.
pub fn call(text: &str) -> Result<(&str, Vec<&str>, &str), String> {
    let end = top_level(text).find(|&(_, c)| c == '(' || c == ':' || c.is_whitespace());
    let (name, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
    let rest = rest.trim_start();
    if !rest.starts_with('(') {
        return Ok((name, Vec::new(), rest));
    }
    let (arguments, rest) = rest.split_at(top_level(rest).nth(1).map_or(rest.len(), |(at, _)| at));
    Ok((name, enclosed(arguments, ['(', ')']).map_err(|_| "a `)` is missing")?, rest.trim_start()))
}

/// The line up to its comment.
pub fn without_comment(line: &str) -> &str {
    let starts_comment =
        |at: usize| line[at..].starts_with("//") && !line[..at].ends_with(|c: char| !c.is_whitespace());
    line[..top_level(line).map(|(at, _)| at).find(|&at| starts_comment(at)).unwrap_or(line.len())].trim()
}

/// A plain word as it is, or a quoted one without its quotes and escapes.
pub fn name(text: &str) -> Result<String, String> {
    let Some(quoted) = text.strip_prefix('"') else {
        return if text.is_empty() { Err("a name is missing".to_owned()) } else { Ok(text.to_owned()) };
    };
    let mut characters = Vec::new();
    rustc_literal_escaper::unescape_str(quoted.strip_suffix('"').ok_or("a quote is missing")?, |_, c| {
        characters.push(c)
    });
    characters.into_iter().collect::<Result<_, _>>().map_err(|_| "the quoted name has a wrong escape".to_owned())
}
