//! Any IMAP account. Each folder is a partition, and a message in several folders is one document.
//!
//! The ledger names a document only once it is delivered, and lists every other UID as still to be read. So a sync
//! that is cut off anywhere goes on with what is left.

mod choice;
mod download;
mod folders;
mod ledger;
mod mailbox;
mod original;
mod plan;
mod refusal;
mod renames;
mod session;
mod window;
mod wire;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use autorag_sdk::{Error, ErrorKind, Item, Mode, Placement, Result, Scope, SyncRun, TimeRange, report};
use serde::{Deserialize, Serialize};

use self::{
    folders::Status,
    ledger::{Entry, Ledger, Marks},
    mailbox::Mailbox,
    plan::{Account, Target},
    renames::LabelNames,
    session::Session,
    window::{View, Window},
};
pub use self::{original::original, plan::plan};
use crate::{budget::Budget, config::Config, message::VERSION, rest::labels};

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// The ledger has every change up to this one.
    mod_seq: Option<u64>,
    /// The folder came back empty and with new UIDs, as when a server loses its storage.
    was_reset: bool,
    /// The last sync left expunged messages for this one.
    #[serde(default)]
    has_put_off: bool,
    /// Set by a sync that left nothing to do.
    settled: Option<FolderSummary>,
}

#[derive(Serialize, Deserialize)]
struct FolderSummary {
    status: Option<Status>,
    include_deleted: bool,
    excluded_labels: Vec<String>,
    deleted: u64,
    cut: u64,
    #[serde(default)]
    broken: u64,
    #[serde(default)]
    placeholders: u64,
    #[serde(default)]
    has_window: bool,
    whole_folders: Option<bool>,
    /// It is false in a cursor of version 0.1.0, whose folder has to be surveyed once more.
    #[serde(default)]
    has_looked_for_window: bool,
}

impl FolderSummary {
    fn holds_for(&self, config: &Config, target: &Target) -> bool {
        self.has_looked_for_window
            && self.whole_folders == config.whole_folders
            && self.include_deleted == config.include_deleted
            && self.excluded_labels == target.excluded_labels
    }

    fn report(&self) {
        report::ignored("placeholder", self.placeholders);
        report::ignored("deleted", self.deleted);
        report::ignored("broken", self.broken);
        report::part_unread("cut", self.cut);
    }
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let missing = || Error::new(ErrorKind::NotFound, "the server lists no such folder").reason("no-folder");
    let target: Target = run.data::<Option<Target>>()?.ok_or_else(missing)?;
    let account: Account = run.shared()?;
    let cursor: Option<Cursor> = run.cursor()?;
    let starts_over = run.mode() == Mode::Full && cursor.is_none();
    let cursor = cursor.unwrap_or_default();
    let had_put_off = cursor.has_put_off;
    let label_names = LabelNames::load()?;
    // Renaming a label need not count as a change of its messages.
    let is_incremental = run.mode() == Mode::Incremental && label_names.are_current(&target.labels);
    let settled = cursor.settled.filter(|it| is_incremental && it.holds_for(config, &target));
    // A window fills up again after a deletion, which leaves its status as it was.
    if let Some(settled) = settled.as_ref().filter(|settled| !settled.has_window)
        && target.status.is_some_and(|status| status.detects_replacement())
        && settled.status == target.status
    {
        settled.report();
        return Ok(());
    }

    let mut mailbox = match examine(config, &target) {
        // iCloud lists the folders of Apple's Notes, and then says that they do not exist.
        Err(error) if error.detail.contains("[NONEXISTENT]") && run.stored(TimeRange::ALL).is_empty() => {
            report::part_ignored("not-a-mailbox", 1);
            return Ok(());
        }
        mailbox => mailbox?,
    };
    let ledger = Ledger::load(mailbox.uid_validity)?;
    let has_same_uids = ledger.is_some();
    let ledger = ledger.unwrap_or_default();
    let mut window = Window::load()?;
    // Mail enters and leaves a window without a change of its own.
    let since = cursor.mod_seq.filter(|_| is_incremental && has_same_uids && window.is_none());
    let mut present = mailbox.survey(&ledger, since)?;
    // Messages that the server counts but does not list are not treated as deleted.
    let unlisted = u64::from(mailbox.exists).saturating_sub(present.len() as u64);
    report::unread("unlisted", unlisted);

    let was_reset = mailbox.exists == 0 && (cursor.was_reset || !has_same_uids);
    // A message that left after the plan was made may be in a folder that this refresh takes for unchanged.
    let has_put_off =
        has_same_uids && !had_put_off && target.status.is_some_and(|status| status.counts_more_than(&present));
    let is_whole = unlisted == 0 && !has_put_off;
    let mod_seq = mailbox.highest_mod_seq.filter(|_| unlisted == 0);
    let cursor = Cursor { mod_seq, was_reset, has_put_off, settled: None };

    if unlisted == 0 {
        window = Window::detect(config, &view(&mailbox, &present, &target, &account), &ledger, window);
        Window::save(window)?;
    }
    if let Some(window) = window {
        let oldest = if present.is_empty() { None } else { mailbox.arrival(window.first_uid)? };
        let (folder, since) = (target.path.join("/"), oldest.map_or("them".to_owned(), |time| time.to_string()));
        report::log(format_args!(
            "{folder}: {} messages are shown; any before {since} are out of reach",
            present.len()
        ));
        window::report(config, account.is_gmail);
    }
    // Messages older than the server's window keep their last known state.
    let first_shown_uid = window.map_or(0, |window| window.first_uid);
    for (uid, entry) in ledger.entries().range(..first_shown_uid) {
        present.entry(*uid).or_insert_with(|| entry.marks.clone());
    }

    let others = account.partitions.iter().filter(|id| **id != run.partition().id).cloned().collect();
    let budget = Budget::load(config.daily_bytes(account.is_gmail), others)?;
    let last_known_uid =
        if has_same_uids { ledger.entries().keys().next_back().map_or(0, |uid| *uid) } else { u32::MAX };
    let mut sync = Sync {
        config,
        run,
        target,
        ledger,
        label_names,
        cursor,
        budget,
        first_shown_uid,
        last_known_uid,
        starts_over,
        is_paused: false,
    };
    let renamed = sync.label_names.update(&sync.target.labels, &sync.ledger, &present)?;
    let left = sync.apply_listing(present, &renamed, is_whole);
    let lists = settled.is_none() || !has_same_uids || !left.is_empty();
    if lists {
        sync.begin_listing();
    }
    sync.delete(&left);
    sync.checkpoint()?;
    let undelivered = sync.download(mailbox)?;
    if lists {
        sync.end_listing(is_whole && undelivered == 0 && window.is_none());
    }
    if sync.is_paused {
        // The next sync may belong to this refresh, whose plan still takes the other folder for unchanged.
        sync.cursor.has_put_off = false;
    }
    sync.settle(is_whole, window.is_some())
}

fn view(mailbox: &Mailbox, present: &BTreeMap<u32, Marks>, target: &Target, account: &Account) -> View {
    let listed = present.len() as u32;
    View {
        // Mail may have come or gone between the two.
        size: if window::is_near(listed, mailbox.opened_with) { mailbox.opened_with } else { listed },
        first_uid: present.keys().next().copied(),
        counted: target.status.and_then(|status| status.messages),
        largest: account.largest_folder,
        limit: mailbox.message_limit().filter(|_| !mailbox.is_uid_only()),
    }
}

fn examine(config: &Config, target: &Target) -> Result<Mailbox> {
    Mailbox::examine(Session::open(config.max_message_bytes())?, &target.name)
}

struct Sync<'a> {
    config: &'a Config,
    run: &'a mut SyncRun,
    target: Target,
    ledger: Ledger,
    label_names: LabelNames,
    cursor: Cursor,
    budget: Budget,
    /// Messages before it are outside the server's window.
    first_shown_uid: u32,
    /// Messages after it have arrived since the last sync.
    last_known_uid: u32,
    /// Whether a full sync begins here, and does not go on from an earlier one.
    starts_over: bool,
    is_paused: bool,
}

impl Sync<'_> {
    fn checkpoint(&mut self) -> Result<()> {
        self.ledger.save()?;
        self.run.checkpoint(&self.cursor)
    }

    fn is_wanted(&self, entry: &Entry) -> bool {
        let is_excluded = entry.marks.labels.iter().any(|label| self.target.excluded_labels.contains(label));
        !is_excluded && (!entry.marks.deleted || self.config.include_deleted)
    }

    /// The UIDs that are still to be read, ascending.
    fn pending(&self) -> Vec<u32> {
        let is_due = |entry: &Entry| (entry.id.is_none() || entry.outdated) && !entry.broken && !entry.placeholder;
        let shown = self.ledger.entries().range(self.first_shown_uid..);
        shown.filter(|(_, entry)| is_due(entry) && self.is_wanted(entry)).map(|(uid, _)| *uid).collect()
    }

    fn placement(&self, marks: &Marks, is_gmail: bool) -> Placement {
        let scope = |path: &Vec<String>| -> Scope { ["folders".to_owned()].into_iter().chain(path.clone()).collect() };
        let mut placement = if is_gmail { labels::everywhere() } else { Placement::default() };
        placement.scopes.push(scope(&self.target.path));
        placement.scopes.extend(marks.labels.iter().map(|label| labels::scope_by_name(label)));
        placement.former_scopes.extend(self.target.former_paths.iter().map(scope));
        let former_labels = marks.labels.iter().flat_map(|label| self.label_names.former(label));
        placement.former_scopes.extend(former_labels.map(|label| labels::scope_by_name(label)));
        placement.labels([self.target.path.join("/")]).labels(&marks.labels)
    }

    /// Updates the ledger to match the server's listing, and returns the documents that lost a UID.
    fn apply_listing(
        &mut self,
        present: BTreeMap<u32, Marks>,
        renamed: &BTreeSet<String>,
        is_whole: bool,
    ) -> HashSet<String> {
        let mut left = HashSet::new();
        let uids = self.ledger.entries().keys().copied();
        for uid in uids.filter(|uid| is_whole && !present.contains_key(uid)).collect::<Vec<_>>() {
            left.extend(self.ledger.remove(uid).and_then(|entry| entry.id));
        }
        let mut relabelled: BTreeMap<Vec<String>, Vec<String>> = BTreeMap::new();
        for (uid, marks) in present {
            let known = self.ledger.entries().get(&uid);
            let mut entry = Entry { marks, ..known.cloned().unwrap_or_default() };
            entry.broken &= !self.starts_over;
            entry.placeholder &= !self.starts_over;
            if !self.is_wanted(&entry) {
                left.extend(entry.id.take());
                (entry.cut, entry.broken) = (false, false);
            } else if known.is_some_and(|known| known.marks.labels != entry.marks.labels)
                || entry.marks.labels.iter().any(|label| renamed.contains(label))
            {
                relabelled.entry(entry.marks.labels.clone()).or_default().extend(entry.id.clone());
            }
            if known != Some(&entry) {
                *self.ledger.entry(uid) = entry;
            }
        }
        for (labels, ids) in relabelled {
            self.run.set_placement(&ids, &self.placement(&Marks { labels, deleted: false }, true));
        }
        left
    }

    /// Deletes the documents that lost their last UID. An incomplete listing would not remove them if a crash lost
    /// `left`.
    fn delete(&mut self, left: &HashSet<String>) {
        let mut gone = left.clone();
        for id in self.ledger.entries().values().filter_map(|entry| entry.id.as_ref()) {
            gone.remove(id);
        }
        self.run.delete(&Vec::from_iter(gone));
    }

    /// Marks the ledger's documents as present, and notes as pending those that the host wants again.
    fn begin_listing(&mut self) {
        self.run.begin_listing(TimeRange::ALL);
        let held = self.ledger.entries().iter().filter_map(|(uid, it)| Some((*uid, (it.id.as_ref()?, VERSION).into())));
        let (uids, items): (Vec<u32>, Vec<Item>) = held.unzip();
        for (uid, _) in uids.into_iter().zip(self.run.changed(&items)).filter(|(_, changed)| *changed) {
            self.ledger.entry(uid).outdated = true;
        }
    }

    fn end_listing(&mut self, has_seen_all: bool) {
        if !has_seen_all {
            // A message that was not read may be any of the documents that have no UID now.
            let stored = self.run.stored(TimeRange::ALL).into_iter().map(|item| item.id);
            self.run.keep(stored);
        }
        if self.cursor.was_reset { self.run.end_listing() } else { self.run.end_certain_listing() }
    }

    fn settle(&mut self, has_listed_all: bool, has_window: bool) -> Result<()> {
        let entries = || self.ledger.entries().values();
        let settled = FolderSummary {
            status: self.target.status,
            include_deleted: self.config.include_deleted,
            excluded_labels: self.target.excluded_labels.clone(),
            deleted: entries().filter(|entry| entry.marks.deleted && !self.config.include_deleted).count() as u64,
            cut: entries().filter(|entry| entry.cut).count() as u64,
            broken: entries().filter(|entry| entry.broken).count() as u64,
            placeholders: entries().filter(|entry| entry.placeholder).count() as u64,
            has_window,
            whole_folders: self.config.whole_folders,
            has_looked_for_window: true,
        };
        settled.report();
        self.cursor.settled = (has_listed_all && self.pending().is_empty()).then_some(settled);
        self.checkpoint()
    }
}
