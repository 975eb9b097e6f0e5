//! Slack's markup as plain text.

use crate::names::Names;

const EMPHASIS: [u8; 3] = *b"*_~";

/// Resolves what is in angle brackets, drops the marks of emphasis outside code, and unescapes.
pub fn to_text(markup: &str, names: &mut impl Names) -> String {
    let plain = without_emphasis(markup);
    let (mut text, mut rest) = (String::with_capacity(plain.len()), plain.as_str());
    while let Some(end) = rest.find('>') {
        let resolved = rest[..end].rfind('<').and_then(|start| Some((start, reference(&rest[start + 1..end], names)?)));
        let (literal, resolved) = resolved.unwrap_or((end + 1, String::new()));
        text.extend([unescape(&rest[..literal]), resolved]);
        rest = &rest[end + 1..];
    }
    text + &unescape(rest)
}

/// What stands for `<inside>`, unless the brackets are the writer's own.
fn reference(inside: &str, names: &mut impl Names) -> Option<String> {
    let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
    let label = Some(unescape(label)).filter(|label| !label.is_empty());
    if target.is_empty() || (target.contains(char::is_whitespace) && !target.starts_with('!') && label.is_none()) {
        return None;
    }
    Some(match target.split_at_checked(1) {
        Some(("@", id)) => user(id, label, names),
        Some(("#", id)) => channel(id, label, names),
        Some(("!", command)) => label.unwrap_or_else(|| format!("@{}", command.trim_start_matches("subteam^"))),
        _ if is_address(target) => link(&unescape(target), label.as_deref()),
        _ => return None,
    })
}

fn is_address(target: &str) -> bool {
    target.contains("://") || target.starts_with("mailto:") || target.starts_with("tel:")
}

pub fn user(id: &str, label: Option<String>, names: &mut impl Names) -> String {
    format!("@{}", names.user(id).or(label).as_deref().unwrap_or(id).trim_start_matches('@'))
}

pub fn channel(id: &str, label: Option<String>, names: &impl Names) -> String {
    format!("#{}", names.channel(id).or(label).as_deref().unwrap_or(id))
}

/// The label with the address after it, unless one only repeats the other.
pub fn link(url: &str, label: Option<&str>) -> String {
    let url = url.strip_prefix("mailto:").or_else(|| url.strip_prefix("tel:")).unwrap_or(url);
    match label {
        Some(label) if url.split_once("://").is_some_and(|(_, rest)| rest == label) => label.to_owned(),
        Some(label) if label != url => format!("{label} ({url})"),
        _ => url.to_owned(),
    }
}

pub fn unescape(text: &str) -> String {
    if !text.contains('&') {
        return text.to_owned();
    }
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// A pair of marks counts only around words of one line, so `snake_case`, `2 * 3` and `__init__` stay.
fn without_emphasis(markup: &str) -> String {
    let bytes = markup.as_bytes();
    let mut marks = Vec::new();
    let mut open = [None; EMPHASIS.len()];
    let mut index = 0;
    while let Some(&byte) = bytes.get(index) {
        if let Some(kind) = EMPHASIS.iter().position(|mark| *mark == byte) {
            let (before, after) = (markup[..index].chars().next_back(), markup[index + 1..].chars().next());
            let hugs = |side: Option<char>| side.is_some_and(|side| !side.is_whitespace() && side != byte as char);
            let is_free = |side: Option<char>| side.is_none_or(|side| !side.is_alphanumeric() && side != byte as char);
            match open[kind].take_if(|_| hugs(before) && is_free(after)) {
                Some(start) => marks.extend([start, index]),
                None if is_free(before) && hugs(after) => open[kind] = Some(index),
                None => {}
            }
        } else if byte == b'\n' {
            open = Default::default();
        }
        index += verbatim_length(&bytes[index..]).unwrap_or(1);
    }
    marks.sort_unstable();
    let starts = [0].into_iter().chain(marks.iter().map(|mark| mark + 1));
    starts.zip(marks.iter().chain([&markup.len()])).map(|(start, end)| &markup[start..*end]).collect()
}

/// The length of the code or the reference that `rest` starts with.
fn verbatim_length(rest: &[u8]) -> Option<usize> {
    let closed_by = |close: u8| {
        let end = 1 + rest[1..].iter().position(|byte| [close, rest[0], b'\n'].contains(byte))?;
        (rest[end] == close).then_some(end + 1)
    };
    match rest {
        [b'`', b'`', b'`', code @ ..] => Some(code.windows(3).position(|fence| fence == b"```")? + 6),
        [b'`', ..] => closed_by(b'`'),
        [b'<', ..] => closed_by(b'>'),
        _ => None,
    }
}
