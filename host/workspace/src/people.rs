//! What is known of a person who has signed in.

use std::collections::BTreeSet;

use autorag_model::{
    audience::Identity,
    config::PeopleConfig,
    error::{Error, ErrorKind},
    text::sha256,
    time::Timestamp,
};
use autorag_store::{Records, StoreError};
use serde::{Deserialize, Serialize};

use crate::Workspace;

/// What the provider last said of a person.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Login {
    /// Their verified address, folded.
    pub address: String,
    /// The provider's issuer, and its own id for them.
    pub subject: (String, String),
    /// Their groups there, folded.
    pub groups: BTreeSet<String>,
    /// When it last vouched for them.
    pub confirmed_at: Timestamp,
    /// It has since refused to.
    pub is_refused: bool,
    /// How many others have signed in with this address before them.
    pub predecessors: u32,
}

impl Login {
    /// Whether the provider has vouched for them lately.
    pub fn holds(&self, people: &PeopleConfig) -> bool {
        let is_ours =
            people.oidc.as_ref().is_some_and(|oidc| oidc.issuer == self.subject.0 && oidc.admits(&self.address));
        is_ours && !self.is_refused && self.confirmed_at.is_within(people.max_age_ms.into(), Timestamp::now())
    }
}

impl Workspace {
    fn logins(&self) -> Records {
        self.stores.records("people")
    }

    /// The last login of the person with this folded address, if they have ever signed in.
    pub fn login(&self, address: &str) -> Result<Option<Login>, StoreError> {
        self.logins().get(&sha256(address.as_bytes()))
    }

    /// Saves a person's login, in place of their last.
    pub fn save_login(&self, login: &Login) -> Result<(), StoreError> {
        self.logins().put(&sha256(login.address.as_bytes()), login)
    }

    /// The person with this folded address, and whether their login holds. One who is disabled or gone is an error.
    pub fn person(&self, address: &str) -> Result<(Identity, bool), Error> {
        let refuse = |why: &str| ErrorKind::UnknownProfile.because(why);
        let people = self.config.people.as_ref().ok_or_else(|| refuse("the config has no `people`"))?;
        if people.is_disabled(address) {
            return Err(refuse("this person is disabled"));
        }
        let login = self.login(address).map_err(|error| ErrorKind::Unavailable.because(error.advice()))?;
        if login.as_ref().is_some_and(|login| login.is_refused) && people.oidc.is_some() {
            return Err(refuse(
                "the provider has ended this person's login; their tokens work once they sign in again",
            ));
        }
        let predecessors = login.as_ref().map_or(0, |login| login.predecessors);
        let groups = login.filter(|login| login.holds(people)).map(|login| login.groups);
        let holds = groups.is_some();
        Ok((Identity { predecessors, ..people.identity(address, groups.unwrap_or_default()) }, holds))
    }
}
