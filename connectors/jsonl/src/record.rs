//! What one line says.

use std::collections::BTreeSet;

use autorag_sdk::{Document, Error, Member, Owner, Result, Role, Timestamp, content_id, json};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

const MAX_ID_BYTES: usize = 4 << 10;

/// A line that says what it is about, though the rest of it may be wrong.
pub enum Record {
    /// `readers` is the same for two lines with the same scopes and audiences.
    Document {
        id: String,
        readers: String,
        document: Result<Box<Document>>,
    },
    Audience(String, Result<Vec<Member>>),
}

impl Record {
    pub fn parse(line: &str) -> Result<Self> {
        let mut fields = Fields(json::parse(line).or_else(|error| json::parse(without_nan(line)).map_err(|_| error))?);
        if let Some(id) = fields.name("id")? {
            Ok(Self::Document {
                id: id.clone(),
                readers: fields.readers(),
                document: document(id, fields).map(Box::new),
            })
        } else if let Some(id) = fields.name("audience")?.filter(|_| fields.0.contains_key("members")) {
            Ok(Self::Audience(id, members(fields)))
        } else {
            Err(Error::invalid_data("it has neither `id`, nor `audience` and `members`"))
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Person {
    role: String,
    name: Option<String>,
    address: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a path such as \"projects/roof\", or a list of its names")]
enum Scope {
    Path(String),
    Names(Vec<String>),
}

fn document(id: String, mut fields: Fields) -> Result<Document> {
    // The host would refuse it too, but could not name its line.
    if id.len() > MAX_ID_BYTES {
        return Err(mistake("id", "it is over 4 KiB"));
    }
    let (title, text) = (fields.take::<String>("title")?, fields.take::<String>("text")?);
    let is_blank = title.is_none() && text.is_none();
    let title = title.filter(|title| !title.trim().is_empty()).unwrap_or_else(|| id.clone());
    let mut document = Document::new(id, title, text.unwrap_or_default())
        .created(fields.time("created")?)
        .updated(fields.time("updated")?)
        .labels(fields.names("labels")?);
    document.url = fields.take::<String>("url")?.filter(|url| !url.is_empty());
    document.authors = fields.names("authors")?;
    document.metadata = fields.take("metadata")?.unwrap_or_default();
    document.details.thread = fields.name("thread")?;
    document.details.audiences = fields.names("audiences")?;
    for scope in fields.list("scopes")? {
        document = match scope {
            Scope::Path(path) => document.scope(path.split('/').filter(|name| !name.is_empty())),
            Scope::Names(names) => document.scope(names),
        };
    }
    for Person { role, name, address } in fields.list("people")? {
        let role = match role.as_str() {
            "from" => Role::From,
            "to" => Role::To,
            "cc" => Role::Cc,
            "bcc" => Role::Bcc,
            "assignee" => Role::Assignee,
            "attendee" => Role::Attendee,
            _ => return Err(mistake("people", "a role is from, to, cc, bcc, assignee or attendee")),
        };
        document = document.person(role, name.as_deref(), address.as_deref());
    }
    fields.finish()?;
    if is_blank { Err(Error::invalid_data("it has neither `text` nor `title`")) } else { Ok(document) }
}

fn members(mut fields: Fields) -> Result<Vec<Member>> {
    let member = |text: String| match text.split_once(':') {
        None if text == "everyone" => Ok(Member::Everyone),
        None if Owner::One(text.clone()).check().is_ok() => Ok(Member::Address(text)),
        Some(("domain", domain)) => Ok(Member::Domain(domain.to_owned())),
        Some(("group", name)) => Ok(Member::Group(name.to_owned())),
        Some(("audience", id)) => Ok(Member::Audience(id.to_owned())),
        Some(("account", id)) => Ok(Member::Account(id.to_owned())),
        _ => Err(mistake("members", "expected an address, everyone, domain:…, group:…, audience:… or account:…")),
    };
    let members = fields.names("members")?;
    fields.finish()?;
    members.into_iter().map(member).collect()
}

/// The fields of a line that have not been read yet. `null` is the same as leaving one out.
struct Fields(Map<String, Value>);

impl Fields {
    /// A hash of the scopes and audiences as they are written, so that wrong values and names such as `scope` count too.
    fn readers(&self) -> String {
        let mut parts = BTreeSet::new();
        for (key, value) in self.0.iter().filter(|(_, value)| !value.is_null()) {
            if ["scope", "audience"].iter().any(|name| key.to_ascii_lowercase().starts_with(name)) {
                let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                parts.extend(items.iter().map(|item| format!("{key}: {item}")));
            }
        }
        content_id(parts)
    }

    fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>> {
        serde_json::from_value(self.0.remove(key).unwrap_or_default()).map_err(|error| mistake(key, error))
    }

    /// One item may stand without brackets, as PowerShell writes it.
    fn list<T: DeserializeOwned>(&mut self, key: &str) -> Result<Vec<T>> {
        let items = match self.take(key)? {
            Some(Value::Array(items)) => items,
            other => Vec::from_iter(other),
        };
        serde_json::from_value(items.into()).map_err(|error| mistake(key, error))
    }

    fn name(&mut self, key: &str) -> Result<Option<String>> {
        Ok(self.take(key)?.map(|value| name(key, value)).transpose()?.filter(|name| !name.is_empty()))
    }

    fn names(&mut self, key: &str) -> Result<Vec<String>> {
        self.list(key)?.into_iter().map(|value| name(key, value)).collect()
    }

    fn time(&mut self, key: &str) -> Result<Option<Timestamp>> {
        let time = match self.take::<Value>(key)? {
            None => return Ok(None),
            Some(Value::String(text)) if text.is_empty() => return Ok(None),
            Some(Value::String(text)) => Timestamp::parse(&text).or_else(|| autorag_dates::parse(&text)),
            // From 1973 on, seconds and milliseconds cannot be confused with each other or with 20260317.
            Some(other) => match other.as_f64() {
                Some(seconds @ 1e8..1e11) => Some(Timestamp::from_millis((seconds * 1000.0) as i64)),
                Some(millis @ 1e11..1e13) => Some(Timestamp::from_millis(millis as i64)),
                _ => None,
            },
        };
        time.map(Some).ok_or_else(|| mistake(key, "expected a time such as 2026-03-17T09:00:00Z"))
    }

    /// A mistyped `scopes` or `audiences` must not put a document where more people find it.
    fn finish(self) -> Result<()> {
        let unknown = self.0.keys().next();
        unknown
            .map_or(Ok(()), |key| Err(mistake(key, "there is no such field; correct it, or move it into `metadata`")))
    }
}

/// The line with `null` for each `NaN` and `Infinity`, which Python writes although they are not JSON.
fn without_nan(line: &str) -> String {
    let (mut mended, mut is_in_string) = (String::new(), false);
    for piece in line.split_inclusive('"') {
        if is_in_string {
            mended.push_str(piece);
        } else {
            mended += &piece.replace("-Infinity", "null").replace("Infinity", "null").replace("NaN", "null");
        }
        let backslashes = piece.bytes().rev().skip(1).take_while(|byte| *byte == b'\\').count();
        is_in_string ^= backslashes.is_multiple_of(2);
    }
    mended
}

/// Scripts often have a database's numbers for names.
fn name(key: &str, value: Value) -> Result<String> {
    match value {
        Value::String(name) => Ok(name),
        Value::Number(number) if !number.is_f64() => Ok(number.to_string()),
        _ => Err(mistake(key, "expected a string or a whole number")),
    }
}

fn mistake(key: &str, what: impl std::fmt::Display) -> Error {
    Error::invalid_data(format!("`{key}`: {what}"))
}
