//! The attachments of mail and of a vault.

use serde_json::json;

use super::{locations, refresh_counting, samples::*, unread, whole_text};
use crate::support::{Workspace, counts};

#[test]
fn mail_indexed_without_attachments_gains_their_text_at_the_next_refresh() {
    let workspace =
        Workspace::with(json!({"mail-export": {"connector": {"paths": ["mail"], "includeAttachments": false}}}));
    let (quote, terms) = (pdf(&["cover", "slate tiles"]), docx("scaffolding included"));
    let attachments: [(&str, &str, &[u8]); 4] = [
        ("quote.pdf", "application/octet-stream", &quote),
        ("chimney.png", "image/png", PNG),
        ("terms.docx", "application/pdf", &terms),
        ("note.txt", "text/plain; charset=koi8-r", b"\xcb\xd2\xd9\xdb\xc1"),
    ];
    workspace.write("mail/1.eml", mail("Roof", &attachments));
    workspace.write("mail/box.mbox", format!("From a@b Mon Mar  2 09:00:00 2026\n{}", mail("Fwd", &attachments[..1])));
    assert_eq!(counts(&workspace.refresh()), [2, 0, 0, 0]);
    assert_eq!((workspace.titles("slate").len(), workspace.titles("terms.docx").len()), (0, 1));

    workspace.set_datasources(json!({"mail-export": {"connector": {"paths": ["mail"]}}}));
    let (receipt, runs) = refresh_counting(&workspace, &[]);
    assert_eq!((counts(&receipt), runs, &receipt["complete"]), ([0, 2, 0, 0], 3, &json!(true)));
    assert_eq!(unread(&receipt), ["1 needs-ocr"]);
    assert_eq!(locations(&workspace, "slate"), ["quote.pdf, page 2"; 2]);
    assert_eq!(locations(&workspace, "scaffolding"), ["terms.docx"]);
    assert_eq!(locations(&workspace, "крыша"), ["note.txt"]);
    assert_eq!(locations(&workspace, "chimney"), ["-"]);
    let text = whole_text(&workspace, &workspace.search("scaffolding")[0]);
    assert!(
        text.contains("See enclosed.\n\n# quote.pdf\n\ncover\n\nslate tiles\n\n# terms.docx\n\nscaffolding"),
        "{text}"
    );
    assert_eq!(counts(&workspace.refresh()), [0, 0, 0, 2]);
}

#[test]
fn a_message_that_moves_keeps_its_locations() {
    let workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["mail"]}}}));
    let message = mail("Roof", &[("quote.pdf", "application/pdf", &pdf(&["cover", "slate"]))]);
    workspace.write("mail/inbox/1.eml", &message);
    workspace.write("mail/inbox/2.eml", mail("Other", &[]));
    workspace.write("mail/archive/1.eml", &message);
    workspace.refresh();
    std::fs::remove_file(workspace.path("mail/inbox/1.eml")).unwrap();
    assert_eq!(counts(&workspace.refresh()), [0, 1, 0, 1]);
    assert_eq!(locations(&workspace, "slate"), ["quote.pdf, page 2"]);
}

#[test]
fn a_vaults_attachment_is_a_document_in_the_scope_of_its_own_folder() {
    let workspace = Workspace::with(json!({"obsidian": {"connector": {"vaultPath": "vault"}}}));
    workspace.write("vault/Public/House.md", "See ![[lease.pdf]]");
    workspace.write("vault/Private/lease.pdf", pdf(&["deposit"]));
    workspace.write("vault/Public/porch.png", PNG);
    assert_eq!(counts(&workspace.refresh()), [3, 0, 0, 0]);
    assert_eq!(workspace.search("deposit")[0]["scopes"], json!(["/obsidian/default/folders/Private"]));
    assert_eq!(workspace.titles("porch"), ["porch.png"]);
    workspace.edit_config(|config| {
        config["datasourceAccess"]["deniedScopes"] = json!(["/obsidian/default/folders/Private"])
    });
    assert_eq!(workspace.titles("deposit lease"), ["House"]);

    workspace.set_datasources(json!({"obsidian": {"connector": {"vaultPath": "vault", "includeAttachments": false}}}));
    assert_eq!(counts(&workspace.refresh()), [0, 0, 2, 1]);
}
