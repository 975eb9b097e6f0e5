//! People's logins: making one, and having the provider confirm it for as long as the person has tokens.

mod provider;

use std::{
    collections::HashSet,
    sync::Weak,
    time::{Duration, Instant},
};

use autorag_engine::{
    Engine, Live, Login, Records, Role, StoreError,
    model::{config::PeopleConfig, time::Timestamp},
    sha256,
};
use serde::{Deserialize, Serialize};

pub(crate) use self::provider::{Attempt, Provider, Refusal, Vouched};
use crate::{Issuer, Tokens};

/// A session also ends as soon as its login is no longer confirmed.
const SESSION_LIFETIME: Duration = Duration::from_secs(30 * 86_400);

/// A refresh token, in a record that is named by its hash. It may be good for one use only, so the host that deletes
/// the record is the one that uses it.
#[derive(Serialize, Deserialize)]
struct Renewal {
    address: String,
    token: String,
}

fn renewals(engine: &Engine) -> Records {
    engine.workspace().stores.records("renewals")
}

/// Saves a login, and answers with the secret of a new session.
pub(crate) fn open_session(engine: &Engine, people: &PeopleConfig, vouched: Vouched) -> Result<String, StoreError> {
    let (Vouched { mut login, refresh_token }, tokens) = (vouched, Tokens::of(engine));
    let address = login.address.clone();
    // An address may pass to a new colleague, who is not to inherit the old one's agents or searches.
    let is_another = match engine.workspace().login(&address) {
        Ok(None) => false,
        Ok(Some(last)) => {
            login.predecessors = last.predecessors + u32::from(last.subject != login.subject);
            last.subject != login.subject
        }
        // A damaged record does not say whose it was.
        Err(StoreError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => true,
        Err(error) => return Err(error),
    };
    let is_theirs = |token: &crate::Token| token.person.as_ref() == Some(&address);
    tokens.revoke_where(|token| is_theirs(token) && (token.expired && token.is_session || is_another))?;
    // An earlier refresh token would be refused sooner or later, and take this login with it.
    for (id, _) in
        renewals(engine).list::<Renewal>()?.iter().filter(|(_, it)| it.as_ref().is_some_and(|it| it.address == address))
    {
        renewals(engine).delete(id)?;
    }
    refresh_token.into_iter().try_for_each(|token| keep(engine, &address, token))?;
    engine.workspace().save_login(&login)?;
    let role = Role::Person { address: address.clone(), profile: people.profile.clone() };
    Ok(tokens.create(&address, &role, Issuer::Session, Some(SESSION_LIFETIME))?.1)
}

fn keep(engine: &Engine, address: &str, token: String) -> Result<(), StoreError> {
    renewals(engine).put(&sha256(token.as_bytes()), &Renewal { address: address.to_owned(), token })
}

/// Confirms the logins that are due, until the server has gone.
pub(crate) fn keep_confirming(live: &Weak<Live>) {
    const TICK: Duration = Duration::from_millis(500);
    let mut last = Instant::now();
    while let Some(engine) = live.upgrade().map(|live| live.engine()) {
        let people = engine.config().people.as_ref().filter(|people| people.oidc.is_some());
        if let Some(people) =
            people.filter(|it| last.elapsed() >= Duration::from_millis((it.sync_interval_ms / 4).into()))
        {
            last = Instant::now();
            if let Err(why) = confirm_due(&engine, people) {
                tracing::warn!("people's logins cannot be confirmed, and lapse after people.maxAgeMs: {why}");
            }
        }
        drop(engine);
        std::thread::sleep(TICK);
    }
}

fn confirm_due(engine: &Engine, people: &PeopleConfig) -> Result<(), String> {
    let unusable = |error: StoreError| error.advice();
    let (records, workspace) = (renewals(engine), engine.workspace());
    let Some(oidc) = &people.oidc else { return Ok(()) };
    // Whoever signs in meanwhile has a renewal only after this, and a token before it is due.
    let pending = records.list::<Renewal>().map_err(unusable)?;
    let tokens = Tokens::of(engine).list().map_err(unusable)?.0;
    let active: HashSet<String> = tokens.into_iter().filter(|it| !it.expired).filter_map(|it| it.person).collect();
    let (mut provider, mut outcome) = (None, Ok(()));
    for (id, Renewal { address, token }) in pending.into_iter().filter_map(|(id, renewal)| Some((id, renewal?))) {
        let Some(last) = workspace.login(&address).map_err(unusable)? else { continue };
        if last.confirmed_at.plus(people.sync_interval_ms.into()) > Timestamp::now() {
            continue;
        }
        // A token goes to no other provider than the one that it came from.
        if !active.contains(&address)
            || last.is_refused
            || last.subject.0 != oidc.issuer
            || people.is_disabled(&address)
        {
            records.delete(&id).map_err(unusable)?;
            continue;
        }
        let provider = match &provider {
            Some(provider) => provider,
            None => provider.insert(Provider::discover(oidc).map_err(|refusal| format!("{refusal:?}"))?),
        };
        if !records.delete(&id).map_err(unusable)? {
            continue;
        }
        let save_token =
            |token| drop(keep(engine, &address, token).inspect_err(|error| tracing::warn!("{}", error.advice())));
        let login = match provider.confirm(&last.subject.1, token, save_token) {
            Ok(login) if login.address == address => Login { predecessors: last.predecessors, ..login },
            Err(Refusal::Unavailable(why)) => {
                outcome = Err(why);
                continue;
            }
            _ => Login { is_refused: true, ..last.clone() },
        };
        // A new sign-in meanwhile outranks this.
        if workspace.login(&address).map_err(unusable)?.is_some_and(|now| now.confirmed_at == last.confirmed_at) {
            workspace.save_login(&login).map_err(unusable)?;
        }
    }
    outcome
}
