//! Which connector an instance uses.

use autorag_model::{
    builtins::{Builtin, Builtins},
    config::{ComponentFile, ConfigError, InstanceConfig},
    manifest::is_skill_name,
    text::nearest,
};

/// Skills of AutoRAG that run a program for which there is no connector. A config that names one loads, with a
/// diagnostic, unless it names a source of the built-in of that name.
const UNSUPPORTED_SKILLS: &str = include_str!("unsupported-skills.txt");

/// What to do about such a skill.
pub const UNSUPPORTED_ADVICE: &str = "autorag-host has no connector for this skill's program; remove it, set \
    \"enabled\": false, or for whatsapp and telegram set connector.exportPath to the app's exports";

/// Where an instance's connector comes from.
pub enum Provider {
    /// The binary.
    Builtin(&'static Builtin),
    /// A file that the config names.
    File(ComponentFile),
    /// Nowhere: only AutoRAG has this skill.
    Unsupported,
}

impl Provider {
    pub(crate) fn of(instance: &InstanceConfig, builtins: &Builtins) -> Result<Self, ConfigError> {
        let skill = instance.key.skill.as_str();
        let mistake = |message: String| Err(ConfigError::at(format!("datasources.{skill}"), message));
        let is_unsupported = UNSUPPORTED_SKILLS.lines().any(|name| name == skill);
        match (builtins.find(skill), &instance.component) {
            (Some(builtin), None) if is_unsupported && !names_a_source(instance, builtin) => Ok(Self::Unsupported),
            (Some(builtin), None) => Ok(Self::Builtin(builtin)),
            // A component keeps its name when a later release has a built-in of that name.
            (_, Some(file)) if is_skill_name(skill) => Ok(Self::File(file.clone())),
            (_, Some(_)) => {
                mistake("a skill's name has lower-case letters, digits and `-`, and starts with a letter".to_owned())
            }
            (None, None) if is_unsupported => Ok(Self::Unsupported),
            (None, None) => {
                let names = || builtins.connectors.iter().map(|builtin| builtin.name);
                mistake(match nearest(skill, names()) {
                    Some(name) => format!("unknown skill; did you mean `{name}`?"),
                    None => format!(
                        "unknown skill; give its `component`, or use one of {}",
                        names().collect::<Vec<_>>().join(", ")
                    ),
                })
            }
        }
    }
}

fn names_a_source(instance: &InstanceConfig, builtin: &Builtin) -> bool {
    instance.is_companion()
        || builtin.manifest().is_some_and(|manifest| instance.connector.keys().any(|key| manifest.is_source_key(key)))
}
