use std::{cell::RefCell, collections::BTreeSet, rc::Rc, time::Duration};

use serde_json::{Value, json};

use crate::{
    Connector, Document, Mode, Partition, Plan, Result, SyncRun, Timestamp,
    http::{Request, Response},
    list_all,
    testing::{Host, Receipt},
};

/// Lists numbers by offset, three to a page. Its config is the names of its partitions.
struct Numbers;

impl Connector for Numbers {
    type Config = Vec<String>;
    const MANIFEST: &str = "{}";

    fn partitions(names: &Vec<String>, _: &[String]) -> Result<Plan> {
        Ok(Plan::new(names.iter().map(Partition::new)))
    }

    fn sync(_: &Vec<String>, run: &mut SyncRun) -> Result<()> {
        let name = run.partition().id.clone();
        let syncs: u32 = run.cursor()?.unwrap_or_default();
        run.checkpoint(&(syncs + 1))?;
        if run.mode() == Mode::Incremental && !run.is_listing() {
            return Ok(());
        }
        let read_page = |run: &mut SyncRun, offset: Option<&usize>| {
            let page: Vec<u32> = Request::get(format!("{name}/page/{}", offset.unwrap_or(&0))).json()?;
            let fetch = |number: &u32| Request::get(format!("{name}/item/{number}")).json::<String>();
            run.fetch_changed(
                &page,
                |number| (format!("{name}/item/{number}"), ""),
                |number| Ok(Document::new("", "", fetch(number)?)),
            )?;
            let period = if name == "circle" { 9 } else { usize::MAX };
            Ok((page.len() == 3).then(|| (offset.unwrap_or(&0) + 3) % period))
        };
        list_all(run, read_page, |_, id| Request::get(id).is_gone()).map(drop)
    }
}

#[derive(Default)]
struct Service {
    numbers: BTreeSet<u32>,
    /// Numbers below this exist and are not listed.
    window_start: u32,
    /// The end of an address, and the status that it gets so many more times.
    fault: (&'static str, u16, u32),
}

fn connect(partitions: Value) -> (Rc<RefCell<Service>>, Host<Numbers>) {
    let shared = Rc::new(RefCell::new(Service { numbers: (1..=10).collect(), ..Service::default() }));
    let (mut host, service) = (Host::new(partitions), Rc::clone(&shared));
    host.set_now(Timestamp::default()).serve(move |request| {
        let Service { numbers, window_start, fault: (target, status, times) } = &mut *service.borrow_mut();
        if *times > 0 && request.url.ends_with(*target) {
            *times -= 1;
            return Ok(Response::new(*status, ""));
        }
        let (path, number) = request.url.rsplit_once('/').unwrap();
        let number: u32 = number.parse().unwrap();
        let page: Vec<_> = numbers.range(*window_start..).skip(number as usize).take(3).collect();
        Ok(match numbers.contains(&number) {
            _ if path.ends_with("page") => Response::new(200, json!(page).to_string()),
            true => Response::new(200, r#""text""#),
            false => Response::new(404, ""),
        })
    });
    (shared, host)
}

fn pages(receipt: &Receipt) -> Vec<&str> {
    receipt.requests.iter().map(|request| request.url.as_str()).filter(|url| url.contains("page")).collect()
}

fn finish(host: &mut Host<Numbers>) -> Receipt {
    (0..20).map(|_| host.refresh()).find(|receipt| receipt.paused.is_empty()).expect("the listing ends")
}

#[test]
fn partitions_take_turns_and_each_page_is_read_once() {
    let (_, mut host) = connect(json!(["a", "b", "c"]));
    host.set_interval(Duration::ZERO);
    let receipts: Vec<Receipt> = (0..12).map(|_| host.refresh()).collect();
    let read: Vec<&str> = receipts.iter().flat_map(pages).collect();
    assert_eq!(read[..5], ["a/page/0", "b/page/0", "c/page/0", "a/page/3", "b/page/3"]);
    assert_eq!((read.len(), host.documents().len()), (12, 30));
    assert_eq!(receipts.iter().position(Receipt::complete), Some(11));
}

#[test]
fn what_slips_past_a_page_or_out_of_a_window_is_kept() {
    let (service, mut host) = connect(json!(["a"]));
    host.refresh();
    service.borrow_mut().window_start = 3;
    service.borrow_mut().numbers.remove(&1);
    host.set_interval(Duration::ZERO).reconcile();
    // The next page now starts at 7, so 6 is in none.
    service.borrow_mut().numbers.remove(&4);
    assert!(finish(&mut host).complete());
    assert_eq!(host.documents().len(), 9, "only 1 is confirmed as gone");
}

#[test]
fn a_check_that_fails_keeps_its_document_and_is_counted() {
    let (service, mut host) = connect(json!(["a"]));
    host.refresh();
    service.borrow_mut().numbers.remove(&2);
    service.borrow_mut().fault = ("item/2", 403, 1);
    let receipt = host.reconcile();
    assert_eq!((receipt.unread["http-403"], receipt.deleted), (1, 0));
    assert_eq!(host.reconcile().deleted, 1);
}

#[test]
fn an_item_that_failed_before_a_pause_is_counted_when_the_listing_ends() {
    let (service, mut host) = connect(json!(["a"]));
    service.borrow_mut().fault = ("item/2", 403, 1);
    host.set_interval(Duration::ZERO);
    assert_eq!(finish(&mut host).unread["http-403"], 1);
}

#[test]
fn a_saved_position_that_is_refused_starts_the_pages_again() {
    let (service, mut host) = connect(json!(["a"]));
    host.set_interval(Duration::ZERO).refresh();
    service.borrow_mut().fault = ("page/3", 400, 1);
    let receipt = host.refresh();
    assert_eq!(pages(&receipt), ["a/page/3", "a/page/0", "a/page/3", "a/page/6", "a/page/9"]);
    assert!(receipt.complete());
}

#[test]
fn a_position_that_is_always_refused_is_named_and_deletes_nothing() {
    let (service, mut host) = connect(json!(["a"]));
    host.refresh();
    service.borrow_mut().fault = ("page/6", 400, u32::MAX);
    for receipt in [host.reconcile(), host.refresh()] {
        assert_eq!((receipt.errors[0].reason.as_deref(), receipt.deleted), (Some("refused-cursor"), 0));
    }
}

#[test]
fn pages_that_go_round_in_a_circle_are_an_error() {
    let receipt = connect(json!(["circle"])).1.refresh();
    assert_eq!((receipt.errors.len(), pages(&receipt).len()), (1, 4));
}

#[test]
fn the_connectors_own_cursor_is_kept_beside_the_listing() {
    let (_, mut host) = connect(json!(["a"]));
    host.set_interval(Duration::ZERO);
    finish(&mut host);
    assert_eq!(host.saved_text(), "4");
}
