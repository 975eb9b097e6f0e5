//! Finds the OAuth logins of a config's instances. The sandbox's [`OAuth`] does the rest.

use autorag_model::{config::ConfigError, scope::InstanceKey};
use autorag_sandbox::{Grant, oauth::OAuth};
use autorag_workspace::Instance;

use crate::indexer::Indexer;

/// An instance that gets its tokens by OAuth.
#[derive(Clone)]
#[non_exhaustive]
pub struct Account {
    /// The instance.
    pub key: InstanceKey,
    /// What logs it in and out.
    pub oauth: OAuth,
}

impl Indexer {
    /// The selected instances that use OAuth. A name that selects none of those is an error.
    pub fn accounts(&self, only: &[String]) -> Result<Vec<Account>, ConfigError> {
        let mut accounts = Vec::new();
        for instance in self.workspace.select(only)? {
            if instance.config.connector.contains_key("oauth") {
                accounts.extend(self.oauth(instance)?.map(|oauth| Account { key: instance.key().clone(), oauth }));
            }
        }
        for name in only {
            let named = self.workspace.select(std::slice::from_ref(name))?;
            let has_account =
                named.iter().any(|instance| accounts.iter().any(|account| account.key == *instance.key()));
            if let Some(instance) = named.first().filter(|_| !has_account) {
                return Err(self.without_oauth(instance));
            }
        }
        Ok(accounts)
    }

    /// The one instance with OAuth that `SKILL` or `SKILL/INSTANCE` names.
    pub fn account(&self, name: &str) -> Result<Account, ConfigError> {
        self.workspace.claim()?;
        <[Account; 1]>::try_from(self.accounts(&[name.to_owned()])?).map(|[account]| account).map_err(|accounts| {
            let keys: Vec<String> = accounts.iter().map(|account| account.key.to_string()).collect();
            ConfigError::general(format!("`{name}` has several instances; name one of {}", keys.join(", ")))
        })
    }

    fn oauth(&self, instance: &Instance) -> Result<Option<OAuth>, ConfigError> {
        let connector = self.catalog.connector(&instance.provider);
        let connector = connector.map_err(|why| instance.config.mistake("component", why.to_string()))?;
        connector.validate(&instance.config)?;
        Ok(Grant::resolve(connector.manifest(), &instance.config, &self.surroundings)?.oauth().cloned())
    }

    fn without_oauth(&self, instance: &Instance) -> ConfigError {
        let is_offered = self.catalog.connector(&instance.provider).is_ok_and(|connector| {
            connector.manifest().needs.credentials.values().any(|credential| credential.oauth.is_some())
        });
        let advice = match (is_offered, instance.config.connector.contains_key("oauth")) {
            (false, _) => "this connector has no OAuth login; its README says how it gets its credentials",
            (true, true) => {
                "with these settings the connector does not use it; check the backend, and remove any password"
            }
            (true, false) => {
                r#"name your OAuth client here first, as {"clientId": "…", "clientSecretEnv": "…"}; see docs/guide/auth.md"#
            }
        };
        instance.config.mistake("connector.oauth", advice)
    }
}
