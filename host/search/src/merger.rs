//! The one merger: it fuses the methods' rankings, keeps the best chunk of each document and folds copies.
//! It takes only what has passed the access filter.

use std::collections::HashMap;

use autorag_model::{access::Permitted, config::retrieval::Fusion, query::Sort};

use crate::target::Found;

/// How many documents of each method take part in fusion. It is the same for every page, so that they join.
pub(crate) const DEPTH: usize = 100;

/// Reciprocal rank fusion's usual constant, which keeps the first few ranks from deciding alone.
const RANK_OFFSET: f32 = 60.0;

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
    /// The semantic method's share.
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

    let document = |ranked: &Ranked| ranked.found.item().document();
    let places: HashMap<_, usize> = keyword.iter().enumerate().map(|(place, hit)| (document(hit), place)).collect();
    let mut fused = keyword;
    let mut by_keyword = Vec::with_capacity(fused.len());
    for ranked in &mut fused {
        ranked.leader = Some("bm25");
        by_keyword.push(ranked.score * (1.0 - blend.weight));
        if (blend.has_vector)(ranked.found.item()) {
            ranked.score *= 1.0 - blend.weight;
        }
    }
    for mut ranked in semantic {
        ranked.score *= blend.weight;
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
