//! What a refresh must remember beside the index: who holds which document, and where each partition has got to.

mod documents;
mod journal;
mod positions;

use std::{fs, io, path::Path};

pub use documents::Changes;
pub(crate) use documents::{Documents, Slot};
pub use positions::{Draft, SyncTerms};
pub(crate) use positions::{Listing, Positions};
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

/// Removes the journals that `keep` does not point at.
pub(crate) fn remove_journals(folder: &Path, keep: Option<&Pointers>) -> io::Result<()> {
    let kept =
        keep.map(|keep| [keep.documents.file_name(DOCUMENTS_JOURNAL), keep.positions.file_name(POSITIONS_JOURNAL)]);
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let journal = name.strip_suffix(".log").and_then(|stem| stem.split_once('-'));
        if matches!(journal, Some((DOCUMENTS_JOURNAL | POSITIONS_JOURNAL, _)))
            && !kept.iter().flatten().any(|kept| *kept == name)
        {
            fs::remove_file(folder.join(name))?;
        }
    }
    Ok(())
}
