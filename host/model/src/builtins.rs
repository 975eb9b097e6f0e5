//! The components that are embedded in the binary.

use std::sync::OnceLock;

use crate::manifest::Manifest;

/// A catalogue of built-in components.
pub struct Builtins {
    /// The connectors, by name.
    pub connectors: &'static [Builtin],
    /// The extractors, by name.
    pub extractors: &'static [Builtin],
    /// The component that runs recipes.
    pub interpreter: &'static [u8],
}

/// One built-in component.
pub struct Builtin {
    /// Its name.
    pub name: &'static str,
    /// Its `manifest.json`.
    pub manifest_json: &'static str,
    /// Its WASM, or its recipe.
    pub component: &'static [u8],
    manifest: OnceLock<Option<Manifest>>,
}

impl Builtins {
    /// The connector with this name or alias.
    pub fn find(&self, name: &str) -> Option<&'static Builtin> {
        let has_alias = |builtin: &&Builtin| {
            builtin.manifest().is_some_and(|manifest| manifest.aliases.iter().any(|alias| alias == name))
        };
        self.connectors.iter().find(|builtin| builtin.name == name).or_else(|| self.connectors.iter().find(has_alias))
    }

    /// The manifest of the connector with this name or alias.
    pub fn manifest(&self, name: &str) -> Option<&'static Manifest> {
        self.find(name)?.manifest()
    }

    /// The manifests of all connectors.
    pub fn manifests(&self) -> impl Iterator<Item = &'static Manifest> + use<> {
        self.connectors.iter().filter_map(Builtin::manifest)
    }
}

impl Builtin {
    /// Nothing is parsed until it is needed.
    pub const fn new(name: &'static str, manifest_json: &'static str, component: &'static [u8]) -> Self {
        Self { name, manifest_json, component, manifest: OnceLock::new() }
    }

    /// A connector's manifest, without the config schema. Reading it starts no WASM.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.get_or_init(|| Manifest::parse(self.manifest_json).ok()).as_ref()
    }
}
