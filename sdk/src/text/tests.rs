use encoding_rs::{BIG5, EUC_JP, GBK, KOI8_R, WINDOWS_1251, WINDOWS_1252};

use super::*;

const KOREAN: &str = "다음 주 회의에서 예산안을 검토합니다. 참석자는 자료를 미리 읽어 주세요.";
const JAPANESE: &str = "来週の会議で予算案を検討します。資料を事前に読んでください。";

#[test]
fn legacy_encodings_are_detected_without_a_label() {
    let russian = "На следующей неделе мы обсудим бюджет. Прочитайте материалы заранее.";
    for (encoding, text) in [
        (EUC_KR, KOREAN),
        (EUC_KR, "TODO: 회의록 정리"),
        (EUC_KR, "치킨 주문"),
        (SHIFT_JIS, JAPANESE),
        (EUC_JP, JAPANESE),
        (ISO_2022_JP, JAPANESE),
        (GBK, "我们下周开会讨论预算，请大家提前阅读材料。"),
        (BIG5, "我們下週開會討論預算，請大家提前閱讀資料。"),
        (WINDOWS_1251, russian),
        (KOI8_R, russian),
        (WINDOWS_1252, "Le café de la réunion coûte très cher, déjà 3 €."),
        (WINDOWS_1252, "Meet at the café"),
        (UTF_8, "\x1B[1mbuild\x1B(B\x1B[m passed"),
    ] {
        assert_eq!(decode(&encoding.encode(text).0, None), text, "{}", encoding.name());
    }
}

#[test]
fn a_byte_order_mark_overrides_the_label() {
    let marked = format!("\u{FEFF}{KOREAN}");
    let utf16 = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    for bytes in [marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(decode(&bytes, Some("koi8-r")), KOREAN);
        assert!(!is_binary(&bytes, None));
    }
}

#[test]
fn a_label_decides_a_word_that_is_too_short_to_detect() {
    for (label, encoding, word) in [("CP949", EUC_KR, "똠"), ("euc-kr", EUC_KR, "치킨"), ("cp932", SHIFT_JIS, "円")]
    {
        assert_eq!(decode(&encoding.encode(word).0, Some(label)), word);
    }
}

#[test]
fn a_label_that_the_bytes_contradict_is_ignored() {
    for (label, encoding, text) in [
        ("iso-8859-1", UTF_8, KOREAN),
        ("euc-kr", UTF_8, KOREAN),
        // .NET declares UTF-16 in any XML that it writes to a string.
        ("utf-16", UTF_8, "plain words"),
        ("utf-8", EUC_KR, KOREAN),
        ("us-ascii", EUC_KR, KOREAN),
        ("iso-2022-jp", SHIFT_JIS, JAPANESE),
    ] {
        assert_eq!(decode(&encoding.encode(text).0, Some(label)), text, "{label}");
    }
}

#[test]
fn a_summary_cut_inside_a_character_does_not_garble_the_rest() {
    let bytes = [&KOREAN.as_bytes()[..4], b"...\n", KOREAN.as_bytes()].concat();
    assert_eq!(decode(&bytes, None), format!("다\u{FFFD}...\n{KOREAN}"));

    let mut detector = EncodingDetector::new(Iso2022JpDetection::Allow);
    detector.feed(&bytes, true);
    assert_ne!(detector.guess(None, Utf8Detection::Allow), UTF_8, "chardetng now does the job of is_utf8");
}

#[test]
fn a_file_cut_inside_a_character_loses_only_that_character() {
    for encoding in [UTF_8, EUC_KR] {
        let bytes = encoding.encode(KOREAN).0;
        assert_eq!(decode(&bytes[..bytes.len() - 2], None), KOREAN.replace("요.", "\u{FFFD}"));
    }
}

#[test]
fn the_media_type_declares_the_charset_unless_it_names_a_default() {
    let xml = b"<?xml version='1.0' encoding='EUC-KR'?><a/>";
    for (media_type, bytes, expected) in [
        ("text/xml; Charset=\"KOI8-R\"", &xml[..], Some("koi8-r")),
        ("text/xml; charset=ISO-8859-1", xml, Some("euc-kr")),
        ("", b"<!doctype html><META content='text/html; charset=big5'>", Some("big5")),
        ("", b"<meta charset=gbk/>", Some("gbk")),
        ("", b"<\0?\0x\0", Some("utf-16le")),
        ("", b"<p>Write charset=big5 there.</p>", None),
        ("text/plain", b"Write <meta charset=big5> there.", None),
    ] {
        assert_eq!(declared_charset(media_type, bytes).as_deref(), expected);
    }
}

#[test]
fn a_picture_is_binary_and_text_with_a_stray_nul_is_not() {
    assert!(is_binary(b"\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\x01", None));
    assert!(!is_binary(b"a note\0", None));
    assert!(!is_binary(b"w\0o\0r\0d\0s\0", Some("utf-16le")));
}
