//! The `vectors` folder of a store: a file for each model, the writer's lock, and how the last embedding went.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::PathBuf,
    sync::Arc,
};

use autorag_model::{access::InstanceAccess, diagnostic::Diagnostic};
use autorag_semantic::{Coverage, VectorIndex, Vectors};
use autorag_store::{Snapshot, StoreError};
use parking_lot::Mutex;

use super::Models;
use crate::{InstanceStatus, instance::Instance};

const EXTENSION: &str = "vectors";
const PROBLEMS_FILE: &str = "problems.json";

pub(crate) struct Shelf(PathBuf);

impl Shelf {
    pub(crate) fn of(instance: &Instance) -> Self {
        Self(instance.store.vectors_folder())
    }

    pub(super) fn file(&self, identity: u64) -> PathBuf {
        self.0.join(format!("{identity:016x}.{EXTENSION}"))
    }

    /// Whether anything was ever embedded, by any model.
    pub(crate) fn exists(&self) -> bool {
        self.0.exists()
    }

    /// `None` if another process is embedding. The store's own writer is never kept waiting.
    pub(super) fn lock(&self) -> io::Result<Option<File>> {
        fs::create_dir_all(&self.0)?;
        let lock = File::create(self.0.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(lock)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(super) fn remove_all_but(&self, identity: u64) -> io::Result<()> {
        for entry in fs::read_dir(&self.0)? {
            let path = entry?.path();
            if path.extension().is_some_and(|end| end == EXTENSION || end == "new") && path != self.file(identity) {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// What kept the last embedding from finishing. It is how `status` learns of a failure in the background.
    fn problems(&self) -> Vec<Diagnostic> {
        serde_json::from_slice(&fs::read(self.0.join(PROBLEMS_FILE)).unwrap_or_default()).unwrap_or_default()
    }

    pub(super) fn set_problems(&self, problems: &[Diagnostic]) -> io::Result<()> {
        if self.problems() == problems {
            return Ok(());
        }
        fs::create_dir_all(&self.0)?;
        fs::write(self.0.join(PROBLEMS_FILE), serde_json::to_vec(problems)?)
    }
}

/// A snapshot's vectors, which follow the file as embedding goes on.
#[derive(Default)]
pub(crate) struct Joined(Mutex<Option<Arc<VectorIndex>>>);

impl Joined {
    pub(crate) fn index(
        &self,
        shelf: &Shelf,
        identity: u64,
        snapshot: &Snapshot,
    ) -> io::Result<Option<Arc<VectorIndex>>> {
        let (path, mut known) = (shelf.file(identity), self.0.lock());
        if !known.as_ref().is_some_and(|index| index.vectors().is_current(&path)) {
            *known = Vectors::open(&path)?.map(|vectors| Arc::new(VectorIndex::new(vectors, &snapshot.text_hashes())));
        }
        Ok(known.clone())
    }
}

impl Models {
    /// Says how much of what a caller may see, or with `None` of everything, has vectors, and why not all.
    pub(crate) fn add_coverage(
        &self,
        instance: &Instance,
        access: Option<&InstanceAccess>,
        status: &mut InstanceStatus,
    ) {
        let Some(semantic) = &self.settings.semantic else { return };
        let count = || -> Result<Coverage, StoreError> {
            let Some(snapshot) = instance.store.snapshot()? else { return Ok(Coverage::default()) };
            let permitted = access.map(|access| snapshot.permitted_places(access, None)).transpose()?.flatten();
            let index = |identity| Joined::default().index(&Shelf::of(instance), identity, &snapshot).ok().flatten();
            Ok(match self.identity(semantic).ok().and_then(index) {
                Some(index) => index.coverage(permitted.as_deref()),
                None => Coverage::none(&snapshot.text_hashes(), permitted.as_deref()),
            })
        };
        // The status tells of a store that cannot be read already.
        let pending = count().unwrap_or_default().pending;
        status.embedded_chunks = Some(status.chunks.saturating_sub(pending));
        if pending > 0 && access.is_none_or(InstanceAccess::is_unrestricted) {
            status.diagnostics.extend(Shelf::of(instance).problems());
        }
    }
}
