//! Markup, blocks, attachments and files.

use serde_json::{Value, json};

use crate::{message::ParsedMessage, names::Directory, ts::Ts};

fn shown(mut message: Value) -> String {
    let mut directory = Directory::default();
    directory.add_user(&json!({"id": "U1", "name": "ava", "profile": {"real_name": "Ava Kim"}}));
    directory.channels.insert("C1".into(), "general".into());
    message["ts"] = "1.000001".into();
    let message = ParsedMessage::read(&message, &mut directory).unwrap().message;
    format!("{}: {}", message.author, message.text).trim_start_matches(": ").to_owned()
}

#[test]
fn mrkdwn_becomes_plain_text() {
    for (markup, expected) in [
        ("<@U1> <@U1|old> <@W2|bo> <@U3>", "@Ava Kim @Ava Kim @bo @U3"),
        ("<#C1|old> <#C1|> <#C2|random> <#C2>", "#general #general #random #C2"),
        ("<!here> <!channel|@channel> <!subteam^S1|@ops> <!subteam^S1>", "@here @channel @ops @S1"),
        ("<!date^1700000000^{date} at {time}|Nov 14>", "Nov 14"),
        (
            "<https://a.test/_x_?a=1&amp;b=2|the *plan*> <https://a.test>",
            "the *plan* (https://a.test/_x_?a=1&b=2) https://a.test",
        ),
        ("<http://a.test|a.test> <mailto:a@b.test|a@b.test>", "a.test a@b.test"),
        ("&lt;@U1&gt; &amp;lt; a &amp; b", "<@U1> &lt; a & b"),
        ("if a < b and c > d, Vec<u8> <> <é> < <@U1>", "if a < b and c > d, Vec<u8> <> <é> < @Ava Kim"),
        ("*bold* _italic_ ~gone~ *_both_*, (*굵게*) :tada:", "bold italic gone both, (굵게) :tada:"),
        (
            "snake_case_name __init__ 2 * 3 * 4 ~/a ~/b _open\nnext_",
            "snake_case_name __init__ 2 * 3 * 4 ~/a ~/b _open\nnext_",
        ),
        ("`*x*` ```\n_y_ &lt;\n``` *z* ` ```", "`*x*` ```\n_y_ <\n``` z ` ```"),
        ("<https://files.slack.test/f.pdf?t=xoxe-1-abc&amp;a=1|f>", "f (https://files.slack.test/f.pdf?t=&a=1)"),
    ] {
        assert_eq!(shown(json!({"text": markup})), expected);
    }
}

#[test]
fn blocks_add_what_the_text_lacks() {
    let plain = |text: &str| json!({"type": "plain_text", "text": text});
    let section = |elements: Value| json!({"type": "rich_text_section", "elements": elements});
    let words = |text: &str| section(json!([{"type": "text", "text": text}]));
    let rich = json!({"type": "rich_text", "elements": [
        section(json!([{"type": "user", "user_id": "U1"}, {"type": "text", "text": " see "}, {"type": "channel", "channel_id": "C1"}])),
        {"type": "rich_text_list", "elements": [words("one"), words("two")]},
    ]});
    let typed = "<@U1> see <#C1>\n1. one\n2. two";
    assert_eq!(shown(json!({"text": typed, "blocks": [rich]})), "@Ava Kim see #general\n1. one\n2. two");
    assert_eq!(shown(json!({"text": "", "blocks": [rich]})), "@Ava Kim see #general\n• one\n• two");
    let blocks = json!([
        {"type": "header", "text": plain("Build failed")},
        {"type": "section", "text": {"type": "mrkdwn", "text": "*main*"}, "fields": [plain("took 3 min")]},
        {"type": "divider"},
        {"type": "image", "alt_text": "a graph", "image_url": "https://a.test/g.png"},
        {"type": "table", "rows": [[{"type": "raw_text", "text": "job"}, {"type": "rich_text", "elements": [words("lint")]}]]},
        {"type": "invented_later", "title": plain("new kind")},
    ]);
    let expected = "Build failed\nmain\ntook 3 min\na graph\njob | lint\nnew kind";
    assert_eq!(shown(json!({"text": "Build failed", "blocks": blocks})), expected);
    assert_eq!(shown(json!({"text": "Alert", "blocks": blocks})), format!("Alert\n{expected}"));
}

#[test]
fn bots_attachments_and_files_have_names_and_text() {
    let attachment =
        json!({"pretext": "Alert", "title": "Disk", "fallback": "unused", "fields": [{"title": "Free", "value": 3}]});
    let bot = json!({"subtype": "bot_message", "bot_id": "B1", "username": "pager", "attachments": [attachment, {"fallback": "only this"}]});
    assert_eq!(shown(bot), "pager: Alert\nDisk\nFree: 3\nonly this");
    assert_eq!(shown(json!({"bot_id": "B1", "bot_profile": {"name": "CI"}, "text": "ok"})), "CI: ok");
    let files = json!([
        {"name": "q3.pdf", "title": "Budget", "url_private": "https://files.slack.test/q3.pdf?t=xoxe-1"},
        {"title": "Post", "mode": "docs", "preview": "<p>Some &amp; more</p>"},
        {"mode": "hidden_by_limit"},
    ]);
    let upload = json!({"user": "U1", "subtype": "file_share", "text": "", "files": files});
    assert_eq!(shown(upload), "Ava Kim: [Budget (q3.pdf)]\n[Post]\nSome & more");
    assert_eq!(
        shown(json!({"user": "U7", "user_profile": {"real_name": "Guest"}, "subtype": "new", "text": "hi"})),
        "Guest: hi"
    );
}

#[test]
fn a_ts_keeps_every_digit() {
    assert_eq!(Ts::parse("9672950604.000001").unwrap().to_string(), "9672950604.000001");
    assert_eq!(["", "x", "1.", "-1.0", "1.0000001", "99999999999999999.0"].map(Ts::parse), [None; 6]);
}
