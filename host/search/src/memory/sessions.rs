//! What recent searches returned, so that feedback can name a result by its number.
//!
//! Recording is one append, with no lock and no sync. A session's id holds its time, and each minute has a file of its
//! own, so finding one reads little and old ones go without a rewrite.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, ErrorKind, Write},
    path::{Path, PathBuf},
};

use autorag_model::time::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::{Builder, Uuid};

const KEPT_MINUTES: u64 = 7 * 24 * 60;
const KEPT_BYTES: u64 = 128 << 20;

/// Nobody judges more results than these, and a listing may have thousands.
pub(crate) const MAX_RESULTS: usize = 100;

#[derive(Serialize, Deserialize)]
pub(crate) struct Session {
    pub id: String,
    pub query: String,
    pub results: Vec<Shown>,
    /// Whether it came from the command line or the library, and not from an agent or the page.
    #[serde(default)]
    pub is_local: bool,
}

/// One numbered result.
#[derive(Default, Serialize, Deserialize)]
pub struct Shown {
    /// The sources that it stands for.
    pub sources: Vec<String>,
    /// The method that ranked it higher than the others did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
}

pub(crate) fn record(folder: &Path, query: &str, results: Vec<Shown>, is_local: bool) -> io::Result<String> {
    let random = Uuid::new_v4().into_bytes();
    let random = std::array::from_fn(|index| random[index + 6]);
    let id = Builder::from_unix_timestamp_millis(Timestamp::now().millis().unsigned_abs(), &random).into_uuid();
    let session = Session { id: id.to_string(), query: query.to_owned(), results, is_local };
    // The break comes first, so that a line that a crash cut short spoils no other.
    let mut line = vec![b'\n'];
    serde_json::to_writer(&mut line, &session)?;

    let (minute, path) = place(folder, id);
    let mut file = match File::options().append(true).open(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            autorag_platform::create_private_folder(folder)?;
            // Failing to tidy is no reason to lose this session.
            let _ = prune(folder, minute);
            File::options().append(true).create(true).open(&path)?
        }
        opened => opened?,
    };
    file.write_all(&line)?;
    Ok(session.id)
}

pub(crate) fn find(folder: &Path, id: &str) -> io::Result<Option<Session>> {
    let Ok(id) = Uuid::try_parse(id.trim()) else { return Ok(None) };
    let (minute, path) = place(folder, id);
    if (Timestamp::now().millis().unsigned_abs() / 60_000).saturating_sub(minute) > KEPT_MINUTES {
        return Ok(None);
    }
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    let start = format!("{{\"id\":\"{id}\"");
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        if line.starts_with(start.as_bytes()) {
            return Ok(serde_json::from_slice(&line).ok());
        }
    }
    Ok(None)
}

/// The newest local session.
pub(crate) fn last_local(folder: &Path) -> io::Result<Option<Session>> {
    for (_, entry) in newest_first(folder)? {
        let lines = fs::read(entry.path())?;
        let mut sessions = lines.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        if let Some(session) = sessions.find(|session: &Session| session.is_local) {
            return Ok(Some(session));
        }
    }
    Ok(None)
}

fn place(folder: &Path, id: Uuid) -> (u64, PathBuf) {
    let minute = (id.as_u128() >> 80) as u64 / 60_000;
    (minute, folder.join(format!("{minute}.jsonl")))
}

/// Each minute's file.
fn newest_first(folder: &Path) -> io::Result<Vec<(u64, fs::DirEntry)>> {
    let mut files = Vec::new();
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(files),
        entries => entries?,
    };
    for entry in entries {
        let entry = entry?;
        let minute = entry.file_name().to_str().and_then(|name| name.strip_suffix(".jsonl")?.parse::<u64>().ok());
        files.extend(minute.map(|minute| (minute, entry)));
    }
    files.sort_unstable_by_key(|(minute, _)| std::cmp::Reverse(*minute));
    Ok(files)
}

fn prune(folder: &Path, now: u64) -> io::Result<()> {
    let mut newer_bytes = 0;
    for (minute, entry) in newest_first(folder)? {
        if now.saturating_sub(minute) > KEPT_MINUTES || newer_bytes > KEPT_BYTES {
            fs::remove_file(entry.path())?;
        } else {
            newer_bytes += entry.metadata()?.len();
        }
    }
    Ok(())
}

#[test]
fn old_sessions_go_and_a_torn_line_spoils_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let old = Builder::from_unix_timestamp_millis(60_000_000, &[0; 10]).into_uuid().to_string();
    fs::write(folder.join("1000.jsonl"), format!(r#"{{"id":"{old}","query":"old","results":[]}}"#)).unwrap();
    assert!(find(folder, &old).unwrap().is_none());
    let first = record(folder, "one", Vec::new(), true).unwrap();
    assert!(!folder.join("1000.jsonl").exists());
    File::options()
        .append(true)
        .open(place(folder, first.parse().unwrap()).1)
        .unwrap()
        .write_all(b"\n{\"id\":\"\xEA")
        .unwrap();
    let second = record(folder, "two", Vec::new(), false).unwrap();
    assert_eq!(last_local(folder).unwrap().unwrap().id, first);
    let query = |id: &str| find(folder, id).unwrap().map(|session| session.query);
    assert_eq!(
        [query(&first), query(&second.to_uppercase()), query("../x")],
        [Some("one".into()), Some("two".into()), None]
    );
}
