//! Which messages the config asks for.

use autorag_sdk::{Error, ErrorKind, Result, content_id};

use super::{
    api::{Filter, Label},
    labels::LabelIds,
};
use crate::config::Config;

pub struct Selection {
    required: Vec<String>,
    pub query: Option<String>,
    /// The labels of junk that is left out, each with the reason under which it is counted.
    pub junk: Vec<(&'static str, &'static str)>,
}

impl Selection {
    pub fn new(config: &Config, labels: &[Label]) -> Result<Self> {
        let resolve = |wanted: &String| {
            let by_name = || labels.iter().find(|label| label.name.to_lowercase() == wanted.to_lowercase());
            let label = labels.iter().find(|label| label.id == *wanted).or_else(by_name);
            let unknown = || Error::new(ErrorKind::NotConfigured, format!("no label {wanted}")).reason("no-label");
            label.map(|label| label.id.clone()).ok_or_else(unknown)
        };
        let required: Vec<String> = config.label_ids.iter().map(resolve).collect::<Result<_>>()?;
        let junk = [("SPAM", "spam", config.include_spam), ("TRASH", "trash", config.include_trash)]
            .into_iter()
            .filter(|(label, _, included)| !included && !required.iter().any(|id| id == label))
            .map(|(label, reason, _)| (label, reason))
            .collect();
        Ok(Self { required, query: config.query.clone().filter(|query| !query.trim().is_empty()), junk })
    }

    pub fn fingerprint(&self) -> String {
        let junk = self.junk.iter().map(|(label, _)| *label);
        let required = self.required.iter().map(String::as_str);
        content_id(junk.chain(["", self.query.as_deref().unwrap_or_default()]).chain(required))
    }

    /// The listing that holds every selected message, and perhaps some junk.
    pub fn filter(&self) -> Filter<'_> {
        Filter {
            label_ids: self.required.iter().map(String::as_str).collect(),
            query: self.query.as_deref(),
            spam_and_trash: self.junk.len() < 2,
        }
    }

    /// Whether that listing can hold junk, as it does for a query such as `in:anywhere`.
    pub fn may_list_junk(&self) -> bool {
        self.filter().spam_and_trash || self.query.is_some()
    }

    /// Whether a message with these labels is selected, if it also matches the query.
    pub fn admits(&self, labels: &LabelIds) -> bool {
        self.has_required(labels) && self.junk_reason(labels).is_none()
    }

    /// Why a message with these labels is left out, if it would otherwise be selected.
    pub fn junk_reason(&self, labels: &LabelIds) -> Option<&'static str> {
        let junk = self.junk.iter().find(|(label, _)| labels.contains(*label));
        junk.filter(|_| self.has_required(labels)).map(|(_, reason)| *reason)
    }

    fn has_required(&self, labels: &LabelIds) -> bool {
        self.required.iter().all(|id| labels.contains(id))
    }
}
