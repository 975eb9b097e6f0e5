mod audiences;
mod changes;
mod documents;
mod failures;
mod fake;
mod folders;
mod rclone;
mod sharing;

use std::{
    cell::{RefCell, RefMut},
    rc::Rc,
};

use autorag_sdk::{
    Document, Result, Scope,
    http::Response,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};

use self::fake::{FOLDER, Fake, ROOT, refusal};
use crate::Drive;

const TEXT: &str = "text/plain";
const DOC: &str = "application/vnd.google-apps.document";

/// A host, and the Drive that it syncs.
struct Rig {
    fake: Rc<RefCell<Fake>>,
    host: Host<Drive>,
    config: Value,
}

impl Rig {
    /// My Drive holds `a`, `Work/b`, `Work/Plans/c` and `home/d`.
    fn new(config: Value) -> Self {
        let mut fake = Fake::default();
        for (id, parent, media_type) in [
            ("Work", ROOT, FOLDER),
            ("Plans", "Work", FOLDER),
            ("home", ROOT, FOLDER),
            ("a", ROOT, TEXT),
            ("b", "Work", DOC),
            ("c", "Plans", TEXT),
            ("d", "home", TEXT),
        ] {
            fake.add(id, parent, media_type);
        }
        Self::of(Rc::new(RefCell::new(fake)), config)
    }

    fn synced(config: Value) -> Self {
        let mut rig = Self::new(config);
        rig.refresh();
        rig
    }

    fn of(fake: Rc<RefCell<Fake>>, mut config: Value) -> Self {
        config["baseUrl"] = json!("https://drive.test/drive/v3");
        let mut rig = Self { fake, host: Host::new(config.clone()), config };
        rig.heal();
        rig
    }

    /// An empty host for the same Drive.
    fn twin(&self) -> Self {
        Self::of(self.fake.clone(), self.config.clone())
    }

    fn fake(&self) -> RefMut<'_, Fake> {
        self.fake.borrow_mut()
    }

    /// Lets `meddle` answer in Drive's place, by the request's URL.
    fn meddle(&mut self, mut meddle: impl FnMut(&str) -> Option<Result<Response>> + 'static) {
        let fake = self.fake.clone();
        self.host.serve(move |request| meddle(&request.url).unwrap_or_else(|| Ok(fake.borrow().answer(request))));
    }

    fn refuse(&mut self, part: &'static str, status: u16, reason: &'static str) {
        self.meddle(move |url| url.contains(part).then(|| Ok(refusal(status, reason))));
    }

    fn heal(&mut self) {
        self.meddle(|_| None);
    }

    #[track_caller]
    fn refresh(&mut self) -> Receipt {
        complete(self.host.refresh())
    }

    fn ids(&self) -> String {
        self.host.documents().into_iter().map(|document| document.id).collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    fn document(&self, id: &str) -> Document {
        self.host.documents().into_iter().find(|document| document.id == id).unwrap()
    }

    #[track_caller]
    fn path(&self, id: &str) -> String {
        paths(&self.document(id).placement.scopes).into_iter().find(|path| path.starts_with("files/")).unwrap()
    }

    /// Asserts that the index is what a first sync would make, but for former scopes.
    #[track_caller]
    fn assert_current(&self) {
        let mut fresh = self.twin();
        fresh.refresh();
        let present = |rig: &Self| {
            let mut documents = rig.host.documents();
            documents.iter_mut().for_each(|document| document.placement.former_scopes.clear());
            documents
        };
        assert_eq!(present(self), present(&fresh));
    }
}

#[track_caller]
fn complete(receipt: Receipt) -> Receipt {
    assert!(receipt.complete(), "{:?} {:?}", receipt.errors, receipt.unread);
    receipt
}

fn bytes(document: &Document) -> &[u8] {
    &document.file.as_ref().unwrap().bytes
}

fn paths(scopes: &[Scope]) -> Vec<String> {
    scopes.iter().map(|scope| scope.join("/")).collect()
}

fn downloads(receipt: &Receipt) -> usize {
    receipt.requests.iter().filter(|it| it.url.contains("alt=media") || it.url.contains("/export?")).count()
}

#[track_caller]
fn assert_explained(reason: &str) {
    let manifest: Value = serde_json::from_str(include_str!("../../manifest.json")).unwrap();
    assert!(manifest["reasons"][reason].is_string(), "{reason} has no hint");
}
