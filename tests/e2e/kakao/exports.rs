use super::*;
use crate::support::corpus;

#[test]
fn exports_of_two_devices_merge_and_a_shorter_one_deletes_nothing() {
    let workspace = Workspace::empty();
    workspace.write(
        "chats/KakaoTalk_20260302.txt",
        "민수 님과 카카오톡 대화\r\n저장한 날짜 : 2026-03-02 18:00:00\r\n\r\n\
         --------------- 2026년 3월 2일 월요일 ---------------\r\n\
         [민수] [오전 12:05] 계약서 보냈어\r\n\r\n확인해 줘\r\n[지아] [오전 12:06] 응\r\n",
    );
    workspace.run(&["init", "chats"]).expect_code(0);
    assert_eq!(counts(&whole(workspace.refresh())), [1, 0, 0, 0]);
    assert_eq!(workspace.hit("계약서를")["createdAt"], "2026-03-01T15:05:00Z");

    std::fs::remove_file(workspace.path("chats/KakaoTalk_20260302.txt")).unwrap();
    workspace.write(
        "chats/KakaoTalkChats.txt",
        "\u{feff}민수 님과 카카오톡 대화\n저장한 날짜 : 2026년 3월 3일 오전 9:00\n\n\
         2026년 3월 2일 오전 12:06, 회원님 : 응\n2026년 3월 2일 오전 12:07, 민수 : 고마워\n",
    );
    assert_eq!(counts(&whole(workspace.refresh())), [0, 1, 0, 0]);
    workspace.json(&["refresh", "--force"]);
    assert!(text_of(&workspace, "고마워").starts_with("민수: 계약서 보냈어\n\n확인해 줘\n\n"));
    assert_eq!((message_count(&workspace), workspace.scopes("고마워")), (3, vec!["chats/민수".to_owned()]));

    std::fs::remove_dir_all(workspace.path("chats")).unwrap();
    assert_fails(&workspace, "datasource-unavailable", "exportPath");
    assert_eq!(message_count(&workspace), 3);
}

/// The connector's own tests hold each file's messages, senders and times against a table.
#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn every_export_of_the_corpus_is_read() {
    let folders = corpus("chat/kakaotalk").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = folders.flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    let instance = |file: std::path::PathBuf| {
        (file.file_stem().unwrap().to_str().unwrap().to_owned(), json!({"connector": {"exportPath": file}}))
    };
    let instances: serde_json::Map<String, Value> = files.map(instance).collect();
    assert_eq!(instances.len(), 27);
    let workspace = with_instances("kakao", instances.into());
    for receipt in workspace.json(&["refresh"])["datasources"].as_array().unwrap() {
        assert!(receipt["complete"] == true && receipt["documents"] != 0, "{receipt:#}");
    }

    let hit = workspace.hit("gskinner");
    assert_eq!((&hit["authors"], &hit["createdAt"]), (&json!(["나"]), &json!("2021-12-30T13:06:00Z")));
    assert_eq!(text_of(&workspace, "gskinner").lines().count(), 12);
    let hit = workspace.hit("다음날 from:수아");
    assert_eq!((&hit["instanceId"], &hit["createdAt"]), (&json!("mac-1"), &json!("2021-12-29T16:02:00Z")));
    assert!(text_of(&workspace, "인용").starts_with("테스트: ㅎㅇ\n\"인용\" 포함\n\n나: 반가워"));
}
