//! Exports of WhatsApp and Telegram among documents, and chat exports that nothing reads.

use serde_json::{Value, json};

use super::{documents, found, found_by_agent, names, refresh_all};
use crate::support::{Workspace, copy_tree, corpus, counts};

const SURVEY: &str = "files/default survey.txt";

const ANDROID: &str = "18/03/2024, 10:00 - Ava: roof picnic\n18/03/2024, 10:01 - Ben: <Media omitted>\n";
const IOS: &str = "[19/03/2024, 10:00:00] Ava: roof tiles\n";
const TELEGRAM: &str = r#"{"name": "Ben", "type": "personal_chat", "id": 5, "messages": [
    {"id": 1, "type": "message", "date_unixtime": "1710756000", "from": "Ben", "text": "roof ladder"}]}"#;
const TELEGRAM_PAGE: &str = "<!DOCTYPE html>\n<html><head><title>Exported Data</title></head><body><div class=\"page_wrap\">roof</div></body></html>";

fn message(receipt: &Value) -> String {
    receipt["diagnostics"].to_string()
}

#[test]
fn chats_and_their_media_leave_the_folders_source_and_the_agent_finds_none() {
    let workspace = documents();
    let discord_page = "<!DOCTYPE html><style>body{font-family:\"gg sans\"}.chatlog__message{}</style><p>roof</p>";
    let discord_text = format!("{0}\nGuild: House\nChannel: Text / general\n{0}\n\nroof", "=".repeat(62));
    let personal = [
        ("picnic.txt", ANDROID),
        ("WhatsApp Chat - Ava/_chat.txt", IOS),
        ("WhatsApp Chat - Ava/quote.txt", "roof"),
        ("Unpacked/_chat.txt", IOS),
        ("Unpacked/00000012-quote.txt", "roof"),
        ("Ben/result.json", TELEGRAM),
        ("Ben/files/quote.txt", "roof"),
        ("Ben/chats/chat_01/files/quote.txt", "roof"),
        ("Pages/messages.html", TELEGRAM_PAGE),
        ("Pages/files/quote.txt", "roof"),
        ("general.html", discord_page),
        ("general.html_Files/quote.txt", "roof"),
        ("general.txt", &discord_text),
        (
            "general.csv",
            "AuthorID,Author,Date,Content,Attachments,Reactions\n\"1\",\"ava\",\"2024-03-18\",\"roof\",\"\",\"\"\n",
        ),
    ];
    // These lie beside no export, or are none of its media.
    let ordinary = [
        ("Run/result.json", "{\"roof\": 1}"),
        ("Run/files/a.txt", "roof"),
        ("Unpacked/b.txt", "roof"),
        ("00000001-c.txt", "roof"),
    ];
    for (path, text) in personal.iter().chain(&ordinary) {
        workspace.write(&format!("Documents/{path}"), format!("{text}\n{}", " ".repeat(path.len())));
    }
    workspace
        .edit_config(|config| config["datasources"] = json!({"files": {"connector": {"separateMailAndChat": false}}}));
    assert_eq!(workspace.refresh()["added"], 1 + personal.len() + ordinary.len());

    workspace.edit_config(|config| config["datasources"] = json!({}));
    let receipts = refresh_all(&workspace);
    assert_eq!(names(&receipts), ["files/default", "discord/in-files", "telegram/in-files", "whatsapp/in-files"]);
    assert_eq!(receipts[0]["deleted"], personal.len());
    let seen = workspace.json(&["search", "--profile", "agent", "--top-k", "100", "-label:none"])["results"].take();
    let ids = seen.as_array().unwrap().iter().flat_map(|hit| hit["documentId"].as_str());
    let is_ordinary = |id: &str| id.ends_with("survey.txt") || ordinary.iter().any(|(path, _)| id.ends_with(path));
    assert!(ids.clone().count() > 1 && ids.clone().all(is_ordinary), "{seen:#}");
    assert_eq!(receipts[0]["documents"], 1 + ordinary.len());

    let hits = found(&workspace, &[]);
    let chats = [
        "telegram/in-files Ben: roof ladder",
        "whatsapp/in-files Ava: roof tiles",
        "whatsapp/in-files picnic: roof picnic",
    ];
    assert!(hits.ends_with(&chats.map(str::to_owned)), "{hits:?}");
    for (index, expected) in [
        (
            1,
            "3 skipped: DiscordChatExporter's HTML, text and CSV exports cannot be read; export again with --format Json",
        ),
        (2, "1 skipped: pages without messages"),
        (2, "3 skipped: these files accompany"),
        (3, "2 skipped: these files accompany"),
    ] {
        assert!(message(&receipts[index]).contains(expected), "{:#}", receipts[index]);
    }
    assert!(refresh_all(&workspace).as_array().unwrap().iter().all(|receipt| counts(receipt)[..3] == [0; 3]));
}

#[test]
fn a_chat_whose_dates_are_unclear_stays_from_the_agent_and_says_what_to_set() {
    let workspace = documents();
    workspace.write("Documents/WhatsApp Chat with Ava.txt", "01/02/2024, 10:00 - Ava: roof\n");
    let receipts = workspace.run(&["refresh", "--json"]).json()["datasources"].take();
    assert!(message(&receipts[1]).contains("connector.dateOrder"), "{receipts:#}");
    assert_eq!(found(&workspace, &[]), [SURVEY]);

    let source = json!({"exportPath": "Documents/WhatsApp Chat with Ava.txt", "dateOrder": "dmy"});
    workspace.edit_config(|config| {
        config["datasources"] = json!({"whatsapp": {"connector": source}});
        config["datasourceAccess"] = json!({"allowedTags": ["whatsapp"], "allowedScopes": ["/**"]});
    });
    refresh_all(&workspace);
    assert_eq!(workspace.titles("roof after:2024-01-31 before:2024-02-03"), ["Ava: roof"]);
    assert_eq!(found_by_agent(&workspace), [SURVEY]);
}

#[test]
fn a_chats_clock_is_taken_for_the_systems() {
    let mut workspace = documents();
    workspace.write("Documents/picnic.txt", ANDROID);
    workspace.set_env("TZ", "Asia/Seoul");
    refresh_all(&workspace);
    workspace.set_env("TZ", "UTC");
    let hit = workspace.hit("picnic");
    assert!(hit.to_string().contains("2024-03-18T01:00:00"), "{hit:#}");
}

#[test]
fn init_tells_these_chats_from_logs_notes_and_other_json() {
    let renamed = "3/18/24, 9:00\u{202F}AM - Ava: roof\n".repeat(8);
    for (name, text, skill) in [
        ("WhatsApp Chat with Ava.txt", "18/03/2024, 10:00 - Ava: roof\n", "whatsapp"),
        ("renamed.txt", &renamed, "whatsapp"),
        ("marked.txt", "[18.03.24, 10:00:00] Ava: \u{200E}Bild weggelassen\n", "whatsapp"),
        ("result.json", TELEGRAM, "telegram"),
        ("messages.html", TELEGRAM_PAGE, "telegram"),
        ("server.txt", &"[18/03/2024, 10:00:00] Server: started\n".repeat(20), "files"),
        ("app.txt", &"18/03/2024 10:00 - ERROR: <No such file>\n".repeat(20), "files"),
        ("python.txt", &"2024-03-18 10:00:00,123 - Worker: WhatsApp sent\n".repeat(20), "files"),
        ("diary.txt", "18/03/2024, 10:00 - Dentist: bring the card\n19/03/2024, 09:00 - Roofer: call\n", "files"),
        ("WhatsApp tips.txt", "How to export:\n1. Open a chat: tap its name.\nAt 10:30 - call Ava\n", "files"),
        ("result.json", r#"{"name": "run", "type": "private_group", "id": 1, "messages_sent": []}"#, "files"),
        ("prompt.json", r#"{"id": 1, "messages": [{"role": "user", "content": "Telegram"}]}"#, "files"),
        ("package.json", r#"{"about": "A Telegram bot", "chats": {"list": []}}"#, "files"),
        ("page.html", "<title>Exported Data</title><table></table>", "files"),
        ("posts.csv", "Author,Date,Content,Attachments\nava,2024-03-18,roof,\n", "files"),
    ] {
        let workspace = Workspace::empty();
        workspace.write(&format!("d/{name}"), text);
        let done = workspace.json(&["init", "d"]);
        assert_eq!(done["sources"][0]["skill"], skill, "{name}: {text}");
        assert_eq!(names(&done["agentSees"]).is_empty(), skill != "files", "{name}");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn in_all_of_the_corpus_exactly_its_chats_are_recognised() {
    let workspace = Workspace::empty();
    for part in ["api", "chat", "documents", "feeds", "formats", "licenses"] {
        copy_tree(&corpus(part), &workspace.path(&format!("d/{part}")));
    }
    let sources = workspace.json(&["init", "d"])["sources"].take();
    for (skill, count) in [("whatsapp", 11), ("telegram", 5)] {
        let found = sources[0]["found"].as_array().unwrap().iter().find(|found| found["skill"] == skill).unwrap();
        let paths = Vec::from_iter(found["paths"].as_array().unwrap().iter().flat_map(Value::as_str));
        assert!(paths.iter().all(|path| path.starts_with(&format!("formats/{skill}/"))), "{paths:?}");
        assert_eq!(paths.len(), count, "{paths:?}");
    }
}
