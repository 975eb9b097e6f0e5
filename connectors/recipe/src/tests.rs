use std::{cell::RefCell, rc::Rc, time::Duration};

use autorag_sdk::{
    ErrorKind, Role, Timestamp,
    http::{Request, Response},
    testing::Host,
};
use serde_json::{Value, json};

use super::*;

const NUMBERS: &str = r#"
requests:
  list(): { get: /items, query: { since: "{{ since }}" }, items: answer.items, paging: { offset: at } }
  body(item): { get: "/items/{{ item.id }}" }
documents: { for: item in list(), id: "{{ item.id }}", deleted: item.binned, scope: "{{ item.room | default(1) }}", text: "{{ body(item).text }}" }
"#;

fn host(recipe: &str, mut answer: impl FnMut(&str, &Request) -> Response + 'static) -> Host<Interpreter> {
    let recipe = autorag_recipe::Recipe::parse(&format!("name: test\ndescription: Test.{recipe}")).unwrap();
    let job = recipe.job(r#"{"baseUrl": "https://a.test/v1/"}"#);
    let mut host = Host::new(serde_json::from_str(&job).unwrap());
    host.set_now(Timestamp::parse("2026-03-02T09:00:00Z").unwrap());
    host.serve(move |request| {
        let mut response = answer(request.url.trim_start_matches("https://a.test/v1"), request);
        response.url.clone_from(&request.url);
        Ok(response)
    });
    host
}

fn ok(body: Value) -> Response {
    Response::new(200, body.to_string())
}

fn parameter<T: std::str::FromStr>(target: &str, name: &str) -> Option<T> {
    target.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?.parse().ok()
}

fn ids(host: &Host<Interpreter>) -> String {
    Vec::from_iter(host.documents().into_iter().map(|document| document.id)).join(" ")
}

fn items(ids: impl IntoIterator<Item = usize>) -> Vec<Value> {
    ids.into_iter().map(|id| json!({"id": id})).collect()
}

/// What the service of `NUMBERS` holds. `meddle` may answer in its place, or change the items.
#[derive(Default)]
struct Source {
    items: Vec<Value>,
    meddle: Option<Box<Meddle>>,
}

type Meddle = dyn FnMut(&str, &mut Vec<Value>) -> Option<Response>;

fn numbers(more: &str) -> (Host<Interpreter>, Rc<RefCell<Source>>) {
    let source = Rc::new(RefCell::new(Source { items: items(1..=5), meddle: None }));
    let served = Rc::clone(&source);
    let host = host(&format!("{NUMBERS}{more}"), move |target, _| {
        let Source { items, meddle } = &mut *served.borrow_mut();
        meddle.as_mut().and_then(|meddle| meddle(target, items)).unwrap_or_else(|| {
            let listed = items.iter().filter(|item| !target.contains("since") || item["new"] == true);
            let page = Vec::from_iter(listed.skip(parameter(target, "at").unwrap_or(0)).take(2));
            ok(json!({"items": page, "text": target}))
        })
    });
    (host, source)
}

#[test]
fn each_kind_of_paging_reads_every_page() {
    for (request, requests) in [
        ("get: /items, items: answer.items", 3),
        ("get: /items, items: answer.items, paging: { link: answer.link }", 3),
        ("get: /items, items: answer.items, paging: { cursor: answer.next, param: at }", 3),
        ("get: /items, items: answer.items, paging: { offset: at }", 4),
        ("get: /items, items: answer.items, paging: { offset: at, last: count >= 5 }", 3),
        ("get: /items, items: answer.items, query: { page: 0 }, paging: { page: page, first: 0 }", 4),
        ("post: /items, items: answer.items, paging: { cursor: answer.next, param: at }", 3),
        ("post: /items, graphql: 'query($after: String) { a }', items: answer.data.a", 3),
    ] {
        let recipe = format!(
            "\nrequests:\n  list(): {{ {request} }}\ndocuments: {{ for: it in list(), id: '{{{{ it.id }}}}' }}"
        );
        let mut host = host(&recipe, |target, request| {
            let body: Value = serde_json::from_slice(&request.body.clone().unwrap_or_default()).unwrap_or_default();
            let in_body = body["at"].as_u64().or(body["variables"]["after"].as_u64()).map(|at| at as usize);
            let at = parameter(target, "at").or(parameter(target, "page").map(|page: usize| page * 2)).or(in_body);
            let at = at.unwrap_or(0);
            let (page, next) = (items((at..5).take(2)), Some(at + 2).filter(|next| *next < 5));
            // The server does not know the name by which it is reached.
            let link = next.map(|next| format!("http://inside.test/api/items?at={next}"));
            let connection = json!({"nodes": page, "pageInfo": {"hasNextPage": next.is_some(), "endCursor": at + 2}});
            let answer = ok(json!({"items": page, "next": next, "link": link, "data": {"a": connection}}));
            link.iter().fold(answer, |answer, link| answer.with_header("link", format!("<{link}>; rel=next")))
        });
        let receipt = host.refresh();
        assert!(receipt.complete(), "{request}: {receipt:?}");
        assert_eq!((ids(&host).as_str(), receipt.requests.len()), ("0 1 2 3 4", requests), "{request}");
        assert!(receipt.requests.iter().all(|request| request.url.starts_with("https://a.test/v1/items")));
    }
}

#[test]
fn nothing_new_costs_one_request_and_news_come_without_a_listing() {
    let (mut host, source) = numbers("");
    assert_eq!(host.refresh().added, 5);
    let urls = Vec::from_iter(host.refresh().requests.into_iter().map(|request| request.url));
    assert_eq!(urls, ["https://a.test/v1/items?since=2026-03-02T08%3A50%3A00Z"]);
    source.borrow_mut().items.extend([json!({"id": 6, "new": true}), json!({"id": 2, "new": true, "binned": true})]);
    assert_eq!(host.refresh().delivered, 1);
    assert_eq!(ids(&host), "1 3 4 5 6");
}

#[test]
fn an_item_that_slips_between_two_pages_is_kept() {
    let (mut host, source) = numbers("");
    host.refresh();
    source.borrow_mut().meddle = Some(Box::new(|target, items| {
        items.retain(|item| item["id"] != 1 || !target.ends_with("?at=2"));
        None
    }));
    assert!(host.reconcile().complete());
    assert_eq!(ids(&host), "1 2 3 4 5");
    assert_eq!(host.reconcile().deleted, 1);
    assert_eq!(ids(&host), "2 3 4 5");
}

#[test]
fn a_list_that_is_not_whole_deletes_nothing() {
    let page = || json!({"items": [{"id": 1}, {"id": 2}]});
    for (second_page, words) in [
        (ok(json!({"error": "no"})), "line 4 of the recipe: `answer.items` is undefined"),
        (ok(json!({"items": null})), "not a list"),
        (ok(page()), "the same page twice"),
        (Response::new(200, "<html>Sign in</html>"), "is not JSON"),
        (Response::new(403, ""), "HTTP 403"),
        (ok(json!({"items": [{"name": "no id"}]})), "line 6 of the recipe: it is missing"),
    ] {
        let (mut host, source) = numbers("");
        host.refresh();
        source.borrow_mut().meddle = Some(Box::new(move |target, _| match parameter(target, "at") {
            Some(2) => Some(second_page.clone()),
            Some(_) => Some(ok(json!({"items": []}))),
            None => None,
        }));
        let receipt = host.reconcile();
        assert!(!receipt.complete() && format!("{receipt:?}").contains(words), "{words}: {receipt:?}");
        assert_eq!(ids(&host), "1 2 3 4 5");
    }
}

#[test]
fn a_token_that_turns_anonymous_deletes_nothing_even_in_mid_sync() {
    let (mut host, source) = numbers("login: body({'id':'me'}).text");
    host.refresh();
    let mut requests = 0;
    source.borrow_mut().meddle = Some(Box::new(move |_, _| {
        requests += 1;
        (requests > 1).then(|| ok(json!({"items": [{"id": 1}]})))
    }));
    source.borrow_mut().items.truncate(1);
    assert!(!host.reconcile().complete());
    assert_eq!(host.refresh().errors[0].kind, ErrorKind::Auth);
    assert_eq!(ids(&host), "1 2 3 4 5");
}

#[test]
fn an_item_that_fails_is_counted_until_it_is_read() {
    for status in [403, 500] {
        let (mut host, source) = numbers("");
        source.borrow_mut().meddle =
            Some(Box::new(move |target, _| (target == "/items/3").then(|| Response::new(status, ""))));
        for receipt in [host.refresh(), host.refresh(), host.reconcile()] {
            assert_eq!(Vec::from_iter(receipt.unread), [(format!("http-{status}"), 1)]);
        }
        assert_eq!(ids(&host), "1 2 4 5");
        source.borrow_mut().meddle = None;
        assert!(host.refresh().complete());
        assert_eq!((ids(&host).as_str(), host.refresh().requests.len()), ("1 2 3 4 5", 1));
    }
}

#[test]
fn an_old_failure_does_not_come_back_over_a_newer_item() {
    let recipe = r#"
requests:
  list(): { get: /items, query: { since: "{{ since }}" }, items: answer }
  parts(item): { get: "/parts/{{ item.room }}", items: answer }
documents: { for: [item in list(), part in parts(item)], id: "{{ item.id }}", scope: "{{ item.room }}" }
"#;
    let mut lists = 0;
    let mut host = host(recipe, move |target, _| {
        lists += usize::from(target.starts_with("/items"));
        match (target, lists) {
            ("/parts/open", 1) => Response::new(403, ""),
            ("/parts/open" | "/parts/safe", _) => ok(json!([1])),
            (_, 1) => ok(json!([{"id": 1, "room": "open"}])),
            _ => ok(json!([{"id": 1, "room": "safe"}])),
        }
    });
    assert!(!host.refresh().complete() && host.refresh().complete());
    assert_eq!(host.documents()[0].placement.scopes, [["safe"]]);
}

#[test]
fn the_listing_that_confirms_a_deletion_resumes_too() {
    let (mut host, source) = numbers("");
    host.refresh();
    source.borrow_mut().items.drain(1..3);
    host.set_interval(Duration::ZERO).reconcile();
    let costs = Vec::from_iter((0..8).map(|_| host.refresh().requests.len()));
    assert!(costs.iter().all(|requests| *requests <= 3), "{costs:?}");
    assert_eq!(ids(&host), "1 4 5");
}

#[test]
fn an_item_that_fails_keeps_its_text_unless_it_has_moved() {
    let (mut host, source) = numbers("");
    host.refresh();
    source.borrow_mut().items = vec![json!({"id": 1, "new": true}), json!({"id": 2, "new": true, "room": "safe"})];
    source.borrow_mut().meddle = Some(Box::new(|target, _| target.contains("items/").then(|| Response::new(403, ""))));
    let stored = |host: &Host<Interpreter>| {
        json!([0, 1].map(|n| host.documents().remove(n)).map(|it| (it.text, it.placement.scopes)))
    };
    assert!(!host.refresh().complete());
    assert_eq!(stored(&host), json!([["/items/1", [["1"]]], ["", [["safe"]]]]));
    source.borrow_mut().meddle = None;
    assert!(host.refresh().complete());
    assert_eq!(stored(&host)[1], json!(["/items/2", [["safe"]]]));
}

#[test]
fn a_long_listing_goes_on_where_it_paused_and_lets_news_go_first() {
    let (mut host, source) = numbers("");
    host.set_interval(Duration::ZERO).refresh();
    assert_eq!(ids(&host), "1 2");
    source.borrow_mut().items.push(json!({"id": 9, "new": true}));
    host.refresh();
    assert_eq!(ids(&host), "1 2 3 4 9");
    assert!((0..4).any(|_| host.refresh().complete()));
    assert_eq!(ids(&host), "1 2 3 4 5 9");
}

#[test]
fn an_item_becomes_a_document_and_its_text_stays_text() {
    let recipe = r#"
requests:
  list(): { get: /items, items: answer }
functions:
  words(node): "{{ node.text }}{% for child in node.content %}{{ words(child) }}{% endfor %}"
documents:
  for: item in list()
  id: "{{ item.id }}"
  scope: [top, "{{ item.path }}"]
  labels: { for: tag in item.tags, if: tag != 'no', value: "t-{{ tag }}" }
  title: "{{ item.title }}{{ item.no.such.field }}{{ item.nothing }}"
  text: |
    {{ item.html | html }}
    {{ words(item.tree) }} {{ item.at | date("%Y/%m") }} {{ item.html | matches("<(\\w+)>") | tojson }}
  created: "{{ item.at }}"
  updated: "{{ 1772442000 }}"
  metadata: { tags: "{{ item.tags }}" }
  people: [{ name: Mira }, { name: Mira }, { role: to, address: "{{ item.nothing }}" }, { role: cc, address: j@a.test }]
  attachments: { for: file in item.files, name: "{{ file }}.txt", get: "/files/{{ file }}" }
"#;
    let item = json!({
        "id": 7, "path": ["a", "b/c"], "tags": ["x", "no"], "title": "{{ 1 + 1 }}", "nothing": null, "html": "<b>Caf&eacute;</b>",
        "tree": {"content": [{"text": "deep "}, {"content": [{"text": "words"}]}]}, "at": "2026-03-01T10:00:00.000+0900",
        "files": ["../x?y", ".."],
    });
    let mut host =
        host(recipe, move |target, _| if target == "/items" { ok(json!([item])) } else { Response::new(200, target) });
    assert_eq!(Vec::from_iter(host.refresh().unread), [("attachment".to_owned(), 1)]);
    let document = host.documents().remove(0);
    assert_eq!((&*document.title, &*document.text), ("{{ 1 + 1 }}", "Café\ndeep words 2026/03 [\"b\"]"));
    assert_eq!(json!([document.placement.scopes, document.placement.labels]), json!([[["top", "a", "b/c"]], ["t-x"]]));
    let times = [document.created, document.updated].map(|time| time.unwrap().to_string());
    assert_eq!(times, ["2026-03-01T01:00:00Z", "2026-03-02T09:00:00Z"]);
    assert_eq!(document.metadata["tags"], json!(["x", "no"]));
    assert_eq!(Vec::from_iter(document.details.people.iter().map(|person| person.role)), [Role::From, Role::Cc]);
    assert_eq!(Vec::from_iter(document.attachments.into_iter().map(|file| file.bytes)), [b"/files/..%2Fx%3Fy"]);
}

#[test]
fn a_request_that_fails_within_a_template_fails_the_item() {
    for text in ["{{ notes() | length }}", "{% for note in notes() %}x{% endfor %}", "{{ notes() }}", "{{ f() }}"] {
        let recipe = format!(
            "\nrequests:\n  notes(): {{ get: /notes, items: answer }}\nfunctions:\n  f(): '{{{{ f() }}}}'\n\
             documents: {{ for: 'id in [1]', id: a, text: '{text}' }}"
        );
        let mut host = host(&recipe, |_, _| Response::new(403, ""));
        assert_eq!((host.refresh().unread.len(), ids(&host).as_str()), (1, ""), "{text}");
    }
}

#[test]
fn graphql_errors_fail_and_a_rate_limit_is_told_apart() {
    let recipe = r#"
http: { rateLimited: "answer.errors[0].code == 'SLOW'" }
requests:
  list(): { post: /graphql, graphql: "{ a }", items: answer.data.a }
documents: { for: item in list(), id: "{{ item.id }}" }
"#;
    for (answer, kind) in [
        (json!({"data": {"a": []}, "errors": [{"code": "BROKEN"}]}), ErrorKind::InvalidData),
        (json!({"errors": [{"code": "SLOW"}]}), ErrorKind::RateLimited),
        (json!({"data": {"a": {"nodes": []}}}), ErrorKind::InvalidData),
        (json!({"data": {"a": [{"id": 1}]}}), ErrorKind::InvalidData),
    ] {
        assert_eq!(host(recipe, move |_, _| ok(answer.clone())).refresh().errors[0].kind, kind);
    }
}

#[test]
fn a_partition_goes_only_on_evidence_and_a_quiet_one_is_not_asked() {
    let recipe = r#"
requests:
  rooms(): { get: /rooms, items: answer }
  lookup(id): { get: "/rooms/{{ id }}", missing: [404] }
  posts(room): { get: "/rooms/{{ room.id }}/posts", items: answer }
partitions: { for: room in rooms(), if: not room.closed | default(false), id: "{{ room.id }}", version: "{{ room.at }}", gone: not lookup(id) }
documents: { for: post in posts(room), id: "{{ room.id }}{{ post }}" }
"#;
    let rooms = Rc::new(RefCell::new(json!(["a", "b", "c", "d"].map(|id| json!({"id": id, "at": 1})))));
    let served = Rc::clone(&rooms);
    let mut host = host(recipe, move |target, _| match target {
        "/rooms" => ok(served.borrow().clone()),
        "/rooms/c" => Response::new(404, ""),
        "/rooms/d" => Response::new(403, ""),
        _ => ok(json!([1])),
    });
    assert_eq!((host.refresh().added, host.refresh().requests.len()), (4, 1));
    rooms.replace(json!([{"id": "a", "at": 2}, {"id": "b", "closed": true}]));
    assert_eq!(host.refresh().orphaned, ["d"]);
    assert_eq!(ids(&host), "a1 d1");
}

#[test]
fn whatever_is_missing_about_rights_admits_nobody() {
    let recipe = r#"
requests:
  rooms(): { get: /rooms, items: answer }
  users(room): { get: "/{{ room.id }}/users", query: { kind: "{{ room.parents }}" }, items: answer }
documents: { for: room in rooms(), id: "{{ room.id }}", audiences: ["{{ room.id }}", "{{ room.parents }}"] }
audiences:
  for: room in rooms()
  id: "{{ room.id }}"
  members:
    - { if: "not room.private", everyone: true }
    - { if: "room.kind != 'staff'", domain: a.test }
    - { for: "user in users(room) | rejectattr('gone')", address: "{{ user.email }}", account: "{{ user.id }}" }
"#;
    let mut host = host(recipe, |target, _| match target {
        "/rooms" => ok(json!([
            {"id": "open", "private": false, "kind": "staff", "parents": ["top"]},
            {"id": "closed", "private": true, "kind": "staff", "parents": []},
            {"id": "silent", "kind": "staff"},
            {"id": "odd", "private": true, "parents": [null]},
            {"id": "unfiltered", "private": true, "kind": "staff"},
            {"id": "vague", "private": true, "kind": "staff", "parents": []},
            {"id": "refused", "private": false, "kind": "staff", "parents": []},
        ])),
        "/refused/users" => Response::new(403, ""),
        "/vague/users" => ok(json!([{"id": 3}])),
        _ => ok(json!([{"id": 1, "email": "ava@a.test", "gone": false}, {"id": 2, "gone": false}])),
    });
    host.refresh();
    assert_eq!(ids(&host), "closed open refused vague");
    assert_eq!(host.refresh_audiences().unread["members"], 5);
    let members = ["open", "closed", "silent", "odd", "refused", "unfiltered", "vague"].map(|id| host.members(id));
    assert_eq!(
        members,
        ["account:1 account:2 ava@a.test everyone", "account:1 account:2 ava@a.test", "", "", "", "", ""]
    );
}
