//! Every page is found, whatever search and queries leave out.

use autorag_sdk::http::Response;
use serde_json::{Value, json};

use super::{fake::*, *};

const ALL: [&str; 6] = ["Handbook", "Leave", "Parental", "Tasks", "Ship", "Lunch"];

#[test]
fn pages_that_search_misses_are_found_through_blocks_and_queries() {
    let fake = Fake::sample();
    fake.get().unlisted.extend([2, 3, 4 + SOURCE, 5].map(id));
    let mut host = fake.synced();
    assert_eq!(titles(&host), ALL);

    fake.page(7, 4 + SOURCE, "New row").page(8, 1, "New page").get().unlisted.extend([7, 8].map(id));
    assert_eq!(host.refresh().added, 2);
    assert_eq!(host.reconcile().deleted, 0, "absence from search is not deletion");
}

#[test]
fn every_data_source_of_a_database_is_read() {
    let fake = Fake::sample();
    fake.source(40, 4, "Bugs").page(41, 40, "Crash").get().unlisted.extend([40, 41].map(id));
    let host = fake.synced();
    assert_eq!(document(&host, 4).text, "Bugs");
    assert!(scopes(&host, 41).contains(&"databases/4".to_owned()));
}

fn with_unlisted_rows(minutes_apart: impl Fn(u32) -> i64) -> Fake {
    let fake = Fake::new();
    fake.database(1, TOP, "Log");
    for number in 10..33 {
        fake.page(number, 1 + SOURCE, "Row").wait(minutes_apart(number)).get().unlisted.insert(id(number));
    }
    fake.wait(60).get().query_limit = 5;
    fake.get().page_size = 2;
    fake
}

#[test]
fn a_query_goes_on_past_its_limit() {
    assert_eq!(with_unlisted_rows(|number| (number % 2).into()).synced().documents().len(), 24);
}

#[test]
fn a_minute_with_more_rows_than_the_limit_is_counted_and_passed() {
    let mut host = with_unlisted_rows(|number| (number >= 16).into()).host();
    for receipt in [host.refresh(), host.refresh()] {
        assert_eq!(counts(&receipt.ignored), [("query-limit", 1)]);
    }
    assert_eq!(host.documents().len(), 22);
}

#[test]
fn a_search_that_hits_its_limit_is_read_from_both_ends_or_says_so() {
    let fake = Fake::new();
    (1..=9).for_each(|number| _ = fake.page(number, TOP, "Page").wait(5));
    fake.get().search_limit = 6;
    assert_eq!(fake.synced().documents().len(), 9);
    fake.get().search_limit = 4;
    assert_eq!(counts(&fake.host().refresh().unread), [("search-limit", 1)]);
}

#[test]
fn more_edits_than_a_search_returns_lead_to_a_full_pass() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.get().search_limit = 4;
    [1, 2, 3, 5, 6].into_iter().for_each(|number| _ = fake.wait(5).rename(number, "Edited"));
    host.refresh();
    assert_eq!(titles(&host).iter().filter(|title| *title == "Edited").count(), 5);
}

#[test]
fn a_partial_result_is_fetched() {
    let fake = Fake::sample();
    let partial = |object: &Value| json!({"object": object["object"], "id": object["id"]});
    let index = fake.get().searchable().iter().map(partial).collect();
    fake.get().search_index = Some(index);
    assert_eq!(titles(&fake.synced()), ALL);
}

#[test]
fn an_empty_page_with_more_to_come_is_not_the_end() {
    let fake = Fake::sample();
    fake.get().fault = Some(Box::new(|request| {
        let asked = format!("{} {}", request.url, String::from_utf8_lossy(request.body.as_deref().unwrap_or_default()));
        let empty = json!({"object": "list", "results": [], "has_more": true, "next_cursor": "0"});
        (asked.contains("page_size") && !asked.contains("start_cursor"))
            .then(|| Ok(Response::new(200, empty.to_string())))
    }));
    assert_eq!(fake.synced().documents(), fake.mend().synced().documents());
}

#[test]
fn an_expired_cursor_starts_the_listing_again() {
    let fake = Fake::sample();
    fake.get().page_size = 2;
    let mut expired = Some(Ok(error(400, "validation_error")));
    fake.get().fault = Some(Box::new(move |request| {
        expired
            .take_if(|_| String::from_utf8_lossy(request.body.as_deref().unwrap_or_default()).contains("start_cursor"))
    }));
    let mut host = fake.host();
    let receipt = host.refresh();
    assert_eq!((receipt.complete(), receipt.delivered), (true, 6));
}

#[test]
fn a_cursor_that_is_always_refused_is_a_limit_that_is_named() {
    let fake = Fake::new();
    fake.page(1, TOP, "Oldest").wait(5).page(2, TOP, "Old").wait(5).page(3, TOP, "Between").database(4, TOP, "Log");
    (10..15).for_each(|number| _ = fake.wait(5).page(number, 4 + SOURCE, "Row"));
    let mut stored = fake.wait(60).synced();
    fake.get().page_size = 2;
    fake.get().fault = Some(Box::new(|request| {
        let body = String::from_utf8_lossy(request.body.as_deref()?);
        body.contains("start_cursor").then(|| Ok(error(400, "validation_error")))
    }));
    let mut host = fake.host();
    for receipt in [host.refresh(), host.refresh(), stored.reconcile()] {
        assert_eq!((counts(&receipt.unread), receipt.errors.len(), receipt.deleted), (vec![("search-limit", 1)], 0, 0));
    }
    assert_eq!(host.documents().len(), 8, "all but the top page in the gap");

    let mut host = fake.host_with(json!({"extraPages": [id(3)]}));
    let receipt = host.refresh();
    assert_eq!((receipt.complete(), counts(&receipt.ignored)), (true, vec![("search-limit", 1)]));
    assert_eq!(host.documents(), stored.documents());
}

#[test]
fn cursors_that_keep_expiring_are_no_limit() {
    let fake = Fake::new();
    (1..=9).for_each(|number| _ = fake.page(number, TOP, "Page").wait(5));
    fake.get().page_size = 1;
    let mut has_expired = false;
    fake.get().fault = Some(Box::new(move |request| {
        let Some(body) = &request.body else {
            has_expired = true;
            return None;
        };
        let has_cursor = String::from_utf8_lossy(body).contains("start_cursor");
        (std::mem::take(&mut has_expired) && has_cursor).then(|| Ok(error(400, "validation_error")))
    }));
    assert_eq!(fake.synced().documents().len(), 9);
}

#[test]
fn a_search_that_is_out_of_order_is_read_to_its_end() {
    let fake = Fake::sample();
    let mut host = fake.wait(5).rename(1, "Manual").wait(60).synced();
    fake.rename(6, "Dinner");
    let object = |number| fake.get().objects[&id(number)].clone();
    let mut answers = vec![
        json!({"results": [object(6)], "has_more": false}),
        json!({"results": [object(2), object(1), object(3)], "has_more": true, "next_cursor": "3"}),
    ];
    fake.get().fault = Some(Box::new(move |request| {
        request.url.ends_with("/search").then(|| Ok(Response::new(200, answers.pop().unwrap().to_string())))
    }));
    host.refresh();
    assert_eq!(document(&host, 6).title, "Dinner");
}

#[test]
fn a_search_that_is_out_of_order_and_cut_among_old_edits_starts_no_pass() {
    let fake = Fake::sample();
    let mut host = fake.wait(5).rename(1, "Manual").wait(60).synced();
    let results = [2, 1, 3].map(|number| fake.get().objects[&id(number)].clone());
    let cut = json!({"results": results, "has_more": false, "request_status": {"type": "incomplete"}});
    fake.fail("/search", Response::new(200, cut.to_string()));
    let receipt = host.refresh();
    assert!(receipt.complete() && !receipt.requests.iter().any(|request| request.url.contains("blocks")));
}

#[test]
fn extra_pages_are_walked_without_search() {
    let fake = Fake::sample();
    fake.get().search_index = Some(Vec::new());
    let hex = |number| id(number).replace('-', "");
    let database = format!("https://www.notion.so/acme/{}?v={}", hex(4), hex(777));
    let mut host = fake.host_with(json!({"extraPages": [database, id(6), hex(778)]}));
    assert_eq!(counts(&host.refresh().unread), [("extra-page-missing", 1)]);
    assert_eq!(titles(&host), ALL, "a shared parent is indexed too");
}

#[test]
fn links_name_pages_in_every_form() {
    let (hex, view) = (id(10).replace('-', ""), id(11).replace('-', ""));
    for link in [
        id(10),
        hex.to_uppercase(),
        format!("https://app.notion.com/p/Café-Plan-{hex}?source=copy_link#{view}"),
        format!("https://www.notion.so/{hex}/?v={view}"),
        format!("https://www.notion.so/{view}?v={view}&p={hex}"),
    ] {
        assert_eq!(crate::id::in_link(&link), Some(id(10)), "{link}");
    }
    let host = Fake::new().host_with(json!({"extraPages": [hex, "핸드북 핸드북 핸드북 핸드북 핸드북"]}));
    assert_eq!(host.check().unwrap_err().key, "extraPages[1]");
}
