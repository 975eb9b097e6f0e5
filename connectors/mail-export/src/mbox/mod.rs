//! Syncing one mbox.
//!
//! | Since the cursor, the file | The sync |
//! |---|---|
//! | is unchanged, and was read to its end | reads nothing |
//! | is unchanged, and the last sync was cut off | goes on from the checkpoint |
//! | has only gained messages | reads from its last message on |
//! | has changed in any other way | lists it again, and parses only what the host lacks |

mod digest;
mod labels;
pub mod separator;
pub mod split;

use std::io::{self, Read, Seek, SeekFrom};

use autorag_mail::Mail;
use autorag_sdk::{Mode, Result, SyncRun, TimeRange, files::File, report};
use serde::{Deserialize, Serialize};

use self::{digest::PrefixDigest, labels::SeenLabels, split::Splitter};
use crate::{
    config::Config,
    deliver::{self, CHECKPOINT_BYTES, Offer},
    plan::{Mailbox, Place},
    tally::Tally,
    volume::Volume,
};

#[derive(Serialize, Deserialize)]
struct Cursor {
    place: Place,
    stamp: u64,
    size: u64,
    stage: Stage,
    /// Where the first message that is not yet delivered starts.
    offset: u64,
    /// The offset and length of the message before that.
    last_message: (u64, u64),
    holds_mail: bool,
    tally: Tally,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Stage {
    Listing,
    Appending,
    /// With the digest of the file, unless it lies in a ZIP or was written to while it was read.
    Done(Option<u64>),
}

pub fn sync(config: &Config, mailbox: &Mailbox, run: &mut SyncRun) -> Result<()> {
    if config.is_too_large(mailbox.size) {
        report::unread("file-too-large", 1);
        return Ok(());
    }
    // A cursor of another shape is left from when the path was something else. An empty file is listed each time,
    // so that the host goes on asking for `--force`.
    let earlier = run.cursor::<Cursor>().ok().flatten().filter(|it| it.place == mailbox.place && mailbox.size > 0);
    let earlier = earlier.filter(|it| run.mode() != Mode::Full || it.stage == Stage::Listing);
    let cursor = match earlier {
        Some(cursor) if cursor.stamp == mailbox.stamp && matches!(cursor.stage, Stage::Done(_)) => cursor,
        earlier if mailbox.archive.is_some() => sync_zipped(config, mailbox, earlier, run)?,
        earlier => sync_file(config, mailbox, earlier, run)?,
    };
    report::progress(cursor.size, Some(cursor.size));
    cursor.tally.report();
    Ok(())
}

fn sync_zipped(config: &Config, mailbox: &Mailbox, earlier: Option<Cursor>, run: &mut SyncRun) -> Result<Cursor> {
    let volume = Volume::new(mailbox.archive.as_deref())?;
    let mut reader = volume.open(&mailbox.path)?;
    let earlier = earlier.filter(|cursor| cursor.stamp == mailbox.stamp);
    let mut cursor = earlier.unwrap_or_else(|| Cursor::new(&mailbox.place, mailbox.stamp, mailbox.size));
    // A compressed stream cannot seek.
    let mut to_skip = cursor.offset;
    while to_skip > 0 {
        let step = to_skip.min(CHECKPOINT_BYTES);
        io::copy(&mut reader.by_ref().take(step), &mut io::sink())?;
        to_skip -= step;
        report::progress(cursor.offset - to_skip, Some(cursor.size));
    }
    read_on(config, reader, &mut cursor, run)?;
    cursor.finish(None, run)
}

fn sync_file(config: &Config, mailbox: &Mailbox, earlier: Option<Cursor>, run: &mut SyncRun) -> Result<Cursor> {
    let mut file = File::open(&mailbox.path)?;
    let entry = file.stat()?;
    let mut digest = PrefixDigest::default();
    let continued = match earlier {
        Some(cursor @ Cursor { stage: Stage::Done(Some(expected)), .. }) if cursor.size <= entry.size => {
            let is_intact = digest.up_to(&file, cursor.size, (0, entry.size))? == expected;
            let resume_at = if is_intact { after_last_message(config, &mut file, &cursor, entry.size)? } else { None };
            let (stamp, size) = (entry.stamp, entry.size);
            resume_at.map(|offset| Cursor { stage: Stage::Appending, stamp, size, offset, ..cursor })
        }
        Some(cursor) if cursor.stamp == entry.stamp && !matches!(cursor.stage, Stage::Done(_)) => Some(cursor),
        _ => None,
    };
    let mut cursor = continued.unwrap_or_else(|| Cursor::new(&mailbox.place, entry.stamp, entry.size));
    file.seek(SeekFrom::Start(cursor.offset))?;
    read_on(config, file.by_ref().take(cursor.size.saturating_sub(cursor.offset)), &mut cursor, run)?;
    let whole = digest.up_to(&file, cursor.size, (cursor.size, cursor.size))?;
    let is_what_was_read = file.stat()?.stamp == cursor.stamp;
    cursor.finish(is_what_was_read.then_some(whole), run)
}

/// Where the new messages start. `None` if the last message has grown, because it was still being written.
fn after_last_message(config: &Config, file: &mut File, cursor: &Cursor, size: u64) -> Result<Option<u64>> {
    let (offset, length) = cursor.last_message;
    file.seek(SeekFrom::Start(offset))?;
    let mut splitter = Splitter::new(file.take(size - offset), offset, config.max_message_bytes);
    let batch = splitter.next_batch()?;
    let is_unchanged = batch.first().is_some_and(|last| (last.offset, last.length) == (offset, length));
    Ok(is_unchanged.then(|| batch.get(1).map_or(splitter.offset(), |next| next.offset)))
}

/// Delivers the messages from the cursor's offset, at which `reader` stands, to the end.
fn read_on(config: &Config, reader: impl Read, cursor: &mut Cursor, run: &mut SyncRun) -> Result<()> {
    let mut labels = if cursor.offset == 0 {
        run.begin_listing(TimeRange::ALL);
        SeenLabels::fresh()
    } else {
        SeenLabels::resumed()?
    };
    // Documents may be committed ahead of the cursor. Should the file change after a crash, this makes the next sync
    // list it again, which sweeps those.
    run.checkpoint(cursor)?;
    let mut checkpointed = cursor.offset;
    let mut splitter = Splitter::new(reader, cursor.offset, config.max_message_bytes);
    loop {
        let batch = splitter.next_batch()?;
        if splitter.offset() == cursor.offset {
            return labels.save();
        }
        let mut offers = Vec::with_capacity(batch.len());
        for span in batch {
            cursor.last_message = (span.offset, span.length);
            let mail = Mail::new(splitter.bytes(&span));
            let marks = mail.marks();
            if let Some(junk) = config.excluding(marks.junk.iter().chain(&cursor.place.junk)) {
                cursor.tally.add_junk(junk);
                continue;
            }
            if span.is_cut {
                cursor.tally.add("cut");
            }
            let id = mail.id();
            let placement = deliver::placement([cursor.place.scope.clone()], labels.unite(&id, marks.labels));
            offers.push(Offer { mail, id, placement, offset: span.offset });
        }
        cursor.holds_mail |= !offers.is_empty();
        deliver::deliver(run, config, offers, &mut cursor.tally);
        cursor.offset = splitter.offset();
        report::progress(cursor.offset, Some(cursor.size));
        if cursor.offset - checkpointed >= CHECKPOINT_BYTES {
            labels.save()?;
            run.checkpoint(cursor)?;
            checkpointed = cursor.offset;
        }
    }
}

impl Cursor {
    fn new(place: &Place, stamp: u64, size: u64) -> Self {
        let (place, stage, tally) = (place.clone(), Stage::Listing, Tally::default());
        Self { place, stamp, size, stage, offset: 0, last_message: (0, 0), holds_mail: false, tally }
    }

    fn finish(mut self, digest: Option<u64>, run: &mut SyncRun) -> Result<Self> {
        if self.stage == Stage::Listing {
            deliver::end_listing(run, self.holds_mail, &self.tally);
        }
        self.stage = Stage::Done(digest);
        run.checkpoint(&self)?;
        Ok(self)
    }
}
