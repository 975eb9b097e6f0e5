use autorag_sdk::extractor::FailureKind;

use super::*;

fn docx(document: &str) -> Vec<u8> {
    zip(&[("word/document.xml", document)])
}

#[test]
fn each_file_without_text_has_its_reason() {
    let mut locked = docx(&paragraph("secret"));
    let directory = memchr::memmem::find(&locked, b"PK\x01\x02").unwrap();
    locked[6] |= 1;
    locked[directory + 8] |= 1;
    for (case, bytes, expected) in [
        ("text", b"plain".to_vec(), FailureKind::Unsupported),
        ("another ZIP", zip(&[("a.txt", "a")]), FailureKind::Unsupported),
        ("another compound file", compound(&[("Thumbs", b"a")]), FailureKind::Unsupported),
        ("doc", compound(&[("WordDocument", b"a")]), FailureKind::Damaged),
        ("doc password", compound(&[("WordDocument", b"\xec\xa5\xc1\0\0\0\0\0\0\0\0\x01")]), FailureKind::Encrypted),
        ("xls password", compound(&[("Workbook", b"\x09\x08\0\0\x2f\0\0\0")]), FailureKind::Encrypted),
        (
            "odt password",
            zip(&[("content.xml", ""), ("META-INF/manifest.xml", "<encryption-data/>")]),
            FailureKind::Encrypted,
        ),
        ("deep RTF", format!("{{\\rtf1{}", "{".repeat(5000)).into_bytes(), FailureKind::TooLarge),
        ("password", compound(&[("EncryptedPackage", b"a")]), FailureKind::Encrypted),
        ("ZIP password", locked, FailureKind::Encrypted),
        ("blank", docx("<w:p/>"), FailureKind::NoText),
        ("cut", docx(&paragraph("word"))[..50].to_vec(), FailureKind::Damaged),
        ("no main part", zip(&[("_rels/.rels", &links(&[("officeDocument", "word/a.xml")]))]), FailureKind::Damaged),
        ("long run", docx(&paragraph(&"a".repeat(17 << 20))), FailureKind::TooLarge),
        ("deep", docx(&"<w:p>".repeat(5000)), FailureKind::TooLarge),
    ] {
        assert_eq!(read(bytes).unwrap_err().kind, expected, "{case}");
    }
}

#[test]
fn a_cut_file_gives_the_text_before_the_cut() {
    let bytes = docx(&(0..2000).map(|number| paragraph(&format!("line {number}"))).collect::<String>());
    let extraction = read(bytes[..bytes.len() / 2].to_vec()).unwrap();
    assert!(extraction.text().starts_with("line 0\n\nline 1\n\n"));
    assert!(extraction.partial().unwrap().starts_with("the ZIP directory at the end of the file is missing"));
}

#[test]
fn a_broken_part_costs_only_the_rest_of_itself() {
    let extraction = read(zip(&[
        ("word/document.xml", "<w:p><w:t>kept</w:t></w:oops><w:t>lost</w:t>"),
        ("word/_rels/document.xml.rels", &links(&[("footnotes", "gone.xml"), ("footer", "f.xml")])),
        ("word/f.xml", &paragraph("footer")),
    ]))
    .unwrap();
    assert_eq!(extraction.text(), "kept\n\nfooter");
    let partial = extraction.partial().unwrap();
    assert!(partial.starts_with("word/document.xml: ") && partial.ends_with("(and 1 more)"), "{partial}");
}

#[test]
fn a_file_that_expands_without_bound_stops_at_the_limit() {
    let filler = format!("<!--{}-->", " ".repeat(15 << 20));
    let failure = read(zip(&[
        ("word/document.xml", "<w:p/>"),
        ("word/_rels/document.xml.rels", &links(&[("footer", "f.xml"); 1000])),
        ("word/f.xml", &filler),
    ]));
    assert_eq!(failure, Err(Failure::too_large("word/f.xml: the file unpacks to over 1024 MiB")));
}

#[test]
fn a_string_that_every_cell_repeats_stops_at_the_limit() {
    let strings = format!("<si><t>{}</t></si>", "a".repeat(1 << 20));
    let rows = "<row><c t='s'><v>0</v></c></row>".repeat(70);
    let extraction = read(ooxml::xlsx("", &strings, &rows, &[])).unwrap();
    assert_eq!(extraction.partial().as_deref(), Some("over 64 MiB of text"));
    assert_eq!(extraction.text().lines().count(), 64);
}

#[test]
fn entities_are_not_expanded() {
    let document = format!("<!DOCTYPE d [<!ENTITY big 'expanded'>]>{}", paragraph("a&big;b"));
    assert_eq!(whole(docx(&document)).text(), "a b");
}
