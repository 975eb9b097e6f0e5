//! Finds the exports, and groups their parts by chat.

use std::collections::{BTreeMap, BTreeSet};

use autorag_archive::{Entry, scan::damaged};
use autorag_export::{Chat, File, NOT_AN_EXPORT, Search, Selection, find};
use autorag_sdk::{Plan, Result, report, state};
use serde::{Deserialize, Serialize};

use crate::{
    Config,
    file_index::{FileIndex, Listed},
    html,
};

/// Every chat that an export was ever of, by id.
const CHATS_KEY: &str = "chats";

#[derive(Default, Serialize, Deserialize)]
struct Names {
    latest: String,
    /// The [`Listed::recency`] of the export that gave the latest.
    recency: Option<(bool, i64)>,
    all: BTreeSet<String>,
    /// The [`Listed::ends`] of all its exports.
    #[serde(default)]
    ends: BTreeSet<String>,
    /// Telegram's id for a chat that was first read from HTML, once JSON has told it.
    later_id: Option<String>,
}

type Directory = BTreeMap<String, Names>;

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let search = Search { exports: &config.export_path, may_hold_chat, reason_to_skip };
    let mut exports = find(&search, FileIndex::of)?;
    exports.sort_by_key(|(file, _)| file.modified);
    let mut directory: Directory = state::get(CHATS_KEY)?.unwrap_or_default();
    match_formats(&mut directory, exports.iter_mut().flat_map(|(_, survey)| &mut survey.chats).collect());
    let mut parts: BTreeMap<String, Vec<(File, Vec<Listed>)>> = BTreeMap::new();
    for (file, survey) in exports {
        if survey.is_damaged {
            report::failed(&file.path, &damaged("it is cut off or damaged"));
        }
        let mut by_chat: BTreeMap<String, Vec<Listed>> = BTreeMap::new();
        survey.chats.into_iter().for_each(|listed| by_chat.entry(listed.id.clone()).or_default().push(listed));
        for (id, listed) in by_chat {
            let mut file = file.clone();
            file.size = listed.iter().map(|listed| listed.span.bytes).sum();
            parts.entry(id).or_default().push((file, listed));
        }
    }

    for (id, files) in &mut parts {
        files.sort_by_key(|(_, listed)| listed[0].recency);
        let names = directory.entry(id.clone()).or_default();
        for Listed { name, recency, .. } in files.iter().flat_map(|(_, listed)| listed) {
            if Some(*recency) >= names.recency {
                names.latest.clone_from(name);
                names.recency = Some(*recency);
            }
        }
    }
    state::set(CHATS_KEY, &directory)?;

    let chats = directory.into_iter().map(|(id, names)| {
        let files = parts.remove(&id).unwrap_or_default().into_iter();
        let files = files.map(|(file, listed)| (file, Vec::from_iter(listed.iter().map(|listed| listed.span))));
        let (name, names) = (names.latest, names.all.into_iter().chain([id.clone()]).chain(names.later_id).collect());
        Chat { id, name, names, files: files.collect() }
    });
    Selection::new(&config.chats, &config.exclude_chats).plan(chats.collect(), known)
}

/// Gives the HTML and the JSON of one chat the same id. HTML has none, so the two must have a name in common, and a
/// message that each begins or ends with. The chat keeps the id that it was first stored under.
fn match_formats(directory: &mut Directory, listed: Vec<&mut Listed>) {
    let (pages, chats): (Vec<_>, Vec<_>) = listed.into_iter().partition(|listed| listed.folder.is_some());
    let mut folders: BTreeMap<Option<String>, Vec<&mut Listed>> = BTreeMap::new();
    pages.into_iter().for_each(|page| folders.entry(page.folder.clone()).or_default().push(page));
    for mut parts in chats.into_iter().map(|chat| vec![chat]).chain(folders.into_values()) {
        let (own, is_html) = (parts[0].id.clone(), parts[0].folder.is_some());
        let overlaps = |names: &Names| {
            names.all.contains(&parts[0].name) && parts.iter().flat_map(|it| &it.ends).any(|it| names.ends.contains(it))
        };
        let is_same = |(id, names): &(&String, &Names)| match &names.later_id {
            _ if is_html => overlaps(names),
            Some(later_id) => *later_id == own,
            None => id.starts_with('N') && !directory.contains_key(&own) && overlaps(names),
        };
        let id = directory.iter().find(is_same).map_or(&own, |(id, _)| id).clone();
        let names = directory.entry(id.clone()).or_default();
        if !is_html && id != own {
            names.later_id = Some(own);
        }
        for part in &mut parts {
            names.all.insert(part.name.clone());
            names.ends.extend(part.ends.iter().cloned());
            part.id.clone_from(&id);
        }
    }
}

/// What people sent lies in a folder `files`, and may be JSON or a ZIP too.
fn may_hold_chat(entry: &Entry) -> bool {
    let is_sent = entry.folders().last() == Some("files") && entry.name() != "result.json";
    matches!(entry.extension().as_deref(), Some("json" | "zip" | "html" | "htm")) && !is_sent
}

fn reason_to_skip(entry: &Entry) -> &'static str {
    if html::is_page(entry) && entry.folders().last() != Some("files") { "other-page" } else { NOT_AN_EXPORT }
}
