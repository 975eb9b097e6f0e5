//! What a message says.

use super::*;

#[test]
fn each_kind_of_message_has_its_words() {
    let left_out = "(File not included. Change data exporting settings to download.)";
    let link = json!({"type": "text_link", "text": "plan", "href": "https://a.test/p"});
    let words = |text: &str| json!({"type": "plain", "text": text});
    let rich = json!({"blocks": [
        {"type": "heading", "text": {"type": "concat", "text": [words("Ro"), {"type": "bold", "text": words("of")}]}},
        {"type": "list", "kind": "bullet", "items": [{"content": "text", "text": words("tiles")}]},
    ]});
    for (keys, expected) in [
        (json!({"text": ["a ", {"type": "bold", "text": "new"}, " ", link]}), "Ava: a new plan (https://a.test/p)"),
        (json!({"text": "yes", "reply_to_message_id": 7}), "Ava: yes"),
        (json!({"text": "sale", "forwarded_from": "Town"}), "Ava: [forwarded from: Town] sale"),
        (json!({"text": "news", "from": "Town", "author": "Ben"}), "Ben: news"),
        (json!({"text": "gone", "from": null}), "gone"),
        (json!({"text": "signed", "file": left_out, "file_name": "Lease.pdf"}), "Ava: signed\n[file: Lease.pdf]"),
        (json!({"file": "files/Lease.pdf"}), "Ava: [file: Lease.pdf]"),
        (json!({"file": left_out, "performer": "Ella", "title": "Blue"}), "Ava: [file: Ella, Blue]"),
        (json!({"poll": {"question": "When?", "answers": [{"text": ["May"]}]}}), "Ava: [poll: When?, May]"),
        (
            json!({"contact_information": {"first_name": "Ben", "phone_number": "+1 555"}}),
            "Ava: [contact: Ben, +1 555]",
        ),
        (json!({"location_information": {"latitude": 1.5, "longitude": 2}}), "Ava: [location: 1.5, 2]"),
        (json!({"invoice_information": "{\n \"title\": \"Tiles\"\n}"}), "Ava: [invoice: Tiles]"),
        (json!({"rich_message": rich}), "Ava: Roof\ntiles"),
    ] {
        let mut rig = Rig::new();
        rig.add("result.json", &chat("Ava", 5, [with(said(0, ""), keys)]));
        assert_eq!(rig.host.documents()[0].text, expected);
    }
}

#[test]
fn what_has_no_words_or_cannot_be_read_is_counted_and_costs_no_other_message() {
    let mut rig = Rig::new();
    let export = chat(
        "Ava",
        5,
        [
            with(said(0, ""), json!({"type": "service", "action": "pin_message"})),
            with(said(1, ""), json!({"file": "stickers/a.webp", "media_type": "sticker", "forwarded_from": "Town"})),
            json!({"id": 2, "type": "unsupported"}),
            json!([3]),
            with(said(4, "when"), json!({"date_unixtime": "soon"})),
            said(5, r"bell BELL and \x07"),
        ],
    );
    rig.write("result.json", export.to_string().replace("BELL", r"\x07"));
    for receipt in [rig.host.refresh(), rig.host.refresh()] {
        assert_eq!(receipt.ignored, [("no-text".to_owned(), 2), ("notice".to_owned(), 1)].into());
        assert_eq!(receipt.unread, [("bad-date".to_owned(), 1), ("bad-message".to_owned(), 1)].into());
    }
    assert_eq!(rig.host.documents()[0].text, "Ava: bell \u{7} and \\x07");
}

#[test]
fn a_message_in_a_forum_names_its_topic() {
    let reply = |id, to: i64, text| with(said(id, text), json!({"reply_to_message_id": to}));
    let topic = with(said(1, ""), json!({"type": "service", "action": "topic_created", "title": "Roof"}));
    let mut rig = Rig::new();
    rig.add(
        "result.json",
        &chat("House", 5, [topic, reply(2, 1, "a"), said(3, "b"), reply(4, 2, "c"), reply(5, 3, "d")]),
    );
    assert_eq!(rig.host.documents()[0].text, "Ava: [topic: Roof] a\n\nAva: b\n\nAva: [topic: Roof] c\n\nAva: d");
}

#[test]
fn messages_of_one_second_keep_their_order_across_a_migration() {
    let ids = [-999_999_999, -999_999_998, 9, 10];
    let mut rig = Rig::new();
    rig.add(
        "result.json",
        &chat("House", 5, ids.map(|id| with(said(0, &id.to_string()), json!({"id": id, "from": null})))),
    );
    assert_eq!(rig.host.documents()[0].text, ids.map(|id| id.to_string()).join("\n\n"));
}
