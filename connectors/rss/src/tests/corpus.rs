//! Other people's feeds, against what Python's feedparser reads in them.

use std::{fs, path::PathBuf};

use serde_json::Value;
use url::Url;

use super::{changes, faults, host, only, poll, read};
use crate::{config::Source, feed, opml};

fn file(path: &str) -> Vec<u8> {
    let corpus = std::env::var_os("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the folder of the public corpus");
    fs::read(PathBuf::from(corpus).join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn expectations(key: &str) -> Vec<(String, Value)> {
    let expected: Value = serde_json::from_slice(&file("feeds/expected.json")).unwrap();
    let files = expected["files"].as_object().unwrap().clone();
    let files: Vec<_> = files.into_iter().filter(|(_, expected)| expected.get(key).is_some()).collect();
    assert!(!files.is_empty());
    files
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn feeds_agree_with_feedparser() {
    for (path, expected) in expectations("titles") {
        let bytes = file(&format!("feeds/{path}"));
        let feed = feed::parse(&feed::decode(&bytes, None), None).unwrap_or_else(|error| panic!("{path}: {error}"));
        let as_title = |title: &Value| feed::one_line(title.as_str().unwrap_or_default());
        let theirs = [&expected["feed_title"]].into_iter().chain(expected["titles"].as_array().unwrap()).map(as_title);
        let ours = [feed.title].into_iter().chain(feed.items.into_iter().map(|item| item.read().unwrap().title));
        let (ours, theirs): (Vec<_>, Vec<_>) = (ours.collect(), theirs.collect());
        assert_eq!(ours.len(), theirs.len(), "{path}");
        for (ours, theirs) in ours.iter().zip(&theirs) {
            let theirs = match path.as_str() {
                // feedparser leaves an HTML title as HTML, and ours is plain text.
                "rome/atom_1.0_b.xml" => theirs.replace("<code>&lt;", "<").replace("</code>", ""),
                // The channel has two titles. feedparser takes the last, and we prefer RSS's own to Dublin Core's.
                "rome/rss_1.0_DC_Sy.xml" => theirs.replace("channel.dc:title", "channel.title"),
                _ => theirs.clone(),
            };
            assert_eq!(*ours, theirs, "{path}");
        }

        let mut host = host();
        let receipt = poll(&mut host, bytes);
        assert!(expected["entry_count"] == receipt.added && receipt.complete(), "{path}: {receipt:?}");
        assert_eq!(changes(&host.force()), (0, 0, 0), "{path}");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn subscription_lists_give_every_url() {
    for (path, expected) in expectations("feed_urls") {
        let list = opml::parse(&feed::decode(&file(&format!("feeds/{path}")), None));
        let ours = list.subscriptions.into_iter().map(|subscription| match subscription.source {
            Source::Url(url) => url,
            Source::File(path) => panic!("{path}"),
        });
        let theirs =
            expected["feed_urls"].as_array().unwrap().iter().map(|url| Url::parse(url.as_str().unwrap()).unwrap());
        assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>(), "{path}");
        assert_eq!((list.bad_urls, list.damaged), (0, false), "{path}");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn recorded_feeds_give_every_item() {
    for (name, count) in [
        ("atom_content_src.xml", 1),
        ("atom_example_1.xml", 1),
        ("atom_example_6.xml", 4),
        ("atom_mediarss_youtube_1.xml", 1),
        ("atom_relative.xml", 1),
        ("atom_xml_base.xml", 1),
        ("jsonfeed_spec_1.json", 1),
        ("rss_0.91_encoding_1.xml", 1),
        ("rss_0.91_missing_id.xml", 1),
        ("rss_0.92_spec_1.xml", 3),
        ("rss_1.0_debian.xml", 1),
        ("rss_1.0_iso8859.xml", 1),
        ("rss_2.0_ilmessaggero.xml", 1),
        ("rss_2.0_kdist.xml", 1),
        ("rss_2.0_matrix.xml", 1),
        ("rss_2.0_relurl_1.xml", 2),
    ] {
        let documents = read(file(&format!("api/feeds/{name}")));
        assert_eq!(documents.len(), count, "{name}");
        for document in documents {
            assert!(!document.text.contains(['\u{FFFD}', 'Ã']) && !document.text.contains("</"), "{name}");
        }
    }
    let italian = only(file("api/feeds/rss_2.0_ilmessaggero.xml"));
    assert_eq!(italian.created.unwrap().to_string(), "2022-11-15T23:38:15Z");
    assert_eq!(faults(&poll(&mut host(), file("api/feeds/rss_2.0_invalid_1.xml"))), ["cut-off"]);
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn legacy_encodings_are_found_without_their_labels() {
    for (path, label) in [
        ("derived/nodejs-ko-euc-kr.atom", "euc-kr"),
        ("derived/inside-rust-windows-1252.atom", "windows-1252"),
        ("miniflux/koi8r.xml", "koi8-r"),
    ] {
        let bytes = file(&format!("feeds/{path}"));
        let unlabelled = &bytes[bytes.iter().position(|byte| *byte == b'>').unwrap() + 1..];
        let expected = encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().decode(unlabelled).0;
        for claim in [None, Some("text/xml; charset=utf-8"), Some("text/xml; charset=iso-8859-1")] {
            assert!(feed::decode(unlabelled, claim) == expected, "{path} as {claim:?}");
        }
    }
}
