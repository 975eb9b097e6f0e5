//! Syncing a Maildir, or a folder of files that hold one message each.
//!
//! A folder whose files are all unchanged is not looked at. Any other is listed whole, but what each file holds is
//! recorded, so only new and changed files are read, also after a sync that was cut off.
//!
//! A file that is being renamed can be missing from a listing. So nothing is taken away unless the plan and the sync
//! have seen the same files, and the folder is still the same a moment later.

mod listing;
mod record;

use std::collections::{HashMap, HashSet};

use autorag_mail::Mail;
use autorag_sdk::{Error, ErrorKind, Item, Mode, Placement, Result, SyncRun, TimeRange, files, report};
use serde::{Deserialize, Serialize};

pub use self::listing::Listing;
use self::{
    listing::Listed,
    record::{FileContent, Record},
};
use crate::{
    apple,
    config::Config,
    deliver::{self, BATCH_BYTES, CHECKPOINT_BYTES, PendingMail, Spot},
    job::{Layout, Mailbox, MailboxScope},
    journal::Journal,
    message_file::MessageFile,
    naming,
    skip_counts::{self, SkipCounts},
    volume::{self, Kind, Volume},
};

#[derive(Serialize, Deserialize)]
struct Cursor {
    /// The state of the folder when it was last read without a failure. `None` during a sync.
    settled: Option<(u64, MailboxScope)>,
    tally: SkipCounts,
}

pub fn sync(config: &Config, mailbox: &Mailbox, layout: Layout, run: &mut SyncRun) -> Result<()> {
    let earlier = run.cursor::<Cursor>().ok().flatten();
    if let Some(Cursor { settled: Some((stamp, place)), tally }) = &earlier
        && (*stamp, place) == (mailbox.stamp, &mailbox.place)
        && run.mode() != Mode::Full
    {
        tally.report();
        return Ok(());
    }
    let volume = Volume::new(mailbox.archive.as_deref())?;
    let one_file = mailbox.path.rsplit_once('/').filter(|_| layout == Layout::OneFile);
    let folder = one_file.map_or(mailbox.path.as_str(), |(folder, _)| folder);
    let list = |volume: &Volume| match one_file {
        Some((folder, name)) => Listing::of_one_file(folder, name),
        None => Listing::of(volume, folder),
    };
    let listing = list(&volume)?;
    let mut journal = Journal::<Record>::open("files/");
    if run.mode() == Mode::Full && earlier.is_none() {
        // Every file is read again. The records still say what to keep of one that cannot be.
        let outdated =
            journal.read().unwrap_or_default().into_iter().map(|Record(key, _, holds)| Record(key, 0, holds));
        journal.replace(outdated)?;
    }
    let (placements, tally) = Default::default();
    let mut pass = Pass { config, mailbox, layout, folder, volume, journal, placements, tally, is_settled: true };
    run.begin_listing(TimeRange::ALL);
    pass.checkpoint(run)?;
    let has_lost_files = pass.read(&listing, run)?;
    if has_lost_files && mailbox.archive.is_none() && layout != Layout::OneFile {
        volume::wait_for_writers(["", "cur", "new"].map(|part| files::join(folder, part)));
    }
    let is_as_planned = listing.stamp() == mailbox.stamp;
    let is_beyond_doubt = is_as_planned && pass.is_settled && !has_lost_files;
    let has_held_still = is_beyond_doubt || list(&pass.volume)?.stamp() == listing.stamp();
    if !has_held_still {
        skip_counts::report_changing();
    } else if is_as_planned {
        deliver::end_listing(run, mailbox, !pass.placements.is_empty(), &pass.tally);
    }
    pass.tally.report();
    let is_settled = pass.is_settled && is_as_planned && has_held_still;
    let settled = is_settled.then(|| (listing.stamp(), mailbox.place.clone()));
    run.checkpoint(&Cursor { settled, tally: pass.tally })
}

struct Pass<'a> {
    config: &'a Config,
    mailbox: &'a Mailbox,
    layout: Layout,
    folder: &'a str,
    volume: Volume,
    journal: Journal<Record>,
    /// By id, the union over all copies so far.
    placements: HashMap<String, Placement>,
    tally: SkipCounts,
    is_settled: bool,
}

impl Pass<'_> {
    /// Returns whether a file that an earlier sync read is missing.
    fn read(&mut self, listing: &Listing, run: &mut SyncRun) -> Result<bool> {
        let recorded = self.journal.read()?;
        let by_fingerprint: HashMap<u64, &Record> = recorded.iter().map(|record| (record.1, record)).collect();
        let (mut current, mut unchanged, mut to_read, mut unseen) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for file in &listing.files {
            let excuse = match file.node.kind {
                Kind::Placeholder => Some("placeholder"),
                Kind::Link => Some("link"),
                _ => self.config.is_too_large(file.node.size).then_some("file-too-large"),
            };
            match (excuse, by_fingerprint.get(&file.node.fingerprint())) {
                (Some(reason), _) => {
                    // The survey has counted the rest.
                    if file.is_delivered
                        || reason != "link" && file.promises_a_message()
                        || self.layout == Layout::OneFile
                    {
                        self.tally.add(reason);
                    }
                    unseen.push(file);
                }
                (None, Some(&record)) => {
                    current.push(record.clone());
                    unchanged.extend(self.admit(file, &record.2).map(|id| (file, id)));
                }
                (None, None) => to_read.push((file, true)),
            }
        }
        // An unchanged file is read again only if another copy of its message was deleted, or the host no longer has
        // the message.
        let items: Vec<Item> = unchanged
            .iter()
            .map(|(file, id)| {
                if file.has_detached {
                    deliver::item_with_attachments(id, &self.placements[*id])
                } else {
                    deliver::item(id, &self.placements[*id])
                }
            })
            .collect();
        let wanted = unchanged.iter().zip(run.changed(&items)).filter(|(_, changed)| *changed);
        to_read.extend(wanted.map(|((file, _), _)| (*file, false)));
        unseen.extend(self.fetch(&to_read, &mut current, run)?);

        // What a file held before it became unreadable stays.
        let with_mail = recorded.iter().filter(|record| matches!(record.2, FileContent::Mail { .. }));
        let by_key: HashMap<u64, &Record> = with_mail.map(|record| (record.0, record)).collect();
        let garbage = current
            .iter()
            .filter(|record| matches!(record.2, FileContent::Garbage | FileContent::Damaged))
            .map(|record| record.0);
        let unread_keys: Vec<u64> = unseen.into_iter().map(Listed::key).chain(garbage).collect();
        for record in unread_keys.iter().filter_map(|key| by_key.get(key)) {
            if let FileContent::Mail { id, .. } = &record.2 {
                run.keep([id]);
                current.push((*record).clone());
            }
        }
        self.journal.replace(current)?;
        let keys: HashSet<u64> = listing.files.iter().map(Listed::key).collect();
        Ok(recorded.iter().any(|record| !keys.contains(&record.0)))
    }

    /// Reads and delivers files, each with whether it is new. Returns those that could not be read.
    fn fetch<'f>(
        &mut self,
        files: &[(&'f Listed, bool)],
        records: &mut Vec<Record>,
        run: &mut SyncRun,
    ) -> Result<Vec<&'f Listed>> {
        let total = files.iter().map(|(file, _)| file.node.size).sum();
        let (mut done, mut delivered, mut checkpointed) = (0, 0, 0);
        let (mut batch, mut failed) = (Vec::new(), Vec::new());
        for &(file, is_new) in files {
            let path = files::join(self.folder, &file.node.name);
            let Some(read) = run.guard(&path, || file.read(&self.volume, &path, self.config.max_message_bytes)) else {
                self.tally.add_crash();
                failed.push(file);
                continue;
            };
            match read {
                Ok((record, content)) if is_new => {
                    batch.extend(self.admit(file, &record.2).map(|id| (id.to_owned(), content, file)));
                    self.journal.push(record.clone());
                    records.push(record);
                }
                Ok((Record(.., FileContent::Mail { id, .. }), content)) => batch.push((id, content, file)),
                Ok(_) => {}
                Err(error) => {
                    self.fail(file, &path, &error);
                    failed.push(file);
                }
            }
            done += file.node.size;
            if done - delivered >= BATCH_BYTES as u64 {
                self.deliver(&std::mem::take(&mut batch), run);
                report::progress(done, Some(total));
                delivered = done;
            }
            if delivered - checkpointed >= CHECKPOINT_BYTES {
                self.checkpoint(run)?;
                checkpointed = delivered;
            }
        }
        self.deliver(&batch, run);
        Ok(failed)
    }

    /// Counts or places a file's content, and returns the id if it is a message to index.
    fn admit<'r>(&mut self, file: &Listed, holds: &'r FileContent) -> Option<&'r str> {
        let name = &file.node.name;
        let FileContent::Mail { id, labels, junk, flaw } = holds else {
            if matches!(holds, FileContent::Damaged) {
                self.tally.add(autorag_outlook::DAMAGED);
            }
            if matches!(holds, FileContent::Garbage) {
                report::log(format_args!("{}/{name} is not a message", self.folder));
                self.tally.add("not-mail");
            }
            return None;
        };
        if let Some(junk) = self.config.excluding(junk.iter().chain(&self.mailbox.place.junk)) {
            self.tally.add_junk(junk);
            return None;
        }
        if let Some(flaw) = flaw {
            self.tally.add(flaw.reason());
        }
        let archive = self.mailbox.archive.as_deref().unwrap_or_default();
        let scope = match self.layout {
            Layout::Loose => naming::of_file(&format!("{archive}{}/{name}", self.folder)),
            Layout::Maildir | Layout::OneFile => self.mailbox.place.scope.clone(),
        };
        let union = self.placements.entry(id.clone()).or_default();
        let Placement { scopes, labels: earlier_labels, .. } = std::mem::take(union);
        *union = deliver::placement(scopes.into_iter().chain([scope]), &[&earlier_labels[..], labels].concat());
        Some(id)
    }

    fn deliver(&mut self, batch: &[(String, MessageFile, &Listed)], run: &mut SyncRun) {
        let offers = batch.iter().filter_map(|(id, content, file)| {
            let attachments = apple::attachments_folder(self.folder, &file.node.name);
            let attachments = attachments.filter(|_| file.has_detached).map(|it| (&self.volume, it));
            let placement = self.placements.get(id)?.clone();
            Some(PendingMail {
                mail: Mail::new(content.open().message),
                id: id.clone(),
                placement,
                spot: Spot {
                    archive: self.mailbox.archive.clone(),
                    path: files::join(self.folder, &file.node.name),
                    offset: None,
                },
                attachments,
            })
        });
        deliver::deliver(run, self.config, offers.collect(), &mut self.tally);
    }

    fn fail(&mut self, file: &Listed, path: &str, error: &Error) {
        report::log(format_args!("{path}: {error}"));
        self.is_settled = false;
        // One that has been renamed since the listing is counted with its folder.
        if error.kind != ErrorKind::NotFound && (file.promises_a_message() || self.layout == Layout::OneFile) {
            self.tally.add(error.reason.as_deref().unwrap_or("unreadable"));
        }
    }

    fn checkpoint(&mut self, run: &mut SyncRun) -> Result<()> {
        self.journal.save()?;
        run.checkpoint(&Cursor { settled: None, tally: SkipCounts::default() })
    }
}
