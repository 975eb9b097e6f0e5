//! News goes first while a pass is under way, and a pass ends whatever the size of the workspace.

use std::{cell::Cell, rc::Rc, time::Duration};

use autorag_sdk::{
    Timestamp,
    http::Response,
    testing::{Receipt, advance_clock},
};
use serde_json::{Value, json};

use super::{fake::*, *};

const INTERVAL: Duration = Duration::from_secs(15 * 60);
const SEARCH_LIMIT: u32 = 11_200;

fn edit_time(number: u32) -> Timestamp {
    Timestamp::from_seconds(1_700_000_040 + i64::from(number) * 60)
}

/// Top pages that were edited a minute apart, at three requests a second, with a search that refuses its cursor after
/// `limit` results. The usual fake is too slow for so many. The cell can be given the time of one more page.
fn large_workspace(pages: u32, limit: u32) -> (Rc<Cell<Option<Timestamp>>>, Host<Notion>) {
    let shared = Rc::new(Cell::new(None));
    let (mut host, news) = (Host::new(json!({"baseUrl": "https://notion.test", "comments": "none"})), shared.clone());
    host.set_now(edit_time(pages + 60)).set_interval(INTERVAL).serve(move |request| {
        advance_clock(Duration::from_millis(333));
        let page = |number| {
            let (id, edited) = (id(number), news.get().filter(|_| number == pages).unwrap_or(edit_time(number)));
            format!(r#"{{"object":"page","id":"{id}","parent":{{}},"last_edited_time":"{edited}"}}"#)
        };
        if let Some((_, id)) = request.url.split_once("/pages/") {
            return Ok(Response::new(200, page(u32::from_str_radix(&id[..8], 16).unwrap())));
        }
        let Some(body) = &request.body else {
            return Ok(Response::new(200, r#"{"object":"user","id":"me","results":[],"has_more":false}"#));
        };
        let body: Value = serde_json::from_slice(body).unwrap();
        let start: u32 = body["start_cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
        if start >= limit {
            return Ok(error(400, "validation_error"));
        }
        let total = if body["filter"].is_null() { pages + u32::from(news.get().is_some()) } else { 0 };
        let end = total.min(start + 100);
        let number = |place| if body["sort"]["direction"] == "descending" { total - 1 - place } else { place };
        let results = (start..end).map(number).map(page).collect::<Vec<_>>().join(",");
        Ok(Response::new(200, format!(r#"{{"results":[{results}],"has_more":{},"next_cursor":"{end}"}}"#, end < total)))
    });
    (shared, host)
}

fn finish(host: &mut Host<Notion>) -> Receipt {
    (0..50).map(|_| host.refresh()).find(|receipt| receipt.paused.is_empty()).expect("the pass ends")
}

#[test]
fn twenty_thousand_pages_are_all_read_although_search_stops_at_11_200() {
    let (news, mut host) = large_workspace(20_000, SEARCH_LIMIT);
    assert!(!host.refresh().paused.is_empty());
    news.set(Some(host.now()));
    let began = host.now();
    assert!(!host.refresh().paused.is_empty());
    assert!(host.now().millis() - began.millis() < 16 * 60_000);
    assert_eq!(document(&host, 20_000).updated, Some(began));
    assert!(host.set_interval(100 * INTERVAL).refresh().complete());
    assert_eq!(host.documents().len(), 20_001);
}

#[test]
fn ends_that_do_not_meet_are_named_by_their_times() {
    let (_, mut host) = large_workspace(500, 200);
    host.set_interval(Duration::from_secs(30));
    let gap = format!("not reached by search: pages last edited from {} to {}", edit_time(199), edit_time(300));
    for receipt in [finish(&mut host), host.refresh()] {
        assert_eq!((counts(&receipt.unread), receipt.log), (vec![("search-limit", 1)], vec![gap.clone()]));
    }
    assert_eq!(host.documents().len(), 400);
}

/// The sample, more pages and rows, and some of each that search does not list.
fn busy() -> Fake {
    let fake = Fake::sample();
    (20..28).for_each(|number| _ = fake.page(number, 2, "Page").page(number + 10, 4 + SOURCE, "Row").wait(1));
    fake.wait(60).get().unlisted.extend((24..28).chain(32..38).map(id));
    fake.get().page_size = 5;
    fake
}

#[test]
fn a_pass_in_single_steps_shows_each_edit_at_once_and_ends_as_an_unbroken_one_does() {
    let fake = busy();
    let mut host = fake.host();
    host.set_interval(Duration::ZERO);
    for pass in ["first sync", "reconcile"] {
        fake.comment(26, 50, pass).comment(36, 51, pass);
        let (mut receipt, mut steps) = (host.reconcile(), 0);
        while !receipt.complete() {
            steps += 1;
            let title = format!("{pass} {steps}");
            fake.rename(6, &title).wait(20);
            receipt = host.refresh();
            assert_eq!(document(&host, 6).title, title);
            assert!(receipt.errors.is_empty() && receipt.deleted == 0 && steps < 30, "{receipt:?}");
        }
        assert!(steps > 5);
        let texts = |host: &Host<Notion>| host.documents().into_iter().map(|it| (it.id, it.text)).collect::<Vec<_>>();
        assert_eq!(texts(&host), texts(&fake.synced()));
    }
}

#[test]
fn deletions_and_unlisted_rows_show_during_a_reconcile() {
    let fake = busy();
    let mut host = fake.synced();
    fake.get().unshared.insert(id(27));
    host.set_interval(Duration::ZERO).reconcile();
    fake.trash(31).rename(37, "Edited").wait(5);
    let receipt = host.refresh();
    assert_eq!((receipt.paused.len(), receipt.deleted, &*document(&host, 37).title), (1, 1, "Edited"));
    assert_eq!(finish(&mut host).deleted, 1);
    fake.rename(37, "Again").wait(5);
    host.refresh();
    assert_eq!(document(&host, 37).title, "Again");
}

#[test]
fn a_newly_shared_database_holds_back_no_edit() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.database(7, TOP, "Log");
    (20..30).for_each(|number| _ = fake.page(number, 7 + SOURCE, "Row").get().unlisted.insert(id(number)));
    fake.wait(60);
    assert!(!host.set_interval(Duration::ZERO).refresh().paused.is_empty());
    fake.rename(6, "Dinner").wait(5);
    assert!(!host.refresh().paused.is_empty());
    assert_eq!(document(&host, 6).title, "Dinner");
    assert!(finish(&mut host).complete());
    assert_eq!(titles(&host), titles(&fake.synced()));
}

#[test]
fn pages_that_always_fail_do_not_use_up_the_turns() {
    let fake = busy();
    fake.fail("blocks/0000001", error(504, "gateway_timeout"));
    let mut host = fake.host();
    host.set_interval(Duration::ZERO);
    assert_eq!(counts(&finish(&mut host).unread), [("http-504", 10)]);
}

#[test]
fn a_pass_does_not_take_rows_that_an_earlier_sync_listed_for_unlisted() {
    let fake = busy();
    fake.get().unlisted.clear();
    let mut host = fake.host();
    host.set_interval(Duration::ZERO);
    finish(&mut host);
    assert_eq!(host.refresh().requests.len(), 2);
}
