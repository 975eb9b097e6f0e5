//! One partition a feed, and which feeds have gone.

use std::collections::{HashMap, HashSet};

use autorag_sdk::{Error, ErrorKind, Partition, Plan, Result, files, report};
use serde::{Deserialize, Serialize};

use crate::{
    config::{Config, Subscription},
    feed, opml, partitions,
};

/// What a partition's sync does.
#[derive(Serialize, Deserialize)]
pub enum Job {
    Feed(Subscription),
    /// Reports what is wrong with the OPML file. As a partition of its own, it fails without stopping the feeds.
    Opml(OpmlFaults),
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct OpmlFaults {
    unreadable: Option<String>,
    empty: bool,
    damaged: bool,
    bad_urls: u64,
}

impl OpmlFaults {
    pub fn report(self) -> Result<()> {
        report::unread("opml-bad-url", self.bad_urls);
        if let Some(detail) = self.unreadable {
            return Err(Error::new(ErrorKind::Unavailable, detail).reason("opml-unreadable"));
        }
        if self.empty {
            return Err(Error::invalid_data("no outline has a usable xmlUrl").reason("opml-empty"));
        }
        report::unread("opml-damaged", self.damaged.into());
        Ok(())
    }

    fn may_hide_feeds(&self) -> bool {
        self.unreadable.is_some() || self.empty || self.damaged
    }
}

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let (listed, faults) = config.opml_path.as_deref().map(read_opml).unwrap_or_default();
    let mut addresses = HashSet::new();
    let mut subscriptions = config.subscriptions()?;
    subscriptions.extend(listed);
    subscriptions.retain(|subscription| addresses.insert(subscription.source.id()));
    let lists_every_feed = !faults.may_hide_feeds();
    let mut ids = HashSet::new();
    let mut feeds_of_host: HashMap<String, usize> = HashMap::new();
    let mut ranked = Vec::new();
    for (id, subscription) in
        partitions::partitions(&subscriptions, known, lists_every_feed)?.into_iter().zip(subscriptions)
    {
        ids.insert(id.clone());
        let name = subscription.name.as_deref().unwrap_or(subscription.source.label());
        let key = subscription.index.map_or("opmlPath".to_owned(), |index| format!("feeds[{index}]"));
        let rank = feeds_of_host.entry(subscription.source.label().to_owned()).or_default();
        *rank += 1;
        ranked.push((*rank, Partition::new(id).name(name).config_key(key).data(&Job::Feed(subscription))?));
    }
    // Feeds are interleaved by host, so that a rate-limited host does not delay the others.
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut partitions: Vec<Partition> = ranked.into_iter().map(|(_, partition)| partition).collect();
    if faults != OpmlFaults::default() {
        ids.insert("opml".to_owned());
        partitions.push(Partition::new("opml").name("OPML file").config_key("opmlPath").data(&Job::Opml(faults))?);
    }
    Ok(Plan::new(partitions).gone(known.iter().filter(|id| !ids.contains(*id))))
}

fn read_opml(path: &str) -> (Vec<Subscription>, OpmlFaults) {
    match files::read(path) {
        Ok(bytes) => {
            let opml::List { subscriptions, bad_urls, damaged } = opml::parse(&feed::decode(&bytes, None));
            let faults = OpmlFaults { unreadable: None, empty: subscriptions.is_empty(), damaged, bad_urls };
            (subscriptions, faults)
        }
        Err(error) => (Vec::new(), OpmlFaults { unreadable: Some(error.detail), ..OpmlFaults::default() }),
    }
}
