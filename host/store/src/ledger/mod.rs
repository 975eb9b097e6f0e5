//! What a refresh must remember beside the index: who holds which document, and where each partition has got to.

mod documents;
mod journal;
mod positions;

pub use documents::Changes;
pub(crate) use documents::{Documents, Hold, Slot};
pub use positions::{Draft, SyncTerms};
pub(crate) use positions::{Listing, PLANNING, Position, Positions, content_key};
use serde::{Deserialize, Serialize};

const DOCUMENTS_JOURNAL: &str = "documents";
const POSITIONS_JOURNAL: &str = "positions";

/// A partition's number within its store. It is never used twice.
pub(crate) type PartitionNumber = u32;

/// A reading of the store's own counter, which ticks when a listing or a full sync begins.
pub(crate) type Tick = u64;

/// The ledger as one commit sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pointers {
    pub documents: journal::Pointer,
    pub positions: journal::Pointer,
    pub document_count: u64,
    pub last_partition: PartitionNumber,
    pub clock: Tick,
}

impl Pointers {
    /// The names of the journals that they point at.
    pub(crate) fn journals(&self) -> [String; 2] {
        [self.documents.name(DOCUMENTS_JOURNAL), self.positions.name(POSITIONS_JOURNAL)]
    }
}

/// Whether this could be the name of a journal of any commit.
pub(crate) fn is_journal(name: &str) -> bool {
    matches!(name.split_once('-'), Some((DOCUMENTS_JOURNAL | POSITIONS_JOURNAL, _)))
}
