//! Secrets for a process that has no shell to set its variables.

use std::env;

use super::{json::read_text, path_variable};

/// The variable that names a folder of secrets, each in a file with the name of the variable that it stands for.
pub const SECRETS_VARIABLE: &str = "AUTORAG_SECRETS";

/// The secret in an environment variable, else in the file of that name in `$AUTORAG_SECRETS`.
pub fn secret_variable(name: &str) -> Option<String> {
    let is_a_name = name.chars().all(|character| character.is_ascii_alphanumeric() || "_-".contains(character));
    let from_file = || {
        let file = path_variable(SECRETS_VARIABLE).filter(|_| is_a_name)?.join(name);
        Some(read_text(&file).ok()?.trim().to_owned())
    };
    env::var(name).ok().filter(|value| !value.is_empty()).or_else(from_file).filter(|value| !value.is_empty())
}
