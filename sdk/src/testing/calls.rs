//! The host's imports, as a native build answers them.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{Read, Seek, SeekFrom},
    path::Path,
    time::{Duration, SystemTime},
};

use super::memory::{Crash, active};
pub(crate) use super::{connections::Child, mailbox::MailConnection as MailHandle};
use crate::{
    Document, Error, ErrorKind, Item, Placement, Result, TimeRange, Timestamp,
    files::{Entry, EntryKind},
    http::{Request, Response},
    report::SkipKind,
};

const MAX_CURSOR_BYTES: usize = 64 << 10;

pub(crate) fn put(documents: Vec<Document>) {
    active(|memory| documents.into_iter().for_each(|document| memory.put(document)));
}

/// Stands for the built-in extractors and the default of `limits.fileMb`.
pub(crate) fn wanted(name: &str, media_type: &str, size: Option<u64>, start: &[u8]) -> bool {
    let is_media = if start.is_empty() {
        ["image/", "audio/", "video/"].iter().any(|family| media_type.starts_with(family))
            || [".png", ".jpg", ".jpeg", ".gif", ".mp3", ".mp4"].iter().any(|end| name.to_lowercase().ends_with(end))
    } else {
        [&b"\x89PNG"[..], b"\xFF\xD8\xFF", b"GIF8"].iter().any(|signature| start.starts_with(signature))
    };
    !is_media && size.is_none_or(|size| size <= 128 << 20)
}

pub(crate) fn delete(ids: &[String]) {
    active(|memory| ids.iter().for_each(|id| memory.delete(id)));
}

pub(crate) fn changed(items: &[Item]) -> Vec<bool> {
    active(|memory| items.iter().map(|item| memory.changed(item)).collect())
}

pub(crate) fn begin_listing(range: TimeRange) {
    active(|memory| {
        memory.ticks += 1;
        memory.live.listing = Some((range, memory.ticks));
    });
}

pub(crate) fn end_listing() {
    active(|memory| memory.end_listing());
}

pub(crate) fn unlisted() -> Vec<String> {
    active(|memory| memory.unlisted())
}

pub(crate) fn should_pause() -> bool {
    let now = now();
    active(|memory| memory.budget.should_pause(now))
}

pub(crate) fn stored(range: TimeRange) -> Vec<Item> {
    active(|memory| memory.stored(range))
}

pub(crate) fn set_placement(ids: &[String], placement: &Placement) {
    active(|memory| ids.iter().for_each(|id| memory.set_placement(id, placement)));
}

pub(crate) fn checkpoint(cursor: &str) {
    assert!(cursor.len() <= MAX_CURSOR_BYTES, "a cursor holds at most 64 KiB; keep larger maps in `state`");
    let crashes = active(|memory| {
        memory.live.cursor = Some(cursor.to_owned());
        memory.save();
        memory.checkpoints_until_crash = memory.checkpoints_until_crash.map(|left| left.saturating_sub(1));
        memory.checkpoints_until_crash == Some(0)
    });
    if crashes {
        std::panic::resume_unwind(Box::new(Crash));
    }
}

/// A panic should fail a native test, so no item is ever refused.
pub(crate) fn attempt(_item: Option<&str>) -> bool {
    true
}

fn assert_has_state() {
    assert!(!active(|memory| memory.is_stateless), "there is no state while audiences are listed");
}

pub(crate) fn state_get(key: &str) -> Option<Vec<u8>> {
    assert_has_state();
    active(|memory| memory.live.state.get(key).cloned())
}

pub(crate) fn state_of(partition: &str, key: &str) -> Option<Vec<u8>> {
    assert_has_state();
    active(|memory| memory.state_of(partition, key))
}

pub(crate) fn state_set(key: &str, value: Option<&[u8]>) {
    assert_has_state();
    active(|memory| {
        memory.unsaved_keys.insert(key.to_owned());
        match value {
            Some(value) => memory.live.state.insert(key.to_owned(), value.to_vec()),
            None => memory.live.state.remove(key),
        }
    });
}

pub(crate) fn state_keys(prefix: &str) -> Vec<String> {
    assert_has_state();
    active(|memory| {
        let from_prefix = memory.live.state.range(prefix.to_owned()..).map(|(key, _)| key);
        from_prefix.take_while(|key| key.starts_with(prefix)).cloned().collect()
    })
}

pub(crate) fn release(partitions: &[String]) {
    active(|memory| memory.released.extend(partitions.iter().cloned()));
}

pub(crate) fn mark_unfinished() {
    active(|memory| memory.receipt.is_unfinished = true);
}

pub(crate) fn purged(ids: &[String]) -> Vec<bool> {
    active(|memory| ids.iter().map(|id| memory.purged.contains(id)).collect())
}

pub(crate) fn get_content(id: &str) -> Option<Vec<u8>> {
    active(|memory| memory.live.contents.get(id).cloned())
}

pub(crate) fn set_content(id: &str, value: Option<&[u8]>) {
    active(|memory| {
        memory.unsaved_contents.insert(id.to_owned());
        match value.filter(|_| !memory.purged.contains(id)) {
            Some(value) => memory.live.contents.insert(id.to_owned(), value.to_vec()),
            None => memory.live.contents.remove(id),
        }
    });
}

pub(crate) fn skip(kind: SkipKind, reason: &str, count: u64) {
    active(|memory| {
        let counts = match kind {
            SkipKind::Ignored => &mut memory.receipt.ignored,
            SkipKind::Unread => &mut memory.receipt.unread,
        };
        *counts.entry(reason.to_owned()).or_default() += count;
    });
}

pub(crate) fn skip_part(kind: SkipKind, reason: &str, count: u64) {
    skip(kind, reason, count);
}

pub(crate) fn progress(_done: u64, _total: Option<u64>) {}

pub(crate) fn time_left(seconds: u64) {
    active(|memory| memory.receipt.time_left.push(Duration::from_secs(seconds)));
}

pub(crate) fn log(message: &str) {
    eprintln!("{message}");
    active(|memory| memory.receipt.log.push(message.to_owned()));
}

pub(crate) fn now() -> Timestamp {
    active(|memory| memory.now).or_else(|| timestamp(SystemTime::now())).unwrap_or_default()
}

fn timestamp(time: SystemTime) -> Option<Timestamp> {
    Some(Timestamp::from_millis(time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis() as i64))
}

fn describe(path: &Path, metadata: &fs::Metadata) -> Entry {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => EntryKind::File,
        kind if kind.is_dir() => EntryKind::Folder,
        kind if kind.is_symlink() => EntryKind::Symlink,
        _ => EntryKind::Other,
    };
    let mut stamp = DefaultHasher::new();
    (metadata.len(), metadata.modified().ok()).hash(&mut stamp);
    Entry {
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        kind,
        size: metadata.len(),
        modified: metadata.modified().ok().and_then(timestamp),
        stamp: stamp.finish(),
    }
}

pub(crate) fn stat(path: &str) -> Result<Entry> {
    Ok(describe(Path::new(path), &fs::metadata(path)?))
}

pub(crate) fn list(path: &str) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        entries.push(describe(&entry.path(), &entry.metadata()?));
    }
    entries.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(entries)
}

pub(crate) struct FileHandle {
    path: String,
    file: fs::File,
}

impl FileHandle {
    pub(crate) fn open(path: &str) -> Result<Self> {
        Ok(Self { path: path.to_owned(), file: fs::File::open(path)? })
    }

    pub(crate) fn stat(&self) -> Result<Entry> {
        Ok(describe(Path::new(&self.path), &self.file.metadata()?))
    }

    pub(crate) fn read(&self, offset: u64, length: u32) -> Result<Vec<u8>> {
        let bytes = self.range(offset, length.into())?;
        active(|memory| memory.receipt.bytes_read += bytes.len() as u64);
        Ok(bytes)
    }

    pub(crate) fn digest(&self, offset: u64, length: u64) -> Result<u64> {
        Ok(xxhash_rust::xxh3::xxh3_64(&self.range(offset, length)?))
    }

    fn range(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&self.file).seek(SeekFrom::Start(offset))?;
        (&self.file).take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

pub(crate) struct Exchange(Result<Response>);

impl Exchange {
    pub(crate) fn start(request: &Request) -> Self {
        // The server runs while the store is not borrowed, so that it may use the SDK too.
        let Some(mut server) = active(|memory| memory.server.take()) else {
            return Self(Err(Error::new(ErrorKind::Unavailable, "no server: call `testing::Host::serve`")));
        };
        let mut answer = server(request);
        active(|memory| {
            memory.server = Some(server);
            memory.receipt.requests.push(request.clone());
        });
        if let Some(response) = answer.as_mut().ok().filter(|response| response.url.is_empty()) {
            response.url.clone_from(&request.url);
        }
        Self(answer)
    }

    pub(crate) fn wait(self) -> Result<Response> {
        self.0
    }
}

pub(crate) fn throttle(_url: &str, duration: Duration) -> Result<()> {
    active(|memory| memory.receipt.throttles.push(duration));
    Ok(())
}
