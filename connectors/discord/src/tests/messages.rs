//! What a message's text becomes.

use autorag_sdk::http::Response;
use serde_json::{Value, json};

use super::{Rig, fake::*, respond};

#[track_caller]
fn check(fields: Value, expected: &str) {
    let mut rig = Rig::new();
    rig.fake().post(rig.general, fields);
    rig.refresh();
    assert_eq!(rig.texts(), [expected]);
}

#[test]
fn a_conversation_has_its_link_authors_and_metadata() {
    let mut rig = Rig::new();
    let (general, first) = (rig.general, rig.say("Lunch at noon?"));
    let reply =
        json!({"type": 19, "content": "Yes", "author": user(2, "bo_k", Some("Bo")), "referenced_message": null});
    rig.fake().post(general, reply);
    rig.refresh();
    let document = rig.find("Lunch");
    assert_eq!(document.id, format!("{general}-{first}"));
    assert_eq!(document.title, "#general: Lunch at noon?");
    assert_eq!(document.text, "ana: Lunch at noon?\n\nBo: Yes");
    assert_eq!(document.authors, ["ana", "Bo"]);
    assert_eq!(document.url.unwrap(), format!("https://discord.com/channels/900/{general}/{first}"));
    assert_eq!(document.created.unwrap().to_string(), "2026-03-02T00:00:02Z");
    let expected = json!({
        "channelId": general.to_string(), "messageId": first.to_string(), "author": "ana", "guildId": "900",
        "kind": "conversation", "messages": 2,
    });
    assert_eq!(Value::from(document.metadata), expected);
}

#[test]
fn markup_is_spelled_out() {
    let general = Rig::new().general;
    for (content, expected) in [
        ("<@2> <@!2> <@3>", "@Bo @Bo @3"),
        (&format!("<#{general}> <#5> <@&{ROLE}>"), "#general #5 @maintainers"),
        ("<:ship:12> <a:wave:13>", ":ship: :wave:"),
        ("<t:1772409600> <t:1772409600:R>", "2026-03-02T00:00:00Z 2026-03-02T00:00:00Z"),
        ("</deploy prod:14> <id:guide>", "/deploy prod #guide"),
        ("<https://a.test:8/x>", "https://a.test:8/x"),
        ("`<@2>` ```\n<@2>\n``` \\`<@2>\\` ` <@2>", "`<@2>` ```\n<@2>\n``` \\`@Bo\\` ` @Bo"),
        ("a < b, Vec<한글> <<@2>> <@> <t:x> ||x|| \\", "a < b, Vec<한글> <@Bo> <@> <t:x> ||x|| \\"),
    ] {
        check(json!({"content": content, "mentions": [user(2, "bo_k", Some("Bo"))]}), &format!("ana: {expected}"));
    }
}

#[test]
fn text_outside_content_is_found() {
    let embed = json!({
        "author": {"name": "CI"}, "title": "Build failed", "url": "https://ci.test/1", "description": "cc <@&901>",
        "fields": [{"name": "Branch", "value": "main"}, {"name": "\u{200b}", "value": "x"}], "footer": {"text": "7 s"}, "image": {},
    });
    let webhook = json!({"embeds": [embed], "webhook_id": "7", "author": {"id": "7", "username": "hook"}});
    check(webhook, "hook: CI\nBuild failed\nhttps://ci.test/1\ncc @maintainers\nBranch: main\nx\n7 s");

    let section = json!({"type": 9, "components": [{"type": 10, "content": "v2 is out"}], "accessory": {"type": 2, "label": "Notes"}});
    check(json!({"flags": 1 << 15, "components": [{"type": 17, "components": [section]}]}), "ana: v2 is out\nNotes");

    let poll = json!({"question": {"text": "When?"}, "answers": [{"poll_media": {"text": "Now"}}, {"poll_media": {}}]});
    check(json!({"poll": poll}), "ana: [Poll] When? | Now");

    let forward = json!({"content": "ask <@2>", "mentions": [user(2, "bo_k", None)]});
    check(json!({"message_snapshots": [{"message": forward}]}), "ana: [Forwarded] ask @bo_k");

    check(json!({"sticker_items": [{"name": "Wave"}], "stickers": [{"name": "Wave"}]}), "ana: [Sticker] Wave");
    check(json!({"type": 20, "interaction": {"name": "roll"}, "content": "4"}), "ana: /roll\n4");
}

#[test]
fn unknown_types_unknown_fields_and_nulls_are_tolerated() {
    check(json!({"type": 999, "content": "new", "novelty": {"a": [1]}, "embeds": null, "flags": null}), "ana: new");
    check(json!({"content": "bare", "author": null, "timestamp": null, "components": [{"type": 99}]}), "unknown: bare");
}

#[test]
fn notices_and_wordless_messages_are_counted() {
    let mut rig = Rig::new();
    rig.say("hello");
    rig.fake().post(rig.general, json!({"type": 7}));
    rig.fake().post(rig.general, json!({"type": 18, "content": "a thread's name"}));
    rig.fake().post(rig.general, json!({"flags": 1 << 7, "type": 20}));
    assert_eq!(Vec::from_iter(rig.refresh().ignored), [("no-text".into(), 1), ("notice".into(), 2)]);
    assert_eq!(rig.texts(), ["ana: hello"]);
}

#[test]
fn a_freshly_signed_attachment_changes_nothing() {
    let mut rig = Rig::new();
    let file = json!({"filename": "plan.pdf", "title": "계획", "url": "https://cdn.test/plan.pdf?ex=OLD"});
    rig.fake().post(rig.general, json!({"attachments": [file]}));
    rig.refresh();
    rig.meddle(|_, (status, body)| Ok(Response::new(status, body.to_string().replace("OLD", "NEW"))));
    assert_eq!(rig.reconcile().delivered, 0);
    assert_eq!(rig.texts(), ["ana: [File] plan.pdf | 계획"]);
}

#[test]
fn half_an_emoji_costs_no_message() {
    let mut rig = Rig::new();
    rig.say("CUT");
    rig.meddle(|_, (status, body)| {
        Ok(Response::new(status, body.to_string().replace("CUT", r"\ud83d\ude00\ud83d \\ud83d")))
    });
    rig.refresh();
    assert_eq!(rig.texts(), ["ana: 😀\u{fffd} \\ud83d"]);
}

#[test]
fn a_bad_message_costs_no_other_and_deletes_nothing() {
    let mut rig = Rig::new();
    let first = rig.say("first");
    rig.fake().clock += DAY;
    rig.refresh();
    rig.fake().get(rig.general).messages.get_mut(&first).unwrap()["content"] = json!([1]);
    rig.say("second");
    assert_eq!([rig.reconcile(), rig.refresh()].map(|receipt| receipt.ignored["bad-message"]), [1; 2]);
    assert_eq!(rig.texts(), ["ana: first", "ana: second"]);
}

#[test]
fn ids_of_differing_length_are_ordered_as_numbers() {
    let mut rig = Rig::new();
    let message = |id: u64| json!({"id": id.to_string(), "content": id.to_string(), "author": {"username": "a"}});
    rig.meddle(move |target, answer| match target.split_once("/messages?after=") {
        Some((_, "0&limit=100")) => respond((200, json!([message(100), message(99)]))),
        Some((_, "100&limit=100")) => respond((200, json!([message(1000)]))),
        Some(_) => respond((200, Value::Null)),
        None => respond(answer),
    });
    rig.refresh();
    assert_eq!(rig.texts(), ["a: 99\n\na: 100\n\na: 1000"]);
}
