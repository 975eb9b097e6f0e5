//! A Drive with the traps of the real one: trash that is listed, tokens that `fields` hides, short and empty pages,
//! shared drives that need asking for, and a change log that names a folder and not what it holds.

use std::collections::BTreeMap;

use autorag_sdk::http::{Request, Response};
use serde_json::{Value, json};
use url::Url;

pub const FOLDER: &str = "application/vnd.google-apps.folder";
pub const ROOT: &str = "0Aroot";
const PAGE: usize = 3;

type Query = BTreeMap<String, String>;

#[derive(Default)]
pub struct Fake {
    pub files: BTreeMap<String, Value>,
    pub drives: BTreeMap<String, String>,
    /// Those of every shared drive.
    pub restrictions: Value,
    /// The permissions that only a request of their own gives.
    pub sharing: BTreeMap<String, Vec<Value>>,
    pub contents: BTreeMap<String, Vec<u8>>,
    /// Each change, as its log (a drive's id, or nothing) and its file.
    log: Vec<(Value, String)>,
    clock: u32,
    pub incomplete: bool,
}

pub fn refusal(status: u16, reason: &str) -> Response {
    let error = json!({"code": status, "message": "No.", "errors": [{"domain": "global", "reason": reason}]});
    Response::new(status, json!({ "error": error }).to_string())
}

impl Fake {
    /// Adds a file or folder whose name is its id.
    pub fn add(&mut self, id: &str, parent: &str, media_type: &str) {
        let file = json!({"id": id, "name": id, "mimeType": media_type, "ownedByMe": true, "version": "1"});
        self.files.insert(id.into(), file);
        self.write(id, &format!("text of {id}"));
        self.put_in(id, parent);
    }

    pub fn write(&mut self, id: &str, text: &str) {
        self.clock += 1;
        self.contents.insert(id.into(), text.into());
        self.set(id, "size", json!(text.len().to_string()));
        self.set(id, "modifiedTime", json!(format!("2026-03-02T10:00:00.{:03}Z", self.clock)));
    }

    pub fn put_in(&mut self, id: &str, parent: &str) {
        let drive = self.files.get(parent).map(|parent| parent["driveId"].clone());
        self.set(id, "parents", json!([parent]));
        self.set(id, "driveId", drive.unwrap_or(json!(self.drives.contains_key(parent).then_some(parent))));
    }

    pub fn set(&mut self, id: &str, key: &str, value: Value) {
        let file = self.files.get_mut(id).unwrap();
        if key == "driveId" && file[key] != value {
            self.log.push((file[key].clone(), id.into()));
        }
        file[key] = value;
        self.log.push((file["driveId"].clone(), id.into()));
    }

    pub fn delete(&mut self, id: &str) {
        let file = self.files.remove(id).unwrap();
        self.log.push((file["driveId"].clone(), id.into()));
    }

    pub fn answer(&self, request: &Request) -> Response {
        assert_eq!(request.method, "GET");
        let url = Url::parse(&request.url).unwrap();
        let query: Query = url.query_pairs().into_owned().collect();
        let path: Vec<&str> = url.path().strip_prefix("/drive/v3/").unwrap().split('/').collect();
        let visible = |id: &str| {
            self.files.get(id).filter(|file| file["driveId"].is_null() || query.contains_key("supportsAllDrives"))
        };
        let parent = query.get("q").and_then(|q| q.strip_suffix("' in parents")?.rsplit('\'').next());
        if let Some(id) = path.get(1).copied().or(parent)
            && let Some(key) = self.files.get(id).and_then(|file| file["resourceKey"].as_str())
            && !request.headers.contains(&("X-Goog-Drive-Resource-Keys".into(), format!("{id}/{key}")))
        {
            return refusal(404, "notFound");
        }
        let is_googles = |file: &Value| file["mimeType"].as_str().unwrap().contains("google-apps");
        let mut body = match path[..] {
            ["files"] => self.list(&query),
            ["files", "root"] => json!({"id": ROOT, "name": "내 드라이브", "mimeType": FOLDER}),
            ["files", id, "export"] if self.files.get(id).is_some_and(is_googles) => {
                return Response::new(200, [b"\xEF\xBB\xBF", &self.contents[id][..]].concat());
            }
            ["about"] => json!({"user": {"emailAddress": "me@acme.test"}}),
            ["files", id, "permissions"] => match self.sharing.get(id) {
                Some(permissions) => page("permissions", permissions.iter().cloned(), &query),
                None => return refusal(403, "insufficientFilePermissions"),
            },
            ["files", id] => match visible(id) {
                None => return refusal(404, "notFound"),
                Some(file) if !query.contains_key("alt") => self.shown(file),
                Some(file) if is_googles(file) => return refusal(403, "fileNotDownloadable"),
                Some(_) => return Response::new(200, self.contents[id].clone()),
            },
            ["changes", "startPageToken"] => json!({"startPageToken": self.log.len().to_string()}),
            ["changes"] => self.changes(&query),
            ["drives"] => {
                let drive = |(id, name)| json!({"id": id, "name": name, "restrictions": self.restrictions});
                page("drives", self.drives.iter().map(drive), &query)
            }
            _ => return refusal(404, "notFound"),
        };
        if let Some(fields) = query.get("fields") {
            body.as_object_mut().unwrap().retain(|key, _| fields.contains(key.as_str()));
        }
        Response::new(200, body.to_string())
    }

    fn shown(&self, file: &Value) -> Value {
        let mut shown = file.clone();
        shown["trashed"] = json!(self.is_trashed(file));
        shown.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        shown
    }

    fn is_trashed(&self, file: &Value) -> bool {
        let parent = file["parents"][0].as_str().and_then(|id| self.files.get(id));
        file["trashed"] == true || parent.is_some_and(|parent| self.is_trashed(parent))
    }

    fn list(&self, query: &Query) -> Value {
        let conditions: Vec<&str> = query.get("q").iter().flat_map(|q| q.split(" and ")).collect();
        let fits = |file: &Value, condition: &str| match condition.split('\'').collect::<Vec<_>>()[..] {
            ["trashed = false"] => !self.is_trashed(file),
            ["not ", "me", " in owners"] => file["ownedByMe"] != true,
            ["mimeType = ", media_type, ""] => file["mimeType"] == media_type,
            ["", parent, " in parents"] => file["parents"][0] == parent,
            _ => panic!("Drive does not know {condition}"),
        };
        // The account's listing has of shared drives what is shared with it, and lacks what it has not opened.
        let is_by_parent = conditions.iter().any(|condition| condition.ends_with("in parents"));
        let is_shared = |file: &Value| {
            let is_known = is_by_parent || file["sharedWithMeTime"].is_string();
            is_known && !query.contains_key("driveId") && query["includeItemsFromAllDrives"] == "true"
        };
        let files = self.files.values().filter(|file| is_asked_for(&file["driveId"], query) || is_shared(file));
        let files = files.filter(|file| is_by_parent || file["unopened"] != true);
        let files = files.filter(|file| conditions.iter().all(|condition| fits(file, condition)));
        let mut body = page("files", files.map(|file| self.shown(file)), query);
        body["incompleteSearch"] = json!(self.incomplete);
        body
    }

    fn changes(&self, query: &Query) -> Value {
        let start: usize = query["pageToken"].parse().unwrap();
        let end = self.log.len().min(start + 4 * PAGE);
        let entries = self.log[start..end].iter().filter(|(drive, _)| is_asked_for(drive, query));
        let changes = entries.map(|(drive, id)| match self.files.get(id).filter(|file| file["driveId"] == *drive) {
            Some(file) => json!({"fileId": id, "removed": false, "file": self.shown(file)}),
            None => json!({"fileId": id, "removed": true}),
        });
        let changes: Vec<Value> = changes.chain([json!({"changeType": "drive", "driveId": "any"})]).collect();
        let key = if end < self.log.len() { "nextPageToken" } else { "newStartPageToken" };
        json!({"changes": changes, key: end.to_string()})
    }
}

fn is_asked_for(drive: &Value, query: &Query) -> bool {
    let flags = ["supportsAllDrives", "includeItemsFromAllDrives"];
    let all_drives = flags.iter().all(|flag| query.get(*flag).is_some_and(|value| value == "true"));
    *drive == json!(query.get("driveId")) && (drive.is_null() || all_drives)
}

/// The second page is always empty.
fn page(key: &str, entries: impl Iterator<Item = Value>, query: &Query) -> Value {
    let start = match query.get("pageToken").map(String::as_str) {
        Some("empty") => return json!({key: [], "nextPageToken": PAGE.to_string()}),
        token => token.map_or(0, |token| token.parse().unwrap()),
    };
    let rest: Vec<Value> = entries.skip(start).collect();
    let mut body = json!({key: rest[..rest.len().min(PAGE)]});
    if rest.len() > PAGE {
        body["nextPageToken"] = json!(if start == 0 { "empty".to_owned() } else { (start + PAGE).to_string() });
    }
    body
}
