//! What a site lets a crawler do: robots.txt (RFC 9309), and the directives of one page.

use std::time::Duration;

use autorag_sdk::{Error, ErrorKind, Result, http::Request, text};
use url::Url;

use crate::address::{normalize_escapes, path_and_query};

/// The product in the host's `User-Agent`.
pub const AGENT: &str = "autorag-host";

/// The rules that apply to us.
#[derive(Default)]
pub struct Robots {
    /// Each pattern, and whether it allows.
    rules: Vec<(String, bool)>,
    pub delay: Option<Duration>,
    pub sitemaps: Vec<String>,
}

impl Robots {
    /// A file that is missing or refused allows everything. One that is unreachable allows nothing, and is an error.
    pub fn fetch(site: &Url) -> Result<Self> {
        let answer = Request::get(site.join("/robots.txt")?).send()?;
        match answer.status {
            200..300 => Ok(Self::parse(&text::decode(&answer.body, None))),
            401 => Err(Error::new(ErrorKind::Permission, "robots.txt: HTTP 401").reason("site-login")),
            status @ 400..500 if !matches!(status, 408 | 429) => Ok(Self::default()),
            status => {
                Err(Error::new(ErrorKind::Unavailable, format!("robots.txt: HTTP {status}"))
                    .reason("robots-unreachable"))
            }
        }
    }

    pub fn parse(text: &str) -> Self {
        let (mut ours, mut anyones, mut sitemaps) = (None::<Self>, Self::default(), Vec::new());
        let (mut names_us, mut names_anyone, mut has_rules) = (false, false, false);
        for line in text.split(['\n', '\r']) {
            let Some((key, value)) = line.split('#').next().and_then(|line| line.split_once(':')) else { continue };
            let (key, value) = (key.trim().to_ascii_lowercase(), value.trim());
            if key == "user-agent" {
                if std::mem::take(&mut has_rules) {
                    (names_us, names_anyone) = (false, false);
                }
                let product = value.split(['/', ' ']).next().unwrap_or_default();
                names_us |= product.eq_ignore_ascii_case(AGENT);
                names_anyone |= product == "*";
            }
            has_rules |= key == "allow" || key == "disallow";
            let group =
                if names_us { Some(ours.get_or_insert_default()) } else { names_anyone.then_some(&mut anyones) };
            match (key.as_str(), group) {
                ("sitemap", _) => sitemaps.push(value.to_owned()),
                ("allow" | "disallow", Some(group)) if !value.is_empty() => group.add(value, key == "allow"),
                ("crawl-delay", Some(group)) => {
                    let delay = value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                    group.delay = group.delay.max(delay);
                }
                _ => {}
            }
        }
        Self { sitemaps, ..ours.unwrap_or(anyones) }
    }

    pub fn add(&mut self, pattern: &str, allows: bool) {
        let (start, anchor) = pattern.strip_suffix('$').map_or((pattern, ""), |start| (start, "$"));
        self.rules.push((normalize_escapes(start).replace('$', "%24") + anchor, allows));
    }

    /// The longest pattern that matches decides, and of two as long the one that allows.
    pub fn allows(&self, url: &Url) -> bool {
        let path = path_and_query(url) + "$";
        let matching = self.rules.iter().filter(|(pattern, _)| matches(pattern, &path));
        matching.map(|(pattern, allows)| (pattern.len(), *allows)).max().is_none_or(|(_, allows)| allows)
    }
}

/// `path` ends in its only `$`, so a pattern's `$` needs no rule of its own.
fn matches(pattern: &str, path: &str) -> bool {
    let mut pieces = pattern.split('*');
    let rest = pieces.next().and_then(|first| path.strip_prefix(first));
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))).is_some()
}

/// What a page's `X-Robots-Tag` headers and `<meta name="robots">` ask.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Directives {
    pub noindex: bool,
    pub nofollow: bool,
}

impl Directives {
    /// Adds a list such as `noindex, nofollow`. What follows `otherbot:` in it is not for us.
    pub fn add(&mut self, list: &str) {
        let mut is_for_us = true;
        for entry in list.to_ascii_lowercase().split(',') {
            let (name, words) = entry.split_once(':').unwrap_or(("", entry));
            match name.trim() {
                "" => {}
                name if name.starts_with("max-") || name == "unavailable_after" => continue,
                name => is_for_us = name == AGENT,
            }
            for word in words.split([' ', ';']).filter(|_| is_for_us) {
                self.noindex |= matches!(word, "noindex" | "none");
                self.nofollow |= matches!(word, "nofollow" | "none");
            }
        }
    }
}
