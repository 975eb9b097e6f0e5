//! The Markdown files of the default branch. Trees are compared by blob, because `/compare` stops at 300 files.

use std::collections::HashSet;

use autorag_sdk::{Document, Error, Item, Mode, Result, SyncRun, TimeRange, content_id, files::decode, report};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use crate::{
    api::{self, Api, Failures},
    backlog,
    config::Config,
    markdown,
    repository::{Repository, encode_path},
};

const EXTENSIONS: [&str; 5] = ["md", "markdown", "mdx", "mdown", "mkd"];
const SYMLINK_MODE: &str = "120000";

/// The last tree whose files were all delivered.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    /// The repository's name and branch, which each file's link has in it.
    place: String,
    sha: String,
    etag: Option<String>,
    /// How many files were over `maxBytesPerFile`.
    too_large: u64,
}

impl Position {
    /// Whether the files have yet to be read whole.
    pub fn is_backlog(&self) -> bool {
        self.sha.is_empty()
    }
}

#[derive(Deserialize)]
struct Tree {
    sha: String,
    tree: Vec<Entry>,
    #[serde(default)]
    truncated: bool,
}

#[derive(Deserialize)]
struct Entry {
    path: String,
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    sha: String,
    size: Option<u64>,
}

#[derive(Deserialize)]
struct Blob {
    content: String,
    encoding: String,
}

/// Returns `false` after a pause, which only a first sync takes.
pub fn sync(
    config: &Config,
    api: &Api,
    repository: &Repository,
    run: &mut SyncRun,
    last: &mut Position,
) -> Result<bool> {
    let may_pause = run.mode() == Mode::Full && last.is_backlog();
    let branch = repository.default_branch.as_deref().unwrap_or("HEAD");
    let place = format!("{} {branch}", repository.full_name);
    if last.place != place {
        *last = Position { place: place.clone(), ..Position::default() };
    }
    let stored_files = |run: &mut SyncRun| {
        let ids = run.stored(TimeRange::ALL).into_iter().map(|item| item.id);
        ids.filter(|id| repository.path_of(id).is_some()).collect::<Vec<String>>()
    };
    let (mut position, entries) = match list(api, branch, last) {
        Ok(Some(listed)) => listed,
        Ok(None) => {
            report::unread("file-size", last.too_large);
            return Ok(true);
        }
        Err(error) if api::is_fatal(&error) => return Err(error),
        Err(error) => {
            report::failed("files", &if error.stops_the_sync() { error } else { error.reason("file-list") });
            let stored = stored_files(run);
            run.keep(stored);
            return Ok(true);
        }
    };

    let items: Vec<Item> = entries
        .iter()
        .map(|entry| (repository.file_id(&entry.path), content_id([&entry.sha, &place])).into())
        .collect();
    let changed = run.changed(&items);
    let (mut failures, mut is_whole) = (Failures::default(), true);
    for ((entry, item), _) in entries.iter().zip(&items).zip(changed).filter(|(_, changed)| *changed) {
        if config.max_bytes_per_file.is_some_and(|cap| entry.size > Some(cap)) {
            position.too_large += 1;
            continue;
        }
        let read = failures.sort(api.get(&api.url(&format!("git/blobs/{}", encode_path(&entry.sha)))))?;
        let parse = || read.and_then(|response| document(repository, branch, entry, &api::json(&response)?));
        match run.guard(&item.id, parse) {
            Some(Ok(document)) => {
                run.put(document.version(&item.version));
                if may_pause && !backlog::may_go_on(api, run)? {
                    return Ok(false);
                }
            }
            Some(Err(error)) => {
                report::failed(&item.id, &error);
                is_whole = false;
            }
            None => is_whole = false,
        }
    }
    report::unread("file-size", position.too_large);

    let present: HashSet<&String> = items.iter().map(|item| &item.id).collect();
    let mut removed = stored_files(run);
    removed.retain(|id| !present.contains(id));
    run.delete(&removed);
    *last = if is_whole { position } else { Position::default() };
    Ok(true)
}

/// The branch's Markdown files, or `None` if its tree is the last one.
fn list(api: &Api, branch: &str, last: &mut Position) -> Result<Option<(Position, Vec<Entry>)>> {
    let mut position = Position { place: last.place.clone(), ..Position::default() };
    let response = match api.get_if_changed(&recursive_url(api, branch), last.etag.as_deref()) {
        Ok(Some(response)) => response,
        Ok(None) => return Ok(None),
        // The repository has no commits.
        Err(error) if api::has_status(&error, 409) => return Ok(Some((position, Vec::new()))),
        Err(error) => return Err(error),
    };
    let root: Tree = api::json(&response)?;
    position.etag = api::etag(&response);
    if root.sha == last.sha {
        last.etag = position.etag;
        return Ok(None);
    }
    position.sha.clone_from(&root.sha);

    let mut files = Vec::new();
    let mut folders = Vec::new();
    let mut upcoming = Some((String::new(), root));
    while let Some((folder, mut tree)) = upcoming {
        // A tree that is too large for one answer is listed one level deep, and each of its folders tried whole.
        let is_split = tree.truncated;
        if is_split {
            tree = api::json(&api.get(&api.url(&format!("git/trees/{}", encode_path(&tree.sha))))?)?;
            if tree.truncated {
                return Err(Error::invalid_data(format!("the folder \"{folder}\" has too many entries to list")));
            }
        }
        for mut entry in tree.tree {
            entry.path.insert_str(0, &folder);
            if is_split && entry.kind == "tree" {
                folders.push(entry);
            } else if is_markdown(&entry) {
                files.push(entry);
            }
        }
        upcoming = match folders.pop() {
            Some(next) => Some((format!("{}/", next.path), api::json(&api.get(&recursive_url(api, &next.sha))?)?)),
            None => None,
        };
    }
    Ok(Some((position, files)))
}

fn recursive_url(api: &Api, tree: &str) -> String {
    api.url(&format!("git/trees/{}?recursive=1", encode_path(tree)))
}

fn is_markdown(entry: &Entry) -> bool {
    let extension = entry.path.rsplit_once('.').unwrap_or_default().1;
    entry.kind == "blob" && entry.mode != SYMLINK_MODE && EXTENSIONS.iter().any(|md| md.eq_ignore_ascii_case(extension))
}

fn document(repository: &Repository, branch: &str, entry: &Entry, blob: &Blob) -> Result<Document> {
    let text = match blob.encoding.as_str() {
        "base64" => decode(&BASE64_STANDARD.decode(blob.content.replace(['\r', '\n'], ""))?),
        "utf-8" => blob.content.clone(),
        other => return Err(Error::invalid_data(format!("a blob in the encoding {other}")).reason("malformed")),
    };
    let mut document = Document::new(repository.file_id(&entry.path), &entry.path, markdown::clean(&text))
        .placement(repository.file_placement(&entry.path))
        .audience(Repository::audience(repository.id))
        .metadata("repository", repository.full_name.as_str())
        .metadata("kind", "file")
        .metadata("path", entry.path.as_str());
    let link = |home: &String| format!("{home}/blob/{}/{}", encode_path(branch), encode_path(&entry.path));
    document.url = repository.html_url.as_ref().map(link);
    Ok(document)
}
