//! Finding exports and their rooms.

use autorag_archive::testing::zip;

use super::*;

const TABLE: &str = "Date,User,Message\n2026-03-02 15:20:11,a,hi\n";
const IOS: &str = "Talk_2026.3.9 10:00-1.txt\nDate Saved : Mar 9, 2026 at 10:00\n\nMar 2, 2026 at 15:20, a : hi\n";

#[test]
fn a_room_is_named_by_the_heading_or_else_by_the_path() {
    let mut rig = Rig::new();
    rig.write("KakaoTalk_Chat_my_team_2026-03-09-10-00-00 (1).csv", TABLE);
    rig.write("\u{1100}\u{1161}\u{110C}\u{1169}\u{11A8}.csv", TABLE);
    rig.write("Kakaotalk_Chat_동창회_20260309_100000.zip", zip([("Talk_2026.3.9 10:00-1.txt", IOS), ("1.jpg", "")]));
    rig.write("독서/Talk_2026.3.9 10:00-1.txt", IOS);
    rig.write("Talk_2026.3.9 10:00-1.txt", IOS);
    rig.write("Talk_2026.3.9 10:00-2.txt", IOS);
    let receipt = rig.add("x/KakaoTalkChats.txt", "2026. 3. 2. 15:20, a : hi\n");
    let expected = ["Talk_2026.3.9 10:00", "my_team", "가족", "독서", "동창회", "민수"];
    assert_eq!(rooms(&rig.host), expected.map(|room| format!("chats/{room}")));
    assert_eq!((receipt.added, receipt.ignored["not-an-export"]), (6, 1));
}

#[test]
fn a_refresh_with_nothing_new_reads_no_export() {
    let mut rig = Rig::new();
    rig.add("chat.txt", "2026. 3. 2. 15:20, a : hi\n");
    let receipt = complete(rig.host.refresh());
    assert_eq!((receipt.bytes_read, receipt.delivered), (0, 0));
    assert_eq!(rig.host.documents()[0].title, "민수: hi");
}

#[test]
fn a_room_outlives_its_export_and_its_exclusion() {
    let mut rig = Rig::new();
    rig.write("other.csv", TABLE);
    rig.add("chat.txt", "2026. 3. 2. 15:20, a : hi\n");
    std::fs::remove_file(rig.folder.path().join("chat.txt")).unwrap();
    complete(rig.host.force());
    assert_eq!(rooms(&rig.host), ["chats/other", "chats/민수"]);
    rig.configure(json!({"chats": ["other", "민슈"]}));
    assert_eq!((rig.host.refresh().unread["unknown-chat"], rooms(&rig.host).len()), (1, 2));
    rig.configure(json!({"chats": ["other", "민수", "typo"], "excludeChats": ["민수"]}));
    assert_eq!(rig.host.refresh().orphaned, ["export/민수"]);
    rig.configure(json!({"excludeChats": ["other"]}));
    complete(rig.host.refresh());
    assert_eq!(rooms(&rig.host), ["chats/민수"], "the other one can be read again");
}

#[test]
fn notices_count_in_every_receipt() {
    let mut rig = Rig::new();
    let first = rig.add("chat.txt", "2026. 3. 2. 15:20, a : hi\n2026. 3. 2. 15:21, a : 삭제된 메시지입니다.\n");
    assert_eq!([first, rig.host.refresh()].map(|receipt| receipt.ignored["notice"]), [1, 1]);
}

#[test]
fn bad_files_are_reported_at_every_refresh_and_cost_nothing_else() {
    let mut rig = Rig::new();
    rig.write("notes.txt", "shopping list");
    assert_eq!(rig.host.refresh().errors[0].reason.as_deref(), Some("no-export"));
    rig.write("good.csv", TABLE);
    rig.write("odd.csv", "Date,User,Message\nyesterday,a,hi\n");
    rig.write("cut.zip", &zip([("a.csv", TABLE)])[..40]);
    for _ in 0..2 {
        let receipt = rig.host.refresh();
        assert_eq!(receipt.unread, [("bad-date".to_owned(), 1), ("bad-zip".to_owned(), 1)].into());
        receipt.unread.keys().chain(receipt.ignored.keys()).for_each(|reason| assert_explained(reason));
    }
    std::fs::remove_dir_all(rig.folder.path()).unwrap();
    assert!(!rig.host.force().complete());
    assert_eq!(rooms(&rig.host), ["chats/good"]);
}

#[test]
fn config_mistakes_name_their_key() {
    for (config, key) in [
        (json!({"exportPath": "x", "timezone": "Seoul"}), "timezone"),
        (json!({"exportPath": []}), "exportPath"),
        (json!({"source": "fixture"}), "fixturePath"),
        (json!({"fixturePath": "a.jsonl"}), "source"),
        (json!({"source": "windows"}), "source"),
        (json!({"workspacePath": ""}), "workspacePath"),
    ] {
        assert_eq!(Host::<Kakao>::new(config).check().unwrap_err().key, key);
    }
}
