//! Finds the exports, and groups their parts by chat.

use std::collections::{BTreeMap, BTreeSet};

use autorag_archive::{Entry, scan::damaged};
use autorag_export::{Chat, File, NOT_AN_EXPORT, Search, Selection, find};
use autorag_sdk::{Plan, Result, report, state};
use serde::{Deserialize, Serialize};

use crate::{
    Config,
    file_index::{FileIndex, Listed},
};

/// Every chat that an export was ever of, by id.
const CHATS_KEY: &str = "chats";

#[derive(Default, Serialize, Deserialize)]
struct Names {
    latest: String,
    /// The [`Listed::recency`] of the export that gave the latest.
    recency: Option<(bool, i64)>,
    all: BTreeSet<String>,
}

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let search = Search { exports: &config.export_path, may_hold_chat, reason_to_skip };
    let mut exports = find(&search, |_, entry| FileIndex::of(entry))?;
    exports.sort_by_key(|(file, _)| file.modified);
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

    let mut directory: BTreeMap<String, Names> = state::get(CHATS_KEY)?.unwrap_or_default();
    for (id, files) in &mut parts {
        files.sort_by_key(|(_, listed)| listed[0].recency);
        let names = directory.entry(id.clone()).or_default();
        for Listed { name, recency, .. } in files.iter().flat_map(|(_, listed)| listed) {
            names.all.insert(name.clone());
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
        let (name, names) = (names.latest, names.all.into_iter().chain([id.clone()]).collect());
        Chat { id, name, names, files: files.collect() }
    });
    Selection::new(&config.chats, &config.exclude_chats).plan(chats.collect(), known)
}

/// What people sent lies in a folder `files`, and may be JSON or a ZIP too.
fn may_hold_chat(entry: &Entry) -> bool {
    let is_sent = entry.folders().last() == Some("files") && entry.name() != "result.json";
    matches!(entry.extension().as_deref(), Some("json" | "zip")) && !is_sent
}

fn reason_to_skip(entry: &Entry) -> &'static str {
    let is_page = matches!(entry.extension().as_deref(), Some("html" | "htm"));
    if is_page && entry.folders().last() != Some("files") { "html-export" } else { NOT_AN_EXPORT }
}
