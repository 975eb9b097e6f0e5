//! Reads the first hits of a keyword search, and adds their bonuses for proximity and [`similarity`].

use super::{
    proximity::Proximity,
    similarity::{self, Words},
};
use crate::{Candidate, Result, StoredChunk, error::guarded};

/// How many hits are read. It is the same for every page, so that they join.
pub(crate) const DEPTH: usize = 20;

/// Adds the bonuses to the first of all targets' hits, and puts each target's in order.
pub(crate) fn rescore<'a>(
    proximity: &Proximity,
    targets: impl Iterator<Item = (usize, &'a mut Vec<Candidate>)>,
    read: impl Fn(usize, &Candidate) -> Result<StoredChunk>,
) {
    let mut targets: Vec<_> = targets.collect();
    let mut first: Vec<(usize, &mut Candidate)> = Vec::new();
    for (target, hits) in &mut targets {
        first.extend(hits.iter_mut().take(DEPTH).map(|hit| (*target, hit)));
    }
    first.sort_by(|left, right| left.1.order(right.1));
    first.truncate(DEPTH);
    // A hit that cannot be read is reported when it is to be shown.
    let bonus = |(target, hit): &(usize, &mut Candidate)| guarded(|| Ok(proximity.bonus(&read(*target, hit)?)));
    let (bonuses, words): (Vec<f32>, Vec<Words>) = first.iter().map(|hit| bonus(hit).unwrap_or_default()).unzip();
    let mut first: Vec<&mut Candidate> = first.into_iter().map(|(_, hit)| hit).collect();
    add(&mut first, &bonuses, 1.0);
    // Fewer hits cannot show which words are rare.
    if first.len() == DEPTH {
        let best = (0..DEPTH).min_by(|left, right| first[*left].order(first[*right])).unwrap_or(0);
        let unit = first[best].score;
        add(&mut first, &similarity::bonuses(words, best), unit);
    }
    targets.into_iter().for_each(|(_, hits)| hits.sort_by(Candidate::order));
}

/// Later hits get no bonus, so what all of these get is left out: it would open a gap that fusion takes for a real one.
fn add(first: &mut [&mut Candidate], bonuses: &[f32], unit: f32) {
    let least = if first.len() == DEPTH { bonuses.iter().copied().fold(f32::MAX, f32::min) } else { 0.0 };
    first.iter_mut().zip(bonuses).for_each(|(hit, bonus)| hit.score += unit * (bonus - least));
}
