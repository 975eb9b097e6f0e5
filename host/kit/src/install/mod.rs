//! The operator's side. Each change first becomes a [`Proposal`] or a [`Removal`] to show, and nothing is written
//! before it is applied.

mod component;
mod list;
mod remove;
mod suggested;

use std::{
    fs,
    path::{Path, PathBuf},
};

use autorag_engine::{
    Engine,
    model::config::Location,
    setup::{self, ConfigText, Edited, shown_settings, with_absolute_paths},
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use self::suggested::{harmless_settings, harmless_tags};
pub use self::{
    component::{Component, Kind, Source, Summary},
    list::{ComponentState, Listed, list},
    remove::{Removal, remove},
};
use crate::{Error, Result, SETTINGS_FILE, check_set_keys, read_settings, scaffold::check_name, tree};

/// What `add` is told beside the component.
#[derive(Clone, Debug, Default)]
pub struct AddOptions {
    /// Its name in the config, in place of the manifest's.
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
    /// Its name in the config.
    pub name: String,
    /// What the component says of itself.
    pub component: Summary,
    /// The component's SHA-256.
    pub sha256: String,
    /// Those of its needs that it did not have before.
    pub new_needs: Vec<String>,
    /// What it could do and no longer asks for.
    pub dropped_needs: Vec<String>,
    /// The settings that it runs with, as they may be [shown](shown_settings).
    pub settings: Map<String, Value>,
    /// The tags by which it can be granted. The first is its own.
    pub tags: Vec<String>,
    /// What is doubtful in its settings.
    pub warnings: Vec<String>,
    /// Why it cannot run with those settings, such as a required one that is missing.
    #[serde(skip)]
    pub mistake: Option<String>,
    /// Whether the pinned component is this one already.
    pub is_current: bool,
    #[serde(skip)]
    writes: Vec<(PathBuf, Vec<u8>)>,
    #[serde(skip)]
    config: Edited,
    #[serde(skip)]
    entry: Value,
}

impl Proposal {
    /// Writes the component, if it was downloaded, and the config.
    pub fn apply(&self) -> Result<()> {
        self.write_files()?;
        save(&self.config)
    }

    /// Writes the component, if it was downloaded, and the manifest that was agreed to.
    pub fn write_files(&self) -> Result<()> {
        self.writes.iter().try_for_each(|(path, bytes)| tree::write(path, bytes))
    }

    /// The entry as a source, for `add` to fill in and to grant.
    pub fn source(&self) -> setup::Source {
        let mut source = setup::Source::of(&self.name);
        source.entry = self.entry.as_object().cloned().unwrap_or_default();
        source.settings =
            source.entry.shift_remove("connector").and_then(|it| it.as_object().cloned()).unwrap_or_default();
        source
    }

    /// Pins the component in the entry `name`, which `text` has.
    fn new(engine: &Engine, text: &ConfigText, name: &str, component: Component, old_needs: &[String]) -> Result<Self> {
        let Component { summary, sha256, connector, file, bytes } = component;
        let (base, section) = (text.location.paths().base, summary.kind.section());
        let mut writes = vec![(approved_manifest(engine, &sha256), summary.manifest.to_string().into_bytes())];
        let file = file.unwrap_or_else(|| {
            let extension = if bytes.starts_with(b"\0asm") { "wasm" } else { "yaml" };
            let download = base.join("connectors").join(format!("{name}-{}.{extension}", &sha256[..12]));
            writes.push((download.clone(), bytes));
            download
        });
        text.set(&[section, name, "component"], &json!(file.strip_prefix(&base).unwrap_or(&file).to_string_lossy()));
        text.set(&[section, name, "sha256"], &json!(sha256));

        let (config, parsed) = (text.finish(), text.config()?);
        engine.reconfigured(parsed.clone())?;
        let instances: Vec<_> =
            parsed.instances.iter().filter(|instance| connector.is_some() && instance.key.skill == name).collect();
        let verdicts = instances.iter().filter_map(|instance| Some(connector.as_ref()?.validate(instance)));
        let verdicts: Vec<_> = verdicts.collect();
        Ok(Self {
            name: name.to_owned(),
            new_needs: summary.needs.iter().filter(|need| !old_needs.contains(need)).cloned().collect(),
            dropped_needs: old_needs.iter().filter(|need| !summary.needs.contains(need)).cloned().collect(),
            settings: instances.first().map(|instance| shown_settings(&instance.connector)).unwrap_or_default(),
            tags: instances.first().and_then(|instance| instance.tags.clone()).unwrap_or_default(),
            warnings: verdicts.iter().flatten().flatten().map(ToString::to_string).collect(),
            mistake: verdicts.iter().find_map(|verdict| verdict.as_ref().err()).map(ToString::to_string),
            is_current: false,
            component: summary,
            sha256,
            writes,
            config,
            entry: text.get(&[section, name]).unwrap_or_default(),
        })
    }
}

/// The operator may edit the config while our question waits for an answer.
fn save(config: &Edited) -> Result<()> {
    if config.save()? { Ok(()) } else { Err(changed_meanwhile(config)) }
}

fn changed_meanwhile(config: &Edited) -> Error {
    Error::Failed(format!("{} has changed meanwhile and is left as it is; run this again", config.file.display()))
}

/// Where the manifest that the operator agreed to is kept, since a new build overwrites the component that had it.
fn approved_manifest(engine: &Engine, sha256: &str) -> PathBuf {
    engine.config().data_folder().join("approved").join(format!("{sha256}.json"))
}

/// Proposes a new entry for a component. It opens no search access, unless `options.grant` says so.
pub fn add(engine: &Engine, location: &Location, source: Source<'_>, options: AddOptions) -> Result<Proposal> {
    let component = Component::fetch(engine, source)?;
    let name = options.name.clone().unwrap_or_else(|| component.summary.name.clone());
    check_name(&name, "add it under another with --name", engine.builtins())?;
    let text = ConfigText::read(location)?;
    if Kind::ALL.iter().any(|kind| text.get(&[kind.section(), &name]).is_some()) {
        return Err(Error::Mistake(format!(
            "the config has `{name}` already; use `connector update {name}`, or another --name"
        )));
    }
    let (mut entry, mut left_out) = (json!({"component": "", "sha256": ""}), Vec::new());
    if let Some(connector) = &component.connector {
        check_set_keys(connector, &options.settings)?;
        let manifest = connector.manifest();
        let tags = harmless_tags(engine, manifest, &name, options.grant);
        if options.grant {
            text.include(&["datasourceAccess", "allowedTags"], &tags[0]);
            text.include(&["datasourceAccess", "allowedScopes"], &format!("/{name}/**"));
        }
        let mut settings = Map::new();
        if let Some(folder) = component.file.as_deref().and_then(Path::parent) {
            (settings, left_out) = harmless_settings(manifest, read_settings(folder)?.unwrap_or_default(), folder);
            left_out.retain(|key| !options.settings.contains_key(key));
        }
        settings.extend(with_absolute_paths(manifest, options.settings, Path::new(".")));
        (entry["tags"], entry["connector"]) = (tags.into(), settings.into());
    } else if options.grant || !options.settings.is_empty() {
        return Err(Error::Mistake(
            "this is an extractor, which has no settings and no documents; leave out --set and --grant".to_owned(),
        ));
    }
    text.set(&[component.summary.kind.section(), &name], &entry);
    let mut proposal = Proposal::new(engine, &text, &name, component, &[])?;
    let warning = |key| {
        format!(
            "`{key}` of {SETTINGS_FILE} is left out, since only you may say what it reaches; use --set, or the config"
        )
    };
    proposal.warnings.extend(left_out.iter().map(warning));
    Ok(proposal)
}

/// Proposes another component for an entry: the one at `place`, else what its file now holds. Its data stays, and
/// so do the settings that are not among `settings`.
pub fn update(
    engine: &Engine,
    location: &Location,
    name: &str,
    place: Option<&str>,
    sha256: Option<&str>,
    settings: Map<String, Value>,
) -> Result<Proposal> {
    let text = ConfigText::read(location)?;
    let entry = list::find(&text, name, engine.builtins())?;
    let (file, pinned) = (entry.file.to_string_lossy(), entry.sha256.unwrap_or_default());
    let approved = fs::read_to_string(approved_manifest(engine, &pinned)).ok().and_then(|json| Summary::parse(&json));
    // Without a pin, what runs now is whatever its file holds.
    let expected = Some(pinned.as_str()).filter(|hash| !hash.is_empty() || place.is_none());
    let still_there =
        || Component::fetch(engine, Source { place: &file, sha256: expected }).ok().map(|old| old.summary);
    // If neither tells what was agreed to, all that it needs is new.
    let mut old = approved.or_else(still_there);

    let mut component = Component::fetch(engine, Source { place: place.unwrap_or(&file), sha256 })?;
    let new = &component.summary;
    if new.kind != entry.kind || old.as_ref().is_some_and(|old| old.name != new.name) {
        let advice = "it would get that one's settings and secrets; use `connector add`";
        return Err(Error::Mistake(format!(
            "`{}` is not a version of what was added as `{name}`, and {advice}",
            new.name
        )));
    }
    if let Some(connector) = &component.connector {
        check_set_keys(connector, &settings)?;
        for (key, value) in with_absolute_paths(connector.manifest(), settings, Path::new(".")) {
            text.set(&[entry.kind.section(), name, "connector", &key], &value);
        }
    } else if !settings.is_empty() {
        return Err(Error::Mistake("this is an extractor, which has no settings; leave out --set".to_owned()));
    }
    old.iter_mut().for_each(|old| old.align_needs(&mut component.summary));
    let proposal = Proposal::new(engine, &text, name, component, &old.map(|old| old.needs).unwrap_or_default())?;
    Ok(Proposal { is_current: proposal.sha256 == pinned, ..proposal })
}
