//! The title and text of an export's files.

use std::{borrow::Cow, collections::HashMap};

use autorag_archive::Entry;
use autorag_sdk::{Error, Result, html, text};
use percent_encoding::percent_decode_str;

use super::{layout::Page, parts::parse_name};
use crate::tree;

const MAX_FILE_BYTES: u64 = 128 << 20;
/// Longer than any path. It keeps the search for a link's end linear.
const MAX_PATH_BYTES: usize = 4096;

/// The title in a page's first heading, which unlike the file name is whole, and the rest.
pub fn page(file: &Entry) -> Result<(Option<String>, String)> {
    let source = read(file)?;
    let text = if is_html(file) { from_html(&source) } else { from_markdown(&source) };
    let text = text.trim();
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    Ok(match first.strip_prefix("# ") {
        Some(title) => (Some(title.to_owned()), rest.trim().to_owned()),
        None => (None, text.to_owned()),
    })
}

/// A database's columns, and each row that is not a page of its own as `Column: value` lines.
pub fn database(database: &Page, pages_named: impl Fn(&str) -> usize) -> Result<String> {
    let mut paragraphs = Vec::new();
    // A database's HTML is its table once more.
    if let Some(file) = database.text.as_ref().filter(|file| !is_html(file)) {
        paragraphs.push(page(file)?.1);
    }
    let source = database.table.as_ref().map(read).transpose()?.unwrap_or_default();
    let mut table = csv::ReaderBuilder::new();
    let mut table = table.flexible(true).delimiter(delimiter(&source)).from_reader(source.as_bytes());
    let columns: Vec<String> = table.headers()?.iter().map(|column| column.trim().to_owned()).collect();
    paragraphs.push(columns.join(", ").trim_end_matches([',', ' ']).to_owned());
    let rows = table.records().collect::<Result<Vec<_>, _>>()?;
    let titles: Vec<String> = rows.iter().map(|row| tree::title(row.get(0).unwrap_or_default())).collect();
    let mut rows_named = HashMap::<&String, usize>::new();
    titles.iter().for_each(|title| *rows_named.entry(title).or_default() += 1);
    for (row, title) in rows.iter().zip(&titles) {
        // A page cannot be matched to one of several rows with its title, so all are kept unless each has a page.
        if pages_named(title) < rows_named[title] {
            let cells = row.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty());
            let lines = cells.map(|(index, cell)| {
                match (columns.get(index).filter(|name| !name.is_empty()), without_paths(cell.trim())) {
                    (Some(column), cell) => format!("{column}: {cell}"),
                    (None, cell) => cell,
                }
            });
            paragraphs.push(lines.collect::<Vec<_>>().join("\n"));
        }
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    Ok(paragraphs.join("\n\n"))
}

/// Notion writes commas, but a spreadsheet may have saved the file since.
fn delimiter(table: &str) -> u8 {
    let header = table.lines().find(|line| !line.is_empty()).unwrap_or_default();
    [b',', b'\t', b';'].into_iter().find(|byte| header.as_bytes().contains(byte)).unwrap_or(b',')
}

fn is_html(file: &Entry) -> bool {
    file.extension().as_deref() == Some("html")
}

fn read(file: &Entry) -> Result<String> {
    let bytes = file.read(MAX_FILE_BYTES)?;
    if text::is_binary(&bytes, None) {
        return Err(Error::invalid_data(format!("{} is not text", file.path)).reason("not-text"));
    }
    Ok(text::normalize_lines(text::decode(&bytes, None)))
}

fn from_html(source: &str) -> String {
    // The cover and icon come before the title, and only a style keeps a property's options apart.
    let title = source.find("class=\"page-title\"").and_then(|class| source[..class].rfind('<'));
    let options = ["selected-value", "user"].map(|class| format!("<span class=\"{class}"));
    let body = with_equations_as_tex(&source[title.unwrap_or(0)..]);
    html::to_text(&options.iter().fold(body, |body, option| body.replace(option, &format!(" {option}"))))
}

/// KaTeX writes an equation three times with nothing between: as MathML, as TeX and as styled spans. The API has TeX.
fn with_equations_as_tex(html: &str) -> String {
    let mut pieces = html.split("<span class=\"katex\">");
    let mut rewritten = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match split_equation(piece) {
            Some((tex, rest)) => rewritten.extend([tex, rest]),
            None => rewritten.push_str(piece),
        }
    }
    rewritten
}

/// The TeX in the span that `html` begins inside of, and what follows that span.
fn split_equation(html: &str) -> Option<(&str, &str)> {
    let mut open = 1;
    let (end, _) = html.match_indices('<').find(|(at, _)| {
        open += i64::from(html[*at..].starts_with("<span")) - i64::from(html[*at..].starts_with("</span>"));
        open == 0
    })?;
    let (_, annotation) = html[..end].split_once("<annotation encoding=\"application/x-tex\">")?;
    Some((annotation.split_once("</annotation>")?.0, &html[end..]))
}

fn from_markdown(source: &str) -> String {
    let mut in_code = false;
    let mut text = String::with_capacity(source.len());
    for line in source.lines() {
        in_code ^= line.trim_start().starts_with("```");
        if in_code {
            text.push_str(line);
        } else if !matches!(line.trim(), "<aside>" | "</aside>") {
            text.push_str(without_paths(line).trim_end());
        }
        text.push('\n');
    }
    text
}

/// Leaves out the percent-encoded paths in `[Title](path)`, `![name](path)` and a relation's `Title (path)`.
fn without_paths(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    let mut rest = line;
    while let Some((before, after)) = rest.split_once('(') {
        text.push_str(before);
        let is_link = text.ends_with(']');
        let Some(target) = path(after, is_link) else {
            text.push('(');
            rest = after;
            continue;
        };
        rest = &after[target.len() + 1..];
        match text.rfind('[').filter(|_| is_link) {
            Some(open) => {
                let label = text[open + 1..text.len() - 1].to_owned();
                text.truncate(text[..open].strip_suffix('!').map_or(open, str::len));
                text.push_str(&label);
            }
            None => text.truncate(text.trim_end().len()),
        }
    }
    text.push_str(rest);
    if text.contains("%20") { text.split(' ').map(file_name).collect::<Vec<_>>().join(" ") } else { text }
}

/// An image's label and a files property are bare paths, of which only the name says anything.
fn file_name(word: &str) -> Cow<'_, str> {
    match word.rsplit_once('/').filter(|_| word.contains("%20") && !word.contains(':')) {
        Some((_, name)) => percent_decode_str(name).decode_utf8_lossy(),
        None => word.into(),
    }
}

/// The relative path that starts `text` and that a parenthesis closes. Notion does not encode those of a title, and a
/// shortened title may lose one, so a page's path ends at its extension and only others at the matching one.
fn path(text: &str, is_link: bool) -> Option<&str> {
    let word = text.bytes().take(MAX_PATH_BYTES).take_while(|byte| !byte.is_ascii_whitespace() && *byte != b':');
    let mut open = 1;
    let mut matching = None;
    for (at, byte) in word.enumerate().filter(|(_, byte)| matches!(byte, b'(' | b')')) {
        let path = &text[..at];
        open += if byte == b'(' { 1 } else { -1 };
        if byte == b'(' && path.ends_with([']', ')']) {
            break;
        }
        let has_extension = byte == b')' && [".md", ".csv"].iter().any(|extension| path.ends_with(extension));
        if has_extension && parse_name(&path.replace("%20", " ")).is_some() {
            return Some(path);
        }
        matching = matching.or((open == 0).then_some(path));
    }
    matching.filter(|path| is_link && path.contains(['/', '%']))
}
