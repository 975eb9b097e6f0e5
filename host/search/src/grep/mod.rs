//! `search --method grep`: the newest documents with a matching line. It ranks nothing, so it is never fused.

mod matcher;

use std::{ops::Range, time::Duration};

use autorag_model::{
    diagnostic::{Code, Diagnostic, Severity},
    error::{Error, ErrorKind},
    query::{Query, Sort},
    text::is_unprintable,
    time::TimeRange,
};
use autorag_store::{ChunkId, KeywordQuery, StoreError};
pub use matcher::{Matcher, Step, Syntax};

use crate::{
    hit::Hit,
    request::{SearchRequest, own_scope},
    scan::Scan,
    search::SearchResponse,
    target::Target,
    view::View,
};

/// The method's name.
pub(crate) const NAME: &str = "grep";

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// How much of a long line is shown, and how much of that comes before the match.
const SHOWN_BYTES: usize = 400;
const LEAD_BYTES: usize = 120;

impl View {
    /// The query matches as typed and as a regular expression, in any case.
    pub(crate) fn search_by_grep(&self, request: &SearchRequest, top_k: usize) -> Result<SearchResponse, Error> {
        let SearchRequest { sort, group, facets, count, cursor, .. } = request;
        if sort.is_some_and(|sort| sort != Sort::Newest) || group.is_some() || *facets || *count || cursor.is_some() {
            return Err(Error::argument(
                "method",
                "grep lists the newest matches, and cannot sort, group, count or page",
            ));
        }
        let (scope, query, mut warning) = (own_scope(request.scope.as_deref())?, request.query.trim(), None);
        if query.is_empty() {
            return Ok(SearchResponse { diagnostics: self.diagnostics.to_vec(), ..SearchResponse::default() });
        }
        let matcher = Matcher::new(query, Syntax::Either, false).or_else(|reason| {
            let message = format!("the query was searched only as typed, because {reason}");
            warning = Some(Diagnostic::new(Code::QueryWarning, Severity::Warning, message));
            Matcher::new(query, Syntax::Literal, false)
                .map_err(|reason| ErrorKind::Query.because(format!("query: {reason}")))
        })?;
        let deadline = self.deadline(TIME_LIMIT);
        let scan = Scan { scope, dates: TimeRange::default(), after: None, whole: true, limit: top_k, deadline };
        let scanned = self.scan(&scan, |document| match matcher.next(&document.text, 0, &scan.deadline) {
            Step::Found(found) => {
                let chunk = document.chunk_id(document.chunk_at(found.start));
                Some(Some((document.key.clone(), chunk, passage(&document.text, found))))
            }
            Step::OutOfTime(_) => Some(None),
            Step::End => None,
        });

        let (mut hits, mut diagnostics) = (Vec::new(), scanned.diagnostics);
        diagnostics.extend(warning);
        let is_short = scanned.is_out_of_time && scanned.found.len() < top_k;
        if is_short || scanned.found.iter().any(|(_, found)| found.is_none()) {
            let message = format!(
                "grep stopped after {} seconds with text unread; narrow the scope, or simplify the pattern",
                TIME_LIMIT.as_secs()
            );
            diagnostics.push(Diagnostic::new(Code::RetrievalMethodFailed, Severity::Error, message));
        }
        let targets = self.targets(scan.scope.as_ref());
        for (key, chunk, (passage, highlight)) in scanned.found.into_iter().filter_map(|(_, found)| found) {
            let Some(target) = targets.iter().find(|target| *target.store.instance.key() == key) else { continue };
            let (number, highlights) = (hits.len() + 1, vec![highlight]);
            match read(target, chunk) {
                Ok(hit) => hits.extend(hit.map(|hit| Hit { number, passage, highlights, ..hit })),
                Err(error) => diagnostics.push(target.store.instance.store_failure(&error)),
            }
        }
        self.note_threads(&mut hits, &mut diagnostics);
        Ok(SearchResponse { results: hits, diagnostics, ..SearchResponse::default() })
    }
}

fn read(target: &Target<'_>, chunk: ChunkId) -> Result<Option<Hit>, StoreError> {
    let found = target.find(chunk)?;
    found.map(|found| Hit::read(target.store, found, Some(&KeywordQuery::new(&Query::default())))).transpose()
}

/// The matching line, and the match in it as characters.
fn passage(text: &str, found: Range<usize>) -> (String, [usize; 2]) {
    let (line, within) = line_around(text, found);
    let highlight = [within.start, within.end].map(|offset| line[..offset].chars().count());
    let breaks = |character: char| character.is_whitespace() || is_unprintable(character);
    (line.replace(breaks, " "), highlight)
}

/// The line that holds `found`, with `…` where a long one is cut, and what it shows of `found`.
pub fn line_around(text: &str, found: Range<usize>) -> (String, Range<usize>) {
    let reach = text.floor_char_boundary(found.start.saturating_sub(SHOWN_BYTES + 1));
    let line_start = text[reach..found.start].rfind('\n').map_or(reach, |newline| reach + newline + 1);
    let reach = text.ceil_char_boundary(found.start + SHOWN_BYTES + 2);
    let line_end = text[found.start..reach].find('\n').map_or(reach, |newline| found.start + newline);
    let line_end = line_end - usize::from(text[found.start..line_end].ends_with('\r'));
    let start = match line_end - line_start {
        ..=SHOWN_BYTES => line_start,
        _ => text.floor_char_boundary(found.start.saturating_sub(LEAD_BYTES)).max(line_start),
    };
    let end = text.floor_char_boundary(start + SHOWN_BYTES).min(line_end);
    let [lead, trail] = [start > line_start, end < line_end].map(|is_cut| if is_cut { "…" } else { "" });
    let shown = |offset: usize| lead.len() + offset.min(end) - start;
    (format!("{lead}{}{trail}", &text[start..end]), shown(found.start)..shown(found.end))
}

#[test]
fn a_long_line_is_cut_around_its_match() {
    assert_eq!(line_around("one\r\ntwo three\r\nfour", 9..14), ("two three".to_owned(), 4..9));
    let text = format!("{0}needle{0}", "가".repeat(1000));
    let (line, found) = line_around(&text, 3000..3006);
    assert!(line.starts_with('…') && line.ends_with('…') && line.len() <= SHOWN_BYTES + 6, "{line}");
    assert_eq!(&line[found], "needle");
}
