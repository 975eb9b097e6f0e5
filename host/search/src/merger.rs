//! The one merger: it fuses the methods' rankings, keeps the best chunk of each document and folds copies.
//! It takes only what has passed the access filter.

use std::collections::{HashMap, HashSet};

use autorag_model::{access::Permitted, config::retrieval::Fusion, query::Sort};

use crate::target::Found;

/// How many documents of each method take part in fusion. It is the same for every page, so that they join.
pub(crate) const DEPTH: usize = 100;

/// Reciprocal rank fusion's usual constant, which keeps the first few ranks from deciding alone.
const RANK_OFFSET: f32 = 60.0;

/// How many first hits of the two methods are compared, and how many of them are shared where the model does well.
const COMPARED: usize = 10;
const WELL_SHARED: usize = 5;

/// What the semantic weight is multiplied by if the methods share none of those hits, and if they share so many.
const LEAST_TRUST: f32 = 0.5;
const MOST_TRUST: f32 = 1.25;

/// The reranker's share of a reranked hit's score. Alone it can rank worse than fusion.
const RERANKER_WEIGHT: f32 = 0.4;

/// Among fewer hits than this it has the larger share, or it could never put the last above the first.
const FEW_HITS: usize = 5;

/// A document on its way to being a hit.
pub(crate) struct Ranked {
    pub score: f32,
    pub found: Permitted<Found>,
    /// The same text in other instances.
    pub copies: Vec<Permitted<Found>>,
    /// Of fused methods, the one that did most for it.
    pub leader: Option<&'static str>,
    /// The chunk that keywords found, if `found` is another.
    pub by_keywords: Option<Permitted<Found>>,
    /// Whether it is known to have some of the words.
    pub has_words: bool,
}

impl Ranked {
    pub(crate) fn new(score: f32, found: Permitted<Found>) -> Self {
        Self { score, found, copies: Vec::new(), leader: None, by_keywords: None, has_words: true }
    }
}

/// One method's findings in all targets, in order.
pub(crate) fn rank(found: Vec<Permitted<Found>>, sort: Sort) -> Vec<Ranked> {
    let ranked = |found: Permitted<Found>| Ranked::new(found.item().candidate.score, found);
    let mut ranking: Vec<Ranked> = found.into_iter().map(ranked).collect();
    ranking.sort_by(|left, right| left.found.item().candidate.order_by(sort, &right.found.item().candidate));
    ranking
}

/// How to fuse.
pub(crate) struct FusionSettings<'a> {
    pub fusion: Fusion,
    /// The semantic method's share, before it is adapted to the query.
    pub weight: f32,
    pub has_vector: &'a dyn Fn(&Found) -> bool,
}

/// Scores from 0 to 1. A chunk without a vector is judged by keywords alone, so that it loses nothing by the lack.
pub(crate) fn fuse(mut keyword: Vec<Ranked>, mut semantic: Vec<Ranked>, blend: &FusionSettings<'_>) -> Vec<Ranked> {
    // What keyword search leaves out of a short list scores zero. Cosines have no such zero.
    let last = |ranking: &[Ranked]| ranking.get(DEPTH - 1).map(|last| last.score);
    let floors =
        [last(&keyword).unwrap_or(0.0), last(&semantic).or(semantic.last().map(|last| last.score)).unwrap_or(0.0)];
    normalise(&mut keyword, floors[0], blend.fusion);
    normalise(&mut semantic, floors[1], blend.fusion);
    let weight = match blend.fusion {
        Fusion::Score => adapted_weight(blend.weight, &keyword, &semantic),
        Fusion::Rank => blend.weight,
    };

    let document = |ranked: &Ranked| ranked.found.item().document();
    let places: HashMap<_, usize> = keyword.iter().enumerate().map(|(place, hit)| (document(hit), place)).collect();
    let mut fused = keyword;
    let mut by_keyword = Vec::with_capacity(fused.len());
    for ranked in &mut fused {
        ranked.leader = Some("bm25");
        by_keyword.push(ranked.score * (1.0 - weight));
        if (blend.has_vector)(ranked.found.item()) {
            ranked.score *= 1.0 - weight;
        }
    }
    for mut ranked in semantic {
        ranked.score *= weight;
        ranked.leader = Some("semantic");
        let Some(&place) = places.get(&document(&ranked)) else {
            fused.push(ranked);
            continue;
        };
        fused[place].score = fused[place].score.max(by_keyword[place] + ranked.score);
        // The chunk shown is that of the method that did more for the document.
        if ranked.score > by_keyword[place] {
            let both = &mut fused[place];
            (both.by_keywords, both.leader) = (Some(std::mem::replace(&mut both.found, ranked.found)), ranked.leader);
        }
    }
    // The sort is stable, so of equals a keyword match stays first.
    fused.sort_by(|left, right| right.score.total_cmp(&left.score));
    fused
}

/// The semantic method's share for one query, given both methods' normalised scores.
///
/// A method counts for more the further its first hits stand out from its others. And a model that is weak in the
/// language or the subject finds few of the hits that keywords find, so it counts for less the fewer they share.
fn adapted_weight(weight: f32, keyword: &[Ranked], semantic: &[Ranked]) -> f32 {
    let (keyword_spread, semantic_spread) = (standard_deviation(keyword), standard_deviation(semantic));
    if keyword_spread == 0.0 || semantic_spread == 0.0 {
        return weight;
    }
    let first = |ranking: &[Ranked]| -> HashSet<_> {
        ranking.iter().take(COMPARED).map(|it| it.found.item().document()).collect()
    };
    let shared = first(keyword).intersection(&first(semantic)).count();
    let trust = LEAST_TRUST + (MOST_TRUST - LEAST_TRUST) * shared.min(WELL_SHARED) as f32 / WELL_SHARED as f32;
    let for_meaning = weight * trust / semantic_spread;
    for_meaning / (for_meaning + (1.0 - weight) / keyword_spread)
}

/// That of the first [`DEPTH`] scores, with zeros after a shorter list.
fn standard_deviation(ranking: &[Ranked]) -> f32 {
    let scores = || (0..DEPTH).map(|rank| ranking.get(rank).map_or(0.0, |ranked| ranked.score));
    let mean = scores().sum::<f32>() / DEPTH as f32;
    (scores().map(|score| (score - mean).powi(2)).sum::<f32>() / DEPTH as f32).sqrt()
}

/// Orders the first hits by their own scores and these of the reranker together, and lifts them above the rest.
pub(crate) fn add_reranker(ranking: &mut [Ranked], logits: &[f32]) {
    let (reranked, rest) = ranking.split_at_mut(logits.len());
    let base = rest.first().map_or(0.0, |next| next.score).max(1.0);
    let weight = if logits.len() < FEW_HITS { 1.0 - RERANKER_WEIGHT } else { RERANKER_WEIGHT };
    let own = from_zero_to_one(&reranked.iter().map(|ranked| ranked.score).collect::<Vec<_>>());
    for ((ranked, own), logit) in reranked.iter_mut().zip(own).zip(from_zero_to_one(logits)) {
        ranked.score = base + (1.0 - weight) * own + weight * logit;
    }
    reranked.sort_by(|left, right| right.score.total_cmp(&left.score));
}

fn from_zero_to_one(scores: &[f32]) -> Vec<f32> {
    let (least, most) = scores.iter().fold((f32::MAX, f32::MIN), |(least, most), it| (it.min(least), it.max(most)));
    scores.iter().map(|score| if most > least { (score - least) / (most - least) } else { 0.0 }).collect()
}

/// Moves the nearest document up to third place. A question in common words has hundreds of keyword hits, and the one
/// that answers it in other words would come after them.
pub(crate) fn lift(ranking: &mut [Ranked], nearest: usize) {
    const THIRD: usize = 2;
    if nearest > THIRD {
        ranking[nearest].score = ranking[THIRD].score;
        ranking[THIRD..=nearest].rotate_right(1);
    }
}

fn normalise(ranking: &mut [Ranked], floor: f32, fusion: Fusion) {
    let top = ranking.first().map_or(0.0, |first| first.score);
    for (rank, ranked) in ranking.iter_mut().enumerate() {
        ranked.score = match fusion {
            Fusion::Score if top > floor => ((ranked.score - floor) / (top - floor)).max(0.0),
            Fusion::Score => f32::from(ranked.score >= top),
            Fusion::Rank => (RANK_OFFSET + 1.0) / (RANK_OFFSET + 1.0 + rank as f32),
        };
    }
}

/// Makes one hit of the same text in several instances. Within one instance, two documents stay two hits: the same
/// alert on two days is two events.
pub(crate) fn fold(ranking: Vec<Ranked>) -> Vec<Ranked> {
    let mut folded: Vec<Ranked> = Vec::with_capacity(ranking.len());
    let mut hits_of_text: HashMap<u64, Vec<usize>> = HashMap::new();
    let mut seen_in_target: HashMap<(u64, usize), usize> = HashMap::new();
    for ranked in ranking {
        let Found { target, candidate } = ranked.found.item();
        // An instance's second document with this text joins the second hit with it, and so on.
        let seen = seen_in_target.entry((candidate.likeness, *target)).or_default();
        let hits = hits_of_text.entry(candidate.likeness).or_default();
        match hits.get(*seen).filter(|_| candidate.likeness != 0) {
            Some(hit) => folded[*hit].copies.push(ranked.found),
            None => {
                hits.push(folded.len());
                folded.push(ranked);
            }
        }
        *seen += 1;
    }
    folded
}
