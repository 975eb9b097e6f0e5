//! Makes a partition hold the documents of its resources: files, a download, or the objects of a CalDAV calendar.
//!
//! A document's id starts with a hash of its resource's key, so one that is unchanged or cannot be read is kept unopened.

use std::collections::{BTreeMap, HashMap, HashSet};

use autorag_sdk::{Error, Item, Mode, Placement, Result, SyncRun, TimeRange, Timestamp, content_id, report, state};
use jiff::{ToSpan, tz::Offset};
use serde::{Deserialize, Serialize};

use crate::{config::Config, parse::parse, series::Expander, time::Zones};

/// How many entries were left out or not understood, by reason.
pub type Counts = BTreeMap<String, u64>;

/// What the state's key for a resource starts with. Its value is the version that was read, and its counts.
const RESOURCE: &str = "resource/";
const READS_BETWEEN_CHECKPOINTS: usize = 500;

/// What a sync that read everything leaves for the next.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// By these the source tells that nothing has changed.
    tags: Vec<(String, String)>,
    outlook: String,
    counts: Counts,
}

pub struct Mirror<'a> {
    pub run: &'a mut SyncRun,
    zones: Zones,
    horizon: i64,
    /// The horizon and the local zone. When they change, so do the documents of a resource that has not.
    outlook: String,
    /// The stored documents of the resources that this sync has not met yet.
    unmet: HashMap<String, Vec<Item>>,
    counts: Counts,
    reads: usize,
    has_failed: bool,
}

impl<'a> Mirror<'a> {
    pub fn new(config: &Config, run: &'a mut SyncRun) -> Result<Self> {
        let today = Offset::UTC.to_datetime(jiff::Timestamp::from_millisecond(Timestamp::now().millis())?).date();
        let horizon = Offset::UTC.to_timestamp(today.first_of_month().checked_add(13.months())?.into())?.as_second();
        Ok(Self {
            run,
            zones: Zones::new(config.zone()?),
            horizon,
            outlook: format!("{horizon} {}", config.zone_name()),
            unmet: HashMap::new(),
            counts: Counts::new(),
            reads: 0,
            has_failed: false,
        })
    }

    /// What the last sync gave to [`end`](Self::end), if this one may rely on it.
    pub fn last_tags(&self) -> Result<Vec<(String, String)>> {
        let cursor = self.run.cursor::<Cursor>()?;
        let is_valid = |cursor: &Cursor| self.run.mode() == Mode::Incremental && cursor.outlook == self.outlook;
        Ok(cursor.filter(is_valid).unwrap_or_default().tags)
    }

    /// Ends a sync for which the last tags still hold.
    pub fn end_unchanged(self) -> Result<()> {
        report_counts(&self.run.cursor::<Cursor>()?.unwrap_or_default().counts);
        Ok(())
    }

    pub fn begin(&mut self) -> Result<()> {
        let is_afresh = self.run.mode() == Mode::Full && self.run.cursor::<Cursor>()?.is_none();
        for key in state::keys(RESOURCE) {
            self.unmet.entry(key[RESOURCE.len()..].to_owned()).or_default();
            if is_afresh {
                state::remove(&key);
            }
        }
        for item in self.run.stored(TimeRange::ALL) {
            self.unmet.entry(item.id.split('/').next().unwrap_or_default().to_owned()).or_default().push(item);
        }
        self.run.begin_listing(TimeRange::ALL);
        self.run.checkpoint(&Cursor::default())
    }

    /// Keeps a resource's documents if they were made from this version, and says whether they were.
    pub fn keep_if_current(&mut self, key: &str, version: &str) -> Result<bool> {
        let (prefix, version) = (content_id([key]), content_id([version, &self.outlook]));
        // A sync that was cut off may have stored documents of a version that the state has not heard of.
        let is_stored = self.unmet.get(&prefix).is_some_and(|items| items.iter().all(|item| item.version == version));
        match state::get::<(String, Counts)>(&format!("{RESOURCE}{prefix}"))? {
            Some((read, counts)) if is_stored && read == version => {
                self.keep(&prefix);
                self.add(counts);
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Replaces a resource's documents. `place` is told the name that the calendar gives itself.
    pub fn read(
        &mut self,
        key: &str,
        version: &str,
        bytes: &[u8],
        place: impl FnOnce(Option<String>) -> Result<Placement>,
    ) -> Result<()> {
        let text = autorag_vobject::unfolded(bytes, None).unwrap_or_default();
        if !text.trim_start().get(..15).is_some_and(|start| start.eq_ignore_ascii_case("BEGIN:VCALENDAR")) {
            self.fail(key, &Error::invalid_data("it does not start with BEGIN:VCALENDAR").reason("not-a-calendar"));
            return Ok(());
        }
        let (calendar, is_whole) = parse(&text);
        let placement = place(calendar.text("X-WR-CALNAME").or_else(|| calendar.text("NAME")))?;
        let (prefix, version) = (content_id([key]), content_id([version, &self.outlook]));
        let mut earlier: HashSet<String> =
            self.unmet.get(&prefix).into_iter().flatten().map(|it| it.id.clone()).collect();
        let mut counts = Counts::new();
        let mut expander = Expander { zones: &mut self.zones, horizon: self.horizon, counts: &mut counts };
        let has_run = self.run.guard_delivery(key, |run| {
            expander.expand(&calendar, &mut |mut document| {
                document.id = format!("{prefix}/{}", document.id);
                document.details.thread = document.details.thread.map(|thread| format!("{prefix}/{thread}"));
                let labels = std::mem::take(&mut document.placement.labels);
                // What is missing from a calendar that is cut off may have moved or changed a stored occurrence.
                if !earlier.remove(&document.id) || is_whole {
                    run.put(document.version(&version).placement(placement.clone()).labels(labels));
                }
            });
        });
        if has_run.is_none() {
            self.has_failed = true;
            self.keep(&prefix);
        } else if is_whole {
            // Unlike a sweep, this may take most of a calendar, as the end of one daily series does.
            self.run.delete(&Vec::from_iter(earlier));
            self.unmet.remove(&prefix);
            state::set(&format!("{RESOURCE}{prefix}"), &(version, &counts))?;
            self.add(counts);
        } else {
            self.fail(key, &Error::invalid_data("it has no END:VCALENDAR").reason("cut-off"));
        }
        self.reads += 1;
        if self.reads.is_multiple_of(READS_BETWEEN_CHECKPOINTS) {
            self.run.checkpoint(&Cursor::default())?;
        }
        Ok(())
    }

    /// Counts a resource that cannot be read, and keeps its documents.
    pub fn fail(&mut self, key: &str, error: &Error) {
        report::failed(key, error);
        self.has_failed = true;
        self.keep(&content_id([key]));
    }

    pub fn keep_the_rest(&mut self) {
        self.run.keep(self.unmet.drain().flat_map(|(_, items)| items).map(|item| item.id));
    }

    /// Deletes what has not been met, for a source that cannot lack it by accident.
    pub fn delete_the_rest(&mut self) {
        self.run.delete(&Vec::from_iter(self.unmet.values().flatten().map(|item| item.id.clone())));
    }

    /// Sweeps what has not been met. While the source gives these tags again, there is nothing to do.
    pub fn end(self, tags: Vec<(String, String)>) -> Result<()> {
        self.unmet.keys().for_each(|prefix| state::remove(&format!("{RESOURCE}{prefix}")));
        self.run.end_listing();
        report_counts(&self.counts);
        let tags = if self.has_failed { Vec::new() } else { tags };
        self.run.checkpoint(&Cursor { tags, outlook: self.outlook, counts: self.counts })
    }

    fn keep(&mut self, prefix: &str) {
        self.run.keep(self.unmet.remove(prefix).into_iter().flatten().map(|item| item.id));
    }

    fn add(&mut self, counts: Counts) {
        counts.into_iter().for_each(|(reason, count)| *self.counts.entry(reason).or_default() += count);
    }
}

/// The scopes of this partition's calendar. Its earlier names still count for denials.
pub fn named_placement(name: &str, id: &str) -> Result<Placement> {
    let mut names: Vec<String> = state::get("names")?.unwrap_or_default();
    names.retain(|former| former != name);
    let placement = Placement::default().scope(["calendars", name]).scope(["calendars", id]);
    let placement = names.iter().fold(placement, |placement, former| placement.former_scope(["calendars", former]));
    names.push(name.to_owned());
    state::set("names", &names)?;
    Ok(placement)
}

fn report_counts(counts: &Counts) {
    for (reason, &count) in counts {
        match reason.as_str() {
            "cancelled" | "superseded" | "not-an-event" => report::ignored(reason, count),
            "future" | "long-series" => report::part_ignored(reason, count),
            _ => report::part_unread(reason, count),
        }
    }
}
