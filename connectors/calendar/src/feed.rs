//! A calendar that is published at an address.

use autorag_sdk::{Error, ErrorKind, Result, content_id, http::Request};

use crate::mirror::{Mirror, named_placement};

/// The headers that describe a download, and those that ask whether it still holds.
const CONDITIONS: [(&str, &str); 2] = [("etag", "if-none-match"), ("last-modified", "if-modified-since")];

pub fn sync(mut mirror: Mirror<'_>, url: &str) -> Result<()> {
    let conditions = mirror.last_tags()?;
    let mut request = Request::get(url).header("accept", "text/calendar, */*;q=0.5");
    request.headers.extend(conditions.iter().cloned());
    let response = request.send()?;
    let response = match response.status {
        304 if !conditions.is_empty() => return mirror.end_unchanged(),
        // As a refused login, it would keep the other addresses from being read.
        401 => return Err(Error::new(ErrorKind::Permission, "HTTP 401").reason("login")),
        _ => response.success()?,
    };
    let partition = mirror.run.partition().clone();
    let version = content_id([&response.body]);
    mirror.begin()?;
    if !mirror.keep_if_current(&partition.id, &version)? {
        let place = |name: Option<String>| named_placement(&name.unwrap_or(partition.name), &partition.id);
        mirror.read(&partition.id, &version, &response.body, place)?;
    }
    let tag = |(header, condition): (&str, &str)| Some((condition.to_owned(), response.header(header)?.to_owned()));
    mirror.end(CONDITIONS.into_iter().filter_map(tag).collect())
}
