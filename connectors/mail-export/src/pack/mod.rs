//! Syncing a **pack**: one file with any number of mailboxes, which is a PST, an OST, a tar or a gzipped mbox.
//!
//! An unchanged pack is not read, and one that has changed is listed again. A sync that is cut off goes on from its
//! checkpoint. Damage costs only what it touches, and deletes nothing.

pub mod pst;
pub mod stream;

use autorag_mail::{Junk, Mail};
use autorag_sdk::{Mode, Placement, Result, SyncRun, TimeRange, report, retention};
use serde::{Deserialize, Serialize};

use crate::{
    config::Config,
    deliver::{self, CHECKPOINT_BYTES, PendingMail, Spot},
    job::{Failure, Mailbox, MailboxScope, Packing},
    mbox::labels::SeenLabels,
    message_file::Flaw,
    skip_counts::{self, SkipCounts},
    volume::{self, Volume},
};

#[derive(Serialize, Deserialize)]
struct Cursor {
    place: MailboxScope,
    stamp: u64,
    /// The position from which to go on, or `None` at the end.
    resume_at: Option<u64>,
    holds_mail: bool,
    /// Whether damage may hide mail that is stored.
    has_gaps: bool,
    tally: SkipCounts,
}

pub fn sync(config: &Config, mailbox: &Mailbox, packing: Packing, run: &mut SyncRun) -> Result<()> {
    if config.is_too_large(mailbox.size) {
        report::unread("file-too-large", 1);
        retention::mark_unfinished();
        return Ok(());
    }
    let earlier = run.cursor::<Cursor>().ok().flatten();
    let was_synced = earlier.is_some();
    let is_current = |it: &Cursor| (it.stamp, &it.place) == (mailbox.stamp, &mailbox.place);
    let cursor = match earlier.filter(|it| is_current(it) && (run.mode() != Mode::Full || it.resume_at.is_some())) {
        Some(cursor) if cursor.resume_at.is_none() => cursor,
        // The rest of the file may give its messages further scopes.
        earlier => Pass::open(config, mailbox, earlier, run)
            .and_then(|pass| pass.read(packing, was_synced))
            .inspect_err(|_| retention::mark_unfinished())?,
    };
    cursor.tally.report();
    let is_configured = mailbox.archive.is_none() && config.paths.contains(&mailbox.path);
    if is_configured && packing == Packing::Stream && !cursor.holds_mail && cursor.tally.is_empty() {
        return Err(Failure::NoMail.error(format!("no mail in {}", mailbox.path)));
    }
    Ok(())
}

struct Pass<'a> {
    config: &'a Config,
    mailbox: &'a Mailbox,
    run: &'a mut SyncRun,
    cursor: Cursor,
    labels: SeenLabels,
    /// Each scope is one text here, with a NUL between its names.
    scopes: SeenLabels,
    unsaved_bytes: u64,
}

impl<'a> Pass<'a> {
    fn open(config: &'a Config, mailbox: &'a Mailbox, earlier: Option<Cursor>, run: &'a mut SyncRun) -> Result<Self> {
        let seen = |prefix| if earlier.is_some() { SeenLabels::resumed(prefix) } else { Ok(SeenLabels::fresh(prefix)) };
        let (labels, scopes) = (seen("labels/")?, seen("scopes/")?);
        let cursor = earlier.unwrap_or_else(|| {
            run.begin_listing(TimeRange::ALL);
            Cursor {
                place: mailbox.place.clone(),
                stamp: mailbox.stamp,
                resume_at: Some(0),
                holds_mail: false,
                has_gaps: false,
                tally: SkipCounts::default(),
            }
        });
        run.checkpoint(&cursor)?;
        Ok(Self { config, mailbox, run, cursor, labels, scopes, unsaved_bytes: 0 })
    }

    fn read(mut self, packing: Packing, was_synced: bool) -> Result<Cursor> {
        let Mailbox { archive, path, stamp, .. } = self.mailbox;
        let (volume, start) = (Volume::new(archive.as_deref())?, self.cursor.resume_at.unwrap_or(0));
        match packing {
            Packing::Pst => pst::sync(&mut self, start as u32)?,
            Packing::Stream => stream::sync(&mut self, &volume, start)?,
        }
        if was_synced && archive.is_none() {
            volume::wait_for_writers([path]);
        }
        if volume.stamp(path).ok() == Some(*stamp) {
            if self.cursor.has_gaps {
                let stored = self.run.stored(TimeRange::ALL);
                self.run.keep(stored.into_iter().map(|item| item.id));
            }
            deliver::end_listing(self.run, self.mailbox, self.cursor.holds_mail, &self.cursor.tally);
        } else {
            skip_counts::report_changing();
            self.cursor.stamp = 0;
        }
        self.cursor.resume_at = None;
        self.run.checkpoint(&self.cursor)?;
        Ok(self.cursor)
    }

    /// Counts a message that these marks keep out, and returns whether they do.
    fn excludes<'j>(&mut self, junk: impl IntoIterator<Item = &'j Junk>) -> bool {
        self.config.excluding(junk).inspect(|junk| self.cursor.tally.add_junk(*junk)).is_some()
    }

    /// Notes one copy of a message, and returns the placement of all copies so far.
    fn place(&mut self, id: &str, place: &MailboxScope, labels: Vec<String>, flaw: Option<Flaw>) -> Placement {
        self.cursor.holds_mail = true;
        flaw.into_iter().for_each(|flaw| self.cursor.tally.add(flaw.reason()));
        let scopes = self.scopes.merge(id, vec![place.scope.join("\0")]).iter();
        let scopes = scopes.map(|scope| scope.split('\0').map(str::to_owned).collect());
        deliver::placement(scopes, self.labels.merge(id, labels))
    }

    fn deliver(&mut self, mail: Mail, id: String, placement: Placement, position: u64) {
        let Mailbox { archive, path, .. } = self.mailbox;
        let spot = Spot { archive: archive.clone(), path: path.clone(), offset: Some(position) };
        let offer = PendingMail { mail, id, placement, spot, attachments: None };
        deliver::deliver(self.run, self.config, vec![offer], &mut self.cursor.tally);
    }

    /// Notes that everything before a position is done.
    fn advance(&mut self, position: u64, bytes_read: usize) -> Result<()> {
        self.unsaved_bytes += bytes_read as u64;
        if self.unsaved_bytes < CHECKPOINT_BYTES {
            return Ok(());
        }
        (self.unsaved_bytes, self.cursor.resume_at) = (0, Some(position));
        self.labels.save()?;
        self.scopes.save()?;
        self.run.checkpoint(&self.cursor)
    }
}
