//! Stores the pages and databases of exports.

use std::collections::{BTreeMap, HashSet};

use autorag_sdk::{Document, Item, Placement, Result, SyncRun, content_id, report, state};

use super::{layout::Page, text};
use crate::tree::{self, Kind, Node};

const CHECKPOINT_PAGES: usize = 200;

struct Delivery<'a> {
    run: &'a mut SyncRun,
    /// The ids of the pages that have others below them.
    parents: HashSet<String>,
    /// By the id of their database.
    rows: BTreeMap<String, RowPages>,
    is_clean: bool,
}

/// The rows of a database that have pages.
#[derive(Default)]
struct RowPages {
    database: String,
    count_by_title: BTreeMap<String, usize>,
}

/// Delivers pages, and then tables, which leave out the rows that have pages. Returns whether all could be read.
pub fn deliver(pages: &[Page], run: &mut SyncRun) -> Result<bool> {
    let parents = pages.iter().filter_map(|page| page.parent.clone()).collect();
    let mut delivery = Delivery { run, parents, rows: BTreeMap::new(), is_clean: true };
    let mut tables = Vec::new();
    for (page, done) in pages.iter().zip(1..) {
        let placement = delivery.page(page)?;
        tables.extend(page.table.is_some().then_some((page, placement)));
        if done % CHECKPOINT_PAGES == 0 {
            report::progress(done as u64, Some(pages.len() as u64));
            delivery.run.checkpoint(&None::<String>)?;
        }
    }
    tables.into_iter().for_each(|(page, placement)| delivery.table(page, placement));
    Ok(delivery.is_clean)
}

impl Delivery<'_> {
    /// Places a page, database or folder in the tree, and delivers it if it is a page that has changed.
    fn page(&mut self, page: &Page) -> Result<Placement> {
        let known = tree::get(&page.id)?;
        let document = self.read_if_changed(page)?;
        let (kind, title) = match (&document, &known) {
            (Some(document), _) => (page.kind, &document.title),
            // A file name is shortened, and a folder without its file does not say that it is a database's.
            (None, Some(Node { kind, name: Some(name), .. })) if page.table.is_none() => (*kind, name),
            (None, _) => (page.kind, &page.name),
        };
        // The top of an export is not always the top of the workspace, so it moves no page that has a parent.
        let parent = page.parent.clone().or_else(|| known.as_ref()?.parent.clone());
        if let Some(parent) = &parent
            && let Some(Node { kind: Kind::Database, name: Some(database), .. }) = tree::get(parent)?
        {
            let rows = self.rows.entry(parent.clone()).or_insert(RowPages { database, ..RowPages::default() });
            *rows.count_by_title.entry(tree::title(title)).or_default() += 1;
        }
        let place = if self.parents.contains(&page.id) { tree::place_parent } else { tree::place };
        let placement = place(self.run, &page.id, Node::new(kind, Some(title), parent))?;
        match document {
            Some(document) => self.run.put(document.placement(placement.clone())),
            None => self.run.set_placement(std::slice::from_ref(&page.id), &placement),
        }
        Ok(placement)
    }

    fn read_if_changed(&mut self, page: &Page) -> Result<Option<Document>> {
        let Some(file) = page.text.as_ref().filter(|_| page.table.is_none()) else { return Ok(None) };
        // After a crash the document can be ahead of the title in the tree, so the state has its own version.
        let key = format!("exported/{}", page.id);
        let is_stored = self.run.changed(&[Item::from((&page.id, &file.version))]) == [false];
        if is_stored && state::get(&key)?.as_ref() == Some(&file.version) {
            return Ok(None);
        }
        let Some((title, text)) = self.read(page, || text::page(file)) else { return Ok(None) };
        state::set(&key, &file.version)?;
        Ok(Some(document(page, title.as_ref().unwrap_or(&page.name), text).version(&file.version)))
    }

    fn table(&mut self, page: &Page, placement: Placement) {
        let (name, rows) = (tree::title(&page.name), std::mem::take(&mut self.rows));
        // A linked view is a table without pages, named after the database whose rows it repeats.
        let own = rows.get(&page.id).or_else(|| rows.values().find(|rows| rows.database == name));
        let pages_named = |title: &str| own.and_then(|own| own.count_by_title.get(title)).copied().unwrap_or(0);
        let text = self.read(page, || text::database(page, pages_named));
        self.rows = rows;
        let Some(text) = text else { return };
        let version = content_id([&name, &text]);
        if self.run.changed(&[Item::from((&page.id, &version))]) == [true] {
            self.run.put(document(page, &name, text).version(version).placement(placement));
        }
    }

    fn read<T>(&mut self, page: &Page, parse: impl FnOnce() -> Result<T>) -> Option<T> {
        let outcome = self.run.guard(&page.id, parse);
        let parsed = outcome.and_then(|outcome| outcome.inspect_err(|error| report::failed(&page.id, error)).ok());
        self.is_clean &= parsed.is_some();
        parsed
    }
}

fn document(page: &Page, title: &str, text: String) -> Document {
    Document::new(&page.id, tree::title(title), text)
        .url(format!("https://www.notion.so/{}", page.id.replace('-', "")))
        .metadata("objectType", page.kind.name())
}
