//! Making, listing and revoking tokens: all of them for the operator, and for a person their own.

use std::time::Duration;

use autorag_engine::{Channel, Right, Role, model::text::one_line};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::config::Nothing;
use crate::{
    Issuer, Token, Tokens,
    http::{
        api::Call,
        problem::{Problem, ProblemCode},
    },
};

const DEFAULT_DAYS: u16 = 90;
const MAX_TOKENS_OF_A_PERSON: usize = 100;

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
    /// For the operator: the profile that it selects. An operator's token is made only on the command line.
    profile: Option<String>,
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

fn managed(call: &Call, action: &str) -> Result<Tokens, Problem> {
    call.caller.require(call.engine.config(), Right::Tokens)?;
    call.audit(action, [])?;
    Ok(Tokens::of(&call.engine))
}

fn is_own(call: &Call, token: &Token) -> bool {
    call.caller.is_operator() || token.person.is_some() && token.person.as_deref() == call.caller.person()
}

pub(super) fn refuse_if_too_many(call: &Call) -> Result<(), Problem> {
    let (tokens, _) = Tokens::of(&call.engine).list()?;
    let agents = tokens.iter().filter(|token| is_own(call, token) && !token.is_session).count();
    if call.caller.person().is_some() && agents >= MAX_TOKENS_OF_A_PERSON {
        return Err(ProblemCode::BadRequest.because(format!("you have {agents} tokens; revoke one first")));
    }
    Ok(())
}

pub(super) fn list(call: &Call, _: Nothing) -> Result<TokenList, Problem> {
    let (mut tokens, _) = managed(call, "listTokens")?.list()?;
    tokens.retain(|token| is_own(call, token));
    Ok(TokenList { tokens })
}

pub(super) fn create(call: &Call, NewToken { name, profile, days }: NewToken) -> Result<Created, Problem> {
    let tokens = managed(call, "createToken")?;
    let (role, issuer) = match (profile, call.caller.is_operator()) {
        (Some(name), true) => {
            (call.engine.config().filter(Some(&name)).map(|_| Role::Profile(name))?, Issuer::Operator)
        }
        (None, false) => (call.caller.role.clone(), Issuer::Person),
        _ => return Err(ProblemCode::BadRequest.because("profile: the operator names one, and a person does not")),
    };
    let (name, days) = (one_line(&name), days.unwrap_or(DEFAULT_DAYS));
    if !(1..=100).contains(&name.chars().count()) || days == 0 {
        return Err(ProblemCode::BadRequest.because("give a name of 1 to 100 characters, and at least one day"));
    }
    refuse_if_too_many(call)?;
    let (details, token) = tokens.create(&name, &role, issuer, Some(Duration::from_secs(u64::from(days) * 86_400)))?;
    Ok(Created { details, token })
}

pub(super) fn revoke(call: &Call, Revoke { id }: Revoke) -> Result<TokenList, Problem> {
    let tokens = managed(call, "revokeToken")?.revoke_where(|token| token.id == id && is_own(call, token))?;
    if tokens.is_empty() {
        return Err(ProblemCode::NotFound.because("no token that you may revoke has that id"));
    }
    Ok(TokenList { tokens })
}

pub(super) fn sign_out(call: &Call, _: Nothing) -> Result<TokenList, Problem> {
    let Channel::Http(bearer) = &call.caller.channel else { return Ok(TokenList { tokens: Vec::new() }) };
    let is_this = |token: &Token| token.is_session && token.id == bearer.token;
    Ok(TokenList {
        tokens: if bearer.is_session { Tokens::of(&call.engine).revoke_where(is_this)? } else { Vec::new() },
    })
}
