use super::{Vault, counts, file, note};

#[test]
fn every_unicode_form_and_line_end_reads_the_same() {
    for line_end in ["\n", "\r\n", "\r"] {
        let text = "---\ntitle: 회의\n---\nCafé 🦉\n#태그\n".replace('\n', line_end);
        let marked = format!("\u{FEFF}{text}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        for bytes in [text.into_bytes(), marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
        {
            let document = note(bytes);
            assert_eq!((document.title.as_str(), document.text.as_str()), ("회의", "Café 🦉\n#태그"));
            assert_eq!(document.placement.labels, ["태그"]);
        }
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
