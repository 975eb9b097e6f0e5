//! A change to a grant, and what it does to the documents that its holder sees.

use autorag_model::{config::ConfigError, diagnostic::Diagnostic};
use schemars::JsonSchema;
use serde::Serialize;

use super::{AccessChange, Changed, Draft};
use crate::engine::Engine;

/// What a change to a grant comes to.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AccessChanged {
    /// Always true.
    pub ok: bool,
    /// The scope patterns that the target stands for.
    pub patterns: Vec<String>,
    /// How many documents the grant opened before.
    pub documents_before: u64,
    /// How many it opens with the change.
    pub documents: u64,
    /// What else changes with it, in sentences.
    pub notes: Vec<String>,
    /// A warning for a pattern that matches nothing, and so may be misspelt.
    pub diagnostics: Vec<Diagnostic>,
}

impl Engine {
    /// Makes a [change to a grant](Draft::change_access), or with `dry_run` only works out what it would come to.
    pub fn change_access(
        &self,
        change: AccessChange,
        target: &str,
        profile: Option<&str>,
        dry_run: bool,
    ) -> Result<AccessChanged, ConfigError> {
        let edit = |draft: &mut Draft<'_>| draft.change_access(change, target, profile);
        let Changed { value: patterns, engine, notes } = if dry_run { self.preview(edit)? } else { self.edit(edit)? };
        let documents = |engine: &Engine| {
            let seen = engine.reader(profile).map(|reader| reader.datasources().datasources).unwrap_or_default();
            seen.iter().map(|datasource| datasource.documents).sum()
        };
        let (known, mut diagnostics) = (self.workspace.unmatched_patterns(), engine.workspace.unmatched_patterns());
        diagnostics.retain(|warning| change != AccessChange::Revoke && !known.contains(warning));
        Ok(AccessChanged {
            ok: true,
            patterns,
            documents_before: documents(self),
            documents: documents(&engine),
            notes,
            diagnostics,
        })
    }
}
