//! Finds an account's calendars (RFC 4791 and 6764), and fetches the objects that have changed in each.

use std::collections::{BTreeMap, HashMap};

use autorag_sdk::{Error, ErrorKind, Partition, Plan, Result, content_id, http::Request, report};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    Source,
    dav::{self, Resource},
    mirror::{Mirror, named_placement},
};

const OF_A_CALENDAR: &str = "<resourcetype/><displayname/><sync-token/><s:getctag/>";
const OBJECTS_PER_REQUEST: usize = 100;

/// One calendar on a server.
#[derive(Serialize, Deserialize)]
pub struct Collection {
    url: String,
    name: String,
    /// These change whenever an object in it does. A server need not have either.
    tags: Vec<(String, String)>,
}

pub fn plan(urls: &[Url], known: &[String]) -> Result<Plan> {
    let (mut partitions, mut homes, mut failures) = (BTreeMap::new(), Vec::new(), Vec::new());
    for (index, url) in urls.iter().enumerate() {
        match discover(url, &mut homes) {
            Ok(calendars) => {
                for calendar in calendars {
                    partitions
                        .insert(dav::key(&calendar.url), partition(&calendar)?.config_key(format!("urls[{index}]")));
                }
            }
            Err(error) if error.stops_the_sync() || urls.len() == 1 => return Err(error),
            Err(error) => failures.push((index, error)),
        }
    }
    if partitions.is_empty() && known.is_empty() && failures.is_empty() {
        return Err(Error::new(ErrorKind::NotFound, "the account has no calendar").reason("no-calendar"));
    }
    failures.iter().for_each(|(index, error)| report::failed(&format!("urls[{index}]"), error));
    let mut gone = Vec::new();
    for id in known.iter().filter(|_| failures.is_empty()) {
        let is_gone = match Url::parse(id).map(|url| (dav::key(&url), url)) {
            Ok((key, _)) if partitions.get(&key).is_some_and(|listed| listed.id == *id) => false,
            // A calendar that is no longer listed may only be out of reach, so the server has to say that it is gone.
            Ok((key, url)) if !partitions.contains_key(&key) && homes.iter().any(|home| key.starts_with(home)) => {
                match dav::find(&url, 0, "<resourcetype/>") {
                    Err(error) if error.stops_the_sync() => return Err(error),
                    Err(error) => error.kind == ErrorKind::NotFound,
                    Ok(found) => found.iter().any(|resource| resource.is("deleted-calendar")),
                }
            }
            _ => true,
        };
        if is_gone {
            gone.push(id);
        }
    }
    Ok(Plan::new(partitions.into_values()).gone(gone))
}

fn partition(calendar: &Resource) -> Result<Partition> {
    let name = calendar.text("displayname").map_or_else(|| last_name(&calendar.url), str::to_owned);
    let tag = |property: &str| Some((property.to_owned(), calendar.text(property)?.to_owned()));
    let mut tags = Vec::from_iter(["getctag", "sync-token"].into_iter().filter_map(tag));
    // Neither need change with the name.
    if !tags.is_empty() {
        tags.push(("name".to_owned(), name.clone()));
    }
    let url = calendar.url.to_string();
    Partition::new(&url).name(&name).data(&Source::CalDav(Collection { url, name, tags }))
}

fn last_name(url: &Url) -> String {
    dav::key(url).rsplit('/').next().unwrap_or_default().to_owned()
}

/// The calendar at an address, or else all of the account's. It adds the folders that it lists to `homes`.
fn discover(url: &Url, homes: &mut Vec<String>) -> Result<Vec<Resource>> {
    let mut found = match entry_point(url) {
        // A server's front page often knows nothing of CalDAV.
        Err(error) if url.path() == "/" && !error.stops_the_sync() => {
            let answer = entry_point(&url.join("/.well-known/caldav")?);
            answer.map_err(|second| if second.stops_the_sync() { second } else { error })?
        }
        answer => answer?,
    };
    if found.is("calendar") {
        return Ok(vec![found]);
    }
    // These lead to the account too, though the address means only the one.
    if ["deleted-calendar", "subscribed", "addressbook"].iter().any(|kind| found.is(kind)) {
        return Err(dav::not_caldav("the address is a deleted calendar, a subscription or an address book"));
    }
    if found.values("calendar-home-set").is_empty() {
        found = entry_point(&link(found.text("current-user-principal").unwrap_or_default(), url)?)?;
    }
    if found.values("calendar-home-set").is_empty() {
        return Err(dav::not_caldav("the account has no calendar-home-set"));
    }
    let mut calendars = Vec::new();
    for home in found.values("calendar-home-set") {
        let home = link(home, url)?;
        calendars.extend(dav::find(&home, 1, OF_A_CALENDAR)?.into_iter().filter(|resource| resource.is("calendar")));
        homes.push(format!("{}/", dav::key(&home)));
    }
    Ok(calendars)
}

/// A resource that is a calendar, or leads to some.
fn entry_point(url: &Url) -> Result<Resource> {
    let properties = format!("{OF_A_CALENDAR}<current-user-principal/><c:calendar-home-set/>");
    let found =
        dav::find(url, 0, &properties)?.into_iter().next().ok_or_else(|| dav::not_caldav("the answer is empty"))?;
    // A server that takes a wrong login for none would show less than there is.
    if found.text("current-user-principal") == Some("unauthenticated") {
        return Err(Error::new(ErrorKind::Auth, "the server did not take the login").reason("caldav-login"));
    }
    if found.is("calendar") || found.text("calendar-home-set").or(found.text("current-user-principal")).is_some() {
        Ok(found)
    } else {
        Err(dav::not_caldav("the answer names no calendar and no account"))
    }
}

fn link(target: &str, configured: &Url) -> Result<Url> {
    let target = Url::parse(target).map_err(|_| dav::not_caldav("a link is no address"))?;
    if target.origin() != configured.origin() {
        return Err(Error::new(ErrorKind::Permission, format!("the calendars are at {target}")).reason("other-origin"));
    }
    Ok(target)
}

pub fn sync(mut mirror: Mirror<'_>, collection: &Collection) -> Result<()> {
    if !collection.tags.is_empty() && collection.tags == mirror.last_tags()? {
        return mirror.end_unchanged();
    }
    let url = Url::parse(&collection.url)?;
    let placement = named_placement(&collection.name, &last_name(&url))?;
    let listing = dav::find(&url, 1, "<resourcetype/><getetag/>")?;
    mirror.begin()?;
    let mut changed = Vec::new();
    for object in listing.iter().filter(|object| !object.is("collection") && object.status != Some(404)) {
        let etag = object.text("getetag");
        let (key, version) = (dav::key(&object.url), content_id([etag.unwrap_or_default(), &collection.name]));
        if etag.is_none() || !mirror.keep_if_current(&key, &version)? {
            changed.push((&object.url, key, version));
        }
    }
    for (done, batch) in changed.chunks(OBJECTS_PER_REQUEST).enumerate() {
        report::progress((done * OBJECTS_PER_REQUEST) as u64, Some(changed.len() as u64));
        let objects: Option<HashMap<String, Resource>> = match dav::get_all(&url, batch.iter().map(|(url, ..)| *url)) {
            Ok(objects) => Some(objects.into_iter().map(|object| (dav::key(&object.url), object)).collect()),
            Err(error) if error.stops_the_sync() => return Err(error),
            // One event can spoil the whole answer, by a control character or its size, so each is fetched alone.
            Err(_) => None,
        };
        for (url, key, version) in batch {
            let bytes = match &objects {
                Some(objects) => {
                    let data = objects.get(key).and_then(|object| object.text("calendar-data"));
                    data.map(Vec::from).ok_or_else(|| Error::invalid_data("it has no calendar-data").reason("withheld"))
                }
                None => Request::get(url.as_str()).send()?.success().map(|response| response.body),
            };
            match bytes {
                Ok(bytes) => mirror.read(key, version, &bytes, |_| Ok(placement.clone()))?,
                Err(error) if error.stops_the_sync() => return Err(error),
                Err(error) => mirror.fail(key, &error),
            }
        }
    }
    mirror.delete_the_rest();
    mirror.end(collection.tags.clone())
}
