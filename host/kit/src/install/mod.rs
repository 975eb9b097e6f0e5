//! `connector add`, `update` and `remove`. Each first makes a [`Proposal`] to show, and changes nothing before
//! [`Proposal::apply`].

mod edit;

use std::{
    fs,
    path::{Path, PathBuf},
};

use autorag_engine::{
    Engine,
    model::{
        config::{Config, Location, Paths},
        manifest::Manifest,
    },
    sandbox::http::Network,
    setup, sha256,
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use self::edit::ConfigText;
use crate::{AtPath, Error, Result, Subject, describe, read_settings, scaffold::check_name, tree};

const MAX_COMPONENT_BYTES: usize = 256 << 20;

/// Where a component comes from.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// A file or a URL.
    pub place: &'a str,
    /// The SHA-256 that it must have.
    pub sha256: Option<&'a str>,
}

/// What `add` is told beside the component.
#[derive(Clone, Debug, Default)]
pub struct AddOptions {
    /// The skill's name, in place of the manifest's.
    pub name: Option<String>,
    /// Its first settings. Relative paths start at the current folder.
    pub settings: Map<String, Value>,
    /// Also let the caller without a profile search it.
    pub grant: bool,
}

/// A change to the config that the operator has yet to agree to.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Proposal {
    /// The skill.
    pub skill: String,
    /// The connector's version.
    pub version: String,
    /// What its author says it does.
    pub description: String,
    /// The component's SHA-256.
    pub sha256: String,
    /// What it may do and could not before.
    pub new_needs: Vec<String>,
    /// What it may do as before.
    pub kept_needs: Vec<String>,
    /// What it could do and no longer asks for.
    pub dropped_needs: Vec<String>,
    /// The settings that are written for it.
    pub settings: Map<String, Value>,
    /// What is still wrong with its settings.
    pub unfinished: Option<String>,
    /// Whether the pinned component is this one already.
    pub is_current: bool,
    #[serde(skip)]
    writes: Vec<(PathBuf, Vec<u8>)>,
    #[serde(skip)]
    config: (PathBuf, String),
}

impl Proposal {
    /// Writes the component, if it was downloaded, and the config.
    pub fn apply(&self) -> Result<()> {
        self.writes.iter().try_for_each(|(path, bytes)| tree::write(path, bytes))?;
        Ok(setup::write(&self.config.0, &self.config.1)?)
    }
}

/// A component that has been read, and is not yet kept anywhere new.
struct Fetched {
    subject: Subject,
    /// Its bytes, if they came from a URL.
    download: Option<Vec<u8>>,
}

impl Fetched {
    fn new(engine: &Engine, Source { place, sha256: expected }: Source<'_>) -> Result<Self> {
        let is_url = place.starts_with("https://") || place.starts_with("http://");
        let is_local = url::Url::parse(place).is_ok_and(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")));
        if place.starts_with("http://") && !is_local && expected.is_none() {
            return Err(Error::Mistake("anyone on the way can change what comes over http; use https, or pass --sha256".to_owned()));
        }
        let file = (!is_url).then(|| Paths::starting_at(Path::new(".")).resolve(place));
        let bytes = match &file {
            Some(folder) if folder.is_dir() => return Subject::from_file(engine, folder).map(|subject| Self { subject, download: None }),
            Some(file) => fs::read(file).at(file)?,
            None => Network::download(place, MAX_COMPONENT_BYTES).map_err(|why| Error::Failed(format!("the download failed: {why}")))?,
        };
        // Before any of it is compiled or run.
        let hash = sha256(&bytes);
        if expected.is_some_and(|expected| !expected.eq_ignore_ascii_case(&hash)) {
            return Err(Error::Failed(format!("the component's SHA-256 is {hash}, not the one given; nothing was changed")));
        }
        Ok(Self { subject: Subject::from_bytes(engine, &bytes, file)?, download: is_url.then_some(bytes) })
    }

    /// Pins the component in the skill's entry, which `text` has.
    fn propose(self, engine: &Engine, location: &Location, text: &ConfigText, skill: &str, old_needs: &[String]) -> Result<Proposal> {
        let Subject { connector, file, sha256 } = self.subject;
        let base = location.paths().base;
        let file = file.unwrap_or_else(|| base.join("connectors").join(format!("{skill}-{}.wasm", &sha256[..12])));
        text.set(&["datasources", skill, "component"], &json!(file.strip_prefix(&base).unwrap_or(&file)));
        text.set(&["datasources", skill, "sha256"], &json!(sha256));

        let config = Config::parse(&text.to_string(), location.paths())?;
        let instances: Vec<_> = config.instances.iter().filter(|instance| instance.key.skill == skill).collect();
        let manifest = connector.manifest();
        let needs = describe(manifest);
        let (kept_needs, new_needs) = needs.iter().cloned().partition(|need| old_needs.contains(need));
        let approved = (approved_manifest(engine, &sha256), json!(manifest).to_string().into_bytes());
        Ok(Proposal {
            skill: skill.to_owned(),
            version: manifest.version.clone(),
            description: manifest.description.clone(),
            new_needs,
            kept_needs,
            dropped_needs: old_needs.iter().filter(|need| !needs.contains(need)).cloned().collect(),
            settings: instances.first().map(|instance| instance.connector.clone()).unwrap_or_default(),
            unfinished: instances.iter().find_map(|instance| connector.validate(instance).err()).map(|mistake| mistake.to_string()),
            is_current: false,
            sha256,
            writes: self.download.map(|bytes| (file, bytes)).into_iter().chain([approved]).collect(),
            config: (location.file.clone(), text.to_string()),
        })
    }
}

/// Where the manifest that the operator agreed to is kept, since an update overwrites the component that had it.
fn approved_manifest(engine: &Engine, sha256: &str) -> PathBuf {
    engine.config().workspace.join(".autorag/approved").join(format!("{sha256}.json"))
}

/// Proposes a new skill for a component. It opens no search access, unless `options.grant` says so.
pub fn add(engine: &Engine, location: &Location, source: Source<'_>, options: AddOptions) -> Result<Proposal> {
    let fetched = Fetched::new(engine, source)?;
    let manifest = fetched.subject.connector.manifest();
    let skill = options.name.unwrap_or_else(|| manifest.name.clone());
    check_name(&skill, "add it under another with --name")?;
    let text = ConfigText::read(location)?;
    if text.get(&["datasources", &skill]).is_some() {
        return Err(Error::Mistake(format!("the config has `{skill}` already; use `connector update {skill}`, or another --name")));
    }

    let mut settings = Map::new();
    if let Some(folder) = fetched.subject.file.as_deref().and_then(Path::parent) {
        settings = with_absolute_paths(manifest, read_settings(folder)?.unwrap_or_default(), folder);
    }
    settings.extend(with_absolute_paths(manifest, options.settings, Path::new(".")));

    // The author chooses the default tags, and must not choose the way into a grant with them.
    let grants = || engine.config().profiles.values().chain([&engine.config().access]);
    let is_granted = |tag: &String| grants().any(|grant| grant.allowed_tags.contains(tag));
    let own_tag = if is_granted(&skill) && !options.grant { format!("{skill}-connector") } else { skill.clone() };
    let others = manifest.tags.iter().filter(|tag| **tag != own_tag && !is_granted(tag));
    let tags: Vec<&String> = std::iter::once(&own_tag).chain(others).collect();
    text.set(&["datasources", &skill], &json!({"component": "", "sha256": "", "tags": tags, "connector": settings}));
    if options.grant {
        text.include(&["datasourceAccess", "allowedTags"], &own_tag);
        text.include(&["datasourceAccess", "allowedScopes"], &format!("/{skill}/**"));
    }
    fetched.propose(engine, location, &text, &skill, &[])
}

/// Proposes another component for a skill: the one at `place`, else what its file now holds. Settings and data stay.
pub fn update(engine: &Engine, location: &Location, skill: &str, place: Option<&str>, sha256: Option<&str>) -> Result<Proposal> {
    let text = ConfigText::read(location)?;
    let file = location.paths().resolve(&installed(&text, skill)?).to_string_lossy().into_owned();
    let pinned = text.get(&["datasources", skill, "sha256"]).and_then(|hash| hash.as_str().map(str::to_lowercase)).unwrap_or_default();
    let approved = fs::read_to_string(approved_manifest(engine, &pinned)).ok().and_then(|json| Manifest::parse(&json).ok());
    let still_there = || Subject::from_file(engine, Path::new(&file)).ok().filter(|old| old.sha256 == pinned);
    // If neither tells what was agreed to, all that it needs is new.
    let old_needs = approved.map(|old| describe(&old)).or_else(|| Some(describe(still_there()?.connector.manifest())));

    let fetched = Fetched::new(engine, Source { place: place.unwrap_or(&file), sha256 })?;
    let proposal = fetched.propose(engine, location, &text, skill, &old_needs.unwrap_or_default())?;
    Ok(Proposal { is_current: proposal.sha256 == pinned, ..proposal })
}

/// The config's text without a skill that was added. Its component's file and its store are left alone.
pub fn without(location: &Location, skill: &str) -> Result<String> {
    let text = ConfigText::read(location)?;
    installed(&text, skill)?;
    text.remove(&["datasources", skill]);
    Ok(text.to_string())
}

/// The `component` of a skill that was added.
fn installed(text: &ConfigText, skill: &str) -> Result<String> {
    check_name(skill, "it comes with autorag-host, and is switched off in the config")?;
    let component = text.get(&["datasources", skill, "component"]).and_then(|path| path.as_str().map(str::to_owned));
    component.ok_or_else(|| Error::Mistake(format!("no connector `{skill}` has been added; see `autorag-host connector list`")))
}

fn with_absolute_paths(manifest: &Manifest, settings: Map<String, Value>, folder: &Path) -> Map<String, Value> {
    let paths = Paths::starting_at(folder);
    let absolute = |path: &mut String| *path = paths.resolve(path).to_string_lossy().into_owned();
    let mut settings = Value::Object(settings);
    for need in &manifest.needs.files {
        need.config.strings(&mut settings).for_each(|(_, path)| absolute(path));
    }
    for (key, _) in manifest.host_keys().iter().filter(|(key, _)| key.ends_with("File")) {
        if let Some(Value::String(path)) = settings.get_mut(key) {
            absolute(path);
        }
    }
    settings.as_object().cloned().unwrap_or_default()
}
