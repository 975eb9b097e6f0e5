//! Keeps the tree of folders, from which scopes come, and notices a folder that enters or leaves the index.

use autorag_sdk::{ErrorKind, Placement, Result};
use autorag_tree as tree;
use serde::{Deserialize, Serialize};

use super::{
    Crawl,
    ledger::{FAULTS, FIRST_SHEETS, FOLDERS, Folder, IGNORED, LISTINGS, Listing, RECHECKS},
    model::File,
    requests::note_resource_key,
};

/// The top-level nodes. Their names are also their ids, which is safe because Drive's ids have no spaces.
const MY_DRIVE: &str = "My Drive";
const SHARED_DRIVES: &str = "Shared drives";
const SHARED_WITH_ME: &str = "Shared with me";
const TOPS: [&str; 3] = [MY_DRIVE, SHARED_DRIVES, SHARED_WITH_ME];

type Node = tree::Node<Kind>;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
enum Kind {
    #[default]
    Top,
    Folder,
    TrashedFolder,
    File,
}

impl tree::Kind for Kind {
    const ROOT: &str = "files";

    fn collection(self) -> Option<&'static str> {
        match self {
            Self::Top => None,
            Self::Folder | Self::TrashedFolder => Some("folders"),
            Self::File => Some("documents"),
        }
    }

    fn is_leaf(self) -> bool {
        self == Self::File
    }
}

impl Crawl<'_> {
    /// Places what the account says of itself: My Drive, the shared drives and the configured folder.
    pub(super) fn place_roots(&mut self) -> Result<()> {
        for top in TOPS {
            tree::place(self.run, top, Node::new(Kind::Top, Some(top), None))?;
        }
        let account = self.account;
        let mine = account.root.iter().map(|id| (id, None, MY_DRIVE));
        for (id, name, top) in mine.chain(account.drives.iter().map(|(id, name)| (id, Some(&**name), SHARED_DRIVES))) {
            let drive = name.map(|_| id.as_str());
            self.place_folder(
                id,
                Node::new(Kind::Folder, name, Some(top.to_owned())),
                drive,
                account.folder.is_none(),
            )?;
        }
        if let Some(folder) = &account.folder {
            self.describe(folder.clone());
            self.settle(&folder.id)?;
        }
        Ok(())
    }

    /// Notes what Drive has just said of a folder, for [`settle`](Self::settle).
    pub(super) fn describe(&mut self, folder: File) {
        if self.account.root.as_ref() != Some(&folder.id) && !self.account.drives.contains_key(&folder.id) {
            self.described.insert(folder.id.clone(), folder);
        }
    }

    /// Brings a folder and all above it up to date, from the top down, so that no scope is ever too short.
    pub(super) fn settle(&mut self, id: &str) -> Result<()> {
        let mut chain: Vec<(String, Option<File>)> = Vec::new();
        let mut next = Some(id.to_owned());
        while let Some(id) = next.filter(|id| !TOPS.contains(&id.as_str()) && chain.iter().all(|(it, _)| it != id)) {
            let folder = match self.described.remove(&id) {
                Some(folder) => Some(folder),
                None if FOLDERS.get(&id)?.is_some_and(|known| known.pass == self.pass) => break,
                None => match self.requests.look_up(&id) {
                    Err(error) if error.kind == ErrorKind::Permission => None,
                    answer => answer?,
                },
            };
            next = folder.as_ref().map(|folder| self.parent(folder).to_owned());
            chain.push((id, folder));
        }
        for (id, folder) in chain.into_iter().rev() {
            let Some(folder) = folder else {
                // Only what it holds is shared. It cannot be listed, and still counts by its id.
                tree::place(self.run, &id, Node::new(Kind::Folder, None, Some(SHARED_WITH_ME.to_owned())))?;
                FOLDERS.set(&id, &Folder { pass: self.pass, is_listed: false })?;
                continue;
            };
            let kind = if folder.trashed { Kind::TrashedFolder } else { Kind::Folder };
            let node = Node::new(kind, Some(&folder.name), Some(self.parent(&folder).to_owned()));
            // For another user's folder, the account's listing may include only the files that the account has opened.
            let has_drive_listing = folder.drive_id.as_ref().is_some_and(|id| self.account.drives.contains_key(id));
            let is_covered = self.lists_everything && (has_drive_listing || !folder.is_foreign());
            note_resource_key(&id, folder.resource_key.as_deref())?;
            self.place_folder(&id, node, folder.drive_id.as_deref(), is_covered)?;
        }
        Ok(())
    }

    /// The id of the node that a file or folder lies in.
    pub(super) fn parent<'f>(&self, file: &'f File) -> &'f str {
        let drive = file.drive_id.as_deref().filter(|id| self.account.drives.contains_key(*id));
        file.parents.first().map(String::as_str).or(drive).unwrap_or(if file.is_foreign() {
            SHARED_WITH_ME
        } else {
            MY_DRIVE
        })
    }

    /// Whether what a settled folder holds belongs in the index.
    pub(super) fn includes(&self, folder: &str) -> Result<bool> {
        let ancestry = tree::ancestry::<Kind>(folder)?;
        let is_inside = self.account.folder.as_ref().is_none_or(|top| ancestry.iter().any(|(id, _)| *id == top.id));
        Ok(is_inside && ancestry.iter().all(|(_, node)| node.kind != Kind::TrashedFolder))
    }

    /// Records a file whose folder is settled.
    pub(super) fn place_file(&mut self, file: &File) -> Result<Placement> {
        let node = Node::new(Kind::File, Some(&file.name), Some(self.parent(file).to_owned()));
        tree::place(self.run, &file.id, node)
    }

    /// Takes a file out of the index. Its node stays, so that its former scopes still count should it come back.
    pub(super) fn drop_file(&mut self, id: &str) {
        FAULTS.remove(id);
        RECHECKS.remove(id);
        IGNORED.remove(id);
        FIRST_SHEETS.remove(id);
        self.run.delete(&[id.to_owned()]);
    }

    /// Drops what is deleted or no longer shared. What a folder held may still be shared, so that is asked about.
    pub(super) fn remove(&mut self, id: &str) -> Result<()> {
        self.drop_file(id);
        FOLDERS.remove(id);
        LISTINGS.remove(id);
        tree::children(id).iter().try_for_each(|child| RECHECKS.set(child, &()))
    }

    pub(super) fn knows(&self, id: &str) -> Result<bool> {
        Ok(tree::get::<Kind>(id)?.is_some())
    }

    /// The change log names a folder that is moved, restored or newly shared, and not what it holds.
    /// So it is listed, unless a listing of everything covers it.
    fn place_folder(&mut self, id: &str, node: Node, drive: Option<&str>, is_covered: bool) -> Result<()> {
        tree::place(self.run, id, node)?;
        let (known, is_included) = (FOLDERS.get(id)?.unwrap_or_default(), self.includes(id)?);
        let is_listed = known.is_listed && known.pass == self.pass;
        if is_included && !is_listed && !is_covered {
            let drive = drive.filter(|id| self.account.drives.contains_key(*id)).map(str::to_owned);
            LISTINGS.set(id, &Listing { drive, folder: Some(id.to_owned()), page: None })?;
        } else if !is_included && known.is_listed {
            for id in tree::subtree(id) {
                self.drop_file(&id);
                FOLDERS.remove(&id);
                LISTINGS.remove(&id);
            }
        }
        FOLDERS.set(id, &Folder { pass: self.pass, is_listed: is_included })
    }
}
