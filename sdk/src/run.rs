//! One partition's sync: what the host asks for, and where the documents go.

use std::collections::HashSet;

use serde::{Serialize, de::DeserializeOwned};

use crate::{Document, Error, Item, Partition, Placement, Result, TimeRange, host, listing::OpenListing, report};

/// A call into the host is cheap, so small batches lose nothing and keep the indexer fed.
const BATCH_DOCUMENTS: usize = 64;
const BATCH_BYTES: usize = 1 << 20;

/// How much a sync is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Deliver what is new since the cursor.
    Incremental,
    /// Also look for edits and deletions, however old.
    Reconcile,
    /// Deliver everything, in a listing. There is a cursor only if an earlier full sync was cut off.
    Full,
}

/// One partition's sync.
///
/// Documents are committed every few seconds. The cursor, [`state`](crate::state) and the open listing are committed
/// as they were at the last [`checkpoint`](Self::checkpoint), and delivering a document again is harmless.
pub struct SyncRun {
    partition: Partition,
    shared: String,
    cursor: Option<String>,
    /// Where [`list_all`](crate::list_all) stands. The host saves it as a second line after the cursor.
    pub(crate) listing: Option<OpenListing>,
    mode: Mode,
    batch: Vec<Document>,
    batch_bytes: usize,
}

impl SyncRun {
    pub(crate) fn new(partition: Partition, shared: String, cursor: Option<String>, mode: Mode) -> Self {
        let mut lines = cursor.as_deref().unwrap_or_default().lines();
        let cursor = lines.next().filter(|line| !line.is_empty()).map(str::to_owned);
        let listing = lines.next().and_then(|line| serde_json::from_str(line).ok());
        Self { partition, shared, cursor, listing, mode, batch: Vec::new(), batch_bytes: 0 }
    }

    /// The partition to sync.
    pub fn partition(&self) -> &Partition {
        &self.partition
    }

    /// What [`Partition::data`] attached.
    pub fn data<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.partition.data)?)
    }

    /// What [`Plan::shared`](crate::Plan::shared) attached.
    pub fn shared<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(serde_json::from_str(&self.shared)?)
    }

    /// How much this sync is asked to do.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Whether [`list_all`](crate::list_all) has a listing under way.
    pub fn is_listing(&self) -> bool {
        self.listing.is_some()
    }

    /// Whether to leave the rest of a first sync or a reconcile for later. Ask before each step, once what is new has
    /// been delivered. On `true`, checkpoint and return `Ok`: the host syncs the partition again, in the same mode.
    pub fn should_pause(&self) -> bool {
        host::should_pause()
    }

    /// The last checkpoint, of this sync or an earlier one. Raise the manifest's `dataVersion` when its type changes.
    pub fn cursor<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        Ok(self.cursor.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// Says where the next sync starts, should this one go no further. At most 64 KiB as JSON.
    pub fn checkpoint(&mut self, cursor: &impl Serialize) -> Result<()> {
        // Raw JSON may have line breaks, and only between its tokens.
        self.cursor = Some(serde_json::to_string(cursor)?.replace('\n', " "));
        self.save()
    }

    pub(crate) fn save(&mut self) -> Result<()> {
        self.flush();
        let mut lines = self.cursor.clone().unwrap_or_default();
        if let Some(listing) = &self.listing {
            lines = format!("{lines}\n{}", serde_json::to_string(listing)?);
        }
        host::checkpoint(&lines);
        Ok(())
    }

    /// Counts an item as unread, in this sync and in those that go on with the open listing.
    pub(crate) fn count_failure(&mut self, id: &str, error: &Error) {
        report::failed(id, error);
        if let Some(listing) = &mut self.listing {
            *listing.unread.entry(error.reason.as_deref().unwrap_or("unreadable").to_owned()).or_default() += 1;
        }
    }

    /// Makes the partition hold exactly `items`: fetches those whose id or version is new, and sweeps the rest.
    ///
    /// `identify` gives an item's id and version, which are set on the document that `fetch` returns. An item that
    /// fails or crashes is counted and keeps its stored text, unless its error
    /// [stops the sync](crate::Error::stops_the_sync).
    pub fn mirror<T, I: Into<Item>>(
        &mut self,
        items: &[T],
        identify: impl Fn(&T) -> I,
        fetch: impl FnMut(&T) -> Result<Document>,
    ) -> Result<()> {
        self.begin_listing(TimeRange::ALL);
        self.fetch_changed(items, identify, fetch)?;
        self.end_listing();
        Ok(())
    }

    /// Like [`mirror`](Self::mirror), but opens and ends no listing, so it serves for one page of many.
    pub fn fetch_changed<T, I: Into<Item>>(
        &mut self,
        items: &[T],
        identify: impl Fn(&T) -> I,
        mut fetch: impl FnMut(&T) -> Result<Document>,
    ) -> Result<()> {
        let identities: Vec<Item> = items.iter().map(|item| identify(item).into()).collect();
        let changed = self.changed(&identities);
        let total = items.len() as u64;
        for (index, (item, identity)) in items.iter().zip(identities).enumerate().filter(|(index, _)| changed[*index]) {
            match self.guard(&identity.id, || fetch(item)) {
                Some(Ok(document)) => self.put(Document { id: identity.id, version: identity.version, ..document }),
                Some(Err(error)) if error.stops_the_sync() => return Err(error),
                Some(Err(error)) => self.count_failure(&identity.id, &error),
                None => {}
            }
            report::progress(index as u64 + 1, Some(total));
        }
        Ok(())
    }

    /// Adds or replaces a document, and marks it as present.
    pub fn put(&mut self, document: Document) {
        let blobs = document.file.iter().chain(&document.attachments);
        self.batch_bytes += document.text.len() + blobs.map(|blob| blob.bytes.len()).sum::<usize>();
        self.batch.push(document);
        if self.batch.len() >= BATCH_DOCUMENTS || self.batch_bytes >= BATCH_BYTES {
            self.flush();
        }
    }

    /// Takes documents out of this partition. One that no other partition holds is deleted: at once with
    /// `content.stableScopes` in the manifest, and else with the sweep.
    pub fn delete(&mut self, ids: &[String]) {
        self.flush();
        host::delete(ids);
    }

    /// Marks the items as present and answers, for each, whether it has to be fetched and [`put`](Self::put).
    pub fn changed(&mut self, items: &[Item]) -> Vec<bool> {
        self.flush();
        // Each call copies its items twice, which for a whole folder would double the memory.
        items.chunks(4096).flat_map(host::changed).collect()
    }

    /// Marks documents as present without delivering them, so that the listing's sweep spares them.
    pub fn keep(&mut self, ids: impl IntoIterator<Item = impl Into<String>>) {
        let items: Vec<Item> = ids.into_iter().map(|id| Item::from((id, ""))).collect();
        self.changed(&items);
    }

    /// Opens a listing, in place of any open one. It stays open across syncs until it is ended, so a sync that
    /// resumes in the middle of one must not begin it again.
    pub fn begin_listing(&mut self, range: TimeRange) {
        self.flush();
        host::begin_listing(range);
    }

    /// Ends the listing: what lies in its range and was not marked as present is swept, unless this sync fails.
    pub fn end_listing(&mut self) {
        self.flush();
        host::end_listing();
    }

    /// Ends the listing, and [deletes](Self::delete) the documents that it lacks. Use it for a source that cannot look
    /// empty by accident, such as a mail server's folder. Emptying that then needs no `refresh --force`.
    pub fn end_certain_listing(&mut self) {
        let mut gone: HashSet<String> = self.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect();
        self.end_listing();
        for item in self.stored(TimeRange::ALL) {
            gone.remove(&item.id);
        }
        self.delete(&Vec::from_iter(gone));
    }

    /// The ids that ending the open listing would sweep now, in no particular order.
    pub fn unlisted(&mut self) -> Vec<String> {
        self.flush();
        host::unlisted()
    }

    /// What this partition holds in a range, in no particular order.
    pub fn stored(&mut self, range: TimeRange) -> Vec<Item> {
        self.flush();
        host::stored(range)
    }

    /// Moves, renames or relabels stored documents without fetching them. Unknown ids are ignored.
    pub fn set_placement(&mut self, ids: &[String], placement: &Placement) {
        self.flush();
        host::set_placement(ids, placement);
    }

    /// Runs `parse` so that a panic, an endless loop or too much memory in it costs only this item.
    ///
    /// After such a crash the host starts the sync again from the last checkpoint and counts the item as skipped.
    /// The call then returns `None` without running `parse`.
    pub fn guard<T>(&self, item: &str, parse: impl FnOnce() -> T) -> Option<T> {
        host::attempt(Some(item)).then(|| {
            let parsed = parse();
            host::attempt(None);
            parsed
        })
    }

    /// Like [`guard`](Self::guard), for an item that gives too many documents to hold until it has been parsed.
    pub fn guard_delivery<T>(&mut self, item: &str, deliver: impl FnOnce(&mut Self) -> T) -> Option<T> {
        host::attempt(Some(item)).then(|| {
            let delivered = deliver(self);
            host::attempt(None);
            delivered
        })
    }

    pub(crate) fn flush(&mut self) {
        if !self.batch.is_empty() {
            self.batch_bytes = 0;
            host::put(std::mem::take(&mut self.batch));
        }
    }
}
