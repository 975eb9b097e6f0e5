//! Finds the channels of all exports.

use std::collections::{BTreeMap, BTreeSet};

use autorag_archive::{Archive, Bookmarks, Entry, ExportPath};
use autorag_chat::exports_hold_all_of;
use autorag_sdk::{Error, ErrorKind, Plan, Result, content_id, report, retention, state};
use serde_json::Value;

use super::{
    Exported, Folder, day_version,
    layout::{self, LISTS, child, days, is_day, parent},
};
use crate::{channel::ChannelInfo, config::Config, directory::ChannelDirectory, json, names::Directory};

const USERS_KEY: &str = "exported-users";

/// One export.
struct Export<'a> {
    /// The name of its last day's file, by which the newer of two exports is told.
    last_day: &'a str,
    source: &'a str,
    archive: &'a Archive,
    root: &'a str,
}

pub fn plan(config: &Config, paths: &ExportPath, known: &[String]) -> Result<Plan> {
    let archives = open_all(paths)?;
    let mut exports: Vec<Export> = archives.iter().flat_map(|(source, archive)| exports_in(source, archive)).collect();
    exports.sort_by_key(|export| export.last_day);

    // A later export may lack people who have left, and their messages stay.
    let users = state::get(USERS_KEY)?.unwrap_or_default();
    let mut directory = Directory { users, ..Directory::default() };
    for export in &exports {
        let lists = ["org_users.json", "users.json"].into_iter().filter_map(|name| export.file(name));
        lists.flat_map(elements).for_each(|user| directory.add_user(&user));
    }
    state::set(USERS_KEY, &directory.users)?;

    let mut roster = ChannelDirectory::load()?;
    let mut folders: BTreeMap<String, Vec<Vec<&Entry>>> = BTreeMap::new();
    let mut listed = BTreeSet::new();
    for export in &exports {
        for (info, days) in export.channels(&directory) {
            roster.add(&info, Some(export.last_day));
            if let Some(day) = days.first() {
                listed.insert((export.source, parent(&day.path)));
                folders.entry(info.id).or_default().push(days);
            }
        }
    }
    roster.save()?;
    directory.channels = roster.public_names();
    directory.publish()?;
    report_unlisted(&archives, &listed);

    let selection = roster.selection(config);
    let gone = selection.gone(known);
    for id in &gone {
        if exports_hold_all_of(id, folders.get(id).into_iter().flatten().flatten().map(|day| day_version(day)))? {
            retention::release([id]);
        }
    }
    let partitions = roster.exported().filter(|info| selection.contains(&info.id)).map(|info| {
        let folders = folders.remove(&info.id).unwrap_or_default();
        let size = folders.iter().flatten().map(|day| day.size).fold(0, u64::saturating_add);
        let folders = folders.into_iter().map(Folder::of).collect();
        info.partition().size(size).data(&Exported { info: info.clone(), folders })
    });
    Ok(Plan::new(partitions.collect::<Result<Vec<_>>>()?).gone(gone))
}

/// Opens each path. One that fails is counted, unless all do.
fn open_all(paths: &ExportPath) -> Result<Vec<(&str, Archive)>> {
    let (mut archives, mut failures) = (Vec::new(), Vec::new());
    for (index, source) in paths.paths().iter().enumerate() {
        match open(source) {
            Ok(archive) => archives.push((source.as_str(), archive)),
            Err(error) => failures.push((paths.config_key(index), error)),
        }
    }
    if archives.is_empty() && !failures.is_empty() {
        return Err(failures.swap_remove(0).1);
    }
    let unreadable = archives.iter().flat_map(|(_, archive)| archive.unreadable());
    failures.iter().chain(unreadable).for_each(|(name, error)| report::failed(name, error));
    Ok(archives)
}

fn open(source: &str) -> Result<Archive> {
    let archive = layout::open(source).map_err(|error| match error.kind {
        ErrorKind::NotFound => error.reason("export-missing"),
        _ => error,
    })?;
    if layout::roots(&archive).is_empty() {
        archive.complete()?;
        return Err(Error::new(ErrorKind::NotConfigured, "no list of channels").reason("not-an-export"));
    }
    Ok(archive)
}

fn exports_in<'a>(source: &'a str, archive: &'a Archive) -> impl Iterator<Item = Export<'a>> {
    layout::roots(archive).into_iter().map(move |root| {
        let last_day = archive.under(root).iter().filter(|entry| is_day(entry)).map(Entry::name).max();
        Export { last_day: last_day.unwrap_or_default(), source, archive, root }
    })
}

impl Export<'_> {
    fn file(&self, name: &str) -> Option<&Entry> {
        let path = child(self.root, name);
        let in_any_case = |entry: &&Entry| parent(&entry.path) == self.root && entry.name().eq_ignore_ascii_case(name);
        self.archive.get(&path).or_else(|| self.archive.under(self.root).iter().find(in_any_case))
    }

    /// Its channels, each with its day files.
    fn channels(&self, directory: &Directory) -> Vec<(ChannelInfo, Vec<&Entry>)> {
        let mut channels = Vec::new();
        for (name, kind) in LISTS {
            for listed in self.file(name).map(elements).unwrap_or_default() {
                let Some(info) = ChannelInfo::read(&listed, kind, directory) else {
                    report::unread("bad-export-file", 1);
                    continue;
                };
                let names = [Some(info.id.as_str()), json::string(&listed["name"])];
                let folders = names.into_iter().flatten().map(|name| child(self.root, name));
                let found =
                    folders.map(|folder| days(self.archive, &folder).collect::<Vec<_>>()).find(|days| !days.is_empty());
                channels.push((info, found.unwrap_or_default()));
            }
        }
        channels
    }
}

impl Folder {
    fn of(days: Vec<&Entry>) -> Self {
        Self { version: content_id(days.iter().flat_map(|day| [&day.path, &day.version])), days: Bookmarks::of(days) }
    }
}

fn elements(list: &Entry) -> Vec<Value> {
    let raw = layout::read_list(list).inspect_err(|error| report::failed(&list.path, error));
    raw.unwrap_or_default().iter().map(|element| json::parse(element).unwrap_or_default()).collect()
}

/// A folder that no list names could be private, so it is counted and not indexed.
fn report_unlisted(archives: &[(&str, Archive)], listed: &BTreeSet<(&str, &str)>) {
    for (source, archive) in archives {
        let days = archive.entries().iter().filter(|entry| is_day(entry));
        let mut folders: BTreeSet<&str> = days.map(|day| parent(&day.path)).collect();
        // `FC:<file id>:<title>` holds the comments on a canvas, which belong to no channel.
        let comments =
            folders.extract_if(.., |folder| folder.rsplit('/').next().is_some_and(|name| name.starts_with("FC:")));
        report::ignored("canvas-comments", comments.count() as u64);
        for folder in folders.into_iter().filter(|folder| !listed.contains(&(*source, *folder))) {
            report::failed(folder, &Error::invalid_data("no list names it").reason("unlisted-folder"));
        }
    }
}
