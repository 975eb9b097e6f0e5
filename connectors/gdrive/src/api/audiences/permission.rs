//! Whom one of Drive's permissions lets read a file.

use autorag_sdk::{Member, Timestamp};
use serde::Deserialize;

const READING_ROLES: [&str; 6] = ["owner", "organizer", "fileOrganizer", "writer", "commenter", "reader"];

/// A share ends this much early, so that it has ended by the time that the host asks again.
const EXPIRY_MARGIN_MILLIS: i64 = 15 * 60_000;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Permission {
    #[serde(rename = "type")]
    kind: String,
    role: String,
    email_address: Option<String>,
    domain: Option<String>,
    allow_file_discovery: bool,
    deleted: bool,
    expiration_time: Option<String>,
    /// It shows only a published copy, or the name of a folder with limited access.
    view: Option<String>,
    inherited_permissions_disabled: bool,
    permission_details: Vec<Detail>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Detail {
    permission_type: String,
    inherited: Option<bool>,
}

/// What overrides a file's permissions. Drive keeps those that a restriction has switched off.
#[derive(Clone, Copy, Default)]
pub struct Limits<'a> {
    /// It is a folder with limited access.
    pub direct_only: bool,
    pub drive_members_only: bool,
    pub only_domain: Option<&'a str>,
}

impl Permission {
    /// When it stops counting. A time that cannot be read has passed.
    pub fn end(&self) -> Option<Timestamp> {
        let expiry = Timestamp::parse(self.expiration_time.as_deref()?).unwrap_or_default();
        Some(Timestamp::from_millis(expiry.millis() - EXPIRY_MARGIN_MILLIS))
    }

    pub fn member(&self, limits: Limits, now: Timestamp) -> Option<Member> {
        let is_in_force = !self.deleted && self.end().is_none_or(|end| now < end);
        let reads = self.view.is_none() && READING_ROLES.contains(&self.role.as_str());
        if !is_in_force || !reads || !self.is_within(limits) {
            return None;
        }
        match self.kind.as_str() {
            "user" => self.email_address.clone().map(Member::Address),
            "group" => self.email_address.clone().map(Member::Group),
            // Without discovery it takes the link, which a search would hand to everyone.
            "domain" if self.allow_file_discovery => self.domain.clone().map(Member::Domain),
            "anyone" if self.allow_file_discovery => Some(Member::Everyone),
            _ => None,
        }
    }

    fn is_within(&self, limits: Limits) -> bool {
        let details = &self.permission_details;
        let is_direct = details.iter().any(|detail| detail.inherited == Some(false));
        let is_limited = limits.direct_only || self.inherited_permissions_disabled;
        if is_limited && !is_direct && !matches!(self.role.as_str(), "owner" | "organizer") {
            return false;
        }
        if limits.drive_members_only && details.iter().all(|detail| detail.permission_type != "member") {
            return false;
        }
        let domain = self.email_address.as_deref().map(domain_of).or(self.domain.as_deref());
        limits.only_domain.is_none_or(|only| domain.is_some_and(|domain| domain.eq_ignore_ascii_case(only)))
    }
}

pub fn domain_of(address: &str) -> &str {
    address.rsplit('@').next().unwrap_or_default()
}
