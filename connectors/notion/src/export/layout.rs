//! Works out the tree of pages from folders and file names, and merges exports by page id.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use autorag_archive::Entry;
use autorag_sdk::{Timestamp, content_id};

use super::parts::{File, Format};
use crate::{id, tree::Kind};

/// A page, database or teamspace, as the newest export that has it says.
#[derive(Default)]
pub struct Page {
    pub id: String,
    pub kind: Kind,
    /// From the file name, where a long title is shortened.
    pub name: String,
    pub parent: Option<String>,
    pub text: Option<Entry>,
    pub table: Option<Entry>,
}

impl Page {
    fn file(&self) -> Option<&Entry> {
        self.table.as_ref().or(self.text.as_ref())
    }

    fn exported(&self) -> Option<Timestamp> {
        self.file()?.modified
    }
}

/// Every page once, parents before their children. Of two files that are equally new, the later export's counts.
pub fn merge(exports: impl IntoIterator<Item = Vec<File>>) -> Vec<Page> {
    let mut copies: Vec<Page> = exports.into_iter().flat_map(lay_out).collect();
    copies.sort_by_key(|page| (page.file().is_some(), page.exported()));
    let mut merged: BTreeMap<String, Page> = BTreeMap::new();
    for mut page in copies {
        page.parent = page.parent.or_else(|| merged.remove(&page.id)?.parent);
        merged.insert(page.id.clone(), page);
    }
    // Exports can disagree about which of two pages is above the other, so the climb has a bound.
    let depth =
        |page: &Page| std::iter::successors(Some(page), |page| merged.get(page.parent.as_ref()?)).take(256).count();
    let depths: Vec<usize> = merged.values().map(depth).collect();
    let mut pages: Vec<(usize, Page)> = depths.into_iter().zip(merged.into_values()).collect();
    pages.sort_by_key(|(depth, page)| (*depth, page.file().map(Entry::position)));
    pages.into_iter().map(|(_, page)| page).collect()
}

fn lay_out(mut files: Vec<File>) -> Vec<Page> {
    drop_wrappers(&mut files);
    files.sort_by_key(|file| {
        (file.entry.modified.filter(|_| file.format < Format::View), file.format, file.entry.modified)
    });
    let owners = Owners::new(&files);
    let mut pages: BTreeMap<String, Page> = BTreeMap::new();
    for file in &files {
        let mut parent = None;
        for depth in 0..file.folders.len() {
            let (id, kind, name) = owners.of(&file.folders[..=depth]);
            let folder = Page { id: id.clone(), kind, name: name.to_owned(), parent, ..Page::default() };
            pages.entry(id.clone()).or_insert(folder);
            parent = Some(id);
        }
        let page = pages.entry(file.id.clone()).or_default();
        page.id.clone_from(&file.id);
        page.name.clone_from(&file.name);
        page.parent = parent.filter(|parent| *parent != file.id).or(page.parent.take());
        match file.format {
            Format::Html | Format::Markdown => page.text = Some(file.entry.clone()),
            Format::View | Format::AllRows => (page.kind, page.table) = (Kind::Database, Some(file.entry.clone())),
        }
    }
    pages.into_values().collect()
}

/// Drops the top folders without an id that hold everything, as unpacking and zipping again adds them.
fn drop_wrappers(files: &mut [File]) {
    while let Some(top) = files.first().and_then(|file| file.folders.first()).cloned() {
        if id::split_off(&top).is_some() || files.iter().any(|file| file.folders.first() != Some(&top)) {
            return;
        }
        files.iter_mut().for_each(|file| drop(file.folders.remove(0)));
    }
}

/// Says whose folder a folder is. It is `<name> <id>`, or `<name>` beside the page's file, or, for pages of one name,
/// `<name> <first four digits>-<last four>`.
struct Owners<'a> {
    ids: HashMap<(&'a [String], &'a str), BTreeSet<&'a str>>,
    folders: BTreeSet<&'a [String]>,
}

impl<'a> Owners<'a> {
    fn new(files: &'a [File]) -> Self {
        let mut owners = Self { ids: HashMap::new(), folders: BTreeSet::new() };
        for file in files {
            owners.ids.entry((&file.folders, bare(&file.name))).or_default().insert(&file.id);
            owners.folders.extend((1..=file.folders.len()).map(|depth| &file.folders[..depth]));
        }
        owners
    }

    fn of(&self, path: &'a [String]) -> (String, Kind, &'a str) {
        let (above, name) = path.split_last().map_or((path, ""), |(name, above)| (above, name.as_str()));
        if let Some((name, id)) = id::split_off(name) {
            return (id, Kind::Page, name.trim());
        }
        let named = |name: &'a str| self.ids.get(&(above, bare(name))).into_iter().flatten().copied();
        let by_digits = name.rsplit_once(' ').and_then(|(name, digits)| named(name).find(|id| short(id) == digits));
        let has_own_folder =
            |id: &str| self.folders.contains(&[above, &[format!("{name} {}", short(id))]].concat()[..]);
        let by_name: Vec<&str> = named(name).filter(|id| !has_own_folder(id)).take(2).collect();
        match (by_digits, by_name.as_slice()) {
            (Some(id), _) | (None, &[id]) => (id.to_owned(), Kind::Page, name),
            _ => (format!("folder-{}", content_id(path)), Kind::Folder, name),
        }
    }
}

/// Windows drops the dots and spaces that end a folder's name.
fn bare(name: &str) -> &str {
    name.trim_end_matches(['.', ' '])
}

fn short(id: &str) -> String {
    format!("{}-{}", &id[..4], &id[id.len() - 4..])
}
