//! What a connector says it is and needs. `docs/reference/manifest.md` is the reference.

mod command;
mod detect;
mod extractor;
mod login;
mod needs;
mod reference;
mod setup;

use std::collections::BTreeMap;

pub use command::{Argument, CommandNeed, Filled, ForbiddenVariable};
pub use detect::{Claim, DetectRule, FolderTraits};
pub use extractor::{Accepts, ExtractorManifest, START_BYTES};
pub use login::{MailNeed, MailProvider, OAuthProvider};
pub use needs::{Credential, ExtractionNeed, FileNeed, HttpNeed, Needs, Route, Scheme, is_secret_name};
pub use reference::{ConfigRef, When, collect_references};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
pub use setup::{Link, SetupMethod};

use crate::{schedule::Cron, sync::Reason, text::is_unprintable};

/// The key of the `connector` object that turns ignore files off.
pub const USE_IGNORE_FILES: &str = "useIgnoreFiles";
/// The key of the `connector` object that leaves mail and chat to a folder's own connector.
pub const SEPARATE_MAIL_AND_CHAT: &str = "separateMailAndChat";

/// A connector's manifest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Manifest {
    /// The skill's name.
    pub name: String,
    /// The connector's own version.
    pub version: String,
    /// What the source holds and how to search it.
    pub description: String,
    /// Raised when stored documents or cursors no longer fit.
    #[serde(default = "number::<1>")]
    pub data_version: u32,
    /// Other names under which a config may list a built-in.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// An instance's default tags.
    #[serde(default)]
    pub tags: Vec<String>,
    /// The default schedule.
    #[serde(default)]
    pub schedule: Option<String>,
    /// How often a sync looks for old edits and deletions.
    #[serde(default = "number::<24>")]
    pub reconcile_hours: u32,
    /// How many partitions are synced at once.
    #[serde(default = "number::<4>")]
    pub parallelism: u32,
    /// JSON Schema of the `connector` object.
    #[serde(default)]
    pub config_schema: Option<Value>,
    /// Config keys whose change needs no full sync.
    #[serde(default)]
    pub neutral_keys: Vec<String>,
    /// What the host may assume of its documents and its state.
    #[serde(default)]
    pub content: ContentTraits,
    /// Whether a sync depends only on the config, the state and the granted files, and not on the time or a service.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deterministic: bool,
    /// Hints by key.
    #[serde(default)]
    pub reasons: BTreeMap<String, String>,
    /// Set if it makes one document of each file in its folders, whatever they hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<FolderTraits>,
    /// How a source of this kind is recognised.
    #[serde(default)]
    pub detect: Vec<DetectRule>,
    /// Set if it can mirror its source's permissions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Mirroring>,
    /// The ways to connect that `add` offers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub setup: Vec<SetupMethod>,
    /// What it may be granted.
    #[serde(default)]
    pub needs: Needs,
}

/// When a connector tells who may read its documents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Mirroring {
    /// A condition.
    pub when: Option<When>,
    /// The first segments of the scopes that people are not told of, since they name what a reader may not open.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concealed_scopes: Vec<String>,
}

/// What a connector says of its content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ContentTraits {
    /// The source may forget what it once gave, as a feed does, so the store has the only copy.
    pub only_copy: bool,
    /// No document lies in two partitions or changes its id by moving, so its scopes are whole when it is delivered.
    pub stable_scopes: bool,
    /// Its cursors and its state hold no document's words, other than through `retention.set-content`.
    pub clean_state: bool,
}

const fn number<const N: u32>() -> u32 {
    N
}

/// A mistake in a manifest.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the manifest is invalid at `{key}`: {message}")]
pub struct ManifestError {
    /// Its place.
    pub key: String,
    /// What is wrong.
    pub message: String,
}

impl ManifestError {
    /// A mistake at `key`.
    pub fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into() }
    }
}

/// Whether a connector may be called this.
pub fn is_skill_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.chars().all(|character| matches!(character, 'a'..='z' | '0'..='9' | '-'))
}

fn read<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, ManifestError> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
        .map_err(|error| ManifestError::new(error.path().to_string(), error.inner().to_string()))
}

fn check_name(name: &str) -> Result<(), ManifestError> {
    let advice = "start with a lower-case letter, and go on with those, digits and `-`";
    if is_skill_name(name) { Ok(()) } else { Err(ManifestError::new("name", advice)) }
}

impl Manifest {
    /// Reads and checks a manifest.
    pub fn parse(json: &str) -> Result<Self, ManifestError> {
        let manifest: Self = read(json)?;
        check_name(&manifest.name)?;
        if manifest.description.trim().is_empty() {
            return Err(ManifestError::new("description", "say what the source holds; agents choose by it"));
        }
        if let Some(Err(error)) = manifest.schedule.as_deref().map(str::parse::<Cron>) {
            return Err(ManifestError::new("schedule", error.to_string()));
        }
        if !(1..=64).contains(&manifest.parallelism) {
            return Err(ManifestError::new("parallelism", "give a number from 1 to 64"));
        }
        if let Some((key, _)) = manifest.reasons.iter().find(|(_, hint)| hint.contains(is_unprintable)) {
            return Err(ManifestError::new(format!("reasons.{key}"), "a hint is one line of plain text"));
        }
        if let Some(index) = manifest.tags.iter().position(|tag| tag.contains(is_unprintable)) {
            return Err(ManifestError::new(format!("tags[{index}]"), "a tag is one line of plain text"));
        }
        manifest.needs.check()?;
        Ok(manifest)
    }

    /// The hint for a reason: the manifest's, else the host's.
    pub fn hint(&self, reason: &str) -> Option<String> {
        let status = || reason.strip_prefix("http-")?.parse::<u16>().ok().filter(|status| (100..600).contains(status));
        let declared = self.reasons.get(reason).cloned().or_else(|| command::hint(&self.needs.commands, reason));
        let known = declared.or_else(|| Reason::hint(reason).map(str::to_owned));
        known.or_else(|| Some(format!("the service answered with HTTP {}", status()?)))
    }

    /// Whether it tells who may read its documents, under these settings.
    pub fn can_mirror(&self, settings: &serde_json::Map<String, Value>) -> bool {
        let holds = |when: &When| when.holds(&mut settings.clone().into());
        self.permissions.as_ref().is_some_and(|permissions| permissions.when.as_ref().is_none_or(holds))
    }

    /// Whether a key of the `connector` object names what is indexed, as a path or a feed does.
    pub fn is_source_key(&self, key: &str) -> bool {
        let files = self.needs.files.iter().map(|need| &need.config);
        files.chain(self.detect.iter().map(|rule| &rule.config)).any(|reference| reference.first_key() == key)
    }

    /// The keys of the `connector` object that the host reads itself, each with the JSON Schema of its value.
    pub fn host_keys(&self) -> Vec<(String, Value)> {
        let text = |about: &str| json!({"type": "string", "minLength": 1, "description": about});
        let count = |about: &str| json!({"type": "integer", "minimum": 1, "description": about});
        let mut keys = vec![("maxDocuments".to_owned(), count("Store at most this many documents."))];
        let Needs { http, commands, mail, credentials, .. } = &self.needs;
        let switch = |about: &str| json!({"type": "boolean", "description": about});
        if !self.needs.files.is_empty() {
            keys.push((USE_IGNORE_FILES.to_owned(), switch("Leave out what ignore files name. The default is true.")));
        }
        if self.folder.is_some() {
            let about = "Hand mail and chat in these folders over to their own connectors. The default is true.";
            keys.push((SEPARATE_MAIL_AND_CHAT.to_owned(), switch(about)));
        }
        let connects = !http.is_empty() || mail.is_some();
        if connects || !commands.is_empty() {
            keys.push(("timeoutMs".to_owned(), count("How long a server may stay silent, or a program may run.")));
        }
        if connects {
            keys.push(("caFile".to_owned(), text("A PEM file of certificate authorities to trust as well.")));
        }
        for (program, need) in commands {
            keys.push((need.path_key.clone(), text(&format!("Where {program} lies, if not in PATH."))));
        }
        if !commands.is_empty() {
            let about = "More environment variables for the program.";
            let schema = json!({"type": "object", "additionalProperties": {"type": "string"}, "description": about});
            keys.push(("env".to_owned(), schema));
        }
        if credentials.values().any(|credential| credential.oauth.is_some()) {
            keys.push(("oauth".to_owned(), OAuthProvider::config_schema()));
        }
        for name in credentials.keys().map(String::as_str).chain(mail.as_ref().map(|_| "password")) {
            keys.push((format!("{name}Env"), text("The environment variable that holds the secret.")));
            keys.push((format!("{name}File"), text("The file that holds the secret.")));
        }
        keys
    }
}

pub(super) fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_names_its_key() {
        let command = |change: Value| {
            let mut need = json!({"install": "install it", "templates": {}});
            need.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            json!({"needs": {"commands": {"tool": need}}})
        };
        let template = |part: Value| command(json!({"templates": {"get": ["get", part]}}));
        let oauth =
            |provider: Value| json!({"needs": {"credentials": {"token": {"scheme": "oauth", "oauth": provider}}}});
        let public = json!({"public": true, "credential": "token"});
        for (change, key) in [
            (json!({"name": "My Notes"}), "name"),
            (json!({"tgas": []}), "tgas"),
            (json!({"schedule": "0 0 * * * *"}), "schedule"),
            (json!({"needs": {"sockets": []}}), "needs.sockets"),
            (json!({"needs": {"files": [{"config": "/etc"}]}}), "needs.files[0].config"),
            (json!({"needs": {"http": [{}]}}), "needs.http[0]"),
            (json!({"needs": {"http": [{"url": "https://a.test", "allow": ["/x"]}]}}), "needs.http[0].allow[0]"),
            (
                json!({"needs": {"http": [{"url": "https://a.test", "credential": "token"}]}}),
                "needs.http[0].credential",
            ),
            (
                json!({"needs": {"http": [public], "credentials": {"token": {"scheme": "bearer"}}}}),
                "needs.http[0].public",
            ),
            (json!({"needs": {"credentials": {"token": {"scheme": "header"}}}}), "needs.credentials.token.name"),
            (json!({"needs": {"commands": {"/bin/sh": {"install": "x", "templates": {}}}}}), "needs.commands./bin/sh"),
            (command(json!({"install": ""})), "needs.commands.tool.install"),
            (command(json!({"env": ["*"]})), "needs.commands.tool.env"),
            (command(json!({"pathKey": "folder"})), "needs.commands.tool.pathKey"),
            (template(json!({})), "needs.commands.tool.templates.get[1]"),
            (template(json!({"solt": "id"})), "needs.commands.tool.templates.get[1]"),
            (template(json!({"flag": "id", "slot": "id"})), "needs.commands.tool.templates.get[1]"),
            (json!({"needs": {"mail": {"credential": "token"}}}), "needs.mail.credential"),
            (
                json!({"needs": {"mail": {"providers": [{"host": "localhost", "domains": []}]}}}),
                "needs.mail.providers[0]",
            ),
            (json!({"needs": {"credentials": {"cookie": {"scheme": "bearer"}}}}), "needs.credentials.cookie"),
            (oauth(Value::Null), "needs.credentials.token.oauth"),
            (oauth(json!({"tokenUrl": "http://a.test"})), "needs.credentials.token.oauth.tokenUrl"),
            (oauth(json!({"params": {"redirect_uri": "x"}})), "needs.credentials.token.oauth.params"),
            (json!({"reasons": {"x": "\u{1b}[2J"}}), "reasons.x"),
            (json!({"tags": ["notes", "\u{1b}[2J"]}), "tags[1]"),
        ] {
            let mut manifest = json!({"name": "notes", "version": "1", "description": "Notes."});
            manifest.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            assert_eq!(Manifest::parse(&manifest.to_string()).unwrap_err().key, key);
        }
    }
}
