//! Mboxes, Maildirs and Takeout.

use std::fs;

use super::*;

fn labelled(labels: &str, subject: &str) -> String {
    format!("X-Gmail-Labels: {labels}\r\n{}", mail(subject))
}

fn mail_folder(denied: &[&str]) -> Workspace {
    workspace("mail-export", json!({"paths": ["mail"]}), denied)
}

#[test]
fn mail_that_leaves_a_denied_mailbox_or_label_stays_denied() {
    let workspace = mail_folder(&["mailboxes/mail/HR", "mailboxes/mail/box/Legal", "labels/Health"]);
    let rename = |from: &str, to: &str| fs::rename(workspace.path(from), workspace.path(to)).unwrap();
    workspace.write("mail/HR.mbox", mbox(&mails(&["salary"])));
    workspace.write("mail/box/cur/1", mail("lunch"));
    workspace.write("mail/box/.Legal/cur/2", mail("lawsuit"));
    workspace.write("mail/box/.Legal/cur/3", mail("contract"));
    workspace.write("mail/takeout.mbox", mbox(&[labelled("Health", "scan"), labelled("Inbox,Garden", "roses")]));
    whole(workspace.refresh());

    rename("mail/HR.mbox", "mail/People.mbox");
    rename("mail/box/.Legal/cur/2", "mail/box/cur/2");
    workspace.write("mail/takeout.mbox", mbox(&[labelled("Misc", "scan"), labelled("Inbox,Garden", "roses")]));
    assert_eq!(whole(workspace.refresh())["documents"], 6);
    assert_eq!(agents_titles(&workspace), ["lunch", "roses"]);

    workspace.write("mail/People.mbox", mbox(&mails(&["salary", "bonus"])));
    assert_eq!(whole(workspace.refresh())["added"], 1);
    assert_eq!(agents_titles(&workspace), ["lunch", "roses"], "new mail in a renamed mailbox has its old name too");
    assert_unnamed(&workspace, "/mail-export/default/labels/Inbox", &["Garden", "takeout"]);
}

/// Steps through a first refresh up to where the operator finds the mail without its denied scope, and kills it there.
#[cfg(unix)]
fn is_hidden_in_a_first_refresh(workspace: Workspace) {
    use std::process::{Command, Stdio};

    workspace.edit_config(|config| config["datasources"]["mail-export"]["limits"]["parallelism"] = json!(1));
    workspace.edit_config(|config| config["store"]["commitIntervalMs"] = json!(1));
    workspace.run(&["health"]).expect_code(0);
    let mut refresh = workspace.command().arg("refresh").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let step = format!("kill -CONT {0}; sleep 0.03; kill -STOP {0}", refresh.id());
    let mut found = Vec::new();
    while found.is_empty() && refresh.try_wait().unwrap().is_none() {
        Command::new("sh").args(["-c", &step]).status().unwrap();
        found =
            workspace.run(&["search", "--json", "salary"]).json()["results"].as_array().cloned().unwrap_or_default();
    }
    refresh.kill().and_then(|()| refresh.wait()).unwrap();
    assert!(!workspace.scopes("salary").concat().contains("HR"), "the refresh was stopped too late");
    assert!(agents_titles(&workspace).is_empty());

    whole(workspace.refresh());
    let found_by_agent = |word: &str| workspace.json(&["search", "--profile", "agent", word])["results"] != json!([]);
    assert!(found_by_agent("other0001") && !found_by_agent("salary"));
}

#[cfg(unix)]
#[test]
fn mail_is_hidden_until_its_other_mailboxes_are_read() {
    let workspace = mail_folder(&["mailboxes/mail/HR"]);
    workspace.write("mail/All Mail.mbox", mbox(&[mails(&["salary"]), numbered("other", 8000)].concat()));
    workspace.write("mail/HR.mbox", mbox(&mails(&["salary"])));
    is_hidden_in_a_first_refresh(workspace);
}

#[cfg(unix)]
#[test]
fn mail_is_hidden_until_its_later_copies_have_given_their_labels() {
    let workspace = mail_folder(&["labels/HR"]);
    let messages = [vec![labelled("Inbox", "salary")], numbered("other", 8000), vec![labelled("HR", "salary")]];
    workspace.write("mail/takeout.mbox", mbox(&messages.concat()));
    is_hidden_in_a_first_refresh(workspace);
}

#[test]
fn mail_is_not_served_because_the_denied_mailbox_is_missing() {
    for paths in [json!(["mail"]), json!(["mail/All Mail.mbox", "mail/HR.mbox"])] {
        let workspace = workspace("mail-export", json!({"paths": paths}), &["mailboxes/mail/HR"]);
        workspace.write("mail/All Mail.mbox", mbox(&mails(&["salary", "lunch"])));
        workspace.write("mail/.HR.mbox.icloud", "bplist00");
        let receipt = workspace.refresh();
        assert_eq!((&receipt["documents"], &receipt["complete"]), (&json!(2), &json!(false)));
        assert!(agents_titles(&workspace).is_empty());

        fs::remove_file(workspace.path("mail/.HR.mbox.icloud")).unwrap();
        workspace.write("mail/HR.mbox", mbox(&mails(&["salary"])));
        whole(workspace.refresh());
        assert_eq!(agents_titles(&workspace), ["lunch"]);

        fs::remove_file(workspace.path("mail/HR.mbox")).unwrap();
        assert_eq!(workspace.refresh()["documents"], 2);
        assert_eq!(agents_titles(&workspace), ["lunch"]);
    }
}

#[test]
fn mail_that_moves_to_a_mailbox_that_cannot_be_read_is_kept() {
    for unreadable in ["mail/Done.mbox", "mail/.Done.mbox.icloud"] {
        let workspace = mail_folder(&[]);
        workspace.write("mail/Inbox", mbox(&mails(&["moved", "deleted", "kept"])));
        workspace.write("mail/Done.mbox", mbox(&mails(&["old"])));
        whole(workspace.refresh());

        workspace.write("mail/Inbox", mbox(&mails(&["kept"])));
        fs::remove_file(workspace.path("mail/Done.mbox")).unwrap();
        workspace.write(unreadable, [0; 100]);
        assert_eq!(workspace.run(&["refresh", "--json"]).json()["datasources"][0]["complete"], false);
        assert_eq!(workspace.all_titles(), ["deleted", "kept", "moved", "old"]);

        fs::remove_file(workspace.path(unreadable)).unwrap();
        workspace.write("mail/Done.mbox", mbox(&mails(&["old", "moved"])));
        assert_eq!(whole(workspace.refresh())["deleted"], 1);
        assert_eq!(workspace.scopes("moved"), ["mailboxes/mail/Done"]);
    }
}

#[test]
fn clearing_out_a_mail_programs_own_mailbox_needs_no_force() {
    let workspace = mail_folder(&[]);
    for (number, message) in numbered("note", 30).iter().enumerate() {
        workspace.write(&format!("mail/cur/{number}"), message);
    }
    whole(workspace.refresh());
    fs::remove_dir_all(workspace.path("mail/cur")).and_then(|()| fs::create_dir(workspace.path("mail/cur"))).unwrap();
    assert_eq!(whole(workspace.refresh())["deleted"], 30);

    workspace.write("mail/Archive", mbox(&numbered("old", 200)));
    workspace.write("mail/Inbox", mbox(&numbered("new", 150)));
    whole(workspace.refresh());
    workspace.write("mail/Inbox", mbox(&numbered("new", 1)));
    assert_eq!(whole(workspace.refresh())["deleted"], 149);

    workspace.write("mail/Archive", "");
    let receipt = workspace.run(&["refresh", "--json"]).json()["datasources"][0].take();
    assert_eq!((&receipt["deleted"], &receipt["complete"]), (&json!(0), &json!(false)), "that is most of the source");
}
