//! Finding a message again. Its id is a hash of its content, so no other can be taken for it.
//!
//! Mail programs compact an mbox, rename a Maildir's files and move mail. So it is looked for where it lay, then in
//! the rest of that mailbox, and then in all the others.

use std::{
    io::{self, Read, Seek, SeekFrom},
    ops::ControlFlow,
};

use autorag_mail::Mail;
use autorag_sdk::{
    Blob, Document, Error, ErrorKind, OriginalRequest, Result,
    files::{self, File},
    report,
};

use crate::{
    apple,
    config::Config,
    deliver::{CHECKPOINT_BYTES, Spot},
    discovery::{Discovery, FormatCache},
    folder::Listing,
    format::{self, Format, HEAD_BYTES},
    job::{Job, Layout, Mailbox, MailboxScope},
    mbox::split::Splitter,
    message_file::{Flaw, MessageFile},
    pack::{
        pst,
        stream::{self, Found},
    },
    volume::{Kind, Volume},
};

pub fn read(config: &Config, request: &OriginalRequest) -> Result<Blob> {
    let search = Search { config, request };
    let lay = serde_json::from_str::<Spot>(&request.origin.hint).ok();
    let nearby = lay.iter().flat_map(|spot| {
        let whole = match spot.path.rsplit_once('/') {
            Some((folder, _)) if spot.offset.is_none() => Spot { path: folder.to_owned(), ..spot.clone() },
            _ => Spot { offset: Some(0), ..spot.clone() },
        };
        [(spot.clone(), false), (whole, true)]
    });
    let nearby = nearby.map(|(spot, is_whole)| search.at(&spot, is_whole));
    let jobs = |root: &String| Discovery::of(root.trim_end_matches('/'), &[], &mut FormatCache::default()).jobs;
    let anywhere = config.paths.iter().flat_map(jobs).map(|(_, job)| match job {
        Job::Mbox(it) | Job::Pack(it, _) => {
            search.at(&Spot { archive: it.archive, path: it.path, offset: Some(0) }, true)
        }
        Job::Folder(it, layout) => {
            search.at(&Spot { archive: it.archive, path: it.path, offset: None }, layout != Layout::OneFile)
        }
        _ => Ok(None),
    });
    // A place that cannot be read is one where it is not.
    let found = nearby.chain(anywhere).find_map(|outcome| outcome.ok().flatten());
    found.unwrap_or_else(|| Err(Error::new(ErrorKind::NotFound, &request.id)))
}

struct Search<'a> {
    config: &'a Config,
    request: &'a OriginalRequest,
}

/// The answer to the request, if the message was there.
type Outcome = Result<Option<Result<Blob>>>;

impl Search<'_> {
    /// Looks at one message, or with `is_whole` at the rest of a file or all of a folder.
    fn at(&self, spot: &Spot, is_whole: bool) -> Outcome {
        let volume = Volume::new(spot.archive.as_deref())?;
        match spot.offset {
            Some(offset) => match format::of_head(&volume.read(&spot.path, HEAD_BYTES as usize)?, &spot.path) {
                Format::Pst => self.in_pst(&spot.path, offset as u32, is_whole),
                Format::Tar | Format::Gzip if is_whole => self.in_stream(&volume, &spot.path),
                // Getting to one message takes as long as looking at all before it.
                Format::Tar | Format::Gzip => Ok(None),
                _ => self.in_mbox(&volume, &spot.path, offset, is_whole),
            },
            None if is_whole => {
                let listed =
                    Listing::of(&volume, &spot.path)?.files.into_iter().filter(|it| it.node.kind == Kind::File);
                let mut paths = listed.map(|file| files::join(&spot.path, &file.node.name));
                Ok(paths.find_map(|path| self.in_file(&volume, &path).ok().flatten()))
            }
            None => self.in_file(&volume, &spot.path),
        }
    }

    fn in_mbox(&self, volume: &Volume, path: &str, offset: u64, is_whole: bool) -> Outcome {
        let reader: Box<dyn Read> = if matches!(volume, Volume::Disk) {
            let mut file = File::open(path)?;
            file.seek(SeekFrom::Start(offset))?;
            Box::new(file)
        } else {
            // A compressed stream cannot seek.
            let mut reader = volume.open(path)?;
            for done in (0..offset).step_by(CHECKPOINT_BYTES as usize) {
                io::copy(&mut reader.by_ref().take(CHECKPOINT_BYTES.min(offset - done)), &mut io::sink())?;
                report::progress(done, None);
            }
            reader
        };
        let mut splitter = Splitter::new(reader, offset, self.config.max_message_bytes);
        loop {
            let before = splitter.offset();
            for span in splitter.next_batch()? {
                let mail = Mail::new(splitter.bytes(&span));
                if mail.id() == self.request.id {
                    return Ok(Some(self.give(&mail, span.is_cut)));
                }
            }
            if !is_whole || splitter.offset() == before {
                return Ok(None);
            }
        }
    }

    fn in_pst(&self, path: &str, number: u32, is_whole: bool) -> Outcome {
        let numbers = number..=if is_whole { u32::MAX } else { number };
        let found = pst::find(path, numbers, &self.request.id, self.config.max_message_bytes)?;
        Ok(found.map(|mime| self.give(&Mail::new(&mime.bytes), mime.is_cut)))
    }

    fn in_stream(&self, volume: &Volume, path: &str) -> Outcome {
        let (limit, mut answer) = (self.config.max_message_bytes, None);
        let check = |message: &[u8], is_cut: bool| {
            Some(Mail::new(message)).filter(|mail| mail.id() == self.request.id).map(|mail| self.give(&mail, is_cut))
        };
        let place = MailboxScope { scope: Vec::new(), junk: None };
        let path = path.to_owned();
        let mailbox = Mailbox { archive: None, path, place, size: 0, stamp: 0, is_live: false, summary: None };
        stream::walk(volume, &mailbox, limit, &mut |found, _| {
            answer = match found {
                Found::Message(message, is_cut) => check(message, is_cut),
                Found::File(content, _) => MessageFile::read(content, HEAD_BYTES, limit)
                    .ok()
                    .and_then(|file| check(file.open().message, file.flaw == Some(Flaw::Cut))),
                Found::Skipped(_) => None,
            };
            Ok(if answer.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        Ok(answer)
    }

    fn in_file(&self, volume: &Volume, path: &str) -> Outcome {
        let file = MessageFile::read(volume.open(path)?, HEAD_BYTES, self.config.max_message_bytes)?;
        let mail = Mail::new(file.open().message);
        if mail.id() != self.request.id {
            return Ok(None);
        }
        // Apple Mail keeps attachments beside the message.
        let apart = path.rsplit_once('/').and_then(|(folder, name)| apple::attachments_folder(folder, name));
        if let Some((folder, name)) = apart.zip(self.request.attachment.as_ref()) {
            let mut holder = Document::default();
            apple::attach(&mut holder, volume, &folder, self.config.max_message_bytes as u64)?;
            let found = holder.attachments.into_iter().find(|file| file.name == *name);
            let inside = || self.give(&mail, false).ok().filter(|file| !file.bytes.is_empty());
            return Ok(Some(found.or_else(inside).ok_or_else(|| Error::new(ErrorKind::NotFound, name))));
        }
        Ok(Some(self.give(&mail, file.flaw == Some(Flaw::Cut))))
    }

    fn give(&self, mail: &Mail, is_cut: bool) -> Result<Blob> {
        if is_cut {
            return Err(Error::new(ErrorKind::Other, &self.request.id).reason("cut"));
        }
        mail.original(self.request.attachment.as_deref())
    }
}
