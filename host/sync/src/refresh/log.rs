//! `logs/runs.jsonl`: one line for each refresh of an instance, by any process.
//!
//! A line is a receipt, and so holds counts and diagnostics, never content.

use std::{
    fs,
    io::{self, Read, Seek, SeekFrom, Write},
    path::PathBuf,
    time::SystemTime,
};

use autorag_model::{
    config::Config,
    scope::InstanceKey,
    time::{Timestamp, from_rfc3339, rfc3339},
};
use autorag_platform::open_private;
use autorag_workspace::Trigger;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::InstanceReceipt;

const MAX_FILE_BYTES: u64 = 2 << 20;
const OLDER_FILES: usize = 4;

/// One refresh of one instance.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunRecord {
    /// When it began.
    #[serde(serialize_with = "rfc3339", deserialize_with = "from_rfc3339")]
    #[schemars(with = "String")]
    pub started_at: Option<Timestamp>,
    /// Why it ran.
    pub trigger: Trigger,
    /// What it did.
    #[serde(flatten)]
    pub receipt: InstanceReceipt,
}

#[derive(Serialize)]
struct Line<'a> {
    event: &'static str,
    #[serde(flatten)]
    record: &'a RunRecord,
}

pub(crate) struct RunLog {
    folder: PathBuf,
    max_file_bytes: u64,
}

impl RunLog {
    pub(crate) fn of(config: &Config) -> Self {
        Self { folder: config.data_folder().join("logs"), max_file_bytes: MAX_FILE_BYTES }
    }

    pub(super) fn append(&self, record: &RunRecord) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line { event: "refresh", record })?;
        line.push(b'\n');
        // The log itself cannot be the lock, because it is renamed.
        let _lock = autorag_platform::FileLock::wait_for(&self.folder.join("runs.lock"))?;
        if self.file(0).metadata().is_ok_and(|file| file.len() + line.len() as u64 > self.max_file_bytes) {
            for age in (0..OLDER_FILES).rev().filter(|age| self.file(*age).exists()) {
                autorag_platform::rename(self.file(age), self.file(age + 1))?;
            }
        }
        let mut file = open_private(&self.file(0))?;
        // A crash or a full disk may have left half a line.
        let mut last = [0];
        if file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut last)).is_ok() && last != *b"\n" {
            line.insert(0, b'\n');
        }
        file.write_all(&line)
    }

    /// The instance's last runs, newest first.
    pub(crate) fn recent(&self, instance: &InstanceKey, count: usize) -> Vec<RunRecord> {
        let mut runs = Vec::new();
        let name = serde_json::to_string(instance).unwrap_or_default();
        let name = name.trim_matches(['{', '}']);
        for age in 0..=OLDER_FILES {
            let Ok(bytes) = fs::read(self.file(age)) else { continue };
            let text = String::from_utf8_lossy(&bytes);
            let lines = text.lines().rev().filter(|line| line.contains(name));
            let records = lines.filter_map(|line| serde_json::from_str::<RunRecord>(line).ok());
            runs.extend(records.filter(|record| record.receipt.key == *instance).take(count - runs.len()));
            if runs.len() == count {
                break;
            }
        }
        runs
    }

    /// Changes whenever a line is added.
    pub(crate) fn revision(&self) -> Option<(u64, SystemTime)> {
        let file = self.file(0).metadata().ok()?;
        Some((file.len(), file.modified().ok()?))
    }

    fn file(&self, age: usize) -> PathBuf {
        self.folder.join(if age == 0 { "runs.jsonl".to_owned() } else { format!("runs.{age}.jsonl") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(id: &str, added: u64) -> RunRecord {
        let line = serde_json::json!({
            "startedAt": "2026-05-01T10:00:00.5Z", "trigger": "catch-up", "skill": "rss", "instanceId": id, "ok": true,
            "complete": true, "added": added, "updated": 0, "deleted": 0, "unchanged": 0, "skipped": 0,
            "documents": 0, "chunks": 0, "tookMs": 1, "diagnostics": [],
        });
        serde_json::from_value(line).unwrap()
    }

    fn added(log: &RunLog, id: &str, count: usize) -> Vec<u64> {
        log.recent(&record(id, 0).receipt.key, count).iter().map(|run| run.receipt.added).collect()
    }

    #[test]
    fn writers_side_by_side_lose_no_line_to_a_rotation() {
        let folder = tempfile::tempdir().unwrap();
        let log = &RunLog { folder: folder.path().join("logs"), max_file_bytes: 8000 };
        let ids = ["a", "ab", "\"회사\"}", "d"];
        std::thread::scope(|scope| {
            for id in ids {
                scope.spawn(move || (0..30).for_each(|added| log.append(&record(id, added)).unwrap()));
            }
        });
        assert!(log.file(3).exists());
        for id in ids {
            assert_eq!(added(log, id, 99), Vec::from_iter((0..30).rev()));
        }

        (0..500).for_each(|added| log.append(&record("a", added)).unwrap());
        let sizes = fs::read_dir(&log.folder).unwrap().map(|file| file.unwrap().metadata().unwrap().len());
        assert!(sizes.sum::<u64>() <= 5 * 8000);
        assert_eq!(added(log, "a", 2), [499, 498]);
    }

    #[test]
    fn foreign_and_torn_lines_spoil_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let log = RunLog { folder: folder.path().to_owned(), max_file_bytes: 8000 };
        fs::write(log.file(0), b"{\"event\":\"search_started\"}\n{\"skill\":\"rss\",\"instanceId\":\"a\",\xFF")
            .unwrap();
        log.append(&record("a", 7)).unwrap();
        assert_eq!(added(&log, "a", 9), [7]);
    }
}
