//! Makes a partition hold the documents of one file.

use autorag_sdk::{Error, Result, SyncRun, TimeRange, Timestamp, content_id, report};
use serde::{Deserialize, Serialize};

use crate::{lines, record::Record};

const LINES_BETWEEN_CHECKPOINTS: u64 = 5_000;
const MAX_REMEMBERED_LINES: usize = 100;

/// How far one version of the file has been read.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    stamp: u64,
    /// The last line that was read. With 0, the file is empty so far.
    line: u64,
    is_done: bool,
    /// Lines with a mistake, whose documents are known and kept.
    bad: u64,
    /// Lines that could be about any document.
    broken: u64,
    /// The first of either kind. Their mistakes may quote the text, so only the numbers are saved.
    faulty_lines: Vec<u64>,
}

pub fn sync(run: &mut SyncRun, path: &str, stamp: u64) -> Result<()> {
    let mut cursor = match run.cursor::<Cursor>()?.filter(|cursor| cursor.stamp == stamp) {
        Some(cursor) => cursor,
        None => {
            run.begin_listing(TimeRange::ALL);
            Cursor { stamp, ..Cursor::default() }
        }
    };
    for number in &cursor.faulty_lines {
        report::log(format_args!("{path}: line {number} is still wrong; refresh --force --verbose says why"));
    }
    if !cursor.is_done {
        read(run, path, &mut cursor)?;
    }
    report::unread("bad-line", cursor.bad);
    report::unread("broken-line", cursor.broken);
    report::unread("empty-file", u64::from(cursor.line == 0));
    Ok(())
}

fn read(run: &mut SyncRun, path: &str, cursor: &mut Cursor) -> Result<()> {
    let mut saved = cursor.line;
    lines::for_each(path, |number, line| {
        if number <= saved {
            return Ok(());
        }
        let version = line.as_ref().map(|line| content_id([line])).unwrap_or_default();
        match line.and_then(Record::parse) {
            Ok(Record::Document(_, Ok(document))) => run.put(document.version(version)),
            Ok(Record::Audience(_, Ok(_))) => {}
            Ok(Record::Document(id, Err(error))) => {
                run.keep([id]);
                cursor.bad += 1;
                cursor.note(path, number, &error);
            }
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
