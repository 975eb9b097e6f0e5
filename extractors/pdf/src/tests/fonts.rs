use super::*;

fn composite(encoding: &str, ordering: &str, entries: &str) -> String {
    let info = format!("/CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 0>>");
    format!("/Subtype/Type0/Encoding/{encoding}/DescendantFonts[<</Subtype/CIDFontType2{info}{entries}>>]")
}

fn with_unicode_map(encoding: &str, pairs: &str) -> Builder {
    let map = format!("1 begincodespacerange <0000> <ffff> endcodespacerange 3 beginbfchar {pairs} endbfchar");
    Builder::new(&(composite(encoding, "Identity", "") + "/ToUnicode 3 0 R")).stream("", map)
}

#[test]
fn a_unicode_map_gives_the_characters() {
    let pdf = with_unicode_map("Identity-H", "<0001> <D55C> <0002> <AE00> <0003> <FB01>");
    assert_eq!(pdf.page("[<00010002> -300 <0003>] TJ").text(), "한글 fi");
}

#[test]
fn korean_and_japanese_need_no_unicode_map() {
    let read = |encoding, ordering, codes| Builder::new(&composite(encoding, ordering, "")).page(codes).text();
    assert_eq!(read("KSCms-UHC-H", "Korea1", "<C7D1B1DB41> Tj"), "한글A");
    assert_eq!(read("UniKS-UCS2-H", "Korea1", "<D55CAE00> Tj"), "한글");
    assert_eq!(read("Identity-H", "Korea1", "<043E> Tj"), "가");
    assert_eq!(read("90ms-RKSJ-V", "Japan1", "<93FA> Tj 0 -10 Td <967B> Tj -12 10 Td <8CEA> Tj"), "日本\n語");
}

#[test]
fn a_truetype_program_says_what_its_glyphs_are() {
    // The header, one table record, and a `cmap` in format 6 that gives `h` and `i` the glyphs 7 and 8.
    let words: [u16; 27] =
        [1, 0, 1, 0, 0, 0, 0x636d, 0x6170, 0, 0, 0, 28, 0, 26, 0, 1, 3, 1, 0, 12, 6, 14, 0, 0x68, 2, 7, 8];
    let font = composite("Identity-H", "Identity", "/FontDescriptor<</FontFile2 3 0 R>>");
    let pdf = Builder::new(&font).stream("", words.map(u16::to_be_bytes).concat());
    assert_eq!(pdf.page("<00070008> Tj").text(), "hi");
}

#[test]
fn glyph_names_give_the_characters() {
    let font = "/Subtype/Type1/Encoding<</Differences[1/eacute/f_f.alt/uniD55C 65/a65]>>";
    assert_eq!(Builder::new(font).page("<01020341> Tj").text(), "éff한A");
    let font = "/Subtype/Type1/FontDescriptor<</FontFile 3 0 R>>";
    let pdf = Builder::new(font).stream("", "/Encoding 256 array\ndup 12 /fi put\nreadonly def currentfile eexec");
    assert_eq!(pdf.page(r"(\014ne) Tj").text(), "fine");
}

#[test]
fn hebrew_is_put_in_reading_order() {
    let pdf = with_unicode_map("Identity-H", "<0001> <05D0> <0002> <05D1> <0003> <00310032>");
    assert_eq!(pdf.page("[<0003> -300 <00020001>] TJ").text(), "\u{5d0}\u{5d1} 12");
}

#[test]
fn a_hebrew_word_leaves_the_order_of_a_latin_line_alone() {
    let pdf = with_unicode_map("Identity-H", "<0001> <05D005D1> <0002> <006F006E0065> <0003> <00740077006F>");
    assert_eq!(pdf.page("[<0002> -300 <0001> -300 <0003>] TJ").text(), "one \u{5d0}\u{5d1} two");
}

#[test]
fn a_glyph_that_stands_for_nothing_continues_its_word() {
    let pdf = with_unicode_map("Identity-H", "<0001> <0061> <0002> <> <0003> <0062>");
    assert_eq!(pdf.page("<000100020003> Tj").text(), "ab");
}

#[test]
fn spread_ideographs_stay_one_word() {
    let pdf = with_unicode_map("Identity-H", "<0001> <65E5> <0002> <672C> <0003> <0041>");
    assert_eq!(pdf.page("3 Tc <000100020003> Tj").text(), "日本 A");
}

#[test]
fn glyphs_without_a_meaning_are_no_text() {
    let failure = Builder::new(&composite("Identity-H", "Identity", "")).page("<00070008> Tj").read().unwrap_err();
    assert_eq!(failure, Failure::no_text("page 1: a font does not say which characters its glyphs are"));
}

#[test]
fn words_without_a_meaning_make_a_page_partial_and_bullets_do_not() {
    let is_partial = |codes: String| {
        let pdf = with_unicode_map("Identity-H", "<0001> <0061> <0002> <0062> <0003> <0063>");
        pdf.page(&format!("<{codes}> Tj")).read().unwrap().partial().is_some()
    };
    assert!(is_partial("0001".repeat(200) + &"0007".repeat(20)));
    assert!(!is_partial(("0001".repeat(10) + "0007").repeat(20)));
}
