//! The `connector` object, and the subscriptions that it names.

use autorag_sdk::{ConfigError, content_id};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::secrets::Secrets;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// The feeds: each a URL, or an object with `url` or `path`.
    #[serde(default)]
    feeds: Vec<FeedEntry>,
    /// An OPML file of subscriptions, as feed readers export it. Its folders become categories.
    pub opml_path: Option<String>,
    /// Origins on a private network that the OPML file's feeds or a redirect may lead to, such as `http://nas:8080`.
    #[serde(default)]
    allowed_origins: Vec<String>,
    /// Reads only this many of a feed's newest items at each refresh, and reports the rest as unread.
    #[schemars(range(min = 1))]
    pub max_items_per_feed: Option<usize>,
    /// An item that comes again under another id within this many milliseconds is kept once.
    #[serde(default = "one_day")]
    pub dedupe_window_ms: u64,
}

fn one_day() -> u64 {
    24 * 60 * 60 * 1000
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write a URL, or an object with url or path, and perhaps category and name, as strings")]
enum FeedEntry {
    Url(String),
    Described {
        /// The feed's `http` or `https` address.
        url: Option<String>,
        /// A local feed file, in place of `url`.
        path: Option<String>,
        /// The scope segment between `feeds` and the feed's name.
        category: Option<String>,
        /// The feed's scope segment. The default is the title that it had at the first sync.
        name: Option<String>,
    },
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        if self.feeds.is_empty() && self.opml_path.is_none() {
            let message = r#"name a feed, as in "feeds": ["https://example.org/feed.xml"], or set opmlPath"#;
            return Err(ConfigError::new("feeds", message));
        }
        if self.opml_path.as_ref().is_some_and(|path| path.trim().is_empty() || path.contains("://")) {
            return Err(ConfigError::new("opmlPath", "write the path of an OPML file on this computer"));
        }
        if self.max_items_per_feed == Some(0) {
            return Err(ConfigError::new("maxItemsPerFeed", "write 1 or more, or leave it out to read every item"));
        }
        if let Some(index) = self.allowed_origins.iter().position(|origin| web_url(origin).is_none()) {
            return Err(ConfigError::new(
                format!("allowedOrigins[{index}]"),
                "write an origin, such as http://nas:8080",
            ));
        }
        self.subscriptions().map(drop)
    }

    /// The entries of `feeds`, in order.
    pub fn subscriptions(&self) -> Result<Vec<Subscription>, ConfigError> {
        self.feeds.iter().enumerate().map(|(index, entry)| entry.subscription(index)).collect()
    }
}

impl FeedEntry {
    fn subscription(&self, index: usize) -> Result<Subscription, ConfigError> {
        let mistake = |field: &str, message: &str| ConfigError::new(format!("feeds[{index}]{field}"), message);
        // The message does not repeat the URL, which may hold a token.
        let web = |field: &str, url: &str| {
            let message = r#"write an address that starts with http:// or https://, or {"path": …} for a local file"#;
            web_url(url).map(Source::Url).ok_or_else(|| mistake(field, message))
        };
        let (source, category, name) = match self {
            Self::Url(url) => (web("", url)?, &None, &None),
            Self::Described { url, path, category, name } => {
                let source = match (url, path) {
                    (Some(url), None) => web(".url", url)?,
                    (None, Some(path)) if path.trim().is_empty() => Err(mistake(".path", "write a feed file's path"))?,
                    (None, Some(path)) => Source::File(path.clone()),
                    _ => Err(mistake("", "give it exactly one of url and path"))?,
                };
                (source, category, name)
            }
        };
        let filled =
            |text: &Option<String>| text.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(Into::into);
        Ok(Subscription {
            source,
            categories: Vec::from_iter(filled(category)),
            name: filled(name),
            index: Some(index),
        })
    }
}

/// An `http` or `https` URL in its normal form, without the fragment.
pub fn web_url(text: &str) -> Option<Url> {
    let mut url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    url.set_fragment(None);
    Some(url)
}

/// One feed to sync.
#[derive(Serialize, Deserialize)]
pub struct Subscription {
    pub source: Source,
    /// The scope segments above the feed's own, outermost first.
    pub categories: Vec<String>,
    pub name: Option<String>,
    /// Its place in `feeds`, or none if it comes from the OPML file.
    pub index: Option<usize>,
}

/// Where a feed is read. A URL may hold a token, so only its hash and its host are ever shown or delivered.
#[derive(Serialize, Deserialize)]
pub enum Source {
    Url(Url),
    File(String),
}

impl Source {
    /// A hash of the address, without its login.
    pub fn id(&self) -> String {
        match self {
            Self::Url(url) => {
                let parts = [url.origin().ascii_serialization(), url[url::Position::BeforePath..].to_owned()];
                content_id(parts)
            }
            Self::File(path) => content_id([path]),
        }
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        if let Self::Url(url) = self {
            secrets.add(url);
        }
        secrets
    }

    /// What to call a feed that has no name: its host, or its file's name.
    pub fn label(&self) -> &str {
        match self {
            Self::Url(url) => url.host_str().unwrap_or("feed"),
            Self::File(path) => path.rsplit('/').next().unwrap_or(path),
        }
    }
}
