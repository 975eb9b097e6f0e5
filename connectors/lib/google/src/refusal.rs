//! Google's error body, in its older form (`errors[]`) and its newer one (`details[]`).

use autorag_sdk::{Error, ErrorKind, Timestamp, http::Response};
use serde::Deserialize;

/// Why Google refused a request. It is empty for a success, and for a body that is not Google's.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Refusal {
    #[serde(skip)]
    http_status: u16,
    pub(crate) message: String,
    status: String,
    errors: Vec<Cause>,
    details: Vec<Cause>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Cause {
    reason: String,
}

impl Refusal {
    /// Reads an answer's error body.
    pub fn of(response: &Response) -> Self {
        #[derive(Deserialize)]
        struct Body {
            error: Refusal,
        }
        let body = (response.status >= 400).then(|| response.json::<Body>().ok()).flatten();
        Self { http_status: response.status, ..body.map(|body| body.error).unwrap_or_default() }
    }

    /// Whether Google names one of these reasons, such as `exportSizeLimitExceeded`.
    pub fn has_any(&self, reasons: &[&str]) -> bool {
        self.errors.iter().chain(&self.details).any(|cause| reasons.contains(&cause.reason.as_str()))
    }

    pub(crate) fn is_rate_limit(&self) -> bool {
        let named = self.status == "RESOURCE_EXHAUSTED"
            || self.has_any(&["rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED"]);
        (self.http_status == 429 || (self.http_status == 403 && named)) && !self.is_daily_limit()
    }

    fn is_daily_limit(&self) -> bool {
        self.has_any(&["dailyLimitExceeded"])
    }

    /// Sharpens the error that the status alone stands for.
    pub(crate) fn explain(&self, mut error: Error) -> Error {
        if !self.message.is_empty() {
            error.detail = format!("HTTP {}: {}", self.http_status, self.message);
        }
        let (kind, reason) = if self.http_status == 401 {
            (ErrorKind::Auth, "bad-token")
        } else if self.is_daily_limit() {
            (ErrorKind::RateLimited, "daily-limit")
        } else if self.is_rate_limit() {
            (ErrorKind::RateLimited, "rate-limit")
        } else if self.has_any(&["accessNotConfigured", "SERVICE_DISABLED"]) {
            (ErrorKind::NotConfigured, "api-disabled")
        } else if self.has_any(&["insufficientPermissions", "ACCESS_TOKEN_SCOPE_INSUFFICIENT"]) {
            (ErrorKind::Auth, "missing-scope")
        } else if self.has_any(&["domainPolicy"]) {
            (ErrorKind::Auth, "admin-policy")
        } else {
            return error;
        };
        Error::new(kind, error.detail).reason(reason)
    }
}

/// The time in "User-rate limit exceeded. Retry after 2026-06-12T19:16:46.648Z", which an error's detail also holds.
pub fn retry_time(message: &str) -> Option<Timestamp> {
    Timestamp::parse(message.split_once("Retry after ")?.1.split_whitespace().next()?)
}
