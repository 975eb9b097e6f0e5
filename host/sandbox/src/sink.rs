//! What the sandbox needs of its caller during a call, and how a call can end.

use std::{path::Path, time::Duration};

use autorag_model::{
    document::{Document, Placement},
    file::Blob,
    sync::{Item, Mode, Partition, SkipKind, SourceError},
    time::TimeRange,
};

/// Answers whether a call is to end now.
pub type Cancellation = std::sync::Arc<dyn Fn() -> bool + Send + Sync>;

/// A checked document, with the files whose text it still lacks.
#[derive(Clone, Debug)]
pub struct Delivery {
    /// The document.
    pub document: Document,
    /// Its version.
    pub version: String,
    /// The file that it is.
    pub file: Option<Blob>,
    /// The files that it carries.
    pub attachments: Vec<Blob>,
}

impl Delivery {
    /// All of its files.
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.file.iter().chain(&self.attachments)
    }
}

/// Receives what a connector delivers. `wit/connector.wit` says what each operation means.
///
/// The methods run on the thread that made the call into the connector, and may block.
pub trait Sink: Send + Sync {
    /// Takes documents.
    fn put(&self, documents: Vec<Delivery>) -> Result<(), Stop>;
    /// Asked before documents or state are handed over. `false` ends the call with [`Crash::Full`].
    fn may_grow(&self) -> bool {
        true
    }
    /// Whether a file is worth fetching.
    fn wanted(&self, name: &str, media_type: &str, size: Option<u64>, start: &[u8]) -> bool;
    /// Moves documents within the partition, or with `None` takes them out of it.
    fn replace(&self, ids: &[String], placement: Option<&Placement>) -> Result<(), Stop>;
    /// Marks items as present, and answers which have to be fetched.
    fn changed(&self, items: &[Item]) -> Result<Vec<bool>, Stop>;
    /// Opens a listing.
    fn begin_listing(&self, range: TimeRange) -> Result<(), Stop>;
    /// Ends the open listing, and answers whether there was one.
    fn end_listing(&self) -> Result<bool, Stop>;
    /// The ids that the open listing has not mentioned.
    fn unlisted(&self) -> Result<Vec<String>, Stop>;
    /// What the partition holds in a range.
    fn stored(&self, range: TimeRange) -> Result<Vec<Item>, Stop>;
    /// Saves the cursor, the state and the open listing.
    fn checkpoint(&self, cursor: String) -> Result<(), Stop>;
    /// Whether the sync is to leave its backlog for later.
    fn should_pause(&self) -> bool;
    /// Whether the item may be parsed, or has crashed the connector before.
    fn may_attempt(&self, item: &str) -> bool;

    /// A value of the key-value state.
    fn state(&self, key: &str) -> Option<Vec<u8>>;
    /// A value that a partition has saved.
    fn state_of(&self, partition: &str, key: &str) -> Option<Vec<u8>>;
    /// Sets or removes a value of the state.
    fn set_state(&self, key: String, value: Option<Vec<u8>>);
    /// The state's keys that start with `prefix`.
    fn state_keys(&self, prefix: &str) -> Vec<String>;

    /// Notes that the source can give again all that these partitions hold.
    fn release(&self, partitions: Vec<String>);
    /// Notes that the partition holds something unread, which another partition may hold too.
    fn mark_unfinished(&self);
    /// Whether each of these documents has been purged.
    fn purged(&self, ids: &[String]) -> Result<Vec<bool>, Stop>;
    /// What was kept of what a document was made from.
    fn content(&self, id: &str) -> Option<Vec<u8>>;
    /// Keeps or removes what a document was made from.
    fn set_content(&self, id: &str, value: Option<Vec<u8>>) -> Result<(), Stop>;
    /// Counts skipped items. The reason comes from the guest, so it may be looked up but never shown.
    fn skip(&self, kind: SkipKind, reason: &str, count: u64);
    /// Counts documents that are indexed without some part.
    fn skip_part(&self, kind: SkipKind, reason: &str, count: u64);
    /// The connector has opened a file.
    fn opened(&self, _path: &Path) -> Result<(), Stop> {
        Ok(())
    }
    /// The call has ended, and files or folders changed while it read them.
    fn files_changed(&self);
    /// How far the partition is.
    fn progress(&self, done: u64, total: Option<u64>);
    /// How long the source's limits will keep the rest of the partition unread.
    fn time_left(&self, duration: Duration);
    /// A request is held back this long by a rate limit or a backoff.
    fn waiting(&self, duration: Duration);
    /// A line for the operator's terminal. It may hold content and paths, and never a secret.
    fn log(&self, line: &str);
    /// The connector tried something outside its grant, which is described for the operator's terminal.
    fn refused(&self, attempt: &str);

    /// Asked a few times a second while the connector computes or waits for a server. `true` ends the call.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// A [`Sink`]'s way to end the call at once. The sink itself remembers why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the host stopped the connector")]
pub struct Stop;

/// Why the sandbox ended a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Crash {
    /// It panicked or trapped.
    #[error("the connector crashed; run with --verbose and tell its author")]
    Trap,
    /// It asked for more memory than it may have.
    #[error("the connector ran out of memory; raise limits.memoryMb")]
    Memory,
    /// It ran or slept too long without progress.
    #[error("the connector made no progress for too long; raise limits.stallSeconds")]
    Stall,
    /// It went on for longer than any sync may.
    #[error("the sync outlasted limits.syncSeconds; the next refresh goes on from its last checkpoint")]
    Overtime,
    /// It did the same again and again.
    #[error("the connector goes round in a circle, repeating itself with nothing new; tell its author")]
    Circling,
    /// The ids and the state that it handed over outgrew its memory.
    #[error(
        "the connector delivered more than the host may keep track of in one sync; if the source is really that large, raise limits.memoryMb"
    )]
    Flood,
    /// The sink has no room for more.
    #[error(
        "the store has reached limits.storeMb, or without that would nearly fill its disk; make room, or set a higher limit"
    )]
    Full,
    /// It broke a rule of the interface.
    #[error("the connector broke a rule of the interface: {0}; tell its author")]
    Misuse(&'static str),
}

/// How a call into a connector failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The connector returned an error.
    #[error(transparent)]
    Source(SourceError),
    /// The sandbox ended it.
    #[error("{crash}: {detail}")]
    Crashed {
        /// Why.
        crash: Crash,
        /// The item that it was parsing, if it had named one.
        item: Option<String>,
        /// Its last output and the trap, for the operator's terminal.
        detail: String,
    },
    /// The sink ended it.
    #[error(transparent)]
    Stopped(Stop),
}

/// One partition's sync.
#[derive(Clone, Copy, Debug)]
pub struct SyncRequest<'a> {
    /// The partition.
    pub partition: &'a Partition,
    /// What the plan shares with all of its partitions.
    pub shared: &'a str,
    /// The last checkpoint.
    pub cursor: Option<&'a str>,
    /// How much is asked.
    pub mode: Mode,
}
