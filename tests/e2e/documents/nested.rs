//! Files within files.

use serde_json::json;

use super::{locations, refresh_counting, samples::*, unread, whole_text, with_docs};
use crate::support::{Workspace, counts};

#[test]
fn a_hit_says_where_inside_it_is_and_an_inner_file_is_extracted_once() {
    let workspace = with_docs();
    let report = pdf(&["cover", "walnut"]);
    let letter = mail("Roof", &[("quote.pdf", "application/pdf", &report)]);
    let inner = zip(&[("letter.mht", letter.as_bytes())]);
    workspace
        .write("docs/papers.zip", zip(&[("2025/report.pdf", &report), ("old.zip", &inner), ("clip.mp4", b"\0\0\0\0")]));
    let (receipt, runs) = refresh_counting(&workspace, &[]);
    assert_eq!((counts(&receipt), unread(&receipt), runs), ([1, 0, 0, 0], vec!["1 unsupported".to_owned()], 4));

    let hit = workspace.search("walnut").remove(0);
    let label = "papers.zip > 2025/report.pdf, page 2";
    assert_eq!(hit["location"], json!({"file": "papers.zip", "inner": ["2025/report.pdf"], "page": 2, "label": label}));
    assert_eq!(hit["unreadFiles"], json!([{"name": "papers.zip > clip.mp4", "problem": "unsupported"}]));
    assert!(whole_text(&workspace, &hit).ends_with("# quote.pdf\n\ncover\n\nwalnut"));
    assert_eq!(locations(&workspace, "enclosed"), ["papers.zip > old.zip > letter.mht"]);
    for query in ["clip.mp4", "filename:quote.pdf", "type:pdf"] {
        assert_eq!(workspace.titles(query), ["papers.zip"], "{query}");
    }

    workspace.write("docs/report.pdf", &report);
    assert_eq!(refresh_counting(&workspace, &[]).1, 0);
    assert_eq!(locations(&workspace, "walnut"), [label, "report.pdf, page 2"]);
}

#[test]
fn a_bad_inner_file_costs_only_itself_and_one_budget_covers_the_tree() {
    let workspace = with_docs();
    workspace.edit_config(|config| config["datasources"]["files"]["limits"] = json!({"fileMb": 1}));
    let endless = (0..20).fold(b"bottom".to_vec(), |inner, _| zip(&[("again.zip", &inner)]));
    let files: [(&str, &[u8]); 4] = [
        ("endless.zip", &endless),
        ("locked.pdf", &encrypted_pdf()),
        ("torn.docx", &docx("a")[..60]),
        ("good.txt", b"walnut"),
    ];
    workspace.write("docs/bad.zip", zip(&files));
    // Each level is within the limit, and three of them are over twice that.
    let heavy = (0..3).fold("alder ".repeat(120_000).into_bytes(), |inner, _| zip(&[("heavy", &inner)]));
    workspace.write("docs/heavy.zip", heavy);
    assert_eq!(unread(&workspace.refresh()), ["1 encrypted", "1 damaged", "2 too-large"]);
    assert_eq!(locations(&workspace, "walnut bottom alder"), ["bad.zip > good.txt"]);

    workspace.edit_config(|config| config["datasources"]["files"]["limits"] = json!({}));
    assert_eq!(unread(&workspace.refresh()), ["1 encrypted", "1 damaged", "1 too-large"]);
    assert_eq!(locations(&workspace, "alder"), ["heavy.zip > heavy > heavy > heavy"]);
}

#[test]
fn credentials_stay_out_wherever_they_lie() {
    let workspace = Workspace::with(json!({
        "files": {"connector": {"paths": ["docs"]}}, "mail-export": {"connector": {"paths": ["mail"]}},
    }));
    let vault = zip(&[("export.data", b"marmot")]);
    let token = ["ghp_", "Zq8Lm3Vx7Kp2Rt9Wb4Nc6Hd1Jf5Gs0YaEuTi"].concat();
    let archive = zip(&[
        ("app/.env", b"A=marmot"),
        ("app/.config/tool.txt", b"marmot"),
        ("keys/id_rsa", b"marmot"),
        ("logins.csv", b"url,username,password\nbank,mira,marmot"),
        ("settings.json", br#"{"client_id": "a", "client_secret": "marmot\u00e9"}"#),
        ("vault.1pux", &vault),
        ("notes.txt", format!("walnut {token}").as_bytes()),
    ]);
    workspace.write("docs/a.zip", &archive);
    workspace.write("docs/vault.1pux", &vault);
    workspace.write("mail/a.eml", mail("Backup", &[("a.zip", "application/zip", &archive)]));
    let receipt = workspace.refresh();
    assert_eq!((counts(&receipt), unread(&receipt).join(", ")), ([1, 0, 0, 0], "5 secret, 1 partly secret".to_owned()));
    assert_eq!(locations(&workspace, "walnut"), ["a.zip > notes.txt"; 2]);
    for hit in workspace.documents() {
        let text = whole_text(&workspace, &hit);
        assert!(!text.contains("marmot") && !text.contains(&token), "{text}");
    }
}

#[test]
fn a_stored_mails_attachment_is_read_once_there_is_an_extractor_for_it() {
    let workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["mail"]}}}));
    workspace.write("mail/a.eml", mail("Tax", &[("a.zip", "application/zip", &zip(&[("a.txt", b"walnut")]))]));
    workspace.edit_config(|config| config["extractors"] = json!({"archive": false}));
    assert_eq!(unread(&workspace.refresh()), ["1 unsupported"]);
    workspace.edit_config(|config| config["extractors"] = json!({}));
    assert_eq!(counts(&workspace.refresh()), [0, 1, 0, 0]);
    assert_eq!(locations(&workspace, "walnut"), ["a.zip > a.txt"]);
}

#[test]
fn mail_that_is_packed_among_documents_stays_personal() {
    let workspace = with_docs();
    let letter = zip(&[("a.eml", mail("Clinic", &[]).as_bytes())]);
    // Not under a name by which the whole of it would be handed over.
    workspace.write("docs/papers.bundle", zip(&[("a.txt", b"walnut"), ("letters", &letter)]));
    assert_eq!(unread(&workspace.refresh()), ["1 personal"]);
    assert_eq!(locations(&workspace, "walnut clinic"), ["papers.bundle > a.txt"]);
    assert_eq!(workspace.titles("enclosed"), [""; 0]);
    workspace.edit_config(|config| config["datasources"]["files"]["connector"]["separateMailAndChat"] = json!(false));
    workspace.refresh();
    assert_eq!(locations(&workspace, "enclosed"), ["papers.bundle > letters > a.eml"]);
}
