//! Keyword search in the cluster: one query over all the indices that a caller may see.

use std::{collections::HashSet, sync::Arc};

use autorag_model::{access::InstanceAccess, query::Sort};
use serde_json::{Value, json};

use super::{
    ClusterCommit, ClusterErrorKind,
    client::hits,
    commit::{consistently, documents_of},
    fetched::Fetched,
    filter::{all, any, in_a_chunk},
    scoring::Collection,
    state::State,
};
use crate::{
    Candidate, KeywordQuery, Result, StoreError, backend::Commit, query::rescoring::rescore, results::hits_needed,
};

const HITS_PER_REQUEST: usize = 1000;

type Target<'a> = (&'a ClusterCommit, &'a InstanceAccess);

pub(super) fn search(targets: &[Target<'_>], query: &KeywordQuery, top_k: usize) -> Vec<Result<Vec<Candidate>>> {
    let commits: Vec<&ClusterCommit> = targets.iter().map(|(commit, _)| *commit).collect();
    match consistently(&commits, |states| best(targets, states, query, top_k)) {
        Ok(found) => found.into_iter().map(Ok).collect(),
        // One index that fails is not to keep the others from answering, so each is asked whether it is the one.
        Err(error) if targets.len() > 1 && is_of_one_index(&error) => {
            let verdicts: Vec<Result<_>> =
                targets.iter().map(|target| search(&[*target], query, 1).remove(0)).collect();
            let sound: Vec<Target<'_>> =
                targets.iter().zip(&verdicts).filter(|it| it.1.is_ok()).map(|it| *it.0).collect();
            let again = if sound.len() < targets.len() { search(&sound, query, top_k) } else { Vec::new() };
            let mut again = again.into_iter();
            let answer =
                |verdict: Result<_>| verdict.and_then(|_| again.next().unwrap_or_else(|| Err(copy_of(&error))));
            verdicts.into_iter().map(answer).collect()
        }
        Err(error) => targets.iter().map(|_| Err(copy_of(&error))).collect(),
    }
}

fn is_of_one_index(error: &StoreError) -> bool {
    use ClusterErrorKind::{Forbidden, Missing, Shards, TooComplex};
    !matches!(error, StoreError::Cluster(error) if !matches!(error.kind, Shards | Missing | Forbidden | TooComplex))
}

/// For a failure that several answers share.
pub(super) fn copy_of(error: &StoreError) -> StoreError {
    match error {
        StoreError::Cluster(error) => error.clone().into(),
        StoreError::NewerFormat(format) => StoreError::NewerFormat(*format),
        other => StoreError::damaged(other),
    }
}

/// Matches a document by its best chunk, and has that chunk sent.
pub(super) fn with_best_chunk(query: Value) -> Value {
    let mut nested = in_a_chunk(query, "max");
    nested["nested"]["inner_hits"] = json!({"size": 1, "_source": ["chunks.text"]});
    nested
}

fn best(
    targets: &[Target<'_>],
    states: &[Arc<State>],
    query: &KeywordQuery,
    top_k: usize,
) -> Result<Vec<Vec<Candidate>>> {
    let mut found = vec![Vec::new(); targets.len()];
    let (mut indices, mut numbers, mut granted, mut wanted) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut chunks, mut length) = (0, 0);
    for (number, ((commit, access), state)) in targets.iter().zip(states).enumerate() {
        if let State { index: Some(index), commit: Some(_), .. } = &**state {
            let gate = commit.gate(state, access)?;
            let own = all([json!({"term": {"_index": index}}), documents_of(state)]);
            granted.push(all([own.clone(), gate.granted.clone()]));
            wanted.push(all([own, commit.wanted(state, access, query.filter.as_ref())?]));
            let size = commit.size_behind(state, &gate)?;
            chunks += size.0;
            length += size.1;
            indices.push(index.as_str());
            numbers.push(number);
        }
    }
    let Some(((commit, _), _)) = targets.first().zip(indices.first()) else { return Ok(found) };
    let collection = Collection { client: &commit.client, indices: &indices, filter: any(granted), chunks, length };
    let (ranking, proximity) = collection.ranking(query)?;
    let sort = match query.sort {
        Sort::Relevance => json!(["_score", {"date": "desc"}, "key", "_index"]),
        Sort::Newest => json!([{"date": "desc"}, "key", "_index"]),
        Sort::Oldest => json!([{"date": "asc"}, "key", "_index"]),
    };
    let mut body = json!({
        "query": {"bool": {"must": with_best_chunk(ranking), "filter": any(wanted)}},
        "sort": sort,
        "track_scores": true,
        "track_total_hits": false,
        "_source": ["head"],
    });
    let (mut likenesses, mut seen) = (Vec::new(), HashSet::new());
    // A copy in another instance takes no place of its own, and tends to follow close behind.
    let mut size = if indices.len() > 1 { top_k + top_k.div_ceil(2) } else { top_k };
    loop {
        size = size.min(HITS_PER_REQUEST);
        body["size"] = size.into();
        let answer = commit.client.search(&indices, &body)?;
        for hit in hits(&answer) {
            let target = indices.iter().position(|index| hit["_index"] == *index).map(|place| numbers[place]);
            let score = hit["_score"].as_f64().unwrap_or(0.0) as f32;
            let candidate = Arc::new(Fetched::of(hit)?).candidate(None, score);
            let (target, candidate) =
                target.zip(candidate).ok_or_else(|| StoreError::damaged("a hit lacks its chunk"))?;
            if seen.insert((target, candidate.place)) && found[target].len() < top_k {
                likenesses.push(candidate.likeness);
                found[target].push(candidate);
            }
        }
        let is_enough =
            hits_needed(likenesses.iter().copied(), top_k).is_some() || found.iter().any(|found| found.len() == top_k);
        match hits(&answer).last().filter(|_| hits(&answer).len() == size && !is_enough) {
            Some(last) => body["search_after"] = last["sort"].clone(),
            None => break,
        }
        size *= 4;
    }
    if let Some(proximity) = proximity {
        rescore(&proximity, found.iter_mut().enumerate(), |target, hit| targets[target].0.read(hit, false));
    }
    Ok(found)
}
