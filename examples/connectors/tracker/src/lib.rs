//! A ticket tracker: Basic authentication, the customer's own base URL, and a POST search that is paged in its body.

use autorag_sdk::{
    ConfigError, Connector, Document, Result, SyncRun, Timestamp, export_connector, html,
    http::{self, Request},
    list_all,
};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Config {
    /// The tracker's address, such as `https://tracker.example/support`.
    base_url: String,
    /// The account that the token belongs to.
    user: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tickets: Vec<Row>,
    next_page_token: Option<String>,
}

#[derive(Deserialize)]
struct Row {
    key: String,
    updated: String,
}

#[derive(Deserialize)]
struct Ticket {
    summary: String,
    description: String,
    reporter: String,
    status: String,
    comments: Vec<Comment>,
}

#[derive(Deserialize)]
struct Comment {
    author: String,
    body: String,
}

struct Tracker;

impl Connector for Tracker {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        if config.user.contains(':') {
            return Err(ConfigError::new("user", "give the name alone; the token goes in `tokenEnv`"));
        }
        Ok(())
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let read_page = |run: &mut SyncRun, token: Option<&String>| {
            let body = json!({"query": "order by key", "pageToken": token});
            let page: Page = Request::post_json(http::join(&config.base_url, "rest/search"), &body)?.json()?;
            run.fetch_changed(&page.tickets, |row| (row.key.clone(), row.updated.clone()), |row| fetch(config, row))?;
            Ok(page.next_page_token)
        };
        // A search may lag behind or stop early, so a ticket that it lacks is asked for.
        list_all(run, read_page, |_, key| Request::get(link(config, "rest/tickets", key)).is_gone())?;
        Ok(())
    }
}

fn link(config: &Config, path: &str, key: &str) -> String {
    http::join(&config.base_url, &format!("{path}/{}", http::encode(key)))
}

fn fetch(config: &Config, row: &Row) -> Result<Document> {
    let ticket: Ticket = Request::get(link(config, "rest/tickets", &row.key)).json()?;
    let mut text = html::to_text(&ticket.description);
    for comment in &ticket.comments {
        text += &format!("\n\n{}: {}", comment.author, html::to_text(&comment.body));
    }
    Ok(Document::new(&row.key, format!("{} {}", row.key, ticket.summary), text)
        .scope(["projects", row.key.split('-').next().unwrap_or_default()])
        .labels([ticket.status])
        .author(ticket.reporter)
        .url(link(config, "browse", &row.key))
        .updated(Timestamp::parse(&row.updated)))
}

export_connector!(Tracker);
