//! The outputs and errors here follow himalaya 1.1.0 and 2.2.1.

use std::{cell::RefCell, rc::Rc};

use autorag_sdk::{ErrorKind, command::Output, testing::Invocation};

use super::*;

#[derive(Default)]
struct Program {
    major: u8,
    /// Id, subject and flag, newest first.
    messages: Vec<(u32, &'static str, &'static str)>,
    failure: Option<Output>,
    /// Expunges the newest message once the first page has been listed.
    expunges_meanwhile: bool,
}

impl Program {
    fn run(&mut self, invocation: &Invocation) -> Output {
        let arguments: Vec<&str> = invocation.arguments.iter().map(String::as_str).collect();
        let number =
            |flag: &str| arguments.iter().skip_while(|it| **it != flag).nth(1).unwrap().parse::<usize>().unwrap();
        let foreign =
            if self.major == 1 { ["--mailbox", "--json", "--raw"] } else { ["--folder", "--output", "--seen"] };
        assert!(!arguments.iter().any(|argument| foreign.contains(argument)));
        match arguments[..] {
            ["--version"] => Output::success(format!("himalaya v{}.1.0 +imap\nbuild: linux", self.major)),
            _ if self.failure.is_some() => self.failure.clone().unwrap(),
            ["envelope", "list", ..] => {
                let page = self.messages.chunks(number("--page-size")).nth(number("--page") - 1).unwrap_or_default();
                let envelope = |(id, subject, flag): &(u32, &str, &str)| {
                    let flag = if self.major == 1 { json!(flag) } else { json!({"raw": format!("\\{flag}")}) };
                    json!({"id": id.to_string(), "subject": subject, "flags": [flag]})
                };
                let envelopes: Vec<Value> = page.iter().map(envelope).collect();
                if number("--page-size") > 1 && std::mem::take(&mut self.expunges_meanwhile) {
                    self.messages.remove(0);
                }
                match self.major {
                    1 if envelopes.is_empty() && number("--page") > 1 => error_of_1("page 4 out of bounds"),
                    1 => Output::success(json!(envelopes).to_string()),
                    _ => Output::success(json!({"queued": 0, "envelopes": envelopes}).to_string()),
                }
            }
            ["message", "read", mode, .., id] => {
                assert_eq!(mode, if self.major == 1 { "--preview" } else { "--raw" }, "mail must stay unread");
                match self.messages.iter().find(|message| message.0.to_string() == id).unwrap().1 {
                    "unreadable" => error_of_1("cannot parse message"),
                    "rendered" => Output::success(RENDERED),
                    subject => Output::success(mail(subject)),
                }
            }
            _ => panic!("{arguments:?}"),
        }
    }
}

const RENDERED: &str = "From: 김 미라 <m@example.org>\nSubject: 안녕\nDate: Mon, 2 Mar 2026 10:15:00 +0900\nMessage-ID: <1@x>\n\n\
    본문 <#!part x> <#1>\n--=_part\n<#part type=application/pdf filename=\"/tmp/a 견적.pdf\"><#/part>\n\
    <#part type=text/html>\nhtml only<#/part>\n";

fn error_of_1(message: &str) -> Output {
    Output::failure(1, format!("\x1b[33m WARN\x1b[0m auth is slow\nError: \n   0: \x1b[91m{message}\x1b[0m\n"))
}

fn error_of_2(error: &str, source: &str) -> Output {
    Output { status: Some(1), ..Output::success(json!({"error": error, "sources": [source]}).to_string()) }
}

fn start(major: u8, mut config: Value, subjects: &[&'static str]) -> (Host<Gmail>, Rc<RefCell<Program>>) {
    (config["backend"], config["pageSize"]) = (json!("himalaya"), json!(2));
    let mut messages: Vec<_> = (1..).zip(subjects).map(|(id, subject)| (id, *subject, "Flagged")).collect();
    messages.reverse();
    let program = Rc::new(RefCell::new(Program { major, messages, ..Program::default() }));
    let (mut host, served) = (Host::new(config), program.clone());
    host.serve_commands(move |invocation| Ok(served.borrow_mut().run(invocation)));
    (host, program)
}

#[test]
fn both_versions_give_every_page_and_then_only_changes() {
    for major in [1, 2] {
        let (mut host, program) =
            start(major, json!({"account": "work", "folder": "-A/B"}), &["a", "b", "c", "d", "e"]);
        assert_eq!(whole(host.refresh()).added, 5);
        let document = find(&host, "a");
        assert_eq!((document.id.as_str(), &document.metadata["flags"]), ("work--A/B-1", &json!(["Flagged"])));
        assert_eq!(scopes(&host, "a"), ["accounts/work/-A/B"]);
        assert_eq!(whole(host.refresh()).commands.len(), 6, "the version, a probe, three pages and the end");

        program.borrow_mut().messages = vec![(5, "other", "Flagged"), (4, "d", "Deleted"), (1, "a", "Flagged")];
        assert_eq!(whole(host.refresh()).delivered, 1);
        assert_eq!(titles(&host), ["a", "other"]);
        program.borrow_mut().messages.clear();
        assert_eq!(whole(host.refresh()).deleted, 2);
    }
}

#[test]
fn the_rendering_of_version_1_is_read_as_a_message() {
    let (mut host, _) = start(1, json!({}), &["rendered", "unreadable"]);
    assert_eq!(host.refresh().unread, [("himalaya-failed".into(), 1)].into());
    assert_eq!(host.refresh().ignored, [("himalaya-attachments".into(), 1)].into());
    let document = find(&host, "안녕");
    let words = document.text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words, "From: 김 미라 <m@example.org> Attachments: a 견적.pdf 본문 <#part x> <#1> --=_part html only");
    assert_eq!((document.id.as_str(), &document.metadata["messageId"]), ("default-INBOX-1", &json!("1@x")));
    assert_eq!(document.created.unwrap().to_string(), "2026-03-02T01:15:00Z");
}

#[test]
fn a_message_that_shifts_between_pages_is_not_deleted() {
    let (mut host, program) = start(2, json!({}), &["a", "b", "c", "d"]);
    whole(host.refresh());
    program.borrow_mut().expunges_meanwhile = true;
    assert_eq!(whole(host.refresh()).deleted, 0);
}

#[test]
fn each_failure_has_its_kind_and_deletes_nothing() {
    use ErrorKind::*;
    let manifest: Value = serde_json::from_str(&autorag_sdk::testing::manifest::<Gmail>()).unwrap();
    for (output, kind, reason) in [
        (error_of_1("cannot find configuration for account x"), NotConfigured, "himalaya-config"),
        (error_of_1("The input device is not a TTY"), NotConfigured, "himalaya-config"),
        (error_of_2("Account `x` not found", ""), NotConfigured, "himalaya-config"),
        (error_of_1("cannot authenticate to IMAP server"), Auth, "himalaya-login"),
        (error_of_2("IMAP AUTHENTICATE PLAIN failed: NO", ""), Auth, "himalaya-login"),
        (error_of_2("connect auth.test:143", "Connection refused"), Unavailable, "himalaya-offline"),
        (error_of_2("IMAP SELECT failed: NO Mailbox doesn't exist: Authors", ""), NotFound, "no-folder"),
        (error_of_1("page 1 out of bounds"), Other, "himalaya-failed"),
        (Output::success("{}"), InvalidData, "himalaya-output"),
        (Output::success(r#"[{"id": "1"}]"#), InvalidData, "himalaya-output"),
    ] {
        let (mut host, program) = start(1, json!({}), &["a", "b"]);
        whole(host.refresh());
        program.borrow_mut().failure = Some(output);
        let receipt = host.refresh();
        assert_eq!((failure(&receipt), receipt.errors[0].kind), (reason, kind));
        assert!(manifest["reasons"][reason].is_string());
    }
    assert_eq!(failure(&start(3, json!({}), &[]).0.refresh()), "himalaya-version");
}

#[test]
fn a_crash_at_any_checkpoint_loses_nothing() {
    survives_each_crash(|| start(2, json!({}), &["same"; 120]).0, 2);
}

#[test]
fn slow_pages_are_made_smaller_and_a_quota_is_named() {
    let messages = (1..=120).map(|id| (id, "hello", "Seen")).collect();
    let mut program = Program { major: 2, messages, ..Program::default() };
    let mut host = Host::<Gmail>::new(json!({"backend": "himalaya"}));
    host.serve_commands(move |invocation| match invocation.command.slots.get("pageSize").map(String::as_str) {
        Some("500") => Err(autorag_sdk::Error::new(ErrorKind::Unavailable, "killed").reason("timeout")),
        _ => Ok(program.run(invocation)),
    });
    assert_eq!(whole(host.refresh()).added, 120);

    let quota = error_of_2("Gmail API error", "HTTP 403: Quota exceeded for quota metric 'Total Query Cost'");
    let mut program = Program { major: 2, failure: Some(quota), ..Program::default() };
    host.serve_commands(move |invocation| Ok(program.run(invocation)));
    assert_eq!(failure(&host.refresh()), "himalaya-quota");
}

#[test]
fn mail_is_for_nobody_unless_it_has_an_owner() {
    for (settings, expected) in
        [(json!({"user": "m@example.org"}), ""), (json!({"owner": "m@example.org"}), "m@example.org")]
    {
        let (mut host, _) = start(2, settings, &["a"]);
        whole(host.refresh());
        assert_eq!(readers(&mut host), expected);
    }
}
