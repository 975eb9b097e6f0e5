//! Which exports are of one room.

use super::*;

const ANDROID: &str = "2026년 3월 9일 오전 10:00";
const WINDOWS: &str = "2026-03-09 10:00:00";

/// An export in which `a` and `b` say these things in turn, on each of these days.
fn export(title: &str, saved: &str, days: &[u8], texts: &[&str]) -> String {
    let line =
        |day, index: usize| format!("2026. 3. {day}. 15:0{index}, {} : {}\n", ["a", "b"][index % 2], texts[index]);
    let lines: String = days.iter().flat_map(|day| (0..texts.len()).map(move |index| line(day, index))).collect();
    format!("{title}\n저장한 날짜 : {saved}\n\n{lines}")
}

fn read_in_turn(config: Value, exports: &[String]) -> Rig {
    let mut rig = Rig::new();
    rig.configure(config);
    for export in exports {
        rig.write("chat.txt", export);
        complete(rig.host.refresh());
    }
    rig
}

#[test]
fn the_member_count_is_no_part_of_a_room() {
    for ending in ["카카오톡 대화", "님과 카카오톡 대화"] {
        let exports = [(4, 2), (5, 3)]
            .map(|(count, day)| export(&format!("가족 {count} {ending}"), ANDROID, &[day], &["x", "y"]));
        let rig = read_in_turn(json!({}), &exports);
        assert_eq!((rooms(&rig.host), rig.host.documents().len()), (vec!["chats/가족".to_owned()], 2));
        for document in rig.host.documents() {
            assert_eq!(paths(&document.placement.former_scopes), ["chats/가족 4", "chats/가족 5"]);
        }
        for entry in ["가족", "가족 3", "가족 4"] {
            assert_eq!(read_in_turn(json!({"excludeChats": [entry]}), &exports).host.documents().len(), 0, "{entry}");
            assert_eq!(read_in_turn(json!({"chats": [entry]}), &exports).host.documents().len(), 2, "{entry}");
        }
    }
}

#[test]
fn a_name_may_end_in_a_number() {
    let exports = [
        export("Class 2024 님과 카카오톡 대화", WINDOWS, &[1], &["x", "y"]),
        export("Class 2025 님과 카카오톡 대화", WINDOWS, &[2], &["x", "y"]),
        export("Class 2025 12 카카오톡 대화", ANDROID, &[3], &["x", "y"]),
        export("민수 2 님과 카카오톡 대화", ANDROID, &[4], &["x", "y"]).replace(", b :", ", 민수 2 :"),
    ];
    assert_eq!(
        rooms(&read_in_turn(json!({}), &exports).host),
        ["chats/Class 2024", "chats/Class 2025", "chats/민수 2"]
    );
    let rig = read_in_turn(json!({"excludeChats": ["Class 2024"]}), &exports);
    assert_eq!(rooms(&rig.host), ["chats/Class 2025", "chats/민수 2"]);
}

#[test]
fn a_renamed_room_keeps_its_documents_its_exclusion_and_its_purges() {
    let before = export("회사 님과 카카오톡 대화", WINDOWS, &[1, 2], &["x", "y"]);
    let after = export("옛 회사 님과 카카오톡 대화", WINDOWS, &[1, 2, 3], &["x", "y"]);
    assert!(
        read_in_turn(json!({"excludeChats": ["회사"]}), &[before.clone(), after.clone()]).host.documents().is_empty()
    );
    let mut rig = read_in_turn(json!({}), &[before]);
    let id = rig.host.documents().remove(0).id;
    rig.host.purge(&id);
    rig.write("chat.txt", after);
    complete(rig.host.refresh());
    assert_eq!(rig.host.documents().len(), 2);
    assert!(rig.host.documents().iter().all(|it| paths(&it.placement.scopes) == ["chats/옛 회사", "chats/회사"]));
}

#[test]
fn rooms_that_share_a_name_or_a_greeting_stay_apart() {
    let exports = [
        export("가족 4 카카오톡 대화", ANDROID, &[1, 2, 3], &["ours"]),
        export("가족 6 카카오톡 대화", ANDROID, &[1, 2, 3], &["theirs"]),
        export("지아 님과 카카오톡 대화", WINDOWS, &[9], &["새해 복", "너도"]),
        export("수아 님과 카카오톡 대화", WINDOWS, &[9], &["새해 복", "너도"]),
    ];
    let rig = read_in_turn(json!({}), &exports);
    assert_eq!(rooms(&rig.host), ["chats/가족", "chats/가족 (2)", "chats/수아", "chats/지아"]);
    assert_eq!(rig.host.documents().len(), 8);
}
