//! What each platform, language and clock writes.

use super::*;

#[track_caller]
fn check(content: impl AsRef<[u8]>, expected: &[&str]) -> Receipt {
    let rig = Rig::new();
    rig.write("chat.txt", content);
    let (host, receipt) = read(&rig.folder.path().join("chat.txt"));
    assert_eq!(conversations(&host), expected);
    receipt
}

#[test]
fn every_layout_gives_the_same_conversation() {
    let expected = ["2026-03-02T15:20 15:20 민수: 안녕\n둘째 줄"];
    for opening in [
        "--------------- 2026년 3월 2일 월요일 ---------------\n[민수] [오후 3:20] ",
        "--------------- Monday, March 2, 2026 ---------------\n[민수] [3:20 PM] ",
        "--------------- Monday, 2 March 2026 ---------------\n[민수] [15:20] ",
        "2026년 3월 2일 오후 3:20\n2026년 3월 2일 오후 3:20, 민수 : ",
        "March 2, 2026, 3:20 PM\nMarch 2, 2026, 3:20\u{202F}PM, 민수 : ",
        "2 Mar 2026, 3:20 pm, 민수 : ",
        "2026년 3월 2일 월요일\n2026. 3. 2. 오후 3:20, 민수 : ",
        "2026. 03. 02. 15:20, 민수 : ",
        "2026년 3월 2일 월요일\n오후 3:20, 민수 : ",
        "Monday, March 2, 2026\nMar 2, 2026 at 15:20, 민수 : ",
    ] {
        let text = format!("{HEADING}{opening}안녕\n둘째 줄\n");
        complete(check(&text, &expected));
        complete(check(format!("\u{FEFF}{}", text.replace('\n', "\r\n")), &expected));
    }
    for table in [
        "Date,User,Message\n2026-03-02 15:20:11,\"민수\",\"안녕\n둘째 줄\"\n",
        "sep=;\r\n\"Date\";\"User\";\"Message\";\r\n;;;\r\n2026-03-02 오후 3:20;민수;\"안녕\r\n둘째 줄\";\r\n",
        "User\tMessage\tDate\n민수\t\"안녕\n둘째 줄\"\t2026/3/2 15:20",
    ] {
        complete(check(table, &expected));
    }
}

#[test]
fn a_chat_of_bare_consonants_is_read_as_cp949() {
    let words = ["ㅎㅇ"; 12].join(" ");
    let text = format!("{HEADING}2026. 3. 2. 15:20, 민수 : {words}\n");
    let bytes = encoding_rs::EUC_KR.encode(&text).0.into_owned();
    assert_ne!(autorag_sdk::text::decode(&bytes, None), text, "chardetng now detects it without help");
    complete(check(bytes, &[&format!("2026-03-02T15:20 15:20 민수: {words}")]));
}

#[test]
fn files_saved_again_in_another_encoding_are_read() {
    let text = format!("{HEADING}2026. 3. 2. 15:20, 민수 : 안녕\n");
    let utf16: Vec<u8> = format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, encoding_rs::EUC_KR.encode(&text).0.into_owned()] {
        complete(check(bytes, &["2026-03-02T15:20 15:20 민수: 안녕"]));
    }
    check([text.as_bytes(), b"\xFF"].concat(), &["2026-03-02T15:20 15:20 민수: 안녕\n\u{FFFD}"]);
}

#[test]
fn twelve_is_the_first_hour_of_its_half_of_the_day() {
    let lines = "2026. 3. 2. 오전 12:05, a : 1\n2026. 3. 2. 오후 12:05, a : 2\n2026. 3. 3. 12:05 AM, a : 3\n";
    let expected = ["2026-03-02T00:05 00:05 a: 1", "2026-03-02T12:05 12:05 a: 2", "2026-03-03T00:05 00:05 a: 3"];
    check(format!("{HEADING}{lines}"), &expected);
}

#[test]
fn names_keep_their_punctuation() {
    let mut rig = Rig::new();
    rig.add("a.txt", "----- 2026년 3월 2일 월요일 -----\n[[팀장] [김], A:B] [15:20] [공지] [15:30] 회의\n");
    rig.add("b.txt", "2026. 3. 2. 15:21, Kim, J:r] : 비율 1 : 2\n");
    let document = &rig.host.documents()[0];
    assert_eq!(document.authors, ["[팀장] [김], A:B", "Kim, J:r]"]);
    assert_eq!(document.text, "[팀장] [김], A:B: [공지] [15:30] 회의\n\nKim, J:r]: 비율 1 : 2");
}

#[test]
fn pasted_chats_and_dates_stay_inside_their_message() {
    let pasted = "일정\n2026년 4월 1일 수요일\n오후 2:00, 장소 : 강남\n[지민] [오후 1:00] 네\n2026년 4월 2일";
    let lines = format!("2026. 3. 2. 15:20, a : {pasted}\n\n2026년 3월 3일 화요일\n2026. 3. 3. 09:00, b : 확인\n");
    check(
        format!("{HEADING}{lines}"),
        &[&format!("2026-03-02T15:20 15:20 a: {pasted}"), "2026-03-03T09:00 09:00 b: 확인"],
    );

    let pasted = "보세요\n2026년 4월 1일 수요일\n2026. 4. 1. 14:00, 지민 : 네\n----------";
    let lines = format!("----- 2026년 3월 2일 월요일 -----\n[a] [15:20] {pasted}\n[b] [15:21] 네\n");
    check(format!("{HEADING}{lines}"), &[&format!("2026-03-02T15:20 15:21 a: {pasted} | b: 네")]);
}

#[test]
fn notices_are_counted_and_other_unsigned_lines_are_kept() {
    let lines = "2026. 3. 2. 15:19: 지민님이 들어왔습니다.\n2026. 3. 2. 15:20, a : I invited Bo\n메시지가 삭제되었습니다.\n\
                 2026. 3. 2. 15:21, a : 삭제된 메시지입니다.\n2026. 3. 2. 15:22, 투표가 끝났습니다\n";
    let receipt = check(format!("{HEADING}{lines}"), &["2026-03-02T15:20 15:22 a: I invited Bo | 투표가 끝났습니다"]);
    assert_eq!(complete(receipt).ignored["notice"], 3);
}

#[test]
fn a_date_that_could_mean_two_days_is_reported_and_not_guessed() {
    let table =
        "Date,User,Message\n3/2/26 15:20,a,lost\n2026-02-30 10:00:00,a,lost\n2026-03-02 15:21:00,b,kept, whole\n";
    assert_eq!(check(table, &["2026-03-02T15:21 15:21 b: kept, whole"]).unread["bad-date"], 2);
    assert_eq!(check(format!("{HEADING}3/2/26 15:20, a : lost\n"), &[]).unread["bad-date"], 1);
    assert_explained("bad-date");
}
