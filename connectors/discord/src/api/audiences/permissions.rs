//! What a member may do in a channel, as Discord's documentation computes it.

use autorag_sdk::Timestamp;
use serde::{Deserialize, Deserializer, de};

use crate::{
    api::model::{STAGE, VOICE},
    snowflake::Snowflake,
};

const ADMINISTRATOR: u128 = 1 << 3;
const VIEW_CHANNEL: u128 = 1 << 10;
const READ_MESSAGE_HISTORY: u128 = 1 << 16;
const CONNECT: u128 = 1 << 20;
const MANAGE_THREADS: u128 = 1 << 34;
const READ: u128 = VIEW_CHANNEL | READ_MESSAGE_HISTORY;

const FOR_ROLE: u8 = 0;
const FOR_MEMBER: u8 = 1;

/// A member's flag: invited to one voice channel, and not to the server.
const IS_GUEST: u64 = 1 << 4;

#[derive(Deserialize)]
pub struct Guild {
    /// Also the id of the role `@everyone`.
    id: Snowflake,
    owner_id: Snowflake,
    roles: Vec<Role>,
}

#[derive(Deserialize)]
struct Role {
    id: Snowflake,
    #[serde(deserialize_with = "bits")]
    permissions: u128,
}

#[derive(Deserialize)]
pub struct GuildChannel {
    pub id: Snowflake,
    #[serde(rename = "type")]
    pub kind: u64,
    /// Required, since a channel whose overwrites are not told may be closed to anyone.
    permission_overwrites: Vec<Overwrite>,
}

#[derive(Deserialize)]
struct Overwrite {
    id: Snowflake,
    #[serde(rename = "type")]
    kind: u8,
    #[serde(deserialize_with = "bits")]
    allow: u128,
    #[serde(deserialize_with = "bits")]
    deny: u128,
}

#[derive(Deserialize)]
pub struct GuildMember {
    pub user: User,
    roles: Vec<Snowflake>,
    /// They have yet to accept the server's rules.
    #[serde(default)]
    pending: bool,
    #[serde(default)]
    flags: u64,
    communication_disabled_until: Option<String>,
}

#[derive(Deserialize)]
pub struct User {
    pub id: Snowflake,
    #[serde(default)]
    bot: bool,
}

/// All that decides a member's permissions. Most members share theirs with many others.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Standing {
    roles: Vec<Snowflake>,
    is_timed_out: bool,
    /// Set for the owner, and for a member whom an overwrite names.
    user: Option<Snowflake>,
}

impl GuildMember {
    /// `None` for one who is to read nothing.
    pub fn standing(&self, is_singled_out: bool, now: Timestamp) -> Option<Standing> {
        if self.user.bot || self.pending || self.flags & IS_GUEST != 0 {
            return None;
        }
        let mut roles = self.roles.clone();
        roles.sort();
        let timeout = self.communication_disabled_until.as_deref();
        let is_timed_out = timeout.is_some_and(|until| Timestamp::parse(until).is_none_or(|until| now < until));
        Some(Standing { roles, is_timed_out, user: Some(self.user.id).filter(|_| is_singled_out) })
    }
}

impl Guild {
    /// The users whose permissions their roles alone do not decide.
    pub fn singled_out(&self, channels: &[GuildChannel]) -> impl Iterator<Item = Snowflake> {
        let overwrites = channels.iter().flat_map(|channel| &channel.permission_overwrites);
        overwrites.filter(|it| it.kind == FOR_MEMBER).map(|it| it.id).chain([self.owner_id])
    }

    pub fn may_read(&self, standing: &Standing, channel: &GuildChannel) -> bool {
        let needed = if matches!(channel.kind, VOICE | STAGE) { READ | CONNECT } else { READ };
        self.permissions(standing, channel) & needed == needed
    }

    pub fn may_manage_threads(&self, standing: &Standing, channel: &GuildChannel) -> bool {
        self.permissions(standing, channel) & MANAGE_THREADS != 0
    }

    fn permissions(&self, standing: &Standing, channel: &GuildChannel) -> u128 {
        let has_role = |id: Snowflake| id != self.id && standing.roles.contains(&id);
        let roles = self.roles.iter().filter(|role| role.id == self.id || has_role(role.id));
        let mut permissions = roles.fold(0, |all, role| all | role.permissions);
        if standing.user == Some(self.owner_id) || permissions & ADMINISTRATOR != 0 {
            return u128::MAX;
        }
        if channel.permission_overwrites.iter().any(|it| !matches!(it.kind, FOR_ROLE | FOR_MEMBER)) {
            return 0;
        }
        let layers: [&dyn Fn(&Overwrite) -> bool; 3] =
            [&|it| it.kind == FOR_ROLE && it.id == self.id, &|it| it.kind == FOR_ROLE && has_role(it.id), &|it| {
                it.kind == FOR_MEMBER && Some(it.id) == standing.user
            }];
        for applies in layers {
            let overwrites = channel.permission_overwrites.iter().filter(|it| applies(it));
            let (allow, deny) = overwrites.fold((0, 0), |(allow, deny), it| (allow | it.allow, deny | it.deny));
            permissions = permissions & !deny | allow;
        }
        if standing.is_timed_out { permissions & READ } else { permissions }
    }
}

/// Permissions travel as a decimal string, which may outgrow 64 bits.
fn bits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u128, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
}
