//! An account of the himalaya program. It has no change feed, so each sync lists every page and reads what is new.

mod program;
mod rendered;

use std::collections::HashSet;

use autorag_mail::Mail;
use autorag_sdk::{
    Error, ErrorKind, Item, Partition, Placement, Plan, Result, SyncRun, TimeRange,
    command::{self, Output},
    report,
};

use self::program::{Envelope, Himalaya};
use crate::{config::Config, message};

/// Each run logs in by itself. With four folders at once, this stays under the ten connections that servers allow.
const READS_AT_ONCE: usize = 2;
const CHECKPOINT_MESSAGES: usize = 50;

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let himalaya = Himalaya::detect()?;
    let mut folders: Vec<_> = config.folders().into_iter().map(|(key, name)| (Some(key), Some(name))).collect();
    if folders.is_empty() {
        folders.push((None, None));
    }
    // This proves the account. A folder that is missing fails alone, in its sync.
    match himalaya.list(folders[0].1, 1, 1) {
        Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let mut partitions: Vec<Partition> = Vec::new();
    for (key, name) in folders {
        let folder = Folder { himalaya, config, name };
        let id = format!("himalaya:{}/{}", folder.account(), folder.shown());
        let mut partition = Partition::new(id).name(folder.shown()).data(&name)?;
        partition.config_key = key;
        if partitions.iter().all(|other| other.id != partition.id) {
            partitions.push(partition);
        }
    }
    let gone: Vec<_> = known.iter().filter(|id| partitions.iter().all(|partition| partition.id != **id)).collect();
    Plan::new(partitions).gone(gone).shared(&himalaya)
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let name: Option<String> = run.data()?;
    let folder = Folder { himalaya: run.shared()?, config, name: name.as_deref() };
    let stored: Vec<String> = run.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect();
    let mut envelopes = folder.list_steadily(&stored)?;
    let listed = envelopes.len();
    envelopes.retain(|envelope| config.include_deleted || !envelope.is_deleted());
    report::ignored("deleted", (listed - envelopes.len()) as u64);
    if envelopes.is_empty() {
        // An emptied inbox is no unmounted volume and needs no `--force`.
        run.delete(&stored);
    }

    run.begin_listing(TimeRange::ALL);
    let items: Vec<Item> = envelopes.iter().map(|it| (folder.document_id(it), &it.version).into()).collect();
    let changed = run.changed(&items);
    let wanted: Vec<&Envelope> = envelopes.iter().zip(changed).filter_map(|(it, new)| new.then_some(it)).collect();
    let reads = wanted.iter().map(|envelope| folder.himalaya.read(folder.name, &envelope.id));
    for (index, (envelope, output)) in wanted.iter().zip(command::run_all(reads, READS_AT_ONCE)).enumerate() {
        match output.and_then(program::success) {
            Ok(output) => folder.deliver(run, envelope, output),
            Err(error) if error.stops_the_sync() && !folder.is_slow_message(&error) => return Err(error),
            Err(error) => report::failed(&folder.document_id(envelope), &error),
        }
        report::progress(index as u64 + 1, Some(wanted.len() as u64));
        if (index + 1).is_multiple_of(CHECKPOINT_MESSAGES) {
            run.checkpoint(&())?;
        }
    }
    run.end_listing();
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

    /// Pages are positions, so a message that goes meanwhile hides another. One is gone only if two listings lack it.
    fn list_steadily(&self, stored: &[String]) -> Result<Vec<Envelope>> {
        let mut envelopes = self.list()?;
        let listed: HashSet<String> = envelopes.iter().map(|envelope| self.document_id(envelope)).collect();
        if envelopes.len() >= self.config.page_size() as usize && stored.iter().any(|id| !listed.contains(id)) {
            envelopes.extend(self.list()?.into_iter().filter(|envelope| !listed.contains(&self.document_id(envelope))));
        }
        Ok(envelopes)
    }

    /// A short page need not be the last, since himalaya drops an envelope that it cannot read.
    fn list(&self) -> Result<Vec<Envelope>> {
        let (mut envelopes, mut seen, mut repeats) = (Vec::new(), HashSet::new(), 0);
        for number in 1.. {
            let (page, before) = (self.himalaya.list(self.name, number, self.config.page_size())?, seen.len());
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

    fn deliver(&self, run: &mut SyncRun, envelope: &Envelope, output: Output) {
        let (is_rendered, wants_files) = (self.himalaya == Himalaya::One, self.config.includes_attachments());
        let bytes = if is_rendered { rendered::to_message(&output.stdout) } else { output.stdout };
        let parsed =
            message::parse(run, &self.document_id(envelope), &Mail::new(&bytes), wants_files && !is_rendered, None);
        let Some(document) = parsed else { return };
        let lacks_files = wants_files && is_rendered && document.metadata.contains_key("attachments");
        report::ignored("himalaya-attachments", lacks_files.into());
        let path = self.shown().split('/').filter(|segment| !segment.is_empty());
        let placement = Placement::default().scope(["accounts", self.account()].into_iter().chain(path));
        let document = document
            .version(&envelope.version)
            .placement(placement.labels([self.shown()]))
            .metadata("account", self.account())
            .metadata("folder", self.shown())
            .metadata("flags", envelope.flags.clone());
        run.put(document);
    }
}
