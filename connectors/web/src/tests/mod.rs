mod crawling;
mod reading;
mod redirects;

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use autorag_sdk::{
    content_id,
    http::Response,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};

use crate::Web;

const ORIGIN: &str = "https://site.test";

/// A host, and the site that it crawls. The site has ETags and follows its own redirects, as the real host would.
struct Rig {
    host: Host<Web>,
    answers: Rc<RefCell<BTreeMap<String, Response>>>,
}

impl Rig {
    fn new(start: &str, mut config: Value, pages: &[(&str, &str)]) -> Self {
        config["urls"] = json!([format!("{ORIGIN}{start}")]);
        let mut rig = Self { host: Host::new(config), answers: Rc::default() };
        pages.iter().for_each(|(path, html)| rig.page(path, html));
        let answers = Rc::clone(&rig.answers);
        rig.host.serve(move |request| {
            let find = |path: &str| answers.borrow().get(path).cloned().unwrap_or(Response::new(404, ""));
            let first = find(request.url.strip_prefix(ORIGIN).unwrap());
            let mut answer = first.header("location").map_or(first.clone(), find);
            let absolute = |target| url::Url::parse(ORIGIN).unwrap().join(target).unwrap().into();
            answer.url = first.header("location").map_or(request.url.clone(), absolute);
            answer.moved_permanently = first.status == 301;
            let etag = content_id([&answer.body]);
            if answer.status == 200 && request.headers.contains(&("if-none-match".into(), etag.clone())) {
                (answer.status, answer.body) = (304, Vec::new());
            }
            Ok(answer.with_header("etag", etag))
        });
        rig
    }

    fn answer(&self, path: &str, answer: Response) {
        self.answers.borrow_mut().insert(path.to_owned(), answer);
    }

    fn page(&self, path: &str, html: &str) {
        self.answer(path, Response::new(200, html).with_header("content-type", "text/html"));
    }

    fn redirect(&self, path: &str, status: u16, target: &str) {
        self.answer(path, Response::new(status, "").with_header("location", target));
    }

    /// The paths of the documents.
    fn paths(&self) -> String {
        Vec::from_iter(self.host.documents().iter().map(|document| &document.id[ORIGIN.len()..])).join(" ")
    }
}

/// The paths that a refresh asked for, after robots.txt.
fn asked(receipt: &Receipt) -> String {
    Vec::from_iter(receipt.requests[1..].iter().map(|request| &request.url[ORIGIN.len()..])).join(" ")
}

fn links(paths: &str) -> String {
    paths.split(' ').map(|path| format!("<a href='{path}'>{path}</a>")).collect()
}

#[track_caller]
fn complete(receipt: Receipt) -> Receipt {
    assert!(receipt.complete(), "{:?} {:?}", receipt.errors, receipt.unread);
    receipt
}
