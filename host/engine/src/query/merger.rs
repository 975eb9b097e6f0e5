//! The one merger: it fuses the methods' rankings and keeps the best chunk of each document.
//! It takes only what has passed the access filter.

use std::collections::HashMap;

use autorag_model::access::Permitted;

use super::Found;

/// Reciprocal rank fusion's usual constant, which keeps the first few ranks from deciding alone.
const RANK_OFFSET: f32 = 60.0;

/// The best `top_k` documents, each with its score. One method's scores are kept; several are fused by rank.
pub(super) fn merge(rankings: Vec<Vec<Permitted<Found>>>, top_k: usize) -> Vec<(f32, Permitted<Found>)> {
    let is_fused = rankings.len() > 1;
    let mut merged: Vec<(f32, Permitted<Found>)> = Vec::new();
    let mut places: HashMap<_, usize> = HashMap::new();
    for ranking in rankings {
        let mut ranking: Vec<_> = ranking.into_iter().map(|found| (found.item().candidate.score, found)).collect();
        sort(&mut ranking);
        for (rank, (score, found)) in ranking.into_iter().enumerate() {
            let score = if is_fused { 1.0 / (RANK_OFFSET + 1.0 + rank as f32) } else { score };
            let place = *places.entry((found.item().target, found.item().candidate.document())).or_insert(merged.len());
            match merged.get_mut(place) {
                Some((total, _)) if is_fused => *total += score,
                Some(_) => {}
                None => merged.push((score, found)),
            }
        }
    }
    sort(&mut merged);
    merged.truncate(top_k);
    merged
}

/// Best first, and of equals the newest.
fn sort(ranking: &mut [(f32, Permitted<Found>)]) {
    let date = |found: &Permitted<Found>| found.item().candidate.date;
    ranking.sort_by(|left, right| right.0.total_cmp(&left.0).then(date(&right.1).cmp(&date(&left.1))));
}
