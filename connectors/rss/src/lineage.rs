//! Which partition a subscription is.
//!
//! The store is the only copy of the items that have left a feed. So a feed whose address is edited keeps its
//! partition, if it is plainly still the same feed: it has the same configured name, or only a token has changed.

use std::collections::{HashMap, HashSet};

use autorag_sdk::{Result, content_id, state};
use serde::{Deserialize, Serialize};

use crate::config::{Source, Subscription};

const KEY: &str = "lineage";

/// Parts of the names of query parameters that hold credentials.
const TOKEN_NAMES: [&str; 7] = ["token", "key", "secret", "auth", "sig", "pass", "expires"];

/// What was last seen of a partition's feed, as hashes, since an address may hold a token.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Seen {
    partition: String,
    address: String,
    likenesses: Vec<String>,
}

/// The partition of each subscription, whose addresses all differ. Unless `lists_every_feed`, a feed that is absent
/// may only be hidden, and nothing takes its place.
pub fn partitions(subscriptions: &[Subscription], known: &[String], lists_every_feed: bool) -> Result<Vec<String>> {
    let before: Vec<Seen> = state::get(KEY)?.unwrap_or_default();
    let mut now: Vec<Seen> = subscriptions.iter().map(see).collect();
    let listed: HashSet<String> = now.iter().map(|feed| feed.address.clone()).collect();
    let mut absent: Vec<Seen> = before.iter().filter(|feed| !listed.contains(&feed.address)).cloned().collect();
    let by_address: HashMap<&str, &Seen> = before.iter().map(|feed| (feed.address.as_str(), feed)).collect();
    for feed in &mut now {
        let is_alike = |former: &Seen| former.likenesses.iter().any(|likeness| feed.likenesses.contains(likeness));
        if let Some(same) = by_address.get(feed.address.as_str()) {
            feed.partition.clone_from(&same.partition);
        } else if let Some(former) = absent.iter().position(is_alike).filter(|_| lists_every_feed) {
            feed.partition = absent.remove(former).partition;
        } else {
            // The partition that this address once named may have gone on under another.
            while before.iter().any(|other| other.partition == feed.partition) {
                feed.partition = content_id([&feed.partition]);
            }
        }
    }
    let partitions = now.iter().map(|feed| feed.partition.clone()).collect();
    // The host may keep an absent feed for a while, as when a mistyped address has taken its place.
    now.extend(absent.into_iter().filter(|feed| known.contains(&feed.partition)));
    if now != before {
        state::set(KEY, &now)?;
    }
    Ok(partitions)
}

fn see(subscription: &Subscription) -> Seen {
    let address = subscription.source.id();
    let name = subscription.name.iter().map(|name| content_id(subscription.categories.iter().chain([name])));
    Seen { partition: address.clone(), address, likenesses: name.chain(without_tokens(&subscription.source)).collect() }
}

fn without_tokens(source: &Source) -> Option<String> {
    let Source::Url(url) = source else { return None };
    let is_token = |name: &str| TOKEN_NAMES.iter().any(|part| name.to_lowercase().contains(part));
    let query = url.query_pairs().filter(|(name, _)| !is_token(name)).map(|(name, value)| format!("{name}={value}"));
    Some(content_id([format!("{}{}", url.host_str()?, url.path())].into_iter().chain(query)))
}
