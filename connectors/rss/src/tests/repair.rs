use encoding_rs::{EUC_KR, Encoding, ISO_2022_JP, SHIFT_JIS, UTF_8, WINDOWS_1251, WINDOWS_1252};

use super::*;

#[test]
fn a_fault_in_one_item_loses_nothing() {
    for (description, text) in [
        ("<description>Q&A & more &unknown; &#xZ;</description>", "Q&A & more &unknown; &#xZ;"),
        ("<description>caf&eacute; &#146;</description>", "café ’"),
        ("<description>be\u{1}ll&#8;\0s</description>", "bells"),
        ("<description>1 < 2, <3 you</description>", "1 < 2, <3 you"),
        ("<description>Before <b>bold</b> after<br>next</description>", "Before bold after\nnext"),
        ("<description><p>One<p>Two</i></description>", "One\n\nTwo"),
        ("<description>&lt;p>One&lt;/p><br/></description>", "One"),
        ("<description><![CDATA[One]]> and <![CDATA[two]]></description>", "One and two"),
        ("<description><![CDATA[Unclosed</description>", "Unclosed"),
        ("<description>Unclosed<category>x</category>", "Unclosed"),
        ("<description>Case</DESCRIPTION>", "Case"),
        (r#"<description><a href="x" download>Get</a> a="b" c="d"</description>"#, r#"Get a="b" c="d""#),
        ("<enclosure url=a.mp3><description>After</description></stray>", "After"),
        ("<!-- <description>No</description> --><description>Yes</description>", "Yes"),
    ] {
        let items =
            [post("a"), format!("<title>b</title>{description}<link>/b</link>"), item("c", "", "c", "<![CDATA[C]]>")];
        let documents = read(rss(&items));
        let texts: Vec<&str> = documents.iter().map(|document| document.text.as_str()).collect();
        assert_eq!(texts, ["About a.", text, "C"], "{description}");
        assert_eq!(documents[1].url.as_deref(), Some("https://news.test/b"), "{description}");
    }
}

#[test]
fn faults_around_the_items_lose_nothing() {
    let feed = rss(&[post("a"), post("b")]);
    for body in [
        format!("\n \u{FEFF}<?xml version=\"1.0\"?>{feed}"),
        format!("<br />\n<b>Warning</b>: headers already sent{feed}<script>track()</script>\0"),
        feed.replace("</item>", ""),
        feed.replace("</channel>", ""),
        feed.replace("Town notes</title>", "Town notes"),
        feed.replace("</title>\n", "</title><image><url>logo.png</url>"),
        feed.replacen("</item>", &format!("{}</item>", "<x>".repeat(100_000)), 1),
    ] {
        let texts: Vec<String> = read(body).into_iter().map(|document| document.text).collect();
        assert_eq!(texts, ["About a.", "About b."]);
    }
}

#[test]
fn an_unclosed_quote_ends_with_its_item() {
    let items = [item("a", "", "a", r#"<img src="a.png>"#), post("b") + r#"<enclosure url="b.mp3"/>"#];
    assert_eq!(read(rss(&items)).len(), 2);
}

#[test]
fn json_from_a_template_is_mended() {
    let body = "{\"version\": \"1\", \"items\": [{\"id\": 1, \"content_text\": \"a \\\",]\\\\\nb\",},\n],}";
    assert_eq!(only(body).text, "a \",]\\\nb");
}

#[test]
fn a_dtd_is_accepted_and_never_expanded() {
    let dtd = r#"<!DOCTYPE rss [<!ENTITY inner "expanded"><!ENTITY outer SYSTEM "https://news.test/entity">]>"#;
    let mut host = host();
    let receipt = poll(&mut host, dtd.to_owned() + &rss(&["<title>&inner; &outer;</title>"]));
    assert_eq!((titles(&host), receipt.requests.len()), (vec!["&inner; &outer;".to_owned()], 1));
}

#[test]
fn a_feed_cut_at_any_byte_yields_its_whole_items_and_says_so_each_time() {
    let xml = rss(&[
        item("1", "/1", "하나", "<![CDATA[<p>첫째</p>]]>"),
        item("2", "/2", "둘", "<b class='x'>둘째</b> &amp;"),
    ]);
    let json =
        r#"{"version":"https://jsonfeed.org/version/1","items":[{"id":"1","title":"하나" },{"id":"2","title":"둘" }]}"#;
    for (body, item_end) in [(xml.as_str(), "</item>"), (json, " }")] {
        let whole = read(body);
        for length in 0..body.len() {
            let part = &body.as_bytes()[..length];
            let mut host = host();
            for _ in 0..2 {
                let receipt = answer(&mut host, Response::new(200, part).with_header("etag", "1"));
                assert!(matches!(faults(&receipt)[..], ["cut-off" | "not-a-feed"]), "{length}: {receipt:?}");
            }
            assert_eq!(host.documents().len(), String::from_utf8_lossy(part).matches(item_end).count(), "{length}");
            assert!(host.documents().iter().all(|document| whole.contains(document)), "{length}");
            assert!(poll(&mut host, body).complete());
            assert_eq!(host.documents().len(), 2);
        }
    }
}

#[test]
fn no_damage_panics() {
    let feed = rss(&[post("é"), r#"<title a='é' b=c>é<![CDATA[é]]></title><pubDate>2 é 1:2 +é</pubDate>"#.into()]);
    for (index, letter) in feed.char_indices() {
        for damage in ["", "<", ">", "\"", "&", "é", "</", "<!--", "<item>", ":"] {
            let receipt = poll(&mut host(), [&feed[..index], damage, &feed[index + letter.len_utf8()..]].concat());
            assert!(receipt.added > 0 || !receipt.complete(), "{index} {damage}");
        }
    }
}

#[test]
fn encodings_follow_their_labels_unless_the_bytes_disagree() {
    const KOREAN: &str = "수영장 재개장 안내와 자유수영 시간표 변경을 알려 드립니다";
    let cases: [(&str, &Encoding, &str, &str); 12] = [
        (KOREAN, EUC_KR, "euc-kr", "utf-8"),
        (KOREAN, EUC_KR, "utf-8", "ks_c_5601-1987"),
        (KOREAN, EUC_KR, "iso-8859-1", "euc-kr"),
        (KOREAN, EUC_KR, "", ""),
        (KOREAN, UTF_8, "iso-8859-1", "euc-kr"),
        (KOREAN, UTF_8, "nonsense", "utf-16"),
        ("Новости", WINDOWS_1251, "windows-1251", "koi8-r"),
        ("“Café” naïve", WINDOWS_1252, "", "ISO-8859-1"),
        ("“Café” naïve", WINDOWS_1252, "", "utf-8"),
        ("新しいプールのお知らせ", SHIFT_JIS, "", "Shift_JIS"),
        ("新しいプールのお知らせ", ISO_2022_JP, "", "iso-2022-jp"),
        ("Plain", UTF_8, "utf-16", ""),
    ];
    for (title, encoding, charset, declared) in cases {
        let text = format!("<?xml version='1.0' encoding='{declared}'?>{}", rss(&[item("1", "", title, "")]));
        let response = Response::new(200, encoding.encode(&text).0);
        let mut host = host();
        answer(&mut host, response.with_header("content-type", format!("text/xml; charset=\"{charset}\"")));
        assert_eq!(titles(&host), [title], "{encoding:?} as {charset} and {declared}");
    }
}

#[test]
fn a_byte_order_mark_outranks_every_label() {
    let text = format!("\u{FEFF}<?xml version='1.0' encoding='koi8-r'?>{}", rss(&["<title>안내</title>"]));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for body in [text.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        let mut host = host();
        answer(&mut host, Response::new(200, body).with_header("content-type", "text/xml; charset=euc-kr"));
        assert_eq!(titles(&host), ["안내"]);
    }
}

#[test]
fn a_stray_legacy_byte_does_not_spoil_utf8() {
    let body = rss(&["<title>안내 caf~</title>"])
        .bytes()
        .map(|byte| if byte == b'~' { 0xE9 } else { byte })
        .collect::<Vec<_>>();
    assert_eq!(only(body).title, "안내 caf\u{FFFD}");
}
