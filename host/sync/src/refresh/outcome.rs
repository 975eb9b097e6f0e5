//! How the partitions of a refresh ended.

use autorag_model::sync::{ErrorKind, Partition};
use autorag_sandbox::Failure;

/// What a connector is told when it asks whether to pause.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Round {
    /// Yes, since other partitions may have news.
    News,
    /// Not before the budget is spent.
    Backlog,
}

/// How one partition's sync ended.
pub(super) struct PartitionOutcome<'a> {
    pub partition: &'a Partition,
    pub outcome: Result<(), Failure>,
    /// `maxDocuments` kept it from its end.
    pub was_capped: bool,
    /// Its files changed while it read them.
    pub was_disturbed: bool,
    /// It could not read something that another partition may hold too.
    pub is_unfinished: bool,
    /// The round in which it last left its backlog for later, if it still has one.
    pub paused_in: Option<Round>,
}

impl PartitionOutcome<'_> {
    /// Whether a document that another partition has lost may lie here unread.
    pub(super) fn may_hide_a_move(&self) -> bool {
        let is_absent =
            |failure: &Failure| matches!(failure, Failure::Source(error) if error.kind == ErrorKind::NotFound);
        self.was_disturbed || self.is_unfinished || self.outcome.as_ref().is_err_and(|failure| !is_absent(failure))
    }
}

/// The known partitions that the plan does not list, by what becomes of them.
#[derive(Default)]
pub(super) struct Unlisted<'a> {
    /// The connector confirms that they are gone.
    pub(super) removed: Vec<&'a str>,
    /// It does not.
    pub orphaned: Vec<&'a str>,
    /// It does, and the store has the only copy of their documents.
    pub only_copies: Vec<&'a str>,
    /// It does, but that may be a mishap.
    pub spared: Vec<&'a str>,
}
