//! Gets a feed's bytes, unless the server says that they have not changed.

use autorag_sdk::{
    Error, ErrorKind, Result, files,
    http::{Request, Response},
    state,
};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    config::Source,
    feed::{self, Feed},
    secrets::Secrets,
};

const ACCEPT: &str =
    "application/atom+xml, application/rss+xml, application/feed+json, application/xml;q=0.9, */*;q=0.5";
/// The state key of the hash of the address in the config.
const CONFIGURED: &str = "configured";
/// The state key of the address that the feed has permanently moved to.
const MOVED_TO: &str = "movedTo";

/// The `ETag` and `Last-Modified` values, exactly as the server sent them.
#[derive(Default, Serialize, Deserialize)]
pub struct Validators {
    etag: Option<String>,
    last_modified: Option<String>,
}

pub enum Answer {
    Body(Box<Body>),
    NotModified,
    Gone,
}

#[derive(Default)]
pub struct Body {
    pub bytes: Vec<u8>,
    pub content_type: Option<String>,
    /// What relative links start from: the final URL, without its login and its query.
    base: Option<Url>,
    /// The final URL, whole.
    address: Option<Url>,
    pub validators: Validators,
    moved_to: Option<String>,
}

impl Body {
    pub fn parse(&self) -> Result<Feed> {
        feed::parse(&feed::decode(&self.bytes, self.content_type.as_deref()), self.base.as_ref())
    }

    /// The secrets of the address that it came from, and of the configured one.
    pub fn secrets(&self, source: &Source) -> Secrets {
        let mut secrets = source.secrets();
        self.address.iter().for_each(|address| secrets.add(address));
        secrets
    }

    /// Remembers a permanent redirect. Call it once the body has proved to be a feed, and not a parked domain.
    pub fn accept_address(&self) -> Result<()> {
        self.moved_to.as_ref().map_or(Ok(()), |address| state::set(MOVED_TO, address))
    }
}

/// Makes the next poll start from the configured address, and returns whether that is a change.
pub fn forget_redirect() -> Result<bool> {
    let had_moved = state::get::<String>(MOVED_TO)?.is_some();
    state::remove(MOVED_TO);
    Ok(had_moved)
}

/// Returns whether the configured address has been edited, and if so forgets where the former one led.
pub fn follow_config(source: &Source) -> Result<bool> {
    let (former, current) = (state::get::<String>(CONFIGURED)?, source.id());
    if former.as_ref() != Some(&current) {
        state::remove(MOVED_TO);
        state::set(CONFIGURED, &current)?;
    }
    Ok(former.is_some_and(|former| former != current))
}

pub fn fetch(source: &Source, validators: &Validators) -> Result<Answer> {
    match source {
        Source::File(path) => {
            let bytes = files::read(path).map_err(|error| error.reason("feed-file"))?;
            Ok(Answer::Body(Box::new(Body { bytes, ..Body::default() })))
        }
        Source::Url(url) => {
            let address = state::get(MOVED_TO)?.unwrap_or_else(|| url.to_string());
            get(&address, validators).map_err(without_addresses)
        }
    }
}

fn get(address: &str, validators: &Validators) -> Result<Answer> {
    let mut request = Request::get(address).header("accept", ACCEPT);
    for (name, value) in [("if-none-match", &validators.etag), ("if-modified-since", &validators.last_modified)] {
        if let Some(value) = value {
            request = request.header(name, value);
        }
    }
    let response = request.send()?;
    let moved_to = response.moved_permanently.then(|| response.url.clone());
    match response.status {
        304 if validators.etag.is_some() || validators.last_modified.is_some() => {
            moved_to.map(|address| state::set(MOVED_TO, &address)).transpose()?;
            Ok(Answer::NotModified)
        }
        410 => Ok(Answer::Gone),
        // Not `Auth`, which would stop the other feeds: each has a login of its own.
        401 => Err(Error::new(ErrorKind::Permission, "HTTP 401").reason("feed-login")),
        status => {
            // An error page may repeat the address, so its text is left out.
            let response = response.success().map_err(|error| with_detail(error, format!("HTTP {status}")))?;
            Ok(Answer::Body(Box::new(body(response, moved_to))))
        }
    }
}

fn body(response: Response, moved_to: Option<String>) -> Body {
    let header = |name| response.header(name).map(str::to_owned);
    let address = Url::parse(&response.url).ok();
    Body {
        content_type: header("content-type"),
        base: address.as_ref().and_then(|url| Url::parse(&(url.origin().ascii_serialization() + url.path())).ok()),
        validators: Validators { etag: header("etag"), last_modified: header("last-modified") },
        address,
        moved_to,
        bytes: response.body,
    }
}

fn with_detail(mut error: Error, detail: String) -> Error {
    error.detail = detail;
    error
}

/// Cuts each URL in a failure's detail down to its origin.
fn without_addresses(error: Error) -> Error {
    let words = error.detail.split(' ').map(|word| match word.find("http").filter(|_| word.contains("://")) {
        Some(start) => Url::parse(&word[start..]).map_or("(address)".into(), |url| url.origin().ascii_serialization()),
        None => word.to_owned(),
    });
    let detail = words.collect::<Vec<_>>().join(" ");
    with_detail(error, detail)
}
