//! Indexes what Telegram Desktop exports as JSON or HTML, of one chat or of a whole account.
//!
//! The plan passes over a new file once, to note where each chat's messages lie. Each chat is a partition that reads
//! only those, one message at a time.

mod file_index;
mod html;
mod message;
mod plan;
#[cfg(test)]
mod tests;
mod text;
mod value;

use autorag_archive::{Entry, ExportPath, scan::Scanner};
use autorag_chat::ExportHistory;
use autorag_export::{Chat, SkipCounts, zone_named};
use autorag_sdk::{ConfigError, Connector, Plan, Result, SyncRun, export_connector};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use self::{file_index::Span, message::Reader};

/// The `connector` object.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// An export of Telegram Desktop in JSON or HTML, as a file, folder or ZIP, or a list of those.
    export_path: ExportPath,
    /// The time zone of the computer that made an HTML export or one before June 2022, such as "Europe/Berlin". By default this machine's.
    timezone: Option<String>,
    #[schemars(skip)]
    system_timezone: Option<String>,
    /// The chats to index, by name or id. Without it, all are.
    #[serde(default)]
    chats: Vec<String>,
    /// Chats to leave out. What is stored of them is deleted if it can be read again.
    #[serde(default)]
    exclude_chats: Vec<String>,
}

/// The connector.
pub struct Telegram;

impl Connector for Telegram {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.export_path.check()?;
        config.timezone.iter().try_for_each(|name| zone_named(name).map(drop))
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        plan::plan(config, known)
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let mut names = config.timezone.iter().chain(&config.system_timezone);
        let zone = names.find_map(|name| zone_named(name).ok()).unwrap_or(TimeZone::UTC);
        let chat: Chat<Vec<Span>> = run.data()?;
        let history = chat.open(run)?;
        chat.read_changed(run, history, |run, history, entry, spans| read(run, history, entry, spans, &zone).map(Some))
    }
}

fn read(
    run: &mut SyncRun,
    history: &mut ExportHistory,
    entry: &Entry,
    spans: &[Span],
    zone: &TimeZone,
) -> Result<SkipCounts> {
    let mut reader = Reader::new(zone);
    let mut add = |message: &Value| -> Result<()> {
        if let Some(message) = reader.read(message) {
            // An old export has only local times, so another may have the same message hours apart.
            history.add_or_move(message)?;
        }
        if history.is_full() {
            history.deliver(run)?;
            run.checkpoint(&true)?;
        }
        Ok(())
    };
    if html::is_page(entry) {
        html::Page::read(entry, zone)?.iter().flat_map(|page| &page.messages).try_for_each(add)?;
        return Ok(reader.tally);
    }
    for span in spans {
        let mut scanner = Scanner::new(entry.open_text(span.start)?);
        for _ in 0..span.messages {
            add(&value::parse(scanner.value()?).unwrap_or_default())?;
        }
    }
    Ok(reader.tally)
}

export_connector!(Telegram);
