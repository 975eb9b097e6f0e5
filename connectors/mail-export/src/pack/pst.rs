//! The items of a PST or OST. A position is an item's number.
//!
//! Outlook writes to the file whenever it runs, so each item's id is recorded, and only new and changed items are read.

use std::collections::BTreeMap;

use autorag_mail::{Junk, Mail};
use autorag_outlook::{
    DAMAGED, ENCRYPTED, Mime,
    pst::{Entry, Pst},
};
use autorag_sdk::{Error, Mode, Result, files::File, report, state};
use serde::{Deserialize, Serialize};

use super::Pass;
use crate::{deliver, job::MailboxScope, message_file::Flaw, volume::fingerprint};

/// The records of items whose numbers differ only in so many bits share a key of the state. That is up to 1,024.
const PAGE_BITS: u32 = 15;

/// An item's stamp and id, and what it lacks.
#[derive(Clone, Serialize, Deserialize)]
struct Record(u64, String, Option<Flaw>);

type Page = BTreeMap<u32, Record>;

/// The records of the one page that is in use.
#[derive(Default)]
struct Records {
    key: String,
    page: Page,
}

impl Records {
    fn get(&mut self, number: u32) -> Result<Option<Record>> {
        let key = format!("items/{}", number >> PAGE_BITS);
        if key != self.key {
            self.save()?;
            self.page = state::get(&key)?.unwrap_or_default();
            self.key = key;
        }
        Ok(self.page.get(&number).cloned())
    }

    fn save(&self) -> Result<()> {
        let is_saved = || Ok::<_, Error>(state::get(&self.key)? == Some(serde_json::to_value(&self.page)?));
        if self.page.is_empty() || is_saved()? { Ok(()) } else { state::set(&self.key, &self.page) }
    }
}

pub(super) fn sync(pass: &mut Pass, start: u32) -> Result<()> {
    let mut pst = match Pst::open(File::open(&pass.mailbox.path)?) {
        Ok(pst) => pst,
        Err(error) => return note_gap(pass, error),
    };
    let (mut records, mut next, mut bytes_done) = (Records::default(), Some(start), 0);
    while let Some(first) = next {
        let entries;
        (entries, next) = pst.entries_from(first);
        for entry in entries.or_else(|error| note_gap(pass, error).map(|()| Vec::new()))? {
            let record = records.get(entry.number())?;
            let bytes_read = match item(pass, &mut pst, &entry, record.as_ref(), &mut records.page) {
                Err(error) if is_damage(&error) => {
                    report::log(format_args!("{}, item {}: {error}", pass.mailbox.path, entry.number()));
                    pass.cursor.tally.add(DAMAGED);
                    pass.run.keep(record.map(|record| record.1));
                    0
                }
                bytes_read => bytes_read?,
            };
            pass.advance(u64::from(entry.number()) + 1, bytes_read)?;
            bytes_done += bytes_read as u64;
        }
        report::progress(bytes_done.min(pass.mailbox.size), Some(pass.mailbox.size));
    }
    records.save()
}

/// Returns how many bytes it has read.
fn item(
    pass: &mut Pass,
    pst: &mut Pst<File>,
    entry: &Entry,
    record: Option<&Record>,
    page: &mut Page,
) -> Result<usize> {
    let folder = pst.folder(entry)?;
    let by_name = folder.path.iter().filter_map(|name| Junk::of_name(name));
    let junk: Vec<Junk> =
        by_name.chain(folder.is_trash.then_some(Junk::Trash)).chain(pass.mailbox.place.junk).collect();
    if pass.excludes(&junk) {
        return Ok(0);
    }
    let place = MailboxScope { scope: [&pass.mailbox.place.scope[..], &folder.path].concat(), junk: None };
    let stamp = fingerprint(pst.stamp(entry)?.map(u64::to_le_bytes));
    let mut placement = None;
    if let Some(Record(_, id, flaw)) = record.filter(|record| record.0 == stamp && pass.run.mode() != Mode::Full) {
        let known = placement.insert(pass.place(id, &place, Vec::new(), *flaw));
        if pass.run.changed(&[deliver::item(id, known)]) == [false] {
            return Ok(0);
        }
    }
    let read = pass.run.guard(&format!("item {}", entry.number()), || pst.read(entry, pass.config.max_message_bytes));
    let Some(mime) = read.transpose()? else {
        pass.cursor.tally.add_crash();
        return Ok(0);
    };
    if !folder.is_shown && !mime.is_mail {
        pass.cursor.tally.add_junk(Junk::Bookkeeping);
        return Ok(mime.bytes.len());
    }
    // What was read before the damage says more.
    if let Some(Record(_, id, None)) = record.filter(|_| mime.is_damaged) {
        pass.cursor.tally.add(DAMAGED);
        pass.run.keep([id]);
        return Ok(mime.bytes.len());
    }
    let (mail, flaw) = (Mail::new(&mime.bytes), Flaw::of(&mime));
    let id = mail.id();
    page.insert(entry.number(), Record(stamp, id.clone(), flaw));
    let placement = placement.unwrap_or_else(|| pass.place(&id, &place, Vec::new(), flaw));
    pass.deliver(mail, id, placement, entry.number().into());
    Ok(mime.bytes.len())
}

fn is_damage(error: &Error) -> bool {
    error.reason.as_deref() == Some(DAMAGED)
}

/// Counts damage that hides an unknown number of items.
fn note_gap(pass: &mut Pass, error: Error) -> Result<()> {
    let reason = match error.reason.as_deref() {
        Some(DAMAGED) => "bad-pst",
        Some(ENCRYPTED) => ENCRYPTED,
        _ => return Err(error),
    };
    report::log(format_args!("{}: {error}", pass.mailbox.path));
    if !std::mem::replace(&mut pass.cursor.has_gaps, true) {
        pass.cursor.tally.add(reason);
    }
    Ok(())
}

/// The first of the items with these numbers that has this id.
pub fn find(path: &str, numbers: std::ops::RangeInclusive<u32>, id: &str, limit: usize) -> Result<Option<Mime>> {
    let (mut pst, mut next) = (Pst::open(File::open(path)?)?, Some(*numbers.start()));
    while let Some(first) = next.filter(|first| numbers.contains(first)) {
        let entries;
        (entries, next) = pst.entries_from(first);
        for entry in entries.iter().flatten().filter(|entry| numbers.contains(&entry.number())) {
            if let Some(mime) = pst.read(entry, limit).ok().filter(|mime| Mail::new(&mime.bytes).id() == id) {
                return Ok(Some(mime));
            }
        }
    }
    Ok(None)
}
