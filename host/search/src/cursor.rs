//! Where the next page of a search starts.

use std::hash::{Hash, Hasher};

use autorag_model::{
    error::Error,
    query::{Condition, Sort},
    time::TimeRange,
};

use crate::request::SearchRequest;

/// Each page ranks all the hits before it again, so there has to be an end.
const MAX_SKIPPED: usize = 100_000;

/// Stands for the date of what has none.
const UNDATED: i64 = i64::MIN;

/// In order of date, it names the date reached. Then each page costs the same, and new documents shift nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cursor {
    /// How many hits to pass over: of all, or of those with that date.
    pub skipped: usize,
    date: Option<i64>,
}

impl Cursor {
    pub(crate) fn of(request: &SearchRequest) -> Result<Self, Error> {
        let Some(written) = &request.cursor else { return Ok(Self::default()) };
        let read = || {
            let rest = written.strip_prefix(&fingerprint(request))?;
            let (skipped, date) = rest.split_once('.').map_or((rest, None), |(skipped, date)| (skipped, Some(date)));
            Some(Self { skipped: skipped.parse().ok()?, date: date.map(str::parse).transpose().ok()? })
        };
        let advice = match read() {
            Some(cursor) if cursor.skipped <= MAX_SKIPPED => return Ok(cursor),
            Some(_) => {
                format!("paging ends after {MAX_SKIPPED} hits; sort by date without grouping, or narrow the search")
            }
            None => {
                "pass the one that the last answer gave, with the same query and options, or leave it out".to_owned()
            }
        };
        Err(Error::argument("cursor", advice))
    }

    /// The cursor after a page whose hits have these dates. Without `is_by_date`, only their number counts.
    pub(crate) fn after(self, dates: &[Option<i64>], is_by_date: bool) -> Self {
        let Some(last) = dates.last().filter(|_| is_by_date) else {
            return Self { skipped: self.skipped + dates.len(), date: None };
        };
        let date = Some(last.unwrap_or(UNDATED));
        let earlier = if date == self.date { self.skipped } else { 0 };
        Self { skipped: earlier + dates.iter().filter(|date| *date == last).count(), date }
    }

    /// What the hits from here on meet.
    pub(crate) fn condition(self, sort: Sort) -> Option<Condition> {
        let dated = |start: Option<i64>, end: Option<i64>| Condition::Dates(TimeRange { start, end });
        let undated = Condition::Not(Box::new(dated(Some(i64::MIN), None)));
        Some(match self.date? {
            UNDATED => undated,
            date if sort == Sort::Oldest => Condition::Any(vec![dated(Some(date), None), undated]),
            date => Condition::Any(vec![dated(None, Some(date.saturating_add(1))), undated]),
        })
    }

    pub(crate) fn write(self, request: &SearchRequest) -> String {
        let date = self.date.map(|date| format!(".{date}")).unwrap_or_default();
        format!("{}{}{date}", fingerprint(request), self.skipped)
    }
}

/// Tells one search from another, whatever the size of their pages.
fn fingerprint(SearchRequest { query, scope, method, rerank, prefix, sort, group, .. }: &SearchRequest) -> String {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    (query, scope, method, rerank, prefix, sort.unwrap_or_default(), group).hash(&mut hasher);
    format!("{:08x}.", hasher.finish() as u32)
}
