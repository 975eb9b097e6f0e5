//! Calls to the Web API, whose failures are mostly HTTP 200.

use std::{collections::BTreeSet, time::Duration};

use autorag_sdk::{
    Error, ErrorKind, Result,
    http::{self, Request, Response},
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::json::string;

/// Seconds to wait before each retry of a call whose body reports a failure. The host retries HTTP errors.
const FAULT_WAITS: [u64; 3] = [1, 2, 4];
const RATE_LIMIT_WAITS: [u64; 3] = [5, 20, 60];

pub type List = Vec<Box<RawValue>>;

/// The fields that are read from the answer of any method. Lists stay raw, so that a bad element fails alone.
#[derive(Deserialize)]
pub struct Answer {
    ok: bool,
    #[serde(default)]
    error: Value,
    #[serde(default)]
    needed: Value,
    #[serde(default)]
    response_metadata: Value,
    pub has_more: Option<bool>,
    pub is_limited: Option<bool>,
    pub messages: Option<List>,
    pub channels: Option<List>,
    pub members: Option<List>,
    pub teams: Option<List>,
    pub is_enterprise_install: Option<bool>,
    pub user: Option<Box<RawValue>>,
    pub url: Option<String>,
    pub bot_id: Option<String>,
    pub team_id: Option<String>,
    pub user_id: Option<String>,
}

impl Answer {
    pub fn next_cursor(&self) -> Option<String> {
        string(&self.response_metadata["next_cursor"]).map(str::to_owned)
    }
}

/// A list that the response must contain. Treating a missing list as empty would delete stored messages.
pub fn required(list: Option<List>) -> Result<List> {
    list.ok_or_else(|| not_slack("the answer lacks its list"))
}

pub fn not_slack(detail: impl Into<String>) -> Error {
    Error::invalid_data(detail).reason("not-slack")
}

/// Whether Slack answered with this error code.
pub fn has_code(error: &Error, code: &str) -> bool {
    error.detail.split(' ').next() == Some(code)
}

pub fn method(base_url: &str, name: &str) -> Request {
    Request::get(http::join(base_url, name))
}

pub fn call(request: &Request) -> Result<Answer> {
    settle(request, request.send()?)
}

/// Reads the response to `request`, and retries while it reports a temporary failure.
pub fn settle(request: &Request, mut response: Response) -> Result<Answer> {
    let mut tries = 0;
    loop {
        let asked_wait = response.header("retry-after").and_then(|seconds| seconds.trim().parse().ok());
        let answer: Answer = response.success()?.json().map_err(|error| not_slack(error.detail))?;
        if answer.ok {
            return Ok(answer);
        }
        let error = refusal(&answer);
        let wait = match error.kind {
            ErrorKind::RateLimited => RATE_LIMIT_WAITS.get(tries),
            ErrorKind::Unavailable => FAULT_WAITS.get(tries),
            _ => None,
        };
        let Some(&wait) = wait else { return Err(error) };
        http::throttle(&request.url, Duration::from_secs(asked_wait.unwrap_or(wait)))?;
        response = request.send()?;
        tries += 1;
    }
}

/// The elements of all pages of a list, from the answer to its first request on.
pub fn all_pages(request: &Request, first: Answer, list: fn(Answer) -> Option<List>) -> Result<List> {
    let (mut elements, mut cursors, mut answer) = (Vec::new(), BTreeSet::new(), first);
    loop {
        let (cursor, has_more) = (answer.next_cursor(), answer.has_more == Some(true));
        elements.extend(required(list(answer))?);
        match cursor {
            None if has_more => return Err(not_slack("there is more, but no cursor to it")),
            None => return Ok(elements),
            Some(cursor) if !cursors.insert(cursor.clone()) => return Err(not_slack("the pages go round in a circle")),
            Some(cursor) => answer = call(&request.clone().query("cursor", cursor))?,
        }
    }
}

fn refusal(answer: &Answer) -> Error {
    let code = string(&answer.error).unwrap_or("unknown_error");
    let (kind, reason) = match code {
        "not_authed" | "invalid_auth" | "token_revoked" | "token_expired" | "account_inactive" => {
            (ErrorKind::Auth, "bad-token")
        }
        "not_allowed_token_type" => (ErrorKind::Auth, "wrong-token-type"),
        "missing_scope" => (ErrorKind::Permission, "missing-scope"),
        "not_in_channel" => (ErrorKind::Permission, "not-in-channel"),
        "channel_not_found"
        | "channel_is_limited_access"
        | "access_denied"
        | "no_permission"
        | "ekm_access_denied"
        | "method_not_supported_for_channel_type" => (ErrorKind::Permission, "channel-closed"),
        "accesslimited" | "enterprise_is_restricted" | "team_access_not_granted" | "two_factor_setup_required" => {
            (ErrorKind::Permission, "access-denied")
        }
        "invalid_cursor" => (ErrorKind::Other, "refused-cursor"),
        "ratelimited" | "rate_limited" => (ErrorKind::RateLimited, "rate-limited"),
        "internal_error"
        | "fatal_error"
        | "service_unavailable"
        | "request_timeout"
        | "org_login_required"
        | "team_added_to_org" => (ErrorKind::Unavailable, "slack-down"),
        _ => (ErrorKind::Other, "slack-error"),
    };
    let needed = string(&answer.needed).map(|scopes| format!(" (needs {scopes})")).unwrap_or_default();
    Error::new(kind, format!("{code}{needed}")).reason(reason)
}
