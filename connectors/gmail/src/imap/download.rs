//! Reading the pending messages, newest first. One that the server fails on costs only itself.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use autorag_mail::Mail;
use autorag_sdk::{Document, Error, ErrorKind, Result, report, retention};

use super::{
    Sync, examine,
    mailbox::{Download, Mailbox},
    original::Hint,
    wire::uid_set,
};
use crate::{
    audiences::audience,
    budget::Priority,
    message::{self, Unparsed},
};

/// Even if no two UIDs are neighbours, the command stays under the 8,000 bytes that servers take (RFC 7162).
const BATCH_MESSAGES: usize = 500;
/// A backlog this small is read at once, since coming back to it would cost another login.
const SMALL_BACKLOG: usize = 100;
const CHECKPOINT_BYTES: usize = 8 << 20;
/// Servers drop busy connections, and Dovecot does so on a message that it cannot read.
const MAX_DROPS_IN_A_ROW: u32 = 10;

/// The sizes of the messages that are read next.
#[derive(Default)]
struct Sizes {
    by_uid: HashMap<u32, u32>,
    total: u64,
}

impl Sizes {
    fn learn(&mut self, mailbox: &mut Mailbox, batch: &[u32]) -> Result<()> {
        // A batch is either new or the remainder of an earlier one.
        if batch.first().is_some_and(|uid| !self.by_uid.contains_key(uid)) {
            let found = mailbox.sizes(batch)?;
            for uid in batch {
                let size = found.get(uid).copied().unwrap_or(0);
                self.by_uid.insert(*uid, size);
                self.total += u64::from(size);
            }
        }
        Ok(())
    }

    fn mean(&self) -> u64 {
        self.total / self.by_uid.len().max(1) as u64
    }
}

impl Sync<'_> {
    /// Returns how many messages are left: those that the server withheld, and those that wait for a later sync.
    pub(super) fn download(&mut self, mut mailbox: Mailbox) -> Result<u64> {
        let pending = self.pending();
        let batch_size = mailbox.message_limit().map_or(BATCH_MESSAGES, |limit| BATCH_MESSAGES.min(limit as usize));
        let mut sizes = Sizes::default();
        self.budget.spend(mailbox.take_bytes_received(), 0)?;
        let new_from = pending.partition_point(|uid| *uid <= self.last_known_uid);
        let (backlog, rest) = pending.split_at(if new_from > SMALL_BACKLOG { new_from } else { 0 });
        let chunks = backlog.rchunks(batch_size).rev().chain(rest.rchunks(batch_size).rev());
        let mut batches: Vec<Vec<u32>> = chunks.map(<[u32]>::to_vec).collect();
        let mut done_when_asked = None;
        let (mut done, mut withheld, mut drops) = (0, 0, 0);
        while let Some(mut batch) = batches.pop() {
            if self.budget.is_limited() {
                sizes.learn(&mut mailbox, &batch)?;
                self.budget.spend(mailbox.take_bytes_received(), 0)?;
                let later = Vec::from_iter(batch.drain(..batch.len() - self.count_within_budget(&batch, &sizes)?));
                batches.extend(Some(later).filter(|later| !later.is_empty()));
            }
            self.budget.report_time_left((pending.len() - done) as u64 - withheld, sizes.mean())?;
            if batch.is_empty() {
                break;
            }
            // Pausing after nothing but failures could stop all progress.
            let is_backlog = batch.last() <= backlog.last();
            if is_backlog && done_when_asked.replace(done) != Some(done) && self.run.should_pause() {
                self.is_paused = true;
                batches.push(batch);
                break;
            }
            let mut missing: BTreeSet<u32> = batch.iter().copied().collect();
            let outcome = self.download_batch(&mut mailbox, &batch, &mut missing);
            self.budget.spend(mailbox.take_bytes_received(), (batch.len() - missing.len()) as u64)?;
            self.checkpoint()?;
            done += batch.len() - missing.len();
            drops = if missing.len() < batch.len() { 0 } else { drops };
            match outcome {
                Err(error) if error.kind == ErrorKind::Unavailable && drops < MAX_DROPS_IN_A_ROW => {
                    report::log(format_args!("connecting again: {error}"));
                    let cause = missing.first().and_then(|uid| self.ledger.entries().get(uid));
                    drops += u32::from(!cause.is_some_and(|entry| entry.withheld));
                    mailbox = self.reopen(mailbox)?;
                }
                outcome => outcome?,
            }
            // Messages come in order, so the first that is missing is the likely cause: it is tried alone.
            match missing.pop_first() {
                Some(uid) if batch.len() == 1 => {
                    let error = Error::new(ErrorKind::Other, "the server did not send it").reason("not-delivered");
                    report::failed(&format!("{} UID {uid}", self.run.partition().name), &error);
                    self.ledger.entry(uid).withheld = true;
                    withheld += 1;
                    retention::mark_unfinished();
                }
                Some(uid) => {
                    batches.extend([Vec::from_iter(missing), vec![uid]].into_iter().filter(|it| !it.is_empty()))
                }
                None => {}
            }
            report::progress(done as u64 + withheld, Some(pending.len() as u64));
        }
        mailbox.close();
        let waiting = batches.iter().map(Vec::len).sum::<usize>() as u64;
        if waiting > 0 {
            if !self.is_paused {
                report::unread("daily-bytes", waiting);
            }
            retention::mark_unfinished();
        } else {
            report::time_left(Duration::ZERO);
        }
        Ok(withheld + waiting)
    }

    /// How many of a batch's newest messages to read now. Few enough that a crash leaves few bytes uncounted.
    fn count_within_budget(&self, batch: &[u32], sizes: &Sizes) -> Result<usize> {
        let (for_new, for_backlog) = (self.budget.room(Priority::New)?, self.budget.room(Priority::Backlog)?);
        let (mut count, mut bytes) = (0, 0);
        for uid in batch.iter().rev() {
            let room = if *uid > self.last_known_uid { for_new } else { for_backlog };
            if bytes >= room.min(CHECKPOINT_BYTES as u64) {
                break;
            }
            count += 1;
            bytes += u64::from(sizes.by_uid[uid]);
        }
        Ok(count)
    }

    /// Takes out of `missing` each message that arrives, and each that turns out to be expunged.
    fn download_batch(&mut self, mailbox: &mut Mailbox, batch: &[u32], missing: &mut BTreeSet<u32>) -> Result<()> {
        let mut unsaved_bytes = 0;
        let outcome = mailbox.download(batch, |download| {
            unsaved_bytes += download.bytes.len();
            if missing.remove(&download.uid) {
                self.deliver(&download);
            }
            if unsaved_bytes >= CHECKPOINT_BYTES {
                unsaved_bytes = 0;
                self.checkpoint()?;
            }
            Ok(())
        });
        outcome?.unless_busy()?;
        if !missing.is_empty() {
            let present = mailbox.search(&format!("UID {}", uid_set(&Vec::from_iter(missing.iter().copied()))))?;
            for uid in missing.extract_if(.., |uid| !present.contains(uid)) {
                self.ledger.remove(uid);
            }
        }
        Ok(())
    }

    fn reopen(&self, dropped: Mailbox) -> Result<Mailbox> {
        let uid_validity = dropped.uid_validity;
        drop(dropped);
        let mailbox = examine(self.config, &self.target)?;
        if mailbox.uid_validity != uid_validity {
            return Err(Error::new(ErrorKind::Unavailable, "UIDVALIDITY changed during the sync").reason("hung-up"));
        }
        Ok(mailbox)
    }

    fn deliver(&mut self, download: &Download) {
        let mail = Mail::new(download.bytes);
        // Gmail's ids are those of its REST API, in decimal.
        let id = download.gmail_id.map_or_else(|| mail.id(), |id| format!("{id:x}"));
        let with_files = self.config.includes_attachments();
        let mut document = match message::parse(self.run, &id, &mail, with_files, download.received) {
            Ok(document) => document,
            Err(cause) => {
                let entry = self.ledger.entry(download.uid);
                (entry.id, entry.broken) = (None, cause == Unparsed::Broken);
                return;
            }
        };
        if is_placeholder(&document) {
            let entry = self.ledger.entry(download.uid);
            (entry.id, entry.placeholder) = (None, true);
            return self.run.delete(&[id]);
        }
        if download.gmail_id.is_some() {
            document.url = Some(message::permalink(self.config.user.as_deref(), &id));
        }
        let entry = self.ledger.entry(download.uid);
        (entry.id, entry.cut) = (Some(id), download.is_cut);
        entry.outdated = false;
        let marks = entry.marks.clone();
        let hint = Hint::of(&self.target.name, download, &mail);
        let document = if download.is_cut { document } else { document.origin(mail.id(), hint) };
        let document = document.placement(self.placement(&marks, download.gmail_id.is_some()));
        let document = document.audience(audience(self.config, None));
        self.run.put(document.metadata("threadId", download.gmail_thread.map(|id| format!("{id:x}"))));
    }
}

/// Exchange lists calendars, contacts and tasks as ordinary folders, under names in the account's language, and gives
/// this notice for each entry. No real mail has a sender without an address.
fn is_placeholder(document: &Document) -> bool {
    let is_exchange = |sender: &String| sender.starts_with("Microsoft Exchange Server") && !sender.contains('@');
    document.title.contains("IMAP4") && document.authors.iter().any(is_exchange)
}
