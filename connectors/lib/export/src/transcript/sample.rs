//! Samples the first messages of each day. Exports have no ids, so matching samples are how two exports are known to be
//! of the same room.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::DateTime;

use super::Transcript;

const MESSAGES_PER_DAY: usize = 8;

/// Two people can exchange the same greeting in two rooms, so fewer matching messages prove nothing.
const MIN_MATCHING_MESSAGES: usize = 3;

/// An export may begin and end in the middle of a day, so two days may differ between exports of one room.
const MIN_DIFFERING_DAYS: usize = 3;

/// By day, the minute and a short hash of some of its messages.
pub(super) type DaySamples = BTreeMap<String, Vec<String>>;

/// What the plan knows of a file.
#[derive(Default)]
pub struct Sample {
    /// The marks of all its messages.
    pub(super) days: DaySamples,
    /// The time of its last message.
    pub end: Option<DateTime>,
    /// Everyone who speaks in it.
    pub senders: BTreeSet<String>,
    /// By day, how many messages its first sender sent before anyone else spoke.
    monologues: BTreeMap<String, usize>,
}

/// How a file compares with a room, on the days that both have.
#[derive(Default)]
pub(super) struct Overlap {
    pub same_days: usize,
    other_days: usize,
    same_messages: usize,
    has_dialogue: bool,
}

impl Sample {
    /// Reads a transcript to its end. Damage is left for the sync to report.
    pub fn of(transcript: &mut impl Transcript) -> Self {
        let mut sample = Self::default();
        while let Ok(day) = transcript.next_day()
            && let Some(first) = day.first()
        {
            let date = first.time.strftime("%Y%m%d").to_string();
            if !sample.days.contains_key(&date) {
                let marks = day.iter().map(|said| format!("{}-{}", said.time.strftime("%H%M"), &said.fingerprint[..4]));
                sample.days.insert(date.clone(), marks.collect());
                sample.monologues.insert(date, day.iter().take_while(|said| said.sender == first.sender).count());
            }
            sample.end = day.last().map(|last| last.time);
            sample.senders.extend(day.into_iter().map(|said| said.sender));
        }
        sample
    }

    /// Compares it with how a room's days begin, and how its exports end.
    pub(super) fn overlap(&self, openings: &DaySamples, endings: &DaySamples) -> Overlap {
        let mut overlap = Overlap::default();
        for (date, own) in &self.days {
            let Some(known) = openings.get(date) else { continue };
            if own.starts_with(known) || known.starts_with(own) {
                let length = own.len().min(known.len());
                overlap.same_days += 1;
                overlap.same_messages += length;
                overlap.has_dialogue |= self.monologues[date] < length;
                continue;
            }
            // Either export may start in the middle of this day.
            let known: Vec<&String> = known.iter().chain(endings.get(date).into_iter().flatten()).collect();
            let do_ends_meet = known.contains(&&own[0]) || own.last() == known.first().copied();
            if do_ends_meet || own.iter().filter(|mark| known.contains(mark)).count() >= 2 {
                overlap.same_days += 1;
            } else {
                overlap.other_days += 1;
            }
        }
        overlap
    }

    /// Adds what it knows to a room's openings and endings.
    pub(super) fn add_to(self, openings: &mut DaySamples, endings: &mut DaySamples) {
        if let Some((date, last_day)) = self.days.last_key_value() {
            endings.insert(date.clone(), last_day[last_day.len().saturating_sub(MESSAGES_PER_DAY)..].to_vec());
        }
        for (date, mut own) in self.days {
            own.truncate(MESSAGES_PER_DAY);
            let known = openings.entry(date).or_default();
            if own.starts_with(known) || own.first() < known.first() {
                *known = own;
            }
        }
    }
}

impl Overlap {
    /// Whether the samples prove that it is the same room, whatever the names. One person's announcement to several
    /// rooms is not proof.
    pub fn proves_same(&self) -> bool {
        self.has_dialogue && self.same_messages >= MIN_MATCHING_MESSAGES && self.is_mostly_same()
    }

    pub fn is_mostly_same(&self) -> bool {
        self.same_days > self.other_days
    }

    /// Whether they are two rooms, even under one name.
    pub fn proves_other(&self) -> bool {
        self.same_days == 0 && self.other_days >= MIN_DIFFERING_DAYS
    }
}
