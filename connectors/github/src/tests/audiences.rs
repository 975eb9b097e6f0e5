//! Mirrored permissions.

use std::collections::BTreeMap;

use super::*;

const GITHUB_COM: &str = "https://api.github.com";
const REPOSITORY: &str = "repos/acme/app";
const COLLABORATORS: &str = "repos/acme/app/collaborators?per_page=100";
const MEMBERS: &str = "orgs/acme/members?per_page=100";
const AVA: &str = "account:ava account:id:1";

/// A server that gives fixed answers by path, and 304 for the ETag of one.
struct Server {
    host: Host<GitHub>,
    answers: Rc<RefCell<BTreeMap<&'static str, Response>>>,
}

fn user(id: u64, login: &str) -> Value {
    json!({"id": id, "login": login, "type": "User", "email": "ceo@acme.test", "permissions": {"pull": true}})
}

fn ok(body: Value) -> Response {
    let body = body.to_string();
    Response::new(200, body.clone()).with_header("etag", autorag_sdk::content_id([&body]))
}

fn repository(visibility: &str) -> Response {
    ok(json!({"id": 7, "full_name": "acme/app", "private": visibility != "public", "visibility": visibility}))
}

impl Server {
    /// Ava is a collaborator of `acme/app`. Bo and the managed user Cy are only members of `acme`.
    fn new(base: &'static str, visibility: &str) -> Self {
        let answers = Rc::new(RefCell::new(BTreeMap::from([
            (REPOSITORY, repository(visibility)),
            (COLLABORATORS, ok(json!([user(1, "ava")]))),
            (MEMBERS, ok(json!([user(2, "bo"), user(3, "cy_acme")]))),
        ])));
        let (mut host, served) = (Host::new(json!({"baseUrl": base, "repos": ["acme/app"]})), answers.clone());
        host.serve(move |request| {
            let response = served.borrow()[&request.url[base.len() + 1..]].clone();
            let is_known = request.headers.iter().any(|(_, value)| Some(value.as_str()) == response.header("etag"));
            Ok(if is_known { Response::new(304, "") } else { response })
        });
        Self { host, answers }
    }

    fn set(&self, path: &'static str, response: Response) {
        self.answers.borrow_mut().insert(path, response);
    }

    fn readers(&mut self) -> String {
        let receipt = self.host.refresh_audiences();
        assert!(receipt.complete(), "{receipt:?}");
        self.host.members("repo:7")
    }
}

#[test]
fn every_document_is_for_its_repository() {
    let mut rig = Rig::with_history(10);
    assert_eq!(rig.host.refresh().added, 10);
    for document in rig.host.documents() {
        assert_eq!(document.details.audiences, [format!("repo:{}", document.id.split('-').next().unwrap())]);
    }
}

#[test]
fn visibility_and_the_kind_of_server_decide_who_reads() {
    let with_bo = "account:ava account:bo account:id:1 account:id:2";
    let with_all = "account:ava account:bo account:cy_acme account:id:1 account:id:2 account:id:3";
    for (base, visibility, readers) in [
        (GITHUB_COM, "public", "everyone"),
        (GITHUB_COM, "internal", with_bo),
        (GITHUB_COM, "private", AVA),
        (BASE, "public", with_all),
        (BASE, "internal", with_all),
        (BASE, "private", AVA),
        ("https://api.acme.ghe.test", "internal", AVA),
        ("https://proxy.test", "public", AVA),
    ] {
        assert_eq!(Server::new(base, visibility).readers(), readers, "{base} {visibility}");
    }
}

#[test]
fn an_unchanged_list_keeps_its_readers_and_each_change_shows() {
    let mut server = Server::new(GITHUB_COM, "public");
    assert_eq!(server.readers(), "everyone");
    server.set(REPOSITORY, repository("private"));
    assert_eq!([server.readers(), server.readers()], [AVA; 2]);
    let conditional = server.host.refresh_audiences().requests.pop().unwrap();
    assert!(conditional.headers.iter().any(|(name, _)| name == "if-none-match"));

    let (mut bot, mut unable) = (user(4, "ci[bot]"), user(5, "di"));
    bot["type"] = json!("Bot");
    unable["permissions"]["pull"] = json!(false);
    server.set(COLLABORATORS, ok(json!([user(2, "bo"), bot, unable])));
    assert_eq!(server.readers(), "account:bo account:id:2");
    server.set(REPOSITORY, Response::new(404, "{}"));
    assert_eq!(server.host.refresh_audiences().unread["not-visible"], 1);
    assert_eq!(server.host.members("repo:7"), "");
}

#[test]
fn a_list_that_fails_on_its_second_page_admits_nobody() {
    for failure in [Response::new(502, ""), Response::new(403, "{}"), ok(json!([{"login": 1}]))] {
        let mut server = Server::new(BASE, "private");
        server.set(
            COLLABORATORS,
            ok(json!([user(1, "ava")])).with_header("link", format!("<{BASE}/more>; rel=\"next\"")),
        );
        server.set("more", ok(json!([])));
        assert_eq!(server.readers(), AVA);
        server.set("more", failure);
        assert_eq!(server.host.refresh_audiences().unread["collaborators"], 1);
        assert_eq!(server.host.members("repo:7"), "");
        server.set("more", Response::new(401, "{}"));
        assert_eq!(server.host.refresh_audiences().errors[0].kind, ErrorKind::Auth);
    }
}
