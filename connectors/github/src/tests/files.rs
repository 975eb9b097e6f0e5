//! Markdown files.

use super::*;

fn with_files() -> Rig {
    let mut rig = Rig::with_history(1);
    let mut fake = rig.fake();
    fake.write_file("README.md", format!("\u{feff}# App\r\n\r\n{}", "Long enough for several lines. ".repeat(9)));
    fake.write_file("docs/설치 안내/setup #1.MD", b"\xff\xfeH\0i\0");
    fake.write_file("docs/api/calls.markdown", "Calls");
    fake.write_file("docs/symlink.md", "../README.md");
    fake.write_file("src/main.rs", "fn main() {}");
    drop(fake);
    rig.configure("includeMarkdown", json!(true));
    rig
}

const IDS: [&str; 4] = ["1-1", "1:README.md", "1:docs/api/calls.markdown", "1:docs/설치 안내/setup #1.MD"];

#[test]
fn markdown_files_are_indexed_while_asked_for() {
    let mut rig = with_files();
    rig.refresh();
    assert_eq!(rig.ids(), IDS);
    assert!(rig.document(IDS[1]).text.starts_with("# App\n\nLong"));
    let file = rig.document(IDS[3]);
    assert_eq!(file.text, "Hi");
    assert_eq!(paths(&file.placement.scopes), ["acme/app/files/docs/설치 안내", "repositories/1/files/docs/설치 안내"]);
    assert!(file.url.unwrap().ends_with("%EB%82%B4/setup%20%231.MD"));
    assert_eq!(rig.reconcile().deleted + complete(rig.host.force()).deleted, 0);

    rig.configure("includeMarkdown", json!(false));
    assert_eq!(rig.refresh().deleted, 3);
}

#[test]
fn only_changed_files_are_fetched_and_removed_ones_go() {
    let mut rig = with_files();
    rig.refresh();
    let git_requests = |receipt: &Receipt| receipt.requests.iter().filter(|sent| sent.url.contains("/git/")).count();
    assert_eq!(git_requests(&rig.refresh()), 1);
    rig.fake().write_file("README.md", "Short");
    rig.fake().app().files.remove("docs/api/calls.markdown");
    let receipt = rig.refresh();
    assert_eq!((git_requests(&receipt), receipt.updated, receipt.deleted), (2, 1, 1));

    rig.fake().rename("acme/product");
    rig.refresh();
    assert_eq!(paths(&rig.document(IDS[1]).placement.former_scopes), ["acme/app/files"]);
}

#[test]
fn files_read_before_a_rate_limit_are_searchable_and_not_fetched_again() {
    let mut rig = with_files();
    let mut blobs = 0;
    rig.intercept(move |_, url| {
        blobs += u32::from(url.contains("/blobs/"));
        (blobs > 2).then(|| Ok(Response::new(429, "").with_header("retry-after", "9000")))
    });
    assert_eq!(rig.host.refresh().added, 2);
    rig.heal();
    assert_eq!(rig.refresh().delivered, 2);
}

#[test]
fn a_truncated_tree_is_walked_folder_by_folder() {
    let mut rig = with_files();
    rig.fake().tree_limit = 2;
    rig.refresh();
    assert_eq!(rig.ids(), IDS);
}

#[test]
fn a_repository_without_commits_is_no_failure() {
    let mut rig = Rig::with_history(1);
    rig.configure("includeMarkdown", json!(true));
    assert_eq!(rig.refresh().added, 1);
}

#[test]
fn a_file_over_the_cap_is_counted_at_every_refresh() {
    let mut rig = with_files();
    rig.configure("maxBytesPerFile", json!(100));
    for _ in 0..2 {
        assert_eq!(unread(&rig.host.refresh()), [("file-size", 1)]);
    }
    assert_eq!(rig.ids().len(), 3);
}
