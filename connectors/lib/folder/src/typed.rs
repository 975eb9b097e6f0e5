//! The files of one type at a configured path, for connectors that make many documents of each.

use autorag_sdk::{
    Error, ErrorKind, Result,
    files::{self, Entry, EntryKind},
};

use crate::{Listing, Verdict, exclude};

/// The file that a path names, or those below it that have certain extensions.
pub struct TypedFiles {
    /// Each file's path and what it is.
    pub files: Vec<(String, Entry)>,
    /// Whether all of the folder could be read, so that a file that is not here is gone.
    pub is_whole: bool,
}

impl TypedFiles {
    /// Counts other files under the reason `other-file`, and fails with `missing-path` or `no-file`.
    pub fn find(root: &str, extensions: &[&str]) -> Result<Self> {
        let explain =
            |error: Error| if error.kind == ErrorKind::NotFound { error.reason("missing-path") } else { error };
        let entry = files::stat(root).map_err(explain)?;
        if entry.kind != EntryKind::Folder {
            return Ok(Self { files: vec![(root.to_owned(), entry)], is_whole: true });
        }
        let nothing = exclude(&[], root)?;
        let listing = Listing::read(root, &nothing, |path, is_folder| {
            let extension = path.rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase();
            if is_folder || extensions.contains(&extension.as_str()) {
                Verdict::Take
            } else {
                Verdict::Ignore("other-file")
            }
        })?;
        // A volume that is not mounted looks like this.
        if listing.files.is_empty() {
            return Err(
                Error::new(ErrorKind::NotFound, format!("{root} has no .{} file", extensions[0])).reason("no-file")
            );
        }
        let files = listing.files.into_iter().map(|file| (file.path, file.entry)).collect();
        Ok(Self { files, is_whole: listing.unread.is_empty() })
    }
}
