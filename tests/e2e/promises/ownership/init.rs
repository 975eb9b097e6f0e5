//! How `init` divides a folder, and what it takes from the current one.

use serde_json::{Value, json};

use super::{KAKAO, eml, found, found_by_agent, mbox, name, names, refresh_all};
use crate::support::{Agent, Workspace, copy_tree, corpus};

const NOTION_PAGE: &str = "Roof plan 0123456789abcdef0123456789abcdef.md";

#[test]
fn init_divides_a_mixed_folder_and_says_what_the_agent_sees() {
    let workspace = Workspace::empty();
    workspace.write("Documents/survey.txt", "roof");
    workspace.write("Documents/Holiday/deposit.eml", eml("Deposit"));
    workspace.write("Documents/KakaoTalk_20260302.txt", KAKAO);
    workspace.write("Documents/Notes/.obsidian/app.json", "{}");
    workspace.write("Documents/Notes/Plan.md", "roof");
    workspace.write("Documents/Notes/clipped.eml", eml("Clipped"));
    workspace.write(&format!("Documents/Wiki/{NOTION_PAGE}"), "# Roof plan\n\nroof");
    workspace.write("Documents/.autoragignore", "Diary");
    workspace.write("Documents/Diary/.obsidian/app.json", "{}");
    let printed = workspace.run(&["init", "Documents"]).expect_code(0).stdout;
    for expected in
        ["Holiday/deposit.eml", "sees files/default, obsidian/default, notion/default.", "pii: kakao, mail-export"]
    {
        assert!(printed.contains(expected), "{printed}");
    }
    let done = workspace.json(&["init", "--force", "Documents"]);
    assert_eq!(names(&done["agentSees"]), ["files/default", "obsidian/default", "notion/default"]);
    assert_eq!(
        done["sources"][1]["found"],
        json!([{"skill": "mail-export", "instanceId": "in-obsidian", "paths": ["clipped.eml"]}])
    );

    refresh_all(&workspace);
    let open = ["files/default survey.txt", "notion/default Roof plan", "obsidian/default Plan"];
    assert_eq!(found_by_agent(&workspace), open);
    let mut personal = found(&workspace, &[]);
    personal.retain(|hit| !open.contains(&hit.as_str()));
    assert!(personal[0].starts_with("kakao/in-files Family"), "{personal:?}");
    assert_eq!(personal[1..], ["mail-export/in-files Deposit", "mail-export/in-obsidian Clipped"]);
}

#[test]
fn a_folder_of_one_kind_goes_to_that_skill() {
    let notion = format!("Wiki/{NOTION_PAGE}");
    for (files, skill) in [
        (vec![("a.eml", eml("A")), ("Old/Inbox", mbox(["B"]))], "mail-export"),
        (vec![("family.txt", KAKAO.to_owned())], "kakao"),
        (vec![("Plan.md", "roof".into()), ("roof.png", "image".into())], "obsidian"),
        (vec![("Plan.md", "roof".into()), ("main.py", "roof".into())], "files"),
        (vec![(NOTION_PAGE, "roof".into())], "notion"),
        (vec![(NOTION_PAGE, "roof".into()), ("lease.pdf", "%PDF-".into())], "files"),
        (vec![(&notion, "roof".into()), ("a.eml", eml("A"))], "files"),
    ] {
        let workspace = Workspace::empty();
        files.iter().for_each(|(path, text)| workspace.write(&format!("d/{path}"), text));
        assert_eq!(workspace.json(&["init", "d"])["sources"][0]["skill"], skill, "{files:?}");
    }
}

#[test]
fn mail_and_chat_are_told_from_documents_that_resemble_them() {
    let utf16 = |text: &str| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let headers = "Message-ID: <1@example.org>\r\nFrom: a@example.org\r\nSubject: Roof\r\n\r\nroof";
    let patch = "From 0123456789abcdef0123456789abcdef01234567 Mon Sep 17 00:00:00 2001\nFrom: A <a@example.org>\n\
                 Date: Mon, 2 Mar 2026 09:00:00 +0000\nSubject: [PATCH] Roof\n";
    let cp949 = b"A \xC4\xAB\xC4\xAB\xBF\xC0\xC5\xE5\r\n\xC0\xFA\xC0\xE5\xC7\xD1 \xB3\xAF\xC2\xA5 : 2026-03-02\r\n";
    let discord = r#"{ "guild": {"id": "1"}, "channel": {"id": "2"}, "messages": [] }"#;
    let no_break = KAKAO.replace(' ', "\u{A0}").replace('저', "\u{110C}\u{1165}");
    let samples: [(&str, &[u8], &str); 19] = [
        ("memo.txt", b"From the desk of the director\nNote: be on time\n", ""),
        ("memo2.txt", b"From: The director\nTo: All staff\nDate: 2 March\nSubject: Roof\n\nBe on time.", ""),
        ("parcel.txt", b"Received: by hand\nFrom: Acme\nDate: 2 March\n", ""),
        ("roof.patch", patch.as_bytes(), ""),
        ("commits.csv", b"Date,User,Message\n2026-03-02,mira,Fix the roof\n", ""),
        ("log.csv", b"Date,User,Message,Level\n2026-03-02 09:00:00,mira,roof,info\n", ""),
        ("draft.txt", b"Lease\nDate Saved: 2 March\n", ""),
        ("guild.json", br#"{"guild": {"id": "7", "name": "Masons"}, "members": []}"#, ""),
        ("channels.json", br#"[{"id": 1, "name": "BBC One"}]"#, ""),
        ("2026-03-02.json", br#"[{"ts": 1772442000, "celsius": 4}]"#, ""),
        ("saved.txt", headers.as_bytes(), "mail-export"),
        ("room.csv", b"\xEF\xBB\xBFDate;User;Message\r\n02.03.2026 09:00;Mira;roof\r\n", "kakao"),
        ("notepad.txt", &utf16(KAKAO), "kakao"),
        ("legacy.txt", cp949, "kakao"),
        ("spaces.txt", no_break.as_bytes(), "kakao"),
        ("KakaoTalk_Chat_Family.csv", b"User,Date,Message,Note\nMira,46083.375,roof,\n", "kakao"),
        ("room.eml", KAKAO.as_bytes(), "kakao"),
        ("dm.json", discord.as_bytes(), "discord"),
        ("2026-03-03.json", br#"[{"type": "message", "ts": "1772442000.000100"}]"#, "slack"),
    ];
    let workspace = Workspace::empty();
    samples.iter().for_each(|(path, bytes, _)| workspace.write(&format!("d/{path}"), bytes));
    let companions = workspace.json(&["init", "d"])["sources"][0]["found"].take();
    for (path, _, skill) in samples {
        let has_it = |found: &&Value| found["paths"].as_array().unwrap().contains(&path.into());
        let companion = companions.as_array().unwrap().iter().find(has_it);
        assert_eq!(companion.map_or("", |found| found["skill"].as_str().unwrap()), skill, "{path}");
    }
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn all_of_the_corpus_in_one_folder_is_found_and_the_agent_finds_no_mail_or_chat() {
    let workspace = Workspace::empty();
    for part in ["documents/md", "documents/docx", "mail/eml", "mail/maildir", "mail/mbox", "chat", "vault/korean-para"]
    {
        copy_tree(&corpus(part), &workspace.path(&format!("Documents/{part}")));
    }
    workspace.write("Documents/vault/korean-para/.obsidian/app.json", "{}");
    workspace.json(&["init", "Documents"]);
    let receipts = workspace.json(&["refresh"])["datasources"].take();

    // Each part gives as much as it does when it is a source of its own.
    let apart = Workspace::with(json!({
        "files": {"connector": {"paths": [workspace.path("Documents/documents")]}},
        "obsidian": {"connector": {"vaultPath": workspace.path("Documents/vault/korean-para")}},
        "mail-export": {"connector": {"paths": [workspace.path("Documents/mail")]}},
        "discord": {"connector": {"exportPath": workspace.path("Documents/chat/discord")}},
        "slack": {"connector": {"exportPath": workspace.path("Documents/chat/slack")}},
        "kakao": {"connector": {"exportPath": workspace.path("Documents/chat/kakaotalk")}},
    }));
    for expected in apart.json(&["refresh"])["datasources"].as_array().unwrap() {
        let receipt =
            receipts.as_array().unwrap().iter().find(|receipt| receipt["skill"] == expected["skill"]).unwrap();
        // An export's empty lists stay files.
        let further = if expected["skill"] == "files" { 3 } else { 0 };
        assert_eq!(receipt["documents"], expected["documents"].as_u64().unwrap() + further, "{receipt:#}");
        let scope = format!("/{}", name(receipt));
        assert_eq!(
            workspace.json(&["search", "--top-k", "1", "--scope", &scope, "-label:none"])["results"][0]["skill"],
            receipt["skill"]
        );
    }
    let all = workspace.json(&["search", "--profile", "agent", "--top-k", "1000", "-label:none"])["results"].take();
    for hit in all.as_array().unwrap() {
        let id = hit["documentId"].as_str().unwrap();
        let is_open = hit["skill"] == "obsidian" || id.starts_with("Documents/documents/");
        assert!(is_open || hit["content"].as_str().unwrap().trim().len() <= 2, "{hit:#}");
    }
    let listed = Agent::start(&workspace, &[]).call("list_datasources", json!({}));
    assert_eq!(names(&listed["datasources"]), ["files/default", "obsidian/default"]);
}

#[test]
fn nothing_is_taken_from_the_current_folder_unasked() {
    let workspace = Workspace::empty();
    workspace.write("Notes/Plan.md", "roof");
    let foreign = json!({
        "searchPaths": ["docs"],
        "minSync": {"embedder": {"id": "e", "baseUrl": "http://127.0.0.1:1/v1", "apiKeyEnv": "CLOUD_KEY"}},
        "jikji": {"binaryPath": "./tool"},
        "datasources": {"github": {"connector": {"repos": ["a/b"], "baseUrl": "http://127.0.0.1:1"}}},
    });
    workspace.write("clone/autorag.config.json", foreign.to_string());
    for command in [&["status"][..], &["search", "roof"], &["mcp"], &["connector", "list"]] {
        let said = workspace.run_in("clone", command).expect_code(2).stderr;
        assert!(said.contains("init --from autorag.config.json"), "{said}");
    }
    let asked = workspace.run_in("clone", &["init", "--from", "autorag.config.json"]).expect_code(2).stderr;
    for shown in ["clone/docs", "127.0.0.1:1/v1", "clone/tool", "CLOUD_KEY", "$GITHUB_TOKEN", "--yes"] {
        assert!(asked.contains(shown), "{shown}: {asked}");
    }
    assert!(!workspace.path("config.json").exists());

    workspace.run_in("clone", &["init", "../Notes"]).expect_code(0);
    let written = workspace.read("config.json");
    assert!(written.contains("Notes") && !written.contains("clone") && !written.contains("127.0.0.1"), "{written}");
}
