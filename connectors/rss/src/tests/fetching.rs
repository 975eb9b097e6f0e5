use autorag_sdk::{Error, ErrorKind, http::Request};

use super::*;

const MOVED: &str = "https://cdn.test/new/feed";

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

fn urls(receipt: &Receipt) -> Vec<&str> {
    receipt.requests.iter().map(|request| request.url.as_str()).collect()
}

fn serve_conditionally(host: &mut Host<Rss>, body: String) {
    host.serve(move |request| match header(request, "if-none-match") {
        Some("W/\"v1\"") => Ok(Response::new(304, "")),
        _ => Ok(Response::new(200, &*body).with_header("ETag", "W/\"v1\"").with_header("Last-Modified", "some day")),
    });
}

fn redirected(body: impl Into<Vec<u8>>, permanently: bool) -> Response {
    let mut response = Response::new(200, body);
    (response.url, response.moved_permanently) = (MOVED.into(), permanently);
    response
}

#[test]
fn validators_go_back_as_they_came_except_in_a_full_sync() {
    let mut host = host();
    serve_conditionally(&mut host, rss(&[post("a")]));
    host.refresh();
    for receipt in [host.refresh(), host.reconcile()] {
        assert_eq!(header(&receipt.requests[0], "if-modified-since"), Some("some day"));
        assert!(receipt.complete() && receipt.delivered == 0 && receipt.deleted == 0);
    }
    let receipt = host.force();
    assert_eq!((header(&receipt.requests[0], "if-none-match"), receipt.delivered), (None, 1));
}

#[test]
fn an_equal_body_is_not_read_again() {
    let mut host = host();
    let body = rss(&[post("a"), post("a")]);
    assert_eq!(poll(&mut host, &*body).ignored.len(), 1);
    for receipt in [poll(&mut host, &*body), poll(&mut host, body)] {
        assert_eq!((receipt.delivered, receipt.ignored["republished"]), (0, 1));
    }
    assert!(host.saved_text().contains(r#""polls":1,"#));
}

#[test]
fn a_crash_at_any_checkpoint_loses_nothing() {
    for nth in 1.. {
        let mut host = host();
        poll(&mut host, rss(&[post("a")]));
        serve_conditionally(&mut host, rss(&[post("b"), post("a")]));
        host.set_config(json!({"feeds": [{"url": URL, "name": "Town"}]}));
        let finished = host.crash_after_checkpoint(nth).is_some();
        assert!(host.refresh().complete());
        assert_eq!(titles(&host), ["a", "b"]);
        assert!(host.documents().iter().all(|document| document.placement.scopes == [["feeds", "Town"]]));
        if finished {
            break;
        }
    }
}

#[test]
fn each_refresh_asks_once_whatever_the_feed_advises_or_links_to() {
    let mut host = host();
    let advice = r#"<channel><ttl>600</ttl><atom:link rel="next" href="https://news.test/2"/>"#;
    for name in ["a", "b"] {
        let body =
            rss(&[post(name) + "<wfw:commentRss>https://news.test/c</wfw:commentRss>"]).replace("<channel>", advice);
        let receipt = answer(&mut host, Response::new(200, body).with_header("cache-control", "max-age=9999"));
        assert_eq!((urls(&receipt), receipt.added), (vec![URL], 1));
    }
}

#[test]
fn only_a_permanent_redirect_to_a_feed_is_remembered() {
    let feed = rss(&[post("a")]);
    for (response, next) in
        [(redirected(&*feed, true), MOVED), (redirected(&*feed, false), URL), (redirected("<html>", true), URL)]
    {
        let mut host = host();
        poll(&mut host, &*feed);
        assert_eq!(answer(&mut host, response).added, 0);
        let receipt = poll(&mut host, &*feed);
        assert_eq!((urls(&receipt), receipt.added), (vec![next], 0));
    }
}

#[test]
fn a_new_address_that_fails_is_given_up() {
    let mut host = host();
    answer(&mut host, redirected(rss(&[item("1", "1", "a", "")]), true));
    assert_eq!(host.documents()[0].url.as_deref(), Some("https://cdn.test/new/1"));
    host.serve(|request| Ok(Response::new(if request.url == URL { 200 } else { 404 }, rss(&[post("b")]))));
    let receipt = host.refresh();
    assert_eq!((urls(&receipt), receipt.complete()), (vec![MOVED, URL], true));
    assert_eq!(urls(&host.refresh()), [URL]);
}

#[test]
fn a_withdrawn_feed_is_reported_and_not_polled_until_forced() {
    let mut host = host();
    poll(&mut host, rss(&[post("a")]));
    assert_eq!(faults(&answer(&mut host, Response::new(410, ""))), ["feed-gone"]);
    let receipt = poll(&mut host, rss(&[post("b")]));
    assert_eq!((faults(&receipt), receipt.requests.len()), (vec!["feed-gone"], 0));
    assert!(host.force().complete() && host.refresh().complete());
    assert_eq!(titles(&host), ["a", "b"]);
}

#[test]
fn a_failing_feed_deletes_nothing_and_stops_no_other() {
    let mut host = host();
    poll(&mut host, rss(&[post("a")]));
    for (status, kind, reason) in [
        (304, ErrorKind::Other, "http-304"),
        (401, ErrorKind::Permission, "feed-login"),
        (404, ErrorKind::NotFound, "http-404"),
        (429, ErrorKind::RateLimited, "http-429"),
        (503, ErrorKind::Unavailable, "http-503"),
    ] {
        let receipt = answer(&mut host, Response::new(status, ""));
        assert_eq!((receipt.errors[0].kind, faults(&receipt), receipt.deleted), (kind, vec![reason], 0));
    }
}

#[test]
fn a_token_in_the_url_shows_nowhere() {
    const PRIVATE: &str = "https://news.test/feed?key=s3cret";
    let config = json!({"feeds": [PRIVATE]});
    let plan = crate::plan::plan(&serde_json::from_value(config.clone()).unwrap(), &[]).unwrap();
    let partition = &plan.partitions[0];
    assert_eq!((partition.name.as_str(), partition.config_key.as_deref()), ("news.test", Some("feeds[0]")));

    let mut host = Host::new(config);
    let episode = item(&format!("{PRIVATE}#1"), "#1", "a", "") + &format!(r#"<enclosure url="{PRIVATE}"/>"#);
    poll(&mut host, rss(&[episode]).replace("Town notes", PRIVATE));
    assert_eq!(host.documents()[0].placement.scopes, [["feeds", "news.test"]]);
    let echoed = answer(&mut host, Response::new(404, "no /feed?key=s3cret here")).errors;
    host.serve(|request| Err(Error::new(ErrorKind::Unavailable, format!("no route for ({})", request.url))));
    let shown = format!("{} {:?} {echoed:?} {:?}", partition.id, host.documents(), host.refresh().errors);
    assert!(!shown.contains("s3cret"), "{shown}");
}

#[test]
fn no_secret_of_the_address_reaches_a_document() {
    const HEX: &str = "9f86d081884c7d659a2feaa0c55ad015";
    for (address, secret) in [
        ("https://news.test/private/TOKEN/feed.xml".to_owned(), "TOKEN"),
        ("https://news.test/private/sesame/feed.xml".to_owned(), "sesame"),
        (format!("https://news.test/u/{HEX}/feed.xml"), HEX),
        (format!("https://news.test/feeds/{HEX}.rss"), HEX),
        (format!("https://news.test/feed?u={HEX}"), HEX),
        ("https://news.test/feed?api_key=a%2Bb9cD".to_owned(), "b9cD"),
        ("https://ava:hunter2@news.test/feed".to_owned(), "hunter2"),
    ] {
        let echo = format!("<category>{address}</category><author>{address}</author>");
        let items =
            [item("a", "1.html", "a", ""), item("b", "#b", "b", ""), item("c", &address, &address, &address) + &echo];
        let mut host = Host::<Rss>::new(json!({"feeds": [address]}));
        poll(&mut host, rss(&items).replace("Town notes", &format!("Yours {}", address.replace("https:", "feed:"))));
        let shown = format!("{:?}", host.documents());
        assert!(host.documents().len() == 3 && !shown.contains(secret), "{shown}");
    }
}

#[test]
fn a_link_keeps_what_is_no_secret() {
    for (address, link, expected) in [
        ("https://a.test/blog/2026/feed.xml", "one.html", Some("https://a.test/blog/2026/one.html")),
        ("https://a.test/s/Xy7kQ/feed.xml", "one.html", None),
        ("https://a.test/s/Xy7kQ/feed.xml", "/one.html", Some("https://a.test/one.html")),
        ("https://a.test/f?token=abc123", "/p?id=7&amp;token=abc123", Some("https://a.test/p?id=7")),
        ("https://a.test/f?author=johnsmith", "/johnsmith/1", Some("https://a.test/johnsmith/1")),
        (
            "https://a.test/r/AskScienceDiscussion/.rss",
            "/r/AskScienceDiscussion/1",
            Some("https://a.test/r/AskScienceDiscussion/1"),
        ),
    ] {
        let mut host = Host::<Rss>::new(json!({"feeds": [address]}));
        poll(&mut host, rss(&[item("a", link, "a", "")]));
        assert_eq!(host.documents()[0].url.as_deref(), expected, "{address}");
    }
}
