//! Programs that a connector asks to run, and the only arguments it may run them with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ConfigRef, ManifestError, When, number};
use crate::{manifest::is_word, sync::Reason, text::is_unprintable};

/// One program. Its key under `needs.commands` is the name that is looked up in `PATH`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CommandNeed {
    /// What to do when the program is missing.
    pub install: String,
    /// The argument lists, by name.
    pub templates: BTreeMap<String, Vec<Argument>>,
    /// The config key that may name the program's file.
    #[serde(default = "binary_path")]
    pub path_key: String,
    /// How long one run may take, unless the config has `timeoutMs`.
    #[serde(default = "number::<60>")]
    pub timeout_seconds: u32,
    /// The variables that pass through, beside the basic ones. A name may end in `*`.
    #[serde(default)]
    pub env: Vec<String>,
    /// Variables that would make the program send content to a remote embedder, so that it is not started.
    #[serde(default)]
    pub forbidden_env: Vec<ForbiddenVariable>,
    /// A condition.
    pub when: Option<When>,
}

fn binary_path() -> String {
    "binaryPath".to_owned()
}

/// A variable, or some of its values. Both are compared in any case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ForbiddenVariable {
    /// Its name.
    pub name: String,
    /// How the forbidden values start. With none, every value is forbidden.
    #[serde(default)]
    pub starts_with: Vec<String>,
}

/// One part of a template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "give a string, or an object with `flag`, `slot`, `config`, `default`, `optional` or `when`"
)]
pub enum Argument {
    /// Passed as it is.
    Literal(String),
    /// Filled in at each run.
    Filled(Filled),
}

/// A flag, a value, or a flag with its value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filled {
    /// The flag that goes before the value, and is left out with it.
    pub flag: Option<String>,
    /// The name under which the connector gives the value. Beside `config`, it is a path below the config's value.
    pub slot: Option<String>,
    /// Where the config has the value.
    pub config: Option<ConfigRef>,
    /// The value if the config has none.
    pub default: Option<String>,
    /// A missing slot, or a missing config value without a flag, is left out instead of being an error.
    #[serde(default)]
    pub optional: bool,
    /// A condition.
    pub when: Option<When>,
}

/// The hint for those of the host's reasons about which the commands know more.
pub(super) fn hint(commands: &BTreeMap<String, CommandNeed>, reason: &str) -> Option<String> {
    let installs: Vec<&str> = commands.values().map(|need| need.install.as_str()).collect();
    let forbidden = commands.values().flat_map(|need| &need.forbidden_env);
    let forbidden: Vec<&str> = forbidden.map(|variable| variable.name.as_str()).collect();
    if reason == Reason::MissingProgram.key() && !installs.is_empty() {
        Some(installs.join("; or "))
    } else if reason == Reason::EmbeddingEgress.key() && !forbidden.is_empty() {
        Some(format!("{} (one of {})", Reason::hint(reason)?, forbidden.join(", ")))
    } else {
        None
    }
}

impl CommandNeed {
    pub(super) fn check(&self, program: &str) -> Result<(), ManifestError> {
        let mistake =
            |key: &str, message: &str| Err(ManifestError::new(format!("needs.commands.{program}{key}"), message));
        if !is_word(program) || program.starts_with('-') {
            return mistake("", "give the program's bare name; only the operator's config may say where it lies");
        }
        if self.install.trim().is_empty() || self.install.contains(is_unprintable) {
            return mistake(".install", "say in one line how to install the program");
        }
        if !is_word(&self.path_key) || !self.path_key.ends_with("Path") {
            return mistake(".pathKey", "give a config key that ends in `Path`");
        }
        if self.timeout_seconds == 0 {
            return mistake(".timeoutSeconds", "give 1 or more");
        }
        let is_pattern = |name: &String| name.strip_suffix("_*").map_or(is_word(name), is_word);
        if !self.env.iter().all(is_pattern) {
            return mistake(".env", "give names such as `TOOL_HOME`, or prefixes such as `TOOL_*`");
        }
        if !self.forbidden_env.iter().all(|variable| is_word(&variable.name)) {
            return mistake(".forbiddenEnv", "give each variable's whole name");
        }
        for (name, template) in &self.templates {
            if !is_word(name) {
                return mistake(".templates", "a name may hold letters, digits, `_` and `-`");
            }
            if let Some((index, flaw)) = template.iter().enumerate().find_map(|(at, part)| Some((at, part.flaw()?))) {
                return mistake(&format!(".templates.{name}[{index}]"), flaw);
            }
        }
        Ok(())
    }
}

impl Argument {
    fn flaw(&self) -> Option<&'static str> {
        let Filled { flag, slot, config, default, .. } = match self {
            Self::Literal(text) => return text.contains(is_unprintable).then_some("an argument is plain text"),
            Self::Filled(filled) => filled,
        };
        if flag.is_none() && slot.is_none() && config.is_none() {
            Some("give `flag`, `slot` or `config`")
        } else if flag.as_ref().is_some_and(|flag| !flag.starts_with('-') || flag == "--" || !is_word(flag)) {
            Some("`flag` is one word that starts with `-`")
        } else if !slot.as_deref().is_none_or(is_word) {
            Some("a slot's name may hold letters, digits, `_` and `-`")
        } else if default.as_ref().is_some_and(|default| config.is_none() || default.contains(is_unprintable)) {
            Some("`default` is plain text, and goes with `config`")
        } else {
            None
        }
    }
}
