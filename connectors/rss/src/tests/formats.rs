use serde_json::json;

use super::*;

#[test]
fn an_rss_item_becomes_a_document() {
    let document = only(rss(&["<title>Pool <b>reopens</b></title><link>../pool</link><guid>7</guid>
        <description>Teaser</description><content:encoded><![CDATA[<h2>Hours</h2><p>9 &amp; 10</p>]]></content:encoded>
        <author>desk@news.test (News Desk)</author><category>Sport</category><category>Sport</category>
        <pubDate>Mon, 02 Mar 2026 01:00:00 +0000</pubDate>"]));
    assert_eq!((document.title.as_str(), document.text.as_str()), ("Pool reopens", "Teaser\n\n## Hours\n\n9 & 10"));
    assert_eq!(document.url.as_deref(), Some("https://news.test/pool"));
    assert_eq!(document.authors, ["News Desk <desk@news.test>"]);
    assert_eq!(document.created.unwrap().to_string(), "2026-03-02T01:00:00Z");
    assert_eq!(document.placement.scopes, [["feeds", "Town notes"]]);
    assert_eq!(document.placement.labels, ["Sport"]);
    assert_eq!(json!(document.metadata), json!({"feedTitle": "Town notes", "categories": ["Sport"]}));
}

#[test]
fn every_dialect_is_known_by_its_root() {
    let fields = "<title>Fair</title><link>https://news.test/1</link><description>Stalls</description>";
    let rdf = |namespace| {
        format!(
            r#"<rdf:RDF xmlns:rdf="urn:rdf" xmlns="{namespace}"><channel/><item rdf:about="a">{fields}</item></rdf:RDF>"#
        )
    };
    for body in [
        format!(
            r#"<!DOCTYPE rss SYSTEM "rss-0.91.dtd"><rss version="0.91"><channel><item>{fields}</item></channel></rss>"#
        ),
        format!(r#"<rss version="0.94"><channel><item>{fields}</item></channel></rss>"#),
        format!(r#"<rss xmlns="http://backend.userland.com/rss2"><channel><item>{fields}</item></channel></rss>"#),
        rdf("http://my.netscape.com/rdf/simple/0.9/"),
        rdf("http://purl.org/rss/1.0/"),
        atom(r#"<title>Fair</title><link rel="self" href="/s"/><link href="/1"/><summary>Stalls</summary>"#),
        r#"<a:feed xmlns:a="http://purl.org/atom/ns#"><a:entry><a:title>Fair</a:title><a:link href="/1"/>
            <a:content type="text/html" mode="escaped">&lt;p>Stalls</a:content></a:entry></a:feed>"#
            .into(),
        r#"<entry><title>Fair</title><link href="/1"/><content>Stalls</content></entry>"#.into(),
        r#"{"items": [{"id": 1, "url": "/1", "title": "Fair", "summary": "Stal…", "content_html": "<p>Stalls"}],
            "version": "https://jsonfeed.org/version/1"}"#
            .into(),
    ] {
        let mut host = host();
        assert!(
            answer(&mut host, Response::new(200, &*body).with_header("content-type", "text/html")).complete(),
            "{body}"
        );
        let read: Vec<_> = host
            .documents()
            .into_iter()
            .map(|document| [document.title, document.text, document.url.unwrap()])
            .collect();
        assert_eq!(read, [["Fair", "Stalls", "https://news.test/1"]], "{body}");
    }
}

#[test]
fn namespaces_count_by_uri() {
    let document = only(rss(&[r#"<content:encoded xmlns:content="urn:another">Wrong</content:encoded>
        <c:encoded xmlns:c="http://purl.org/rss/1.0/modules/content/">Right</c:encoded>
        <title xmlns="urn:another">Wrong</title><title>Fair</title>"#]));
    assert_eq!((document.title.as_str(), document.text.as_str()), ("Fair", "Right"));
}

#[test]
fn atom_text_follows_its_type() {
    for (content, text) in [
        ("<content>a &lt;b&gt;c&lt;/b&gt; &amp;amp;</content>", "a <b>c</b> &amp;"),
        (r#"<content type="html">a &lt;b&gt;c&lt;/b&gt; &amp;lt;d&amp;gt;</content>"#, "a c <d>"),
        (r#"<content type="xhtml"><div>a <b>c</b> &lt;d&gt;<script/> e</div></content>"#, "a c <d> e"),
        (r#"<content type="xhtml"><x:div xmlns:x="urn:x"><x:p>a</x:p><x:p>b</x:p></x:div></content>"#, "a\n\nb"),
        (r#"<content src="/1" type="text/html"> </content><summary>Teaser</summary>"#, "Teaser"),
        (r#"<content type="image/png">iVBORw0KGgo=</content><summary>Teaser</summary>"#, "Teaser"),
        (r#"<content type="html">&lt;p>&lt;/p></content><summary>Teaser</summary>"#, "Teaser"),
        (r#"<content type="?">Odd</content>"#, "Odd"),
        ("<media:group><media:description>One\nTwo</media:description></media:group>", "One\nTwo"),
    ] {
        assert_eq!(only(atom(&format!("<title>T</title>{content}"))).text, text, "{content}");
    }
}

#[test]
fn titles_are_plain_text() {
    for (written, title) in [
        ("Why Vec&lt;T&gt; grows", "Why Vec<T> grows"),
        ("Why Vec<T> grows", "Why Vec<T> grows"),
        ("<![CDATA[It&#8217;s <em>here</em>]]>", "It’s here"),
        ("Q&amp;amp;A\n  today", "Q&A today"),
    ] {
        assert_eq!(only(rss(&[format!("<title>{written}</title>")])).title, title);
    }
    assert_eq!(only(atom("<title>The &lt;/p&gt; tag</title>")).title, "The </p> tag");
    assert_eq!(only(rss(&["<description>&lt;p>First line&lt;p>More</description>"])).title, "First line");
    assert_eq!(only(rss(&["<guid>1</guid>"])).title, "(untitled)");
}

#[test]
fn an_empty_item_is_counted_and_left_out() {
    let receipt = poll(&mut host(), rss(&[String::new(), post("a")]));
    assert_eq!((receipt.added, receipt.ignored["empty-item"], receipt.complete()), (1, 1, true));
}

#[test]
fn links_are_chosen_and_resolved() {
    for (body, url) in [
        (rss(&["<guid>https://news.test/7</guid>"]), Some("https://news.test/7")),
        (rss(&[r#"<guid isPermaLink="false">https://news.test/7</guid>"#]), None),
        (rss(&["<guid>post-7</guid><comments>https://news.test/c</comments>"]), None),
        (rss(&["<title>T</title><link>javascript:void(0)</link>"]), None),
        (rss(&["<link>\n 7?a=1&copy=2 </link>"]), Some("https://news.test/blog/7?a=1&copy=2")),
        (
            atom(r#"<link rel="replies" href="/c"/><link xml:base="2026/" href="7"/>"#),
            Some("https://news.test/blog/2026/7"),
        ),
        (atom(r#"<link href="7"/>"#).replace("<feed", r#"<feed xml:base="//b.test/x/""#), Some("https://b.test/x/7")),
        (atom(r#"<link xml:base="http://[" href="7"/>"#), Some("https://news.test/blog/7")),
    ] {
        assert_eq!(only(&*body).url.as_deref(), url, "{body}");
    }
}

#[test]
fn authors_fall_back_to_the_feeds() {
    let feed = atom("<title>T</title>").replace("<entry>", "<author><name>Studio</name></author><entry>");
    assert_eq!(only(feed).authors, ["Studio"]);
    assert_eq!(
        only(rss(&["<title>T</title><dc:creator>편집국（desk@news.test）</dc:creator>"])).authors,
        ["편집국（desk@news.test）"]
    );
}

#[test]
fn a_bad_json_item_costs_only_itself() {
    let mut host = host();
    let body = r#"{"version": "https://jsonfeed.org/version/1.1", "authors": [{"name": "Desk"}], "items": [
        7, {"id": "a", "title": "\ud83d"}, {"id": NaN},
        {"id": "b", "title": 1984, "tags": ["x", null], "attachments": [{}], "content_text": "a <b>",
         "date_modified": "2026-03-02T00:00:00Z"}]}"#;
    for _ in 0..2 {
        let receipt = poll(&mut host, body);
        assert_eq!((receipt.complete(), receipt.ignored["bad-item"]), (true, 3));
    }
    let [document] = &host.documents()[..] else { panic!() };
    assert_eq!(
        [&document.title, &document.text, &document.authors[0], &document.placement.labels[0]],
        ["1984", "a <b>", "Desk", "x"]
    );
    assert_eq!(document.updated.unwrap().to_string(), "2026-03-02T00:00:00Z");
}

#[test]
fn what_is_no_feed_is_an_error_and_deletes_nothing() {
    let mut host = host();
    poll(&mut host, rss(&[post("a")]));
    for (body, reason) in [
        ("<!DOCTYPE html><html><body>Are you human?", "html-page"),
        ("<!doctype html><title>Parked</title>", "html-page"),
        ("", "not-a-feed"),
        ("Service unavailable", "not-a-feed"),
        (r#"{"error": "no"}"#, "not-a-feed"),
        (r#"<?xml version="1.0"?><urlset/>"#, "not-a-feed"),
        ("<opml><body/></opml>", "is-opml"),
    ] {
        assert_eq!(faults(&poll(&mut host, body)), [reason], "{body}");
    }
    let page = r#"<html><head><link rel="alternate" type="application/rss+xml" href="/rss?key=1"></head></html>"#;
    assert!(poll(&mut host, page).errors[0].detail.ends_with("announces a feed at /rss"));
    assert!(poll(&mut host, rss(&[""; 0])).complete());
    assert_eq!(titles(&host), ["a"]);
}

#[test]
fn a_description_is_kept_beside_the_content_unless_it_repeats_it() {
    let text = |fields: &str| {
        let content = "<content:encoded>The new girders were tested.</content:encoded>";
        only(rss(&[format!("<title>Bridge</title>{fields}{content}")])).text
    };
    for teaser in ["The new girders", "The new gir…", "the new girders [&#8230;]", "Bridge"] {
        assert_eq!(text(&format!("<description>{teaser}</description>")), "The new girders were tested.");
    }
    let fields = "<description>A shortcut</description><itunes:subtitle>For cyclists</itunes:subtitle>\
        <itunes:summary>A shortcut</itunes:summary>";
    assert_eq!(text(fields), "A shortcut\n\nFor cyclists\n\nThe new girders were tested.");
}
