//! Why a request was refused, as JSON.

use std::time::Duration;

use autorag_engine::{Error, ErrorKind, StoreError};
use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

/// Why a request was refused.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Problem {
    /// Always false.
    ok: bool,
    /// What kind of problem it is.
    code: ProblemCode,
    /// What is wrong and what to do.
    error: String,
    #[serde(skip)]
    retry_after: Option<Duration>,
}

/// A stable name for a kind of refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ProblemCode {
    BadRequest,
    Unauthorized,
    Forbidden,
    HostNotAllowed,
    OriginNotAllowed,
    NotFound,
    MethodNotAllowed,
    RequestTimeout,
    BodyTooLarge,
    RateLimited,
    Unavailable,
}

impl ProblemCode {
    pub(crate) fn because(self, error: impl Into<String>) -> Problem {
        Problem { ok: false, code: self, error: error.into(), retry_after: None }
    }

    fn status(self) -> StatusCode {
        match self {
            Self::BadRequest => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden | Self::HostNotAllowed | Self::OriginNotAllowed => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::RequestTimeout => StatusCode::REQUEST_TIMEOUT,
            Self::BodyTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl Problem {
    pub(crate) fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            ErrorKind::Query | ErrorKind::Argument => ProblemCode::BadRequest,
            ErrorKind::UnknownProfile => ProblemCode::Unauthorized,
            ErrorKind::Forbidden => ProblemCode::Forbidden,
            ErrorKind::NotFound => ProblemCode::NotFound,
            ErrorKind::Config | ErrorKind::Unavailable => ProblemCode::Unavailable,
        };
        code.because(error.message)
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        ProblemCode::Unavailable.because(error.advice())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.code.status(), Json(&self)).into_response();
        if self.code == ProblemCode::Unauthorized {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if let Some(wait) = self.retry_after {
            response.headers_mut().insert(header::RETRY_AFTER, (wait.as_secs() + 1).into());
        }
        response
    }
}
