//! One partition for each folder, and what became of the folders that are no longer there.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use autorag_sdk::{Error, ErrorKind, Partition, Plan, Result, report, state};
use serde::{Deserialize, Serialize};

use super::{
    choice::{Choice, FolderSelector},
    folders::{self, Folder, Status},
    session::Session,
    window::Window,
};
use crate::config::Config;

const KNOWN_KEY: &str = "folders";

/// What a folder's sync needs.
#[derive(Serialize, Deserialize)]
pub struct Target {
    pub name: String,
    pub path: Vec<String>,
    pub former_paths: BTreeSet<Vec<String>>,
    pub status: Option<Status>,
    pub excluded_labels: Vec<String>,
    /// On Gmail, the names of all labels.
    pub labels: BTreeSet<String>,
}

/// What every folder's sync needs.
#[derive(Serialize, Deserialize)]
pub struct Account {
    pub is_gmail: bool,
    /// The size of its largest folder.
    pub largest_folder: u32,
    /// The partitions that share its daily bytes.
    pub partitions: BTreeSet<String>,
}

/// A folder as the last plan that saw it did.
#[derive(Clone, Default, Serialize, Deserialize)]
struct KnownFolder {
    path: Vec<String>,
    former_paths: BTreeSet<Vec<String>>,
    uid_validity: Option<u32>,
    /// It disappeared and every other folder changed too, as when a server loses its storage.
    vanished_with_all: bool,
}

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let mut session = Session::open(config.max_message_bytes())?;
    let folders = folders::list(&mut session)?;
    if folders.is_empty() {
        return Err(Error::invalid_data("the server lists no folder, not even an inbox").reason("garbled"));
    }
    // A misspelt or renamed entry would index the mail that it was meant to exclude.
    if let Some(entry) =
        config.exclude_folders.iter().find(|it| !folders.iter().any(|folder| folder.is_excluded_by(it)))
    {
        return Err(Error::new(ErrorKind::NotConfigured, format!("no folder {entry}")).reason("no-excluded-folder"));
    }
    let chooser = FolderSelector::new(config, &folders, session.is_gmail());
    let choices: Vec<(&Folder, Choice)> = folders.iter().map(|folder| (folder, chooser.choose(folder))).collect();
    let counted = choices.iter().filter(|(_, choice)| !matches!(choice, Choice::Excluded));
    let statuses = folders::statuses(&mut session, &counted.map(|(folder, _)| *folder).collect::<Vec<_>>())?;
    let labels: BTreeSet<String> =
        folders.iter().filter(|_| session.is_gmail()).map(|folder| folder.label.clone()).collect();
    let is_gmail = session.is_gmail();
    session.log_out();

    let (user, host) = (config.user.as_deref().unwrap_or_default(), config.host.as_deref().unwrap_or_default());
    let prefix = format!("imap:{user}@{}/", host.to_lowercase());
    let seen = follow_folders(&prefix, &folders, &statuses, known)?;
    let mut partitions = Vec::new();
    for (folder, choice) in choices {
        let status = statuses.get(&folder.name).copied();
        let messages = status.and_then(|status| status.messages).map(u64::from);
        match choice {
            Choice::Indexed(key) => {
                let id = format!("{prefix}{}", folder.name);
                let former_paths = seen.get(&id).map(|seen| seen.former_paths.clone()).unwrap_or_default();
                let target = Target {
                    name: folder.name.clone(),
                    path: folder.path.clone(),
                    former_paths,
                    status,
                    excluded_labels: chooser.excluded_labels(folder),
                    labels: labels.clone(),
                };
                let mut partition = Partition::new(id).name(folder.path.join("/")).data(&Some(target))?;
                (partition.config_key, partition.size) = (key, messages);
                partitions.push(partition);
            }
            Choice::Junk(reason) => report::ignored(reason, messages.unwrap_or(0)),
            Choice::Excluded => {}
        }
    }

    // An entry of `folders` that finds nothing fails, and what its folder held stays.
    let wanted = config.folders();
    let is_found = |pattern: &str| folders.iter().any(|folder| folder.is_selectable && folder.matches(pattern));
    let missing: Vec<_> = wanted.iter().filter(|(_, pattern)| !is_found(pattern)).collect();
    for (key, pattern) in &missing {
        let partition = Partition::new(format!("missing:{pattern}")).name(*pattern).config_key(key);
        partitions.push(partition.data(&None::<Target>)?);
    }
    let is_in_doubt = |id: &str| {
        let Some(seen) = seen.get(id) else { return false };
        let folder = Folder::remembered(&id[prefix.len()..], &seen.path);
        let is_wanted = !matches!(chooser.choose(&folder), Choice::Excluded);
        // It may have been renamed, and what lies before its window cannot be read again under the new name.
        let has_left_with_window = folders.iter().all(|it| it.name != folder.name) && Window::was_seen_in(id);
        let may_still_exist = seen.vanished_with_all || has_left_with_window;
        missing.iter().any(|(_, pattern)| folder.matches(pattern)) || (may_still_exist && is_wanted)
    };
    let is_planned = |id: &str| partitions.iter().any(|partition| partition.id == id);
    let gone: Vec<&String> = known.iter().filter(|id| !is_planned(id) && !is_in_doubt(id)).collect();
    let largest_folder = statuses.values().filter_map(|status| status.messages).max().unwrap_or(0);
    let ids = partitions.iter().map(|partition| &partition.id).chain(known);
    let sharing = ids.filter(|_| config.daily_bytes(is_gmail).is_some()).cloned().collect();
    Plan::new(partitions).gone(gone).shared(&Account { is_gmail, largest_folder, partitions: sharing })
}

/// Updates the record of folders. A renamed folder is recognised by its `UIDVALIDITY`. A wrong match is harmless, since
/// former paths are used only for denials.
fn follow_folders(
    prefix: &str,
    folders: &[Folder],
    statuses: &HashMap<String, Status>,
    known: &[String],
) -> Result<BTreeMap<String, KnownFolder>> {
    let mut earlier: BTreeMap<String, KnownFolder> = state::get(KNOWN_KEY)?.unwrap_or_default();
    earlier.retain(|id, _| id.starts_with(prefix));
    let id_of = |folder: &Folder| format!("{prefix}{}", folder.name);
    let present: BTreeSet<String> = folders.iter().filter(|folder| folder.is_selectable).map(id_of).collect();
    let vanished = || earlier.iter().filter(|(id, _)| !present.contains(*id));
    // A renamed folder's old name may already be a new folder's.
    let has_left = |(id, seen): &(&String, &KnownFolder)| {
        let status = statuses.get(&id[prefix.len()..]);
        !present.contains(*id) || status.is_some_and(|status| status.uid_validity != seen.uid_validity)
    };

    let mut now = BTreeMap::new();
    let mut is_same_storage = false;
    for folder in folders.iter().filter(|folder| folder.is_selectable) {
        let uid_validity = statuses.get(&folder.name).and_then(|status| status.uid_validity);
        let is_same = |seen: &&KnownFolder| uid_validity.is_some() && seen.uid_validity == uid_validity;
        // It may have taken the name of a folder that was deleted meanwhile.
        let mut before: Vec<&KnownFolder> = earlier.get(&id_of(folder)).into_iter().collect();
        if !before.iter().any(is_same) {
            before.extend(earlier.iter().filter(has_left).map(|(_, seen)| seen).filter(is_same));
        }
        is_same_storage |= before.iter().any(is_same);
        let paths = before.iter().flat_map(|seen| seen.former_paths.iter().chain([&seen.path]));
        let former_paths = paths.filter(|path| **path != folder.path).cloned().collect();
        now.insert(
            id_of(folder),
            KnownFolder { path: folder.path.clone(), former_paths, uid_validity, ..KnownFolder::default() },
        );
    }
    for (id, seen) in vanished().filter(|(id, _)| known.contains(id)) {
        let vanished_with_all = seen.vanished_with_all || !is_same_storage;
        now.insert(id.clone(), KnownFolder { vanished_with_all, ..seen.clone() });
    }
    state::set(KNOWN_KEY, &now)?;
    Ok(now)
}
