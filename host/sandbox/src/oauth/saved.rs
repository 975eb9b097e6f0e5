//! The file that keeps a login. Only its owner can read it, and it is replaced whole or not at all.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use autorag_model::scope::InstanceKey;
use autorag_platform::{make_folder_private, private_file_options, sync_folder};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::oauth::token::AccessToken;

/// Room for two large JWTs, taken before they are asked for.
const RESERVED_BYTES: usize = 32 << 10;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Login {
    pub token_url: String,
    pub client_id: String,
    /// What was asked for.
    pub scopes: Vec<String>,
    /// In seconds since 1970.
    pub made_at: u64,
    pub refresh_token: Option<String>,
    pub access: AccessToken,
}

pub(super) struct LoginFile(PathBuf);

impl LoginFile {
    pub(super) fn new(folder: &Path, key: &InstanceKey) -> Self {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
        let [skill, instance] = [&key.skill, &key.instance_id].map(|name| utf8_percent_encode(name, ESCAPED));
        // The hash keeps names apart that differ only in case, which many file systems do not.
        let hash = xxhash_rust::xxh3::xxh3_64(format!("{skill}/{instance}").as_bytes());
        Self(folder.join(format!("{:.64}.{:.64}.{hash:016x}.json", skill.to_string(), instance.to_string())))
    }

    pub(super) fn read(&self) -> io::Result<Option<Login>> {
        match fs::read(&self.0) {
            Ok(bytes) => Ok(Some(serde_json::from_slice(&bytes)?)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Waits until no other process or grant is changing the login.
    pub(super) async fn lock(&self) -> io::Result<Locked<'_>> {
        self.0.parent().map_or(Ok(()), make_folder_private)?;
        let lock =
            private_file_options().write(true).create(true).truncate(false).open(self.0.with_extension("lock"))?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Locked { path: &self.0, _lock: lock }),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(20)).await,
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }
}

/// Deletes the logins that all instances of a skill have in `folder`. The provider is not told.
pub fn forget_logins(folder: &Path, skill: &str) -> io::Result<()> {
    let prefix = format!("{skill}.");
    let mut files = folder.read_dir().into_iter().flatten().flatten();
    files.try_for_each(|file| {
        if file.file_name().to_string_lossy().starts_with(&prefix) { fs::remove_file(file.path()) } else { Ok(()) }
    })
}

/// Deletes one instance's login, if it has one. The provider is not told, since it may end an account's logins together.
pub fn forget_login(folder: &Path, key: &InstanceKey) {
    let _ = fs::remove_file(LoginFile::new(folder, key).0);
}

#[test]
fn a_skill_s_logins_are_forgotten_and_no_others() {
    let folder = tempfile::tempdir().unwrap();
    let files = [("wiki", "a"), ("wiki", "b"), ("wiki-2", "a")].map(|(skill, id)| {
        let file = LoginFile::new(folder.path(), &InstanceKey { skill: skill.into(), instance_id: id.into() }).0;
        fs::write(&file, "").map(|()| file).unwrap()
    });
    forget_logins(folder.path(), "wiki").unwrap();
    assert_eq!(files.map(|file| file.exists()), [false, false, true]);
}

pub(super) struct Locked<'a> {
    path: &'a Path,
    _lock: File,
}

impl Locked<'_> {
    /// The next version's file, with its room on the disk.
    pub(super) fn draft(&self) -> io::Result<Draft<'_>> {
        let path = self.path.with_extension("new");
        remove(&path)?;
        let mut draft =
            Draft { file: private_file_options().write(true).create_new(true).open(&path)?, path, target: self.path };
        draft.file.write_all(&[b' '; RESERVED_BYTES])?;
        Ok(draft)
    }

    /// Deletes the login, and answers whether there was one.
    pub(super) fn remove(&self) -> io::Result<bool> {
        remove(&self.path.with_extension("new"))?;
        remove(self.path)
    }
}

fn remove(path: &Path) -> io::Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub(super) struct Draft<'a> {
    file: File,
    path: PathBuf,
    target: &'a Path,
}

impl Draft<'_> {
    pub(super) fn commit(mut self, login: &Login) -> io::Result<()> {
        let json = serde_json::to_vec_pretty(login)?;
        self.file.rewind()?;
        self.file.write_all(&json)?;
        self.file.set_len(json.len() as u64)?;
        self.file.sync_all()?;
        autorag_platform::rename(&self.path, self.target)?;
        // Not every system can sync a folder, and the file is in place either way.
        let _ = self.target.parent().map(sync_folder);
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
