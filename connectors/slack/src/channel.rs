//! A conversation of the workspace: a channel or a direct chat.

use autorag_chat::Channel;
use autorag_sdk::{Partition, Result, SyncRun, http};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    json::{list, string},
    names::Directory,
};

/// Who can read a conversation, which decides its scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Public,
    Private,
    Direct,
    GroupDirect,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChannelInfo {
    pub id: String,
    pub name: String,
    pub kind: Kind,
}

impl ChannelInfo {
    /// Reads an element of `conversations.list` or of an export's list of `listed_as`, unless it has no id.
    pub fn read(channel: &Value, listed_as: Kind, directory: &Directory) -> Option<Self> {
        let id = string(&channel["id"])?;
        // An id's first letter does not tell: a channel that is made private keeps its `C`.
        let kind = match listed_as {
            _ if channel["is_im"] == true => Kind::Direct,
            _ if channel["is_mpim"] == true => Kind::GroupDirect,
            Kind::Public if channel["is_private"] == true || channel["is_group"] == true => Kind::Private,
            kind => kind,
        };
        let name = string(&channel["name"]).map_or_else(|| people(channel, directory), str::to_owned);
        Some(Self { id: id.to_owned(), name: if name.is_empty() { id.to_owned() } else { name }, kind })
    }

    pub fn partition(&self) -> Partition {
        Partition::new(&self.id).name(self.title())
    }

    /// The builder of its documents. Stored documents are first moved to follow any rename.
    pub fn open(&self, run: &mut SyncRun, workspace_url: Option<&str>) -> Result<Channel> {
        let scope = match self.kind {
            Kind::Public => "channels",
            Kind::Private => "private-channels",
            Kind::Direct | Kind::GroupDirect => "dms",
        };
        let workspace = workspace_url.unwrap_or("https://slack.com");
        let archive = http::join(workspace, &format!("archives/{}", http::encode(&self.id)));
        let name = self.name.clone();
        let audience = audience(&self.id);
        let mut channel =
            Channel::new(scope, &self.id, &self.name).title(self.title()).decorate(move |document, first| {
                let user = document.authors.first().cloned();
                document
                    .audience(&audience)
                    .url(format!("{archive}/p{}", first.id.replace('.', "")))
                    .metadata("channel", name.as_str())
                    .metadata("ts", first.id.as_str())
                    .metadata("user", user)
            });
        channel.follow_renames(run)?;
        Ok(channel)
    }

    pub fn title(&self) -> String {
        match (self.kind, self.name.strip_prefix("mpdm-").and_then(|rest| rest.rsplit_once('-'))) {
            (Kind::Public | Kind::Private, _) => format!("#{}", self.name),
            (Kind::GroupDirect, Some((handles, _))) => format!("@{}", handles.replace("--", ", @")),
            (Kind::Direct | Kind::GroupDirect, _) => format!("@{}", self.name),
        }
    }
}

/// The audience of a conversation's documents. It stays the same when the channel is renamed or made private.
pub fn audience(id: &str) -> String {
    format!("channel:{id}")
}

/// A direct chat has no name. The API gives the other person, and an export both.
fn people(channel: &Value, directory: &Directory) -> String {
    let other = string(&channel["user"]).map(|user| vec![user]);
    let ids = other.unwrap_or_else(|| list(&channel["members"]).iter().filter_map(string).collect());
    let mut names: Vec<&str> = ids.into_iter().map(|id| directory.users.get(id).map_or(id, String::as_str)).collect();
    names.sort_unstable();
    names.dedup();
    names.join(", ")
}
