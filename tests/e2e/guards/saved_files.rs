//! Each reader of a person's files gives the same result however an editor or another system has saved them.

use std::fs;

use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

use super::message;
use crate::support::{Answer, Server, Workspace, repository};

const FOLDER: &str = "My files/내 문서";

/// One way to save a file.
struct Saving {
    name: fn(&str) -> String,
    bytes: fn(&str) -> Vec<u8>,
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(unit).collect()
}

fn feed(title: &str) -> String {
    format!(
        "<rss version=\"2.0\">\n<channel><title>동네</title>\n<item><title>{title}</title></item>\n</channel></rss>\n"
    )
}

/// All that comes of a config, a token, nine sources, a list of queries and their judgments.
fn read_all(Saving { name, bytes }: Saving) -> Value {
    let server = Server::start(|request| match (request.target.as_str(), request.header("authorization")) {
        ("/feed?a=1&b=2", None) => Answer::new(200, feed("Listed")),
        ("/repos/acme/app", Some("Bearer a-token")) => Answer::json(&json!({"id": 1, "full_name": "acme/app"})),
        (_, Some("Bearer a-token")) => Answer::json(&json!([])),
        _ => Answer::new(401, ""),
    });
    let workspace = Workspace::empty();
    let path = |file: &str| name(&format!("{FOLDER}/{file}"));
    let save = |file: &str, text: &str| workspace.write(&path(file), bytes(text));
    // A message declares its own encoding, and has no form in UTF-16.
    let save_mail = |file: &str, text: &str| {
        workspace.write(&path(file), Some(bytes(text)).filter(|bytes| !bytes.contains(&0)).unwrap_or(text.into()));
    };
    let copy = |file: &str, connector: &str, fixture: &str| {
        save(file, &fs::read_to_string(repository(&format!("connectors/{connector}/fixtures/{fixture}"))).unwrap());
    };
    save("vault/집/지붕.md", "---\ntags: [café]\nauthor: Zoë\n---\n지붕 점검\n\n## To do\n- tiles\n");
    save_mail("mail/inbox.mbox", &(message("Café", "\n견적\nquote") + &message("Second", "\nstorm")));
    save_mail("mail/one.eml", "From: Zoë <z@example.org>\nSubject: 안내\n\nOne line.\nAnother.\n");
    save("docs/a.txt", "Café roof\n지붕 점검을 합니다\n");
    save("docs/b.csv", "name,cost\nCafé,12.5\n지붕,1400\n");
    save("docs/c.html", "<!doctype html>\n<meta charset=\"utf-8\"><title>Menu</title>\n<p>김치 &amp; café</p>\n");
    save("town.xml", &feed("Café 소식"));
    let outline = format!("<outline text=\"뉴스\" xmlUrl=\"{}\"/>", server.url("/feed?a=1&amp;b=2"));
    save("feeds.opml", &format!("<opml version=\"2.0\">\n<body>\n{outline}\n</body>\n</opml>\n"));
    save("token.txt", "a-token\n");
    for file in ["channels.json", "users.json", "general/2026-03-01.json"] {
        copy(&format!("slack/{file}"), "slack", &format!("export/before/files/export/{file}"));
    }
    copy("discord/general.json", "discord", "export/before/files/exports/general.json");
    let chat = "Date,User,Message\n2026-03-02 15:20:11,민수,\"안녕\n둘째 줄\"\n";
    save("kakao/KakaoTalk_Chat_가족_2026-03-02-15-30-00.csv", chat);
    save("notion/회의 00000002000040008000000000000002.md", "# 회의\n\nIt starts at six.\n");
    save("queries.txt", "견적\n\"지붕 점검\" tiles\n");
    save("eval.tsv", "1\t지붕 tiles\n");
    save("qrels.tsv", "query-id\tcorpus-id\tscore\n1\t지붕\t1\n");

    let mut datasources = json!({
        "obsidian": {"connector": {"vaultPath": path("vault")}},
        "mail-export": {"connector": {"paths": [path("mail")]}},
        "files": {"connector": {"paths": [path("docs")]}},
        "rss": {"connector": {
            "feeds": [{"path": path("town.xml")}], "opmlPath": path("feeds.opml"), "allowedOrigins": [server.url("")],
        }},
        "github": {"connector": {"repos": ["acme/app"], "baseUrl": server.url(""), "tokenFile": path("token.txt")}},
    });
    for skill in ["slack", "discord", "kakao", "notion"] {
        datasources[skill] = json!({"connector": {"exportPath": path(skill)}});
    }
    datasources.as_object_mut().unwrap().values_mut().for_each(|entry| entry["tags"] = json!(["집"]));
    let access = r#"{"allowedTags": ["집",], /* all */ "allowedScopes": ["/**"],}"#;
    let config =
        format!("// Mine.\n{{\n\"datasources\": {datasources:#}, // Nine.\n\"datasourceAccess\": {access},\n}}\n");
    workspace.write("config.json", bytes(&config));

    let receipt = workspace.json(&["refresh", "--verbose"]);
    assert!(receipt["datasources"].as_array().unwrap().iter().all(|it| it["complete"] == true), "{receipt:#}");
    let describe = |hit: &Value| {
        let title = hit["title"].as_str().unwrap().to_lowercase();
        json!([title, hit["content"], hit["authors"], hit["scopes"]]).to_string()
    };
    let mut documents: Vec<String> = workspace.documents().iter().map(describe).collect();
    documents.sort();
    let answers = workspace.run(&["search", "--queries", &path("queries.txt")]).expect_code(0).stdout;
    let best = |line: &str| serde_json::from_str::<Value>(line).unwrap()["results"][0]["title"].take();
    let scores = workspace.json(&["eval", "--queries", &path("eval.tsv"), "--qrels", &path("qrels.tsv")]);
    json!({"documents": documents, "best": Vec::from_iter(answers.lines().map(best)), "mrr": scores["methods"][0]["mrr"]})
}

#[test]
fn marks_line_ends_utf_16_decomposed_text_and_capitals_change_nothing() {
    let (name, bytes) = (str::to_owned, |text: &str| text.into());
    let clean = read_all(Saving { name, bytes });
    assert_eq!((&clean["best"], &clean["mrr"]), (&json!(["Café", "지붕"]), &json!(1.0)));
    assert!(clean["documents"].as_array().unwrap().len() >= 13, "{clean:#}");
    let in_capitals = |name: &str| {
        name.rsplit_once('.').map_or(name.to_owned(), |(stem, end)| format!("{stem}.{}", end.to_uppercase()))
    };
    for (how, saving) in [
        ("Notepad", Saving { name, bytes: |text| format!("\u{FEFF}{}", text.trim_end().replace('\n', "\r\n")).into() }),
        ("UTF-16LE", Saving { name, bytes: |text| utf16(text, u16::to_le_bytes) }),
        ("UTF-16BE", Saving { name, bytes: |text| utf16(text, u16::to_be_bytes) }),
        ("macOS", Saving { name: |name| name.nfd().collect(), bytes: |text| text.nfd().collect::<String>().into() }),
        ("capitals", Saving { name: in_capitals, bytes }),
    ] {
        let read = read_all(saving);
        assert!(read == clean, "{how}: {read:#}\nclean: {clean:#}");
    }
}

#[test]
fn a_stray_nul_costs_no_mail_its_body_and_a_lone_carriage_return_ends_a_query() {
    let workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["inbox.mbox"]}}}));
    workspace.write("inbox.mbox", message("Claim", "\nWe need photographs of the roof.\0"));
    workspace.refresh();
    workspace.write("queries.txt", "photographs\rroof\r");
    let answers = workspace.run(&["search", "--queries", "queries.txt"]).expect_code(0).stdout;
    assert_eq!(Vec::from_iter(answers.lines().map(|line| line.contains("Claim"))), [true, true]);
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let server = Server::start(|_| Answer::new(500, ""));
    let workspace = Workspace::with(json!({"slack": {"connector": {"baseUrl": server.url(""), "tokenFile": "token"}}}));
    workspace.write("token", b"caf\xE9");
    assert!(workspace.failing_refresh().to_string().contains("save it as UTF-8"));
    workspace.set_datasources(json!({"mail-export": {"connector": {"paths": ["inbox.mbox"]}}}));
    workspace.write("inbox.mbox", utf16(&message("Quote", "\ntiles"), u16::to_le_bytes));
    assert!(workspace.failing_refresh().to_string().contains("UTF-16"));
    workspace.write("config.json", b"{\"searchPaths\": [\"caf\xE9\"]}");
    assert!(workspace.run(&["status"]).expect_code(2).stderr.contains("save it as UTF-8"));
}
