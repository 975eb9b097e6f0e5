//! `search_datasource_documents`.

use autorag_model::{diagnostic::Diagnostic, error::Error, text::one_line};
use autorag_search::{Hit, SearchRequest};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Answer, Request, arguments::MAX_LIMIT, fitting};
use crate::{reader::Reader, summary::DocumentSummary, text::Text};

const DEFAULT_TOP_K: usize = 20;
const EXCERPT_CHARS: usize = 500;

/// How much of an excerpt comes before the best passage.
const LEAD_CHARS: usize = 80;

/// The best documents.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchResults {
    /// Best first.
    pub results: Vec<SearchResult>,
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
        let response = self.search(&request)?;
        let result = |hit: Hit| SearchResult {
            score: hit.score,
            content: excerpt(&hit.content, &hit.passage),
            also_in: hit.also_in.iter().map(|copy| copy.source.clone()).collect(),
            document: DocumentSummary::of_hit(hit),
        };
        let mut results: Vec<_> = response.results.into_iter().map(result).collect();
        let (found, shown) = (results.len(), fitting(&results));
        results.truncate(shown);
        let truncated = shown < found || (found == most && wanted > most);
        Ok(SearchResults {
            results,
            truncated,
            may_have_more: found == wanted,
            session_id: response.session_id,
            diagnostics: response.diagnostics,
        })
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
        documents, each with an excerpt and a source to pass to get_document or get_adjacent_chunks. Any of the words \
        may match, so give several.";
    type Answer = SearchResults;

    fn run(&self, reader: &Reader) -> Result<SearchResults, Error> {
        reader.search_datasource_documents(self)
    }
}

impl Answer for SearchResults {
    fn write(&self, text: &mut Text) {
        text.heading(if self.results.is_empty() { "No datasource results." } else { "Datasource results:" });
        for (number, result) in (1..).zip(&self.results) {
            result.document.write(text, &format!("[{number}] "), &format!(" score={:.4}", result.score));
            for source in &result.also_in {
                text.field("also in", source);
                text.cite(source);
            }
            text.field("text", &result.content);
        }
        if self.truncated {
            text.notice(format!(
                "Cut: only the best {} fit into one answer. To reach others, narrow with scope, after: or before:.",
                self.results.len()
            ));
        } else if self.may_have_more {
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
