//! The operator's routes that show and change what each profile sees.

use autorag_engine::{
    Caller, ScopeCount,
    model::{pattern::PatternSet, scope::InstanceKey},
    setup::{AccessChange, AccessChanged},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::config::configuring;
use crate::http::{api::Call, problem::Problem};

#[derive(Deserialize, JsonSchema)]
pub(super) struct Whose {
    /// Without one, the operator's own grant.
    profile: Option<String>,
}

/// A grant, and what it opens.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Access {
    allowed_scopes: Vec<String>,
    /// Its own denials.
    denied_scopes: Vec<String>,
    /// The operator's denials, which hold for every profile.
    inherited_denials: Vec<String>,
    /// The instances that it reaches.
    datasources: Vec<Seen>,
}

#[derive(Serialize, JsonSchema)]
struct Seen {
    #[serde(flatten)]
    key: InstanceKey,
    /// How many documents it opens there.
    documents: u64,
    /// Their scopes.
    scopes: Vec<ScopeCount>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Change {
    change: AccessChange,
    /// `SKILL`, `SKILL/INSTANCE` or a scope pattern.
    target: String,
    /// Without one, the operator's own grant. A grant makes a profile that is not there.
    profile: Option<String>,
    /// Only say what it would come to.
    #[serde(default)]
    dry_run: bool,
}

pub(super) fn show(call: &Call, Whose { profile }: Whose) -> Result<Access, Problem> {
    let engine = configuring(call, "getAccess")?;
    let (config, profile) = (engine.config(), profile.as_deref());
    let written = |patterns: &PatternSet| patterns.iter().map(|it| it.as_str().to_owned()).collect::<Vec<_>>();
    let filter = config.filter(profile)?;
    let mut denied_scopes = written(&filter.denied_scopes);
    let inherited = if profile.is_some() { config.access.denied_scopes.iter().count() } else { 0 };
    let inherited_denials = denied_scopes.split_off(denied_scopes.len() - inherited);
    let (seen, _) = engine.reader(Caller::from(profile))?.describe_datasources(|_| true);
    let datasources =
        seen.into_iter().map(|it| Seen { key: it.key, documents: it.documents, scopes: it.scopes }).collect();
    let allowed_scopes = written(&filter.allowed_scopes.and(&filter.listed_scopes));
    Ok(Access { allowed_scopes, denied_scopes, inherited_denials, datasources })
}

pub(super) fn change(call: &Call, request: Change) -> Result<AccessChanged, Problem> {
    let Change { change, target, profile, dry_run } = request;
    Ok(configuring(call, "changeAccess")?.change_access(change, &target, profile.as_deref(), dry_run)?)
}
