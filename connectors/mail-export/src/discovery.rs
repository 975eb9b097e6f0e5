//! Finding the mailboxes under one configured path.

use std::collections::{BTreeMap, HashMap};

use autorag_mail::Junk;
use autorag_sdk::{Error, Result, Scope, files, report, state};
use serde::{Deserialize, Serialize};

use crate::{
    folder::Listing,
    format::{self, Format, has_extension, named_as_mbox, named_as_message, named_as_zip},
    job::{Failure, Job, Layout, Mailbox, MailboxScope, Packing, SummaryFile, lies_in},
    naming,
    skip_counts::SkipCounts,
    thunderbird,
    volume::{Kind, Node, Volume, disk_node, fingerprint},
};

/// Only a crafted ZIP is deeper.
const MAX_DEPTH: usize = 128;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Discovery {
    /// By partition id.
    pub jobs: Vec<(String, Job)>,
    pub unread: SkipCounts,
    /// Paths that could not be listed. Mailboxes under them are not treated as deleted.
    pub unseen: Vec<String>,
}

/// What earlier refreshes learnt by reading files, by path and stamp, so that an unchanged file costs no read.
#[derive(Default)]
pub struct FormatCache {
    earlier: DetectedFormats,
    now: DetectedFormats,
}

#[derive(Default, Serialize, Deserialize)]
struct DetectedFormats {
    formats: BTreeMap<u64, Format>,
    archives: BTreeMap<u64, Discovery>,
}

impl FormatCache {
    /// The number rises when more formats are known.
    const KEY: &str = concat!("findings-2-", env!("CARGO_PKG_VERSION"));

    pub fn load() -> Self {
        Self { earlier: state::get(Self::KEY).ok().flatten().unwrap_or_default(), now: DetectedFormats::default() }
    }

    pub fn save(self) -> Result<()> {
        let Self { earlier, now } = self;
        if !(earlier.formats == now.formats && earlier.archives.keys().eq(now.archives.keys())) {
            state::keys("").iter().for_each(|key| state::remove(key));
            state::set(Self::KEY, &now)?;
        }
        Ok(())
    }
}

impl Discovery {
    pub fn of(root: &str, known: &[String], recognised: &mut FormatCache) -> Self {
        let mut search = Search { volume: Volume::Disk, archive: None, known, recognised, found: Self::default() };
        search.root(root);
        search.found
    }
}

struct Search<'a> {
    volume: Volume,
    archive: Option<&'a str>,
    known: &'a [String],
    recognised: &'a mut FormatCache,
    found: Discovery,
}

impl Search<'_> {
    fn root(&mut self, path: &str) {
        let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
        let node = match files::stat(if path.is_empty() { "/" } else { path }) {
            Ok(entry) => disk_node(parent, entry).map(|node| Node { name: name.to_owned(), ..node }),
            Err(error) => return self.fail_with(path, &error),
        };
        match node {
            Some(node) if node.kind == Kind::Folder => self.folder(path, None, None),
            Some(node) if node.kind == Kind::Placeholder => self.pass(path, "placeholder"),
            Some(node) => match self.recognise(path, &node) {
                Ok(Format::Zip) => self.archive(path, &node, None),
                Ok(Format::Message) => {
                    let mailbox = self.mailbox(path, naming::of_file(path), None, node.size, node.fingerprint());
                    self.found.jobs.push((path.to_owned(), Job::Folder(mailbox, Layout::OneFile)));
                }
                Ok(Format::Mbox) => self.mbox(path, &node, None, None),
                Ok(Format::Pst) => self.pack(path, &node, None, Packing::Pst),
                Ok(Format::Tar | Format::Gzip) => self.pack(path, &node, None, Packing::Stream),
                Ok(Format::Other) if named_as_zip(name) => self.fail(path, Failure::BrokenZip),
                Ok(Format::Other) if node.size == 0 => self.mbox(path, &node, None, None),
                Ok(Format::Other) => self.fail(path, Failure::NotMail),
                Ok(Format::Unsupported) => self.fail(path, Failure::Unsupported),
                Err(error) => self.fail_with(path, &error),
            },
            None => self.fail(path, Failure::NotMail),
        }
    }

    fn folder(&mut self, path: &str, junk: Option<Junk>, enclosing: Option<&Scope>) {
        if path.matches('/').count() > MAX_DEPTH {
            return self.pass(path, "unreadable");
        }
        let listing = match Listing::of(&self.volume, path) {
            Ok(listing) => listing,
            Err(error) => return self.fail_with(path, &error),
        };
        let is_named_as_maildir = listing.is_maildir || enclosing.is_some();
        let inherited = is_named_as_maildir.then(|| naming::of_maildir(&self.id(path), enclosing));
        let summaries: HashMap<&str, &Node> =
            listing.files.iter().filter_map(|file| Some((file.node.name.strip_suffix(".msf")?, &file.node))).collect();
        let id = self.id(path) + "/";
        // An emptied Maildir still has its folders. An unmounted one does not.
        let is_live = listing.is_maildir && self.archive.is_none();
        let mut holds_messages = is_live && self.known.contains(&id);
        let mut size = 0;
        for file in &listing.files {
            if file.is_delivered || self.file(path, &file.node, junk, summaries.get(&*file.node.name).copied()) {
                holds_messages = true;
                size += file.node.size;
            }
        }
        if holds_messages {
            let layout = if listing.is_maildir { Layout::Maildir } else { Layout::Loose };
            let mailbox = self.mailbox(path, inherited.clone().unwrap_or_default(), junk, size, listing.stamp());
            self.found.jobs.push((id, Job::Folder(Mailbox { is_live, ..mailbox }, layout)));
        }
        // Beside its messages, Apple Mail keeps their attachments, some of which are messages too.
        let is_apples = path.contains(".mbox/") && listing.folders.iter().any(|name| name == "Messages");
        for name in &listing.folders {
            let is_copy = is_apples && name == "Attachments";
            if !is_copy && naming::is_searched(name) {
                self.folder(&files::join(path, name), junk.or_else(|| naming::junk(name)), inherited.as_ref());
            }
        }
    }

    /// Returns whether the file belongs to its folder's partition.
    fn file(&mut self, folder: &str, node: &Node, junk: Option<Junk>, summary: Option<&Node>) -> bool {
        let (path, name) = (&files::join(folder, &node.name), node.name.as_str());
        let id = self.id(path);
        let known = self.known;
        let is_known = || known.iter().any(|known| lies_in(known, &id));
        let is_expected = || named_as_mbox(name) || named_as_zip(name) || is_known();
        let own_junk = || junk.or_else(|| naming::junk(name));
        let reason = match node.kind {
            Kind::Link if !is_expected() => {
                self.found.unread.add("link");
                return false;
            }
            Kind::Link => "unreadable",
            Kind::Placeholder if named_as_message(name) => return true,
            Kind::Placeholder if name.contains('.') && !is_expected() => return false,
            Kind::Placeholder => "placeholder",
            _ if has_extension(name, &["emlx"]) => return true,
            _ => match self.recognise(path, node) {
                // An mbox that is being rewritten may have only one message so far.
                Ok(Format::Message) if !known.contains(&id) => return true,
                Ok(Format::Other) | Err(_) if named_as_message(name) => return true,
                Ok(Format::Unsupported) => "unsupported",
                // Reading one takes random access.
                Ok(Format::Pst) if self.archive.is_some() => "packed",
                Ok(format) => {
                    match format {
                        Format::Mbox | Format::Message => self.mbox(path, node, own_junk(), summary),
                        Format::Pst => self.pack(path, node, junk, Packing::Pst),
                        Format::Tar | Format::Gzip => self.pack(path, node, own_junk(), Packing::Stream),
                        Format::Zip if self.archive.is_some() => self.found.unread.add("nested-zip"),
                        Format::Zip => self.archive(path, node, junk),
                        _ if node.size == 0 && known.contains(&id) => self.mbox(path, node, own_junk(), summary),
                        _ if node.size == 0 || !is_expected() => {}
                        _ if named_as_zip(name) => self.fail(path, Failure::BrokenZip),
                        _ => self.fail(path, Failure::NotMail),
                    }
                    return false;
                }
                Err(error) if is_expected() => {
                    self.fail_with(path, &error);
                    return false;
                }
                Err(_) if name.contains('.') => "no-access",
                Err(_) => "unreadable",
            },
        };
        self.pass(path, reason);
        // It may have been the folder's only message.
        self.found.unseen.push(self.id(folder) + "/");
        false
    }

    fn recognise(&mut self, path: &str, node: &Node) -> Result<Format> {
        if self.archive.is_some() {
            return format::recognise(&self.volume, path, node);
        }
        let key = fingerprint([path.as_bytes(), &node.stamp.to_le_bytes()]);
        let earlier = self.recognised.earlier.formats.get(&key).copied();
        let format = earlier.map_or_else(|| format::recognise(&self.volume, path, node), Ok)?;
        self.recognised.now.formats.insert(key, format);
        Ok(format)
    }

    fn archive(&mut self, path: &str, node: &Node, junk: Option<Junk>) {
        let key = fingerprint([path.as_bytes(), &node.stamp.to_le_bytes(), &[junk.map_or(0, |junk| junk as u8 + 1)]]);
        let inside = match self.recognised.earlier.archives.get(&key) {
            Some(inside) => inside.clone(),
            None => {
                let volume = match Volume::new(Some(path)) {
                    Ok(volume) => volume,
                    Err(error) => return self.fail_with(path, &error),
                };
                let (known, recognised) = (self.known, &mut *self.recognised);
                let mut search = Search { volume, archive: Some(path), known, recognised, found: Discovery::default() };
                search.folder("", junk, None);
                search.found
            }
        };
        self.found.jobs.extend_from_slice(&inside.jobs);
        self.found.unread.absorb(&inside.unread);
        self.found.unseen.extend_from_slice(&inside.unseen);
        // A failed read may not fail again.
        if inside.unseen.is_empty() {
            self.recognised.now.archives.insert(key, inside);
        }
    }

    fn mbox(&mut self, path: &str, node: &Node, junk: Option<Junk>, summary: Option<&Node>) {
        let id = self.id(path);
        let summary = summary.filter(|file| file.kind == Kind::File && file.size <= thunderbird::MAX_BYTES);
        let mailbox = Mailbox {
            // Mail programs give their mboxes no extension, and exports have one.
            is_live: self.archive.is_none()
                && (summary.is_some() || !node.name.contains('.') && !named_as_mbox(&node.name)),
            summary: summary.map(|file| SummaryFile { size: file.size, stamp: file.stamp }),
            ..self.mailbox(path, naming::of_file(&id), junk, node.size, node.stamp)
        };
        self.found.jobs.push((id, Job::Mbox(mailbox)));
    }

    fn pack(&mut self, path: &str, node: &Node, junk: Option<Junk>, packing: Packing) {
        let mailbox = self.mailbox(path, naming::of_file(&self.id(path)), junk, node.size, node.stamp);
        self.found.jobs.push((self.id(path), Job::Pack(mailbox, packing)));
    }

    fn mailbox(&self, path: &str, scope: Scope, junk: Option<Junk>, size: u64, stamp: u64) -> Mailbox {
        let archive = self.archive.map(str::to_owned);
        Mailbox {
            archive,
            path: path.to_owned(),
            place: MailboxScope { scope, junk },
            size,
            stamp,
            is_live: false,
            summary: None,
        }
    }

    /// Counts a file as unread.
    fn pass(&mut self, path: &str, reason: &str) {
        report::log(format_args!("{}: {reason}", self.id(path)));
        self.found.unread.add(reason);
        self.found.unseen.push(self.id(path));
    }

    fn fail(&mut self, path: &str, failure: Failure) {
        self.found.jobs.push((self.id(path), Job::Fail(failure, self.id(path))));
        self.found.unseen.push(self.id(path));
    }

    fn fail_with(&mut self, path: &str, error: &Error) {
        self.found.jobs.push((self.id(path), Job::Fail(Failure::of(error), format!("{}: {error}", self.id(path)))));
        self.found.unseen.push(self.id(path));
    }

    fn id(&self, path: &str) -> String {
        format!("{}{path}", self.archive.unwrap_or_default())
    }
}
