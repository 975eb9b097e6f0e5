//! One exported file, as its heading and a stream of days.

use std::io::{BufRead, Read};

use autorag_archive::Entry;
use autorag_export::{
    SkipCounts,
    transcript::{Transcript, TranscriptMessage},
};
use autorag_sdk::Result;

use super::{buffer::MessageBuffer, name, stamp, table, text};

const MAX_HEADING_LINE_BYTES: u64 = 64 << 10;
/// How far down a heading is looked for, below whatever a person has put above it.
const HEADING_LINES: usize = 10;
const SAVED_LABELS: [&str; 3] = ["저장한 날짜", "Date Saved", "保存した日付"];

/// What the top of a file says.
#[derive(Default)]
pub struct Heading {
    /// macOS and iOS do not write it.
    pub room: Option<String>,
    /// When the export was made, in a form that sorts.
    pub saved: Option<String>,
    /// Whether the title is certainly a group's, from Android.
    pub is_of_group: bool,
    /// Whether the date has the form that Windows writes.
    pub is_from_windows: bool,
}

type Lines = Box<dyn BufRead>;

enum Body {
    Text(Lines, text::Parser),
    Table(table::Parser<Lines>),
    Ended,
}

pub struct Export {
    pub heading: Heading,
    body: Body,
    reading: MessageBuffer,
}

impl Export {
    /// The export in the first `max_bytes` of a file, or `None` for a file that is something else.
    pub fn open(entry: &Entry, max_bytes: u64) -> Result<Option<Self>> {
        // Notepad and Excel on Korean Windows save as CP949, which chardetng misses in a chat full of `ㅎㅇ`.
        let mut lines = entry.open_decoded(max_bytes, Some("euc-kr"))?;
        let mut heading = Heading::default();
        for _ in 0..HEADING_LINES {
            let mut bytes = Vec::new();
            lines.by_ref().take(MAX_HEADING_LINE_BYTES).read_until(b'\n', &mut bytes)?;
            let line = String::from_utf8_lossy(&bytes);
            let line = line.trim();
            let body = if let Some(columns) = table::Columns::of_heading(line) {
                Body::Table(table::Parser::new(columns, lines))
            } else if let Some(saved) = saved(line) {
                heading.saved = stamp::date_time(saved).map(|(time, _)| time.to_string());
                heading.is_from_windows = saved.get(4..5) == Some("-");
                Body::Text(lines, text::Parser::default())
            } else {
                if heading.room.is_none() {
                    heading.room = name::in_title(line);
                    heading.is_of_group = name::is_group_title(line);
                }
                continue;
            };
            return Ok(Some(Self { heading, body, reading: MessageBuffer::default() }));
        }
        Ok(None)
    }
}

impl Transcript for Export {
    /// The names that the app writes for its own user, and for someone who has left.
    const PLACEHOLDER_NAMES: &[&str] = &["회원님", "you", "(알 수 없음)", "(알수없음)", "(Unknown)"];

    fn next_day(&mut self) -> Result<Vec<TranscriptMessage>> {
        let mut line = String::new();
        loop {
            let messages = &mut self.reading.messages;
            if messages.first().map(|first| first.time.date()) != messages.last().map(|last| last.time.date()) {
                let day = messages.iter().take_while(|message| message.time.date() == messages[0].time.date()).count();
                return Ok(messages.drain(..day).collect());
            }
            let has_more = match &mut self.body {
                Body::Ended => return Ok(std::mem::take(messages)),
                Body::Table(parser) => parser.row(&mut self.reading)?,
                Body::Text(lines, parser) => {
                    line.clear();
                    let has_more = lines.read_line(&mut line)? > 0;
                    if has_more {
                        parser.line(line.trim_end_matches(['\r', '\n']), &mut self.reading);
                    } else {
                        parser.finish(&mut self.reading);
                    }
                    has_more
                }
            };
            if !has_more {
                self.body = Body::Ended;
            }
        }
    }

    fn tally(&self) -> SkipCounts {
        self.reading.tally
    }
}

fn saved(line: &str) -> Option<&str> {
    let rest = SAVED_LABELS.iter().find_map(|label| line.strip_prefix(label))?;
    Some(rest.trim_start().strip_prefix([':', '：'])?.trim_start())
}
