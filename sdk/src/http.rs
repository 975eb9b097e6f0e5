//! Requests to the origins, methods and paths in the manifest's `needs.http`.
//!
//! The host adds credentials, follows redirects, decompresses, retries and waits out rate limits.

use std::{collections::VecDeque, fmt::Display, time::Duration};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, ErrorKind, Result, host};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Percent-encodes one path segment or query value.
pub fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// `path` below a base URL, which may have a path of its own and may end in `/`.
pub fn join(base: &str, path: &str) -> String {
    format!("{}/{}", base.trim_end_matches('/'), path.trim_start_matches('/'))
}

/// A request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The method, in capitals.
    pub method: String,
    /// The whole URL.
    pub url: String,
    /// Headers beside those that the host adds.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Option<Vec<u8>>,
}

impl Request {
    /// A request with any method.
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Self {
        Self { method: method.into(), url: url.into(), headers: Vec::new(), body: None }
    }

    /// A GET.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// A POST of JSON.
    pub fn post_json(url: impl Into<String>, body: &impl Serialize) -> Result<Self> {
        Ok(Self::new("POST", url).header("content-type", "application/json").body(serde_json::to_vec(body)?))
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a query parameter, percent-encoded.
    pub fn query(mut self, name: &str, value: impl Display) -> Self {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        self.url = format!("{}{separator}{}={}", self.url, encode(name), encode(&value.to_string()));
        self
    }

    /// Adds a query parameter if there is a value.
    pub fn query_if(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.query(name, value),
            None => self,
        }
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = Some(body.into());
        self
    }

    /// Starts the request without waiting for its answer.
    pub fn start(&self) -> Pending {
        Pending(host::Exchange::start(self))
    }

    /// Sends the request. Any status is `Ok`; see [`Response::success`].
    pub fn send(&self) -> Result<Response> {
        self.start().wait()
    }

    /// Sends the request and reads a successful answer as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.send()?.success()?.json()
    }

    /// Sends the request, and returns whether what it names does not exist (404 or 410). Other failures are errors.
    pub fn is_gone(&self) -> Result<bool> {
        match self.send()?.success() {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(true),
            answer => answer.map(|_| false),
        }
    }
}

/// A request in flight. Dropping it cancels the request.
pub struct Pending(host::Exchange);

impl Pending {
    /// Waits for the answer.
    pub fn wait(self) -> Result<Response> {
        self.0.wait()
    }
}

/// An answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Where the answer came from, after redirects.
    pub url: String,
    /// Whether there were redirects and all of them were permanent.
    pub moved_permanently: bool,
    /// The headers, with names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body, decompressed.
    pub body: Vec<u8>,
}

impl Response {
    /// An answer for a test.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into(), ..Self::default() }
    }

    /// Adds a header to an answer for a test.
    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// The first header of that name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The answer if its status is 2xx, else the error that the status stands for.
    pub fn success(self) -> Result<Self> {
        let kind = match self.status {
            200..=299 => return Ok(self),
            401 => ErrorKind::Auth,
            403 => ErrorKind::Permission,
            404 | 410 => ErrorKind::NotFound,
            429 => ErrorKind::RateLimited,
            408 | 500..=599 => ErrorKind::Unavailable,
            _ => ErrorKind::Other,
        };
        let opening = String::from_utf8_lossy(&self.body[..self.body.len().min(200)]);
        Err(Error::new(kind, format!("HTTP {}: {opening}", self.status)).reason(format!("http-{}", self.status)))
    }

    /// The body as JSON. See [`json::parse`](crate::json::parse).
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        crate::json::parse(&self.body)
    }

    /// The target of the `Link` header's entry with this relation, such as `next`.
    pub fn link(&self, relation: &str) -> Option<String> {
        let values = self.headers.iter().filter(|(name, _)| name == "link").map(|(_, value)| value);
        let target = values.flat_map(|value| value.split('<').skip(1)).find_map(|entry| {
            let (target, parameters) = entry.split_once('>')?;
            let relations = parameters.split([';', ',']).find_map(|parameter| {
                let (name, value) = parameter.split_once('=')?;
                name.trim().eq_ignore_ascii_case("rel").then(|| value.trim().trim_matches('"'))
            })?;
            relations.split_whitespace().any(|name| name.eq_ignore_ascii_case(relation)).then_some(target)
        })?;
        Some(self.resolve(target))
    }

    fn resolve(&self, target: &str) -> String {
        let page = self.url.split(['?', '#']).next().unwrap_or_default();
        let (scheme, rest) = page.split_once("://").unwrap_or_default();
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        match target.as_bytes() {
            _ if target.starts_with("https://") || target.starts_with("http://") => target.to_owned(),
            [b'/', b'/', ..] => format!("{scheme}:{target}"),
            [b'/', ..] => format!("{scheme}://{authority}{target}"),
            [b'?', ..] => format!("{page}{target}"),
            _ => format!("{scheme}://{authority}{}/{target}", path.rsplit_once('/').unwrap_or_default().0),
        }
    }
}

/// Sends requests with up to `in_flight` at a time, and yields their answers in the same order.
pub fn send_all(
    requests: impl IntoIterator<Item = Request>,
    in_flight: usize,
) -> impl Iterator<Item = Result<Response>> {
    let mut requests = requests.into_iter().fuse();
    let mut window: VecDeque<Pending> = VecDeque::new();
    std::iter::from_fn(move || {
        window.extend(requests.by_ref().take(in_flight.max(1) - window.len()).map(|request| request.start()));
        window.pop_front().map(Pending::wait)
    })
}

/// The successful answers to `first` and to each `Link: rel="next"` after it. It ends after the first error.
pub fn pages_by_link(first: Request) -> impl Iterator<Item = Result<Response>> {
    pages_by_cursor(None, move |next: Option<&String>| {
        let url = next.unwrap_or(&first.url).clone();
        let response = Request { url, ..first.clone() }.send()?.success()?;
        let next = response.link("next");
        Ok((response, next))
    })
    .map(|page| page.map(|(response, _)| response))
}

/// Calls `fetch` with `start`, then with each cursor that it returns, until it returns none. Yields each page with
/// the cursor of the next, which is what to checkpoint.
///
/// An empty page does not end it. An error does, and so does a cursor that repeats, which would never end.
pub fn pages_by_cursor<T, C: Clone + PartialEq>(
    start: Option<C>,
    mut fetch: impl FnMut(Option<&C>) -> Result<(T, Option<C>)>,
) -> impl Iterator<Item = Result<(T, Option<C>)>> {
    let mut upcoming = Some(start);
    std::iter::from_fn(move || {
        let cursor = upcoming.take()?;
        Some(fetch(cursor.as_ref()).and_then(|(page, next)| {
            if next.is_some() && next == cursor {
                return Err(Error::invalid_data("the next page's cursor is this page's own"));
            }
            upcoming = next.clone().map(Some);
            Ok((page, next))
        }))
    })
}

/// Holds back every partition's requests to the origin of `url`, for a rate limit that only the connector can read.
/// Fails with [`ErrorKind::RateLimited`] if that is longer than the host allows.
pub fn throttle(url: &str, duration: Duration) -> Result<()> {
    host::throttle(url, duration)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_headers_resolve_against_the_page() {
        for (header, expected) in [
            (r#"<https://b.test/2?a=1,2>; rel="next", <https://b.test/9>; rel="last""#, Some("https://b.test/2?a=1,2")),
            (r#"<https://b.test/0>; rel=prev, </v2/items?page=2>; rel=next"#, Some("https://a.test/v2/items?page=2")),
            (r#"<?page=2>; title="x"; REL="prefetch next""#, Some("https://a.test/v1/items?page=2")),
            (r#"<more>; rel="next""#, Some("https://a.test/v1/more")),
            (r#"<https://b.test/9>; rel="last""#, None),
        ] {
            let mut response = Response::new(200, "").with_header("Link", header);
            response.url = "https://a.test/v1/items?page=1".into();
            assert_eq!(response.link("next").as_deref(), expected, "{header}");
        }
    }

    #[test]
    fn paging_passes_empty_pages_and_refuses_a_repeating_cursor() {
        let pages: Vec<_> = pages_by_cursor(None, |cursor: Option<&u8>| match cursor {
            None => Ok(("", Some(1))),
            Some(1) => Ok(("b", Some(2))),
            Some(_) => Ok(("c", Some(2))),
        })
        .map(|page| page.map(|(text, _)| text).map_err(|error| error.kind))
        .collect();
        assert_eq!(pages, [Ok(""), Ok("b"), Err(ErrorKind::InvalidData)]);
    }

    #[test]
    fn query_values_are_encoded() {
        let request =
            Request::get("https://a.test/x").query("cursor", "a+b=").query_if("q", None::<&str>).query("n", 2);
        assert_eq!(request.url, "https://a.test/x?cursor=a%2Bb%3D&n=2");
    }
}
