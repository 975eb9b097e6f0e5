//! What is asked, kept and deleted.

use std::time::Duration;

use super::*;

fn small_site() -> Rig {
    let mut rig = Rig::new("/", json!({}), &[("/", &links("a b c")), ("/a", "A"), ("/b", "B"), ("/c", "C")]);
    complete(rig.host.refresh());
    rig
}

#[test]
fn a_crawl_stays_below_its_folder_but_for_documents() {
    let home =
        links("docs/a#top docs/a?utm_source=x&gclid=1 /docs-old/b /files/c.pdf docs/d.png //other.test/docs/ mailto:a");
    let pages = [("/docs", home.as_str()), ("/docs/a", "A"), ("/docs-old/b", "B"), ("/files/c.pdf", "%PDF")];
    let mut rig = Rig::new("/docs", json!({}), &pages);
    assert_eq!(asked(&complete(rig.host.refresh())), "/docs /docs/a /files/c.pdf");
    assert_eq!(rig.host.documents()[2].placement.scopes, [["sites", "site.test", "files"]]);
    rig.host.set_config(json!({"urls": [format!("{ORIGIN}/docs")], "wholeSite": true, "exclude": ["/*.pdf$"]}));
    complete(rig.host.refresh());
    assert_eq!(rig.paths(), "/docs /docs-old/b /docs/a");
}

#[test]
fn only_evidence_deletes_a_page() {
    let html = |body| Response::new(200, body).with_header("content-type", "text/html");
    let moved = |status| Response::new(status, "").with_header("location", "/b");
    for (answer, is_deleted) in [
        (Response::new(404, ""), true),
        (Response::new(410, ""), true),
        (html("<meta name=ROBOTS content=none>A"), true),
        (html("A").with_header("x-robots-tag", "noindex"), true),
        (moved(301), true),
        (moved(302), false),
        (html(""), false),
        (Response::new(401, ""), false),
        (Response::new(403, ""), false),
        (Response::new(503, ""), false),
    ] {
        let mut rig = small_site();
        rig.answer("/a", answer.clone());
        for receipt in [rig.host.reconcile(), rig.host.refresh(), rig.host.refresh()] {
            assert_eq!((rig.paths() == "/ /b /c", receipt.complete()), (is_deleted, is_deleted), "{answer:?}");
        }
        assert_eq!(asked(&rig.host.refresh()), "/");
        rig.page("/a", "A");
        complete(rig.host.reconcile());
        assert_eq!(rig.paths(), "/ /a /b /c", "{answer:?}");
    }
    let mut rig = small_site();
    rig.page("/", "No links");
    assert_eq!((rig.host.reconcile().deleted, rig.host.force().deleted), (0, 0));
}

#[test]
fn robots_txt_decides_at_each_refresh() {
    let mut rig = small_site();
    for status in [500, 503, 429] {
        rig.answer("/robots.txt", Response::new(status, ""));
        let receipt = rig.host.reconcile();
        assert_eq!((receipt.errors[0].reason.as_deref(), receipt.requests.len()), (Some("robots-unreachable"), 1));
    }
    rig.page("/robots.txt", "User-agent: *\nDisallow: /a\nCrawl-delay: 1.5");
    let receipt = complete(rig.host.reconcile());
    assert_eq!((asked(&receipt), rig.paths(), receipt.ignored["disallowed"]), ("/ /b /c".into(), "/ /b /c".into(), 1));
    assert_eq!(receipt.throttles, [Duration::from_millis(1500); 2]);
    rig.answer("/robots.txt", Response::new(403, ""));
    assert_eq!(asked(&complete(rig.host.refresh())), "/ /a");

    let mut closed = Rig::new("/", json!({}), &[("/", "Home"), ("/robots.txt", "User-agent: *\nDisallow: /")]);
    assert_eq!(closed.host.refresh().errors[0].reason.as_deref(), Some("site-closed"));
}

#[test]
fn copies_are_one_document_and_a_wrong_canonical_address_loses_none() {
    let naming = |canonical: &str, text: &str| format!("<link rel=canonical href={canonical}>{text}");
    let home = links("a b chain chain2 dead loop1 loop2 old to-home twin1 twin2");
    let pages = [
        ("/", home.as_str()),
        ("/a", &naming("/b", "Print")),
        ("/b", &naming("/b", "Screen")),
        ("/chain", &naming("/dead", "Chain")),
        ("/chain2", &naming("/chain", "Longer")),
        ("/dead", &naming("/nowhere", "Dead")),
        ("/loop1", &naming("/loop2", "Loop")),
        ("/loop2", &naming("/loop1", "Loop")),
        ("/to-home", &naming("/", "Own")),
        ("/twin1", "Twin"),
        ("/twin2", "Twin"),
    ];
    let mut rig = Rig::new("/", json!({}), &pages);
    rig.redirect("/old", 301, "/b");
    for _ in 0..2 {
        complete(rig.host.reconcile());
        assert_eq!(rig.paths(), "/ /b /dead /loop2 /to-home /twin1");
    }
    ["/b", "/twin1"].iter().for_each(|path| rig.answer(path, Response::new(404, "")));
    complete(rig.host.reconcile());
    assert_eq!(rig.paths(), "/ /a /dead /loop2 /to-home /twin2");
}

#[test]
fn a_trap_ends_at_a_limit_that_each_refresh_counts() {
    for (config, reason, documents) in [(json!({}), "too-deep", 51), (json!({"maxPages": 7}), "page-limit", 7)] {
        let mut rig = Rig::new("/0.html", config, &[]);
        (0..99).for_each(|month| rig.page(&format!("/{month}.html"), &links(&format!("{}.html", month + 1))));
        for receipt in [rig.host.refresh(), rig.host.refresh(), rig.host.reconcile(), rig.host.force()] {
            assert_eq!((receipt.unread[reason], rig.host.documents().len()), (1, documents));
        }
    }
}

#[test]
fn a_crawl_goes_on_after_a_crash_or_a_pause() {
    let names = Vec::from_iter((10..60).map(|number| format!("/{number}")));
    let site = || {
        let rig = Rig::new("/", json!({}), &[("/", &links(&names.join(" ")))]);
        names.iter().for_each(|name| rig.page(name, name));
        rig
    };
    let mut rig = site();
    assert!(rig.host.crash_after_checkpoint(48).is_none());
    assert_eq!((asked(&complete(rig.host.refresh())), rig.host.documents().len()), ("/ /58 /59".into(), 51));

    let mut rig = site();
    rig.host.set_now(autorag_sdk::Timestamp::from_seconds(1)).set_interval(Duration::ZERO);
    let paused = (0..9).take_while(|_| !rig.host.refresh().paused.is_empty()).count();
    assert_eq!((paused, rig.host.documents().len()), (2, 51));
}

#[test]
fn a_sitemap_says_what_to_ask_and_a_broken_one_deletes_nothing() {
    let sitemap = |date: &str| {
        let entry = |path: &str, date: &str| format!("<url><loc>{path}</loc><lastmod>{date}</lastmod></url>");
        format!("<urlset>{}{}{}</urlset>", entry("/a", date), entry("/b", "2026"), entry("https://other.test/", ""))
    };
    let mut rig = Rig::new("/map", json!({}), &[("/map", &sitemap("2026")), ("/a", &links("c")), ("/b", "B")]);
    assert_eq!((complete(rig.host.refresh()).ignored["outside"], rig.paths()), (1, "/a /b".into()));
    assert_eq!(asked(&rig.host.refresh()), "/map");
    rig.page("/map", &sitemap("2027"));
    assert_eq!(asked(&rig.host.refresh()), "/map /a");
    for broken in ["<html>Back soon", &sitemap("2027")[..70]] {
        rig.page("/map", broken);
        assert_eq!((rig.host.force().errors[0].reason.as_deref(), rig.paths()), (Some("bad-sitemap"), "/a /b".into()));
    }
}

#[test]
fn the_start_is_never_taken_for_a_sitemap_on_the_sites_word() {
    let robots = "Sitemap:\nSitemap: https://site.test\nSitemap: /en/\nSitemap: /index";
    let index = "<sitemapindex><sitemap><loc>/en/</loc></sitemap></sitemapindex>";
    let mut rig = Rig::new("/", json!({}), &[("/robots.txt", robots), ("/index", index), ("/en/", "Home")]);
    rig.redirect("/", 302, "/en/");
    complete(rig.host.refresh());
    rig.page("/en/", &links("a"));
    rig.page("/en/a", "A");
    complete(rig.host.refresh());
    assert_eq!(rig.paths(), "/en/ /en/a");
}

#[test]
fn a_feed_serves_as_a_sitemap_but_not_as_the_start() {
    for feed in [
        "<rss><channel><link>/no</link><image><link>/no</link></image>\
         <item><link>/a?b&amp;c</link><atom:link rel='self' href='/no'/><pubDate>2026</pubDate></item></channel></rss>",
        "<rdf:RDF><channel><link>/no</link></channel><item><link>/a?b&amp;c</link><dc:date>2026</dc:date></item></rdf:RDF>",
        "<feed><link href='/no'/><entry><link rel='edit' href='/no'/><link href='/a?b&amp;c'/><updated>2026</updated></entry></feed>",
    ] {
        let answer = |feed: &str| Response::new(200, feed).with_header("content-type", "text/xml");
        let mut rig = Rig::new("/", json!({}), &[("/", "Home"), ("/robots.txt", "Sitemap: /feed"), ("/a?b&c", "A")]);
        for feed in [feed, &feed.replace("2026", "2027")] {
            rig.answer("/feed", answer(feed));
            assert_eq!(asked(&complete(rig.host.refresh())), "/ /feed /a?b&c", "{feed}");
        }
        let mut rig = Rig::new("/feed", json!({}), &[]);
        rig.answer("/feed", answer(feed));
        assert_eq!(rig.host.refresh().errors[0].reason.as_deref(), Some("not-a-site"));
    }
}

#[test]
fn links_out_of_the_folder_are_counted_and_not_asked() {
    let mut rig = Rig::new("/docs/intro", json!({}), &[("/docs/intro", &links("setup usage usage#top //other.test/"))]);
    for _ in 0..2 {
        let receipt = complete(rig.host.refresh());
        assert_eq!((receipt.ignored["outside"], asked(&receipt)), (2, "/docs/intro".into()));
    }
}
