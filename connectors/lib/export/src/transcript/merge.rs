//! Finds the messages of an export among those of earlier ones, minute by minute.
//!
//! There are no ids, and two exports differ in more than their length: a sender has the name that the device knew that
//! day, only some systems write seconds, and a history can start in the middle of a minute. So a message is its minute
//! and its text, and the same words said twice are told apart by sender where that fits, else by order.
//!
//! An id is `<minute>-<fingerprint>-<occurrence>`, with the fingerprint of the words that the message first had.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use autorag_chat::{ExportHistory, Message};
use autorag_sdk::{Result, Timestamp};
use jiff::{SignedDuration, civil::DateTime, tz::TimeZone};

use super::{FINGERPRINT_DIGITS, TranscriptMessage};
use crate::instant;

const MINUTE_FORMAT: &str = "%Y%m%d%H%M";
const MINUTE_DIGITS: usize = 12;

/// Stands before the fingerprint of a message that was first seen edited, whose earlier words are unknown.
const EDITED_MARK: &str = "x";

/// How many messages an edited one is compared with, so that a flood in one minute does not take quadratic time.
const MAX_CANDIDATES: usize = 64;

/// For each message of an export, the known one that it repeats.
type Matches = Vec<Option<usize>>;

pub struct Merger {
    zone: TimeZone,
    stand_ins: &'static [&'static str],
    /// By message id, the sender's name before this sync changed it. Reading an old export again restores an old name,
    /// and the newer export that follows must still match its messages.
    former_senders: HashMap<String, String>,
}

impl Merger {
    pub fn new(zone: TimeZone, stand_ins: &'static [&'static str]) -> Self {
        Self { zone, stand_ins, former_senders: HashMap::new() }
    }

    pub fn merge(&mut self, history: &mut ExportHistory, day: Vec<TranscriptMessage>) -> Result<()> {
        let mut minutes: BTreeMap<DateTime, Vec<TranscriptMessage>> = BTreeMap::new();
        let speakers: BTreeSet<String> = day.iter().map(|said| said.sender.clone()).collect();
        for mut said in day {
            said.time = self.known_time(history, &said)?.unwrap_or(said.time);
            minutes.entry(said.time.with().second(0).build()?).or_default().push(said);
        }
        for (minute, said) in minutes {
            let (start, prefix) = (instant(&self.zone, minute), minute.strftime(MINUTE_FORMAT).to_string());
            let mut known = history.with_id_prefix(start, &prefix)?;
            known.sort_by_key(|message| message.sequence);
            let has_purged_edit = history.has_purged(start, &format!("{prefix}-{EDITED_MARK}"))?;
            let mut fresh = Vec::new();
            for TranscriptMessage { time, sender, text, fingerprint, is_edited } in said {
                let id = format!("{prefix}-{}{fingerprint}", if is_edited { EDITED_MARK } else { "" });
                // A purge also erases the sender, so a message with the same text in that minute may be the purged one.
                // If either message was edited, so may a message with any text.
                if !has_purged_edit && !history.has_purged(start, if is_edited { &prefix } else { &id })? {
                    let time = Timestamp::from_millis(start.millis() + 1000 * i64::from(time.second()));
                    fresh.push(Message::new(id, time, sender, text).edited(Some(time).filter(|_| is_edited)));
                }
            }
            let mut matches = self.pair(&known, &fresh, &speakers);
            pair_edits(&known, &fresh, &mut matches);
            history.add(self.merge_minute(known, fresh, matches))?;
        }
        Ok(())
    }

    /// The time in the next or the last minute at which the message is stored, if it is. WhatsApp on iOS rounds the same
    /// message to one second in one export, and to the next in another.
    fn known_time(&self, history: &mut ExportHistory, said: &TranscriptMessage) -> Result<Option<DateTime>> {
        let other = match said.time.second() {
            0 => said.time.saturating_sub(SignedDuration::from_secs(1)),
            59 => said.time.saturating_add(SignedDuration::from_secs(1)),
            _ => return Ok(None),
        };
        let id_at = |time: DateTime| format!("{}-{}", time.strftime(MINUTE_FORMAT), said.fingerprint);
        let (other_id, other_instant) = (id_at(other), instant(&self.zone, other));
        let is_same = |known: &Message| known.time == other_instant && known.author == said.sender;
        let is_there = history.with_id_prefix(other_instant, &other_id)?.iter().any(is_same)
            || history.has_purged(other_instant, &other_id)?;
        if is_there && history.with_id_prefix(instant(&self.zone, said.time), &id_at(said.time))?.is_empty() {
            return Ok(Some(other));
        }
        Ok(None)
    }

    /// Merges one minute's stored and new messages, each once and in order. The ids in `fresh` do not have their
    /// occurrence count yet.
    fn merge_minute(&mut self, mut known: Vec<Message>, fresh: Vec<Message>, matches: Matches) -> Vec<Message> {
        let mut occurrences: HashMap<String, usize> = HashMap::new();
        for message in &known {
            *occurrences.entry(stem(message).to_owned()).or_default() += 1;
        }
        // A new message goes after the known one that it follows, else before the first that it precedes, else last.
        let mut slot = matches.iter().flatten().next().copied().unwrap_or(known.len());
        let mut added = Vec::new();
        for (mut message, matched) in fresh.into_iter().zip(matches) {
            if let Some(index) = matched {
                slot = index + 1;
                self.update(&mut known[index], message);
            } else {
                let count = occurrences.entry(message.id.clone()).or_default();
                *count += 1;
                message.id = format!("{}-{count}", message.id);
                added.push((slot, message));
            }
        }
        added.extend(known.into_iter().enumerate());
        added.sort_by_key(|(slot, _)| *slot);
        let mut latest = Timestamp::from_millis(i64::MIN);
        let woven = added.into_iter().zip(0..).map(|((_, mut message), sequence)| {
            // A message without seconds must not jump ahead of one with them.
            latest = latest.max(message.time);
            message.time = latest;
            message.sequence(sequence)
        });
        woven.collect()
    }

    fn update(&mut self, known: &mut Message, fresh: Message) {
        known.time = known.time.max(fresh.time);
        // Only an export with media names the file before its caption.
        let says_more = known.edited.is_none() && fresh.text.ends_with(&known.text);
        if fresh.edited.is_some() || says_more {
            known.text = fresh.text;
            known.edited = known.edited.max(fresh.edited);
        }
        if !self.stand_ins.contains(&fresh.author.as_str()) && known.author != fresh.author {
            let before = std::mem::replace(&mut known.author, fresh.author);
            self.former_senders.entry(known.id.clone()).or_insert(before);
        }
    }

    /// Pairs messages by their words. `speakers` are all who spoke that day in the fresh export.
    fn pair(&self, known: &[Message], fresh: &[Message], speakers: &BTreeSet<String>) -> Matches {
        let senders: BTreeSet<&String> = fresh.iter().map(|message| &message.author).collect();
        let mut by_sender: HashMap<(&str, &str), VecDeque<usize>> = HashMap::new();
        for (index, message) in known.iter().enumerate() {
            let former = self.former_senders.get(&message.id).filter(|former| senders.contains(former));
            by_sender.entry((words(stem(message)), former.unwrap_or(&message.author))).or_default().push_back(index);
        }
        let mut matches: Matches =
            fresh.iter().map(|it| by_sender.get_mut(&(words(&it.id), it.author.as_str()))?.pop_front()).collect();

        // The same words from another sender are the same message only in the same place between those already paired.
        let mut by_text: HashMap<&str, BTreeSet<usize>> = HashMap::new();
        for ((words, sender), unpaired) in by_sender {
            // A sender who still appears under that name has not been renamed.
            if self.stand_ins.contains(&sender) || !speakers.contains(sender) {
                by_text.entry(words).or_default().extend(unpaired);
            }
        }
        let (mut floor, mut messages) = (0, fresh.iter());
        for stretch in matches.split_inclusive_mut(Option::is_some) {
            let ceiling = stretch.last().copied().flatten().unwrap_or(known.len());
            for (matched, message) in stretch.iter_mut().zip(&mut messages) {
                if let (None, Some(unpaired)) = (*matched, by_text.get_mut(words(&message.id))) {
                    *matched = unpaired.range(floor..).next().copied().filter(|index| *index < ceiling);
                    matched.iter().for_each(|index| _ = unpaired.remove(index));
                }
                floor = matched.map_or(floor, |index| index + 1);
            }
        }
        matches
    }
}

/// Pairs the remaining messages where either side was edited: by equal text, or else by sender and position.
fn pair_edits(known: &[Message], fresh: &[Message], matches: &mut Matches) {
    if known.iter().chain(fresh).all(|message| message.edited.is_none()) {
        return;
    }
    let mut unpaired: BTreeSet<usize> = (0..known.len()).collect();
    matches.iter().flatten().for_each(|index| _ = unpaired.remove(index));
    // The known message that each follows. An export may start in the middle of a minute, so pairs are made from its end.
    let floors = matches.iter().scan(0, |floor, matched| Some(std::mem::replace(floor, matched.unwrap_or(*floor))));
    let floors: Vec<usize> = floors.collect();
    let mut ceiling = known.len();
    for ((matched, message), floor) in matches.iter_mut().zip(fresh).zip(floors).rev() {
        if matched.is_none() {
            let candidates = unpaired.range(floor.min(ceiling)..ceiling).rev().take(MAX_CANDIDATES).copied();
            let has_same_words = |index: &usize| known[*index].text == message.text;
            let is_other_version = |index: &usize| {
                known[*index].author == message.author
                    && known[*index].edited.or(message.edited).is_some()
                    && could_be_same_time(known[*index].time, message.time)
            };
            *matched = candidates.clone().find(has_same_words).or_else(|| candidates.clone().find(is_other_version));
            matched.iter().for_each(|index| _ = unpaired.remove(index));
        }
        ceiling = matched.unwrap_or(ceiling);
    }
}

/// A time on the full minute may come from a system that writes no seconds.
fn could_be_same_time(left: Timestamp, right: Timestamp) -> bool {
    left.millis().abs_diff(right.millis()) <= 1000 || left.millis() % 60_000 == 0 || right.millis() % 60_000 == 0
}

/// When a stored message was sent, if its device's clock ran in `zone`.
pub fn time_in(zone: &TimeZone, id: &str, time: Timestamp) -> Timestamp {
    let minute = id.get(..MINUTE_DIGITS).and_then(|digits| DateTime::strptime(MINUTE_FORMAT, digits).ok());
    let seconds = time.millis().rem_euclid(60_000);
    minute.map_or(time, |minute| Timestamp::from_millis(instant(zone, minute).millis() + seconds))
}

/// A stored id without its occurrence count.
fn stem(message: &Message) -> &str {
    message.id.rsplit_once('-').map_or(&message.id, |(stem, _)| stem)
}

/// The fingerprint in such a stem.
fn words(stem: &str) -> &str {
    stem.get(stem.len().saturating_sub(FINGERPRINT_DIGITS)..).unwrap_or(stem)
}
