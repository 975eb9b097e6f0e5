//! The people of a document.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a person has to do with a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "PersonRole")]
#[non_exhaustive]
pub enum Role {
    /// An author.
    From,
    /// A recipient.
    To,
    /// A recipient of a copy.
    Cc,
    /// A recipient of a blind copy.
    Bcc,
    /// Someone who is to work on it.
    Assignee,
    /// Someone who is invited to it.
    Attendee,
}

/// A person, by a name, an address or both.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Person {
    /// What they have to do with the document.
    pub role: Role,
    /// Their name, as the document gives it.
    pub name: Option<String>,
    /// Their mail address.
    pub address: Option<String>,
}

impl Person {
    /// Reads `Name <address>`, an address or a name.
    pub fn parse(role: Role, written: &str) -> Self {
        let (name, address) = match written.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')) {
            Some(both) => both,
            None if written.rfind('@').is_some_and(|at| at > 0) && !written.contains(' ') => ("", written),
            None => (written, ""),
        };
        let [name, address] = [name, address].map(|text| Some(text.trim().to_owned()).filter(|it| !it.is_empty()));
        Self { role, name, address }
    }
}

impl std::fmt::Display for Person {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.name, &self.address) {
            (Some(name), Some(address)) => write!(formatter, "{name} <{address}>"),
            (name, address) => formatter.write_str(name.as_ref().or(address.as_ref()).map_or("", String::as_str)),
        }
    }
}
