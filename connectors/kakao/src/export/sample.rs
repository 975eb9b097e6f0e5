//! How each day of a room begins. Exports have no ids, so that is what shows two of them to be of one room.

use std::collections::{BTreeMap, BTreeSet};

use autorag_archive::Entry;
use autorag_sdk::Result;

use super::{
    file::{Export, Heading},
    merge::fingerprint,
};

const MESSAGES_PER_DAY: usize = 8;

/// The plan reads no more of a file, so a huge one neither slows it nor fills its memory.
const SAMPLED_BYTES: u64 = 16 << 20;

/// Two people can trade the same greeting in two rooms, so a shorter exchange proves nothing.
const TELLING_MESSAGES: usize = 3;

/// An export may begin and end in the middle of a day, so two days may differ between exports of one room.
const TELLING_DAYS: usize = 3;

/// By day, the minute and a short hash of each of its first messages.
pub type Openings = BTreeMap<String, Vec<String>>;

/// What the plan knows of a file.
pub struct Sample {
    pub heading: Heading,
    pub openings: Openings,
    pub senders: BTreeSet<String>,
    /// By day, how many messages its first sender sent before anyone else spoke.
    monologues: BTreeMap<String, usize>,
}

/// How a file compares with a room, on the days that both have.
#[derive(Default)]
pub struct Overlap {
    pub same_days: usize,
    other_days: usize,
    same_messages: usize,
    has_dialogue: bool,
}

impl Sample {
    /// The sample, or `None` for a file that is no export. Damage further down is left for the sync to report.
    pub fn of(entry: &Entry) -> Result<Option<Self>> {
        let Some(mut export) = Export::open(entry, SAMPLED_BYTES)? else { return Ok(None) };
        let (mut openings, mut senders, mut monologues) = (Openings::new(), BTreeSet::new(), BTreeMap::new());
        while let Ok(day) = export.next_day()
            && let Some(first) = day.first()
        {
            let date = first.time.strftime("%Y%m%d").to_string();
            if !openings.contains_key(&date) {
                let start = day.iter().take(MESSAGES_PER_DAY);
                let marks =
                    start.map(|said| format!("{}-{}", said.time.strftime("%H%M"), &fingerprint(&said.text)[..4]));
                openings.insert(date.clone(), marks.collect());
                monologues.insert(date, day.iter().take_while(|said| said.sender == first.sender).count());
            }
            senders.extend(day.into_iter().map(|said| said.sender));
        }
        Ok(Some(Self { heading: export.heading, openings, senders, monologues }))
    }

    pub fn overlap(&self, room: &Openings) -> Overlap {
        let mut overlap = Overlap::default();
        for (date, own) in &self.openings {
            let Some(known) = room.get(date) else { continue };
            if own.starts_with(known) || known.starts_with(own) {
                let length = own.len().min(known.len());
                overlap.same_days += 1;
                overlap.same_messages += length;
                overlap.has_dialogue |= self.monologues[date] < length;
            } else {
                overlap.other_days += 1;
            }
        }
        overlap
    }

    /// Adds what it knows to a room's openings.
    pub fn add_to(self, room: &mut Openings) {
        for (date, own) in self.openings {
            let known = room.entry(date).or_default();
            if own.starts_with(known) || own.first() < known.first() {
                *known = own;
            }
        }
    }
}

impl Overlap {
    /// Whether it is one room, whatever the names. One person's announcement to several rooms does not show that.
    pub fn proves_same(&self) -> bool {
        self.has_dialogue && self.same_messages >= TELLING_MESSAGES && self.is_mostly_same()
    }

    pub fn is_mostly_same(&self) -> bool {
        self.same_days > self.other_days
    }

    /// Whether they are two rooms, even under one name.
    pub fn proves_other(&self) -> bool {
        self.same_days == 0 && self.other_days >= TELLING_DAYS
    }
}
