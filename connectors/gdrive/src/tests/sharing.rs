//! What is shared with the account, and that its listing does not show.

use super::*;

fn ids(rig: &Rig) -> Vec<String> {
    rig.host.documents().into_iter().map(|document| document.id).collect()
}

/// `Theirs` holds `x` and `Inner/y`, which the account has never opened.
fn share_a_folder(fake: &mut Fake, drive: Value) {
    for (id, parent, media_type) in
        [("Theirs", "", FOLDER), ("Inner", "Theirs", FOLDER), ("x", "Theirs", TEXT), ("y", "Inner", DOC)]
    {
        fake.add(id, parent, media_type);
        fake.set(id, "driveId", drive.clone());
        fake.set(id, "ownedByMe", json!(false));
        fake.set(id, "unopened", json!(id != "Theirs"));
    }
    fake.set("Theirs", "parents", json!([]));
    fake.set("Theirs", "sharedWithMeTime", json!("2026-03-02T10:00:00Z"));
}

#[test]
fn a_shared_folder_is_listed_by_itself() {
    for drive in [Value::Null, json!("someone-elses-drive")] {
        let mut rig = Rig::of(Rc::default(), json!({}));
        share_a_folder(&mut rig.fake(), drive);
        complete(rig.host.refresh());
        assert_eq!(ids(&rig), ["x", "y"]);
        assert_eq!(complete(rig.host.reconcile()).deleted, 0);
        rig.fake().delete("x");
        assert_eq!(complete(rig.host.reconcile()).deleted, 1);
    }
}

#[test]
fn what_is_shared_from_a_drive_of_the_accounts_own_is_counted() {
    let mut rig = Rig::of(Rc::default(), json!({}));
    rig.fake().drives.insert("team".into(), "Team".into());
    share_a_folder(&mut rig.fake(), json!("team"));
    assert_eq!(complete(rig.host.refresh()).ignored, [("shared-drive".into(), 1)].into());
    assert!(ids(&rig).is_empty());
}

#[test]
fn resource_keys_open_an_old_link_and_all_below_it() {
    let link = "https://drive.google.com/drive/folders/Theirs?resourcekey=0-Theirs&usp=sharing";
    let mut rig = Rig::of(Rc::default(), json!({"folderId": link}));
    share_a_folder(&mut rig.fake(), Value::Null);
    for id in ["Theirs", "Inner", "x", "y"] {
        rig.fake().set(id, "resourceKey", json!(format!("0-{id}")));
    }
    complete(rig.host.refresh());
    assert_eq!(ids(&rig), ["x", "y"]);
}
