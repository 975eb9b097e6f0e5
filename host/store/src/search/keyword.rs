//! BM25 over chunks: the best chunk of each of the best documents that a caller may see.

use std::{cmp::Reverse, collections::HashMap};

use autorag_model::{access::InstanceAccess, time::Timestamp};
use tantivy::{
    DocAddress, DocId, Score, Term,
    query::{Bm25StatisticsProvider, EnableScoring, Query},
    schema::Field,
};

use super::{
    Candidate, KeywordQuery, Snapshot,
    segment::{Gate, Segment},
};
use crate::Result;

/// BM25's statistics, summed over the instances that a caller may see, so that a score means the same in each.
pub struct Statistics {
    chunks: u64,
    terms: u64,
    chunks_with: HashMap<Term, u64>,
}

impl Statistics {
    /// The statistics that `query` needs, of no store yet.
    pub fn new(query: &KeywordQuery) -> Self {
        let mut chunks_with = HashMap::new();
        if let Some(ranking) = &query.ranking {
            ranking.query_terms(&mut |term, _| _ = chunks_with.insert(term.clone(), 0));
        }
        Self { chunks: 0, terms: 0, chunks_with }
    }

    /// Adds a store. All counts include deleted chunks, or a term could seem to be in more chunks than exist.
    pub fn add(&mut self, Snapshot { searcher, .. }: &Snapshot) -> Result<()> {
        self.chunks += searcher.total_num_docs()?;
        self.terms += searcher.total_num_tokens(crate::index::FIELDS.content)?;
        for (term, count) in &mut self.chunks_with {
            *count += searcher.doc_freq(term)?;
        }
        Ok(())
    }
}

impl Bm25StatisticsProvider for Statistics {
    fn total_num_tokens(&self, _field: Field) -> tantivy::Result<u64> {
        Ok(self.terms.max(1))
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        Ok(self.chunks.max(1))
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        Ok(self.chunks_with.get(term).copied().unwrap_or(0))
    }
}

impl Snapshot {
    /// How many chunks hold an analysed term, and how many there are. Both count deleted ones.
    pub fn chunks_with(&self, term: &str) -> Result<(u64, u64)> {
        let term = Term::from_field_text(crate::index::FIELDS.content, term);
        Ok((self.searcher.doc_freq(&term)?, self.searcher.total_num_docs()?))
    }

    /// The best chunk of each of the `top_k` best documents. Denied documents never take one of those places.
    pub fn search(
        &self,
        query: &KeywordQuery,
        statistics: &Statistics,
        access: &InstanceAccess,
        top_k: usize,
    ) -> Result<Vec<Candidate>> {
        let scoring = EnableScoring::enabled_from_statistics_provider(statistics, &self.searcher);
        let weight = query.ranking.as_ref().map(|ranking| ranking.weight(scoring)).transpose()?;
        let mut best = Best { top_k, hits: Vec::new(), threshold: Score::MIN };
        for (number, segment) in self.segments.iter().enumerate() {
            let gate = segment.gate(Some(access))?;
            if gate.admits_nothing() {
                continue;
            }
            let sieve = self.sieve(query, segment, gate)?;
            let mut offer = |chunk: DocId, score: Score| {
                let head = segment.head(chunk);
                if !segment.reader.is_deleted(chunk) && sieve.passes(head) {
                    let head = DocAddress::new(number as u32, head);
                    best.offer(Hit { score, date: segment.date(head.doc_id), head, ordinal: chunk - head.doc_id });
                }
                best.threshold
            };
            match &weight {
                Some(weight) => weight.for_each_pruning(Score::MIN, &segment.reader, &mut offer)?,
                None => segment.heads().for_each(|head| _ = offer(head, 0.0)),
            }
        }
        best.cut();
        best.hits.iter().map(|hit| self.candidate(hit.head, hit.ordinal, hit.score)).collect()
    }

    pub(super) fn sieve<'a>(&self, query: &'a KeywordQuery, segment: &'a Segment, gate: Gate<'a>) -> Result<Sieve<'a>> {
        let heads_matching = |condition: &dyn Query| -> Result<Vec<bool>> {
            let mut heads = vec![false; segment.reader.max_doc() as usize];
            let weight = condition.weight(EnableScoring::disabled_from_searcher(&self.searcher))?;
            weight.for_each_no_score(&segment.reader, &mut |chunks| {
                chunks.iter().for_each(|chunk| heads[segment.head(*chunk) as usize] = true);
            })?;
            Ok(heads)
        };
        let mut passing: Option<Vec<bool>> = None;
        for (conditions, wanted) in [(&query.required, true), (&query.excluded, false)] {
            for condition in conditions {
                let matching = heads_matching(condition.as_ref())?;
                let passing = passing.get_or_insert_with(|| vec![true; matching.len()]);
                passing.iter_mut().zip(matching).for_each(|(passes, matches)| *passes &= matches == wanted);
            }
        }
        Ok(Sieve { query, segment, gate, passing })
    }
}

/// All that is asked of a whole document, whichever of its chunks matched.
pub(super) struct Sieve<'a> {
    query: &'a KeywordQuery,
    segment: &'a Segment,
    gate: Gate<'a>,
    passing: Option<Vec<bool>>,
}

impl Sieve<'_> {
    pub(super) fn passes(&self, head: DocId) -> bool {
        let dates = &self.query.dates;
        self.passing.as_ref().is_none_or(|passing| passing[head as usize])
            && (dates.is_everything() || dates.contains(self.segment.date(head).and_then(Timestamp::from_millis)))
            && self.gate.admits(head)
    }
}

struct Hit {
    score: Score,
    date: Option<i64>,
    head: DocAddress,
    ordinal: u32,
}

/// The best documents so far, among up to twice as many.
struct Best {
    top_k: usize,
    hits: Vec<Hit>,
    /// A chunk that scores no more cannot be among the best, so tantivy skips whole blocks of such.
    threshold: Score,
}

impl Best {
    fn offer(&mut self, hit: Hit) {
        // Chunks arrive in index order, so those of one document arrive together.
        match self.hits.last_mut() {
            _ if hit.score <= self.threshold => {}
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
        self.hits.sort_by(|left, right| {
            right.score.total_cmp(&left.score).then(Reverse(left.date).cmp(&Reverse(right.date)))
        });
        self.hits.truncate(self.top_k);
        if let Some(last) = self.hits.last().filter(|_| self.hits.len() == self.top_k) {
            // An equal score still counts, since the newer of the two wins.
            self.threshold = last.score.next_down();
        }
    }
}
