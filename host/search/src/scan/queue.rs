//! The documents of several stores in one order. A cluster lists them a page at a time, as far as the scan gets.

use std::{cmp::Reverse, collections::BinaryHeap, fmt, str::FromStr};

use autorag_model::time::TimeRange;
use autorag_store::{Place, Recency, StoreError};
use xxhash_rust::xxh3::xxh3_64;

use crate::target::Target;

/// A page has room for the next batches too.
const FEWEST_PER_PAGE: usize = 256;

/// A document's place in the order of all scans. It holds across commits, and tells nothing of other documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    recency: Recency,
    /// A hash of the instance's name, since two instances may hold the same id.
    instance: u64,
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Recency(Reverse(date), tiebreak) = self.recency;
        write!(formatter, "{:x}.{tiebreak:x}.{:x}", date.cast_unsigned(), self.instance)
    }
}

impl FromStr for Position {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.splitn(3, '.');
        let mut next = || u64::from_str_radix(parts.next().unwrap_or_default(), 16);
        Ok(Self { recency: Recency(Reverse(next()?.cast_signed()), next()?), instance: next()? })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Queued {
    pub position: Position,
    pub target: usize,
    pub place: Place,
}

pub(super) struct Queue<'a> {
    targets: &'a [Target<'a>],
    dates: TimeRange,
    listed: BinaryHeap<Reverse<Queued>>,
    /// Each target that may have more documents, and the position that they come after.
    unlisted: BinaryHeap<Reverse<(Option<Position>, usize)>>,
}

impl<'a> Queue<'a> {
    pub(super) fn new(targets: &'a [Target<'a>], dates: TimeRange, after: Option<Position>) -> Self {
        let unlisted = (0..targets.len()).map(|target| Reverse((after, target))).collect();
        Self { targets, dates, listed: BinaryHeap::new(), unlisted }
    }

    /// The next documents, in order. There are none only at the end.
    pub(super) fn take(&mut self, count: usize, report: &mut impl FnMut(usize, StoreError)) -> Vec<Queued> {
        let mut batch = Vec::new();
        while batch.len() < count {
            let next = self.listed.peek().map(|Reverse(queued)| queued.position);
            match self.unlisted.peek() {
                Some(&Reverse((after, target))) if next.is_none() || after < next => {
                    self.unlisted.pop();
                    self.list(target, after, count.max(FEWEST_PER_PAGE)).unwrap_or_else(|error| report(target, error));
                }
                _ if next.is_none() => break,
                _ => batch.extend(self.listed.pop().map(|Reverse(queued)| queued)),
            }
        }
        batch
    }

    fn list(&mut self, target: usize, after: Option<Position>, count: usize) -> Result<(), StoreError> {
        let Target { store, access } = &self.targets[target];
        let instance = xxh3_64(store.instance.key().root().as_bytes());
        let page = store.snapshot.newest_entries(access, self.dates, after.map(|it| it.recency), count)?;
        let queued = page.entries.iter().map(|entry| Queued {
            position: Position { recency: entry.recency(), instance },
            target,
            place: entry.place,
        });
        self.listed.extend(queued.filter(|queued| Some(queued.position) > after).map(Reverse));
        self.unlisted.extend(page.ends_at.map(|recency| Reverse((Some(Position { recency, instance }), target))));
        Ok(())
    }
}
