//! The operator's routes that add, change and remove sources. [`Engine::answer_remotely`] says what they cannot set.

use std::{sync::mpsc, thread::JoinHandle, time::Duration};

use autorag_engine::{
    Account, Engine, Right,
    model::{config::ConfigError, diagnostic::Diagnostic, scope::InstanceKey},
    sandbox::oauth::LoginError,
    setup::{Form, Recognised, Source, Suggestion},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::http::{
    api::Call,
    problem::{Problem, ProblemCode},
};

/// No input.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Nothing {}

/// What is configured, and what could be.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Overview {
    /// Every instance, the paused ones too.
    sources: Vec<Configured>,
    /// The connectors, built in and installed.
    skills: Vec<Skill>,
    /// What lies in the usual places of the server's machine, and is not yet added.
    found: Vec<Suggestion>,
    /// The profiles' names.
    profiles: Vec<String>,
    /// The program and the arguments by which an MCP client on the server's machine starts `mcp`.
    mcp_command: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Configured {
    #[serde(flatten)]
    key: InstanceKey,
    /// It is neither refreshed nor searched.
    paused: bool,
}

impl Configured {
    pub(super) fn all(engine: &Engine) -> Vec<Self> {
        engine.configured().into_iter().map(|(key, paused)| Self { key, paused }).collect()
    }
}

#[derive(Serialize, JsonSchema)]
struct Skill {
    name: String,
    description: String,
}

/// A source to add, or changes to one.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct SourceRequest {
    /// What `add` takes: a path on the server's machine, a link, a mail address, a remote or a skill's name.
    argument: Option<String>,
    /// Which of the sources in `argument` is meant, if it holds several, as a folder with a vault in it does.
    #[serde(default)]
    part: usize,
    /// The instance to change, in place of `argument`.
    edit: Option<InstanceKey>,
    /// The new instance's name.
    name: Option<String>,
    /// The index of one of the form's `methods`.
    method: Option<usize>,
    /// Values for the form's `fields`, by key. `null` takes one out.
    #[serde(default)]
    settings: Map<String, Value>,
    /// The profiles that are to see a new source, beside the operator.
    #[serde(default)]
    profiles: Vec<String>,
    /// Only check it.
    #[serde(default)]
    dry_run: bool,
    /// The address on which an OAuth login has ended, if the browser is on another machine.
    redirect: Option<String>,
}

/// What to ask about a source.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SourceForm {
    skill: String,
    /// How many sources the argument holds.
    parts: usize,
    /// The paths or addresses that were recognised, with the mail and chat in them.
    inputs: Vec<Recognised>,
    #[serde(flatten)]
    form: Form,
    /// The fields' values. A secret has none, nor has an address that may be one.
    values: Map<String, Value>,
    /// Why agents should not see it by default, if there is a reason.
    reason_to_withhold: Option<String>,
}

/// How adding or changing a source went.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Saved {
    /// Whether it works. If not, the config is unchanged.
    ok: bool,
    #[serde(flatten)]
    key: InstanceKey,
    /// An OAuth consent page. Send the same request again once the person has been there.
    login: Option<String>,
    /// What it lists, such as its channels.
    partitions: Vec<String>,
    /// What the check found.
    diagnostics: Vec<Diagnostic>,
    /// What else was changed, in sentences.
    notes: Vec<String>,
}

/// An OAuth login that waits for its redirect.
pub(in crate::http) struct PendingLogin {
    key: InstanceKey,
    settings: Map<String, Value>,
    url: String,
    pasted: mpsc::Sender<String>,
    outcome: JoinHandle<Result<Vec<String>, LoginError>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Pause {
    source: InstanceKey,
    /// False resumes it.
    paused: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Remove {
    source: InstanceKey,
    /// Also delete what is stored of it.
    #[serde(default)]
    purge: bool,
}

/// A change that was made.
#[derive(Serialize, JsonSchema)]
pub(super) struct Done {
    /// Always true.
    ok: bool,
    /// What else was changed, in sentences.
    notes: Vec<String>,
}

/// The engine, for the operator alone.
pub(super) fn configuring<'a>(call: &'a Call, action: &str) -> Result<&'a Engine, Problem> {
    call.caller.require(call.engine.config(), Right::Configure)?;
    call.audit(action, [])?;
    Ok(&call.engine)
}

impl From<ConfigError> for Problem {
    fn from(mistake: ConfigError) -> Self {
        ProblemCode::BadRequest.because(mistake.to_string())
    }
}

pub(super) fn overview(call: &Call, _: Nothing) -> Result<Overview, Problem> {
    let engine = configuring(call, "getConfig")?;
    let config = engine.config();
    let built_in =
        engine.builtins().manifests().map(|it| Skill { name: it.name.clone(), description: it.description.clone() });
    let installed = config.instances.iter().filter(|instance| instance.component.is_some());
    let mut skills: Vec<Skill> = built_in.collect();
    skills.extend(installed.map(|instance| Skill { name: instance.key.skill.clone(), description: String::new() }));
    skills.dedup_by(|next, previous| next.name == previous.name);
    let program = std::env::current_exe().unwrap_or("autorag-host".into());
    let mut mcp_command =
        vec![program.to_string_lossy(), "mcp".into(), "--config".into(), call.app.live.config_file().to_string_lossy()];
    if config.is_workspace_named {
        mcp_command.extend(["--workspace".into(), config.workspace.to_string_lossy()]);
    }
    Ok(Overview {
        sources: Configured::all(engine),
        skills,
        found: engine.suggestions(),
        profiles: config.profiles.keys().cloned().collect(),
        mcp_command: mcp_command.into_iter().map(String::from).collect(),
    })
}

pub(super) fn form(call: &Call, request: SourceRequest) -> Result<SourceForm, Problem> {
    let engine = configuring(call, "getSourceForm")?;
    let (source, parts) = request.source(engine)?;
    let (form, values) = engine.remote_form(&source)?;
    let key = InstanceKey { skill: source.skill.clone(), instance_id: source.name.clone().unwrap_or("default".into()) };
    let inputs = source.inputs.iter().map(|input| Recognised::new(input, &key)).collect();
    let reason_to_withhold = engine.reason_to_withhold(&source)?;
    Ok(SourceForm { skill: source.skill, parts, inputs, form, values, reason_to_withhold })
}

pub(super) fn save(call: &Call, request: SourceRequest) -> Result<Saved, Problem> {
    let engine = configuring(call, "saveSource")?;
    let (source, _) = request.source(engine)?;
    let trial = engine.try_sources(vec![source])?;
    trial.refuse_redirected_secret(&request.settings)?;
    let key = trial.keys[0].clone();
    let mut saved =
        Saved { ok: false, key, login: None, partitions: Vec::new(), diagnostics: Vec::new(), notes: Vec::new() };
    if let Some(account) = trial.missing_login(&saved.key) {
        saved.login = log_in(call, &account, &request)?;
        if saved.login.is_some() {
            return Ok(saved);
        }
    }
    let receipt = trial.probe(&saved.key)?;
    saved.ok = receipt.ok;
    saved.partitions = receipt.partitions;
    saved.diagnostics = receipt.diagnostics;
    if saved.ok && !request.dry_run {
        let mut changed = trial.save()?;
        saved.key = changed.value.remove(0);
        saved.notes = changed.notes;
    }
    Ok(saved)
}

/// Begins or goes on with a login. The answer is the consent page, until the person has consented.
fn log_in(call: &Call, account: &Account, request: &SourceRequest) -> Result<Option<String>, Problem> {
    /// How long the provider gets to trade a pasted code for tokens.
    const PATIENCE: Duration = Duration::from_secs(30);
    let failed = |error: LoginError| ProblemCode::BadRequest.because(error.to_string());
    let mut pending = call.app.login.lock();
    let Some(login) = pending.take().filter(|it| it.key == account.key && it.settings == request.settings) else {
        let consent = account.oauth.begin_login().map_err(failed)?;
        let (url, (pasted, lines)) = (consent.url().to_owned(), mpsc::channel());
        let outcome = std::thread::spawn(move || consent.finish(&lines));
        let (key, settings) = (account.key.clone(), request.settings.clone());
        return Ok(Some(pending.insert(PendingLogin { key, settings, url, pasted, outcome }).url.clone()));
    };
    if request.redirect.clone().is_some_and(|address| login.pasted.send(address).is_ok()) {
        let began = std::time::Instant::now();
        while !login.outcome.is_finished() && began.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
    if !login.outcome.is_finished() {
        return Ok(Some(pending.insert(login).url.clone()));
    }
    login.outcome.join().unwrap_or(Err(LoginError::TimedOut)).map(|_| None).map_err(failed)
}

pub(super) fn pause(call: &Call, Pause { source, paused }: Pause) -> Result<Done, Problem> {
    let changed = configuring(call, "pauseSource")?.edit(|draft| draft.set_paused(&source, paused))?;
    Ok(Done { ok: true, notes: changed.notes })
}

pub(super) fn remove(call: &Call, Remove { source, purge }: Remove) -> Result<Done, Problem> {
    // An empty name would stand for the whole skill.
    if source.instance_id.trim_matches(['/', ' ']).is_empty() {
        return Err(ProblemCode::BadRequest.because("source.instanceId: name the instance"));
    }
    let removed = configuring(call, "removeSource")?.remove(&source.to_string(), purge)?;
    let reports = if purge { removed.engine.purge_removed(&removed.value) } else { Vec::new() };
    let failures = reports.iter().flat_map(|report| &report.datasources).filter(|outcome| !outcome.ok);
    let notes =
        failures.map(|it| format!("the data of {0} is still stored; `autorag-host purge {0}` deletes it", it.key));
    Ok(Done { ok: true, notes: notes.chain(removed.notes).collect() })
}

impl SourceRequest {
    /// The source with its answers, and how many the argument holds.
    fn source(&self, engine: &Engine) -> Result<(Source, usize), ConfigError> {
        let mut sources = match (&self.edit, self.argument.as_deref().map(str::trim)) {
            (Some(key), None) => vec![Source::editing(key)],
            (None, Some(argument)) if !argument.is_empty() => engine.recognise(&[argument.to_owned()], Some(&[]))?,
            _ => return Err(ConfigError::general("give either `argument` or `edit`")),
        };
        let parts = sources.len();
        if self.part >= parts {
            return Err(ConfigError::at("part", format!("the argument holds {parts} sources that are not yet added")));
        }
        let mut source = sources.swap_remove(self.part);
        if !source.is_edit {
            source.name.clone_from(&self.name);
        }
        source.profiles.clone_from(&self.profiles);
        if let Some(method) = self.method {
            engine.choose_method(&mut source, method)?;
        }
        engine.answer_remotely(&mut source, &self.settings)?;
        Ok((source, parts))
    }
}
