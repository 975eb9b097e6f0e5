//! What one folder holds.

use autorag_sdk::{Result, files};

use crate::{
    apple, naming,
    volume::{Kind, Node, Volume, disk_node, fingerprint},
};

pub struct Listing {
    pub is_maildir: bool,
    /// Its own files, and in a Maildir those of `cur` and `new`.
    pub files: Vec<Listed>,
    /// The folders in it that are not part of it.
    pub folders: Vec<String>,
}

pub struct Listed {
    /// Its name is its path below the folder.
    pub node: Node,
    /// Whether it lies in `cur` or `new`, where every file is a message.
    pub is_delivered: bool,
    /// Whether Apple Mail has downloaded attachments of it, which it keeps apart.
    pub has_detached: bool,
}

impl Listing {
    pub fn of(volume: &Volume, path: &str) -> Result<Self> {
        let (folders, own): (Vec<Node>, Vec<Node>) =
            volume.list(path)?.into_iter().partition(|it| it.kind == Kind::Folder);
        let mut folders: Vec<String> = folders.into_iter().map(|folder| folder.name).collect();
        let has = |name: &str| folders.iter().any(|folder| folder == name);
        // Archives and version control drop empty folders, so not all three need be there.
        let is_maildir = has("cur") || has("new") && has("tmp");
        // macOS writes `._NAME` beside a file to hold its attributes.
        let own = own.into_iter().filter(|node| !node.name.starts_with("._"));
        // A Maildir's indexes change whenever it is looked at.
        let own = own.filter(|node| !(is_maildir && (node.name.starts_with('.') || node.name.starts_with("dovecot"))));
        let detached = apple::messages_with_attachments(volume, path);
        let listed = |node: Node| Listed { has_detached: detached.contains(&node.name), node, is_delivered: false };
        let mut files: Vec<Listed> = own.map(listed).collect();
        // Mail moves from `new` to `cur`, so in this order none is missed on its way.
        for part in ["new", "cur"].into_iter().filter(|part| is_maildir && has(part)) {
            let nodes = volume.list(&files::join(path, part))?.into_iter();
            for node in nodes.filter(|node| node.kind != Kind::Folder && !node.name.starts_with('.')) {
                files.push(Listed {
                    node: Node { name: format!("{part}/{}", node.name), ..node },
                    is_delivered: true,
                    has_detached: false,
                });
            }
        }
        folders.retain(|name| !(is_maildir && matches!(name.as_str(), "cur" | "new" | "tmp")));
        Ok(Self { is_maildir, files, folders })
    }

    /// The folder of a file, as if it held nothing else.
    pub fn of_one_file(folder: &str, name: &str) -> Result<Self> {
        let node = disk_node(folder, files::stat(&files::join(folder, name))?);
        let has_detached = apple::messages_with_attachments(&Volume::Disk, folder).contains(name);
        let file =
            node.map(|node| Listed { node: Node { name: name.to_owned(), ..node }, is_delivered: false, has_detached });
        Ok(Self { is_maildir: false, files: file.into_iter().collect(), folders: Vec::new() })
    }

    /// Changes when any file is added, removed, renamed or written.
    pub fn stamp(&self) -> u64 {
        self.files
            .iter()
            .fold(0, |stamp, file| stamp.wrapping_add(file.node.fingerprint() ^ u64::from(file.has_detached)))
    }
}

impl Listed {
    /// The same before and after a Maildir message is moved to `cur` or has its flags changed.
    pub fn key(&self) -> u64 {
        fingerprint([naming::unique_name_and_flags(&self.node.name).0])
    }
}
