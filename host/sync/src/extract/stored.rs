//! The text of the files that a store holds, by their keys.

use std::collections::HashMap;

use autorag_model::file::Extracted;
use autorag_store::{Snapshot, StoreError};
use parking_lot::Mutex;

const MAX_BYTES: usize = 128 << 20;

/// For one document's files. It keeps all that a lookup brings, or an archive's stored text would be read again for
/// each file in it.
pub(crate) struct StoredFiles {
    snapshot: Option<Snapshot>,
    /// With the size of their texts.
    found: Mutex<(HashMap<String, Extracted>, usize)>,
}

impl StoredFiles {
    pub(crate) fn new(snapshot: Option<Snapshot>) -> Self {
        Self { snapshot, found: Mutex::default() }
    }

    pub(crate) fn get(&self, key: &str) -> Result<Option<Extracted>, StoreError> {
        let (files, bytes) = &mut *self.found.lock();
        if let Some(snapshot) = self.snapshot.as_ref().filter(|_| !files.contains_key(key)) {
            if *bytes > MAX_BYTES {
                (*files, *bytes) = Default::default();
            }
            let found = snapshot.extracted_with(key)?;
            *bytes += found.values().map(|file| file.text.len()).sum::<usize>();
            files.extend(found);
        }
        Ok(files.get(key).cloned())
    }
}
