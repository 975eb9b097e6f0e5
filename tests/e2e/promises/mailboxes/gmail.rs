//! Gmail's labels, over REST and IMAP.

use std::{
    io::{BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};

use super::*;
use crate::support::Emulate;

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn over_rest_a_label_that_is_renamed_or_taken_off_still_denies() {
    const TOKEN: &str = "google-test-token";
    let seed =
        json!({"tokens": {TOKEN: {"login": "mira@example.org"}}, "google": {"users": [{"email": "mira@example.org"}]}});
    let emulate = Emulate::start("google", &seed);
    let send = |method: &str, path: &str, body: Value| {
        emulate.send(TOKEN, method, &format!("/gmail/v1/users/me/{path}"), &body)["id"].as_str().unwrap().to_owned()
    };
    let import = |subject: &str, label: &str| {
        send(
            "POST",
            "messages/import",
            json!({"raw": URL_SAFE_NO_PAD.encode(mail(subject)), "labelIds": ["INBOX", label]}),
        )
    };
    let [hr, garden] = ["HR", "Garden"].map(|name| send("POST", "labels", json!({"name": name})));
    let [salary, _, lunch, _] =
        [("salary", hr.as_str()), ("review", &hr), ("lunch", &garden), ("prize", "SPAM")].map(|it| import(it.0, it.1));
    let mut workspace = workspace("gmail", json!({"baseUrl": format!("{}/gmail/v1", emulate.url)}), &["labels/HR"]);
    whole(workspace.set_env("GMAIL_ACCESS_TOKEN", TOKEN).refresh());

    send("POST", &format!("messages/{salary}/modify"), json!({"removeLabelIds": [hr]}));
    send("POST", &format!("messages/{lunch}/modify"), json!({"removeLabelIds": [garden]}));
    send("PATCH", &format!("labels/{hr}"), json!({"name": "People"}));
    import("bonus", &hr);
    let receipt = whole(workspace.refresh());
    assert_eq!(["documents", "skipped"].map(|count| &receipt[count]), [4, 1]);
    assert_eq!(agents_titles(&workspace), ["lunch"]);
    assert!(!workspace.hit("lunch").to_string().contains(&garden), "no hit has a label that its mail has lost");
    assert_unnamed(&workspace, "/gmail/default/labels/INBOX", &["HR", "People", "Garden", &hr, &garden]);
}

/// Each message's subject, its one label, and the mod-sequence of its last change.
type Messages = Vec<(&'static str, &'static str, usize)>;

/// Answers one connection as Gmail does, with each label as a folder and all mail in `All`.
fn serve_imap(mut stream: TcpStream, messages: &Mutex<Messages>) -> std::io::Result<()> {
    const CAPABILITY: &str = "* CAPABILITY IMAP4rev1 CONDSTORE X-GM-EXT-1\r\n";
    stream.write_all(b"* OK ready\r\n")?;
    for line in BufReader::new(stream.try_clone()?).lines() {
        let (line, messages) = (line?, messages.lock().unwrap());
        let (count, mod_seq) = (messages.len(), messages.iter().map(|message| message.2).max().unwrap());
        let since = line.split_once("CHANGEDSINCE ").map_or(0, |it| it.1.trim_end_matches(')').parse().unwrap());
        let changed = (1..).zip(messages.iter()).filter(|(_, message)| message.2 > since);
        let words: Vec<&str> = line.split(' ').collect();
        let answer: String = match words[1] {
            "LIST" => {
                let labels = messages.iter().map(|message| format!("* LIST () \"/\" {}\r\n", message.1));
                labels.chain(["* LIST (\\All) \"/\" All\r\n".to_owned()]).collect()
            }
            "STATUS" => {
                format!(
                    "* STATUS All (MESSAGES {count} UIDNEXT {} UIDVALIDITY 1 HIGHESTMODSEQ {mod_seq})\r\n",
                    count + 1
                )
            }
            "EXAMINE" => {
                format!("* {count} EXISTS\r\n* OK [UIDVALIDITY 1] ok\r\n* OK [HIGHESTMODSEQ {mod_seq}] ok\r\n")
            }
            "UID" => changed
                .map(|(uid, (subject, label, _))| {
                    let body = format!("BODY[] {{{}}}\r\n{}", mail(subject).len(), mail(subject));
                    let rest = if line.contains("BODY") { body } else { format!("FLAGS () X-GM-LABELS ({label})") };
                    format!("* {uid} FETCH (UID {uid} X-GM-MSGID {uid} {rest})\r\n")
                })
                .collect(),
            _ => CAPABILITY.to_owned(),
        };
        write!(stream, "{answer}{} OK done\r\n", words[0])?;
    }
    Ok(())
}

#[test]
fn over_imap_a_label_that_is_renamed_or_taken_off_still_denies() {
    let messages = Arc::new(Mutex::new(vec![("salary", "HR", 1), ("review", "HR", 1), ("lunch", "Garden", 1)]));
    let (listener, served) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::clone(&messages));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || listener.incoming().for_each(|stream| drop(serve_imap(stream.unwrap(), &served))));
    let connector = json!({
        "backend": "imap", "host": "127.0.0.1", "port": port, "tls": "none", "user": "mira", "passwordEnv": "MAIL_PASSWORD",
    });
    let mut workspace = workspace("gmail", connector, &["labels/HR"]);
    whole(workspace.set_env("MAIL_PASSWORD", "password").refresh());

    messages.lock().unwrap()[0] = ("salary", "Garden", 2);
    whole(workspace.refresh());
    assert_eq!(agents_titles(&workspace), ["lunch"]);

    messages.lock().unwrap()[1].1 = "People";
    whole(workspace.refresh());
    assert_eq!(workspace.scopes("review"), ["folders/All", "labels/People", "labels/all"]);
    messages.lock().unwrap().push(("bonus", "People", 3));
    assert_eq!(whole(workspace.refresh())["documents"], 4);
    assert_eq!(agents_titles(&workspace), ["lunch"]);
    assert_unnamed(&workspace, "/gmail/default/labels/all", &["HR", "People", "Garden"]);
}
