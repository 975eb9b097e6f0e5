//! `exportPath`.

use std::{fs, path::Path};

use autorag_archive::testing::zip;
use serde_json::json;
use tempfile::TempDir;

use super::*;

const EXPORT: &str = "Export-5e1f0c3a-9b7d-4c21-8a64-0d2f7b9e1c55";

/// Files in which `<1>` stands for that id without dashes.
fn files(files: &[(&str, &str)]) -> Vec<(String, Vec<u8>)> {
    let fill =
        |text: &str| (1..10).fold(text.to_owned(), |text, n| text.replace(&format!("<{n}>"), &id(n).replace('-', "")));
    files.iter().map(|(path, text)| (fill(path), fill(text).into_bytes())).collect()
}

fn sample() -> Vec<(String, Vec<u8>)> {
    files(&[
        (
            "Handbook <1>.md",
            "# Handbook\n\nSee [Leave](Handbook%20<1>/Leave%20(and%20mo%20<2>.md) (soon).\n\n![Handbook%20<1>/old%20map.png](Handbook%20<1>/old%20map.png)",
        ),
        (
            "Handbook <1>/Leave (and mo <2>.md",
            "\u{feff}# Leave (and more)\r\n\r\n<aside>\r\n25 days\r\n</aside>\r\n[Law](https://example.com/a%20b)",
        ),
        ("Handbook <1>/Leave (and mo/육아 <3>.md", "# 육아\n\n```\nf[0](a/b)\n```"),
        ("Handbook <1>/Tasks <4>.csv", "\u{feff}Name,Status\nShip,Done\n"),
        ("Handbook <1>/Tasks <4>_all.csv", "\u{feff}Name,Status,Notes\nShip,Done,\nNo page,Open,\"two\nlines\"\n"),
        ("Handbook <1>/Tasks <4>/Ship <5>.md", "# Ship\n\nStatus: Done\nSee: Handbook (../../Handbook%20<1>.md)"),
        ("Handbook <1>/map.png", ""),
        ("index.html", ""),
    ])
}

fn write(folder: &Path, files: impl IntoIterator<Item = (impl AsRef<Path>, Vec<u8>)>) {
    for (path, content) in files {
        fs::create_dir_all(folder.join(&path).parent().unwrap()).unwrap();
        fs::write(folder.join(path), content).unwrap();
    }
}

fn under(folder: &str, files: &[(String, Vec<u8>)]) -> Vec<(String, Vec<u8>)> {
    files.iter().map(|(path, content)| (format!("{folder}/{path}"), content.clone())).collect()
}

fn synced(files: Vec<(String, Vec<u8>)>) -> (Host<Notion>, TempDir) {
    let folder = TempDir::new().unwrap();
    write(folder.path(), files);
    let mut host = Host::new(json!({"exportPath": folder.path()}));
    let receipt = host.refresh();
    assert!(receipt.complete(), "{receipt:?}");
    (host, folder)
}

fn contents(host: &Host<Notion>) -> Vec<Document> {
    host.documents().into_iter().map(|document| document.version("")).collect()
}

#[test]
fn pages_have_whole_titles_and_no_paths_and_each_row_is_indexed_once() {
    let (host, _folder) = synced(sample());
    let read: Vec<_> = host.documents().into_iter().map(|document| [document.title, document.text]).collect();
    let expected = [
        ["Handbook", "See Leave (soon).\n\nold map.png"],
        ["Leave (and more)", "25 days\n\n[Law](https://example.com/a%20b)"],
        ["육아", "```\nf[0](a/b)\n```"],
        ["Tasks", "Name, Status, Notes\n\nName: No page\nStatus: Open\nNotes: two\nlines"],
        ["Ship", "Status: Done\nSee: Handbook"],
    ];
    assert_eq!(read, expected);
    assert_eq!(scopes(&host, 3), ["pages/1", "pages/2", "pages/3", "pages/Handbook/Leave (and more)/육아"]);
    assert_eq!(scopes(&host, 5), ["databases/4", "pages/1", "pages/5", "pages/Handbook/Tasks/Ship"]);
    assert_eq!(document(&host, 1).url.unwrap(), "https://www.notion.so/00000001000040008000000000000001");
}

#[test]
fn every_way_of_packing_gives_the_same_documents() {
    let expected = contents(&synced(sample()).0);
    let mut all = sample();
    all.extend(files(&[("Handbook <1>/backup.zip", "")]));
    all.last_mut().unwrap().1 = zip(files(&[("Attached <9>.md", "# Attached")]));
    let part = |number: usize, files| (format!("{EXPORT}-Part-{number}.zip"), zip(under(EXPORT, files)));
    let parts = vec![part(1, &all[..2]), part(2, &all[2..6]), part(3, &all[6..])];
    let download = |content| vec![("download.zip".to_owned(), content)];
    for packed in [download(zip(parts.clone())), parts, download(zip(under("copy/notes", &all))), under(EXPORT, &all)] {
        assert_eq!(contents(&synced(packed).0), expected);
    }
}

#[test]
fn teamspaces_and_folders_without_ids_find_their_pages() {
    let (host, _folder) = synced(files(&[
        ("Private/Plan <1>.md", "# Plan"),
        ("Private/Plan <2>.md", "# Plan"),
        ("Private/Plan/First <3>.md", "# First"),
        ("Private/Plan 0000-0002/Second <4>.md", "# Second"),
        ("Team/Etc. <5>.md", "# Etc."),
        ("Team/Etc/Third <6>.md", "no heading"),
    ]));
    assert_eq!(scopes(&host, 3), ["pages/1", "pages/3", "pages/Private/Plan/First"]);
    assert_eq!(scopes(&host, 4), ["pages/2", "pages/4", "pages/Private/Plan/Second"]);
    assert_eq!(scopes(&host, 6), ["pages/5", "pages/6", "pages/Team/Etc./Third"]);
}

#[test]
fn html_gives_its_title_properties_and_body() {
    let html = "<html><head><title>Q&amp;A</title><style>p{}</style></head><body><article><header>\
        <div class=\"page-header-icon\">📌</div><h1 class=\"page-title\">Q&amp;A</h1><table class=\"properties\"><tr>\
        <th>Tags</th><td><span class=\"selected-value\">api</span><span class=\"selected-value\">ops</span></td></tr>\
        </table></header><div class=\"page-body\"><h1>Why</h1><p>Because</p></div></article></body></html>";
    let page = document(&synced(files(&[("Q&A <1>.html", html)])).0, 1);
    assert_eq!((page.title.as_str(), page.text.as_str()), ("Q&A", "Tags | api ops\n\n# Why\n\nBecause"));
}

#[test]
fn an_equation_in_html_is_its_tex_once() {
    let html = r#"<h1 class="page-title">Math</h1><p>If <span class="katex"><span class="katex-mathml"><math><mi>x</mi>
        <annotation encoding="application/x-tex">x &lt; \pi</annotation></math></span><span class="katex-html"><span
        class="mord">x</span></span></span> then <span class="katex">cut off"#;
    assert_eq!(document(&synced(files(&[("Math <1>.html", html)])).0, 1).text, r"If x < \pi then cut off");
}

#[test]
fn a_newer_shorter_export_updates_and_deletes_nothing() {
    let (mut host, folder) = synced(vec![("1.zip".into(), zip(sample()))]);
    write(folder.path(), [("2.zip", zip(files(&[("Time off <2>.md", "# Time off\n\n30 days")])))]);
    let both = (host.refresh(), contents(&host));
    assert_eq!((both.0.complete(), both.0.delivered), (true, 1));
    assert_eq!(scopes(&host, 3), ["pages/1", "pages/2", "pages/3", "pages/Handbook/Time off/육아"]);
    assert_eq!(former_scopes(&host, 3), ["pages/Handbook/Leave (and more)/육아"]);
    host.set_config(json!({"exportPath": [folder.path().join("2.zip")]}));
    assert!(host.refresh().complete() && host.force().complete());
    assert_eq!(contents(&host), both.1);
}

#[test]
fn an_unchanged_export_is_not_read_again() {
    let (mut host, _folder) = synced(sample());
    let receipt = host.refresh();
    assert_eq!((receipt.complete(), receipt.bytes_read, receipt.delivered), (true, 0, 0));
    assert_eq!(host.reconcile().delivered, 0);
}

#[test]
fn a_bad_export_or_file_is_named_every_time_and_stops_no_other() {
    let (mut host, folder) = synced(vec![("good.zip".into(), zip(sample()))]);
    let path = |name: &str| folder.path().join(name);
    let binary = files(&[("Broken <8>.md", "\0\0"), ("Fine <9>.md", "# Fine")]);
    let cut = zip(sample())[..300].to_vec();
    write(folder.path(), [("cut.zip", cut), ("photos.zip", zip([("a.png", "")])), ("mixed.zip", zip(binary))]);
    for (name, reason) in [("absent.zip", "export-missing"), ("cut.zip", "bad-zip"), ("photos.zip", "not-an-export")] {
        let receipt = host.set_config(json!({"exportPath": path(name)})).force();
        assert_eq!((receipt.errors[0].reason.as_deref(), receipt.deleted), (Some(reason), 0));
    }
    host.set_config(json!({"exportPath": (["absent.zip", "cut.zip", "mixed.zip"].map(path))}));
    for _ in 0..2 {
        assert_eq!(counts(&host.refresh().unread), [("bad-zip", 1), ("export-missing", 1), ("not-text", 1)]);
    }
    assert_eq!(document(&host, 9).title, "Fine");
}

#[test]
fn a_crash_at_any_checkpoint_is_resumed() {
    let page = |n: u32| (format!("P {}.md", id(n).replace('-', "")), format!("# Page {n}").into_bytes());
    let (whole, folder) = synced(vec![("a.zip".into(), zip((10..460).map(page).chain(sample())))]);
    for crash in 1..=3 {
        let mut host = Host::<Notion>::new(json!({"exportPath": folder.path()}));
        assert!(host.crash_after_checkpoint(crash).is_none());
        assert!(host.refresh().complete());
        assert_eq!(host.documents(), whole.documents());
    }
}

#[test]
fn a_table_that_a_spreadsheet_has_saved_reads_the_same() {
    for table in ["Name;Note\r\nShip;soon\r\n", "Name\tNote\nShip\tsoon", "Name,Note,\nShip\0,soon,\n,,\n"] {
        let (host, _folder) = synced(files(&[("Tasks <4>.csv", table)]));
        assert_eq!(document(&host, 4).text, "Name, Note\n\nName: Ship\nNote: soon");
    }
}

#[test]
fn a_table_in_a_legacy_encoding_is_read() {
    let mut table = files(&[("Tasks <4>.csv", "Name\n한글 회의")]);
    let (mut host, folder) = synced(table.clone());
    table[0].1 = b"Name\n\xC7\xD1\xB1\xDB \xC8\xB8\xC0\xC7 \xBF\xB9\xBB\xEA\xBE\xC8 \xB0\xCB\xC5\xE4".to_vec();
    write(folder.path(), table);
    assert!(host.refresh().complete());
    assert_eq!(document(&host, 4).text, "Name\n\nName: 한글 회의 예산안 검토");
}

#[test]
fn a_row_is_not_left_out_for_the_page_of_another_with_its_title() {
    let (host, _folder) = synced(files(&[
        ("Tasks <4>_all.csv", "Name,Notes\nCall,roof\nCall,boiler\nShip,soon"),
        ("Tasks <4>/Call <5>.md", "# Call\n\nNotes: roof"),
        ("Tasks <4>/Ship <6>.md", "# Ship\n\nNotes: soon"),
        ("Tasks <7>_all.csv", "Name,Notes\nShip,never\nPay,now"),
        ("Tasks <7>/Pay <8>.md", "# Pay\n\nNotes: now"),
    ]));
    assert_eq!(document(&host, 4).text, "Name, Notes\n\nName: Call\nNotes: roof\n\nName: Call\nNotes: boiler");
    assert_eq!(document(&host, 7).text, "Name, Notes\n\nName: Ship\nNotes: never");
}

#[test]
fn the_newer_of_two_unpacked_tables_counts() {
    let folder = TempDir::new().unwrap();
    let tables = files(&[("new/Tasks <4>_all.csv", "Name\nNew"), ("old/Tasks <4>_all.csv", "Name\nOld")]);
    write(folder.path(), tables.clone());
    let old = fs::File::options().write(true).open(folder.path().join(&tables[1].0)).unwrap();
    old.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000)).unwrap();
    let mut host = Host::<Notion>::new(json!({"exportPath": folder.path()}));
    assert!(host.refresh().complete());
    assert_eq!(document(&host, 4).text, "Name\n\nName: New");
}
