//! What a refresh must remember beside the index: who holds which document, and where each partition has got to.

mod arrivals;
mod documents;
mod journal;
mod moves;
mod positions;

use std::collections::BTreeMap;

pub(crate) use arrivals::Arrivals;
use autorag_model::manifest::ContentTraits;
pub use documents::{Changes, Withheld};
pub(crate) use documents::{Content, Documents, Hold, Slot, Wanted};
pub(crate) use moves::Rename;
pub use positions::{Draft, SyncTerms};
pub(crate) use positions::{Listing, PLANNING, Position, Positions, content_key};
use serde::{Deserialize, Serialize};

pub(crate) use self::journal::{Frame, FrameKeys, Frames, Journals};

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
    /// What the connector said of its content when it last ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub traits: ContentTraits,
    #[serde(default, skip_serializing_if = "is_default")]
    pub arrivals: Arrivals,
    /// How many documents the ledger lists and the index does not have, by reason.
    #[serde(default, skip_serializing_if = "is_default")]
    pub withheld: BTreeMap<Withheld, u64>,
    /// Whether text that this commit dropped may still be in the files, for the next command to erase.
    #[serde(default, skip_serializing_if = "is_default")]
    pub must_erase: bool,
    /// Whether the store still has an earlier format. Each back end keeps the number in its own way.
    #[serde(skip)]
    pub is_outdated: bool,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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
