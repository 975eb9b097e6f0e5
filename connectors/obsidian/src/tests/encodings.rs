use encoding_rs::{EUC_KR, SHIFT_JIS, WINDOWS_1252};

use super::{Vault, counts, file, note};

#[test]
fn every_unicode_form_and_line_end_reads_the_same() {
    for line_end in ["\n", "\r\n", "\r"] {
        for mark in ["", "\u{FEFF}"] {
            let text = format!("{mark}---\ntitle: 회의\n---\nCafé 🦉\n#태그\n").replace('\n', line_end);
            let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
            for bytes in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
                let document = note(bytes);
                assert_eq!((document.title.as_str(), document.text.as_str()), ("회의", "Café 🦉\n#태그"));
                assert_eq!(document.placement.labels, ["태그"]);
            }
        }
    }
}

#[test]
fn legacy_encodings_are_recognised() {
    for (encoding, text) in [
        (EUC_KR, "내년 예산을 다음 주까지 확정한다. 똠방각하"),
        (EUC_KR, "TODO: 회의록 정리"),
        (EUC_KR, "치킨 주문"),
        (WINDOWS_1252, "The café’s crème brûlée costs 5 €."),
        (WINDOWS_1252, "Meet at the café"),
        (SHIFT_JIS, "日曜日に図書館で本を借りました。"),
    ] {
        assert_eq!(note(encoding.encode(text).0).text, text);
    }
}

#[test]
fn a_damaged_byte_costs_only_itself() {
    assert_eq!(note(["내년 예산".as_bytes(), b"\xFF plan\0"].concat()).text, "내년 예산\u{FFFD} plan");
}

#[test]
fn binary_files_are_counted() {
    let mut vault = Vault::of(&["Good.md"]);
    vault.write("Zeroed.md", [0; 4096]);
    vault.write("Photo.md", (0..4096_u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 13) as u8).collect::<Vec<_>>());
    assert_eq!(vault.refresh().unread, counts([("not-text", 2)]));
    assert_eq!(vault.ids(), ["Good.md"]);
}

#[test]
fn decomposed_names_are_composed_in_titles_and_links() {
    let document = file("Cafe\u{301}/\u{1112}\u{1161}\u{11AB}.md", "#cafe\u{301}s");
    assert_eq!(document.title, "한");
    assert_eq!(document.metadata["folder"], "Café");
    assert_eq!(document.placement.labels, ["cafe\u{301}s"]);
    assert_eq!(document.url.unwrap(), "obsidian://open?vault=My%20Vault&file=Caf%C3%A9%2F%ED%95%9C");
}
