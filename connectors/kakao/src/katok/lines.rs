//! Keeps the lines of a purged chunk out of the chunks that replace it, since one that grows gets a new id.

use std::collections::{BTreeMap, btree_map::Entry};

use autorag_chat::{day_end, day_start};
use autorag_sdk::{Result, Timestamp, content_id, retention, state};
use serde::{Deserialize, Serialize};

use super::cli::Chunk;

const DAY_PREFIX: &str = "lines/";

/// Chunks last minutes. This only bounds the work for one with absurd times.
const MAX_DAYS: usize = 32;

/// A chunk's first and last time, and a short hash of each of its lines.
#[derive(Serialize, Deserialize)]
struct Record(Timestamp, Timestamp, Vec<String>);

/// The chunks that have been read, by the day on which they start and by id.
#[derive(Default)]
pub struct Lines(BTreeMap<Timestamp, Day>);

struct Day {
    records: BTreeMap<String, Record>,
    purged: Vec<String>,
}

impl Lines {
    pub fn has(&mut self, chunk: &Chunk) -> Result<bool> {
        Ok(self.day(day_start(span(chunk).0))?.records.contains_key(&chunk.chunk_id))
    }

    /// Records a chunk's text, and returns it without the lines of purged chunks from the same time.
    pub fn screen(&mut self, chunk: &Chunk, text: &str) -> Result<String> {
        let (start, end) = span(chunk);
        let mut lines: Vec<(&str, String)> = text.split('\n').map(|line| (line, hash(line))).collect();
        let day_before = day_start(Timestamp::from_millis(day_start(start).millis().saturating_sub(1)));
        let days = std::iter::successors(Some(day_before), |day| Some(day_end(*day)));
        for day in days.take_while(|day| *day <= end).take(MAX_DAYS) {
            let Day { records, purged } = self.day(day)?;
            for Record(first, last, hashes) in purged.iter().filter(|id| **id != chunk.chunk_id).map(|id| &records[id])
            {
                if *first <= end && start <= *last {
                    lines.retain(|(_, hash)| !hashes.contains(hash));
                }
            }
        }
        let (lines, hashes): (Vec<&str>, Vec<String>) = lines.into_iter().unzip();
        self.day(day_start(start))?.records.insert(chunk.chunk_id.clone(), Record(start, end, hashes));
        Ok(lines.join("\n"))
    }

    /// Writes the records to the state, and frees the memory.
    pub fn save(&mut self) -> Result<()> {
        for (start, day) in std::mem::take(&mut self.0).into_iter().filter(|(_, day)| !day.records.is_empty()) {
            state::set(&format!("{DAY_PREFIX}{}", start.millis()), &day.records)?;
        }
        Ok(())
    }

    fn day(&mut self, start: Timestamp) -> Result<&mut Day> {
        let slot = match self.0.entry(start) {
            Entry::Occupied(loaded) => return Ok(loaded.into_mut()),
            Entry::Vacant(slot) => slot,
        };
        let records: BTreeMap<String, Record> =
            state::get(&format!("{DAY_PREFIX}{}", start.millis()))?.unwrap_or_default();
        let ids: Vec<String> = records.keys().cloned().collect();
        let purged = retention::purged(&ids).into_iter().zip(ids).filter(|(is_purged, _)| *is_purged);
        Ok(slot.insert(Day { records, purged: purged.map(|(_, id)| id).collect() }))
    }
}

fn span(chunk: &Chunk) -> (Timestamp, Timestamp) {
    let start = Timestamp::parse(&chunk.started_at).unwrap_or_default();
    (start, Timestamp::parse(&chunk.ended_at).unwrap_or(start))
}

fn hash(line: &str) -> String {
    content_id([line])[..8].to_owned()
}
