//! Making, listing and revoking tokens.

use std::time::Duration;

use autorag_engine::model::text::one_line;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::config::{Nothing, configuring};
use crate::{
    Token, Tokens,
    http::{
        api::Call,
        problem::{Problem, ProblemCode},
    },
};

const DEFAULT_DAYS: u16 = 90;

/// Tokens, without their secrets.
#[derive(Serialize, JsonSchema)]
pub(super) struct TokenList {
    tokens: Vec<Token>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct NewToken {
    /// The person or program that it is for.
    name: String,
    /// The profile that it selects. An operator's token is made only on the command line.
    profile: String,
    /// How long it lasts. The default is 90.
    #[schemars(range(min = 1))]
    days: Option<u16>,
}

/// A new token.
#[derive(Serialize, JsonSchema)]
pub(super) struct Created {
    #[serde(flatten)]
    details: Token,
    /// Its secret, which is given this once.
    token: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Revoke {
    /// The token's id.
    id: String,
}

fn unusable(error: std::io::Error) -> Problem {
    ProblemCode::Unavailable.because(format!("the tokens cannot be read or written ({})", error.kind()))
}

pub(super) fn list(call: &Call, _: Nothing) -> Result<TokenList, Problem> {
    let config = configuring(call, "listTokens")?.config();
    Ok(TokenList { tokens: Tokens::of(config).list().map_err(unusable)?.0 })
}

pub(super) fn create(call: &Call, NewToken { name, profile, days }: NewToken) -> Result<Created, Problem> {
    let config = configuring(call, "createToken")?.config();
    config.filter(Some(&profile))?;
    let (name, days) = (one_line(&name), days.unwrap_or(DEFAULT_DAYS));
    if !(1..=100).contains(&name.chars().count()) || days == 0 {
        return Err(ProblemCode::BadRequest.because("give a name of 1 to 100 characters, and at least one day"));
    }
    let lifetime = Duration::from_secs(u64::from(days) * 86_400);
    let (details, token) = Tokens::of(config).create(&name, Some(&profile), Some(lifetime)).map_err(unusable)?;
    Ok(Created { details, token })
}

pub(super) fn revoke(call: &Call, Revoke { id }: Revoke) -> Result<TokenList, Problem> {
    let tokens = Tokens::of(configuring(call, "revokeToken")?.config()).revoke(&id).map_err(unusable)?;
    if tokens.is_empty() {
        return Err(ProblemCode::NotFound.because("no token has that id"));
    }
    Ok(TokenList { tokens })
}
