//! Which partition a subscription is.
//!
//! The store is the only copy of the items that have left a feed. So a feed whose address is edited keeps its
//! partition, if it is plainly still the same feed: it has the same configured name, or only a token has changed, or
//! the new address gives the items that the former one last gave.

use std::collections::{BTreeSet, HashMap, HashSet};

use autorag_sdk::{Result, content_id, state};
use serde::{Deserialize, Serialize};

use crate::{
    config::{Source, Subscription},
    feed::{Feed, one_line},
    fetch::{self, Answer, Validators},
    ledger::short_hash,
    secrets::is_secret_name,
};

const KEY: &str = "lineage";
const HEADLINES_KEY: &str = "headlines";

/// Hashes of a feed's title and of its items' headlines, as a partition last read them.
#[derive(Serialize, Deserialize)]
pub struct Headlines {
    title: String,
    items: BTreeSet<String>,
}

impl Headlines {
    pub fn of(feed: &Feed) -> Self {
        let headlines = feed.items.iter().map(|item| one_line(&item.headline)).filter(|text| !text.is_empty());
        Self { title: short_hash([&feed.title]), items: headlines.map(|text| short_hash([&text])).collect() }
    }

    pub fn save(&self) -> Result<()> {
        state::set(HEADLINES_KEY, self)
    }

    /// Two sections of one paper share a few items, so under another title most of them must be the same.
    fn continues(&self, former: &Self) -> bool {
        let shared = self.items.intersection(&former.items).count();
        shared > 0 && (self.title == former.title || shared * 2 > self.items.len().max(former.items.len()))
    }
}

/// What was last seen of a partition's feed, as hashes, since an address may hold a token.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct KnownFeed {
    partition: String,
    address: String,
    likenesses: Vec<String>,
}

/// The partition of each subscription. Their addresses must differ. Unless `lists_every_feed`, a missing feed may still
/// exist, so no other feed takes over its partition.
pub fn partitions(subscriptions: &[Subscription], known: &[String], lists_every_feed: bool) -> Result<Vec<String>> {
    let before: Vec<KnownFeed> = state::get(KEY)?.unwrap_or_default();
    let mut now: Vec<KnownFeed> = subscriptions.iter().map(see).collect();
    let listed: HashSet<String> = now.iter().map(|feed| feed.address.clone()).collect();
    let mut absent: Vec<KnownFeed> = before.iter().filter(|feed| !listed.contains(&feed.address)).cloned().collect();
    let by_address: HashMap<&str, &KnownFeed> = before.iter().map(|feed| (feed.address.as_str(), feed)).collect();
    for feed in &mut now {
        let is_alike = |former: &KnownFeed| former.likenesses.iter().any(|likeness| feed.likenesses.contains(likeness));
        if let Some(same) = by_address.get(feed.address.as_str()) {
            feed.partition.clone_from(&same.partition);
        } else if let Some(former) = absent.iter().position(is_alike).filter(|_| lists_every_feed) {
            feed.partition = absent.remove(former).partition;
        } else {
            // The partition that had this address may have moved to another one.
            while before.iter().any(|other| other.partition == feed.partition) {
                feed.partition = content_id([&feed.partition]);
            }
        }
    }
    if lists_every_feed {
        follow_moves(subscriptions, &mut now, &mut absent)?;
    }
    let partitions = now.iter().map(|feed| feed.partition.clone()).collect();
    // The host keeps an absent feed until it is purged.
    now.extend(absent.into_iter().filter(|feed| known.contains(&feed.partition)));
    if now != before {
        state::set(KEY, &now)?;
    }
    Ok(partitions)
}

/// Gives a feed that has never been read the partition of an absent one, if it turns out to have that one's items.
fn follow_moves(subscriptions: &[Subscription], now: &mut [KnownFeed], absent: &mut Vec<KnownFeed>) -> Result<()> {
    let mut archives: Vec<(String, Headlines)> = Vec::new();
    for KnownFeed { partition, .. } in absent.iter() {
        archives.extend(state::of(partition, HEADLINES_KEY)?.map(|headlines| (partition.clone(), headlines)));
    }
    for (subscription, feed) in subscriptions.iter().zip(now) {
        if archives.is_empty() || state::of::<Headlines>(&feed.partition, HEADLINES_KEY)?.is_some() {
            continue;
        }
        // Its sync meets any failure again, and reports it.
        let Ok(Answer::Body(body)) = fetch::fetch(&subscription.source, &Validators::default()) else { continue };
        let Ok(headlines) = body.parse().map(|feed| Headlines::of(&feed)) else { continue };
        if let Some(index) = archives.iter().position(|(_, former)| headlines.continues(former)) {
            feed.partition = archives.remove(index).0;
            absent.retain(|former| former.partition != feed.partition);
        }
    }
    Ok(())
}

fn see(subscription: &Subscription) -> KnownFeed {
    let address = subscription.source.id();
    let name = subscription.name.iter().map(|name| content_id(subscription.categories.iter().chain([name])));
    KnownFeed {
        partition: address.clone(),
        address,
        likenesses: name.chain(without_tokens(&subscription.source)).collect(),
    }
}

fn without_tokens(source: &Source) -> Option<String> {
    let Source::Url(url) = source else { return None };
    let is_token = |name: &str| is_secret_name(name) || name.eq_ignore_ascii_case("expires");
    let query = url.query_pairs().filter(|(name, _)| !is_token(name)).map(|(name, value)| format!("{name}={value}"));
    Some(content_id([format!("{}{}", url.host_str()?, url.path())].into_iter().chain(query)))
}
