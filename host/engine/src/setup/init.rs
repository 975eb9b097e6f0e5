//! Writes a first config from the paths and addresses that a person has.

use std::path::PathBuf;

use autorag_model::{
    builtins::Builtins,
    config::{AGENT_PROFILE, Config, ConfigError, Location, Paths},
    scope::InstanceKey,
};
use autorag_workspace::{PERSONAL_TAG, companion_key};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    ConfigText, Draft, Input, Source,
    addresses::tell_sites_from_feeds,
    detect::{Detected, detect},
    grants::whole,
    previous::Previous,
    source::find_link,
};
use crate::engine::Engine;

/// What `init` did.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Initialised {
    /// Always true.
    pub ok: bool,
    /// The config that it wrote.
    pub wrote: Vec<PathBuf>,
    /// The sources that the arguments are or hold.
    pub sources: Vec<Recognised>,
    /// The instances that the `agent` profile sees, apart from `denied_to_agent`.
    pub agent_sees: Vec<InstanceKey>,
    /// The scope patterns that the `agent` profile is denied.
    pub denied_to_agent: Vec<String>,
    /// The skills that the `agent` profile leaves out, because they hold personal data.
    pub hidden_from_agent: Vec<String>,
    /// The copy of the config that was replaced.
    pub old_config: Option<PathBuf>,
    /// What that had and the new one lacks, in sentences.
    pub dropped: Vec<String>,
}

/// A source, and the instance that it went to.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Recognised {
    /// The argument that it is or lies in.
    pub argument: String,
    /// Its absolute path, or its address.
    pub source: String,
    /// The instance.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// The mail and chat in it.
    pub found: Vec<Found>,
}

/// Mail or chat in a folder, and the companion instance that reads it.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Found {
    /// The companion.
    #[serde(flatten)]
    pub key: InstanceKey,
    /// The files and folders, below the source.
    pub paths: Vec<String>,
}

/// Whether an argument names a service, or links to one, and is no path.
pub fn is_service(argument: &str, builtins: &Builtins) -> bool {
    let is_known = builtins.find(argument).is_some() || find_link(builtins, argument).is_some();
    is_known && !Paths::starting_at(".".as_ref()).resolve(argument).exists()
}

/// Writes a config for these paths and addresses, with a grant for each. `settings` are the top-level keys that
/// it starts from. With `force` it replaces a config, and carries over its names and denials.
pub fn init(
    location: &Location,
    arguments: &[String],
    settings: Map<String, Value>,
    force: bool,
    builtins: &'static Builtins,
) -> Result<Initialised, ConfigError> {
    if location.file.exists() && !force {
        let advice = "use `autorag-host add`, or replace it with --force";
        return Err(ConfigError::general(format!("{} exists; {advice}", location.file.display())));
    }
    let previous = location.file.exists().then(|| Previous::read(location, builtins)).transpose()?;
    let mut detected = detect(arguments, builtins)?;
    // What was a feed stays one, whatever it answers today.
    let is_new = |source: &&mut Detected| previous.as_ref().is_none_or(|old| old.instance_of(source).is_none());
    tell_sites_from_feeds(detected.iter_mut().filter(is_new), builtins)?;
    let mut config = Value::Object(settings);
    let mut dropped = Vec::new();
    if let Some(previous) = &previous {
        previous.carry_over(&mut config);
        dropped = previous.dropped(&detected, &config);
    }
    config["datasources"] = config["datasources"].as_object().cloned().unwrap_or_default().into();
    for list in ["allowedTags", "allowedScopes"] {
        for grant in ["/datasourceAccess", "/profiles/agent"] {
            let grant = grant.split('/').skip(1).fold(&mut config, |object, key| &mut object[key]);
            grant[list] = grant.get(list).cloned().unwrap_or(json!([]));
        }
    }
    let base = Engine::with_builtins(Config::from_value(&config, location.paths())?, builtins)?;
    let mut draft = Draft { base: &base, text: ConfigText::replacing(location, &config)?, notes: dropped };

    let (mut sources, mut own, mut agents) = (Vec::new(), Vec::new(), Vec::new());
    for source in group(&detected, previous.as_ref()) {
        let key = draft.insert(&source, |key| previous.as_ref().is_some_and(|it| it.has_name(key)))?;
        sources.extend(source.inputs.iter().map(|input| Recognised::new(input, &key)));
        own.push(whole(&key)?);
        let default_tags = json!(builtins.manifest(&key.skill).map(|manifest| &manifest.tags));
        let tags = source.entry.get("tags").unwrap_or(&default_tags);
        if tags.as_array().is_some_and(|tags| tags.contains(&PERSONAL_TAG.into())) {
            continue;
        }
        if source.inputs.iter().any(|input| previous.as_ref().is_some_and(|it| it.would_widen(&key, &input.value))) {
            draft.notes.push(format!(
                "the profile `agent` is not granted {key}, since the old config may have kept some of it from that \
                 profile; check the denials, and then run `autorag-host access grant {key} --for agent`"
            ));
        } else {
            agents.push(whole(&key)?);
        }
    }
    sources.sort_by_key(|source| detected.iter().position(|it| it.value == source.source));
    draft.allow(None, &own)?;
    draft.allow(Some(AGENT_PROFILE), &agents)?;
    let workspace = base.reconfigured(draft.config()?)?.workspace;
    let old_config = previous.as_ref().map(Previous::keep_copy).transpose()?;
    if !draft.text.finish().save()? {
        return Err(ConfigError::general(format!("{} has changed meanwhile; run this again", location.file.display())));
    }

    let agent = workspace.config.filter(Some("agent"))?;
    let (seen, unseen): (Vec<_>, Vec<_>) =
        workspace.with_companions().partition(|it| agent.instance(it.key(), &it.tags()).is_some());
    let is_there = |key: &InstanceKey| {
        workspace.supported().any(|it| it.key() == key)
            || sources.iter().flat_map(|it| &it.found).any(|it| it.key == *key)
    };
    let personal = unseen.iter().filter(|it| is_there(it.key()) && it.tags().iter().any(|tag| tag == PERSONAL_TAG));
    let hidden_from_agent: std::collections::BTreeSet<_> = personal.map(|it| it.key().skill.clone()).collect();
    Ok(Initialised {
        ok: true,
        wrote: vec![location.file.clone()],
        agent_sees: seen.iter().map(|instance| instance.key().clone()).collect(),
        denied_to_agent: agent.denied_scopes.iter().map(|pattern| pattern.as_str().to_owned()).collect(),
        hidden_from_agent: hidden_from_agent.into_iter().collect(),
        sources,
        old_config,
        dropped: draft.notes,
    })
}

impl Recognised {
    /// The input, as a part of this instance.
    pub fn new(input: &Input, key: &InstanceKey) -> Self {
        let found = input.found.iter().map(|(skill, paths)| Found {
            key: companion_key(skill, key),
            paths: paths.iter().map(|path| path.to_string_lossy().into_owned()).collect(),
        });
        Self { argument: input.argument.clone(), source: input.value.clone(), found: found.collect(), key: key.clone() }
    }
}

/// Puts each path into the instance that it had, else into the first new one of its skill that has room, else into its own.
fn group(detected: &[Detected], previous: Option<&Previous>) -> Vec<Source> {
    let mut sources: Vec<Source> = Vec::new();
    for path in detected {
        let mut own = Source::of(&path.rule.skill);
        if let Some(old) = previous.and_then(|previous| previous.instance_of(path)) {
            own.name = Some(old.entry.key.instance_id.clone());
            own.entry = old.entry.settings.clone();
            own.settings = old.entry.connector.clone();
        }
        if !sources.iter_mut().any(|other| other.skill == own.skill && other.name == own.name && other.join(path)) {
            own.join(path);
            sources.push(own);
        }
    }
    sources
}
