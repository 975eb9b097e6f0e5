//! BM25 over chunks: the best chunk of each of the best documents that a caller may see.

use std::{cmp::Ordering, collections::HashSet};

use autorag_model::access::InstanceAccess;
use tantivy::{
    DocAddress, DocId, Score, Term,
    query::{Bm25StatisticsProvider, EnableScoring, Weight},
    schema::Field,
};

use super::{
    EmbeddedCommit,
    plan::{Conditions, translate},
    schema::FIELDS,
    spread,
};
use crate::{Candidate, KeywordQuery, Result, StoreError, error::guarded, snapshot::hits_needed};

type Target<'a> = (&'a EmbeddedCommit, &'a InstanceAccess);

pub(super) fn search(targets: &[Target<'_>], query: &KeywordQuery, top_k: usize) -> Vec<Result<Vec<Candidate>>> {
    let search = match Search::new(targets, query, top_k) {
        Ok(search) => search,
        Err(error) => return targets.iter().map(|_| Err(StoreError::damaged(&error))).collect(),
    };
    let mut found = spread(targets, |target| guarded(|| search.best_of(*target)));
    if targets.len() > 1 {
        keep_best_of_all(&mut found, top_k);
    }
    // Reading a hit's scopes costs more than finding it, so only those that are left are read.
    let read = |((commit, _), hits): (&Target<'_>, Result<Vec<Hit>>)| {
        guarded(|| hits?.iter().map(|hit| commit.candidate(hit.head, hit.ordinal, hit.score)).collect())
    };
    targets.iter().zip(found).map(read).collect()
}

fn keep_best_of_all(found: &mut [Result<Vec<Hit>>], top_k: usize) {
    let mut all: Vec<Hit> = found.iter().flatten().flatten().copied().collect();
    all.sort_unstable_by(Hit::order);
    let Some(needed) = hits_needed(all.iter().map(|hit| hit.likeness), top_k) else { return };
    let texts: HashSet<u64> = all[..needed].iter().map(|hit| hit.likeness).filter(|likeness| *likeness != 0).collect();
    for hits in found.iter_mut().flatten() {
        hits.retain(|hit| hit.order(&all[needed - 1]).is_le() || texts.contains(&hit.likeness));
    }
}

/// A query, ready for any segment of any target.
struct Search {
    ranking: Option<Box<dyn Weight>>,
    conditions: Conditions,
    top_k: usize,
}

impl Search {
    fn new(targets: &[Target<'_>], query: &KeywordQuery, top_k: usize) -> Result<Self> {
        let weigh = |(ranking, (any, _)): (Box<dyn tantivy::query::Query>, &Target<'_>)| {
            let mut terms = Vec::new();
            ranking.query_terms(&mut |term, _| terms.push(term.clone()));
            terms.sort_unstable();
            terms.dedup();
            let statistics = Statistics::of(targets, terms);
            ranking.weight(EnableScoring::enabled_from_statistics_provider(&statistics, &any.searcher))
        };
        let ranking = query.ranking.as_ref().map(translate).zip(targets.first()).map(weigh).transpose()?;
        Ok(Self { ranking, conditions: Conditions::of(query)?, top_k })
    }

    fn best_of(&self, (commit, access): Target<'_>) -> Result<Vec<Hit>> {
        let mut best = Best { top_k: self.top_k, hits: Vec::new(), threshold: Score::MIN };
        for (number, segment) in (0..).zip(&commit.segments) {
            let gate = segment.gate(Some(access))?;
            if gate.admits_nothing() {
                continue;
            }
            let (sieve, threshold) = (self.conditions.sieve(segment, gate)?, best.threshold);
            let mut offer = |chunk: DocId, score: Score| {
                let head = segment.head(chunk);
                if !segment.reader.is_deleted(chunk) && sieve.passes(head) {
                    let (date, likeness) = (segment.date(head), segment.likeness(chunk));
                    best.offer(Hit {
                        score,
                        date,
                        likeness,
                        head: DocAddress::new(number, head),
                        ordinal: chunk - head,
                    });
                }
                best.threshold
            };
            match &self.ranking {
                Some(weight) => weight.for_each_pruning(threshold, &segment.reader, &mut offer)?,
                None => segment.heads().for_each(|head| _ = offer(head, 0.0)),
            }
        }
        best.cut();
        Ok(best.hits)
    }
}

/// BM25's statistics, summed over the instances that a caller may see, so that a score means the same in each.
/// All counts include deleted chunks, or a term could seem to be in more chunks than exist.
struct Statistics {
    chunks: u64,
    tokens: u64,
    /// In order.
    terms: Vec<Term>,
    chunks_with: Vec<u64>,
}

impl Statistics {
    fn of(targets: &[Target<'_>], terms: Vec<Term>) -> Self {
        let count = |EmbeddedCommit { searcher, .. }: &EmbeddedCommit| {
            let chunks_with = terms.iter().map(|term| searcher.doc_freq(term)).collect::<Result<Vec<_>, _>>()?;
            Ok((searcher.total_num_docs()?, searcher.total_num_tokens(FIELDS.content)?, chunks_with))
        };
        let counts = spread(targets, |(commit, _)| guarded(|| count(commit)));
        let mut sum = Self { chunks: 0, tokens: 0, chunks_with: vec![0; terms.len()], terms };
        // A store that cannot be counted fails its search, and is reported there.
        for (chunks, tokens, chunks_with) in counts.into_iter().flatten() {
            (sum.chunks, sum.tokens) = (sum.chunks + chunks, sum.tokens.saturating_add(tokens));
            sum.chunks_with.iter_mut().zip(chunks_with).for_each(|(sum, count)| *sum += count.min(chunks));
        }
        sum
    }
}

impl Bm25StatisticsProvider for Statistics {
    fn total_num_tokens(&self, _field: Field) -> tantivy::Result<u64> {
        Ok(self.tokens.max(1))
    }

    fn total_num_docs(&self) -> tantivy::Result<u64> {
        Ok(self.chunks.max(1))
    }

    fn doc_freq(&self, term: &Term) -> tantivy::Result<u64> {
        Ok(self.terms.binary_search(term).map_or(0, |index| self.chunks_with[index]))
    }
}

#[derive(Clone, Copy)]
struct Hit {
    score: Score,
    date: Option<i64>,
    likeness: u64,
    head: DocAddress,
    ordinal: u32,
}

impl Hit {
    /// The best first, and of equals the newest.
    fn order(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(other.date.cmp(&self.date))
    }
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
        self.hits.sort_by(Hit::order);
        self.hits.truncate(self.top_k);
        if let Some(last) = self.hits.last().filter(|_| self.hits.len() == self.top_k) {
            // An equal score still counts, since the newer of the two wins.
            self.threshold = last.score.next_down();
        }
    }
}
