//! Pages as Telegram Desktop's `export_output_html.cpp` writes them.

use super::*;

fn div(class: &str, content: &str) -> String {
    format!("\n <div class=\"{class}\">\n{content}\n </div>\n")
}

fn page(name: &str, messages: &[String]) -> String {
    let day = "<div class=\"message service\" id=\"message-1\"><div class=\"body details\">18 March 2024</div></div>";
    div("page_header", &div("text bold", name)) + &div("history", &format!("{day}{}", messages.concat()))
}

fn at(id: i64, stamp: &str, content: &str) -> String {
    let date = format!("<div class=\"pull_right date details\" title=\"{stamp}\">10:00</div>");
    format!("<div class=\"message default clearfix\" id=\"message{id}\">{}</div>", div("body", &(date + content)))
}

/// What [`said`] is in HTML.
fn wrote(id: i64, text: &str) -> String {
    at(id, &format!("18.03.2024 11:00:{id:02} UTC+01:00"), &(div("from_name", "Ava") + &div("text", text)))
}

#[test]
fn messages_read_as_in_json() {
    let origin = div("from_name", "Town <span class=\"date details\" title=\"x\"> 01.01.2020 10:00:00</span>");
    let poll = div("question bold", "When?") + &div("answer", "- May <span class=\"details\">2 votes</span>");
    let contents = [
        div("from_name", "Ben via @gif") + &div("text", "a &lt;b&gt;<br><a href=\"https://a.test/?a&amp;b\">c</a>"),
        div("reply_to details", "In reply to") + &div("text", "<a href=\"https://t.me/ava\">@ava</a>"),
        div("forwarded body", &(origin + &div("text", "one"))),
        div("forwarded body", &div("text", "two")),
        div("media media_file", &(div("title bold", "Lease.pdf") + &div("description", "Not included"))),
        div("media_poll", &poll),
        div("media media_photo", &div("title bold", "Photo")),
        div("media media_call", &div("title bold", "Ava")),
    ];
    let messages = Vec::from_iter((1..).zip(contents).map(|(id, content)| at(id, "18.03.2024 10:00:00", &content)));
    let mut rig = Rig::new();
    rig.write("messages.html", page("A &amp; B ", &messages));
    let receipt = complete(rig.host.refresh());
    assert_eq!(receipt.ignored, [("no-text".to_owned(), 1), ("notice".to_owned(), 1)].into());
    let lines = "a <b>\nc (https://a.test/?a&b)|@ava|[forwarded from: Town] one|[forwarded from: Town] two|\
                 [file: Lease.pdf]|[poll: When?, May]";
    let mut json = Rig::new();
    let same = lines.split('|').zip(1..).map(|(text, id)| with(said(0, text), json!({"id": id, "from": "Ben"})));
    json.add("result.json", &chat("A & B", 5, same));
    assert_eq!(rig.conversations(), json.conversations());
}

#[test]
fn the_offset_of_winter_does_not_shift_summer() {
    for (offset, time) in [(" UTC+01:00", "08:00"), ("", "08:00"), (" UTC+05:30", "04:30"), (" UTC", "10:00")] {
        let mut rig = Rig::new();
        rig.configure(json!({"timezone": "Europe/Berlin"}));
        let message = at(1, &format!("01.07.2024 10:00:00{offset}"), &(div("from_name", "Ava") + &div("text", "hi")));
        rig.write("messages.html", page("Ava", &[message]));
        complete(rig.host.refresh());
        assert_eq!(rig.conversations(), [format!("Ava 2024-07-01T{time}:00Z Ava: hi")], "{offset}");
    }
}

#[test]
fn pages_merge_with_each_other_and_with_json_in_any_order() {
    let json = format!("{}", chat("Ava", 5, [said(1, "one"), said(2, "two")]));
    let exports = [
        vec![("a/result.json", json)],
        vec![
            ("b/messages.html", page("Ava", &[wrote(1, "one")])),
            ("b/messages2.html", page("Ava", &[wrote(2, "two"), wrote(3, "three")])),
        ],
        vec![("c/messages.html", page("Ava", &[wrote(1, "one"), wrote(2, "two"), wrote(4, "four")]))],
    ];
    for order in [[0, 1, 2], [1, 0, 2], [2, 1, 0]] {
        let mut rig = Rig::new();
        for index in order {
            exports[index].iter().for_each(|(name, content)| rig.write(name, content));
            complete(rig.host.refresh());
        }
        complete(rig.host.force());
        assert_eq!((rig.conversations().len(), rig.message_count()), (1, 4), "{order:?}");
        rig.configure(json!({"excludeChats": ["U00000005"]}));
        assert_eq!(rig.host.refresh().deleted, 1, "{order:?}");
    }
}

#[test]
fn a_namesake_stays_out_of_a_chat_with_an_id_and_a_cut_off_page_is_reported() {
    let mut rig = Rig::new();
    let other = page("Ava", &[wrote(7, "seven"), wrote(8, "eight")]);
    rig.write("b/messages.html", &other[..other.find("eight").unwrap()]);
    rig.write("a/result.json", chat("Ava", 5, [said(1, "one")]).to_string());
    assert_eq!((rig.host.refresh().unread["bad-export"], rig.conversations().len(), rig.message_count()), (1, 2, 2));
}
