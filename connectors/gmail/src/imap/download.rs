//! Reading the pending messages, newest first. One that the server fails on costs only itself.

use std::collections::BTreeSet;

use autorag_mail::Mail;
use autorag_sdk::{Error, ErrorKind, Result, report, retention};

use super::{
    Sync, examine,
    mailbox::{Download, Mailbox},
    wire::uid_set,
};
use crate::message::{self, Unparsed};

/// Even if no two UIDs are neighbours, the command stays under the 8,000 bytes that servers take (RFC 7162).
const BATCH_MESSAGES: usize = 500;
const CHECKPOINT_BYTES: usize = 8 << 20;
/// Servers drop busy connections, and Dovecot does so on a message that it cannot read.
const MAX_DROPS_IN_A_ROW: u32 = 10;

impl Sync<'_> {
    /// The answer is how many messages the server withheld.
    pub(super) fn download(&mut self, mut mailbox: Mailbox) -> Result<u64> {
        let pending = self.pending();
        let mut batches: Vec<Vec<u32>> = pending.rchunks(BATCH_MESSAGES).rev().map(<[u32]>::to_vec).collect();
        let (mut done, mut withheld, mut drops) = (0, 0, 0);
        while let Some(batch) = batches.pop() {
            let mut missing: BTreeSet<u32> = batch.iter().copied().collect();
            let outcome = self.download_batch(&mut mailbox, &batch, &mut missing);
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
        Ok(withheld)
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
                self.ledger.entry(download.uid).broken = cause == Unparsed::Broken;
                return;
            }
        };
        if download.gmail_id.is_some() {
            document.url = Some(message::permalink(self.config.user.as_deref(), &id));
        }
        let entry = self.ledger.entry(download.uid);
        (entry.id, entry.cut) = (Some(id), download.is_cut);
        let marks = entry.marks.clone();
        let document = document.placement(self.placement(&marks, download.gmail_id.is_some()));
        self.run.put(document.metadata("threadId", download.gmail_thread.map(|id| format!("{id:x}"))));
    }
}
