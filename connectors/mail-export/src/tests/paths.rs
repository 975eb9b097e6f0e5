use super::*;

#[test]
fn adding_a_path_reads_nothing_else_and_removing_one_deletes_its_mail() {
    let disk = Disk::new();
    let mut host = disk.write("a.mbox", mbox_of(&["a"])).write("b.eml", message("b")).host_of(&["a.mbox"]);
    host.refresh();
    let receipt = host.set_config(disk.config(&["a.mbox", "b.eml"], json!({}))).refresh();
    assert_eq!((changes(&receipt), receipt.delivered), ((1, 0, 0), 1));
    assert_eq!(host.refresh().bytes_read, 0);
    let receipt = host.set_config(disk.config(&["b.eml"], json!({}))).refresh();
    assert!(receipt.complete());
    assert_eq!(titles(&host), ["b"]);
}

#[test]
fn a_missing_path_fails_alone_and_deletes_nothing() {
    let disk = Disk::new();
    disk.write("volume/a.mbox", mbox_of(&["a"])).write("b.mbox", mbox_of(&["b"]));
    let mut host = disk.host_of(&["volume", "b.mbox"]);
    host.refresh();
    disk.rename("volume", "away");
    disk.write("b.mbox", mbox_of(&["b", "c"]));
    for receipt in [host.refresh(), host.force()] {
        assert_eq!(failures(&receipt), ["missing"]);
        assert_eq!(titles(&host), ["a", "b", "c"]);
    }
    disk.rename("away", "volume");
    let receipt = host.refresh();
    assert!(receipt.complete() && changes(&receipt) == (0, 0, 0), "{receipt:?}");
}

#[test]
fn an_emptied_folder_keeps_its_mail_until_forced() {
    let disk = Disk::new();
    let mut host =
        disk.write("volume/a.mbox", mbox_of(&["a"])).write("volume/b.eml", message("b")).host_of(&["volume"]);
    host.refresh();
    let unmount = || {
        disk.rename("volume", "away");
        disk.write("volume/.DS_Store", "x");
    };
    unmount();
    for receipt in [host.refresh(), host.refresh()] {
        assert_eq!((failures(&receipt), receipt.deleted), (vec!["would-empty"; 2], 0));
    }
    disk.remove("volume");
    disk.rename("away", "volume");
    let receipt = host.refresh();
    assert!(receipt.complete() && receipt.delivered == 0, "{receipt:?}");

    unmount();
    assert_eq!(host.force().deleted, 2);
    assert!(host.refresh().complete());
}

#[test]
fn an_unmounted_volume_inside_another_path_is_not_gone() {
    let disk = Disk::new();
    disk.write("a.mbox", mbox_of(&["a"])).write("volume/b.mbox", mbox_of(&["b"]));
    let mut host = disk.host_of(&["", "volume"]);
    assert_eq!(host.refresh().delivered, 2);
    disk.remove("volume/b.mbox");
    assert_eq!(failures(&host.refresh()), ["would-empty"]);
}

#[test]
fn a_path_that_never_held_mail_says_so_each_time() {
    let disk = Disk::new();
    disk.write("notes/a.md", "# A").write("a.olm", "PK").write("photos.zip", zip(&[("a.jpg", "x")]));
    for (path, reason) in
        [("notes", "no-mail"), ("notes/a.md", "not-mail"), ("a.olm", "unsupported"), ("photos.zip", "no-mail")]
    {
        let mut host = disk.host_of(&[path]);
        for receipt in [host.refresh(), host.refresh()] {
            assert_eq!(failures(&receipt), [reason]);
        }
    }
}

#[test]
fn a_vanished_mbox_is_gone_but_a_damaged_or_emptied_one_is_not() {
    let disk = Disk::new();
    let mut host = disk.write("Inbox", mbox_of(&["a"])).write("b.mbox", mbox_of(&["b"])).indexed();
    disk.write("Inbox", [0; 100]);
    let receipt = host.refresh();
    assert_eq!((failures(&receipt), receipt.deleted), (vec!["not-mail"], 0));
    disk.remove("Inbox");
    assert_eq!(changes(&host.refresh()), (0, 0, 1));

    disk.write("b.mbox", "").write("c.mbox", mbox_of(&["c"]));
    assert_eq!(failures(&host.refresh()), ["would-empty"]);
    host.set_config(disk.config(&["b.mbox", "c.mbox"], json!({})));
    assert_eq!(failures(&host.refresh()), ["would-empty"]);
    assert_eq!(host.force().deleted, 1);
}

#[test]
fn cloud_placeholders_are_counted_and_delete_nothing() {
    let disk = Disk::new();
    disk.write("a.mbox", mbox_of(&["a"])).write("b.eml", message("b")).write("c.eml", message("c"));
    disk.write("box/cur/1:2,", message("d")).write("e.zip", zip(&[("e.mbox", &mbox_of(&["e"]))]));
    let mut hosts = [disk.host(), disk.host_of(&["a.mbox", "b.eml", "box", "e.zip"])];
    hosts.iter_mut().for_each(|host| assert!(host.refresh().complete()));
    for (name, placeholder) in
        [("a.mbox", ".a.mbox"), ("b.eml", ".b.eml"), ("box/cur/1:2,", "box/cur/.1:2,"), ("e.zip", ".e.zip")]
    {
        disk.remove(name);
        disk.write(&format!("{placeholder}.icloud"), "bplist00");
    }
    disk.write(".photo.jpg.icloud", "bplist00");
    // The placeholder of a file that `paths` names lies outside the grant, so that file is just missing.
    for (host, placeholders) in hosts.iter_mut().zip([4, 1]) {
        for receipt in [host.refresh(), host.refresh(), host.force(), host.force()] {
            assert_eq!((receipt.unread["placeholder"], receipt.deleted), (placeholders, 0));
            assert!(receipt.errors.len() as u64 == 4 - placeholders && receipt.orphaned.is_empty(), "{receipt:?}");
        }
    }
}

#[test]
fn a_size_limit_is_counted_and_deletes_nothing() {
    let disk = Disk::new();
    disk.write("a.mbox", mbox_of(&["a", "b"])).write("c.eml", message("c").repeat(3)).write("d.eml", message("d"));
    let mut host = disk.indexed();
    let receipt = host.set_config(disk.config(&[""], json!({ "maxBytesPerFile": 100 }))).refresh();
    assert_eq!((counts(&receipt.unread), receipt.deleted), (vec![("file-too-large", 2)], 0));
}

#[cfg(unix)]
#[test]
fn a_link_to_a_folder_is_counted_and_not_followed() {
    let disk = Disk::new();
    disk.write("a.mbox", mbox_of(&["a"]));
    std::os::unix::fs::symlink(disk.path(""), disk.path("loop")).unwrap();
    std::os::unix::fs::symlink(disk.path("a.mbox"), disk.path("alias.mbox")).unwrap();
    let mut host = disk.host();
    assert_eq!(counts(&host.refresh().ignored), [("link", 1)]);
    assert_eq!(scopes(&host, "a"), ["mailboxes/mail/a", "mailboxes/mail/alias"]);
}

#[test]
fn a_config_mistake_names_its_key() {
    for (config, key) in [
        (json!({ "paths": [] }), "paths"),
        (json!({ "paths": "a.mbox" }), "paths"),
        (json!({ "paths": ["/a", " "] }), "paths[1]"),
        (json!({ "paths": ["/a"], "maxMessageBytes": 0 }), "maxMessageBytes"),
    ] {
        assert_eq!(Host::<MailExport>::new(config).check().unwrap_err().key, key);
    }
}
