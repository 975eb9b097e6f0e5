//! Reads the API of the HTTP template's fixtures, with the one fault that its config names.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    hint::black_box,
};

use autorag_sdk::{
    ConfigError, Connector, Document, Error, Member, Membership, Mode, Result, SyncRun, TimeRange,
    command::Command,
    export_connector, files,
    http::{self, Request},
    list_all, report,
};
use serde::Deserialize;

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Config {
    base_url: String,
    #[serde(default)]
    fault: String,
    /// What a fault reaches for.
    #[serde(default)]
    target: String,
}

#[derive(Default, Deserialize)]
struct Page {
    items: Vec<Item>,
    next: Option<String>,
}

#[derive(Deserialize)]
struct Item {
    id: u64,
    #[serde(default)]
    project: String,
    title: String,
    body: String,
}

struct Faulty;

impl Connector for Faulty {
    type Config = Config;
    // The tests write other manifests over the padding, in the built component.
    const MANIFEST: &str = concat!(
        r#"{"name": "faulty", "version": "1", "description": "Items.", "tags": ["faulty", "notes"], "#,
        r#""needs": {"http": [{"config": "baseUrl"}]}}"#,
        "                                                                                                    ",
        "                                                                                                    ",
    );

    fn check(config: &Config) -> Result<(), ConfigError> {
        match (config.fault.as_str(), config.target.as_str()) {
            ("panics-on-config", "") => panic!("no target"),
            ("refuses-silently", "") => Err(ConfigError::new("target", "")),
            _ => Ok(()),
        }
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        let is = |fault: &str| config.fault == fault;
        misbehave(config)?;
        if ["", "forgets-pages", "takes-403-for-empty", "takes-404-for-empty", "drops-restrictions"].into_iter().any(is)
        {
            return list_and_confirm(config, run);
        }
        // This pages on its own, and deletes whatever no page had.
        let mut page = run.cursor::<Option<String>>()?.flatten();
        let lists = !is("never-deletes");
        if lists && (page.is_none() || is("restarts-listing")) {
            run.begin_listing(TimeRange::ALL);
        }
        loop {
            let answer = Request::get(http::join(&config.base_url, "items")).query_if("page", page.as_ref()).json();
            let Page { items, next } = match answer {
                Err(_) if is("swallows-errors") => return Ok(()),
                Err(error) if is("sweeps-after-error") => {
                    report::failed("page", &error);
                    Page::default()
                }
                answer => answer?,
            };
            if is("checkpoints-early") && next.is_some() {
                run.checkpoint(&next)?;
            }
            for (item, place) in items.into_iter().zip(if page.is_none() { 0.. } else { 2.. }) {
                deliver(config, &Item { id: if is("counts-ids") { place } else { item.id }, ..item }, run);
            }
            if lists && next.is_none() {
                run.end_listing();
            }
            run.checkpoint(&next)?;
            page = next;
            if page.is_none() {
                return Ok(());
            }
        }
    }

    /// It is called only where a test has written `permissions` into the manifest.
    fn audiences(config: &Config, cursor: Option<&str>) -> Result<Membership> {
        let mut membership = Membership::default();
        membership.cursor = Some("seen".to_owned());
        if config.fault == "keeps-former-members" && cursor.is_some() {
            membership.changes_only = true;
            return Ok(membership);
        }
        match Request::get(http::join(&config.base_url, "members")).json::<BTreeMap<String, Vec<String>>>() {
            Err(_) if config.fault == "opens-on-error" => membership.add("house", [Member::Everyone]),
            lists => {
                lists?.into_iter().for_each(|(id, list)| membership.add(id, list.into_iter().map(Member::Address)))
            }
        }
        Ok(membership)
    }
}

fn list_and_confirm(config: &Config, run: &mut SyncRun) -> Result<()> {
    let read_page = |run: &mut SyncRun, page: Option<&String>| {
        let answer = Request::get(http::join(&config.base_url, "items")).query_if("page", page).send()?;
        if config.fault == format!("takes-{}-for-empty", answer.status) {
            return Ok(None);
        }
        let Page { items, next } = answer.success()?.json()?;
        items.iter().for_each(|item| deliver(config, item, run));
        Ok(next.filter(|_| config.fault != "forgets-pages"))
    };
    list_all(run, read_page, |_, id| Request::get(http::join(&config.base_url, &format!("items/{id}"))).is_gone())
        .map(drop)
}

fn deliver(config: &Config, item: &Item, run: &mut SyncRun) {
    // A test writes another scope over this one, in the built component.
    let mut document =
        Document::new(item.id.to_string(), &item.title, &item.body).version("1").scope([black_box("open-space")]);
    if !item.project.is_empty() && config.fault != "forgets-audiences" {
        document = document.audience(&item.project);
    }
    match config.fault.as_str() {
        "titles-in-ids" => document.id = item.title.to_lowercase(),
        "drops-restrictions" => match Request::get(http::join(&config.base_url, "restriction")).json::<String>() {
            Ok(audience) => document = document.audience(audience),
            Err(error) => report::failed("restriction", &error),
        },
        "shares-ids" => document.id = (item.id % 2).to_string(),
        "random-ids" => document.id = RandomState::new().hash_one(item.id).to_string(),
        "differs-by-mode" if run.mode() != Mode::Full => document.text += " (again)",
        "ignores-edits" if run.changed(&[(&document.id, "1").into()]) == [false] => return,
        _ => {}
    }
    run.put(document);
}

/// The faults that come before any document. A refusal is ignored, so only the sandbox can tell of it.
fn misbehave(config: &Config) -> Result<()> {
    match config.fault.as_str() {
        "fails" => return Err(Error::invalid_data("it gives up")),
        "circles" => loop {
            drop(Request::get(http::join(&config.base_url, "items")).send());
        },
        "never-ends" => {
            for turn in 0..u64::MAX {
                drop(Request::get(http::join(&config.base_url, "items")).header("x-turn", turn.to_string()).send());
            }
        }
        "posts" => drop(Request::new("POST", http::join(&config.base_url, "items")).send()),
        "reads-a-file" => drop(files::read(&config.target)),
        "runs-a-program" => drop(Command::new("tool", "list").run()),
        "opens-a-socket" => drop(std::net::TcpStream::connect(&config.target)),
        "posts-for-each" => {
            (1..20).for_each(|id| drop(Request::new("POST", format!("{}/v2/items/{id}/notes", config.base_url)).send()))
        }
        "asks-for-more" => drop(Request::get(http::join(&config.base_url, "users")).send()),
        _ => {}
    }
    Ok(())
}

export_connector!(Faulty);
