//! Syncs one partition: what is new, what failed before, and when it is due a listing of everything.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use autorag_recipe_format::{Documents, Job};
use autorag_sdk::{Error, Item, Result, SyncRun, Timestamp, content_id, list_all, report, retention, state};
use serde::{Deserialize, Serialize};

use crate::{
    Listed, document,
    jinja::Mode,
    paging::{Position, each_page, page_of},
    scope::{Scope, Variables},
    session::Session,
};

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// What changed before this is stored.
    complete_until: Option<Timestamp>,
    /// When the last look for news began.
    last_look: Option<Timestamp>,
    /// The partition's version at that look.
    version: Option<String>,
}

struct Sync<'a> {
    job: &'a Arc<Job>,
    run: &'a mut SyncRun,
    partition: Listed,
    /// The items that have failed, by their keys. The state has the keys, and the retained content the items.
    waiting: BTreeSet<String>,
    /// Those that have failed in this sync, and are not to be counted twice.
    failed: HashSet<String>,
    /// The ids that were listed, while the second listing runs.
    present: Option<HashSet<String>>,
    /// An item was listed whose id is unknown, so any stored document may be that one.
    is_unsure: bool,
    delivered: usize,
}

impl AsMut<SyncRun> for Sync<'_> {
    fn as_mut(&mut self) -> &mut SyncRun {
        self.run
    }
}

pub fn sync(job: &Arc<Job>, run: &mut SyncRun) -> Result<()> {
    let (mut cursor, now): (Cursor, _) = (run.cursor()?.unwrap_or_default(), Timestamp::now());
    let is_reconcile = run.mode() != autorag_sdk::Mode::Incremental || run.is_listing() || cursor.last_look.is_none();
    let (partition, waiting) = (run.data()?, state::keys("").into_iter().collect());
    let (failed, present, is_unsure, delivered) = Default::default();
    let mut sync = Sync { job, run, partition, waiting, failed, present, is_unsure, delivered };
    let may_have_news = sync.partition.version.is_none() || sync.partition.version != cursor.version;
    let must_list = is_reconcile || (may_have_news && !job.is_incremental);

    let mut is_sure = true;
    if let Some(until) = cursor.complete_until.filter(|_| job.is_incremental && may_have_news) {
        let overlap = i64::from(job.recipe.overlap_minutes.unwrap_or(10)) * 60_000;
        let has_many_pages = sync.read_all(Some(Timestamp::from_millis(until.min(now).millis() - overlap)))?;
        // While the source is changing, an item can slip between two pages. The next look then covers this one again.
        is_sure = !has_many_pages || sync.delivered == 0;
    }
    let complete_until = if is_sure { Some(now) } else { cursor.last_look };
    cursor =
        Cursor { complete_until, last_look: Some(now), version: sync.partition.version.clone().filter(|_| is_sure) };

    if must_list && !sync.run.is_listing() {
        // The listing meets again those that still exist.
        sync.waiting.clone().iter().filter(|key| !sync.failed.contains(*key)).for_each(|key| forget(key));
        sync.waiting.retain(|key| sync.failed.contains(key));
    }
    sync.retry()?;
    if must_list {
        sync.list(&cursor)?;
    }
    sync.run.checkpoint(&cursor)
}

impl Sync<'_> {
    fn root(&self, since: Option<Timestamp>) -> Scope {
        within(&Session::start(self.job, since), &self.partition.variables)
    }

    /// Delivers every block in one go. Returns whether any had several pages.
    fn read_all(&mut self, since: Option<Timestamp>) -> Result<bool> {
        let (root, mut has_many_pages) = (self.root(since), false);
        for block in 0..self.job.recipe.documents.len() {
            has_many_pages |= each_page(|position| self.read_page(&root, block, position))? > 1;
        }
        Ok(has_many_pages)
    }

    fn list(&mut self, cursor: &Cursor) -> Result<()> {
        let (root, blocks) = (self.root(None), self.job.recipe.documents.len());
        let (mut followed, mut is_saved) = (HashSet::new(), false);
        let read_page = |sync: &mut Self, place: Option<&(usize, Option<Position>)>| {
            let is_first = !std::mem::replace(&mut is_saved, true);
            if is_first {
                // Only now that the listing is open, or a sync that is cut off would take it for done.
                sync.run.checkpoint(cursor)?;
            }
            let (block, position) = place.cloned().unwrap_or_default();
            match &position {
                Some(position) => position.check_new(&mut followed)?,
                None => followed.clear(),
            }
            let next = sync.read_page(&root, block, position.as_ref()).map_err(|error| match position {
                // An earlier sync saved this position, and it may never work again. This makes the listing start over.
                Some(_) if is_first && !error.stops_the_sync() => error.reason("refused-cursor"),
                _ => error,
            })?;
            Ok(match next {
                None => (block + 1 < blocks).then_some((block + 1, None)),
                next => Some((block, next)),
            })
        };
        let mut second_listing = None;
        let is_gone = |sync: &mut Self, id: &str| {
            let present = second_listing.get_or_insert_with(|| sync.list_again()).as_ref().map_err(Error::clone)?;
            Ok(!sync.is_unsure && !present.contains(id))
        };
        list_all(self, read_page, is_gone).map(drop)
    }

    fn list_again(&mut self) -> Result<HashSet<String>> {
        self.present = Some(HashSet::new());
        self.read_all(None)?;
        self.root(None).check_login()?;
        Ok(self.present.take().unwrap_or_default())
    }

    fn retry(&mut self) -> Result<()> {
        let mut roots = HashMap::new();
        for key in self.waiting.clone() {
            match retention::content::<(usize, Option<Timestamp>, Variables)>(&key)? {
                _ if self.failed.contains(&key) => {}
                Some((block, since, item)) if block < self.job.recipe.documents.len() => {
                    self.settle(&key);
                    // Inner loops may go by `since`, so it is as it was.
                    let item = within(roots.entry(since).or_insert_with(|| self.root(since)), &item);
                    self.deliver(&item, block)?;
                }
                _ => self.settle(&key),
            }
        }
        Ok(())
    }

    fn read_page(&mut self, root: &Scope, block: usize, position: Option<&Position>) -> Result<Option<Position>> {
        let (items, next) = page_of(root, &self.job.recipe.documents[block].each().loops[0], position)?;
        items.iter().try_for_each(|item| self.deliver(item, block)).map(|()| next)
    }

    /// Delivers the documents of one listed item, which are several if the block has inner loops.
    fn deliver(&mut self, item: &Scope, index: usize) -> Result<()> {
        let block = &self.job.recipe.documents[index];
        let scopes = item
            .loops(&block.each().loops[1..])
            .map_or_else(|error| vec![Err(error)], |all| all.into_iter().map(Ok).collect());
        for scope in scopes {
            let (key, failure) = match scope.and_then(|scope| Ok((self.identify(&scope, block)?, scope))) {
                Ok((None, _)) => continue,
                Ok((Some(id), scope)) => {
                    self.present.iter_mut().for_each(|present| present.extend([id.clone()]));
                    if self.failed.contains(&id) {
                        self.run.keep([id]);
                        continue;
                    }
                    self.settle(&id);
                    match self.put(&scope, block, id.clone()) {
                        Ok(true) => continue,
                        outcome => (id, outcome.err()),
                    }
                }
                Err(error) => {
                    self.is_unsure = true;
                    (content_id([serde_json::to_vec(item.variables())?]), Some(error))
                }
            };
            match failure {
                Some(error) if error.stops_the_sync() => return Err(error),
                Some(error) if !self.failed.contains(&key) => report::failed(&key, &error),
                _ => {}
            }
            let mut own = item.variables().clone();
            own.retain(|name, _| !self.partition.variables.contains_key(name));
            state::set(&key, &())?;
            retention::set_content(&key, &(index, item.session().since, own))?;
            self.run.keep([&key]);
            self.failed.insert(key);
        }
        Ok(())
    }

    /// An item's id, unless it is left out or deleted.
    fn identify(&mut self, scope: &Scope, block: &Documents) -> Result<Option<String>> {
        let id = || scope.in_mode(Mode::Exact).required(&block.id);
        if block.deleted.is_some() && scope.holds(block.deleted.as_deref())? {
            let id = id()?;
            self.settle(&id);
            self.run.delete(&[id]);
            return Ok(None);
        }
        if !scope.holds(block.each().condition)? {
            report::ignored("left-out", self.present.is_none().into());
            return Ok(None);
        }
        id().map(Some)
    }

    /// Returns whether the document is now stored whole.
    fn put(&mut self, scope: &Scope, block: &Documents, id: String) -> Result<bool> {
        let outline = document::outline(scope, block, id.clone())?;
        if self.run.changed(&[Item::from((&id, &outline.version))]) == [false] {
            return Ok(true);
        }
        // The host counts an item that has crashed.
        let Some(built) = self.run.guard(&id, || document::complete(scope, block, outline)) else { return Ok(false) };
        let (mut document, failures) = built?;
        for failure in &failures {
            report::log(format_args!("{id}: {failure}"));
            document.version.push('?');
        }
        report::part_unread("attachment", (!failures.is_empty()).into());
        self.run.put(document);
        self.delivered += 1;
        Ok(failures.is_empty())
    }

    /// Takes an item off the list of those that have failed.
    fn settle(&mut self, key: &str) {
        if self.waiting.remove(key) {
            forget(key);
        }
    }
}

fn forget(key: &str) {
    state::remove(key);
    retention::remove_content(key);
}

fn within(scope: &Scope, variables: &Variables) -> Scope {
    variables.iter().fold(scope.clone(), |scope, (name, value)| scope.with(name, value.clone()))
}
