//! `open` reads one message from the server again.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::*;
use crate::support::Emulate;

/// Refreshes, asserts that the mail and its attachment open, and returns the mail's source.
fn assert_opens(workspace: &Workspace, mail: &str) -> String {
    whole(workspace.refresh());
    let source = workspace.hit("gazebo")["source"].as_str().unwrap().to_owned();
    let open = |flags: &[&str]| workspace.run(&[&["open", &source, "--output", "-"], flags].concat()).expect_code(0);
    assert_eq!(open(&[]).stdout, mail);
    assert_eq!(open(&["--attachment", "offer.html"]).stdout, "<p>a gazebo</p>");
    source
}

fn assert_gone(workspace: &Workspace, source: &str) {
    let output = workspace.run(&["open", source, "--output", "-"]).expect_code(1);
    assert!(output.stdout.is_empty() && output.stderr.contains("no longer has it"), "{output:?}");
    assert!(workspace.json(&["get", source]).to_string().contains("gazebo"));
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn imap_gives_the_original_wherever_it_was_filed_and_never_another() {
    for header in ["", "Message-ID: <a\"b\\{1}@example.org>\r\n"] {
        let (dovecot, mail) = (Dovecot::start(&[]), format!("{header}{WITH_ATTACHMENT}"));
        dovecot.run(&[&format!("CREATE {KOREAN_FOLDER}"), "CREATE Old"]);
        // It has the same size and `Message-ID`.
        dovecot.append(KOREAN_FOLDER, &[mail.replace("PHA+YSBn", "PHA+YSBs")]);
        dovecot.append("Old", std::slice::from_ref(&mail));
        let workspace = imap::account(&dovecot);
        let source = assert_opens(&workspace, &mail);
        assert!(dovecot.run(&["STATUS Old (UNSEEN)"]).contains("UNSEEN 1"));

        dovecot.run(&["SELECT Old", &format!("UID MOVE 1 {KOREAN_FOLDER}"), "CLOSE", "DELETE Old"]);
        assert_eq!(assert_opens(&workspace, &mail), source);

        dovecot.run(&[&format!("SELECT {KOREAN_FOLDER}"), "UID MOVE 2 Trash"]);
        assert_gone(&workspace, &source);
    }
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn gmail_gives_the_original_until_it_is_deleted() {
    let (token, address) = ("google-test-token", "mira@example.org");
    let seed = json!({"tokens": {token: {"login": address}}, "google": {"users": [{"email": address}]}});
    let emulate = Emulate::start("google", &seed);
    let mail = json!({"raw": URL_SAFE_NO_PAD.encode(WITH_ATTACHMENT), "labelIds": ["INBOX"]});
    let id = emulate.send(token, "POST", "/gmail/v1/users/me/messages/import", &mail)["id"].take();
    let mut workspace = workspace(json!({"baseUrl": format!("{}/gmail/v1", emulate.url)}));
    workspace.set_env("GMAIL_ACCESS_TOKEN", token);
    let source = assert_opens(&workspace, WITH_ATTACHMENT);

    emulate.send(token, "DELETE", &format!("/gmail/v1/users/me/messages/{}", id.as_str().unwrap()), &json!({}));
    assert_gone(&workspace, &source);
}
