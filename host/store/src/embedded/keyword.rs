//! BM25 over chunks: the best chunk of each of the best documents that a caller may see.
//!
//! **Denied chunks change no score and no order.** The statistics count only what is granted. Every matching chunk is
//! scored, since skipping blocks rests on bounds that all chunks went into, and the terms are summed in one order.

use std::{cmp::Ordering, collections::HashSet};

use autorag_model::{access::InstanceAccess, query::Sort};
use tantivy::{DocAddress, DocId, Score, Term, query::Bm25StatisticsProvider, schema::Field};

use super::{
    EmbeddedCommit,
    plan::{SegmentFilter, field_of},
    scores::Ranking,
    spread,
};
use crate::{
    Candidate, KeywordQuery, Result, StoreError,
    backend::Commit,
    error::guarded,
    query::{Field::Content, pooled, proximity::Proximity, rescoring::rescore},
    results::hits_needed,
};

type Target<'a> = (&'a EmbeddedCommit, &'a InstanceAccess);

pub(super) fn search(targets: &[Target<'_>], query: &KeywordQuery, top_k: usize) -> Vec<Result<Vec<Candidate>>> {
    let search = match Search::new(targets, query, top_k) {
        Ok(search) => search,
        Err(error) => return targets.iter().map(|_| Err(StoreError::damaged(&error))).collect(),
    };
    let mut found = spread(targets, |target| guarded(|| search.best_of(*target)));
    if targets.len() > 1 {
        keep_best_of_all(&mut found, query.sort, top_k);
    }
    // Reading a hit's scopes costs more than finding it, so only those that are left are read.
    let read = |((commit, _), hits): (&Target<'_>, Result<Vec<Hit>>)| {
        guarded(|| hits?.iter().map(|hit| commit.candidate(hit.head, hit.ordinal, hit.score)).collect())
    };
    let mut found: Vec<Result<Vec<Candidate>>> = targets.iter().zip(found).map(read).collect();
    if let Some(proximity) = &search.proximity {
        let sound = found.iter_mut().enumerate().filter_map(|(target, hits)| Some((target, hits.as_mut().ok()?)));
        rescore(proximity, sound, |target, hit| targets[target].0.read(hit, false));
    }
    found
}

fn keep_best_of_all(found: &mut [Result<Vec<Hit>>], sort: Sort, top_k: usize) {
    let mut all: Vec<Hit> = found.iter().flatten().flatten().copied().collect();
    all.sort_unstable_by(|left, right| left.order(right, sort));
    let Some(needed) = hits_needed(all.iter().map(|hit| hit.likeness), top_k) else { return };
    let texts: HashSet<u64> = all[..needed].iter().map(|hit| hit.likeness).filter(|likeness| *likeness != 0).collect();
    for hits in found.iter_mut().flatten() {
        hits.retain(|hit| hit.order(&all[needed - 1], sort).is_le() || texts.contains(&hit.likeness));
    }
}

/// A query, ready for any segment of any target.
struct Search<'a> {
    query: &'a KeywordQuery,
    ranking: Ranking,
    proximity: Option<Proximity>,
    top_k: usize,
}

impl<'a> Search<'a> {
    fn new(targets: &[Target<'_>], query: &'a KeywordQuery, top_k: usize) -> Result<Self> {
        let (mut ranking, mut proximity) = (Ranking::default(), None);
        if let Some((any, _)) = targets.first().filter(|_| query.is_ranked()) {
            let statistics = Statistics::of(targets, query.terms());
            let choices = query.weighted(&statistics.terms, &statistics.chunks_with, statistics.chunks);
            ranking = Ranking::new(choices, &statistics, &any.searcher)?;
            proximity = Proximity::of(query, &statistics.terms, &statistics.chunks_with, statistics.chunks);
        }
        Ok(Self { query, ranking, proximity, top_k })
    }

    fn best_of(&self, (commit, access): Target<'_>) -> Result<Vec<Hit>> {
        let threshold = if self.query.needs_score { 0.0 } else { -1.0 };
        let mut best = TopDocuments { sort: self.query.sort, top_k: self.top_k, hits: Vec::new(), threshold };
        let mut scores: Vec<Score> = Vec::new();
        for (number, segment) in (0..).zip(&commit.segments) {
            let segment_filter = SegmentFilter::new(segment, access, self.query.filter.as_ref())?;
            if segment_filter.admits_nothing() {
                continue;
            }
            let hit = |chunk: DocId, score: Score| {
                let head = segment.head(chunk);
                Hit {
                    score,
                    date: segment.date(head),
                    tiebreak: segment.tiebreak(head),
                    likeness: segment.likeness(chunk),
                    head: DocAddress::new(number, head),
                    ordinal: chunk - head,
                }
            };
            scores.clear();
            scores.resize(segment.len() as usize, 0.0);
            self.ranking.add_to(&mut scores, segment)?;
            for (starts, score) in &self.query.starts {
                let mut added = vec![0.0; scores.len()];
                for start in starts {
                    segment.with_start(field_of(Content, start), start, &mut |chunk| added[chunk as usize] = *score)?;
                }
                scores.iter_mut().zip(added).for_each(|(score, added)| *score += added);
            }
            for (chunk, score) in (0..).zip(&scores) {
                if *score > best.threshold && segment_filter.passes(chunk) {
                    best.offer(hit(chunk, *score));
                }
            }
        }
        best.cut();
        Ok(best.hits)
    }
}

/// BM25's statistics, summed over all that a caller may see, so that a score means the same in each instance.
struct Statistics<'a> {
    chunks: u64,
    tokens: u64,
    /// In order.
    terms: Vec<&'a str>,
    chunks_with: Vec<u64>,
}

impl<'a> Statistics<'a> {
    fn of(targets: &[Target<'_>], texts: Vec<&'a str>) -> Self {
        let terms: Vec<Term> = texts.iter().map(|text| Term::from_field_text(field_of(Content, text), text)).collect();
        let none = || Self { chunks: 0, tokens: 0, chunks_with: vec![0; terms.len()], terms: Vec::new() };
        let count = |(commit, access): &Target<'_>| {
            let mut own = none();
            for segment in &commit.segments {
                let gate = segment.gate(Some(access))?;
                own.chunks += gate.chunks();
                own.tokens += gate.length()?;
                for (count, term) in own.chunks_with.iter_mut().zip(&terms) {
                    *count += gate.chunks_with(term)?.min(gate.chunks());
                }
            }
            Ok(own)
        };
        let mut sum = none();
        // A store that cannot be counted fails its search, and is reported there.
        for own in spread(targets, |target| guarded(|| count(target))).into_iter().flatten() {
            sum.chunks += own.chunks;
            sum.tokens += own.tokens;
            sum.chunks_with.iter_mut().zip(own.chunks_with).for_each(|(sum, count)| *sum += count);
        }
        Self { chunks_with: pooled(&texts, &sum.chunks_with, sum.chunks), terms: texts, ..sum }
    }
}

impl Bm25StatisticsProvider for Statistics<'_> {
    fn total_num_tokens(&self, _field: Field) -> tantivy::Result<u64> {
        Ok(self.tokens.max(1))
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        Ok(self.chunks.max(1))
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        let found = self.terms.binary_search_by_key(&term.serialized_value_bytes(), |text| text.as_bytes());
        Ok(found.map_or(0, |index| self.chunks_with[index]))
    }
}

#[derive(Clone, Copy)]
struct Hit {
    score: Score,
    date: Option<i64>,
    tiebreak: u64,
    likeness: u64,
    head: DocAddress,
    ordinal: u32,
}

impl Hit {
    /// As [`Candidate::order_by`].
    fn order(&self, other: &Self, sort: Sort) -> Ordering {
        sort.compare((self.score, self.date), (other.score, other.date)).then(self.tiebreak.cmp(&other.tiebreak))
    }
}

/// The best documents so far, among up to twice as many.
struct TopDocuments {
    sort: Sort,
    top_k: usize,
    hits: Vec<Hit>,
    /// A chunk that scores no more cannot be among the best.
    threshold: Score,
}

impl TopDocuments {
    fn offer(&mut self, hit: Hit) {
        // Chunks arrive in index order, so those of one document arrive together.
        match self.hits.last_mut() {
            Some(last) if last.head == hit.head && hit.score > last.score => *last = hit,
            Some(last) if last.head == hit.head => {}
            _ => {
                if self.hits.len() >= self.top_k.saturating_mul(2) {
                    self.cut();
                }
                self.hits.push(hit);
            }
        }
    }

    fn cut(&mut self) {
        self.hits.sort_by(|left, right| left.order(right, self.sort));
        self.hits.truncate(self.top_k);
        if let Some(last) = self.hits.last().filter(|_| self.hits.len() == self.top_k && self.sort == Sort::Relevance) {
            // An equal score still counts, since the newer of the two wins.
            self.threshold = last.score.next_down();
        }
    }
}
