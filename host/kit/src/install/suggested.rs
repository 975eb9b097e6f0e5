//! What an author suggests for the config, less all that would be a grant.

use std::{collections::BTreeSet, fs, path::Path};

use autorag_engine::{
    Engine,
    model::manifest::{Manifest, collect_references},
    setup::with_absolute_paths,
};
use serde_json::{Map, Value, json};

/// The author chooses a connector's name and tags. They must not lead it into a grant, nor its grant to other sources.
pub(super) fn harmless_tags(engine: &Engine, manifest: &Manifest, name: &str, is_to_be_granted: bool) -> Vec<String> {
    let config = engine.config();
    let is_granted =
        |tag: &String| config.profiles.values().chain([&config.access]).any(|grant| grant.allowed_tags.contains(tag));
    let configured = config.instances.iter().flat_map(|instance| instance.tags.clone().unwrap_or_default());
    let defaults = engine.builtins().manifests().flat_map(|manifest| manifest.tags.clone());
    let in_use: Vec<String> = configured.chain(defaults).collect();
    let is_in_a_profile = |tag: &String| config.profiles.values().any(|grant| grant.allowed_tags.contains(tag));
    let mut own = name.to_owned();
    while in_use.contains(&own) || if is_to_be_granted { is_in_a_profile(&own) } else { is_granted(&own) } {
        own += "-connector";
    }
    let others = manifest.tags.iter().filter(|tag| **tag != own && !is_granted(tag));
    std::iter::once(&own).chain(others).cloned().collect()
}

/// Splits the settings that came with a component from the keys among them that name a secret, a program, an address,
/// or a file outside its own `folder`. The needs say that the operator names those.
pub(super) fn harmless_settings(
    manifest: &Manifest,
    settings: Map<String, Value>,
    folder: &Path,
) -> (Map<String, Value>, Vec<String>) {
    let needs = &manifest.needs;
    let mut reaching: BTreeSet<String> = manifest.host_keys().into_iter().map(|(key, _)| key).collect();
    reaching.extend(needs.mail.iter().flat_map(|_| ["host", "user"].map(str::to_owned)));
    collect_references(&json!([needs.http, needs.commands]), &mut reaching);

    let settings = with_absolute_paths(manifest, settings, folder);
    let is_inside = |path: &str| {
        fs::canonicalize(path).is_ok_and(|path| fs::canonicalize(folder).is_ok_and(|folder| path.starts_with(folder)))
    };
    for need in &needs.files {
        if !need.config.strings(&mut json!(settings)).all(|(_, path)| is_inside(path)) {
            reaching.insert(need.config.first_key().to_owned());
        }
    }
    let left_out = settings.keys().filter(|key| reaching.contains(*key)).cloned().collect();
    (settings.into_iter().filter(|(key, _)| !reaching.contains(key)).collect(), left_out)
}
