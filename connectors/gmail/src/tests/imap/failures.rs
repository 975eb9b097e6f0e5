use super::*;

fn downloads_uid(command: &str, uid: u32) -> bool {
    command.contains("BODY.PEEK") && fake::contains(command.split(' ').nth(2).unwrap(), uid)
}

#[test]
fn no_failure_of_any_command_deletes_or_passes_for_complete() {
    let faults: [fn(String) -> String; 5] = [
        |_| "TAG NO [SERVERBUG] sorry\r\n".into(),
        |_| "* BYE shutting down\r\n".into(),
        |answer| answer[..answer.len() / 8].into(),
        |_| "* SEARCH x\r\n* LIST x\r\n* 1 FETCH (x\r\nTAG OK\r\n".into(),
        |_| "* 1 FETCH (BODY[] {18446744073709551615}\r\nx".into(),
    ];
    for (fault, broken) in
        faults.into_iter().flat_map(|it| ["LIST", "EXAMINE", "SEARCH ALL", "PEEK"].map(|at| (it, at)))
    {
        let (mut host, server) = start(&["CONDSTORE"], json!({}));
        ["a", "b", "c"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
        whole(host.refresh());
        server.borrow_mut().folder("INBOX").uid_validity += 1;
        server.borrow_mut().rewrite =
            Box::new(move |command, it| if command.contains(broken) { fault(it) } else { it });
        assert!(!host.refresh().complete(), "{broken}");
        assert_eq!(titles(&host), ["a", "b", "c"]);
        server.borrow_mut().rewrite = Box::new(|_, answer| answer);
        server.borrow_mut().expunge("INBOX", "b");
        whole(host.refresh());
        assert_eq!(titles(&host), ["a", "c"]);
    }
}

#[test]
fn a_message_that_the_server_fails_on_costs_only_itself() {
    for ending in ["* BYE FETCH failed\r\n", "TAG NO Some messages could not be FETCHed\r\n", "TAG OK\r\n"] {
        let (mut host, server) = start(&[], json!({}));
        ["a", "b", "bad", "d", "e"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
        server.borrow_mut().rewrite = Box::new(move |command, answer| {
            let end = answer.find("Subject: bad").and_then(|at| answer[..at].rfind("* 1 FETCH"));
            end.filter(|_| downloads_uid(command, 6))
                .map_or(answer.clone(), |end| format!("{}{ending}", &answer[..end]))
        });
        let receipt = host.refresh();
        assert_eq!(
            (receipt.unread, receipt.errors, receipt.delivered),
            ([("not-delivered".into(), 1)].into(), vec![], 4)
        );
        server.borrow_mut().expunge("INBOX", "a");
        assert_eq!(host.refresh().deleted, 1, "it holds up no deletion");
        server.borrow_mut().rewrite = Box::new(|_, answer| answer);
        assert_eq!(whole(host.refresh()).added, 1);
    }
}

#[test]
fn a_message_that_is_expunged_meanwhile_is_no_failure() {
    let (mut host, server) = start(&[], json!({}));
    server.borrow_mut().append("INBOX", "a");
    server.borrow_mut().rewrite = Box::new(|command, answer| match command {
        "UID SEARCH ALL" => answer.replace("SEARCH 2", "SEARCH 1 2"),
        "UID SEARCH DELETED" => format!("* 3 EXISTS\r\n{answer}"),
        _ => answer.replace("INTERNALDATE \" 2-Mar-2026 10:15:00 +0900\"", "INTERNALDATE NIL"),
    });
    assert_eq!(whole(host.refresh()).added, 1);
}

#[test]
fn a_listing_that_is_cut_short_deletes_nothing() {
    let (mut host, server) = start(&[], json!({}));
    ["a", "b", "c"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
    whole(host.refresh());
    server.borrow_mut().rewrite = Box::new(|_, answer| answer.replace("SEARCH 2 4 6", "SEARCH 6"));
    for receipt in [host.reconcile(), host.refresh(), host.force()] {
        assert_eq!((receipt.unread, receipt.deleted), ([("unlisted".into(), 2)].into(), 0));
    }
}

#[test]
fn a_throttled_account_is_left_alone() {
    let (mut host, server) = start(GMAIL, json!({}));
    ["a", "b"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", it));
    let bye = "* BYE [OVERQUOTA] Account exceeded command or bandwidth limits.\r\n";
    server.borrow_mut().rewrite =
        Box::new(|command, answer| if command.contains("PEEK") { bye.into() } else { answer });
    let receipt = host.refresh();
    assert_eq!((failure(&receipt), sent(&receipt, "PEEK")), ("throttled", 1));
}

#[test]
fn a_large_message_is_cut_and_an_empty_one_counted() {
    let (mut host, server) = start(&[], json!({"maxMessageBytes": 100}));
    server.borrow_mut().append("INBOX", "large").raw += &"{3}\r\n* BYE\r\n".repeat(100);
    server.borrow_mut().append("INBOX", "small");
    for _ in 0..2 {
        assert_eq!(host.refresh().unread, [("cut".into(), 1)].into());
    }
    server.borrow_mut().append("INBOX", "").raw.clear();
    for (receipt, downloads) in [(host.refresh(), 1), (host.refresh(), 0), (host.reconcile(), 0)] {
        assert_eq!(sent(&receipt, "BODY.PEEK"), downloads);
        assert_eq!((receipt.ignored, receipt.unread), ([("broken".into(), 1)].into(), [("cut".into(), 1)].into()));
    }
    assert_eq!(titles(&host), ["large", "small"]);
}

#[test]
fn damaged_answers_never_panic() {
    let damages: [fn(&mut String, usize); 3] =
        [|answer, at| _ = answer.remove(at), |answer, at| answer.insert(at, '한'), |answer, at| answer.truncate(at)];
    for (damage, broken) in
        damages.into_iter().flat_map(|it| ["LIST", "STATUS", "EXAMINE", "FLAGS", "PEEK"].map(|at| (it, at)))
    {
        for at in 0..260 {
            let (mut host, server) = start(GMAIL, json!({}));
            server.borrow_mut().append("INBOX", "a").labels = r#""\\Inbox" Work"#;
            server.borrow_mut().rewrite = Box::new(move |command, mut answer| {
                if command.contains(broken) && at < answer.len() && answer.is_char_boundary(at) {
                    damage(&mut answer, at);
                }
                answer
            });
            let receipt = host.refresh();
            assert!(receipt.added == 1 || !receipt.complete(), "{broken} at {at}");
        }
    }
}

#[test]
fn many_messages_that_drop_the_connection_hold_up_no_new_mail() {
    let (mut host, server) = start(&[], json!({}));
    for number in 0..6 {
        ["bad", "good"].iter().for_each(|it| _ = server.borrow_mut().append("INBOX", &format!("{it}{number}")));
    }
    server.borrow_mut().rewrite = Box::new(|_, answer| {
        let end = answer.find("Subject: bad").and_then(|at| answer[..at].rfind("* 1 FETCH"));
        end.map_or(answer.clone(), |end| format!("{}* BYE FETCH failed\r\n", &answer[..end]))
    });
    assert_eq!(host.refresh().added, 6);
    server.borrow_mut().append("INBOX", "new");
    let receipt = host.refresh();
    assert_eq!((receipt.errors, receipt.added), (vec![], 1));
}

#[test]
fn a_refusal_that_is_not_about_the_password_says_so() {
    use autorag_sdk::{Error, ErrorKind};
    for (answer, reason, kind) in [
        ("NO [ALERT] Too many simultaneous connections. (Failure)", "connections", ErrorKind::RateLimited),
        ("NO [ALERT] Account exceeded command or bandwidth limits. (Failure)", "throttled", ErrorKind::RateLimited),
        ("NO User is authenticated but not connected.", "not-connected", ErrorKind::Auth),
        ("NO [AUTHENTICATIONFAILED] Invalid credentials (Failure)", "mail-login", ErrorKind::Auth),
    ] {
        let (mut host, _) = start(GMAIL, json!({}));
        let receipt = host.serve_mail(move || Err(Error::new(ErrorKind::Auth, answer).reason("mail-login"))).refresh();
        assert_eq!((failure(&receipt), receipt.errors[0].kind), (reason, kind));
    }
    let (mut host, server) = start(&[], json!({}));
    server.borrow_mut().rewrite = Box::new(|_, _| "TAG BAD User is authenticated but not connected.\r\n".into());
    assert_eq!(failure(&host.refresh()), "not-connected");
}

#[test]
fn exchanges_notices_for_calendar_entries_are_left_out() {
    let (mut host, server) = start(&[], json!({}));
    let subject = "Retrieval using the IMAP4 protocol failed for the following message: 2";
    server.borrow_mut().create("Kalender", "");
    server.borrow_mut().append("Kalender", "").raw =
        format!("From: Microsoft Exchange Server\r\nSubject: {subject}\r\n\r\nThe server couldn't retrieve it.\r\n");
    server.borrow_mut().append("INBOX", subject);
    for (receipt, downloads) in [(host.refresh(), 2), (host.refresh(), 0), (host.reconcile(), 0)] {
        assert_eq!(sent(&receipt, "BODY.PEEK"), downloads);
        assert_eq!(whole(receipt).ignored, [("placeholder".into(), 1)].into());
    }
    assert_eq!(scopes(&host, subject), ["folders/INBOX"]);
}
