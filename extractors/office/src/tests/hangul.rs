use std::io::Read;

use autorag_sdk::extractor::FailureKind;
use flate2::{Compression, read::DeflateEncoder};

use super::*;

#[test]
fn hwpx_has_its_headings_tables_and_notes_in_order() {
    let header = "<h><hh:paraPr id='4'><hh:heading type='OUTLINE' level='1'/></hh:paraPr></h>";
    let first = format!(
        "<s><hp:p paraPrIDRef='4'><hp:t>개요</hp:t></hp:p><hp:p><hp:t>본<hp:fwSpace/>문</hp:t><hp:footNote>{}</hp:footNote>\
         <hp:tbl><hp:tr><hp:tc>{}</hp:tc><hp:tc>{}</hp:tc></hp:tr></hp:tbl><hp:t>끝</hp:t></hp:p></s>",
        paragraph("각주"),
        paragraph("가"),
        paragraph("나")
    );
    let file = zip(&[
        ("Contents/header.xml", header),
        ("Contents/section10.xml", &paragraph("열")),
        ("Contents/section2.xml", &paragraph("둘")),
        ("Contents/section0.xml", &first),
    ]);
    assert_eq!(whole(file).text(), "## 개요\n\n본 문끝\n\n각주\n\n가 | 나\n\n둘\n\n열");
}

#[test]
fn encrypted_hwpx_is_reported() {
    let file = zip(&[("Contents/section0.xml", "\u{1}"), ("META-INF/manifest.xml", "<odf:encryption-data/>")]);
    assert_eq!(read(file).unwrap_err().kind, FailureKind::Encrypted);
}

fn record(tag: u32, level: u32, data: &[u8]) -> Vec<u8> {
    let size = data.len() as u32;
    let header = (tag | level << 10 | size.min(0xfff) << 20).to_le_bytes();
    [&header[..], &size.to_le_bytes()[..if size < 0xfff { 0 } else { 4 }], data].concat()
}

fn hwp_paragraph(level: u32, shape: u8, text: &str) -> Vec<u8> {
    let text: Vec<u8> = text.encode_utf16().chain([13]).flat_map(u16::to_le_bytes).collect();
    [record(66, level, &[0, 0, 0, 0, 0, 0, 0, 0, shape, 0]), record(67, level + 1, &text)].concat()
}

fn hwp(flags: u8, section: &[u8]) -> Vec<u8> {
    let pack = |data: &[u8]| {
        let mut packed = Vec::new();
        DeflateEncoder::new(data, Compression::fast()).read_to_end(&mut packed).unwrap();
        if flags & 1 == 1 { packed } else { data.to_vec() }
    };
    let mut header = [0; 256];
    header[..17].copy_from_slice(b"HWP Document File");
    header[36] = flags;
    let shapes = [record(25, 1, &[0; 4]), record(25, 1, &(1u32 << 23 | 1 << 25).to_le_bytes())].concat();
    compound(&[("FileHeader", &header), ("DocInfo", &pack(&shapes)), ("BodyText/Section0", &pack(section))])
}

#[test]
fn hwp_has_its_headings_tables_and_notes_in_order() {
    let cell = |row, text| [record(72, 2, &[0, 0, 0, 0, 0, 0, 0, 0, 0, 0, row, 0]), hwp_paragraph(2, 0, text)].concat();
    let long = "긴".repeat(3000);
    let section = [
        hwp_paragraph(0, 1, "개요"),
        hwp_paragraph(0, 0, "본\u{b}tbl___\u{b}문\t______\t끝"),
        record(71, 1, b" lbt"),
        record(77, 2, &[]),
        cell(0, "가"),
        cell(0, "나"),
        cell(1, "다"),
        record(71, 1, b"  nf"),
        cell(0, "각주"),
        hwp_paragraph(0, 0, &long),
    ];
    for flags in [0, 1] {
        let expected = format!("## 개요\n\n본문\t끝\n\n가 | 나\n다\n\n각주\n\n{long}");
        assert_eq!(whole(hwp(flags, &section.concat())).text(), expected);
    }
}

#[test]
fn hwp_that_cannot_be_read_says_why() {
    let section = hwp_paragraph(0, 0, "글");
    for flags in [2, 4, 16] {
        assert_eq!(read(hwp(flags, &section)).unwrap_err().kind, FailureKind::Encrypted);
    }
    assert_eq!(read(hwp(1, &hwp_paragraph(0, 0, ""))).unwrap_err().kind, FailureKind::NoText);
    assert_eq!(read(hwp(1, &[0xff; 8])).unwrap_err().kind, FailureKind::TooLarge);
    assert_eq!(read(b"HWP Document File V3.00".to_vec()).unwrap_err().kind, FailureKind::Unsupported);
    let cut = File::new("a.hwp", &hwp(0, &section)[..600]).extract::<Office>();
    assert_eq!(cut.unwrap_err().kind, FailureKind::Damaged);

    let torn = read(hwp(1, &[&section, &section[..20]].concat())).unwrap();
    assert_eq!(torn.text(), "글");
    assert!(torn.partial().unwrap().starts_with("BodyText/Section0: "));
}
