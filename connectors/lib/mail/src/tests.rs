use autorag_sdk::Document;

use crate::{Mail, decode_folder_name};

fn document(raw: impl AsRef<[u8]>) -> Document {
    let mail = Mail::new(raw.as_ref());
    mail.parse().unwrap().into_document(mail.id())
}

fn text(headers: &str, body: impl AsRef<[u8]>) -> String {
    document([headers.as_bytes(), b"\n\n", body.as_ref()].concat()).text
}

fn multipart(subtype: &str, boundary: &str, parts: &[&str]) -> String {
    let parts: String = parts.iter().map(|part| format!("--{boundary}\n{part}\n")).collect();
    format!("Content-Type: multipart/{subtype};\n boundary=\n \"{boundary}\"\n\npreamble\n{parts}--{boundary}--\n")
}

const PDF: &str = "Content-Type: application/pdf\nContent-Disposition: attachment; filename=plan.pdf\n\
    Content-Transfer-Encoding: base64\n\nJVBE\nRi0=";

#[test]
fn a_document_has_people_attachment_names_and_body() {
    let headers = "From: =?utf-8?q?M=C3=ADra?= <mira@example.org>\nTo: a@example.org,\n \"Reed, T\" <t@example.org>\n\
        Cc: Choir: c@example.org;\nSubject: The\n\tplan\nDate: Mon, 2 Mar 2026 10:15:00 +0900\nMessage-ID: <a/b@example.org>\n";
    let raw = format!("{headers}{}", multipart("mixed", "b", &["\nSee the plan.", PDF]));
    let document = document(&raw);
    assert_eq!(document.title, "The plan");
    assert_eq!(
        document.text,
        "From: Míra <mira@example.org>\nTo: a@example.org, Reed, T <t@example.org>\nCc: Choir, c@example.org\n\
         Attachments: plan.pdf\n\nSee the plan."
    );
    assert_eq!(document.authors, ["Míra <mira@example.org>"]);
    assert_eq!(document.created.unwrap().to_string(), "2026-03-02T01:15:00Z");
    assert_eq!(document.url.as_deref(), Some("mid:a%2Fb@example.org"));
    assert_eq!(document.metadata["messageId"], "a/b@example.org");
    assert_eq!(self::document(raw.replace('\n', "\r\n")), document);
}

#[test]
fn the_id_follows_content_and_not_the_message_id() {
    let id = |raw: &str| Mail::new(raw.as_bytes()).id();
    let original = id("Message-ID: <1@x>\nSubject: a\n\nbody\n");
    assert_eq!(
        id("From x Mon Mar  2 09:15:00 2026\r\nStatus: RO\r\nMessage-ID: <1@x>\r\nSubject: a\r\n\r\nbody\r\n\r\n"),
        original
    );
    assert_ne!(id("Message-ID: <1@x>\nSubject: a\n\nother\n"), original);
    assert_ne!(id("Message-ID: <1@x>\nSubject: b\n\nbody\n"), original);
    assert_ne!(id("Message-ID: <1@x>\nSubject: a\n\nbody\nStatus: RO\n"), original);
}

#[test]
fn subjects_survive_the_usual_mistakes() {
    for (raw, subject) in [
        (&b"=?utf-8?B?7ZWc6g==?=\n =?UTF-8?B?uIA=?= ok"[..], "한글 ok"),
        (b"=?utf-8?B?7ZWc6riA7Q?= =?utf-8?B?lZw?=", "한글한"),
        (b"Re:=?iso-8859-1?Q?caf=E9_au?= lait", "Re:café au lait"),
        (b"=?iso-8859-1?Q?caf=C3=A9?=", "café"),
        (b"=?cp949?B?jGM=?=", "똠"),
        (b"=?utf-8*en?q?a?= =?iso-8859-1?q?b?=", "ab"),
        (b"what =? is ?= this", "what =? is ?= this"),
        (b"\xC1\xA1\xBD\xC9\nContent-Type: text/plain; charset=euc-kr", "점심"),
        (b"\x1B$B$3$s\x1B(B", "こん"),
        (b"first\nsecond\nTo: a@example.org", "first second"),
        (b"", "(no subject)"),
    ] {
        assert_eq!(document([b"Subject: ", raw, b"\n\nx"].concat()).title, subject);
    }
}

#[test]
fn a_missing_or_wrong_charset_is_worked_out() {
    let korean = "이번 주 금요일 점심은 구내식당에서 함께 먹겠습니다.";
    let russian = "Встреча переносится на следующую пятницу, приходите вовремя.";
    for (label, bytes, expected) in [
        ("", &encoding_rs::EUC_KR.encode(korean).0[..], korean),
        ("utf-8", &encoding_rs::EUC_KR.encode(korean).0, korean),
        ("euc-kr", korean.as_bytes(), korean),
        ("x-unknown", &encoding_rs::WINDOWS_1251.encode(russian).0, russian),
        ("iso-8859-1", russian.as_bytes(), russian),
        ("us-ascii", b"un caf\xE9 tr\xE8s fort", "un café très fort"),
        ("utf-8", b"\xC3\xA9t\xC3\xA9 \xFF", "été \u{FFFD}"),
        ("utf-7", b"caf+AOk- noir", "café noir"),
        ("iso-2022-kr", b"\x1B$)C\x0EA!=I\x0F ok", "점심 ok"),
    ] {
        assert_eq!(text(&format!("Content-Type: text/plain; charset=\"{label}\""), bytes), expected, "{label}");
    }
}

#[test]
fn one_bad_byte_does_not_leave_a_body_encoded() {
    let quoted = "Content-Transfer-Encoding: Quoted-Printable";
    assert_eq!(text(quoted, "a == b, caf=C3=a9 =zz mar= \r\nmot="), "a == b, café =zz marmot");
    let base64 = "Content-Transfer-Encoding: base64";
    assert_eq!(text(base64, "bWFy\nbW90cw\n\n-- \nlist footer"), "marmots\n-- \nlist footer");
    assert_eq!(text(base64, format!("{0}!{0}", "bWFy".repeat(5))), "mar".repeat(10));
    assert_eq!(text(base64, "Already decoded, sorry."), "Already decoded, sorry.");
}

#[test]
fn alternatives_lose_no_word_and_repeat_none() {
    let both = |plain: &str, html: &str| {
        document(multipart("alternative", "b", &[&format!("\n{plain}"), &format!("Content-Type: text/html\n\n{html}")]))
            .text
    };
    assert_eq!(both("Meet at\n*nine*.", "<p>Meet at <b>nine</b>.</p>"), "Meet at\n*nine*.");
    assert_eq!(both("", "<p>Only here</p>"), "Only here");
    assert_eq!(
        both("Hello. View online.", "<p>Hello.</p><p>The ferry leaves.</p>"),
        "Hello. View online.\n\nThe ferry leaves."
    );
    assert_eq!(both("All the words.", "<img src=x>"), "All the words.");
}

#[test]
fn nested_messages_give_their_headers_text_and_attachments() {
    let inner = format!("From: in@example.org\nSubject: Inner\n{}", multipart("mixed", "b1", &["\nDeep words.", PDF]));
    for wrapper in
        ["Content-Type: message/rfc822", "Content-Type: message/rfc822\nContent-Transfer-Encoding: quoted-printable"]
    {
        let inner = if wrapper.contains("quoted") { inner.replace('=', "=3D") } else { inner.clone() };
        let raw = multipart("mixed", "b", &["\nOuter.", &format!("{wrapper}\n\n{inner}"), "\nAfter."]);
        assert_eq!(
            document(&raw).text,
            "Attachments: plan.pdf\n\nOuter.\n\nFrom: in@example.org\nSubject: Inner\n\nDeep words.\n\nAfter."
        );
        let mail = Mail::new(raw.as_bytes());
        assert_eq!(&*mail.parse().unwrap().attachments()[0].bytes(), b"%PDF-");
    }
    assert_eq!(document(multipart("digest", "b", &["\nSubject: One\n\nFirst."])).text, "Subject: One\n\nFirst.");
}

#[test]
fn broken_structure_keeps_the_words() {
    assert_eq!(text("Content-Type: multipart/mixed; boundary=absent", "Just text."), "Just text.");
    assert_eq!(text("Content-Type: multipart/mixed; boundary=b", "--b\n\nCut of"), "Cut of");
    assert_eq!(text("Content-Type: multipart/mixed; boundary=b", "--b\nNo blank line.\n--b--"), "No blank line.");
    assert_eq!(text("Content-Type: text", "No subtype."), "No subtype.");
    assert_eq!(document("Subject: a\nNo blank line here.\n").text, "No blank line here.");
    assert!(document("Content-Type: message/rfc822\n\n".repeat(5000) + "bottom").text.ends_with("bottom"));
    assert!(Mail::new(b" \n").parse().is_none());
}

#[test]
fn a_name_may_be_cut_inside_a_character() {
    let headers = "Content-Type: image/png\nContent-Disposition: attachment;\n filename*0*=euc-kr''%C1%A1%BD;\n filename*1*=%C9.png";
    assert_eq!(text(headers, "x"), "Attachments: 점심.png");
}

#[test]
fn flowed_lines_are_joined_inside_words() {
    let headers = "Content-Type: text/plain; format=flowed; delsp=yes";
    assert_eq!(
        text(headers, "会議 \n室 and  \nmore\n> quo \n> ted\n-- \nMira"),
        "会議室 and more\n> quoted\n-- \nMira"
    );
}

#[test]
fn an_unreadable_date_falls_back_to_the_time_of_delivery() {
    let raw = "Received: from a by b; Mon, 2 Mar 2026 09:00:00 +0000\nDate: soon\n\nx";
    assert_eq!(document(raw).created.unwrap().to_string(), "2026-03-02T09:00:00Z");
    assert_eq!(document("Date: soon\n\nx").created, None);
}

#[test]
fn folder_names_are_decoded_only_if_they_are_encoded() {
    for (name, shown) in
        [("Entw&APw-rfe", "Entwürfe"), ("&U,BTFw-", "台北"), ("R&-D", "R&D"), ("R&D", "R&D"), ("Q&A-2026", "Q&A-2026")]
    {
        assert_eq!(decode_folder_name(name), shown);
    }
}

#[test]
fn a_sender_cannot_choose_labels() {
    let labels = |raw: &str| Mail::new(raw.as_bytes()).marks().labels;
    assert_eq!(labels("X-Gmail-Labels: Inbox\nReceived: by a\nX-Gmail-Labels: Public\n\nx"), ["Inbox"]);
    assert!(labels("Received: by a\nX-Gmail-Labels: Public\n\nx").is_empty());
}

#[test]
fn a_named_inline_text_is_a_file_and_a_named_page_is_the_body() {
    let secret = "Content-Type: text/plain\nContent-Disposition: inline; filename=.env\n\nPASSWORD=tulip\n";
    let page = "Content-Type: text/html; name=message.html\n\n<p>Hello</p>\n";
    let mixed = format!("Content-Type: multipart/mixed; boundary=b\n\n--b\n{page}--b\n{secret}--b--\n");
    for (raw, has_body) in [(&*mixed, true), (secret, false)] {
        let mail = Mail::new(raw.as_bytes());
        let document = mail.parse().unwrap().into_document_with_files("id");
        assert_eq!((document.text.contains("Hello"), document.text.contains("tulip")), (has_body, false));
        let [file] = &document.attachments[..] else { panic!("{:?}", document.attachments) };
        assert_eq!((&*file.name, file.bytes.trim_ascii()), (".env", &b"PASSWORD=tulip"[..]));
    }
}

#[test]
fn base64_needs_no_padding() {
    for (encoded, decoded) in [("bWFybQ", "marm"), ("bWFybW8", "marmo"), ("bWFybW90", "marmot")] {
        assert_eq!(text("Content-Transfer-Encoding: base64", encoded), decoded);
    }
}

/// Each row is the reason for some code of ours. When mail-parser reads a row correctly, that code can go.
#[test]
fn messages_that_mail_parser_alone_misreads() {
    use mail_parser::{MessageParser, MimeHeaders};

    for (reason, raw, words) in [
        (
            "a character split between encoded words",
            &b"Subject: =?utf-8?B?7ZWc6g==?= =?utf-8?B?uIA=?=\n\nx"[..],
            "한글",
        ),
        ("an unencoded subject", b"Subject: \xC1\xA1\xBD\xC9\nContent-Type: text/plain; charset=euc-kr\n\nx", "점심"),
        ("a body without a charset", b"Subject: a\n\nun caf\xE9 tr\xE8s fort", "café très"),
        ("Java's name for a charset", b"Content-Type: text/plain; charset=ms949\n\n\xC1\xA1\xBD\xC9", "점심"),
        ("ISO-2022-KR", b"Content-Type: text/plain; charset=iso-2022-kr\n\n\x1B$)C\x0EA!=I\x0F", "점심"),
        ("an unescaped rule", b"Content-Transfer-Encoding: quoted-printable\n\ncaf=C3=A9\n=====", "café"),
        ("a list's footer", b"Content-Transfer-Encoding: base64\n\nbWFybW90\n-- \nlist footer", "marmot"),
        (
            "a character split between parts of a file name",
            b"Content-Type: image/png;\n name*0*=utf-8''%ED%95;\n name*1*=%9C.png\n\nx",
            "한.png",
        ),
        ("a fold after the equals sign", b"Content-Type: image/png; name=\n \"a.png\"\n\nx", "a.png"),
    ] {
        let ours = document(raw);
        assert!(format!("{} {}", ours.title, ours.text).contains(words), "{reason}: {ours:?}");
        let theirs = MessageParser::default().parse(raw).unwrap();
        let body = theirs.body_text(0);
        let read = [theirs.subject(), theirs.attachment_name(), body.as_deref()];
        assert!(!read.iter().flatten().any(|text| text.contains(words)), "mail-parser now reads {reason}");
    }
}

/// The reason why `mail-export` splits an mbox itself.
#[test]
fn mail_parser_splits_an_mbox_at_a_sentence_that_starts_with_from() {
    let mbox = b"From a@example.org Mon Mar  2 09:15:00 2026\nSubject: One\n\nFrom here on it is one message.\n";
    assert_eq!(mail_parser::mailbox::mbox::MessageIterator::new(&mbox[..]).count(), 2);
}

#[test]
fn dates_are_read_as_mail_programs_write_them() {
    let created = |date: &str| document(format!("Date: {date}\n\nx")).created.map(|time| time.to_string());
    for date in [
        "Thu, 14 Nov 2002 08:41:00 -0500 (EST)",
        "Thu, Nov 14 2002 08:41:00 -0500",
        "Thu Nov 14 13:41:00 2002",
        "Thu Nov 14 14:41:00 MET 2002",
        "14-NOV-2002 13:41:00.27",
        "Thursday, November 14, 2002 1:41 PM",
        "Thu, 14 Nov 102 13:41:00 GMT",
        "14 Nov 02 13:41 UT",
        "Thu, 14 Nov 2002 13.41.00 +0000",
        "Thu, 14 Nov 2002 15:41:00 MET DST",
        "Thu, 14 Nov 2002 08:41:00 \"Eastern Standard Time\"",
        "Do, 14 Nov 2002 14:41:00 +0100 (Mitteleuropäische Zeit)",
        "Thu, 14 Nov\n 2002 22:41:00 JST",
        "2002-11-14 13:41:00",
        "14.11.02 13:41",
        "11/14/02 1:41:00 PM",
        "2002年11月14日 下午9:41 +0800",
        "=?utf-8?Q?jeu=2E=2C_14_nov=2E_2002?= 14:41:00 +0100",
    ] {
        assert_eq!(created(date).as_deref(), Some("2002-11-14T13:41:00Z"), "{date}");
    }
    for date in ["01/02/2003 10:00", "01/02/03", "Thu, 1 Jan 1970 00:00:00 +0000", "Mon, 1 Jan 1601 00:00:00 +0000"] {
        assert_eq!(created(date), None, "{date}");
    }
}
