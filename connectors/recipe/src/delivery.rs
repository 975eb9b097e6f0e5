//! Delivers listed items, and keeps those that fail so that each later sync tries them again.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use autorag_recipe_format::{Documents, Job};
use autorag_sdk::{
    Document, Error, ErrorKind, Item, Result, SyncRun, TimeRange, Timestamp, content_id, report, retention, state,
};

use crate::{
    document,
    jinja::Mode,
    paging::{Position, identity, page_of},
    scope::{Scope, Variables},
    session::Session,
};

/// One item may always make the service fail. This many in a row are an outage.
const MAX_FAULTS_IN_A_ROW: u32 = 5;

/// Starts the key of an item that failed before its documents' ids were known. Any other key is such an id.
const UNIDENTIFIED: &str = "an item without an id: ";

/// What is kept of an item that failed: its block, the `since` of its list, and the item.
type Kept = (usize, Option<Timestamp>, Variables);

pub struct Delivery<'a> {
    job: &'a Arc<Job>,
    run: &'a mut SyncRun,
    partition: Variables,
    /// The keys of the items that have failed. The state has these, and the retained content the items.
    waiting: BTreeSet<String>,
    /// Those that this sync has counted.
    counted: HashSet<String>,
    /// The stored versions by id, once an item has failed.
    stored: Option<HashMap<String, String>>,
    faults_in_a_row: u32,
    /// The items have been listed before, and were counted then.
    pub is_second_round: bool,
    pub has_delivered: bool,
}

impl AsMut<SyncRun> for Delivery<'_> {
    fn as_mut(&mut self) -> &mut SyncRun {
        self.run
    }
}

impl<'a> Delivery<'a> {
    pub fn new(job: &'a Arc<Job>, run: &'a mut SyncRun, partition: Variables) -> Self {
        let waiting = state::keys("").into_iter().collect();
        let (counted, stored, faults_in_a_row, is_second_round, has_delivered) = Default::default();
        Self { job, run, partition, waiting, counted, stored, faults_in_a_row, is_second_round, has_delivered }
    }

    /// The scope of a new pass over the partition.
    pub fn root(&self, since: Option<Timestamp>) -> Scope {
        within(&Session::start(self.job, since), &self.partition)
    }

    /// Whether an item's id is unknown, so that any stored document may be that one.
    pub fn is_unsure(&self) -> bool {
        self.waiting.range(UNIDENTIFIED.to_owned()..).next().is_some_and(|key| key.starts_with(UNIDENTIFIED))
    }

    pub fn read_page(&mut self, root: &Scope, block: usize, page: Option<&Position>) -> Result<Option<Position>> {
        let (items, next) = page_of(root, &self.job.recipe.documents[block].each().loops[0], page)?;
        items.iter().try_for_each(|item| self.deliver(item, block, None)).map(|()| next)
    }

    /// For a new listing, which meets again those that still exist.
    pub fn forget_failures(&mut self) {
        self.waiting.clone().iter().for_each(|key| self.settle(key));
    }

    pub fn retry(&mut self) -> Result<()> {
        let (mut roots, mut is_failing) = (HashMap::new(), false);
        for key in Vec::from_iter(self.waiting.iter().filter(|key| !self.counted.contains(*key)).cloned()) {
            match retention::content::<Kept>(&key)? {
                _ if is_failing => report::unread("unreadable", 1),
                Some((block, since, item)) if block < self.job.recipe.documents.len() => {
                    // Inner loops may go by `since`, so it is as it was.
                    let item = within(roots.entry(since).or_insert_with(|| self.root(since)), &item);
                    self.settle(&key);
                    let only = Some(key.as_str()).filter(|key| !key.starts_with(UNIDENTIFIED));
                    match self.deliver(&item, block, only) {
                        // These are known to fail, so they must not keep the listing from going on.
                        Err(error) if error.kind == ErrorKind::Unavailable => is_failing = true,
                        outcome => outcome?,
                    }
                }
                _ => self.settle(&key),
            }
        }
        self.faults_in_a_row = 0;
        Ok(())
    }

    /// Delivers the documents of one listed item, which are several if the block has inner loops, or `only` one of them.
    fn deliver(&mut self, item: &Scope, index: usize, only: Option<&str>) -> Result<()> {
        let block = &self.job.recipe.documents[index];
        let mut own = item.variables().clone();
        own.retain(|name, _| !self.partition.contains_key(name));
        let unidentified = || {
            let identities = Vec::from_iter(own.values().map(identity));
            format!("{UNIDENTIFIED}{}", content_id([serde_json::to_vec(&(index, identities)).unwrap_or_default()]))
        };
        if self.is_unsure() {
            self.settle(&unidentified());
        }
        let scopes = item.loops(&block.each().loops[1..]);
        for scope in scopes.map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect()) {
            let (key, failure) = match scope.and_then(|scope| Ok((self.identify(&scope, block, only)?, scope))) {
                Ok((None, _)) => continue,
                Ok((Some(id), _)) if self.is_second_round && self.waiting.contains(&id) => {
                    self.run.keep([id]);
                    continue;
                }
                Ok((Some(id), scope)) => match self.put(&scope, block, &id) {
                    Ok(true) => {
                        self.settle(&id);
                        self.faults_in_a_row = 0;
                        continue;
                    }
                    outcome => (id, outcome.err()),
                },
                Err(error) => (unidentified(), Some(error)),
            };
            state::set(&key, &())?;
            retention::set_content(&key, &(index, item.session().since, &own))?;
            self.run.keep([&key]);
            self.waiting.insert(key.clone());
            let is_new = self.counted.insert(key.clone());
            match failure {
                Some(error) if is_new => self.count(&key, error)?,
                Some(error) if error.stops_the_sync() && error.kind != ErrorKind::Unavailable => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn count(&mut self, key: &str, error: Error) -> Result<()> {
        let is_fault = error.kind == ErrorKind::Unavailable;
        if error.stops_the_sync() && !is_fault {
            return Err(error);
        }
        report::failed(key, &error);
        self.faults_in_a_row += u32::from(is_fault);
        if self.faults_in_a_row < MAX_FAULTS_IN_A_ROW { Ok(()) } else { Err(error) }
    }

    /// An item's id, unless it is left out or deleted.
    fn identify(&mut self, scope: &Scope, block: &Documents, only: Option<&str>) -> Result<Option<String>> {
        let id = scope.in_mode(Mode::Exact).required(&block.id);
        if only.is_some() && id.as_deref().ok() != only {
            return id.map(|_| None);
        }
        if block.deleted.is_some() && scope.holds(block.deleted.as_deref())? {
            self.run.delete(&[id.clone()?]);
        } else if scope.holds(block.each().condition)? {
            return id.map(Some);
        } else {
            report::ignored("left-out", (!self.is_second_round).into());
        }
        id.iter().for_each(|id| self.settle(id));
        Ok(None)
    }

    /// Returns whether the document is now stored whole.
    fn put(&mut self, scope: &Scope, block: &Documents, id: &str) -> Result<bool> {
        let outline = document::outline(scope, block, id)?;
        let built = document::versioned(scope, block, outline.clone()).map(|document| {
            let is_changed = self.run.changed(&[Item::from((id, &document.version))]) == [true];
            // The host counts an item that has crashed.
            is_changed.then(|| self.run.guard(id, || document::complete(scope, block, document)))
        });
        let (mut document, failures) = match built {
            Ok(None) => return Ok(true),
            Ok(Some(Some(Ok(complete)))) => complete,
            Ok(Some(None)) => {
                self.empty_if_moved(outline);
                return Ok(false);
            }
            Ok(Some(Some(Err(error)))) | Err(error) => {
                self.empty_if_moved(outline);
                return Err(error);
            }
        };
        for failure in &failures {
            report::log(format_args!("{id}: {failure}"));
            document.version.push('?');
        }
        report::part_unread("attachment", (!failures.is_empty() && !self.counted.contains(id)).into());
        self.run.put(document);
        self.has_delivered = true;
        Ok(failures.is_empty())
    }

    /// The stored text of a document that has another scope or other readers now must not stay where it was.
    fn empty_if_moved(&mut self, outline: Document) {
        let versions = self.stored.get_or_insert_with(|| {
            self.run.stored(TimeRange::ALL).into_iter().map(|item| (item.id, item.version)).collect()
        });
        if versions.get(&outline.id).is_some_and(|version| !version.starts_with(&outline.version)) {
            self.run.put(outline);
        }
    }

    /// Takes an item off the list of those that have failed.
    fn settle(&mut self, key: &str) {
        if self.waiting.remove(key) {
            state::remove(key);
            retention::remove_content(key);
        }
    }
}

fn within(scope: &Scope, variables: &Variables) -> Scope {
    variables.iter().fold(scope.clone(), |scope, (name, value)| scope.with(name, value.clone()))
}
