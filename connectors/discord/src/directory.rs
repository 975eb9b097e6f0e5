//! Every channel that was ever seen, with each name that it had, and which of them the config selects.

use std::collections::BTreeMap;

use autorag_sdk::{Error, ErrorKind, Result, Timestamp, report, state};
use unicode_normalization::UnicodeNormalization;

use crate::{config::Config, partition::ChannelPartition, snowflake::Snowflake};

/// Former names match the config too, so a rename neither drops a selected channel nor admits an excluded one.
pub struct Directory<'a> {
    config: &'a Config,
    key: &'static str,
    places: BTreeMap<Snowflake, ChannelPartition>,
}

impl<'a> Directory<'a> {
    pub fn load(config: &'a Config, key: &'static str) -> Result<Self> {
        Ok(Self { config, key, places: state::get(key)?.unwrap_or_default() })
    }

    pub fn save(&self) -> Result<()> {
        state::set(self.key, &self.places)
    }

    /// Notes a name that a channel had at some time, or with `None` has now. An empty name is one that is not known.
    pub fn note(&mut self, guild: Snowflake, id: Snowflake, name: &str, time: Option<Timestamp>) {
        let place = self.places.entry(id).or_insert(ChannelPartition { guild, id, ..ChannelPartition::default() });
        let mut name = name.to_owned();
        if !name.is_empty() && time.is_none_or(|time| Some(time) >= place.named_at) {
            place.named_at = time;
            std::mem::swap(&mut place.name, &mut name);
        }
        place.former_names.insert(name);
        place.former_names.retain(|former| !former.is_empty() && *former != place.name);
    }

    pub fn get(&self, id: Snowflake) -> Option<&ChannelPartition> {
        self.places.get(&id)
    }

    /// The entry of `channels` that names the channel.
    pub fn config_key(&self, place: &ChannelPartition) -> Option<String> {
        self.config.channels.iter().position(|entry| names(entry, place)).map(|index| format!("channels[{index}]"))
    }

    /// The channel, if the config wants it.
    pub fn selected(&self, id: Snowflake) -> Option<&ChannelPartition> {
        self.get(id).filter(|place| {
            self.config.guild().ok().is_none_or(|guild| guild == place.guild)
                && (self.config.channels.is_empty() || self.config_key(place).is_some())
                && !self.config.exclude_channels.iter().any(|entry| names(entry, place))
        })
    }

    /// The known partitions that the config no longer wants. There are none while an entry of `channels` matches
    /// nothing, since that may be a mistyped name of one of them.
    pub fn deselected(&self, known: &[String]) -> Result<Vec<String>> {
        let entries = &self.config.channels;
        let is_known = |entry: &&String| self.places.values().any(|place| names(entry, place));
        let unknown: Vec<&String> = entries.iter().filter(|entry| !is_known(entry)).collect();
        if unknown.is_empty() {
            let is_unwanted = |id: Snowflake| self.get(id).is_some() && self.selected(id).is_none();
            return Ok(known
                .iter()
                .filter(|id| ChannelPartition::channel_of(id).is_some_and(is_unwanted))
                .cloned()
                .collect());
        }
        let detail = format!("no channel matches {unknown:?}");
        if unknown.len() == entries.len() {
            return Err(Error::new(ErrorKind::NotFound, detail).reason("unknown-channel"));
        }
        report::log(detail);
        report::unread("unknown-channel", unknown.len() as u64);
        Ok(Vec::new())
    }
}

fn names(entry: &str, place: &ChannelPartition) -> bool {
    let fold = |name: &str| name.trim().trim_start_matches('#').nfc().collect::<String>().to_lowercase();
    let entry = fold(entry);
    entry.parse() == Ok(place.id) || place.former_names.iter().chain([&place.name]).any(|name| fold(name) == entry)
}
