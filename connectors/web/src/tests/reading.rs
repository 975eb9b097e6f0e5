//! robots.txt, sitemaps and pages.

use url::Url;

use super::*;
use crate::{
    page::Page,
    robots::{Directives, Robots},
    sitemap,
};

fn url(path: &str) -> Url {
    Url::parse(&format!("{ORIGIN}{path}")).unwrap()
}

#[test]
fn patterns_match_as_rfc_9309_says() {
    for (rules, allowed, forbidden) in [
        ("Disallow: /a\nAllow: /a/b", "/a/b/c", "/a/c"),
        ("Disallow: /a\nAllow: /a\nDisallow: /B", "/a", "/B"),
        ("Disallow: /*.gif$", "/a.gif?x", "/a.gif/b.gif"),
        ("Disallow: /\nAllow: /$", "/", "/?a"),
        ("disallow : /a*b*c # note", "/acb", "/a/b?c"),
        ("Disallow: /ツ", "/E3", "/%e3%83%84"),
        ("Disallow: /%62%61%7A", "/bar", "/baz"),
        ("Disallow: /a%2Fb", "/a/b", "/a%2fb"),
        ("Disallow: /a-%2A.html", "/a-b.html", "/a-*.html"),
        ("Disallow: /a-%24", "/a-", "/a-$"),
        ("Disallow:\nDisallow: /b", "/a", "/b"),
        ("Disallow: /a\rUser-agent: other\rUser-Agent: AutoRAG-Host/1\r\rDisallow: /b", "/a", "/b"),
        ("Disallow: /b\nUser-agent: autorag\nDisallow: /a", "/a", "/b"),
        ("Disallow: /c\nUser-agent: other\nDisallow: /a\nUser-agent: *\nDisallow: /b", "/a", "/b"),
    ] {
        let robots = Robots::parse(&format!("Disallow: /\nUser-agent: *\n{rules}"));
        assert_eq!([allowed, forbidden].map(|path| robots.allows(&url(path))), [true, false], "{rules}");
    }
    assert!(Robots::parse("User-agent: *\nDisallow: /\nUser-agent: autorag-host").allows(&url("/a")));
}

#[test]
fn directives_for_other_crawlers_are_not_ours() {
    for (list, noindex, nofollow) in [
        ("NOINDEX,follow", true, false),
        ("max-image-preview:none, nofollow", false, true),
        ("otherbot: noindex, nofollow", false, false),
        ("otherbot: noindex, autorag-host: nofollow", false, true),
    ] {
        let mut directives = Directives::default();
        directives.add(list);
        assert!(directives == Directives { noindex, nofollow }, "{list}");
    }
}

#[test]
fn sitemaps_are_read_as_generators_write_them() {
    for text in [
        "\u{FEFF}\n<?xml version='1.0'?><urlset><url><loc>\n https://a.test/?a&amp;b </loc></url></urlset>",
        "<s:urlset><s:url><s:loc><![CDATA[https://a.test/?a&b]]></s:loc><i:image><i:loc>x</i:loc></i:image></s:url></s:urlset>",
        "<urlset><url><loc>https://a.test/?a&b</loc></url></urlset>",
        "https://a.test/?a&b\r\n\r\n",
    ] {
        let sitemap = sitemap::parse(text.as_bytes()).unwrap();
        assert_eq!((sitemap.is_whole, sitemap.entries), (true, vec![("https://a.test/?a&b".into(), String::new())]));
    }
}

fn read(media_type: &str, body: &[u8]) -> Page {
    let answer = Response::new(200, body).with_header("content-type", media_type);
    Page::read(&url("/a/b"), &answer, Directives::default()).unwrap()
}

#[test]
fn a_page_is_its_own_text() {
    for html in [
        "<header>Site</header><p>Ad<main><nav>Menu</nav><header><h1>Roof</h1></header><aside>Tiles</aside></main>End",
        "<header>Site</header><article><h1>Roof</h1><footer>Tiles</footer></article><aside>More</aside><footer>End</footer>",
        "<div class='page sidebar'><div id=sidebar><div>Menu</div></div><h1>Roof</h1>Tiles<div id=footer>End</div></div>",
        "<main></main><svg><title/></svg><ul role=navigation><li>Menu</ul><h1>Roof</h1><nav><p>Tiles",
    ] {
        let document = read("text/html", html.as_bytes()).document.unwrap();
        assert_eq!((document.title.as_str(), document.text.as_str()), ("Roof", "# Roof\n\nTiles"), "{html}");
    }
}

#[test]
fn charsets_come_from_the_header_or_the_page() {
    for (media_type, body, text) in [
        ("text/html; charset=EUC-KR", &b"\xC1\xF6\xBA\xD8"[..], "지붕"),
        ("text/html", b"<meta charset=windows-1251>\xE4\xEE\xEC", "дом"),
        ("text/html; charset=iso-8859-1", "café".as_bytes(), "café"),
    ] {
        assert_eq!(read(media_type, body).document.unwrap().text, text);
    }
}

#[test]
fn links_start_at_the_base_and_nofollow_is_obeyed() {
    let html = "<base href=/c/><a href='d?x=1&amp;utm_term=y#z'></a><a rel='external nofollow' href=e></a>\
                <script>'<a href=f>'</script><!-- <a href=g> --><frame src=%7eh>";
    assert_eq!(read("text/html", html.as_bytes()).links, [url("/c/d?x=1"), url("/c/~h")]);
    let mut rig = Rig::new("/", json!({}), &[("/", "<meta name=robots content=nofollow><a href=a>A</a>")]);
    assert_eq!(asked(&complete(rig.host.refresh())), "/");
}
