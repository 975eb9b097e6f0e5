//! Finding a message again. Its id is a hash of its content, so no other can be taken for it.
//!
//! Mail programs compact an mbox, rename a Maildir's files and move mail. So it is looked for where it lay, then in
//! the rest of that mailbox, and then in all the others.

use std::io::{self, Read, Seek, SeekFrom};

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
    folder::{self, Listing},
    job::{Job, Layout},
    mbox::split::Splitter,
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
    let jobs = |root: &String| Discovery::of(root.trim_end_matches('/'), &[], &mut FormatCache::default()).jobs;
    let anywhere = config.paths.iter().flat_map(jobs).filter_map(|(_, job)| match job {
        Job::Mbox(it) => Some((Spot { archive: it.archive, path: it.path, offset: Some(0) }, true)),
        Job::Folder(it, layout) => {
            Some((Spot { archive: it.archive, path: it.path, offset: None }, layout != Layout::OneFile))
        }
        _ => None,
    });
    // A place that cannot be read is one where it is not.
    let found = nearby.chain(anywhere).find_map(|(spot, is_whole)| search.at(&spot, is_whole).ok().flatten());
    found.unwrap_or_else(|| Err(Error::new(ErrorKind::NotFound, &request.id)))
}

struct Search<'a> {
    config: &'a Config,
    request: &'a OriginalRequest,
}

/// The answer to the request, if the message was there.
type Outcome = Result<Option<Result<Blob>>>;

impl Search<'_> {
    /// Looks at one message, or with `is_whole` at the rest of an mbox or all of a folder.
    fn at(&self, spot: &Spot, is_whole: bool) -> Outcome {
        let volume = Volume::new(spot.archive.as_deref())?;
        match spot.offset {
            Some(offset) => self.in_mbox(&volume, &spot.path, offset, is_whole),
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

    fn in_file(&self, volume: &Volume, path: &str) -> Outcome {
        let mut bytes = Vec::new();
        volume.open(path)?.take(self.config.max_message_bytes as u64).read_to_end(&mut bytes)?;
        let mail = Mail::new(folder::unwrap(&bytes).0);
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
        Ok(Some(self.give(&mail, bytes.len() >= self.config.max_message_bytes)))
    }

    fn give(&self, mail: &Mail, is_cut: bool) -> Result<Blob> {
        if is_cut {
            return Err(Error::new(ErrorKind::Other, &self.request.id).reason("cut"));
        }
        mail.original(self.request.attachment.as_deref())
    }
}
