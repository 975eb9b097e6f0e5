use std::fs;

use autorag_sdk::Timestamp;
use serde_json::json;
use tempfile::TempDir;

use super::{testing::*, *};

const LIMIT: u64 = 1 << 24;

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn open(name: &str, content: &[u8]) -> (Result<Archive>, TempDir) {
    let folder = folder(&[(name, content)]);
    (Archive::open(folder.path().join(name).to_str().unwrap()), folder)
}

fn paths(entries: &[Entry]) -> Vec<&str> {
    entries.iter().map(|entry| entry.path.as_str()).collect()
}

#[test]
fn a_zip_and_its_unpacked_folder_look_alike() {
    let files: [(&str, &[u8]); 6] = [
        ("copy/export/users.json", b"\xEF\xBB\xBF[]"),
        ("copy/export/\u{1100}\u{1169}\u{11BC}/1.json", b"one"),
        ("copy/export/\u{1100}\u{1169}\u{11BC}-2/1.json", b"two"),
        ("copy/.DS_Store", b""),
        ("copy/._export", b""),
        ("__MACOSX/copy/users.json", b""),
    ];
    let (zipped, _kept) = open("download", &zip(files));
    let unpacked = folder(&files);
    for archive in [zipped, Archive::open(unpacked.path().to_str().unwrap())] {
        let archive = archive.unwrap().without_top_folders();
        assert_eq!(paths(archive.entries()), ["users.json", "공-2/1.json", "공/1.json"]);
        assert_eq!(paths(archive.under("\u{1100}\u{1169}\u{11BC}")), ["공/1.json"]);
        assert_eq!(archive.get("users.json").unwrap().read_to_string(LIMIT).unwrap(), "[]");
        assert_eq!(archive.get("공/1.json").unwrap().read(2).unwrap_err().reason.as_deref(), Some("too-large"));
        assert!(archive.get("공").is_none());
    }
}

#[test]
fn another_file_is_a_tree_of_one() {
    let (archive, _kept) = open("general.json", b"{}");
    assert_eq!(archive.unwrap().get("general.json").unwrap().read(LIMIT).unwrap(), b"{}");
}

#[test]
fn a_stream_gives_the_same_text_as_the_whole_file() {
    let korean = "다음 주 회의에서 예산안을 검토합니다.\n".repeat(3000);
    let marked = format!("\u{FEFF}{korean}");
    let cut_by_the_sample = format!("{}한글", "a".repeat((64 << 10) - 1));
    for (bytes, text) in [
        (marked.clone().into_bytes(), &korean),
        (marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), &korean),
        (encoding_rs::EUC_KR.encode(&korean).0.into_owned(), &korean),
        (cut_by_the_sample.clone().into_bytes(), &cut_by_the_sample),
    ] {
        let (archive, _kept) = open("chat.txt", &bytes);
        let entry = archive.unwrap().get("chat.txt").unwrap().clone();
        let offset = text.floor_char_boundary(text.len() - 5);
        assert!(entry.read_to_string(LIMIT).unwrap() == *text);
        assert!(std::io::read_to_string(entry.open_decoded(LIMIT, None).unwrap()).unwrap() == *text);
        assert_eq!(std::io::read_to_string(entry.open_text(offset as u64).unwrap()).unwrap(), text[offset..]);
    }
}

#[test]
fn odd_names_become_relative_paths() {
    let names: [&[u8]; 5] = [b"../../up.md", b"/root.md", b"win\\dows.md", b"caf\x82.md", b"folder/"];
    let archive = open("a.zip", &zip(names.map(|name| (name, "")))).0.unwrap();
    assert_eq!(paths(archive.entries()), ["café.md", "root.md", "up.md", "win/dows.md"]);
    assert_eq!(archive.entries()[0].modified, Timestamp::parse("2026-01-01"));
}

#[test]
fn versions_follow_the_content() {
    let version = |name, content| open("a.zip", &zip([(name, content)])).0.unwrap().version();
    assert_eq!(version("a", "one"), version("a", "one"));
    assert_ne!(version("a", "one"), version("a", "two"));
    assert_ne!(version("a", "one"), version("b", "one"));
}

#[test]
fn inner_zips_open_on_request_and_read_in_any_order() {
    let noise = |seed: usize| (0..8_000).map(|n| content_id([format!("{seed}-{n}")])).collect::<String>();
    let part = stored_zip((0..9).map(|n| (format!("{n}.md"), noise(n))));
    let files = [("Part-1.zip", &part[..]), ("Part-2.zip", b"PK\x03\x04 cut"), ("attachment.zip", &part[..])];
    for outer in [zip(files), stored_zip(files)] {
        let (archive, _kept) = open("a.zip", &outer);
        let archive = archive.unwrap().expand(|entry| entry.name().starts_with("Part"));
        assert_eq!(archive.entries().len(), 10);
        for n in [8, 0, 5, 1, 7] {
            let entry = archive.get(&format!("Part-1.zip/{n}.md")).unwrap();
            assert_eq!(entry.read_to_string(LIMIT).unwrap(), noise(n));
        }
        assert_eq!(archive.unreadable()[0].0, "Part-2.zip");
        assert_eq!(archive.complete().unwrap_err().reason.as_deref(), Some(BAD_ZIP));
    }
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth| (1..depth).fold(zip([("a.md", "deep")]), |inner, _| zip([("in.zip", inner)]));
    let (three, _kept) = open("a.zip", &nested(3));
    assert_eq!(three.unwrap().expand(|_| true).get("in.zip/in.zip/a.md").unwrap().read(LIMIT).unwrap(), b"deep");
    let (four, _kept) = open("a.zip", &nested(4));
    assert_eq!(four.unwrap().expand(|_| true).unreadable().len(), 1);
}

#[test]
fn a_cut_off_download_is_not_mistaken_for_the_part_inside_it() {
    let whole = stored_zip([("Part-1.zip", zip([("a.md", "a")])), ("Part-2.zip", zip([("b.md", "b")]))]);
    for length in 0..whole.len() - 2 {
        assert_eq!(open("a.zip", &whole[..length]).0.unwrap_err().reason.as_deref(), Some(BAD_ZIP), "{length}");
    }
}

#[test]
fn damage_anywhere_gives_an_error_or_the_right_content() {
    let text = "a line that repeats\n".repeat(20);
    let whole = zip([("in.zip", zip([("a.md", &text)]))]);
    let mut failures = 0;
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x55;
        let (archive, _kept) = open("a.zip", &damaged);
        let inner = archive.and_then(|archive| archive.entries().first().ok_or(bad_zip("empty"))?.open_zip());
        match inner.and_then(|inner| inner.entries().first().ok_or(bad_zip("empty"))?.read_to_string(u64::MAX)) {
            Ok(read) => assert_eq!(read, text, "{at}"),
            Err(error) => {
                assert_eq!(error.reason.as_deref(), Some(BAD_ZIP), "{at}: {error}");
                failures += 1;
            }
        }
    }
    assert!(failures > 50);
}

#[test]
fn export_path_is_one_path_or_a_list() {
    let parse = |value| serde_json::from_value::<ExportPath>(value);
    assert_eq!(parse(json!("a")).unwrap().paths(), ["a"]);
    assert_eq!(parse(json!(["a", ""])).unwrap().check().unwrap_err().key, "exportPath[1]");
    assert_eq!(parse(json!([])).unwrap().check().unwrap_err().key, "exportPath");
    assert_eq!(parse(json!(7)).unwrap_err().to_string(), "expected a path or a list of paths");
}

#[test]
fn bookmarks_find_entries_again_and_notice_a_replaced_zip() {
    let outer = |text: &str| zip([("b.txt", text.into()), ("inner.zip", zip([("c.txt", "three")]))]);
    let folder = folder(&[("a.txt", b"one"), ("outer.zip", &outer("two"))]);
    let archive = Archive::open(folder.path().to_str().unwrap()).unwrap().expand(|_| true);
    let saved = serde_json::to_string(&Bookmarks::of(archive.entries())).unwrap();
    let reopen = || serde_json::from_str::<Bookmarks>(&saved).unwrap().open().unwrap();
    assert_eq!(paths(&reopen()), paths(archive.entries()));
    let texts: Vec<String> = reopen().iter().map(|entry| entry.read_to_string(LIMIT).unwrap()).collect();
    assert_eq!(texts, ["one", "two", "three"]);
    fs::write(folder.path().join("outer.zip"), outer("2!?")).unwrap();
    assert_eq!(reopen()[1].read(LIMIT).unwrap_err().reason.as_deref(), Some(BAD_ZIP));
}
