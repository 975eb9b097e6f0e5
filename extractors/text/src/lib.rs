//! Extracts HTML, CSV, Markdown, JSON, iCalendar, vCard, plain text and source code, in any common encoding.

mod escapes;
mod markup;
mod table;
#[cfg(test)]
mod tests;

use autorag_sdk::extractor::{Extraction, Extractor, Failure, File, is_made_up_title};
use autorag_sdk::{export_extractor, html, text};

/// The extractor.
pub struct Text;

impl Extractor for Text {
    const MANIFEST: &str = include_str!("../manifest.json");

    fn extract(file: File) -> Result<Extraction, Failure> {
        let extension = file.extension();
        let media_type = file.media_type.to_ascii_lowercase();
        let mut extraction = Extraction::default();
        let charset = text::declared_charset(&file.media_type, &file.bytes);
        if let Some(entries) = autorag_vobject::to_text(&file.bytes, charset.as_deref()) {
            extraction.push(None, entries);
            return Ok(extraction);
        }
        let text = read_text(&file.bytes, charset.as_deref())?;
        drop(file);
        let text = match Format::of(&text, &extension, media_type.split(';').next().unwrap_or_default().trim())? {
            Format::Html => {
                let title = markup::html_title(&text).filter(|title| !is_made_up_title(title));
                extraction.set_title(&title.unwrap_or_default());
                html::to_text(&text)
            }
            Format::Markdown => {
                extraction.set_title(markup::frontmatter_title(&text).unwrap_or_default());
                text
            }
            Format::Table => table::rows(&text),
            Format::Json => escapes::without_backslashes(&text),
            Format::Xml => escapes::without_references(&text),
            Format::Plain => text,
        };
        extraction.push(None, text);
        Ok(extraction)
    }
}

export_extractor!(Text);

/// The text of a file, with `\n` for every line end.
fn read_text(bytes: &[u8], charset: Option<&str>) -> Result<String, Failure> {
    if text::is_binary(bytes, charset) {
        return Err(Failure::unsupported("binary data in no known format, or UTF-16 without a byte-order mark"));
    }
    Ok(text::normalize_lines(text::decode(bytes, charset)))
}

enum Format {
    Html,
    Markdown,
    Table,
    Json,
    Xml,
    Plain,
}

impl Format {
    fn of(text: &str, extension: &str, media_type: &str) -> Result<Self, Failure> {
        // These are written in ASCII, but indexing them as they are would find their commands and not their words.
        for (signature, format) in [("{\\rtf", "RTF"), ("%!PS", "PostScript"), ("%PDF-", "PDF")] {
            if text.starts_with(signature) {
                return Err(Failure::unsupported(format_args!("{format} is not plain text")));
            }
        }
        Ok(match (extension, media_type) {
            _ if markup::is_html_page(text) => Self::Html,
            ("md" | "markdown" | "mdx", _) | (_, "text/markdown") => Self::Markdown,
            ("csv" | "tsv" | "tab", _) | (_, "text/csv" | "text/tab-separated-values") => Self::Table,
            ("html" | "htm" | "xhtml", _) | (_, "text/html" | "application/xhtml+xml") if markup::has_tags(text) => {
                Self::Html
            }
            // Web applications export a bare HTML table under a spreadsheet's name.
            ("xls" | "xlsx" | "doc", _) if text.trim_start().starts_with('<') && !markup::is_office_xml(text) => {
                Self::Html
            }
            // Java's settings have the same escapes.
            ("json" | "jsonl" | "ndjson" | "properties", _) | (_, "application/json") => Self::Json,
            _ if escapes::is_json(text) => Self::Json,
            _ if extension == "xml" || text.starts_with("<?xml") => Self::Xml,
            _ => Self::Plain,
        })
    }
}
