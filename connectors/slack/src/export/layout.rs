//! Where an export keeps what.

use std::collections::BTreeSet;

use autorag_archive::{Archive, Entry};
use autorag_sdk::{Error, Result};
use serde_json::value::RawValue;

use crate::channel::Kind;

/// The lists of conversations. The folder that has one is the root of an export.
pub const LISTS: [(&str, Kind); 4] = [
    ("channels.json", Kind::Public),
    ("groups.json", Kind::Private),
    ("dms.json", Kind::Direct),
    ("mpims.json", Kind::GroupDirect),
];

const MAX_FILE_BYTES: u64 = 1 << 30;

/// Opens a path of the config, and the ZIPs in it that are exports and not somebody's upload.
pub fn open(source: &str) -> Result<Archive> {
    Ok(Archive::open(source)?.expand(|zip| !is_upload(zip)))
}

/// The roots of the exports in an archive. One of Enterprise Grid has a root for each workspace.
pub fn roots(archive: &Archive) -> BTreeSet<&str> {
    let lists =
        archive.entries().iter().filter(|entry| LISTS.iter().any(|(name, _)| name.eq_ignore_ascii_case(entry.name())));
    lists.filter(|entry| !is_upload(entry)).map(|entry| parent(&entry.path)).collect()
}

pub fn days<'a>(archive: &'a Archive, folder: &str) -> impl Iterator<Item = &'a Entry> + use<'a> {
    let depth = folder.split('/').filter(|segment| !segment.is_empty()).count();
    archive.under(folder).iter().filter(move |entry| is_day(entry) && entry.folders().count() == depth)
}

/// Whether it is called like `2026-03-02.json`.
pub fn is_day(entry: &Entry) -> bool {
    let date = entry.name().bytes().take(10).map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    date.eq(*b"0000-00-00") && entry.extension().as_deref() == Some("json") && !is_upload(entry)
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The elements of a file, each of which is a JSON list. Some tools write an empty one as `null`.
pub fn read_list(entry: &Entry) -> Result<Vec<Box<RawValue>>> {
    let list: Option<_> = serde_json::from_str(&entry.read_to_string(MAX_FILE_BYTES)?)
        .map_err(|error| Error::from(error).reason("bad-export-file"))?;
    Ok(list.unwrap_or_default())
}

/// Slack's own exports have no files, but those of slackdump do.
fn is_upload(entry: &Entry) -> bool {
    let is_attached = entry.folders().last() == Some("attachments") && entry.name().starts_with('F');
    is_attached || entry.folders().any(|folder| folder == "__uploads")
}
