//! Mirrored permissions. A document names audiences, and a person reads it only as a member of every one.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::scope::InstanceKey;

/// The longest id of an audience.
pub const MAX_AUDIENCE_BYTES: usize = 1 << 10;

/// Who belongs to an audience. `wit/connector.wit` says what each kind means.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Member {
    /// A verified mail address.
    Address(String),
    /// An account at the source.
    Account(String),
    /// A mail domain.
    Domain(String),
    /// A group of the login or of the config.
    Group(String),
    /// Another audience of the instance.
    Audience(String),
    /// Everyone.
    Everyone,
}

/// What a connector answers when it is asked for its audiences.
#[derive(Clone, Debug, Default)]
pub struct Membership {
    /// Each audience's id and members.
    pub audiences: Vec<(String, Vec<Member>)>,
    /// The audiences that are not listed stay as they are.
    pub changes_only: bool,
    /// What the next call is given.
    pub cursor: Option<String>,
}

/// The members of one instance's audiences.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Audiences(BTreeMap<String, BTreeSet<Member>>);

/// The same the other way round: the audiences that list each member.
#[derive(Debug, Default)]
pub struct AudienceIndex(HashMap<Member, Vec<String>>);

/// A person, by all that an audience may call them. Every name is [`folded`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// Their own verified address.
    pub address: String,
    /// Their other addresses, and their accounts as `<skill>:<id>` or `<skill>/<instance>:<id>`.
    pub aliases: BTreeSet<String>,
    /// Their groups.
    pub groups: BTreeSet<String>,
    /// How many others have had this address. They inherit nothing from those.
    pub predecessors: u32,
}

/// A name as it is compared. Only ASCII loses its case, since the Kelvin sign would otherwise pass for a `k`.
pub fn folded(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

/// Whether the text has the form of a mail address.
pub fn is_address(text: &str) -> bool {
    let is_plain = |part: &str| {
        !part.is_empty() && !part.contains(|it: char| it.is_whitespace() || it.is_control() || "@:,<>".contains(it))
    };
    text.len() <= 320 && text.split_once('@').is_some_and(|(local, domain)| is_plain(local) && is_plain(domain))
}

impl Audiences {
    /// Takes in a connector's answer. An audience that it lists twice keeps only the members that both lists have.
    pub fn update(&mut self, answer: Membership) {
        if !answer.changes_only {
            self.0.clear();
        }
        let mut listed = HashSet::new();
        for (id, members) in answer.audiences {
            let mut members: BTreeSet<Member> = members.into_iter().map(Member::folded).collect();
            if !listed.insert(id.clone()) {
                members.retain(|member| self.0.get(&id).is_some_and(|earlier| earlier.contains(member)));
            }
            self.0.insert(id, members);
        }
        self.0.retain(|_, members| !members.is_empty());
    }

    /// How many audiences have members.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The members of one.
    pub fn members(&self, id: &str) -> impl Iterator<Item = &Member> {
        self.0.get(id).into_iter().flatten()
    }

    /// What answers which audiences a person is in.
    pub fn index(&self) -> AudienceIndex {
        let mut index: HashMap<Member, Vec<String>> = HashMap::new();
        for (id, members) in &self.0 {
            members.iter().for_each(|member| index.entry(member.clone()).or_default().push(id.clone()));
        }
        AudienceIndex(index)
    }
}

impl Member {
    fn folded(self) -> Self {
        match self {
            Self::Address(address) => Self::Address(folded(&address)),
            Self::Account(id) => Self::Account(folded(&id)),
            Self::Domain(domain) => Self::Domain(folded(&domain)),
            Self::Group(name) => Self::Group(folded(&name)),
            Self::Audience(_) | Self::Everyone => self,
        }
    }
}

impl std::fmt::Display for Member {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Address(address) => write!(formatter, "{address}"),
            Self::Account(id) => write!(formatter, "the account {id}"),
            Self::Domain(domain) => write!(formatter, "the domain {domain}"),
            Self::Group(name) => write!(formatter, "the group {name}"),
            Self::Audience(id) => write!(formatter, "the audience {id}"),
            Self::Everyone => write!(formatter, "everyone"),
        }
    }
}

impl AudienceIndex {
    /// The audiences of an instance that a person is in, each with the member by which. A loop admits nobody further.
    pub fn of(&self, person: &Identity, instance: &InstanceKey) -> HashMap<&str, Member> {
        let mut pending = vec![Member::Everyone, Member::Address(person.address.clone())];
        // An alias is a former or a private address, and makes nobody a member of its domain.
        pending.extend(person.address.rsplit_once('@').map(|(_, domain)| Member::Domain(domain.to_owned())));
        pending.extend(person.groups.iter().cloned().map(Member::Group));
        let prefixes = [format!("{}:", instance.skill), folded(&format!("{instance}:"))];
        for alias in &person.aliases {
            let account = prefixes.iter().find_map(|prefix| alias.strip_prefix(prefix));
            pending.extend(account.map(|id| Member::Account(id.to_owned())));
            pending.extend(Some(alias.clone()).filter(|alias| is_address(alias)).map(Member::Address));
        }
        let mut joined = HashMap::new();
        while let Some(member) = pending.pop() {
            for id in self.0.get(&member).into_iter().flatten() {
                if !joined.contains_key(id.as_str()) {
                    joined.insert(id.as_str(), member.clone());
                    pending.push(Member::Audience(id.clone()));
                }
            }
        }
        joined
    }
}

#[cfg(test)]
mod tests {
    use super::{Member::*, *};

    fn joined(audiences: Vec<(&str, Vec<Member>)>, aliases: &[&str]) -> String {
        let mut stored = Audiences::default();
        let audiences = audiences.into_iter().map(|(id, members)| (id.to_owned(), members)).collect();
        stored.update(Membership { audiences, ..Membership::default() });
        let ava = Identity {
            address: "ava@example.org".into(),
            aliases: aliases.iter().map(|alias| folded(alias)).collect(),
            groups: ["eng@example.org".to_owned()].into(),
            predecessors: 0,
        };
        let key = InstanceKey { skill: "github".into(), instance_id: "Work".into() };
        BTreeSet::from_iter(stored.index().of(&ava, &key).into_keys()).into_iter().collect()
    }

    #[test]
    fn a_person_is_in_what_names_them_and_in_nothing_that_only_looks_like_it() {
        let audiences = vec![
            ("a", vec![Address("Ava@Example.org".into())]),
            ("b", vec![Domain("example.org".into())]),
            ("c", vec![Group("ENG@example.org".into())]),
            ("d", vec![Audience("c".into())]),
            ("e", vec![Everyone]),
            ("f", vec![Account("7".into())]),
            ("g", vec![Address("ava@old.example".into())]),
            ("v", vec![Domain("old.example".into()), Domain("org".into()), Domain(String::new())]),
            ("w", vec![Account("ava@example.org".into()), Account("8".into()), Address("github:7".into())]),
            ("x", vec![Address("ava".into()), Address("eng@example.org".into()), Audience("C".into())]),
            ("y", vec![Address("\u{212A}@example.org".into())]),
        ];
        assert_eq!(joined(audiences, &["github/Work:7", "discord:8", "ava@old.example", "k@example.org"]), "abcdefg");
    }

    #[test]
    fn a_loop_or_a_second_list_admits_nobody_further() {
        let ava = || Address("ava@example.org".into());
        let audiences = vec![
            ("a", vec![Audience("b".into())]),
            ("b", vec![Audience("a".into()), Audience("b".into())]),
            ("c", vec![Audience("d".into()), ava()]),
            ("d", vec![Audience("c".into())]),
            ("e", vec![]),
            ("e", vec![ava()]),
        ];
        assert_eq!(joined(audiences, &[]), "cd");
    }
}
