//! Who may read each repository. GitHub vouches for no address here, so people are told by their accounts.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Member, Membership, Result, report};
use serde::Deserialize;

use crate::{
    api::{self, Api, Page},
    config::Config,
    plan,
    repository::Repository,
};

/// The repositories of the last answer by id, each with the ETag of its collaborators if they are one page.
type Cursor = BTreeMap<u64, Option<String>>;

/// With this many the cursor stays below its limit, unless there are thousands of repositories.
const MAX_ETAGS: usize = 500;
const MAX_CURSOR_BYTES: usize = 64 << 10;

#[derive(Deserialize)]
struct User {
    id: u64,
    login: String,
    #[serde(rename = "type")]
    kind: String,
    /// A collaborator's.
    permissions: Option<Permissions>,
}

#[derive(Deserialize)]
struct Permissions {
    pull: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Server {
    GitHubCom,
    /// Enterprise Server, whose public repositories may be closed to those without an account.
    Enterprise,
    /// GHE.com, or whatever is behind a proxy.
    Other,
}

pub fn audiences(config: &Config, cursor: Option<&str>) -> Result<Membership> {
    let (api, server) = (Api::new(config), Server::of(config));
    let earlier: Option<Cursor> = cursor.and_then(|cursor| serde_json::from_str(cursor).ok());
    let mut membership = Membership::default();
    membership.changes_only = earlier.is_some();
    let mut earlier = earlier.unwrap_or_default();
    let (mut next, mut organizations) = (Cursor::new(), BTreeSet::new());

    for repository in list_repositories(&api, config)?.into_values() {
        let etag = earlier.remove(&repository.id).flatten();
        let is_public =
            repository.private == Some(false) && repository.visibility.as_deref().is_none_or(|it| it == "public");
        if is_public && server == Server::GitHubCom {
            membership.add(Repository::audience(repository.id), [Member::Everyone]);
            next.insert(repository.id, None);
            continue;
        }
        let collaborators = format!("collaborators:{}", repository.id);
        let etag = match list_collaborators(&api, &repository, etag.as_deref()) {
            Ok(None) => etag,
            Ok(Some((members, etag))) => {
                membership.add(&collaborators, members);
                etag
            }
            Err(error) => {
                membership.add_or_deny(&collaborators, Err(error), "collaborators")?;
                None
            }
        };
        next.insert(repository.id, etag.filter(|_| next.len() < MAX_ETAGS));
        let mut readers = vec![Member::Audience(collaborators)];
        let is_internal = repository.visibility.as_deref() == Some("internal");
        if (is_public || is_internal) && server != Server::Other {
            let owner = repository.full_name.split('/').next().unwrap_or_default();
            let organization = format!("organization:{owner}");
            if organizations.insert(organization.clone()) {
                membership.add_or_deny(&organization, list_members(&api, owner, server), "members")?;
            }
            readers.push(Member::Audience(organization));
        }
        membership.add(Repository::audience(repository.id), readers);
    }
    earlier.into_keys().for_each(|id| membership.add(Repository::audience(id), []));
    membership.cursor = Some(serde_json::to_string(&next)?).filter(|cursor| cursor.len() <= MAX_CURSOR_BYTES);
    Ok(membership)
}

impl Server {
    fn of(config: &Config) -> Self {
        match config.base_url.trim_end_matches('/') {
            "https://api.github.com" => Self::GitHubCom,
            url if url.ends_with("/api/v3") => Self::Enterprise,
            _ => Self::Other,
        }
    }
}

/// An entry of `repos` that cannot be looked up is counted, and its repositories have no readers.
fn list_repositories(api: &Api, config: &Config) -> Result<BTreeMap<u64, Repository>> {
    let (exclusions, mut repositories) = (config.exclusions()?, BTreeMap::new());
    for selector in config.selectors()? {
        match plan::look_up(api, &selector, |api, path| api::json(&api.get(&api.url(path))?)) {
            Ok(mut found) => {
                found.retain(|it| !plan::is_excluded(&exclusions, &it.full_name));
                found.retain(|it| !plan::is_unwanted_kind(config, &selector, it));
                repositories.extend(found.into_iter().map(|repository| (repository.id, repository)));
            }
            Err(error) if api::is_fatal(&error) => return Err(error),
            Err(error) => report::failed(&selector.key(), &error),
        }
    }
    Ok(repositories)
}

/// The readers and their ETag, or `None` if they have not changed. The list includes teams and the organization's owners.
fn list_collaborators(
    api: &Api,
    repository: &Repository,
    etag: Option<&str>,
) -> Result<Option<(Vec<Member>, Option<String>)>> {
    let url = api.list_url(&format!("{}/collaborators", repository.path()));
    let Some(first) = api.get_if_changed(&url, etag)? else { return Ok(None) };
    let is_one_page = Page::<User>::read(&first)?.is_whole_list(&first);
    let etag = api::etag(&first).filter(|_| is_one_page);
    let users: Vec<User> = api.rest_of_list(first)?;
    let readers = users.into_iter().filter(|user| user.permissions.as_ref().is_some_and(|may| may.pull));
    Ok(Some((accounts(readers), etag)))
}

/// The members of an organization who may read its internal repositories. A user's account has none.
fn list_members(api: &Api, owner: &str, server: Server) -> Result<Vec<Member>> {
    let first = match api.get(&api.list_url(&format!("orgs/{owner}/members"))) {
        Err(error) if api::has_status(&error, 404) => return Ok(Vec::new()),
        first => first?,
    };
    // A managed user, whose login has an underscore, may be a guest collaborator, and no list tells.
    let may_be_a_guest = |user: &User| server != Server::Enterprise && user.login.contains('_');
    Ok(accounts(api.rest_of_list(first)?.into_iter().filter(|user| !may_be_a_guest(user))))
}

fn accounts(users: impl Iterator<Item = User>) -> Vec<Member> {
    let people = users.filter(|user| user.kind == "User");
    people.flat_map(|user| [format!("id:{}", user.id), user.login]).map(Member::Account).collect()
}
