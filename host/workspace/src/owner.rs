//! Two configs in one folder have the same default workspace. The first to write there owns it, and the other is
//! refused until it names a workspace, so that they never share data by accident.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use autorag_model::config::{Config, ConfigError, Location, json};

use crate::{instance::Instance, workspace::Workspace};

/// In the data folder. It holds the owner's path, relative to the workspace so that the two can be moved together.
const OWNER_FILE: &str = "owner";

impl Workspace {
    /// Notes this config as the workspace's owner, if that has none. Call it before writing there.
    pub fn claim(&self) -> Result<(), ConfigError> {
        // A config that shares on purpose takes nothing from the one whose data is there.
        if !self.has_data() {
            self.note_owner();
        }
        self.check_owner()
    }

    /// Refuses a default workspace that belongs to another config.
    pub fn check_owner(&self) -> Result<(), ConfigError> {
        let config = &self.config;
        let Some(file) = config.paths.config_file.as_deref().filter(|_| !config.is_workspace_named) else {
            return Ok(());
        };
        let note = config.data_folder().join(OWNER_FILE);
        if !note.exists() && self.has_data() {
            if let Some(other) = self.rival(file) {
                return Err(refusal(format!(
                    "{} may hold the data of {} too. Give each config a folder of its own, as \"workspacePath\": \
                     \"work\", or move the one that you no longer use out of this folder",
                    config.data_folder().display(),
                    other.display()
                )));
            }
            self.note_owner();
        }
        let Some(owner) = owner_of(&config.workspace).filter(|owner| !is_same_file(owner, file)) else { return Ok(()) };
        let if_gone =
            if owner.exists() { String::new() } else { format!("; if that was renamed, delete {}", note.display()) };
        Err(refusal(format!(
            "{} holds the data of another config, {}. Give this one a folder of its own, as \"workspacePath\": \
             \"work\"{if_gone}",
            config.data_folder().display(),
            owner.display()
        )))
    }

    fn has_data(&self) -> bool {
        ["datasources", "tokens", "logins"].iter().any(|name| self.config.data_folder().join(name).exists())
    }

    /// A workspace that cannot be written stays without an owner, and gets no data either.
    fn note_owner(&self) {
        let (folder, Some(file)) = (self.config.data_folder(), &self.config.paths.config_file) else { return };
        let write = || -> io::Result<()> {
            autorag_platform::create_private_folder(&folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            writeln!(draft, "{}", file.strip_prefix(&self.config.workspace).unwrap_or(file).display())?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(folder.join(OWNER_FILE))?;
            Ok(())
        };
        if file.exists() && !folder.join(OWNER_FILE).exists() {
            let _ = write();
        }
    }

    /// For data that has no owner yet: another config with this default workspace that may have filled one of this
    /// config's stores.
    fn rival(&self, own: &Path) -> Option<PathBuf> {
        let may_hold_other_data = |instance: &&Instance| {
            let last = instance.last_refresh();
            let is_own = last.settings == Some(instance.settings_hash()) && last.complete && last.orphaned.is_empty();
            last.began_at.is_some() && !is_own
        };
        let doubtful: Vec<&Instance> = self.supported().map(|it| &**it).filter(may_hold_other_data).collect();
        doubtful.first()?;
        let is_rival = |file: &PathBuf| {
            let paths = Location { file: file.clone(), named: true }.paths();
            let other = json::read_text(file).ok().and_then(|text| Config::parse(&text, paths).ok());
            let others = other.filter(|other| !other.is_workspace_named).map(|other| other.instances);
            others.into_iter().flatten().filter_map(|other| Instance::new(other, &self.stores, self.builtins).ok()).any(
                |other| {
                    doubtful.iter().any(|own| own.key() == other.key() && own.settings_hash() != other.settings_hash())
                },
            )
        };
        let folders = [self.config.workspace.clone(), self.config.data_folder()];
        let files = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let configs = files.map(|entry| entry.path()).filter(|file| {
            file.extension().is_some_and(|extension| extension == "json" || extension == "jsonc") && file.is_file()
        });
        configs.filter(|file| !is_same_file(file, own)).find(is_rival)
    }
}

/// The config that owns a workspace.
pub fn owner_of(workspace: &Path) -> Option<PathBuf> {
    let owner = fs::read_to_string(workspace.join(".autorag").join(OWNER_FILE)).ok()?;
    Some(workspace.join(owner.trim_end_matches(['\r', '\n'])))
}

fn refusal(fault: String) -> ConfigError {
    ConfigError::at("workspacePath", format!("{fault}. To share data on purpose, set it to the folder above .autorag"))
}

/// Whether two paths lead to one file.
pub fn is_same_file(left: &Path, right: &Path) -> bool {
    left == right || matches!((fs::canonicalize(left), fs::canonicalize(right)), (Ok(left), Ok(right)) if left == right)
}
