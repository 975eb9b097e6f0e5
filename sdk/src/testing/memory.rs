//! The test host's store: the plainest code that follows the sink's rules.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use serde_json::Value;

use super::{Receipt, budget::Budget, mailbox::Dialer, programs::Program};
use crate::{
    Document, Error, ErrorKind, Item, Mode, Placement, Result, TimeRange, Timestamp,
    http::{Request, Response},
};

thread_local! {
    static ACTIVE: RefCell<Memory> = RefCell::default();
}

/// Runs `call` on the store of the host that is refreshing on this thread, or on a scratch one outside a refresh.
pub(super) fn active<T>(call: impl FnOnce(&mut Memory) -> T) -> T {
    ACTIVE.with_borrow_mut(call)
}

/// The panic payload of a simulated crash.
pub(super) struct Crash;

type Server = Box<dyn FnMut(&Request) -> Result<Response>>;

#[derive(Default)]
pub(super) struct Memory {
    pub discards: bool,
    pub server: Option<Server>,
    pub program: Option<Program>,
    pub dialer: Option<Dialer>,
    /// The manifest's `needs` and the `connector` object, from which commands get their arguments.
    pub needs: Value,
    pub config: Value,
    /// The manifest's `content.onlyCopy`.
    pub is_only_copy: bool,
    /// The manifest's `content.stableScopes`.
    pub has_stable_scopes: bool,
    /// Set while the connector lists audiences.
    pub is_stateless: bool,
    pub released: BTreeSet<String>,
    pub purged: BTreeSet<String>,
    pub now: Option<Timestamp>,
    pub budget: Budget,
    /// Counts the listings that have begun.
    pub ticks: u64,
    pub receipt: Receipt,
    pub checkpoints_until_crash: Option<usize>,
    /// What the running call has changed since its last checkpoint.
    pub live: Position,
    pub unsaved_keys: BTreeSet<String>,
    pub unsaved_contents: BTreeSet<String>,
    contents: BTreeMap<String, Document>,
    partitions: BTreeMap<String, StoredPartition>,
    planning: Position,
    current: Option<String>,
}

/// What a checkpoint saves.
#[derive(Clone, Default)]
pub(super) struct Position {
    pub cursor: Option<String>,
    pub state: BTreeMap<String, Vec<u8>>,
    pub contents: BTreeMap<String, Vec<u8>>,
    /// Its range, and the tick at which it began.
    pub listing: Option<(TimeRange, u64)>,
}

#[derive(Default)]
struct StoredPartition {
    saved: Position,
    finished_full_sync: bool,
    is_reconciling: bool,
    members: BTreeMap<String, Member>,
}

struct Member {
    version: String,
    placement: Placement,
    stale: bool,
    /// The tick at which it was last marked as present.
    marked: u64,
    /// Why the next sweep takes it, if it does.
    doom: Option<RemovalCause>,
}

#[derive(Clone, Copy, PartialEq)]
enum RemovalCause {
    Unlisted,
    Deleted,
}

impl StoredPartition {
    /// Whether nothing would be left, and a listing is the only sign of that.
    fn looks_empty(&self) -> bool {
        self.members.values().all(|member| member.doom.is_some())
            && self.members.values().any(|member| member.doom == Some(RemovalCause::Unlisted))
    }
}

/// Gives the store back to its host, also when the connector panics.
struct RestoreOnDrop<'a>(&'a mut Memory);

impl Drop for RestoreOnDrop<'_> {
    fn drop(&mut self) {
        active(|memory| std::mem::swap(memory, self.0));
    }
}

fn copy_keys(keys: BTreeSet<String>, from: &BTreeMap<String, Vec<u8>>, to: &mut BTreeMap<String, Vec<u8>>) {
    for key in keys {
        match from.get(&key) {
            Some(value) => to.insert(key, value.clone()),
            None => to.remove(&key),
        };
    }
}

impl Memory {
    /// Runs connector code with this store as its host.
    pub fn enter<T>(&mut self, partition: Option<&str>, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.current = partition.map(str::to_owned);
        self.live = self.saved().clone();
        active(|memory| std::mem::swap(memory, self));
        let lent = RestoreOnDrop(self);
        let outcome = call();
        drop(lent);
        if outcome.is_ok() {
            self.save();
        }
        outcome
    }

    pub fn save(&mut self) {
        // Copying all of the state at each checkpoint would make a test of a large source slow.
        let Position { mut state, mut contents, .. } = std::mem::take(self.saved());
        copy_keys(std::mem::take(&mut self.unsaved_keys), &self.live.state, &mut state);
        copy_keys(std::mem::take(&mut self.unsaved_contents), &self.live.contents, &mut contents);
        *self.saved() = Position { cursor: self.live.cursor.clone(), state, contents, listing: self.live.listing };
    }

    fn saved(&mut self) -> &mut Position {
        if self.current.is_some() { &mut self.held().saved } else { &mut self.planning }
    }

    fn held(&mut self) -> &mut StoredPartition {
        self.partitions.entry(self.current.clone().expect("the sink is open only during a sync")).or_default()
    }

    pub fn known_partitions(&self) -> Vec<String> {
        self.partitions.keys().cloned().collect()
    }

    pub fn state_of(&self, partition: &str, key: &str) -> Option<Vec<u8>> {
        let saved = self.partitions.get(partition).map(|held| &held.saved);
        saved.or(partition.is_empty().then_some(&self.planning))?.state.get(key).cloned()
    }

    pub fn resume(&mut self, partition: &str, asked: Mode) -> (Option<String>, Mode) {
        let held = self.partitions.entry(partition.to_owned()).or_default();
        let mode = match held.finished_full_sync {
            false => Mode::Full,
            true if held.is_reconciling || held.looks_empty() => Mode::Reconcile,
            true => asked,
        };
        (held.saved.cursor.clone(), mode)
    }

    /// Notes that the last sync has returned without error.
    pub fn finish(&mut self, mode: Mode) {
        let is_paused = self.budget.has_paused;
        let held = self.held();
        held.finished_full_sync |= !is_paused;
        held.is_reconciling = is_paused && mode == Mode::Reconcile;
    }

    pub fn start_over(&mut self) {
        for held in self.partitions.values_mut() {
            (held.saved.cursor, held.saved.listing, held.finished_full_sync) = (None, None, false);
            held.members.values_mut().for_each(|member| member.stale = true);
        }
    }

    pub fn put(&mut self, mut document: Document) {
        self.receipt.delivered += 1;
        if self.discards || self.purged.contains(&document.id) {
            return;
        }
        let placement = std::mem::take(&mut document.placement);
        let member =
            Member { version: document.version.clone(), placement, stale: false, marked: self.ticks, doom: None };
        self.held().members.insert(document.id.clone(), member);
        self.contents.insert(document.id.clone(), document);
    }

    pub fn delete(&mut self, id: &str) {
        if self.has_stable_scopes {
            self.held().members.remove(id);
        } else if let Some(member) = self.held().members.get_mut(id) {
            member.doom = Some(RemovalCause::Deleted);
        }
    }

    pub fn changed(&mut self, item: &Item) -> bool {
        self.mark(&item.id);
        !self.purged.contains(&item.id)
            && self.held().members.get(&item.id).is_none_or(|member| member.stale || member.version != item.version)
    }

    pub fn set_placement(&mut self, id: &str, placement: &Placement) {
        if let Some(member) = self.held().members.get_mut(id) {
            member.placement = placement.clone();
        }
    }

    fn mark(&mut self, id: &str) {
        let now = self.ticks;
        if let Some(member) = self.held().members.get_mut(id) {
            member.marked = now;
            member.doom = None;
        }
    }

    pub fn stored(&mut self, range: TimeRange) -> Vec<Item> {
        let members = self.held().members.iter().filter(|(_, member)| member.doom.is_none());
        let mut items: Vec<Item> = members.map(|(id, member)| Item::from((id, &member.version))).collect();
        items.retain(|item| range.contains(self.contents[&item.id].created.or(self.contents[&item.id].updated)));
        items
    }

    pub fn unlisted(&mut self) -> Vec<String> {
        let Some((range, since)) = self.live.listing else { return Vec::new() };
        let stored = self.stored(range).into_iter().map(|item| item.id);
        let members = &self.held().members;
        stored.filter(|id| members[id].marked < since).collect()
    }

    pub fn end_listing(&mut self) {
        let unlisted = self.unlisted();
        let (range, _) = self.live.listing.take().expect("end_listing needs an open listing");
        if range.start.is_none() && self.current.as_ref().is_some_and(|partition| self.is_protected(partition)) {
            return;
        }
        for id in unlisted {
            self.held().members.entry(id).and_modify(|member| member.doom = Some(RemovalCause::Unlisted));
        }
    }

    /// Whether the store has the only copy of what a partition holds.
    pub fn is_protected(&self, partition: &str) -> bool {
        let holds_any = self.partitions.get(partition).is_some_and(|held| !held.members.is_empty());
        self.is_only_copy && holds_any && !self.released.contains(partition)
    }

    pub fn purge(&mut self, id: &str) {
        self.purged.insert(id.to_owned());
        for held in self.partitions.values_mut() {
            held.members.remove(id);
            held.saved.contents.remove(id);
        }
    }

    /// Every saved cursor, key and value.
    pub fn saved_text(&self) -> String {
        let mut text = String::new();
        for position in self.partitions.values().map(|held| &held.saved).chain([&self.planning]) {
            text.extend(position.cursor.as_deref());
            for (key, value) in position.state.iter().chain(&position.contents) {
                text.extend(["\n", key, "\n", &String::from_utf8_lossy(value)]);
            }
        }
        text
    }

    pub fn sweep(&mut self, succeeded: &[String], gone: &[String], force: bool) {
        self.partitions.retain(|id, _| !gone.contains(id));
        let members = self.partitions.values().flat_map(|held| &held.members);
        let surviving: BTreeSet<String> =
            members.filter(|(_, member)| member.doom.is_none()).map(|(id, _)| id.clone()).collect();
        for (_, held) in self.partitions.iter_mut().filter(|(id, _)| succeeded.contains(id)) {
            if held.looks_empty() && !force && held.members.keys().any(|id| !surviving.contains(id)) {
                let error = Error::new(ErrorKind::Unavailable, "the sweep would empty the partition");
                self.receipt.errors.push(error.reason("would-empty"));
            } else {
                held.members.retain(|_, member| member.doom.is_none());
            }
        }
    }

    pub fn documents(&self) -> BTreeMap<String, Document> {
        let mut documents: BTreeMap<String, Document> = BTreeMap::new();
        for (id, member) in self.partitions.values().flat_map(|held| &held.members) {
            let union = &mut documents.entry(id.clone()).or_insert_with(|| self.contents[id].clone()).placement;
            merge(&mut union.scopes, &member.placement.scopes);
            merge(&mut union.former_scopes, &member.placement.former_scopes);
            merge(&mut union.labels, &member.placement.labels);
        }
        documents
    }
}

fn merge<T: Clone + Ord>(union: &mut Vec<T>, more: &[T]) {
    union.extend_from_slice(more);
    union.sort();
    union.dedup();
}
