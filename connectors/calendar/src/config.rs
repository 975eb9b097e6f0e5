//! The settings.

use autorag_export::zone_named;
use autorag_sdk::{ConfigError, Owner};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

/// Calendars in files, at published addresses, or on a CalDAV server.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// .ics files, and folders of them.
    #[serde(default)]
    pub paths: Vec<String>,
    /// The addresses of published calendars or, with user, of a CalDAV server, account or calendar.
    #[serde(default)]
    urls: Vec<String>,
    /// The user name on the CalDAV server.
    pub user: Option<String>,
    /// Who finds these events where permissions are mirrored: an address, or a list of them.
    pub owner: Option<Owner>,
    /// The zone of all-day events and of times that name none, such as Europe/Berlin. By default it is this machine's.
    timezone: Option<String>,
    /// The host sets it.
    #[schemars(skip)]
    system_timezone: Option<String>,
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        let urls = self.urls()?;
        if self.paths.is_empty() && urls.is_empty() {
            return Err(ConfigError::new("paths", "list .ics files or folders here, or addresses in urls"));
        }
        if let Some(user) = &self.user {
            if user.trim().is_empty() {
                return Err(ConfigError::new("user", "write the user name on the CalDAV server, or remove this key"));
            }
            if !self.paths.is_empty() {
                return Err(ConfigError::new("paths", "user is for CalDAV; give files an instance of their own"));
            }
            if let Some(index) = urls.iter().position(|url| url.origin() != urls[0].origin()) {
                let advice = "the password would be sent to a second server; give it an instance of its own";
                return Err(ConfigError::new(format!("urls[{index}]"), advice));
            }
        }
        self.zone()?;
        self.owner.as_ref().map_or(Ok(()), Owner::check)
    }

    pub fn urls(&self) -> Result<Vec<Url>, ConfigError> {
        let parse = |(index, text): (usize, &String)| {
            let url =
                Url::parse(text).ok().filter(|url| ["https", "http", "webcal", "webcals"].contains(&url.scheme()));
            url.ok_or_else(|| ConfigError::new(format!("urls[{index}]"), "write an https:// or webcal:// address"))
        };
        self.urls.iter().enumerate().map(parse).collect()
    }

    pub fn zone_name(&self) -> &str {
        self.timezone.as_deref().or(self.system_timezone.as_deref()).unwrap_or("UTC")
    }

    pub fn zone(&self) -> Result<TimeZone, ConfigError> {
        zone_named(self.zone_name())
    }
}
