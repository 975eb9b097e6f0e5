//! Edits, deletions, and what a refresh costs.

use super::{fake::*, *};

#[test]
fn a_refresh_with_nothing_new_costs_two_requests_whatever_the_size() {
    let fake = Fake::sample();
    (200..450).for_each(|number| _ = fake.page(number, 4 + SOURCE, "Row"));
    let mut host = fake.wait(60).synced();
    for _ in 0..2 {
        let receipt = host.refresh();
        assert_eq!((receipt.complete(), receipt.requests.len(), receipt.delivered), (true, 2, 0));
    }
    fake.edit(4 + SOURCE, |_| ()).wait(60);
    assert_eq!(host.refresh().delivered, 0);
    assert_eq!(host.refresh().requests.len(), 2, "also after its database was edited");
}

#[test]
fn an_edit_below_an_unchanged_parent_reads_only_that_page() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.text(103, 3, "16 weeks").wait(5);
    let receipt = host.refresh();
    assert_eq!(document(&host, 3).text, "16 weeks");
    assert_eq!((receipt.updated, receipt.requests.len()), (1, 5), "the token, search, comments, blocks, the author");
}

#[test]
fn a_second_edit_within_the_same_minute_is_not_lost() {
    let fake = Fake::sample();
    let mut host = fake.text(103, 3, "draft").synced();
    fake.text(103, 3, "final").wait(600);
    host.refresh();
    assert_eq!(document(&host, 3).text, "final");
    assert_eq!(host.refresh().requests.len(), 2);
}

#[test]
fn an_edit_that_search_shows_late_is_found() {
    let fake = Fake::sample();
    fake.get().page_size = 1;
    let mut host = fake.synced();
    fake.text(103, 3, "late").get().unlisted.insert(id(3));
    fake.wait(5).rename(6, "Dinner").wait(5);
    host.refresh();
    fake.get().unlisted.clear();
    host.refresh();
    assert_eq!(document(&host, 3).text, "late");
}

#[test]
fn a_lagging_search_neither_undoes_an_edit_nor_brings_a_page_back() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    let index = fake.get().searchable();
    fake.rename(6, "Dinner").trash(3).wait(5);
    host.refresh();
    fake.get().search_index = Some(index);
    for receipt in [host.refresh(), host.reconcile()] {
        assert_eq!((receipt.complete(), receipt.added, receipt.updated), (true, 0, 0));
    }
    assert_eq!(titles(&host), ["Handbook", "Leave", "Tasks", "Ship", "Dinner"]);
}

#[test]
fn what_does_not_move_the_edit_time_shows_at_a_reconcile() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.comment(3, 50, "Is it paid?");
    assert_eq!(host.refresh().updated, 0);
    assert_eq!(host.reconcile().delivered, 1);
    assert!(document(&host, 3).text.contains("Is it paid?"));
    assert_eq!(host.force().delivered, 6);
}

#[test]
fn a_trashed_page_goes_with_all_below_it_and_comes_back_when_restored() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.trash(1).wait(5);
    assert!(host.refresh().complete());
    assert_eq!(titles(&host), ["Lunch"]);
    fake.edit(1, |page| page["in_trash"] = false.into()).wait(5);
    assert!(host.refresh().complete());
    assert_eq!(host.documents(), fake.synced().documents());
}

#[test]
fn archived_is_the_older_word_for_the_trash_and_is_archived_is_not() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.edit(3, |page| page["is_archived"] = true.into());
    fake.edit(6, |page| (page["in_trash"], page["archived"]) = (serde_json::Value::Null, true.into()));
    host.refresh();
    assert_eq!(titles(&host), ["Handbook", "Leave", "Parental", "Tasks", "Ship"]);
}

#[test]
fn recent_pages_go_at_once_and_older_ones_at_a_reconcile() {
    let fake = Fake::sample();
    (200..310).for_each(|number| _ = fake.wait(1).page(number, TOP, "Page"));
    let mut host = fake.wait(60).synced();
    fake.trash(5).trash(309).get().unshared.extend([6, 308].map(id));
    assert_eq!(host.refresh().deleted, 2);
    let receipt = host.reconcile();
    assert_eq!((receipt.complete(), receipt.deleted), (true, 2));
    assert_eq!(counts(&receipt.ignored), [("not-shared", 1), ("trashed", 1)]);
}

#[test]
fn an_old_sub_page_goes_as_soon_as_its_parent_no_longer_shows_it() {
    let fake = Fake::sample();
    (200..310).for_each(|number| _ = fake.wait(1).page(number, TOP, "Page"));
    let mut host = fake.wait(60).synced();
    fake.trash(3);
    assert_eq!(host.refresh().deleted, 1);
}

#[test]
fn a_crash_at_any_checkpoint_is_resumed_without_reading_a_page_twice() {
    let fake = Fake::sample();
    fake.get().page_size = 2;
    fake.get().unlisted.extend([3, 5].map(id));
    let expected = fake.synced().documents();
    let mut crashes = 0;
    loop {
        let mut host = fake.host();
        if host.crash_after_checkpoint(crashes + 1).is_some() {
            break;
        }
        crashes += 1;
        let stored = host.documents();
        assert!(stored.len() >= crashes.min(6), "it is searchable as it goes");
        assert!(stored.iter().all(|document| expected.contains(document)), "each page has all its scopes at once");
        let receipt = host.refresh();
        assert!(receipt.complete());
        assert_eq!(host.documents(), expected);
        let reads_again =
            |id: &str| receipt.requests.iter().any(|request| request.url.contains(&format!("blocks/{id}")));
        assert!(crashes > 6 || !stored.iter().any(|document| reads_again(&document.id)), "after {crashes}");
    }
    assert_eq!(crashes, 7);
}

#[test]
fn a_crash_at_any_checkpoint_of_a_later_refresh_loses_no_change() {
    let outcome = |crash: usize| {
        let fake = Fake::sample();
        let mut host = fake.synced();
        fake.rename(1, "Manual").move_to(3, 6).trash(2).page(7, 4 + SOURCE, "Test").wait(5);
        let crashed = host.crash_after_checkpoint(crash).is_none();
        assert!(host.refresh().complete());
        (crashed, host.documents())
    };
    let (_, expected) = outcome(usize::MAX);
    let crashed = (1..).map(outcome).take_while(|(crashed, _)| *crashed);
    assert!(crashed.inspect(|(_, documents)| assert_eq!(*documents, expected)).count() > 4);
}
