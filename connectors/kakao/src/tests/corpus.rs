//! Exports that other people published.

use std::{collections::BTreeMap, path::PathBuf};

use super::*;

/// File, room, messages, senders, and the first and last message's time.
#[rustfmt::skip]
const EXPECTED: [(&str, &str, u64, &str, &str, &str); 25] = [
    ("viewer/android-1.txt", "테스트", 1, "테스트", "2021-12-29T20:36", "2021-12-29T20:36"),
    ("viewer/android-2.txt", "팀 채팅방", 3, "나 테스트", "2021-12-29T20:35", "2021-12-29T20:37"),
    ("viewer/android-3.txt", "팀 채팅방", 3, "테스트", "2021-12-29T20:36", "2021-12-29T20:37"),
    ("viewer/android-4.txt", "데모 채팅방", 2, "나 지민", "2026-04-24T20:56", "2026-04-24T21:12"),
    ("viewer/android-5.txt", "데모 채팅방", 1, "테스트", "2026-04-24T21:00", "2026-04-24T21:00"),
    ("viewer/android-6.txt", "테스트", 5, "나 테스트", "2021-12-29T20:36", "2021-12-30T22:06"),
    ("viewer/demo-chat-android.txt", "KakaoTalk Viewer 데모방", 8, "나 수아 지민", "2026-04-25T15:20", "2026-04-25T15:26"),
    ("viewer/ios-1.txt", "테스트", 1, "테스트", "2021-12-29T20:36", "2021-12-29T20:36"),
    ("viewer/ios-2.txt", "ios-2", 1, "테스트", "2014-12-31T19:12", "2014-12-31T19:12"),
    ("viewer/ios-3.txt", "팀 채팅방", 5, "나 테스트", "2021-12-29T00:05", "2021-12-30T00:00"),
    ("viewer/ios-4.txt", "P2", 2, "P1 P2", "2019-07-30T10:22", "2019-07-30T12:23"),
    ("viewer/ios-5.txt", "ios-5", 2, "iPad 테스트", "2014-12-31T19:12", "2015-02-17T21:00"),
    ("viewer/ios-6.txt", "팀 채팅방", 1, "테스트", "2023-03-24T09:00", "2023-03-24T09:00"),
    ("viewer/ios-7.txt", "ios-7", 1, "테스트", "2023-03-24T09:00", "2023-03-24T09:00"),
    ("viewer/ios-8.txt", "팀 채팅방", 2, "테스트", "2021-12-29T20:37", "2021-12-29T20:37"),
    ("viewer/mac-1.csv", "mac-1", 5, "나 수아 테스트", "2021-12-29T20:36", "2021-12-30T01:02"),
    ("viewer/mac-2.csv", "mac-2", 2, "나 테스트", "2021-12-29T20:36", "2021-12-29T20:37"),
    ("viewer/mac-3.csv", "mac-3", 4, "a b c d", "2021-12-29T20:36", "2021-12-29T20:39"),
    ("viewer/windows-1.txt", "테스트", 4, "나 테스트", "2021-12-29T20:35", "2021-12-29T20:38"),
    ("viewer/windows-2.txt", "테스트", 2, "지민 테스트", "2023-07-22T23:34", "2023-07-23T00:00"),
    ("viewer/windows-3.txt", "P2", 2, "P1 P2", "2017-10-29T00:23", "2017-10-29T22:10"),
    ("preprocessor/KakaoTalk_export_file_exmple_android_en.txt", "김한길", 6, "you", "2016-02-10T02:33", "2016-03-20T23:59"),
    ("preprocessor/KakaoTalk_export_file_exmple_android_kr.txt", "김한길", 6, "회원님", "2016-02-05T01:33", "2016-03-25T11:02"),
    ("preprocessor/KakaoTalk_export_file_exmple_window_kr.txt", "김한길", 5, "김한길", "2020-06-28T01:01", "2020-08-11T12:11"),
    ("chat-analyzer/open-chat-room.csv", "open-chat-room", 5, "Alice Bob 운영자", "2024-06-01T10:00", "2024-06-01T11:10"),
];

fn corpus(path: &str) -> PathBuf {
    let corpus = std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the folder of the public corpus");
    Path::new(&corpus).join("chat/kakaotalk").join(path)
}

fn message_count(host: &Host<Kakao>) -> u64 {
    host.documents().iter().map(|document| document.metadata["messages"].as_u64().unwrap()).sum()
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_export_has_its_room_messages_senders_and_times() {
    for (file, room, messages, senders, first, last) in EXPECTED {
        let (host, receipt) = read(&corpus(file));
        complete(receipt);
        let documents = host.documents();
        let mut authors: Vec<String> = documents.iter().flat_map(|document| document.authors.clone()).collect();
        authors.sort();
        authors.dedup();
        let start = documents.iter().filter_map(|document| document.created).min().unwrap().to_string();
        let end = documents.iter().filter_map(|document| document.updated).max().unwrap().to_string();
        assert_eq!(
            (rooms(&host), message_count(&host), authors.join(" ").as_str(), &start[..16], &end[..16]),
            (vec![format!("chats/{room}")], messages, senders, first, last),
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn the_long_tables_are_read_row_for_row() {
    for file in ["chat-analyzer/keyword-golden.csv", "chat-analyzer/vibecoding-room-sample.csv"] {
        let (host, receipt) = read(&corpus(file));
        let notices = complete(receipt).ignored.get("notice").copied().unwrap_or(0);
        let rows = std::fs::read_to_string(corpus(file)).unwrap().lines().filter(|it| it.starts_with("2026-")).count();
        assert_eq!(message_count(&host) + notices, rows as u64, "{file}");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn messages_of_several_lines_are_whole() {
    let long = ("19:30-22:30\n\n\n", "통제합니다");
    let texts = BTreeMap::from([
        ("preprocessor/KakaoTalk_export_file_exmple_android_en.txt", long),
        ("preprocessor/KakaoTalk_export_file_exmple_android_kr.txt", long),
        ("preprocessor/KakaoTalk_export_file_exmple_window_kr.txt", long),
        ("viewer/android-6.txt", ("\nwww.google.com\n", "spl].")),
        ("viewer/ios-7.txt", ("list=one\nDay 2 : ", "list=two")),
        ("viewer/mac-1.csv", ("ㅎㅇ\n\"인용\" 포함\n\n나: ", "다시 말함")),
        ("viewer/windows-1.txt", ("ㅎㅇ\n이어지는 줄\n\n나: ", "또 말함")),
    ]);
    for (file, (inside, ending)) in texts {
        let documents = read(&corpus(file)).0.documents();
        assert!(
            documents.iter().any(|it| it.text.contains(inside) && it.text.ends_with(ending)),
            "{file}: {documents:#?}"
        );
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn the_whole_folder_holds_nothing_but_exports() {
    assert!(!complete(read(&corpus("")).1).ignored.contains_key("not-an-export"));
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn each_export_reads_the_same_when_saved_as_cp949() {
    for (file, ..) in EXPECTED {
        let mut text = std::fs::read_to_string(corpus(file)).unwrap();
        text.retain(|character| !encoding_rs::EUC_KR.encode(&character.to_string()).2);
        let [as_utf8, as_cp949] = [encoding_rs::UTF_8, encoding_rs::EUC_KR].map(|encoding| {
            let mut rig = Rig::new();
            rig.write(file, encoding.encode(&text).0);
            complete(rig.host.refresh());
            conversations(&rig.host)
        });
        assert!(!as_utf8.is_empty(), "{file}");
        assert_eq!(as_cp949, as_utf8, "{file}");
    }
}
