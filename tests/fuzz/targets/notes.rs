//! Obsidian's notes and canvases, Notion's exports, feeds and OPML, calendars, JSON Lines, sites, and the `Link` header.
#![no_main]

use autorag_fuzz::{check_refreshes, files, first_line, folder_of};
use autorag_sdk::{http::Response, testing::Host};
use fuzzed_calendar::Calendar;
use fuzzed_jsonl::JsonLines;
use fuzzed_notion::Notion;
use fuzzed_obsidian::Obsidian;
use fuzzed_rss::Rss;
use fuzzed_web::Web;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &[u8]| match first_line(input) {
    ("obsidian", bytes) => vault(bytes),
    ("notion", bytes) => {
        let folder = folder_of(&files(bytes));
        check_refreshes(&mut Host::<Notion>::new(json!({"exportPath": folder.path()})));
    }
    ("feed", bytes) => feed(bytes),
    ("opml", bytes) => subscriptions(bytes),
    ("calendar", bytes) => {
        let folder = folder_of(&[("a.ics", bytes)]);
        check_refreshes(&mut Host::<Calendar>::new(json!({"paths": [folder.path()]})));
    }
    ("caldav", bytes) => {
        let response = Response::new(207, bytes);
        let mut host = Host::<Calendar>::new(json!({"urls": ["https://dav.test/"], "user": "mira"}));
        check_refreshes(host.serve(move |_| Ok(response.clone())));
    }
    ("jsonl", bytes) => json_lines(bytes),
    ("web", bytes) => site(bytes),
    ("link", bytes) => {
        let mut response = Response::new(200, "").with_header("link", String::from_utf8_lossy(bytes));
        response.url = "https://news.test/a/b?page=1".into();
        response.link("next");
    }
    _ => {}
});

/// No note costs another. The vault's settings may: they can exclude a note, and if they are damaged nothing is read.
fn vault(bytes: &[u8]) {
    let folder = folder_of(&files(bytes));
    let has_sound_note = std::fs::write(folder.path().join("Sound.md"), "sound").is_ok();
    let mut host = Host::<Obsidian>::new(json!({"vaultPath": folder.path()}));
    check_refreshes(&mut host);
    let has_settings = folder.path().join(".obsidian/app.json").exists();
    assert!(!has_sound_note || has_settings || host.documents().iter().any(|document| document.text == "sound"));
}

/// No line costs another.
fn json_lines(bytes: &[u8]) {
    let folder = folder_of(&[("a.jsonl", &[b"\n", bytes, b"\n{\"id\": \"sound\", \"text\": \"sound\"}"].concat())]);
    let mut host = Host::<JsonLines>::new(json!({"paths": [folder.path()]}));
    check_refreshes(&mut host);
    host.refresh_audiences();
    assert!(host.documents().iter().any(|document| document.text == "sound"));
}

fn feed(bytes: &[u8]) {
    let response = Response::new(200, bytes);
    let mut host = Host::<Rss>::new(json!({"feeds": ["https://news.test/feed"]}));
    check_refreshes(host.serve(move |_| Ok(response.clone())));
}

/// Each file is the page at its path, and `/` is `index`. No request leaves the origin.
fn site(bytes: &[u8]) {
    let pages: Vec<(String, Vec<u8>)> =
        files(bytes).into_iter().map(|(path, body)| (path.into(), body.into())).collect();
    let mut host = Host::<Web>::new(json!({"urls": ["https://site.test/"]}));
    host.serve(move |request| {
        let path = request.url.strip_prefix("https://site.test/").expect("it has left the origin");
        let page = pages.iter().find(|(name, _)| name == if path.is_empty() { "index" } else { path });
        Ok(page.map_or(Response::new(404, ""), |(_, body)| Response::new(200, body.as_slice())))
    });
    check_refreshes(&mut host);
}

/// A list of subscriptions leads only to web addresses.
fn subscriptions(bytes: &[u8]) {
    let folder = folder_of(&[("feeds.opml", bytes)]);
    let mut host = Host::<Rss>::new(json!({"opmlPath": folder.path().join("feeds.opml")}));
    host.serve(|_| Ok(Response::new(200, "<rss><channel><item><title>One</title></item></channel></rss>")));
    for request in check_refreshes(&mut host).requests {
        assert!(request.url.starts_with("http://") || request.url.starts_with("https://"));
    }
}
