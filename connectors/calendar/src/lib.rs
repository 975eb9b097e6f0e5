//! Calendars from `.ics` files, published addresses and CalDAV servers.

mod caldav;
mod config;
mod dav;
mod document;
mod feed;
mod mirror;
mod parse;
mod rule;
mod series;
#[cfg(test)]
mod tests;
mod time;

use autorag_folder::{TypedFiles, composed};
use autorag_sdk::{
    ConfigError, Connector, Membership, Partition, Placement, Plan, Result, SyncRun, content_id, export_connector,
    files,
};
use serde::{Deserialize, Serialize};

use self::{config::Config, mirror::Mirror};

/// The audience of all events, whose members the setting `owner` names.
const AUDIENCE: &str = "owner";

/// What a partition reads.
#[derive(Serialize, Deserialize)]
enum Source {
    Path(String),
    Feed(String),
    CalDav(caldav::Collection),
}

/// The connector.
pub struct Calendar;

impl Connector for Calendar {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        let urls = config.urls()?;
        if config.user.is_some() {
            return caldav::plan(&urls, known);
        }
        let mut partitions = Vec::new();
        for (index, path) in config.paths.iter().enumerate() {
            partitions
                .push(Partition::new(path).config_key(format!("paths[{index}]")).data(&Source::Path(path.clone()))?);
        }
        for (index, url) in urls.iter().enumerate() {
            // Such an address is often a secret, so nothing that is stored or shown has more than its host.
            let partition = Partition::new(content_id([url.as_str()])).name(url.host_str().unwrap_or_default());
            partitions.push(partition.config_key(format!("urls[{index}]")).data(&Source::Feed(url.to_string()))?);
        }
        let gone = Vec::from_iter(known.iter().filter(|id| partitions.iter().all(|partition| partition.id != **id)));
        Ok(Plan::new(partitions).gone(gone))
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let source = run.data()?;
        let mirror = Mirror::new(config, run)?;
        match source {
            Source::Path(root) => sync_files(mirror, &root),
            Source::Feed(url) => feed::sync(mirror, &url),
            Source::CalDav(collection) => caldav::sync(mirror, &collection),
        }
    }

    fn audiences(config: &Config, _cursor: Option<&str>) -> Result<Membership> {
        let mut membership = Membership::default();
        membership.add(AUDIENCE, config.owner.iter().flat_map(|owner| owner.members()));
        Ok(membership)
    }
}

fn sync_files(mut mirror: Mirror<'_>, root: &str) -> Result<()> {
    let found = TypedFiles::find(root, &["ics", "ical", "icalendar"])?;
    let above_root = root.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
    mirror.begin()?;
    for (path, entry) in &found.files {
        if mirror.keep_if_current(path, &entry.version())? {
            continue;
        }
        let names = path.get(above_root..).unwrap_or(path).split('/');
        let placement = Placement::default().scope(["folders"].into_iter().chain(names).map(composed));
        match files::read(path) {
            Ok(bytes) => mirror.read(path, &entry.version(), &bytes, |_| Ok(placement))?,
            Err(error) => mirror.fail(path, &error),
        }
    }
    if !found.is_whole {
        mirror.keep_the_rest();
    }
    mirror.end(Vec::new())
}

export_connector!(Calendar);
