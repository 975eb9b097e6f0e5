//! Finds the exports, and groups their files by room.

use std::collections::{BTreeMap, BTreeSet};

use autorag_archive::{Entry, ExportPath};
use autorag_chat::exports_hold_all_of;
use autorag_sdk::{Error, ErrorKind, Partition, Plan, Result, content_id, report, retention, state};
use serde::{Deserialize, Serialize};

use super::{
    File, Job,
    name::{self, without_number},
    open,
    rooms::{Rooms, Title},
    sample::Sample,
};
use crate::config::Config;

const PARTITION_PREFIX: &str = "export/";

/// What each file is, by a hash of its path and version, so that an unchanged file is not opened.
const FILES_KEY: &str = "export-files";
type Files = BTreeMap<String, Option<Known>>;

#[derive(Clone, Serialize, Deserialize)]
struct Known {
    room: String,
    saved: Option<String>,
}

pub fn plan(config: &Config, exports: &ExportPath, known: &[String]) -> Result<Plan> {
    let mut rooms = Rooms::load()?;
    let mut files = find(exports, &mut rooms)?;
    rooms.save()?;

    // An entry with a count that no export has had, such as `가족 4`, means the group of that name.
    let names: BTreeSet<&str> = rooms.by_id.values().flat_map(|room| &room.names).map(String::as_str).collect();
    let entries = config.entries();
    let counted: Vec<&str> = entries.iter().map(String::as_str).filter(|entry| !names.contains(entry)).collect();
    let mut known_as: BTreeMap<&String, Vec<&str>> = BTreeMap::new();
    for (id, room) in &rooms.by_id {
        let is_its_own = |entry: &&str| room.has_count == Some(true) && without_number(entry) == Some(&room.name);
        let names = room.names.iter().chain([id]).map(String::as_str);
        known_as.insert(id, names.chain(counted.iter().copied().filter(is_its_own)).collect());
    }
    let has_typo = config.report_unmatched(known_as.values().flatten().copied());

    let mut partitions = Vec::new();
    let mut gone: Vec<String> = known.iter().filter(|id| !id.starts_with(PARTITION_PREFIX)).cloned().collect();
    for (id, room) in &rooms.by_id {
        let partition = Partition::new(format!("{PARTITION_PREFIX}{id}")).name(&room.name);
        let mut files = files.remove(id).unwrap_or_default();
        let is_known = known.contains(&partition.id);
        if config.selects(&known_as[id]) {
            // A room that no export has any more stays listed, since the index has the only copy.
            if is_known || !files.is_empty() {
                // The file that is read last names the senders.
                files.sort_by(|left, right| left.saved.cmp(&right.saved));
                let size = files.iter().map(|file| file.size).sum();
                let names = known_as[id].iter().map(|name| (*name).to_owned()).collect();
                partitions.push(partition.size(size).data(&Job { id: id.clone(), names, files })?);
            }
        } else if is_known && (!has_typo || config.excludes(&known_as[id])) {
            if exports_hold_all_of(&partition.id, files.iter().map(File::origin))? {
                retention::release([&partition.id]);
            }
            gone.push(partition.id);
        }
    }
    Ok(Plan::new(partitions).gone(gone))
}

/// The files of each room, by its id.
fn find(exports: &ExportPath, rooms: &mut Rooms) -> Result<BTreeMap<String, Vec<File>>> {
    let mut remembered: Files = state::get(FILES_KEY)?.unwrap_or_default();
    let (mut seen, mut failures) = (Files::new(), Vec::new());
    let mut files: BTreeMap<String, Vec<File>> = BTreeMap::new();
    for root in exports.paths() {
        let Ok(archive) = open(root).map_err(|error| failures.push((root.clone(), error))) else { continue };
        failures.extend(archive.unreadable().iter().cloned());
        for entry in archive.entries() {
            let key = content_id([root, &entry.path, &entry.version]);
            let is_alone = archive.entries().len() == 1;
            let known = match remembered.remove(&key) {
                Some(known) => Ok(known),
                None if is_alone || may_be_a_chat(entry) => identify(root, entry, rooms),
                None => Ok(None),
            };
            let Ok(known) = known.map_err(|error| failures.push((entry.path.clone(), error))) else { continue };
            seen.insert(key, known.clone());
            let Some(Known { room, saved }) = known else {
                report::log(format_args!("{} is not a chat export", entry.path));
                report::ignored("not-an-export", 1);
                continue;
            };
            let (path, version) = (entry.path.clone(), entry.version.clone());
            files.entry(room).or_default().push(File { root: root.clone(), path, version, size: entry.size, saved });
        }
    }
    state::set(FILES_KEY, &seen)?;
    if files.is_empty() {
        let nothing = Error::new(ErrorKind::NotFound, "no file starts as a chat export does").reason("no-export");
        return Err(failures.into_iter().next().map_or(nothing, |(_, error)| error));
    }
    failures.iter().for_each(|(path, error)| report::failed(path, error));
    Ok(files)
}

fn identify(root: &str, entry: &Entry, rooms: &mut Rooms) -> Result<Option<Known>> {
    let Some(sample) = Sample::of(entry)? else { return Ok(None) };
    let heading = &sample.heading;
    let saved = heading.saved.clone().or_else(|| entry.modified.map(|time| time.to_string()));
    // Only Android counts members. A chat between two is called after the other person, whose name may end in a number.
    let has_count = heading.room.as_ref().is_some_and(|title| {
        heading.is_of_group || !heading.is_from_windows && sample.senders.len() > 1 && !sample.senders.contains(title)
    });
    let whole = heading.room.clone().unwrap_or_else(|| name::in_path(root, entry));
    let name = without_number(&whole).filter(|_| has_count).unwrap_or(&whole).to_owned();
    Ok(Some(Known { room: rooms.add(Title { whole, name, saved: saved.clone() }, sample), saved }))
}

fn may_be_a_chat(entry: &Entry) -> bool {
    matches!(entry.extension().as_deref(), None | Some("txt" | "csv" | "tsv"))
}
