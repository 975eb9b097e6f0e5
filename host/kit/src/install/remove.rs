//! Taking a component out again, so that a later one of the same name inherits no login and no grant.

use autorag_engine::{
    Engine, PurgeOptions,
    model::{builtins::Builtins, config::Location},
    sandbox::oauth::forget_logins,
    setup::{ConfigText, Edited},
};

use super::{Kind, changed_meanwhile, list, save};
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
pub fn remove(location: &Location, name: &str, builtins: &Builtins) -> Result<Removal> {
    let text = ConfigText::read(location)?;
    let kind = list::find(&text, name, builtins)?.kind;
    text.remove(&[kind.section(), name]);
    text.exclude(&["datasourceAccess", "allowedScopes"], &format!("/{name}/**"));
    text.config()?;
    Ok(Removal { kind, name: name.to_owned(), config: text.finish() })
}

impl Removal {
    /// Deletes a connector's logins and, unless `keep_data`, its stores. Then it writes the config.
    pub fn apply(&self, engine: &Engine, keep_data: bool) -> Result<()> {
        if !self.config.is_current() {
            return Err(changed_meanwhile(&self.config));
        }
        if self.kind == Kind::Connector {
            if !keep_data {
                self.delete_stores(engine)?;
            }
            let logins = engine.config().data_folder().join("logins");
            forget_logins(&logins, &self.name).at(&logins)?;
        }
        save(&self.config)
    }

    /// As leftovers, since instances that are disabled or were renamed have stores too.
    fn delete_stores(&self, engine: &Engine) -> Result<()> {
        let (mut config, mut options) = (engine.config().clone(), PurgeOptions::default());
        config.instances.retain(|instance| instance.key.skill != self.name);
        options.target.clone_from(&self.name);
        // The one mistake that there can be is that nothing is stored.
        let Ok(report) = engine.reconfigured(config)?.maintenance().purge(&options) else { return Ok(()) };
        let mut diagnostics =
            report.datasources.iter().flat_map(|outcome| &outcome.diagnostics).chain(&report.diagnostics);
        match diagnostics.next().filter(|_| !report.ok) {
            Some(diagnostic) => Err(Error::Failed(diagnostic.message.clone())),
            None => Ok(()),
        }
    }
}
