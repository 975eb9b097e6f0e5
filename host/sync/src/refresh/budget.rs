//! News first: how a refresh shares its time between what is new and the backlog of a first sync or a reconcile.
//!
//! Every partition is synced once and told to pause before its backlog. Those that paused are then synced again, until
//! the next refresh is due. That one starts at once, and begins with the partitions that got no turn.

use std::{collections::HashMap, sync::OnceLock};

use autorag_model::{
    sync::{ErrorKind, Partition},
    time::Timestamp,
};
use autorag_sandbox::Failure;

use super::outcome::Round;
use crate::refresh::outcome::PartitionOutcome;

/// One refresh's time for backlogs.
pub(super) struct Budget {
    pub began: Timestamp,
    /// Without a next refresh there is no limit.
    next_refresh: Option<Timestamp>,
    deadline: OnceLock<Option<Timestamp>>,
}

impl Budget {
    pub(super) fn new(began: Timestamp, next_refresh: Option<Timestamp>) -> Self {
        Self { began, next_refresh, deadline: OnceLock::new() }
    }

    /// The first call marks the end of the news. Backlogs get at least as long as that took, so they never starve.
    pub(super) fn is_spent(&self) -> bool {
        let now = Timestamp::now();
        let as_long_again = now.plus(now.millis() - self.began.millis());
        let deadline = self.deadline.get_or_init(|| self.next_refresh.map(|next| next.max(as_long_again)));
        deadline.is_some_and(|deadline| now > deadline)
    }
}

/// Puts the partitions that are `waiting` first, in that order.
pub(super) fn longest_waiting_first(partitions: &mut [Partition], waiting: &[u64]) {
    let places: HashMap<u64, usize> = waiting.iter().copied().zip(0..).collect();
    partitions.sort_by_cached_key(|partition| places.get(&hash(partition)).copied().unwrap_or(usize::MAX));
}

/// The partitions that the budget or a rate limit kept from their turn. The first has had its chance in any case, so
/// one that is always refused does not keep the front.
pub(super) fn still_waiting(endings: &[PartitionOutcome<'_>]) -> Vec<u64> {
    let is_waiting = |ending: &&PartitionOutcome<'_>| match &ending.outcome {
        Ok(()) => ending.paused_in == Some(Round::News),
        Err(Failure::Source(error)) => error.kind == ErrorKind::RateLimited,
        Err(failure) => matches!(failure, Failure::Stopped(_)),
    };
    endings.iter().skip(1).filter(is_waiting).map(|ending| hash(ending.partition)).collect()
}

/// An id may name a file or a feed, which no purge would reach in the status.
fn hash(partition: &Partition) -> u64 {
    xxhash_rust::xxh3::xxh3_64(partition.id.as_bytes())
}
