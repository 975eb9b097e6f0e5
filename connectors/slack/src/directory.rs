//! Every channel that was ever seen, and which of them the config selects.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Result, report, state};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{
    channel::{ChannelInfo, Kind},
    config::Config,
};

const KEY: &str = "roster";

#[derive(Default, Serialize, Deserialize)]
pub struct ChannelDirectory(BTreeMap<String, KnownChannel>);

#[derive(Serialize, Deserialize)]
struct KnownChannel {
    info: ChannelInfo,
    /// Its id and each name that it has had, folded. A rename must neither drop a channel nor end its exclusion.
    names: BTreeSet<String>,
    /// The last day of the export that `info` is from, if it is from one.
    exported: Option<String>,
}

impl ChannelDirectory {
    pub fn load() -> Result<Self> {
        Ok(state::get(KEY)?.unwrap_or_default())
    }

    pub fn save(&self) -> Result<()> {
        state::set(KEY, self)
    }

    /// Notes a channel. An older export does not undo a newer one: the channel may have been made private since.
    pub fn add(&mut self, info: &ChannelInfo, exported: Option<&str>) {
        let blank = || KnownChannel { info: info.clone(), names: BTreeSet::new(), exported: None };
        let seen = self.0.entry(info.id.clone()).or_insert_with(blank);
        seen.names.extend([fold(&info.id), fold(&info.name)]);
        if exported.is_none() || exported >= seen.exported.as_deref() {
            (seen.info, seen.exported) = (info.clone(), exported.map(str::to_owned));
        }
    }

    /// The channels of every export so far.
    pub fn exported(&self) -> impl Iterator<Item = &ChannelInfo> {
        self.0.values().filter(|seen| seen.exported.is_some()).map(|seen| &seen.info)
    }

    pub fn public_names(&self) -> BTreeMap<String, String> {
        let public = self.0.values().filter(|seen| seen.info.kind == Kind::Public);
        public.map(|seen| (seen.info.id.clone(), seen.info.name.clone())).collect()
    }

    pub fn selection<'a>(&'a self, config: &'a Config) -> Selection<'a> {
        let folded = |entries: &[String]| entries.iter().map(|entry| fold(entry)).collect();
        Selection { roster: self, config, wanted: folded(&config.channels), excluded: folded(&config.exclude_channels) }
    }
}

/// The config, applied to the roster.
pub struct Selection<'a> {
    roster: &'a ChannelDirectory,
    config: &'a Config,
    wanted: BTreeSet<String>,
    excluded: BTreeSet<String>,
}

impl Selection<'_> {
    pub fn contains(&self, id: &str) -> bool {
        self.roster.0.get(id).is_some_and(|seen| self.allows(seen) && self.wants(seen))
    }

    /// The known partitions that the config leaves out. It reports the entries of `channels` that match nothing; while
    /// there is one, `channels` removes nothing, because a typo must not cost hours of reading it again.
    pub fn gone(&self, known: &[String]) -> Vec<String> {
        let included = self.roster.0.values().filter(|seen| self.config.includes(seen.info.kind));
        let names: BTreeSet<&String> = included.flat_map(|seen| &seen.names).collect();
        let unmatched: Vec<&String> = self.wanted.iter().filter(|entry| !names.contains(entry)).collect();
        unmatched.iter().for_each(|entry| report::log(format_args!("channels: nothing is called {entry}")));
        report::unread("unknown-channel", unmatched.len() as u64);
        let is_left_out = |seen: &KnownChannel| !self.allows(seen) || (unmatched.is_empty() && !self.wants(seen));
        known.iter().filter(|id| self.roster.0.get(*id).is_some_and(is_left_out)).cloned().collect()
    }

    fn allows(&self, seen: &KnownChannel) -> bool {
        self.config.includes(seen.info.kind) && seen.names.is_disjoint(&self.excluded)
    }

    fn wants(&self, seen: &KnownChannel) -> bool {
        self.wanted.is_empty() || !seen.names.is_disjoint(&self.wanted)
    }
}

fn fold(name: &str) -> String {
    name.trim().trim_start_matches(['#', '@']).nfc().flat_map(char::to_lowercase).collect()
}
