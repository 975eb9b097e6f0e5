//! Native tests through the SDK's in-memory host, and what they share.

mod cases;
mod corpus;
mod dates;
mod feed_rs_gaps;
mod fetching;
mod formats;
mod identity;
mod repair;
mod subscriptions;

use autorag_sdk::{
    Document,
    http::Response,
    testing::{Host, Receipt},
};
use serde_json::json;

use crate::Rss;

const URL: &str = "https://news.test/blog/feed.xml";

fn host() -> Host<Rss> {
    Host::new(json!({"feeds": [URL]}))
}

/// Refreshes while every address answers with `body`.
fn poll(host: &mut Host<Rss>, body: impl Into<Vec<u8>>) -> Receipt {
    answer(host, Response::new(200, body))
}

fn answer(host: &mut Host<Rss>, response: Response) -> Receipt {
    host.serve(move |_| Ok(response.clone())).refresh()
}

/// The documents of a feed that has to be read whole, by title.
fn read(body: impl Into<Vec<u8>>) -> Vec<Document> {
    let mut host = host();
    let receipt = poll(&mut host, body);
    assert!(receipt.complete(), "{receipt:?}");
    let mut documents = host.documents();
    documents.sort_by(|left, right| left.title.cmp(&right.title));
    documents
}

fn only(body: impl Into<Vec<u8>>) -> Document {
    let mut documents = read(body);
    assert_eq!(documents.len(), 1, "{documents:?}");
    documents.remove(0)
}

/// An RSS feed of items, each given by its children.
fn rss(items: &[impl AsRef<str>]) -> String {
    let items: String = items.iter().map(|item| format!("<item>{}</item>\n", item.as_ref())).collect();
    format!("<rss version=\"2.0\"><channel><title>Town notes</title>\n{items}</channel></rss>")
}

fn atom(entry: &str) -> String {
    format!(r#"<feed xmlns="http://www.w3.org/2005/Atom"><title>Diary</title><entry>{entry}</entry></feed>"#)
}

/// An RSS item's children. Empty ones count as absent.
fn item(guid: &str, link: &str, title: &str, text: &str) -> String {
    format!("<guid>{guid}</guid><link>{link}</link><title>{title}</title><description>{text}</description>")
}

fn post(name: &str) -> String {
    item(name, &format!("/{name}"), name, &format!("About {name}."))
}

fn titles(host: &Host<Rss>) -> Vec<String> {
    let mut titles: Vec<String> = host.documents().into_iter().map(|document| document.title).collect();
    titles.sort();
    titles
}

fn changes(receipt: &Receipt) -> (usize, usize, usize) {
    (receipt.added, receipt.updated, receipt.deleted)
}

/// The reasons of the failures and unread items, each of which has to have a hint.
fn faults(receipt: &Receipt) -> Vec<&str> {
    let manifest: serde_json::Value = serde_json::from_str(&autorag_sdk::testing::manifest::<Rss>()).unwrap();
    let failures = receipt.errors.iter().map(|error| error.reason.as_deref().unwrap_or("none"));
    let reasons: Vec<&str> = failures.chain(receipt.unread.keys().map(String::as_str)).collect();
    for reason in reasons.iter().filter(|reason| **reason != "none" && !reason.starts_with("http-")) {
        assert!(manifest["reasons"][reason].is_string(), "{reason} has no hint");
    }
    reasons
}
