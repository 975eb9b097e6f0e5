//! Scopes, and folders that move.

use super::*;

#[test]
fn a_renamed_or_moved_folder_carries_its_contents_along_without_a_download() {
    let mut rig = Rig::synced(json!({}));
    rig.fake().set("Work", "name", json!("Job"));
    assert_eq!(downloads(&rig.refresh()), 0);
    rig.fake().put_in("Plans", "home");
    assert_eq!(downloads(&rig.refresh()), 0);
    rig.fake().add("later", "Plans", TEXT);
    rig.refresh();
    for id in ["c", "later"] {
        assert_eq!(rig.path(id), format!("files/My Drive/home/Plans/{id}"));
        let former = ["Job", "Work"].map(|name| format!("files/My Drive/{name}/Plans/{id}"));
        assert_eq!(paths(&rig.document(id).placement.former_scopes), [&former[0], &former[1], "folders/Work"]);
    }
}

#[test]
fn a_trashed_folder_takes_its_contents_and_brings_them_back() {
    let mut rig = Rig::synced(json!({}));
    rig.fake().set("Work", "trashed", json!(true));
    rig.refresh();
    assert_eq!(rig.ids(), "a d");
    rig.fake().set("Work", "trashed", json!(false));
    rig.refresh();
    assert_eq!(rig.ids(), "a b c d");
}

#[test]
fn folder_id_takes_a_link_and_follows_what_moves_in_and_out() {
    let mut rig = Rig::synced(json!({"folderId": "https://drive.google.com/drive/u/0/folders/Work?usp=sharing"}));
    assert_eq!((rig.ids().as_str(), rig.path("c").as_str()), ("b c", "files/My Drive/Work/Plans/c"));
    rig.fake().write("d", "outside");
    assert_eq!(downloads(&rig.refresh()), 0);
    rig.fake().put_in("home", "Work");
    rig.fake().put_in("Plans", ROOT);
    rig.refresh();
    assert_eq!(rig.ids(), "b d");
    assert_eq!(Rig::synced(json!({"folderId": "root"})).ids(), "a b c d");
}

#[test]
fn a_wrong_folder_id_is_explained_and_deletes_nothing() {
    assert_eq!(Rig::new(json!({"folderId": "a"})).host.refresh().errors[0].reason.as_deref(), Some("not-a-folder"));
    let mut rig = Rig::synced(json!({"folderId": "Work"}));
    rig.fake().set("Work", "trashed", json!(true));
    let receipt = rig.host.force();
    assert_eq!((receipt.errors[0].reason.as_deref(), receipt.deleted), (Some("unknown-folder"), 0));
}

#[test]
fn nobody_can_share_a_folder_into_my_drive() {
    let mut rig = Rig::synced(json!({}));
    rig.fake().add("theirs", "unseen", FOLDER);
    rig.fake().set("theirs", "name", json!("My Drive"));
    rig.fake().add("x", "theirs", TEXT);
    rig.fake().add("y", ROOT, TEXT);
    rig.fake().set("y", "parents", Value::Null);
    rig.fake().set("y", "ownedByMe", json!(false));
    rig.refresh();
    assert_eq!([rig.path("x"), rig.path("y")], ["files/Shared with me/My Drive/x", "files/Shared with me/y"]);
}

#[test]
fn of_a_folder_that_is_no_longer_shared_only_what_still_is_stays() {
    let mut rig = Rig::synced(json!({}));
    rig.fake().delete("Work");
    rig.fake().files.remove("b");
    rig.refresh();
    assert_eq!((rig.ids().as_str(), rig.path("c").as_str()), ("a c d", "files/Shared with me/Plans/c"));
    assert_eq!(paths(&rig.document("c").placement.former_scopes)[0], "files/My Drive/Work/Plans/c");
}
