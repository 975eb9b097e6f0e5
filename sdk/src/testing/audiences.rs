//! The test host's mirrored permissions.

use std::collections::{BTreeMap, BTreeSet};

use super::{Host, Receipt};
use crate::{Connector, Member, Membership, Result, connector};

/// What the connector's answers have added up to.
#[derive(Default)]
pub(super) struct Audiences {
    members: BTreeMap<String, Vec<Member>>,
    cursor: Option<String>,
}

impl<C: Connector> Host<C> {
    /// Calls [`Connector::audiences`] with its last cursor. After an error the members stay as they were.
    pub fn refresh_audiences(&mut self) -> Receipt {
        self.memory.receipt = Receipt::default();
        match self.ask_for_audiences() {
            Ok(answer) => self.audiences.update(answer),
            Err(error) => self.memory.receipt.errors.push(error),
        }
        std::mem::take(&mut self.memory.receipt)
    }

    /// An audience's members and those of the audiences in it, sorted and joined by spaces. An address stands as it
    /// is, and the others as `account:…`, `domain:…`, `group:…` and `everyone`.
    pub fn members(&self, audience: &str) -> String {
        let (mut names, mut seen, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![audience]);
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            for member in self.audiences.members.get(id).into_iter().flatten() {
                names.insert(match member {
                    Member::Address(address) => address.clone(),
                    Member::Account(id) => format!("account:{id}"),
                    Member::Domain(domain) => format!("domain:{domain}"),
                    Member::Group(name) => format!("group:{name}"),
                    Member::Everyone => "everyone".to_owned(),
                    Member::Audience(inner) => {
                        pending.push(inner);
                        continue;
                    }
                });
            }
        }
        Vec::from_iter(names).join(" ")
    }

    fn ask_for_audiences(&mut self) -> Result<Membership> {
        let config = connector::parse_config::<C>(&self.config)?;
        C::check(&config)?;
        self.memory.is_stateless = true;
        let answer = self.memory.enter(None, || C::audiences(&config, self.audiences.cursor.as_deref()));
        self.memory.is_stateless = false;
        answer
    }
}

impl Audiences {
    fn update(&mut self, answer: Membership) {
        let ids: BTreeSet<&String> = answer.audiences.iter().map(|(id, _)| id).collect();
        assert_eq!(ids.len(), answer.audiences.len(), "an audience is listed twice");
        assert!(answer.cursor.as_ref().is_none_or(|cursor| cursor.len() <= 64 << 10), "the cursor is over 64 KiB");
        if !answer.changes_only {
            self.members.clear();
        }
        self.members.extend(answer.audiences);
        self.cursor = answer.cursor;
    }
}
