//! Which number of a date is the day. An export does not say, so its dates are read in each order and compared.

use jiff::{ToSpan, civil::Date};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::stamp::Layout;

const FIRST_YEAR_OF_WHATSAPP: i16 = 2009;
const BUDDHIST_YEARS_AHEAD: i16 = 543;

/// The order of day, month and year.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

impl DateOrder {
    /// The date, if there is such a one in the time of WhatsApp. Its year tells the phone's calendar.
    pub fn date(self, [first, second, third]: [i16; 3]) -> Option<Date> {
        let (year, month, day) = match self {
            Self::Dmy => (third, second, first),
            Self::Mdy => (third, first, second),
            Self::Ymd => (first, second, third),
        };
        let year = match year {
            0..52 => 2000 + year,
            52..100 => 2500 + year - BUDDHIST_YEARS_AHEAD,
            1387..1430 => return persian_date(year, month, day),
            1430..1480 => return islamic_date(year, month, day),
            2552..2652 => year - BUDDHIST_YEARS_AHEAD,
            _ => year,
        };
        let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok();
        date.filter(|_| (FIRST_YEAR_OF_WHATSAPP..2200).contains(&year))
    }
}

/// Six months of 31 days are followed by months of 30, and 8 years in 33 are leap years.
fn persian_date(year: i16, month: i16, day: i16) -> Option<Date> {
    const NEW_YEAR_1400: Date = Date::constant(2021, 3, 21);
    let days_before = |year: i32| 365 * year + (8 * year + 21) / 33;
    let is_valid = (1..=12).contains(&month) && (1..=31).contains(&day);
    let (year, months, days) = (i32::from(year), i32::from(month) - 1, i32::from(day) - 1);
    let since_1400 = days_before(year) - days_before(1400) + 30 * months + months.min(6) + days;
    NEW_YEAR_1400.checked_add(since_1400.days()).ok().filter(|_| is_valid)
}

/// The Umm al-Qura calendar of Saudi Arabia, which follows no rule.
fn islamic_date(year: i16, month: i16, day: i16) -> Option<Date> {
    const NEW_YEAR_1430: Date = Date::constant(2008, 12, 29);
    /// For each year from 1430, a bit for each month that has 30 days and not 29, as ICU 78 reckons them.
    const LONG_MONTHS: [u16; 50] = [
        0xAA6, 0x956, 0x2AE, 0x56D, 0x36A, 0xB55, 0xAAA, 0x94D, 0x49D, 0x95D, 0x2BA, 0x5B5, 0x5AA, 0xD55, 0xA9A, 0x92E,
        0x26E, 0x55D, 0xADA, 0x6D4, 0x6A5, 0xB27, 0xA4D, 0x4AD, 0x56D, 0xB5A, 0x754, 0xF49, 0xE92, 0xD26, 0xA56, 0x356,
        0x6B5, 0xBAA, 0xB92, 0xB25, 0x68B, 0xA9B, 0x55A, 0xADA, 0x5B4, 0xDA9, 0xB52, 0xA9A, 0x536, 0x276, 0x575, 0xAF2,
        0x6D4, 0x6A9,
    ];
    if !(1..=12).contains(&month) || !(1..=30).contains(&day) {
        return None;
    }
    let lengths = LONG_MONTHS.iter().flat_map(|long| (0..12).map(move |month| 29 + i32::from(long >> month & 1)));
    let days: i32 = lengths.take(usize::try_from((year - 1430) * 12 + month - 1).ok()?).sum();
    NEW_YEAR_1430.checked_add((days + i32::from(day) - 1).days()).ok()
}

/// The clues in a file to whether its dates put the day or the month first.
pub struct DateOrderClues {
    /// The dates of its messages, without repeats in a row.
    pub dates: Vec<[i16; 3]>,
    /// The dates of messages with media, each with the date in the name of the media file.
    pub media: Vec<([i16; 3], Date)>,
    /// When the file was written, by the ZIP or the file system.
    pub written: Option<Date>,
    pub layout: Layout,
}

impl DateOrderClues {
    /// The order, if only one is left. `configured` gives way to what the messages prove, and not to hints.
    pub fn order(&self, configured: Option<DateOrder>) -> Option<DateOrder> {
        let mut orders = vec![DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];
        keep_best(&mut orders, |order| self.dates.len() - self.read(order).len());
        keep_best(&mut orders, |order| {
            self.media.iter().filter(|(date, named)| order.date(*date) != Some(*named)).count()
        });
        keep_best(&mut orders, |order| self.read(order).windows(2).filter(|pair| pair[0] > pair[1]).count());
        keep_best(&mut orders, |order| Some(order) != configured);
        // Outside Korea a short year hardly ever comes first.
        if self.layout.is_korean || !self.differ_only_in_last_number() {
            keep_best(&mut orders, |order| (order == DateOrder::Ymd) != self.layout.is_korean);
        }
        // No region writes dots and the month first.
        keep_best(&mut orders, |order| order == DateOrder::Mdy && self.layout.separator == '.');
        // No message is later than its export, and the last is often of that day. Time zones may differ by one.
        keep_best(&mut orders, |order| self.days_until_written(order).is_some_and(|days| days < -1));
        keep_best(&mut orders, |order| self.days_until_written(order).is_none_or(|days| days.abs() > 1));
        orders.iter().all(|order| self.read(*order) == self.read(orders[0])).then_some(orders[0])
    }

    fn read(&self, order: DateOrder) -> Vec<Date> {
        self.dates.iter().filter_map(|date| order.date(*date)).collect()
    }

    /// Such dates are the days of one month, or else birthdays.
    fn differ_only_in_last_number(&self) -> bool {
        self.dates.len() > 1 && self.dates.iter().all(|date| date[..2] == self.dates[0][..2])
    }

    fn days_until_written(&self, order: DateOrder) -> Option<i32> {
        Some((self.written? - self.read(order).into_iter().max()?).get_days())
    }
}

/// Keeps the orders with the least against them.
fn keep_best<T: Ord>(orders: &mut Vec<DateOrder>, against: impl Fn(DateOrder) -> T) {
    let least = orders.iter().map(|order| against(*order)).min();
    orders.retain(|order| Some(against(*order)) == least);
}
