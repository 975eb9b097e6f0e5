//! Published addresses, and what a CalDAV server may do that Radicale does not.

use autorag_sdk::http::{Request, Response};

use super::*;

#[test]
fn a_feed_is_asked_on_condition_and_its_address_stays_secret() {
    let mut host = host(json!({"urls": ["https://a.test/secret-key/basic.ics"]}));
    let feed = |name: &'static str| {
        move |request: &Request| {
            if request.headers.contains(&("if-none-match".to_owned(), name.to_owned())) {
                return Ok(Response::new(304, ""));
            }
            let series = event("a", "DTSTART:20260302T090000Z RRULE:FREQ=YEARLY");
            Ok(Response::new(200, calendar(&format!("X-WR-CALNAME:{name} {series}"))).with_header("etag", name))
        }
    };
    assert_eq!(host.serve(feed("Town")).refresh().added, 2);
    let receipt = host.refresh();
    assert_eq!((receipt.requests.len(), receipt.delivered, receipt.ignored["future"]), (1, 0, 1));
    assert_eq!(host.set_now(Timestamp::parse("2027-03-02").unwrap()).refresh().added, 1);
    host.serve(feed("City")).refresh();
    let placement = host.documents().remove(0).placement;
    assert!(placement.scopes.iter().any(|it| it[1] == "City") && placement.former_scopes == [["calendars", "Town"]]);
    let receipt = host.serve(|_| Ok(Response::new(200, "<html>Sign in"))).refresh();
    assert_eq!((receipt.unread["not-a-calendar"], receipt.deleted), (1, 0));
    assert!(!format!("{:?}{}{:?}", host.documents(), host.saved_text(), receipt.log).contains("secret-key"));
}

fn multistatus(responses: &str) -> Response {
    Response::new(
        207,
        format!("<multistatus xmlns='DAV:' xmlns:c='urn:ietf:params:xml:ns:caldav'>{responses}</multistatus>"),
    )
}

fn found(href: &str, properties: &str) -> String {
    format!(
        "<response><href>{href}</href><propstat><prop>{properties}</prop><status>HTTP/1.1 200 OK</status></propstat></response>"
    )
}

fn object(name: &str) -> String {
    calendar(&event(name, &format!("SUMMARY:{name}")))
}

/// A server with no tags, whose front page knows nothing of CalDAV, and which spells an object's address in two ways.
fn server(request: &Request) -> Response {
    let calendar = found("/dav/home/work/", "<resourcetype><collection/><c:calendar/></resourcetype>");
    let data = |name| format!("<c:calendar-data><![CDATA[{}]]></c:calendar-data>", object(name));
    match (request.method.as_str(), &request.url["https://a.test".len()..]) {
        (_, "/.well-known/caldav") => {
            multistatus(&found("/dav/", "<current-user-principal><href>/dav/me</href></current-user-principal>"))
        }
        (_, "/dav/me") => {
            multistatus(&found("/dav/me", "<c:calendar-home-set><href>/dav/home/</href></c:calendar-home-set>"))
        }
        (_, "/dav/home/") => {
            multistatus(&(found("/dav/home/", "<resourcetype><collection/></resourcetype>") + &calendar))
        }
        ("PROPFIND", "/dav/home/work/") => multistatus(&(calendar + &found("a%40b.ics", "") + &found("b.ics", ""))),
        ("REPORT", _) => multistatus(&(found("a@b.ics", &data("a")) + &found("b.ics", &data("b")))),
        ("GET", path) => Response::new(200, object(&path["/dav/home/work/".len()..][..1])),
        _ => Response::new(405, ""),
    }
}

/// A second refresh, in which the requests that end as given get another answer.
fn refresh_with(request: &'static str, answer: Response) -> Receipt {
    let mut host = host(json!({"urls": ["https://a.test"], "user": "mira"}));
    assert!(host.serve(|asked| Ok(server(asked))).refresh().complete());
    assert_eq!(titles(&host), "a b");
    let is_chosen = move |asked: &Request| format!("{} {}", asked.url, asked.method).ends_with(request);
    host.serve(move |asked| Ok(if is_chosen(asked) { answer.clone() } else { server(asked) })).refresh()
}

#[test]
fn an_answer_that_is_in_doubt_is_named_and_deletes_nothing() {
    let collection = found("/dav/home/work/", "<resourcetype><collection/></resourcetype>");
    let truncated =
        "<response><href>/dav/home/work/</href><status>HTTP/1.1 507 Insufficient Storage</status></response>";
    let elsewhere = found("/", "<c:calendar-home-set><href>https://b.test/home/</href></c:calendar-home-set>");
    let anonymous = found("/", "<current-user-principal><unauthenticated/></current-user-principal>");
    let binned = "<resourcetype><deleted-calendar/></resourcetype><c:calendar-home-set><href>/dav/home/</href></c:calendar-home-set>";
    for (request, answer, reason) in [
        ("test/ PROPFIND", multistatus(&found("/", binned)), "not-caldav"),
        ("work/ PROPFIND", multistatus(""), "not-caldav"),
        ("work/ PROPFIND", Response::new(200, "<html/>"), "not-caldav"),
        ("work/ PROPFIND", multistatus(&(collection + truncated)), "partial-listing"),
        ("REPORT", multistatus(""), "withheld"),
        ("me PROPFIND", multistatus(&elsewhere), "other-origin"),
        ("test/ PROPFIND", multistatus(&anonymous), "caldav-login"),
    ] {
        let receipt = refresh_with(request, answer);
        let mut reasons = receipt.errors.iter().flat_map(|error| &error.reason).chain(receipt.unread.keys());
        assert_eq!((reasons.next().map(String::as_str), receipt.deleted), (Some(reason), 0));
    }
}

#[test]
fn a_calendar_that_is_unlisted_but_still_there_is_kept() {
    let home = found("/dav/home/", "<resourcetype><collection/></resourcetype>");
    let receipt = refresh_with("home/ PROPFIND", multistatus(&home));
    assert_eq!((receipt.orphaned.len(), receipt.deleted), (1, 0));
}

#[test]
fn a_calendar_in_the_bin_is_gone() {
    let binned = found("/dav/home/work/", "<resourcetype><collection/><deleted-calendar/></resourcetype>");
    let mut host = host(json!({"urls": ["https://a.test"], "user": "mira"}));
    host.serve(|asked| Ok(server(asked))).refresh();
    host.serve(move |asked| Ok(if asked.url.contains("/home/") { multistatus(&binned) } else { server(asked) }));
    assert_eq!(host.refresh().deleted, 2);
}

#[test]
fn an_object_that_breaks_the_xml_costs_no_other() {
    let receipt = refresh_with("REPORT", multistatus("\u{B}"));
    assert!(receipt.complete() && receipt.delivered == 2, "{receipt:?}");
}
