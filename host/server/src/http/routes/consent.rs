//! A person's answer to an agent that asks for their access.

use autorag_engine::{Channel, Right, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tokens::refuse_if_too_many;
use crate::http::{
    api::Call,
    oauth::Authorization,
    problem::{Problem, ProblemCode},
};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Asked {
    /// What `/oauth/authorize` has passed to the page.
    request: String,
}

/// Who asks.
#[derive(Serialize, JsonSchema)]
pub(super) struct Asker {
    /// What the client calls itself, which nobody has checked.
    client: String,
    /// The host or the application to which its access goes.
    destination: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Decision {
    /// What `/oauth/authorize` has passed to the page.
    request: String,
    allow: bool,
}

/// Where the browser goes next.
#[derive(Serialize, JsonSchema)]
pub(super) struct Decided {
    redirect: String,
}

/// The id of the session of a person who has signed in.
fn signed_in(call: &Call) -> Result<&str, Problem> {
    match (&call.caller.role, &call.caller.channel) {
        (Role::Person { .. }, Channel::Http(bearer)) if call.caller.may(call.engine.config(), Right::Tokens) => {
            Ok(&bearer.token)
        }
        _ => Err(ProblemCode::Forbidden.because("to connect an agent, sign out, and sign in with your organization")),
    }
}

pub(super) fn show(call: &Call, Asked { request }: Asked) -> Result<Asker, Problem> {
    signed_in(call)?;
    let Authorization { client_name, redirect, .. } = Authorization::parse(&request)?;
    let destination = match redirect.scheme() {
        "http" => "a program on this computer".to_owned(),
        "https" => redirect.host_str().unwrap_or_default().to_owned(),
        scheme => format!("the application that opens {scheme}: links"),
    };
    Ok(Asker { client: client_name, destination })
}

pub(super) fn decide(call: &Call, Decision { request, allow }: Decision) -> Result<Decided, Problem> {
    let session = signed_in(call)?;
    let request = Authorization::parse(&request)?;
    if !allow {
        return Ok(Decided { redirect: request.answer("error", "access_denied") });
    }
    refuse_if_too_many(call)?;
    call.audit("consent", [])?;
    Ok(Decided { redirect: request.allow(&call.engine, session)? })
}
