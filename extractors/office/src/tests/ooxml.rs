use super::*;

fn docx_text(body: &str) -> String {
    whole(zip(&[("word/document.xml", &format!("<w:document>{body}</w:document>"))])).text()
}

#[test]
fn runs_join_and_only_the_current_text_counts() {
    let body = "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:t>R&amp;</w:t> <w:t>&#x44;</w:t><w:tab/><w:t>a</w:t>\
        <w:del><w:delText>old</w:delText></w:del><w:instrText>PAGE</w:instrText><w:br/><w:ins><w:t>new</w:t></w:ins></w:p>";
    assert_eq!(docx_text(body), "R&D\ta\nnew");
}

#[test]
fn a_text_box_is_read_once_and_after_its_paragraph() {
    let boxed = paragraph("boxed");
    let body = format!(
        "<w:p><w:t>sen</w:t><mc:Choice>{boxed}</mc:Choice><mc:Fallback>{boxed}</mc:Fallback><w:t>tence</w:t></w:p>"
    );
    assert_eq!(docx_text(&body), "sentence\n\nboxed");
}

#[test]
fn a_table_row_is_a_line_even_with_a_table_inside() {
    let cell = |content: &str| format!("<w:tc>{content}</w:tc>");
    let inner = format!("<w:tbl><w:tr>{}</w:tr></w:tbl>", cell(&paragraph("d")));
    let first = cell(&(paragraph("a") + &paragraph("b"))) + &cell("<w:p/>") + &cell(&paragraph("c"));
    let body = format!("<w:tbl><w:tr>{first}</w:tr><w:tr>{}{}</w:tr></w:tbl>", cell(&inner), cell(&paragraph("e")));
    assert_eq!(docx_text(&body), "a b | c\nd | e");
}

#[test]
fn a_document_has_its_title_headings_and_notes() {
    let styled = |style: &str| format!("<w:p><w:pStyle w:val='{style}'/><w:t>{style}</w:t></w:p>");
    let styles = "<w:styles><w:style w:styleId='제목'><w:name w:val='heading 2'/></w:style>\
        <w:style w:styleId='Mine'><w:basedOn w:val='제목'/></w:style>\
        <w:style w:styleId='Loop'><w:basedOn w:val='Loop'/></w:style></w:styles>";
    let linked = [("styles", "styles.xml"), ("footer", "f.xml"), ("footnotes", "/word/N.xml"), ("comments", "c.xml")];
    let extraction = whole(zip(&[
        ("_rels/.rels", &links(&[("officeDocument", "word/document2.xml"), ("core-properties", "core.xml")])),
        ("core.xml", "<core><dc:title>Plan</dc:title><dc:creator>Kim</dc:creator></core>"),
        ("word/document2.xml", &["제목", "Mine", "Loop"].map(styled).concat()),
        ("word/_rels/document2.xml.rels", &links(&linked)),
        ("word/styles.xml", styles),
        ("word/f.xml", &paragraph("footer")),
        ("word/n.xml", &paragraph("footnote")),
        ("word/c.xml", &paragraph("comment")),
    ]));
    assert_eq!(extraction.text(), "## 제목\n\n## Mine\n\nLoop\n\nfootnote\n\ncomment\n\nfooter");
    assert_eq!(extraction.title(), Some("Plan"));
}

#[test]
fn slides_come_in_the_order_of_the_show_with_their_notes() {
    let title = format!("<p:sp><p:ph type='title'/>{}</p:sp>{}", paragraph("Title"), paragraph("body"));
    let linked = [("notesSlide", "../notes.xml"), ("comments", "../comments.xml"), ("chart", "../chart.xml")];
    let extraction = whole(zip(&[
        ("ppt/presentation.xml", "<p><p:sldId id='7' r:id='r1'/><p:sldId id='8' r:id='r0'/></p>"),
        ("ppt/_rels/presentation.xml.rels", &links(&[("slide", "slides/slide1.xml"), ("slide", "slides/slide2.xml")])),
        ("ppt/slides/slide1.xml", &paragraph("last")),
        ("ppt/slides/slide2.xml", &title),
        ("ppt/slides/_rels/slide2.xml.rels", &links(&linked)),
        ("ppt/notes.xml", "<a:p><a:t>say this</a:t><a:fld type='slidenum'><a:t>1</a:t></a:fld></a:p>"),
        ("ppt/comments.xml", "<p:cm><p:text>remark</p:text></p:cm>"),
        (
            "ppt/chart.xml",
            "<c><c:strCache><c:v>East</c:v><c:v>West</c:v></c:strCache><c:numCache><c:v>4</c:v></c:numCache></c>",
        ),
    ]));
    let first = "# Title\n\nbody\n\nEast | West\n\nsay this\n\nremark";
    assert_eq!(sections(&extraction), [(Location::Slide(1), first), (Location::Slide(2), "last")]);
}

pub fn xlsx(properties: &str, strings: &str, rows: &str, more: &[(&str, &str)]) -> Vec<u8> {
    let styles = r#"<s><numFmt numFmtId='164' formatCode='yyyy"년"'/><numFmt numFmtId='165' formatCode='[Red]0 "days"'/>
        <numFmt numFmtId='166' formatCode='00000'/><cellStyleXfs><xf numFmtId='14'/></cellStyleXfs>
        <AlternateContent><Choice><xf/></Choice><Fallback><xf/></Fallback></AlternateContent>
        <xf numFmtId='14'/><xf numFmtId='164'/><xf numFmtId='165'/><xf numFmtId='10'/><xf numFmtId='166'/>
        <numFmt numFmtId='167' formatCode='_("$"* #,##0.00_);_("$"* \(#,##0.00\)'/><numFmt numFmtId='168' formatCode='000\-000\-0000'/>
        <numFmt numFmtId='169' formatCode='#,##0.00\ [$€-407]'/>
        <xf numFmtId='167'/><xf numFmtId='168'/><xf numFmtId='169'/><xf numFmtId='46'/>
        <numFmt numFmtId='170' formatCode='€[Red]General'/><numFmt numFmtId='171' formatCode='ss.00000000000000'/>
        <xf numFmtId='170'/><xf numFmtId='171'/></s>"#;
    let workbook = format!("<w><workbookPr {properties}/><sheet name='R&amp;D' r:id='r0'/></w>");
    let links = links(&[("worksheet", "sheet.xml"), ("sharedStrings", "strings.xml"), ("styles", "styles.xml")]);
    let parts = [
        ("xl/workbook.xml", &*workbook),
        ("xl/_rels/workbook.xml.rels", &links),
        ("xl/strings.xml", strings),
        ("xl/styles.xml", styles),
        ("xl/sheet.xml", rows),
    ];
    zip(&[&parts, more].concat())
}

#[test]
fn a_sheet_has_its_rows_text_boxes_and_comments() {
    let strings = "<sst><si><t/></si><si><r><t>東</t></r><r><t>京_x000D_a_xb</t></r><rPh><t>トウ</t></rPh></si></sst>";
    let rows = "<row><c t='s'><v>1</v></c><c/><c t='inlineStr'><is><t>inline</t></is></c></row><row/>\
        <row><c><f>1+1</f><v>2</v></c><c t='b'><v>1</v></c></row>";
    let notes = "<c><author>Kim</author><author>tc={1}</author><comment authorId='0'><t>note</t></comment>\
        <comment authorId='1'><t>[Threaded comment] thread</t></comment></c>";
    let links = links(&[("drawing", "d.xml"), ("comments", "n.xml"), ("threadedComment", "t.xml")]);
    let more = [
        ("xl/_rels/sheet.xml.rels", &*links),
        ("xl/d.xml", &paragraph("boxed")),
        ("xl/n.xml", notes),
        ("xl/t.xml", "<text>thread</text>"),
    ];
    let text = "東京 a_xb | inline\n2 | TRUE\n\nboxed\n\nnote\n\nthread";
    assert_eq!(sections(&whole(xlsx("", strings, rows, &more))), [(Location::Sheet("R&D".into()), text)]);
}

#[test]
fn numbers_read_as_people_search_for_them() {
    for (properties, style, value, expected) in [
        ("", 0, "0.30000000000000004", "0.3"),
        ("", 0, "12345678901234567", "12345678901234567"),
        ("", 1, "45292", "2024-01-01"),
        ("date1904='1'", 1, "43830", "2024-01-01"),
        ("", 1, "1", "1900-01-01"),
        ("", 1, "0.75", "18:00:00"),
        ("", 1, "1e300", "1e300"),
        ("", 2, "45292.5", "2024년 (2024-01-01 12:00:00)"),
        ("", 3, "45292", "45292 days"),
        ("", 4, "0.07", "7.00%"),
        ("", 6, "-4387.5", "$(4,387.50)"),
        ("", 7, "2125550187", "212-555-0187"),
        ("", 8, "1234.5", "1,234.50 €"),
        ("", 8, "1.005", "1.01 €"),
        ("", 10, "1", "1"),
        ("", 11, "0.5", "12:00:00"),
        ("", 9, "1.5", "36:00:00"),
        ("", 5, "4524", "04524"),
    ] {
        let rows = format!("<row><c s='{style}'><v>{value}</v></c></row>");
        assert_eq!(whole(xlsx(properties, "", &rows, &[])).text(), expected);
    }
}

#[test]
fn marks_stand_apart_links_follow_their_paragraph_and_objects_are_handed_over() {
    let raised = |text: &str| format!("<w:r><w:rPr><w:vertAlign w:val='superscript'/></w:rPr><w:t>{text}</w:t></w:r>");
    let field = |instruction: &str| format!("<w:fldChar/><w:instrText>{instruction}</w:instrText><w:fldChar/>");
    let body = format!(
        "<w:p><w:t>frost</w:t>{}<w:t> on the 1</w:t>{}<w:hyperlink r:id='a'><w:t> here </w:t></w:hyperlink>{}{}</w:p>",
        raised("12"),
        raised("st"),
        field(r#"HYPERLINK "mailto:a@example.org""#),
        field(r"EQ \* jc2 \o\ad(\s\up 9(とう),東)"),
    );
    let link = "<Relationship Id='a' Type='t/hyperlink' Target='https://example.org/a' TargetMode='External'/>";
    let parts =
        [("word/document.xml", &*body), ("word/_rels/document.xml.rels", link), ("word/embeddings/a.xlsx", "PK")];
    let extraction = whole(zip(&parts));
    assert_eq!(extraction.text(), "frost 12 on the 1st here 東\n\nhttps://example.org/a mailto:a@example.org");
    assert_eq!(extraction.files()[0].name, "a.xlsx");
}

#[test]
fn a_binary_workbook_reads_like_the_other() {
    let record = |kind: &[u8], data: &[u8]| [kind, &[data.len() as u8], data].concat();
    let cell = |kind: u8, value: &[u8]| record(&[kind], &[&[0; 8], value].concat());
    let workbook = record(b"\x9c\x01", b"\0\0\0\0\0\0\0\0\x02\0\0\0r\x000\0\x01\0\0\0A\0");
    let styles = [record(b"\xe9\x04", b""), record(b"\x2f", b"\0\0\x04\0")].concat();
    let sheet =
        [cell(6, b"\x01\0\0\0\x00\xac"), cell(5, &4387.5f64.to_le_bytes()), record(b"\0", b""), cell(4, b"\x01")];
    let links = links(&[("worksheet", "sheet.bin"), ("styles", "styles.bin")]).into_bytes();
    let parts = [
        ("xl/workbook.bin", workbook),
        ("xl/_rels/workbook.bin.rels", links),
        ("xl/styles.bin", styles),
        ("xl/sheet.bin", sheet.concat()),
    ];
    assert_eq!(sections(&whole(zip_of_bytes(&parts))), [(Location::Sheet("A".into()), "가 | 4,387.50\nTRUE")]);
}
