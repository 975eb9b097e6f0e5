//! `find_definition`.

use autorag_model::{
    error::Error,
    text::{clip, nfc},
};
use autorag_search::grep::{Matcher, Step, Syntax};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    DefinitionKind, Findings, Request,
    arguments::Selection,
    findings::Finding,
    outline::{Section, outline},
};
use crate::{reader::Reader, text::Text};

const PREVIEW_BYTES: usize = 1200;
const PREVIEW_LINES: usize = 25;
const MAX_NAME_BYTES: usize = 300;

/// The arguments of `find_definition`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FindDefinition {
    /// Consecutive words of a heading, in any case, or the exact name of a Python class or function: Parser.feed.
    pub name: String,
    /// Only this kind.
    #[schemars(with = "Option<String>", extend("enum" = ["heading", "class", "function"]))]
    pub kind: Option<DefinitionKind>,
    /// Only the document that this source belongs to. It replaces scope and limit.
    pub source: Option<String>,
    /// Only this scope and what lies below it, or a glob over scopes.
    pub scope: Option<String>,
    /// How many documents to return. The default is 20, and the most 100.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// From the last answer, to go on where it was cut.
    pub cursor: Option<String>,
}

/// A section under a heading, a class or a function.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Definition {
    /// What it is.
    pub kind: DefinitionKind,
    /// The heading, or the name after those of the classes and functions around it.
    pub name: String,
    /// Its first line, as `get_document` counts. Decorators belong to it.
    pub start_line: usize,
    /// Its last line.
    pub end_line: usize,
    /// Its text, or the start of it.
    pub content: String,
    /// Whether `content` is only the start.
    pub truncated: bool,
}

impl Reader {
    /// The headings, Python classes and Python functions of this name.
    pub fn find_definition(&self, request: &FindDefinition) -> Result<Findings<Definition>, Error> {
        let name = nfc(request.name.trim());
        let identifier = name.trim_end_matches("()");
        let wanted_words = words(&name);
        let longest = name.split(is_separator).max_by_key(|word| word.len());
        let Some(longest) = longest.filter(|word| !word.is_empty() && name.len() <= MAX_NAME_BYTES) else {
            let advice = format!("give a heading's words or a Python name, of at most {MAX_NAME_BYTES} bytes");
            return Err(Error::argument("name", advice));
        };
        // Few documents hold the word at all, and only those are outlined.
        let mention =
            Matcher::new(longest, Syntax::Literal, false).map_err(|reason| Error::argument("name", reason))?;
        let is_wanted = |section: &Section| {
            request.kind.is_none_or(|kind| kind == section.kind)
                && match section.kind {
                    DefinitionKind::Heading => words(&section.name).contains(&wanted_words),
                    _ => {
                        section.name.strip_suffix(identifier).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
                    }
                }
        };
        let [scope, cursor] = [&request.scope, &request.cursor].map(Option::as_deref);
        let selection = Selection { scope, cursor, limit: request.limit, ..Selection::default() };
        self.findings(request.source.as_deref(), &selection, |document, collector| {
            if mention.next(&document.text, 0, &collector.deadline) == Step::End {
                return;
            }
            let file_name = document.path().unwrap_or_else(|| document.description.title.clone());
            let from = collector.from;
            let is_found = |section: &Section| section.bytes.start >= from && is_wanted(section);
            // One more than there is room for tells where to go on.
            for section in outline(&document.text, &file_name, collector.room() + 1, &is_found) {
                if !collector.offer(section.bytes.start, definition(&section, &document.text)) {
                    return;
                }
            }
        })
    }
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

/// The words in lower case, each between spaces, so that markup and punctuation do not count.
fn words(text: &str) -> String {
    let words = text.split(is_separator).filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |all, word| all + &word.to_lowercase() + " ")
}

fn definition(section: &Section, text: &str) -> Definition {
    let whole = &text[section.bytes.clone()];
    let start = clip(whole, PREVIEW_BYTES);
    let content: String = start.split_inclusive('\n').take(PREVIEW_LINES).collect();
    Definition {
        kind: section.kind,
        name: clip(&section.name, MAX_NAME_BYTES),
        start_line: section.lines[0],
        end_line: section.lines[1],
        truncated: content != whole,
        content,
    }
}

impl Request for FindDefinition {
    const NAME: &'static str = "find_definition";
    const DESCRIPTION: &'static str = "Find where something is defined: a section by its heading, or a Python class or \
        function by its name, also in code blocks. Returns its line range for get_document, and its first lines.";
    type Answer = Findings<Definition>;

    fn run(&self, reader: &Reader) -> Result<Self::Answer, Error> {
        reader.find_definition(self)
    }
}

impl Finding for Definition {
    fn write(&self, text: &mut Text) {
        let Self { kind, start_line, end_line, .. } = *self;
        let rest = if self.truncated { " (cut; get_document reads them all)" } else { "" };
        text.field(&format!("{kind:?} in lines {start_line}-{end_line}{rest}"), &self.name);
        text.lines(start_line, '|', &self.content);
    }
}
