//! Decides which stored document each item of a poll is.
//!
//! No one part of an item can be trusted: guids are shared, missing or new at every build, and links are shared too.
//! So items claim stored documents in rounds, from the strongest evidence to the weakest, and no document is claimed
//! twice. What is left is a repeat or new. In doubt an item is new, because a wrong match would overwrite another.
//!
//! A new id depends only on the feed and the item, so a poll that is replayed after a crash gives the same ids.

use std::collections::{HashMap, HashSet};

use autorag_sdk::{Result, Timestamp, content_id, state};
use serde::{Deserialize, Serialize};

use crate::{
    feed::Item,
    ledger::{self, Fingerprint, MatchBy, Record},
};

const HISTORY: &str = "polls";

#[derive(Default, Serialize, Deserialize)]
struct History {
    polls: u64,
    /// Whether the last poll gave unchanged items new ids.
    renamed_last_time: bool,
}

struct Poll {
    number: u64,
    now: Timestamp,
    window_ms: u64,
    /// Whether the publisher has given all items new ids, and perhaps new dates too.
    rebuilt: bool,
    claimed: HashSet<String>,
}

/// The document id of each item, or none for one that repeats another item of this poll.
pub fn assign(feed_id: &str, items: &[Item], window_ms: u64) -> Result<Vec<Option<String>>> {
    let history: History = state::get(HISTORY)?.unwrap_or_default();
    let prints: Vec<Fingerprint> = items.iter().map(Fingerprint::of).collect();
    mark_shared_keys(&prints)?;
    let renamed = count_renamed(&prints, history.polls)?;
    let mut poll = Poll {
        number: history.polls + 1,
        now: Timestamp::now(),
        window_ms,
        // One item alone may just be a weekly reminder.
        rebuilt: renamed > 1 || (renamed == 1 && history.renamed_last_time),
        claimed: HashSet::new(),
    };
    let mut ids: Vec<Option<String>> = vec![None; items.len()];
    for by in [MatchBy::Guid, MatchBy::Whole, MatchBy::Heading, MatchBy::Words, MatchBy::Link, MatchBy::Text] {
        for (id, print) in ids.iter_mut().zip(&prints).filter(|(id, _)| id.is_none()) {
            if let Some(stored) = poll.stored_match(print, by)? {
                *id = Some(poll.claim(stored, print)?);
            }
        }
    }
    for (id, print) in ids.iter_mut().zip(&prints).filter(|(id, _)| id.is_none()) {
        if !poll.is_repeat(print)? {
            *id = Some(poll.claim(new_id(feed_id, print)?, print)?);
        }
    }
    state::set(HISTORY, &History { polls: poll.number, renamed_last_time: renamed > 0 })?;
    Ok(ids)
}

impl Poll {
    fn stored_match(&self, print: &Fingerprint, by: MatchBy) -> Result<Option<String>> {
        let Some((id, record)) = find(print, by)?.filter(|(id, _)| !self.claimed.contains(id)) else { return Ok(None) };
        let old = &record.print;
        let agree = |new: &Option<String>, old: &Option<String>| new.is_some() && new == old;
        let words_agree = agree(&print.title, &old.title) || agree(&print.text, &old.text);
        let has_own_guid = trusted_key(print, MatchBy::Guid)?.is_some() && old.guid.is_some();
        let has_own_link = trusted_key(print, MatchBy::Link)?.is_some() && old.link.is_some();
        let is_recent = self.is_close(print, &record) || (self.rebuilt && record.poll + 1 == self.number);
        let is_same = match by {
            // A guid that comes back on a wholly different item is shared, or is only a position in the feed.
            MatchBy::Guid if has_own_link => words_agree || print.link == old.link,
            MatchBy::Guid => words_agree || print.date == old.date,
            MatchBy::Whole => !print.is_blank() || print.guid == old.guid,
            MatchBy::Heading if has_own_guid => has_own_link && (print.date.is_some() || is_recent),
            MatchBy::Heading => true,
            MatchBy::Words => is_recent,
            MatchBy::Text => record.poll + 1 == self.number,
            MatchBy::Link if has_own_guid => agree(&print.title, &old.title) && is_recent,
            MatchBy::Link => words_agree || (print.date.is_some() && print.date == old.date),
        };
        Ok(is_same.then_some(id))
    }

    /// Whether another item of this poll has the same content.
    fn is_repeat(&self, print: &Fingerprint) -> Result<bool> {
        for by in [MatchBy::Guid, MatchBy::Whole, MatchBy::Words] {
            if let Some((_, record)) = find(print, by)?.filter(|(id, _)| self.claimed.contains(id))
                && (record.print == *print
                    || (by != MatchBy::Guid && !print.is_blank() && self.is_close(print, &record)))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the item came within the window of the stored one: by their dates, else by when that was last seen.
    fn is_close(&self, print: &Fingerprint, record: &Record) -> bool {
        let distance = match (print.date, record.print.date) {
            (Some(new), Some(old)) => new.millis().abs_diff(old.millis()),
            // It was in the feed until this change.
            _ if record.poll + 1 >= self.number => 0,
            _ => self.now.millis().abs_diff(record.seen.millis()),
        };
        distance < self.window_ms
    }

    fn claim(&mut self, id: String, print: &Fingerprint) -> Result<String> {
        let record = Record { print: print.clone(), poll: self.number, seen: self.now };
        ledger::save(&id, &record)?;
        self.claimed.insert(id.clone());
        Ok(id)
    }
}

fn find(print: &Fingerprint, by: MatchBy) -> Result<Option<(String, Record)>> {
    print.key(by).map_or(Ok(None), |key| ledger::find(&key))
}

fn trusted_key(print: &Fingerprint, by: MatchBy) -> Result<Option<String>> {
    let Some(key) = print.key(by) else { return Ok(None) };
    Ok((!ledger::is_shared(&key)?).then_some(key))
}

fn mark_shared_keys(prints: &[Fingerprint]) -> Result<()> {
    let mut holders = HashMap::new();
    for print in prints {
        let whole = print.key(MatchBy::Whole);
        for key in
            [MatchBy::Guid, MatchBy::Link, MatchBy::Heading, MatchBy::Text].into_iter().filter_map(|by| print.key(by))
        {
            if *holders.entry(key.clone()).or_insert_with(|| whole.clone()) != whole {
                ledger::mark_shared(&key)?;
            }
        }
    }
    Ok(())
}

/// How many items of the last poll returned with the same text and a new id. It is 0 if any item returned unchanged.
fn count_renamed(prints: &[Fingerprint], last_poll: u64) -> Result<usize> {
    let mut renamed = 0;
    for print in prints {
        if find(print, if print.guid.is_some() { MatchBy::Guid } else { MatchBy::Whole })?.is_some() {
            return Ok(0);
        }
        renamed += usize::from(find(print, MatchBy::Words)?.is_some_and(|(_, record)| record.poll == last_poll));
    }
    Ok(renamed)
}

/// From the guid if it is the item's own, else the link, else title and date, else all of it.
fn new_id(feed_id: &str, print: &Fingerprint) -> Result<String> {
    let mut key = None;
    for by in [MatchBy::Guid, MatchBy::Link, MatchBy::Heading, MatchBy::Whole] {
        key = key.or(trusted_key(print, by)?);
    }
    let mut id = content_id([feed_id, &key.unwrap_or_default()]);
    while ledger::record(&id)?.is_some() {
        id = content_id([id, print.key(MatchBy::Whole).unwrap_or_default()]);
    }
    Ok(id)
}
