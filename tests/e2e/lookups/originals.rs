use std::fs;

use super::*;
use crate::support::Serving;

fn printed(workspace: &Workspace, source: &str, flags: &[&str]) -> String {
    workspace.run(&[&["open", source, "--output", "-"], flags].concat()).expect_code(0).stdout
}

fn refusal(workspace: &Workspace, source: &str, flags: &[&str]) -> String {
    let output = workspace.run(&[&["open", source, "--output", "-"], flags].concat()).expect_code(1);
    assert_eq!(output.stdout, "");
    output.stderr
}

#[test]
fn a_mail_and_its_attachment_are_found_again_wherever_they_have_gone() {
    let workspace = household(None);
    let (offer, party) = (source(&workspace, "has:attachment"), source(&workspace, "cake"));
    let eml = printed(&workspace, &offer, &[]);
    assert!(eml.starts_with("Message-ID: <offer@") && eml.ends_with("slate,900\n--b--\n") && !eml.contains("Builders"));
    assert_eq!(printed(&workspace, &offer, &["--attachment", "Roof Offer.csv"]), "slate,900");
    assert!(workspace.run(&["open", &offer, "--attachment", "other.csv"]).expect_code(2).stderr.contains("has none"));

    // The mbox is compacted, and then the mail moves to a Maildir.
    let inbox = workspace.read("home/Inbox.mbox");
    let (rest, original) = (&inbox[inbox.rfind("From a@").unwrap()..], printed(&workspace, &party, &[]));
    workspace.write("home/Inbox.mbox", rest);
    assert_eq!(printed(&workspace, &party, &[]), original);
    workspace.write("home/Inbox.mbox", rest.replace("cake", "pies"));
    workspace.write("home/Archive/cur/1:2,S", &original);
    assert_eq!(printed(&workspace, &party, &[]), original);

    fs::remove_dir_all(workspace.path("home/Archive")).unwrap();
    assert!(refusal(&workspace, &party, &[]).contains("no longer has it"));
    assert!(workspace.json(&["get", &party])["content"].as_str().unwrap().contains("cake"));
}

#[test]
fn a_file_opens_where_it_lies_unless_it_has_become_another() {
    let workspace = Workspace::with(json!({"files": {"connector": {"paths": ["papers"]}}}));
    workspace.write("papers/lease.txt", "The lease ends in May.");
    workspace.write("papers/photo.png", [&b"\x89PNG\r\n\x1a\n"[..], &[7; 2000]].concat());
    workspace.write("papers/old/mail.mbox", mail("found", "2 Mar 2026", AVA, "Heron", "", "In a folder of papers."));
    workspace.refresh();
    let lease = source(&workspace, "lease");
    assert!(workspace.json(&["open", &lease])["original"].as_str().unwrap().ends_with("/papers/lease.txt"));
    workspace.json(&["open", &source(&workspace, "type:png"), "--output", "copy.png"]);
    assert_eq!(fs::read(workspace.path("copy.png")).unwrap(), fs::read(workspace.path("papers/photo.png")).unwrap());
    assert!(workspace.run(&["open", &lease, "--output", "copy.png"]).expect_code(2).stderr.contains("exists"));

    let saved = workspace.json(&["open", &source(&workspace, "heron")])["original"].take();
    let saved = std::path::Path::new(saved.as_str().unwrap());
    assert!(saved.ends_with("Heron.eml") && fs::read_to_string(saved).unwrap().contains("In a folder"), "{saved:?}");
    fs::remove_dir_all(saved.parent().unwrap()).unwrap();

    workspace.write("papers/lease.txt", "The rent rises in June.");
    assert!(refusal(&workspace, &lease, &[]).contains("has changed"));
    workspace.refresh();
    assert_eq!(printed(&workspace, &lease, &[]), "The rent rises in June.");
}

#[test]
fn a_file_or_note_opens_after_it_or_its_whole_folder_has_moved() {
    for (skill, key, list) in [("files", "paths", true), ("obsidian", "vaultPath", false)] {
        let connector = |folder: &str| json!({key: if list { json!([folder]) } else { json!(folder) }});
        let workspace = Workspace::with(json!({skill: {"connector": connector("here")}}));
        workspace.write("here/new/lease.md", "The lease ends in May.");
        workspace.refresh();
        for (from, to, root) in [("here/new", "here/filed", "here"), ("here", "there", "there")] {
            fs::rename(workspace.path(from), workspace.path(to)).unwrap();
            workspace.edit_config(|config| config["datasources"][skill]["connector"] = connector(root));
            workspace.refresh();
            assert_eq!(
                printed(&workspace, &source(&workspace, "lease"), &[]),
                "The lease ends in May.",
                "{skill} {to}"
            );
        }
    }
}

#[test]
fn a_profile_gets_no_original_that_is_denied_or_holds_a_secret() {
    let workspace = household(None);
    let key = format!("ghp_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6");
    workspace.write("vault/Deploy.md", format!("Deploy with {key} for now."));
    workspace.write("vault/Login.md", format!("Log in as usual. <!-- {key} -->"));
    workspace.write("home/Key.mbox", mail("key", "2 May 2026", AVA, "Heron", &format!("X-Token: {key}"), "Plain."));
    workspace.refresh();
    let guest = ["--profile", "guest"];
    assert!(refusal(&workspace, &source(&workspace, "dear"), &guest).contains("no document"));
    for query in ["deploy", "usual", "heron"] {
        assert!(refusal(&workspace, &source(&workspace, query), &guest).contains("only the operator"), "{query}");
        assert!(printed(&workspace, &source(&workspace, query), &[]).contains(&key));
    }
    assert!(printed(&workspace, &source(&workspace, "gutters"), &guest).contains("created: 2024"));
}

#[test]
fn over_http_an_original_is_a_download_that_cannot_run() {
    let workspace = household(None);
    let page = "<script>alert('heron')</script><p>Heron</p>";
    let headers = "Content-Type: multipart/mixed; boundary=b";
    let part = "Content-Type: text/html\nContent-Disposition: attachment; filename=\"../é.html\"";
    workspace.write(
        "home/Page.mbox",
        mail("page", "2 May 2026", AVA, "Page", headers, &format!("--b\n{part}\n\n{page}\n--b--")),
    );
    workspace.refresh();
    let (token, serving) = (workspace.token("guest", Some("guest")), Serving::start(&workspace));
    let reply =
        serving.get(&format!("/v1/original?source={}&attachment=../%C3%A9.html", source(&workspace, "heron")), &token);
    assert_eq!((reply.status, &*reply.body), (200, page));
    assert_eq!(reply.header("content-type"), Some("application/octet-stream"));
    assert_eq!(reply.header("content-disposition"), Some("attachment; filename*=UTF-8''%5F%C3%A9%2E%68%74%6D%6C"));
    assert_eq!(reply.header("x-content-type-options"), Some("nosniff"));
    serving.get(&format!("/v1/original?source={}", source(&workspace, "dear")), &token).expect(404);
}
