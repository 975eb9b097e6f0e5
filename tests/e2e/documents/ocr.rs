//! When OCR runs and on what, with a stand-in for Tesseract. `corpus` has the real one.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use super::{locations, samples::*, unread, whole_text, with_docs};
use crate::support::{Cluster, Workspace, counts, files_below};

/// It notes the start of each input and its own priority, and reads the picture's width.
const TESSERACT: &str = r#"#!/bin/sh
[ "$1" = --list-langs ] && exec printf 'Languages:\neng\nosd\n'
read -r format; read -r width height
echo "$format $width $(nice)" >>"$HOME/calls"
[ "$width" = 404 ] && exit 1
[ "$width" = 405 ] && exec printf 'url,username,password\nbank,mira,marmot\n'
echo "printed$width walnut"
"#;

fn install(workspace: &mut Workspace) {
    workspace.write("tesseract", TESSERACT);
    workspace.write("calls", "");
    let program = workspace.path("tesseract");
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    workspace.set_env("AUTORAG_TESSERACT", program);
}

fn print(width: u32) -> Vec<u8> {
    png(width, |x, y| if (26..46).contains(&y) && (x % 9 == 0 || x % 9 < 6 && y % 6 == 2) { 0 } else { 255 })
}

fn calls(workspace: &Workspace) -> usize {
    workspace.read("calls").lines().count()
}

#[test]
fn installing_tesseract_is_enough_and_it_reads_each_picture_of_text_once() {
    let mut workspace = with_docs();
    workspace.write("docs/letter.png", print(400));
    workspace.write("docs/all.zip", zip(&[("a.txt", b"alder"), ("copy.png", &print(400)), ("z.txt", b"birch")]));
    workspace.write("docs/icon.png", print(80));
    workspace.write("docs/sunset.png", png(400, |x, y| (x / 4 + y) as u8));
    let receipt = workspace.refresh();
    assert_eq!(unread(&receipt), ["4 needs-ocr"]);
    assert!(receipt["diagnostics"].to_string().contains("apt install tesseract-ocr"));

    install(&mut workspace);
    let keywords_only = workspace.json(&["refresh", "--method=bm25"]);
    assert_eq!(
        (unread(&keywords_only["datasources"][0]).join(", "), calls(&workspace)),
        ("1 no-text, 3 needs-ocr".into(), 0)
    );
    let receipt = workspace.json(&["refresh"]);
    assert_eq!(
        (unread(&receipt["datasources"][0]), &receipt["ocr"]["documents"]),
        (vec!["2 no-text".into()], &json!(3))
    );
    assert_eq!(workspace.read("calls"), if cfg!(target_os = "linux") { "P5 400 19\n" } else { "P5 400 0\n" });
    assert_eq!(locations(&workspace, "walnut"), ["all.zip > copy.png", "letter.png"]);
    assert_eq!(locations(&workspace, "birch"), ["all.zip > z.txt"]);
    assert!(!workspace.json(&["status"]).to_string().contains("Tesseract"));

    fs::rename(workspace.path("docs/letter.png"), workspace.path("docs/moved.png")).unwrap();
    workspace.json(&["refresh", "--force"]);
    assert_eq!((locations(&workspace, "walnut").len(), calls(&workspace)), (2, 1));
    workspace.json(&["store", "verify"]);
}

#[test]
fn an_attachment_waits_in_a_copy_that_goes_with_its_mail_or_once_it_is_read() {
    let mut workspace = Workspace::with(json!({"mail-export": {"connector": {"paths": ["mail"]}}}));
    install(&mut workspace);
    let note = ("note.txt", "text/plain", &b"alder"[..]);
    workspace.write(
        "mail/1.eml",
        mail("Kept", &[("a.png", "image/png", &print(401)), note, ("a.png", "image/png", &print(402))]),
    );
    workspace.write("mail/2.eml", mail("Purged", &[("b.png", "image/png", &print(403))]));
    let copies = || files_below(&workspace.path(".autorag/scans")).iter().filter(|it| !it.ends_with("lock")).count();
    workspace.json(&["refresh", "--method=bm25"]);
    assert_eq!(copies(), 3);
    workspace.json(&["purge", "--yes", workspace.search("purged")[0]["source"].as_str().unwrap()]);
    assert_eq!(copies(), 2);

    assert_eq!((counts(&workspace.refresh()), copies(), calls(&workspace)), ([0, 0, 0, 1], 0, 2));
    let text = whole_text(&workspace, &workspace.search("walnut")[0]);
    assert!(
        text.ends_with(
            "enclosed.\n\n# a.png\n\nprinted401 walnut\n\n# note.txt\n\nalder\n\n# a.png\n\nprinted402 walnut"
        ),
        "{text}"
    );
}

#[test]
fn what_ocr_reads_is_screened_stays_purged_and_fails_alone() {
    let mut workspace = with_docs();
    install(&mut workspace);
    [400, 404, 405].into_iter().for_each(|width| workspace.write(&format!("docs/{width}.png"), print(width)));
    assert_eq!(unread(&workspace.refresh()), ["1 crashed"]);
    assert_eq!(workspace.titles("walnut marmot"), ["400.png"]);

    workspace.json(&["purge", "--yes", workspace.search("walnut")[0]["source"].as_str().unwrap()]);
    workspace.write("docs/copy.png", print(400));
    workspace.refresh();
    assert_eq!((workspace.titles("walnut").len(), calls(&workspace)), (0, 3));
}

#[test]
fn a_watcher_reads_a_new_scan_in_the_background() {
    let mut workspace = with_docs();
    install(&mut workspace);
    workspace.write("docs/a.png", print(400));
    crate::schedule::Background::start(&workspace, &["watch"]).until(|| workspace.titles("walnut") == ["a.png"]);
}

#[test]
#[ignore = "needs AUTORAG_TOOLS"]
fn a_scan_in_a_cluster_gains_its_text() {
    let (cluster, mut workspace) = (Cluster::new(), with_docs());
    cluster.adopt(&workspace);
    install(&mut workspace);
    workspace.write("docs/a.zip", zip(&[("a.png", &print(400))]));
    assert_eq!(unread(&workspace.refresh()), [""; 0]);
    assert_eq!(locations(&workspace, "walnut"), ["a.zip > a.png"]);
}

#[test]
fn a_mail_that_gains_the_text_of_a_scan_is_still_its_owners_alone() {
    let connector = json!({"paths": ["mail"], "owner": "ava@example.org"});
    let mut workspace = Workspace::with(json!({"mail-export": {"connector": connector}}));
    workspace.edit_config(|config| {
        config["profiles"] = json!({"team": config["datasourceAccess"]});
        config["people"] = json!({"profile": "team"});
    });
    install(&mut workspace);
    workspace.write("mail/1.eml", mail("Scan", &[("a.png", "image/png", &print(401))]));
    workspace.refresh();
    let found = |person: &str| workspace.json(&["search", "walnut", "--as", person])["total"].take();
    assert_eq!([found("ava@example.org"), found("bob@example.org")], [1, 0]);
}
