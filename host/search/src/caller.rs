//! Who is asking. The command line, HTTP and MCP all take a caller's rights, limits and audit trail from here.

use std::{net::IpAddr, sync::Arc};

use autorag_model::{
    access::AccessFilter,
    config::Config,
    error::{Error, ErrorKind},
};

use crate::audit::{self, Entry};

/// The most hits of one search, for a caller whom `server.maxTopK` does not limit.
const MAX_LOCAL_TOP_K: usize = 100_000;

/// Who is asking, and how.
#[derive(Clone, Debug)]
pub struct Caller {
    /// Whose grant and rights apply.
    pub role: Role,
    /// How the request came.
    pub channel: Channel,
}

/// Whose grant and rights apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// Reads with the grant of `datasourceAccess`, has every right, and sees the status of everything.
    Operator,
    /// Has the grant and the rights of this entry of `profiles`.
    Profile(String),
    /// Has the rights of a profile, and reads what both its grant and the sources allow them.
    Person {
        /// Their verified address, folded.
        address: String,
        /// The entry of `profiles`.
        profile: String,
    },
    /// The MCP client of a config without profiles. It reads as the operator does, with a profile's default rights.
    DefaultAgent,
}

/// How a request came.
#[derive(Clone, Debug)]
pub enum Channel {
    /// From the command line or the library. Whoever is there can edit the config, so only the grant applies.
    Local,
    /// From an MCP client on standard streams.
    Stdio,
    /// Over HTTP, to the API or to `/mcp`.
    Http(Arc<Bearer>),
}

/// The bearer of a valid token, as the audit log names them.
#[derive(Debug)]
pub struct Bearer {
    /// The token's id, which is no secret.
    pub token: String,
    /// The person or program that it was made for.
    pub name: String,
    /// Whether the token is a browser's, from a sign-in, and not an agent's.
    pub is_session: bool,
    /// The other end of the connection, which behind a proxy is the proxy.
    pub address: IpAddr,
}

/// Something that a caller may do beside reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Right {
    /// Spend the models' tokens.
    Ask,
    /// Say which results helped.
    Feedback,
    /// Start a refresh of what it sees.
    Refresh,
    /// Start a refresh that may delete.
    ForceRefresh,
    /// See and change the config.
    Configure,
    /// Make and revoke tokens, which for a person are their own.
    Tokens,
}

/// A local caller: the profile of this name, or the operator.
impl From<Option<&str>> for Caller {
    fn from(profile: Option<&str>) -> Self {
        Self { role: profile.map_or(Role::Operator, |name| Role::Profile(name.to_owned())), channel: Channel::Local }
    }
}

impl Caller {
    /// The name of its profile, if it has one.
    pub fn profile(&self) -> Option<&str> {
        if let Role::Profile(profile) | Role::Person { profile, .. } = &self.role { Some(profile) } else { None }
    }

    /// Its address, if it is a person.
    pub fn person(&self) -> Option<&str> {
        if let Role::Person { address, .. } = &self.role { Some(address) } else { None }
    }

    /// For a person, a caller with their profile alone.
    pub fn without_person(&self) -> Self {
        let role = self.profile().map_or(self.role.clone(), |profile| Role::Profile(profile.to_owned()));
        Self { role, channel: self.channel.clone() }
    }

    /// Whether it is the operator.
    pub fn is_operator(&self) -> bool {
        self.role == Role::Operator
    }

    /// What it may read.
    pub fn grant<'a>(&self, config: &'a Config) -> Result<&'a AccessFilter, Error> {
        config.filter(self.profile()).map_err(|mistake| match self.channel {
            Channel::Local => ErrorKind::UnknownProfile.because(mistake.to_string()),
            // The config's own message suggests the names of other profiles.
            _ => {
                ErrorKind::UnknownProfile.because("this caller's profile is no longer in the config; ask its operator")
            }
        })
    }

    /// Where in the config its grant stands.
    pub fn grant_name(&self) -> String {
        self.profile().map_or("datasourceAccess".to_owned(), |name| format!("profiles.{name}"))
    }

    /// Whether it has a right.
    pub fn may(&self, config: &Config, right: Right) -> bool {
        match (&self.role, &self.channel) {
            (Role::Operator, _) | (_, Channel::Local) => true,
            // An agent that could make tokens would outlast its own.
            (Role::Person { .. }, Channel::Http(bearer)) if right == Right::Tokens => bearer.is_session,
            (Role::DefaultAgent, _) => right == Right::Ask,
            (Role::Profile(name) | Role::Person { profile: name, .. }, _) => {
                config.rights.get(name).is_some_and(|rights| match right {
                    Right::Ask => rights.allow_ask,
                    Right::Feedback => rights.allow_feedback,
                    Right::Refresh => rights.allow_refresh,
                    Right::ForceRefresh | Right::Configure | Right::Tokens => false,
                })
            }
        }
    }

    /// Refuses unless it has a right.
    pub fn require(&self, config: &Config, right: Right) -> Result<(), Error> {
        if self.may(config, right) {
            return Ok(());
        }
        Err(ErrorKind::Forbidden.because(match right {
            Right::Ask => "this profile may not ask; its allowAsk is false",
            Right::Feedback => "this profile may not give feedback; that takes allowFeedback",
            Right::Refresh => "this profile may not start a refresh; that takes allowRefresh",
            Right::Tokens => "only the operator, and a person who has signed in on the page, may manage tokens",
            Right::Configure => "only the operator may see and change the config",
            Right::ForceRefresh => "only the operator may force a refresh; leave `force` out",
        }))
    }

    /// The most hits that one of its searches may ask for.
    pub fn max_top_k(&self, config: &Config) -> usize {
        match self.channel {
            Channel::Local => MAX_LOCAL_TOP_K,
            Channel::Stdio | Channel::Http(_) => config.server.max_top_k.min(MAX_LOCAL_TOP_K),
        }
    }

    /// The number of hits to find, or why it may not have the number that it `asked` for.
    pub fn top_k(&self, config: &Config, asked: Option<usize>, default: usize) -> Result<usize, Error> {
        let most = self.max_top_k(config);
        let top_k = asked.unwrap_or(default.min(most));
        if (1..=most).contains(&top_k) {
            return Ok(top_k);
        }
        let setting = if most < MAX_LOCAL_TOP_K { " (server.maxTopK)" } else { "" };
        Err(Error::argument("topK", format!("give a number from 1 to {most}{setting}")))
    }

    /// Notes in the audit log, if one is kept, what the caller is about to be given. If this fails, give nothing.
    pub fn audit<'a>(
        &self,
        config: &Config,
        action: &str,
        sources: impl IntoIterator<Item = &'a String>,
    ) -> Result<(), Error> {
        let (Channel::Http(bearer), true) = (&self.channel, config.server.audit_log) else { return Ok(()) };
        let Bearer { token, name, address, .. } = &**bearer;
        let sources = sources.into_iter().collect();
        let entry =
            Entry { name, person: self.person(), token, profile: self.profile(), address: *address, action, sources };
        audit::append(&audit::file(config), &entry).map_err(|error| {
            let cause = error.kind();
            ErrorKind::Unavailable
                .because(format!("the audit log cannot be written ({cause}), so nothing is given out"))
        })
    }
}
