//! Following the change logs.

use super::*;

#[test]
fn nothing_new_costs_three_requests_and_a_reconcile_no_download() {
    let mut rig = Rig::synced(json!({}));
    assert_eq!(rig.refresh().requests.len(), 3);
    rig.fake().set("b", "version", json!("2"));
    assert_eq!(downloads(&rig.refresh()), 0);
    assert_eq!(downloads(&complete(rig.host.reconcile())), 0);
    assert_eq!(downloads(&complete(rig.host.force())), 4);
}

#[test]
fn edits_additions_trash_and_deletions_show_at_the_next_refresh() {
    let mut rig = Rig::synced(json!({}));
    rig.fake().write("a", "edited");
    (0..5).for_each(|number| rig.fake().add(&format!("new{number}"), "Plans", TEXT));
    rig.fake().set("b", "trashed", json!(true));
    rig.fake().delete("d");
    let receipt = rig.refresh();
    assert_eq!((receipt.added, receipt.updated, receipt.deleted, downloads(&receipt)), (5, 1, 2, 6));
    rig.fake().set("b", "trashed", json!(false));
    assert_eq!(rig.refresh().added, 1);
    rig.assert_current();
}

#[test]
fn what_changes_during_a_listing_is_not_missed() {
    let mut rig = Rig::synced(json!({}));
    let fake = rig.fake.clone();
    rig.meddle(move |url| {
        if url.contains("pageToken=3") && !url.contains("mimeType%20") && fake.borrow().files.contains_key("d") {
            fake.borrow_mut().write("a", "edited meanwhile");
            fake.borrow_mut().delete("d");
        }
        None
    });
    complete(rig.host.force());
    assert_eq!((rig.ids().as_str(), bytes(&rig.document("a"))), ("a b c", &b"edited meanwhile"[..]));
}

#[test]
fn a_refused_token_leads_to_a_listing() {
    let mut rig = Rig::synced(json!({}));
    rig.fake().delete("d");
    let mut refusals = 0..1;
    rig.meddle(move |url| {
        url.contains("/changes?").then(|| refusals.next()).flatten().map(|_| Ok(refusal(400, "invalid")))
    });
    let receipt = rig.refresh();
    assert_eq!((receipt.deleted, downloads(&receipt)), (1, 0));
}

#[test]
fn without_a_change_log_every_refresh_lists() {
    let mut rig = Rig::new(json!({}));
    rig.refuse("/changes", 404, "notFound");
    rig.refresh();
    rig.fake().delete("d");
    assert_eq!(rig.refresh().deleted, 1);
}

fn with_shared_drives(config: Value) -> Rig {
    let mut rig = Rig::new(config);
    rig.fake().drives.extend((1..=4).map(|number| (format!("0A{number}"), format!("Team {number}"))));
    rig.fake().add("Specs", "0A4", FOLDER);
    rig.fake().add("s", "Specs", DOC);
    rig.refresh();
    rig
}

#[test]
fn shared_drives_are_read_when_asked_for() {
    assert_eq!(with_shared_drives(json!({})).ids(), "a b c d");
    for config in [json!({"includeSharedDrives": true}), json!({"folderId": "Specs"})] {
        let mut rig = with_shared_drives(config);
        assert_eq!(rig.path("s"), "files/Shared drives/Team 4/Specs/s");
        rig.fake().add("t", "Specs", TEXT);
        rig.fake().drives.insert("0A4".into(), "Core".into());
        assert_eq!(downloads(&rig.refresh()), 1);
        assert_eq!(paths(&rig.document("s").placement.former_scopes), ["files/Shared drives/Team 4/Specs/s"]);
        rig.assert_current();
    }
}

#[test]
fn a_file_that_moves_between_drives_is_kept_in_either_direction() {
    let mut rig = with_shared_drives(json!({"includeSharedDrives": true}));
    rig.fake().put_in("a", "0A1");
    rig.fake().put_in("s", ROOT);
    rig.fake().delete("d");
    let receipt = rig.refresh();
    assert_eq!((receipt.updated, receipt.deleted, downloads(&receipt)), (2, 1, 0));
    rig.assert_current();
}

#[test]
fn joining_and_leaving_a_shared_drive_shows_at_once() {
    let mut rig = with_shared_drives(json!({"includeSharedDrives": true}));
    rig.fake().drives.remove("0A4");
    rig.fake().drives.insert("0A5".into(), "New".into());
    rig.fake().add("n", "0A5", TEXT);
    rig.refresh();
    assert_eq!(rig.ids(), "a b c d n");
}

#[test]
fn a_crash_at_any_checkpoint_ends_as_a_clean_run_does() {
    for config in [json!({}), json!({"folderId": "Work"})] {
        for nth in 1.. {
            let mut rig = Rig::new(config.clone());
            let first = rig.host.crash_after_checkpoint(nth);
            rig.refresh();
            rig.assert_current();
            (0..6).for_each(|number| rig.fake().add(&format!("new{number}"), "home", TEXT));
            rig.fake().put_in("home", "Plans");
            rig.fake().delete("b");
            let second = rig.host.crash_after_checkpoint(nth);
            rig.refresh();
            rig.assert_current();
            if first.is_some() && second.is_some() {
                assert!(nth > 4);
                break;
            }
        }
    }
}

#[test]
fn random_histories_end_as_a_first_sync_does() {
    for seed in 1..=120u64 {
        let mut state = seed;
        let mut pick = move |count: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % count
        };
        let mut rig = Rig::synced(if seed % 2 == 0 { json!({}) } else { json!({"folderId": "Work"}) });
        for step in 0..40 {
            let mut fake = rig.fake();
            let ids: Vec<String> = fake.files.keys().filter(|id| *id != "Work").cloned().collect();
            let folders: Vec<&str> =
                ids.iter().filter(|id| fake.files[*id]["mimeType"] == FOLDER).map(|id| &**id).collect();
            let folders = [&folders[..], &["Work", ROOT]].concat();
            let (id, folder) = (&ids[pick(ids.len())], folders[pick(folders.len())]);
            let above = |id: &&str| fake.files.get(*id)?["parents"][0].as_str();
            let is_cycle = std::iter::successors(Some(folder), above).any(|above| above == id);
            match pick(8) {
                0 => fake.add(&format!("f{step}"), folder, FOLDER),
                1 => fake.add(&format!("t{step}"), folder, TEXT),
                2 => fake.set(id, "name", json!(format!("name {step}"))),
                3 => fake.set(id, "trashed", json!(pick(2) == 0)),
                4 if ids.len() > 4 && !folders.contains(&id.as_str()) => fake.delete(id),
                5 | 6 if !is_cycle => fake.put_in(id, folder),
                _ => fake.write(id, &format!("text {step}")),
            }
            drop(fake);
            if pick(6) == 0 {
                rig.host.crash_after_checkpoint(1 + pick(3));
            } else if pick(6) == 0 || step == 39 {
                println!("seed {seed}, step {step}");
                rig.refresh();
                rig.assert_current();
            }
        }
    }
}

#[test]
fn a_first_sync_and_a_reconcile_pause_for_what_is_new() {
    for config in [json!({}), json!({"folderId": "Work"})] {
        let mut rig = Rig::new(config);
        (0..20).for_each(|number| rig.fake().add(&format!("old{number}"), "Plans", TEXT));
        rig.host.set_now(autorag_sdk::Timestamp::from_seconds(0)).set_interval(std::time::Duration::ZERO);
        let mut news = 0;
        for begin in [Host::refresh, Host::reconcile] {
            let (mut receipt, before) = (begin(&mut rig.host), news);
            while !receipt.paused.is_empty() {
                assert!(receipt.unread.is_empty() && receipt.deleted == 0 && news < 100);
                news += 1;
                rig.fake().write("old9", &format!("edit {news}"));
                receipt = rig.host.refresh();
                assert_eq!(bytes(&rig.document("old9")), format!("edit {news}").as_bytes());
            }
            assert!(complete(receipt).deleted == 0 && news > before + 2);
            rig.assert_current();
        }
    }
}
