//! Vectors joined to the chunks of one commit, and the scan over them.

use std::collections::HashMap;

use rayon::prelude::*;

use super::{
    code::{Probe, half_bytes},
    file::{BLOCK_ROWS, Column, VectorFile},
};

const NONE: u32 = u32::MAX;

/// The place of a chunk that needs no vector.
const BLANK: u32 = u32::MAX - 1;

/// Fewer blocks than this are not worth another thread.
const BLOCKS_PER_TASK: usize = 32;

/// Vectors joined to chunks. A chunk is known by its *place* in the list of hashes that the index was made from.
pub(super) struct VectorIndex {
    vectors: VectorFile,
    /// Each place's row.
    rows: Vec<u32>,
    /// Chunks with the same text share a row: this is each row's first place, and `next` leads to the others.
    first: Vec<u32>,
    next: Vec<u32>,
    /// The rows that some chunk has.
    live: Vec<bool>,
    coverage: Coverage,
}

/// How many chunks have a vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Coverage {
    /// Those that have.
    pub embedded: u64,
    /// Those that have text and no vector.
    pub pending: u64,
}

impl Coverage {
    /// That of chunks without any vectors.
    pub(super) fn none(hashes: &[u64], permitted: Option<&[bool]>) -> Self {
        let is_pending = |place: &usize| hashes[*place] != 0 && permitted.is_none_or(|permitted| permitted[*place]);
        Self { embedded: 0, pending: (0..hashes.len()).filter(is_pending).count() as u64 }
    }
}

/// The answer to a search.
#[derive(Clone, Debug)]
pub(super) struct Nearest {
    /// Places with their cosines, best first.
    pub places: Vec<(u32, f32)>,
    /// That of the permitted chunks.
    pub coverage: Coverage,
}

impl VectorIndex {
    /// Joins vectors to the hashes of chunks' texts. A hash of 0 marks a chunk that is deleted or empty.
    pub(super) fn new(vectors: VectorFile, hashes: &[u64]) -> Self {
        let mut row_of = HashMap::with_capacity_and_hasher(vectors.rows(), foldhash::fast::RandomState::default());
        row_of.extend(vectors.hashes().zip(0_u32..));
        let row = |hash: &u64| if *hash == 0 { BLANK } else { row_of.get(hash).copied().unwrap_or(NONE) };
        let rows: Vec<u32> = hashes.iter().map(row).collect();
        let (mut first, mut next) = (vec![NONE; vectors.rows()], vec![NONE; rows.len()]);
        for (place, row) in rows.iter().enumerate().filter(|(_, row)| **row < BLANK) {
            next[place] = std::mem::replace(&mut first[*row as usize], place as u32);
        }
        let (live, coverage) = mark(rows.iter(), vectors.rows());
        Self { vectors, rows, first, next, live, coverage }
    }

    /// The vectors.
    pub(super) fn vectors(&self) -> &VectorFile {
        &self.vectors
    }

    /// Whether the chunk has a vector or needs none.
    pub(super) fn has(&self, place: u32) -> bool {
        self.rows.get(place as usize).is_some_and(|row| *row != NONE)
    }

    /// That of the permitted places, or with `None` of all.
    pub(super) fn coverage(&self, permitted: Option<&[bool]>) -> Coverage {
        permitted.map_or(self.coverage, |permitted| self.restrict(permitted).1)
    }

    /// The permitted chunks that have the `count` nearest texts. Others are never compared, so they take no place.
    /// `None` if the query has another dimension than the vectors.
    pub(super) fn nearest(&self, query: &[f32], permitted: Option<&[bool]>, count: usize) -> Option<Nearest> {
        if query.len() != self.vectors.dimension() {
            return None;
        }
        let restricted = permitted.map(|permitted| self.restrict(permitted));
        let (wanted, coverage) = restricted.as_ref().map_or((&self.live, self.coverage), |(rows, of)| (rows, *of));
        let probe = Probe::new(query);
        let mut best = self.shortlist(&probe, wanted, count.saturating_mul(2).saturating_add(200));
        best.iter_mut().for_each(|(row, score)| *score = probe.cosine(&self.vectors.code(*row as usize)));
        best.sort_unstable_by(|left, right| self.by_score(left, right));
        let places = best.into_iter().take(count).flat_map(|(row, score)| {
            let next = |place: &u32| Some(self.next[*place as usize]).filter(|next| *next != NONE);
            std::iter::successors(Some(self.first[row as usize]), next).map(move |place| (place, score))
        });
        let is_permitted = |(place, _): &(u32, f32)| permitted.is_none_or(|permitted| permitted[*place as usize]);
        Some(Nearest { places: places.filter(is_permitted).collect(), coverage })
    }

    fn restrict(&self, permitted: &[bool]) -> (Vec<bool>, Coverage) {
        let rows = self.rows.iter().zip(permitted).filter(|(_, is_permitted)| **is_permitted);
        mark(rows.map(|(row, _)| row), self.vectors.rows())
    }

    /// The best `length` of the wanted rows, by their coarse halves.
    fn shortlist(&self, probe: &Probe, wanted: &[bool], length: usize) -> Vec<(u32, f32)> {
        let half = half_bytes(self.vectors.dimension());
        let scan = |(mut best, mut threshold): (Vec<(u32, f32)>, f32), (block, wanted): (usize, &[bool])| {
            let first = block * BLOCK_ROWS;
            let scales = self.vectors.column(Column::Scale, first).as_chunks().0;
            let codes = self.vectors.column(Column::Coarse, first).chunks_exact(half).zip(scales);
            for ((row, (coarse, scale)), _) in (first as u32..).zip(codes).zip(wanted).filter(|(_, wanted)| **wanted) {
                let score = probe.estimate(f32::from_le_bytes(*scale), coarse);
                if score >= threshold {
                    best.push((row, score));
                }
            }
            if best.len() / 2 > length {
                threshold = self.keep_best(&mut best, length);
            }
            (best, threshold)
        };
        let blocks = wanted.par_chunks(BLOCK_ROWS).enumerate().with_min_len(BLOCKS_PER_TASK);
        let mut best: Vec<_> = blocks.fold(|| (Vec::new(), f32::MIN), scan).flat_map_iter(|(best, _)| best).collect();
        if best.len() > length {
            self.keep_best(&mut best, length);
        }
        best
    }

    /// Cuts a longer list to its best `length`, and answers with the best score that fell out.
    fn keep_best(&self, scored: &mut Vec<(u32, f32)>, length: usize) -> f32 {
        let threshold = scored.select_nth_unstable_by(length, |left, right| self.by_score(left, right)).1.1;
        scored.truncate(length);
        threshold
    }

    /// Equals go by their texts' hashes, since the order of the rows depends on all else that has been embedded.
    fn by_score(&self, left: &(u32, f32), right: &(u32, f32)) -> std::cmp::Ordering {
        let hash = |row: u32| self.vectors.hash(row as usize);
        right.1.total_cmp(&left.1).then_with(|| hash(left.0).cmp(hash(right.0)))
    }
}

/// Which of `count` rows these chunks have.
fn mark<'a>(rows: impl Iterator<Item = &'a u32>, count: usize) -> (Vec<bool>, Coverage) {
    let (mut marked, mut coverage) = (vec![false; count], Coverage::default());
    for row in rows {
        match *row {
            BLANK => {}
            NONE => coverage.pending += 1,
            row => (marked[row as usize], coverage.embedded) = (true, coverage.embedded + 1),
        }
    }
    (marked, coverage)
}
