//! Makes a partition hold the documents of one file.

use std::collections::BTreeMap;

use autorag_sdk::{Document, Error, Result, SyncRun, TimeRange, Timestamp, content_id, report};
use serde::{Deserialize, Serialize};

use crate::{
    ids::{self, Repeated},
    lines,
    record::Record,
};

const LINES_BETWEEN_CHECKPOINTS: u64 = 5_000;
const MAX_REMEMBERED_LINES: usize = 100;

/// How far one version of the file has been read.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Cursor {
    stamp: u64,
    /// A hash of the ids that other files have too. When those change, the file is read again.
    repeated: String,
    /// The last line that was read. With 0, the file is empty so far.
    line: u64,
    is_done: bool,
    /// Lines with a mistake, whose documents are known.
    bad: u64,
    /// Lines that could be about any document.
    broken: u64,
    /// The first of either kind. Their mistakes may quote the text, so only the numbers are saved.
    faulty_lines: Vec<u64>,
}

pub fn sync(run: &mut SyncRun, path: &str, stamp: u64, repeated: &Repeated) -> Result<()> {
    let hash = content_id([serde_json::to_vec(repeated)?]);
    let mut cursor = match run.cursor::<Cursor>()?.filter(|cursor| cursor.stamp == stamp && cursor.repeated == hash) {
        Some(cursor) => cursor,
        None => {
            run.begin_listing(TimeRange::ALL);
            Cursor { stamp, repeated: hash, ..Cursor::default() }
        }
    };
    for number in &cursor.faulty_lines {
        report::log(format_args!("{path}: line {number} is still wrong; refresh --force --verbose says why"));
    }
    if !cursor.is_done {
        read(run, path, repeated, &mut cursor)?;
    }
    let conflicts = repeated.values().filter(|differ| **differ).count();
    report::unread("conflicting-id", conflicts as u64);
    report::part_ignored("repeated-id", (repeated.len() - conflicts) as u64);
    report::unread("bad-line", cursor.bad);
    report::unread("broken-line", cursor.broken);
    report::unread("empty-file", u64::from(cursor.line == 0));
    Ok(())
}

fn read(run: &mut SyncRun, path: &str, repeated: &Repeated, cursor: &mut Cursor) -> Result<()> {
    let mut last_lines = BTreeMap::new();
    ids::for_each(path, |number, id, _| _ = last_lines.insert(id, number))?;
    let (mut saved, mut stored) = (cursor.line, None);
    lines::for_each(path, |number, line| {
        if number <= saved {
            return Ok(());
        }
        let version = line.as_ref().map(|line| content_id([line])).unwrap_or_default();
        match line.and_then(Record::parse) {
            Ok(Record::Document { id, readers, document }) => {
                let key = ids::hash(&id);
                let is_superseded = last_lines.get(&key).is_some_and(|last| *last > number);
                if !is_superseded && repeated.contains_key(&key) {
                    report::log(format_args!("{path}: line {number}: another file has this id too"));
                }
                match document {
                    _ if is_superseded => {}
                    _ if repeated.get(&key) == Some(&true) => keep_or_withdraw(run, &mut stored, id, None),
                    Ok(document) => run.put(document.version(readers + &version)),
                    Err(error) => {
                        keep_or_withdraw(run, &mut stored, id, Some(&readers));
                        cursor.bad += 1;
                        cursor.note(path, number, &error);
                    }
                }
            }
            Ok(Record::Audience(_, Ok(_))) => {}
            Ok(Record::Audience(_, Err(error))) => {
                cursor.bad += 1;
                cursor.note(path, number, &error);
            }
            Err(error) => {
                cursor.broken += 1;
                cursor.note(path, number, &error);
            }
        }
        cursor.line = number;
        if number - saved >= LINES_BETWEEN_CHECKPOINTS {
            saved = number;
            run.checkpoint(cursor)?;
        }
        Ok(())
    })?;
    if cursor.broken > 0 || cursor.line == 0 {
        // A listing of no time at all takes the open one's place, and sweeps nothing.
        run.begin_listing(TimeRange::between(Timestamp::default(), Timestamp::default()));
    }
    run.end_listing();
    cursor.is_done = true;
    run.checkpoint(cursor)
}

/// Keeps a stored document only if it has these readers. `stored` has the versions by id, once they are needed.
fn keep_or_withdraw(
    run: &mut SyncRun,
    stored: &mut Option<BTreeMap<String, String>>,
    id: String,
    readers: Option<&str>,
) {
    let stored =
        stored.get_or_insert_with(|| run.stored(TimeRange::ALL).into_iter().map(|it| (it.id, it.version)).collect());
    match stored.get(&id) {
        Some(version) if readers.is_some_and(|readers| version.starts_with(readers)) => run.keep([id]),
        Some(_) => {
            // A deletion waits for the sweep, which may be held back, so the text goes first.
            run.put(Document::new(&id, "Withdrawn", ""));
            run.delete(&[id]);
        }
        None => {}
    }
}

impl Cursor {
    fn note(&mut self, path: &str, number: u64, error: &Error) {
        // The parser sees each line alone, and so calls it line 1.
        report::log(format_args!(
            "{path}: line {number}: {}",
            error.detail.replace(" at line 1 column ", " at column ")
        ));
        if self.faulty_lines.len() < MAX_REMEMBERED_LINES {
            self.faulty_lines.push(number);
        }
    }
}
