//! Indexes the chats that WhatsApp exports on Android and iOS.

mod body;
mod date;
mod file;
mod name;
mod stamp;
#[cfg(test)]
mod tests;

use autorag_archive::{Entry, ExportPath};
use autorag_export::{
    NOT_AN_EXPORT, Search, Selection,
    transcript::{self, Sample},
    zone_named,
};
use autorag_sdk::{ConfigError, Connector, Error, Plan, Result, SyncRun, export_connector};
use schemars::JsonSchema;
use serde::Deserialize;

use self::{date::DateOrder, file::Export};

/// The `connector` object.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// An export of the app (a text file, a ZIP or a folder), or a list of them.
    export_path: ExportPath,
    /// How to read a date such as 01/02/26 in an export that does not show its order.
    date_order: Option<DateOrder>,
    /// The time zone of the phone: a name such as "Europe/Berlin", or an offset such as "+01:00". By default this machine's.
    timezone: Option<String>,
    #[schemars(skip)]
    system_timezone: Option<String>,
    /// The chats to index, by name. Without it, all are.
    #[serde(default)]
    chats: Vec<String>,
    /// Chats to leave out. What is stored of them is deleted if it can be read again.
    #[serde(default)]
    exclude_chats: Vec<String>,
}

/// The connector.
pub struct WhatsApp;

impl Connector for WhatsApp {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.timezone.as_deref().map(zone_named).transpose()?;
        config.export_path.check()
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        let search = Search { exports: &config.export_path, may_hold_chat, reason_to_skip: |_| NOT_AN_EXPORT };
        transcript::plan(&search, &Selection::new(&config.chats, &config.exclude_chats), known, |root, entry| {
            let Some(mut export) = Export::open(entry, config.date_order)? else { return Ok(None) };
            let sample = Sample::of(&mut export);
            Ok(Some((name::title(root, entry, export.chat_name, &sample), sample)))
        })
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        // A laptop that travels must not move what it has stored.
        let timezone = config.timezone.clone().or(transcript::last_timezone()?);
        let system = config.system_timezone.as_deref().filter(|name| zone_named(name).is_ok());
        transcript::sync(run, timezone.as_deref().or(system).unwrap_or("UTC"), |entry| {
            Export::open(entry, config.date_order)?.ok_or_else(|| Error::invalid_data("it is no chat export any more"))
        })
    }
}

/// A text file or a ZIP that somebody sent in a chat is no chat of this phone.
fn may_hold_chat(entry: &Entry) -> bool {
    (autorag_export::is_named_as_text(entry) || entry.is_zip()) && !body::is_numbered_by_app(entry.name())
}

export_connector!(WhatsApp);
