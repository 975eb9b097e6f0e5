//! What Gmail and Drive share: Google's error bodies, and its rate limits that arrive as 403.
//!
//! A connector that uses this crate has a hint in its manifest for each of [`REASONS`], and `ownBackoff` on its
//! HTTP need.

mod refusal;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, time::Duration};

use autorag_sdk::{
    Error, Result, Timestamp,
    http::{self, Pending, Request, Response},
};
use serde::de::DeserializeOwned;

pub use self::refusal::{Refusal, retry_time};

/// Every reason that an error of this crate can have, besides the host's `http-NNN`.
pub const REASONS: [&str; 7] =
    ["bad-token", "api-disabled", "missing-scope", "admin-policy", "rate-limit", "daily-limit", "not-google"];

/// Seconds. Quotas are counted by the minute, so together they outlast two windows.
const RATE_LIMIT_WAITS: [u64; 7] = [1, 2, 4, 8, 16, 32, 64];

/// Gmail often names a time a quarter of an hour away. A later one is left to a later refresh.
const LONGEST_WAIT: Duration = Duration::from_secs(20 * 60);

/// Sends a request and waits out rate limits. Any other status is `Ok`: see [`success`] and [`Refusal`].
pub fn send(request: &Request) -> Result<Response> {
    wait_out_limits(request, request.send()?)
}

/// Like [`send`], with up to `in_flight` requests at a time. The answers come in the order of the requests.
pub fn send_all(
    requests: impl IntoIterator<Item = Request>,
    in_flight: usize,
) -> impl Iterator<Item = Result<Response>> {
    let mut requests = requests.into_iter().fuse();
    let mut window: VecDeque<(Pending, Request)> = VecDeque::new();
    std::iter::from_fn(move || {
        let room = in_flight.max(1) - window.len();
        window.extend(requests.by_ref().take(room).map(|request| (request.start(), request)));
        let (pending, request) = window.pop_front()?;
        Some(pending.wait().and_then(|response| wait_out_limits(&request, response)))
    })
}

/// The answer if its status is 2xx, else the error that its status and body stand for.
///
/// An error that every request would meet [stops the sync](Error::stops_the_sync).
pub fn success(response: Response) -> Result<Response> {
    let refusal = Refusal::of(&response);
    response.success().map_err(|error| refusal.explain(error))
}

/// A successful answer's JSON.
pub fn parse<T: DeserializeOwned>(response: Response) -> Result<T> {
    success(response)?.json().map_err(|error: Error| error.reason("not-google"))
}

/// [`send`], then [`parse`].
pub fn json<T: DeserializeOwned>(request: &Request) -> Result<T> {
    parse(send(request)?)
}

/// Google names the time to wait in its message, if at all, and a 403 is a rate limit only by its body.
fn wait_out_limits(request: &Request, mut response: Response) -> Result<Response> {
    let mut waited = Duration::ZERO;
    for seconds in RATE_LIMIT_WAITS {
        let refusal = Refusal::of(&response);
        // The host has obeyed a `Retry-After` again and again before it gives such an answer.
        if !refusal.is_rate_limit() || response.header("retry-after").is_some() {
            break;
        }
        let asked = retry_time(&refusal.message).map_or(0, |time| time.millis() - Timestamp::now().millis());
        let wait = Duration::from_millis(asked.try_into().unwrap_or(0)).max(Duration::from_secs(seconds));
        waited += wait;
        if waited > LONGEST_WAIT {
            break;
        }
        http::throttle(&request.url, wait).map_err(|error| error.reason("rate-limit"))?;
        response = request.send()?;
    }
    Ok(response)
}
