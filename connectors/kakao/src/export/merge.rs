//! Finds the messages of an export among those of earlier ones, minute by minute.
//!
//! There are no ids, and two exports differ in more than their length: a sender has the name that the device knew that
//! day, only macOS writes seconds, and a history can start in the middle of a minute. So a message is its minute and
//! its text, and the same words said twice are told apart by sender where that fits, else by order.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use autorag_chat::{ExportHistory, Message};
use autorag_sdk::{Result, Timestamp, content_id};
use jiff::{civil::DateTime, tz::TimeZone};
use unicode_normalization::UnicodeNormalization;

use super::file::Said;

const MINUTE_FORMAT: &str = "%Y%m%d%H%M";
const MINUTE_DIGITS: usize = 12;

/// What the app writes for its own user and for someone who has left. Any real name is better.
const STAND_INS: [&str; 5] = ["회원님", "you", "(알 수 없음)", "(알수없음)", "(Unknown)"];

/// The placeholders for media, in English and in Korean.
const PLACEHOLDERS: [(&str, &str); 4] =
    [("Photo", "사진"), ("Video", "동영상"), ("Emoticon", "이모티콘"), ("Emoticons", "이모티콘")];

/// By message id, the sender before this sync renamed them. An old export that is read again brings back an old name,
/// and the newer one after it must still know its messages.
pub type FormerSenders = HashMap<String, String>;

pub fn merge(history: &mut ExportHistory, former: &mut FormerSenders, zone: &TimeZone, day: Vec<Said>) -> Result<()> {
    let mut minutes: BTreeMap<DateTime, Vec<Said>> = BTreeMap::new();
    let speakers: BTreeSet<String> = day.iter().map(|said| said.sender.clone()).collect();
    for said in day {
        minutes.entry(said.time.with().second(0).build()?).or_default().push(said);
    }
    for (minute, said) in minutes {
        let (start, prefix) = (instant(zone, minute), minute.strftime(MINUTE_FORMAT).to_string());
        let mut known = history.with_id_prefix(start, &prefix)?;
        known.sort_by_key(|message| message.sequence);
        let mut fresh = Vec::new();
        for said in said {
            let id = format!("{prefix}-{}", fingerprint(&said.text));
            // A purge takes the sender too, so the same words in that minute cannot be told from the purged ones.
            if !history.has_purged(start, &id)? {
                let time = Timestamp::from_millis(start.millis() + 1000 * i64::from(said.time.second()));
                fresh.push(Message::new(id, time, said.sender, said.text));
            }
        }
        let twins = pair(&known, &fresh, former, &speakers);
        history.add(weave(known, fresh, twins, former))?;
    }
    Ok(())
}

/// When a stored message was sent, if its device's clock ran in `zone`.
pub fn time_in(zone: &TimeZone, id: &str, time: Timestamp) -> Timestamp {
    let minute = id.get(..MINUTE_DIGITS).and_then(|digits| DateTime::strptime(MINUTE_FORMAT, digits).ok());
    let seconds = time.millis().rem_euclid(60_000);
    minute.map_or(time, |minute| Timestamp::from_millis(instant(zone, minute).millis() + seconds))
}

/// One minute's messages from both, each once and in order. The ids of `fresh` still lack their occurrence count.
fn weave(
    mut known: Vec<Message>,
    fresh: Vec<Message>,
    twins: Vec<Option<usize>>,
    former: &mut FormerSenders,
) -> Vec<Message> {
    let mut occurrences: HashMap<String, usize> = HashMap::new();
    for message in &known {
        *occurrences.entry(stem(message).to_owned()).or_default() += 1;
    }
    // A new message goes after the known one that it follows, else before the first that it precedes, else last.
    let mut slot = twins.iter().flatten().next().copied().unwrap_or(known.len());
    let mut added = Vec::new();
    for (mut message, twin) in fresh.into_iter().zip(twins) {
        if let Some(index) = twin {
            slot = index + 1;
            known[index].time = known[index].time.max(message.time);
            if !STAND_INS.contains(&message.author.as_str()) && known[index].author != message.author {
                let before = std::mem::replace(&mut known[index].author, message.author);
                former.entry(known[index].id.clone()).or_insert(before);
            }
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

/// For each fresh message, the known one that it repeats. `speakers` are all who spoke that day in the fresh export.
fn pair(
    known: &[Message],
    fresh: &[Message],
    former: &FormerSenders,
    speakers: &BTreeSet<String>,
) -> Vec<Option<usize>> {
    let senders: BTreeSet<&String> = fresh.iter().map(|message| &message.author).collect();
    let mut by_sender: HashMap<(&str, &str), VecDeque<usize>> = HashMap::new();
    for (index, message) in known.iter().enumerate() {
        let sender = former.get(&message.id).filter(|former| senders.contains(former)).unwrap_or(&message.author);
        by_sender.entry((stem(message), sender)).or_default().push_back(index);
    }
    let mut twins: Vec<Option<usize>> =
        fresh.iter().map(|message| by_sender.get_mut(&(&message.id, &message.author))?.pop_front()).collect();

    // The same words from another sender are the same message only in the same place between those already paired.
    let mut by_text: HashMap<&str, BTreeSet<usize>> = HashMap::new();
    for ((stem, sender), unpaired) in by_sender {
        // Whoever still speaks under that name has not been renamed.
        if STAND_INS.contains(&sender) || !speakers.contains(sender) {
            by_text.entry(stem).or_default().extend(unpaired);
        }
    }
    let (mut floor, mut messages) = (0, fresh.iter());
    for stretch in twins.split_inclusive_mut(Option::is_some) {
        let ceiling = stretch.last().copied().flatten().unwrap_or(known.len());
        for (twin, message) in stretch.iter_mut().zip(&mut messages) {
            if let (None, Some(unpaired)) = (*twin, by_text.get_mut(message.id.as_str())) {
                *twin = unpaired.range(floor..).next().copied().filter(|index| *index < ceiling);
                twin.iter().for_each(|index| _ = unpaired.remove(index));
            }
            floor = twin.map_or(floor, |index| index + 1);
        }
    }
    twins
}

/// A stored id without its occurrence count.
fn stem(message: &Message) -> &str {
    message.id.rsplit_once('-').map_or(&message.id, |(stem, _)| stem)
}

/// A hash of a message's words, the same on every device.
pub fn fingerprint(text: &str) -> String {
    let text = PLACEHOLDERS.iter().find(|(english, _)| *english == text).map_or(text, |(_, korean)| korean);
    let mut id = content_id([text.nfc().filter(|character| !character.is_whitespace()).collect::<String>()]);
    id.truncate(12);
    id
}

fn instant(zone: &TimeZone, minute: DateTime) -> Timestamp {
    // Only the last hours of the year 9999 have no instant.
    Timestamp::from_millis(zone.to_timestamp(minute).unwrap_or(jiff::Timestamp::MAX).as_millisecond())
}
