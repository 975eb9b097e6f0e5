//! Scopes by name and by id, through renames and moves.

use serde_json::json;

use super::{fake::*, *};

#[test]
fn scopes_carry_the_whole_ancestry() {
    let host = Fake::sample().synced();
    assert_eq!(scopes(&host, 3), ["pages/1", "pages/2", "pages/3", "pages/Handbook/Leave/Parental"]);
    assert_eq!(scopes(&host, 5), ["databases/4", "pages/1", "pages/5", "pages/Handbook/Tasks/Ship"]);
    assert!(host.documents().iter().all(|document| document.placement.former_scopes.is_empty()));
}

#[test]
fn a_rename_carries_descendants_along_unread_and_later_ones_inherit_the_former_name() {
    let fake = Fake::sample();
    let status = json!({"type": "status", "status": {"name": "Done"}});
    let mut host = fake.edit(5, |row| row["properties"]["Status"] = status).wait(60).synced();
    fake.rename(1, "Manual").wait(5);
    let receipt = host.refresh();
    assert_eq!((receipt.delivered, receipt.updated), (1, 5));
    assert_eq!(scopes(&host, 3), ["pages/1", "pages/2", "pages/3", "pages/Manual/Leave/Parental"]);
    assert_eq!(former_scopes(&host, 3), ["pages/Handbook/Leave/Parental"]);
    assert_eq!(document(&host, 5).placement.labels, ["Done"]);

    fake.page(7, 2, "Sick").wait(5);
    host.force();
    assert_eq!(former_scopes(&host, 7), ["pages/Handbook/Leave/Sick"]);
}

#[test]
fn a_move_keeps_the_old_place_as_former_until_it_is_undone() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.move_to(2, 6).wait(5);
    host.refresh();
    assert_eq!(scopes(&host, 3), ["pages/2", "pages/3", "pages/6", "pages/Lunch/Leave/Parental"]);
    assert_eq!(former_scopes(&host, 3), ["pages/1", "pages/Handbook/Leave/Parental"]);
    fake.move_to(2, 1).wait(5);
    host.refresh();
    assert_eq!(former_scopes(&host, 3), ["pages/6", "pages/Lunch/Leave/Parental"]);
}

#[test]
fn a_move_takes_effect_even_if_the_content_cannot_be_read() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.move_to(2, 6).fail(&format!("blocks/{}", id(2)), error(504, "gateway_timeout"));
    assert!(!host.refresh().complete());
    assert!(scopes(&host, 3).contains(&"pages/Lunch/Leave/Parental".to_owned()));
}

#[test]
fn a_renamed_database_carries_its_rows_along() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    [4, 4 + SOURCE].into_iter().for_each(|number| _ = fake.edit(number, |object| object["title"] = rich("Work")));
    host.refresh();
    assert!(scopes(&host, 5).contains(&"pages/Handbook/Work/Ship".to_owned()));
}

#[test]
fn a_page_inside_blocks_belongs_to_their_page_and_moves_with_them() {
    let fake = Fake::sample();
    fake.block(60, 2, "toggle", json!({})).block(61, 60, "callout", json!({})).page(7, 61, "Inside").wait(60);
    let mut host = fake.synced();
    assert_eq!(scopes(&host, 7), ["pages/1", "pages/2", "pages/7", "pages/Handbook/Leave/Inside"]);
    fake.move_to(60, 6).wait(5);
    host.refresh();
    assert_eq!(scopes(&host, 7), ["pages/6", "pages/7", "pages/Lunch/Inside"]);
}

#[test]
fn pages_that_swap_places_end_up_right() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    fake.move_to(3, 1).wait(5).move_to(2, 3).wait(5);
    assert!(host.refresh().complete());
    assert_eq!(scopes(&host, 2), ["pages/1", "pages/2", "pages/3", "pages/Handbook/Parental/Leave"]);
    assert_eq!(scopes(&host, 3), ["pages/1", "pages/3", "pages/Handbook/Parental"]);
}

#[test]
fn an_unshared_ancestor_counts_by_its_id_and_by_its_name_once_that_is_known() {
    let fake = Fake::sample();
    fake.get().unshared.insert(id(1));
    let mut host = fake.synced();
    assert_eq!(scopes(&host, 3), ["pages/1", "pages/2", "pages/3", "pages/Leave/Parental"]);
    fake.get().unshared.clear();
    host.refresh();
    let named = ["pages/1", "pages/2", "pages/3", "pages/Handbook/Leave/Parental"];
    assert_eq!(scopes(&host, 3), named);
    assert_eq!(former_scopes(&host, 3), ["pages/Leave/Parental"]);
    fake.get().unshared.insert(id(1));
    assert_eq!(host.reconcile().deleted, 1);
    assert_eq!(scopes(&host, 3), named);
}

#[test]
fn a_title_cannot_pass_for_an_id() {
    let fake = Fake::sample();
    let host = fake.rename(6, &id(1)).synced();
    assert_eq!(scopes(&host, 6), ["pages/6".to_owned(), format!("pages/name:{}", id(1))]);
}

#[test]
fn a_purged_title_stays_only_as_the_name_of_a_scope() {
    let fake = Fake::sample();
    let mut host = fake.synced();
    host.purge(&id(2)).purge(&id(5)).purge(&id(6)).reconcile();
    assert!(!["Ship", "Lunch"].iter().any(|title| host.saved_text().contains(title)));
    assert_eq!(scopes(&host, 3), ["pages/1", "pages/2", "pages/3", "pages/Handbook/Leave/Parental"]);

    fake.page(7, 6, "Menu").wait(5);
    assert!(host.refresh().complete());
    assert_eq!(scopes(&host, 7), ["pages/6", "pages/7", "pages/Lunch/Menu"]);
}
