//! Which requests are granted, and with which secret.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::Duration,
};

use autorag_model::{
    config::{ConfigError, InstanceConfig, Paths},
    manifest::{HttpNeed, Manifest},
    sync::{ErrorKind, Reason, SourceError},
};
use globset::{GlobBuilder, GlobMatcher};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::{Origin, Url};

use super::{Request, Secret, SecretSource, TokenSource};

/// Headers that carry credentials, frame the message, or make a server take it for another method, host or path.
const RESERVED_HEADERS: [&str; 14] = [
    "authorization",
    "proxy-authorization",
    "host",
    "connection",
    "upgrade",
    "te",
    "content-length",
    "transfer-encoding",
    "accept-encoding",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

/// One need, for one base URL.
pub(super) struct Rule {
    /// `None` for any public origin.
    base: Option<Url>,
    whole_origin: bool,
    routes: Arc<[(String, GlobMatcher)]>,
    read_only_post: bool,
    max_wait: Duration,
    pub secret: Option<Arc<Secret>>,
    pub retries: u32,
    pub limits_per_path: bool,
    pub own_backoff: bool,
    /// The least time between two requests to its origin.
    pub gap: Option<Duration>,
}

#[derive(Default)]
pub(super) struct Rules {
    rules: Vec<Rule>,
    named_origins: HashSet<Origin>,
    pub secrets: Vec<SecretSource>,
}

impl Rules {
    pub(super) fn resolve(
        manifest: &Manifest,
        instance: &InstanceConfig,
        config: &mut Value,
        oauth: Option<&Arc<dyn TokenSource>>,
        paths: &Paths,
    ) -> Result<Self, ConfigError> {
        let mut all = Self::default();
        let mut secrets = BTreeMap::new();
        for need in &manifest.needs.http {
            if !need.when.as_ref().is_none_or(|when| when.holds(config)) {
                continue;
            }
            let bases = all.bases_of(need, instance, config)?;
            let credential = need.credential.as_ref().and_then(|name| manifest.needs.credentials.get_key_value(name));
            let mut secret = None;
            if let Some((name, credential)) = credential.filter(|_| !bases.is_empty()) {
                if !secrets.contains_key(name) {
                    let (source, found) = match oauth.filter(|_| credential.oauth.is_some()) {
                        Some(oauth) => (oauth.source(), Some(Secret::renewing(oauth.clone()))),
                        None => Secret::find(name, credential, instance, config, paths)?,
                    };
                    all.secrets.push(source);
                    secrets.insert(name, found.map(Arc::new));
                }
                secret = secrets[name].clone();
            }
            let routes = compile(need);
            let limits = &instance.limits;
            let rule = |base: Option<Url>, secret: Option<Arc<Secret>>| Rule {
                base,
                whole_origin: need.whole_origin,
                routes: Arc::clone(&routes),
                read_only_post: need.read_only_post,
                max_wait: Duration::from_secs(limits.max_wait_seconds.unwrap_or(need.max_wait_seconds).into()),
                secret,
                retries: limits.retries.unwrap_or(need.retries),
                limits_per_path: need.limits_per_path,
                own_backoff: need.own_backoff,
                gap: limits
                    .requests_per_second
                    .or(need.requests_per_second)
                    .map(|pace| Duration::from_secs_f64(1.0 / pace)),
            };
            all.rules.extend(
                bases.into_iter().map(|(base, login)| rule(Some(base), login.map(Arc::new).or(secret.clone()))),
            );
            all.rules.extend(need.public.then(|| rule(None, None)));
        }
        Ok(all)
    }

    /// The need's base URLs, each with the login that the config had in it.
    fn bases_of(
        &mut self,
        need: &HttpNeed,
        instance: &InstanceConfig,
        config: &mut Value,
    ) -> Result<Vec<(Url, Option<Secret>)>, ConfigError> {
        let parse = |text: &str| Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut bases = Vec::new();
        for (key, text) in need.config.as_ref().map(|reference| reference.strings(config)).into_iter().flatten() {
            // Calendars are published under this scheme, which only tells a browser what program to open.
            if let Some((_, rest)) = text.split_once("://").filter(|(scheme, _)| is_webcal(scheme)) {
                *text = format!("https://{rest}");
            }
            let mut url = parse(text)
                .ok_or_else(|| instance.mistake(&format!("connector.{key}"), "expected an http:// or https:// URL"))?;
            let login = Secret::take_from(&mut url);
            if login.is_some() {
                *text = url.to_string();
            }
            self.named_origins.insert(url.origin());
            bases.push((url, login));
        }
        if bases.is_empty() {
            bases.extend(need.url.as_deref().and_then(parse).map(|url| (url, None)));
        }
        Ok(bases)
    }

    pub(super) fn bases(&self) -> impl Iterator<Item = &Url> {
        self.rules.iter().filter_map(|rule| rule.base.as_ref())
    }

    pub(super) fn config_names(&self, url: &Url) -> bool {
        self.named_origins.contains(&url.origin())
    }

    /// The rule that grants the request. Of several, the one whose base URL is closest brings its secret.
    pub(super) fn admit(&self, request: &Request, url: &Url) -> Result<&Rule, SourceError> {
        let is_reserved = |name: &&String| RESERVED_HEADERS.iter().any(|reserved| name.eq_ignore_ascii_case(reserved));
        if let Some(name) = request.headers.iter().map(|(name, _)| name).find(is_reserved) {
            return Err(refusal(format!("setting the header {name}, which is the host's")));
        }
        let closeness = |rule: &&Rule| {
            rule.base.as_ref().map(|base| below(base, url).map(|_| (base.path().len(), base.query() == url.query())))
        };
        let granting = self.rules.iter().rev().filter(|rule| rule.grants(&request.method, url));
        granting.max_by_key(closeness).ok_or_else(|| {
            let (method, origin) = (&request.method, url.origin().ascii_serialization());
            let advice = match self.rules.iter().filter_map(|rule| rule.route_path(url)).min_by_key(|path| path.len()) {
                Some(path) => format!("add \"{method} {}\" to `allow` in the manifest", glob_for(path)),
                None => format!("add an entry for {origin} to needs.http in the manifest"),
            };
            refusal(format!("{method} {origin}{}, which no entry of needs.http allows; {advice}", url.path()))
        })
    }

    pub(super) fn for_origin(&self, url: &Url) -> Result<&Rule, SourceError> {
        let rule = self.rules.iter().find(|rule| rule.base.as_ref().is_none_or(|base| base.origin() == url.origin()));
        rule.ok_or_else(|| refusal(format!("throttling {}", url.origin().ascii_serialization())))
    }
}

impl Rule {
    fn grants(&self, method: &str, url: &Url) -> bool {
        let path = self.route_path(url);
        path.is_some_and(|path| self.routes.iter().any(|(allowed, glob)| allowed == method && glob.is_match(path)))
    }

    /// The part of the URL that its routes are matched with, if the URL is within its reach.
    fn route_path<'a>(&self, url: &'a Url) -> Option<&'a str> {
        match &self.base {
            None => Some(url.path()),
            Some(base) if base.origin() != url.origin() || climbs(url.path()) => None,
            Some(_) if self.whole_origin => Some(url.path()),
            Some(base) => below(base, url),
        }
    }

    pub(super) fn is_safe_to_repeat(&self, method: &str) -> bool {
        matches!(method, "GET" | "HEAD" | "PROPFIND" | "REPORT") || (method == "POST" && self.read_only_post)
    }

    pub(super) fn tolerates(&self, wait: Duration) -> Result<(), SourceError> {
        if wait <= self.max_wait {
            return Ok(());
        }
        Err(SourceError::new(ErrorKind::RateLimited, Reason::LongWait, format!("asked to wait {} s", wait.as_secs())))
    }
}

fn compile(need: &HttpNeed) -> Arc<[(String, GlobMatcher)]> {
    let glob = |path: &str| GlobBuilder::new(path).literal_separator(true).build().ok();
    need.allow.iter().filter_map(|route| Some((route.method.clone(), glob(&route.path)?.compile_matcher()))).collect()
}

/// A glob for a path and its like. A segment with a digit is taken for an id, unless it is a version such as `v2`.
fn glob_for(path: &str) -> String {
    let is_version = |segment: &str| segment.strip_prefix('v').is_some_and(|number| number.parse::<f32>().is_ok());
    let is_id = |segment: &str| segment.contains(|it: char| it.is_ascii_digit()) && !is_version(segment);
    let segments =
        path.split('/').map(|segment| if is_id(segment) { "*".to_owned() } else { globset::escape(segment) });
    segments.collect::<Vec<_>>().join("/")
}

/// The URL's path below the base's, if it is there.
fn below<'a>(base: &Url, url: &'a Url) -> Option<&'a str> {
    match url.path().strip_prefix(base.path().trim_end_matches('/'))? {
        "" => Some("/"),
        rest => rest.starts_with('/').then_some(rest),
    }
}

/// Whether a server that decodes `%2F` or drops `;…` before it routes would take the path for a higher one.
fn climbs(path: &str) -> bool {
    percent_decode_str(path).decode_utf8_lossy().split(['/', '\\', ';']).any(|segment| segment == "..")
}

fn is_webcal(scheme: &str) -> bool {
    scheme.eq_ignore_ascii_case("webcal") || scheme.eq_ignore_ascii_case("webcals")
}

fn refusal(attempt: String) -> SourceError {
    SourceError::new(ErrorKind::Permission, Reason::NotGranted, attempt)
}
