//! Indexes the items of a JSON API that lists them in pages.

use autorag_sdk::{
    Connector, Document, Mode, Result, SyncRun, Timestamp, export_connector,
    http::{self, Request},
    list_all,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// The service's clock may be behind ours, so changes are asked for from a little earlier.
const OVERLAP_MILLIS: i64 = 15 * 60_000;

/// The `connector` object of the config. These comments are what `connector inspect` shows.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Config {
    /// The API's address, such as `https://api.example/v1`.
    base_url: String,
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
        // What is new comes first. The cursor is the time since which changes are asked for.
        let began = Timestamp::from_millis(Timestamp::now().millis() - OVERLAP_MILLIS);
        if let Some(since) = run.cursor::<Timestamp>()? {
            let changes = |page: Option<&String>| Ok(((), read_page(config, run, Some(since), page)?));
            http::pages_by_cursor(None, changes).try_for_each(|page| page.map(drop))?;
        }
        run.checkpoint(&began)?;

        // A list of changes leaves out deletions, so now and then the host asks for everything.
        if run.mode() != Mode::Incremental {
            list_all(
                run,
                |run, page| read_page(config, run, None, page),
                // An item that is edited meanwhile can push another past a page, so a missing one is asked for.
                |_, id| Request::get(http::join(&config.base_url, &format!("items/{id}"))).is_gone(),
            )?;
        }
        Ok(())
    }
}

/// Delivers one page, and answers with the next. The host adds the token, retries and waits out rate limits.
fn read_page(
    config: &Config,
    run: &mut SyncRun,
    since: Option<Timestamp>,
    page: Option<&String>,
) -> Result<Option<String>> {
    let request = Request::get(http::join(&config.base_url, "items"));
    let Page { items, next } = request.query_if("since", since).query_if("page", page).json()?;
    items.into_iter().for_each(|item| run.put(document(item)));
    Ok(next)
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
        host.set_now(Timestamp::parse("2026-03-02T09:15:00Z").unwrap());
        host.serve(move |_| Ok(Response::new(200, json!({"items": [item]}).to_string())));

        assert_eq!(host.refresh().added, 1);
        assert_eq!(host.documents()[0].placement.scopes, [["projects", "house"]]);
        assert_eq!(host.refresh().requests[0].url, "https://api.example/v1/items?since=2026-03-02T09%3A00%3A00Z");
    }
}
