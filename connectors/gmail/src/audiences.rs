//! A mailbox is for its owner.
//!
//! The audience is named after the account. After a change of account, the mail that is kept of the earlier one thus has
//! no readers, and does not pass to the new owner.

use autorag_sdk::{Membership, Owner, Result, report};

use crate::{
    config::{Backend, Config},
    rest,
};

pub fn audiences(config: &Config) -> Result<Membership> {
    let address = if config.backend() == Backend::Rest { rest::address(config)? } else { None };
    let login = if config.backend() == Backend::Imap { &config.user } else { &address };
    let own = login.clone().map(Owner::One).filter(|own| own.check().is_ok());
    let mut membership = Membership::default();
    match config.owner.as_ref().or(own.as_ref()) {
        Some(owner) => membership.add(audience(config, address.as_deref()), owner.members()),
        None => report::unread("no-owner", 1),
    }
    Ok(membership)
}

/// The audience of the account's mail. `address` is that of Gmail's profile.
pub fn audience(config: &Config, address: Option<&str>) -> String {
    let text = |setting: &Option<String>| setting.clone().unwrap_or_default();
    match config.backend() {
        Backend::Rest => format!("mailbox:rest:{}", address.unwrap_or("me").to_lowercase()),
        Backend::Imap => format!("mailbox:imap:{}@{}", text(&config.user), text(&config.host).to_lowercase()),
        Backend::Himalaya => format!("mailbox:himalaya:{}", text(&config.account)),
    }
}
