//! Finds the exports, and groups their files by channel.

use std::collections::BTreeMap;

use autorag_archive::{Bookmarks, ExportPath};
use autorag_chat::exports_hold_all_of;
use autorag_sdk::{Error, ErrorKind, Plan, Result, content_id, report, retention, state};

use super::{
    File, Job,
    file::{self, Header},
    is_media, open,
    package::{self, Packages},
};
use crate::{config::Config, directory::Directory, partition::ChannelPartition, snowflake::Snowflake};

/// The header of each file by a hash of its path and version, so that an unchanged file is not opened.
const HEADERS_KEY: &str = "headers";
type Headers = BTreeMap<String, Option<Header>>;

pub fn plan(config: &Config, exports: &ExportPath, known: &[String]) -> Result<Plan> {
    let mut files = find(config, exports)?;
    // Of two copies of a message that were never edited, the one read last wins.
    files.sort_by_key(|file| file.header.exported);
    let mut directory = Directory::load(config, "export-channels")?;
    for File { header, .. } in &files {
        directory.note(header.guild, header.channel, &header.channel_name, header.exported);
    }
    directory.save()?;
    let gone = directory.deselected(known)?;
    let mut origins: BTreeMap<Snowflake, Vec<String>> = BTreeMap::new();
    files.iter().for_each(|file| origins.entry(file.header.channel).or_default().push(file.origin()));
    for id in &gone {
        let files = ChannelPartition::channel_of(id).and_then(|channel| origins.get(&channel));
        if exports_hold_all_of(id, files.into_iter().flatten().cloned())? {
            retention::release([id]);
        }
    }

    // A channel that no export has any more stays, since the index may hold the only copy.
    let remembered = known.iter().filter(|id| !gone.contains(id)).filter_map(|id| {
        let place = directory.get(ChannelPartition::channel_of(id)?)?;
        let place = if place.partition().id == *id { place.clone() } else { place.private() };
        Some((id.clone(), Job { place, files: Vec::new() }))
    });
    let mut jobs: BTreeMap<String, Job> = remembered.collect();
    for file in files {
        let Some(place) = directory.selected(file.header.channel) else { continue };
        let is_private = file.header.thread.as_ref().is_some_and(|thread| thread.private);
        let place = if is_private { place.private() } else { place.clone() };
        jobs.entry(place.partition().id).or_insert(Job { place, files: Vec::new() }).files.push(file);
    }
    let partitions =
        jobs.values().map(|job| job.place.partition().size(job.files.iter().map(|it| it.size).sum()).data(job));
    Ok(Plan::new(partitions.collect::<Result<Vec<_>>>()?).gone(gone))
}

fn find(config: &Config, exports: &ExportPath) -> Result<Vec<File>> {
    let mut remembered: Headers = state::get(HEADERS_KEY)?.unwrap_or_default();
    let (mut headers, mut files, mut failures) = (Headers::new(), Vec::new(), Vec::new());
    let mut names_another_format = false;
    for root in exports.paths() {
        let Ok(archive) = open(root).map_err(|error| failures.push((root.clone(), error))) else { continue };
        failures.extend(archive.unreadable().iter().cloned());
        let mut packages = Packages::default();
        let is_package = archive.entries().iter().any(|entry| package::channel_file(&archive, entry).is_some());
        for entry in archive.entries().iter().filter(|entry| !is_media(entry)) {
            let (root, path, version) = (root.clone(), entry.path.clone(), entry.version.clone());
            let channel_file = package::channel_file(&archive, entry);
            let key = content_id([&root, &path, &version].into_iter().chain(channel_file.map(|file| &file.version)));
            let header = match remembered.remove(&key) {
                Some(header) => Ok(header),
                None if let Some(file) = channel_file => packages.header(&archive, file).map(Some),
                // A package's logs of activity are often empty.
                None if is_package && entry.name().starts_with("events-") => Ok(None),
                None if entry.extension().as_deref() == Some("json") => file::header(entry),
                None => Ok(None),
            };
            let Ok(header) = header.map_err(|error| failures.push((path.clone(), error))) else { continue };
            headers.insert(key, header.clone());
            match header {
                Some(header) => {
                    files.push(File { root, path, version, size: entry.size, header, bookmark: Bookmarks::of([entry]) })
                }
                None if !is_package
                    && matches!(entry.extension().as_deref(), Some("html" | "htm" | "txt" | "csv" | "tsv")) =>
                {
                    report::ignored("other-format", 1);
                    names_another_format |= archive.entries().len() == 1;
                }
                None => report::ignored("not-an-export", 1),
            }
        }
    }
    state::set(HEADERS_KEY, &headers)?;
    let has_export = files.iter().any(|file| config.guild().ok().is_none_or(|guild| guild == file.header.guild));
    // A folder of documents hands over files of another format one by one, and its refresh must not fail for them.
    if !has_export && !names_another_format {
        let nothing =
            Error::new(ErrorKind::NotFound, "no file has a guild, a channel and messages").reason("no-export");
        return Err(failures.into_iter().next().map_or(nothing, |(_, error)| error));
    }
    failures.iter().for_each(|(path, error)| report::failed(path, error));
    Ok(files)
}
