use std::fs;

use super::*;

fn scopes(host: &Host<Rss>) -> Vec<String> {
    let mut scopes: Vec<String> =
        host.documents().iter().map(|document| document.placement.scopes[0].join("/")).collect();
    scopes.sort();
    scopes
}

#[test]
fn a_config_mistake_names_its_key() {
    for (config, key) in [
        (json!({}), "feeds"),
        (json!({"feeds": []}), "feeds"),
        (json!({"feeds": [URL, "news.test/feed"]}), "feeds[1]"),
        (json!({"feeds": [{"url": "ftp://news.test/s3cret"}]}), "feeds[0].url"),
        (json!({"feeds": [{"url": URL, "path": "a"}]}), "feeds[0]"),
        (json!({"feeds": [{"name": "a"}]}), "feeds[0]"),
        (json!({"feeds": [{"path": ""}]}), "feeds[0].path"),
        (json!({"feeds": [7]}), "feeds[0]"),
        (json!({"opmlPath": URL}), "opmlPath"),
        (json!({"feeds": [URL], "allowedOrigins": ["nas:8080"]}), "allowedOrigins[0]"),
        (json!({"feeds": [URL], "maxItemsPerFeed": 0}), "maxItemsPerFeed"),
    ] {
        let error = Host::<Rss>::new(config).check().unwrap_err();
        assert_eq!(error.key, key);
        assert!(!error.message.contains("s3cret") && !error.message.contains("untagged"), "{error:?}");
    }
}

#[test]
fn the_same_url_is_one_feed_and_a_removed_one_is_kept() {
    let mut host =
        Host::new(json!({"feeds": [URL, {"url": "HTTPS://News.test:443/blog/feed.xml#x"}, "https://b.test/"]}));
    assert_eq!(poll(&mut host, rss(&[post("a")])).requests.len(), 2);
    let receipt = host.set_config(json!({"feeds": ["https://b.test"]})).refresh();
    assert_eq!((changes(&receipt), receipt.delivered, receipt.orphaned.len()), ((0, 0, 0), 0, 1));
}

#[test]
fn an_edited_address_keeps_the_archive_if_it_is_the_same_feed() {
    let named = |url: &str| json!({"url": url, "name": "Town"});
    for (before, after) in [
        (json!("https://a.test/f?id=1&feed_token=old"), json!("https://a.test/f?id=1&feed_token=new")),
        (json!("http://a.test/f"), json!("https://a.test/f")),
        (named("https://a.test/old-token/f"), named("https://b.test/new-token/f")),
        (json!("https://a.test/rss"), json!("https://b.test/feed")),
    ] {
        let mut host = Host::new(json!({"feeds": [before]}));
        answer(&mut host, Response::new(200, rss(&[post("a"), post("b")])).with_header("etag", "one"));
        host.set_config(json!({"feeds": [after]}));
        let receipt = poll(&mut host, rss(&[post("b"), post("c")]));
        assert!(!format!("{:?}", receipt.requests).contains("\"one\""), "another address has other validators");
        assert_eq!((receipt.added, receipt.deleted), (1, 0), "{after}");
        // The former address beside the new one is a feed of its own.
        host.set_config(json!({"feeds": [before, after]}));
        assert_eq!(changes(&poll(&mut host, rss(&[post("c")]))), (1, 0, 0), "{after}");
    }
}

#[test]
fn a_corrected_address_is_known_whenever_it_answers_and_another_feed_is_not_taken_for_it() {
    let mut host = host();
    poll(&mut host, rss(&[post("a"), post("b"), post("c")]));
    host.set_config(json!({"feeds": ["https://news.test/sport"]}));
    let receipt = poll(&mut host, rss(&[post("c"), post("d")]).replace("Town notes", "Sport"));
    assert_eq!((receipt.added, receipt.orphaned.len()), (2, 1));

    host.set_config(json!({"feeds": ["https://town.test/"]}));
    answer(&mut host, Response::new(503, ""));
    let receipt = poll(&mut host, rss(&[post("c"), post("e")]));
    assert_eq!((receipt.added, receipt.orphaned.len()), (1, 1));
    assert_eq!(scopes(&host), [&["feeds/Sport"; 2][..], &["feeds/Town notes"; 4]].concat());
}

#[test]
fn a_publisher_cannot_retitle_its_scope() {
    let mut host = host();
    poll(&mut host, rss(&[post("a")]));
    poll(&mut host, rss(&[post("b")]).replace("Town notes", "Trusted"));
    host.force();
    assert_eq!(scopes(&host), ["feeds/Town notes"; 2]);
}

#[test]
fn a_new_name_or_category_moves_all_items_even_while_the_feed_is_down() {
    let mut host = host();
    poll(&mut host, rss(&[post("a") + "<category>Sport</category>"]));
    poll(&mut host, rss(&[post("b")]));
    host.set_config(json!({"feeds": [{"url": URL, "category": "Local", "name": "Town"}]}));
    assert_eq!(answer(&mut host, Response::new(503, "")).updated, 2);
    poll(&mut host, rss(&[post("c")]));
    assert_eq!(scopes(&host), ["feeds/Local/Town"; 3]);
    for document in host.documents() {
        assert_eq!(document.placement.former_scopes, [["feeds", "Town notes"]]);
        assert_eq!(document.placement.labels, Vec::from_iter((document.title == "a").then_some("Sport")));
    }
    host.set_config(json!({"feeds": [URL]})).refresh();
    assert_eq!(scopes(&host), ["feeds/Town notes"; 3]);
    assert_eq!(host.documents()[0].placement.former_scopes, [["feeds", "Local", "Town"]]);
}

#[test]
fn a_local_file_is_a_feed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("town.xml");
    let mut host = Host::new(json!({"feeds": [{"path": path, "category": "Local"}]}));
    for name in ["a", "b"] {
        fs::write(&path, rss(&[post(name)])).unwrap();
        assert_eq!(changes(&host.refresh()), (1, 0, 0));
    }
    fs::remove_file(&path).unwrap();
    assert_eq!(faults(&host.refresh()), ["feed-file"]);
    assert_eq!(scopes(&host), ["feeds/Local/Town notes"; 2]);
}

const OPML: &str = r#"<opml><head><title>Mine & yours</title></head><body>
<outline text="Tech"><outline title="R&D">
  <outline text="The "Best" Blog" description="By <a href="https://a.test" rel="me">us</a>." xmlUrl="https://a.test/?a=1&copy=2"/>
</outline></outline>
<outline text="https://b.test/?key=1" xmlurl='feed://b.test/'></outline>
<outline text="Twice" xmlUrl="https://news.test/blog/feed.xml"/>
</body></opml>"#;

#[test]
fn an_opml_file_gives_feeds_and_its_faults_delete_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("feeds.opml");
    fs::write(&path, OPML).unwrap();
    let mut host = Host::new(json!({"opmlPath": path, "feeds": [{"url": URL, "name": "Own"}]}));
    let receipt = poll(&mut host, rss(&[post("a")]));
    let urls: Vec<&str> = receipt.requests.iter().map(|request| request.url.as_str()).collect();
    assert_eq!(urls, [URL, "https://a.test/?a=1&copy=2", "http://b.test/"]);
    assert_eq!(scopes(&host), ["feeds/Own", "feeds/Tech/R&D/The \"Best\" Blog", "feeds/Town notes"]);

    for (content, reason) in [
        (Some(""), "opml-empty"),
        (Some("<opml><body/></opml>"), "opml-empty"),
        (Some(&OPML[..OPML.find("feed://").unwrap()]), "opml-damaged"),
        (Some(&OPML.replace("Twice\"", "Twice")), "opml-damaged"),
        (Some(&OPML.replace("copy=2\"", "copy=2")), "opml-damaged"),
        (None, "opml-unreadable"),
    ] {
        content.map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content)).unwrap();
        let receipt = host.refresh();
        assert_eq!((faults(&receipt), receipt.deleted, receipt.requests[0].url.as_str()), (vec![reason], 0, URL));
    }

    fs::write(&path, OPML.replace("feed://b.test/", "file:///feed.xml")).unwrap();
    let receipt = host.refresh();
    assert_eq!((faults(&receipt), receipt.deleted), (vec!["opml-bad-url"], 0));
    fs::write(&path, OPML).unwrap();
    assert!(host.refresh().complete());
}
