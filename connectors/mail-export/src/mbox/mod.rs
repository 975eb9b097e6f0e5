//! Syncing one mbox.
//!
//! | Since the cursor, the file | The sync |
//! |---|---|
//! | is unchanged, and was read to its end | reads nothing |
//! | is unchanged, and the last sync was cut off | goes on from the checkpoint |
//! | has only gained messages | reads from its last message on |
//! | has changed in any other way | lists it again, and parses only what the host lacks |
//!
//! A listing takes nothing away unless the file has held still from the plan to the listing's end.

mod digest;
pub mod labels;
pub mod separator;
pub mod split;

use std::io::{self, Read, Seek, SeekFrom};

use autorag_mail::Mail;
use autorag_sdk::{
    Mode, Result, SyncRun, TimeRange,
    files::{self, File},
    report, retention,
};
use serde::{Deserialize, Serialize};

use self::{digest::PrefixDigest, labels::SeenLabels, split::Splitter};
use crate::{
    config::Config,
    deliver::{self, CHECKPOINT_BYTES, PendingMail, Spot},
    job::{Mailbox, MailboxScope, SummaryFile},
    skip_counts::{self, SkipCounts},
    thunderbird::Summary,
    volume::{self, Volume},
};

#[derive(Serialize, Deserialize)]
struct Cursor {
    place: MailboxScope,
    stamp: u64,
    size: u64,
    stage: Stage,
    /// Where the first message that is not yet delivered starts.
    offset: u64,
    /// The offset and length of the message before that.
    last_message: (u64, u64),
    holds_mail: bool,
    tally: SkipCounts,
    /// Thunderbird's summary when it was last read, and what it said of these `size` bytes.
    #[serde(default)]
    summary_file: Option<SummaryFile>,
    #[serde(default)]
    summary_digest: u64,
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
        retention::mark_unfinished();
        return Ok(());
    }
    // A cursor of another type is left over from when this path was not an mbox.
    let earlier = run.cursor::<Cursor>().ok().flatten();
    let was_synced = earlier.is_some();
    let earlier =
        earlier.filter(|it| it.place == mailbox.place && (run.mode() != Mode::Full || it.stage == Stage::Listing));
    // Mail may have moved here since the plan was made.
    let stamp = if mailbox.archive.is_some() { mailbox.stamp } else { files::stat(&mailbox.path)?.stamp };
    let cursor = match earlier {
        Some(cursor) if cursor.is_done_with(stamp) && cursor.summary_file == mailbox.summary => cursor,
        earlier => {
            let mut pass = Pass { config, mailbox, summary: Summary::of(mailbox)?, was_synced, run };
            // The rest of the file may give its messages further labels.
            pass.read(earlier, stamp).inspect_err(|_| retention::mark_unfinished())?
        }
    };
    report::progress(cursor.size, Some(cursor.size));
    cursor.tally.report();
    Ok(())
}

struct Pass<'a> {
    config: &'a Config,
    mailbox: &'a Mailbox,
    summary: Summary,
    /// Whether the host may hold messages of it from an earlier sync.
    was_synced: bool,
    run: &'a mut SyncRun,
}

impl Pass<'_> {
    fn read(&mut self, earlier: Option<Cursor>, stamp: u64) -> Result<Cursor> {
        let mut cursor = match earlier.filter(|cursor| cursor.summary_digest == self.summary.digest(cursor.size)) {
            Some(cursor) if cursor.is_done_with(stamp) => cursor,
            earlier if self.mailbox.archive.is_some() => self.read_zipped(earlier)?,
            earlier => self.read_file(earlier)?,
        };
        cursor.summary_file = self.mailbox.summary;
        self.run.checkpoint(&cursor)?;
        Ok(cursor)
    }

    fn read_zipped(&mut self, earlier: Option<Cursor>) -> Result<Cursor> {
        let Mailbox { archive, path, place, size, .. } = self.mailbox;
        let volume = Volume::new(archive.as_deref())?;
        let (mut reader, stamp) = (volume.open(path)?, volume.stamp(path)?);
        let earlier = earlier.filter(|cursor| cursor.stamp == stamp && !matches!(cursor.stage, Stage::Done(_)));
        let mut cursor = earlier.unwrap_or_else(|| Cursor::new(place, stamp, *size));
        // A compressed stream cannot seek.
        let mut to_skip = cursor.offset;
        while to_skip > 0 {
            let step = to_skip.min(CHECKPOINT_BYTES);
            io::copy(&mut reader.by_ref().take(step), &mut io::sink())?;
            to_skip -= step;
            report::progress(cursor.offset - to_skip, Some(cursor.size));
        }
        self.read_on(reader, &mut cursor)?;
        Ok(self.finish(cursor, None))
    }

    fn read_file(&mut self, earlier: Option<Cursor>) -> Result<Cursor> {
        let Mailbox { path, place, .. } = self.mailbox;
        let mut file = File::open(path)?;
        let entry = file.stat()?;
        let mut digest = PrefixDigest::default();
        let continued = match earlier {
            Some(cursor @ Cursor { stage: Stage::Done(Some(expected)), .. }) if cursor.size <= entry.size => {
                let is_intact = digest.up_to(&file, cursor.size, (0, entry.size))? == expected;
                let resume_at =
                    if is_intact { after_last_message(self.config, &mut file, &cursor, entry.size)? } else { None };
                let (stamp, size) = (entry.stamp, entry.size);
                resume_at.map(|offset| Cursor { stage: Stage::Appending, stamp, size, offset, ..cursor })
            }
            Some(cursor) if cursor.stamp == entry.stamp && !matches!(cursor.stage, Stage::Done(_)) => Some(cursor),
            _ => None,
        };
        let mut cursor = continued.unwrap_or_else(|| Cursor::new(place, entry.stamp, entry.size));
        file.seek(SeekFrom::Start(cursor.offset))?;
        self.read_on(file.by_ref().take(cursor.size.saturating_sub(cursor.offset)), &mut cursor)?;
        let whole = digest.up_to(&file, cursor.size, (cursor.size, cursor.size))?;
        if cursor.stage == Stage::Listing && self.was_synced {
            volume::wait_for_writers([path]);
        }
        if Volume::Disk.stamp(path).ok() != Some(cursor.stamp) {
            skip_counts::report_changing();
            return Ok(cursor.invalidate());
        }
        Ok(self.finish(cursor, Some(whole)))
    }

    /// Delivers the messages from the cursor's offset, at which `reader` stands, to the end.
    fn read_on(&mut self, reader: impl Read, cursor: &mut Cursor) -> Result<()> {
        let Self { config, mailbox, summary, run, .. } = self;
        cursor.summary_digest = summary.digest(cursor.size);
        let mut labels = if cursor.offset == 0 {
            run.begin_listing(TimeRange::ALL);
            SeenLabels::fresh("labels/")
        } else {
            SeenLabels::resumed("labels/")?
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
                let mut marks = mail.marks();
                marks.junk.extend(summary.junk(&mail, span.offset));
                if let Some(junk) = config.excluding(marks.junk.iter().chain(&cursor.place.junk)) {
                    cursor.tally.add_junk(junk);
                    continue;
                }
                if span.is_cut {
                    cursor.tally.add("cut");
                }
                let id = mail.id();
                let placement = deliver::placement([cursor.place.scope.clone()], labels.merge(&id, marks.labels));
                let spot =
                    Spot { archive: mailbox.archive.clone(), path: mailbox.path.clone(), offset: Some(span.offset) };
                offers.push(PendingMail { mail, id, placement, spot, attachments: None });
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

    fn finish(&mut self, cursor: Cursor, digest: Option<u64>) -> Cursor {
        if cursor.stage == Stage::Listing {
            // A message that was removed since the plan may have moved to a mailbox that this refresh has already read.
            if cursor.stamp != self.mailbox.stamp {
                return cursor.invalidate();
            }
            deliver::end_listing(self.run, self.mailbox, cursor.holds_mail, &cursor.tally);
        }
        Cursor { stage: Stage::Done(digest), ..cursor }
    }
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

impl Cursor {
    fn new(place: &MailboxScope, stamp: u64, size: u64) -> Self {
        Self {
            place: place.clone(),
            stamp,
            size,
            stage: Stage::Listing,
            offset: 0,
            last_message: (0, 0),
            holds_mail: false,
            tally: SkipCounts::default(),
            summary_file: None,
            summary_digest: 0,
        }
    }

    fn is_done_with(&self, stamp: u64) -> bool {
        self.stamp == stamp && matches!(self.stage, Stage::Done(_))
    }

    /// Makes the next sync list the file again, whatever it then looks like.
    fn invalidate(self) -> Self {
        Self { stamp: 0, stage: Stage::Done(None), ..self }
    }
}
