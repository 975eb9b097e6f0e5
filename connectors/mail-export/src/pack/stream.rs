//! The messages of a tar or gzip file, read from start to end. A position is the number of things that came before.
//!
//! A tar may be gzipped, and so may each file in it. Nothing is opened deeper than that.

use std::{
    cell::{Cell, RefCell},
    io::{self, BufReader, Read},
    ops::ControlFlow,
};

use autorag_mail::{Junk, Mail};
use autorag_sdk::{Error, Result, report};

use super::Pass;
use crate::{
    format::{self, Emlx, Format, HEAD_BYTES},
    gzip,
    head::is_message,
    job::{Mailbox, MailboxScope},
    mbox::split::Splitter,
    message_file::{Flaw, MessageFile},
    naming,
    volume::Volume,
};

/// One gzip expands to at most 1,032 times its size. Only a file that was made to do so gets there twice.
const MAX_EXPANSION: u64 = 2100;

pub enum Found<'a> {
    /// A message of an mbox, and whether it is cut.
    Message(&'a [u8], bool),
    /// A file of one message, and its path.
    File(&'a mut dyn Read, &'a str),
    /// A file that is not read, and why.
    Skipped(&'static str),
}

type Flow = Result<ControlFlow<()>>;

pub(super) fn sync(pass: &mut Pass, volume: &Volume, start: u64) -> Result<()> {
    let (limit, mailbox, mut position) = (pass.config.max_message_bytes, pass.mailbox, 0);
    let is_whole = walk(volume, mailbox, limit, &mut |found, place| {
        position += 1;
        if position > start {
            let bytes_read = receive(pass, found, place, position);
            pass.advance(position, bytes_read)?;
        }
        Ok(ControlFlow::Continue(()))
    })?;
    if !is_whole {
        pass.cursor.has_gaps = true;
        pass.cursor.tally.add("bad-archive");
    }
    Ok(())
}

/// Returns how many bytes it has read.
fn receive(pass: &mut Pass, found: Found, place: &MailboxScope, position: u64) -> usize {
    let (file, mut junk) = (&mut MessageFile::default(), Vec::from_iter(place.junk));
    let (emlx, flaw, is_partial) = match found {
        Found::Message(message, is_cut) => (Emlx { message, flags: 0 }, is_cut.then_some(Flaw::Cut), false),
        Found::File(content, path) => {
            match pass.run.guard(path, || MessageFile::read(content, HEAD_BYTES, pass.config.max_message_bytes)) {
                Some(Ok(read)) => *file = read,
                Some(Err(error)) => {
                    report::log(format_args!("{path}: {error}"));
                    pass.cursor.tally.add(error.reason.as_deref().unwrap_or("unreadable"));
                    return 0;
                }
                None => {
                    pass.cursor.tally.add_crash();
                    return 0;
                }
            }
            junk.extend(naming::is_flagged_as_deleted(path).then_some(Junk::Deleted));
            (file.open(), file.flaw, path.ends_with(".partial.emlx"))
        }
        Found::Skipped(reason) => {
            pass.cursor.tally.add(reason);
            return 0;
        }
    };
    let mail = Mail::new(emlx.message);
    let marks = mail.marks();
    junk.extend(emlx.junk().chain(marks.junk));
    if !pass.excludes(&junk) {
        if is_partial && pass.config.wants_attachments() {
            pass.cursor.tally.add("detached");
        }
        let id = mail.id();
        let placement = pass.place(&id, place, marks.labels, flaw);
        pass.deliver(mail, id, placement, position);
    }
    emlx.message.len()
}

/// Visits what a file holds, and returns whether it is free of damage.
pub fn walk(
    volume: &Volume,
    mailbox: &Mailbox,
    limit: usize,
    visit: &mut dyn FnMut(Found, &MailboxScope) -> Flow,
) -> Result<bool> {
    let health = Health { disk_error: RefCell::new(None), is_damaged: Cell::new(false), bytes_left: Cell::new(0) };
    let file = Source { file: volume.open(&mailbox.path)?, health: &health, done: 0, size: mailbox.size };
    let path = format!("{}{}", mailbox.archive.as_deref().unwrap_or_default(), mailbox.path);
    let mut walk = Walk { health: &health, limit, visit };
    let outcome = walk.file(&mut BufReader::with_capacity(256 << 10, file), &path, &mailbox.place, Level::Top);
    health.disk_error.take().map_or(outcome, Err).map(|_| !health.is_damaged.get())
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    /// In the top file's gzip.
    Unpacked,
    Member,
    /// In the gzip of a tar's member.
    UnpackedMember,
}

struct Walk<'a> {
    health: &'a Health,
    limit: usize,
    visit: &'a mut dyn FnMut(Found, &MailboxScope) -> Flow,
}

impl Walk<'_> {
    fn file(&mut self, file: &mut dyn Read, path: &str, place: &MailboxScope, level: Level) -> Flow {
        let mut head = Vec::new();
        file.take(HEAD_BYTES).read_to_end(&mut head)?;
        let (file, name) = (&mut head.chain(file), path.rsplit('/').next().unwrap_or(path));
        let is_member = matches!(level, Level::Member | Level::UnpackedMember);
        let is_delivered = is_member && naming::maildir_of(path).is_some() && !head.is_empty();
        let reason = match format::of_head(&head, name) {
            Format::Gzip if matches!(level, Level::Top | Level::Member) => {
                let mut unpacked = Lenient { content: gzip::Reader::new(file), health: self.health, has_failed: false };
                let level = if is_member { Level::UnpackedMember } else { Level::Unpacked };
                let flow = self.file(&mut unpacked, path.trim_end_matches(".gz"), place, level)?;
                // The checksum is at the end.
                if flow.is_continue() && !is_member {
                    io::copy(&mut unpacked, &mut io::sink())?;
                }
                return Ok(flow);
            }
            Format::Tar if !is_member => return self.tar(file, path, place),
            Format::Mbox if !is_delivered => return self.mbox(file, place),
            Format::Mbox | Format::Message => return (self.visit)(Found::File(file, path), place),
            Format::Other if is_delivered && is_message(&head, true) => {
                return (self.visit)(Found::File(file, path), place);
            }
            Format::Other if is_delivered || format::named_as_message(name) => "not-mail",
            Format::Other => return Ok(ControlFlow::Continue(())),
            Format::Pst => "packed",
            Format::Unsupported => "unsupported",
            Format::Gzip | Format::Tar | Format::Zip => "nested-zip",
        };
        (self.visit)(Found::Skipped(reason), place)
    }

    fn mbox(&mut self, file: &mut dyn Read, place: &MailboxScope) -> Flow {
        let mut splitter = Splitter::new(file, 0, self.limit);
        loop {
            let before = splitter.offset();
            for span in splitter.next_batch()? {
                if (self.visit)(Found::Message(splitter.bytes(&span), span.is_cut), place)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            if splitter.offset() == before {
                return Ok(ControlFlow::Continue(()));
            }
        }
    }

    fn tar(&mut self, file: &mut dyn Read, path: &str, outer: &MailboxScope) -> Flow {
        let mut archive = tar::Archive::new(file);
        for member in archive.entries()? {
            let Ok(mut member) = member.inspect_err(|error| self.health.note_damage(error)) else { break };
            let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
            let names: Vec<&str> = name.split('/').filter(|name| !matches!(*name, "" | "." | "..")).collect();
            let path = format!("{path}/{}", names.join("/"));
            let Some(place) = naming::in_tar(&path, &names, outer.junk) else { continue };
            let flow = match member.header().entry_type() {
                tar::EntryType::Regular | tar::EntryType::Continuous => {
                    self.file(&mut member, &path, &place, Level::Member)?
                }
                tar::EntryType::Link | tar::EntryType::Symlink => (self.visit)(Found::Skipped("link"), &place)?,
                // Its holes may be of any size.
                tar::EntryType::GNUSparse => (self.visit)(Found::Skipped("packed"), &place)?,
                _ => continue,
            };
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// What has gone wrong in the readers, which end early instead of failing. So the mail before the damage is read.
struct Health {
    disk_error: RefCell<Option<Error>>,
    is_damaged: Cell<bool>,
    /// How much more may be unpacked.
    bytes_left: Cell<u64>,
}

impl Health {
    fn note_damage(&self, error: &io::Error) {
        report::log(error);
        self.is_damaged.set(true);
    }
}

struct Source<'a> {
    file: Box<dyn Read>,
    health: &'a Health,
    done: u64,
    size: u64,
}

impl Read for Source<'_> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(target).map_err(|error| {
            self.health.disk_error.borrow_mut().get_or_insert(error.into());
            io::Error::other("the file cannot be read")
        })?;
        self.done += count as u64;
        self.health.bytes_left.update(|left| left + count as u64 * MAX_EXPANSION);
        report::progress(self.done, Some(self.size));
        Ok(count)
    }
}

struct Lenient<'a, R> {
    content: R,
    health: &'a Health,
    has_failed: bool,
}

impl<R: Read> Read for Lenient<'_, R> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        if self.has_failed {
            return Ok(0);
        }
        let read = self.content.read(target).and_then(|count| {
            let left = self.health.bytes_left.take().checked_sub(count as u64);
            self.health.bytes_left.set(left.ok_or_else(|| io::Error::other("it unpacks to too much"))?);
            Ok(count)
        });
        match read {
            // What was being read must not pass for a whole message.
            Err(error) if self.health.disk_error.borrow().is_some() => Err(error),
            Err(error) => {
                self.health.note_damage(&error);
                self.has_failed = true;
                Ok(0)
            }
            count => count,
        }
    }
}
