//! Requests, and what Discord's refusals mean.

use std::time::Duration;

use autorag_sdk::{
    Error, ErrorKind, Result,
    http::{self, Request, Response},
};
use serde::{Deserialize, de::DeserializeOwned};

use crate::config::Config;

/// Cloudflare turns away any other form.
const USER_AGENT: &str = concat!("DiscordBot (autorag-host, ", env!("CARGO_PKG_VERSION"), ")");
const RATE_LIMIT_WAITS: usize = 5;

const UNKNOWN_CHANNEL: u64 = 10003;
const UNKNOWN_MESSAGE: u64 = 10008;
const BLOCKED_BY_CLOUDFLARE: u64 = 40333;

const FORBIDDEN: &str = "forbidden-channel";
const NOT_DISCORD: &str = "not-discord";

#[derive(Clone, Copy)]
pub struct Client<'a> {
    base_url: &'a str,
}

#[derive(Default, Deserialize)]
struct ErrorBody {
    code: Option<u64>,
    retry_after: Option<f64>,
}

impl<'a> Client<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { base_url: &config.base_url }
    }

    pub fn request(self, path: &str) -> Request {
        Request::get(http::join(self.base_url, path)).header("user-agent", USER_AGENT)
    }
}

pub fn get<T: DeserializeOwned>(request: &Request) -> Result<T> {
    finish(request, request.send()?)
}

/// Like [`get`], for a request whose first answer is already here.
pub fn finish<T: DeserializeOwned>(request: &Request, response: Response) -> Result<T> {
    parse(wait_out_limits(request, response)?)
}

/// Like [`get`], with `None` if Discord itself says that the channel or message does not exist. No other 404 does.
pub fn get_unless_deleted<T: DeserializeOwned>(request: &Request) -> Result<Option<T>> {
    let response = wait_out_limits(request, request.send()?)?;
    if response.status == 404 && matches!(refusal(&response).code, Some(UNKNOWN_CHANNEL | UNKNOWN_MESSAGE)) {
        return Ok(None);
    }
    parse(response).map(Some)
}

/// Whether Discord refused the bot this one resource.
pub fn is_forbidden(error: &Error) -> bool {
    error.reason.as_deref() == Some(FORBIDDEN)
}

/// Whether the answer came from something else than Discord's API, as it does with a wrong `baseUrl`.
pub fn is_foreign(error: &Error) -> bool {
    error.reason.as_deref() == Some(NOT_DISCORD)
}

/// The host already obeys rate-limit headers, but Discord may give the delay only in the body.
fn wait_out_limits(request: &Request, mut response: Response) -> Result<Response> {
    for _ in 0..RATE_LIMIT_WAITS {
        let seconds = (response.status == 429).then(|| refusal(&response).retry_after).flatten();
        let Some(wait) = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) else { break };
        http::throttle(&request.url, wait)?;
        response = request.send()?;
    }
    Ok(response)
}

fn parse<T: DeserializeOwned>(response: Response) -> Result<T> {
    let code = matches!(response.status, 403 | 404).then(|| refusal(&response).code).flatten();
    let response = response.success().map_err(|error| match (error.kind, code) {
        (ErrorKind::Auth, _) => error.reason("bad-token"),
        (ErrorKind::Permission, None | Some(BLOCKED_BY_CLOUDFLARE)) => error.reason("blocked"),
        (ErrorKind::Permission, _) => error.reason(FORBIDDEN),
        (ErrorKind::NotFound, None) => error.reason(NOT_DISCORD),
        _ => error,
    })?;
    response.json().map_err(|error| error.reason(NOT_DISCORD))
}

fn refusal(response: &Response) -> ErrorBody {
    response.json().unwrap_or_default()
}
