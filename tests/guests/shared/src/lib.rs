//! A source with permissions, which a test writes as two files: `documents.jsonl` and `members.json`.

use std::collections::BTreeMap;

use autorag_sdk::{Connector, Document, Error, Member, Membership, Result, SyncRun, TimeRange, Timestamp, files};
use schemars::JsonSchema;
use serde::Deserialize;

struct Shared;

#[derive(Deserialize, JsonSchema)]
struct Config {
    /// The folder with the two files.
    folder: String,
}

#[derive(Deserialize)]
struct Line {
    id: String,
    title: String,
    text: String,
    #[serde(default)]
    scope: Vec<String>,
    #[serde(default)]
    day: i64,
    audiences: Vec<String>,
}

impl Connector for Shared {
    type Config = Config;

    const MANIFEST: &str = r#"{
        "name": "shared", "version": "1", "description": "Shared notes.", "tags": ["shared"],
        "permissions": {"concealedScopes": ["paths"]},
        "content": {"stableScopes": true, "cleanState": true}, "needs": {"files": [{"config": "folder"}]}
    }"#;

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        run.begin_listing(TimeRange::ALL);
        for line in files::read_to_string(&files::join(&config.folder, "documents.jsonl"))?.lines() {
            let Line { id, title, text, scope, day, audiences } = serde_json::from_str(line)?;
            let mut document = Document::new(id, title, text).scope(scope);
            document.created = Some(Timestamp::from_millis(day * 86_400_000));
            run.put(audiences.into_iter().fold(document, Document::audience));
        }
        run.end_listing();
        Ok(())
    }

    /// A member is `KIND:NAME`. One of an unknown kind fails the call halfway.
    fn audiences(config: &Config, _cursor: Option<&str>) -> Result<Membership> {
        let written: BTreeMap<String, Vec<String>> =
            serde_json::from_slice(&files::read(&files::join(&config.folder, "members.json"))?)?;
        let member = |written: &String| match written.split_once(':').unwrap_or((written, "")) {
            ("address", name) => Ok(Member::Address(name.into())),
            ("account", name) => Ok(Member::Account(name.into())),
            ("domain", name) => Ok(Member::Domain(name.into())),
            ("group", name) => Ok(Member::Group(name.into())),
            ("audience", name) => Ok(Member::Audience(name.into())),
            ("everyone", _) => Ok(Member::Everyone),
            _ => Err(Error::invalid_data("the list is cut off")),
        };
        let mut membership = Membership::default();
        for (id, members) in written {
            membership.add(id, members.iter().map(member).collect::<Result<Vec<_>>>()?);
        }
        Ok(membership)
    }
}

autorag_sdk::export_connector!(Shared);
