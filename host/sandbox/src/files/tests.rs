use std::{fs, os::unix::ffi::OsStrExt};

use autorag_platform::encode_path;

use super::*;

#[test]
fn only_what_lies_inside_a_grant_can_be_read() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    for file in ["vault/a.md", "vault/.autorag/store", "vault2/b.md", "one.mbox", "outside"] {
        fs::create_dir_all(at(file).parent().unwrap()).unwrap();
        fs::write(at(file), file).unwrap();
    }
    for (link, target) in
        [("vault/inner", "a.md".into()), ("vault/up", "../outside".into()), ("vault/far", at("outside"))]
    {
        std::os::unix::fs::symlink::<PathBuf, _>(target, at(link)).unwrap();
    }
    let grant = FileGrant {
        roots: vec![at("vault"), at("one.mbox")],
        private: vec![at("vault/.autorag")],
        ..FileGrant::default()
    };
    let mut files = Files::new(Arc::new(grant));
    for (path, expected) in [
        ("vault/a.md", "vault/a.md"),
        ("vault/inner", "vault/a.md"),
        ("one.mbox", "one.mbox"),
        ("vault/absent", "missing-path"),
        ("vault/up", "file-denied"),
        ("vault/far", "file-denied"),
        ("vault/../outside", "not-granted"),
        ("vault2/b.md", "not-granted"),
        ("vault/.autorag/store", "not-granted"),
        ("outside", "not-granted"),
    ] {
        let outcome = files.open(&encode_path(&at(path))).and_then(|file| file.read(0, 99));
        assert_eq!(
            outcome.map_or_else(|error| error.reason.unwrap(), |bytes| String::from_utf8(bytes).unwrap()),
            expected
        );
    }
    let names: Vec<_> = files.list(&encode_path(&at("vault"))).unwrap().into_iter().map(|entry| entry.name).collect();
    assert_eq!(names, ["a.md", "far", "inner", "up"]);
}

#[test]
fn a_name_that_is_not_utf_8_can_be_opened() {
    let name = OsStr::from_bytes(b"\xB8\xDE\xB8\xF0 \xEA\xB0\x80.md");
    assert_eq!(decode_name(&encode_name(name)), name);
}

#[test]
fn a_file_in_the_cloud_is_there_but_is_not_opened() {
    let folder = tempfile::tempdir().unwrap();
    let path = encode_path(&folder.path().join("film.mov"));
    fs::write(&path, "film").unwrap();
    let grant = Arc::new(FileGrant { roots: vec![folder.path().to_owned()], ..FileGrant::default() });
    let mut files = Files::new(Arc::clone(&grant));
    let refusal = files.open_any(&path, |_| true).err().unwrap();
    assert_eq!((refusal.kind, refusal.reason.as_deref()), (ErrorKind::Other, Some("in-cloud")));
    assert_eq!((files.stat(&path).unwrap().size, grant.selection.notes.lock().in_cloud.len()), (4, 1));
    assert!(files.open(&path).is_ok());
}
