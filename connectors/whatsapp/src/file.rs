//! One exported chat, as a stream of days.

use std::collections::BTreeMap;

use autorag_archive::Entry;
use autorag_export::{
    SkipCounts,
    transcript::{Transcript, TranscriptMessage, fingerprint},
};
use autorag_sdk::{Error, Result};
use jiff::{civil::DateTime, tz::Offset};

use crate::{
    body::{self, Body, Context, Message},
    date::{DateOrder, DateOrderClues},
    stamp::{Layout, Stamp, is_mark},
};

/// The order of its dates may show only in a file's last line, so it is read whole. A million messages have 70 MiB.
const MAX_BYTES: u64 = 256 << 20;

/// How far down the first message is looked for, below whatever a person has put above it.
const OPENING_LINES: usize = 50;

/// A notice of encryption is longer in any language, and few other notices are.
const ENCRYPTION_NOTICE_BYTES: usize = 90;

pub struct Export {
    text: String,
    /// Where each message and notice that is still to be read starts, from the last to the first.
    starts: Vec<(usize, Stamp)>,
    order: DateOrder,
    is_at_start: bool,
    /// The name under which iOS puts its opening notice, once that has been read.
    pub chat_name: Option<String>,
    tally: SkipCounts,
}

impl Export {
    /// The export, or `None` for a file that is something else.
    pub fn open(entry: &Entry, configured: Option<DateOrder>) -> Result<Option<Self>> {
        let mut text = entry.read_to_string(MAX_BYTES)?;
        if !text.contains('\n') {
            text = text.replace('\r', "\n");
        }
        let Some((layout, mut starts)) = stamps(&text) else { return Ok(None) };
        let written = entry.modified.and_then(|time| jiff::Timestamp::from_millisecond(time.millis()).ok());
        let written = written.map(|time| Offset::UTC.to_datetime(time).date());
        let mut evidence = DateOrderClues { dates: Vec::new(), media: Vec::new(), written, layout };
        for (start, stamp) in &starts {
            let first_line = text[*start..].lines().next().and_then(Stamp::parse).unwrap_or((*stamp, "")).1;
            // Android dates a notice by when the phone learnt of it, so it may be out of order.
            let Some((_, words)) = body::split_sender(first_line) else { continue };
            evidence.dates.push(stamp.date);
            evidence.media.extend(body::media_date(words).map(|named| (stamp.date, named)));
        }
        evidence.dates.dedup();
        let order = evidence.order(configured).ok_or_else(|| {
            let [first, second, third] = evidence.dates[0];
            let detail = format!("{first}/{second}/{third} and its other dates fit day-first and month-first alike");
            Error::invalid_data(detail).reason("date-order")
        })?;
        let heading = text[..starts[0].0].lines().filter(|line| !line.trim().is_empty());
        let tally = SkipCounts { notices: heading.count() as u64, ..SkipCounts::default() };
        starts.reverse();
        Ok(Some(Self { text, starts, order, is_at_start: true, chat_name: None, tally }))
    }

    fn time_of(&self, stamp: &Stamp) -> Option<DateTime> {
        Some(self.order.date(stamp.date)?.to_datetime(stamp.time?))
    }

    /// Reads what starts at `start`, or counts it.
    fn read(&mut self, start: usize, stamp: &Stamp) -> Option<TranscriptMessage> {
        let lines = &self.text[start..self.starts.last().map_or(self.text.len(), |(next, _)| *next)];
        let context = Context {
            is_from_ios: stamp.layout.closer != '-',
            is_marked: lines.trim_start_matches('\u{FEFF}').starts_with(is_mark),
            is_first: std::mem::take(&mut self.is_at_start),
        };
        let (_, body) = Stamp::parse(lines)?;
        let Message { sender, words, document, is_edited } = match body::parse(body, context) {
            Body::Message(message) => message,
            Body::Notice(name) => {
                if context.is_first && !name.is_empty() && body.len() > name.len() + ENCRYPTION_NOTICE_BYTES {
                    self.chat_name = Some(name);
                }
                self.tally.notices += 1;
                return None;
            }
        };
        let Some(time) = self.time_of(stamp) else {
            self.tally.undated += 1;
            return None;
        };
        let text = format!("{document}\n{words}").trim().to_owned();
        if text.is_empty() {
            self.tally.wordless += 1;
            return None;
        }
        let fingerprint = fingerprint(if words.is_empty() { &document } else { &words });
        Some(TranscriptMessage { time, sender, text, fingerprint, is_edited })
    }
}

impl Transcript for Export {
    fn next_day(&mut self) -> Result<Vec<TranscriptMessage>> {
        let (mut day, mut date) = (Vec::new(), None);
        while let Some((start, stamp)) = self.starts.pop_if(|(_, next)| date.is_none_or(|date| date == next.date)) {
            if let Some(said) = self.read(start, &stamp) {
                date = Some(stamp.date);
                day.push(said);
            }
        }
        Ok(day)
    }

    fn tally(&self) -> SkipCounts {
        self.tally
    }
}

/// The layout that most stamps have, and the lines that start with such a one. Any other line continues a message.
fn stamps(text: &str) -> Option<(Layout, Vec<(usize, Stamp)>)> {
    text.lines().filter(|line| !line.trim().is_empty()).take(OPENING_LINES).find_map(Stamp::parse)?;
    let (mut by_layout, mut start) = (BTreeMap::<Layout, Vec<_>>::new(), 0);
    for line in text.split_inclusive('\n') {
        if let Some((stamp, _)) = Stamp::parse(line) {
            by_layout.entry(stamp.layout).or_default().push((start, stamp));
        }
        start += line.len();
    }
    by_layout.into_iter().max_by_key(|(_, starts)| (starts.len(), std::cmp::Reverse(starts[0].0)))
}
