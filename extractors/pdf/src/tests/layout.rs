use autorag_sdk::extractor::Location;

use super::*;

#[test]
fn each_page_with_text_is_a_section() {
    let extraction = Builder::new(HELVETICA).page("(one) Tj").page("").page("(three) Tj").read().unwrap();
    let sections: Vec<_> = extraction.sections().iter().map(|s| (s.location.clone(), s.text.as_str())).collect();
    assert_eq!(sections, [(Some(Location::Page(1)), "one"), (Some(Location::Page(3)), "three")]);
    assert_eq!(extraction.partial(), None);
}

#[test]
fn gaps_part_words_and_kerning_does_not() {
    assert_eq!(text_of("[(W) 80 (a) -30 (ter) -280 (wheel)] TJ"), "Water wheel");
    // In Helvetica, "Wm" is 17.77 points wide and "ill" 6.66.
    assert_eq!(text_of("(Wm) Tj 17.77 0 Td (ill) Tj 9.5 0 Td (x) Tj"), "Wmill x");
    assert_eq!(text_of("(claim) Tj /F 6 Tf 23.3 4 Td (12) Tj"), "claim 12");
}

#[test]
fn size_and_spacing_give_headings_and_paragraphs() {
    let page = "/F 20 Tf (Big) Tj /F 10 Tf 0 -30 Td 12 TL (first line) Tj (second line) ' 0 -24 Td (next one) Tj";
    assert_eq!(text_of(page), "# Big\n\nfirst line\nsecond line\n\nnext one");
}

#[test]
fn a_word_that_a_line_end_broke_is_whole() {
    assert_eq!(text_of("12 TL (infor-) Tj (mation, Anglo-) ' (Saxon) '"), "information, Anglo-\nSaxon");
    let lines = "12 TL (Landlord: frost-) Tj (resistant, says the land-) ' (lord) '";
    assert_eq!(text_of(lines), "Landlord: frost-\nresistant, says the landlord");
}

#[test]
fn letter_spacing_parts_no_word_however_it_is_drawn() {
    assert_eq!(text_of("4 Tc (ANNUAL REPORT 2024) Tj"), "ANNUAL REPORT 2024");
    assert_eq!(text_of("[(one) -500 (w) -200 (i) -150 (d) -200 (e) -200 (r) -500 (word)] TJ"), "one wider word");
    assert_eq!(text_of("[(x) -330 (y) -330 (z) -330 (w)] TJ"), "x y z w");
}

#[test]
fn japanese_goes_on_across_a_line_end_and_under_its_reading() {
    let marked = |text: &str, glyphs: &str| format!("/S<</ActualText({text})>> BDC ({glyphs}) Tj EMC ");
    let first = marked("あいうえおかきくけこさ", "x")
        + "/F 5 Tf 5 9 Td "
        + &marked("とう", "x")
        + "/F 10 Tf 0 -9 Td "
        + &marked("東", "x");
    assert_eq!(text_of(&(first + "-5 -12 Td " + &marked("京", "x"))), "あいうえおかきくけこさ東京");
}

#[test]
fn links_and_attachments_are_read_once() {
    let link = |address: &str| format!("<</Subtype/Link/A<</URI({address})>>>>");
    let file = "<</Subtype/FileAttachment/FS<</F(a/b.txt)/EF<</F 3 0 R>>>>>>";
    let annotations =
        [link("https://a.example/"), link("https://b.example"), link("https://b.example"), file.repeat(2)].concat();
    let pdf = Builder::new(HELVETICA).stream("", "inner").stream("", "BT /F 10 Tf (a.example) Tj ET");
    let extraction = pdf.make_page(&format!("/Annots[{annotations}]")).read().unwrap();
    assert_eq!(extraction.text(), "a.example\n\nhttps://b.example");
    let files: Vec<_> = extraction.files().iter().map(|file| (&*file.name, file.content.clone().unwrap())).collect();
    assert_eq!(files, [("b.txt", b"inner".to_vec())]);
}

#[test]
fn a_table_row_is_a_line() {
    let rows = "(pear) Tj 100 0 Td (3) Tj -100 -12 Td ".repeat(5);
    assert_eq!(text_of(&rows), ["pear | 3"; 5].join("\n"));
}

#[test]
fn columns_are_read_one_after_the_other_however_they_are_drawn() {
    let line = |column: u32, row: u32| format!("this is line {row} of column {column}");
    let draw = |(column, row)| format!("1 0 0 1 {} {} Tm ({}) Tj ", 250 * column, 700 - 12 * row, line(column, row));
    let down = (0..2).flat_map(|column| (0..4).map(move |row| (column, row)));
    let across = (0..4).flat_map(|row| (0..2).map(move |column| (column, row)));
    let expected = [0, 1].map(|column| [0, 1, 2, 3].map(|row| line(column, row)).join("\n")).join("\n\n");
    assert_eq!(text_of(&down.map(draw).collect::<String>()), expected);
    assert_eq!(text_of(&across.map(draw).collect::<String>()), expected);
}

#[test]
fn turned_invisible_and_overprinted_text_is_read_once() {
    assert_eq!(text_of("0 1 -1 0 99 99 Tm [(up) -300 (wards)] TJ 12 TL (more) '"), "up wards\nmore");
    assert_eq!(text_of("3 Tr (scanned) Tj"), "scanned");
    assert_eq!(text_of("(all bold) Tj 0.3 0 Td (all bold) Tj"), "all bold");
}

#[test]
fn an_accent_joins_the_letter_beneath_it() {
    assert_eq!(text_of(r"[(caf\264) 440 (e)] TJ"), "cafe\u{301}");
}

#[test]
fn actual_text_replaces_the_glyphs_it_marks() {
    assert_eq!(text_of("(o) Tj /Span<</ActualText(ffi)>> BDC (XY) Tj EMC (ce) Tj"), "office");
}

#[test]
fn forms_comments_and_field_values_are_read() {
    let annotations = "/Annots[<</Subtype/Text/Contents<FEFFBA54BAA8>>> <</Subtype/Widget/V(Ren\\351e \\240)>> \
        <</Subtype/Widget/Ff 8192/V(secret)>> <</Subtype/Text/F 2/Contents(hidden)>>]";
    let pdf = Builder::new(HELVETICA).stream("/Subtype/Form", "BT /F 10 Tf (boxed) Tj ET").stream("", "/X Do");
    assert_eq!(pdf.make_page(annotations).text(), "boxed\n\n메모\n\nRenée €");
}

#[test]
fn a_title_counts_unless_a_program_made_it_up() {
    for (title, expected) in
        [("Annual plan", Some("Annual plan")), ("Microsoft Word - a.doc", None), ("untitled", None)]
    {
        let mut pdf = Builder::new(HELVETICA).trailer("/Info 3 0 R");
        pdf.objects.push(format!("<</Title({title})>>").into_bytes());
        assert_eq!(pdf.page("(x) Tj").read().unwrap().title(), expected);
    }
}
