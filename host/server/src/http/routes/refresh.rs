use autorag_engine::{
    Right,
    model::{scope::InstanceKey, text::nfc},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::status::visible_status;
use crate::http::{
    api::Call,
    problem::{Problem, ProblemCode},
};

/// What to refresh.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Refresh {
    /// `SKILL` or `SKILL/INSTANCE`. With none, all that the caller sees.
    #[serde(default)]
    datasources: Vec<String>,
    /// Read everything again, and accept a source that is empty. As that can delete, it is for the operator alone.
    #[serde(default)]
    force: bool,
}

/// The refreshes that were asked for. `/v1/status` shows how they go.
#[derive(Serialize, JsonSchema)]
pub(super) struct Queued {
    /// The instances. One that is being refreshed gets one more run afterwards.
    datasources: Vec<InstanceKey>,
}

pub(super) fn refresh(call: &Call, Refresh { datasources: names, force }: Refresh) -> Result<Queued, Problem> {
    call.caller.require(call.engine.config(), Right::Refresh)?;
    if force {
        call.caller.require(call.engine.config(), Right::ForceRefresh)?;
    }
    // The scheduler knows every instance and would suggest their names, so it is given only visible ones.
    let visible: Vec<_> = visible_status(call, false)?.datasources.into_iter().map(|it| it.stored.key).collect();
    let is_named = |key: &InstanceKey, name: &String| {
        let name = nfc(name.trim_matches('/'));
        key.skill == name || key.to_string() == name
    };
    if let Some(index) = names.iter().position(|name| !visible.iter().any(|key| is_named(key, name))) {
        let advice = format!("datasources[{index}]: this caller sees no such datasource; /v1/status lists them");
        return Err(ProblemCode::NotFound.because(advice));
    }
    let wanted = visible.iter().filter(|key| names.is_empty() || names.iter().any(|name| is_named(key, name)));
    let wanted: Vec<String> = wanted.map(InstanceKey::to_string).collect();
    call.audit("refresh", [])?;
    // To the scheduler, no names mean everything.
    if wanted.is_empty() {
        return Ok(Queued { datasources: Vec::new() });
    }
    let not_yet = |_| ProblemCode::Unavailable.because("the changed config is not being refreshed yet; try again");
    let mut datasources = call.app.scheduler.trigger(&wanted, force).map_err(not_yet)?;
    // A companion is refreshed with its owner, which the caller may not see.
    datasources.retain(|key| visible.contains(key));
    Ok(Queued { datasources })
}
