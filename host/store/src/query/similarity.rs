//! A bonus for the first hits that use the same words as the best one, since texts on one subject are relevant together.
//!
//! A word counts for more the fewer of these hits have it. So it needs no statistics, and no second search.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

/// What a cosine of 1 would count for, as a multiple of the best hit's score.
const BOOST: f32 = 2.0;

/// Texts on one subject reach this cosine. A copy gains no more than they do.
const SAME_SUBJECT: f32 = 0.15;

/// The words of one hit.
#[derive(Default)]
pub(super) struct Words(Vec<u64>);

impl Words {
    pub(super) fn add(&mut self, term: &str) {
        self.0.push(xxh3_64(term.as_bytes()));
    }

    /// Each word with how often it occurs, in a fixed order, so that sums come out the same every time.
    fn counted(mut self) -> Vec<(u64, f32)> {
        self.0.sort_unstable();
        self.0.chunk_by(u64::eq).map(|same| (same[0], same.len() as f32)).collect()
    }
}

/// Each hit's bonus, as a share of the score of the one at `best`. That one gets the most, so it stays first.
pub(super) fn bonuses(hits: Vec<Words>, best: usize) -> Vec<f32> {
    let mut hits: Vec<_> = hits.into_iter().map(Words::counted).collect();
    let mut hits_with: HashMap<u64, f32> = HashMap::default();
    hits.iter().flatten().for_each(|(word, _)| *hits_with.entry(*word).or_default() += 1.0);
    let more_than_all = hits.len() as f32 + 1.0;
    for (word, weight) in hits.iter_mut().flatten() {
        *weight = (1.0 + weight.ln()) * (more_than_all / hits_with[word]).ln();
    }

    let in_best: HashMap<u64, f32> = hits[best].iter().copied().collect();
    let length = |hit: &[(u64, f32)]| hit.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    let best_length = length(&hits[best]);
    let bonus = |hit: &Vec<(u64, f32)>| {
        let product: f32 = hit.iter().filter_map(|(word, weight)| Some(weight * in_best.get(word)?)).sum();
        BOOST * (product / (length(hit) * best_length).max(f32::MIN_POSITIVE)).min(SAME_SUBJECT)
    };
    let mut bonuses: Vec<f32> = hits.iter().map(bonus).collect();
    bonuses[best] = 0.0;
    bonuses[best] = bonuses.iter().copied().fold(0.0, f32::max);
    bonuses
}
