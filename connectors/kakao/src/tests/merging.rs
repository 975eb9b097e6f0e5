//! Several exports of one room.

use super::*;

fn lines(messages: &[(&str, &str, &str)]) -> String {
    messages.iter().map(|(time, sender, text)| format!("2026. 3. 2. {time}, {sender} : {text}\n")).collect()
}

#[test]
fn a_newer_shorter_export_adds_and_deletes_nothing() {
    let mut rig = Rig::new();
    rig.add("chat.txt", &lines(&[("10:00", "a", "old"), ("15:00", "a", "one"), ("15:01", "b", "two")]));
    let receipt = rig.add("chat.txt", &lines(&[("15:01", "b", "two"), ("15:02", "a", "three")]));
    assert_eq!((receipt.added, receipt.updated, receipt.deleted), (0, 1, 0));
    let expected = ["2026-03-02T01:00 01:00 a: old", "2026-03-02T06:00 06:02 a: one | b: two | a: three"];
    assert_eq!(conversations(&rig.host), expected);
    complete(rig.host.force());
    assert_eq!(conversations(&rig.host), expected);
}

#[test]
fn exports_cut_anywhere_in_a_minute_merge_in_either_order() {
    let whole =
        [("a", "ㅋㅋ"), ("b", "ㅋㅋ"), ("c", "뭐야"), ("d", "ㅋㅋ"), ("d", "끝")].map(|(by, text)| ("15:00", by, text));
    for cut in 0..whole.len() {
        let (head, tail) = (lines(&whole[..=cut]), lines(&whole[cut..]));
        for (first, second) in [(&head, &tail), (&tail, &head)] {
            let mut rig = Rig::new();
            rig.add("1.txt", first);
            rig.add("2.txt", second);
            assert_eq!(
                rig.host.documents()[0].text,
                "a: ㅋㅋ\n\nb: ㅋㅋ\n\nc: 뭐야\n\nd: ㅋㅋ\n\nd: 끝",
                "{first}{second}"
            );
        }
    }
}

#[test]
fn the_same_words_twice_in_a_minute_stay_twice() {
    let mut rig = Rig::new();
    let twice = lines(&[("15:00", "a", "네"), ("15:00", "a", "네")]);
    rig.add("1.txt", &twice);
    rig.add("2.txt", &twice);
    rig.add("3.txt", &lines(&[("15:00", "a", "네")]));
    assert_eq!(rig.host.documents()[0].text, "a: 네\n\na: 네");
}

#[test]
fn the_same_words_from_two_people_in_two_exports_stay_two() {
    let mut rig = Rig::new();
    rig.add("1.txt", &lines(&[("15:00", "a", "네")]));
    rig.add("2.txt", &lines(&[("15:00", "b", "네"), ("15:01", "a", "끝")]));
    assert_eq!(rig.host.documents()[0].text, "a: 네\n\nb: 네\n\na: 끝");
}

#[test]
fn a_purged_message_stays_out_whatever_the_sender_or_the_zone() {
    let mut rig = Rig::new();
    rig.add("1.txt", &lines(&[("08:30", "a", "비밀"), ("08:31", "b", "쉿")]));
    let id = rig.host.documents().remove(0).id;
    rig.host.purge(&id);
    rig.configure(json!({"timezone": "UTC"}));
    rig.add("2.txt", &lines(&[("08:30", "c", "먼저"), ("08:30", "renamed", "비밀"), ("08:31", "b", "쉿")]));
    complete(rig.host.force());
    assert_eq!(conversations(&rig.host), ["2026-03-02T08:30 08:30 c: 먼저"]);
    assert!(!rig.host.saved_text().contains("비밀"));
}

#[test]
fn an_old_name_that_is_read_again_makes_no_duplicate() {
    let mut rig = Rig::new();
    rig.add("1.txt", &lines(&[("15:00", "old", "네")]));
    rig.add("2.txt", &lines(&[("15:00", "new", "네"), ("15:00", "new", "네")]));
    complete(rig.host.force());
    assert_eq!(rig.host.documents()[0].text, "new: 네\n\nnew: 네");
}

#[test]
fn other_devices_and_renamed_senders_make_no_duplicates() {
    let mut rig = Rig::new();
    let table = "Date,User,Message\n2026-03-02 15:00:41,지민,\"a\nb\"\n2026-03-02 15:00:50,민수,사진\n";
    rig.write("KakaoTalk_Chat_민수_2026-03-05-10-00-00.csv", table);
    complete(rig.host.refresh());
    rig.add("phone.txt", &lines(&[("15:00", "you", "a\r\nb"), ("15:00", "민수 형", "Photo"), ("15:00", "you", "c")]));
    assert_eq!(conversations(&rig.host), ["2026-03-02T06:00 06:00 지민: a\nb | 민수 형: 사진 | you: c"]);
    assert_eq!(rig.host.documents()[0].created.unwrap().to_string(), "2026-03-02T06:00:41Z");
}

#[test]
fn a_corrected_time_zone_moves_messages_whose_export_is_gone() {
    let mut rig = Rig::new();
    rig.add("chat.txt", "2026. 1. 5. 08:00, a : winter\n");
    rig.add("chat.txt", "2026. 7. 6. 22:00, a : summer\n");
    rig.configure(json!({"timezone": "America/New_York"}));
    complete(rig.host.refresh());
    assert_eq!(conversations(&rig.host), ["2026-01-05T13:00 13:00 a: winter", "2026-07-07T02:00 02:00 a: summer"]);
    rig.configure(json!({"timezone": "+05:30"}));
    complete(rig.host.refresh());
    assert_eq!(conversations(&rig.host), ["2026-01-05T02:30 02:30 a: winter", "2026-07-06T16:30 16:30 a: summer"]);
}

#[test]
fn a_crash_at_any_checkpoint_ends_as_a_clean_run_does() {
    let line = |n: usize| format!("2026. 3. {}. {}:{:02}, a : {}\n", 1 + n / 2400, n / 120 % 20, n / 2 % 60, n % 7);
    let lines: String = (0..45_000).map(line).collect();
    let mut clean = Rig::new();
    clean.add("chat.txt", &lines);
    let count: u64 = clean.host.documents().iter().map(|it| it.metadata["messages"].as_u64().unwrap()).sum();
    assert_eq!(count, 45_000);
    for nth in 1..=2 {
        let mut host = Host::<Kakao>::new(json!({"exportPath": clean.folder.path()}));
        assert!(host.crash_after_checkpoint(nth).is_none());
        complete(host.refresh());
        assert!(host.documents() == clean.host.documents());
    }
}
