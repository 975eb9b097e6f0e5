//! One poll of one feed.
//!
//! A feed is a window onto its latest items, so no listing is ever opened: what has left the feed stays. The
//! validators are saved after the items, and only if all were read, so that no 304 hides a crash or a gap.

use std::cmp::Reverse;

use autorag_sdk::{Document, Error, ErrorKind, Mode, Result, SyncRun, content_id, report, retention};
use serde::{Deserialize, Serialize};

use crate::{
    config::{Config, Subscription},
    feed::{Feed, Item},
    fetch::{self, Answer, Validators},
    identity, ledger,
    partitions::Headlines,
    scope::FeedScope,
    secrets::Secrets,
};

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    validators: Validators,
    /// For servers that ignore validators, and for files.
    body_hash: Option<String>,
    /// The server answered 410.
    gone: bool,
    /// What that body left out, which counts for as long as it is unchanged.
    #[serde(default)]
    skipped: Skipped,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Skipped {
    empty: u64,
    unreadable: u64,
    republished: u64,
}

impl Skipped {
    fn report(self) {
        report::ignored("empty-item", self.empty);
        report::ignored("bad-item", self.unreadable);
        report::ignored("republished", self.republished);
    }
}

enum PollOutcome {
    Changed(Feed, Secrets, Cursor),
    Unchanged(Option<Cursor>),
    Gone,
}

pub fn sync(config: &Config, subscription: &Subscription, run: &mut SyncRun) -> Result<()> {
    let mut cursor: Cursor = run.cursor()?.unwrap_or_default();
    let is_new_address = fetch::follow_config(&subscription.source)?;
    if run.mode() == Mode::Full || is_new_address {
        cursor = Cursor::default();
    }
    // A move comes first, so that it also happens while the feed is down.
    let (place, moved) = FeedScope::follow_config(subscription, run)?;
    if moved || is_new_address {
        run.checkpoint(&cursor)?;
    }
    let polled = match poll(subscription, &cursor) {
        // The publisher may undo a redirect, and then only the configured address works.
        Err(error) if error.kind != ErrorKind::RateLimited && fetch::forget_redirect()? => poll(subscription, &cursor),
        polled => polled,
    };
    match polled? {
        PollOutcome::Unchanged(fresher) => {
            cursor.skipped.report();
            run.checkpoint(&fresher.unwrap_or(cursor))
        }
        PollOutcome::Gone => {
            run.checkpoint(&Cursor { gone: true, ..Cursor::default() })?;
            Err(Error::new(ErrorKind::NotFound, "HTTP 410").reason("feed-gone"))
        }
        PollOutcome::Changed(feed, ..) if feed.cut_off && feed.items.is_empty() => {
            // Even the title may be incomplete, so the scope is not fixed yet.
            report::unread("cut-off", 1);
            run.checkpoint(&Cursor::default())
        }
        PollOutcome::Changed(mut feed, secrets, mut next) => {
            Headlines::of(&feed).save()?;
            feed.title = secrets.redact(&feed.title);
            let place = place.map_or_else(|| FeedScope::pin(subscription, &feed.title), Ok)?;
            run.checkpoint(&Cursor::default())?;
            let is_complete = deliver(config, feed, &place, &secrets, &mut next.skipped, run)?;
            next.skipped.report();
            run.checkpoint(&if is_complete { next } else { Cursor::default() })
        }
    }
}

fn poll(subscription: &Subscription, cursor: &Cursor) -> Result<PollOutcome> {
    if cursor.gone {
        return Ok(PollOutcome::Gone);
    }
    let mut body = match fetch::fetch(&subscription.source, &cursor.validators)? {
        Answer::Body(body) => body,
        Answer::NotModified => return Ok(PollOutcome::Unchanged(None)),
        Answer::Gone => return Ok(PollOutcome::Gone),
    };
    let content_type = body.content_type.as_deref();
    let body_hash = Some(content_id([content_type.unwrap_or_default().as_bytes(), &body.bytes]));
    let validators = std::mem::take(&mut body.validators);
    let next = Cursor { validators, body_hash, gone: false, skipped: cursor.skipped };
    let polled = if next.body_hash == cursor.body_hash {
        PollOutcome::Unchanged(Some(next))
    } else {
        PollOutcome::Changed(body.parse()?, body.secrets(&subscription.source), next)
    };
    body.accept_address()?;
    Ok(polled)
}

/// Delivers the items that are new or changed, and returns whether the whole feed was read.
fn deliver(
    config: &Config,
    feed: Feed,
    place: &FeedScope,
    secrets: &Secrets,
    skipped: &mut Skipped,
    run: &mut SyncRun,
) -> Result<bool> {
    let listed = feed.items.len();
    let (mut items, mut empty, mut unreadable) = (Vec::new(), 0, 0);
    for (index, raw) in feed.items.into_iter().enumerate() {
        let name = format!("item {}", index + 1);
        match run.guard(&name, || raw.read()) {
            Some(Ok(item)) if item.is_empty() => empty += 1,
            Some(Ok(item)) => items.push(item),
            Some(Err(error)) => {
                report::log(format_args!("{name}: {error}"));
                unreadable += 1;
            }
            None => {}
        }
        report::progress(index as u64 + 1, Some(listed as u64));
    }
    if let Some(limit) = config.max_items_per_feed.filter(|limit| items.len() > *limit) {
        report::unread("item-limit", (items.len() - limit) as u64);
        items.sort_by_key(|item| Reverse(item.date()));
        items.truncate(limit);
    }
    report::unread("cut-off", feed.cut_off.into());
    let is_complete = !feed.cut_off && items.len() as u64 + empty + unreadable == listed as u64;

    // An entry beside its own tombstone has been published again.
    for guid in feed.withdrawn.iter().filter(|guid| items.iter().all(|item| item.guid.as_ref() != Some(guid))) {
        run.delete(ledger::withdraw(guid)?.as_slice());
    }
    let ids = identity::assign(&run.partition().id, &items, config.dedupe_window_ms)?;
    *skipped = Skipped { empty, unreadable, republished: ids.iter().filter(|id| id.is_none()).count() as u64 };
    let feed_title = place.title(&feed.title);
    let documents: Vec<Document> = ids
        .into_iter()
        .zip(items)
        .filter_map(|(id, item)| Some(document(id?, redacted(item, secrets), feed_title, place)))
        .collect();
    let versions: Vec<_> = documents.iter().map(|document| (&document.id, &document.version).into()).collect();
    for (document, changed) in documents.into_iter().zip(run.changed(&versions)) {
        if changed {
            // Moving an item needs its labels. They come from the item, so they are saved as content, which a purge
            // deletes.
            match document.placement.labels.as_slice() {
                [] => retention::remove_content(&document.id),
                labels => retention::set_content(&document.id, &labels)?,
            }
            run.put(document);
        }
    }
    Ok(is_complete)
}

fn redacted(mut item: Item, secrets: &Secrets) -> Item {
    item.link = item.link.and_then(|link| secrets.link(&link, item.has_relative_link));
    for text in [&mut item.title, &mut item.standfirst, &mut item.text]
        .into_iter()
        .chain(&mut item.authors)
        .chain(&mut item.categories)
    {
        *text = secrets.redact(text);
    }
    item
}

fn document(id: String, mut item: Item, feed_title: &str, place: &FeedScope) -> Document {
    let title = item.heading();
    item.text.insert_str(0, &item.standfirst);
    let facts = serde_json::json!([item.link, item.authors, item.categories, item.published, item.updated, feed_title]);
    let version = content_id([&title, &item.text, &facts.to_string()]);
    let created = item.date();
    // A headline without a body is still a passage to find and to show.
    let text = if item.text.is_empty() { title.clone() } else { item.text };
    let mut document = Document::new(id, title, text)
        .version(version)
        .placement(place.placement())
        .labels(&item.categories)
        .created(created)
        .updated(item.updated)
        .metadata("feedTitle", feed_title)
        .metadata("categories", item.categories);
    document.url = item.link;
    document.authors = item.authors;
    document
}
