//! BM25 in the cluster, with the statistics of what the caller may see.
//!
//! The cluster's own statistics count every document, denied ones too. So the host counts the granted chunks that have
//! each term, and the cluster scores with a script that takes those counts.

use serde_json::{Value, json};

use super::{
    client::{Client, number},
    filter::{all, any, any_term, in_a_chunk, in_a_row, with_start},
};
use crate::{
    KeywordQuery, Result,
    query::{Choice, Field, Row, pooled, proximity::Proximity, rarity},
};

const K1: f64 = 1.2;
const B: f64 = 0.75;

/// A phrase counts once however often it stands in a chunk, since a script is not told.
const SCRIPT: &str = "
    double norm = params.base + params.perTerm * doc['chunks.length'].value;
    double score = params.phrase / (1 + norm);
    double best = 0;
    double worst = 0;
    for (int i = 0; i < params.terms.size(); i++) {
        double count = termFreq('chunks.content', params.terms[i]);
        double part = params.weights[i] * count / (count + norm);
        best = Math.max(best, part);
        worst = Math.min(worst, part);
        if (params.endsChoice[i]) {
            score += Math.max(0.0, best + worst);
            best = 0;
            worst = 0;
        }
    }
    return score;";

/// What a caller is granted of some indices.
pub(super) struct Collection<'a> {
    pub client: &'a Client,
    pub indices: &'a [&'a str],
    /// Matches its documents.
    pub filter: Value,
    pub chunks: u64,
    /// How many terms those have.
    pub length: u64,
}

impl Collection<'_> {
    /// How many of its chunks have each term.
    pub(super) fn chunks_with(&self, terms: &[&str]) -> Result<Vec<u64>> {
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let filters: Vec<Value> = terms.iter().map(|term| word(term)).collect();
        let counts = json!({"nested": {"path": "chunks"}, "aggs": {"terms": {"filters": {"filters": filters}}}});
        let query = all([self.filter.clone(), in_a_chunk(any_term(Field::Content, terms), "none")]);
        let body = json!({"query": query, "size": 0, "track_total_hits": false, "aggs": {"chunks": counts}});
        let answer = self.client.search(self.indices, &body)?;
        let buckets = &answer["aggregations"]["chunks"]["terms"]["buckets"];
        Ok((0..terms.len()).map(|index| number(&buckets[index]["doc_count"])).collect())
    }

    /// The query that gives a chunk its score, and what the host adds to it.
    pub(super) fn ranking(&self, query: &KeywordQuery) -> Result<(Value, Option<Proximity>)> {
        let terms = query.terms();
        let counts = pooled(&terms, &self.chunks_with(&terms)?, self.chunks);
        let rarity = |(_, term): &(usize, String)| {
            rarity(terms.binary_search(&term.as_str()).map_or(0, |index| counts[index]), self.chunks)
        };
        let weight =
            |(terms, boost): &(Row, f32)| f64::from(*boost) * (K1 + 1.0) * terms.iter().map(rarity).sum::<f64>();
        let per_term = K1 * B * self.chunks.max(1) as f64 / self.length.max(1) as f64;
        let scored = |query: Value, mut params: Value| {
            params["base"] = (K1 * (1.0 - B)).into();
            params["perTerm"] = per_term.into();
            json!({"script_score": {"query": query, "script": {"source": SCRIPT, "params": params}}})
        };
        let of_words = |choices: &[Choice]| {
            let words = || choices.iter().flatten();
            let texts: Vec<String> = words().map(|(terms, _)| super::terms::of_terms(terms)).collect();
            let weights: Vec<f64> = words().map(weight).collect();
            let ends: Vec<bool> = choices.iter().flat_map(|it| (1..=it.len()).map(|nth| nth == it.len())).collect();
            let params = json!({"phrase": 0.0, "terms": texts, "weights": weights, "endsChoice": ends});
            scored(json!({"terms": {"chunks.content": texts}}), params)
        };
        let of_phrase = |phrase: &(Row, f32)| {
            scored(in_a_row(Field::Content, &phrase.0), json!({"phrase": weight(phrase), "terms": []}))
        };
        let is_word = |(terms, _): &(Row, f32)| terms.len() == 1;
        let (plain, with_phrases): (Vec<_>, Vec<_>) =
            query.weighted(&terms, &counts, self.chunks).into_iter().partition(|choice| choice.iter().all(is_word));
        let mut parts = vec![of_words(&plain)];
        for choice in with_phrases {
            let (words, phrases): (Choice, Choice) = choice.into_iter().partition(is_word);
            let rows = phrases.iter().map(of_phrase).chain((!words.is_empty()).then(|| of_words(&[words])));
            parts.push(json!({"dis_max": {"queries": rows.collect::<Vec<_>>()}}));
        }
        let constant = |filter: Value, score: f32| json!({"constant_score": {"filter": filter, "boost": score}});
        for (starts, score) in &query.starts {
            parts.push(constant(any(starts.iter().map(|start| with_start(Field::Content, start)).collect()), *score));
        }
        parts.extend((!query.needs_score).then(|| constant(json!({"match_all": {}}), 0.0)));
        Ok((any(parts), Proximity::of(query, &terms, &counts, self.chunks)))
    }
}

fn word(term: &str) -> Value {
    in_a_row(Field::Content, &[(0, term.to_owned())])
}
