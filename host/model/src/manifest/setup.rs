//! What `add` asks of a person before a connector can run.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One way to connect, such as through the API or from an export. The host adds the secrets that it needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SetupMethod {
    /// Its line in a menu.
    pub label: String,
    /// What to prepare, such as where to get a token.
    #[serde(default)]
    pub help: String,
    /// The settings that choose it.
    #[serde(default)]
    pub set: Map<String, Value>,
    /// The settings that it cannot do without.
    #[serde(default)]
    pub ask: Vec<String>,
    /// Settings that are worth asking for, and may stay empty.
    #[serde(default)]
    pub optional: Vec<String>,
    /// The arguments of `add` that stand for it.
    #[serde(default)]
    pub links: Vec<Link>,
}

/// A form of argument, such as a repository's address. In `set` and `name`, `$1` is the first group of `matches`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Link {
    /// A regular expression for the whole argument, in any case.
    pub matches: String,
    /// The settings that it gives, as `--set` takes them.
    #[serde(default)]
    pub set: std::collections::BTreeMap<String, String>,
    /// A name for the instance, if `default` is taken.
    #[serde(default)]
    pub name: String,
}
