//! Mirrors an rclone remote: one listing, then `cat` for each file whose size or time is new.

use std::collections::HashSet;

use autorag_sdk::{
    Blob, Document, Error, ErrorKind, Item, Result, SyncRun, TimeRange, Timestamp,
    command::{self, Command, Output},
    report,
};
use serde::Deserialize;

use crate::{config::Config, content};

const AT_ONCE: usize = 4;

/// An entry of `lsjson`.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct File {
    path: String,
    /// It is -1 for a file that is exported on demand.
    #[serde(default)]
    size: i64,
    #[serde(default)]
    mime_type: String,
    #[serde(default)]
    mod_time: String,
    #[serde(default)]
    is_dir: bool,
}

pub fn check_reach() -> Result<()> {
    success(Command::new("rclone", "probe").run()?).map(drop)
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let output = Command::new("rclone", if asks_for_each_file()? { "list-cheaply" } else { "list" }).run()?;
    // After a folder that it cannot read, rclone lists the others and then fails.
    let (listed, failure) = (output.json::<Vec<File>>(), success(output).err());
    let files = match (listed, &failure) {
        (Ok(files), _) => readable(config, files),
        (Err(_), Some(failure)) => return Err(failure.clone()),
        (Err(error), None) => return Err(error.reason("not-rclone")),
    };
    run.begin_listing(TimeRange::ALL);
    let items: Vec<Item> = files.iter().map(|file| Item::from((&file.path, file.version()))).collect();
    let changed = files.iter().zip(run.changed(&items)).filter_map(|(file, changed)| changed.then_some(file));
    let mut wanted: Vec<&File> = Vec::new();
    for file in changed {
        let size = u64::try_from(file.size).ok();
        if let Some(named) = content::without_download(&file.path, file.name(), file.media_type(), size) {
            run.put(file.described(named, size));
        } else if let Err(error) = content::check_size(config, size.unwrap_or(0)) {
            report::failed(&file.path, &error);
        } else {
            wanted.push(file);
        }
    }
    // One byte more shows that a file of unknown size is over the limit.
    let count = config.max_bytes_per_file.map(|limit| limit.saturating_add(1));
    let commands = wanted.iter().map(|it| Command::new("rclone", "cat").slot("path", &it.path).slot_if("count", count));
    let mut unread_versions = HashSet::new();
    for (done, (file, output)) in (1..).zip(wanted.iter().zip(command::run_all(commands, AT_ONCE))) {
        match output.and_then(success).and_then(|output| file.document(config, output.stdout)) {
            Ok(document) => run.put(document),
            Err(error) if error.reason.as_deref() == Some("rclone-filter") => return Err(error),
            // One large file can time out, and one file's name can read like any error. The probe tells.
            Err(error) => {
                report::failed(&file.path, &error);
                unread_versions.insert(file.version());
                if error.stops_the_sync() {
                    check_reach()?;
                }
            }
        }
        report::progress(done, Some(wanted.len() as u64));
    }
    if !unread_versions.is_empty() {
        // A file keeps its size and time when it moves. Its old document stays until the new one can be read.
        let stored = run.stored(TimeRange::ALL).into_iter();
        run.keep(stored.filter(|item| unread_versions.contains(&item.version)).map(|item| item.id));
    }
    match failure {
        Some(error) => Err(error),
        None => {
            run.end_listing();
            Ok(())
        }
    }
}

/// Whether a file's own time and media type cost a request each, as on S3 and Swift.
fn asks_for_each_file() -> Result<bool> {
    let about = Command::new("rclone", "features").run()?.json::<serde_json::Value>();
    Ok(about.is_ok_and(|about| about["Features"]["SlowModTime"] == true))
}

/// The files to read, newest first.
fn readable(config: &Config, mut files: Vec<File>) -> Vec<File> {
    files.sort_by_cached_key(|file| std::cmp::Reverse(Timestamp::parse(&file.mod_time)));
    let mut paths = HashSet::new();
    files.retain(|file| {
        if file.is_dir {
            return false;
        }
        if content::has_other_extension(config, file.name()) {
            report::ignored("other-extension", 1);
            return false;
        }
        let is_first = paths.insert(file.path.clone());
        report::unread("duplicate-name", u64::from(!is_first));
        is_first
    });
    files
}

impl File {
    fn name(&self) -> &str {
        self.path.rsplit_once('/').map_or(&self.path, |(_, name)| name)
    }

    fn media_type(&self) -> &str {
        self.mime_type.split(';').next().unwrap_or_default().trim()
    }

    fn version(&self) -> String {
        format!("{} {}", self.size, self.mod_time)
    }

    fn document(&self, config: &Config, bytes: Vec<u8>) -> Result<Document> {
        let size = bytes.len() as u64;
        content::check_size(config, size)?;
        // `cat` of a file that has just gone can succeed with nothing.
        if size == 0 && self.size > 0 {
            return Err(Error::invalid_data("it came back empty").reason("rclone-failed"));
        }
        let blob = Blob::new(self.name(), &self.mime_type, bytes);
        Ok(self.described(Document::from_file(&self.path, blob), Some(size)))
    }

    fn described(&self, content: Document, size: Option<u64>) -> Document {
        let folders = self.path.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'));
        content
            .version(self.version())
            .scope(["files"].into_iter().chain(folders))
            .updated(Timestamp::parse(&self.mod_time))
            .metadata("mimeType", Some(self.media_type()).filter(|media_type| !media_type.is_empty()))
            .metadata("path", self.path.as_str())
            .metadata("size", size)
    }
}

/// Text in rclone's last line of output that identifies each failure. The first match wins.
const FAILURES: [(&[&str], ErrorKind, &str); 7] = [
    (&["when using filters"], ErrorKind::NotConfigured, "rclone-filter"),
    (
        &["didn't find section", "didn't find backend", "no remotes", "decrypt configuration"],
        ErrorKind::NotConfigured,
        "unknown-remote",
    ),
    (&["directory not found"], ErrorKind::NotFound, "unknown-remote"),
    (
        &["connection refused", "no such host", "i/o timeout", "network is unreachable"],
        ErrorKind::Unavailable,
        "remote-unreachable",
    ),
    (&["ratelimitexceeded", "too many requests"], ErrorKind::RateLimited, "rate-limit"),
    (
        &["oauth", "invalid_grant", "token expired", "empty token", "fetch token", "unauthorized", "error 401"],
        ErrorKind::Auth,
        "remote-login",
    ),
    (&["permission", "forbidden", "error 403", "accessdenied"], ErrorKind::Permission, "remote-forbidden"),
];

fn success(output: Output) -> Result<Output> {
    if output.succeeded() {
        return Ok(output);
    }
    // Earlier lines are notices, such as that there is no config file, which a local folder does not need.
    let lines: Vec<&str> = output.stderr.trim().lines().collect();
    let start = lines.iter().rposition(|line| line.contains("Failed to ")).unwrap_or(lines.len().saturating_sub(1));
    let verdict = lines[start..].join("\n");
    let lowered = verdict.to_lowercase();
    let known = FAILURES.iter().find(|(words, ..)| words.iter().any(|word| lowered.contains(word)));
    let (kind, reason) = known.map_or((ErrorKind::Other, "rclone-failed"), |(_, kind, reason)| (*kind, reason));
    Err(Error::new(kind, verdict).reason(reason))
}
