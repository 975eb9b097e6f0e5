mod audiences;
mod backlog;
mod changes;
mod corpus;
mod documents;
mod enterprise;
mod failures;
mod fake;
mod files;
mod paging;
mod repositories;

use std::{
    cell::{RefCell, RefMut},
    rc::Rc,
};

use autorag_sdk::{
    Document, ErrorKind, Result,
    http::{Request, Response},
    testing::{Host, Receipt},
};
use serde_json::{Value, json};

use self::fake::Fake;
use crate::GitHub;

/// With a path, as on Enterprise Server.
const BASE: &str = "https://github.test/api/v3";

/// A host that syncs `acme/app` from a fake.
struct Rig {
    host: Host<GitHub>,
    fake: Rc<RefCell<Fake>>,
    config: Value,
}

impl Rig {
    fn new() -> Self {
        Self::on(Rc::new(RefCell::new(Fake::new(BASE))), json!({"baseUrl": BASE, "repos": ["acme/app"]}))
    }

    /// With issues that have two comments each, and every tenth a reviewed pull request.
    fn with_history(count: u64) -> Self {
        let rig = Self::new();
        for number in 1..=count {
            let mut fake = rig.fake();
            if number % 10 == 0 {
                fake.pull(&format!("Change {number}"), "A patch.");
                fake.review_comment(number, "cy", &format!("Nit {number}"), json!({}));
                fake.review(number, "cy", "APPROVED", "");
            } else {
                fake.issue(&format!("Problem {number}"), "It broke.");
            }
            fake.comment(number, "bo", &format!("Seen {number}"));
            fake.comment(number.saturating_sub(3).max(1), "di", &format!("Like {number}"));
        }
        rig
    }

    fn on(fake: Rc<RefCell<Fake>>, config: Value) -> Self {
        let mut rig = Self { host: Host::new(config.clone()), fake, config };
        rig.heal();
        rig
    }

    fn fake(&self) -> RefMut<'_, Fake> {
        self.fake.borrow_mut()
    }

    fn configure(&mut self, key: &str, value: Value) {
        self.config[key] = value;
        self.host.set_config(self.config.clone());
    }

    /// Lets `meddle` see each request first, and answer in place of the fake.
    fn intercept(&mut self, mut meddle: impl FnMut(&mut Fake, &str) -> Option<Result<Response>> + 'static) {
        let fake = self.fake.clone();
        self.host.serve(move |request| {
            assert_eq!(header(request, "x-github-api-version"), Some("2022-11-28"));
            let mut fake = fake.borrow_mut();
            meddle(&mut fake, &request.url)
                .unwrap_or_else(|| Ok(fake.get(&request.url, header(request, "if-none-match"))))
        });
    }

    /// Answers so wherever the address has `part` in it.
    fn fail(&mut self, part: &'static str, response: Response) {
        self.intercept(move |_, url| url.contains(part).then(|| Ok(response.clone())));
    }

    fn heal(&mut self) {
        self.intercept(|_, _| None);
    }

    #[track_caller]
    fn refresh(&mut self) -> Receipt {
        complete(self.host.refresh())
    }

    #[track_caller]
    fn reconcile(&mut self) -> Receipt {
        complete(self.host.reconcile())
    }

    #[track_caller]
    fn document(&self, id: &str) -> Document {
        self.host.documents().into_iter().find(|document| document.id == id).expect("the document is stored")
    }

    fn ids(&self) -> Vec<String> {
        self.host.documents().into_iter().map(|document| document.id).collect()
    }

    /// Asserts that the store is what a first sync would make of the fake as it is now, asking issue by issue.
    #[track_caller]
    fn assert_up_to_date(&self) {
        let mut fresh = Self::on(self.fake.clone(), self.config.clone());
        fresh.intercept(|_, url| url.contains("s/comments").then(|| Ok(Response::new(404, ""))));
        fresh.refresh();
        assert_eq!(self.ids(), fresh.ids());
        for (held, expected) in self.host.documents().into_iter().zip(fresh.host.documents()) {
            assert_eq!(held.version(""), expected.version(""));
        }
    }
}

#[track_caller]
fn complete(receipt: Receipt) -> Receipt {
    assert!(receipt.complete(), "{:?} {:?} {:?}", receipt.errors, receipt.unread, receipt.orphaned);
    receipt
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
}

fn errors(receipt: &Receipt) -> Vec<(ErrorKind, &str)> {
    receipt.errors.iter().map(|error| (error.kind, error.reason.as_deref().unwrap_or_default())).collect()
}

fn unread(receipt: &Receipt) -> Vec<(&str, u64)> {
    receipt.unread.iter().map(|(reason, count)| (reason.as_str(), *count)).collect()
}

fn paths(scopes: &[Vec<String>]) -> Vec<String> {
    scopes.iter().map(|scope| scope.join("/")).collect()
}
