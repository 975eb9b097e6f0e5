//! The config's `people`: who signs in, and by which other names and groups the sources know them.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{ConfigError, json::child};
use crate::{
    audience::{Identity, folded, is_address},
    loopback::is_loopback,
};

/// Issuers at which anyone can make an account.
const PUBLIC_ISSUERS: [&str; 5] =
    ["accounts.google.com", "gitlab.com", "appleid.apple.com", "slack.com", "9188040d-6c67-4c5b-b112-36a304b66dad"];

/// With this key, connectors that can mirror permissions do, and each person sees what the sources let them read.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object")]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct PeopleConfig {
    /// The profile whose grant and rights everyone has who signs in.
    pub profile: String,
    /// The OpenID Connect provider at which people sign in. Without one, only the operator makes their tokens.
    pub oidc: Option<OidcConfig>,
    /// Each group's addresses and groups, where neither the source nor the login lists them.
    #[serde(default)]
    pub groups: BTreeMap<String, Vec<String>>,
    /// Each person's other addresses, and their accounts as `<skill>:<id>`.
    #[serde(default)]
    pub aliases: BTreeMap<String, Vec<String>>,
    /// The people who may not sign in, and whose tokens do not work.
    #[serde(default)]
    pub disabled: Vec<String>,
    /// How often members and logins are confirmed. The default is 900000, a quarter of an hour.
    #[serde(default = "quarter_hour")]
    pub sync_interval_ms: u32,
    /// How long a right holds without being confirmed. The default is 86400000, a day.
    #[serde(default = "day")]
    pub max_age_ms: u32,
}

/// An OpenID Connect provider.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", expecting = "an object")]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct OidcConfig {
    /// Its issuer, exactly as its discovery document has it.
    pub issuer: String,
    /// The id of this server's client.
    pub client_id: String,
    /// The environment variable that holds the client's secret, if it has one.
    pub client_secret_env: Option<String>,
    /// Only addresses at these domains sign in. A provider at which anyone has an account needs it.
    #[serde(default)]
    pub domains: Vec<String>,
    /// The claim that lists a person's groups. The default is `groups`.
    pub groups_claim: Option<String>,
}

fn quarter_hour() -> u32 {
    900_000
}

fn day() -> u32 {
    86_400_000
}

impl PeopleConfig {
    /// Checks it, and folds every name.
    pub(super) fn checked(mut self) -> Result<Self, ConfigError> {
        let fold_all = |lists: BTreeMap<String, Vec<String>>| {
            let mut merged: BTreeMap<String, Vec<String>> = BTreeMap::new();
            for (name, list) in lists {
                merged.entry(folded(&name)).or_default().extend(list.iter().map(|it| folded(it)));
            }
            merged
        };
        self.groups = fold_all(self.groups);
        self.aliases = fold_all(self.aliases);
        self.disabled.iter_mut().for_each(|address| *address = folded(address));
        if let Some(index) = self.disabled.iter().position(|address| !is_address(address)) {
            return Err(ConfigError::at(format!("people.disabled[{index}]"), "give a mail address"));
        }
        let mut owners = BTreeMap::new();
        for (person, alias) in self.aliases.iter().flat_map(|(person, all)| all.iter().map(move |it| (person, it))) {
            let mistake = |message: String| Err(ConfigError::at(child("people.aliases", person), message));
            if !is_address(person) || !is_address(alias) && !alias.contains(':') {
                return mistake("under a mail address, list other addresses, and accounts such as github:NAME".into());
            }
            if let Some(other) = owners.insert(alias, person).filter(|other| *other != person) {
                return mistake(format!("{alias} is an alias of {other} too; an account belongs to one person"));
            }
        }
        if self.sync_interval_ms < 1000 || self.max_age_ms < 1000 {
            return Err(ConfigError::at("people", "syncIntervalMs and maxAgeMs count milliseconds; give 1000 or more"));
        }
        // Rights would otherwise lapse between two syncs.
        self.sync_interval_ms = self.sync_interval_ms.min(self.max_age_ms / 2);
        self.oidc.iter().try_for_each(OidcConfig::check)?;
        Ok(self)
    }

    /// Whether the person with this folded address is disabled, by it or by an alias.
    pub fn is_disabled(&self, address: &str) -> bool {
        let is_alias = |name: &String| self.aliases.get(address).is_some_and(|aliases| aliases.contains(name));
        let is_alias_of = |name: &String| self.aliases.get(name).is_some_and(|all| all.iter().any(|it| it == address));
        self.disabled.iter().any(|name| name == address || is_alias(name) || is_alias_of(name))
    }

    /// The person with this folded address and these groups of their login.
    pub fn identity(&self, address: &str, mut groups: BTreeSet<String>) -> Identity {
        let aliases: BTreeSet<String> = self.aliases.get(address).into_iter().flatten().cloned().collect();
        // Groups may hold groups, also in a loop, so this goes on until none is added.
        loop {
            // A login's group may be named after a colleague, and is not that colleague.
            let is_group = |member: &String| !member.contains(['@', ':']) || self.groups.contains_key(member);
            let is_in = |member: &String| {
                member == address || aliases.contains(member) || is_group(member) && groups.contains(member)
            };
            let further =
                self.groups.iter().filter(|(name, members)| !groups.contains(*name) && members.iter().any(is_in));
            let further: Vec<String> = further.map(|(name, _)| name.clone()).collect();
            if further.is_empty() {
                return Identity { address: address.to_owned(), aliases, groups, predecessors: 0 };
            }
            groups.extend(further);
        }
    }
}

impl OidcConfig {
    fn check(&self) -> Result<(), ConfigError> {
        let issuer = url::Url::parse(&self.issuer).ok();
        let is_safe = |url: &url::Url| {
            url.scheme() == "https" || url.scheme() == "http" && url.host_str().is_some_and(is_loopback)
        };
        let Some(issuer) = issuer.filter(is_safe) else {
            return Err(ConfigError::at(
                "people.oidc.issuer",
                "give an https:// URL; http:// is only for a loopback address",
            ));
        };
        let is_public = |name: &&str| issuer.host_str() == Some(name) || issuer.path().contains(name);
        if self.domains.is_empty() && PUBLIC_ISSUERS.iter().any(is_public) {
            let advice = r#"anyone can get an account at this issuer, so list your own, as ["example.org"]"#;
            return Err(ConfigError::at("people.oidc.domains", advice));
        }
        Ok(())
    }

    /// Whether a folded address is at one of the domains, if any are listed.
    pub fn admits(&self, address: &str) -> bool {
        let domain = address.rsplit('@').next().unwrap_or_default();
        self.domains.is_empty() || self.domains.iter().any(|listed| folded(listed).trim_start_matches('@') == domain)
    }
}

#[test]
fn groups_hold_groups_and_a_loop_admits_nobody() {
    let people = serde_json::json!({
        "profile": "team",
        "groups": {"All": ["eng"], "eng": ["Ava@old.example", "all"], "a": ["b"], "b": ["a"], "board": ["From-Login"]},
        "aliases": {"Ava@example.org": ["ava@old.example"]},
        "disabled": ["ava@old.example"],
    });
    let people = serde_json::from_value::<PeopleConfig>(people).unwrap().checked().unwrap();
    let groups = |address, login: &[&str]| {
        Vec::from_iter(people.identity(address, login.iter().map(|it| it.to_string()).collect()).groups)
    };
    assert_eq!(groups("ava@example.org", &[]), ["all", "eng"]);
    assert_eq!(groups("bob@example.org", &["from-login"]), ["board", "from-login"]);
    assert!(people.is_disabled("ava@example.org") && !people.is_disabled("bob@example.org"));
}

#[test]
fn a_login_group_with_a_colleagues_address_is_in_none_of_their_groups() {
    let groups = serde_json::json!({"board": ["ceo@example.org"], "staff": ["eng@example.org"], "eng@example.org": []});
    let people: PeopleConfig =
        serde_json::from_value(serde_json::json!({"profile": "team", "groups": groups})).unwrap();
    let login = ["ceo@example.org", "eng@example.org"].map(str::to_owned);
    let groups = people.identity("bob@example.org", login.into()).groups;
    assert!(groups.contains("staff") && !groups.contains("board"), "{groups:?}");
}
