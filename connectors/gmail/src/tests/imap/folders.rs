use super::*;

#[test]
fn the_config_selects_folders_and_junk_is_counted() {
    let (mut host, server) = start(&[], json!({}));
    let odd = r#"R&-D "x" \ y"#;
    let folders =
        [("Old", "\\Trash"), ("Old/2019", ""), ("Bin", ""), ("Junk", ""), ("Work", ""), ("Work/Acme", ""), (odd, "")];
    for (name, attributes) in folders.into_iter().chain([("INBOX", ""), ("Workshop", "")]) {
        server.borrow_mut().create(name, attributes);
        server.borrow_mut().append(name, name);
    }
    server.borrow_mut().create("Shared", "\\Noselect");
    server.borrow_mut().create("Ghost", "\\NonExistent");
    assert_eq!(whole(host.refresh()).ignored, [("spam".into(), 1), ("trash".into(), 2)].into());
    assert_eq!(scopes(&host, odd), [r#"folders/R&D "x" \ y"#]);
    for (settings, expected, downloads) in [
        (json!({}), &["Bin", "INBOX", odd, "Work", "Work/Acme", "Workshop"][..], 0),
        (json!({"excludeFolders": ["Work", "Bin"], "includeSpam": true}), &["INBOX", "Junk", odd, "Workshop"], 1),
        (json!({"folders": ["inbox", "Work", "Old"]}), &["INBOX", "Old", "Work"], 2),
        (json!({"folder": "Work/*"}), &["Work", "Work/Acme"], 1),
    ] {
        assert_eq!(whole(host.set_config(config(settings)).refresh()).delivered, downloads);
        assert_eq!(titles(&host), expected);
    }
    assert_eq!(failure(&host.set_config(config(json!({"excludeFolders": ["Wrok"]}))).refresh()), "no-excluded-folder");
}

#[test]
fn a_renamed_folder_keeps_its_old_name_as_a_former_scope() {
    let (mut host, server) = start(&[], json!({}));
    for name in ["Private", "Dropped"] {
        server.borrow_mut().create(name, "");
        server.borrow_mut().append(name, name);
    }
    whole(host.refresh());
    server.borrow_mut().folders.remove("Dropped");
    for (from, to) in [("Private", "Misc"), ("Misc", "Other")] {
        let folder = server.borrow_mut().folders.remove(from).unwrap();
        server.borrow_mut().folders.insert(to.into(), folder);
        whole(host.refresh());
    }
    assert_eq!(titles(&host), ["Private"]);
    assert_eq!(scopes(&host, "Private"), ["folders/Other"]);
    assert_eq!(joined(&find(&host, "Private").placement.former_scopes), ["folders/Misc", "folders/Private"]);
}

#[test]
fn a_missing_folder_of_the_config_fails_alone_and_keeps_its_mail() {
    let (mut host, server) = start(&[], json!({"folders": ["INBOX", "Work"]}));
    server.borrow_mut().create("Work", "");
    server.borrow_mut().append("Work", "a");
    whole(host.refresh());
    server.borrow_mut().folders.remove("Work");
    server.borrow_mut().append("INBOX", "b");
    assert_eq!(failure(&host.refresh()), "no-folder");
    assert_eq!(titles(&host), ["a", "b"]);
    whole(host.set_config(config(json!({"folders": ["INBOX"]}))).refresh());
    assert_eq!(titles(&host), ["b"]);
}

#[test]
fn a_server_that_lost_its_storage_deletes_nothing() {
    let (mut host, server) = start(&[], json!({}));
    server.borrow_mut().create("Work", "");
    ["INBOX", "Work"].iter().for_each(|name| _ = server.borrow_mut().append(name, name));
    whole(host.refresh());
    let storage = std::mem::take(&mut server.borrow_mut().folders);
    server.borrow_mut().create("INBOX", "");
    for _ in 0..2 {
        let receipt = host.refresh();
        assert_eq!((failure(&receipt), receipt.orphaned.len()), ("would-empty", 1));
    }
    server.borrow_mut().folders = storage;
    whole(host.refresh());
    assert_eq!(titles(&host), ["INBOX", "Work"]);
}

#[test]
fn a_renamed_folder_is_followed_even_if_its_old_name_is_taken_again() {
    let (mut host, server) = start(&[], json!({}));
    server.borrow_mut().create("Private", "");
    server.borrow_mut().append("Private", "old");
    whole(host.refresh());
    let folder = server.borrow_mut().folders.remove("Private").unwrap();
    server.borrow_mut().folders.insert("2025".into(), folder);
    server.borrow_mut().create("Private", "");
    server.borrow_mut().append("Private", "new");
    whole(host.refresh());
    assert_eq!(joined(&find(&host, "old").placement.former_scopes), ["folders/Private"]);
}
