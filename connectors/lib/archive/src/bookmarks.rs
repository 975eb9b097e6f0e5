//! Passes entries found by the plan on to the sync.

use std::rc::Rc;

use autorag_sdk::{Result, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    Entry,
    entry::Origin,
    unzip::{Address, Member, MemberLocation, Zip},
};

/// A set of entries that can be saved in a partition's data, so that each partition need not list the whole archive
/// again. If the ZIP has changed in between, its entries fail their checksums.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bookmarks {
    zips: Vec<Address>,
    entries: Vec<Bookmark>,
}

/// Path, size, version, time and origin. An archive may have a million, so they go without field names.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Bookmark(String, u64, String, Option<Timestamp>, Source);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Source {
    File(String),
    /// Which of the `zips`, and the entry's index and place there.
    Zip(usize, usize, MemberLocation),
}

impl Bookmarks {
    /// Remembers where these entries are.
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut bookmarks = Self::default();
        for Entry { path, size, version, modified, origin } in entries {
            let source = match origin {
                Origin::File(location) => Source::File(location.clone()),
                Origin::Zip(Member { zip, place, index }) => {
                    if bookmarks.zips.last() != Some(&zip.address) {
                        bookmarks.zips.push(zip.address.clone());
                    }
                    Source::Zip(bookmarks.zips.len() - 1, *index, *place)
                }
            };
            bookmarks.entries.push(Bookmark(path.clone(), *size, version.clone(), *modified, source));
        }
        bookmarks
    }

    /// The entries again, in the same order.
    pub fn open(self) -> Result<Vec<Entry>> {
        let zips = self.zips.iter().map(|address| Zip::at(address).map(Rc::new)).collect::<Result<Vec<_>>>()?;
        let entries = self.entries.into_iter().map(|Bookmark(path, size, version, modified, source)| {
            let origin = match source {
                Source::File(location) => Origin::File(location),
                Source::Zip(zip, index, place) => Origin::Zip(Member { zip: zips[zip].clone(), place, index }),
            };
            Entry { path, size, version, modified, origin }
        });
        Ok(entries.collect())
    }
}
