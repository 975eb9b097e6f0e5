//! Numbers as Excel's cells show them, in any of its file formats.

use std::collections::HashMap;

use jiff::{SignedDuration, civil::Time, civil::date};
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

/// Excel's own limit is 255 characters.
const MAX_CODE_BYTES: usize = 512;
/// Excel has digits for no larger number.
const MAX_FORMATTED: f64 = 1e15;

/// The number formats of a workbook.
#[derive(Default)]
pub struct Formats {
    by_id: HashMap<usize, Format>,
    /// The id of each style's format.
    styles: Vec<usize>,
    pub counts_from_1904: bool,
}

enum Format {
    General,
    /// A date in whichever form the reader's system has.
    LocalDate,
    Code(NumberFormat),
}

impl Formats {
    pub fn define(&mut self, id: usize, code: &str) {
        self.by_id.insert(id, Format::of(code));
    }

    /// Adds the next style.
    pub fn add_style(&mut self, id: usize) {
        self.by_id.entry(id).or_insert_with(|| match id {
            // From 27 to 36 and from 50 to 58 are the East Asian dates.
            14 | 22 | 27..=36 | 50..=58 => Format::LocalDate,
            // These have the system's currency sign.
            5 | 6 | 41 | 42 => Format::of("#,##0"),
            7 | 8 | 43 | 44 => Format::of("#,##0.00"),
            _ => u32::try_from(id).ok().and_then(ssfmt::format_code_from_id).map_or(Format::General, Format::of),
        });
        self.styles.push(id);
    }

    pub fn is_general(&self, style: usize) -> bool {
        matches!(self.format(style), Format::General)
    }

    /// A date also has the form `2024-01-31`, by which it is found however it is shown.
    pub fn show(&self, style: usize, value: f64) -> String {
        let shown = match self.format(style) {
            Format::LocalDate => self.date(value),
            Format::Code(format) if format.is_date_format() => self.date(value).map(|date| {
                let shown = self.apply(format, value).unwrap_or_default();
                let is_duration = !shown.contains(|character: char| !matches!(character, '0'..='9' | ':' | '.'))
                    && shown.contains(':');
                match () {
                    () if date.starts_with(&shown) => date,
                    () if value < 1.0 || is_duration => shown,
                    () => format!("{shown} ({date})"),
                }
            }),
            // Excel rounds a half away from zero, also where the binary number falls just short of it.
            Format::Code(format) if value.abs() < 1e12 && !format.has_condition() => {
                self.apply(format, value * (1.0 + 2.0 * f64::EPSILON))
            }
            Format::Code(format) => self.apply(format, value),
            Format::General => None,
        };
        shown.unwrap_or_else(|| general(value))
    }

    fn format(&self, style: usize) -> &Format {
        self.styles.get(style).and_then(|id| self.by_id.get(id)).unwrap_or(&Format::General)
    }

    /// Without the spaces that align it. None if the format hides the value.
    fn apply(&self, format: &NumberFormat, value: f64) -> Option<String> {
        let date_system = if self.counts_from_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let options = FormatOptions { date_system, ..FormatOptions::default() };
        let shown = format.try_format(Some(value).filter(|value| value.abs() < MAX_FORMATTED)?, &options).ok()?;
        Some(shown.split_whitespace().collect::<Vec<_>>().join(" ")).filter(|shown| !shown.is_empty())
    }

    fn date(&self, days: f64) -> Option<String> {
        let epoch = match days {
            ..0.0 => return None,
            _ if self.counts_from_1904 => date(1904, 1, 1),
            // Excel believes in 29 February 1900.
            ..61.0 => date(1899, 12, 31),
            _ => date(1899, 12, 30),
        };
        let seconds = SignedDuration::from_secs((days * 86_400.0).round() as i64);
        let moment = epoch.to_datetime(Time::midnight()).checked_add(seconds).ok()?;
        Some(match (days < 1.0, moment.time() == Time::midnight()) {
            (true, _) => moment.time().to_string(),
            (false, true) => moment.date().to_string(),
            (false, false) => format!("{} {}", moment.date(), moment.time()),
        })
    }
}

impl Format {
    fn of(code: &str) -> Self {
        // ssfmt panics on this, and on a time with many decimals. Excel writes neither.
        let is_odd_general =
            code.contains(']') && code.trim_end().to_ascii_lowercase().ends_with("general") && !code.starts_with('[');
        if code.len() > MAX_CODE_BYTES || code == "@" || code.eq_ignore_ascii_case("general") || is_odd_general {
            return Self::General;
        }
        match NumberFormat::parse(code) {
            Ok(format) if format.is_date_format() && code.contains(".0000") => Self::LocalDate,
            parsed => parsed.map_or(Self::General, Self::Code),
        }
    }
}

/// Excel shows 15 digits, and stores 0.3 as 0.30000000000000004.
fn general(value: f64) -> String {
    let value = format!("{value:.14e}").parse().unwrap_or(value);
    if value == 0.0 || (1e-20..1e21).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
}

/// The number in the 30 bits that the binary formats mostly use.
pub fn unpack(packed: u32) -> f64 {
    let value =
        if packed & 2 == 0 { f64::from_bits(u64::from(packed & !3) << 32) } else { f64::from(packed as i32 >> 2) };
    if packed & 1 == 0 { value } else { value / 100.0 }
}

pub fn truth(value: u8) -> String {
    if value == 0 { "FALSE" } else { "TRUE" }.to_owned()
}
