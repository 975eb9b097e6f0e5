use std::time::Duration;

use super::*;

#[test]
fn the_folders_share_the_days_bytes_and_new_mail_goes_first() {
    let (mut host, server) = start(GMAIL, json!({"megabytesPerDay": 1}));
    let append = |folder: &str, subject: &str| server.borrow_mut().append(folder, subject).raw += &padding();
    server.borrow_mut().create("Work", "");
    (0..120).for_each(|number| append("INBOX", &format!("m{number}")));
    server.borrow_mut().folder("Work").last_uid = 1000;
    (120..150).for_each(|number| append("Work", &format!("m{number}")));
    let first = host.set_now(hour(0)).refresh();
    assert!((42..=45).contains(&first.added), "nine tenths of a megabyte, not {}", first.added);
    assert_eq!(first.unread, [("daily-bytes".into(), 150 - first.added as u64)].into());
    assert_eq!(first.time_left[0], Duration::from_secs(2 * 86_400));
    assert!(titles(&host).contains(&"m119".into()));

    assert_eq!(host.set_now(hour(23)).force().delivered, 0);
    append("Work", "new");
    server.borrow_mut().change("INBOX", "m119").labels = "Private";
    assert_eq!(host.refresh().added, 1);
    assert!(titles(&host).contains(&"new".into()) && scopes(&host, "m119").contains(&"labels/Private".into()));

    let days = (1..).find(|day| host.set_now(hour(25 * day + 23)).refresh().complete());
    assert_eq!((days, host.documents().len()), (Some(4), 151));
}

#[test]
fn only_gmail_has_a_limit_by_default() {
    for (capabilities, expected) in [(GMAIL, 1), (&[], 0)] {
        let (mut host, server) = start(capabilities, json!({}));
        server.borrow_mut().append("INBOX", "a");
        assert_eq!(sent(&whole(host.refresh()), "RFC822.SIZE"), expected);
    }
}

#[test]
fn new_mail_of_any_folder_goes_before_a_first_syncs_backlog() {
    let (mut host, server) = start(&["CONDSTORE"], json!({"wholeFolders": true}));
    server.borrow_mut().create("Work", "");
    for folder in ["INBOX", "Work"] {
        (0..1100).for_each(|number| _ = server.borrow_mut().append(folder, &format!("{folder}{number}")));
    }
    let (mut receipt, mut news) = (host.set_now(hour(0)).set_interval(Duration::ZERO).refresh(), 0);
    while !receipt.paused.is_empty() {
        assert!(receipt.unread.is_empty() && receipt.delivered <= 602 && news < 10);
        news += 1;
        let subjects = ["INBOX", "Work"].map(|folder| (folder, format!("new in {folder} {news}")));
        subjects.iter().for_each(|(folder, subject)| _ = server.borrow_mut().append(folder, subject));
        receipt = host.refresh();
        assert!(subjects.iter().all(|(_, subject)| titles(&host).contains(subject)));
    }
    assert!(whole(receipt).deleted == 0 && news >= 3);
    assert_eq!(host.documents().len(), 2200 + 2 * news);
}
