//! `search_datasource_documents`.

use autorag_model::{
    diagnostic::Diagnostic,
    error::Error,
    person::Person,
    text::{counted, one_line},
};
use autorag_search::{Facets, Hit, MatchedBy, SearchRequest};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Answer, Request, arguments::MAX_LIMIT, count::write_groups, fitting};
use crate::{
    reader::Reader,
    summary::{DocumentSummary, MAX_FIELD_BYTES, MAX_LIST_ITEMS},
    text::Text,
};

const DEFAULT_TOP_K: usize = 20;
const EXCERPT_CHARS: usize = 500;

/// How much of an excerpt comes before the best passage.
const LEAD_CHARS: usize = 80;

/// The best documents.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchResults {
    /// How many documents have the words and meet the conditions. Null for grep.
    pub total: Option<u64>,
    /// In the order asked for.
    pub results: Vec<SearchResult>,
    /// What `cursor` takes for the next page, if there is one.
    pub next_cursor: Option<String>,
    /// The query with its misspelt words corrected. It has not been searched for.
    pub suggestion: Option<String>,
    /// How the total divides, if that was asked for.
    pub facets: Option<Facets>,
    /// Whether fewer are shown than were asked for and found.
    pub truncated: bool,
    /// Whether as many were found as were asked for, so that a larger `topK` may find more.
    pub may_have_more: bool,
    /// What `record_feedback` takes, with the results' numbers.
    pub session_id: Option<String>,
    /// Why hits may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

/// A document, by its best chunk.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchResult {
    /// The document.
    #[serde(flatten)]
    pub document: DocumentSummary,
    /// How well it fits. It compares only with the other results of the same search.
    pub score: f32,
    /// Whether it has the query's words, or is only near in meaning.
    pub matched_by: Option<MatchedBy>,
    /// The first of its authors, recipients and others.
    pub people: Vec<Person>,
    /// What `thread:` takes.
    pub thread_id: Option<String>,
    /// How many messages its thread has.
    pub thread_size: usize,
    /// The part of the chunk that matches best, on one line, with `…` where it was cut.
    pub content: String,
    /// The sources of the same text in other instances.
    pub also_in: Vec<String>,
}

impl Reader {
    /// A search, with an answer that fits a model's context. If that has room for fewer than `topK`, it says so.
    pub fn search_datasource_documents(&self, request: &SearchRequest) -> Result<SearchResults, Error> {
        let most = MAX_LIMIT.min(self.caller().max_top_k(self.config()));
        let wanted = request.top_k.unwrap_or(DEFAULT_TOP_K.min(most));
        if wanted == 0 {
            return Err(Error::argument("topK", format!("give a number from 1 to {most}")));
        }
        let mut request = request.clone();
        request.top_k = Some(wanted.min(most));
        let mut response = self.search(&request)?;
        let results = |hits: &[Hit]| hits.iter().cloned().map(SearchResult::of).collect::<Vec<_>>();
        let (found, fit) = (response.results.len(), fitting(results(&response.results)));
        if fit < found {
            // The cursor and the session have to be those of what is shown.
            request.top_k = Some(fit);
            response = self.search(&request)?;
        }
        Ok(SearchResults {
            total: response.total,
            results: results(&response.results),
            truncated: fit < found || (found == most && wanted > most),
            may_have_more: found == wanted,
            next_cursor: response.next_cursor,
            suggestion: response.suggestion,
            facets: response.facets,
            session_id: response.session_id,
            diagnostics: response.diagnostics,
        })
    }
}

impl SearchResult {
    fn of(mut hit: Hit) -> Self {
        let is_short = |person: &&Person| person.to_string().len() <= MAX_FIELD_BYTES;
        Self {
            score: hit.score,
            matched_by: hit.matched_by,
            people: hit.people.iter().filter(is_short).take(MAX_LIST_ITEMS + 1).cloned().collect(),
            thread_id: hit.thread_id.take(),
            thread_size: hit.thread_size,
            content: excerpt(hit.own_text.as_ref().unwrap_or(&hit.content), &hit.passage),
            also_in: hit.also_in.iter().map(|copy| copy.source.clone()).collect(),
            document: DocumentSummary::of_hit(hit),
        }
    }
}

fn excerpt(chunk: &str, passage: &str) -> String {
    let line = one_line(chunk);
    let characters = line.chars().count();
    let best = line.find(passage.trim_matches('…')).map_or(0, |offset| line[..offset].chars().count());
    let start = best.saturating_sub(LEAD_CHARS).min(characters.saturating_sub(EXCERPT_CHARS));
    let [lead, trail] = [start > 0, start + EXCERPT_CHARS < characters].map(|is_cut| if is_cut { "…" } else { "" });
    let cut: String = line.chars().skip(start).take(EXCERPT_CHARS).collect();
    // An excerpt is quoted, and half a word or number would not pass as a quotation.
    let in_word = |character: char| character.is_ascii_alphanumeric() || ",.".contains(character);
    let words = if lead.is_empty() { &cut } else { cut.trim_start_matches(in_word) };
    let words = if trail.is_empty() { words } else { words.trim_end_matches(in_word) }.trim();
    format!("{lead}{}{trail}", if words.len() * 2 < cut.len() { &cut } else { words })
}

impl Request for SearchRequest {
    const NAME: &'static str = "search_datasource_documents";
    const DESCRIPTION: &'static str = "Search the datasources that you are granted. Returns the best \
        documents, each with an excerpt and a source to pass to get_document, get_thread or get_adjacent_chunks. Any \
        of the plain words may match, so give several.";
    type Answer = SearchResults;

    fn run(&self, reader: &Reader) -> Result<SearchResults, Error> {
        reader.search_datasource_documents(self)
    }
}

impl Answer for SearchResults {
    fn write(&self, text: &mut Text) {
        text.heading(match (self.total, self.results.is_empty()) {
            (None | Some(0), true) => "No datasource results.".to_owned(),
            (Some(0), false) => "No document has these words. These are near in meaning:".to_owned(),
            (Some(total), true) => format!("Matches: {}.", counted(total, "document")),
            (_, false) => "Datasource results:".to_owned(),
        });
        text.field("did you mean", self.suggestion.as_deref().unwrap_or_default());
        for (number, result) in (1..).zip(&self.results) {
            let mark = if result.matched_by == Some(MatchedBy::Meaning) { " (by meaning only)" } else { "" };
            result.document.write(text, &format!("[{number}] "), &format!(" score={:.4}{mark}", result.score));
            if let Some(id) = result.thread_id.as_ref().filter(|_| result.thread_size > 1) {
                text.field("thread", &format!("{id}, {} messages", result.thread_size));
            }
            for source in &result.also_in {
                text.field("also in", source);
                text.cite(source);
            }
            text.field("text", &result.content);
        }
        if let Some(Facets { source, person, year, r#type, .. }) = &self.facets {
            for (name, groups) in [("source", source), ("person", person), ("year", year), ("type", r#type)] {
                text.item(format_args!("By {name}:"));
                write_groups(text, groups);
            }
        }
        if self.next_cursor.is_some() {
            let total = counted(self.total.unwrap_or(0), "document");
            text.more(
                &format!("these are {} hits, and the words are in {total}", self.results.len()),
                self.next_cursor.as_deref(),
            );
        } else if self.truncated {
            text.notice(format!(
                "Cut: only the best {} fit into one answer. To reach others, narrow with scope, after: or before:.",
                self.results.len()
            ));
        } else if self.may_have_more && self.total.is_none() {
            text.notice("More documents may match. To see them, raise topK or narrow the search.");
        }
        text.diagnostics(&self.diagnostics);
        text.session(self.session_id.as_deref());
    }
}

#[test]
fn an_excerpt_holds_the_best_passage() {
    assert_eq!(excerpt("Short\ntext.", "text"), "Short text.");
    let excerpt = excerpt(&format!("{0}\nthe gutter leaks {0}", "가나 ".repeat(300)), "…the gutter leaks…");
    assert!(excerpt.starts_with('…') && excerpt.contains("the gutter leaks") && excerpt.ends_with('…'));
    assert_eq!(excerpt.chars().count(), EXCERPT_CHARS + 2);
}
