//! The extractors that a config has: those that it adds, then the built-in ones that it does not turn off.

use std::sync::Arc;

use autorag_model::{
    builtins::{Builtin, Builtins},
    config::{ComponentFile, Config, ConfigError, ExtractorSetting},
    manifest::{ExtractorManifest, is_skill_name},
};
use autorag_sandbox::{Extractor, LoadError};

use crate::catalog::{Catalog, Unloadable, read_pinned};

/// These were not built in at first, so a config may have a component under such a name, which takes its place.
const LATER_NAMES: [&str; 3] = ["archive", "image", "mail"];

pub(super) struct Member {
    pub name: String,
    /// It changes whenever the same bytes might give other text.
    pub identity: String,
    pub manifest: ExtractorManifest,
    code: Source,
}

enum Source {
    Embedded(&'static [u8]),
    Compiled(Arc<Extractor>),
}

impl Member {
    pub(super) fn extractor(&self, catalog: &Catalog) -> Result<Arc<Extractor>, LoadError> {
        match &self.code {
            Source::Embedded(component) => catalog.extractor(&self.identity, component),
            Source::Compiled(extractor) => Ok(Arc::clone(extractor)),
        }
    }

    pub(super) fn is_added(&self) -> bool {
        matches!(self.code, Source::Compiled(_))
    }

    /// It is compiled at once, because only its manifest says which files it wants.
    fn added(name: &str, file: &ComponentFile, catalog: &Catalog) -> Result<Self, Unloadable> {
        let (identity, bytes) = read_pinned(file)?;
        let extractor = catalog.extractor(&identity, &bytes)?;
        let manifest = extractor.manifest().clone();
        Ok(Self { name: name.to_owned(), identity, manifest, code: Source::Compiled(extractor) })
    }
}

/// Going on without one that cannot be loaded would take its text out of the stores, so that is an `Err`.
pub(super) fn read(config: &Config, catalog: &Catalog) -> Result<Vec<Member>, String> {
    let mut members = Vec::new();
    for (name, setting) in &config.extractors {
        if let ExtractorSetting::Added(file) = setting {
            members.push(Member::added(name, file, catalog).map_err(|why| match why {
                Unloadable::Changed => format!(
                    "extractors.{name}: the component is not the one that `sha256` pins; if you trust it, pin it again"
                ),
                why => format!("extractors.{name}: {why}"),
            })?);
        }
    }
    for Builtin { name, component, manifest_json, .. } in catalog.builtins.extractors {
        if config.extractors.iter().all(|(own, setting)| own != name || *setting == ExtractorSetting::Builtin(true)) {
            let manifest =
                ExtractorManifest::parse(manifest_json).map_err(|error| format!("extractors.{name}: {error}"))?;
            let identity = format!("{name} {}", manifest.data_version);
            members.push(Member { name: (*name).to_owned(), identity, manifest, code: Source::Embedded(component) });
        }
    }
    Ok(members)
}

pub(crate) fn check_names(config: &Config, builtins: &Builtins) -> Result<(), ConfigError> {
    let names: Vec<&str> = builtins.extractors.iter().map(|builtin| builtin.name).collect();
    for (name, setting) in &config.extractors {
        let message = match (names.contains(&name.as_str()), matches!(setting, ExtractorSetting::Added(_))) {
            (true, true) if !LATER_NAMES.contains(&name.as_str()) => {
                "this is a built-in extractor's name; list the component under another".to_owned()
            }
            (false, false) => format!("unknown extractor; give its `component`, or use one of {}", names.join(", ")),
            _ if !is_skill_name(name) => {
                "a name has lower-case letters, digits and `-`, and starts with a letter".into()
            }
            _ => continue,
        };
        return Err(ConfigError::at(format!("extractors.{name}"), message));
    }
    Ok(())
}
