//! Mirrored permissions: documents name their audiences, and the audiences' members are listed apart from them.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{ConfigError, Document, ErrorKind, Result, report};

/// This many member lists in a row that cannot be reached count as an outage.
const MAX_FAULTS_IN_A_ROW: u32 = 10;

/// Who belongs to an audience.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Member {
    /// The person with this mail address, which the source has verified.
    Address(String),
    /// An account that has no such address. The operator ties `<skill>:<this id>` to a person in `people.aliases`.
    Account(String),
    /// Everyone whose address ends in `@` and this domain.
    Domain(String),
    /// A group whose members the source does not tell. The login or `people.groups` does.
    Group(String),
    /// All members of another audience of this instance.
    Audience(String),
    /// Everyone.
    Everyone,
}

/// Who belongs to each audience now. An audience that is not listed has no members.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Membership {
    /// Each audience's id and members.
    pub audiences: Vec<(String, Vec<Member>)>,
    /// These are only the audiences that have changed since the cursor, and the others stay as they are.
    pub changes_only: bool,
    /// What the next call of [`Connector::audiences`](crate::Connector::audiences) is given. At most 64 KiB.
    pub cursor: Option<String>,
    faults_in_a_row: u32,
}

impl Membership {
    /// Lists an audience. Its id is the same in every sync, and at most 1 KiB.
    pub fn add(&mut self, id: impl Into<String>, members: impl IntoIterator<Item = Member>) {
        self.audiences.push((id.into(), members.into_iter().collect()));
    }

    /// Lists an audience whose members may have failed to be read. It then has none, and is counted as unread for
    /// `reason`. An error that every list would meet is returned: a refused token, a rate limit or an outage.
    pub fn add_or_deny(&mut self, id: impl Into<String>, members: Result<Vec<Member>>, reason: &str) -> Result<()> {
        let id = id.into();
        let is_fault = members.as_ref().is_err_and(|error| error.kind == ErrorKind::Unavailable);
        self.faults_in_a_row = if is_fault { self.faults_in_a_row + 1 } else { 0 };
        match members {
            Ok(members) => self.add(id, members),
            Err(error) if error.stops_the_sync() && !is_fault => return Err(error),
            Err(error) if self.faults_in_a_row >= MAX_FAULTS_IN_A_ROW => return Err(error),
            Err(error) => {
                report::failed(&id, &error.reason(reason));
                self.add(id, []);
            }
        }
        Ok(())
    }
}

/// The setting `owner`, for a source that does not say whose it is.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an address, or a list of addresses")]
pub enum Owner {
    /// A person's address.
    One(String),
    /// The addresses of all who share it.
    Several(Vec<String>),
}

impl Owner {
    /// Fails unless it is one address or more.
    pub fn check(&self) -> Result<(), ConfigError> {
        if self.addresses().is_empty() || !self.addresses().iter().all(|address| is_address(address)) {
            return Err(ConfigError::new("owner", r#"write an address such as "mira@example.org", or a list of them"#));
        }
        Ok(())
    }

    /// The people that it names.
    pub fn members(&self) -> Vec<Member> {
        self.addresses().iter().cloned().map(Member::Address).collect()
    }

    fn addresses(&self) -> &[String] {
        match self {
            Self::One(address) => std::slice::from_ref(address),
            Self::Several(addresses) => addresses,
        }
    }
}

/// Logins such as `mira@example.org*admin` and `example\mira@example.org` are no addresses.
fn is_address(text: &str) -> bool {
    let is_plain = |part: &str| {
        !part.is_empty() && !part.contains(|it: char| it.is_whitespace() || it.is_control() || "@:,<>*/\\".contains(it))
    };
    text.split_once('@').is_some_and(|(local, domain)| is_plain(local) && is_plain(domain))
}

impl Document {
    /// Adds an audience. Where permissions are mirrored, a reader must belong to every one of a document's audiences.
    pub fn audience(mut self, id: impl Into<String>) -> Self {
        self.details.audiences.push(id.into());
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn a_failed_list_denies_its_own_audience_unless_all_would_fail() {
        let mut membership = Membership::default();
        let mut fail = |kind| membership.add_or_deny("a", Err(Error::new(kind, "no")), "unlisted").is_err();
        assert!(fail(ErrorKind::Auth) && fail(ErrorKind::RateLimited) && !fail(ErrorKind::Permission));
        assert_eq!((1..=20).find(|_| fail(ErrorKind::Unavailable)), Some(MAX_FAULTS_IN_A_ROW));
        assert!(membership.audiences.iter().all(|(_, members)| members.is_empty()));
    }
}
