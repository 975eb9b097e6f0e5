//! `grep`.

use autorag_model::{error::Error, text::clip};
use autorag_search::{
    Visible,
    grep::{Matcher, Step, Syntax, line_around},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Findings, Request,
    arguments::Selection,
    findings::{Collector, Finding},
};
use crate::{reader::Reader, summary::location, text::Text};

const MAX_CONTEXT_LINES: usize = 5;
const CONTEXT_LINE_BYTES: usize = 300;

/// The arguments of `grep`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Grep {
    /// The text to find within a line.
    pub pattern: String,
    /// Whether the pattern is a regular expression (no look-around or backreferences). By default it is literal.
    pub regex: Option<bool>,
    /// Whether case matters. By default it does not.
    pub case_sensitive: Option<bool>,
    /// How many lines to show before and after each match, from 0 (the default) to 5.
    pub context: Option<usize>,
    /// Only the document that this source belongs to. It replaces scope, after, before and limit.
    pub source: Option<String>,
    /// Only this scope and what lies below it, or a glob over scopes.
    pub scope: Option<String>,
    /// Only documents of this date or later, such as 2026-03-02.
    pub after: Option<String>,
    /// Only documents before this date.
    pub before: Option<String>,
    /// How many documents to return. The default is 20, and the most 100.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
    /// From the last answer, to go on where it was cut.
    pub cursor: Option<String>,
}

/// A line that matches.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct MatchingLine {
    /// Its number, as `get_document` counts.
    pub line: usize,
    /// The line, or of a long one the part around the match, with `…` where it was cut.
    pub text: String,
    /// The file or attachment that it comes from, with its page, slide or sheet.
    pub location: Option<String>,
    /// The lines before it.
    pub before: Vec<String>,
    /// The lines after it.
    pub after: Vec<String>,
}

impl Reader {
    /// The lines of stored text that match a literal or a regular expression.
    pub fn grep(&self, request: &Grep) -> Result<Findings<MatchingLine>, Error> {
        let syntax = if request.regex == Some(true) { Syntax::Regex } else { Syntax::Literal };
        let matcher = Matcher::new(&request.pattern, syntax, request.case_sensitive == Some(true))
            .map_err(|reason| Error::argument("pattern", reason))?;
        let context = request.context.unwrap_or(0);
        if context > MAX_CONTEXT_LINES {
            let advice = format!("give a number from 0 to {MAX_CONTEXT_LINES}, and read more with get_document");
            return Err(Error::argument("context", advice));
        }
        let [scope, after, before, cursor] =
            [&request.scope, &request.after, &request.before, &request.cursor].map(Option::as_deref);
        let selection = Selection { scope, after, before, cursor, limit: request.limit };
        self.findings(request.source.as_deref(), &selection, |document, collector| {
            collect(&matcher, context, document, collector)
        })
    }
}

fn collect(matcher: &Matcher, context: usize, document: &Visible<'_>, collector: &mut Collector<MatchingLine>) {
    let text = document.text.as_str();
    let (mut from, mut line, mut counted) = (collector.from, 1, 0);
    loop {
        let found = match matcher.next(text, from, &collector.deadline) {
            Step::Found(found) => found,
            Step::OutOfTime(offset) => return collector.stop_at(offset),
            Step::End => return,
        };
        let start = text[..found.start].rfind('\n').map_or(0, |newline| newline + 1);
        from = text[found.end..].find('\n').map_or(text.len(), |newline| found.end + newline + 1);
        line += text[counted..start].matches('\n').count();
        counted = start;
        let shorten = |line: &str| clip(line, CONTEXT_LINE_BYTES);
        let mut before: Vec<String> = text[..start].lines().rev().take(context).map(shorten).collect();
        before.reverse();
        let after = text[from..].lines().take(context).map(shorten).collect();
        let location = location(document, found.start);
        if !collector
            .offer(found.start, MatchingLine { line, text: line_around(text, found).0, location, before, after })
        {
            return;
        }
        if from < text.len() && collector.deadline.has_passed() {
            return collector.stop_at(from);
        }
    }
}

impl Request for Grep {
    const NAME: &'static str = "grep";
    const DESCRIPTION: &'static str = "Find every line of stored text that holds an exact string or matches a regular \
        expression: ids, error messages, addresses, parts of words. Returns documents newest first, with line numbers \
        for get_document. To search by topic, use search_datasource_documents.";
    type Answer = Findings<MatchingLine>;

    fn run(&self, reader: &Reader) -> Result<Self::Answer, Error> {
        reader.grep(self)
    }
}

impl Finding for MatchingLine {
    fn write(&self, text: &mut Text) {
        text.field("in", self.location.as_deref().unwrap_or_default());
        let lines = self.before.iter().chain([&self.text]).chain(&self.after);
        for (number, line) in (self.line - self.before.len()..).zip(lines) {
            text.line(format_args!("{number}{} ", if number == self.line { ':' } else { '-' }), line);
        }
    }
}
