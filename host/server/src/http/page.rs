//! The web page's files, as they lie in `page/`. They hold no data, so they need no token.

use axum::{Router, http::header::CONTENT_TYPE, routing::get};

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../page/", $name)))),*] };
}

const FILES: &[(&str, &str)] = embed![
    "access.js",
    "add.js",
    "agents.js",
    "api.js",
    "base.css",
    "conversation.js",
    "document.js",
    "dom.js",
    "feedback.js",
    "filters.js",
    "format.js",
    "forms.js",
    "icons.svg",
    "index.html",
    "inline.js",
    "layout.js",
    "logo.svg",
    "main.js",
    "manage.js",
    "matches.js",
    "original.js",
    "people.js",
    "reader.css",
    "reader.js",
    "results.js",
    "runs.js",
    "search.css",
    "search.js",
    "settings-api.js",
    "settings.css",
    "sources.css",
    "sources.js",
];

pub(super) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let media_type = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let path = if name == "index.html" { "/".to_owned() } else { format!("/page/{name}") };
        router.route(&path, get(move || std::future::ready(([(CONTENT_TYPE, media_type)], text))))
    })
}

#[test]
fn every_file_of_the_page_is_embedded() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/page")).unwrap() {
        let name = entry.unwrap().file_name();
        assert!(FILES.iter().any(|(embedded, _)| name == *embedded), "{name:?}");
    }
}
