//! Recognises HTML, and finds the titles that HTML and Markdown give themselves.

use autorag_sdk::html;

/// Whether the text opens as a web page does, whatever its file is called.
pub fn is_html_page(text: &str) -> bool {
    let mut rest = text.trim_start();
    for (open, close) in [("<?xml", "?>"), ("<!--", "-->")] {
        while let Some((_, after)) = rest.strip_prefix(open).and_then(|inside| inside.split_once(close)) {
            rest = after.trim_start();
        }
    }
    ["<!doctype html", "<html", "<head>", "<body"].iter().any(|opening| starts_with_ignoring_case(rest, opening))
}

/// Whether it is Office 2003's XML, whose cells and paragraphs would run together if it were read as HTML.
pub fn is_office_xml(text: &str) -> bool {
    let root = text.split('<').find(|tag| tag.starts_with(|c: char| c.is_ascii_alphabetic())).unwrap_or_default();
    let name = root.split([' ', '\t', '\n', '>']).next().unwrap_or_default();
    name.ends_with("Workbook") || name.ends_with("wordDocument")
}

/// Whether there is anything like a tag. Text without one would lose its lines if it were read as HTML.
pub fn has_tags(text: &str) -> bool {
    text.split('<').skip(1).any(|after| after.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/'))
}

/// The `title` element of the page's head. One further on is a drawing's.
pub fn html_title(page: &str) -> Option<String> {
    let mut tags =
        page.split('<').take_while(|tag| !["body", "svg"].iter().any(|end| starts_with_ignoring_case(tag, end)));
    let (_, title) = tags.find(|tag| starts_with_ignoring_case(tag, "title"))?.split_once('>')?;
    Some(html::to_text(title))
}

/// The `title` of YAML or TOML frontmatter, if it is on one line.
pub fn frontmatter_title(markdown: &str) -> Option<&str> {
    let mut lines = markdown.lines().map(str::trim_end);
    let fence = lines.next().filter(|line| matches!(*line, "---" | "+++"))?;
    let mut fields = lines.take_while(|line| *line != fence);
    let value = fields.find_map(|line| line.strip_prefix("title")?.trim_start().strip_prefix([':', '=']))?.trim();
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.or(Some(value).filter(|value| !value.starts_with(['>', '|'])))
}

fn starts_with_ignoring_case(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}
