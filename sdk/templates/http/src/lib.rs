//! Indexes the items of a JSON API that lists them in pages, the oldest change first.

use autorag_sdk::{
    Connector, Document, Mode, Result, SyncRun, TimeRange, Timestamp, export_connector,
    http::{self, Request},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The `connector` object of the config. These comments are what `connector inspect` shows.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Config {
    /// The API's address, such as `https://api.example/v1`.
    base_url: String,
}

/// Where the next sync starts. Raise `dataVersion` in the manifest when this type changes.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// Only what has changed since then is asked for. Without it, everything is listed.
    since: Option<Timestamp>,
    /// The next page, while a pass is under way.
    page: Option<String>,
    /// The latest change seen, which becomes `since` when the pass ends.
    newest: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Page {
    items: Vec<Item>,
    next: Option<String>,
}

#[derive(Deserialize)]
struct Item {
    id: u64,
    project: String,
    title: String,
    body: String,
    updated: String,
}

struct Source;

impl Connector for Source {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let mut cursor: Cursor = run.cursor()?.unwrap_or_default();
        // A list of changes leaves out deletions, so now and then the host asks for everything.
        if run.mode() != Mode::Incremental && cursor.since.is_some() {
            cursor = Cursor::default();
        }
        // What a listing does not mention is deleted at its end. One that was cut off is still open.
        let since = cursor.since;
        if since.is_none() && cursor.page.is_none() {
            run.begin_listing(TimeRange::ALL);
        }

        // The host adds the token, retries and waits out rate limits.
        let pages = http::pages_by_cursor(cursor.page.clone(), |page| {
            let request = Request::get(http::join(&config.base_url, "items"));
            let Page { items, next } = request.query_if("since", since).query_if("page", page).json()?;
            Ok((items, next))
        });
        for page in pages {
            let (items, next) = page?;
            for document in items.into_iter().map(document) {
                cursor.newest = cursor.newest.max(document.updated);
                run.put(document);
            }
            if next.is_some() {
                cursor.page = next;
                run.checkpoint(&cursor)?;
            }
        }

        if since.is_none() {
            run.end_listing();
        }
        run.checkpoint(&Cursor { since: cursor.newest, page: None, newest: cursor.newest })
    }
}

fn document(item: Item) -> Document {
    Document::new(item.id.to_string(), item.title, item.body)
        .scope(["projects", &item.project])
        .updated(Timestamp::parse(&item.updated))
}

export_connector!(Source);

#[cfg(test)]
mod tests {
    use autorag_sdk::{http::Response, testing::Host};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_second_sync_asks_only_for_changes() {
        let item = json!({"id": 1, "project": "house", "title": "Roof", "body": "", "updated": "2026-03-02T09:00:00Z"});
        let mut host = Host::<Source>::new(json!({"baseUrl": "https://api.example/v1"}));
        host.serve(move |_| Ok(Response::new(200, json!({"items": [item]}).to_string())));

        assert_eq!(host.refresh().added, 1);
        assert_eq!(host.documents()[0].placement.scopes, [["projects", "house"]]);
        assert_eq!(host.refresh().requests[0].url, "https://api.example/v1/items?since=2026-03-02T09%3A00%3A00Z");
    }
}
