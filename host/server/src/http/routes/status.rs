use autorag_engine::{
    Channel, InstanceStatus, Right, RunProgress, RunRecord, RunState,
    model::diagnostic::{Code, Diagnostic, Severity},
};
use axum::http::Uri;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::config::Configured;
use crate::http::{api::Call, identify::token_warnings, problem::Problem};

/// The connectors' settings that say what to read. No other is shown, since it might hold a secret.
const INPUT_KEYS: [&str; 8] = ["vaultPath", "paths", "exportPath", "opmlPath", "feeds", "repos", "channels", "folders"];

#[derive(Deserialize, JsonSchema)]
pub(super) struct Options {
    /// Also list each scope, with its number of documents.
    #[serde(default)]
    scopes: bool,
}

/// The caller, and the datasources that it sees.
#[derive(Serialize, JsonSchema)]
pub(super) struct Status {
    /// Whom the token stands for.
    caller: CallerStatus,
    /// Each instance that the caller may see some of.
    pub datasources: Vec<DatasourceStatus>,
    /// For the operator: every instance of the config, the paused ones too.
    #[serde(skip_serializing_if = "Option::is_none")]
    configured: Option<Vec<Configured>>,
    /// For the operator: what is wrong or doubtful in the config.
    diagnostics: Vec<Diagnostic>,
}

/// Whom a token stands for, and what it may do.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CallerStatus {
    /// The person or program.
    name: String,
    /// Its profile. The operator has none.
    profile: Option<String>,
    /// The address of the person as whom it reads.
    person: Option<String>,
    /// Whether it may see and change the config.
    may_configure: bool,
    /// Whether it may make and revoke tokens.
    may_make_tokens: bool,
    /// Whether it may start a refresh.
    may_refresh: bool,
    /// Whether it may say which results helped.
    may_give_feedback: bool,
    /// The largest `topK` that a search may ask for.
    max_top_k: usize,
}

/// The state of one instance, and what the scheduler is doing about it.
#[derive(Serialize, JsonSchema)]
pub(super) struct DatasourceStatus {
    #[serde(flatten)]
    pub stored: InstanceStatus,
    /// The scope that narrows a search to it.
    scope: String,
    /// Whether it is being refreshed.
    pub state: RunState,
    /// Whether a change to its local files starts a refresh.
    watching: bool,
    /// How far the running refresh is. Only a caller that sees the whole instance is told.
    progress: Option<RunProgress>,
    /// Its recent refreshes, newest first. Null unless the caller sees the whole instance, since they count all of it.
    pub runs: Option<Vec<RunRecord>>,
    /// For the operator: the paths, feeds, repositories and channels that its config names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<ConfiguredInput>,
}

/// One thing that an instance is told to read.
#[derive(Serialize, JsonSchema)]
struct ConfiguredInput {
    /// Its setting, as diagnostics name it: `paths[0]`.
    setting: String,
    /// Its path or name as the config has it. Of an address there is only the host.
    name: String,
}

pub(super) fn status(call: &Call, options: Options) -> Result<Status, Problem> {
    let mut status = visible_status(call, options.scopes)?;
    if call.caller.is_operator() {
        status.configured = Some(Configured::all(&call.engine));
        let broken = call.app.live.config_error().map(|mistake| {
            let message = format!("the changed config is not in effect: {mistake}");
            Diagnostic::new(Code::ConfigInvalid, Severity::Error, message)
        });
        status.diagnostics.extend(broken.into_iter().chain(token_warnings(call.engine.config())));
        for datasource in &mut status.datasources {
            let instance = call.engine.config().instances.iter().find(|it| it.key == datasource.stored.key);
            datasource.inputs = instance.map(|instance| inputs(&instance.connector)).unwrap_or_default();
        }
    }
    Ok(status)
}

fn inputs(connector: &Map<String, Value>) -> Vec<ConfiguredInput> {
    let mut inputs = Vec::new();
    for key in INPUT_KEYS {
        let entries: Vec<(String, &Value)> = match connector.get(key) {
            Some(Value::Array(list)) => {
                list.iter().enumerate().map(|(index, it)| (format!("{key}[{index}]"), it)).collect()
            }
            Some(entry) => vec![(key.to_owned(), entry)],
            None => Vec::new(),
        };
        for (setting, entry) in entries {
            inputs.extend(input_name(key, entry).map(|name| ConfiguredInput { setting, name }));
        }
    }
    inputs
}

fn input_name(key: &str, entry: &Value) -> Option<String> {
    let path = entry["path"].as_str();
    let written = path.or(entry["url"].as_str()).or(entry.as_str())?;
    // Any part of an address but its host may be a secret.
    if written.contains("://") || (key == "feeds" && path.is_none()) {
        return written.parse::<Uri>().ok()?.host().map(str::to_owned);
    }
    Some(written.to_owned())
}

/// All that any route may say of datasources starts here.
pub(super) fn visible_status(call: &Call, with_scopes: bool) -> Result<Status, Problem> {
    let (config, caller) = (call.engine.config(), &call.caller);
    let stored = match caller.person() {
        Some(_) => call.reader()?.status(with_scopes),
        None => call.engine.status(caller, with_scopes)?,
    };
    let activities = call.app.scheduler.activity();
    let describe = |mut stored: InstanceStatus| {
        let activity = activities.iter().find(|activity| activity.key == stored.key);
        let sees_all = stored.is_whole;
        // The scheduler retries sooner after a failure, which may be one in what the caller is denied.
        if sees_all || !stored.ok || activity.is_none() {
            stored.next_refresh_at = activity.and_then(|activity| activity.next_refresh_at);
        }
        DatasourceStatus {
            scope: stored.key.root(),
            state: activity.map_or(RunState::Idle, |activity| activity.state),
            watching: activity.is_some_and(|activity| activity.watching),
            progress: activity.and_then(|activity| activity.progress).filter(|_| sees_all),
            runs: sees_all.then(|| call.app.scheduler.recent_runs(&stored.key)),
            inputs: Vec::new(),
            stored,
        }
    };
    let caller = CallerStatus {
        name: if let Channel::Http(bearer) = &caller.channel { bearer.name.clone() } else { String::new() },
        profile: caller.profile().map(str::to_owned),
        person: caller.person().map(str::to_owned),
        may_configure: caller.may(config, Right::Configure),
        may_make_tokens: caller.may(config, Right::Tokens),
        may_refresh: caller.may(config, Right::Refresh),
        may_give_feedback: caller.may(config, Right::Feedback),
        max_top_k: caller.max_top_k(config),
    };
    let datasources = stored.datasources.into_iter().map(describe).collect();
    Ok(Status { caller, datasources, configured: None, diagnostics: stored.diagnostics })
}

#[test]
fn inputs_are_named_without_their_secrets() {
    let connector = serde_json::json!({
        "vaultPath": "~/Notes",
        "feeds": ["https://mira:secret@news.example/secret?key=secret", {"url": "http://blog.example/secret"}, {"path": "town.xml"}],
        "tokenFile": "secret",
    });
    let found = inputs(connector.as_object().unwrap());
    let named: Vec<String> = found.iter().map(|input| format!("{} {}", input.setting, input.name)).collect();
    assert_eq!(named, ["vaultPath ~/Notes", "feeds[0] news.example", "feeds[1] blog.example", "feeds[2] town.xml"]);
}
