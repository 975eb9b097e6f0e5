//! One search, from its request to its hits.

use std::{collections::HashSet, time::Instant};

use autorag_model::{
    access::Permitted,
    diagnostic::Diagnostic,
    error::Error,
    period::Period,
    query::{Query, Sort},
};
use autorag_store::{Breakdown, KeywordQuery};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    counts::{Facets, Tally},
    cursor::Cursor,
    feedback, grep,
    hit::{AlsoIn, Hit, MatchedBy, Scoring},
    keywords,
    memory::Shown,
    merger::Ranked,
    ranking::{Methods, Ranking},
    request::{SearchRequest, own_scope},
    suggestion,
    target::{Found, Target},
    view::View,
};

const DEFAULT_TOP_K: usize = 20;

/// The answer to a search.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchResponse {
    /// How many documents have the words and meet the conditions. Hits by meaning come on top. Null for grep.
    pub total: Option<u64>,
    /// The best chunk of each of the best documents.
    pub results: Vec<Hit>,
    /// What `cursor` takes for the next page, if there is one.
    pub next_cursor: Option<String>,
    /// The query with its misspelt words corrected. It has not been searched for.
    pub suggestion: Option<String>,
    /// How the total divides, if that was asked for.
    pub facets: Option<Facets>,
    /// What feedback takes, with the results' numbers. Null if there are none, or the memory is off or read-only.
    pub session_id: Option<String>,
    /// Why hits may be missing.
    pub diagnostics: Vec<Diagnostic>,
    /// How long it took.
    pub took_ms: f64,
}

/// A search whose request has been checked.
struct Search<'a> {
    view: &'a View,
    request: &'a SearchRequest,
    methods: Methods,
    query: &'a Query,
    keywords: KeywordQuery,
    targets: &'a [Target<'a>],
}

impl View {
    /// Searches all that the caller may see.
    pub fn search(&self, request: &SearchRequest) -> Result<SearchResponse, Error> {
        let began = Instant::now();
        let top_k = self.caller.top_k(self.config(), request.top_k, DEFAULT_TOP_K)?;
        let mut response = match request.method.as_deref() {
            Some(grep::NAME) => self.search_by_grep(request, top_k)?,
            _ => self.find(request, top_k)?,
        };
        self.cancellation.check()?;
        // Only the operator may learn of the sources that nobody is granted.
        if response.results.is_empty() && response.total.unwrap_or(0) == 0 && self.caller.is_operator() {
            response.diagnostics.extend(self.workspace.ungranted());
        }
        // A store that fails one step fails the others too.
        for diagnostic in std::mem::take(&mut response.diagnostics) {
            if !response.diagnostics.contains(&diagnostic) {
                response.diagnostics.push(diagnostic);
            }
        }
        if request.remember && self.records_sessions {
            response.session_id = self.open_session(&request.query, response.results.iter().map(Shown::from));
        }
        Ok(SearchResponse { took_ms: began.elapsed().as_micros() as f64 / 1000.0, ..response })
    }

    fn find(&self, request: &SearchRequest, top_k: usize) -> Result<SearchResponse, Error> {
        let mut diagnostics = self.diagnostics.to_vec();
        let lists_all = request.sort.is_some() || request.count || request.facets;
        let query = &self.parse(&request.query, lists_all, &mut diagnostics)?;
        let (methods, cursor) =
            (Methods::select(request.method.as_deref(), &self.models.settings)?, Cursor::of(request)?);
        let targets = &self.targets(own_scope(request.scope.as_deref())?.as_ref());
        let unfinished = keywords::unfinished_word(&request.query, query).filter(|_| request.prefix);
        let mut keywords = keywords::of(query, unfinished, targets);

        let breakdown = Breakdown { by_facet: request.facets, by_period: request.facets.then_some(Period::Year) };
        let tally = Tally::take(targets, &keywords, breakdown, &mut diagnostics);
        self.cancellation.check()?;
        let mut response = SearchResponse {
            total: Some(tally.counts.total),
            facets: request.facets.then(|| tally.facets()),
            suggestion: request
                .cursor
                .is_none()
                .then(|| suggestion::of(&request.query, query, unfinished, targets))
                .flatten(),
            ..SearchResponse::default()
        };
        if !request.count {
            keywords.sort = match request.sort.unwrap_or_default() {
                // A query without terms, such as `:-)`, may still have a meaning.
                Sort::Relevance if !keywords.is_ranked() && !keywords.may_lack_words() => Sort::Newest,
                sort => sort,
            };
            let is_by_date = keywords.sort != Sort::Relevance && request.group.is_none();
            if let Some(from_here) = cursor.condition(keywords.sort) {
                keywords = keywords.narrowed(&from_here);
            }
            let search = Search { view: self, request, methods, query, keywords, targets };
            let has_more;
            (response.results, has_more) = search.page(cursor.skipped, top_k, &mut diagnostics);
            let dates: Vec<_> = response.results.iter().map(|hit| hit.created_at.map(|date| date.millis())).collect();
            response.next_cursor =
                (has_more && !dates.is_empty()).then(|| cursor.after(&dates, is_by_date).write(request));
        }
        Ok(SearchResponse { diagnostics, ..response })
    }
}

impl Search<'_> {
    /// The hits after the `skipped` ones, and whether more follow.
    fn page(&self, skipped: usize, top_k: usize, diagnostics: &mut Vec<Diagnostic>) -> (Vec<Hit>, bool) {
        let end = skipped + top_k;
        let (mut hits, has_more) = if self.request.group.is_some() {
            let threads = self.first_of_threads(end + 1, diagnostics);
            let has_more = threads.len() > end;
            (threads.into_iter().take(end).skip(skipped).collect(), has_more)
        } else {
            let ranking = self.ranking(end + 1, diagnostics);
            let has_more = ranking.len() > end;
            (self.read(ranking.into_iter().take(end).skip(skipped), diagnostics), has_more)
        };
        (1..).zip(&mut hits).for_each(|(number, hit): (usize, &mut Hit)| hit.number = number);
        (hits, has_more)
    }

    /// The first hit of each thread, until there are `count` or no more.
    fn first_of_threads(&self, count: usize, diagnostics: &mut Vec<Diagnostic>) -> Vec<Hit> {
        let (mut depth, mut done, mut hits, mut seen) = (2 * count, 0, Vec::new(), HashSet::new());
        loop {
            let ranking = self.ranking(depth, diagnostics);
            let found = ranking.len();
            let further = self.read(ranking.into_iter().skip(done), diagnostics).into_iter();
            hits.extend(further.filter(|hit| hit.thread_id.clone().is_none_or(|thread| seen.insert(thread))));
            if hits.len() >= count || found < depth || self.view.cancellation.is_cancelled() {
                return hits;
            }
            (done, depth) = (found, depth * 4);
        }
    }

    fn ranking(&self, count: usize, diagnostics: &mut Vec<Diagnostic>) -> Vec<(Ranked, Scoring)> {
        let Self { view, request, query, keywords, targets, .. } = self;
        let rerank = request.rerank.unwrap_or(view.models.settings.rerank.enabled && !request.prefix);
        let verdicts = (keywords.sort == Sort::Relevance).then(|| view.relevant_verdicts(&request.query)).flatten();
        let depth = if verdicts.is_some() { count.max(feedback::DEPTH) } else { count };
        let mut ranking =
            Ranking { models: &view.models, cancellation: &view.cancellation, query, keywords, targets, diagnostics };
        let mut ranking = feedback::apply(verdicts.as_ref(), targets, ranking.best(self.methods, rerank, depth));
        ranking.truncate(count);
        ranking
    }

    fn read(&self, ranking: impl Iterator<Item = (Ranked, Scoring)>, diagnostics: &mut Vec<Diagnostic>) -> Vec<Hit> {
        let mut read = |found: Permitted<Found>| {
            let target = &self.targets[found.item().target];
            let hit = Hit::read(target.store, found, Some(&self.keywords));
            hit.map_err(|error| diagnostics.push(target.failure(&error))).ok()
        };
        let mut hits = Vec::new();
        let ranking = ranking.take_while(|_| !self.view.cancellation.is_cancelled());
        for (Ranked { score, found, copies, leader, by_keywords, has_words }, scoring) in ranking {
            let mut found = std::iter::once(found).chain(copies).filter_map(&mut read).collect::<Vec<_>>().into_iter();
            let Some(mut hit) = found.next() else { continue };
            // In a mail, the chunk that is nearest in meaning is often one of quotation.
            if let Some(chunk) = by_keywords.filter(|_| !hit.has_own_match && hit.link.is_some()) {
                hit = read(chunk).filter(|other| other.has_own_match).unwrap_or(hit);
            }
            let has_words = has_words || [&hit.title, &hit.content].iter().any(|text| self.keywords.occurs_in(text));
            hits.push(Hit {
                score,
                matched_by: Some(if has_words { MatchedBy::Words } else { MatchedBy::Meaning }),
                also_in: found.map(AlsoIn::from).collect(),
                explanation: self.request.explain.then_some(scoring),
                leading_method: leader,
                ..hit
            });
        }
        self.view.note_threads(&mut hits, diagnostics);
        hits
    }
}
