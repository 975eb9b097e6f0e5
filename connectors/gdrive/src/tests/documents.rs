//! What a file becomes.

use super::*;

#[test]
fn a_file_has_its_text_people_link_and_whole_ancestry() {
    let mut rig = Rig::new(json!({}));
    rig.fake().write("b", "one\r\ntwo");
    rig.fake().set("b", "name", json!("Q1/Q2 계획"));
    rig.fake().set("b", "description", json!("budget"));
    rig.fake().set("b", "owners", json!([{"displayName": "Ada", "emailAddress": "ada@example.com"}]));
    rig.fake().set("b", "lastModifyingUser", json!({"displayName": "Bo"}));
    rig.fake().set("b", "webViewLink", json!("https://docs.test/b"));
    rig.refresh();
    let document = rig.document("b");
    assert_eq!((&*document.title, &*document.text), ("Q1/Q2 계획", "one\ntwo"));
    assert_eq!(document.authors, ["Ada <ada@example.com>", "Bo"]);
    assert_eq!((document.url.as_deref(), &*document.keywords[0]), (Some("https://docs.test/b"), "budget"));
    assert_eq!(document.metadata["mimeType"], DOC);
    assert_eq!(document.placement.scopes[1], ["files", "My Drive", "Work", "Q1/Q2 계획"]);
    assert_eq!(
        paths(&rig.document("c").placement.scopes),
        ["documents/c", "files/My Drive/Work/Plans/c", "folders/0Aroot", "folders/Plans", "folders/Work"]
    );
}

#[test]
fn what_has_no_text_is_counted_and_never_downloaded() {
    let mut rig = Rig::new(json!({}));
    for kind in ["spreadsheet", "presentation", "form", "shortcut"] {
        rig.fake().add(kind, ROOT, &format!("application/vnd.google-apps.{kind}"));
    }
    rig.fake().add("photo.jpg", ROOT, "image/jpeg");
    rig.fake().add("notes.MD", ROOT, "application/octet-stream");
    rig.fake().add("old", ROOT, TEXT);
    rig.fake().set("old", "trashed", json!(true));
    let receipt = rig.refresh();
    assert_eq!(rig.ids(), "a b c d notes.MD photo.jpg presentation spreadsheet");
    assert_eq!((downloads(&receipt), receipt.ignored["no-text"], receipt.ignored["shortcut"]), (7, 1, 1));
    receipt.ignored.keys().for_each(|reason| assert_explained(reason));

    assert_eq!(rig.refresh().ignored, receipt.ignored);
    assert_eq!(rig.host.reconcile().ignored, receipt.ignored);
    rig.fake().delete("form");
    assert_eq!(rig.refresh().ignored, [("shortcut".to_owned(), 1)].into());
}

#[test]
fn a_sheet_is_a_workbook_or_else_its_first_sheet() {
    let mut rig = Rig::synced(json!({}));
    rig.fake().add("sheet", ROOT, "application/vnd.google-apps.spreadsheet");
    rig.meddle(|url| url.ends_with("spreadsheetml.sheet").then(|| Ok(Response::new(200, "PK\x03\x04"))));
    rig.refresh();
    assert_eq!(bytes(&rig.document("sheet")), b"PK\x03\x04");

    for (status, cause) in [(400, "badRequest"), (403, "exportSizeLimitExceeded")] {
        rig.fake().write("sheet", cause);
        rig.refuse("spreadsheetml", status, cause);
        for receipt in [rig.refresh(), rig.refresh(), rig.host.reconcile()] {
            assert_eq!((receipt.ignored["other-sheets"], rig.document("sheet").text.as_str()), (1, cause));
        }
    }
    rig.fake().delete("sheet");
    assert!(rig.refresh().ignored.is_empty());
    assert_explained("other-sheets");
}

#[test]
fn the_users_limits_are_counted() {
    let mut rig = Rig::new(json!({"extensions": ["md"], "maxBytesPerFile": 15}));
    rig.fake().add("x.md", ROOT, TEXT);
    rig.fake().add("a long name.md", ROOT, TEXT);
    let receipt = rig.host.refresh();
    assert_eq!((rig.ids().as_str(), downloads(&receipt)), ("b x.md", 2));
    assert_eq!((receipt.ignored["other-extension"], receipt.unread["max-bytes"]), (3, 1));
}

#[test]
fn max_pages_spreads_a_listing_over_refreshes() {
    let mut rig = Rig::new(json!({"maxPages": 2}));
    assert_eq!(rig.host.refresh().unread["max-pages"], 1);
    rig.refresh();
    assert_eq!(rig.ids(), "a b c d");
}

#[test]
fn a_listing_asks_for_no_folder_by_its_id() {
    let receipt = Rig::new(json!({})).refresh();
    assert_eq!(receipt.requests.iter().filter(|it| it.url.contains("/files/")).count(), 1 + downloads(&receipt));
}

#[test]
fn config_mistakes_name_their_key() {
    for (config, key) in [
        (json!({"backend": "rclone"}), "remote"),
        (json!({"backend": "rclone", "remote": "x:", "folderId": "1"}), "folderId"),
        (json!({"remote": "x:"}), "backend"),
        (json!({"backend": "rclnoe"}), "backend"),
        (json!({"folderId": "' or name contains '"}), "folderId"),
        (json!({"folderId": ""}), "folderId"),
        (json!({"exclude": ["a/**"]}), "exclude"),
        (json!({"extensions": []}), "extensions"),
        (json!({"maxBytesPerFile": 0}), "maxBytesPerFile"),
    ] {
        assert_eq!(Host::<Drive>::new(config).check().unwrap_err().key, key);
    }
}
