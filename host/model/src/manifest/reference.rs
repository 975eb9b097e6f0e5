//! References from a manifest into the connector's config.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A place in the `connector` object: `.` goes into an object and `[]` into each element of an array.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ConfigRef(String);

impl TryFrom<String> for ConfigRef {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let reference = Self(text);
        let is_key = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if reference.steps().all(|(key, _)| is_key(key)) {
            Ok(reference)
        } else {
            Err(format!("{:?} is not a config reference such as \"path\" or \"feeds[].url\"", reference.0))
        }
    }
}

impl ConfigRef {
    /// The reference as it is written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The key of the `connector` object at which it starts.
    pub fn first_key(&self) -> &str {
        self.steps().next().map_or("", |(key, _)| key)
    }

    /// Each key, and whether its value is an array to go into.
    fn steps(&self) -> impl DoubleEndedIterator<Item = (&str, bool)> {
        self.0.split('.').map(|step| step.strip_suffix("[]").map_or((step, false), |key| (key, true)))
    }

    /// The values that it finds, each with its own key such as `feeds[2].url`.
    pub fn find<'a>(&self, config: &'a mut Value) -> Vec<(String, &'a mut Value)> {
        self.steps().fold(vec![(String::new(), config)], |found, (key, each)| {
            let mut next = Vec::new();
            for (path, value) in found {
                let path = if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
                match (value.get_mut(key), each) {
                    (Some(Value::Array(items)), true) => {
                        next.extend(
                            items.iter_mut().enumerate().map(|(index, item)| (format!("{path}[{index}]"), item)),
                        );
                    }
                    (Some(Value::Null) | None, _) | (_, true) => {}
                    (Some(value), false) => next.push((path, value)),
                }
            }
            next
        })
    }

    /// The strings that it finds.
    pub fn strings<'a>(&self, config: &'a mut Value) -> impl Iterator<Item = (String, &'a mut String)> + use<'a> {
        self.find(config).into_iter().filter_map(|(key, value)| match value {
            Value::String(text) => Some((key, text)),
            _ => None,
        })
    }

    /// Puts `value` where the reference will find it. Answers `false`, and changes nothing, if that place is taken.
    pub fn insert(&self, config: &mut Map<String, Value>, value: Value) -> bool {
        let wrapped = self.steps().rev().fold(value, |inner, (key, each)| {
            Value::from_iter([(key, if each { Value::Array(vec![inner]) } else { inner })])
        });
        match (config.get_mut(self.first_key()), wrapped[self.first_key()].clone()) {
            (None, new) => config.extend([(self.first_key().to_owned(), new)]),
            (Some(Value::Array(items)), Value::Array(new)) => items.extend(new),
            _ => return false,
        }
        true
    }
}

/// A test of a config value, on which a need depends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct When {
    /// The value to test. An absent one is `null`.
    pub config: ConfigRef,
    /// It must be one of these.
    #[serde(default, rename = "in", skip_serializing_if = "Option::is_none")]
    pub one_of: Option<Vec<Value>>,
    /// It must be none of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_in: Vec<Value>,
}

impl When {
    /// Whether the config passes the test.
    pub fn holds(&self, config: &mut Value) -> bool {
        let value = self.config.find(config).into_iter().next().map_or(&Value::Null, |(_, value)| value);
        self.one_of.as_ref().is_none_or(|values| values.contains(value)) && !self.not_in.contains(value)
    }
}

/// Adds the keys of the `connector` object that a part of a manifest refers to.
pub fn collect_references(part: &Value, keys: &mut std::collections::BTreeSet<String>) {
    let references = ["config", "userConfig"].into_iter().filter_map(|name| part[name].as_str());
    keys.extend(references.filter_map(|reference| reference.split(['.', '[']).next()).map(str::to_owned));
    let members = part.as_object().into_iter().flat_map(Map::values);
    members.chain(part.as_array().into_iter().flatten()).for_each(|inner| collect_references(inner, keys));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn reference(text: &str) -> ConfigRef {
        text.to_owned().try_into().unwrap()
    }

    #[test]
    fn a_reference_finds_what_it_inserted_and_ignores_other_shapes() {
        let mut config = json!({"feeds": ["plain", {"url": 5}], "vaultPath": "a"}).as_object().unwrap().clone();
        assert!(reference("feeds[].url").insert(&mut config, json!("u")));
        assert!(!reference("vaultPath").insert(&mut config, json!("b")));
        let mut config = Value::Object(config);
        let mut found = |text| {
            reference(text).strings(&mut config).map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>()
        };
        assert_eq!(found("feeds[].url"), ["feeds[2].url=u"]);
        assert_eq!(found("feeds[]"), ["feeds[0]=plain"]);
        assert_eq!(found("vaultPath"), ["vaultPath=a"]);
        assert!(found("vaultPath[]").is_empty() && found("absent.key").is_empty());
    }
}
