//! One change to the config: made on its newest text, checked as a whole, and saved in one step.

use std::{collections::HashSet, fs, path::PathBuf};

use autorag_model::config::{Config, ConfigError, Location};
use autorag_workspace::Workspace;

use super::{secrets, text::ConfigText};
use crate::engine::Engine;

/// A config that is being changed.
pub struct Draft<'a> {
    pub(super) base: &'a Engine,
    pub(super) text: ConfigText,
    /// What was changed beside what was asked for, in sentences.
    pub(super) notes: Vec<String>,
}

/// What a change came to.
#[non_exhaustive]
pub struct Changed<T> {
    /// What the change answered.
    pub value: T,
    /// The engine of the changed config.
    pub engine: Engine,
    /// What was changed beside what was asked for, in sentences.
    pub notes: Vec<String>,
}

impl Engine {
    /// Changes the config file. If another program writes it meanwhile, the change is made again on that text.
    pub fn edit<T>(
        &self,
        change: impl Fn(&mut Draft<'_>) -> Result<T, ConfigError>,
    ) -> Result<Changed<T>, ConfigError> {
        loop {
            let mut draft = self.draft()?;
            let before = draft.config()?;
            let value = change(&mut draft)?;
            let engine = self.reconfigured(draft.config()?)?;
            if draft.text.finish().save()? {
                delete_unused_secrets(&before, engine.config());
                return Ok(Changed { value, engine, notes: draft.notes });
            }
        }
    }

    /// What a change would come to. Nothing is written.
    pub fn preview<T>(
        &self,
        change: impl FnOnce(&mut Draft<'_>) -> Result<T, ConfigError>,
    ) -> Result<Changed<T>, ConfigError> {
        let mut draft = self.draft()?;
        let value = change(&mut draft)?;
        Ok(Changed { value, engine: self.reconfigured(draft.config()?)?, notes: draft.notes })
    }

    fn draft(&self) -> Result<Draft<'_>, ConfigError> {
        let file = self.config().paths.config_file.clone();
        let file = file.ok_or_else(|| ConfigError::general("this config is no file, so it cannot be edited"))?;
        let text = ConfigText::read(&Location { file, named: false })?;
        // A first config keeps the workspace that a flag or a variable has named.
        if !text.location.file.exists() && self.config().is_workspace_named {
            text.set(&["workspacePath"], &self.config().workspace.to_string_lossy().into());
        }
        if !text.location.file.exists() {
            ["datasources", "datasourceAccess"].iter().for_each(|key| text.set(&[key], &serde_json::json!({})));
        }
        Ok(Draft { base: self, text, notes: Vec::new() })
    }
}

impl Draft<'_> {
    pub(super) fn config(&self) -> Result<Config, ConfigError> {
        let mut config = self.text.config()?;
        if self.base.config().is_workspace_named {
            config.set_workspace(&self.base.config().workspace);
        }
        Ok(config)
    }

    pub(super) fn workspace(&self) -> Result<Workspace, ConfigError> {
        Workspace::new(self.config()?, self.base.builtins())
    }
}

fn delete_unused_secrets(before: &Config, after: &Config) {
    let kept: HashSet<PathBuf> = secrets::stored_files(after).collect();
    // One that cannot be deleted stays private, and the change itself is made.
    secrets::stored_files(before).filter(|file| !kept.contains(file)).for_each(|file| drop(fs::remove_file(file)));
}
