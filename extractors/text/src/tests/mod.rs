mod corpus;

use autorag_sdk::extractor::{Extraction, FailureKind, File};
use encoding_rs::EUC_KR;

use crate::Text;

fn read(name: &str, bytes: impl Into<Vec<u8>>) -> Extraction {
    File::new(name, bytes).extract::<Text>().unwrap()
}

const KOREAN: &str = "다음 주 회의에서 예산안을 검토합니다. 참석자는 자료를 미리 읽어 주세요.";

#[test]
fn a_label_settles_a_short_text_and_a_wrong_one_is_overruled() {
    let labelled = |bytes: &[u8], charset: &str| {
        let file = File::new("", bytes).media_type(format!("text/plain; charset=\"{charset}\""));
        file.extract::<Text>().unwrap().text()
    };
    assert_eq!(labelled(&EUC_KR.encode("값").0, "CP949"), "값");
    assert_eq!(labelled(KOREAN.as_bytes(), "euc-kr"), KOREAN);
    for wrong in ["utf-8", "us-ascii", "iso-8859-1", "utf-16"] {
        assert_eq!(labelled(&EUC_KR.encode(KOREAN).0, wrong), KOREAN, "{wrong}");
    }
    assert_eq!(read("a.html", EUC_KR.encode("<meta charset=euc-kr><p>값").0).text(), "값");
}

#[test]
fn the_cells_of_an_xml_workbook_stay_apart() {
    let workbook = "<?xml version='1.0'?><ss:Workbook a='b'><Data>Kim</Data><Data>Seoul</Data></ss:Workbook>";
    assert_eq!(read("report.xls", workbook).text(), workbook);
}

#[test]
fn source_code_is_kept_as_it_is_but_for_line_ends() {
    assert_eq!(read("a.rs", "fn f() {\r\n    g::<b>();\r}\n").text(), "fn f() {\n    g::<b>();\n}");
}

#[test]
fn html_is_recognised_by_content_and_gives_its_title() {
    let page = "<?xml version='1.0'?><!-- saved --><!DOCTYPE HTML><TITLE>Q&amp;A</TITLE><h1>Top</h1><script>x</script>";
    for name in ["page.html", "page.pdf", "page.csv", ""] {
        let extraction = read(name, page);
        assert_eq!(extraction.title(), Some("Q&A"));
        assert!(extraction.text().ends_with("# Top"), "{extraction:?}");
    }
    assert_eq!(read("a.html", "<body><svg><title>icon</title></svg>word").title(), None);
    assert_eq!(read("a.html", "one\ntwo < three").text(), "one\ntwo < three");
    assert_eq!(read("export.xls", "<table><tr><td>a<td>b</table>").text(), "a | b");
}

#[test]
fn markdown_takes_its_title_from_frontmatter_only() {
    assert_eq!(read("a.md", "---\nid: 1\ntitle: \"Plan: B\"\n---\n# Top").title(), Some("Plan: B"));
    assert_eq!(read("a.md", "+++\ntitle = 'Plan'\n+++\n").title(), Some("Plan"));
    assert_eq!(read("a.md", "---\nid: 1\n---\ntitle: no").title(), None);
}

#[test]
fn each_row_of_a_table_is_a_line_whatever_the_delimiter() {
    for delimiter in [",", ";", "\t", "|"] {
        let table = "name~note~\r\n~~\r\n~Kim~\"a, \"\"b\"\"\nc\"".replace('~', delimiter);
        assert_eq!(read("a.csv", table).text(), "name | note\nKim | a, \"b\" c", "{delimiter}");
    }
    assert_eq!(read("a.csv", "sep=;\n1,5;2,5").text(), "1,5 | 2,5");
}

#[test]
fn what_is_not_text_is_refused() {
    let failure = |bytes: &[u8]| File::new("a.txt", bytes).extract::<Text>().unwrap_err().kind;
    assert_eq!(failure(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"), FailureKind::Unsupported);
    assert_eq!(failure(&(0..=255).cycle().take(4096).collect::<Vec<u8>>()), FailureKind::Unsupported);
    assert_eq!(failure(b"{\\rtf1 word}"), FailureKind::Unsupported);
    assert_eq!(failure(b""), FailureKind::NoText);
    assert_eq!(failure(b"<html><body> </body></html>"), FailureKind::NoText);
}

#[test]
fn escapes_become_their_characters_and_the_syntax_stays() {
    let json = r#"[{"a": "one\ntwo \uae40\ud83e\udd89 \u0022 \" C:\\new a\/b \ud83e \u12"}]"#;
    let text = "[{\"a\": \"one\ntwo 김🦉 \\u0022 \\\" C:\\\\new a/b \\ud83e \\u12\"}]";
    assert_eq!([read("a.json", json).text(), read("export", json).text()], [text; 2]);
    assert_eq!(read("a.xml", "<a>cr&#232;me &#xAE40; &#60; &#x;</a>").text(), "<a>crème 김 &#60; &#x;</a>");
    assert_eq!(read("a.rs", r#"print!("a\nb")"#).text(), r#"print!("a\nb")"#);
}

#[test]
fn a_card_is_known_by_its_content() {
    assert_eq!(read("a.txt", "BEGIN:VCARD\nFN:Ines Va\n rga\nEND:VCARD").text(), "## Ines Varga");
}
