//! Takes out of GitHub's Markdown what no reader sees.

/// Tags that only fold text away. What they hold stays.
const FOLDS: [&str; 5] = ["<details>", "<details open>", "</details>", "<summary>", "</summary>"];

/// The text with plain line ends, and without folding tags or HTML comments. Templates are full of those, which would
/// make every issue a hit for the template's words. Code is left as it is.
pub fn clean(markdown: &str) -> String {
    let markdown = markdown.replace("\r\n", "\n");
    let mut text = String::with_capacity(markdown.len());
    let mut fence: Option<&str> = None;
    let mut rest = markdown.as_str();
    // Without this, each of many unclosed comments would search to the end.
    let last_close = markdown.rfind("-->").map_or(usize::MAX, |at| markdown.len() - at);
    while !rest.is_empty() {
        let line = rest.split_inclusive('\n').next().unwrap_or(rest);
        let marker = fence_marker(line);
        if fence.is_none() && marker.is_none() {
            rest = copy_prose_line(rest, last_close, &mut text);
            continue;
        }
        fence = match (fence, marker) {
            (Some(open), Some(close)) if close.starts_with(open) && line.trim() == close => None,
            _ => fence.or(marker),
        };
        text.push_str(line);
        rest = &rest[line.len()..];
    }
    text.trim().to_owned()
}

fn fence_marker(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (marker, info) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (marker.len() >= 3 && !info.contains('`')).then_some(marker)
}

/// Copies up to the end of the line, which a comment may put off, and returns what follows.
/// `last_close` is how far from the end of the text its last `-->` starts.
fn copy_prose_line<'a>(mut rest: &'a str, last_close: usize, text: &mut String) -> &'a str {
    while let Some(at) = rest.find(['<', '`', '\n']) {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        let kept = if let Some(next_line) = rest.strip_prefix('\n') {
            if !text.ends_with("\n\n") {
                text.push('\n');
            }
            return next_line;
        } else if rest.starts_with('`') {
            code_span_length(rest)
        } else if let Some(hidden) = hidden_length(rest, last_close) {
            rest = &rest[hidden..];
            // The words on either side must not run together.
            if !text.is_empty() && !text.ends_with(char::is_whitespace) && rest.starts_with(char::is_alphanumeric) {
                text.push(' ');
            }
            0
        } else {
            1
        };
        text.push_str(&rest[..kept]);
        rest = &rest[kept..];
    }
    text.push_str(rest);
    ""
}

/// The length of the code span that starts here, or of the backticks alone if the line does not close them.
fn code_span_length(text: &str) -> usize {
    let ticks = &text[..text.len() - text.trim_start_matches('`').len()];
    let after = &text[ticks.len()..];
    let mut stops = after.match_indices(['`', '\n']).take_while(|(_, found)| *found == "`");
    stops.find(|(at, _)| after[*at..].starts_with(ticks)).map_or(ticks.len(), |(at, _)| at + 2 * ticks.len())
}

/// The length of the comment or folding tag that starts here.
fn hidden_length(text: &str, last_close: usize) -> Option<usize> {
    if text.starts_with("<!--") && text.len() > last_close {
        return text.find("-->").map(|end| end + "-->".len());
    }
    let starts_with = |tag: &&&str| text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
    FOLDS.iter().find(starts_with).map(|tag| tag.len())
}
