//! An account of the himalaya program. It has no change feed, so each sync lists every page and reads what is new.
//!
//! A message in two folders is two documents. Each has the other's folder as a former scope, so that a denial of either
//! hides both. That takes the listings of all folders, which the plan makes.

mod program;
mod rendered;

use std::collections::{BTreeSet, HashMap, HashSet};

use autorag_mail::Mail;
use autorag_sdk::{
    Error, ErrorKind, Item, Partition, Placement, Plan, Result, Scope, SyncRun, TimeRange,
    command::{self, Output},
    report, retention, state,
};

use self::program::{Envelope, Himalaya};
use crate::{
    audiences::audience,
    config::Config,
    message::{self, Unparsed},
};

/// Each run logs in by itself. With four folders at once, this stays under the ten connections that servers allow.
const READS_AT_ONCE: usize = 2;
const SMALL_PAGE: u32 = 50;
const CHECKPOINT_MESSAGES: usize = 50;
/// What starts the state's key for each document that lacks the text of its attachments.
const WITHOUT_FILES: &str = "without-files/";

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let himalaya = Himalaya::detect()?;
    let mut folders: Vec<_> = config.folders().into_iter().map(|(key, name)| (Some(key), Some(name))).collect();
    if folders.is_empty() {
        folders.push((None, None));
    }
    // This checks that the account works. A missing folder fails only its own sync.
    match himalaya.list(folders[0].1, 1, 1) {
        Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let mut seen = HashSet::new();
    let folders = folders.into_iter().map(|(key, name)| (key, Folder { himalaya, config, name }));
    let (keys, folders): (Vec<_>, Vec<_>) =
        folders.filter(|(_, folder)| seen.insert(folder.shown().to_owned())).unzip();
    let mut partitions: Vec<Partition> = Vec::new();
    for ((key, folder), listing) in keys.into_iter().zip(&folders).zip(list_with_copies(&folders)) {
        let id = format!("himalaya:{}/{}", folder.account(), folder.shown());
        let mut partition = Partition::new(id).name(folder.shown()).data(&(folder.name, listing))?;
        partition.config_key = key;
        partitions.push(partition);
    }
    let gone: Vec<_> = known.iter().filter(|id| partitions.iter().all(|partition| partition.id != **id)).collect();
    Plan::new(partitions).gone(gone).shared(&himalaya)
}

/// Each folder's envelopes, if there are several folders. One that cannot be listed fails alone, in its sync.
fn list_with_copies(folders: &[Folder]) -> Vec<Option<Vec<Envelope>>> {
    if folders.len() == 1 {
        return vec![None];
    }
    let mut listings: Vec<Option<Vec<Envelope>>> = folders.iter().map(|folder| folder.list().ok()).collect();
    let mut places: HashMap<String, BTreeSet<&str>> = HashMap::new();
    for (folder, listing) in folders.iter().zip(&listings) {
        for envelope in listing.iter().flatten() {
            places.entry(envelope.fingerprint.clone()).or_default().insert(folder.shown());
        }
    }
    for (folder, listing) in folders.iter().zip(&mut listings) {
        for envelope in listing.iter_mut().flatten() {
            for other in places[&envelope.fingerprint].iter().filter(|other| **other != folder.shown()) {
                envelope.add_copy(other);
            }
        }
    }
    listings
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let (name, listing): (Option<String>, Option<Vec<Envelope>>) = run.data()?;
    let folder = Folder { himalaya: run.shared()?, config, name: name.as_deref() };
    let mut envelopes = match listing {
        Some(envelopes) => envelopes,
        None => {
            // Other folders have no record of the copies in this one.
            retention::mark_unfinished();
            folder.list()?
        }
    };
    let missed_by_paging = folder.missed_by_paging(&envelopes, run)?;
    let listed = envelopes.len();
    envelopes.retain(|envelope| config.include_deleted || !envelope.is_deleted());
    report::ignored("deleted", (listed - envelopes.len()) as u64);

    run.begin_listing(TimeRange::ALL);
    run.keep(missed_by_paging);
    let items: Vec<Item> = envelopes.iter().map(|it| (folder.document_id(it), &it.version).into()).collect();
    let changed = run.changed(&items);
    let wanted: Vec<&Envelope> = envelopes.iter().zip(changed).filter_map(|(it, new)| new.then_some(it)).collect();
    let reads = wanted.iter().map(|envelope| folder.himalaya.read(folder.name, &envelope.id));
    for (index, (envelope, output)) in wanted.iter().zip(command::run_all(reads, READS_AT_ONCE)).enumerate() {
        match output.and_then(program::success) {
            Ok(output) => folder.deliver(run, envelope, output)?,
            Err(error) if error.stops_the_sync() && !folder.is_slow_message(&error) => return Err(error),
            Err(error) => {
                report::failed(&folder.document_id(envelope), &error);
                retention::mark_unfinished();
            }
        }
        report::progress(index as u64 + 1, Some(wanted.len() as u64));
        if (index + 1).is_multiple_of(CHECKPOINT_MESSAGES) {
            run.checkpoint(&())?;
        }
    }
    run.end_certain_listing();
    let stored: HashSet<String> = run.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect();
    let (held, gone): (Vec<String>, Vec<String>) =
        state::keys(WITHOUT_FILES).into_iter().partition(|key| stored.contains(&key[WITHOUT_FILES.len()..]));
    gone.iter().for_each(|key| state::remove(key));
    report::part_ignored("himalaya-attachments", held.len() as u64);
    Ok(())
}

struct Folder<'a> {
    himalaya: Himalaya,
    config: &'a Config,
    /// `None` leaves it to himalaya, which takes the inbox.
    name: Option<&'a str>,
}

impl Folder<'_> {
    fn account(&self) -> &str {
        self.config.account.as_deref().filter(|account| !account.is_empty()).unwrap_or("default")
    }

    fn shown(&self) -> &str {
        self.name.unwrap_or("INBOX")
    }

    fn document_id(&self, envelope: &Envelope) -> String {
        format!("{}-{}-{}", self.account(), self.shown(), envelope.id)
    }

    fn scope(&self, folder: &str) -> Scope {
        let path = folder.split('/').filter(|segment| !segment.is_empty());
        ["accounts", self.account()].into_iter().chain(path).map(str::to_owned).collect()
    }

    /// The stored documents that a listing lacks although they are there. Pages are positions, so a message that goes
    /// meanwhile hides another. One is gone only if two listings lack it.
    fn missed_by_paging(&self, envelopes: &[Envelope], run: &mut SyncRun) -> Result<Vec<String>> {
        let mut missing: HashSet<String> = run.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect();
        for envelope in envelopes {
            missing.remove(&self.document_id(envelope));
        }
        if missing.is_empty() || envelopes.len() < self.config.page_size().min(SMALL_PAGE) as usize {
            return Ok(Vec::new());
        }
        Ok(self.list()?.iter().map(|envelope| self.document_id(envelope)).filter(|id| missing.contains(id)).collect())
    }

    /// Over Gmail's API, himalaya makes a request for each envelope, and a full page outlasts its time.
    fn list(&self) -> Result<Vec<Envelope>> {
        match self.list_in_pages(self.config.page_size()) {
            Err(error) if error.reason.as_deref() == Some("timeout") && self.config.page_size() > SMALL_PAGE => {
                self.list_in_pages(SMALL_PAGE)
            }
            outcome => outcome,
        }
    }

    /// A short page need not be the last, since himalaya drops an envelope that it cannot read.
    fn list_in_pages(&self, page_size: u32) -> Result<Vec<Envelope>> {
        let (mut envelopes, mut seen, mut repeats) = (Vec::new(), HashSet::new(), 0);
        for number in 1.. {
            let (page, before) = (self.himalaya.list(self.name, number, page_size)?, seen.len());
            if page.is_empty() {
                break;
            }
            envelopes.extend(page.into_iter().filter(|envelope| seen.insert(envelope.id.clone())));
            repeats = if seen.len() == before { repeats + 1 } else { 0 };
            if repeats > 2 {
                return Err(Error::invalid_data("each page repeats the last").reason("himalaya-output"));
            }
        }
        Ok(envelopes)
    }

    /// Whether a read ran out of time while the server still answers.
    fn is_slow_message(&self, error: &Error) -> bool {
        error.reason.as_deref() == Some("timeout") && self.himalaya.list(self.name, 1, 1).is_ok()
    }

    fn deliver(&self, run: &mut SyncRun, envelope: &Envelope, output: Output) -> Result<()> {
        let (is_rendered, wants_files) = (self.himalaya == Himalaya::One, self.config.includes_attachments());
        let bytes = if is_rendered { rendered::to_message(&output.stdout) } else { output.stdout };
        let id = self.document_id(envelope);
        let document = match message::parse(run, &id, &Mail::new(&bytes), wants_files && !is_rendered, None) {
            Ok(document) => document,
            Err(cause) => {
                report::ignored("broken", u64::from(cause == Unparsed::Broken));
                return Ok(());
            }
        };
        if wants_files && is_rendered && document.metadata.contains_key("attachments") {
            state::set(&format!("{WITHOUT_FILES}{id}"), &())?;
        } else {
            state::remove(&format!("{WITHOUT_FILES}{id}"));
        }
        let mut placement = Placement::default().scope(self.scope(self.shown()));
        placement.former_scopes.extend(envelope.copies.iter().map(|folder| self.scope(folder)));
        let document = document
            .version(&envelope.version)
            .audience(audience(self.config, None))
            .placement(placement.labels([self.shown()]))
            .metadata("account", self.account())
            .metadata("folder", self.shown())
            .metadata("flags", envelope.flags.clone());
        run.put(document);
        Ok(())
    }
}
