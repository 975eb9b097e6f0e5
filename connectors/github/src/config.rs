//! The `connector` object.

use std::num::NonZeroU32;

use autorag_sdk::ConfigError;
use schemars::JsonSchema;
use serde::Deserialize;

/// Which GitHub repositories to index.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// Repositories as `owner/repo`, or `owner/*` for all of an organization's or a user's.
    pub repos: Vec<String>,
    /// Repositories to leave out, as `owner/repo` or `owner/*`.
    #[serde(default)]
    pub exclude_repos: Vec<String>,
    /// Whether `owner/*` takes in forks.
    #[serde(default = "yes")]
    pub include_forks: bool,
    /// Whether `owner/*` takes in archived repositories.
    #[serde(default = "yes")]
    pub include_archived: bool,
    /// Also index the Markdown files of each repository's default branch.
    #[serde(default)]
    pub include_markdown: bool,
    /// Skip Markdown files that are larger than this.
    pub max_bytes_per_file: Option<u64>,
    /// Read at most this many pages of 100 issues from a repository in one refresh. The next one goes on from there.
    pub max_pages: Option<NonZeroU32>,
    /// The share of the hourly quota, in percent, that is left to your other programs.
    #[serde(default = "a_fifth")]
    pub reserve_percent: u8,
    /// The REST API's address. On Enterprise Server it is `https://<host>/api/v3`.
    #[serde(default = "github_com")]
    pub base_url: String,
}

fn yes() -> bool {
    true
}

fn a_fifth() -> u8 {
    20
}

fn github_com() -> String {
    "https://api.github.com".to_owned()
}

impl Config {
    pub fn check(&self) -> Result<(), ConfigError> {
        if self.repos.is_empty() {
            return Err(ConfigError::new("repos", r#"name at least one repository, as "owner/repo" or "owner/*""#));
        }
        if self.reserve_percent > 80 {
            return Err(ConfigError::new("reservePercent", "write a number from 0 to 80"));
        }
        self.selectors()?;
        self.exclusions()?;
        match self.base_url.trim_end_matches('/').split_once("://") {
            Some((_, "github.com" | "www.github.com")) => {
                Err(ConfigError::new("baseUrl", "this is the web site, not its API; leave baseUrl out for github.com"))
            }
            _ => Ok(()),
        }
    }

    pub fn selectors(&self) -> Result<Vec<Selector>, ConfigError> {
        parse_all("repos", &self.repos, self.host())
    }

    pub fn exclusions(&self) -> Result<Vec<Selector>, ConfigError> {
        parse_all("excludeRepos", &self.exclude_repos, self.host())
    }

    /// The host of the web site that belongs to `baseUrl`.
    fn host(&self) -> &str {
        let host = self.base_url.split('/').nth(2).unwrap_or_default();
        host.strip_prefix("api.").unwrap_or(host)
    }
}

fn parse_all(key: &str, entries: &[String], host: &str) -> Result<Vec<Selector>, ConfigError> {
    let parse = |(index, entry): (usize, &String)| {
        Selector::parse(entry, host).ok_or_else(|| {
            ConfigError::new(format!("{key}[{index}]"), r#"write "owner/repo", or "owner/*" for all of an owner's"#)
        })
    };
    entries.iter().enumerate().map(parse).collect()
}

/// One entry of `repos` or `excludeRepos`.
pub struct Selector {
    pub owner: String,
    /// `None` stands for `*`.
    pub name: Option<String>,
}

impl Selector {
    fn parse(entry: &str, host: &str) -> Option<Self> {
        let entry = entry.trim().trim_end_matches('/');
        let address = ["https://", "git@"].iter().find_map(|scheme| entry.strip_prefix(scheme)).unwrap_or(entry);
        let below = |host: &str| address.strip_prefix(host)?.strip_prefix(['/', ':']).filter(|rest| rest.contains('/'));
        let entry = below(host).or_else(|| below("github.com")).unwrap_or(entry);
        let (owner, name) = entry.strip_suffix(".git").unwrap_or(entry).split_once('/')?;
        let is_name = |text: &str| {
            !matches!(text, "" | "." | "..") && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        (is_name(owner) && (name == "*" || is_name(name)))
            .then(|| Self { owner: owner.to_owned(), name: (name != "*").then(|| name.to_owned()) })
    }

    /// Whether it selects `owner/repo`. GitHub's names ignore case.
    pub fn matches(&self, full_name: &str) -> bool {
        full_name.split_once('/').is_some_and(|(owner, name)| {
            owner.eq_ignore_ascii_case(&self.owner)
                && self.name.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(name))
        })
    }

    /// Its one spelling, in lower case.
    pub fn key(&self) -> String {
        format!("{}/{}", self.owner, self.name.as_deref().unwrap_or("*")).to_ascii_lowercase()
    }
}
