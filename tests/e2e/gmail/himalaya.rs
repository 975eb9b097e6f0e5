use super::*;
use crate::support::tool;

fn reads_dovecot(program: &str, account: impl Fn(u16, &str) -> String) {
    let dovecot = Dovecot::start(&[]);
    dovecot.run(&[&format!("CREATE {KOREAN_FOLDER}"), "CREATE --help"]);
    dovecot.append("INBOX", &mails(&["first", "second", "third", "fourth", "fifth"]));
    dovecot.append(KOREAN_FOLDER, &mails(&["견적", "계약"]));
    dovecot.append("--help", &mails(&["dashed"]));
    let workspace = workspace(json!({
        "backend": "himalaya", "binaryPath": tool(program), "account": "work", "pageSize": 2,
        "folders": ["INBOX", "받은편지함", "--help"],
    }));
    let log_in_with = |password: &str| {
        let config = format!("[accounts.work]\ndefault = true\n{}", account(dovecot.port, password));
        workspace.write(".config/himalaya/config.toml", config);
    };
    assert_fails(&workspace, "datasource-unavailable", "himalaya account list");
    log_in_with(Dovecot::PASSWORD);
    assert_eq!(whole(workspace.refresh())["added"], 8);
    assert_eq!(workspace.scopes("견적"), ["accounts/work/받은편지함"]);
    let hit = &workspace.search("first")[0];
    assert_eq!((&hit["documentId"], &hit["createdAt"]), (&json!("work-INBOX-1"), &json!("2026-03-02T01:15:00Z")));
    assert_eq!(hit["authors"], json!(["Joon Park <joon@example.org>"]));
    assert!(hit["content"].as_str().unwrap().contains("first 회의는 내일입니다."));
    assert!(dovecot.run(&["STATUS INBOX (UNSEEN)"]).contains("UNSEEN 5"), "unread mail is still unread");

    dovecot.run(&["SELECT INBOX", "UID STORE 2 +FLAGS (\\Deleted)", "EXPUNGE"]);
    dovecot.append("INBOX", &mails(&["sixth"]));
    let bodies_sent = dovecot.bodies_sent();
    assert_eq!(counts(&whole(workspace.refresh()))[..3], [1, 0, 1]);
    assert_eq!(dovecot.bodies_sent(), bodies_sent + 1);

    dovecot.append("INBOX", &[WITH_ATTACHMENT.to_owned()]);
    let is_counted = whole(workspace.refresh()).to_string().contains("1 indexed in part");
    let is_rendered = program.starts_with("himalaya-1");
    assert_eq!((is_counted, workspace.search("gazebo").is_empty()), (is_rendered, is_rendered));
    assert_eq!(workspace.titles("offer"), ["quote"]);

    dovecot.run(&["DELETE --help"]);
    let receipt = workspace.refresh();
    assert!(receipt["complete"] == false && receipt.to_string().contains("no such folder"), "{receipt:#}");
    log_in_with("wrong");
    assert_fails(&workspace, "datasource-auth-error", "could not log in");
    set(&workspace, "account", json!("wrok"));
    assert_fails(&workspace, "datasource-unavailable", "no such account");
    assert_eq!(workspace.all_titles().len(), 9);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn himalaya_1_reads_dovecot() {
    reads_dovecot("himalaya-1/bin/himalaya", |port, password| {
        format!(
            "email = 'mira@example.org'\n[accounts.work.backend]\ntype = 'imap'\nhost = '127.0.0.1'\nport = {port}\n\
             encryption.type = 'none'\nlogin = '{}'\nauth.type = 'password'\nauth.raw = '{password}'\n",
            Dovecot::USER
        )
    });
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn himalaya_2_reads_dovecot() {
    reads_dovecot("himalaya-2/bin/himalaya", account_of_2);
}

pub fn account_of_2(port: u16, password: &str) -> String {
    format!(
        "imap.server = 'imap://127.0.0.1:{port}'\nimap.sasl.plain.username = '{}'\n\
         imap.sasl.plain.password.raw = '{password}'\n",
        Dovecot::USER
    )
}

#[test]
fn a_missing_himalaya_says_how_to_get_it() {
    let workspace = workspace(json!({"backend": "himalaya", "binaryPath": "bin/absent"}));
    assert_fails(&workspace, "datasource-unavailable", "pimalaya.org");
}
