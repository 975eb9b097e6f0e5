//! The `.csv` exports of macOS, also after a spreadsheet has saved them again.

use std::io::Read;

use autorag_sdk::{Error, Result};
use csv::{ReaderBuilder, StringRecord};
use jiff::civil::DateTime;

use super::{buffer::MessageBuffer, notice, stamp};

const HEADINGS: [[&str; 2]; 3] = [["date", "날짜"], ["user", "사용자"], ["message", "메시지"]];

/// What a heading row says of the rows below it.
#[derive(Clone, Copy)]
pub struct Columns {
    delimiter: u8,
    date: usize,
    user: usize,
    message: usize,
    count: usize,
}

impl Columns {
    pub fn of_heading(line: &str) -> Option<Self> {
        b",;\t|".iter().find_map(|&delimiter| {
            let names = line.split(char::from(delimiter)).map(|name| name.trim().trim_matches('"').to_lowercase());
            let names: Vec<String> = names.collect();
            let [date, user, message] = HEADINGS.map(|known| names.iter().position(|name| known.contains(&&**name)));
            Some(Self { delimiter, date: date?, user: user?, message: message?, count: names.len() })
        })
    }
}

/// Turns the rows below the heading into messages.
pub struct Parser<R> {
    rows: csv::Reader<R>,
    row: StringRecord,
    columns: Columns,
    last_time: Option<DateTime>,
}

impl<R: Read> Parser<R> {
    pub fn new(columns: Columns, rows: R) -> Self {
        let rows =
            ReaderBuilder::new().delimiter(columns.delimiter).has_headers(false).flexible(true).from_reader(rows);
        Self { rows, row: StringRecord::new(), columns, last_time: None }
    }

    /// Reads one row, and returns whether there was one.
    pub fn row(&mut self, reading: &mut MessageBuffer) -> Result<bool> {
        if !self.rows.read_record(&mut self.row).map_err(unwrap_io)? {
            return Ok(false);
        }
        let field = |index: usize| self.row.get(index).unwrap_or_default().trim();
        let (date, user, text) = (field(self.columns.date), field(self.columns.user), self.text());
        let is_invitation = text.strip_prefix(user).is_some_and(|rest| rest.starts_with(" invited "));
        let time = match stamp::date_time(date) {
            Some((time, "")) => Some(time),
            // The app gives some of its own rows no date.
            _ => self.last_time.filter(|_| date.is_empty()),
        };
        match time {
            _ if notice::is_notice(&text) || is_invitation => reading.tally.notices += 1,
            Some(time) => reading.push_message(time, user, &text),
            None if date.is_empty() && text.is_empty() => {}
            None if Columns::of_heading(&self.row.iter().collect::<Vec<_>>().join(",")).is_some() => {}
            None => reading.tally.undated += 1,
        }
        self.last_time = time.or(self.last_time);
        Ok(true)
    }

    /// Fields past the last heading are the rest of a message whose quotes are missing.
    fn text(&self) -> String {
        let Columns { message, count, delimiter, .. } = self.columns;
        let mut fields: Vec<&str> = self.row.iter().skip(message).collect();
        let used = fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
        fields.truncate(if message + 1 == count { used } else { 1 });
        fields.join(&char::from(delimiter).to_string()).trim().replace("\r\n", "\n").replace('\r', "\n")
    }
}

/// Keeps the reason of a failure to read, such as a damaged ZIP.
fn unwrap_io(error: csv::Error) -> Error {
    let detail = error.to_string();
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        _ => Error::invalid_data(detail),
    }
}
