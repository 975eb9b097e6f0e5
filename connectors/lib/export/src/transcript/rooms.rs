//! Every room that an export was ever of, and which of them a new file belongs to.
//!
//! A name alone does not tell: KakaoTalk adds a group's member count to it, people rename rooms and contacts, and two
//! rooms may share one. So a room keeps the id that it first had, and each name counts for the config and for denials.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Result, state};
use serde::{Deserialize, Serialize};

use super::sample::{DaySamples, Overlap, Sample};

const KEY: &str = "export-rooms";

pub struct Rooms {
    pub by_id: BTreeMap<String, Room>,
    /// Rooms by the first message of each day, so that a file is compared with only a few rooms. It is built when the
    /// first new file arrives.
    by_opening: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Room {
    /// What its latest export calls it, without a member count.
    pub name: String,
    /// When that export was made.
    named_at: Option<String>,
    /// Each name that it has had, with and without counts.
    pub names: BTreeSet<String>,
    /// Whether a title of it had a member count. It is unknown until a file of it has been seen.
    pub has_count: Option<bool>,
    /// The first messages of each day.
    openings: DaySamples,
    /// The last messages of each export.
    endings: DaySamples,
}

/// What a file calls its room.
pub struct Title {
    /// The name as the file has it.
    pub whole: String,
    /// Without the member count, if it has one.
    pub name: String,
    /// When the export was made, in a form that sorts.
    pub saved: Option<String>,
    /// The app did not give this name, so other rooms' files may well have it too.
    pub is_guess: bool,
}

impl Rooms {
    pub fn load() -> Result<Self> {
        Ok(Self { by_id: state::get(KEY)?.unwrap_or_default(), by_opening: BTreeMap::new() })
    }

    pub fn save(&self) -> Result<()> {
        state::set(KEY, &self.by_id)
    }

    /// Records a new file and returns its room's id.
    pub fn add(&mut self, title: Title, sample: Sample) -> String {
        let mut matches: Vec<(usize, bool, String)> = Vec::new();
        if self.by_opening.is_empty() {
            self.by_id.iter().for_each(|(id, room)| index(&mut self.by_opening, id, &room.openings));
        }
        let alike: BTreeSet<&String> =
            first_messages(&sample.days).filter_map(|it| self.by_opening.get(&it)).flatten().collect();
        for (id, room) in self.by_id.iter().filter(|(id, room)| alike.contains(id) || room.is_or_was_called(&title)) {
            let overlap = sample.overlap(&room.openings, &room.endings);
            if room.is_named_by(&title, &overlap) || overlap.proves_same() {
                matches.push((overlap.same_days, room.names.contains(&title.whole), id.clone()));
            }
        }
        matches.sort();
        let id = matches.last().map_or_else(|| self.unused_id(&title.name), |(.., id)| id.clone());

        // Older stores have a separate room for each member count. These rooms share all their names.
        let mut same = vec![id.clone()];
        same.extend(matches.into_iter().map(|(.., id)| id).filter(|id| self.by_id[id].has_count.is_none()));
        let known = same.iter().filter_map(|id| self.by_id.get(id)).flat_map(|room| &room.names);
        let names: BTreeSet<String> = known.chain([&title.whole, &title.name]).cloned().collect();
        for id in same {
            let room = self.by_id.entry(id).or_default();
            room.names.clone_from(&names);
            room.has_count = room.has_count.max(Some(title.whole != title.name));
            if title.is_guess {
                if room.name.is_empty() {
                    room.name.clone_from(&title.name);
                }
            } else if title.saved >= room.named_at {
                room.name.clone_from(&title.name);
                room.named_at.clone_from(&title.saved);
            }
        }
        index(&mut self.by_opening, &id, &sample.days);
        let room = self.by_id.entry(id.clone()).or_default();
        sample.add_to(&mut room.openings, &mut room.endings);
        id
    }

    fn unused_id(&self, name: &str) -> String {
        let (mut id, mut number) = (name.to_owned(), 1);
        while self.by_id.contains_key(&id) {
            number += 1;
            id = format!("{name} ({number})");
        }
        id
    }
}

impl Room {
    fn is_called(&self, title: &Title) -> bool {
        let may_be_a_count = self.has_count.is_none() && title.whole != title.name;
        self.name == title.name || may_be_a_count && without_number(&self.name) == Some(&title.name)
    }

    fn is_or_was_called(&self, title: &Title) -> bool {
        self.is_called(title) || self.names.contains(&title.name)
    }

    fn is_named_by(&self, title: &Title, overlap: &Overlap) -> bool {
        let stem = |name| without_number(name).unwrap_or(name);
        if self.is_called(title) && !title.is_guess {
            return !overlap.proves_other();
        }
        // Another room may have a guessed or a former name, and a number may be part of a name, so these need a day in
        // common.
        overlap.is_mostly_same() && (self.names.contains(&title.name) || stem(&self.name) == stem(&title.name))
    }
}

/// A name that ends in what could be a member count, without it.
pub fn without_number(name: &str) -> Option<&str> {
    let (rest, number) = name.rsplit_once(' ')?;
    Some(rest).filter(|_| !number.starts_with(['0', '+']) && number.parse::<u16>().is_ok())
}

fn index(by_opening: &mut BTreeMap<String, BTreeSet<String>>, room: &str, openings: &DaySamples) {
    for message in first_messages(openings) {
        by_opening.entry(message).or_default().insert(room.to_owned());
    }
}

fn first_messages(openings: &DaySamples) -> impl Iterator<Item = String> {
    openings.iter().filter_map(|(date, marks)| Some(format!("{date}{}", marks.first()?)))
}
