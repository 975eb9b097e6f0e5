//! Taking a component out again, so that a later one of the same name inherits no login and no grant.

use autorag_engine::{
    Engine, IndexAction,
    model::config::{Config, Location},
    sandbox::oauth::forget_logins,
};
use serde_json::{Map, Value, json};

use super::{
    Kind,
    edit::{ConfigText, Edited},
    list,
};
use crate::{AtPath, Error, Result};

/// A removal that the operator has yet to agree to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Removal {
    /// What the component is for.
    pub kind: Kind,
    name: String,
    config: Edited,
}

/// Proposes to remove an entry, and the scope that `add` granted for it. The component's file is left alone.
pub fn remove(location: &Location, name: &str) -> Result<Removal> {
    let text = ConfigText::read(location)?;
    let kind = list::find(&text, name)?.kind;
    text.remove(&[kind.section(), name]);
    text.exclude(&["datasourceAccess", "allowedScopes"], &format!("/{name}/**"));
    Ok(Removal { kind, name: name.to_owned(), config: text.finish()?.0 })
}

impl Removal {
    /// Deletes a connector's logins and, unless `keep_data`, its stores. Then it writes the config.
    pub fn apply(&self, engine: &Engine, keep_data: bool) -> Result<()> {
        self.config.check_unchanged()?;
        if self.kind == Kind::Connector {
            if !keep_data {
                self.delete_stores(engine)?;
            }
            let logins = engine.config().workspace.join(".autorag/logins");
            forget_logins(&logins, &self.name).at(&logins)?;
        }
        self.config.save()
    }

    /// Goes by the folders, since instances that are disabled or were renamed have stores too.
    fn delete_stores(&self, engine: &Engine) -> Result<()> {
        let Config { workspace, paths, .. } = engine.config();
        let folder = workspace.join(".autorag/datasources").join(&self.name);
        let stores: Vec<_> =
            folder.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_dir()).collect();
        let instances: Map<String, Value> =
            stores.iter().map(|store| (store.file_name().to_string_lossy().into_owned(), json!({}))).collect();
        let mut config = Config::from_value(
            &json!({"datasources": {&self.name: {"component": "-", "instances": instances}}}),
            paths.clone(),
        )?;
        config.set_workspace(workspace);
        match engine.reconfigured(config)?.maintain(IndexAction::Reset, &[])?.diagnostics.first() {
            Some(diagnostic) => Err(Error::Failed(diagnostic.message.clone())),
            None => Ok(()),
        }
    }
}
