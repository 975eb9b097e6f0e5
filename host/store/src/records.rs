//! Small JSON values beside the stores, such as tokens and the members of audiences. Hosts that share a cluster share them.
//!
//! Each is replaced in one step, and is read anew each time, so a change is in effect at once and needs no lock.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Result, StoreError};

/// The records of one kind. An id is a SHA-256 in hex, so that it is safe in a path and in an address.
#[derive(Clone)]
pub struct Records(pub(crate) Arc<dyn Table>);

/// Where one kind of record lies. Its methods are those of [`Records`].
pub(crate) trait Table: Send + Sync {
    fn read(&self, ids: &[&str]) -> Result<Vec<Option<Vec<u8>>>>;
    fn ids(&self) -> Result<Vec<String>>;
    fn write(&self, id: &str, bytes: &[u8]) -> Result<()>;
    fn delete(&self, id: &str) -> Result<bool>;
}

impl Records {
    /// The records that are the files of a folder.
    pub fn in_folder(folder: &Path) -> Self {
        Self(Arc::new(Folder(folder.to_owned())))
    }

    /// The record with this id, if there is one.
    pub fn get<T: DeserializeOwned>(&self, id: &str) -> Result<Option<T>> {
        self.0.read(&[id])?.pop().flatten().map(|bytes| parse(&bytes)).transpose()
    }

    /// The same for several. A damaged one counts as absent.
    pub fn get_all<T: DeserializeOwned>(&self, ids: &[String]) -> Result<Vec<Option<T>>> {
        let found = self.0.read(&Vec::from_iter(ids.iter().map(String::as_str)))?;
        Ok(found.into_iter().map(|bytes| parse(&bytes?).ok()).collect())
    }

    /// Every record with its id. A damaged one has no value.
    pub fn list<T: DeserializeOwned>(&self) -> Result<Vec<(String, Option<T>)>> {
        let ids = self.0.ids()?;
        let found = self.0.read(&Vec::from_iter(ids.iter().map(String::as_str)))?;
        Ok(ids.into_iter().zip(found).filter_map(|(id, bytes)| Some((id, parse(&bytes?).ok()))).collect())
    }

    /// Writes a record durably, in place of any with this id.
    pub fn put(&self, id: &str, value: &impl Serialize) -> Result<()> {
        self.0.write(id, &serde_json::to_vec(value).map_err(io::Error::from)?)
    }

    /// Deletes a record, and answers whether it was there. Of several callers at once, only one is told so.
    pub fn delete(&self, id: &str) -> Result<bool> {
        self.0.delete(id)
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    // The parser's own message may quote a secret.
    serde_json::from_slice(bytes).map_err(|_| StoreError::Io(io::ErrorKind::InvalidData.into()))
}

struct Folder(PathBuf);

impl Folder {
    fn file(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.json"))
    }

    /// Keeps a power cut from bringing a revoked token back. Not every system can sync a folder.
    fn sync(&self) {
        let _ = autorag_platform::sync_folder(&self.0);
    }
}

fn unless_absent<T>(outcome: io::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

impl Table for Folder {
    fn read(&self, ids: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
        ids.iter().map(|id| unless_absent(fs::read(self.file(id)))).collect()
    }

    fn ids(&self) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for entry in unless_absent(fs::read_dir(&self.0))?.into_iter().flatten() {
            let name = entry?.file_name();
            let id = name.to_str().and_then(|name| name.strip_suffix(".json"));
            ids.extend(
                id.filter(|id| id.len() == 64 && id.bytes().all(|it| it.is_ascii_hexdigit())).map(str::to_owned),
            );
        }
        Ok(ids)
    }

    fn write(&self, id: &str, bytes: &[u8]) -> Result<()> {
        autorag_platform::create_private_folder(&self.0)?;
        autorag_platform::write_atomically(&self.file(id), bytes)?;
        self.sync();
        Ok(())
    }

    fn delete(&self, id: &str) -> Result<bool> {
        Ok(unless_absent(fs::remove_file(self.file(id)))?.inspect(|()| self.sync()).is_some())
    }
}
