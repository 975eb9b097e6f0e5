//! Reads, stores and removes one page.

use std::collections::HashSet;

use autorag_sdk::{Error, Item, Result, Timestamp, content_id, report};

use super::{
    Crawl,
    ancestry::{Ancestor, node_of},
    ledger::{self, ReadRecord},
};
use crate::{
    api::{self, Child, Content, Object},
    tree::{self, Kind, Node},
};

/// An edit time is cut to the minute, so a page seen sooner than this after it may still change unnoticed.
const SETTLE_MILLIS: i64 = 90_000;

impl Crawl<'_> {
    pub(super) fn visit_by_id(&mut self, kind: Kind, id: &str) -> Result<()> {
        let seen = self.api.now();
        match self.api.fetch::<Object>(if kind == Kind::Database { "databases" } else { "pages" }, id) {
            Ok(object) if kind == Kind::Database => self.visit_database(&object),
            Ok(object) => self.visit_page(&object, seen),
            // If search still lists it, Notion's responses conflict, so nothing is removed.
            Err(error) if api::is_gone(&error) && !self.listed.contains(id) => self.remove(kind, id, false),
            // A linked view of a database looks like a database among a page's blocks.
            Err(error) if api::is_refused(&error) && kind == Kind::Database && ledger::reading(id)?.is_none() => {
                self.run.keep([id]);
                self.remove(kind, id, false)
            }
            Err(error) => Err(error),
        }
    }

    /// Whether what is stored of the page is as new as this sync needs it.
    pub(super) fn is_current(&self, page: &Object) -> Result<bool> {
        let is_in_pass = |last: &ReadRecord| self.running_pass().is_none() || last.pass == self.cursor.pass;
        let last = ledger::reading(&page.id)?;
        Ok(!page.in_trash() && last.is_some_and(|last| is_in_pass(&last) && last.stamp == Some(page.stamp())))
    }

    /// `page` is what Notion said of it at the time `seen`.
    pub(super) fn visit_page(&mut self, page: &Object, seen: Timestamp) -> Result<()> {
        let (id, queue) = (&page.id, ledger::queue(Kind::Page));
        if self.is_current(page)? {
            queue.remove(id);
            return Ok(());
        }
        let Some(node) = self.locate(Kind::Page, page)? else { return Ok(()) };
        let content = self.reader.page(page)?;
        let is_stored = self.store(page, node, &content)?;
        self.follow(id, &content.children)?;
        if content.partial {
            report::part_unread("partial-page", 1);
        } else {
            self.check_missing(id, &content.children.iter().map(|child| child.id.clone()).collect())?;
        }
        ledger::UNCOMMENTED.set(id, content.lacks_comments)?;
        ledger::WITH_CLOSED_BLOCKS.set(id, content.has_closed_blocks)?;
        ledger::WITHOUT_NAMES.set(id, content.lacks_names)?;
        let is_settled = page.edited().is_none_or(|edited| seen.millis() - edited.millis() >= SETTLE_MILLIS);
        let stamp = (is_stored && is_settled && !content.partial).then(|| page.stamp());
        if stamp.is_some() {
            queue.remove(id)
        } else {
            queue.insert(id)?
        }
        ledger::record(id, &ReadRecord { stamp, pass: self.cursor.pass, edited: page.edited() })
    }

    /// Records where it lies now, so that a move takes effect even if its content cannot be read.
    /// Returns `None` if that is the trash, and it is then removed.
    pub(super) fn locate(&mut self, kind: Kind, object: &Object) -> Result<Option<Node>> {
        if object.is_partial() {
            return Err(Error::invalid_data("only its id may be read").reason("restricted"));
        }
        let parent = if object.in_trash() { Ancestor::default() } else { self.ancestor(object.parent(), 0)? };
        if object.in_trash() || parent.in_trash {
            return self.remove(kind, &object.id, true).map(|()| None);
        }
        let node = node_of(kind, object, parent.id)?;
        tree::place(self.run, &object.id, node.clone())?;
        Ok(Some(node))
    }

    /// Returns `false` for a page that has crashed the connector before, which the host has counted.
    pub(super) fn store(&mut self, object: &Object, mut node: Node, content: &Content) -> Result<bool> {
        let Some(document) = self.run.guard(&object.id, || content.document(object)) else {
            self.run.keep([&object.id]);
            return Ok(false);
        };
        node.labels.clone_from(&document.placement.labels);
        let placement = tree::place(self.run, &object.id, node)?;
        let facts = format!("{:?}", (&document.url, &document.authors, document.created, document.updated));
        let version = content_id([&document.title, &document.text, &facts]);
        if self.run.changed(&[Item::from((&object.id, &version))]) == [true] {
            self.run.put(document.version(version).placement(placement));
        } else {
            self.run.set_placement(&[document.id], &placement);
        }
        Ok(true)
    }

    /// Queues the sub-pages and databases that are new here, since search may not list them.
    fn follow(&mut self, parent: &str, children: &[Child]) -> Result<()> {
        for child in children.iter().filter(|child| !self.done.contains(&child.id)) {
            let is_as_known = tree::get(&child.id)?
                .is_some_and(|node| node.parent.as_deref() == Some(parent) && node.name.as_ref() == Some(&child.title));
            if !is_as_known || ledger::reading(&child.id)?.is_none() {
                ledger::mark_stale(child.kind, &child.id)?;
            } else if self.running_pass().is_some() {
                ledger::queue(child.kind).insert(&child.id)?;
            }
        }
        Ok(())
    }

    /// Queues the stored children that are no longer among those `found`: they were moved, trashed or unshared.
    pub(super) fn check_missing(&mut self, parent: &str, found: &HashSet<String>) -> Result<()> {
        for id in tree::children(parent) {
            if !found.contains(&id) && !self.done.contains(&id) && ledger::reading(&id)?.is_some() {
                ledger::mark_stale(tree::get(&id)?.unwrap_or_default().kind, &id)?;
            }
        }
        Ok(())
    }

    /// Its node stays, so that pages below it that are still shared keep their scopes.
    fn remove(&mut self, kind: Kind, id: &str, in_trash: bool) -> Result<()> {
        ledger::TRASHED.set(id, in_trash)?;
        ledger::NOT_SHARED.set(id, !in_trash)?;
        // A pass leaves what is not found to its sweep, which the host refuses if that would empty the index.
        if in_trash || self.running_pass().is_none() {
            self.run.delete(&[id.to_owned()]);
        }
        ledger::forget(id)?;
        ledger::queue(kind).remove(id);
        self.ancestors.insert(id.to_owned(), Ancestor { id: Some(id.to_owned()), in_trash });
        if in_trash {
            // What was read a moment ago is in the trash with it.
            for child in tree::children(id) {
                if ledger::reading(&child)?.is_some() {
                    self.done.remove(&child);
                }
            }
        }
        self.check_missing(id, &HashSet::new())
    }
}
