//! What every back end owes, run on the embedded one. The end-to-end tests run the same files on OpenSearch.

/// Runs each of these functions of a [`Backend`] as a test.
macro_rules! contract_tests {
    ($($name:ident),* $(,)?) => {
        mod embedded {
            $(#[test] fn $name() { super::$name(&crate::Backend::new()) })*
        }
    };
}

mod helpers;
mod history;
mod reading;
mod spellings;
mod twins;
mod writing;

use helpers::*;

struct Backend {
    stores: Stores,
    folder: tempfile::TempDir,
}

impl Backend {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { stores: Stores::embedded(folder.path().to_owned(), &StoreConfig::default()), folder }
    }

    /// The store of the instance `s/<id>`.
    fn store(&self, id: &str) -> Store {
        self.stores.store(format!("s/{id}"), format!("/s/{id}"))
    }

    fn is_cluster(&self) -> bool {
        false
    }

    /// Files hold what has been written at once.
    fn flush(&self) {}

    /// Whether the store `s/i` has an index.
    fn has_index(&self) -> bool {
        self.folder.path().join("s/i/index").exists()
    }

    /// The size of the journals of the store `s/i`.
    fn journal_bytes(&self) -> usize {
        let files = self.folder.path().join("s/i").read_dir().unwrap().map(|entry| entry.unwrap().path());
        let journals = files.filter(|file| file.extension().is_some_and(|end| end == "log"));
        journals.map(|file| file.metadata().unwrap().len() as usize).sum()
    }
}
