//! Thunderbird 153 wrote these files for an IMAP account. Between `before.msf` and `after.msf` one message was deleted,
//! one moved and three expunged on the server, and then a new one came.

use super::*;

const INBOX: &str = include_str!("INBOX");
const BEFORE: &str = include_str!("before.msf");
const AFTER: &str = include_str!("after.msf");
const LEFT: [&str; 4] = ["flagged", "kept", "new", "noid-kept"];

fn profile(summary: &str) -> Disk {
    let disk = Disk::new();
    disk.write("INBOX", INBOX).write("INBOX.msf", summary);
    disk
}

#[test]
fn mail_that_only_the_summary_lacks_is_deleted() {
    let disk = profile(BEFORE);
    let mut host = disk.write("INBOX", &INBOX[..INBOX.rfind("From - ").unwrap()]).indexed();
    assert_eq!(host.documents().len(), 8);
    disk.write("INBOX", INBOX).write("INBOX.msf", AFTER);
    for receipt in [host.refresh(), host.refresh()] {
        assert_eq!((receipt.complete(), counts(&receipt.ignored)), (true, vec![("deleted", 5)]));
    }
    assert_eq!(titles(&host), LEFT);
    assert_eq!(host.refresh().bytes_read, 0);
    assert_eq!(host.set_config(disk.config(&[""], json!({ "includeDeleted": true }))).refresh().added, 5);
}

#[test]
fn a_change_counts_once_it_is_written_whole() {
    let change = "@$${B{@\n{1:^80 {(k^96:c)(s=9)} -\n  [-7]}[1:^9F(^A1=3)]\n";
    let disk = profile(&format!("{AFTER}{change}"));
    let mut host = disk.indexed();
    assert_eq!(titles(&host), LEFT);
    disk.write("INBOX.msf", format!("{AFTER}{change}@$$}}B}}@\n"));
    assert_eq!(changes(&host.refresh()), (0, 0, 1));
    assert_eq!(titles(&host), LEFT[1..]);
}

#[test]
fn a_summary_that_is_cut_off_or_out_of_date_hides_no_mail_that_it_knew() {
    let disk = profile("");
    for length in (0..AFTER.len()).step_by(7) {
        let titles = titles(&disk.write("INBOX.msf", &AFTER[..length]).indexed());
        assert!(["flagged", "kept", "noid-kept"].iter().all(|title| titles.contains(&title.to_string())), "{length}");
    }
    disk.write("INBOX.msf", AFTER).write("INBOX", INBOX.replace("X-Mozilla-Status: ", "X-Mozilla-Status:  "));
    assert_eq!(titles(&disk.indexed()), ["flagged", "kept", "new"], "by their Message-ID");
}

#[test]
fn the_trash_is_known_under_any_name() {
    let disk = profile(AFTER);
    let trashed = with_header("Message-ID: <deleted(x)$@example.org>", "deleted");
    let mut host = disk.write("Rubbish", mbox([trashed])).write("Rubbish.msf", include_str!("trash.msf")).host();
    assert_eq!(counts(&host.refresh().ignored), [("deleted", 5), ("trash", 1)]);
}
