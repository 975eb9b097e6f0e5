//! Finds the exports, and groups their files by room.

use std::collections::BTreeMap;

use autorag_archive::{Entry, ExportPath};
use autorag_sdk::{Error, ErrorKind, Partition, Plan, Result, report, state};

use super::{
    File,
    file::{Export, Heading},
    open, room,
};
use crate::config::Config;

const PARTITION_PREFIX: &str = "export/";

/// The heading of each file by its path and version, so that an unchanged file is not opened.
const HEADINGS_KEY: &str = "export-headings";
type Headings = BTreeMap<String, Option<Heading>>;

pub fn plan(config: &Config, exports: &ExportPath, known: &[String]) -> Result<Plan> {
    let mut rooms = find(exports)?;
    // A room that no export has any more stays, since the index may hold the only copy.
    for room in known.iter().filter_map(|id| id.strip_prefix(PARTITION_PREFIX)) {
        rooms.entry(room.to_owned()).or_default();
    }
    let has_typo = config.report_unmatched(rooms.keys().map(String::as_str));
    let (mut partitions, mut gone) = (Vec::new(), Vec::new());
    for (room, mut files) in rooms {
        let id = format!("{PARTITION_PREFIX}{room}");
        if config.selects(&[&room]) {
            // The file that is read last names the senders.
            files.sort_by(|left, right| left.saved.cmp(&right.saved));
            let size = files.iter().map(|file| file.size).sum();
            partitions.push(Partition::new(id).name(room).size(size).data(&files)?);
        } else if known.contains(&id) && (!has_typo || config.excludes(&[&room])) {
            gone.push(id);
        }
    }
    Ok(Plan::new(partitions).gone(gone))
}

fn find(exports: &ExportPath) -> Result<BTreeMap<String, Vec<File>>> {
    let mut remembered: Headings = state::get(HEADINGS_KEY)?.unwrap_or_default();
    let (mut headings, mut failures) = (Headings::new(), Vec::new());
    let mut rooms: BTreeMap<String, Vec<File>> = BTreeMap::new();
    for root in exports.paths() {
        let Ok(archive) = open(root).map_err(|error| failures.push((root.clone(), error))) else { continue };
        failures.extend(archive.unreadable().iter().cloned());
        for entry in archive.entries() {
            let key = format!("{root}/{}/{}", entry.path, entry.version);
            let is_alone = archive.entries().len() == 1;
            let heading = match remembered.remove(&key) {
                Some(heading) => Ok(heading),
                None if is_alone || may_be_a_chat(entry) => Export::open(entry).map(|it| it.map(|it| it.heading)),
                None => Ok(None),
            };
            let Ok(heading) = heading.map_err(|error| failures.push((entry.path.clone(), error))) else { continue };
            headings.insert(key, heading.clone());
            let Some(Heading { room, saved }) = heading else {
                report::log(format_args!("{} is not a chat export", entry.path));
                report::ignored("not-an-export", 1);
                continue;
            };
            let saved = saved.or_else(|| entry.modified.map(|time| time.to_string()));
            let (path, version) = (entry.path.clone(), entry.version.clone());
            let file = File { root: root.clone(), path, version, size: entry.size, saved };
            rooms.entry(room.unwrap_or_else(|| room::in_path(root, entry))).or_default().push(file);
        }
    }
    state::set(HEADINGS_KEY, &headings)?;
    if rooms.is_empty() {
        let nothing = Error::new(ErrorKind::NotFound, "no file starts as a chat export does").reason("no-export");
        return Err(failures.into_iter().next().map_or(nothing, |(_, error)| error));
    }
    failures.iter().for_each(|(path, error)| report::failed(path, error));
    Ok(rooms)
}

fn may_be_a_chat(entry: &Entry) -> bool {
    matches!(entry.extension().as_deref(), None | Some("txt" | "csv" | "tsv"))
}
