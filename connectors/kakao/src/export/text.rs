//! The `.txt` exports of Windows, Android and iOS.
//!
//! Nothing marks where a message ends: a line continues it unless it starts another. People paste chats and dates
//! into messages, so only lines in the layout of the file's first message start one.

use std::mem::take;

use jiff::civil::{Date, DateTime};

use super::{buffer::MessageBuffer, notice, stamp};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// `[민수] [오후 3:20] 안녕`
    Bracketed,
    /// `2026년 3월 2일 오후 3:20, 민수 : 안녕`
    Dated,
    /// `오후 3:20, 민수 : 안녕`
    Timed,
}

/// The first line of a message.
struct Opening<'a> {
    time: DateTime,
    sender: Option<&'a str>,
    text: &'a str,
}

struct Draft {
    time: DateTime,
    sender: Option<String>,
    text: String,
}

/// Turns the lines below a file's heading into messages.
#[derive(Default)]
pub struct Parser {
    layout: Option<Layout>,
    day: Option<Date>,
    draft: Option<Draft>,
    /// A line with nothing but a date, which heads a day if that day's message follows, and is text otherwise.
    possible_day: Option<(Date, String)>,
    /// Text that follows no message. It is dated by the next one.
    stray: String,
}

impl Parser {
    pub fn line(&mut self, line: &str, reading: &mut MessageBuffer) {
        if let Some((layout, opening)) = self.opening(line) {
            self.layout = Some(layout);
            self.possible_day.take_if(|(day, _)| *day == opening.time.date());
            self.close(reading);
            reading.push_message(opening.time, "", &take(&mut self.stray));
            let sender = opening.sender.map(str::to_owned);
            self.draft = Some(Draft { time: opening.time, sender, text: opening.text.to_owned() });
        } else if let Some(day) = self.day_line(line) {
            if self.layout == Some(Layout::Dated) {
                self.restore_date();
                self.possible_day = Some((day, line.to_owned()));
            } else {
                self.close(reading);
                self.day = Some(day);
            }
        } else if !line.trim().is_empty() || self.possible_day.is_none() {
            self.restore_date();
            self.append(line);
        }
    }

    /// Ends the file. Text that no message dates is counted as unreadable.
    pub fn finish(&mut self, reading: &mut MessageBuffer) {
        self.close(reading);
        for line in take(&mut self.stray).lines().map(str::trim).filter(|line| !line.is_empty()) {
            if notice::is_notice(line) { reading.tally.notices += 1 } else { reading.tally.undated += 1 }
        }
    }

    fn opening<'a>(&self, line: &'a str) -> Option<(Layout, Opening<'a>)> {
        let candidates = [Layout::Bracketed, Layout::Dated, Layout::Timed].into_iter();
        candidates.filter(|layout| self.layout.is_none_or(|known| known == *layout)).find_map(|layout| {
            let opening = match layout {
                Layout::Bracketed => bracketed(self.day?, line),
                Layout::Dated => stamp::date_time(line).and_then(|(time, rest)| after_time(time, rest)),
                Layout::Timed => {
                    let (time, rest) = stamp::time(line)?;
                    after_time(self.day?.to_datetime(time), rest)
                }
            };
            Some((layout, opening?))
        })
    }

    fn day_line(&self, line: &str) -> Option<Date> {
        let line = line.trim();
        let is_ruled = line.starts_with("-----") && line.ends_with("-----");
        if self.layout.is_some_and(|layout| is_ruled != (layout == Layout::Bracketed)) {
            return None;
        }
        let line = if is_ruled { line.trim_matches('-').trim() } else { line };
        let (day, rest) =
            stamp::date_time(line).map(|(time, rest)| (time.date(), rest)).or_else(|| stamp::date(line))?;
        rest.is_empty().then_some(day)
    }

    fn restore_date(&mut self) {
        if let Some((_, line)) = self.possible_day.take() {
            self.append(&line);
        }
    }

    fn append(&mut self, line: &str) {
        let text = self.draft.as_mut().map_or(&mut self.stray, |draft| &mut draft.text);
        text.push('\n');
        text.push_str(line);
    }

    fn close(&mut self, reading: &mut MessageBuffer) {
        self.restore_date();
        let Some(draft) = self.draft.take() else { return };
        let mut text = draft.text.trim_end();
        // Windows writes every notice as a line without sender or time. Phones do so only for deletions.
        let is_bare_notice =
            if self.layout == Some(Layout::Bracketed) { notice::is_notice } else { notice::is_deletion };
        while let Some((message, _)) = text.rsplit_once('\n').filter(|(_, last)| is_bare_notice(last.trim())) {
            reading.tally.notices += 1;
            text = message.trim_end();
        }
        reading.push_message(draft.time, draft.sender.as_deref().unwrap_or_default(), text);
    }
}

/// A name may hold `] [` itself, so it ends where a time follows.
fn bracketed(day: Date, line: &str) -> Option<Opening<'_>> {
    let line = line.strip_prefix('[')?;
    line.match_indices("] [").find_map(|(end, gap)| {
        let (time, rest) = stamp::time(&line[end + gap.len()..])?;
        Some(Opening { time: day.to_datetime(time), sender: Some(&line[..end]), text: rest.strip_prefix(']')? })
    })
}

fn after_time(time: DateTime, rest: &str) -> Option<Opening<'_>> {
    if let Some(text) = rest.strip_prefix(": ") {
        return Some(Opening { time, sender: None, text });
    }
    let rest = rest.strip_prefix(", ")?;
    Some(match rest.split_once(" : ").or_else(|| Some((rest.strip_suffix(" :")?, ""))) {
        Some((sender, text)) => Opening { time, sender: Some(sender), text },
        None => Opening { time, sender: None, text: rest },
    })
}
