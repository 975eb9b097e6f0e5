//! Who may read each file.
//!
//! A change of sharing need not reach the change log of anyone but the file's owner and those whom it affects. So the
//! log is trusted for the account's own files alone, and for an hour. All other files are listed each time.

mod permission;
mod survey;

use std::collections::BTreeMap;

use autorag_sdk::{Error, ErrorKind, Member, Membership, Result, Timestamp, content_id, http::Request, report};
use serde::{Deserialize, Serialize};

use self::{
    permission::{Limits, Permission, domain_of},
    survey::{Drive, Entry, Survey, User, all_pages_of, all_pages_of_each, elements},
};
use super::{
    account::is_denial,
    requests::{Requests, with_key},
};
use crate::config::Config;

const TRUST_IN_LOG_MILLIS: i64 = 3_600_000;
const SHORTCUT_TYPE: &str = "application/vnd.google-apps.shortcut";

#[derive(Serialize, Deserialize)]
struct Cursor {
    /// Changes with the login and with the shared drives that are indexed.
    identity: String,
    token: String,
    /// When everything is listed again. No log tells that a share has expired.
    valid_until: Timestamp,
}

struct Account<'a> {
    requests: Requests<'a>,
    address: String,
    drives: BTreeMap<String, Drive>,
    now: Timestamp,
}

/// The audience of a file, or of a folder in a shared drive.
pub fn audience(id: &str) -> String {
    format!("file:{id}")
}

pub fn audiences(config: &Config, cursor: Option<&str>) -> Result<Membership> {
    let account = Account::read(config)?;
    let mut survey = Survey::new(account.requests, &account.drives);
    if let Some(folder) = config.folder() {
        survey.list_folder(config, folder)?;
        return account.tell(&survey, None);
    }
    let drives = account.drives.keys().filter(|_| config.include_shared_drives);
    let identity = content_id(drives.chain([&account.address]));
    let cursor = cursor.and_then(|cursor| serde_json::from_str::<Cursor>(cursor).ok());
    if let Some(cursor) = cursor.filter(|cursor| cursor.identity == identity && account.now < cursor.valid_until)
        && let Some(token) = survey.read_changes(cursor.token.clone())?
    {
        survey.list_account(config, Some("not 'me' in owners"))?;
        // Only a whole answer takes the readers from files that a listing has left out.
        if !survey.has_gaps {
            let mut membership = account.tell(&survey, Some(Cursor { token, ..cursor }))?;
            membership.changes_only = true;
            return Ok(membership);
        }
    }
    // The token comes first, so that nothing that changes during the listing is missed.
    let token = account.requests.start_token(None)?;
    let valid_until = Timestamp::from_millis(account.now.millis() + TRUST_IN_LOG_MILLIS);
    let mut survey = Survey::new(account.requests, &account.drives);
    survey.list_account(config, None)?;
    account.tell(&survey, token.map(|token| Cursor { identity, token, valid_until }))
}

impl<'a> Account<'a> {
    fn read(config: &'a Config) -> Result<Self> {
        #[derive(Deserialize)]
        struct About {
            user: User,
        }
        let requests = Requests { base_url: &config.base_url, all_drives: true };
        let about: About = autorag_google::json(&requests.get("about").query("fields", "user(emailAddress)"))?;
        let no_address = || Error::invalid_data("the account has no address").reason("not-google");
        let address = about.user.email_address.ok_or_else(no_address)?;
        let request = requests.get("drives").query("pageSize", 100);
        let request = request.query("fields", "nextPageToken,drives(id,restrictions)");
        let drives: Option<Vec<Drive>> = match all_pages_of(&request, None) {
            // A token for single files cannot list drives, and their files are then not indexed.
            Err(error) if is_denial(&error) => None,
            pages => Some(elements(&pages?, "drives")?),
        };
        Ok(Self {
            requests: Requests { all_drives: drives.is_some(), ..requests },
            address,
            drives: drives.into_iter().flatten().map(|drive| (drive.id.clone(), drive)).collect(),
            now: Timestamp::now(),
        })
    }

    fn tell(&self, survey: &Survey, mut cursor: Option<Cursor>) -> Result<Membership> {
        let mut membership = Membership::default();
        let mut unknown = Vec::new();
        for entry in survey.entries.values() {
            if entry.mime_type == SHORTCUT_TYPE || entry.is_folder() && entry.drive_id.is_none() {
                continue;
            }
            if entry.trashed {
                membership.add(audience(&entry.id), []);
            } else if let Some(permissions) = &entry.permissions {
                membership.add(audience(&entry.id), self.readers(entry, permissions, &mut cursor));
            } else if let Some(parent) = sole_source(entry, survey) {
                membership.add(audience(&entry.id), [Member::Audience(audience(parent))]);
            } else {
                unknown.push(entry);
            }
        }
        let mut is_whole = !survey.has_gaps;
        let requests: Vec<Request> = unknown.iter().map(|entry| self.permissions_request(entry)).collect();
        for (entry, pages) in unknown.into_iter().zip(all_pages_of_each(&requests)) {
            let readers = match pages.and_then(|pages| elements(&pages, "permissions")) {
                Ok(permissions) => Ok(self.readers(entry, &permissions, &mut cursor)),
                Err(error) if error.kind == ErrorKind::Permission => {
                    report::ignored("sharing-hidden", 1);
                    Ok(self.with_owners(entry))
                }
                Err(error) => Err(error),
            };
            is_whole &= readers.is_ok();
            membership.add_or_deny(audience(&entry.id), readers, "sharing-unlisted")?;
        }
        report::unread("sharing-incomplete", survey.has_gaps.into());
        membership.cursor = cursor.filter(|_| is_whole).map(|cursor| serde_json::to_string(&cursor)).transpose()?;
        Ok(membership)
    }

    /// Also ends the cursor's validity with the first of these shares that expires.
    fn readers(&self, entry: &Entry, permissions: &[Permission], cursor: &mut Option<Cursor>) -> Vec<Member> {
        if let Some(cursor) = cursor {
            let ends = permissions.iter().filter_map(Permission::end).filter(|end| *end > self.now);
            cursor.valid_until = ends.fold(cursor.valid_until, Timestamp::min);
        }
        let limits = self.limits(entry);
        permissions.iter().filter_map(|permission| permission.member(limits, self.now)).collect()
    }

    fn limits(&self, entry: &Entry) -> Limits<'_> {
        let direct_only = entry.inherited_permissions_disabled == Some(true);
        let Some(drive) = &entry.drive_id else { return Limits { direct_only, ..Limits::default() } };
        let restrictions = self.drives.get(drive).and_then(|drive| drive.restrictions.as_ref());
        // Drive does not name a drive's domain, but an account that can read one that is closed to others is in it.
        // Only members are told the restrictions. A service account is in no domain, so what it reads is not closed.
        let domain = domain_of(&self.address);
        let is_closed = restrictions.map_or(!domain.ends_with(".gserviceaccount.com"), |it| it.domain_users_only);
        Limits {
            direct_only,
            drive_members_only: *drive != entry.id && restrictions.is_some_and(|it| it.drive_members_only),
            only_domain: Some(domain).filter(|_| is_closed),
        }
    }

    fn with_owners(&self, entry: &Entry) -> Vec<Member> {
        let owners = entry.owners.iter().filter_map(|owner| owner.email_address.clone());
        owners.chain([self.address.clone()]).map(Member::Address).collect()
    }

    fn permissions_request(&self, entry: &Entry) -> Request {
        with_key(self.requests.item(&entry.id, "/permissions"), &entry.id, entry.resource_key.as_deref())
            .query("supportsAllDrives", true)
            .query("pageSize", 100)
            .query("fields", "nextPageToken,permissions")
    }
}

/// The folder whose readers are exactly this item's, if a shared drive's listing says so in full.
fn sole_source<'e>(entry: &'e Entry, survey: &Survey) -> Option<&'e String> {
    let inherits =
        entry.has_augmented_permissions == Some(false) && entry.inherited_permissions_disabled == Some(false);
    let is_told = |id: &&String| survey.entries.get(*id).is_some_and(|parent| parent.drive_id == entry.drive_id);
    entry.parents.first().filter(|_| inherits && entry.drive_id.is_some()).filter(is_told)
}
