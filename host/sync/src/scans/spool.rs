//! Files that wait for OCR and would be costly or impossible to fetch again, such as a mail's attachments.
//!
//! It changes only under its store's writer, which leaves no file that a stored document does not wait for.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use autorag_model::file::{Blob, Problem};
use autorag_platform::{FileLock, create_private_folder, open_private, private_file_options};
use autorag_store::{Snapshot, Store, StoreError};

const MAX_BYTES: u64 = 1 << 30;
const LOCK_FILE: &str = "lock";

pub(crate) struct Spool {
    folder: PathBuf,
    bytes: OnceLock<AtomicU64>,
}

impl Spool {
    pub(crate) fn of(data_folder: &Path, store: &Store) -> Self {
        Self { folder: data_folder.join("scans").join(store.path()), bytes: OnceLock::new() }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes().load(Relaxed) >= MAX_BYTES
    }

    /// A file is its media type, a line end and its bytes. One that a crash cuts short no longer has its digest.
    pub(crate) fn put(&self, digest: &str, file: &Blob) -> io::Result<()> {
        let content = [file.media_type.replace('\n', " ").as_bytes(), b"\n", &file.bytes].concat();
        let path = self.folder.join(digest);
        if path.metadata().is_ok_and(|known| known.len() == content.len() as u64) {
            return Ok(());
        }
        self.bytes().fetch_add(content.len() as u64, Relaxed);
        create_private_folder(&self.folder)?;
        io::Write::write_all(&mut private_file_options().write(true).create(true).truncate(true).open(path)?, &content)
    }

    pub(super) fn get(&self, digest: &str, name: &str) -> Option<Blob> {
        // It may come from a backup, so it must not name another folder.
        let digest = Some(digest).filter(|digest| digest.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        let mut bytes = fs::read(self.folder.join(digest)).ok()?;
        let line: Vec<u8> = bytes.drain(..=bytes.iter().position(|byte| *byte == b'\n')?).collect();
        Some(Blob {
            name: name.to_owned(),
            media_type: String::from_utf8_lossy(&line).trim().to_owned(),
            bytes,
            whole: true,
        })
    }

    /// Deletes the files that no document of the last commit waits for.
    pub(crate) fn tidy(&self, last: Option<&Snapshot>) -> Result<(), StoreError> {
        let files: Vec<_> = self.files().collect();
        let last = last.filter(|_| !files.is_empty());
        let waiting = last.map(|last| last.descriptions_with(Problem::NeedsOcr)).transpose()?.unwrap_or_default();
        let wanted: HashSet<&str> =
            waiting.iter().flat_map(|it| &it.files).filter_map(|file| file.digest.as_deref()).collect();
        let is_wanted = |file: &fs::DirEntry| file.file_name().to_str().is_some_and(|name| wanted.contains(name));
        Ok(files.iter().filter(|file| !is_wanted(file)).try_for_each(|file| fs::remove_file(file.path()))?)
    }

    /// `None` if another process is reading this store's scans.
    pub(super) fn lock(&self) -> io::Result<Option<FileLock>> {
        FileLock::try_take(open_private(&self.folder.join(LOCK_FILE))?)
    }

    fn files(&self) -> impl Iterator<Item = fs::DirEntry> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(|file| file.file_name() != LOCK_FILE)
    }

    fn bytes(&self) -> &AtomicU64 {
        self.bytes.get_or_init(|| self.files().filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>().into())
    }
}
