//! Handing messages to the host. Only those that it lacks are parsed.

use std::collections::HashSet;

use autorag_mail::{Content, Mail};
use autorag_sdk::{Item, Placement, Scope, SyncRun, report};
use serde::{Deserialize, Serialize};

use crate::{
    apple,
    config::Config,
    job::Mailbox,
    skip_counts::SkipCounts,
    volume::{Volume, fingerprint},
};

/// How much is read between checkpoints.
pub const CHECKPOINT_BYTES: u64 = 4 << 20;
/// How much is read before it is parsed: little enough to be still in the processor's cache.
pub const BATCH_BYTES: usize = 512 << 10;

/// Where a message lies: in a file of its own, at an offset in an mbox, or at a position in a pack.
#[derive(Clone, Serialize, Deserialize)]
pub struct Spot {
    /// The ZIP that `path` lies in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub archive: Option<String>,
    pub path: String,
    pub offset: Option<u64>,
}

pub struct PendingMail<'a> {
    pub mail: Mail<'a>,
    pub id: String,
    pub placement: Placement,
    pub spot: Spot,
    /// The folder in which Apple Mail keeps its attachments.
    pub attachments: Option<(&'a Volume, String)>,
}

/// The same for the same mailboxes and labels, in whatever order they were met.
pub fn placement(mailboxes: impl IntoIterator<Item = Scope>, labels: &[String]) -> Placement {
    let mut placement = Placement::default().labels(labels);
    placement.scopes.extend(mailboxes);
    for label in labels {
        placement = placement.scope(["labels"].into_iter().chain(label.split('/').filter(|name| !name.is_empty())));
    }
    placement.scopes.sort_unstable();
    placement.scopes.dedup();
    placement.labels.sort_unstable();
    placement.labels.dedup();
    placement
}

/// The id covers the content, so only the placement is left for the version.
pub fn item(id: &str, placement: &Placement) -> Item {
    let segments = placement.scopes.iter().flat_map(|scope| scope.iter().map(String::as_str).chain([""]));
    Item::from((id, format!("{:x}", fingerprint(segments))))
}

/// The same for a message whose detached attachments have arrived.
pub fn item_with_attachments(id: &str, placement: &Placement) -> Item {
    Item::from((id, item(id, placement).version + "+"))
}

/// If several messages share an id, the last one has the combined placement.
pub fn deliver(run: &mut SyncRun, config: &Config, mut offers: Vec<PendingMail>, tally: &mut SkipCounts) {
    let mut seen = HashSet::with_capacity(offers.len());
    let mut is_last: Vec<bool> = offers.iter().rev().map(|offer| seen.insert(offer.id.as_str())).collect();
    offers.retain(|_| is_last.pop().unwrap_or(true));

    let item_of = |offer: &PendingMail| match offer.attachments {
        Some(_) => item_with_attachments(&offer.id, &offer.placement),
        None => item(&offer.id, &offer.placement),
    };
    let items: Vec<Item> = offers.iter().map(item_of).collect();
    let changed = run.changed(&items);
    for ((offer, item), _) in offers.into_iter().zip(items).zip(changed).filter(|(_, changed)| *changed) {
        let into_document =
            if config.wants_attachments() { Content::into_document_with_files } else { Content::into_document };
        match run.guard(&item.id, || offer.mail.parse().map(|content| into_document(content, offer.id))) {
            Some(Some(mut document)) => {
                if let Some((volume, folder)) = offer.attachments.filter(|_| config.wants_attachments()) {
                    match apple::attach(&mut document, volume, &folder, config.max_message_bytes as u64) {
                        Ok(true) => {}
                        Ok(false) => tally.add("cut"),
                        Err(error) => {
                            report::log(format_args!("{folder}: {error}"));
                            tally.add("no-access");
                        }
                    }
                }
                let hint = serde_json::to_string(&offer.spot).unwrap_or_default();
                let document = document.audience(crate::AUDIENCE);
                run.put(document.version(item.version).placement(offer.placement).origin("", hint));
            }
            Some(None) => {
                report::log(format_args!(
                    "{}: no message at byte {}",
                    run.partition().name,
                    offer.spot.offset.unwrap_or(0)
                ));
                tally.add("broken");
            }
            None => tally.add_crash(),
        }
    }
}

/// Neither a mail program's own mailbox nor one with nothing but junk is an unmounted one, so emptying them needs no
/// `--force`.
pub fn end_listing(run: &mut SyncRun, mailbox: &Mailbox, holds_mail: bool, tally: &SkipCounts) {
    if mailbox.is_live || !holds_mail && tally.is_only_junk() { run.end_certain_listing() } else { run.end_listing() }
}
