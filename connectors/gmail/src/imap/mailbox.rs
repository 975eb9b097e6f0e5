//! An examined folder: which messages it holds, and their bytes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use autorag_mail::decode_folder_name;
use autorag_sdk::{Error, ErrorKind, Result, Timestamp};
use imap_proto::{AttributeValue, MailboxDatum, Response, ResponseCode};

use super::{
    ledger::{Ledger, Marks},
    session::{Outcome, Session},
    wire::{quote, uid_set, unescape},
};

pub struct Mailbox {
    session: Session,
    /// Some servers send 0, or none.
    pub uid_validity: u32,
    pub highest_mod_seq: Option<u64>,
    /// How many messages it held when it was opened, less those expunged since. Later arrivals wait for the next sync.
    pub exists: u32,
    /// How many it held when it was opened.
    pub opened_with: u32,
}

/// One message of a download.
pub struct Download<'a> {
    pub uid: u32,
    pub bytes: &'a [u8],
    pub is_cut: bool,
    pub received: Option<Timestamp>,
    pub gmail_id: Option<u64>,
    pub gmail_thread: Option<u64>,
}

impl Mailbox {
    /// `EXAMINE` opens a folder read-only, so that not even `\Recent` changes.
    pub fn examine(mut session: Session, name: &str) -> Result<Self> {
        let command = format!("EXAMINE {}{}", quote(name), if session.has_condstore() { " (CONDSTORE)" } else { "" });
        let (mut uid_validity, mut highest_mod_seq, mut exists) = (0, None, None);
        let outcome = session.run(&command, |response, _| {
            match response {
                Response::MailboxData(MailboxDatum::Exists(count)) => exists = Some(count),
                Response::Data { outcome, .. } => match outcome.code {
                    Some(ResponseCode::UidValidity(validity)) => uid_validity = validity,
                    Some(ResponseCode::HighestModSeq(mod_seq)) => highest_mod_seq = Some(mod_seq),
                    _ => {}
                },
                _ => {}
            }
            Ok(())
        })?;
        outcome.whole().map_err(|error| match error.kind {
            ErrorKind::Other => Error::new(ErrorKind::Permission, error.detail).reason("closed-folder"),
            _ => error,
        })?;
        let exists = exists.ok_or_else(|| Error::invalid_data("the folder has no count").reason("garbled"))?;
        let highest_mod_seq = highest_mod_seq.filter(|mod_seq| session.has_condstore() && *mod_seq > 0);
        Ok(Self { session, uid_validity, highest_mod_seq, exists, opened_with: exists })
    }

    pub fn close(self) {
        self.session.log_out();
    }

    pub fn into_session(self) -> Session {
        self.session
    }

    pub fn message_limit(&self) -> Option<u32> {
        self.session.message_limit()
    }

    pub fn is_uid_only(&self) -> bool {
        self.session.is_uid_only
    }

    /// The bytes that the server has sent since the last call.
    pub fn take_bytes_received(&mut self) -> u64 {
        std::mem::take(&mut self.session.bytes_received)
    }

    /// The marks of each message. With `since`, the ledger is trusted for those that have not changed after it.
    pub fn survey(&mut self, ledger: &Ledger, since: Option<u64>) -> Result<BTreeMap<u32, Marks>> {
        if self.exists == 0 {
            return Ok(BTreeMap::new());
        }
        if let Some(limit) = self.message_limit() {
            return self.marks_by_pages(limit);
        }
        if let Some(since) = since.filter(|since| self.highest_mod_seq.is_some_and(|highest| highest >= *since)) {
            let mut all: BTreeMap<_, _> = ledger.entries().iter().map(|(uid, it)| (*uid, it.marks.clone())).collect();
            all.extend(self.marks("1:*", &format!(" (CHANGEDSINCE {since})"))?);
            // CONDSTORE is silent on removals, but they show in the count.
            if all.len() == self.exists as usize {
                return Ok(all);
            }
            let present = self.search("ALL")?;
            all.retain(|uid, _| present.contains(uid));
            if all.len() == present.len() {
                return Ok(all);
            }
        }
        if self.session.is_gmail() {
            return self.marks("1:*", "");
        }
        let (present, deleted) = (self.search("ALL")?, self.search("DELETED")?);
        let marks = |uid: u32| (uid, Marks { deleted: deleted.contains(&uid), labels: Vec::new() });
        Ok(present.into_iter().map(marks).collect())
    }

    /// Each answer has the newest `limit` messages of its range, with `PARTIAL` (RFC 9394) or without.
    fn marks_by_pages(&mut self, limit: u32) -> Result<BTreeMap<u32, Marks>> {
        let modifier = if self.session.offers("PARTIAL") { format!(" (PARTIAL -1:-{limit})") } else { String::new() };
        let mut all = self.marks("1:*", &modifier)?;
        while let Some(&lowest) = all.keys().next().filter(|lowest| **lowest > 1) {
            all.extend(self.marks(&format!("1:{}", lowest - 1), &modifier)?);
            if all.keys().next() == Some(&lowest) {
                break;
            }
        }
        Ok(all)
    }

    fn marks(&mut self, uids: &str, modifier: &str) -> Result<BTreeMap<u32, Marks>> {
        let is_gmail = self.session.is_gmail();
        let command = format!("UID FETCH {uids} (UID FLAGS{}){modifier}", if is_gmail { " X-GM-LABELS" } else { "" });
        let mut found = BTreeMap::new();
        self.run_whole(&command, |response| {
            let Response::Fetch(_, attributes) = response else { return };
            let (mut uid, mut deleted, mut labels) = (None, None, (!is_gmail).then(Vec::new));
            for attribute in attributes {
                match attribute {
                    AttributeValue::Uid(number) => uid = Some(number),
                    AttributeValue::Flags(flags) => {
                        deleted = Some(flags.iter().any(|flag| flag.eq_ignore_ascii_case("\\Deleted")));
                    }
                    AttributeValue::GmailLabels(names) => labels = Some(gmail_labels(&names)),
                    _ => {}
                }
            }
            // The server may add a response about another client's change, which lacks the requested fields.
            if let (Some(uid), Some(deleted), Some(labels)) = (uid, deleted, labels) {
                found.insert(uid, Marks { deleted, labels });
            }
        })?;
        Ok(found)
    }

    /// The size of each of these messages that the server gives one for.
    pub fn sizes(&mut self, uids: &[u32]) -> Result<HashMap<u32, u32>> {
        self.attribute(uids, "RFC822.SIZE", |attribute| match attribute {
            AttributeValue::Rfc822Size(size) => Some(*size),
            _ => None,
        })
    }

    pub fn arrival(&mut self, uid: u32) -> Result<Option<Timestamp>> {
        let arrivals = self.attribute(&[uid], "INTERNALDATE", |attribute| match attribute {
            AttributeValue::InternalDate(date) => internal_date(date),
            _ => None,
        });
        Ok(arrivals?.remove(&uid))
    }

    fn attribute<T>(
        &mut self,
        uids: &[u32],
        name: &str,
        read: fn(&AttributeValue) -> Option<T>,
    ) -> Result<HashMap<u32, T>> {
        let mut found = HashMap::new();
        let outcome = self.session.run(&format!("UID FETCH {} (UID {name})", uid_set(uids)), |response, _| {
            if let Response::Fetch(_, attributes) = response {
                let uid =
                    attributes.iter().find_map(|it| if let AttributeValue::Uid(uid) = it { Some(*uid) } else { None });
                found.extend(uid.zip(attributes.iter().find_map(read)));
            }
            Ok(())
        });
        outcome?.unless_busy()?;
        Ok(found)
    }

    pub fn search(&mut self, criteria: &str) -> Result<BTreeSet<u32>> {
        let mut uids = BTreeSet::new();
        self.run_whole(&format!("UID SEARCH {criteria}"), |response| {
            if let Response::MailboxData(MailboxDatum::Search(found)) = response {
                uids.extend(found);
            }
        })?;
        Ok(uids)
    }

    /// Runs a command whose answer must be whole, and takes expunged messages off the count.
    fn run_whole(&mut self, command: &str, mut receive: impl FnMut(Response)) -> Result<()> {
        let outcome = self.session.run(command, |response, _| {
            match response {
                Response::Expunge(_) => self.exists = self.exists.saturating_sub(1),
                Response::Vanished { earlier: false, uids } => {
                    let counts = uids.iter().map(|range| range.start().abs_diff(*range.end()).saturating_add(1));
                    self.exists = counts.fold(self.exists, u32::saturating_sub);
                }
                response => receive(response),
            }
            Ok(())
        });
        outcome?.whole()
    }

    /// Hands over each message as it arrives. `BODY.PEEK` leaves unread mail unread.
    pub fn download(&mut self, uids: &[u32], mut receive: impl FnMut(Download) -> Result<()>) -> Result<Outcome> {
        let gmail_ids = if self.session.is_gmail() { " X-GM-MSGID X-GM-THRID" } else { "" };
        let command = format!("UID FETCH {} (UID INTERNALDATE{gmail_ids} BODY.PEEK[])", uid_set(uids));
        self.session.run(&command, |response, frame| {
            let Response::Fetch(_, attributes) = response else { return Ok(()) };
            let bytes = frame.body.as_deref().unwrap_or_default();
            let mut download =
                Download { uid: 0, bytes, is_cut: frame.is_cut, received: None, gmail_id: None, gmail_thread: None };
            let mut has_body = frame.body.is_some();
            for attribute in &attributes {
                match attribute {
                    AttributeValue::Uid(uid) => download.uid = *uid,
                    AttributeValue::BodySection { data: Some(quoted), .. } => {
                        (download.bytes, has_body) = (quoted, true)
                    }
                    AttributeValue::InternalDate(date) => download.received = internal_date(date),
                    AttributeValue::GmailMsgId(id) => download.gmail_id = Some(*id),
                    AttributeValue::GmailThrId(id) => download.gmail_thread = Some(*id),
                    _ => {}
                }
            }
            if has_body && uids.binary_search(&download.uid).is_ok() { receive(download) } else { Ok(()) }
        })
    }
}

/// `17-Jul-1996 02:44:25 -0700` is RFC 2822 but for two dashes.
fn internal_date(date: &str) -> Option<Timestamp> {
    Timestamp::parse(&date.replacen('-', " ", 2))
}

/// Gmail's own labels get the names that they have in its REST API.
fn gmail_labels(names: &[impl AsRef<str>]) -> Vec<String> {
    let decode = |name: String| name.strip_prefix('\\').map_or_else(|| decode_folder_name(&name), str::to_uppercase);
    let mut labels: Vec<String> = names.iter().map(|name| decode(unescape(name.as_ref()))).collect();
    labels.sort_unstable();
    labels
}
